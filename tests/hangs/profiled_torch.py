"""Training loops that go on for ever. Each line of input names the function below that is the next job.

The job says READY after its first steps. No variable tells the ranks of a DDP job their numbers.
"""
import itertools
import os
import tempfile
import time

import torch
import torch._dynamo  # DDP imports it, which each rank would otherwise do for itself
import torch.distributed as dist
from forked_jobs import fork, serve
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset


def decode(steps):
    total = 0
    for step in range(steps):
        total += step


def augment():
    time.sleep(0.1)


class Images(Dataset):
    def __init__(self, steps):
        self.steps = steps

    def __len__(self):
        return 10 ** 6

    def __getitem__(self, index):
        decode(self.steps)
        return torch.ones(4)


def train(model, batches, extra=None, speaks=True):
    for step, batch in enumerate(batches):
        if extra:
            extra()
        model(batch).sum().backward()
        if step == 2 and speaks:
            os.write(1, b"READY\n")


def slow_loader():
    train(torch.nn.Linear(4, 4), DataLoader(Images(500000), num_workers=2))


def fast_loader():
    train(torch.nn.Linear(4, 4), DataLoader(Images(1), num_workers=2), augment)


def run_rank(rank, store, batches, extra):
    dist.init_process_group("gloo", f"file://{store}", world_size=3, rank=rank)
    train(DistributedDataParallel(torch.nn.Linear(4, 4)), batches(rank), extra(rank), rank == 0)


def launch(batches, extra):
    store = tempfile.mkdtemp(dir=".") + "/store"
    for pid in [fork(run_rank, rank, store, batches, extra) for rank in range(3)]:
        os.waitpid(pid, 0)


def slow_rank():
    launch(lambda rank: itertools.repeat(torch.ones(1, 4)), lambda rank: augment if rank == 1 else None)


def rank_with_slow_loader():
    launch(lambda rank: DataLoader(Images(1000000 if rank == 2 else 1), num_workers=1), lambda rank: None)


serve(lambda name, _: globals()[name]())
