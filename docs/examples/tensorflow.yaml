# Two workers find each other through TF_CONFIG and fit a line with mirrored variables.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: tensorflow
spec:
  successPolicy: AllWorkers
  tfReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: tensorflow
              image: tensorflow/tensorflow:2.19.0
              command:
                - python
                - -uc
                - |
                  import tensorflow as tf

                  strategy = tf.distribute.MultiWorkerMirroredStrategy()
                  rank = strategy.cluster_resolver.task_id
                  with strategy.scope():
                      slope = tf.Variable(0.0, aggregation=tf.VariableAggregation.MEAN)

                  # Worker 0 sees a slope of 2 and worker 1 a slope of 4. Only together do they learn 3.
                  x = tf.linspace(-1.0, 1.0, 64)
                  y = x * (2.0 + 2.0 * rank)

                  def step():
                      with tf.GradientTape() as tape:
                          loss = tf.reduce_mean((slope * x - y) ** 2)
                      slope.assign_sub(0.5 * tape.gradient(loss, slope))

                  train = tf.function(lambda: strategy.run(step))
                  for _ in range(40):
                      train()
                  print(f"rank {rank} of {strategy.num_replicas_in_sync}: slope {slope.numpy():.3f}")
