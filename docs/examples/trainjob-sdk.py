"""Trains one small network on two nodes with Kubeflow's SDK: pip install kubeflow==0.5.0"""

from kubeflow.trainer import CustomTrainer, TrainerClient


# The SDK sends this function's source to each node, where torchrun runs it. So it holds its own imports.
def train():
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


if __name__ == "__main__":
    client = TrainerClient()
    name = client.train(trainer=CustomTrainer(func=train, num_nodes=2, env={"OMP_NUM_THREADS": "1"}))
    print(f"Created the TrainJob {name}")

    job = client.wait_for_job_status(name, status={"Complete", "Failed"})
    for step in job.steps:
        for line in client.get_job_logs(name, step=step.name):
            print(f"{step.name} | {line}")
    print(f"The TrainJob {name} is {job.status}")
