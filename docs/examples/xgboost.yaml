# The master runs XGBoost's tracker, and both replicas grow the same trees from different rows.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: xgboost
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      template: &template
        spec:
          containers:
            - name: xgboost
              image: python:3.12-slim
              command:
                - sh
                - -ec
                - |
                  python -c 'import xgboost' 2>/dev/null || pip install --quiet xgboost-cpu==3.4.2
                  exec python - <<'PYTHON'
                  import socket
                  import time
                  from os import environ

                  import numpy as np
                  import xgboost as xgb
                  from xgboost.tracker import RabitTracker

                  rank, size, port = (int(environ[name]) for name in ("RANK", "WORLD_SIZE", "MASTER_PORT"))

                  # The master's name resolves once its pod is ready.
                  while True:
                      try:
                          master = socket.gethostbyname(environ["MASTER_ADDR"])
                          break
                      except socket.gaierror:
                          time.sleep(1)

                  if rank == 0:
                      tracker = RabitTracker(n_workers=size, host_ip=master, port=port, sortby="task")
                      tracker.start()

                  with xgb.collective.CommunicatorContext(
                      dmlc_tracker_uri=master, dmlc_tracker_port=port, dmlc_task_id=str(rank), dmlc_retry=30
                  ):
                      # Each replica has rows of one class only, so alone it could not predict the other.
                      rows = xgb.DMatrix(np.full((100, 1), rank), label=np.full(100, 10 * (rank + 1)))
                      model = xgb.train({"max_depth": 2, "eta": 0.5, "nthread": 1}, rows, 20)

                  low, high = model.inplace_predict(np.array([[0], [1]]))
                  print(f"rank {rank} of {size}: predicts {low:.1f} and {high:.1f}")
                  if rank == 0:
                      tracker.wait_for()
                  PYTHON
    Worker:
      replicas: 1
      template: *template
