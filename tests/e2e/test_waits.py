"""Every kind of native wait, on programs that really wait so."""
import fnmatch
import os
import shutil
import signal
import subprocess
import tempfile

import pytest
from binaries import need, need_namespace
from harness import (HANGDIAG, compile_program, finding_ids, first_screen, is_in_call, process_tree, report,
                     task_files, threads, wait_until, wait_until_asleep)
from native_cases import CASES

BUILDS = {"O0": ("-O0",), "static": ("-static",), "stripped": ("-s",), "static-stripped": ("-static", "-s")}
# One of each decoder that looks at stacks, symbols or code, which are what these builds change.
SAMPLE = ("mutex_cycle", "inheriting_cycle", "writer_joins_reader", "lost_wakeup", "barrier_short",
          "once_recursive", "spin_lock_leaked", "malloc_in_handler", "localtime_in_handler",
          "printf_in_handler", "stdout_held", "static_cycle", "terminate_twice")


def diagnose(case, process, *options):
    return report("--window", "500ms" if case.busy else "50ms", *options, process.pid)


def waits(parsed, kind):
    return [thread["wait"] for thread in threads(parsed) if thread["wait"]["kind"] == kind]


def thread_in(parsed, kind):
    return next(thread for thread in threads(parsed) if thread["wait"]["kind"] == kind)


def waker_tids(wait):
    return [waker["tid"] for waker in wait["wakers"]]


def look_at(start, mode, *flags, **options):
    return diagnose(CASES[mode], CASES[mode].launch(start, *flags, **options))


def assert_wait(case, parsed, named=True):
    if case.wait:
        found = waits(parsed, case.wait[0])
        assert found, threads(parsed)
        if named and len(case.wait) > 1:
            assert any(fnmatch.fnmatchcase(wait["object"] or "", case.wait[1]) for wait in found), found


def assert_diagnosis(case, process, tmp_path):
    parsed = diagnose(case, process, "--save", tmp_path / "snapshot")
    screen = first_screen(tmp_path / "snapshot")
    assert_wait(case, parsed)
    assert parsed["verdict"] in case.verdicts, screen
    assert not case.finding or case.finding in finding_ids(parsed), screen
    assert [name for name in case.names if name not in screen] == [], screen


@pytest.mark.parametrize("mode", CASES)
def test_diagnosis(start, tmp_path, mode):
    assert_diagnosis(CASES[mode], CASES[mode].launch(start), tmp_path)


def test_a_window_that_one_look_fills_is_lengthened_to_judge_a_spin(start):
    assert report("--window", "1ms", CASES["spin_lock_leaked"].launch(start).pid)["verdict"] == "spinning"


@pytest.mark.heavy("a dozen more builds")
@pytest.mark.parametrize("mode", SAMPLE)
@pytest.mark.parametrize("build", BUILDS)
def test_other_builds(start, tmp_path, build, mode):
    case = CASES[mode]
    process = case.launch(start, *BUILDS[build])
    if "stripped" not in build:
        return assert_diagnosis(case, process, tmp_path)
    parsed = diagnose(case, process)
    assert_wait(case, parsed, named=case.mode == "stdout_held")
    assert parsed["verdict"] in case.verdicts
    if case.wait[0] not in ("condition", "barrier", "spinlock"):
        assert all(wait["wakers"] for wait in waits(parsed, case.wait[0]))


@pytest.mark.heavy("musl")
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["shared", "static"])
@pytest.mark.parametrize("mode, verdict", [
    ("recursive_cycle", "deadlock"), ("robust_cycle", "deadlock"), ("shared_cycle", "deadlock"),
    ("mutex_cycle", "stuck"), ("writer_joins_reader", "stuck"), ("lost_wakeup", "stuck"),
    ("semaphore_never_posted", "stuck"), ("once_recursive", "stuck"), ("idle_pool", "idle")])
def test_musl(start, mode, verdict, flags):
    parsed = look_at(start, mode, *flags, compiler=need("musl-gcc"))
    assert_wait(CASES[mode], parsed)
    assert parsed["verdict"] == verdict
    assert all(wait["wakers"] for wait in waits(parsed, "join"))
    if mode == "mutex_cycle":
        assert not any(wait["wakers"] for wait in waits(parsed, "mutex"))


@pytest.mark.parametrize("mode", ["mutex_cycle", "held_over_fork", "own_lock_over_fork", "shared_cycle",
                                  "stdout_held",
                                  "pipe_full", "flock_cycle"])
def test_ids_are_translated_out_of_a_pid_namespace(start, tmp_path, mode):
    process = CASES[mode].launch(start, prefix=need_namespace("--pid", "--fork"))
    assert_diagnosis(CASES[mode], process, tmp_path)


def test_an_owner_in_another_namespace_is_not_taken_for_the_waiter(start):
    command = [*need_namespace("--uts"), compile_program("locks.c"), "shared_between_namespaces"]
    parsed = report("--window", "50ms", start(*command).pid)
    assert len(thread_in(parsed, "mutex")["wait"]["wakers"]) == 2
    assert parsed["verdict"] in ("idle", "unknown")


def test_socket_peers_are_found_in_another_network_namespace(start, tmp_path):
    if os.geteuid():
        pytest.skip("only root can enter the target's network namespace")
    case = CASES["unix_both_read"]
    assert_diagnosis(case, case.launch(start, prefix=need_namespace("--net")), tmp_path)


@pytest.mark.parametrize("mode, kind, detail", [
    ("recursive_cycle", "mutex", "recursive"), ("robust_cycle", "mutex", "robust"),
    ("barrier_short", "barrier", "2 of 3 arrived"), ("slow_reader", "rwlock-write", "1 reader"),
    ("futex_not_woken", "futex", "changed from 0 to 1"), ("serve_events", "poll", "listening"),
    ("ofd_cycle", "file-lock", "exclusive OFD lock")])
def test_detail(start, mode, kind, detail):
    assert detail in waits(look_at(start, mode), kind)[0]["detail"]


@pytest.mark.parametrize("mode, kind", [("slow_reader", "rwlock-write"), ("once_slow", "once"),
                                        ("static_slow", "static-init")])
def test_a_guessed_holder_is_right_and_marked(start, mode, kind):
    parsed = look_at(start, mode)
    wait = thread_in(parsed, kind)["wait"]
    assert wait["inferred"] and waker_tids(wait) == [thread_in(parsed, "sleep")["tid"]]


def test_a_call_with_no_decoder_has_its_name(start):
    assert waits(look_at(start, "tee_empty_pipe"), "system-call")[0]["call"] == "tee"


def test_the_forking_thread_still_holds_its_locks(start):
    parsed = look_at(start, "own_lock_over_fork")
    wait = thread_in(parsed, "mutex")["wait"]
    assert not wait["inferred"] and waker_tids(wait) == [thread_in(parsed, "sleep")["tid"]]


def test_only_overlapping_file_locks_are_holders(start):
    process = CASES["posix_lock_held_by_parent"].launch(start)
    wait = thread_in(report("--window", "0", process.pid), "file-lock")["wait"]
    assert [waker["pid"] for waker in wait["wakers"]] == [process.pid]


def test_vfork_parent_waits_for_its_child(start):
    process = start(compile_program("kernel_waits.c"), "vfork_parent")
    wait = thread_in(report("--window", "0", process.pid), "child")["wait"]
    assert [waker["pid"] for waker in wait["wakers"]] == process_tree(process.pid)[1:]


@pytest.mark.parametrize("mode, kind", [("semaphore_timed", "semaphore"), ("select_timed", "poll"),
                                        ("timed_cycle", "mutex"), ("unix_both_read_timed", "socket-read")])
def test_timeouts_have_their_length(start, mode, kind):
    timed = [wait for wait in waits(look_at(start, mode), kind) if wait["timed"]]
    assert len(timed) == 1 and 3400 < timed[0]["timeout_seconds"] <= 3600


def test_calls_are_known_after_a_stop_has_restarted_them(start):
    process = CASES["restartable"].launch(start)
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: all("State:\tT" in status for status in task_files(process.pid, "status")))
    process.send_signal(signal.SIGCONT)
    wait_until_asleep(process.pid)
    assert is_in_call(process.pid, "restart_syscall")
    found = [thread["wait"] for thread in threads(report("--window", "0", process.pid))]
    assert [(wait["kind"], wait["timed"]) for wait in found] == [("sleep", True), ("poll", True),
                                                                 ("condition", True)]


@pytest.mark.parametrize("mode, number", [
    ("malloc_in_handler", signal.SIGALRM), ("fault_in_plain_handler", signal.SIGSEGV),
    ("abort_in_plain_handler", signal.SIGABRT), ("term_in_siginfo_handler", signal.SIGTERM),
    ("term_in_plain_handler", None)])
def test_handled_signal(start, mode, number):
    assert threads(look_at(start, mode))[0]["signal"] == number


SHARD, UPLOAD = ("ShardError", "shard 9 of 8"), ("UploadError", "the log server refused the upload")


@pytest.mark.parametrize("flags", [(), pytest.param(("-static", "-s"),
                                                    marks=pytest.mark.heavy("a static build"))],
                         ids=["shared", "static-stripped"])
@pytest.mark.parametrize("mode, expected", [("terminate_twice", [SHARD, UPLOAD]), ("static_slow", []),
                                            ("retry_later", [("std::runtime_error", "server busy")])])
def test_exceptions_come_first_thrown_first(start, mode, expected, flags):
    found = [each for thread in threads(look_at(start, mode, *flags)) for each in thread["exceptions"]]
    assert [(each["type"], each["message"]) for each in found] == expected


def test_an_exception_that_is_still_unwinding_is_found(start):
    found = threads(look_at(start, "throw_while_unwinding"))[0]["exceptions"]
    assert [(each["type"], each["message"]) for each in found] == [SHARD, UPLOAD]


def test_libthread_db_knows_a_start_routine_that_left_no_frame(start):
    parsed = look_at(start, "futex_not_woken", "-foptimize-sibling-calls")
    assert [thread["start_routine"] for thread in threads(parsed)] == [None, "begin_shift"]


def test_without_libthread_db_the_outermost_function_stands_for_the_start_routine(start, tmp_path):
    (tmp_path / "libthread_db.so.1").write_text("not a library, but long enough to be read as one " * 4)
    process = CASES["futex_not_woken"].launch(start, "-foptimize-sibling-calls")
    parsed = report("--window", "0", process.pid, env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    assert [thread["start_routine"] for thread in threads(parsed)] == [None, "park"]


@pytest.mark.parametrize("mode, hangs", [("pipe_full", True), ("flock_cycle", True),
                                         ("pipe_hidden_writer", False)])
def test_as_a_user_who_cannot_inspect_every_process(start, mode, hangs):
    as_user = [need("setpriv"), "--reuid=65534", "--regid=65534",
               "--clear-groups"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        tool, program = (shutil.copy(each, folder) for each in (HANGDIAG, compile_program("kernel_waits.c")))
        process = start(*as_user, program, mode, cwd=folder)
        done = subprocess.run([*as_user, tool, "--window", "50ms", str(process.pid)], capture_output=True,
                              text=True)
    assert (done.returncode == 1) == hangs, done.stdout + done.stderr
    assert hangs or "nobody-can-wake" not in done.stdout


@pytest.mark.parametrize("mode, expected", [("flush_while_unwinding", ["mesh has no cells"]),
                                            ("flush_after_catching", [])])
def test_a_destructor_that_waits_shows_only_the_exception_that_runs_it(start, mode, expected):
    process = start(compile_program("cxx_hangs.cpp"), mode)
    thread, = threads(report("--window", "50ms", process.pid))
    assert [each["message"] for each in thread["exceptions"] if each["unwinding"]] == expected
