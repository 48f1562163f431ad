"""Whose movement is the job's progress: each hang beside its healthy look-alike, on snapshots written by hand."""
import pytest
from harness import finding_ids, first_screen, report
from snapshots import SECOND, Snapshot

WAKES = {"switches": lambda look: look}
LOGS = {"wait": "sleep", "timed": True, "io_bytes": lambda look: 10 * look, **WAKES}
QUEUE = {"wait": "queue", "rule": "process", "object": "batches"}
REPLY = {"wait": "socket-read", "attribute": "awaits-reply=true"}
SAMPLED = {"caught_signals": 1 << 26}


def process(stalled=False, **fields):
    return Snapshot(stalled_for=60 * SECOND * stalled).process(10, thread_io=True, **fields)


def judge(snapshot, *options):
    parsed = report(*options, "-", stdin=snapshot.text())
    return parsed["verdict"], finding_ids(parsed)


HELD_UP = ("unknown", ["no-progress"])
MOVES = ("progressing", [])


@pytest.mark.parametrize("main, one_look, after_stall", [
    ({**QUEUE, "reach": "exactly", "reachers": [11]}, MOVES, None),
    ({**QUEUE, "reach": "at-least", "reachers": [11]}, MOVES, None),
    ({**QUEUE, "reach": "exactly"}, HELD_UP, HELD_UP),
    (QUEUE, MOVES, HELD_UP),
    (REPLY, HELD_UP, HELD_UP),
    ({"wait": "join", "rule": "all", "wakers": [10, 11]}, MOVES, None),
    ({"wait": "signal"}, MOVES, None),
    ({"wait": "accept"}, MOVES, None),
], ids=["reached", "reached-natively", "unreachable", "loose", "reply", "joined", "parked", "listening"])
def test_a_thread_that_logs_is_progress_only_for_who_waits_for_it(main, one_look, after_stall):
    assert judge(process().thread(10, **main).thread(11, ["monitor"], **LOGS)) == one_look
    if after_stall:
        assert judge(process(stalled=True).thread(10, **main).thread(11, ["monitor"], **LOGS)) == after_stall


def test_the_finding_says_what_waits_and_what_still_runs():
    snapshot = process().thread(10, ["train"], **QUEUE, reach="exactly").thread(11, ["monitor"], **LOGS)
    screen = " ".join(first_screen("-", stdin=snapshot.text()).split())
    assert "waits for batches" in screen and "Still running, but not seen to be waited for: 11 in monitor" in screen


@pytest.mark.parametrize("main, expected", [(REPLY, HELD_UP), ({"wait": "child", "wakers": [20, 0]}, MOVES)])
def test_a_child_counts_only_when_it_is_waited_for(main, expected):
    assert judge(process().thread(10, **main).process(20, parent=10, thread_io=True).thread(20, **LOGS)) == expected


def test_a_parked_parent_passes_the_main_line_to_its_child():
    snapshot = process().thread(10, wait="signal").process(20, parent=10, thread_io=True)
    assert judge(snapshot.thread(20, **REPLY).thread(21, **LOGS)) == HELD_UP


@pytest.mark.parametrize("stuck", [REPLY, {"wait": "future"}])
def test_a_scripts_monitor_does_not_hide_its_stuck_program_from_the_watchdog(stuck):
    snapshot = process(stalled=True).thread(10, wait="child", rule="any", wakers=[20, 0, 30, 0])
    snapshot.process(20, parent=10, thread_io=True).thread(20, **LOGS).process(30, parent=10).thread(30, **stuck)
    assert judge(snapshot) == HELD_UP


@pytest.mark.parametrize("main, expected", [(REPLY, HELD_UP), (LOGS, MOVES)])
def test_a_filter_that_copies_a_programs_log_does_not_hide_that_it_is_stuck(main, expected):
    snapshot = process().thread(10, wait="child", rule="any", wakers=[20, 0, 30, 0])
    snapshot.process(20, parent=10, thread_io=True).thread(20, **main).thread(21, **LOGS)
    snapshot.process(30, parent=10, thread_io=True)
    snapshot.thread(30, wait="pipe-read", rule="any", wakers=[20, 0], io_bytes=lambda look: 10 * look, **WAKES)
    assert judge(snapshot) == expected


@pytest.mark.parametrize("traffic, expected", [(lambda look: look + 1, MOVES), (5, HELD_UP)])
def test_bytes_through_a_socket_are_movement(traffic, expected):
    download = {**REPLY, "wait": "poll", "timed": True, "timeout": 30 * SECOND, "traffic": traffic, **WAKES}
    assert judge(process().thread(10, **download)) == expected


@pytest.mark.parametrize("meter", [0, lambda look: 80 * look], ids=["quiet", "progress-meter"])
@pytest.mark.parametrize("traffic, expected", [(lambda look: look + 1, MOVES), (5, HELD_UP)])
def test_a_request_of_libcurl_is_no_event_loop(traffic, expected, meter):
    transfer = {"wait": "poll", "timed": True, "timeout": SECOND, "traffic": traffic, "io_bytes": meter, **WAKES}
    assert judge(process().thread(10, ["libcurl.so.4!curl_easy_perform", "main"], **transfer)) == expected


@pytest.mark.parametrize("reader, expected", [("accept", HELD_UP), ("terminal", ("idle", []))])
def test_only_a_pager_explains_a_full_pipe(reader, expected):
    snapshot = process().thread(10, wait="pipe-write", rule="any", wakers=[20, 0])
    assert judge(snapshot.process(20, outside=True).thread(20, wait=reader)) == expected


@pytest.mark.parametrize("request_fields, expected", [(REPLY, ("stopped", ["stopped"])), ({}, ("idle", []))])
def test_a_client_that_polls_for_a_stopped_servers_reply_is_not_idle(request_fields, expected):
    snapshot = process().thread(10, **{**request_fields, "wait": "poll"}, timed=True, wakers=[20, 0])
    assert judge(snapshot.process(20, outside=True).thread(20, state="T")) == expected


@pytest.mark.parametrize("waker, expected", [
    ({"wait": "accept"}, ("idle", [])),
    ({"wait": "sleep", "timed": True, "timeout": 90 * SECOND}, ("idle", ["sleeping-waker"])),
    (REPLY, HELD_UP),
])
def test_a_wait_is_idle_if_its_waker_awaits_requests_or_sleeps(waker, expected):
    assert judge(process().thread(10, **QUEUE, reach="exactly", reachers=[11]).thread(11, **waker)) == expected


@pytest.mark.parametrize("frames, name, expected", [
    (["detect_heartbeats"], "heartbeat", MOVES),
    (["libtorch.so!c10d::ProcessGroupNCCL::heartbeatMonitor"], "app", ("idle", [])),
    (["libgomp.so.1!gomp_thread_start"], "app", ("idle", [])),
    (["relax._omp_fn.0", "libgomp.so.1!gomp_thread_start"], "app", MOVES),
])
def test_a_helper_is_known_by_its_library(frames, name, expected):
    assert judge(process().thread(10, wait="signal").busy(11, frames, name=name)) == expected


@pytest.mark.parametrize("frames, expected", [
    (["libgrpc.so!cq_next"], HELD_UP),
    (["answer", "libgrpc.so!cq_next"], MOVES),
    (["_raylet.so!__pyx_f_3ray_7_raylet_execute_task"], MOVES),
])
def test_a_frameworks_own_messages_end_no_wait(frames, expected):
    chatter = {"wait": "poll", "traffic": lambda look: look + 1, **WAKES}
    snapshot = process().thread(10, wait="future").process(20, parent=10, thread_io=True)
    assert judge(snapshot.thread(20, frames, **chatter)) == expected


def test_a_wait_for_a_remote_result_leads_to_the_task_that_is_stuck():
    snapshot = process().thread(10, ["launch"], wait="future").process(20, parent=10).thread(20, wait="poll")
    snapshot.thread(21, ["download", "_raylet.so!__pyx_f_3ray_7_raylet_execute_task"], **REPLY)
    [finding] = report("-", stdin=snapshot.text())["findings"]
    assert [each["tid"] for each in finding["threads"] + finding["chain"]] == [21, 10]


@pytest.mark.parametrize("other, expected", [({"wait": "accept"}, ("idle", [])), ({"wait": "sleep"}, HELD_UP)])
def test_a_queue_of_unknown_reach_is_idle_only_beside_a_thread_that_takes_requests(other, expected):
    assert judge(process().thread(10, **QUEUE).thread(11, **other)) == expected


def test_a_handler_for_preemption_does_not_hide_a_hang_from_the_watchdog():
    def job(stalled):
        return process(stalled, caught_signals=1 << 14).thread(10, wait="event", rule="process").thread(11, **LOGS)

    assert (judge(job(False)), judge(job(True))) == (MOVES, HELD_UP)


def test_a_child_caught_once_on_the_disk_is_not_blocked_in_the_kernel():
    snapshot = process().thread(10, wait="child", wakers=[20, 0])
    snapshot.times = snapshot.times[-1:]
    assert judge(snapshot.process(20, parent=10).thread(20, state="D", wait="file-io")) == MOVES


def test_a_function_that_no_thread_is_in_may_be_mistyped():
    snapshot = process().busy(10, ["train"]).text()
    assert "Check how it is spelt" in first_screen("--progress-in", "trian", "-", stdin=snapshot)


@pytest.mark.parametrize("wakers, expected", [([10, 0], ("idle", [])), ([], HELD_UP)])
def test_a_timed_poll_of_ones_own_socket_is_a_sleep(wakers, expected):
    frames = ["libcurl.so.4!curl_multi_poll", "libcurl.so.4!curl_easy_perform", "main"]
    assert judge(process().thread(10, frames, wait="poll", timed=True, rule="any", wakers=wakers)) == expected


def test_a_profilers_handler_is_no_movement_however_costly():
    def waiter(snapshot):
        handler = snapshot.stack(["take_sample", "<signal>", "collect", "main"])
        asleep = snapshot.stacks + 1
        return snapshot.thread(10, ["collect", "main"], **{**REPLY, **WAKES}, cpu=lambda look: look * SECOND // 10,
                               stack=lambda look: handler if look == 1 else asleep,
                               signal=lambda look: 27 * (look == 1), state=lambda look: "R" if look == 1 else "S")

    assert judge(waiter(process(**SAMPLED))) == HELD_UP
    assert judge(waiter(process())) == MOVES


@pytest.mark.parametrize("caller_digest, expected", [(3, ("idle", [])), (lambda look: look + 1, MOVES)])
def test_a_library_that_counts_its_retries_does_not_move(caller_digest, expected):
    retries = {"wait": "sleep", "timed": True, "digest": lambda look: look + 1, "caller_digest": caller_digest, **WAKES}
    assert judge(process().thread(10, ["libsqlite3.so!sqlite3_step", "save", "main"], **retries)) == expected


@pytest.mark.parametrize("counters, expected", [({"cpu": lambda look: look * SECOND // 10, **WAKES}, MOVES),
                                                ({}, ("stopped", ["stopped"]))])
def test_a_throttled_process_is_not_stopped(counters, expected):
    assert judge(process().thread(10, state="T", wait="none", **counters)) == expected


def test_a_watchdogs_report_is_never_idle():
    parsed = report("-", stdin=process(stalled=True).thread(10, wait="signal").text())
    assert (parsed["verdict"], finding_ids(parsed)) == HELD_UP and parsed["findings"][0]["advice"]


@pytest.mark.parametrize("function, expected", [("mon*", MOVES), ("train", HELD_UP)])
def test_a_named_function_decides_alone(function, expected):
    snapshot = process().thread(10, ["train"], wait="signal").thread(11, ["monitor"], **LOGS)
    assert judge(snapshot, "--progress-in", function) == expected


@pytest.mark.parametrize("command, expected", [("srun", ("progressing", ["still-working"])), ("client", HELD_UP)])
def test_an_srun_that_waits_for_light_ranks_is_not_held_up(command, expected):
    snapshot = process(stalled=True, command=command).thread(10, **REPLY)
    for rank in (0, 1):
        snapshot.process(20 + rank, host=f"n{rank}", rank=rank, world_size=2, thread_io=True).thread(20 + rank, **LOGS)
    assert judge(snapshot) == expected


@pytest.mark.parametrize("aside, hung", [("app!", True), ("smooth_grid", False)], ids=["plt-entry", "work"])
def test_one_look_at_a_loop_around_a_probe_may_find_it_elsewhere(aside, hung):
    snapshot = Snapshot(looks=10).process(10)
    probing, other = (snapshot.stack([top, "await_halo", "main"]) for top in ("libmpi.so.40!PMPI_Test", aside))
    snapshot.busy(10, stack=lambda look: other if look == 4 else probing, caller_digest=lambda look: look + 1)
    assert (judge(snapshot)[0] != "progressing") == hung
