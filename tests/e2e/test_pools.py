"""The causes of hangs in multiprocessing, pools, queues and subprocesses."""
import os

import pytest
from harness import HANGS, HANG_VERDICTS, finding_ids, first_screen, report, wait_until
from pythons import SYSTEM_PYTHON, part

BRIEFLY = ["--window", "300ms"]


def is_at_rest(parsed):
    """A Manager's first thread polls an event for as long as it lives."""
    return all(thread["activity"] in ("still", "polling") and thread["state"] != "R" or thread["state"] == "Z"
               for process in parsed["processes"] for thread in process["threads"])


@pytest.fixture
def look(start, tmp_path):
    def launch(*mode, interpreter=SYSTEM_PYTHON):
        """The report and its first screen, once every process has come to rest."""
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        pid = start(interpreter, "-B", "-Wignore", HANGS / "python_pools.py", *mode, env=environment, asleep=False).pid
        saved = tmp_path / "saved"
        wait_until(lambda: is_at_rest(report(*BRIEFLY, "--save", saved, pid)), "its start to end")
        return report(saved), " ".join(first_screen(saved).split())

    return launch


def case(mode, *expected, always=False):
    return pytest.param(mode.split(" ", 2 if mode.startswith("joined_queue") else 1), *expected, id=mode,
                        marks=[] if always else pytest.mark.slow)


@pytest.mark.parametrize("mode, verdict, finding, words", [
    case("result_thread_died", "stuck", "python-pool-ended", "TypeError: Unreadable.__init__()"),
    case("results_after_with", "stuck", "python-pool-ended", "that it has terminated"),
    case("pool_in_import pool", "stuck", "lock-cycle", "waits for the import lock of tables", always=True),
    case("pool_in_import executor", "stuck", "lock-cycle", "waits for the import lock of tables"),
    case("joined_queue threads forgets", "stuck", "task-done-missing", "in consume"),
    case("joined_queue processes forgets", "stuck", "task-done-missing", "in consume", always=True),
    case("end_marks left_out", "stuck", "process-cycle", "in drain"),
    case("killed_child holder", "unknown", "producer-died", "may have held the lock"),
    case("failed_sibling", "unknown", "no-progress", "ended with exit status 1"),
    case("manager_queue fail", "unknown", "producer-died", "KeyError: shard"),
    case("joined_consumer fail", "stuck", "producer-died", 'The thread "fail" has ended'),
    case("shell sleep 1000 &", "unknown", "pipe-outlives-child", "sleep")])
def test_the_cause_is_named(look, mode, verdict, finding, words):
    parsed, screen = look(*mode)
    assert (parsed["verdict"], finding_ids(parsed)) == (verdict, [finding])
    assert words in screen


@pytest.mark.parametrize("mode", [
    case("joined_queue threads slow"), case("joined_queue processes slow", always=True), case("end_marks to_come"),
    case("joined_queue threads later"), case("joined_queue processes later"),
    case("killed_child other"), case("manager_queue nap"), case("joined_consumer nap"), case("shell sleep 1000; true")])
def test_look_alikes_are_left_alone(look, mode):
    parsed, _ = look(*mode)
    assert parsed["verdict"] not in HANG_VERDICTS
    assert set(finding_ids(parsed)) <= {"no-progress", "sleeping-waker", "slow-holder"}


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["slow_callback", "first_of_futures"])
def test_a_result_leads_past_idle_workers_to_whoever_is_busy(look, mode):
    parsed, _ = look(mode)
    assert (parsed["verdict"], finding_ids(parsed)) == ("idle", ["sleeping-waker"])
    assert "in nap" in parsed["findings"][0]["evidence"][0]


@pytest.mark.slow
def test_workers_that_keep_dying_are_no_progress(start):
    def launch(reason):
        return start(SYSTEM_PYTHON, HANGS / "python_pools.py", "short_lived_workers", reason, asleep=False).pid

    parsed = report("--window", "2s", launch("maxtasksperchild"))
    assert (parsed["verdict"], finding_ids(parsed)) == ("progressing", [])
    parsed = report("--window", "2s", launch("initializer"))
    assert (parsed["verdict"], finding_ids(parsed)) == ("stuck", ["python-pool-worker-lost"])
    assert "keep dying" in parsed["findings"][0]["title"]


@pytest.mark.heavy("CPython 3.8 and 3.15")
@pytest.mark.parametrize("version", ["3.8", "3.15"])
@pytest.mark.parametrize("mode, finding", [case("result_thread_died", "python-pool-ended"),
                                           case("pool_in_import executor", "lock-cycle"),
                                           case("joined_queue processes forgets", "task-done-missing")])
def test_the_oldest_and_the_newest_python(look, version, mode, finding):
    assert finding_ids(look(*mode, interpreter=part(f"py{version}/bin/python"))[0]) == [finding]
