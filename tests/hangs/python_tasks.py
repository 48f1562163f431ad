"""Hangs of asyncio tasks and of pools, and healthy programs that look like them: python_tasks.py MODE [FLAVOUR]."""
import asyncio
import contextlib
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from concurrent import futures
from multiprocessing.pool import ThreadPool

NAP = 1000
kept = []


def ready():
    print("READY\n", end="", flush=True)


def spawn(coroutine, name):
    kept.append(asyncio.get_running_loop().create_task(coroutine, name=name))
    return kept[-1]


async def ready_when_settled():
    for _ in range(20):
        await asyncio.sleep(0)
    ready()


async def heartbeat():
    while True:
        await asyncio.sleep(0.1)


async def listen(handler=print):
    kept.append(await asyncio.start_server(handler, "127.0.0.1", 0))
    return kept[-1].sockets[0].getsockname()


async def take_both(first, second):
    async with first:
        await asyncio.sleep(0)
        async with second:
            pass


async def cycle():
    spawn(heartbeat(), "heartbeat")
    spawn(ready_when_settled(), "ready")
    index, store = asyncio.Lock(), asyncio.Lock()
    await asyncio.gather(spawn(take_both(index, store), "writer"), spawn(take_both(store, index), "reader"))


async def cycle_in_server():
    await listen()
    index, store = asyncio.Lock(), asyncio.Lock()
    spawn(take_both(index, store), "writer")
    spawn(take_both(store, index), "reader")
    await ready_when_settled()
    await asyncio.Event().wait()


async def cycle_with_timeout():
    spawn(ready_when_settled(), "ready")
    index, store = asyncio.Lock(), asyncio.Lock()
    await asyncio.wait_for(asyncio.gather(take_both(index, store), take_both(store, index)), 20)


async def cycle_cancelled_by_timer():
    spawn(ready_when_settled(), "ready")
    index, store = asyncio.Lock(), asyncio.Lock()
    asyncio.get_running_loop().call_later(20, asyncio.current_task().cancel)
    await asyncio.gather(take_both(index, store), take_both(store, index))


async def cycle_in_timed_group():
    spawn(ready_when_settled(), "ready")
    index, store = asyncio.Lock(), asyncio.Lock()
    async with asyncio.timeout(20), asyncio.TaskGroup() as group:
        group.create_task(take_both(index, store))
        group.create_task(take_both(store, index))
        await asyncio.Event().wait()


async def cycle_of_python_tasks():
    loop = asyncio.get_running_loop()
    loop.set_task_factory(lambda loop, coroutine: asyncio.tasks._PyTask(coroutine, loop=loop))
    loop.create_future = lambda: asyncio.futures._PyFuture(loop=loop)
    await cycle()


async def acquire_both(first, second):
    await first.acquire()
    await asyncio.sleep(0)
    await second.acquire()
    second.release()
    first.release()


@contextlib.asynccontextmanager
async def locked(lock):
    async with lock:
        yield


async def take_both_through_generators(first, second):
    await take_both(locked(first), locked(second))


async def cycle_of_two_styles():
    spawn(ready_when_settled(), "ready")
    index, store = asyncio.Lock(), asyncio.Lock()
    await asyncio.gather(spawn(acquire_both(index, store), "writer"),
                         spawn(take_both_through_generators(store, index), "reader"))


async def cycle_of_anyio():
    import anyio
    spawn(heartbeat(), "heartbeat")
    spawn(ready_when_settled(), "ready")
    index, store = anyio.Lock(), anyio.Lock()
    async with anyio.create_task_group() as group:
        group.start_soon(take_both, index, store, name="writer")
        group.start_soon(take_both, store, index, name="reader")


async def leaked_lock():
    lock = asyncio.Lock()
    await lock.acquire()
    ready()
    await hold(lock)


async def thread_lock_across_await():
    lock = threading.Lock()

    async def update():
        with lock:
            await asyncio.sleep(NAP)

    spawn(update(), "holder")
    await ready_when_settled()
    await update()


async def relock():
    lock = asyncio.Lock()
    ready()
    await take_both(lock, lock)


async def consume(rows):
    while True:
        row = await rows.get()
        row["price"]
        rows.task_done()


async def dead_consumer(beating=False):
    rows = asyncio.Queue()
    consumer = asyncio.get_running_loop().create_task(consume(rows), name="consumer")
    if beating:
        spawn(heartbeat(), "heartbeat")
    rows.put_nowait({})
    await ready_when_settled()
    await rows.join()
    consumer.cancel()


async def dead_consumer_beating():
    await dead_consumer(True)


async def dead_consumer_with_handler():
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, sys.exit)
    await dead_consumer()


async def no_producer():
    results = asyncio.Queue()
    ready()
    await results.get()


async def idle_consumers():
    rows = asyncio.Queue()
    spawn(ready_when_settled(), "ready")
    consumers = [consume(rows) for _ in range(3)]
    del rows
    await asyncio.gather(*consumers)


async def failed_in_clean_up():
    rows = asyncio.Queue()
    rows.put_nowait(1)
    try:
        raise ValueError("corrupt sample")
    finally:
        ready()
        await rows.join()


async def polled_file():
    ready()
    while not os.path.exists("shard.done"):
        await asyncio.sleep(NAP)


async def count_beats():
    for beat in range(1000, 100000):
        await asyncio.sleep(0.05)


def gather_without_task():
    loop = asyncio.new_event_loop()
    kept.append(loop.create_task(count_beats()))
    loop.run_until_complete(asyncio.gather(loop.create_task(no_producer())))


def in_background_loop(coroutine):
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    asyncio.run_coroutine_threadsafe(coroutine, loop).result()


def no_producer_in_background():
    in_background_loop(no_producer())


def light_work_in_background():
    in_background_loop(light_work())


async def starved_default_executor():
    loop = asyncio.get_running_loop()
    loop.set_default_executor(futures.ThreadPoolExecutor(1))

    def load_whole():
        result = asyncio.run_coroutine_threadsafe(asyncio.to_thread(load_part), loop)
        ready()
        result.result()

    await asyncio.to_thread(load_whole)


async def server_with_forked_workers():
    await listen()
    pool = futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
    await asyncio.get_running_loop().run_in_executor(pool, abs, 1)
    ready()
    await asyncio.Event().wait()


async def self_call():
    address = await listen()
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    connection = socket.create_connection(address)
    ready()
    connection.recv(1)


async def own_future():
    result = asyncio.run_coroutine_threadsafe(asyncio.sleep(0), asyncio.get_running_loop())
    ready()
    result.result()


async def blocking_sleep():
    spawn(heartbeat(), "heartbeat")
    await ready_when_settled()
    time.sleep(NAP)


async def slow_server():
    listener = socket.create_server(("127.0.0.1", 0))
    reader, writer = await asyncio.open_connection(*listener.getsockname())
    if os.fork() == 0:
        connection, _ = listener.accept()
        while connection.send(b"x"):
            time.sleep(0.05)
    ready()
    await reader.readline()


async def silent_server():
    spawn(count_beats(), "heartbeat")
    listener = socket.create_server(("127.0.0.1", 0))
    reader, writer = await asyncio.open_connection(*listener.getsockname())
    ready()
    await reader.read(1)


async def log_heartbeat():
    while True:
        print("alive", flush=True)
        await asyncio.sleep(0.2)


async def silent_server_logging():
    spawn(log_heartbeat(), "log")
    await silent_server()


async def silent_library_logging():
    import httpx
    listener = socket.create_server(("127.0.0.1", 0))
    async with httpx.AsyncClient(timeout=None, trust_env=False) as client:
        ready()
        spawn(log_heartbeat(), "log")
        await client.get(f"http://127.0.0.1:{listener.getsockname()[1]}/shard?token=secret")


async def put_and_block(queues):
    queues.pop().put_nowait(1)
    ready()
    time.sleep(NAP)


async def woken_but_blocked():
    """The top task has its result, which nobody else can reach any more, and only lacks its turn."""
    results = asyncio.Queue()
    spawn(put_and_block([results]), "producer")
    await results.get()


async def hold(lock):
    async with lock:
        await asyncio.sleep(NAP)


async def await_condition(condition):
    async with condition:
        await condition.wait()


async def numbers(event):
    await event.wait()
    yield 1


async def iterate(event):
    async for _ in numbers(event):
        pass


async def follow(awaitable):
    await awaitable


async def in_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(asyncio.sleep(NAP), name="member")


async def every_wait():
    """An idle server with a task in each kind of wait."""
    lock, full = asyncio.Lock(), asyncio.Queue(1)
    full.put_nowait(0)
    reader, writer = await asyncio.open_connection(*await listen(lambda *ends: kept.append(ends)))
    holder = spawn(hold(lock), "holder")
    waits = {"lock": hold(lock), "semaphore": hold(asyncio.Semaphore(0)), "get": consume(asyncio.Queue()),
             "condition": await_condition(asyncio.Condition()), "put": full.put(1), "task": follow(holder),
             "generator": iterate(asyncio.Event()), "future": follow(asyncio.Future()), "socket": reader.read(1),
             "gather": follow(asyncio.gather(holder)), "wait": asyncio.wait([holder]),
             "timed": asyncio.wait_for(asyncio.Event().wait(), NAP)}
    for name, coroutine in waits.items():
        spawn(coroutine, name)
    if sys.version_info >= (3, 11):
        spawn(in_group(), "group")
    await asyncio.sleep(0.05)
    print(len(asyncio.all_tasks()), file=open("count", "w", buffering=1))
    ready()
    await asyncio.Event().wait()


async def fed_by_timer():
    results = asyncio.Queue()
    asyncio.get_running_loop().call_later(NAP, results.put_nowait, 1)
    ready()
    await results.get()


async def fed_by_thread():
    results, loop = asyncio.Queue(), asyncio.get_running_loop()

    def feed():
        time.sleep(NAP)
        loop.call_soon_threadsafe(results.put_nowait, 1)

    threading.Thread(target=feed, daemon=True).start()
    ready()
    await results.get()


async def fed_by_client():
    requests = asyncio.Queue()
    await listen(lambda _, writer: requests.put_nowait(writer))
    ready()
    await requests.get()


async def in_executor():
    work = asyncio.get_running_loop().run_in_executor(None, time.sleep, NAP)
    ready()
    await work


async def step_slowly():
    for step in range(1000, 1030 if "brief" in sys.argv else 100000):
        await asyncio.sleep(0.1)


async def light_work():
    ready()
    await asyncio.gather(step_slowly())


async def background_work():
    spawn(step_slowly(), "worker").add_done_callback(lambda _: os._exit(0))
    ready()
    await asyncio.Event().wait()


async def consume_slowly(rows):
    while True:
        row = await rows.get()
        await asyncio.sleep(0.1, row)
        rows.task_done()


async def survivor():
    """One consumer has died, and the other does the work."""
    rows = asyncio.Queue()
    for row in range(10000):
        rows.put_nowait(row)
    spawn(consume(rows), "dead")
    spawn(consume_slowly(rows), "alive")
    await ready_when_settled()
    await rows.join()


def load_part():
    return 1


def nested(workers, submit, wait):
    everyone = threading.Barrier(workers + 1)

    def load_whole():
        everyone.wait()
        wait(submit(load_part))

    threading.Thread(target=time.sleep, args=[NAP], daemon=True).start()
    results = [submit(load_whole) for _ in range(workers)]
    everyone.wait()
    ready()
    wait(results[0])


def starved_executor():
    nested(2, futures.ThreadPoolExecutor(2).submit, lambda future: future.result())


def starved_executor_wait():
    nested(2, futures.ThreadPoolExecutor(2).submit, lambda future: futures.wait([future]))


def starved_thread_pool():
    nested(2, ThreadPool(2).apply_async, lambda result: result.get())


def executor_with_busy_worker():
    pool = futures.ThreadPoolExecutor(2)
    pool.submit(time.sleep, NAP)
    nested(1, pool.submit, lambda future: future.result())


async def await_model(loaded):
    def wait_for_model():
        ready()
        loaded.wait()

    await asyncio.to_thread(wait_for_model)


async def worker_beside_heartbeat():
    spawn(log_heartbeat(), "log")
    await await_model(threading.Event())


async def worker_beside_loader():
    async def load(loaded):
        for part in range(NAP * 10):
            await asyncio.sleep(0.1)
        loaded.set()

    loaded = threading.Event()
    spawn(load(loaded), "load")
    await await_model(loaded)


async def worker_outlives_run():
    asyncio.get_running_loop().run_in_executor(None, threading.Event().wait)
    ready()


async def cancel_swallowed():
    async def poll():
        while True:
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.sleep(NAP)

    spawn(poll(), "poll")
    await ready_when_settled()


async def set_by_thread():
    results, loop = asyncio.Queue(), asyncio.get_running_loop()

    def feed():
        while sys._current_frames()[threading.main_thread().ident].f_code.co_name != "select" or loop._ready:
            time.sleep(0.01)
        results.put_nowait(1)
        ready()

    loop.call_soon(threading.Thread(target=feed).start)
    await results.get()


async def task_done_skipped():
    async def skip(rows):
        while True:
            await rows.get()

    rows = asyncio.Queue()
    rows.put_nowait(1)
    spawn(skip(rows), "skip")
    await ready_when_settled()
    await rows.join()


async def unread_by_peer():
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    await listen()
    _, writer = await asyncio.open_connection(*listener.getsockname())
    writer.write(bytes(16 << 20))
    ready()
    await writer.drain()


async def in_process_pool():
    pool = futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
    result = asyncio.get_running_loop().run_in_executor(pool, time.sleep, NAP)
    ready()
    await result


async def start_noisy_child():
    return await asyncio.create_subprocess_exec("sh", "-c", f"head -c 1000000 /dev/zero >&2; exec sleep {NAP}",
                                                stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.PIPE)


async def stderr_unread():
    child = await start_noisy_child()
    ready()
    await child.stdout.readline()


async def stderr_read():
    child = await start_noisy_child()
    spawn(child.stderr.read(), "errors")
    ready()
    await child.stdout.readline()


async def stderr_read_slowly():
    async def log(errors):
        while await errors.read(1):
            await asyncio.sleep(NAP)

    child = await start_noisy_child()
    spawn(log(child.stderr), "errors")
    ready()
    await child.wait()


async def timeout_swallowed():
    async def retry():
        while True:
            with contextlib.suppress(BaseException):
                await asyncio.sleep(NAP)
            ready()

    await asyncio.wait_for(retry(), 0.01)


async def ask_own_server(answer):
    async def serve(reader, writer):
        while await reader.readline():
            await answer(writer)

    reader, writer = await asyncio.open_connection(*await listen(serve))
    writer.write(b"ping\n")
    await ready_when_settled()
    await reader.readline()


def reply_lacks_newline():
    async def answer(writer):
        writer.write(b"pong")

    return ask_own_server(answer)


def reply_takes_time():
    return ask_own_server(lambda _: asyncio.to_thread(time.sleep, NAP))


async def close_server(closes=True):
    async def serve(reader, writer):
        await reader.read()

    kept.append(await asyncio.open_connection(*await listen(serve)))
    await asyncio.sleep(0.05)
    if closes:
        kept[0].close()
    ready()
    await kept[0].wait_closed()


def serve_until_closed():
    return close_server(closes=False)


async def nested_semaphore():
    async def crawl():
        async with limit:
            await asyncio.gather(crawl(), crawl())

    limit = asyncio.Semaphore(2)
    spawn(ready_when_settled(), "ready")
    await crawl()


async def workers_fill_own_queue():
    async def crawl():
        while True:
            await links.put(await links.get())
            await links.put(0)

    links = asyncio.Queue(2)
    links.put_nowait(0)
    spawn(crawl(), "crawl")
    await ready_when_settled()
    await links.join()


async def end_mark_for_one():
    async def take():
        while await rows.get():
            pass

    rows = asyncio.Queue()
    rows.put_nowait(None)
    spawn(ready_when_settled(), "ready")
    await asyncio.gather(take(), take())


def loop_never_run(starts_later=False):
    loop = asyncio.new_event_loop()
    if starts_later:
        threading.Timer(NAP, loop.run_forever).start()
    result = asyncio.run_coroutine_threadsafe(heartbeat(), loop)
    ready()
    result.result()


def loop_run_later():
    loop_never_run(starts_later=True)


if sys.argv[2:] == ["uvloop"]:
    import uvloop
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
if sys.argv[2:] == ["no-sigint"]:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
main = globals()[sys.argv[1]]()
if main:
    asyncio.run(main)
