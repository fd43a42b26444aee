# Three replicas train with checkpoints. If one dies, all three restart in their pods and go on from the last checkpoint.
# `npm start -- recovery` runs this, and kills rank 2.
#
# The claim takes a volume from the cluster's default StorageClass. The local node has none, so there the
# command above adds a hostPath volume. Only the master mounts it, so ReadWriteOnce is enough on any number
# of nodes. Delete the claim to train from the start again.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: recovery-checkpoints
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: recovery
  annotations:
    muster/restart-strategy: in-place
    muster/services: per-job
spec:
  runPolicy:
    # One restart of the whole job, however many ranks the failure takes down.
    backoffLimit: 1
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          terminationGracePeriodSeconds: 2
          volumes:
            - name: checkpoints
              persistentVolumeClaim: { claimName: recovery-checkpoints }
          containers:
            - name: pytorch
              image: &image pytorch/pytorch:2.13.0-cuda12.6-cudnn9-runtime
              volumeMounts:
                - { name: checkpoints, mountPath: /checkpoints }
              env: &env
                - { name: OMP_NUM_THREADS, value: '1' }
                # `npm start -- recovery` creates this ConfigMap. Without it the job trains straight through.
                - name: PAUSE_AT_STEP
                  valueFrom:
                    configMapKeyRef: { name: recovery-demo, key: pause-at-step, optional: true }
              command: &command
                - python
                - -c
                - |
                  import os
                  import time

                  import torch
                  import torch.distributed as dist
                  from torch import nn

                  CHECKPOINT = "/checkpoints/latest.pt"
                  # Slow enough to kill a rank by hand, unless the demo is going to do it.
                  STEP_SECONDS = 0.01 if "PAUSE_AT_STEP" in os.environ else 0.05
                  dist.init_process_group("gloo")
                  rank = dist.get_rank()
                  attempt = os.environ["MUSTER_ATTEMPT"]

                  torch.manual_seed(rank)
                  x = torch.rand(512, 2) * 4 - 2
                  y = torch.sin(x[:, :1]) * x[:, 1:]
                  net = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 1))
                  model = nn.parallel.DistributedDataParallel(net)
                  optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

                  def report(what):
                      checksum = sum(p.sum().item() for p in net.parameters())
                      print(f"attempt {attempt} rank {rank} {what}, weight sum {checksum:.6f}", flush=True)

                  # Rank 0 reads the checkpoint and hands it to the others.
                  shared = [torch.load(CHECKPOINT) if rank == 0 and os.path.exists(CHECKPOINT) else None]
                  dist.broadcast_object_list(shared)
                  saved, step = shared[0], 0
                  if saved:
                      net.load_state_dict(saved["net"])
                      optimizer.load_state_dict(saved["optimizer"])
                      step = saved["step"]
                  report(f"{'resumes' if saved else 'starts'} at step {step}")
                  first_step = step + 1

                  while step < 300:
                      optimizer.zero_grad()
                      nn.functional.mse_loss(model(x), y).backward()
                      optimizer.step()
                      step += 1
                      if step == first_step:
                          report(f"has taken step {step}")
                      time.sleep(STEP_SECONDS)
                      if rank == 2 and attempt == "1" and str(step) == os.environ.get("PAUSE_AT_STEP"):
                          # The other ranks wait for this one, so the job cannot finish before the kill.
                          report(f"waits to be killed at step {step}")
                          time.sleep(3600)
                      if rank == 0 and step % 50 == 0:
                          # A rename cannot leave half a checkpoint.
                          state = {"net": net.state_dict(), "optimizer": optimizer.state_dict(), "step": step}
                          torch.save(state, CHECKPOINT + ".new")
                          os.replace(CHECKPOINT + ".new", CHECKPOINT)
                          report(f"saves step {step}")

                  report(f"ends at step {step}")
                  dist.barrier()
                  dist.destroy_process_group()
    Worker:
      replicas: 2
      template:
        spec:
          terminationGracePeriodSeconds: 2
          containers:
            - { name: pytorch, image: *image, env: *env, command: *command }
