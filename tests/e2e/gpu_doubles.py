"""Builds the stand-ins of tests/gpu, which reach hangdiag and its targets through LD_LIBRARY_PATH."""
import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from capturing import skip_unless_runs
from harness import HANGDIAG, PARTS, ROOT, compile_program, process_tree

GPU = ROOT / "tests/gpu"
TOOLKIT = Path("/usr/local/cuda")
CUDA_ROOTS = [PARTS / "cuda/targets/x86_64-linux", TOOLKIT, TOOLKIT / "extras/CUPTI"]

AGENT = HANGDIAG.parent / "libhangdiag-agent.so"

BRIEFLY = ("--window", "300ms")
SPINNING = "busy=100 traffic=0 watts=95"
WORKING = "busy=100 traffic=45 watts=600"
IDLE = "busy=0 traffic=0 watts=70"

on_the_host = pytest.mark.skipif(os.stat("/proc/self/ns/pid").st_ino != 0xeffffffc,
                                 reason="the kernel's pids are not those of this container")
needs_agent = pytest.mark.skipif(not AGENT.exists(), reason="the agent is built only with CUPTI's headers")
without_gpu = pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="needs a machine without a GPU")


def library(source, name, *flags):
    """The folder in which that file is a stripped library of that name."""
    built = compile_program(GPU / source, "-shared", "-fPIC", "-s", f"-I{ROOT}/src",
                            f"-Wl,-soname,{name}", *flags)
    # A hard link, since a symbolic one would not change the name that /proc shows.
    with contextlib.suppress(FileExistsError):
        os.link(built, built.parent / name)
    return built.parent


def linked_program(source, folder, name, *flags):
    return compile_program(GPU / source, f"-L{folder}", f"-l:{name}", f"-Wl,-rpath,{folder}", "-ldl", *flags)


def gpu_program(runtime="libcuda.so.1", *flags):
    return linked_program("gpu_program.c", library("fake_runtime.c", runtime, "-ldl"), runtime, *flags)


def fake_cupti(name="libcupti.so.13", *flags):
    cache = (HANGDIAG.parent / "CMakeCache.txt").read_text()
    folders = re.findall(r"(?m)^(?:CUPTI|CUDA)_INCLUDE:PATH=(.*)$", cache)
    return library("fake_cupti.c", name, *flags, *(f"-I{folder}" for folder in folders))


def nvml(*devices, start=""):
    """An environment for hangdiag in which NVML has those devices (see fake_nvml.c)."""
    described = {f"FAKE_NVML_{index}": device for index, device in enumerate(devices)}
    folder = library("fake_nvml.c", "libnvidia-ml.so.1")
    return {**os.environ, **described, "FAKE_NVML_START": start, "LD_LIBRARY_PATH": str(folder)}


def real_parts(pattern):
    """Every installed file of NVIDIA's that matches; skips the test if there is none."""
    found = sorted({path.resolve() for root in CUDA_ROOTS for path in root.glob(pattern)})
    if not found:
        pytest.skip(f"no CUDA toolkit has {pattern}")
    return found


def launch_elsewhere(start, *command, contained=False):
    """Starts a program in a mount namespace of its own, and if contained, as pid 1 of a PID namespace."""
    flags = ("-Urmpf", "--mount-proc", "--kill-child") if contained else ("-Urm",)
    skip_unless_runs("unshare", *flags, "true")
    return process_tree(start("unshare", *flags, *command, asleep=False).pid)[contained]


def diagnose_there(pid, binds, *arguments, env=None, contained=False):
    """Diagnoses it from inside those namespaces, after binding files over the machine's."""
    inside = ["nsenter", "-t", str(pid), "-U", "-m", "--preserve-credentials", *["-p"] * contained]
    for source, target in binds.items():
        subprocess.run([*inside, "mount", "--bind", source, target], check=True)
    done = subprocess.run([*inside, HANGDIAG, "--format", "json", *arguments, "1" if contained else str(pid)],
                          env=env, capture_output=True, timeout=60)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def kernel_log(folder, *lines):
    """Binds a log over /dev/kmsg. Each line is its priority, its age in seconds, and its text."""
    now = time.clock_gettime(time.CLOCK_MONOTONIC)
    path = folder / "kmsg"
    path.write_text("".join(f"{priority},{number},{max(0, int((now - age) * 1e6))},-;{text}\n SUBSYSTEM=pci\n"
                            for number, (priority, age, text) in enumerate(lines)))
    return {path: "/dev/kmsg"}


def gpu_process(parsed, pid):
    return next(each for driver in parsed["gpus"] for each in driver["processes"] if each["pid"] == pid)


def finding(parsed, name):
    found = [each for each in parsed["findings"] if each["id"] == name]
    assert found, parsed["findings"]
    return found[0]


def words(each):
    return " ".join([each["title"], each.get("cause") or "", each["advice"], *each["evidence"]])
