# JAX, with one process on each node. The JAX_ variables hold the arguments of jax.distributed.initialize().
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: jax-distributed
  labels: { trainer.kubeflow.org/framework: jax }
spec:
  mlPolicy:
    numNodes: 1
    jax: {}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: { trainer.kubeflow.org/trainjob-ancestor-step: trainer }
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: nvcr.io/nvidia/jax:25.10-py3
