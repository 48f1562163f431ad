#!/usr/bin/env python3
"""Reads logs of 10 and 100 MB beside grep: time should grow with the size, and memory should not."""
import itertools
import re
import statistics
import tempfile
from pathlib import Path
from typing import Callable, Iterator

from measure import BENCH, HANGDIAG, compare, peak_memory, seconds

DUMPS = BENCH.parent / "tests/dumps"
RANKS = 64


def gdb_threads() -> Iterator[str]:
    """The same 1,000 threads, dumped again and again with other addresses, so that no line repeats."""
    stack = (DUMPS / "gdb.txt").read_text().split("\n\n")[0] + "\n\n"
    for count in itertools.count():
        yield stack.replace("LWP 4131", f"LWP {1 + count % 1000}").replace("0x0000", f"0x{count % 65536:04x}")


def interleaved_tracebacks() -> Iterator[str]:
    for line in itertools.cycle((DUMPS / "traceback.txt").read_text().splitlines(True)):
        yield "".join(f"[rank{rank}]: {line}" for rank in range(RANKS))


def job_log() -> Iterator[str]:
    """Nearly all chatter."""
    yield (DUMPS / "open-mpi.txt").read_text()
    for step in itertools.count():
        yield (f"{step % RANKS:2}: 2024-06-10 08:15:{step % 60:02},123 INFO step {step} "
               f"loss {step * 0.37 % 3:.4f} tokens/s {step * 7 % 9999}\n")


def every_format() -> Iterator[str]:
    return itertools.cycle(path.read_text() + "\n" for path in sorted(DUMPS.iterdir()))


def every_format_moved() -> Iterator[str]:
    """The same with other addresses each time, so that the cache of lines helps less."""
    for count, dump in enumerate(every_format()):
        yield re.sub(r"(?<=0x[0-9a-f]{7})[0-9a-f]{5}(?=[0-9a-f]*(?:\]| +\w))", f"{count % 2**20:05x}", dump)


def ever_new_processes() -> Iterator[str]:
    """A service that is restarted after each dump, and logs nothing else."""
    dump = (DUMPS / "py-spy.txt").read_text()
    for pid in itertools.count(1):
        yield re.sub(r"(?<=Process )\d+", str(pid), dump)


def write_log(path: Path, pieces: Iterator[str], size: int) -> None:
    with path.open("w") as log:
        while size > 0:
            size -= log.write(next(pieces))


def main() -> None:
    kinds: list[Callable[[], Iterator[str]]] = [gdb_threads, interleaved_tracebacks, job_log, every_format,
                                                every_format_moved, ever_new_processes]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        for kind, megabytes in itertools.product(kinds, (10, 100)):
            write_log(log, kind(), megabytes * 10**6)
            ours = [HANGDIAG, log]
            # With its output thrown away, grep would stop at the first match.
            grep = ["sh", "-c", 'grep -cE "#[0-9]+ +0x|File \\"|signal" "$0" | cat', log]
            compare(f"{kind.__name__}, {megabytes} MB", ours, {"grep": grep}, rounds=3)
            rate = megabytes / statistics.median(seconds(ours) for _ in range(5))
            print(f"{'':32} {rate:.0f} MB/s, {peak_memory(ours, 1) / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
