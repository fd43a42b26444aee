# An initializer writes a data set to a claim, and two nodes then add up half of it each.
# The claim is ReadWriteOnce. Where the pods may be on different machines, use a StorageClass that has ReadWriteMany.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: torch-with-dataset
  labels: { trainer.kubeflow.org/framework: torch }
spec:
  mlPolicy:
    torch: {}
  template:
    spec:
      volumeClaimPolicies:
        - templates:
            - metadata: { name: initializer }
              spec:
                accessModes: [ReadWriteOnce]
                resources: { requests: { storage: 1Gi } }
      replicatedJobs:
        - name: dataset-initializer
          template:
            metadata:
              labels: { trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer }
            spec:
              template:
                spec:
                  containers:
                    - name: dataset-initializer
                      image: busybox:1.37
                      # A real one would download STORAGE_URI. For numbers://100, this one writes 1 to 100.
                      command:
                        [sh, -ec, 'seq "${STORAGE_URI#numbers://}" > /workspace/rows; wc -l /workspace/rows']
                      volumeMounts: [{ name: initializer, mountPath: /workspace }]
        - name: node
          dependsOn: [{ name: dataset-initializer, status: Complete }]
          template:
            metadata:
              labels: { trainer.kubeflow.org/trainjob-ancestor-step: trainer }
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: pytorch/pytorch:2.13.0-cuda12.6-cudnn9-runtime
                      volumeMounts: [{ name: initializer, mountPath: /workspace }]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: dataset
spec:
  runtimeRef: { kind: TrainingRuntime, name: torch-with-dataset }
  initializer:
    dataset: { storageUri: 'numbers://100' }
  trainer:
    numNodes: 2
    command: [torchrun, --no-python, python, -uc]
    args:
      - |
        import torch
        import torch.distributed as dist

        dist.init_process_group("gloo")
        rank, size = dist.get_rank(), dist.get_world_size()
        rows = [int(line) for line in open("/workspace/rows")]
        total = torch.tensor(sum(rows[rank::size]))
        dist.all_reduce(total)
        print(f"rank {rank} of {size}: sum {total.item()}")
        dist.destroy_process_group()
