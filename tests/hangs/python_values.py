"""Waits whose operands explain them, and their healthy look-alikes: one for each mode. Runs on 3.8 and later."""
import concurrent.futures
import fcntl
import http.client
import http.server
import multiprocessing
import os
import pathlib
import queue
import signal
import sqlite3
import ssl
import sys
import threading
import time
import urllib.request

FOREVER = 1e6
forking = multiprocessing.get_context("fork")
never = threading.Event()


def ready():
    print("READY\n", end="", flush=True)


def in_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name=function.__name__, daemon=True)
    thread.start()
    return thread


def in_child(function, *arguments):
    """Returns when the function has called its first argument."""
    started = forking.Event()
    forking.Process(target=function, args=(started.set, *arguments)).start()
    started.wait()


def keep_lock(done, kind):
    with kind("link/cache.lock"):
        done()
        time.sleep(FOREVER)


def file_lock(kind="FileLock", holder="child", timeout="-1"):
    import filelock
    kind = getattr(filelock, kind)
    os.mkdir("real")
    os.symlink("real", "link")
    if holder == "child":
        in_child(keep_lock, kind)
    else:
        held = threading.Event()
        in_thread(keep_lock, held.set, kind)
        held.wait()
    ready()
    kind("link/cache.lock").acquire(timeout=float(timeout), poll_interval=1000)


def extension_lock():
    from torch.utils.file_baton import FileBaton
    open("lock", "w").close()
    ready()
    FileBaton("lock", wait_seconds=1000).wait()


def keep_transaction(done, journal):
    database = sqlite3.connect("runs.db", isolation_level=None)
    database.executescript(f"pragma journal_mode={journal}; create table runs(id); insert into runs values (1), (2)")
    rows = database.execute("select * from runs" if journal == "truncate" else "begin immediate")
    done()
    time.sleep(FOREVER)
    return rows


def database(journal):
    in_child(keep_transaction, journal)
    pid_file = open("job.pid", "w")
    fcntl.lockf(pid_file, fcntl.LOCK_EX)
    bystander = sqlite3.connect("other.db")
    bystander.execute("create table notes(text)")
    ready()
    sqlite3.connect("runs.db", timeout=1000, isolation_level=None).execute("insert into runs values (3)")


def by_join(folder, rank):
    while not os.path.exists(os.path.join(folder, f"shard{rank}" + ".done")):
        time.sleep(1000)


def by_pathlib(folder):
    while True:
        if (folder / "ready").is_file():
            break
        print("waiting", file=sys.stderr)
        time.sleep(1000)


def until_gone(path):
    while path.exists():
        time.sleep(1000)


def until_told_to_stop():
    while not os.path.exists("stop"):
        os.getpid()
        time.sleep(1000)


def polled_files():
    open("busy", "w").close()
    in_thread(by_pathlib, pathlib.Path("data"))
    in_thread(until_gone, pathlib.Path("busy"))
    in_thread(until_told_to_stop)
    ready()
    by_join("data", 3)


class Handler(http.server.BaseHTTPRequestHandler):
    arrived = None

    def do_GET(self):
        if self.path == "/outer":
            ready()
            urllib.request.urlopen(f"http://127.0.0.1:{self.server.server_port}/inner")
        if "body" in self.path:
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
        self.stall()

    def stall(self):
        self.arrived()
        time.sleep(FOREVER)

    def log_message(self, *_):
        pass


def fetch(client, url, timeout):
    if client == "urllib":
        context = ssl._create_unverified_context()
        urllib.request.urlopen(url.replace("user:hunter2@", ""), timeout=timeout, context=context).read()
    elif client == "http.client":
        connection = http.client.HTTPConnection(url.split("@")[1].split("/")[0], timeout=timeout)
        connection.request("GET", "/head?token=hunter2")
        connection.getresponse()
    elif client == "urllib3":
        __import__(client).PoolManager(cert_reqs="CERT_NONE").request("GET", url, timeout=timeout)
    else:
        __import__(client).get(url, timeout=timeout, verify=False)


def request(client, scheme, part, timeout=None):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if scheme == "https":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("server.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    Handler.arrived = staticmethod(ready)
    forking.Process(target=server.serve_forever, args=(1000,)).start()
    server.socket.close()
    url = f"{scheme}://user:hunter2@127.0.0.1:{server.server_port}/{part}?token=hunter2"
    fetch(client, url, timeout and float(timeout))


def own_server(kind):
    server = getattr(http.server, kind)(("127.0.0.1", 0), Handler)
    Handler.arrived = staticmethod(lambda: None)
    in_thread(server.serve_forever, 1000)
    in_thread(time.sleep, FOREVER)
    urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/outer")


def load_sample():
    password = "hunter2"
    raise ValueError("corrupt sample", len(password))


class Session:
    def __enter__(self):
        pass

    def __exit__(self, *_):
        never.wait()


def in_exit():
    with Session():
        load_sample()


def before_raise():
    try:
        load_sample()
    except ValueError:
        never.wait()
        raise


def caught():
    try:
        load_sample()
    except ValueError:
        never.wait()


def after_handler():
    try:
        load_sample()
    except ValueError:
        pass
    finally:
        never.wait()


def exceptions():
    for function in in_exit, before_raise, caught, after_handler:
        in_thread(function)
    try:
        load_sample()
    finally:
        ready()
        queue.Queue().get()


def rank(trouble):
    import torch
    import torch.distributed as dist
    dist.init_process_group("gloo")
    try:
        if dist.get_rank() == 1:
            load_sample() if trouble == "exception" else prompt()
        dist.all_reduce(torch.ones(4))
    finally:
        ready()
        dist.barrier()


def produce(how):
    if how == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    elif how == "slow":
        time.sleep(FOREVER)
    sys.exit(7)


def child_producer(how):
    results = forking.Queue()
    workers = [forking.Process(target=produce, args=(how,))]
    workers[0].start()
    if how == "reaped":
        workers[0].join()
    elif how != "slow":
        os.waitid(os.P_PID, workers[0].pid, os.WEXITED | os.WNOWAIT)
    ready()
    results.get()


def prefetch(batches):
    raise OSError("bad record in http://user:hunter2@store/a?key=hunter2 today: /b?key=hunter2, db://u:hunter2/#@h")


def slow_prefetch(batches):
    time.sleep(FOREVER)


def thread_producer(how):
    batches = queue.Queue()
    if how == "future":
        executor = concurrent.futures.ThreadPoolExecutor()
        producer = executor.submit(prefetch, batches)
        executor.shutdown()
    else:
        producer = in_thread(prefetch, batches)
        producer.join()
    if how == "replaced":
        in_thread(slow_prefetch, batches)
    ready()
    batches.get()


def prompt():
    ready()
    breakpoint()
    return prompt


def use_jax():
    import jax.numpy
    matrix = jax.numpy.ones((300, 300))
    (matrix @ matrix).block_until_ready()


def fork_after_jax():
    use_jax()
    forking.Process(target=lambda: (ready(), use_jax())).start()


def call_grpc(port):
    import grpc
    channel = grpc.insecure_channel(f"127.0.0.1:{port}", options=[("grpc.enable_http_proxy", 0)])
    channel.unary_unary("/test/Echo")(b"")
    return channel


def serve_grpc(done, port):
    import grpc
    answers = iter([lambda: b"", lambda: time.sleep(FOREVER)] if port.value else [lambda: b""] * 9)
    echo = grpc.unary_unary_rpc_method_handler(lambda *_: next(answers)())
    handler = grpc.method_handlers_generic_handler("test", {"Echo": echo})
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(), [handler])
    port.value = server.add_insecure_port("127.0.0.1:0")
    server.start()
    done()
    server.wait_for_termination()


def fork_with_grpc(when):
    port = forking.Value("i", when == "before")
    in_child(serve_grpc, port)
    channel = call_grpc(port.value) if when == "after" else None
    child = forking.Process(target=lambda: (channel or call_grpc(port.value), ready(), call_grpc(port.value)))
    child.start()
    child.join()


globals()[sys.argv[1]](*sys.argv[2:])
