"""When run --stall --kill reports, and when it ends a job, on real programs."""
import json
import subprocess
import sys

import pytest
from capturing import sandbox
from harness import HANGDIAG, HANGS, compile_program, finding_ids, hangdiag, read_until, slow, wait_until
from mpi import mpi_program, mpirun


@pytest.fixture(params=["perf", *slow("without-perf")])
def guard(request, start):
    """Starts a command under the watchdog, which writes report.json."""
    wrapper = [] if request.param == "perf" else sandbox("no-perf")

    def launch(*arguments):
        return start(*wrapper, HANGDIAG, "run", "--stall", "1s", "--window", "500ms", "--kill", "-o", "report.json",
                     *arguments, asleep=False, stdin=subprocess.PIPE, stderr=subprocess.PIPE)

    return launch


@pytest.fixture
def json_run(start):
    """Runs it to its end, and gives the exit status and the report, if there was one."""
    def launch(*arguments, wrapper=()):
        process = start(*wrapper, HANGDIAG, "run", "--format", "json", "--window", "300ms", *arguments,
                        ready=None, asleep=False, stderr=subprocess.PIPE)
        errors = process.communicate(timeout=60)[1]
        return process.returncode, json.loads(errors) if errors else None

    return launch


def python(mode):
    return sys.executable, HANGS / "heartbeats.py", mode


def saved_report(folder):
    wait_until((folder / "report.json").exists, "a report")
    return json.loads((folder / "report.json").read_text())


@pytest.mark.parametrize("mode", ["starved", "locked_out"])
def test_a_hang_beside_a_logger_is_reported_and_not_ended(guard, tmp_path, mode):
    job = guard(*python(mode))
    parsed = saved_report(tmp_path)
    assert parsed["verdict"] not in ("idle", "progressing")
    assert mode in str(parsed["findings"][0]["evidence"]) and parsed["findings"][0]["advice"]
    assert b"the job is not ended" in job.stderr.readline() and job.poll() is None
    assert not [each for each in parsed["processes"] if each["command"].startswith("hangdiag")]


def test_a_pool_that_writes_now_and_then_is_left_alone(guard, tmp_path):
    assert guard(*python("paced")).wait(60) == 7 and not (tmp_path / "report.json").exists()


@pytest.mark.parametrize("command", [
    python("paced_by_an_event"),
    *slow(("--progress-in", "paced_by_an_event", *python("paced_by_an_event")),
          ("perl", "-e", '$| = 1; print "READY\\n"; select undef, undef, undef, 0.1 for 1..40; exit 7')),
], ids=["event", "named", "perl"])
def test_a_loop_that_may_work_between_timed_waits_is_not_ended(guard, command):
    assert guard(*command).wait(60) == 7


def test_a_loop_that_only_renews_its_timed_wait_is_ended(guard):
    script = "import threading\nprint('READY', flush=True)\ndone = threading.Event()\nwhile not done.wait(0.1): pass"
    assert guard(sys.executable, "-c", script).wait(60) == 124


@pytest.mark.parametrize("work, status", [("os.write(2, b'.'); time.sleep(0.1)", 0), ("time.sleep(3600)", 124)])
def test_a_client_is_ended_only_if_its_server_stands_still(guard, start, tmp_path, work, status):
    start(sys.executable, "-c", f"""
import os, socket, time
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], file=open("port", "w"), flush=True)
print("READY", flush=True)
connection = listener.accept()
for _ in range(50):
    {work}
""", stderr=subprocess.DEVNULL)
    address = "127.0.0.1", int((tmp_path / "port").read_text())
    client = f"import socket; print('READY', flush=True); socket.create_connection({address}).recv(1)"
    assert guard(sys.executable, "-c", client).wait(60) == status


def test_a_job_is_ended_once_its_logger_has_stopped_too(guard, tmp_path):
    script = """
import os, queue, threading, time
def log():
    while not os.path.exists("report.json"):
        print("alive", file=open(os.devnull, "w"), flush=True)
        time.sleep(0.1)
    time.sleep(3600)
threading.Thread(target=log).start()
print("READY", flush=True)
queue.Queue().get()
"""
    job = guard(sys.executable, "-c", script)
    assert job.wait(60) == 124 and job.stderr.read().count(b"no progress") == 2


def test_a_throttled_job_is_left_alone(guard):
    script = f"{compile_program('watched.c')} crunch 3000 & while kill -STOP $!; do sleep 0.08; kill -CONT $!;" \
             " sleep 0.02; test -d /proc/$! && grep -q 'State:.[^Z]' /proc/$!/status || break; done; wait $!"
    assert guard("sh", "-c", script).wait(60) == 7


@pytest.mark.parametrize("signal", [("--progress-file", "metr*"), *slow(("--progress-in", "log_metrics"))])
def test_the_users_signal_decides_alone(guard, tmp_path, signal):
    assert guard(*signal, *python("waiting_beside_its_log")).wait(60) == 7
    assert not (tmp_path / "report.json").exists()
    assert guard(*signal, *python("outliving_its_log")).wait(60) == 124
    parsed = saved_report(tmp_path)
    assert (parsed["verdict"], finding_ids(parsed)) == ("stuck", ["no-progress"])
    assert signal[1] in parsed["findings"][0]["title"]


def test_a_progress_file_that_never_appears_is_named(start, tmp_path):
    job = start(HANGDIAG, "run", "--stall", "500ms", "--kill", "--progress-file", "lgo.txt", "-o", "report.json",
                "sh", "-c", "echo READY; read line", asleep=False, stdin=subprocess.PIPE)
    assert job.wait(60) == 124 and "no file matches" in saved_report(tmp_path)["warnings"][0]


def test_a_timeout_on_a_working_job_says_so(start, tmp_path):
    job = start(HANGDIAG, "run", "--timeout", "1s", "-o", "report.json", compile_program("watched.c"), "crunch", 60000,
                asleep=False, ready=None)
    read_until(job, "READY\n")
    parsed = saved_report(tmp_path)
    assert (job.wait(60), parsed["verdict"], finding_ids(parsed)) == (124, "progressing", ["still-working"])


def test_a_deadlock_is_reported_long_before_the_stall_time(json_run, watched):
    status, parsed = json_run("--stall", "1h", "--kill", watched, "deadlock")
    assert (status, parsed["verdict"]) == (124, "deadlock")


@pytest.mark.parametrize("mode", ["spin", "heartbeat"])
def test_activity_is_not_progress(json_run, watched, mode):
    status, parsed = json_run("--stall", "600ms", "--kill", watched, mode, 200)
    assert status == 124 and parsed["verdict"] != "progressing"


@pytest.mark.parametrize("mode", ["crunch", "bursts", "children"])
def test_a_live_job_is_left_alone(json_run, watched, mode):
    assert json_run("--stall", "600ms", "--kill", watched, mode, 1500) == (7, None)


def test_without_perf_spinning_is_told_from_working(json_run, watched):
    options = ("--stall", "400ms", "--kill", watched)
    assert json_run(*options, "crunch", 1500, wrapper=sandbox("no-perf")) == (7, None)
    status, parsed = json_run(*options, "spin", wrapper=sandbox("no-perf"))
    assert (status, parsed["verdict"]) == (124, "spinning")


@pytest.mark.heavy("Open MPI")
@pytest.mark.parametrize("perf", [True, False], ids=["perf", "without-perf"])
def test_a_hung_mpi_job_is_caught(json_run, tmp_path, watched, perf):
    wrapper = [] if perf else sandbox("no-perf")
    status, parsed = json_run("--stall", "1500ms", "--kill", "sh", "-c", 'exec "$@" 2>&1', "sh",
                              *mpirun(tmp_path, 2, mpi_program(), "mismatch"), wrapper=wrapper)
    assert (status, parsed["verdict"]) == (124, "deadlock") and parsed["findings"]


@pytest.mark.heavy("Open MPI")
def test_a_healthy_mpi_job_finishes_with_its_own_status(tmp_path):
    done = hangdiag("run", "--stall", "1500ms", "--kill", *mpirun(tmp_path, 2, mpi_program(), "finish"))
    assert done.returncode == 7 and "hangdiag" not in done.stderr
