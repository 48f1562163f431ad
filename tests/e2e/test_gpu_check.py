"""scripts/gpu-check: its own logic against the stand-ins, and its CUDA source against the real nvcc."""
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from gpu_doubles import AGENT, GPU, fake_cupti, gpu_program, library, needs_agent, nvml, without_gpu
from harness import HANGDIAG, PARTS, ROOT, read_until, report, wait_until

CHECK = ROOT / "scripts/gpu-check"
OLD_PYTHON = PARTS / "py3.8/bin/python"


def command(folder, *arguments):
    python = OLD_PYTHON if OLD_PYTHON.exists() else sys.executable
    return [python, CHECK, "--hangdiag", HANGDIAG, "--output", folder, *arguments]


@pytest.fixture
def stand_ins(tmp_path):
    """An environment whose nvcc makes fake_workload.sh, and whose NVML shows what that writes."""
    (tmp_path / "device").touch()
    (tmp_path / "nvcc").write_text(f'#!/bin/sh\n[ "$1" = --version ] || cp {GPU}/fake_workload.sh workload\n')
    (tmp_path / "nvcc").chmod(0o755)
    env = nvml(f"@{tmp_path}/device")
    if AGENT.exists():
        env["LD_LIBRARY_PATH"] += f":{fake_cupti()}"
    return {**env, "PATH": f"{tmp_path}:{env['PATH']}", "FAKE_DEVICE": str(tmp_path / "device"),
            "FAKE_PROGRAM": str(gpu_program())}


def check(folder, env, *arguments):
    return subprocess.run(command(folder, *arguments), env=env, capture_output=True, text=True, timeout=170)


def outcomes(folder):
    saved, = folder.glob("gpu-check-*/results.json")
    found = {}
    for row in json.loads(saved.read_text())["rows"]:
        found.setdefault(row["case"], set()).add(row["outcome"])
    return found


def workloads_left(folder):
    pids = re.findall(r"pid=(\d+)", (folder / "device").read_text())
    assert pids
    return [pid for pid in pids if Path("/proc", pid).exists()]


@pytest.mark.parametrize("env", [lambda: nvml(start="9"), nvml], ids=["no-driver", "no-device"])
def test_without_a_gpu_it_says_so_and_leaves_nothing(tmp_path, env):
    done = check(tmp_path, env())
    assert (done.returncode, list(tmp_path.iterdir())) == (77, [])
    assert "no NVIDIA GPU" in done.stdout


@pytest.mark.heavy("half a minute")
@needs_agent
def test_every_native_case_agrees_and_is_marked_as_a_stand_in(tmp_path, stand_ins):
    done = check(tmp_path, stand_ins, "--python", PARTS / "py3.8/bin/python")
    found = outcomes(tmp_path)
    assert list(found.values()) == [{"agrees"}] * 11 + [{"skipped"}] * 6, done.stdout
    assert done.returncode == 77 and "NOT A GPU" in done.stdout.splitlines()[0]
    assert all("(stand-in)" in line for line in done.stdout.splitlines() if line.startswith(tuple(found)))
    snapshot, = tmp_path.glob("gpu-check-*/endless-kernel/stand-in-*.snapshot")
    assert report(snapshot)["gpus"][0]["processes"][0]["activity"] == "spinning"
    last = json.loads((snapshot.parent / "nvml.jsonl").read_text().splitlines()[-1])
    assert last["stand_in"] and last["gpus"][0]["UtilizationRates"] == [0, [100, 0]]
    assert workloads_left(tmp_path) == []


@pytest.mark.heavy("PyTorch")
@needs_agent
def test_the_torch_cases_run_to_their_ends_on_a_cpu(tmp_path, stand_ins):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {PARTS}/torch/bin/python {GPU}/torch_without_gpu.py "$@"\n')
    python.chmod(0o755)
    driver = library("fake_runtime.c", "libcuda.so.1", "-ldl") / "libcuda.so.1"
    done = check(tmp_path, {**stand_ins, "FAKE_DRIVER": str(driver)}, "--python", python,
                 "profiler-fork", "nccl-group", "agent-yields", "agent-cost")
    assert "FAILED" not in done.stdout, done.stdout
    for row in [r"profiler-fork +skipped.* did not hang", r"agrees.* RAS +is read", r"agrees.* with RAS",
                r"DIFFERS.* in memory .* all_reduce 1, all_reduce 2\n", r"agrees.* recorder's .json",
                r"agrees.* recorder's .pickle", r"agrees.* first finding", r"agrees.* stands down .*kineto",
                r"DIFFERS.* has GPU events +0 events", r"measured.* ms, with the agent"]:
        assert re.search(row, done.stdout), done.stdout


def test_a_case_that_crashes_or_differs_leaves_the_others_intact(tmp_path, stand_ins):
    done = check(tmp_path, {**stand_ins, "FAKE_TROUBLE": "endless:crash compute:wrong"},
                 "endless-kernel", "compute-bound", "memory-bound")
    assert outcomes(tmp_path) == {"endless-kernel": {"FAILED"}, "compute-bound": {"DIFFERS"},
                                  "memory-bound": {"agrees"}}
    assert done.returncode == 1 and "out of memory" in done.stdout


def test_a_case_that_hangs_is_ended_by_its_timeout(tmp_path, stand_ins):
    done = check(tmp_path, {**stand_ins, "FAKE_TROUBLE": "endless:mute"}, "--case-timeout", "2", "endless-kernel")
    assert done.returncode == 1 and "not ready in time" in done.stdout
    assert workloads_left(tmp_path) == []


def test_an_interrupted_check_keeps_its_results(tmp_path, stand_ins):
    env = {**stand_ins, "FAKE_TROUBLE": "endless:crash compute:mute"}
    with subprocess.Popen(command(tmp_path, "endless-kernel", "compute-bound"), env=env,
                          stdout=subprocess.PIPE) as running:
        read_until(running, "out of memory\n")
        wait_until(lambda: (tmp_path / "device").read_text() or running.poll() is not None, "the next workload")
        running.send_signal(signal.SIGTERM)
        assert running.wait(60) == 1
    assert outcomes(tmp_path) == {"endless-kernel": {"FAILED"}, "compute-bound": {"FAILED"}}
    # One that was just being started is killed by its parent's death, and is then init's to reap.
    wait_until(lambda: workloads_left(tmp_path) == [], "the end of the workloads")


@pytest.mark.heavy("nvcc")
@without_gpu
def test_the_real_nvcc_builds_a_workload_that_gets_as_far_as_the_driver(tmp_path, stand_ins):
    env = {**nvml(f"@{tmp_path}/device"), "PATH": f"{PARTS}/nvcc/bin:{os.environ['PATH']}"}
    done = check(tmp_path, env, "endless-kernel")
    assert done.returncode == 1 and re.search(r"FAILED.* cudaMalloc.*driver", done.stdout), done.stdout
    assert [path.name for path in tmp_path.glob("gpu-check-*/setup/nvcc-?.txt")] == ["nvcc-1.txt"]
