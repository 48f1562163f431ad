#!/usr/bin/env python3
"""Counts how often one diagnosis misses a loop that passes through many states, and so may show no repeat."""
from measure import HANGDIAG, HANGS, compiled, report, started

ROUNDS = 50

with compiled(HANGS / "paces.c", "-O2", "-D_GNU_SOURCE") as program:
    for mode, verdict in (("trylock_loop", "spinning"), ("fault_loop", "crashed")):
        with started(program, mode) as pid:
            missed = sum(report(HANGDIAG, pid)["verdict"] != verdict for _ in range(ROUNDS))
        print(f"{mode:14} missed in {missed} of {ROUNDS} diagnoses")
