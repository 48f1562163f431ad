"""What the tests of capture share: its programs, sandboxes, and the looks of a saved snapshot."""
import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import HANGDIAG, compile_program, is_in_call, process_tree, task_files, threads, wait_until

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
caps_memory = pytest.mark.skipif(HANGDIAG.exists() and b"__asan_init" in HANGDIAG.read_bytes(),
                                 reason="ASan reserves more address space than any cap allows")


def awkward(*flags):
    return compile_program("awkward.c", *flags)


def skip_unless_runs(*command):
    if subprocess.run([*map(str, command)], capture_output=True).returncode != 0:
        pytest.skip(f"this machine does not allow: {' '.join(map(str, command))}")


def sandbox(faults):
    return [compile_program("sandbox.c"), faults]


def without_leak_check():
    """LeakSanitizer needs ptrace for itself, which some wrappers take away."""
    return {**os.environ, "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}


def run_under(wrapper, *arguments, program=HANGDIAG):
    return subprocess.run([*map(str, [*wrapper, program, *arguments])], capture_output=True, text=True,
                          timeout=120, env=without_leak_check())


def report_under(wrapper, *arguments, **options):
    done = run_under(wrapper, "--format", "json", *arguments, **options)
    assert done.returncode in (0, 1, 3), done.stderr
    return json.loads(done.stdout)


def thread_named(parsed, name):
    return next(thread for thread in threads(parsed) if thread["name"] == name)


def process_of(parsed, pid):
    return next(process for process in parsed["processes"] if process["pid"] == pid)


def is_exact(parsed, thread):
    stack = parsed["stacks"][thread["stack"]]
    return stack["complete"] and not any(frame["inferred"] for frame in stack["frames"])


def saved_looks(path):
    """For each thread of a snapshot file, by name, its looks as dictionaries of strings."""
    looks = {}
    for line in Path(path).read_text().splitlines():
        fields = {key: value.strip('"') for key, value in re.findall(r'(\w+)=("(?:\\.|[^"])*"|\S+)', line)}
        if line.startswith("thread "):
            series = looks[fields["name"]] = []
        elif line.startswith("look "):
            series.append(fields)
    return looks


def shows_wait_channels(pid):
    """Asked of a process that sleeps. Many kernels before 5.16 show 0 for all."""
    return any(channel != "0" for channel in task_files(pid, "wchan"))


def switch_counts(pid):
    return [re.findall(r"ctxt_switches:\s+(\d+)", status) for status in task_files(pid, "status")]


def is_left_alone(pid):
    statuses = task_files(pid, "status")
    return statuses and all("TracerPid:\t0\n" in each and not re.search(r"State:\t[tTZ]", each)
                            for each in statuses)


def marked_processes(mark):
    """The processes that have that word on their command line, as a run of hangdiag and its workers do."""
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            # Only hangdiag's own are read: the command line of another test's target can block.
            if Path(f"/proc/{entry}/comm").read_text().startswith("hangdiag"):
                found += [int(entry)] * (str(mark) in Path(f"/proc/{entry}/cmdline").read_text())
    return found


@contextlib.contextmanager
def watching(*arguments):
    """Yields hangdiag once it has finished its first look."""
    command = [HANGDIAG, "--format", "json", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        try:
            wait_until(lambda: is_in_call(run.pid, "nanosleep") or is_in_call(run.pid, "clock_nanosleep"),
                       "the first look")
            yield run
        finally:
            run.kill()


def sampling_worker(run, pid):
    for worker in process_tree(run.pid)[1:]:
        with contextlib.suppress(OSError):
            if any(os.path.realpath(link).startswith(f"/proc/{pid}/task/")
                   for link in Path(f"/proc/{worker}/fd").glob("*")):
                return worker
    return None


def let_it_sample(run, pid, ticks):
    worker = wait_until(lambda: sampling_worker(run, pid), "the first tick")
    first = int(switch_counts(worker)[0][0])
    wait_until(lambda: int(switch_counts(worker)[0][0]) > first + ticks, "more ticks")
