# Two JAX processes form one device mesh and add up a value from each, on the chart's runtime jax-distributed.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: jax
spec:
  runtimeRef:
    name: jax-distributed
  trainer:
    numNodes: 2
    command:
      - python
      - -uc
      - |
        from os import environ

        import jax
        from jax.experimental import multihost_utils

        jax.distributed.initialize(
            coordinator_address=environ["JAX_COORDINATOR_ADDRESS"],
            num_processes=int(environ["JAX_NUM_PROCESSES"]),
            process_id=int(environ["JAX_PROCESS_ID"]),
            cluster_detection_method="deactivate",
        )
        rank = jax.process_index()
        everyone = multihost_utils.process_allgather(jax.numpy.array(10**rank))
        print(f"rank {rank} of {jax.process_count()}: sum {everyone.sum()}")
