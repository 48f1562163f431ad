"""How `hangdiag profile` starts and ends: signals, a lost worker, a command that it launches, and bad usage."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pexpect
import pytest
from capturing import is_left_alone, let_it_sample, sampling_worker
from harness import HANGDIAG, hangdiag, process_tree, read_until, task_files, wait_until
from profiles import Folded, profiled

NO_PID = 2 ** 22 + 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_and_keeps_the_result(start, profiler, ending):
    target = start(profiled(), "split", asleep=False)
    run = profiler(target.pid)
    let_it_sample(run, target.pid, 20)
    os.killpg(run.pid, ending)
    assert "compute" in run.communicate(timeout=60)[0] and run.returncode == 0
    assert is_left_alone(target.pid)


@pytest.mark.parametrize("fault, cause", [(signal.SIGKILL, None), (signal.SIGSTOP, "a worker blocked")])
def test_outlives_its_worker(start, profiler, fault, cause):
    target = start(profiled(), "split", asleep=False)
    run = profiler(target.pid, "--capture-timeout", "3s", "--ptrace", "never")
    let_it_sample(run, target.pid, 60)
    worker = wait_until(lambda: sampling_worker(run, target.pid), "the worker")
    os.kill(worker, fault)
    wait_until(lambda: not Path(f"/proc/{worker}").exists(), "the worker to be replaced")
    run.send_signal(signal.SIGINT)
    report = run.communicate(timeout=60)[0]
    assert run.returncode == 0 and re.search(r"compute|\[running, not sampled\]", report)
    assert cause is None or cause in report


def test_shows_progress_on_a_terminal(start):
    target = start(profiled(), "split", asleep=False)
    terminal = pexpect.spawn(str(HANGDIAG), ["profile", str(target.pid)], env={**os.environ, "TERM": "xterm"})
    terminal.expect(r"Profiling: .*1 thread, \d+ samples")
    terminal.sendintr()
    terminal.expect("PROFILE")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0


def test_a_launched_command_keeps_its_streams_and_status(tmp_path):
    script = f"read line; echo got $line; echo oops >&2; {profiled()} grow {profiled('-shared', '-fPIC')}; exit 7"
    done = hangdiag("profile", "-o", tmp_path / "out.folded", "--", "sh", "-c", script, stdin="this\n")
    assert (done.returncode, done.stdout) == (7, "got this\nREADY\n") and done.stderr.startswith("oops\n")
    profile = Folded((tmp_path / "out.folded").read_text())
    assert profile.count("profiled", "in_child") >= 10 and profile.count("sh", "[child]") >= 50
    assert {path[0] for path in profile.paths()} <= {"sh", "profiled"}
    brief = hangdiag("profile", "--", "true")
    assert (brief.returncode, brief.stdout) == (0, "") and re.search("Finished|ended before", brief.stderr)
    missing = hangdiag("profile", "--", tmp_path / "missing")
    assert missing.returncode == 127 and "PROFILE" not in missing.stderr


def test_a_launched_command_runs_on_after_the_duration(start, tmp_path):
    run = start(HANGDIAG, "profile", "--duration", "100ms", "-o", "%p.txt", "--", "sh", "-c",
                "echo $$ READY; read line; echo END", stdin=subprocess.PIPE, asleep=False, ready=None)
    pid = read_until(run, "READY\n").split()[0]
    wait_until((tmp_path / f"{pid}.txt").exists, "the profile")
    run.stdin.close()
    assert run.stdout.read() == b"END\n" and run.wait() == 0


def test_ctrl_c_reaches_a_launched_command_and_keeps_the_result():
    terminal = pexpect.spawn(str(HANGDIAG), ["profile", "--", str(profiled()), "doze"])
    terminal.expect("READY")
    command = next(pid for pid in process_tree(terminal.pid) if task_files(pid, "comm")[:1] == ["profiled\n"])
    let_it_sample(terminal, command, 10)
    terminal.sendintr()
    terminal.expect("PROFILE.*Finished")
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert terminal.signalstatus == signal.SIGINT


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "one pid, or a command"),
    (["ls"], 2, "one pid, or a command"),
    ([NO_PID], 2, "no process"),
    (["--rate", 0, NO_PID], 2, "above 0"),
    (["--rate", 10 ** 6, NO_PID], 2, "limit of 10000"),
    (["--mode", "gpu", NO_PID], 2, "wall or cpu"),
    (["--format", "html", "--", "true"], 125, "folded, speedscope"),
    (["--method", "ptrace", "--ptrace", "never", NO_PID], 2, "forbids"),
    (["--thread", "x" * 300, NO_PID], 2, "limit"),
])
def test_bad_usage_names_the_cause(arguments, status, words):
    done = hangdiag("profile", *arguments)
    assert done.returncode == status and words in done.stderr and not done.stdout
