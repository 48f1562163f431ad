"""GPU state from outside, and what it means for a hang. scripts/gpu-check does the same on a real GPU."""
import json
import os
import subprocess

import pytest
from gpu_doubles import (BRIEFLY, GPU, IDLE, SPINNING, WORKING, diagnose_there, finding, gpu_process, gpu_program,
                         launch_elsewhere, library, linked_program, nvml, real_parts, without_gpu, words)
from harness import (HANG_VERDICTS, ROOT, compile_program, finding_ids, first_screen, functions, hangdiag,
                     process_tree, report, threads)


@pytest.fixture
def program(start):
    def launch(mode, **variables):
        return start(gpu_program(), mode, asleep=False, env={**os.environ, **variables}).pid

    return launch


def test_a_spinning_kernel_is_suspected_and_survives_saving(program, tmp_path):
    pid = program("cuda")
    parsed = report("--save", tmp_path / "saved", pid, env=nvml(WORKING, f"{SPINNING} pid={pid}"))
    assert gpu_process(parsed, pid)["activity"] == "spinning"
    assert finding_ids(parsed) == ["cuda-sync-wait"]
    assert parsed["findings"][0]["confidence"] == "possible" and parsed["verdict"] not in HANG_VERDICTS
    assert "probably spinning" in parsed["findings"][0]["title"]
    assert "GPU 1 (Fake GPU): busy 100%, memory traffic 0%, 60.0 GiB of 80.0 GiB, 95 W of 700 W" in words(
        parsed["findings"][0])
    again = report(tmp_path / "saved")
    assert (again["gpus"], again["findings"]) == (parsed["gpus"], parsed["findings"])
    assert "NVIDIA driver 999.1, 2 devices" in first_screen(tmp_path / "saved")


@pytest.mark.parametrize("device", [WORKING, "busy=100 traffic=0 watts=650"])
def test_a_thread_that_spins_for_a_working_gpu_is_progressing(program, device):
    pid = program("cuda", FAKE_GPU_SPIN="1")
    parsed = report(*BRIEFLY, pid, env=nvml(f"{device} pid={pid}"))
    assert parsed["verdict"] == "progressing"
    use, = gpu_process(parsed, pid)["uses"]
    assert (use["activity"], use["memory_used"], use["busy_percent"]) == ("working", 3 << 30, 100)


@pytest.mark.parametrize("device, verdict, first", [("mig=1", "unknown", "cuda-sync-wait"),
                                                    ("error=15", "stuck", "gpu-fault")])
def test_a_wait_is_recognised_with_no_name_on_the_stack(start, device, verdict, first):
    stripped = gpu_program("libcuda.so.1", "-s")
    pid = start(stripped, "nameless", asleep=False, env={**os.environ, "FAKE_GPU_SPIN": "1"}).pid
    parsed = report(*BRIEFLY, pid, env=nvml(device))
    assert (parsed["verdict"], finding_ids(parsed)[:1]) == (verdict, [first])


def test_the_watchdog_takes_a_working_gpu_for_progress(program):
    pid = program("cuda")
    done = hangdiag("watch", "--format", "json", "--stall", "600ms", "--timeout", "1500ms", *BRIEFLY, pid,
                    env=nvml(f"{WORKING} pid={pid}"))
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "progressing")


def test_an_idle_gpu_means_what_the_host_is_doing(program):
    waiter, locked, server = program("cuda"), program("lock"), program("server")
    pids = (waiter, locked, server)
    parsed = report(*pids, env=nvml(*(f"{IDLE} pid={pid}" for pid in pids)))
    assert [gpu_process(parsed, pid)["activity"] for pid in pids] == ["idle"] * 3
    about = {pid: " ".join(words(each) for each in parsed["findings"] if each["threads"][0]["pid"] == pid)
             for pid in pids}
    assert "an event, a host function or a copy" in about[waiter]
    assert "The GPU is idle, because the host is waiting" in about[locked]
    assert about[server] == ""
    assert {each["pid"]: each["verdict"] for each in parsed["processes"]}[server] == "idle"


def test_what_cannot_be_attributed_is_unknown_and_never_idle(program):
    shared, partitioned, unlisted = program("cuda", FAKE_GPU_SPIN="1"), program("cuda"), program("cuda")
    devices = (f"{WORKING} pid={shared} pid=1 ran=1:0", f"{IDLE} mig=1 pid={partitioned}", f"{IDLE} pid=1")
    parsed = report(shared, partitioned, unlisted, env=nvml(*devices))
    states = [gpu_process(parsed, pid) for pid in (shared, partitioned, unlisted)]
    assert [state["activity"] for state in states] == ["unknown"] * 3
    assert [use["unknown_because"] for state in states for use in state["uses"]] == [
        "the device is shared", "the device is partitioned (MIG)"]
    assert parsed["verdict"] == "unknown"
    assert set(finding_ids(parsed)) == {"cuda-sync-wait"}


@pytest.mark.parametrize("mode, device, says", [
    ("wedged", "error=15", "lost"),
    ("cuda", "error=999", "lost"),
    ("cuda", "error=16", "needs a reset"),
    ("cuda", IDLE + " recovery=2 pid={pid}", "needs a reboot"),
])
def test_a_thread_that_waits_for_a_failed_device_is_stuck(program, mode, device, says):
    pid = program(mode)
    parsed = report(*BRIEFLY, "--no-children", pid, env=nvml(device.format(pid=pid)))
    assert (parsed["verdict"], finding_ids(parsed)[0]) == ("stuck", "gpu-fault")
    assert says in " ".join(parsed["findings"][0]["evidence"])


@pytest.mark.parametrize("error", [4, 17])
def test_a_device_that_this_user_may_not_open_is_not_lost(program, error):
    parsed = report(*BRIEFLY, program("cuda"), env=nvml(f"error={error}"))
    assert finding_ids(parsed) == ["cuda-sync-wait"]


def test_a_shared_device_is_judged_by_the_process_s_own_load(program):
    cases = [(IDLE + " pid=1 pid={pid}", "idle"),
             (WORKING + " pid=1 pid={pid} ran=1:100", "idle"),
             (WORKING + " pid=1 pid={pid} ran={pid}:100", "working"),
             ("busy=60 traffic=20 watts=300 pid=1 pid={pid} ran=1:40 ran={pid}:20", "working"),
             (SPINNING + " pid=1 pid={pid} ran={pid}:100", "spinning"),
             (SPINNING + " pid=1 pid={pid} ran=1:50 ran={pid}:49", "spinning"),
             (SPINNING + " pid=1 pid={pid} ran=1:97 ran={pid}:3", "unknown"),
             (WORKING + " pid=1 pid={pid} ran=1:50 ran={pid}:50", "unknown"),
             (WORKING + " pid=1 pid={pid} ran=4000000:100", "unknown"),
             (WORKING + " pid=1 mps={pid} ran=1:100", "unknown"),
             ("busy=100 traffic=0 watts=38 limit=70 pid={pid}", "spinning"),
             ("busy=100 traffic=0 watts=66 limit=70 pid={pid}", "working")]
    pids = [program("cuda") for _ in cases]
    parsed = report(*pids, env=nvml(*(device.format(pid=pid) for (device, _), pid in zip(cases, pids))))
    assert [(device, gpu_process(parsed, pid)["uses"][0]["activity"]) for (device, _), pid in zip(cases, pids)] == cases


def test_a_stray_context_does_not_hide_a_spinning_kernel(program):
    pid = program("cuda")
    parsed = report(pid, env=nvml(f"{WORKING} pid=1 pid={pid} ran=1:0", f"{SPINNING} pid={pid}"))
    assert gpu_process(parsed, pid)["activity"] == "spinning"


@pytest.mark.parametrize("device, activity", [("ran=0:100 hidden=500", "unknown"), ("ran=1:100 hidden=500", "working"),
                                              ("ran=4000000:100", "working")])
def test_in_a_container_a_hidden_neighbour_s_load_is_not_progress(start, device, activity):
    pid = launch_elsewhere(start, gpu_program(), "cuda", contained=True)
    parsed = diagnose_there(pid, {}, *BRIEFLY, env=nvml(f"{WORKING} pid=1 {device}"), contained=True)
    assert gpu_process(parsed, 1)["activity"] == activity
    assert (parsed["verdict"] == "progressing") == (activity == "working")


def test_another_job_s_lost_device_is_shown_but_not_blamed(program):
    pid = program("cuda")
    parsed = report(*BRIEFLY, pid, env=nvml("error=15", f"{SPINNING} pid={pid}"))
    assert parsed["gpus"][0]["devices"][0]["health"] == "lost"
    assert "gpu-fault" not in finding_ids(parsed)


@pytest.mark.parametrize("mode, first, confidence", [("deadlock", "self-deadlock", "possible"),
                                                     ("wedged", "gpu-driver-silent", "likely")])
def test_a_driver_that_blocks_is_a_finding_beside_the_full_host_report(program, mode, first, confidence):
    parsed = report(*BRIEFLY, "--capture-timeout", "3s", "--no-children", program(mode),
                    env=nvml(start="block"))
    assert parsed["complete"] and finding_ids(parsed)[0] == first
    assert "main" in functions(parsed, threads(parsed)[0])
    silent = finding(parsed, "gpu-driver-silent")
    assert silent["confidence"] == confidence and "did not answer nvmlInit_v2" in words(silent)


def test_a_slow_driver_is_awaited_after_the_looks(program):
    pid = program("cuda")
    parsed = report("--window", "0", pid, env=nvml(f"{WORKING} pid={pid}", start="slow"))
    assert gpu_process(parsed, pid)["activity"] == "working"


def test_a_driver_library_that_crashes_costs_only_the_gpu_state(program):
    parsed = report(program("deadlock"), env=nvml(start="crash"))
    assert parsed["verdict"] == "deadlock"
    assert any("nvmlInit_v2" in warning for warning in parsed["warnings"])


def test_no_driver_is_one_plain_line(program):
    screen = hangdiag("--window", "0", program("server"), env=nvml(start="9")).stdout
    assert [line.strip() for line in screen.splitlines() if "NVIDIA" in line] == [
        "No usable NVIDIA driver: its kernel module is not loaded"]


@without_gpu
def test_other_processes_never_reach_the_driver(start):
    parsed = report("--window", "0", start("sleep", "1000", ready=None).pid, env=nvml(start="crash"))
    assert parsed["gpus"] == [] and not any("GPU" in warning for warning in parsed["warnings"])


def test_an_open_device_counts_as_use(start):
    pid = launch_elsewhere(start, "sh", "-c", "mount -t tmpfs none /dev && : >/dev/null && exec 3>/dev/nvidiactl && "
                           "echo READY && exec sleep 1000")
    parsed = diagnose_there(pid, {}, "--window", "0", env=nvml(f"{WORKING} pid={pid}"))
    assert gpu_process(parsed, pid)["activity"] == "working"
    assert "/dev/kmsg" in parsed["gpus"][0]["log_problem"]


def test_a_flush_names_its_profiler_and_what_blocks_the_worker(start):
    cupti = library("flush_under_lock.c", "libcupti.so.12", "-DLIBRARY")
    parsed = report(*BRIEFLY, start(linked_program("flush_under_lock.c", cupti, "libcupti.so.12")).pid)
    said = words(finding(parsed, "cupti-flush-wait"))
    assert "HPCToolkit" in said and "buffer_completed" in said and "Release the profiler's own locks" in said


@pytest.mark.heavy("the real libcupti")
def test_the_real_cupti_hangs_in_a_forked_child(start):
    for cupti in real_parts("lib*/libcupti.so.1[23]"):
        parent = start(compile_program(GPU / "flush_after_fork.c", "-ldl"), cupti, asleep=False).pid
        child = process_tree(parent)[1]
        parsed = report(*BRIEFLY, parent)
        first = parsed["findings"][0]
        assert parsed["verdict"] in HANG_VERDICTS
        assert (first["id"], first["threads"][0]["pid"]) == ("cupti-flush-wait", child)
        assert all(part in words(first) for part in ("finish_profile", "no CUPTI worker", "forkserver"))


@pytest.mark.heavy("nvml.h")
def test_the_nvml_declarations_agree_with_the_real_header():
    for header in real_parts("include/nvml.h"):
        subprocess.run(["gcc", "-fsyntax-only", f"-I{ROOT}/src", f"-I{header.parent}", GPU / "nvml_layout.c"],
                       check=True)


@pytest.mark.heavy("NVIDIA's stub of NVML")
def test_the_real_stub_library_reads_as_no_driver(program, tmp_path):
    (tmp_path / "libnvidia-ml.so.1").symlink_to(real_parts("lib*/stubs/libnvidia-ml.so")[0])
    parsed = report("--window", "0", program("server"), env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    assert parsed["gpus"][0]["problem"] == "its kernel module is not loaded"
