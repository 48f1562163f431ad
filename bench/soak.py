#!/usr/bin/env python3
"""Counts false alarms on real, healthy programs, with perf and without: diagnoses that do not exit 0, and working
jobs that `run --stall --kill` ends. Needs root, and the packages in docs/benchmarks.md."""
import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Iterator

from measure import HANGDIAG, HANGS, compiled, process_tree, words
from soak_jobs import JOBS, Job

STALL = 3
STALLS_TO_SURVIVE = 4


@contextlib.contextmanager
def shell(script: str, folder: str) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(["sh", "-c", script], cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL, start_new_session=True, env={**os.environ, "TMPDIR": folder})
    try:
        yield process
    finally:
        for pid in process_tree(process.pid) + [-process.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def running(job: Job, wrapper: list[str]) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chmod(folder, 0o777)
        subprocess.run(job.prepare, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        with shell(job.beside, folder), shell(f"exec {shlex.join(wrapper)} {job.command}", folder) as process:
            while subprocess.run(job.ready, shell=True, cwd=folder, capture_output=True).returncode != 0:
                if process.poll() is not None:
                    break
                time.sleep(0.1)
            yield process, Path(folder)


def diagnose(job: Job, launchers: list[list[str]], rounds: int, kept: Path, counts: Counter[str]) -> None:
    with running(job, []) as (process, folder):
        for launcher in launchers * rounds:
            command = [*launcher, HANGDIAG, "--save", folder / "saved", process.pid]
            done = subprocess.run(words(command), capture_output=True, text=True)
            counts["diagnoses"] += 1
            counts["alarms"] += done.returncode != 0
            if done.returncode != 0:
                name = kept / f"{job.name}, diagnosis {counts['diagnoses']}.snapshot"
                name.write_bytes((folder / "saved").read_bytes() if done.returncode != 2 else b"")
                print(f"  exit {done.returncode}: {(done.stdout or done.stderr).splitlines()[0]}; see {name}")


def guard(job: Job, launcher: list[str], kept: Path, counts: Counter[str]) -> None:
    counts["runs"] += 1
    name = kept / f"{job.name}, run {counts['runs']}.snapshot"
    watchdog = words([*launcher, HANGDIAG, "run", "--stall", STALL, "--kill", "--save", name, "--"])
    with running(job, watchdog) as (process, _):
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(STALL * STALLS_TO_SURVIVE)
        counts["ended"] += process.returncode is not None
        counts["reported"] += name.exists()
        if name.exists() or process.returncode is not None:
            print(f"  {'reported' if process.returncode is None else f'exit {process.returncode}'}; see {name}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the jobs whose names start so")
    parser.add_argument("--diagnoses", type=int, default=13, help="of each job, with perf and again without")
    parser.add_argument("--runs", type=int, default=2, help="likewise under the watchdog")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.in_namespace:
        os.execvp("unshare", ["unshare", "--net", sys.executable, "-u", *sys.argv, "--in-namespace"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    kept = Path(tempfile.mkdtemp(prefix="soak-"))
    counts: Counter[str] = Counter()
    with compiled(HANGS / "sandbox.c") as sandbox:
        launchers: list[list[str]] = [[], [str(sandbox), "no-perf"]]
        for job in JOBS:
            if options.names and not job.name.startswith(tuple(options.names)):
                continue
            print(job.name)
            diagnose(job, launchers, options.diagnoses, kept, counts)
            for launcher in launchers * options.runs * job.works:
                guard(job, launcher, kept, counts)
    print(f"{counts['diagnoses']} diagnoses, of which {counts['alarms']} did not exit 0")
    print(f"{counts['runs']} runs under the watchdog, of which {counts['ended']} were ended "
          f"and {counts['reported']} reported")
    return int(counts["alarms"] + counts["ended"] > 0)


if __name__ == "__main__":
    sys.exit(main())
