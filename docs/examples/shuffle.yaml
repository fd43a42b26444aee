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
  # A shuffle server drops the data of an application that has sent no heartbeat for 10 s, where the default is 60 s.
  # Spark sends one only every 10 s by default, so set spark.rss.heartbeat.interval as spark/spark-defaults.conf does.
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
  # Uniffle's start scripts send Java's own output to a file. `kubectl logs` shows the output of process 1.
  log4j2.xml: |
    <Configuration>
      <Appenders>
        <File name="out" fileName="/proc/1/fd/1"><PatternLayout pattern="%d %p %c{1}: %m%n"/></File>
      </Appenders>
      <Loggers><Root level="warn"><AppenderRef ref="out"/></Root></Loggers>
    </Configuration>
  # From 0.10 Uniffle's own start scripts read this file, and the mount hides the image's.
  # Uniffle does not start without Hadoop's jars, and this is where its own image has them.
  rss-env.sh: |
    HADOOP_HOME=/data/rssadmin/hadoop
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
