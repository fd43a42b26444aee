# A small shuffle service whose drains take seconds. Put your own Uniffle image in both roles.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shuffle-conf
data:
  # The operator adds the ports, the quorum and the path of the exclude file.
  coordinator.conf: |
    rss.coordinator.exclude.nodes.check.interval.ms 500
    rss.coordinator.server.heartbeat.timeout 20000
  server.conf: |
    rss.server.heartbeat.delay 100
    rss.server.heartbeat.interval 1000
    rss.server.app.expired.withoutHeartbeat 10000
    rss.storage.type MEMORY_LOCALFILE
    rss.storage.basePath /tmp/rssdata
    rss.server.buffer.capacity 64m
    rss.server.read.buffer.capacity 32m
    rss.server.disk.capacity 100m
    rss.server.health.check.enable false
  log4j2.xml: |
    <Configuration>
      <Appenders><Console name="out"/></Appenders>
      <Loggers><Root level="warn"><AppenderRef ref="out"/></Root></Loggers>
    </Configuration>
  # From 0.10 Uniffle's own start scripts read this file, and the mount hides the image's.
  rss-env.sh: ''
---
apiVersion: uniffle.apache.org/v1alpha1
kind: RemoteShuffleService
metadata:
  name: demo
spec:
  configMapName: shuffle-conf
  coordinator:
    image: uniffle:v1
    count: 1
    xmxSize: 512m
    configDir: /data/rssadmin/rss/conf
    # On the host network, which is the default, every pod would need a node of its own.
    hostNetwork: false
  shuffleServer:
    image: uniffle:v1
    replicas: 2
    xmxSize: 512m
    configDir: /data/rssadmin/rss/conf
    hostNetwork: false
    upgradeStrategy:
      type: FullUpgrade
