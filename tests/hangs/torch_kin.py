"""A gloo job in which most ranks behave alike, with the modes of mpi_kin.c: late, mismatch, deadlock, ring and
healthy. Importing PyTorch is slow, so one process forks the ranks. Arguments: the mode, and how many."""
import os
import sys
import threading
import time

import torch
import torch.distributed as dist


def cross_locks(first, second, both_hold):
    with first:
        both_hold.wait()
        with second:
            pass


def load_input():
    time.sleep(3600)


def average_gradients():
    dist.all_reduce(torch.ones(256))


def play(mode, rank, size):
    odd = size - 2
    while mode == "healthy":
        torch.rand(200, 200) @ torch.rand(200, 200)
        average_gradients()
    if mode == "deadlock" and rank == odd:
        locks, both_hold = [threading.RLock(), threading.RLock()], threading.Barrier(2)
        for order in (locks, locks[::-1]):
            threading.Thread(target=cross_locks, args=(*order, both_hold)).start()
    if mode == "ring":
        dist.recv(torch.ones(1), (rank + 1) % size)
    elif mode == "mismatch" and rank == odd:
        dist.broadcast(torch.ones(256), 0)
    elif rank == (1 if mode == "deadlock" else odd):
        load_input()
    average_gradients()


def main(mode, size):
    for rank in range(size):
        if os.fork() == 0:
            dist.init_process_group("gloo", init_method="file://" + os.path.abspath("store"), rank=rank,
                                    world_size=size)
            average_gradients()
            os.write(1, b"READY\n")
            play(mode, rank, size)
    os.wait()


main(sys.argv[1], int(sys.argv[2]))
