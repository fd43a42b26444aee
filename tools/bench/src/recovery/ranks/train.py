"""A rank that trains without end, from a checkpoint. It reports its start and its first step, as reports.ts reads them."""
import os
import signal
import time

FOLDER = os.environ["RUN_FOLDER"]
CHECKPOINT = f"{FOLDER}/checkpoint.pt"


def report(event):
    fields = [event, time.time(), os.environ["RANK"], os.environ["MUSTER_ATTEMPT"], os.getpid()]
    with open(f"{FOLDER}/reports", "a") as reports:
        print(*fields, os.readlink("/proc/self/ns/pid"), os.environ.get("POD_UID", ""), file=reports)


signal.signal(signal.SIGTERM, lambda *_: os._exit(143))
report("runs")

import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("gloo")
net = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 1))
if os.path.exists(CHECKPOINT):
    net.load_state_dict(torch.load(CHECKPOINT))
model = nn.parallel.DistributedDataParallel(net)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
x = torch.rand(512, 2)

step = 0
while True:
    optimizer.zero_grad()
    nn.functional.mse_loss(model(x), x[:, :1] * x[:, 1:]).backward()
    optimizer.step()
    if step == 0:
        report("steps")
    if step % 10 == 0 and dist.get_rank() == 0:
        torch.save(net.state_dict(), CHECKPOINT + ".new")
        os.replace(CHECKPOINT + ".new", CHECKPOINT)
    step += 1
    # A real step waits for its accelerator, and leaves the processor to the kubelet.
    time.sleep(0.1)
