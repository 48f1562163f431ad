"""What pasted text shows: owners, unlabelled ranks and guessed holders; and what is never read into it."""
import pytest
from dump_samples import ALL_STACKS, gdb_stack, outline, read, sample
from harness import finding_ids, frames, hangdiag, report, threads

LOCK = ["__lll_lock_wait", "pthread_mutex_lock"]


def verdicts(parsed):
    return [(finding["id"], finding["confidence"]) for finding in parsed["findings"]]


def screen(text):
    return " ".join(hangdiag("-", stdin=text).stdout.split())


def thread(number, *functions):
    return f"Thread {number} (LWP {4120 + number}):\n" + gdb_stack(*functions).replace(" from /lib/libx.so", "")


@pytest.mark.parametrize("name", ["jstack", "java-sigquit"])
@pytest.mark.parametrize("part", ["whole", "threads", "summary"])
def test_java_cycle_is_proved(name, part):
    listing, banner, summary = sample(name).partition("Found one Java-level")
    parsed = read({"whole": listing + banner + summary, "threads": listing, "summary": banner + summary}[part])
    # Without jstack -l, only the summary says who holds a ReentrantLock.
    unowned = (name, part) == ("java-sigquit", "threads")
    assert verdicts(parsed) == [("lock-wait", "possible") if unowned else ("lock-cycle", "proved")]
    assert sorted(each["name"] for each in threads(parsed) if each["name"] != "main") == ["seller", "stocker"]


def test_java_locks_of_two_dumps_make_no_cycle():
    listing = sample("jstack").partition("Found one")[0]
    first, quote, second = listing.partition('"seller"')
    assert "lock-cycle" not in finding_ids(read(first + "Full thread dump OpenJDK:\n" + quote + second))


def test_thread_mxbean():
    dump = "".join(f'"t{me}" Id={me} BLOCKED on a.Lock@{wanted} owned by "t{3 - me}" Id={3 - me}\n'
                   f"\tat a.Work.run(Work.java:{me})\n\t-  blocked on a.Lock@{wanted}\n\t-  locked a.Lock@{held}\n\n"
                   for me, wanted, held in [(1, "1b2c", "3d4e"), (2, "3d4e", "1b2c")])
    assert verdicts(read(dump)) == [("lock-cycle", "proved")]


@pytest.mark.parametrize("state, line, proved", [("BLOCKED", "blocked", True), ("WAITING", "waiting", False)])
def test_thread_mxbean_names_owners_in_headings(state, line, proved):
    """A thread in Object.wait has given up the monitor, whoever owns it now."""
    dump = "".join(f'"t{me}" prio=5 Id={me} {state} on a.Shelf@{wanted} owned by "t{3 - me}" Id={3 - me}\n'
                   f"\tat a.Work.run(Work.java:{me})\n\t-  {line} on a.Shelf@{wanted}\n\t...\n\n"
                   for me, wanted in [(1, "1b2c"), (2, "3d4e")])
    assert verdicts(read(dump)) == ([("lock-cycle", "proved")] if proved else [])


def test_sigterm_traceback_shows_the_wait_that_it_interrupted():
    assert verdicts(read(sample("intel-fortran"))) == [("mpi-wait", "possible")]
    crash = read(sample("intel-fortran").replace("SIGTERM", "SIGSEGV"))
    assert outline(crash)[0].startswith("for__signal_handl ! ") and "mpi-wait" not in finding_ids(crash)


def test_finalize_that_joins_a_thread_blames_no_other_rank():
    assert finding_ids(read(gdb_stack("pthread_join", "fabric_fini", "PMPI_Finalize", "main"))) == ["teardown-wait"]
    assert finding_ids(read(gdb_stack("usleep", "ompi_mpi_finalize", "PMPI_Finalize", "main"))) == ["mpi-wait"]


def test_sample_keeps_a_queue_of_several_threads_apart():
    queue = ("    52 Thread_<multiple>   DispatchQueue_9: saver  (serial)\n"
             "      52 start_wqthread  (in libsystem_pthread.dylib) + 13  [0x18c629d34]\n"
             "        52 save  (in server) + 8  [0x102f03a10]\n")
    listing, end, totals = sample("macos-sample").partition("\nTotal number")
    assert outline(read(listing + queue + end + totals)) == ALL_STACKS["macos-sample"] + ["save start_wqthread"]


def test_spindump_keeps_the_most_frequent_path():
    rare = "    2   tally + 12 (server + 15116) [0x102f03b0c]\n"
    assert outline(read(sample("macos-spindump") + rare)) == ALL_STACKS["macos-spindump"]


def test_rich_traceback():
    rows = ["/src/train.py:9 in <module>", "", "   8 def step():", "❱  9 step()", "",
            "/opt/lib/python3.11/site-packages/torch/utils/data/dataloader.py:1163 in", "_try_get_data", "",
            "❱ 1163 │   │   data = self._data_queue.get(timeout=timeout)", "",
            "/usr/lib/python3.11/queue.py:180 in get", "", "❱ 180 │   self.not_empty.wait(remaining)"]
    box = ("╭" + " Traceback (most recent call last) ".center(78, "─") + "╮\n"
           + "".join(f"│ {row:76} │\n" for row in rows) + "╰" + "─" * 78 + "╯\nKeyboardInterrupt\n")
    assert outline(read(box)) == ["get _try_get_data <module>"]


def test_addresses_looked_up_in_gdb():
    assert outline(read("0x560ed is in take_lock (src/lock.h:69).\n0x4aca0 is in refill (src/pool.c:205).\n")) == [
        "take_lock refill"]


@pytest.mark.parametrize("name", ["java-idle", "go-sigquit", "julia", "proc-stack", "macos-sample", "rust", "ceph"])
def test_healthy_dump_raises_no_alarm(name):
    assert {confidence for _, confidence in verdicts(read(sample(name)))} <= {"possible"}


@pytest.mark.parametrize("name, first", [("go", "runtime-deadlock"), ("hung-task", "kernel-hung-task")])
def test_banner_is_evidence(name, first):
    parsed = read(sample(name))
    assert finding_ids(parsed)[0] == first and parsed["findings"][0]["confidence"] != "possible"


@pytest.mark.parametrize("query, expected", [
    ("p m", ("self-deadlock", "proved")),
    ("p *(pthread_mutex_t *) 0x55c557c0d060", ("self-deadlock", "proved")),
    ("p *mutex", ("self-deadlock", "likely")),
    ("p other", ("lock-wait", "possible")),
    ("p *(pthread_mutex_t *) 0x55c557c0d999", ("lock-wait", "possible")),
    ("bt full", ("lock-wait", "possible")),
])
def test_printed_mutex(query, expected):
    text = sample("gdb-owner").replace("p m\n$1", query + ("\nlocal" if "bt" in query else "\n$1"))
    assert verdicts(read(text)) == [expected]


def test_owner_printed_before_the_stack():
    text = "(gdb) p m.__data.__owner\n$1 = 26292\n" + sample("gdb-owner").partition("(gdb) p")[0]
    assert finding_ids(read(text)) == ["self-deadlock"]


def test_gil_holder_becomes_a_waker():
    parsed = read('Thread 11 (idle): "MainThread"\n  take_gil (libpython3.12.so)\n  poll (app.py:3)\n'
                  'Thread 12 (active+gil): "worker"\n  factor (app.py:9)\n')
    assert finding_ids(parsed) == ["gil-long-call"]
    assert [each["tid"] for each in parsed["findings"][0]["threads"]][0] == 12
    assert threads(parsed)[0]["wait"]["kind"] == "gil"


@pytest.mark.parametrize("others, says", [
    ([["read", "Index::reload", "start_thread"], ["poll", "Server::run", "start_thread"]], "likeliest holder is 4122"),
    ([["read", "load", "start_thread"], ["nanosleep", "tick", "start_thread"]], "likeliest holder is 4122"),
    ([["read", "load", "start_thread"], ["write", "save", "start_thread"]], "does not show who holds it"),
    ([["poll", "serve", "start_thread"]], "does not show who holds it"),
    ([[*LOCK, "Log::flush", "start_thread"], ["pthread_join", "Index::run"]], "may each hold what another needs"),
    ([[*LOCK, "Log::flush", "start_thread"]], "may each hold what another needs"),
])
def test_holder_is_guessed(others, says):
    text = "".join(thread(number, *stack) for number, stack in [*enumerate(others, 2)][::-1])
    text += thread(1, *LOCK, "Index::find", "main")
    assert verdicts(read(text)) == [("lock-wait", "possible")] and says in screen(text)


ABSEIL = ["syscall", *(f"absl::lts_20250127::Mutex::{name}" for name in ["Block", "LockSlowLoop", "LockSlow"])]


@pytest.mark.parametrize("call, finding, says", [
    ("Mutex::Lock", "lock-wait", "waits for a lock"),
    ("Mutex::LockWhen", "result-wait", "a condition variable"),
    ("Mutex::AwaitCommon", "result-wait", "a condition variable"),
    ("Notification::WaitForNotification", "result-wait", "an event"),
])
def test_abseil_waits_for_conditions_in_its_locking_code(call, finding, says):
    text = thread(1, *ABSEIL, f"absl::lts_20250127::{call}", "fetch", "main")
    assert finding_ids(read(text)) == [finding] and says in screen(text)


@pytest.mark.parametrize("arrow", ["", "-> ", "→ ", "└─ "])
@pytest.mark.parametrize("order", [1, -1])
def test_stairs(arrow, order):
    steps = ["_dl_open  (import codec -> dlopen)", "call_init   # constructors", "Codec::Codec() (libcodec.so)",
             "stop_pool (pool.c:41)", "pthread_join   <-- hangs"][::order]
    parsed = read("".join(f"{'  ' * at}{arrow * (at > 0)}{step}\n" for at, step in enumerate(steps)))
    assert outline(parsed) == ["pthread_join stop_pool Codec::Codec call_init _dl_open"]
    assert finding_ids(parsed)[0] == "loader-lock-constructor"


@pytest.mark.parametrize("text", ["while busy\n if ready\n  for each\n   poll it\n",
                                  "run_all does this\n log_call first\n  check_rc next\n   save_all last\n"])
def test_indented_text_is_no_stairs(text):
    assert hangdiag("-", stdin=text).returncode == 2


def traceback(*steps, end="KeyboardInterrupt"):
    return "Traceback (most recent call last):\n" + "".join(
        f'  File "/src/app.py", line {at}, in {name}\n    {code}\n' for at, (name, code) in enumerate(steps, 1)) + end


@pytest.mark.parametrize("text, findings", [
    (traceback(("put", "with self._lock:")), ["lock-wait"]),
    (traceback(("put", "CACHE_LOCK.acquire()")), ["lock-wait"]),
    (traceback(("put", "with self._lock:"), end="AttributeError: _lock"), []),
    (traceback(("put", "with self._lock:"), ("__enter__", "count += 1")), []),
    (traceback(("put", "with self.block:")), []),
    (traceback(("put", "self.rows.append(row)"), ("on_term", "put(None)"), ("put", "with self._lock:")),
     ["python-reentry"]),
])
def test_source_line_shows_a_wait_for_a_lock(text, findings):
    assert finding_ids(read(text + "\n")) == findings


def test_traceback_leaves_out_the_handler_that_ended_it():
    steps = [("main", "save()"), ("save", "with self._lock:"), ("sigint_handler", "sys.exit(1)")]
    assert outline(read(traceback(*steps, end="SystemExit: 1\n"))) == ["save main"]
    assert outline(read(traceback(*steps[:2], ("sigint_handler", "flush()")) + "\n")) == ["sigint_handler save main"]


def test_pytest_timeout():
    text = "".join(f"~~~~~~ Stack of {name} ({at}) ~~~~~~\n" + traceback((call, "pass"), end="").partition("\n")[2]
                   for at, (name, call) in enumerate([("Thread-2 (_serve)", "serve"), ("MainThread", "test_it")], 140))
    parsed = read(text)
    assert outline(parsed) == ["serve", "test_it"]
    assert [each["python_name"] for each in threads(parsed)] == ["Thread-2 (_serve)", "MainThread"]


GLOO_TIMEOUT = "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 4000ms for recv operation"
REACHED = "Rank {} successfully reached monitoredBarrier, but received errors while waiting for send/recv from rank 0."


@pytest.mark.parametrize("text, finding, says", [
    ("".join(f"[rank{rank}]: {GLOO_TIMEOUT}\n" for rank in (0, 1, 3)), "odd-rank", "heard from rank 2,"),
    (f"[rank0]: {GLOO_TIMEOUT}[rank2]: {GLOO_TIMEOUT}", "odd-rank", "heard from rank 1,"),
    (f"0: {GLOO_TIMEOUT}\n1: {GLOO_TIMEOUT}", "collective-timeout", "GLOO_SOCKET_IFNAME"),
    (f"[Rank 0]: Ranks 2, 5 failed to pass monitoredBarrier in 9 ms\n{REACHED.format(3)}\n{REACHED.format(5)}",
     "odd-rank", "heard from ranks 2,5,"),
    ("RuntimeError: [Rank 0]: Rank 6 failed to pass monitoredBarrier in 9 ms", "ranks-missed-barrier", "Rank 6"),
    (GLOO_TIMEOUT, "gloo-wait", "4000ms"),
    (f'level=error msg="{GLOO_TIMEOUT}"', "gloo-wait", "4000ms"),
    (f'level=error msg="group "tp" failed: {GLOO_TIMEOUT}"', "gloo-wait", "4000ms"),
    ("DistStoreError: Timed out after 61 seconds waiting for clients. 3/4 clients joined.", "torch-store-wait", "3/4"),
    ("(EngineCore pid=7) No available shared memory broadcast block found in 60 seconds.", "engine-worker-wait", "60"),
    ("[2025-01-02 03:04:05 TP1] Watchdog timeout (self.watchdog_timeout=300)", "step-watchdog-expired", "300"),
    ("fatal error: all goroutines are asleep - deadlock!", "runtime-deadlock", "goroutines"),
    ("Found one Java-level deadlock:", "runtime-deadlock", "Java-level"),
    ("INFO: task saver:4121 blocked for more than 120 seconds.", "kernel-hung-task", "saver"),
])
def test_log_without_stacks(text, finding, says):
    log = f"step 7: loss 0.25\n{text}\n"
    assert finding_ids(read(log))[0] == finding and says in screen(log)


@pytest.mark.parametrize("text", ["Timed out fetching a shard; retrying", "NCCL WARN slow", REACHED.format(1),
                                  "ValueError: bad row", "watchdog timeout is 300 s",
                                  "Closing the channel avoids the all goroutines are asleep error.",
                                  '+ grep -c "Found one Java-level deadlock:" dump',
                                  "grep 'blocked for more than 120 seconds' /var/log/messages",
                                  'expected = f"Rank {rank} failed to pass monitoredBarrier in 9 ms"',
                                  "Timed out after 30 seconds waiting for the page; retrying",
                                  "Timed out waiting 500ms for the cache; retrying",
                                  "logind.service: Watchdog timeout (limit 3min)!"])
def test_log_that_says_too_little_is_refused(text):
    done = hangdiag("-", stdin=text + "\n")
    assert done.returncode == 2 and "found no stack" in done.stderr


def spied(name, *places, state="idle"):
    return f'Thread 0x{sum(name.encode()):x} ({state}): "{name}"\n' + "".join(f"    {place}\n" for place in places)


AWAITS_FUTURE = spied("MainThread", "wait (threading.py:320)", "result (concurrent/futures/_base.py:451)",
                      "<module> (app.py:7)")
FETCHES = spied("fetcher", "readinto (socket.py:706)", "fetch (app.py:3)")
IDLES = (spied("logger", "wait (threading.py:320)", "get (queue.py:171)", "drain (app.py:9)")
         + spied("spare", "_worker (concurrent/futures/thread.py:81)", "run (threading.py:975)"))


@pytest.mark.parametrize("text, says", [
    (AWAITS_FUTURE + IDLES + FETCHES, 'most likely waits for stack 4 "fetcher"'),
    (AWAITS_FUTURE + FETCHES + spied("saver", "save (app.py:12)"), "does not show which"),
    (AWAITS_FUTURE + IDLES, '"MainThread" waits for a future in <module> (app.py:7)'),
    (thread(2, "pthread_cond_wait", "next_job", "start_thread") + thread(1, "pthread_join", "main"),
     "most likely waits for 4122"),
    (thread(2, "read", "load", "start_thread") + thread(1, "waitpid", "main"), "waits for a child process"),
    (spied("MainThread", "read (ssl.py:1134)", "readinto (socket.py:706)", "<module> (app.py:7)"), "from a socket"),
    (thread(1, "flock", "main"), "waits for a file lock"),
    (thread(1, "sched_yield", "await_team"), "spins in sched_yield"),
    ("#4 Frame 0x7f34, for file /lib/threading.py, line 358, in wait (self=None)\n", "waits for a condition"),
])
def test_waker_of_the_main_thread_is_guessed(text, says):
    assert verdicts(read(text)) == [("result-wait", "possible")] and says in screen(text)


@pytest.mark.parametrize("text", [
    thread(2, "pthread_cond_wait", "next_job", "start_thread") + thread(1, "epoll_wait", "serve", "main"),
    "Attaching to process 4122\n" + thread(2, "pthread_cond_wait", "next_job", "clone") + thread(1, "poll", "main"),
    thread(2, "pthread_cond_wait", "c10::ThreadPool::main_loop", "start_thread"),
    spied("MainThread", "accept (socket.py:294)", "<module> (app.py:7)") + FETCHES,
    spied("MainThread", "train (app.py:2)", "<module> (app.py:7)", state="active") + IDLES,
    spied("MainThread", "select (selectors.py:468)", "_run_once (asyncio/base_events.py:1884)") + IDLES,
])
def test_main_thread_that_works_or_serves_gets_no_finding(text):
    assert read(text)["findings"] == []


def test_guess_gives_way_to_any_other_finding():
    text = thread(2, "opal_progress", "PMPI_Recv", "swap", "start_thread") + thread(1, "pthread_join", "main")
    assert finding_ids(read(text)) == ["mpi-wait"]


@pytest.mark.parametrize("call", ["pthread_mutex_lock (mutex=", "pthread_rwlock_wrlock_full (abstime=0x0, rwlock="])
def test_awaited_lock_is_named(call):
    assert "waits for shelf_lock in sell" in screen(
        f"#0  {call}0x55c557c0d060 <shelf_lock>) at lock.c:9\n#1  0x000055c557c0a100 in sell () at shop.c:4\n")


@pytest.mark.parametrize("cut, first", [(["usleep", "await_fence"], "mpi-wait"), (["usleep"], "odd-rank"),
                                        (["usleep", "await_file"], "odd-rank")])
def test_rank_whose_stack_was_cut_is_not_late(cut, first):
    text = "Rank 0:\n" + gdb_stack("usleep", "await_fence", "PMPI_Init", "main") + "Rank 1:\n" + gdb_stack(*cut)
    assert finding_ids(read(text))[0] == first


def python_rank(call, heading=""):
    return f"{heading}  {call} (torch/distributed/distributed_c10d.py:9)\n  <module> (train.py:4)\n\n"


@pytest.mark.parametrize("first, rest, ranks", [
    ("TP0:", "TP1-3:", [0, 1, 2, 3]),
    ("=== worker 3 ===", "**Workers 0, 1 and 2:**", [3, 0, 1, 2]),
    ("This is rank 0:", "All other ranks:", [0, None]),
])
def test_headings_of_ranks(first, rest, ranks):
    parsed = read(python_rank("barrier", first + "\n") + python_rank("broadcast", rest + "\n"))
    assert [process["rank"] for process in parsed["processes"]] == ranks
    assert finding_ids(parsed)[0] == "odd-rank"


@pytest.mark.parametrize("heading", ['Thread {}1 (idle): "MainThread"\n', "Thread 1\n", "Another:\n"])
def test_unlabelled_processes_are_a_job(heading):
    calls = ["broadcast", "barrier", "broadcast"]
    text = "".join(python_rank(call, heading.format(at)) for at, call in enumerate(calls, 1))
    parsed = read(text)
    assert [process["rank"] for process in parsed["processes"]] == [None] * 3
    assert verdicts(parsed)[0] == ("odd-rank", "possible")
    assert f"process {'21' if '{' in heading else '#2'} is in barrier" in screen(text)


def test_stack_cut_inside_mpi_is_another_rank():
    done, cut = gdb_stack("read", "PMPI_Finalize", "main"), gdb_stack("sched_yield", "opal_progress", "post_buffers")
    assert len(read(f"Some are in\n{done}and the rest,\nfor hours, in\n{cut}")["processes"]) == 2
    assert len(read(f"Thread 1:\n{done}Thread 2:\n{cut}")["processes"]) == 1


def test_native_frames_cut_before_the_interpreter_are_the_inner_ones():
    text = spied("MainThread", "save (app.py:3)") + "\n" + spied("MainThread", "fsync (libc.so.6)", "flush (db.c:9)")
    assert outline(read(text)) == ["fsync flush save"]


def test_tie_names_both():
    assert "#1 in barrier, and process #2 in broadcast" in screen(python_rank("barrier") + python_rank("broadcast"))


def test_unlabelled_processes_outside_collectives_are_no_job():
    parsed = read(gdb_stack("poll", "main") + "And the client:\n" + gdb_stack("read", "main"))
    assert (len(parsed["processes"]), parsed["ranks"], parsed["findings"]) == (2, [], [])


@pytest.mark.parametrize("text, expected", [
    (gdb_stack("malloc", "grow") + "#2\n", ["malloc grow ..."]),
    (gdb_stack("malloc", "grow") + "#2  0x00007f0000001002 in abort", ["malloc grow ..."]),
    ("frame #0: 0x10 app`load(text=String @ 0x00007ffd00003000 , n=1) at a.rs:7:4\n", ["load"]),
    ((gdb_stack("a", "b") + "\nAnd the next worker is\nat the same place:\n") * 3, ["a b"] * 3),
    ("".join(f"{rank}: ./x(swap+0x1)[0x1]\n" for rank in range(5)), ["swap"] * 5),
    ("[rank3]: step (train.py:4)\n[rank3]: Traceback (most recent call last):\n" * 3, ["step"]),
    ("  wait (a.py:3)\n  close (a.py:9)   <- stuck (for ever)\n  run (a.py:12)  # caller\n", ["wait close run"]),
    ('Thread 0x7F... (idle): "a"\n  put (a.py:3)\nThread 0x7F... (idle): "b"\n  get (a.py:5)\n', ["put", "get"]),
    ("0  libsystem_kernel.dylib  0x32750ba8 **psynch_mutexwait + 24\n1  Shop  0x002d0c08 -[Till sum](Till.m:56)\n",
     ["__psynch_mutexwait -[Till sum]"]),
    ("request7: a receive from rank 4 with tag 14 is still pending\n"
     + "".join(f"/opt/shop/lib/libtill.so({name}+0x1a) [0x14ab09776ad4]\n" for name in "abc"), ["a b c"]),
    ("main\nserve_request\nflush_log\npthread_mutex_lock\n", ["pthread_mutex_lock flush_log serve_request main"]),
    ("   0:     0x55d0c1a4b2f1 - app[e28293b1]::flush\n   1:     0x55d0c1a4b3f1 - app::main::hba297e1bbc5faa8d\n"
     "   2:                0x0 - <unknown>\n", ["app::flush app::main ?"]),
    ("2 @ 0x43a7 0x44b1\n#\t0x4622b8\tsync.(*Mutex).Lock+0x38\t/go/mutex.go:4\n#\t0x4623b8\tmain.run+0x8\t/a.go:9\n",
     ["sync.(*Mutex).Lock main.run"]),
    ("[  +0.000004] [<c0607cfc>] (schedule) from [<c060811c>] (fuse_read+0x40/0xa0 [fuse])\n"
     "[  +0.000004] [<c060811c>] (fuse_read [fuse]) from [<c060821c>] (vfs_read+0x40/0xa0)\n", ["schedule fuse_read"]),
])
def test_readings(text, expected):
    assert outline(read(text)) == expected


@pytest.mark.parametrize("text", ["CUDA_HOME\nNCCL_DEBUG\nLD_PRELOAD\n", "0: ready\n1: done\n2: failed\n"])
def test_other_lists_are_no_stack(text):
    assert hangdiag("-", stdin=text).returncode == 2


@pytest.mark.parametrize("line, file", [
    (r'  File "C:\tools\new\run.py", line 3 in step', "C:/tools/new/run.py"),
    (r'  File "C:\\tools\\new\\run.py", line 3 in step', "C:/tools/new/run.py"),
    (r"  step (torch\nn\train.py:3)", "torch/nn/train.py"),
    (r"  step (my\_train.py:3)", "my_train.py"),
])
def test_windows_path(line, file):
    parsed = read(line + "\n")
    assert frames(parsed, threads(parsed)[0])[0]["file"] == file


def test_utf16_with_half_a_surrogate_pair():
    data = sample("gdb").encode("utf-16")
    assert outline(read(data[:2] + b"\x00\xd8\n\x00" + data[2:] + b"\x00")) == ALL_STACKS["gdb"]


def test_rule_words_in_any_letter_case(tmp_path):
    (tmp_path / "rule.yaml").write_text(
        "format: 1\nrules:\n  - {id: mine, title: T., cause: C., advice: A., verdict: STUCK, confidence: Likely,\n"
        "     match: {stack: churn, source: Text, owner: Unknown}}\n")
    assert verdicts(report("--rules", tmp_path / "rule.yaml", "-", stdin=gdb_stack("churn"))) == [("mine", "likely")]
