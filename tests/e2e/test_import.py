"""Text dumps: each format, each way of pasting it, ranks, evidence and limits."""
import functools
import itertools
import signal
import subprocess

import pytest
from dump_samples import ALL_STACKS, DUMPS, FRAGILE_STACKS, STACKS, gdb_stack, outline, read, sample
from harness import HANGDIAG, finding_ids, frames, hangdiag, report, threads
from pastes import MARKUP, PREFIXES, REFLOWS, cut_at, on_one_line

SIGNALS = {"faulthandler-c": signal.SIGABRT, "coredumpctl": signal.SIGABRT, "open-mpi": signal.SIGABRT,
           **dict.fromkeys(["abseil", "backtrace-symbols", "faulthandler", "glog", "hs-err", "lldb",
                            "omnitrace", "paddle", "ucx"], signal.SIGSEGV)}


@functools.cache
def all_frames(text):
    parsed = read(text)
    return [frames(parsed, thread) for thread in threads(parsed)]


def differing(mangle, names=STACKS):
    """The samples whose frames the mangling changes."""
    return [name for name in names if all_frames(mangle(sample(name))) != all_frames(sample(name))]


@pytest.mark.parametrize("name", ALL_STACKS)
def test_format(name):
    parsed = report(DUMPS / f"{name}.txt")
    assert outline(parsed) == ALL_STACKS[name]
    assert [process["fatal_signal"] for process in parsed["processes"]] == [SIGNALS.get(name)]


def test_details_are_kept():
    parsed = read(sample("gdb"))
    assert [(thread["tid"], thread["name"]) for thread in threads(parsed)] == [
        (4131, "compactor"), (4121, "server")]
    compact = frames(parsed, threads(parsed)[0])[3]
    assert (compact["function"], compact["file"], compact["line"]) == (
        "store::Table<std::pair<int, long> >::compact", "src/store.h", 88)
    [process] = read(sample("py-spy"))["processes"]
    assert (process["pid"], process["command"], process["python"]) == (4121, "python", "3.12.4")
    assert [(thread["python_name"], thread["state"]) for thread in process["threads"]] == [
        ("MainThread", "R"), ("feeder", "S")]


def test_one_stack_printed_three_ways_has_the_best_of_each():
    flush = all_frames(sample("omnitrace"))[0][2]
    assert (flush["function"], flush["module"], flush["line"]) == ("store::flush(int)", "libstore.so", 41)


@pytest.mark.parametrize("line", ["No locals.", "        count = 3", "[Inferior 1 (process 7) detached]"])
def test_what_follows_a_frame_that_fills_the_width_is_not_its_tail(line):
    dump = "".join(f"#{at}  0x00007f0000001000 in step{at} () at {'x' * 117}.c:16\n{line}\n" for at in range(3))
    assert [len(row) for row in dump.splitlines()[::2]] == [160] * 3
    assert all_frames(cut_at(80)(dump)) == all_frames(dump)


def test_formats_mix_in_one_log():
    log = "".join(f"step {at}\n\n" + sample(name).replace("4121", f"5{at}21").replace("4130", f"5{at}30")
                  for at, name in enumerate(STACKS))
    assert sorted(outline(read(log))) == sorted(itertools.chain(*STACKS.values()))


@pytest.mark.parametrize("how", [*PREFIXES, *MARKUP, *(how for how in REFLOWS if "wrapped" not in how)])
def test_paste(how):
    assert differing({**PREFIXES, **MARKUP, **REFLOWS}[how]) == []


@pytest.mark.slow
@pytest.mark.parametrize("how", [*PREFIXES, *MARKUP])
def test_paste_of_fragile_formats(how):
    assert differing({**PREFIXES, **MARKUP}[how], FRAGILE_STACKS) == []


@pytest.mark.parametrize("how", [how for how in REFLOWS if "wrapped" in how])
def test_wrapping_between_words_loses_no_frame(how):
    assert {name: outline(read(REFLOWS[how](sample(name)))) for name in STACKS} == STACKS
    assert differing(REFLOWS[how], ["gdb", "py-spy", "traceback", "faulthandler", "lldb", "ucx"]) == []


def test_frames_on_one_line():
    names = ["gdb", "eu-stack", "lldb", "coredumpctl", "faulthandler", "glog", "open-mpi", "omnitrace",
             "pystack"]
    assert differing(on_one_line, names) == []


@pytest.mark.parametrize("steps", [
    ["colours", "journal", "cut at 100"],
    ["links", "cut at 72", "mail"],
    ["gdb's wrapping", "pager", "srun", "crlf"],
    ["cut at 80", "colours", "timestamp", "prose"],
    ["ray", "wrapped at 72"],
])
def test_combined_pastes(steps):
    def mangle(text):
        for step in steps:
            text = {**PREFIXES, **MARKUP, **REFLOWS}[step](text)
        return text

    assert differing(mangle, ["gdb", "eu-stack", "traceback", "faulthandler", "glog"]) == []


def test_heading_that_fills_the_width_keeps_its_first_frame():
    heading = "Thread 1 (Thread 0x7f51a49ff740 (LWP 4121)):\n"
    text = heading + MARKUP["no hash"](gdb_stack("wait_for_the_journal", "main"))
    assert outline(read(cut_at(len(heading) - 1)(text))) == ["wait_for_the_journal main"]


def test_any_width():
    assert [width for width in range(40, 150, 3)
            if outline(read(cut_at(width)(sample("gdb")))) != STACKS["gdb"]] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encoding(encoding):
    assert outline(read((sample("gdb") * 200).encode(encoding))) == STACKS["gdb"]


def test_unknown_prefix_is_learned():
    log = "".join(f"<{at}> job=a INFO {line}" for at, line in enumerate(sample("py-spy").splitlines(True)))
    assert outline(read(log)) == STACKS["py-spy"]


@pytest.mark.parametrize("text, expected", [
    (gdb_stack("a", "b", first=21), ["... a b"]),
    (gdb_stack("a", "b") + "...\n" + gdb_stack("main", first=40), ["a b ... main"]),
    (gdb_stack("a") + "#1  0x00007f0000001001 in flush (log=0x55", ["a flush"]),
    (gdb_stack("a", "b") + gdb_stack("c", "d") + gdb_stack("c", "d"), ["a b", "c d", "c d"]),
    (gdb_stack("a", "b") + "(gdb) bt\n" + gdb_stack("a", "b"), ["a b"]),
    (gdb_stack("a") + "(gdb) bt\n" + gdb_stack("a", "b", "c") + "(gdb) up\n" + gdb_stack("b", first=1),
     ["a b c"]),
    (gdb_stack("a") + "This is the odd part.\nI cannot see why.\n\n" + gdb_stack("b", first=1), ["a b"]),
    ("".join(reversed(gdb_stack("a", "b", "main").splitlines(True))), ["a b main"]),
    ("poll <- read_reply <- main\n", ["poll read_reply main"]),
    (gdb_stack("a", "on_signal_handler") + gdb_stack("b", first=3), ["a on_signal_handler ! b"]),
    ('#0  0x1 in log (text=0x55d0 "see #5 0x12 in b ()") at log.c:41\n', ["log"]),
    ("#0  __lll_lock_wait\n#1  malloc\n#2  main\n", ["__lll_lock_wait malloc main"]),
    ("#0  take_lock <-- again\n#1  log::flush ... log.cc:41\n#2  run_once (the_flag)\n",
     ["take_lock log::flush run_once"]),
    ("#0  take_lock  // again\n#1  malloc  [holds it]\n#2  signal handler called\n#3  ?? (libx.so)\n",
     ["take_lock malloc ! ?"]),
    ("#0  0x... in poll ()\n#1  in serve ()\n#2  ... in run ()\n#3: 0x12 in main ()\n",
     ["poll serve run main"]),
    ("#0  **poll** (fd=3) at a.c:1\n#1  0x12 in *__GI_abort () at abort.c:92\n", ["poll abort"]),
    (gdb_stack("a") + "#1-#7 0x12 in b ()\n#8-9 c ()\n" + gdb_stack("d", first=10), ["a b ... c ... d"]),
    ("poll () from /lib/libc.so.6\nserve (port=1) at a.c:3\n", ["poll serve"]),
    ("frame #0: libc.so.6`poll + 8\nframe #1: app`main at a.c:3\n", ["poll main"]),
    ("Thread 7 (idle)\n  poll (libc.so.6)\n  (anonymous namespace)::serve (libx.so)\n",
     ["poll (anonymous namespace)::serve"]),
    ("/lib/x.so(+0x1) [0x11] ray::flush()\n/lib/x.so(serve+0x2) [0x12] serve\n", ["ray::flush serve"]),
    ("*** Signal 11 (SIGSEGV) (0x0) received by PID 7 (pthread TID 0x1), stack trace: ***\n"
     "  @ 0000000000401100 report_and_die(int)\n         ./handler.cpp:5\n"
     "  @ 000000000004455f (unknown)\n  @ 0000000000401200 flush()\n", ["report_and_die ! flush"]),
    ("File ~/a.py:3, in Trainer.step(self)\n----> 3 wait()\n\nFile ~/b.py:9, in wait()\n", ["wait step"]),
    ("/x/a.py in step(self)\n----> 3 wait()\n\n/x/b.py in wait()\n", ["wait step"]),
    ("".join(f"[{at:2}] ./x(f{at}+0x1)[0x1]\n" for at in range(9, 12)), ["... f9 f10 f11"]),
    ('Thread (idle): "a"\n  wait (a.py:1)\nThread (idle): "b"\n  poll (b.py:1)\n', ["wait", "poll"]),
])
def test_pieces_of_stacks(text, expected):
    assert outline(read(text)) == expected


def test_complete_only_when_the_outermost_frame_shows():
    parsed = read(gdb_stack("a", "start_thread") + gdb_stack("b", "c"))
    assert [stack["complete"] for stack in parsed["stacks"]] == [True, False]


def test_huge_offset_keeps_a_local_name():
    parsed = read("./x(_ZN12_GLOBAL__N_17historyEl+0x108e9)[0x401196]\n./x(cuInit+0x108e9)[0x401196]\n")
    assert outline(parsed) == ["(anonymous namespace)::history ?"]


@pytest.mark.parametrize("prefix", ["{}: ", "[rank{}]: ", "[default{}]:", "[1,{}]<stdout>:", "[{}] "])
def test_interleaved_ranks(prefix):
    dumps = [MARKUP["gdb's wrapping"](gdb_stack("poll", call, "main")).splitlines(True)
             for call in ("sum", "sum", "gather")]
    parsed = read("".join(prefix.format(rank) + line for lines in zip(*dumps)
                          for rank, line in enumerate(lines)))
    assert [(process["rank"], outline(parsed, process["threads"])) for process in parsed["processes"]] == [
        (0, ["poll sum main"]), (1, ["poll sum main"]), (2, ["poll gather main"])]
    assert {frame["module"] for stack in parsed["stacks"] for frame in stack["frames"]} == {"libx.so"}


def test_mpirun_tags_inside_lines():
    parsed = read("[1,0]<stderr>:terminate called after throwing an instance of '"
                  "[1,1]<stderr>:./x(b+0x1)[0x1]\n"
                  "[1,0]<stderr>:Full'\n"
                  "[1,0]<stderr>:[n1:7] [1,0]<stderr>:[ 0] [1,0]<stderr>:./x(a+0x1)[0x1]\n")
    assert {process["rank"]: (outline(parsed, process["threads"]), len(process["threads"][0]["exceptions"]))
            for process in parsed["processes"]} == {0: (["a"], 1), 1: (["b"], 0)}


def test_repeated_dump_keeps_the_last():
    parsed = read(sample("py-spy") + sample("py-spy").replace("time_sleep", "time_later"))
    assert outline(parsed) == [stack.replace("time_sleep", "time_later") for stack in STACKS["py-spy"]]


def test_two_processes_under_gdb():
    parsed = read(sample("gdb") + sample("gdb").replace("LWP 41", "LWP 52"))
    assert [[thread["tid"] for thread in process["threads"]] for process in parsed["processes"]] == [
        [4131, 4121], [5231, 5221]]


def test_signal_belongs_to_the_stack_that_it_introduces():
    parsed = read(gdb_stack("poll", "serve") + "In another run:\n"
                  "Program received signal SIGSEGV, Segmentation fault.\n" + gdb_stack("memcpy", "flush"))
    assert [(process["fatal_signal"], outline(parsed, process["threads"]))
            for process in parsed["processes"]] == [(None, ["poll serve"]),
                                                    (signal.SIGSEGV, ["memcpy flush"])]


def test_signal_finds_its_thread_in_a_list():
    parsed = read('Thread 1 "server" received signal SIGBUS, Bus error.\n'
                  "Thread 2 (LWP 4130):\n" + gdb_stack("poll", "clone") +
                  "Thread 1 (LWP 4121):\n" + gdb_stack("memcpy", "main"))
    assert [thread["tid"] for finding in parsed["findings"] if finding["id"] == "fatal-signal"
            for thread in finding["threads"]] == [4121]


@pytest.mark.parametrize("line", ["Program received signal SIGINT, Interrupt.",
                                  "*** SIGTERM received at time=1718000000 on cpu 3 ***"])
def test_interruption_is_no_crash(line):
    assert read(f"{line}\n{gdb_stack('poll', 'main')}")["processes"][0]["fatal_signal"] is None


@pytest.mark.parametrize("stack, finding", [
    (gdb_stack("sched_yield", "PMPI_Recv", "main"), "mpi-wait"),
    (gdb_stack("raise", "check_reply", "PMPI_Recv", "main"), "fatal-signal"),
    (gdb_stack("PMPI_Recv", "main", first=5), "fatal-signal"),
])
def test_abort_sent_by_a_watchdog_does_not_hide_the_hang(stack, finding):
    assert finding_ids(read("Program terminated with signal SIGABRT, Aborted.\n" + stack))[0] == finding


def test_telling_lines_are_kept_once(tmp_path):
    log = "free(): invalid pointer\nstep 12 done\n" * 3 + sample("open-mpi")
    parsed = report("--save", tmp_path / "saved", "-", stdin=log)
    assert [(each["type"], each["message"]) for each in threads(parsed)[0]["exceptions"]] == [
        ("std::length_error", "no room for the halo")]
    saved = (tmp_path / "saved").read_text()
    assert (saved.count("free(): invalid pointer"), saved.count("step 12")) == (1, 0)


@pytest.mark.parametrize("text", [
    "",
    "#12 is the same bug (see above), and #13 too.\n1 core (of 8) is busy\n2\n",
    "Choose File -> Open -> Recent. It calls node->next->prev_link, then wait (for ever).\n",
    "0x10 is the offset\nThread 2 (the worker) hangs in flush() at log.c:41\nsee docs (index.html)\n",
    "\x00\x01\xff" * 1000,
    "  JOIN_WORDS(A,b)  -> a_b\n  JOIN_WORDS_(A,b) -> A_b\n.end\n",
    ' * base_name -> with_suffix -> "foo".ve\n',
])
def test_text_without_a_stack(text):
    done = hangdiag("-", stdin=text)
    assert (done.returncode, done.stdout) == (2, "")
    assert not text or all(name in done.stderr for name in ("gdb", "py-spy", "eu-stack", "glog"))


def test_long_line_is_skipped_with_a_warning():
    parsed = read("#0  0x1 in " + "x" * (1 << 20) + " ()\n" + sample("gdb"))
    assert outline(parsed) == STACKS["gdb"]
    assert "1 MiB" in parsed["warnings"][0]


def test_deep_stack_keeps_both_ends():
    [stack] = outline(read(gdb_stack("poll", *["descend"] * 30000, "main")))
    names = stack.split()
    assert (names[0], names[-1], names.count("..."), len(names) <= 4096) == ("poll", "main", 1, True)


@pytest.mark.parametrize("unit", ["#0 ", "#0 0x1 (", "a\\t", "(", "[a>", "a -> ", 'File "', "f (a.py:1) ", "[#1](", " ",
                                  "[1,0]<stdout>:"])
@pytest.mark.slow
def test_hostile_line_is_read_in_linear_time(unit):
    """Quadratic time would pass the harness's timeout."""
    done = hangdiag("-", stdin=unit * (1000000 // len(unit)) + "\n" + sample("eu-stack"))
    assert done.returncode == 3 and "4121" in done.stdout


def test_repeats_make_few_threads():
    parsed = read(gdb_stack("poll", "main") * 1000)
    assert len(threads(parsed)) == 64 and "left out 936 stacks" in parsed["warnings"][0]


def numbered_rank(call, side="poll"):
    return f"Thread 2:\n{gdb_stack(side, 'start_thread')}\nThread 1:\n{gdb_stack(call, 'main')}\n"


@pytest.mark.parametrize("copies, kept", [(5, 5), (2048, 2048), (9000, 2048)])
@pytest.mark.parametrize("odd", [["read"], ["PMPI_Barrier", "read"]])
def test_repeated_processes_are_bounded_and_odd_ones_are_kept(copies, kept, odd):
    usual = numbered_rank("PMPI_Barrier")
    parsed = read(usual + numbered_rank(*odd) + usual * (copies - 1) + numbered_rank("PMPI_Bcast"))
    processes = [outline(parsed, process["threads"]) for process in parsed["processes"]]
    assert processes.count(["poll start_thread", "PMPI_Barrier main"]) == kept and len(processes) == kept + 2
    assert sum("read" in " ".join(stacks).split() for stacks in processes) == 1
    assert any(f"left out {2 * (copies - kept)} stacks" in line for line in parsed["warnings"]) == (copies > kept)


@pytest.mark.parametrize("many, few, kept", [(300, 100, (300, 100)), (9000, 3000, (1536, 512))])
def test_the_smaller_side_of_a_large_job_stays_the_odd_one(many, few, kept):
    text = numbered_rank("PMPI_Barrier") * many + numbered_rank("PMPI_Bcast") * few
    parsed = read(text)
    stacks = outline(parsed)
    assert (stacks.count("PMPI_Barrier main"), stacks.count("PMPI_Bcast main")) == kept
    assert f"({kept[1]} in all) are in MPI_Bcast" in parsed["findings"][0]["title"]


@pytest.mark.parametrize("rank", [
    'Process {}: train\nThread 0x7F01 (idle): "MainThread"\n    <module> (train.py:9)\n',
    "Thread 1 (LWP {}):\n" + gdb_stack("PMPI_Barrier", "main"),
    'Current thread 0x{:016x} (most recent call first):\n  File "train.py", line 9 in <module>\n\n',
    "[node7:{0}] *** Process received signal ***\n[node7:{0}] Signal: Aborted (6)\n"
    "[node7:{0}] [ 0] ./train(abort+0x1)[0x4011]\n"], ids=["pids", "tids", "handles", "prefixes"])
@pytest.mark.slow
def test_a_large_job_with_ids_is_kept_whole(rank):
    parsed = read("".join(rank.format(pid) for pid in range(100, 9100)))
    assert len(parsed["processes"]) == 9000 and not parsed["warnings"]


@pytest.mark.heavy("a few seconds")
def test_stacks_of_very_many_writers_are_not_split():
    lines = ["*** Process received signal ***", "Signal: Aborted (6)", "[ 0] ./a(abort+0x1)[0x11]",
             "[ 1] ./a(main+0x1)[0x21]"]
    turns = [range(start, start + 15000) for start in range(1, 105000, 15000)]
    parsed = read("".join(f"[n7:{pid}] {line}\n" for pids in turns for line in lines for pid in pids))
    assert set(outline(parsed)) == {"abort main"} and "counts are too low" in parsed["warnings"][0]
    assert {process["fatal_signal"] for process in parsed["processes"]} == {signal.SIGABRT}


def java_dump(turn, wanted):
    return "Full thread dump OpenJDK:\n" + "".join(
        f'"t{me}" #{me} prio=5 tid=0x{turn:x}{me} nid=0x{turn:x}{me} waiting for monitor entry\n'
        f"\tat a.Work.run(Work.java:{me})\n"
        f"\t- waiting to lock <0x{turn:x}{wanted[me - 1]}> (a a.Lock)\n\t- locked <0x{turn:x}{me}> (a a.Lock)\n\n"
        for me in (1, 2))


@pytest.mark.heavy("a few seconds")
def test_the_latest_dump_of_a_process_is_kept_whole():
    parsed = read("".join(java_dump(turn, (8, 9)) for turn in range(1, 40000)) + java_dump(40000, (2, 1)))
    assert len(threads(parsed)) < 2100 and parsed["findings"][0]["id"] == "lock-cycle"


@pytest.mark.heavy("a few seconds")
def test_a_log_of_every_format_stops_growing():
    turn = "".join(sample(name) + "\n" for name in sorted(ALL_STACKS))
    assert len(threads(read(turn * 800))) < 1.05 * len(threads(read(turn * 400)))


@pytest.mark.heavy("time and memory for a million threads")
def test_thread_limit():
    done = hangdiag("-", stdin="".join(f"TID {tid}:\n#0  0x1 poll\n" for tid in range(1, 1000003)))
    assert done.returncode == 2 and "1,000,000" in done.stderr


@pytest.mark.heavy("time for a gigabyte")
def test_size_limit():
    done = subprocess.run(["sh", "-c", 'head -c 1025M /dev/zero | "$0" -', HANGDIAG],
                          capture_output=True, text=True)
    assert done.returncode == 2 and "1 GiB" in done.stderr


@pytest.mark.parametrize("before", ["", "#0  0x00007f10 in futex_wait () at futex.h:146\n"], ids=["up", "bt"])
def test_gdb_lists_a_thread_at_the_frame_that_the_user_went_up_to(before):
    frame = "0x00005520 in take_ledger (account=0x5630, amount=70, retries=3) at src/ledger.c:115"
    parsed = read(f'''{before}#1  {frame}
115     src/ledger.c: No such file or directory.
(gdb) info threads
* 1    Thread 0x7f40 (LWP 70) "bank" {frame}
  2    Thread 0x7f50 (LWP 71) "audit" 0x00007f60 in poll () at poll.c:29
''')
    stacks = {thread["tid"]: [(each["name"], each["line"]) for each in frames(parsed, thread) if each["name"]]
              for thread in threads(parsed)}
    assert stacks == {70: [("futex_wait", 146)] * bool(before) + [("take_ledger", 115)], 71: [("poll", 29)]}


def test_the_source_line_under_a_frame_is_not_the_rest_of_it():
    parsed = read("#0  0x00005520 in take_ledger (account=0x5630) at src/ledger.c:115\n115     lock(account);\n")
    assert [frame["line"] for frame in frames(parsed, threads(parsed)[0])] == [115]


def test_a_gap_is_no_place():
    headline = hangdiag("-", stdin="#1  0x00007f10 in __libc_read () at read.c:26\n").stdout.split("\nThread")[0]
    assert "read (read.c:26)" in headline and "left out" not in headline, headline
