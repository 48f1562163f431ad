#!/usr/bin/env python3
"""How much a profile at 99 Hz slows its target, beside `perf record --call-graph dwarf` and `py-spy record --native`.

The goals: with one busy and 300 parked threads, under 2% with perf events and under 5% with pauses; on a PyTorch
training loop, less than py-spy. The target counts its own work. Each profiled window, which starts once the
profiler has warmed up, is compared with the unprofiled windows on both sides of it. It takes about 3 minutes."""
import argparse
import contextlib
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, Mapping

from measure import BENCH, HANGDIAG, Command, compiled, cpu_seconds, process_tree, torch_programs, words

WINDOW = 1.0

Target = subprocess.Popen[str]


@contextlib.contextmanager
def counting(*command: object) -> Iterator[Target]:
    with subprocess.Popen(words(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as target:
        try:
            if not target.stdout or target.stdout.readline() != "READY\n":
                raise SystemExit(f"{command[0]} ended before it was ready")
            yield target
        finally:
            target.kill()


def steps_done(target: Target) -> tuple[int, float]:
    assert target.stdin and target.stdout
    print(file=target.stdin, flush=True)
    return int(target.stdout.readline()), time.perf_counter()


def speed(target: Target) -> float:
    steps, began = steps_done(target)
    time.sleep(WINDOW)
    later_steps, ended = steps_done(target)
    return (later_steps - steps) / (ended - began)


def speed_under(target: Target, profiler: Command, warm_up: float) -> tuple[float, float]:
    """The target's speed, and the share of a core that the profiler takes."""
    with subprocess.Popen(words(profiler), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        time.sleep(warm_up)
        if run.poll() is not None:
            raise SystemExit(f"{' '.join(words(profiler))} failed with status {run.returncode}")
        before = cpu_seconds(process_tree(run.pid))
        result = speed(target), (cpu_seconds(process_tree(run.pid)) - before) / WINDOW
        run.send_signal(signal.SIGINT)
    return result


def compare(title: str, target: Target, profilers: Mapping[str, Command], rounds: int, warm_up: float) -> None:
    print(title, flush=True)
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in profilers}
    before = speed(target)
    for _ in range(rounds):
        for name, profiler in profilers.items():
            profiled, share = speed_under(target, profiler, warm_up)
            after = speed(target)
            results[name].append((1 - 2 * profiled / (before + after), share))
            before = after
    for name, rows in results.items():
        slowdowns, shares = zip(*rows)
        print(f"  {name:36} target slower by {statistics.median(slowdowns):6.1%} "
              f"({min(slowdowns):.1%} to {max(slowdowns):.1%}), "
              f"profiler takes {statistics.median(shares):5.1%} of a core", flush=True)


def profilers_of(pid: int, folder: str) -> dict[str, Command]:
    profilers: dict[str, Command] = {
        f"hangdiag profile --method {method}": [HANGDIAG, "profile", "--method", method, pid]
        for method in ("perf", "ptrace")}
    if shutil.which("perf"):
        profilers["perf record --call-graph dwarf"] = ["perf", "record", "-F", 99, "--call-graph", "dwarf",
                                                       "--no-buildid", "-o", Path(folder, "perf.data"), "-p", pid]
    return profilers


def parked(folder: str, rounds: int) -> None:
    with compiled(BENCH / "busy.c", "-O2") as program, counting(program, 300) as target:
        compare("One busy and 300 parked threads", target, profilers_of(target.pid, folder), rounds, 0.5)


def training(folder: str, rounds: int) -> None:
    programs = torch_programs()
    with counting(programs / "python", BENCH / "training.py") as target:
        py_spy = [programs / "py-spy", "record", "--native", "--rate", 99, "--format", "raw",
                  "--output", Path(folder, "py-spy.txt"), "--pid", target.pid]
        compare("PyTorch training loop", target,
                {**profilers_of(target.pid, folder), "py-spy record --native": py_spy}, (rounds + 1) // 2, 1.5)


def main() -> None:
    cases: dict[str, Callable[[str, int], None]] = {"parked": parked, "training": training}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases)
    parser.add_argument("--rounds", type=int, default=9, help="of the first case; the second has half (default 9)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else cases:
            cases[name](folder, arguments.rounds)


if __name__ == "__main__":
    main()
