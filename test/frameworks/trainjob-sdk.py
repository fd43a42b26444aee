"""Calls Kubeflow's SDK for trainjob-sdk.test.ts: FUNCTION ARGUMENTS_AS_JSON. It prints the result as JSON."""

import dataclasses
import json
import sys

from kubeflow.trainer import CustomTrainer, TrainerClient
from kubeflow.trainer.options import Annotations, Name


def train_after_signal(bug):
    """In its first attempt, rank 1 stops in the middle of training until the test creates /tmp/go in its container."""
    import os
    import time

    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank, attempt = dist.get_rank(), os.environ.get("MUSTER_ATTEMPT", "1")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
    for step in range(50):
        if step == 10 and rank == 1 and bug:
            torch.ones(4, 3) @ torch.ones(5, 2)
        if step == 10 and rank == 1 and attempt == "1":
            print(f"process {os.getpid()} waits", flush=True)
            while not os.path.exists("/tmp/go"):
                time.sleep(0.1)
        optimizer.zero_grad()
        # Rank 0 alone would learn the slope 2, and rank 1 the slope 4.
        ((model(torch.ones(1)) - (2 + 2 * rank)) ** 2).backward()
        optimizer.step()
    print(f"rank {rank} of {dist.get_world_size()} in attempt {attempt}: slope {model.module.weight.item():.3f}")
    dist.barrier()
    dist.destroy_process_group()


client = TrainerClient()


def train(name, runtime=None, annotations=None, bug=False):
    trainer = CustomTrainer(func=train_after_signal, func_args={"bug": bug}, num_nodes=2, env={"OMP_NUM_THREADS": "1"})
    options = [Name(name), *([Annotations(annotations)] if annotations else [])]
    return client.train(runtime=runtime, trainer=trainer, options=options)


def wait_for_job_status(name, status):
    return client.wait_for_job_status(name, status={status}, timeout=300, polling_interval=1)


def as_json(value):
    if dataclasses.is_dataclass(value):
        return vars(value)
    return list(value) if hasattr(value, "__next__") else str(value)


function = globals().get(sys.argv[1]) or getattr(client, sys.argv[1])
print(json.dumps(function(**json.loads(sys.argv[2])), default=as_json))
