# Two replicas train one small network with DistributedDataParallel. This is what `npm start` runs.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: ddp
spec:
  runPolicy:
    backoffLimit: 2
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &template
        spec:
          containers:
            - name: pytorch
              image: pytorch/pytorch:2.13.0-cuda12.6-cudnn9-runtime
              env:
                - { name: OMP_NUM_THREADS, value: '1' }
              command:
                - python
                - -c
                - |
                  import torch
                  import torch.distributed as dist
                  from torch import nn

                  # Reads MASTER_ADDR, MASTER_PORT, RANK and WORLD_SIZE, which the operator sets.
                  dist.init_process_group("gloo")
                  rank = dist.get_rank()

                  # Each rank has its own data and its own first weights.
                  torch.manual_seed(rank)
                  x = torch.rand(512, 2) * 4 - 2
                  y = torch.sin(x[:, :1]) * x[:, 1:]
                  net = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 1))
                  model = nn.parallel.DistributedDataParallel(net)
                  optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

                  for step in range(201):
                      optimizer.zero_grad()
                      loss = nn.functional.mse_loss(model(x), y)
                      loss.backward()
                      optimizer.step()
                      if step % 40 == 0:
                          print(f"rank {rank} step {step:3} loss {loss.item():.4f}")

                  # The ranks agree on this only if every gradient was shared.
                  checksum = sum(p.sum().item() for p in model.parameters())
                  print(f"rank {rank} of {dist.get_world_size()} ends with weight sum {checksum:.6f}")
                  dist.barrier()
                  dist.destroy_process_group()
    Worker:
      replicas: 1
      template: *template
