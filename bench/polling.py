#!/usr/bin/env python3
"""Measures what `hangdiag run` costs while it polls 300 threads, and whether its memory grows."""
import argparse
import time
from pathlib import Path

from measure import HANGDIAG, HANGS, compiled, cpu_seconds, process_tree, started

THREADS = 300


def own_processes(pid: int) -> list[int]:
    return [each for each in process_tree(pid) if Path(f"/proc/{each}/comm").read_text().startswith("hangdiag")]


def resident_kibibytes(pids: list[int]) -> int:
    rollups = [Path(f"/proc/{pid}/smaps_rollup").read_text().split() for pid in pids]
    return sum(int(rollup[rollup.index("Pss:") + 1]) for rollup in rollups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="length of each measurement (default 60)")
    seconds = parser.parse_args().seconds
    with compiled(HANGS / "watched.c", "-O2", "-D_GNU_SOURCE") as program:
        command = ["-o", "/dev/null", "--", program, "crowd", THREADS]
        with started(HANGDIAG, "run", "--stall", "5m", *command) as pid:
            time.sleep(seconds)
            own = own_processes(pid)
            print(f"--stall 5m: {cpu_seconds(own) / seconds:.2%} of a core in its first {seconds:g} s")
        with started(HANGDIAG, "run", "--stall", "200ms", *command) as pid:
            sizes = []
            for _ in range(4):
                time.sleep(seconds / 4)
                sizes.append(resident_kibibytes(own_processes(pid)))
            print(f"--stall 200ms, for many polls: {', '.join(map(str, sizes))} KiB after each quarter")


if __name__ == "__main__":
    main()
