# Two nodes train one small network with DistributedDataParallel, on the chart's runtime torch-distributed.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: torch
  annotations:
    # If one rank fails, all start again, at most twice.
    muster/restart-scope: job
    muster/backoff-limit: '2'
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    numNodes: 2
    env:
      - { name: OMP_NUM_THREADS, value: '1' }
    # torchrun finds the other node by the PET_ variables, which the operator sets.
    command: [torchrun, --no-python, python, -uc]
    args:
      - |
        import torch
        import torch.distributed as dist
        from torch import nn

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
