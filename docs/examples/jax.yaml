# Two JAX processes form one device mesh and add up a value from each.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: jax
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: jax
              image: python:3.12-slim
              command:
                - sh
                - -ec
                - |
                  python -c 'import jax' 2>/dev/null || pip install --quiet jax==0.10.2
                  exec python - <<'PYTHON'
                  from os import environ

                  import jax
                  from jax.experimental import multihost_utils

                  jax.distributed.initialize(
                      coordinator_address=f"{environ['COORDINATOR_ADDRESS']}:{environ['COORDINATOR_PORT']}",
                      num_processes=int(environ["NUM_PROCESSES"]),
                      process_id=int(environ["PROCESS_ID"]),
                      cluster_detection_method="deactivate",
                  )
                  rank = jax.process_index()
                  everyone = multihost_utils.process_allgather(jax.numpy.array(10**rank))
                  print(f"rank {rank} of {jax.process_count()}: sum {everyone.sum()}")
                  PYTHON
