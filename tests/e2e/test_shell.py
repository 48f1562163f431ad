"""The shell's commands, driven by -c and by pipes."""
import json
import os
import subprocess

import pytest
from binaries import gcore
from harness import HANGDIAG, compile_program, hangdiag, report, shell, threads, wait_until, wait_until_asleep
from snapshots import Snapshot


def save(path, snapshot):
    path.write_text(snapshot.text())
    return path


@pytest.fixture
def cycle(tmp_path):
    """13 queues behind a cycle of 11 and 12; 15 waits for 14, which works."""
    return save(tmp_path / "cycle", Snapshot().process(10)
                .thread(10, ("libc.so.6!poll", "serve", "main"), wait="poll")
                .locked_out(11, "journal", 12, ("flush", "run"), name="flusher")
                .locked_out(12, "ledger", 11, ("compact", "run"), name="compactor")
                .locked_out(13, "ledger", 11, ("answer", "run"), name="api")
                .busy(14, ("crunch", "run"))
                .locked_out(15, "cache", 14, ("look_up", "run")))


def test_diagnose_prints_the_first_screen_of_the_command_line(cycle):
    shown = shell("diagnose", cycle)
    assert shown.startswith("DEADLOCK (proved)") and hangdiag(cycle).stdout.startswith(shown)


def test_a_pipe_gives_what_dash_c_gives_and_no_prompt(cycle):
    piped = hangdiag("shell", cycle, stdin="# a comment\nlocks\n\nbt 11; quit\nthreads\n")
    assert (piped.stdout, piped.stderr, piped.returncode) == (shell("locks; bt 11", cycle), "", 0)
    assert "hangdiag" not in piped.stdout and "\x1b" not in piped.stdout
    assert hangdiag("shell", cycle).stdout == shell("diagnose", cycle)


def test_threads_come_one_to_a_line_with_the_culprit_first(cycle):
    lines = shell("threads", cycle).splitlines()
    assert len(lines) == 6
    assert lines[0].split() == '11 "flusher" deadlocked waits for journal in flush'.split()


@pytest.mark.parametrize("pattern, tids", [
    ("LEDGER", {12, 13}), ("flusher", {11}), ("working", {14}), ("libc.so", {10}), ("'comp*t'", {12}),
    ("nothing", set())])
def test_threads_are_filtered_by_line_and_by_stack(cycle, pattern, tids):
    *rows, total = shell(f"threads {pattern}", cycle).splitlines()
    assert {int(row.split()[0]) for row in rows} == tids and total.startswith(f"{len(tids)} of 6 threads")


def test_thread_shows_who_holds_it_up_and_whom_it_holds_up(cycle):
    shown = " ".join(shell("thread 11", cycle).split())
    assert 'Held by: 12 "compactor" Holds up: 12 "compactor", 13 "api"' in shown and "#0 flush" in shown


@pytest.mark.parametrize("name, tid", [("api", 13), ("comp*", 12), ("main", 10)])
def test_a_thread_goes_by_its_name_too(cycle, name, tid):
    assert shell(f"bt {name}", cycle) == shell(f"bt {tid}", cycle)


def test_why_follows_a_queue_into_its_cycle(cycle):
    assert shell("why 13", cycle).splitlines()[:4] == [
        '13 "api" waits for ledger in answer',
        '  -> held by 11 "flusher", which waits for journal in flush',
        '  -> held by 12 "compactor", which waits for ledger in compact',
        '  -> held by 11 "flusher", which closes the cycle']


def test_why_ends_at_a_root_that_works(cycle):
    shown = shell("why 15", cycle)
    assert "held by 14, which runs in crunch" in shown and "The root: it waits for no other" in shown


def test_why_does_not_take_a_lock_that_changes_hands_for_a_cycle(tmp_path):
    moving = Snapshot().process(10).busy(10, wait="mutex", rule="all", object="hot", wakers=[10, 10],
                                         address=lambda look: 8 + look)
    shown = shell("why 10", save(tmp_path / "moving", moving))
    assert "no deadlock" in shown and "cycle" not in shown


def test_why_cuts_a_long_chain_unless_asked_for_all(tmp_path):
    chain = Snapshot(looks=1).process(1).thread(1, wait="sleep", timed=True)
    for tid in range(2, 301):
        chain.locked_out(tid, f"lock{tid}", tid - 1, pid=1)
    path = save(tmp_path / "chain", chain)
    assert "the chain goes on" in shell("why 300", path)
    assert shell("why 300 --all", path).count("-> held by") == 299


def test_locks_name_holders_and_waiters(cycle):
    shown = " ".join(shell("locks", cycle).split())
    assert ('ledger (a mutex) Held by: 11 "flusher", which waits for journal in flush '
            'Wanted by: 12 "compactor", 13 "api"') in shown
    assert shown.count("Held by") == 3


def test_find_shows_matching_frames(cycle):
    assert shell("find Flush", cycle).split() == ["11", '"flusher"', "#0", "flush", "app"]
    assert "No frame matches" in shell("find absent", cycle)


def test_ranks_on_two_hosts_may_share_a_thread_id(tmp_path):
    job = Snapshot()
    job.process(7, host="a", rank=0).thread(7, ("MPI_Barrier", "save", "main"), wait="futex")
    job.process(7, host="b", rank=1).thread(7, ("MPI_Allreduce", "step", "main"), wait="futex")
    path = save(tmp_path / "job", job)
    assert "MPI_Allreduce" in shell("bt 1:7", path) and "MPI_Barrier" in shell("bt 0:7", path)
    assert "rank 1: pid 7 app on b" in shell("processes", path)
    assert "MPI_Barrier" in shell("ranks", path) and "no GPU" in shell("gpu", path)


def test_diff_compares_two_snapshots(tmp_path):
    before = save(tmp_path / "before", Snapshot().process(10).thread(10).thread(11, ("load",)).thread(12))
    after = save(tmp_path / "after", Snapshot().process(10).thread(10).thread(11, ("store",)).thread(13))
    shown = " ".join(shell(f"open {after}; diff", before).split())
    for part in ("11 moved Was: in load Now: in store", "12 has ended", "13 is new", "1 thread did not move"):
        assert part in shown
    assert "Nothing moved in 2 s" in shell("diff", before)


def test_a_dump_from_standard_input_can_be_explored():
    dump = "Thread 2 (Thread 0x7f01 (LWP 51)):\n#0  0x0000000000401000 in grind () at mill.c:3\n" \
           "#1  0x0000000000401100 in main () at mill.c:9\n"
    assert "mill.c:3" in shell("bt 51", "-", stdin=dump)
    assert "cannot be read again" in shell("refresh", "-", stdin=dump, status=2)
    assert "nothing to work on" in shell("gdb", "-", stdin=dump, status=2)


@pytest.mark.parametrize("command, message", [
    ("lokcs", "Did you mean locks?"), ("thr", "threads, thread"), ("thread", "Usage: thread TID"),
    ("thread 99", "no thread 99"), ("bt x", "not a thread id"), ("bt 99999999999", "not a thread id"),
    ("locks 1", "Usage: locks"), ("rules", "help rules"), ("rules explian x", "Did you mean explain?"),
    ("export pdf x", "Use one of: text"), ("save /no/such/folder", "cannot write"), ("find 'x", "quote"),
    ("open -", "standard input"), ("open /no/such/file", "cannot open"), ("gdb", "another host"),
    ("rules reload /no/such/file", "/no/such/file"), ("help me", "unknown command"),
    ("profile soon", "no duration"), ("profile", "runs on this machine")])
def test_a_failed_command_says_why_and_loses_nothing(cycle, command, message):
    done = hangdiag("shell", "-c", command, "-c", "diagnose", cycle)
    assert done.returncode == 2 and message in done.stderr and done.stdout.startswith("DEADLOCK")


def test_it_starts_without_a_target_but_not_with_a_bad_one(cycle):
    assert "no target is open" in shell("locks", status=2)
    assert "ledger" in shell(f"o {cycle}; l")
    assert "cannot open" in shell("help", "/no/such/file", status=2)


def test_each_command_in_the_help_has_help_of_its_own():
    *lines, _ = shell("help").splitlines()
    names = [line.split()[0] for line in lines]
    assert {"diagnose", "why", "gdb", "quit"} <= set(names) and max(map(len, lines)) <= 80
    assert all(shell(f"help {name}").startswith(name) for name in names)


def test_save_and_export_write_what_the_command_line_writes(cycle, tmp_path):
    assert shell('save "kept %p"; export markdown a\\ report', cycle, cwd=tmp_path) == ""
    assert report(tmp_path / "kept 10") == report(cycle) == json.loads(shell("export json -", cycle))
    assert (tmp_path / "a report").read_text() == hangdiag("--format", "markdown", cycle).stdout


def test_a_rule_is_drafted_edited_and_reloaded(tmp_path):
    waiting = Snapshot().process(10).thread(10, ("await_oracle", "main"), wait="futex")
    path = save(tmp_path / "snapshot", waiting)
    assert "id: oracle" in shell("rules new oracle 10", path)
    assert "[oracle]" in shell("rules new oracle mine.yaml; rules explain oracle 10", path, cwd=tmp_path)
    assert "exists already" in shell("rules new oracle mine.yaml", path, cwd=tmp_path, status=2)
    rule = tmp_path / "mine.yaml"
    rule.write_text(rule.read_text().replace("A thread stays in", "Nobody answers"))
    (tmp_path / "broken.yaml").write_text("rules: [")
    done = hangdiag("shell", "-c", "rules reload mine.yaml; rules reload broken.yaml; rules reload", path,
                    cwd=tmp_path)
    assert done.stderr.count("hangdiag:") == 1 and done.stdout.count("Nobody answers await_oracle") == 2


def test_target_text_stays_text(tmp_path):
    evil = "a\x1b[2J\nb"
    snapshot = Snapshot().process(10, command=evil).locked_out(10, evil, 10, (evil,), name=evil + "c")
    shown = shell("processes; threads; thread 10; bt; groups; why; locks; find a; diff",
                  save(tmp_path / "evil", snapshot))
    assert "\x1b" not in shown and shown.count("\\x1b[2J") > 9


def test_a_reader_that_leaves_ends_the_script(cycle):
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run([HANGDIAG, "shell", "-c", "locks; locks", cycle], stdout=write_end,
                          stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert done.returncode == 2 and done.stderr.count("cannot write") == 1


def test_diff_takes_a_new_look_at_a_live_process(start, tmp_path):
    target = start("sh", "-c", "echo READY; read line; sleep 600; true", stdin=subprocess.PIPE)
    with subprocess.Popen([HANGDIAG, "shell", "--window", "0", str(target.pid)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True, cwd=tmp_path) as session:
        session.stdin.write("save first\n")
        session.stdin.flush()
        wait_until((tmp_path / "first").exists)
        os.write(target.stdin.fileno(), b"go\n")
        wait_until(lambda: len(report("--window", 0, target.pid)["processes"]) == 2)
        wait_until_asleep(target.pid)
        shown = session.communicate("diff\ndiff\n")[0]
    assert f"{target.pid} sh moved" in shown and "sleep is new" in shown and "Nothing moved" in shown


def test_gdb_opens_a_core_on_the_named_thread(start, tmp_path):
    target = start(compile_program("locks.c"), "mutex_cycle")
    core = tmp_path / "-a core; quit"
    gcore(target.pid, tmp_path).rename(core)
    tid = threads(report(core))[-1]["tid"]
    shown = shell(f"gdb {tid}; locks", core).split("[Switching to thread")[-1]
    assert f"LWP {tid}" in shown and ("post_entry" in shown or "rotate_journal" in shown)
    assert "Wanted by" in shown
    assert "Install gdb" in shell("gdb", core, status=2, env={**os.environ, "PATH": "/nowhere"})
