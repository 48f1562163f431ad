"""CPython: frames, waits, the GIL and progress. Debian's interpreter always, the others with --all."""
import json
import os
import subprocess
import sys

import pytest
from binaries import gcore
from harness import (HANGS, HANG_VERDICTS, PARTS, ROOT, compile_program, finding_ids, first_screen, frames,
                     functions, report, threads, wait_until)
from pythons import SYSTEM_PYTHON, VERSIONS, by_python_name, heavy, part


def extension():
    return compile_program("python_extension.c", "-shared", "-fPIC")


@pytest.fixture
def start_mode(start):
    def launch(mode, python=SYSTEM_PYTHON, asleep=True):
        return start(python, "-B", "-Wignore", HANGS / "python_hangs.py", mode, extension(), asleep=asleep)

    return launch


def python_frames(parsed, thread):
    return [(frame["function"], frame["file"], frame["line"]) for frame in frames(parsed, thread)
            if frame["language"] == "python"]


# Thread: kind, object, detail, the thread that it waits for, and whether that is inferred or the wait timed.
WAITS = {
    "plain": ("python-lock", "global_lock", "threading.Lock", "holder", "inferred"),
    "timed": ("python-lock", "global_lock", "threading.Lock", "holder", "inferred timed"),
    "reentrant": ("python-lock", "reentrant_lock", "threading.RLock", "holder", ""),
    "attribute": ("python-lock", "self._lock", "threading.Lock", "holder", "inferred"),
    "element": ("python-lock", "shard_locks['eu'][1]", "threading.Lock", "holder", "inferred"),
    "slot": ("python-lock", "slotted.guard", "threading.Lock", "holder", "inferred"),
    "explicit": ("python-lock", "explicit_lock", "threading.Lock", "holder", "inferred"),
    "wrapped": ("python-lock", "wrapped_lock", "threading.Lock", "holder", "inferred"),
    "returned": ("python-lock", "returned_lock", "threading.Lock", None, ""),
    "closure": ("python-lock", "closure_lock", "threading.Lock", None, ""),
    "signalled": ("python-lock", "signal_lock", "threading.Lock", None, ""),
    "stale": ("python-lock", "stale_lock", "threading.Lock", None, ""),
    "condition_entry": ("python-lock", "busy_condition", "threading.Lock", "holder", "inferred"),
    "released_condition_entry": ("python-lock", "changed", "threading.Lock", None, ""),
    "second_importer": ("python-lock", "the import lock of slow_module", "import", "importer", ""),
    "process_lock_entry": ("python-lock", "process_lock", "multiprocessing.Lock", "holder", "inferred"),
    "second_writer": ("python-lock", "log", "a buffered file's lock", "first_writer", ""),
    "join": ("join", None, "Thread.join", "holder", ""),
    "timed_join": ("join", None, "Thread.join", "holder", "timed"),
    "MainThread": ("event", "never", "Event.wait", None, ""),
    "condition": ("condition", "changed", "Condition.wait", None, ""),
    "queue_get": ("queue", "jobs", "Queue.get", None, ""),
    "timed_queue_put": ("queue", "results", "Queue.put", None, "timed"),
    "simple_queue": ("queue", "events", "SimpleQueue.get", None, ""),
    "semaphore": ("semaphore", "permits", "Semaphore.acquire", None, ""),
    "barrier": ("barrier", "start_line", "Barrier.wait", None, ""),
    "future": ("future", "answer", "Future.result", None, ""),
    "process_event_wait": ("event", "process_event", "multiprocessing.Event.wait", None, ""),
}


def assert_waits_described(parsed):
    named = by_python_name(parsed)
    names = {thread["tid"]: name for name, thread in named.items()}

    def described(wait):
        wakers = " ".join(names[waker["tid"]] for waker in wait["wakers"]) or None
        flags = " ".join(flag for flag in ("inferred", "timed") if wait[flag])
        return wait["kind"], wait["object"], wait["detail"], wakers, flags

    assert {name: described(named[name]["wait"]) for name in WAITS} == WAITS
    for name, kind, detail in [("child", "child", "Popen.wait"), ("event_loop", "poll", "asyncio event loop"),
                               ("process_queue", "pipe-read", "multiprocessing.Queue.get")]:
        assert (named[name]["wait"]["kind"], named[name]["wait"]["detail"]) == (kind, detail)


def assert_frames_interleaved(parsed):
    names = functions(parsed, by_python_name(parsed)["layered"])
    wanted = ["<lambda>", "größe", "__init__", "<lambda>", "call_back", "layered", "run"]
    assert [name for name in names if name in wanted] == wanted
    assert not any("_PyEval_EvalFrameDefault" in (name or "") for name in names)


def start_waits(start, python):
    return start(python, "-B", HANGS / "python_waits.py", extension(),
                 env={**os.environ, "MALLOC_ARENA_MAX": "1"})


def test_every_wait_is_described_in_pythons_terms(start, python):
    parsed = report("--window", "0", start_waits(start, python).pid)
    assert parsed["verdict"] not in HANG_VERDICTS
    assert parsed["warnings"] == []
    assert_waits_described(parsed)
    assert_frames_interleaved(parsed)


@heavy
def test_a_free_threaded_build_is_read_and_its_limit_said(start):
    parsed = report("--window", "0", start_waits(start, part("py3.14t/bin/python")).pid)
    assert any("free-threaded" in warning for warning in parsed["warnings"])
    assert_waits_described(parsed)
    assert_frames_interleaved(parsed)


def test_a_core_file_gives_the_same(start, tmp_path):
    pid = start_waits(start, SYSTEM_PYTHON).pid
    live = report("--window", "0", pid)
    core = gcore(pid, tmp_path)
    parsed = report(core)
    core.unlink()
    for name, thread in by_python_name(live).items():
        dumped = by_python_name(parsed)[name]
        assert python_frames(parsed, dumped) == python_frames(live, thread)
        if name in WAITS:
            assert dumped["wait"]["kind"] == thread["wait"]["kind"]
    assert_frames_interleaved(parsed)


@heavy
def test_frames_equal_py_spys(start, python):
    if python.parent.parent.name == "py3.15":
        pytest.skip("py-spy does not read CPython 3.15")
    pid = start_waits(start, python).pid
    parsed = report("--window", "0", pid)
    dump = subprocess.run([part("torch/bin/py-spy"), "dump", "--json", "--pid", str(pid)], check=True,
                          capture_output=True).stdout
    theirs = [[(frame["name"], frame["filename"], frame["line"]) for frame in thread["frames"]]
              for thread in json.loads(dump)]
    assert len(theirs) > len(WAITS)
    ours = [python_frames(parsed, thread) for thread in by_python_name(parsed).values()]
    assert sorted(ours) == sorted(theirs)


@heavy
def test_the_layout_tables_are_what_the_headers_give():
    interpreters = [part(f"py{version}/bin/python") for version in VERSIONS]
    generated = subprocess.check_output([sys.executable, ROOT / "scripts/python_layouts.py", *interpreters])
    assert generated == (ROOT / "src/arch/x86_64/python_layouts.inc").read_bytes()


def test_gil_against_a_native_mutex_is_proved(start_mode, python):
    pid = start_mode("gil_cycle", python, asleep=False).pid
    parsed = report(pid)
    assert (parsed["verdict"], finding_ids(parsed)[0]) == ("deadlock", "gil-vs-native-lock")
    assert parsed["findings"][0]["confidence"] == "proved"
    wait = by_python_name(parsed)["notify"]["wait"]
    assert (wait["kind"], wait["timed"], [waker["tid"] for waker in wait["wakers"]]) == ("gil", False, [pid])


@pytest.mark.parametrize("mode, verdict, finding, named", [
    ("rlock_cycle", "deadlock", "lock-cycle", ["evict", "reindex", "cache_lock", "index_lock"]),
    ("lock_cycle", "stuck", "lock-cycle", ["evict", "reindex", "cache_lock", "index_lock"]),
    ("transfer_cycle", "deadlock", "lock-cycle", ["savings.lock", "checking.lock"]),
    ("process_lock_cycle", "stuck", None, ["evict", "holds cache_lock", "holds index_lock"]),
    ("process_joined_before_its_queue_is_read", "deadlock", "process-cycle", ["Process.join"]),
    ("lock_reentered", "stuck", "self-deadlock", ["lock_reentered", "cache_lock"]),
    ("rlock_owner_ended", "deadlock", "owner-gone", ["rlock_owner_ended", "cache_lock"]),
    ("rlock_owner_has_an_heir", "stuck", "owner-gone", ["rlock_owner_has_an_heir", "cache_lock"]),
    ("rlock_taken_by_a_helper", "idle", "slow-holder", ["refresh", "holds cache_lock"]),
    ("rlock_over_fork", "deadlock", None, ["rlock_over_fork", "cache_lock"]),
    ("join_cycle", "deadlock", None, ["join_cycle"]),
    ("pipe_full", "deadlock", "process-cycle", ["pipe_full"]),
    ("pool_starved", "stuck", None, ["pool_starved", "Future.result"]),
    ("exit_join", "stuck", "python-exit-join", []),
])
def test_hangs(start_mode, tmp_path, mode, verdict, finding, named):
    parsed = report("--window", "200ms", "--save", tmp_path / "saved", start_mode(mode).pid)
    assert parsed["verdict"] == verdict
    assert finding in (None, finding_ids(parsed)[0])
    screen = first_screen(tmp_path / "saved")
    assert [name for name in named if name not in screen] == []


def test_a_pool_that_has_lost_its_only_task(start_mode, python):
    parsed = report("--window", "1500ms", start_mode("pool_worker_killed", python).pid)
    assert (parsed["verdict"], finding_ids(parsed)[0]) == ("stuck", "python-pool-worker-lost")


def test_a_forked_worker_is_not_placed_in_its_parents_frames(start_mode):
    screen = first_screen("--window", "1500ms", start_mode("pool_still_busy").pid)
    assert screen.startswith("IDLE") and "in resize (python_hangs.py" in screen
    assert screen.split("\n\n")[1].count("start_pool_that_loses_a_worker") == 1


def test_a_killed_child_that_nobody_has_noticed_is_named(start_mode):
    assert "died of SIGKILL" in first_screen("--window", "200ms", start_mode("producer_killed").pid)


@pytest.mark.parametrize("mode", ["lock_as_signal", "lock_with_alarm"])
def test_a_wait_that_can_end_is_no_deadlock(start_mode, mode):
    assert report("--window", "200ms", start_mode(mode).pid)["verdict"] != "deadlock"


@pytest.mark.parametrize("mode, verdict", [
    ("count_local", "progressing"), ("count_global", "progressing"), ("count_attribute", "progressing"),
    ("count_iterator", "progressing"), ("count_between_sleeps", "progressing"),
    ("until_deadline", "progressing"), ("until_lucky", "progressing"), ("long_builtin", "progressing"),
    ("gil_held_by_worker", "progressing"), ("lock_contended", "progressing"), ("feed_hash", "progressing"),
    ("flag_spin", "spinning"), ("flag_poll", "idle"), ("event_poll", "idle"), ("child_poll", "idle"),
])
def test_progress(start_mode, mode, verdict):
    pid = start_mode(mode, asleep=False).pid
    assert report("--window", "500ms", pid)["verdict"] == verdict


def test_contention_is_never_taken_for_a_deadlock(start_mode, python):
    pid = start_mode("lock_contended", python, asleep=False).pid
    assert not {report("--window", "0", pid)["verdict"] for _ in range(5)} & set(HANG_VERDICTS)


def test_a_running_threads_frames_are_never_garbage(start_mode, python):
    pid = start_mode("churn", python, asleep=False).pid
    for _ in range(3):
        parsed = report("--window", "0", pid)
        found = python_frames(parsed, threads(parsed)[0])[::-1]
        names = [name for name, _, _ in found]
        assert names == (["<module>", "churn"] + ["descend", "<genexpr>"] * 61)[:len(names)]
        assert len(names) > 2 and {file for _, file, _ in found} == {str(HANGS / "python_hangs.py")}


@heavy
@pytest.mark.parametrize("mode, finding", [("join", "gil-vs-native-lock"), ("ended", "owner-gone")])
def test_an_embedded_interpreter(start, mode, finding):
    config = SYSTEM_PYTHON.with_name("python3-config")
    if not config.exists():
        pytest.skip("needs python3-dev")
    flags = subprocess.check_output([config, "--includes", "--ldflags", "--embed"], text=True).split()
    program = compile_program("python_embedded.c", *flags)
    pid = start(program, mode, asleep=False, env={**os.environ, "PATH": "/usr/bin"}).pid
    parsed = report(pid)
    assert (parsed["verdict"], finding_ids(parsed)[0]) == ("deadlock", finding)


@heavy
@pytest.mark.parametrize("version", ["3.12", "3.14", "3.15"])
def test_the_global_import_lock(start_mode, version):
    parsed = report(start_mode("global_import_lock", part(f"py{version}/bin/python")).pid)
    assert (parsed["verdict"], threads(parsed)[0]["wait"]["object"]) == ("deadlock", "the global import lock")


def test_an_unknown_version_is_said_and_diagnosed_natively(start, tmp_path):
    source = tmp_path / "python3.c"
    source.write_text('#include "hang.h"\n'
                      "char _PyRuntime[4096]; const unsigned long Py_Version = 0x036301f0;\n"
                      "int main(void) { announce_ready(); sleep_for_ever(); }\n")
    parsed = report("--window", "0", start(compile_program(source)).pid)
    assert any("Python 3.99.1" in warning for warning in parsed["warnings"])
    assert "main" in functions(parsed, threads(parsed)[0])


JOBLIB = """
import joblib, sys, threading
results_lock = threading.Lock()
def store():
    print("READY", flush=True)
    with results_lock: pass
def count():
    print("READY", flush=True)
    for _ in range(10 ** 12): pass
with results_lock:
    joblib.Parallel(2, backend="threading")([joblib.delayed(globals()[sys.argv[1]])()])
"""


@pytest.mark.heavy("joblib")
@pytest.mark.parametrize("task, verdict", [("store", "unknown"), ("count", "progressing")])
def test_joblibs_polling_is_a_wait_for_its_workers(start, task, verdict):
    pid = start(PARTS / "pystack/bin/python", "-c", JOBLIB, task, asleep=False).pid
    wait_until(lambda: "joblib.Parallel" in first_screen("--window", 0, pid))
    assert report("--window", "500ms", pid)["verdict"] == verdict
