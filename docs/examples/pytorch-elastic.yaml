# torchrun takes its rendezvous from the PET_ variables that the operator sets from `elasticPolicy`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: elastic-script
data:
  train.py: |
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank = dist.get_rank()
    total = torch.tensor([10**rank])
    dist.all_reduce(total)
    print(f"rank {rank} of {dist.get_world_size()}: sum {total.item()}")
    dist.destroy_process_group()
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: elastic
spec:
  nprocPerNode: '1'
  elasticPolicy:
    rdzvBackend: c10d
    minReplicas: 2
    maxReplicas: 3
    maxRestarts: 2
    rdzvConf:
      # How long to wait for a third worker once two have joined.
      - { key: last_call_timeout, value: '2' }
  runPolicy:
    backoffLimit: 2
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: pytorch
              image: pytorch/pytorch:2.13.0-cuda12.6-cudnn9-runtime
              command: [torchrun, /script/train.py]
              volumeMounts:
                - { name: script, mountPath: /script }
          volumes:
            - name: script
              configMap: { name: elastic-script }
