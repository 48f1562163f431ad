#!/usr/bin/env python3
"""Counts, with perf refused, the runs that harm a target and the single looks that miss a running thread's stack."""
import argparse
import subprocess
from pathlib import Path

from measure import HANGDIAG, HANGS, compiled, report, started, words

TRANSFERS = ("bulk", "device", "random", "send", "receive", "splice")
HARMLESS = ("compute", "yield", "try_poll", "flipping")


def without_perf(sandbox: Path, *arguments: object) -> None:
    subprocess.run(words([sandbox, "no-perf", HANGDIAG, *arguments]), capture_output=True)


def is_harmed(sandbox: Path, program: Path, mode: str) -> bool:
    """The program exits when a call of its returns early."""
    with started(program, mode) as pid:
        without_perf(sandbox, "--window", "300ms", pid)
        without_perf(sandbox, "profile", "--rate", 999, "--duration", "300ms", pid)
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()


def misses_a_stack(sandbox: Path, pid: int) -> bool:
    parsed = report(sandbox, "no-perf", HANGDIAG, "--window", 0, pid)
    return any(thread["stack"] is None for thread in parsed["processes"][0]["threads"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="for each kind of target (default 20)")
    runs = parser.parse_args().runs
    with compiled(HANGS / "sandbox.c") as sandbox, compiled(HANGS / "delicate.c", "-O2", "-D_GNU_SOURCE") as program:
        for mode in TRANSFERS:
            print(f"{mode}: harmed in {sum(is_harmed(sandbox, program, mode) for _ in range(runs))} of {runs} runs")
        for mode in HARMLESS:
            with started(program, mode) as pid:
                missed = sum(misses_a_stack(sandbox, pid) for _ in range(runs))
            print(f"{mode}: a stack missed in {missed} of {runs} looks")


if __name__ == "__main__":
    main()
