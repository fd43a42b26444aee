#!/bin/sh
# Starts the role that SERVICE_NAME names. Uniffle reads RSS_IP itself.
# Unlike in Uniffle's own image, Java gets SIGTERM, so a test does not wait out the grace period.
set -eu
case ${SERVICE_NAME:-} in
coordinator) main=org.apache.uniffle.coordinator.CoordinatorServer jars=$COORDINATOR_JARS ;;
server) main=org.apache.uniffle.server.ShuffleServer jars=$SERVER_JARS ;;
*) echo 'SERVICE_NAME must be coordinator or server' >&2 && exit 1 ;;
esac

# A bad image: its heartbeats go to a closed port on its own loopback.
conf=${RSS_CONF_DIR:-/data/rssadmin/rss/conf}/$SERVICE_NAME.conf
if [ "${STAND_IN_REGISTERS:-}" = false ]; then
  { cat "$conf" && printf '\nrss.coordinator.quorum 127.0.0.1:1\n'; } >/tmp/unheard.conf
  conf=/tmp/unheard.conf
fi

# Several of these share a small machine, so they are tuned to start fast.
exec "$JAVA_HOME/bin/java" "-Xmx$XMX_SIZE" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
  --add-opens java.base/java.lang=ALL-UNNAMED -Dlog4j2.level=warn \
  -cp "$jars" "$main" --conf "$conf"
