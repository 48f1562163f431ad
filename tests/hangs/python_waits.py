"""A healthy process with one thread in each kind of wait, named after its function. Runs on 3.8 and later."""
import asyncio
import concurrent.futures
import contextlib
import ctypes
import importlib
import multiprocessing
import os
import queue
import select
import subprocess
import sys
import threading
import time

sys.path.insert(0, os.getcwd())
threading.stack_size(256 << 10)  # keeps a core file small
extension = ctypes.CDLL(sys.argv[1])
never = threading.Event()
global_lock, signal_lock, stale_lock = threading.Lock(), threading.Lock(), threading.Lock()
explicit_lock, wrapped_lock, returned_lock = threading.Lock(), threading.Lock(), threading.Lock()
reentrant_lock = threading.RLock()
shard_locks = {"eu": [threading.Lock(), threading.Lock()]}
changed, busy_condition = threading.Condition(threading.Lock()), threading.Condition(threading.Lock())
process_lock, process_event = multiprocessing.Lock(), multiprocessing.Event()
holding = threading.Semaphore(0)
log_reader, log_writer = os.pipe()
log = open(log_writer, "wb")
threads = {}


def in_thread(function):
    threads[function.__name__] = threading.Thread(target=function, name=function.__name__, daemon=True)
    threads[function.__name__].start()


def hold():
    holding.release()
    never.wait()


class Account:
    def __init__(self):
        self._lock = threading.Lock()

    def withdraw(self):
        with self._lock:
            pass


class Slotted:
    __slots__ = ("guard",)


account, slotted = Account(), Slotted()
slotted.guard = threading.Lock()


def make_closure_users():
    closure_lock = threading.Lock()
    closure_lock.acquire()

    @in_thread
    def closure():
        with closure_lock:
            pass


@contextlib.contextmanager
def transaction():
    with wrapped_lock:
        yield


@in_thread
def holder():
    with global_lock, reentrant_lock, account._lock, shard_locks["eu"][1], slotted.guard:
        returned_lock.acquire()
        returned_lock.release()
        explicit_lock.acquire()
        try:
            for _ in range(1):
                with busy_condition, process_lock, transaction():
                    hold()
        finally:
            explicit_lock.release()
            returned_lock.release()


@in_thread
def former_holder():
    """Leaves the lock's __exit__ in a slot above the top of its value stack."""
    with threading.Lock(), threading.Lock(), threading.Lock(), threading.Lock(), stale_lock:
        pass
    hold()


@in_thread
def importer():
    with open("slow_module.py", "w") as module:
        module.write("import __main__\n__main__.hold()\n")
    importlib.invalidate_caches()
    importlib.import_module("slow_module")


@in_thread
def condition():
    with changed:
        holding.release()
        changed.wait()


for _ in range(4):
    holding.acquire()
for lock in signal_lock, stale_lock, returned_lock, changed:
    lock.acquire()
del lock
make_closure_users()


@in_thread
def plain():
    with global_lock:
        pass


@in_thread
def timed():
    global_lock.acquire(timeout=1000)


@in_thread
def reentrant():
    reentrant_lock.acquire()


@in_thread
def attribute():
    account.withdraw()


@in_thread
def element():
    shard_locks["eu"][1].acquire()


@in_thread
def slot():
    slotted.guard.acquire()


@in_thread
def signalled():
    signal_lock.acquire()


@in_thread
def explicit():
    explicit_lock.acquire()


@in_thread
def returned():
    returned_lock.acquire()


@in_thread
def wrapped():
    wrapped_lock.acquire()


@in_thread
def stale():
    stale_lock.acquire()


@in_thread
def condition_entry():
    with busy_condition:
        pass


@in_thread
def released_condition_entry():
    with changed:
        pass


@in_thread
def second_importer():
    importlib.import_module("slow_module")


@in_thread
def join():
    threads["holder"].join()


@in_thread
def timed_join():
    threads["holder"].join(1000)


@in_thread
def queue_get():
    jobs = queue.Queue()
    jobs.get()


@in_thread
def timed_queue_put():
    results = queue.Queue(1)
    results.put(1)
    results.put(2, timeout=1000)


@in_thread
def simple_queue():
    events = queue.SimpleQueue()
    events.get()


@in_thread
def semaphore():
    permits = threading.Semaphore(0)
    permits.acquire()


@in_thread
def barrier():
    start_line = threading.Barrier(2)
    start_line.wait()


@in_thread
def future():
    answer = concurrent.futures.Future()
    answer.result()


@in_thread
def child():
    subprocess.Popen(["sleep", "1000"]).wait()


@in_thread
def first_writer():
    log.write(bytes(2 << 20))


select.select([log_reader], [], [])


@in_thread
def second_writer():
    log.flush()


@in_thread
def process_queue():
    multiprocessing.Queue().get()


@in_thread
def process_lock_entry():
    with process_lock:
        pass


@in_thread
def process_event_wait():
    process_event.wait()


@in_thread
def event_loop():
    asyncio.run(asyncio.sleep(1000))


def größe():
    yield sorted([1],
                 key=lambda _:
                 time.sleep(1000))


@in_thread
def layered():
    class Built:
        def __init__(self):
            list(größe())

    extension.call_back(ctypes.CFUNCTYPE(None)(lambda: Built() and None))


print("READY\n", end="", flush=True)
never.wait()
