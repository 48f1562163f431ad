#!/usr/bin/env python3
"""One look at pools of 200 and 2,000 processes that share a pipe, a socket or a lock.

It fails if a stack is missing, or if ten times the processes cost more than twenty times the CPU time."""
import argparse

from measure import HANGDIAG, HANGS, Cost, check_linear, compiled, cost, report, started

MODES = ["idle_on_pipe", "never_told_to_end", "idle_in_poll", "idle_in_accept", "idle_on_semaphore",
         "each_on_its_semaphore", "behind_mutex", "behind_file_lock"]
SMALL, LARGE = 200, 2000


def check_stacks(pid: int, workers: int) -> None:
    parsed = report(HANGDIAG, "--window", 0, pid)
    stacks = [thread["stack"] for process in parsed["processes"] for thread in process["threads"]]
    if not parsed["complete"] or len(stacks) != workers + 1 or None in stacks:
        raise SystemExit(f"hangdiag missed a process or a stack: {parsed['warnings']}")


def pool_cost(program: object, mode: str, workers: int) -> Cost:
    with started(program, mode, workers) as pid:
        check_stacks(pid, workers)
        return cost([HANGDIAG, "--window", 0, pid])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="*", default=MODES, help=f"any of {', '.join(MODES)} (default all)")
    with compiled(HANGS / "process_pool.c", "-O2", "-D_GNU_SOURCE") as program:
        for mode in parser.parse_args().modes:
            check_linear(mode, lambda workers: pool_cost(program, mode, workers), SMALL, LARGE)


if __name__ == "__main__":
    main()
