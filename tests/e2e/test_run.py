"""hangdiag run: invisible until something is wrong, and never the cause of it."""
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pexpect
import pytest
from capturing import skip_unless_runs
from harness import (HANGDIAG, ROOT, hangdiag, process_tree, read_until, report,
                     wait_until)

QUICK = ("--window", "300ms")

# Prints each signal's number as it comes, and ends on a line of input.
LISTENER = """
import os, signal, threading
numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMAX)
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
def listen():
    while True:
        os.write(1, b"%d\\n" % signal.sigwait(numbers))
threading.Thread(target=listen, daemon=True).start()
os.write(1, b"READY\\n")
input()
"""


@pytest.fixture
def run(start):
    """Starts hangdiag run, and returns once the command has printed READY."""
    def launch(*arguments, **options):
        return start(HANGDIAG, "run", *QUICK, *arguments, asleep=False, stdin=subprocess.PIPE,
                     stderr=subprocess.PIPE, **options)

    return launch


def stat_fields(pid):
    """From the state on, or None once it has gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except OSError:
        return None


def is_alive(pid):
    return (stat_fields(pid) or "Z")[0] != "Z"


def line_of_descent(process):
    """From the supervisor down to the command: observer, workers and keeper lie between."""
    keeper = next(pid for pid in process_tree(process.pid) if name_of(pid) == "hangdiag-keeper")
    line = [process_tree(keeper)[1], keeper]
    while line[-1] != process.pid:
        line.append(int(stat_fields(line[-1])[1]))
    return line[::-1]


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def signals_heard(process):
    """Signals keep their order on the way, so the highest one marks the end."""
    process.send_signal(signal.SIGRTMAX)
    return [int(number) for number in read_until(process, f"{signal.SIGRTMAX:d}\n").split()[:-1]]


def test_streams_and_status_pass_through():
    done = hangdiag("run", "--", "sh", "-c", "cat; echo oops >&2; exit 42", stdin="hello\n")
    assert (done.returncode, done.stdout, done.stderr) == (42, "hello\n", "oops\n")


def test_death_by_signal_passes_through():
    assert hangdiag("run", "sh", "-c", "kill -USR2 $$").returncode == -signal.SIGUSR2


def test_the_command_inherits_what_it_would_have():
    def unusual_state():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
        os.close(0)

    for probe in (["grep", "-E", "^(Sig[BI]|NSpgid|NSsid)", "/proc/self/status"], ["ls", "/proc/self/fd"],
                  ["cat", "/proc/self/limits"], ["env"]):
        direct = subprocess.run(probe, capture_output=True, text=True, preexec_fn=unusual_state)
        assert hangdiag("run", "--", *probe, preexec_fn=unusual_state).stdout == direct.stdout != ""


def test_closing_its_output_is_seen_while_the_command_runs(run):
    process = run("sh", "-c", "echo READY; exec >&-; read line")
    assert process.stdout.read() == b"" and process.poll() is None


def test_cpu_time_is_accounted_to_the_caller():
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    hangdiag("run", sys.executable, "-c", "import time\nwhile time.process_time() < 0.2: pass")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime >= 0.19


@pytest.mark.parametrize("arguments, status, words", [
    (["--", "/no/such/program"], 127, "cannot run /no/such/program"),
    (["--", "/etc/passwd"], 126, "Permission denied"),
    ([], 125, "no command"),
    (["--stall", "soon", "true"], 125, "takes a duration"),
    (["--on-signal", "KILL", "true"], 125, "USR1"),
    (["--rules", "/no/such/rules", "true"], 125, "/no/such/rules"),
    (["-o", "/no/such/folder/report", "true"], 0, "there is no folder"),
    (["--save", "/tmp", "true"], 0, "/tmp is a folder"),
])
def test_own_failures(arguments, status, words):
    done = hangdiag("run", *arguments)
    assert done.returncode == status and words in done.stderr


def test_each_signal_arrives_once(run):
    process = run(sys.executable, "-c", LISTENER)
    process.send_signal(signal.SIGTERM)
    assert signals_heard(process) == [signal.SIGTERM]
    os.killpg(process.pid, signal.SIGINT)
    assert signals_heard(process) == [signal.SIGINT]
    for pid in line_of_descent(process)[-2::-1]:  # as pkill hangdiag would
        os.kill(pid, signal.SIGHUP)
    assert signals_heard(process) == [signal.SIGHUP]


def test_a_command_that_ignores_ctrl_z_keeps_the_terminal():
    with pexpect.spawn("bash", ["--norc", "--noediting", "-i"], echo=False, timeout=60) as shell:
        shell.sendline(f"{HANGDIAG} run sh -c 'trap \"\" TSTP; echo asking; read line; echo got $line'; echo end $?")
        shell.expect("asking")
        shell.sendcontrol("z")
        shell.sendline("this")
        shell.expect("got this\r\nend 0")


def test_terminal_and_job_control():
    shell = pexpect.spawn("bash", ["--norc", "--noediting", "-i"], env={**os.environ, "PS1": "ready> "},
                          echo=False, timeout=60)
    shell.delaybeforesend = None
    try:
        shell.sendline(f"{HANGDIAG} run sh -c 'echo asking; read line </dev/tty; echo got $line; read more'")
        shell.expect("asking")
        shell.sendcontrol("z")
        shell.expect("Stopped")
        shell.sendline("fg")
        shell.expect("read more")
        shell.sendline("this")
        shell.expect("got this")
        shell.sendintr()
        shell.expect("ready> ")
        shell.sendline("echo status $?")
        shell.expect("status 130")
    finally:
        shell.close(force=True)


def test_orphans_stay_below_the_workers_and_are_reaped(run):
    process = run("sh", "-c", "(sleep 99 & echo READY; echo $!); read line")
    orphan = int(read_until(process, "\n"))
    line = line_of_descent(process)
    wait_until(lambda: int(stat_fields(orphan)[1]) == line[-2], "the keeper to adopt it")
    wait_until(lambda: name_of(line[-3]) == "hangdiag-worker", "an ancestor to read it, as Yama demands")
    os.kill(orphan, signal.SIGKILL)
    wait_until(lambda: stat_fields(orphan) is None, "it to be reaped")


@pytest.mark.parametrize("victim", [1, -3, -2], ids=["observer", "worker", "keeper"])
def test_the_command_outlives_any_part_of_hangdiag(run, victim):
    process = run("--stall", "1h", sys.executable, "-c", LISTENER + "raise SystemExit(9)")
    line = line_of_descent(process)
    os.kill(line[victim], signal.SIGKILL)
    if victim != -3:
        wait_until(lambda: not any(map(is_alive, line[1:-2])), "the workers to go")
    process.send_signal(signal.SIGTERM)
    assert signals_heard(process) == [signal.SIGTERM]
    process.communicate(b"\n", timeout=60)
    assert process.returncode == 9


def test_the_timeout_holds_without_an_observer(run):
    process = run("--timeout", "1s", "sh", "-c", "echo READY; read line")
    os.kill(line_of_descent(process)[1], signal.SIGKILL)
    assert process.wait(60) == 124


def test_timeout_diagnoses_and_then_ends_the_whole_tree(tmp_path, watched):
    script = f"""(trap '' TERM; setsid {watched} deadlock >/dev/null & echo $!)
                 trap 'echo terminated; exit' TERM; sleep 99 & echo $!; wait"""
    done = hangdiag("run", *QUICK, "--timeout", "700ms", "--kill-after", "200ms", "-o",
                    tmp_path / "report.json", "sh", "-c", script)
    *pids, last_words = done.stdout.split()
    assert (done.returncode, last_words) == (124, "terminated") and "timed out after 700 ms" in done.stderr
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "deadlock"
    assert not any(map(is_alive, pids))


def test_timeout_spares_the_reader_of_its_output():
    script = f"exec {HANGDIAG} run --window 0 --timeout 100ms sleep 99 2> >(cat; echo spared)"
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.endswith("spared\n")


def test_without_its_own_proc_the_command_is_still_ended():
    wrapper = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child"]
    skip_unless_runs(*wrapper, "true")
    script = "trap 'echo terminated; exit' TERM; sleep 99 & wait"
    done = subprocess.run([*wrapper, HANGDIAG, "run", "--timeout", "500ms", "sh", "-c", script],
                          capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (124, "terminated\n") and "PID namespace" in done.stderr


def test_a_stall_is_reported_once_and_the_hook_told(run, tmp_path):
    process = run("--stall", "200ms", "-o", "report.txt", "--save", "saved", "--hook",
                  "env | grep ^HANGDIAG_ >>told; echo hook ran; exit 1",
                  "sh", "-c", "echo READY; read line; exit 5")
    wait_until((tmp_path / "told").exists, "the hook")
    command = line_of_descent(process)[-1]
    time.sleep(1)  # five more stalls, which must leave no trace
    output, errors = process.communicate(b"\n", timeout=60)
    assert (process.returncode, output) == (5, b"")
    assert errors.count(b"no progress for 200 ms; the report is in report.txt") == 1
    assert errors.count(b"hook ran") == 1 and b"the hook failed" in errors
    told = dict(line.split("=", 1) for line in (tmp_path / "told").read_text().splitlines())
    assert told["HANGDIAG_VERDICT"] == report(tmp_path / told["HANGDIAG_SNAPSHOT"])["verdict"]
    assert (told["HANGDIAG_REASON"], told["HANGDIAG_REPORT"]) == ("stall", "report.txt")
    assert told["HANGDIAG_PID"] == str(command)


def test_a_hook_that_hangs_is_ended():
    done = hangdiag("run", "--window", "0", "--timeout", "100ms", "--hook", "sleep 99",
                    "--hook-timeout", "100ms", "sleep", "99")
    assert done.returncode == 124 and "did not end within 100 ms" in done.stderr


@pytest.mark.full_speed
def test_suspended_time_does_not_count(run):
    process = run("--timeout", "1500ms", "--stall", "1500ms", "sh", "-c", "echo READY; read line; sleep 0.3")
    os.killpg(process.pid, signal.SIGSTOP)
    time.sleep(2)
    os.killpg(process.pid, signal.SIGCONT)
    assert process.communicate(b"\n", timeout=60)[1] == b"" and process.returncode == 0


@pytest.mark.parametrize("name, passed_on", [("USR1", []), ("SIGTERM", [signal.SIGTERM])])
def test_the_warning_signal_reaches_the_command_only_to_end_it(run, tmp_path, name, passed_on):
    process = run("--on-signal", name, "-o", "report.json", sys.executable, "-c", LISTENER)
    process.send_signal(passed_on[0] if passed_on else signal.SIGUSR1)
    if passed_on:
        read_until(process, f"{signal.SIGTERM:d}\n")
        assert (tmp_path / "report.json").exists()
    wait_until((tmp_path / "report.json").exists, "the report")
    assert signals_heard(process) == []


@pytest.mark.parametrize("place", ["bin", "lib64/hangdiag", "lib/x86_64-linux-gnu/hangdiag", None])
def test_the_gpu_agent_is_found_and_never_displaces_another_tool(tmp_path, place):
    def injected(**variables):
        done = subprocess.run([tmp_path / "bin/hangdiag", "run", "--gpu-agent", "sh", "-c",
                               "printf %s $CUDA_INJECTION64_PATH ''"],
                              env={**os.environ, **variables}, capture_output=True, text=True, check=True)
        return done.stdout, "is not loaded" in done.stderr

    (tmp_path / "bin").mkdir()
    shutil.copy(HANGDIAG, tmp_path / "bin")
    agent = place and tmp_path / place / "libhangdiag-agent.so"
    if agent:
        agent.parent.mkdir(parents=True, exist_ok=True)
        agent.touch()
    assert injected() == (str(agent or ""), not agent)
    assert injected(CUDA_INJECTION64_PATH="/other/tool.so") == ("/other/tool.so", True)


@pytest.mark.skipif(not shutil.which("ctest"), reason="needs CMake")
def test_ctest_integration(tmp_path, watched):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(example NONE)
        enable_testing()
        include({ROOT}/integrations/ctest/Hangdiag.cmake)
        hangdiag_add_test(NAME hangs TIMEOUT 4 COMMAND {watched} deadlock)
        hangdiag_add_test(NAME passes TIMEOUT 4 COMMAND true)""")
    subprocess.run(["cmake", ".", f"-DHANGDIAG_PROGRAM={HANGDIAG}"], cwd=tmp_path, check=True)
    output = subprocess.run(["ctest", "--output-on-failure"], cwd=tmp_path, capture_output=True).stdout
    assert b"lock_twice" in output and b"1 tests failed out of 2" in output
