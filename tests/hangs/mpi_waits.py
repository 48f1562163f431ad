"""Mistakes of two ranks through mpi4py, and a look-alike. The argument names the function."""
import os
import sys
import time

from mpi4py import MPI


def trade_rims(world):
    world.recv(source=1 - world.rank, tag=9)


def poll_for_rims(world):
    request = world.irecv(source=1 - world.rank, tag=9)
    while not request.test()[0]:
        time.sleep(0.01)


def reduce_once_more(world):
    for _ in range(2 - world.rank):
        world.allreduce(1)
    world.Barrier()


def watch_spool(world):
    while not world.iprobe():
        os.listdir("/")
        time.sleep(0.01)


MPI.COMM_WORLD.Barrier()
if MPI.COMM_WORLD.rank == 0:
    print("READY\n", end="", flush=True)
globals()[sys.argv[1]](MPI.COMM_WORLD)
