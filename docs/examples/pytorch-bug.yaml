# A job with a bug: under torchrun, rank 1 gets a batch of the wrong shape at step 8. Rank 0 then fails too, since it
# has lost its peer. The job fails after two attempts, and its pods are deleted.
apiVersion: v1
kind: ConfigMap
metadata:
  name: bug-script
data:
  train.py: |
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank = dist.get_rank()
    weights = torch.ones(5, 2)
    for step in range(20):
        batch = torch.ones(4, 3 if rank == 1 and step == 8 else 5)
        loss = (batch @ weights).sum()
        dist.all_reduce(loss)
        print(f"step {step} loss {loss.item():.1f}")
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: bug
  annotations:
    muster/restart-scope: job
    muster/identical-failure-limit: '2'
spec:
  nprocPerNode: '1'
  runPolicy:
    cleanPodPolicy: All
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &template
        spec:
          containers:
            - name: pytorch
              image: pytorch/pytorch:2.13.0-cuda12.6-cudnn9-runtime
              command: [torchrun, /script/train.py]
              env:
                - { name: OMP_NUM_THREADS, value: '1' }
              volumeMounts:
                - { name: script, mountPath: /script }
          volumes:
            - name: script
              configMap: { name: bug-script }
    Worker:
      replicas: 1
      restartPolicy: Never
      template: *template
