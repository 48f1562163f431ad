"""asyncio tasks and queued work items. Debian's interpreter always, the others and uvloop with --all."""
import subprocess

import pytest
from binaries import gcore
from harness import (HANGDIAG, HANGS, finding_ids, first_screen, functions, hangdiag, read_until, report, slow,
                     threads, wait_until, wait_until_asleep)
from pythons import SYSTEM_PYTHON, part

heavy = pytest.mark.heavy("CPython 3.9 to 3.15, and uvloop")
OTHERS = [f"3.{minor}" for minor in range(9, 16)] + ["3.14t"]
BRIEFLY = ["--window", "0.5"]  # for programs that have settled


@pytest.fixture
def start_mode(start):
    def launch(mode, flavour="system"):
        python = part(f"py{flavour}/bin/python") if flavour in OTHERS else SYSTEM_PYTHON
        if flavour == "uvloop" and subprocess.run([python, "-c", "import uvloop"]).returncode:
            pytest.skip("needs python3-uvloop")
        return start(python, "-B", HANGS / "python_tasks.py", mode, flavour, asleep=False).pid

    return launch


@pytest.fixture(params=["system", *(pytest.param(each, marks=heavy) for each in [*OTHERS, "uvloop"])])
def flavour(request):
    return request.param


def tasks_by_name(parsed):
    return {task["name"]: task for task in parsed["processes"][0]["tasks"] if not task["ended"]}


def culprits(parsed):
    return [parsed["processes"][0]["tasks"][each["task"]] for each in parsed["findings"][0]["tasks"]]


def settled(start_mode, mode, flavour="system"):
    """For programs that block for good."""
    pid = start_mode(mode, flavour)
    wait_until_asleep(pid)
    return pid


# Task: the kind of its wait, the operation, and the tasks that it waits for.
WAITS = {
    "Task-1": ("event", "asyncio.Event", []),
    "holder": ("sleep", "asyncio.sleep", []),
    "lock": ("python-lock", "asyncio.Lock", ["holder"]),
    "semaphore": ("semaphore", "asyncio.Semaphore", []),
    "condition": ("condition", "asyncio.Condition", []),
    "get": ("queue", "asyncio.Queue.get", []),
    "put": ("queue", "asyncio.Queue.put", []),
    "generator": ("event", "asyncio.Event", []),
    "future": ("future", None, []),
    "socket": ("socket-read", "asyncio.StreamReader", []),
    "task": ("join", None, ["holder"]),
    "gather": ("join", "asyncio.gather", ["holder"]),
    "wait": ("join", "asyncio.wait", ["holder"]),
    "group": ("join", "asyncio.TaskGroup", ["member"]),
}


def waits_of(parsed):
    tasks = tasks_by_name(parsed)
    names = {task["id"]: name for name, task in tasks.items()}
    return {name: (task["wait"]["kind"], task["wait"]["attributes"].get("operation"),
                   [names[waker["tid"]] for waker in task["wait"]["wakers"]]) for name, task in tasks.items()}


def test_an_idle_server_shows_each_task_and_its_wait(start_mode, flavour, tmp_path):
    parsed = report(*BRIEFLY, settled(start_mode, "every_wait", flavour))
    tasks, waits = tasks_by_name(parsed), waits_of(parsed)
    assert (parsed["verdict"], finding_ids(parsed)) == ("idle", [])
    assert len(tasks) == int((tmp_path / "count").read_text())
    expected = {name: wait for name, wait in WAITS.items() if name != "group" or flavour not in ("3.9", "3.10")}
    assert {name: waits[name] for name in expected} == expected
    assert functions(parsed, tasks["generator"]) == ["wait", "numbers", "iterate"]
    assert tasks["timed"]["wait"]["timed"] and not tasks["get"]["wait"]["timed"]
    assert all(thread["tid"] < min(task["id"] for task in tasks.values()) for thread in threads(parsed))


def test_tasks_written_in_python_are_read(start_mode):
    parsed = report(start_mode("cycle_of_python_tasks"))
    assert {task["wait"]["kind"] for task in culprits(parsed)} == {"python-lock"}


def test_a_cycle_is_found_beside_a_heartbeat(start_mode, flavour):
    parsed = report(start_mode("cycle", flavour))
    assert (parsed["verdict"], finding_ids(parsed)) == ("stuck", ["task-cycle"])
    assert {task["name"]: task["wait"]["object"] for task in culprits(parsed)} == {
        "writer": "store as second", "reader": "index as second"}


def test_a_dead_consumer_is_named_with_its_exception(start_mode, flavour):
    parsed = report(*BRIEFLY, settled(start_mode, "dead_consumer", flavour))
    assert (parsed["verdict"], finding_ids(parsed)) == ("stuck", ["task-failed"])
    dead, waiter = culprits(parsed)
    assert [(each["type"], each["message"]) for each in dead["exceptions"]] == [("KeyError", "price")]
    assert (functions(parsed, dead), waiter["wait"]["object"]) == (["consume"], "rows")


@pytest.mark.parametrize("mode, verdict, finding", [
    ("cycle_in_server", "stuck", "task-cycle"), ("relock", "stuck", "task-cycle"),
    ("cycle_with_timeout", "unknown", "task-cycle"), ("no_producer", "stuck", "nobody-can-wake"),
    ("cycle_cancelled_by_timer", "unknown", "task-cycle"), ("cycle_in_timed_group", "unknown", "task-cycle"),
    ("leaked_lock", "stuck", "nobody-can-wake"), ("thread_lock_across_await", "stuck", "event-loop-deadlock"),
    ("dead_consumer_with_handler", "unknown", "task-failed"),
    ("self_call", "stuck", "event-loop-deadlock"), ("own_future", "stuck", "event-loop-deadlock"),
    ("blocking_sleep", "unknown", "event-loop-blocked"), ("woken_but_blocked", "unknown", "event-loop-blocked"),
    ("set_by_thread", "stuck", "event-loop-not-woken"),
    pytest.param("task_done_skipped", "stuck", "task-done-missing", marks=pytest.mark.slow),
    pytest.param("cancel_swallowed", "unknown", "asyncio-cancel-ignored", marks=pytest.mark.slow),
    ("starved_executor_wait", "stuck", "pool-starved"),
    ("starved_thread_pool", "stuck", "pool-starved")])
def test_hangs(start_mode, mode, verdict, finding):
    parsed = report(*BRIEFLY, settled(start_mode, mode))
    assert (parsed["verdict"], finding_ids(parsed)[0]) == (verdict, finding)


@pytest.mark.parametrize("mode, verdict, finding, title", [
    ("stderr_unread", "unknown", "child-output-unread", "whose stderr fills a pipe"),
    ("workers_fill_own_queue", "stuck", "nobody-can-wake", "A queue is full"),
    *[pytest.param(*case, marks=pytest.mark.slow) for case in [
        ("end_mark_for_one", "stuck", "nobody-can-wake", "still wait for a further item"),
        ("nested_semaphore", "stuck", "task-cycle", "A semaphore is used up"),
        ("timeout_swallowed", "unknown", "asyncio-cancel-ignored", "A timeout has passed"),
        ("reply_lacks_newline", "unknown", "loop-reads-both-ends", "both ends"),
        ("loop_never_run", "stuck", "producer-died", "that no thread runs")]]])
def test_the_title_names_the_mistake(start_mode, mode, verdict, finding, title):
    parsed = report(*BRIEFLY, settled(start_mode, mode))
    assert (parsed["verdict"], finding_ids(parsed)) == (verdict, [finding])
    assert title in parsed["findings"][0]["title"]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["stderr_read", "stderr_read_slowly", "reply_takes_time", "loop_run_later"])
def test_the_same_without_the_mistake(start_mode, mode):
    assert set(finding_ids(report(*BRIEFLY, settled(start_mode, mode)))) <= {"no-progress", "sleeping-waker"}


@heavy
@pytest.mark.parametrize("mode, findings", [("close_server", ["server-keeps-connections"]), ("serve_until_closed", []),
                                            ("timeout_swallowed", ["asyncio-cancel-ignored"])])
def test_what_python_3_12_changed(start, mode, findings):
    target = start(part("py3.13/bin/python"), HANGS / "python_tasks.py", mode)
    assert finding_ids(report(*BRIEFLY, target.pid)) == findings


@pytest.mark.slow
def test_a_worker_that_outlives_asyncio_run_is_the_root(start_mode):
    parsed = report(*BRIEFLY, settled(start_mode, "worker_outlives_run"))
    assert finding_ids(parsed) == ["python-exit-join"] and "asyncio.run" in parsed["findings"][0]["title"]
    assert any("Event.wait" in line for line in parsed["findings"][0]["evidence"])


@pytest.mark.parametrize("mode", ["no_producer", *slow("dead_consumer", "fed_by_client")])
def test_ignoring_sigint_changes_no_verdict(start_mode, mode):
    """A job in a script's background ignores it, and asyncio.run then installs no handler."""
    handled, ignored = (report(*BRIEFLY, settled(start_mode, mode, flavour)) for flavour in ["system", "no-sigint"])
    assert (ignored["verdict"], finding_ids(ignored)) == (handled["verdict"], finding_ids(handled))


@pytest.mark.parametrize("flavour", ["system", *(pytest.param(each, marks=heavy) for each in ["3.9", "3.12", "3.15"])])
def test_a_holder_is_found_by_acquire_and_through_a_generator(start_mode, flavour):
    waits = waits_of(report(*BRIEFLY, settled(start_mode, "cycle_of_two_styles", flavour)))
    assert (waits["writer"][2], waits["reader"][2]) == (["reader"], ["writer"])


@pytest.mark.heavy("AnyIO")
def test_a_cycle_of_anyios_locks(start_mode):
    parsed = report(start_mode("cycle_of_anyio"))
    assert (parsed["verdict"], finding_ids(parsed)) == ("stuck", ["task-cycle"])
    assert waits_of(parsed)["writer"] == ("python-lock", "anyio.Lock", ["reader"])


@pytest.mark.heavy("uvloop")
def test_a_request_to_its_own_uvloop(start_mode):
    assert finding_ids(report(*BRIEFLY, settled(start_mode, "self_call", "uvloop"))) == ["event-loop-deadlock"]


@pytest.mark.parametrize("mode", ["gather_without_task", "no_producer_in_background"])
def test_the_main_line_leads_to_a_task_that_is_no_top_task(start_mode, mode):
    parsed = report(start_mode(mode))
    assert (parsed["verdict"], finding_ids(parsed)) == ("stuck", ["nobody-can-wake"])
    assert culprits(parsed)[0]["wait"]["object"] == "results"


@pytest.mark.parametrize("flavour", ["system", *(pytest.param(each, marks=heavy) for each in ["3.9", "3.15"])])
def test_a_task_shows_the_exception_that_it_unwinds(start_mode, flavour):
    screen = first_screen(*BRIEFLY, settled(start_mode, "failed_in_clean_up", flavour))
    assert "ValueError: corrupt sample" in screen


def test_tasks_that_wait_for_one_queue_make_one_finding(start_mode):
    parsed = report(*BRIEFLY, settled(start_mode, "idle_consumers"))
    assert finding_ids(parsed) == ["nobody-can-wake"]


def test_a_task_shows_the_file_that_it_polls(start_mode, tmp_path):
    wait = tasks_by_name(report(*BRIEFLY, settled(start_mode, "polled_file")))["Task-1"]["wait"]
    assert (wait["object"], wait["attributes"]["polled-until"]) == (str(tmp_path / "shard.done"), "appears")


def test_idle_forked_workers_have_no_tasks_of_their_parent(start_mode):
    parsed = report(*BRIEFLY, settled(start_mode, "server_with_forked_workers"))
    assert (parsed["verdict"], finding_ids(parsed)) == ("idle", [])
    assert [len(process.get("tasks", [])) for process in parsed["processes"]] == [1, 0, 0]


def test_a_task_names_its_silent_peer(start_mode):
    parsed = report(start_mode("silent_server"))
    wait = culprits(parsed)[0]["wait"]
    assert finding_ids(parsed) == ["no-progress"]
    assert wait["object"].startswith("127.0.0.1:") and wait["attributes"]["awaits-reply"]


@pytest.mark.slow
def test_a_task_names_the_peer_that_does_not_read(start_mode):
    pid = start_mode("unread_by_peer")
    parsed = wait_until(lambda: (seen := report(*BRIEFLY, pid))["verdict"] != "progressing" and seen, "full buffers")
    wait = culprits(parsed)[0]["wait"]
    assert (parsed["verdict"], wait["kind"]) == ("unknown", "socket-write") and wait["object"].startswith("127.0.0.1:")


@pytest.mark.slow
def test_a_heartbeat_hides_no_blocked_worker(start_mode):
    parsed = report(start_mode("worker_beside_heartbeat"))
    assert (parsed["verdict"], finding_ids(parsed)) == ("unknown", ["no-progress"])
    assert "waits for loaded (Event.wait) in wait_for_model" in parsed["findings"][0]["evidence"][0]


def test_a_heartbeat_hides_no_dead_consumer(start_mode):
    assert finding_ids(report(start_mode("dead_consumer_beating"))) == ["task-failed"]


@pytest.mark.parametrize("flavour", ["system", *(pytest.param(each, marks=heavy) for each in ["3.9", "3.14"])])
@pytest.mark.parametrize("mode", ["starved_executor", "starved_default_executor"])
def test_a_starved_pool_names_both_functions(start_mode, mode, flavour):
    screen = first_screen(*BRIEFLY, settled(start_mode, mode, flavour))
    assert all(word in screen for word in ["STUCK", "[pool-starved]", "load_whole", 'work item "load_part"'])


@pytest.mark.parametrize("mode", ["fed_by_timer", "fed_by_thread", "fed_by_client", "in_executor",
                                  "executor_with_busy_worker", *slow("in_process_pool")])
def test_a_wait_that_something_can_end_is_idle(start_mode, mode):
    assert report(*BRIEFLY, settled(start_mode, mode))["verdict"] == "idle"


@pytest.mark.parametrize("mode", ["light_work", "survivor",
                                  *slow("background_work", "light_work_in_background", "slow_server",
                                        "worker_beside_loader")])
def test_light_work_is_progress(start_mode, mode):
    parsed = report(start_mode(mode))
    assert (parsed["verdict"], finding_ids(parsed)) == ("progressing", [])


@pytest.mark.parametrize("mode", ["background_work", *slow("light_work")])
def test_the_watchdog_leaves_light_work_alone(mode, tmp_path):
    done = hangdiag("run", "--stall", "1s", "--kill", "--", SYSTEM_PYTHON, "-B", HANGS / "python_tasks.py", mode,
                    "brief", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("mode, wait", [
    ("silent_server_logging", "asyncio.StreamReader"),
    pytest.param("silent_library_logging", "/shard,", marks=pytest.mark.heavy("httpx"))])
def test_the_watchdog_sees_past_a_task_that_only_logs(start, mode, wait):
    command = [SYSTEM_PYTHON, "-B", HANGS / "python_tasks.py", mode]
    watchdog = start(HANGDIAG, "run", "--stall", "1s", "--", *command, asleep=False, stderr=subprocess.STDOUT)
    read_until(watchdog, wait)
    assert watchdog.poll() is None


def test_a_core_and_a_snapshot_give_the_same(start_mode, tmp_path):
    pid = settled(start_mode, "cycle_in_server")
    live = report(*BRIEFLY, "--save", tmp_path / "saved", pid)
    for parsed in report(gcore(pid, tmp_path)), report(tmp_path / "saved"):
        assert waits_of(parsed) == waits_of(live)
        assert (parsed["verdict"], finding_ids(parsed)[0]) == ("stuck", "task-cycle")


def test_no_rule_is_drafted_from_a_task(start_mode):
    done = hangdiag("rules", "new", "--id", "mine", *BRIEFLY, settled(start_mode, "relock"))
    assert done.returncode == 2 and "rules match threads" in done.stderr


def test_the_shell_and_the_page_list_tasks(start_mode):
    pid = settled(start_mode, "cycle_in_server")
    rows = hangdiag("shell", *BRIEFLY, pid, stdin="tasks take_both\n").stdout
    assert 'task "writer"' in rows and '2 of 3 tasks match "take_both"' in rows
    assert "writer" in hangdiag("--format", "html", *BRIEFLY, pid).stdout


def test_tasks_have_locals_only_when_asked(start_mode, tmp_path):
    pid = settled(start_mode, "dead_consumer")
    assert "locals" not in tasks_by_name(report(*BRIEFLY, pid))["consumer"]
    live = report(*BRIEFLY, "--locals", "--save", tmp_path / "saved", pid)
    for parsed in live, report(tmp_path / "saved"):
        assert {"frame": 0, "name": "row", "value": "{}"} in tasks_by_name(parsed)["consumer"]["locals"]
    assert "row = {}" in hangdiag("shell", *BRIEFLY, pid, stdin="locals\n").stdout
