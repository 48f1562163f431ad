"""Gloo jobs of two ranks, hung and healthy. Each line of input names the function below that is the next job.

No variable tells the ranks their numbers. Each rank says READY once it is about to hang, and writes its flight
recorder's dumps when the file `dump` appears.
"""
import datetime
import os
import socket
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist
from forked_jobs import fork, serve
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel

FOR_EVER = datetime.timedelta(days=1)


def ready():
    os.write(1, b"READY\n")


def read_shard():
    ready()
    reader, writer = socket.socketpair()
    reader.recv(1)


def group_order(rank):
    tensor_group = dist.new_group([0, 1])
    data_group = dist.new_group([0, 1], group_desc="replicas")
    ready()
    for group in [tensor_group, data_group] if rank == 0 else [data_group, tensor_group]:
        dist.all_reduce(torch.ones(4, 3), group=group)


def both_receive(rank):
    ready()
    dist.recv(torch.ones(4), src=1 - rank, tag=7)


def misspelt_key(rank):
    store = dist.distributed_c10d._get_default_store()
    ready()
    store.get("runname") if rank else store.set("run_name", "first")
    dist.barrier()


def both_send(rank):
    ready()
    dist.send(torch.ones(4), dst=1 - rank)


def other_tag(rank):
    ready()
    dist.recv(torch.ones(4), src=0, tag=2) if rank else dist.send(torch.ones(4), dst=1, tag=1)


def both_await_receives(rank):
    ready()
    dist.irecv(torch.ones(4), src=1 - rank).wait()


def posted_with_other_tag(rank):
    handles = [dist.isend(torch.ones(4), dst=1 - rank, tag=rank), dist.irecv(torch.ones(4), src=1 - rank, tag=rank)]
    ready()
    for handle in handles:
        handle.wait()


def other_root(rank):
    ready()
    dist.broadcast(torch.ones(4), src=1 - rank)


def claims_nccl(rank):
    """A build for CPUs has no recorder for NCCL, and so passes for one whose symbol is unknown."""
    dist.distributed_c10d._world.pg_backend_config[dist.group.WORLD] = "cpu:gloo,cuda:nccl"
    group_order(rank)


def healthy_exchange(rank):
    """Both are nearly always in a receive, of what the other has posted before."""
    outgoing, incoming = torch.ones(8 << 20), torch.ones(8 << 20)
    ready()
    while True:
        handle = dist.isend(outgoing, dst=1 - rank)
        dist.recv(incoming, src=1 - rank)
        handle.wait()


def ddp_extra_batch(rank):
    model = DistributedDataParallel(torch.nn.Linear(4, 4))
    for _ in range(3):
        model(torch.rand(2, 4)).sum().backward()
    ready()
    model(torch.rand(2, 4)).sum().backward() if rank else dist.barrier()


def other_operation(rank):
    for _ in range(2100):
        dist.all_reduce(torch.ones(1), async_op=True)
    dist.barrier()
    ready()
    dist.barrier() if rank else dist.all_reduce(torch.ones(8, dtype=torch.int64))


def ddp_late_rank(rank):
    model = DistributedDataParallel(torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4)))
    for _ in range(3):
        model(torch.rand(2, 4)).sum().backward()
    read_shard() if rank else ready()
    model(torch.rand(2, 4))


def fsdp_late_rank(rank):
    model = fully_shard(torch.nn.Linear(4, 4), mesh=init_device_mesh("cpu", (2,)))
    model(torch.rand(2, 4)).sum().backward()
    read_shard() if rank else ready()
    model(torch.rand(2, 4))


def healthy(rank):
    """Rank 0 is nearly always in the same call, and a collective ahead."""
    side_group = dist.new_group([0, 1])
    ready()
    while True:
        if rank:
            time.sleep(0.03)
        dist.all_reduce(torch.ones(4), group=side_group)


def dump_on_request(rank):
    while not Path("dump").exists():
        time.sleep(0.2)
    recorder = torch._C._distributed_c10d
    Path(f"pickle/trace_{rank}").write_bytes(recorder._dump_fr_trace())
    Path(f"json/rank_{rank}.json").write_bytes(recorder._dump_fr_trace_json())
    os.write(1, b"DUMPED\n")


def join(rank, port):
    dist.init_process_group("gloo", f"tcp://127.0.0.1:{port}", FOR_EVER, world_size=2, rank=rank)


def run_rank(part, rank, port):
    if part in ("only_server", "only_client"):
        ready()
    join(rank, port)
    threading.Thread(target=dump_on_request, args=(rank,), daemon=True).start()
    globals()[part](rank)


def launch(part, number):
    ranks = {"only_server": [0], "only_client": [1]}.get(part, [0, 1])
    for pid in [fork(run_rank, part, rank, 29500 + number) for rank in ranks]:
        os.waitpid(pid, 0)


serve(launch)
