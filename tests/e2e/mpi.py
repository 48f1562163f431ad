"""Launches real multi-rank jobs. Open MPI and torchrun listen on every interface whatever their flags say, so
each job gets a network namespace of its own."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yama
from harness import HANGS, PARTS, compile_program, end_tree, read_until, wait_until_under_way

TORCH_PYTHON = PARTS / "torch/bin/python"


def in_private_network(*command):
    """The command, wrapped so that it keeps its pid and sees only a loopback interface of its own."""
    wrapper = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs iproute2 and the right to make a network namespace")
    return [*wrapper, *command]


def mpi_program():
    """tests/hangs/mpi_job.c, built. Its argument is one of the modes listed there."""
    if not shutil.which("mpicc"):
        pytest.skip("needs Open MPI (libopenmpi-dev, openmpi-bin)")
    return compile_program("mpi_job.c", compiler="mpicc")


def mpirun(folder, ranks, *command):
    """The command line for that many ranks, which leave their files in the folder."""
    settings = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo", "orte_tmpdir_base": folder,
                "btl_vader_backing_directory": folder, "orte_allowed_exit_without_sync": 1}
    options = [word for name, value in settings.items() for word in ("--mca", name, value)]
    return in_private_network("mpirun", "--allow-run-as-root", "--oversubscribe", *options,
                              "-np", ranks, *command)


def torchrun(folder, ranks, *script):
    """The same for PyTorch. The agent checks its workers rarely, so that a dead one stays in sight."""
    if not TORCH_PYTHON.exists():
        pytest.skip(f"needs PyTorch in {TORCH_PYTHON}")
    return in_private_network("env", "OMP_NUM_THREADS=1", "GLOO_SOCKET_IFNAME=lo", TORCH_PYTHON, "-m",
                              "torch.distributed.run", "--nproc-per-node", ranks, "--log-dir", folder,
                              "--master-addr", "127.0.0.1", "--monitor-interval", "600", *script)


class ForkedJobs:
    """Runs the jobs of a PyTorch script that uses tests/hangs/forked_jobs.py, one at a time."""

    def __init__(self, folder, script):
        python = Path(os.environ.get("HANGDIAG_TORCH_PYTHON", TORCH_PYTHON))
        if not python.exists():
            pytest.skip(f"needs PyTorch in {python}")
        command = in_private_network("env", "OMP_NUM_THREADS=1", "GLOO_SOCKET_IFNAME=lo", "MALLOC_ARENA_MAX=1",
                                     python, "-B", HANGS / script)
        self.folder = folder
        self.process = subprocess.Popen([*map(str, command)], cwd=folder, stdin=subprocess.PIPE, bufsize=0,
                                        stdout=subprocess.PIPE, start_new_session=True, **yama.admitting())

    def start(self, name, ranks=2):
        """The pid of the job's first process, once that many ranks have said READY."""
        self.process.stdin.write(f"{name}\n".encode())
        launcher = int(read_until(self.process, " STARTED\n").split()[-2])
        for _ in range(ranks):
            read_until(self.process, "READY\n")
        wait_until_under_way(launcher)
        return launcher

    def close(self):
        end_tree(self.process)


class Mpi:
    """One MPI library with one transport."""

    def __init__(self, part, *settings):
        self.prefix = PARTS / part if part else Path("/usr")
        self.is_mpich = part in ("mpich", "mpich4")
        self.settings = settings

    def build(self, source="mpi_waits.c", *flags):
        """With the system's compiler, since conda-forge's wrappers name one that is not installed."""
        wrapper = self.prefix / "bin" / ("mpicc" if source.endswith(".c") else "mpif90")
        if not wrapper.exists():
            pytest.skip(f"needs {wrapper}")
        if self.prefix == Path("/usr"):
            return compile_program(source, *flags, compiler=str(wrapper))
        lib = self.prefix / "lib"
        linking = [f"-I{self.prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpi"]
        if source.endswith(".c"):
            return compile_program(source, *flags, *linking)
        return compile_program(source, *flags, "-lmpifort" if self.is_mpich else "-lmpi_mpifh", *linking,
                               compiler="gfortran")

    def command(self, folder, ranks, *program):
        if self.is_mpich:
            launcher = [self.prefix / "bin/mpiexec", "-hosts", "127.0.0.1", "-launcher", "fork"]
        else:
            launcher = [self.prefix / "bin/mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        return in_private_network("nice", "-n", "10", "env", "-C", folder, f"TMPDIR={folder}",
                                  f"OMPI_MCA_btl_vader_backing_directory={folder}",
                                  f"OMPI_MCA_btl_sm_backing_directory={folder}", "OMPI_MCA_oob_tcp_if_include=lo",
                                  *self.settings, *launcher, "-n", ranks, *program)


TCP = ("OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo")
UCX = ("OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", "UCX_TLS=tcp,self")
MPIS = {
    "ompi4": Mpi(None, "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader"),
    "ompi4-tcp": Mpi(None, *TCP),
    "ompi4-ucx": Mpi(None, *UCX),
    "ompi5": Mpi("openmpi5", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,sm"),
    "ompi5-tcp": Mpi("openmpi5", *TCP),
    "ompi5-ucx": Mpi("openmpi5", *UCX),
    "mpich": Mpi("mpich"),
    "mpich4": Mpi("mpich4"),
    "mpich-net": Mpi("mpich", "MPIR_CVAR_NOLOCAL=1", "UCX_TLS=tcp,self"),
}
