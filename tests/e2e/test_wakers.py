"""What the progress judge is told of a wait: who can end it, who reaches it, and whether bytes pass."""
import os
import shlex
import signal
import subprocess

import pytest
from binaries import need, need_namespace
from harness import (HANGS, compile_program, hangdiag, process_tree, read_until, report, task_files, threads,
                     wait_until, wait_until_asleep)
from pythons import SYSTEM_PYTHON, part

WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture
def look(tmp_path):
    """The fields of the main thread's look in a saved snapshot, with its reachers by name."""
    def take(pid):
        hangdiag("--window", "0", "--save", tmp_path / "saved", pid)
        names, looks = {}, {}
        for line in (tmp_path / "saved").read_text().splitlines():
            kind, *words = shlex.split(line)
            fields = dict(word.split("=", 1) for word in words)
            if kind == "thread":
                tid = fields["tid"]
                names[tid] = fields.get("python_name", fields.get("name"))
            elif kind == "look":
                looks[tid] = {**fields, "attributes": {word[10:] for word in words if word.startswith("attribute=")}}
        main = looks[str(pid)]
        main["reachers"] = {names[tid] for tid in main.get("reachers", "").split(",") if tid}
        main["wakers"] = {int(pid) for pid in main.get("wakers", "").split(",")[::2] if pid}
        main["able"] = {name for name in names.values() if name.startswith("can")}
        return main

    return take


@pytest.fixture
def start_mode(start, tmp_path):
    def launch(*mode, interpreter=SYSTEM_PYTHON, prefix=(), **options):
        return start(*prefix, interpreter, "-B", "-Wignore", HANGS / "python_reach.py", *mode, cwd=tmp_path, **options)

    return launch


@pytest.mark.parametrize("mode, count", [("nobody", 0), ("many_ways", 9), ("running_future", 1), ("queued_future", 2)])
def test_exactly_the_threads_that_can_reach_it(start_mode, look, python, mode, count):
    wait = look(start_mode(mode, interpreter=python).pid)
    assert (wait["reach"], wait["reachers"], len(wait["able"])) == ("exactly", wait["able"], count)


@pytest.mark.parametrize("mode", ["unseen", "beyond_bounds"])
def test_nobody_is_excluded_where_the_search_cannot_see(start_mode, look, mode):
    assert look(start_mode(mode).pid)["reach"] == "at-least"


@pytest.mark.parametrize("mode", ["process_executor", "process_pool"])
def test_a_process_pools_result_leads_to_its_workers(start_mode, look, python, mode):
    pid = start_mode(mode, interpreter=python).pid
    wait = look(pid)
    assert wait["wakers"] == set(process_tree(pid)[1:]) and not wait["reachers"]  # its idle threads hold nothing up


def test_a_native_thread_with_the_promise_reaches_its_future(start, look):
    wait = look(start(compile_program("wakers.cpp"), "promise").pid)
    assert (wait["reach"], wait["reachers"]) == ("at-least", {"producer"})


def test_a_polled_child_is_waited_for(start_mode, look):
    pid = start_mode("child_polled", asleep=False).pid
    wait = wait_until(lambda: (seen := look(pid))["wait"] == "child" and seen, "a look between two polls")
    assert (wait["retried"], wait["wakers"]) == ("1", {process_tree(pid)[1]})


@pytest.mark.parametrize("sigint", ["ignored", "caught"])
@pytest.mark.parametrize("extra, rule, flags", [("none", "process", set()), ("listener", "open", {"listening=true"}),
                                                ("handler", "open", {"loop-signals=true"})])
def test_an_event_loop_is_the_same_whatever_sigint_does(start_mode, look, sigint, extra, rule, flags):
    wait = look(start_mode("event_loop", sigint, extra).pid)
    assert (wait.get("rule", "open"), wait["wakers"]) == (rule, set())
    assert {each for each in wait["attributes"] if each.endswith("=true")} == {"event-loop=true", *flags}


@pytest.mark.parametrize("timeout", ["0", "600"])
def test_traffic_counts_the_bytes_through_a_socket(start_mode, look, timeout):
    client = start_mode("download", timeout, stdin=subprocess.PIPE)
    before = look(client.pid)
    assert before["wakers"] == {process_tree(client.pid)[1]}
    assert look(client.pid)["traffic"] == before["traffic"]
    os.write(client.stdin.fileno(), b"x" * 100)
    read_until(client, "READY")
    wait_until_asleep(client.pid)
    assert int(look(client.pid)["traffic"]) == int(before["traffic"]) + 100


def test_traffic_in_another_network_namespace(start_mode, look):
    client = start_mode("download", "0", stdin=subprocess.PIPE, prefix=[*need_namespace("--net"), *WITH_LOOPBACK])
    assert int(look(client.pid)["traffic"]) > 0


@pytest.mark.parametrize("channel", ["pipe", "socket"])
def test_a_reader_whose_queue_holds_data_does_not_wait_for_the_writer(start, look, channel):
    reader = start(compile_program("wakers.cpp"), channel, stdin=subprocess.PIPE)
    assert look(reader.pid)["rule"] == "any"
    # Stopped, it stays in the call for as long as a woken thread might wait for a processor.
    os.kill(reader.pid, signal.SIGSTOP)
    wait_until(lambda: ") T" in task_files(reader.pid, "stat")[0], "the stop")
    os.write(reader.stdin.fileno(), b"x")
    read_until(reader, "READY")
    wait = look(reader.pid)
    assert (wait["wait"], wait.get("rule", "open")) == (f"{channel}-read", "open")


@pytest.mark.parametrize("call", ["futex_waitv", "futex_wait"])
def test_the_newer_futex_calls(start, call):
    wait = threads(report("--window", "0", start(compile_program("wakers.cpp"), call).pid))[0]["wait"]
    if wait["kind"] == "sleep":
        pytest.skip(f"this kernel has no {call}")
    assert (wait["kind"], wait["object"], wait["call"]) == ("futex", "doorbell", call)
    assert 400 < wait["timeout_seconds"] <= 600


@pytest.mark.heavy("rustc")
def test_rusts_locks_are_locks_and_its_channels_are_not(start, tmp_path):
    subprocess.run([need("rustc"), "-O", "-o", tmp_path / "locks", HANGS / "rust_locks.rs"], check=True)
    waits = [thread["wait"] for thread in threads(report("--window", "0", start(tmp_path / "locks").pid))]
    assert [(wait["kind"], wait["attributes"].get("runtime")) for wait in waits] == [
        ("futex", None), ("mutex", "rust"), ("mutex", "rust")]


@pytest.mark.heavy("PyTorch")
@pytest.mark.parametrize("pinned", ["plain", "pinned"])
def test_a_batch_leads_to_the_worker_that_owes_it(start_mode, look, pinned):
    pid = start_mode("loader", pinned, interpreter=part("torch/bin/python")).pid
    wait = look(pid)
    assert [wait[key] for key in ("wait", "rule", "inferred", "timed", "retried")] == ["queue", "all", "1", "1", "1"]
    assert wait["wakers"] == {process_tree(pid)[2]}


@pytest.mark.heavy("filelock")
def test_filelock_polls_for_a_file_lock(start_mode, look, tmp_path):
    wait = look(start_mode("file_lock", interpreter=part("torch/bin/python")).pid)
    assert (wait["wait"], wait["object"], wait["retried"]) == ("file-lock", str(tmp_path / "cache.lock"), "1")


@pytest.mark.heavy("Ray and Dask")
@pytest.mark.parametrize("mode, operation", [("ray_get", "ray.get"), ("dask_result", "distributed.Future.result")])
def test_a_clusters_result_comes_from_elsewhere(start_mode, look, mode, operation):
    pid = start_mode(mode, interpreter=part("frameworks/bin/python"), asleep=False,
                     prefix=[*need_namespace("--net"), *WITH_LOOPBACK]).pid
    wait = wait_until(lambda: (seen := look(pid))["wait"] == "future" and seen, "the wait")
    assert (wait.get("rule", "open"), wait["retried"], wait["attributes"]) == ("open", "1", {f"operation={operation}"})
