"""hangdiag watch: the watchdog for a process that is running already."""
import json
import signal
import subprocess
from pathlib import Path

import pytest
from harness import HANGDIAG, hangdiag, process_tree, task_files, wait_until

QUICK = ("--window", "300ms")


def start_watching(start, *arguments):
    watcher = start(HANGDIAG, "watch", *QUICK, *arguments, ready=None, asleep=False, stderr=subprocess.PIPE)
    wait_until(lambda: len(process_tree(watcher.pid)) > 1, "its worker")
    return watcher


def test_a_later_deadlock_is_reported_and_the_process_left_alone(start, watched):
    target = start(watched, "deadlock", 500, asleep=False)
    done = hangdiag("watch", "--stall", "4s", "--format", "json", target.pid)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "deadlock")
    assert "found a deadlock" in done.stderr and target.poll() is None


def test_it_ends_silently_with_a_healthy_process(start, watched):
    target = start(watched, "bursts", 1200, asleep=False)
    done = hangdiag("watch", *QUICK, "--stall", "600ms", target.pid)
    assert (done.returncode, done.stdout, done.stderr, target.wait()) == (0, "", "", 7)


def test_polls_and_the_timeout_disturb_nothing(start, watched):
    target = start(watched, "crowd", 3)
    switches = task_files(target.pid, "schedstat")
    done = hangdiag("watch", *QUICK, "--timeout", "600ms", "--stall", "2s", "--ptrace", "never", target.pid)
    assert done.returncode == 3 and "await_input" in done.stdout and "timed out" in done.stderr
    assert task_files(target.pid, "schedstat") == switches


def test_polls_pause_nothing_whatever_the_policy(start, watched):
    target = start(watched, "crowd", 3)
    switches = task_files(target.pid, "schedstat")
    watcher = start_watching(start, "--stall", "1h", "--ptrace", "always", target.pid)
    with pytest.raises(subprocess.TimeoutExpired):
        watcher.wait(1.2)
    assert task_files(target.pid, "schedstat") == switches
    target.kill()
    assert watcher.wait(60) == 0


def test_a_signal_asks_for_the_report(start, watched, tmp_path):
    target = start(watched, "deadlock")
    watcher = start_watching(start, "--on-signal", "USR2", "--hook", "echo $HANGDIAG_REASON >told",
                             target.pid)
    watcher.send_signal(signal.SIGUSR2)
    assert b"lock_twice" in watcher.communicate(timeout=60)[0] and watcher.returncode == 1
    assert (tmp_path / "told").read_text() == "signal\n"


@pytest.mark.parametrize("operands, words", [
    ([], "one pid"), (["1", "2"], "one pid"), (["sleep"], "hangdiag run"),
    (["--kill", "1"], "unknown option"),
    ([Path("/proc/sys/kernel/pid_max").read_text().strip()], "there is no process"),
])
def test_mistakes(operands, words):
    done = hangdiag("watch", *operands)
    assert done.returncode == 2 and words in done.stderr
