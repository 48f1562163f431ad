"""What headings and callers add to pasted stacks: Go's states, Java's summaries, children, and guessed holders."""
import pytest
from dump_samples import gdb_stack, read, sample
from harness import finding_ids, hangdiag, threads

LOCK = ["__lll_lock_wait", "pthread_mutex_lock"]


def verdicts(parsed):
    return [(finding["id"], finding["confidence"]) for finding in parsed["findings"]]


def screen(text):
    return " ".join(hangdiag("-", stdin=text).stdout.split())


def goroutine(number, state, *functions, condensed=False):
    form = "  main.{}   shelf.go:{}\n" if condensed else "main.{}(0xc00009a000)\n\t/src/shelf.go:{} +0x39\n"
    return f"goroutine {number} [{state}]:\n" + "".join(form.format(name, len(name)) for name in functions) + "\n"


TICKER = goroutine(9, "sleep", "tick")
COUNTS = goroutine(5, "sync.Mutex.Lock, 3 minutes", "(*Shelf).Count", "serve")
RECOUNTS = goroutine(5, "sync.Mutex.Lock", "(*Shelf).Count", "(*Shelf).Add", "serve")


@pytest.mark.parametrize("text, says", [
    (COUNTS + TICKER + goroutine(7, "chan send", "(*Shelf).Close"), "likeliest holder is stack 3 (thread 7)"),
    (RECOUNTS + TICKER, "Its caller main.(*Shelf).Add"),
    (RECOUNTS + goroutine(7, "sleep", "(*Shelf).Save"), "likeliest holder is stack 2 (thread 7)"),
    (RECOUNTS + goroutine(7, "running", "save"), "likeliest holder is stack 2 (thread 7)"),
    (RECOUNTS, "does not show who holds it"),
    (goroutine(5, "sync.Mutex.Lock", "(*Shelf).Count", "notify", "(*Shelf).Add"), "Its caller main.(*Shelf).Add"),
    (goroutine(5, "sync.Mutex.Lock", "count", "(*Till).Sell", "add"), "does not show who holds it"),
], ids=["same-class", "own-caller", "sleeper-in-class", "busy", "alone", "came-back", "same-package"])
def test_holder_of_a_go_mutex(text, says):
    assert verdicts(read(text)) == [("lock-wait", "possible")] and says in screen(text)


@pytest.mark.parametrize("condensed", [False, True])
def test_goroutine_state_is_its_wait(condensed):
    reader = goroutine(5, "sync.RWMutex.RLock, 2 minutes", "(*Shelf).Count", "(*Shelf).Report", condensed=condensed)
    parsed = read(reader + goroutine(6, "sync.RWMutex.Lock", "(*Shelf).Restock", condensed=condensed))
    assert [each["wait"]["kind"] for each in threads(parsed)] == ["rwlock-read", "rwlock-write"]
    assert verdicts(parsed) == [("go-rwmutex-reread", "possible")]


def test_go_server_at_rest_gets_no_finding():
    text = goroutine(1, "select, 50 minutes", "serve", "main") + goroutine(4, "chan receive, 50 minutes", "work")
    assert read(text + TICKER)["findings"] == []


def test_log_line_is_no_condensed_go_frame():
    assert hangdiag("-", stdin="shelf.restocked  shelf.go:41\nshelf.counted  shelf.go:52\n").returncode == 2


@pytest.mark.parametrize("form", ["monitor 0x10{0} (object 0x20{0}, a shop.Shelf)",
                                  "Monitor@0x10{0} (Object@0x20{0}, a shop/Shelf)"])
def test_java_summary_without_stacks_names_its_threads(form):
    parsed = read("Found one Java-level deadlock:\n=====\n" + "".join(
        f'"t{me}":\n  waiting to lock {form.format(me)},\n  which is held by "t{3 - me}"\n' for me in (1, 2)))
    assert [each["name"] for each in threads(parsed)] == ["t1", "t2"]
    assert verdicts(parsed) == [("lock-cycle", "proved")]


def initialiser(tid, own, wanted=None):
    wait = f"\t- waiting on the Class initialization monitor for shop.{wanted}\n" if wanted else ""
    return f'"t{tid}" #{tid} prio=5 nid=0x{tid} runnable\n\tat shop.{own}.<clinit>({own}.java:3)\n{wait}\n'


def test_java_classes_that_initialise_each_other():
    cycle = initialiser(1, "Till", "Shelf") + initialiser(2, "Shelf", "Till")
    assert [confidence for _, confidence in verdicts(read(cycle))] == ["likely"] and "Java class" in screen(cycle)
    passing = initialiser(1, "Till", "Shelf") + initialiser(2, "Shelf")
    assert [confidence for _, confidence in verdicts(read(passing))] == ["possible"]


def test_whole_java_stack_is_not_called_cut():
    main = sample("jstack").partition('"main"')[2].partition("\n\n")[0]
    assert "outer frames are missing" not in screen('"main"' + main + "\n")


@pytest.mark.parametrize("parent, child", [("Parent:", "Child:"),
                                           ("The stack of the parent process", "And the child process has this trace")])
def test_parent_does_not_hold_the_lock_of_its_child(parent, child):
    text = f"{parent}\n{gdb_stack('read', 'Journal::sync')}\n{child}\n{gdb_stack(*LOCK, 'Journal::add')}"
    assert verdicts(read(text)) == [("lock-held-across-fork", "possible")]
    assert finding_ids(read(text.replace(child, "reaped child process 12"))) == ["lock-wait"]


def test_child_at_an_openmp_barrier_may_be_healthy():
    text = "Child:\n" + gdb_stack("futex_wait", "gomp_team_barrier_wait_end", "gomp_team_end", "blur", "main")
    assert verdicts(read(text)) == [("openmp-after-fork", "possible")]


def test_line_under_the_first_frame_of_py_bt_names_the_lock():
    frames = ['  File "shelf.py", line 5, in add\n    with self._lock:\n', '  File "a.py", line 9, in run\n    add()\n']
    assert "waits for self._lock" in screen("Traceback (most recent call first):\n" + "".join(frames))
    assert read("Traceback (most recent call first):\n" + "".join(frames[::-1]))["findings"] == []


@pytest.mark.parametrize("state, blocked", [("idle", True), ("active", False)])
def test_idle_python_thread_is_in_a_native_call(state, blocked):
    text = f'Thread 11 ({state}): "MainThread"\n    debit (bank.py:7)\n'
    assert ("is blocked in a native call" in screen(text)) == blocked


def test_headings_above_one_stack_each_have_it():
    def ranks(call, *tids):
        return ("".join(f'Thread {tid} (active): "MainThread"\n' for tid in tids)
                + f"    {call} (torch/distributed/distributed_c10d.py:9)\n    <module> (train.py:4)\n")
    parsed = read(ranks("barrier", 21, 22, 23) + 'Thread 30 (idle)\n' + ranks("broadcast", 24))
    assert sorted(each["tid"] for each in threads(parsed)) == [21, 22, 23, 24]
    assert parsed["findings"][0]["threads"][0]["tid"] == 24


def batch_gdb(pid, threaded, *functions):
    """As `gdb -batch -p PID` prints it, with no line that names the process before its stacks."""
    helper = f"\nThread 2 (Thread 0x7f2{pid} (LWP {pid + 50})):\n" + gdb_stack("poll", "event_base_loop", "clone")
    heading = f"{helper}\nThread 1 (Thread 0x7f1{pid} (LWP {pid})):\n" if threaded else ""
    return (f"0x00007f00000a1017 in {functions[0]} () from /lib/libx.so\n{heading}{gdb_stack(*functions)}"
            f"[Inferior 1 (process {pid}) detached]\n")


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize("late", [0, 1, 2])
def test_batch_gdb_of_each_rank_in_turn(threaded, late):
    stacks = [["sched_yield", "PMPI_Allreduce", "main"]] * 3
    stacks[late] = ["read", "load", "main"]
    text = "".join(batch_gdb(100 + rank, threaded, *stack) for rank, stack in enumerate(stacks))
    parsed = read(text)
    assert [len(each["threads"]) for each in parsed["processes"]] == [1 + threaded] * 3
    assert finding_ids(parsed) == ["odd-rank"] and "has not reached them" in screen(text)
    assert "in load" in screen(text).partition("Next:")[0]


def test_batch_gdb_of_one_process_twice():
    text = batch_gdb(100, True, "read", "load", "main") + batch_gdb(100, True, "write", "save", "main")
    assert [len(each["threads"]) for each in read(text)["processes"]] == [2]


def test_listed_thread_is_not_named_after_its_lock():
    row = '* 1    Thread 0x7f10 (LWP 41) "shop" __lll_lock_wait (futex=0x55c0 <shelf_lock>) at lowlevellock.c:52\n'
    assert [each["name"] for each in threads(read(row))] == ["shop"]


@pytest.mark.parametrize("inner, finding", [("__enter__", "lock-wait"), ("wait", "result-wait")])
def test_queue_waits_for_its_lock_or_for_room(inner, finding):
    text = f'Thread 11 (idle): "MainThread"\n  {inner} (threading.py:264)\n  put (queue.py:133)\n  log (app.py:3)\n'
    assert finding_ids(read(text)) == [finding]
