"""Waits for things that record no waker. Threads named "can..." are able to end the main thread's wait."""
import asyncio
import collections
import fcntl
import functools
import json
import logging
import logging.handlers
import multiprocessing
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent import futures

results = queue.Queue()
NAP = 600


def spawn(name, target, *arguments):
    threading.Thread(target=target, args=arguments, name=name, daemon=True).start()


def ready():
    print("READY\n", end="", flush=True)


def monitor():
    history = [float(step) for step in range(5000)]
    while history:
        with open("/proc/self/stat") as stat, open(os.devnull, "w") as out:
            out.write(json.dumps({"fields": len(stat.read().split())}))
        logging.getLogger("monitor").info("alive")
        logging.info("alive")
        time.sleep(NAP)


def later(action):
    time.sleep(NAP)
    action()


def publish():
    results.put(1)


def by_global():
    time.sleep(NAP)
    publish()


def by_inner_function():
    time.sleep(NAP)
    (lambda: results.put(1))()


def by_container(box):
    time.sleep(NAP)
    box["queues"][0].pop().put(1)


def by_logging():
    time.sleep(NAP)
    logging.warning("done")


def by_generator(source):
    time.sleep(NAP)
    next(source).put(1)


class Trainer:
    def __init__(self):
        self.batches, self.steps = results, 0

    def report(self):
        time.sleep(NAP)
        print(self.steps)

    def prefetch(self):
        time.sleep(NAP)
        self.deliver()

    def deliver(self):
        self.batches.put(1)


class Producer(threading.Thread):
    def run(self):
        time.sleep(NAP)
        self.sink.put(1)


def nobody():
    spawn("monitor", monitor)
    spawn("reporter", Trainer().report)
    ready()
    results.get()


def many_ways():
    def closure():
        local.put(1)

    local = results
    logging.root.addHandler(logging.handlers.QueueHandler(results))
    producer = Producer(name="can-subclass", daemon=True)
    producer.sink = results
    producer.start()
    spawn("can-global", by_global)
    spawn("can-inner", by_inner_function)
    spawn("can-closure", later, closure)
    spawn("can-partial", later, functools.partial(results.put, 1))
    spawn("can-container", by_container, {"queues": collections.deque([{results}])})
    spawn("can-logging", by_logging)
    spawn("can-generator", by_generator, (each for each in [results]))
    spawn("can-method", Trainer().prefetch)
    spawn("reporter", Trainer().report)
    ready()
    results.get()


def by_evaluation():
    time.sleep(NAP)
    eval("results").put(1)


def unseen():
    spawn("evaluator", by_evaluation)
    ready()
    results.get()


def beyond_bounds():
    spawn("hoarder", by_container, {"queues": [[] for _ in range(5000)] + [results]})
    ready()
    results.get()


def running_future():
    started = threading.Event()
    first, second = (futures.ThreadPoolExecutor(1, name) for name in ("can", "other"))
    second.submit(time.sleep, NAP)
    future = first.submit(lambda: (started.set(), time.sleep(NAP)))
    started.wait()
    ready()
    future.result()


def queued_future():
    pool = futures.ThreadPoolExecutor(2, "can")
    jobs = [pool.submit(time.sleep, NAP) for _ in range(3)]
    spawn("monitor", monitor)
    ready()
    futures.wait(jobs[2:])


def process_executor():
    future = futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")).submit(time.sleep, NAP)
    ready()
    future.result()


def process_pool():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        result = pool.apply_async(time.sleep, [NAP])
        ready()
        result.get()


def child_polled():
    child = subprocess.Popen(["sleep", str(NAP)])
    ready()
    child.wait(NAP)


def file_lock():
    from filelock import FileLock
    fcntl.flock(os.open("cache.lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
    ready()
    FileLock("./cache.lock").acquire(poll_interval=NAP)


def event_loop(sigint, extra):
    async def main():
        if extra == "listener":
            await asyncio.start_server(print, "127.0.0.1", 0)
        if extra == "handler":
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, print)
        ready()
        await asyncio.Event().wait()

    signal.signal(signal.SIGINT, signal.SIG_IGN if sigint == "ignored" else signal.default_int_handler)
    asyncio.run(main())


def download(timeout):
    """The child sends what arrives on standard input."""
    listener = socket.create_server(("127.0.0.1", 0))
    if os.fork() == 0:
        peer = listener.accept()[0]
        while True:
            peer.sendall(os.read(0, 4096) or os._exit(0))
    client = socket.create_connection(listener.getsockname(), float(timeout) or None)
    listener.close()
    ready()
    while client.recv(4096):
        ready()


def loader(pinned):
    import torch

    class Shards(torch.utils.data.Dataset):
        def __len__(self):
            return 8

        def __getitem__(self, index):
            if index == 3:
                time.sleep(NAP)
            return index

    batches = iter(torch.utils.data.DataLoader(Shards(), num_workers=2, multiprocessing_context="fork"))
    if pinned == "pinned":
        # Without an accelerator PyTorch turns pinning off, so this is a thread in the place of its own.
        source, batches._data_queue, batches._pin_memory = batches._data_queue, queue.Queue(), True
        batches._pin_memory_thread = threading.Thread(
            target=lambda: [batches._data_queue.put(each) for each in iter(source.get, None)], daemon=True)
        batches._pin_memory_thread.start()
    for batch in batches:
        if batch == 2:
            ready()


def dask_result():
    from distributed import Client
    future = Client(processes=False, dashboard_address=None).submit(time.sleep, NAP)
    ready()
    future.result()


def ray_get():
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray
    ray.init(address="local", num_cpus=1, include_dashboard=False, object_store_memory=100 << 20,
             _node_ip_address="127.0.0.1")
    never = ray.remote(num_cpus=2)(lambda: 1).remote()
    ready()
    ray.get(never)


globals()[sys.argv[1]](*sys.argv[2:])
