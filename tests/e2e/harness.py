"""Builds and starts target programs, and runs the real hangdiag on them."""
import contextlib
import fcntl
import hashlib
import json
import os
import platform
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HANGS = ROOT / "tests/hangs"
HANGDIAG = Path(os.environ.get("HANGDIAG", ROOT / "build/hangdiag")).resolve()
# Where scripts/test --all puts conda-forge environments: torch, cuda, and py3.8 to py3.15.
PARTS = Path(os.environ.get("HANGDIAG_PARTS", Path.home() / ".cache/hangdiag-test-parts"))
EMULATED = "HANGDIAG_TEST_EMULATED" in os.environ  # set by scripts/guest
AARCH64 = platform.machine() == "aarch64"
CALL_NUMBERS = {name: numbers[AARCH64] for name, numbers in {
    "read": (0, 63), "write": (1, 64), "nanosleep": (35, 101), "clock_nanosleep": (230, 115),
    "restart_syscall": (219, 128)}.items()}
HANG_VERDICTS = ("deadlock", "crashed", "stopped", "stuck", "spinning")


def slow(*values):
    """Parameters that repeat a mechanism at some cost. Plain scripts/test leaves them out."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def hangdiag(*arguments, stdin="", timeout=60, **options):
    """Runs it to its end. The result has returncode, stdout and stderr."""
    return subprocess.run([HANGDIAG, *map(str, arguments)], capture_output=True, timeout=timeout,
                          input=stdin, text=isinstance(stdin, str), **options)


def report(*arguments, **options):
    """The JSON report, after checking that the exit status agrees with it."""
    done = hangdiag("--format", "json", *arguments, **options)
    assert done.returncode in (0, 1, 3), done.stderr
    parsed = json.loads(done.stdout)
    unsure = parsed["verdict"] == "unknown" or not parsed["complete"]
    assert done.returncode == (1 if parsed["verdict"] in HANG_VERDICTS else 3 if unsure else 0), done.stderr
    return parsed


def first_screen(*arguments, **options):
    return "\n".join(hangdiag(*arguments, **options).stdout.splitlines()[:40])


def shell(commands, *targets, status=0, **options):
    done = hangdiag("shell", "--window", 0, "-c", commands, *targets, **options)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def finding_ids(parsed):
    return [finding["id"] for finding in parsed["findings"]]


def threads(parsed):
    return [thread for process in parsed["processes"] for thread in process["threads"]]


def frames(parsed, thread):
    return [] if thread["stack"] is None else parsed["stacks"][thread["stack"]]["frames"]


def functions(parsed, thread):
    return [frame["function"] for frame in frames(parsed, thread)]


def wait_until(condition, what="the condition", timeout=60):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return result


def wait_for_verdict(verdict, *arguments):
    """For a healthy target that takes a while to reach that state. No report on the way may call it hung."""
    def is_reached():
        parsed = report(*arguments)
        assert parsed["verdict"] not in HANG_VERDICTS, parsed["findings"]
        return parsed["verdict"] == verdict

    wait_until(is_reached, f"the verdict {verdict}")


def process_tree(pid):
    children = []
    for listing in task_files(pid, "children"):
        children += listing.split()
    return [pid] + [each for child in children for each in process_tree(int(child))]


def tasks_of(pid):
    with contextlib.suppress(OSError):
        return list(Path(f"/proc/{pid}/task").iterdir())
    return []


def task_files(pid, name):
    """That /proc file of every thread that is still there."""
    found = []
    for task in tasks_of(pid):
        with contextlib.suppress(OSError):
            found.append((task / name).read_text(errors="replace"))
    return found


def is_in_call(pid, name, *arguments):
    """Whether one of its threads sleeps in that system call, which begins with those arguments."""
    words = [str(CALL_NUMBERS[name]), *map(hex, arguments)]
    return any(call.split()[:len(words)] == words for call in task_files(pid, "syscall"))


def wait_until_asleep(pid):
    """Until every thread of the tree is seen blocked in the same call five times running."""
    seen = []

    def settled():
        seen.append([call for each in process_tree(pid) for call in task_files(each, "syscall")])
        return seen[-5:] == [seen[-1]] * 5 and "running\n" not in seen[-1]

    wait_until(settled, "the target to fall asleep")


def running_threads(pid):
    """For each thread of the tree that wants a processor: its CPU time in clock ticks, and the times it lost one."""
    found = {}
    for each in process_tree(pid):
        for task in tasks_of(each):
            with contextlib.suppress(OSError):
                state, *fields = (task / "stat").read_bytes().rpartition(b") ")[2].split()
                if state == b"R":
                    switches = (task / "status").read_bytes().rpartition(b"nonvoluntary_ctxt_switches:")[2].split()[0]
                    found[task] = int(fields[10]) + int(fields[11]), int(switches)
    return found


def wait_until_under_way(pid):
    """Until each thread of the tree has been seen asleep, or has run for a while.

    READY comes before the state that it announces, and a busy machine can keep a thread between the two."""
    waiting = running_threads(pid)

    def have_all_run():
        now = running_threads(pid)
        for task, (ticks, switches) in list(waiting.items()):
            if task not in now or now[task][0] >= ticks + 2 or now[task][1] >= switches + 5:
                del waiting[task]
        return not waiting

    wait_until(have_all_run, "the target to get under way")


def compile_program(source, *flags, compiler=None):
    """Builds a file of tests/hangs, or any path, once for each set of flags. Later flags override -O2 -g."""
    source = HANGS / source
    compiler = compiler or ("g++" if source.suffix == ".cpp" else "gcc")
    headers = [header.read_bytes() for header in sorted(HANGS.glob("*.h"))]
    key = hashlib.sha256(repr((compiler, flags, source, source.read_bytes(), headers)).encode())
    folder = HANGDIAG.parent / "test-programs" / key.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / (f"lib{source.stem}.so" if "-shared" in flags else source.stem)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            subprocess.run([compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{HANGS}",
                            "-fno-optimize-sibling-calls", source, "-o", program, *flags], check=True)
    return program


def line_of(source, text):
    return next(number for number, line in enumerate((HANGS / source).read_text().splitlines(), 1) if text in line)


def read_until(process, word, timeout=120):
    """Reads the process's standard output up to the word, and returns it."""
    seen, deadline = b"", time.monotonic() + timeout
    while not seen.endswith(word.encode()):
        assert select.select([process.stdout], [], [], max(0, deadline - time.monotonic()))[0], seen
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, f"the output ended before {word}: {seen}"
        seen += byte
    return seen.decode(errors="replace")


def end_tree(process):
    for pid in process_tree(process.pid) + [-process.pid]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()
    for stream in (process.stdin, process.stdout, process.stderr):
        if stream:
            stream.close()
