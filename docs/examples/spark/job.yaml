# A Spark application in one pod. It needs shuffle.yaml, and the ConfigMap "sum" that docs/spark.md creates.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: sum-
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: spark
          # Put your own image here: Spark with Python, and Uniffle's client among its jars.
          image: spark-uniffle:3.5.6
          command:
            - /opt/spark/bin/spark-submit
            - --master=local[1]
            - --properties-file=/job/spark-defaults.conf
            - /job/sum.py
          env:
            - { name: NUMBERS, value: '100000' }
            - { name: PAUSE_SECONDS, value: '0' }
          volumeMounts:
            - { name: job, mountPath: /job }
      volumes:
        - name: job
          configMap: { name: sum }
