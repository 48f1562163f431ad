"""Records tests/data/jobs: whole snapshots of real jobs that are too large to run in every test.

Run it as `python3 tests/e2e/record_jobs.py [NAME...]`. The files there were written by the last hangdiag whose
format was version 2, so they show too that such files still open."""
import lzma
import subprocess
import sys
import tempfile
import time

from harness import HANGDIAG, HANGS, ROOT, compile_program, end_tree, hangdiag, read_until
from mpi import TORCH_PYTHON, in_private_network, mpirun

RANKS = 24
FOLDER = ROOT / "tests/data/jobs"
NAMES = [f"mpi-{mode}" for mode in "late mismatch deadlock halves ring chain workers large healthy".split()]
NAMES += [f"torch-{mode}" for mode in "late mismatch deadlock ring healthy".split()]
TIME_TO_SETTLE = 3


def command_for(name, folder):
    library, mode = name.split("-")
    if library == "mpi":
        return mpirun(folder, RANKS, compile_program("mpi_kin.c", compiler="mpicc"), mode)
    return in_private_network("env", "OMP_NUM_THREADS=1", "GLOO_SOCKET_IFNAME=lo", TORCH_PYTHON, "-B",
                              HANGS / "torch_kin.py", mode, RANKS)


def record(name):
    with tempfile.TemporaryDirectory() as folder:
        job = subprocess.Popen([*map(str, command_for(name, folder))], cwd=folder, stdout=subprocess.PIPE,
                               bufsize=0, start_new_session=True)
        try:
            for _ in range(RANKS):
                read_until(job, "READY")
            time.sleep(TIME_TO_SETTLE)
            text = hangdiag("--all", "--save", "-", "-o", "/dev/null", job.pid).stdout
        finally:
            end_tree(job)
    for private in (str(TORCH_PYTHON.parents[2]), str(HANGDIAG.parent), str(ROOT)):
        text = text.replace(private, "/opt")
    (FOLDER / f"{name}.xz").write_bytes(lzma.compress(text.encode()))


if __name__ == "__main__":
    for each in sys.argv[1:] or NAMES:
        record(each)
