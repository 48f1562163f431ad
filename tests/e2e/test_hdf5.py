"""Parallel HDF5 on Open MPI, and the shell on a job of ranks."""
import subprocess

import pytest
from harness import compile_program, first_screen, hangdiag, line_of, shell, wait_until
from mpi import mpirun


@pytest.mark.heavy("parallel HDF5")
def test_a_collective_that_one_rank_makes_alone(start, tmp_path):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "hdf5-openmpi"], text=True).split()
    job = start(*mpirun(tmp_path, 2, "nice", compile_program("hdf5_job.c", *flags, compiler="mpicc")), asleep=False)
    wait_until(lambda: "MPI_Barrier" in hangdiag("shell", "--window", 0, "-c", "bt rank 1", job.pid).stdout)
    saved = tmp_path / "saved"
    hangdiag("--window", "1s", "--save", saved, job.pid)
    assert "H5Fflush: MPI_Barrier" in first_screen(saved) and "H5Fflush is a collective" in first_screen(saved)
    line = line_of("hdf5_job.c", "H5Fflush(")
    assert f"write_checkpoint (hdf5_job.c:{line})  of rank 1" in shell("rank 1; frame", saved)
    assert "rank 1" in shell("why rank 0", saved).split("->")[1]
