"""Hangs of multiprocessing, pools, queues and subprocesses, and their healthy look-alikes: one for each mode."""
import concurrent.futures
import multiprocessing
import os
import pathlib
import queue
import subprocess
import sys
import threading
import time

FOREVER = 1e6
forking = multiprocessing.get_context("fork")


def ready():
    print("READY\n", end="", flush=True)


def start(kind, function, *arguments):
    runner = kind(target=function, args=arguments, name=function.__name__, daemon=True)
    runner.start()
    return runner


class Unreadable(Exception):
    def __init__(self, code, text):
        super().__init__(text)


def fail_unreadably(_):
    raise Unreadable(500, "no such shard")


def fail(*_):
    raise KeyError("shard")


def nap(*_):
    time.sleep(FOREVER)


def result_thread_died():
    pool = forking.Pool(2)
    result = pool.apply_async(fail_unreadably, (1,))
    pool._result_handler.join()
    ready()
    result.get()


def results_after_with():
    with forking.Pool(2) as pool:
        results = pool.imap(nap, range(2))
    ready()
    next(results)


def slow_callback():
    result = forking.Pool(2).apply_async(abs, (1,), callback=lambda _: (ready(), nap()))
    result.get()


def pool_in_import(kind):
    use = {"pool": "get_context('fork').Pool(2).apply(square, (2,))",
           "executor": "ProcessPoolExecutor(2, get_context('fork')).submit(square, 2).result()"}[kind]
    pathlib.Path("tables.py").write_text("from concurrent.futures import ProcessPoolExecutor\n"
                                         "from multiprocessing import get_context\n"
                                         f"def square(x): return x * x\nprint('READY', flush=True)\n{use}\n")
    sys.path.insert(0, os.getcwd())
    __import__("tables")


def first_of_futures():
    executor = concurrent.futures.ProcessPoolExecutor(3, forking)
    futures = [executor.submit(abs, 1), executor.submit(nap)]
    futures[0].result()
    ready()
    list(concurrent.futures.as_completed(futures))


def consume(items, how):
    while True:
        if items.get() != 1:
            items.task_done()
        elif how == "slow":
            nap()
        elif how == "later":
            threading.Timer(FOREVER, items.task_done).start()


def joined_queue(kind, how):
    items = queue.Queue() if kind == "threads" else forking.JoinableQueue()
    for _ in range(2):
        start(threading.Thread if kind == "threads" else forking.Process, consume, items, how)
    for item in range(4):
        items.put(item)
    ready()
    items.join()


def drain(items):
    for _ in iter(items.get, None):
        pass


def end_marks(how):
    items = forking.Queue()
    consumers = [start(forking.Process, drain, items) for _ in range(2)]
    if how == "to_come":
        start(forking.Process, nap, items)
    ready()
    consumers[0].join()


def hold(lock, held):
    with lock:
        held.set()
        nap()


def killed_child(who):
    lock, held = forking.Lock(), forking.Event()
    holder, other = start(forking.Process, hold, lock, held), start(forking.Process, nap)
    held.wait()
    victim = holder if who == "holder" else other
    victim.kill()
    victim.join()
    ready()
    with lock:
        pass


def failed_sibling():
    barrier = forking.Barrier(2)
    children = [start(forking.Process, barrier.wait), start(forking.Process, fail)]
    children[1].join()
    ready()
    children[0].join()


def manager_queue(producer):
    results, pool = forking.Manager().Queue(), forking.Pool(1)
    job = pool.apply_async(globals()[producer], (results,))
    if producer == "fail":
        job.wait()
    ready()
    results.get()


def joined_consumer(producer):
    items = queue.Queue()
    threads = [start(threading.Thread, drain, items), start(threading.Thread, globals()[producer], items)]
    if producer == "fail":
        threads[1].join()
    ready()
    threads[0].join()


def short_lived_workers(reason):
    pool = forking.Pool(1, os._exit, [1]) if reason == "initializer" else forking.Pool(1, maxtasksperchild=1)
    ready()
    pool.map(time.sleep, [0.02] * 10000, 1)


def shell(command):
    ready()
    subprocess.check_output(command, shell=True)


globals()[sys.argv[1]](*sys.argv[2:])
