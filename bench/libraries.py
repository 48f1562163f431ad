#!/usr/bin/env python3
"""One look at a process that has a thread in each of 500 libraries of 3 MB, beside eu-stack.

The libraries are copies of one, with build ids of their own, and take 1.5 GB of $TMPDIR. It fails beyond 300 MiB."""
import resource
import tempfile
from pathlib import Path

from measure import HANGDIAG, HANGS, MEBIBYTE, compare, compiled, peak_memory, report, started

LIBRARIES, SIZE, LIMIT = 500, 3_000_000, 300 * MEBIBYTE
BUILD_ID = bytes(range(100, 120))
SOURCE = HANGS / "many_libraries.c"


def write_libraries(folder: str) -> list[Path]:
    with compiled(SOURCE, "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-DPLUGIN", f"-DBALLAST={SIZE}",
                  f"-Wl,--build-id=0x{BUILD_ID.hex()}") as library:
        content = library.read_bytes()
    paths = [Path(folder, f"libplugin{number}.so") for number in range(LIBRARIES)]
    for number, path in enumerate(paths):
        path.write_bytes(content.replace(BUILD_ID, number.to_bytes(len(BUILD_ID), "big")))
    return paths


def check_names_under_limit(pid: int) -> None:
    parsed = report(HANGDIAG, "--window", 0, pid,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (LIMIT, LIMIT)))
    named = {frame["module"] for stack in parsed["stacks"] for frame in stack["frames"]
             if frame["function"] == "plugin_wait"}
    if len(named) != LIBRARIES:
        raise SystemExit(f"under ulimit -v, only {len(named)} libraries were read: {parsed['warnings'][:1]}")


def measure(name: str, pid: int) -> None:
    look = [HANGDIAG, "--window", 0, pid]
    peak = peak_memory(look)
    compare(f"{name}, {peak / MEBIBYTE:.0f} MiB", look, {"eu-stack": ["eu-stack", "-p", pid]}, 3)
    if peak > LIMIT:
        raise SystemExit("that is over 300 MiB")
    check_names_under_limit(pid)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, compiled(SOURCE, "-O2", "-D_GNU_SOURCE") as program:
        libraries = write_libraries(folder)
        with started(program, *libraries) as pid:
            measure(f"{LIBRARIES} libraries", pid)


if __name__ == "__main__":
    main()
