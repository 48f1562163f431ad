"""Python programs that hang, and healthy ones that look alike: MODE [python_extension.c's library]."""
import _imp
import concurrent.futures
import ctypes
import hashlib
import itertools
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time

stopping = False
total = 0


def ready():
    os.write(1, b"READY\n")


def spawn(target, *arguments):
    thread = threading.Thread(target=target, args=arguments, name=target.__name__)
    thread.start()
    return thread


def cross(cache_lock, index_lock):
    both = threading.Barrier(2, action=ready)

    def evict():
        with cache_lock:
            both.wait()
            with index_lock:
                pass

    def reindex():
        with index_lock:
            both.wait()
            with cache_lock:
                pass

    spawn(evict)
    spawn(reindex).join()


def lock_cycle():
    cross(threading.Lock(), threading.Lock())


def rlock_cycle():
    cross(threading.RLock(), threading.RLock())


class Account:
    def __init__(self):
        self.lock = threading.RLock()


def transfer(source, target, both):
    with source.lock:
        both.wait()
        with target.lock:
            pass


savings, checking = Account(), Account()


def transfer_cycle():
    both = threading.Barrier(2, action=ready)
    spawn(transfer, savings, checking, both)
    transfer(checking, savings, both)


def process_lock_cycle():
    context = multiprocessing.get_context("fork")
    cache_lock, index_lock, both = context.Lock(), context.Lock(), context.Barrier(2, action=ready)

    def evict():
        with cache_lock:
            both.wait()
            with index_lock:
                pass

    context.Process(target=evict).start()
    with index_lock:
        both.wait()
        with cache_lock:
            pass


def process_joined_before_its_queue_is_read():
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    producer = context.Process(target=lambda: (results.put(bytes(2 << 20)), ready()))
    producer.start()
    producer.join()


def lock_reentered():
    cache_lock = threading.Lock()
    with cache_lock:
        ready()
        with cache_lock:
            pass


def rlock_owner_ended():
    cache_lock = threading.RLock()
    spawn(cache_lock.acquire).join()
    ready()
    cache_lock.acquire()


def rlock_over_fork():
    cache_lock, holding = threading.RLock(), threading.Event()

    def refresh():
        with cache_lock:
            holding.set()
            time.sleep(1000)

    spawn(refresh)
    holding.wait()
    if os.fork() == 0:
        ready()
        cache_lock.acquire()
    os.wait()


def rlock_owner_has_an_heir():
    """The second thread gets the stack, and so the ident, of the first."""
    cache_lock = threading.RLock()
    first = spawn(cache_lock.acquire)
    first.join()
    while os.path.exists(f"/proc/self/task/{first.native_id}"):
        time.sleep(0.01)
    assert spawn(time.sleep, 1000).ident == first.ident
    ready()
    cache_lock.acquire()


def rlock_taken_by_a_helper():
    cache_lock, holding = threading.RLock(), threading.Event()

    def take():
        cache_lock.acquire()

    def refresh():
        take()
        holding.set()
        time.sleep(1000)
        cache_lock.release()

    spawn(refresh)
    holding.wait()
    ready()
    cache_lock.acquire()


def join_cycle():
    spawn(threading.current_thread().join)
    ready()
    threading.enumerate()[1].join()


def gil_cycle():
    released, held = ctypes.CDLL(sys.argv[2]), ctypes.PyDLL(sys.argv[2])

    def notify():
        released.registry_notify(ctypes.CFUNCTYPE(None)(lambda: None))

    spawn(notify)
    released.registry_await_notifier()
    held.registry_count()


def pipe_full():
    child = subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE)
    ready()
    child.wait()


def pool_starved():
    pool = concurrent.futures.ThreadPoolExecutor(1)
    outer = pool.submit(lambda: pool.submit(print).result())
    ready()
    outer.result()


def resize(image):
    if image == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(image)


def start_pool_that_loses_a_worker(images):
    pool = multiprocessing.get_context("fork").Pool(2)
    workers = set(multiprocessing.active_children())
    result = pool.map_async(resize, images)
    while not set(multiprocessing.active_children()) - workers:
        time.sleep(0.01)
    ready()
    result.get()


def pool_worker_killed():
    start_pool_that_loses_a_worker([0])


def pool_still_busy():
    start_pool_that_loses_a_worker([1000, 0])


def producer_killed():
    context = multiprocessing.get_context("fork")
    results, producer = context.Queue(), context.Process(target=resize, args=(0,))
    producer.start()
    os.waitid(os.P_PID, producer.pid, os.WEXITED | os.WNOWAIT)
    ready()
    results.get()


def exit_join():
    spawn(threading.Event().wait)
    ready()


def flag_spin():
    ready()
    while not stopping:
        pass


def flag_poll():
    ready()
    while not stopping:
        time.sleep(0.02)


def child_poll():
    child = subprocess.Popen(["sleep", "1000"])
    ready()
    child.wait(1000)


def global_import_lock():
    spawn(_imp.acquire_lock).join()
    ready()
    _imp.acquire_lock()


def event_poll():
    done = threading.Event()
    ready()
    while not done.wait(0.02):
        pass


def lock_with_alarm():
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    signal.alarm(1000)
    rlock_owner_ended()


def lock_as_signal():
    done = threading.Lock()
    done.acquire()
    threading.Timer(1000, done.release).start()
    ready()
    done.acquire()


def lock_contended():
    first, second = threading.RLock(), threading.Lock()

    def work():
        for _ in itertools.count():
            with first, second:
                time.sleep(0.001)

    for _ in range(3):
        spawn(work)
    ready()


def gil_held_by_worker():
    spawn(flag_poll_quietly)
    ctypes.PyDLL(sys.argv[2]).crunch()


def flag_poll_quietly():
    while not stopping:
        time.sleep(0.001)


def count_local():
    value = 0.5
    ready()
    while True: value = 3.9 * value * (1 - value)  # noqa: E701


def count_global():
    global total
    ready()
    while True: total += 1  # noqa: E701


def count_attribute():
    class State:
        pass

    state = State()
    state.counts = {"steps": 0}
    ready()
    while True: state.counts["steps"] += 1  # noqa: E701


def count_iterator():
    ready()
    for _ in itertools.repeat(None, 10 ** 15): pass  # noqa: E701


def count_between_sleeps():
    ready()
    for _ in itertools.count():
        time.sleep(0.02)


def until_deadline():
    deadline = time.monotonic() + 1000
    ready()
    while time.monotonic() < deadline:
        pass


def until_lucky():
    ready()
    while random.random() < 2:
        pass


def feed_hash():
    digest = hashlib.sha256()
    ready()
    while True:
        digest.update(b"")


def long_builtin():
    ready()
    sum(range(10 ** 15))


def churn():
    def descend(depth):
        return sum(descend(depth - 1) for _ in range(2)) if depth else 1

    ready()
    descend(60)


globals()[sys.argv[1]]()
