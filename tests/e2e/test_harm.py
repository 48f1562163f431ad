"""The target notices nothing, even when hangdiag is killed."""
import os
import random
import signal
import subprocess
import time

import pytest
from capturing import (is_exact, is_left_alone, marked_processes, needs_root, report_under, run_under, sandbox,
                       saved_looks, shows_wait_channels, switch_counts, thread_named)
from harness import HANGDIAG, compile_program, functions, report, slow, task_files, threads, wait_until


@pytest.fixture
def delicate(start):
    """Built with frame pointers, so that hangdiag would like to pause every thread."""
    return lambda mode, **options: start(compile_program("delicate.c", "-O0"), mode, **options)


def assert_unharmed(target):
    wait_until(lambda: target.poll() is not None or is_left_alone(target.pid), "the target to be let go")
    assert target.poll() is None, target.stdout.read()


def was_paused_running(snapshot, name):
    return any("paused" in look and look["state"] == "R" for look in saved_looks(snapshot)[name])


def kill_at_random(command, runs):
    """Kills each run somewhere within the time that a whole one takes."""
    command = [*map(str, command)]
    began = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL)
    whole, chance = time.monotonic() - began, random.Random(7)
    for _ in range(runs):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as run:
            time.sleep(chance.uniform(0, whole))
            os.killpg(run.pid, signal.SIGKILL)


def test_threads_in_calls_that_a_pause_disturbs_never_run(delicate):
    target = delicate("asleep")
    before = switch_counts(target.pid)
    parsed = report("--window", "100ms", target.pid)
    assert switch_counts(target.pid)[1:] == before[1:]
    assert_unharmed(target)
    assert all(f"in_{thread['name']}" in functions(parsed, thread) for thread in threads(parsed)[1:])


def test_always_hides_eintr_and_still_spares_what_it_cannot_repair(delicate):
    target = delicate("asleep")
    parsed = report("--window", "100ms", "--ptrace", "always", target.pid)
    assert_unharmed(target)
    assert parsed["pauses"] == 5
    for name in ("epoll", "signal_wait", "timed_recv", "after_signal"):
        assert is_exact(parsed, thread_named(parsed, name))


def test_calls_that_restart_are_paused_for_exact_stacks(delicate):
    target = delicate("restarts")
    if not shows_wait_channels(target.pid):
        pytest.skip("without wait channels, some of these calls cannot be known to restart")
    # The second run meets the restart_syscall that the first left behind.
    for _ in range(2):
        parsed = report("--window", 0, target.pid)
        assert parsed["pauses"] > 0 and all(is_exact(parsed, thread) for thread in threads(parsed))
    assert_unharmed(target)


def test_never_means_never(delicate):
    target = delicate("restarts")
    before = switch_counts(target.pid)
    assert report("--window", "100ms", "--ptrace", "never", target.pid)["pauses"] == 0
    assert switch_counts(target.pid) == before


@pytest.mark.parametrize("faults", ["none", "no-perf"])
def test_threads_that_flip_between_work_and_sleep_get_no_eintr(delicate, faults):
    target = delicate("flipping", asleep=False)
    for _ in range(5):
        parsed = report_under(sandbox(faults), "--window", "20ms", "--ptrace", "always", target.pid)
        assert_unharmed(target)
        assert any("--ptrace always also pauses" in warning for warning in parsed["warnings"])


def test_a_call_whose_code_hides_its_arguments_gets_no_eintr(delicate):
    target = delicate("raw", asleep=False)
    profile = run_under(sandbox("no-perf"), "profile", "--rate", 999, "--duration", "500ms", "--format", "folded",
                        target.pid)
    assert profile.returncode == 0 and "flip_raw" in profile.stdout
    assert_unharmed(target)


@pytest.mark.parametrize("wrapper", [
    [], pytest.param(["setpriv", "--bounding-set=-sys_admin,-perfmon"], marks=needs_root, id="blind-to-the-kernel"),
    pytest.param(None, id="no-perf")])
def test_a_thread_busy_in_a_large_read_is_not_paused(delicate, tmp_path, wrapper):
    target = delicate("bulk", asleep=False)
    wrapper = sandbox("no-perf") if wrapper is None else wrapper
    assert report_under(wrapper, "--window", "300ms", "--save", tmp_path / "saved", target.pid)["verdict"] != "spinning"
    assert not was_paused_running(tmp_path / "saved", "bulk_read")
    assert_unharmed(target)


@pytest.mark.parametrize("mode", ["device", "send", *slow("random", "receive", "splice", "copy")])
def test_without_perf_no_transfer_is_cut_short(delicate, tmp_path, mode):
    target = delicate(mode, asleep=False)
    run_under(sandbox("no-perf"), "--window", "300ms", "--save", tmp_path / "saved", target.pid)
    assert not was_paused_running(tmp_path / "saved", mode)
    profile = run_under(sandbox("no-perf"), "profile", "--rate", 999, "--duration", "400ms", target.pid)
    assert profile.returncode == 0 and "from ptrace" not in profile.stdout
    assert_unharmed(target)


def test_user_time_before_a_long_read_does_not_pass_for_polling(delicate):
    target = delicate("batches", asleep=False)

    def megabytes_read():
        return sum(int(text.split()[1]) for text in task_files(target.pid, "io")) >> 20

    command = [*sandbox("no-perf"), HANGDIAG, "profile", "--rate", 999, "--duration", "5m", target.pid]
    with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as profiler:
        try:
            wait_until(lambda: target.poll() is not None or megabytes_read() >= 160, "four batches")
            assert profiler.poll() is None or target.poll() is not None
        finally:
            profiler.terminate()
    assert_unharmed(target)


@pytest.mark.full_speed
def test_a_thread_that_is_spared_still_shows_its_work(delicate, tmp_path):
    target = delicate("device", asleep=False)
    done = run_under(sandbox("no-perf"), "--window", "500ms", "--save", tmp_path / "saved", target.pid)
    first, *_, last = saved_looks(tmp_path / "saved")["device"]
    assert done.returncode == 0 and "not always paused" in done.stdout
    assert all(int(last[count]) > int(first.get(count, 0)) for count in ("io_bytes", "kernel_cpu"))
    profile = run_under(sandbox("no-perf"), "profile", "--duration", "400ms", target.pid).stdout
    assert "[in the kernel]" in profile and "cut a transfer short" in " ".join(profile.split())


@pytest.mark.parametrize("mode", ["read_poll", "compute", *slow("yield", "try_poll")])
def test_without_perf_a_thread_that_moves_no_bytes_gets_its_stack(delicate, mode):
    target = delicate(mode, asleep=False)
    parsed = report_under(sandbox("no-perf"), target.pid)
    assert f"in_{mode}" in functions(parsed, thread_named(parsed, mode))
    assert_unharmed(target)


@pytest.mark.parametrize("mode", ["device", "random"])
def test_a_forced_pause_warns_and_repeats_a_read_that_loses_nothing_by_that(delicate, mode):
    target = delicate(mode, asleep=False)
    for _ in range(3):
        assert report_under(sandbox("no-perf"), "--window", 0, "--ptrace", "always", target.pid)["pauses"] > 1
    profile = run_under([], "profile", "--method", "ptrace", "--duration", "200ms", target.pid)
    assert "--method ptrace also pauses" in profile.stdout
    assert_unharmed(target)


def test_a_real_signal_keeps_its_eintr(delicate):
    target = delicate("ticking", asleep=False)
    profile = run_under([], "profile", "--method", "ptrace", "--rate", 999, "--duration", "500ms", target.pid)
    assert profile.returncode == 0
    for _ in range(3):
        report_under(sandbox("no-perf"), "--window", "20ms", "--ptrace", "always", target.pid)
    assert_unharmed(target)


def test_no_queued_signal_is_lost(delicate):
    target = delicate("signals", asleep=False)
    for _ in range(15):
        assert report_under(sandbox("no-perf"), "--window", "20ms", "--ptrace", "always", target.pid)["pauses"] > 1
        assert_unharmed(target)


@pytest.mark.parametrize("mode", ["asleep", "flipping", *slow("restarts", "signals")])
def test_killing_hangdiag_leaves_no_trace(delicate, tmp_path, mode):
    target = delicate(mode, asleep=mode in ("asleep", "restarts"))
    mark = tmp_path / "report"
    options = ["--window", 0, "--ptrace", "always", "-o", mark]
    kill_at_random([*sandbox("no-perf"), HANGDIAG, *options, target.pid], 25)
    wait_until(lambda: not marked_processes(mark), "the workers to end")
    assert_unharmed(target)
