"""The binary of scripts/portable, as an ordinary user, in roots that hold nothing but an old glibc."""
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from capturing import skip_unless_runs
from gpu_doubles import GPU
from harness import HANGDIAG, PARTS, ROOT, compile_program, finding_ids, threads
from native_cases import CASES

TREE = Path(os.environ.get("HANGDIAG_PORTABLE", "/absent"))
TOOLCHAINS = {"2.17": PARTS / "portable", "2.28": PARTS / "glibc2.28"}
NOBODY = "65534"
BINARIES = ["bin/hangdiag", "lib/hangdiag/libhangdiag-agent.so", "lib/hangdiag/libmpi_hangdiag_agent.so"]

pytestmark = pytest.mark.skipif(not TREE.exists(), reason="needs the portable build: run scripts/test --portable")


class OldSystem:
    def __init__(self, folder, version, start):
        self.folder, self.version, self.start = folder, version, start
        self.compiler = str(TOOLCHAINS[version] / "bin/x86_64-conda-linux-gnu-gcc")
        sysroot = TOOLCHAINS[version] / "x86_64-conda-linux-gnu/sysroot"
        for name in ("bin", "dev", "lib64", "proc", "tmp"):
            (folder / name).mkdir(parents=True)
        (folder / "tmp").chmod(0o1777)
        for name in ("ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libpthread.so.0", "libthread_db.so.1"):
            shutil.copy(sysroot / "lib64" / name, folder / "lib64")
        # For the targets that call pthread_exit.
        shutil.copy(TOOLCHAINS[version] / "lib/libgcc_s.so.1", folder / "lib64")
        shutil.copy(TREE / "bin/hangdiag", folder / "bin")

    def compile(self, source, *flags, to="bin"):
        program = compile_program(source, *flags, compiler=self.compiler)
        shutil.copy(program, self.folder / to)
        return f"/bin/{Path(source).stem}"

    def command(self, *arguments):
        mount = f'cd {self.folder} && mount --rbind /proc proc && mount --rbind /dev dev && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", mount, "sh",
                shutil.which("chroot"), f"--userspec={NOBODY}:{NOBODY}", ".", *map(str, arguments)]

    def run(self, *arguments, **options):
        return subprocess.run(self.command("/bin/hangdiag", *arguments), capture_output=True, text=True,
                              timeout=120, **options)

    def diagnose(self, *command, options=()):
        """hangdiag joins the mount namespace and the root of a thread, since the main one may have ended."""
        pid = self.start(*self.command(*command)).pid
        tid = os.listdir(f"/proc/{pid}/task")[-1]
        enter = ["nsenter", f"--target={tid}", "--mount", "--root", "--wd", f"--setuid={NOBODY}", f"--setgid={NOBODY}"]
        done = subprocess.run([*enter, "/bin/hangdiag", "--window=50ms", *options, str(pid)], capture_output=True,
                              text=True, timeout=120)
        assert done.returncode in (0, 1, 3) and done.stdout, done.stderr
        return done.stdout

    def report(self, *command):
        return json.loads(self.diagnose(*command, options=["--format=json"]))


@pytest.fixture(params=TOOLCHAINS)
def system(request, tmp_path, start):
    skip_unless_runs("unshare", "--mount", "chroot", f"--userspec={NOBODY}", "/", "true")
    return OldSystem(tmp_path / "root", request.param, start)


@pytest.mark.parametrize("name", BINARIES)
def test_it_needs_only_glibc_2_17_and_holds_no_build_path(name):
    facts = subprocess.check_output(["readelf", "--dynamic", "--version-info", TREE / name], text=True)
    assert set(re.findall(r"NEEDED.*\[(\w+)", facts)) <= {"libc", "libm", "libdl", "librt", "libpthread", "ld"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", facts))) <= 17 and "PATH" not in facts
    content = (TREE / name).read_bytes()
    assert [path for path in (ROOT, PARTS, "/home/conda", "placehold_") if os.fsencode(path) in content] == []


def test_the_tarball_holds_the_tree():
    [tarball] = TREE.glob("hangdiag-*.tar.gz")
    with tarfile.open(tarball) as archive:
        files = {each.name.split("/", 1)[1]: archive.extractfile(each).read() for each in archive if each.isfile()}
    assert {*BINARIES, "share/hangdiag/integrations/gdb/hangdiag.py",
            "share/hangdiag/integrations/slurm/job.sbatch"} <= set(files)
    assert [name for name, content in files.items() if (TREE / name).read_bytes() != content] == []


def test_the_sample_deadlock(system):
    screen = system.diagnose(system.compile("bank.c"))
    assert screen.startswith("DEADLOCK (proved)")
    assert re.search(r"holds accounts_lock, waits for audit_lock +in transfer \(bank.c:\d+\)", screen)


@pytest.mark.parametrize("mode", [mode for mode, case in CASES.items() if case.source == "locks.c" and not case.busy])
def test_locks(system, mode):
    if (system.version, mode) == ("2.17", "destroy_with_waiter"):
        pytest.skip("before glibc 2.25 that call fails instead of hanging")
    case = CASES[mode]
    parsed = system.report(system.compile(case.source, *case.flags), mode)
    assert parsed["verdict"] in case.verdicts and (not case.finding or case.finding in finding_ids(parsed))
    assert not case.wait or case.wait[0] in [thread["wait"]["kind"] for thread in threads(parsed)]


def test_the_watchdog_and_then_the_shell(system):
    done = system.run("run", "--kill", "--save", "/tmp/saved", "--", system.compile("bank.c"))
    assert done.returncode == 124 and "DEADLOCK (proved)" in done.stderr
    assert "audit_lock" in system.run("shell", "-c", "locks", "/tmp/saved").stdout


def test_libthread_db_is_loaded(system):
    """Only it knows a start routine that left no frame."""
    parsed = system.report(system.compile("locks.c", "-foptimize-sibling-calls"), "futex_not_woken")
    assert [thread["start_routine"] for thread in threads(parsed)] == [None, "begin_shift"]


def test_nvml_is_loaded(system):
    system.compile(GPU / "fake_nvml.c", "-shared", "-fPIC", f"-I{ROOT}/src", to="lib64/libnvidia-ml.so.1")
    done = system.run("doctor", env={**os.environ, "FAKE_NVML_0": "busy=0", "FAKE_NVML_START": ""})
    assert re.search(r"(?m)^ok +nvidia .* 1 GPU", done.stdout), done.stdout


@pytest.mark.parametrize("name", BINARIES)
def test_on_aarch64_it_loads_with_64_kib_pages(name):
    segments = subprocess.check_output(["readelf", "--wide", "--segments", TREE / name], text=True)
    assert set(re.findall(r"(?m)^ +LOAD .* (\w+)$", segments)) == {"0x10000"}


def test_the_sample_deadlock_in_the_aarch64_guest():
    """The guest sees only the checkout, so its root with glibc 2.17 is made there."""
    toolchain, root = PARTS / "portable-aarch64", HANGDIAG.parent / "root"
    for name in ("dev", "lib64", "proc"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for name in ("ld-linux-aarch64.so.1", "libc.so.6", "libdl.so.2", "libpthread.so.0", "libthread_db.so.1"):
        shutil.copy(toolchain / "aarch64-conda-linux-gnu/sysroot/lib64" / name, root / "lib64")
    if not (root / "lib").exists():
        (root / "lib").symlink_to("lib64")
    shutil.copy(TREE / "bin/hangdiag", root)
    shutil.copy(compile_program("bank.c", "-gz", compiler=str(toolchain / "bin/aarch64-conda-linux-gnu-gcc")), root)
    script = (f"cd {root} && busybox mount --bind /proc proc && busybox mount --bind /dev dev && "
              f"chroot --userspec={NOBODY}:{NOBODY} . /hangdiag run --kill -- /bank")
    done = subprocess.run([ROOT / "scripts/guest", "--aarch64", "root", "sh", "-c", script], stdout=subprocess.PIPE,
                          text=True, timeout=900)
    assert done.returncode == 124 and "DEADLOCK (proved)" in done.stdout, done.stdout
    assert re.search(r"holds accounts_lock, waits for audit_lock +in transfer \(bank.c:\d+\)", done.stdout)
