"""The real agent, under scripted callbacks (tests/gpu/fake_cupti.c), read by the real hangdiag."""
import os
import re
import subprocess
import sys

import pytest
from capturing import skip_unless_runs
from gpu_doubles import (AGENT, GPU, fake_cupti, finding, gpu_process, gpu_program, library, needs_agent, nvml,
                         real_parts, without_gpu, words)
from harness import compile_program, first_screen, process_tree, report

pytestmark = needs_agent


@pytest.fixture
def traced(start):
    def launch(*script, before=(), **variables):
        env = {**os.environ, "CUDA_INJECTION64_PATH": str(AGENT), "LD_LIBRARY_PATH": str(fake_cupti()),
               **variables}
        return process_tree(start(*before, gpu_program(), "cuda", *script, asleep=False, env=env).pid)[-1]

    return launch


def look(pid):
    return report("--window", "0", pid, env=nvml())


def agent_of(pid):
    return gpu_process(look(pid), pid)["agent"]


def launch(stream, kernel):
    return f"cuLaunchKernel,{stream},{kernel}"


def join(stream, source):
    return [f"cuEventRecord,{source},{source + 1}", f"cuStreamWaitEvent,{stream},{source + 1}"]


def test_a_collective_on_a_joined_stream_is_named_first(traced, tmp_path):
    pid = traced(launch(7, "unrelated"), *join(0, 6), launch(6, "after_the_event"), launch(0, "forward"), *join(5, 0),
                 "cuLaunchKernelEx,5,ncclDevKernel_AllReduce", *join(0, 5), launch(0, "adam"), ">cuStreamSynchronize,0")
    parsed = report("--window", "0", "--save", tmp_path / "saved", pid, env=nvml())
    said = words(finding(parsed, "cuda-sync-wait"))
    assert re.search(r"for another: .* stream 3: ncclDevKernel_AllReduce, .* default stream: forward, .* adam", said)
    assert "unrelated" not in said and "after_the_event" not in said
    assert gpu_process(parsed, pid)["agent"]["launches"] == 5
    assert report(tmp_path / "saved")["gpus"] == parsed["gpus"]


def test_the_report_names_the_call_and_the_oldest_unconfirmed_kernel(traced):
    pid = traced(launch(4, "done"), "cuStreamSynchronize,4", launch(5, "unrelated"),
                 "cuLaunchKernelEx,4,_Z23ncclDevKernel_AllReduce24ncclDevKernelArgsStorageILm4096EE",
                 launch(4, "_ZN2at6native12_GLOBAL__N_14copyI" + "f" * 400), ">cuStreamSynchronize,4")
    sentence = (r"in cuStreamSynchronize for .*; oldest unconfirmed kernel on stream 1: "
                r"ncclDevKernel_AllReduce, launched .* ago; 1 more after it, the last at::native::copy")
    assert re.search(sentence, words(finding(look(pid), "cuda-sync-wait")))
    assert "ncclDevKernel_AllReduce" in first_screen("--window", "0", pid, env=nvml())


@pytest.mark.parametrize("script, unconfirmed", [
    ([launch(0, "a"), launch(4, "b"), "cuCtxSynchronize", launch(4, "c")], {1: ("c", 1)}),
    ([launch(4, "a"), "!cuStreamQuery,4", "!" + launch(4, "refused")], {1: ("a", 1)}),
    ([launch(4, "a"), ">cuStreamSynchronize,4", launch(4, "meanwhile"), "<cuStreamSynchronize,4"],
     {1: ("meanwhile", 1)}),
    ([launch(4, "a"), "cuEventRecord,4,1", launch(4, "b"), "cuEventQuery,0,1", "cuEventQuery,0,2"],
     {1: ("b", 1)}),
    ([launch(0, "a"), "cuLaunchKernel_ptsz,0,b", "cuStreamSynchronize,0"], {1: ("b", 1)}),
    (["cuStreamBeginCapture_v2,4", launch(4, "captured"), "cuEventRecord,4,1", "cuStreamWaitEvent,5,1",
      launch(5, "captured"), "cuStreamEndCapture,4", "cuGraphLaunch,5"], {2: ("a CUDA graph", 1)}),
    ([launch(4, "a"), "cuStreamDestroy_v2,4", launch(4, "b")], {2: ("b", 1)}),
    ([launch(0, "a"), launch(4, "b"), "destroy-context"], {}),
    (["<" + launch(4, "never_entered"), launch(0, "a"), "fork"], {0: ("a", 1)}),
    ([launch(4, "a"), *join(0, 4), launch(4, "b"), "cuStreamSynchronize,0"], {1: ("b", 1)}),
    ([launch(4, "a"), *join(5, 4), *join(0, 5), "1500*" + launch(0, "b"), "cuStreamSynchronize,0"], {}),
    ([launch(4, "a"), "cuEventRecord,0,7", *join(0, 4), "cuEventQuery,0,7"], {1: ("a", 1)}),
    ([launch(4, "a"), ">cuStreamSynchronize,0", *join(0, 4), "<cuStreamSynchronize,0"], {1: ("a", 1)}),
], ids="context failure race event per-thread capture destroyed-stream destroyed-context fork "
       "join chain-of-joins event-before-join join-during-wait".split())
def test_what_stays_unconfirmed(traced, script, unconfirmed):
    agent = agent_of(traced(*script))
    streams = {each["stream"]: (each["oldest_kernel"], each["unconfirmed"]) for each in agent["streams"]}
    assert streams == unconfirmed
    assert (agent["inactive"], agent["calls"]) == (None, [])


def test_overflows_are_owned_up_to(traced):
    agent = agent_of(traced(launch(1, "forgotten"), "1500*" + launch(1, "kept"),
                            *(launch(stream, "k") for stream in range(2, 260))))
    first = next(each for each in agent["streams"] if each["stream"] == 1)
    assert (first["oldest_kernel"], first["unconfirmed"], first["overflowed"]) == ("kept", 1024, True)
    assert (len(agent["streams"]), agent["untracked"]) == (256, 3)


def test_thread_ids_are_translated_from_a_container(traced):
    skip_unless_runs("unshare", "-Urpf", "true")
    pid = traced(">" + launch(4, "blocked"), before=("unshare", "-Urpf"))
    assert [(call["tid"], call["kernel"]) for call in agent_of(pid)["calls"]] == [(pid, "blocked")]


def test_it_stands_down_for_profilers_unless_forced(traced):
    kineto = library("fake_runtime.c", "libtorch_cpu.so", "-DcuDeviceGetCount=libkineto_init")
    cupti = fake_cupti() / "libcupti.so.13"
    for variables, reason in [({"LD_PRELOAD": f"{kineto}/libtorch_cpu.so"}, "kineto"),
                              ({"LD_PRELOAD": str(cupti)}, "loaded CUPTI"),
                              ({"FAKE_CUPTI_REFUSAL": "39"}, "another profiler")]:
        agent = agent_of(traced(launch(4, "a"), **variables))
        assert reason in agent["inactive"] and agent["launches"] == 0
    forced = traced(launch(4, "a"), LD_PRELOAD=str(cupti), HANGDIAG_GPU_AGENT="force")
    assert agent_of(forced)["launches"] == 1
    assert "fatal error" in agent_of(traced("fatal"))["inactive"]


def test_under_kineto_the_advice_names_the_setting_that_lets_it_trace(traced):
    kineto = library("fake_runtime.c", "libtorch_cpu.so", "-DcuDeviceGetCount=libkineto_init") / "libtorch_cpu.so"
    script = launch(4, "stuck_kernel"), ">cuStreamSynchronize,4"
    plain = finding(look(traced(*script, LD_PRELOAD=str(kineto))), "cuda-sync-wait")
    assert "stuck_kernel" not in words(plain)
    name, value = re.search(r"(HANGDIAG_\w+)=(\w+)", plain["advice"]).groups()
    forced = traced(*script, LD_PRELOAD=str(kineto), **{name: value})
    assert "stuck_kernel" in words(finding(look(forced), "cuda-sync-wait"))


def test_the_driver_s_version_chooses_the_cupti(traced, tmp_path):
    too_new = fake_cupti("libcupti.so.13", '-DREFUSAL="15"')
    both = f"{too_new}:{fake_cupti('libcupti.so.12')}"
    assert agent_of(traced(launch(4, "a"), LD_LIBRARY_PATH=both, FAKE_DRIVER_VERSION="12040"))["launches"] == 1
    assert "older than this libcupti" in agent_of(traced(LD_LIBRARY_PATH=both))["inactive"]
    toolkit = tmp_path / "lib64"
    toolkit.symlink_to(too_new)
    older = str(fake_cupti("libcupti.so.12"))
    assert agent_of(traced(LD_LIBRARY_PATH=older, CUDA_HOME=str(tmp_path)))["inactive"] is None
    assert "error 15" in agent_of(traced(LD_LIBRARY_PATH="", CUDA_HOME=str(tmp_path)))["inactive"]
    assert "driver is for CUDA 11" in agent_of(traced(FAKE_DRIVER_VERSION="11080"))["inactive"]


def load_after_the_agent(start, agents_folder, major):
    """Loads a library that brings a newer CUPTI of its own, as PyTorch does. Returns what the agent says."""
    name = f"libcupti.so.{major}"
    newer = fake_cupti(name, "-Dfake_cupti_play=added_later")
    user = compile_program(GPU / "newer_cupti_user.c", "-shared", "-fPIC", f"-L{newer}", f"-l:{name}",
                           f"-Wl,--disable-new-dtags,-rpath,{newer}")
    driver = library("fake_runtime.c", "libcuda.so.1", "-ldl") / "libcuda.so.1"
    script = (f"from ctypes import CDLL; CDLL('{AGENT}').InitializeInjection(); CDLL('{user}'); CDLL('{driver}'); "
              "input('READY\\n')")
    env = {**os.environ, "LD_LIBRARY_PATH": str(agents_folder)}
    return agent_of(start(sys.executable, "-c", script, env=env, stdin=subprocess.PIPE).pid)["inactive"]


def test_its_cupti_never_stands_in_for_a_later_library_s(start):
    assert load_after_the_agent(start, fake_cupti(), 13) is None


@pytest.mark.heavy("the real libcupti")
@without_gpu
def test_a_private_copy_of_the_real_cupti_loads_and_answers(start):
    for major, error in [(12, 15), (13, 999)]:
        for cupti in real_parts("lib*/libcupti.so.1[23]"):
            if (cupti.parent / f"libcupti.so.{major}").exists():
                assert f"error {error}: the driver is missing" in load_after_the_agent(start, cupti.parent, major)


@pytest.mark.heavy("the real libcupti")
@without_gpu
def test_it_stands_down_when_the_real_cupti_finds_no_driver(start):
    inject = f"import ctypes; ctypes.CDLL('{AGENT}').InitializeInjection(); input('READY\\n')"
    for cupti in real_parts("lib*/libcupti.so.1[23]"):
        env = {**os.environ, "LD_PRELOAD": str(cupti), "HANGDIAG_GPU_AGENT": "force"}
        pid = start(sys.executable, "-c", inject, env=env, stdin=subprocess.PIPE).pid
        assert agent_of(pid)["inactive"].startswith("CUPTI refused with error")


@pytest.mark.parametrize("damage", ["random", "ones", "short"])
def test_the_reader_trusts_nothing(start, damage):
    runtime = library("fake_runtime.c", "libcuda.so.1", "-ldl") / "libcuda.so.1"
    pid = start(sys.executable, GPU / "damaged_agent.py", runtime, damage).pid
    parsed = look(pid)
    assert not any("GPU" in warning for warning in parsed["warnings"])
    assert (gpu_process(parsed, pid)["agent"] is None) == (damage == "short")
    assert "\x1b" not in first_screen("--window", "0", pid, env=nvml())
