"""What a wait is for: paths and their holders, URLs, exceptions in flight, producers that have died."""
import json
import os
import re
import subprocess

import pytest
from binaries import gcore
from harness import HANGS, HANG_VERDICTS, compile_program, finding_ids, first_screen, report, slow, wait_until
from pythons import SYSTEM_PYTHON, by_python_name, part

PROGRAM = HANGS / "python_values.py"
libraries = pytest.mark.heavy("filelock, requests and httpx")
torch = pytest.mark.heavy("PyTorch")


@pytest.fixture
def run(start):
    def launch(*mode, interpreter=SYSTEM_PYTHON, variables=None, **options):
        environment = {name: value for name, value in os.environ.items()
                       if not name.lower().endswith("_proxy") and name != "PYTHONUNBUFFERED"}
        return start(interpreter, "-B", "-Wignore", PROGRAM, *mode, env={**environment, **(variables or {})}, **options)

    return launch


def main_wait(parsed):
    return parsed["processes"][0]["threads"][0]["wait"]


def first_finding(parsed):
    return json.dumps(parsed["findings"][0])


@libraries
@pytest.mark.parametrize("interpreter", [None, "torch/bin/python"])
@pytest.mark.parametrize("kind, holder", [("FileLock", "child"), ("FileLock", "thread"), ("SoftFileLock", "child")])
def test_polled_lock_has_its_real_path_and_holder(run, tmp_path, interpreter, kind, holder):
    parsed = report(run("file_lock", kind, holder, interpreter=part(interpreter) if interpreter else SYSTEM_PYTHON).pid)
    wait = main_wait(parsed)
    assert (wait["kind"], wait["object"]) == ("file-lock", str(tmp_path / "real/cache.lock"))
    assert "keep_lock" in first_finding(parsed)
    assert parsed["verdict"] not in HANG_VERDICTS


@libraries
def test_polled_lock_with_a_timeout_gives_up(run):
    assert main_wait(report(run("file_lock", "FileLock", "child", 900).pid))["timeout_seconds"] == 900


@torch
def test_extension_lock_left_behind(run, tmp_path):
    parsed = report(run("extension_lock", interpreter=part("torch/bin/python")).pid)
    assert finding_ids(parsed)[0] == "torch-extension-lock-file"
    assert str(tmp_path / "lock") in first_finding(parsed) and "no builder" in first_finding(parsed)


def assert_database_named(pid, path, holder):
    parsed = report(pid)
    assert (main_wait(parsed)["kind"], main_wait(parsed)["object"]) == ("file-lock", str(path))
    assert [waker["pid"] for waker in main_wait(parsed)["wakers"]] == [parsed["processes"][1]["pid"]]
    assert holder in first_finding(parsed)
    assert parsed["verdict"] not in HANG_VERDICTS


@pytest.mark.parametrize("journal", ["delete", *slow("wal", "truncate")])
def test_sqlite_busy_handler_names_database_and_holder(run, tmp_path, journal):
    """With the last journal, the holder is a reader."""
    assert_database_named(run("database", journal, asleep=False).pid, tmp_path / "runs.db", "keep_transaction")


def test_sqlite_busy_handler_in_c(start, tmp_path):
    program = compile_program("sqlite_busy.c", "-Wl,--no-as-needed", "-l:libsqlite3.so.0")
    assert_database_named(start(program, asleep=False).pid, tmp_path / "runs.db", "keep_transaction")


def test_sleep_in_a_callback_of_sqlite_is_no_lock(start):
    program = compile_program("sqlite_busy.c", "-Wl,--no-as-needed", "-l:libsqlite3.so.0")
    assert main_wait(report(start(program, "callback").pid))["kind"] == "sleep"


def test_loops_around_exists(run, tmp_path, python):
    parsed = report(run("polled_files", interpreter=python).pid)
    assert {name: (thread["wait"]["object"], thread["wait"]["attributes"].get("polled-until"))
            for name, thread in by_python_name(parsed).items()} == {
        "MainThread": (str(tmp_path / "data/shard3.done"), "appears"),
        "by_pathlib": (str(tmp_path / "data/ready"), "appears"),
        "until_gone": (str(tmp_path / "busy"), "goes"),
        "until_told_to_stop": (None, None)}
    assert finding_ids(parsed) == ["polled-file"] and parsed["verdict"] not in HANG_VERDICTS
    assert "shard3.done appears" in first_finding(parsed)


@pytest.mark.parametrize("client, scheme, path, timeout", [
    ("urllib", "http", "head", None), ("urllib", "https", "body", 900), ("http.client", "http", "", None),
    *(pytest.param(client, *case, marks=libraries) for client in ("requests", "urllib3", "httpx")
      for case in [("https", "head", None), ("http", "body", 900)])])
def test_request_shows_url_silence_timeout_and_server(run, tmp_path, client, scheme, path, timeout):
    if scheme == "https":
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
                       "-keyout server.pem -out server.pem".split(), cwd=tmp_path, check=True, capture_output=True)
    pid = run("request", client, scheme, path, *([timeout] if timeout else [])).pid
    parsed = report("--save", tmp_path / "saved", pid)
    wait = main_wait(parsed)
    assert wait["attributes"]["url"] == f"{scheme}://{wait['object']}/{path}".rstrip("/")
    assert wait["attributes"]["silent-ms"] > 0
    assert (wait["timed"], "no-timeout" in wait["attributes"]) == (bool(timeout), not timeout)
    assert wait["attributes"]["url"] in first_finding(parsed) and "stall (" in first_finding(parsed)
    assert "hunter2" not in (tmp_path / "saved").read_text()
    assert first_finding(report(tmp_path / "saved")) == first_finding(parsed)


def test_a_look_that_misses_the_peer_is_no_movement(run, tmp_path):
    report("--save", tmp_path / "saved", run("request", "urllib", "http", "head").pid)
    text, count = re.subn(r"(socket-read.*) wakers=\S+", r"\1", (tmp_path / "saved").read_text(), count=1)
    (tmp_path / "saved").write_text(text)
    assert count == 1 and by_python_name(report(tmp_path / "saved"))["MainThread"]["activity"] == "still"


def test_request_to_own_process_is_a_cycle(run):
    parsed = report(run("own_server", "HTTPServer").pid)
    assert (parsed["verdict"], finding_ids(parsed)[0]) == ("stuck", "request-to-own-process")
    assert re.search("/inner.*do_GET", first_finding(parsed))


def test_request_to_own_threaded_server_is_no_cycle(run):
    parsed = report(run("own_server", "ThreadingHTTPServer").pid)
    assert parsed["verdict"] not in HANG_VERDICTS and "request-to-own-process" not in finding_ids(parsed)


def test_exceptions_in_flight(run, tmp_path, python):
    parsed = report("--save", tmp_path / "saved", run("exceptions", interpreter=python).pid)
    line = PROGRAM.read_text().splitlines().index('    raise ValueError("corrupt sample", len(password))') + 1

    def raised(unwinding):
        return [{"type": "ValueError", "message": "corrupt sample, 7", "unwinding": unwinding,
                 "function": "load_sample", "file": str(PROGRAM), "line": line}]

    assert {name: thread["exceptions"] for name, thread in by_python_name(parsed).items()} == {
        "MainThread": raised(True), "in_exit": raised(True), "before_raise": raised(True), "caught": raised(False),
        "after_handler": []}
    assert "ValueError: corrupt sample" in first_finding(parsed)
    assert "hunter2" not in (tmp_path / "saved").read_text()


def test_a_core_file_keeps_the_exception(run, tmp_path):
    pid = run("exceptions", variables={"MALLOC_ARENA_MAX": "1"}).pid
    core = gcore(pid, tmp_path)
    assert "ValueError: corrupt sample" in first_finding(report(core))
    core.unlink()


@pytest.mark.parametrize("how, words", [("zombie", "status 7"), ("reaped", "status 7"), ("killed", "SIGKILL")])
def test_child_producer_died(run, how, words):
    parsed = report(run("child_producer", how, asleep=False).pid)
    assert finding_ids(parsed)[0] == "producer-died"
    assert words in first_finding(parsed) and "results" in first_finding(parsed)


def test_thread_producer_died(run, python):
    parsed = report(run("thread_producer", "thread", interpreter=python).pid)
    assert finding_ids(parsed)[0] == "producer-died"
    assert r'\"prefetch\" has ended' in first_finding(parsed)
    flushes_by_line = not parsed["processes"][0]["python"].startswith("3.8")
    assert ("OSError: bad record in http://store/a today" in first_finding(parsed)) == flushes_by_line


def test_future_producer_died(run):
    screen = first_screen(run("thread_producer", "future").pid)
    assert "raised in prefetch: OSError: bad record in http://store/a today: /b db://h" in screen


@pytest.mark.parametrize("mode", [("child_producer", "slow"), ("thread_producer", "replaced")])
def test_living_producer_is_left_alone(run, mode):
    parsed = report(run(*mode).pid)
    assert parsed["verdict"] not in HANG_VERDICTS and "producer-died" not in finding_ids(parsed)


def test_pdb_prompt_is_a_hang_only_in_a_rank(run, python):
    alone = report(run("prompt", interpreter=python, ready="(Pdb) ", stdin=subprocess.PIPE).pid)
    assert finding_ids(alone)[0] == "pdb-prompt" and alone["verdict"] not in HANG_VERDICTS
    variables = {"RANK": "1", "WORLD_SIZE": "2"}
    rank = report(run("prompt", interpreter=python, ready="(Pdb) ", stdin=subprocess.PIPE, variables=variables).pid)
    assert (rank["verdict"], finding_ids(rank)[0]) == ("stuck", "pdb-prompt")
    assert "in prompt (" in first_finding(rank)


@torch
@pytest.mark.parametrize("trouble, finding, words", [("exception", "exception-in-flight", "ValueError: corrupt sample"),
                                                     ("prompt", "pdb-prompt", "in prompt (")])
def test_one_rank_is_the_cause(start, trouble, finding, words):
    ranks = ('ip link set lo up; export WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500; '
             'RANK=0 "$@" & RANK=1 "$@"; wait')
    job = start("unshare", "--map-root-user", "--net", "sh", "-c", ranks, "sh", part("torch/bin/python"), "-B", PROGRAM,
                "rank", trouble, stdin=subprocess.PIPE, asleep=False,
                ready="(Pdb) " if trouble == "prompt" else "READY")
    parsed = wait_until(lambda: (seen := report(job.pid))["verdict"] != "progressing" and seen, "both ranks to stop")
    assert parsed["verdict"] in HANG_VERDICTS and finding_ids(parsed)[0] == finding
    assert words in first_finding(parsed) and "rank 1" in first_finding(parsed)


@pytest.mark.heavy("JAX and gRPC")
@pytest.mark.parametrize("mode, found", [(["fork_after_jax"], True), (["fork_with_grpc", "after"], True),
                                         (["fork_with_grpc", "before"], False)])
def test_fork_after_a_library_started_threads(run, mode, found):
    pid = run(*mode, interpreter=part("frameworks/bin/python"), asleep=False).pid
    assert ("threads-lost-in-fork" in finding_ids(report(pid))) == found
