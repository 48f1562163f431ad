"""The uneven job of profiled_mpi.c, with mpi4py."""
from mpi4py import MPI


def factorise():
    total = 0
    for step in range(1000000):
        total += step


MPI.COMM_WORLD.Barrier()
if MPI.COMM_WORLD.rank == 0:
    print("READY\n", end="", flush=True)
while True:
    if MPI.COMM_WORLD.rank == 0:
        factorise()
    MPI.COMM_WORLD.Barrier()
