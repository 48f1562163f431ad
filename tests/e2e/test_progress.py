"""Telling hung from healthy, on programs that move in misleading ways and on real servers and runtimes."""
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import (HANG_VERDICTS, HANGDIAG, HANGS, ROOT, compile_program, hangdiag, process_tree, report, task_files,
                     wait_for_verdict, wait_until, wait_until_asleep)
from pythons import SYSTEM_PYTHON

WINDOW = ("--window", "700ms")


def start_pace(start, mode, *flags):
    return start(compile_program("paces.c", *flags), mode, asleep=False, stdin=subprocess.PIPE,
                 stderr=subprocess.DEVNULL)


@pytest.mark.parametrize("flags", [(), pytest.param(("-O0",), marks=pytest.mark.heavy("a second build"))])
@pytest.mark.parametrize("mode, verdict", [
    ("contended_spin_lock", "progressing"),
    ("ping_pong", "progressing"),
    ("slow_steps", "progressing"),
    ("silent_steps", "progressing"),
    ("bursts", "progressing"),
    ("vector_loop", "progressing"),
    ("heartbeat", "idle"),
    ("poll_flag", "idle"),
    ("poll_flag_unrolled", "idle"),
    ("yield_for_flag", "spinning"),
    ("wait_under_timer", "stuck"),
])
def test_activity_is_not_progress(start, mode, verdict, flags):
    assert report("--window", "1.5s", start_pace(start, mode, *flags).pid)["verdict"] == verdict


def test_time_for_which_hangdiag_was_held_up_is_made_up(start):
    target = start_pace(start, "yield_for_flag")
    run = start(HANGDIAG, "--format", "json", "--window", "1.5s", target.pid, asleep=False, ready=None)
    wait_until(lambda: "nanosleep" in Path(f"/proc/{run.pid}/wchan").read_text(), "the first look to end")
    run.send_signal(signal.SIGSTOP)
    window_over = time.monotonic() + 1.5
    wait_until(lambda: time.monotonic() > window_over, "the window to pass")
    run.send_signal(signal.SIGCONT)
    assert json.loads(run.communicate(timeout=60)[0])["verdict"] == "spinning"


@pytest.mark.parametrize("mode, verdict", [("trylock_loop", "spinning"), ("fault_loop", "crashed")])
def test_a_long_loop_that_changes_nothing_is_caught(mode, verdict):
    """Ten live looks can miss the repeats of a loop with many states: bench/misses.py counts how often."""
    assert report(ROOT / f"tests/data/{mode}.snapshot")["verdict"] == verdict


@pytest.mark.parametrize("runs", [50, pytest.param(1000, marks=pytest.mark.heavy("a thousand runs"))])
def test_contention_is_never_a_hang(start, runs):
    target = start_pace(start, "contended")
    assert {hangdiag("--window", "0", target.pid).returncode for _ in range(runs)} <= {0, 3}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for_server(port):
    def answers():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_until(answers, "the server")


def assert_healthy(pid, *verdicts):
    parsed = report(*WINDOW, pid)
    assert parsed["verdict"] in verdicts, hangdiag(pid).stdout
    assert not [each for each in parsed["findings"] if each["verdict"] in HANG_VERDICTS]


@pytest.mark.heavy("redis-server")
def test_redis_idle_and_loaded(start):
    port = free_port()
    server = start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", ready=None, asleep=False)
    wait_for_server(port)
    assert_healthy(server.pid, "idle", "progressing")
    start("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-n", 10**7, "-t", "set", "-c", 4, ready=None,
          asleep=False, stdout=subprocess.DEVNULL)
    assert_healthy(server.pid, "progressing")


@pytest.mark.heavy("nginx")
def test_nginx_idle_and_loaded(start, tmp_path):
    port = free_port()
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        "daemon off; pid nginx.pid; worker_processes 2; events {}"
        f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port}; return 200; }} }}")
    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    server = start(nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr", ready=None, asleep=False)
    wait_until(lambda: len(process_tree(server.pid)) == 3, "the workers")
    wait_until_asleep(server.pid)
    assert_healthy(server.pid, "idle")
    start(sys.executable, "-c", "import http.client\nprint('READY', flush=True)\nfor _ in range(10**5):\n"
          f" c = http.client.HTTPConnection('127.0.0.1', {port}); c.request('GET', '/'); c.getresponse().read()",
          asleep=False)
    assert_healthy(server.pid, "progressing")


def test_a_parallel_make_progresses(start, tmp_path):
    (tmp_path / "unit.c").write_text("#include <stdio.h>\nint main(void) { return puts(\"\"); }\n")
    (tmp_path / "Makefile").write_text("all: $(addsuffix .o,$(shell seq 5000))\n%.o:\n\t@gcc -O2 -c unit.c -o $@\n")
    make = start("make", "-j3", ready=None, asleep=False)
    wait_until((tmp_path / "1.o").exists, "the first object")
    assert_healthy(make.pid, "progressing")


JAVA = """public class Main { public static void main(String[] mode) throws Exception {
    System.out.println("READY");
    if (mode[0].equals("idle")) System.in.read();
    String[] some = {"a", null};
    for (long i = 0; ; i++) try { some[(int) (i & 1)].length(); } catch (NullPointerException e) {}
} }"""
NODE = """console.log("READY");
if (process.argv[2] == "idle") process.stdin.resume();
else setImmediate(() => { for (let x = 1; x; ) x = (x * 48271) % 2147483647; });"""
GO = """package main
import ("fmt"; "os"; "os/signal")
func main() {
    signals := make(chan os.Signal, 1)
    signal.Notify(signals, os.Interrupt)
    fmt.Println("READY")
    if os.Args[1] == "idle" { <-signals }
    for x := 1; x != 0; { x = x * 48271 % 2147483647 }
}"""


@pytest.mark.heavy("a JVM, Node and Go")
@pytest.mark.parametrize("name, source, build, command", [
    ("Main.java", JAVA, None, ["java", "Main.java"]),
    ("main.js", NODE, None, ["node", "main.js"]),
    ("main.go", GO, ["go", "build", "main.go"], ["./main"]),
], ids=["java", "node", "go"])
def test_other_runtimes_are_not_misjudged(start, tmp_path, name, source, build, command):
    (tmp_path / name).write_text(source)
    if build:
        subprocess.run(build, cwd=tmp_path, check=True)
    idle = start(*command, "idle", asleep=False, stdin=subprocess.PIPE)
    wait_for_verdict("idle", *WINDOW, idle.pid)  # once its compiler and collector have settled
    assert_healthy(start(*command, "busy", asleep=False).pid, "progressing")


def is_between_looks(pid):
    clock_nanosleep = {"x86_64": "230 ", "aarch64": "115 "}[os.uname().machine]
    return task_files(pid, "syscall")[0].startswith(clock_nanosleep)


@pytest.mark.slow
@pytest.mark.parametrize("halting, healthy", [("both", False), ("one", True)])
def test_ranks_that_block_just_after_the_window_opens_do_not_count_as_working(start, tmp_path, halting, healthy):
    job = start(SYSTEM_PYTHON, HANGS / "halting_ranks.py", halting, asleep=False)
    run = start(HANGDIAG, "--format", "json", "--window", "4s", job.pid, asleep=False, ready=None)
    wait_until(lambda: is_between_looks(run.pid), "the first look")
    (tmp_path / "halt").touch()
    verdict = json.loads(run.communicate(timeout=60)[0])["verdict"]
    assert verdict in (["progressing"] if healthy else ["unknown", *HANG_VERDICTS])


@pytest.mark.slow
def test_a_long_window_counts_the_work_in_its_first_half(start, tmp_path):
    """The job may be between two steps that are nearly a window apart."""
    job = start(SYSTEM_PYTHON, HANGS / "halting_ranks.py", "both", asleep=False)
    run = start(HANGDIAG, "--format", "json", "--window", "8s", job.pid, asleep=False, ready=None)
    wait_until(lambda: is_between_looks(run.pid), "the first look")
    step_over = time.monotonic() + 3.5
    wait_until(lambda: time.monotonic() > step_over, "a part of the window to pass")
    (tmp_path / "halt").touch()
    assert json.loads(run.communicate(timeout=60)[0])["verdict"] == "progressing"
