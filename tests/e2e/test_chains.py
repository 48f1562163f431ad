"""How clues become findings: one chain for each cause, root first, and what a rule may and may not change."""
import json
import signal
import subprocess
import sys

import pytest
from capturing import watching
from harness import (compile_program, finding_ids, first_screen, is_in_call, process_tree, report, task_files,
                     wait_until)
from snapshots import SECOND, Snapshot

GLOO_WAIT = ["libc.so.6!pthread_cond_wait", "libtorch_cpu.so!c10d::Work::wait", "train", "main"]
GLOO_THREAD = ["libc.so.6!pthread_cond_timedwait", "libtorch_cpu.so!gloo::transport::tcp::UnboundBuffer::waitRecv"]


def parse(snapshot, *options):
    return report(*options, "-", stdin=snapshot.text())


def summary(parsed):
    return parsed["verdict"], [(each["id"], each["confidence"]) for each in parsed["findings"]]


def tids(references):
    return [each["tid"] for each in references]


def job_with_loader(**worker):
    """Ranks 0 and 2 reduce. Rank 1 waits for the batch of its worker, 210."""
    snapshot = Snapshot()
    for rank, pid in ((0, 100), (2, 300)):
        snapshot.process(pid, rank=rank, world_size=3).thread(pid, GLOO_WAIT, wait="condition", rule="process")
        snapshot.thread(pid + 1, GLOO_THREAD, "pt_gloo_runloop", wait="condition", rule="process", timed=True)
    snapshot.process(200, rank=1, world_size=3)
    snapshot.thread(200, ["next_batch", "train"], wait="queue", rule="all", inferred=True, timed=True, retried=True,
                    wakers=[210, 0])
    return snapshot.process(210, parent=200, rank=1, forked=True).thread(210, ["fetch_object", "worker"], **worker)


def test_a_chain_through_ranks_and_processes_is_one_finding_that_opens_with_its_root():
    snapshot = job_with_loader(wait="socket-read", object="10.0.4.2:9000", attribute="awaits-reply=true")
    [finding] = parse(snapshot)["findings"]
    assert (finding["id"], tids(finding["threads"]), tids(finding["chain"])) == ("odd-rank", [210], [200])
    assert sorted(tids(finding["queued"])) == [100, 101, 200, 300, 301]
    screen = first_screen("-", stdin=snapshot.text()).partition("Watched")[0]
    assert screen.index("fetch_object") < screen.index("next_batch") < screen.index("ranks 0,2")
    assert "GLOO_SOCKET_IFNAME" not in screen


def test_a_chain_with_a_deadlock_at_its_root_keeps_odd_rank_for_scripts():
    snapshot = job_with_loader(wait="mutex", rule="all", object="cache_lock", wakers=[210, 210])
    parsed = parse(snapshot)
    assert [(each["id"], each["part_of"]) for each in parsed["findings"]] == [("self-deadlock", None), ("odd-rank", 0)]
    screen = first_screen("-", stdin=snapshot.text())
    assert "[odd-rank]" not in screen and screen.index("cache_lock") < screen.index("ranks 0,2")


def test_ranks_wait_in_peace_for_a_loader_that_works():
    snapshot = job_with_loader(state="R", still=False, wait="none", cpu=lambda look: look * SECOND // 2,
                               digest=lambda look: look + 1)
    assert summary(parse(snapshot)) == ("progressing", [])


def receiver(snapshot, host, rank, peers, rule="all"):
    snapshot.process(10, host=host, rank=rank, world_size=3)
    return snapshot.thread(10, wait="message", rule=rule, ranks=peers, attribute=["size=8"])


@pytest.mark.parametrize("rule, verdict", [("all", "deadlock"), ("any", "progressing")])
def test_wakers_can_be_ranks_on_other_hosts(rule, verdict):
    """Rank 0 needs rank 1 and rank 2, or else either of them. Rank 1 needs rank 0, and rank 2 works."""
    snapshot = receiver(receiver(Snapshot(), "a", 0, [1, 2], rule), "b", 1, [0, 0])
    assert parse(snapshot.process(10, host="c", rank=2, world_size=3).busy(10))["verdict"] == verdict


def test_a_stopped_thread_waits_for_nothing_but_sigcont(start):
    script = """
import os, signal, sys
reading, writing = os.pipe()
if not os.fork():
    os.close(reading)
    while True:
        os.write(writing, bytes(4096))
os.close(writing)
print("READY", flush=True)
input()
print("DRAINING", flush=True)
while os.read(reading, 1 << 20):
    pass
"""
    reader = start(sys.executable, "-c", script, stdin=subprocess.PIPE)
    writer = process_tree(reader.pid)[1]
    subprocess.run(["kill", "-STOP", str(writer)], check=True)
    wait_until(lambda: "T (stopped)" in task_files(writer, "status")[0], "the writer to stop")
    reader.stdin.write(b"\n")
    reader.stdin.flush()
    assert reader.stdout.readline() == b"DRAINING\n"
    wait_until(lambda: is_in_call(reader.pid, "read", 3), "the reader to block")
    parsed = report("--window", "500ms", reader.pid)
    assert summary(parsed) == ("stopped", [("stopped", "proved")])
    assert (tids(parsed["findings"][0]["threads"]), tids(parsed["findings"][0]["queued"])) == ([writer], [reader.pid])


@pytest.fixture
def guess(tmp_path):
    """The options for a rule that a healthy program could match, on the function `work`."""
    def write(function="work", patience="1h"):
        (tmp_path / "guess.yaml").write_text(
            f"format: 1\nrules:\n  - {{id: guess, title: A guess., advice: Look., patience: {patience},"
            f" match: {{in: {function}}}}}\n")
        return "--rules", tmp_path / "guess.yaml"

    return write


def test_a_guess_cannot_make_a_deadlock_of_a_mutex_that_is_handed_over(start, guess):
    target = start(compile_program("paces.c"), "handed_mutex", asleep=False)
    parsed = report("--window", "1s", *guess("take_handed_mutex"), target.pid)
    assert summary(parsed) == ("progressing", [])


def spinners(snapshot):
    return snapshot.process(10).busy(10, digest=7, vector_digest=9).busy(11, digest=8, vector_digest=9)


def test_a_guess_names_a_spin_once_and_leaves_its_verdict(guess):
    assert summary(parse(spinners(Snapshot()), *guess())) == ("spinning", [("guess", "likely")])


@pytest.mark.parametrize("patience, expected", [("1h", ("unknown", [("guess", "possible")])),
                                                ("1s", ("stuck", [("guess", "likely")]))])
def test_patience_runs_out_on_a_spinning_thread(guess, patience, expected):
    snapshot = Snapshot().process(10, thread_io=True).busy(10, digest=7, vector_digest=9)
    snapshot.thread(11, ["log"], wait="sleep", timed=True, switches=lambda look: look, io_bytes=lambda look: look)
    assert summary(parse(snapshot, *guess(patience=patience))) == expected


def test_the_order_of_targets_changes_no_verdict(start):
    crashed = start("sh", "-c", "echo READY; read line", stdin=subprocess.PIPE)
    healthy = start("sh", "-c", "echo READY; read line", stdin=subprocess.PIPE)
    crashed.send_signal(signal.SIGSEGV)
    wait_until(lambda: "Z (zombie)" in task_files(crashed.pid, "status")[0], "the crash")
    for pids in ((crashed.pid, healthy.pid), (healthy.pid, crashed.pid)):
        assert summary(report("--window", "300ms", *pids)) == ("crashed", [("fatal-signal", "proved")])


def test_a_process_that_ends_in_the_window_is_not_progressing(start):
    idle, ending = (start("sh", "-c", "echo READY; read line; exit 0", stdin=subprocess.PIPE) for _ in range(2))
    with watching("--window", "2s", idle.pid, ending.pid) as run:
        ending.stdin.close()
        parsed = json.load(run.stdout)
    assert (parsed["verdict"], parsed["processes"][1]["verdict"]) == ("unknown", "unknown")


def test_nested_launchers_do_not_mix_their_counts():
    """One torchrun of four ranks, started as the only rank of an mpirun. Rank 3 has died."""
    snapshot = Snapshot().process(10).thread(10, wait="sleep", timed=True)
    for rank in range(3):
        snapshot.process(100 + 10 * rank, parent=10, rank=rank, world_size=4, rank_variable="RANK")
        snapshot.lines[-len(snapshot.times) - 1] += \
            ' variable="LOCAL_WORLD_SIZE=4" variable="OMPI_COMM_WORLD_LOCAL_SIZE=1"'
        snapshot.thread(100 + 10 * rank, GLOO_WAIT, wait="condition", rule="process")
    parsed = parse(snapshot)
    assert summary(parsed) == ("stuck", [("odd-rank", "likely")])
    assert "rank 3, which is gone" in parsed["findings"][0]["title"]


def test_a_launcher_at_the_end_of_a_ranks_socket_is_in_no_call():
    snapshot = Snapshot().process(10, command="hydra_pmi_proxy").thread(10, ["wait_for_event"], wait="poll")
    snapshot.process(20, parent=10, rank=0, world_size=2).busy(20, ["libmpi.so!MPI_Allreduce", "main"])
    snapshot.process(30, parent=10, rank=1, world_size=2)
    snapshot.thread(30, ["libmpi.so!MPI_Finalize", "main"], wait="socket-read", rule="any", wakers=[10, 0])
    [finding] = parse(snapshot)["findings"]
    assert finding["id"] == "odd-rank" and "hydra" not in str(finding["evidence"])


@pytest.mark.parametrize("frames, words", [
    (["libc.so.6!__lll_lock_wait_private", "libc.so.6!malloc"], "in save < main: waits in malloc"),
    (["libhdf5.so!H5FD_lock", "libhdf5.so!H5Fopen"], "in save < main: waits in H5Fopen"),
    (["libsqlite3.so!btreeBegin", "libsqlite3.so!sqlite3_step", "m.so!__pyx_f_6mpi4py_step"], "waits in sqlite3_step"),
])
def test_a_row_has_the_users_line_and_the_call_that_it_made(frames, words):
    snapshot = Snapshot().process(10).thread(10, wait="signal").thread(11, [*frames, "save", "main"], wait="futex")
    assert words in " ".join(first_screen("-", stdin=snapshot.text()).split())


def test_a_cycle_among_a_strangers_threads_is_no_finding():
    snapshot = Snapshot().process(10).thread(10, wait="pipe-read", rule="any", wakers=[20, 0])
    snapshot.process(20, outside=True).thread(20, wait="sleep", timed=True).locked_out(21, "a", 21)
    assert finding_ids(parse(snapshot)) == []
