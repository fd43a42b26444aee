# Each worker squares half of the numbers, and the client adds them up.
apiVersion: kubeflow.org/v1
kind: DaskJob
metadata:
  name: squares
spec:
  runPolicy:
    cleanPodPolicy: Running
  daskReplicaSpecs:
    Scheduler:
      template:
        spec:
          containers:
            - name: dask
              image: ghcr.io/dask/dask:2026.8.0
              command: [python, -m, dask, scheduler, --no-dashboard, --host=$(POD_IP)]
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: dask
              image: ghcr.io/dask/dask:2026.8.0
              command: [python, -m, dask, worker, --no-dashboard, --no-nanny, --host=$(POD_IP)]
    Client:
      template:
        spec:
          containers:
            - name: dask
              image: ghcr.io/dask/dask:2026.8.0
              command:
                - python
                - -c
                - |
                  import os
                  from distributed import Client

                  client = Client(timeout=300)
                  client.wait_for_workers(int(os.environ["WORKERS"]))
                  workers = list(client.nthreads())
                  squares = [client.submit(pow, n, 2, workers=workers[n % len(workers)]) for n in range(10)]
                  print(f"{len(workers)} workers: the sum is {sum(client.gather(squares))}")
