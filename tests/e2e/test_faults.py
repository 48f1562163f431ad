"""Whatever becomes of the target or of a worker, a capture ends with what it could read."""
import contextlib
import json
import os
import random
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import yama
from capturing import (awkward, is_exact, is_left_alone, marked_processes, needs_root, process_of, report_under,
                       sandbox, shows_wait_channels, thread_named, watching)
from harness import (AARCH64, HANGDIAG, finding_ids, functions, hangdiag, process_tree, report, task_files, threads,
                     wait_until)

# Where they are mounted, the file to write, and what freezes and thaws.
FREEZERS = {
    "v1": (["/sys/fs/cgroup/freezer"], "freezer.state", "FROZEN", "THAWED"),
    "v2": (["/sys/fs/cgroup/unified", "/sys/fs/cgroup"], "cgroup.freeze", "1", "0"),
}


def states(pid):
    return [stat.rpartition(") ")[2][0] for stat in task_files(pid, "stat")]


@contextlib.contextmanager
def frozen(pid, version):
    mounts, control, freeze, thaw = FREEZERS[version]
    mount = next((Path(each) for each in mounts if os.access(f"{each}/cgroup.procs", os.W_OK)), None)
    if not mount:
        pytest.skip(f"no cgroup {version} freezer that this user may use")
    group = mount / f"hangdiag-test-{pid}"
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(pid))
        (group / control).write_text(freeze)
        wait_until(lambda: "frozen 1" in (group / "cgroup.events").read_text() if version == "v2"
                   else freeze in (group / control).read_text(), "the freezer")
        yield
    finally:
        (group / control).write_text(thaw)
        (mount / "cgroup.procs").write_text(str(pid))
        group.rmdir()


def main_thread(parsed, pid):
    return process_of(parsed, pid)["threads"][0]


def test_a_zombie_main_thread(start):
    target = start(awkward(), "zombie-main", asleep=False)
    wait_until(lambda: states(target.pid) == ["Z", "S", "S"])
    parsed = report(target.pid)
    assert finding_ids(parsed)[0] == "lock-cycle" and not parsed["processes"][0]["exited"]
    assert "lock_both" in functions(parsed, thread_named(parsed, "forwards"))
    assert "main thread" in parsed["warnings"][0]


def test_a_vfork_parent_is_read_and_never_paused(start):
    target = start(awkward("-O0"), "vfork")
    parsed = report("--window", 0, "--ptrace", "always", target.pid)
    lender = thread_named(parsed, "lender")
    assert lender["state"] == "D" and "lend_memory" in functions(parsed, lender)
    assert bool(lender["kernel_function"]) == shows_wait_channels(target.pid)
    # The child of vfork runs no fork handler, and so admits nobody.
    assert parsed["complete"] != yama.RESTRICTS_US and is_left_alone(target.pid)


def test_a_stopped_process_stays_stopped_and_its_parent_hears_nothing(start):
    target = start(awkward("-O0"), "idle")
    target.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, target.pid, os.WSTOPPED)
    parsed = report("--window", "100ms", target.pid)
    assert parsed["verdict"] == "stopped" and all(is_exact(parsed, thread) for thread in threads(parsed))
    wait_until(lambda: states(target.pid) == ["T", "T"])
    assert os.waitid(os.P_PID, target.pid, os.WSTOPPED | os.WCONTINUED | os.WNOHANG) is None


def test_a_process_that_another_debugger_holds(start):
    tracer = start(awkward("-O0"), "traced")
    traced = process_tree(tracer.pid)[1]
    parsed = report("--window", "100ms", traced)
    assert parsed["verdict"] == "stopped" and str(tracer.pid) in json.dumps(parsed["findings"][0])
    assert functions(parsed, main_thread(parsed, traced)) and states(traced) == ["t"]


@pytest.mark.parametrize("version", FREEZERS)
def test_a_frozen_cgroup(start, version):
    target = start(awkward("-O0"), "idle")
    with frozen(target.pid, version):
        parsed = report("--window", "100ms", target.pid)
    assert parsed["verdict"] == "stopped" and parsed["pauses"] == 0
    assert all("rest" in functions(parsed, thread) for thread in threads(parsed))
    wait_until(lambda: states(target.pid) == ["S", "S"] and is_left_alone(target.pid))


@pytest.mark.parametrize("faults", ["none", "no-perf"])
def test_threads_and_children_that_come_and_go(start, faults):
    target = start(awkward("-O0"), "churn", asleep=False)
    for _ in range(3):
        parsed = report_under(sandbox(faults), "--window", "50ms", "--ptrace", "always", target.pid)
        assert parsed["verdict"] != "deadlock" and parsed["complete"], parsed["warnings"]
    assert target.poll() is None


def test_churn_does_not_hide_a_deadlock(start):
    assert finding_ids(report(start(awkward(), "deadlock-and-churn", asleep=False).pid))[0] == "lock-cycle"


@pytest.mark.skipif(yama.RESTRICTS_US, reason="a thread's exec makes Yama forget whom it admits")
def test_a_target_that_keeps_calling_exec(start):
    target = start(awkward("-O0"), "keep-executing", asleep=False)
    for _ in range(3):
        parsed = report_under(sandbox("no-perf"), "--window", "50ms", "--ptrace", "always", target.pid)
        assert parsed["verdict"] != "deadlock" and not parsed["processes"][0]["exited"]
    seen = set()
    wait_until(lambda: seen.update(os.listdir(f"/proc/{target.pid}/task")) or len(seen) > 3, "more execs")


def test_exec_between_looks_brings_the_new_program(start):
    target = start(awkward("-O0"), "exec-later", awkward(), "deadlock", stdin=subprocess.PIPE)
    with watching("--window", "8s", target.pid) as run:
        target.stdin.close()
        parsed = json.load(run.stdout)
    assert finding_ids(parsed)[0] == "lock-cycle"
    assert parsed["processes"][0]["command_line"] == f"{awkward()} deadlock"
    assert "lock_both" in functions(parsed, thread_named(parsed, "forwards"))


@pytest.mark.parametrize("reaped", [False, True])
def test_a_target_that_ends_between_looks_is_not_called_healthy(start, reaped):
    target = start("sh", "-c", "echo READY; read line; exit 0", stdin=subprocess.PIPE)
    with watching("--window", "2m", target.pid) as run:
        target.stdin.close()
        if reaped:
            target.wait()
        parsed = json.loads(run.communicate(timeout=60)[0])  # with nothing left to watch, the window ends
    assert parsed["processes"][0]["exited"] and parsed["verdict"] == "unknown"
    assert "it ended while it was watched" in parsed["summary"]


def test_a_worker_killed_at_random_moments_is_replaced(start, tmp_path):
    target = start(awkward("-O0"), "crowded-family", 50)
    chance, output = random.Random(3), tmp_path / "report.json"
    for _ in range(8):
        with subprocess.Popen([HANGDIAG, "--window", "50ms", "-o", output, str(target.pid)]) as run:
            workers = wait_until(lambda: process_tree(run.pid)[1:] or run.poll() is not None and [None])
            time.sleep(chance.uniform(0, 0.02))
            if workers[0] in process_tree(run.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(workers[0], signal.SIGKILL)
        parsed = json.loads(output.read_text())
        assert sum("rest" in functions(parsed, thread) for thread in parsed["processes"][0]["threads"]) == 52
        assert not marked_processes(output) and is_left_alone(target.pid)


def test_a_process_that_crashes_the_worker_costs_only_its_own_stacks(start):
    fatal, other = start(awkward(), "idle"), start(awkward(), "deadlock")
    parsed = report_under(sandbox(f"crash={fatal.pid}"), fatal.pid, other.pid)
    assert finding_ids(parsed)[0] == "lock-cycle" and not parsed["complete"]
    assert f"died while reading the stacks of process {fatal.pid}" in " ".join(parsed["warnings"])
    for thread in process_of(parsed, fatal.pid)["threads"]:
        call = "ppoll" if AARCH64 else "pause"
        assert (thread["state"], thread["wait"]["call"], thread["stack"]) == ("S", call, None)


@pytest.mark.parametrize("seed", range(3))
def test_a_corrupt_elf_file(start, tmp_path, seed):
    """Damages what the loader ignores: symbols, debug information and section headers."""
    program = Path(shutil.copy(awkward(), tmp_path))
    content, chance = bytearray(program.read_bytes()), random.Random(seed)
    for place in chance.sample(range(content.index(b"GCC: ("), len(content)), 400):
        content[place] = chance.randrange(256)
    program.write_bytes(content)
    assert "lock-cycle" in finding_ids(report(start(program, "deadlock").pid))


def test_a_file_that_crashes_the_worker_does_not_end_the_diagnosis(start, tmp_path):
    """Cutting a debug file short while the worker has it mapped makes its next look-up fault."""
    program, debug = Path(shutil.copy(awkward(), tmp_path)), tmp_path / "awkward.debug"
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program], check=True)
    target = start(program, "exec-later", program, "deadlock", stdin=subprocess.PIPE)
    with watching("--window", "8s", target.pid) as run:
        worker = process_tree(run.pid)[1]
        assert str(debug) in Path(f"/proc/{worker}/maps").read_text()
        os.truncate(debug, 0)
        target.stdin.close()
        parsed = json.load(run.stdout)
    assert finding_ids(parsed)[0] == "lock-cycle" and is_left_alone(target.pid)
    assert "lock_both" not in functions(parsed, thread_named(parsed, "forwards")), "the first worker knew it"


@needs_root
def test_a_fuse_request_is_not_interrupted(silent_fuse):
    server, victim = silent_fuse("request")
    parsed = report("--window", "100ms", "--ptrace", "always", victim)
    thread = main_thread(parsed, victim)
    assert thread["kernel_function"] == "request_wait_answer"
    assert "wait_for_answer" in functions(parsed, thread)
    assert states(victim) == ["S"] and not select.select([server.stdout], [], [], 0)[0]


@needs_root
def test_a_library_on_a_silent_file_system_costs_only_that_file(silent_fuse, tmp_path):
    server, victim = silent_fuse("library")
    saved = tmp_path / "saved"
    parsed = report("--window", "200ms", "--capture-timeout", "4s", "--save", saved, server.pid)
    assert "serve" in functions(parsed, main_thread(parsed, server.pid))
    assert "sleep_in_library" in functions(parsed, main_thread(parsed, victim))
    assert not parsed["complete"] and sum("a worker blocked" in each for each in parsed["warnings"]) == 1
    assert len(marked_processes(saved)) == 1, "one worker is stuck, and later looks sent no more after it"
    server.kill()
    wait_until(lambda: not marked_processes(saved), "the abandoned worker to end")


@needs_root
def test_a_held_mmap_lock_leaves_the_safe_facts_and_the_other_processes(silent_fuse):
    server, victim = silent_fuse("mmap")
    parsed = report("--window", "200ms", "--capture-timeout", "4s", server.pid)
    assert "serve" in functions(parsed, main_thread(parsed, server.pid))
    thread = main_thread(parsed, victim)
    assert (thread["state"], thread["wait"]["call"]) == ("D", "mmap") and thread["kernel_function"]
    assert not parsed["complete"]
    assert f"blocked while reading the memory map of process {victim}" in " ".join(parsed["warnings"])


def test_growing_timeouts_give_a_clear_error_or_part_and_then_all(start):
    target = start(awkward(), "crowded-family", 600)
    outcomes = []
    for step in range(60):
        timeout = f"{1.4 ** step:.1f}ms"
        done = hangdiag("--window", 0, "--no-children", "--capture-timeout", timeout, target.pid)
        outcomes.append(done.returncode)
        if "--capture-timeout" not in done.stdout + done.stderr:
            break
    assert set(outcomes) <= {0, 2, 3} and outcomes[0] != 0 and "could not be read" not in done.stdout
    assert 3 in outcomes[:-1]
