#!/usr/bin/env python3
"""Times the diagnosis of very many ranks, from a file for each rank and from what each node would send.

The input is generated from the snapshots of real, hung MPI jobs of two ranks. hangdiag itself folds one rank or
one node, and each copy of that gets its own host, pids, ranks, peers and order of stacks."""
import argparse
import os
import random
import re
import string
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, NamedTuple

from measure import BENCH, HANGDIAG, compiled, started, words

RANKS_ON_NODE = 8
# Numbers that stand for a rank's own in a template, each followed by those of the next ranks on its node.
RANK, PEER, PID = 0x7e57a00, 0x7e57b00, 0x7e58000
PIDS_OF_RANK = 64
PACKED_DIGITS = string.digits + string.ascii_letters + "+/"


class Job(NamedTuple):
    name: str
    usual: str
    odd: str | None


def output_of(*command: object, text: str | None = None) -> str:
    return subprocess.run(words(command), input=text, stdout=subprocess.PIPE, text=True).stdout


def saved(target: object, text: str | None = None) -> str:
    """As a node sends it to `hangdiag job`."""
    return output_of(HANGDIAG, "--whole-ranks", 256, "-o", "/dev/null", "--save", "-", target, text=text)


def capture_real_ranks(folder: Path, shape: str) -> list[str]:
    """Snapshots of both ranks over the default window, in full: only a process that has a rank is folded."""
    settings = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo", "orte_tmpdir_base": folder,
                "btl_vader_backing_directory": folder}
    # Open MPI listens on every interface, so it gets a network of its own.
    launch = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
              "mpirun", "--allow-run-as-root", "--oversubscribe", "-np", 2,
              *[word for name, value in settings.items() for word in ("--mca", name, value)]]
    flags = output_of("mpicc", "--showme").split()[1:]
    with compiled(BENCH / "ranks.c", "-O2", *flags) as program, started(*launch, program, shape) as mpirun:
        ranks = Path(f"/proc/{mpirun}/task/{mpirun}/children").read_text().split()
        return [saved("-", re.sub(r" (rank|world_size)=\d+", "", saved(pid))) for pid in ranks]


def as_template(snapshot: str, place: int, size: int, keep_peer: bool) -> str:
    """The snapshot as that of the rank at this place on its node."""
    ids = {tid: PID + place * PIDS_OF_RANK + number
           for number, tid in enumerate(re.findall(r"(?m)^thread tid=(\d+)", snapshot))}
    snapshot = re.sub(r"\b([pt]id)=(\d+)", lambda found: f"{found[1]}={ids.get(found[2], found[2])}", snapshot)
    snapshot = re.sub(r'(?m)^process host="[^"]*"', f'process host="HOST" rank={RANK + place} world_size={size}',
                      snapshot)
    snapshot = re.sub(r"\b(PMIX|OMPI_COMM_WORLD)_RANK=\d+", rf"\1_RANK={RANK + place}", snapshot)
    snapshot = snapshot.replace(" ranks=0,1 ", f" ranks=0,{size - 1} ")
    if keep_peer:
        return snapshot
    snapshot = re.sub(r" ranks=(\d),\1 ", f" ranks={PEER + place},{PEER + place} ", snapshot)
    return re.sub(r"\bpeer=\d\b", f"peer={PEER + place}", snapshot)


def packed(number: int) -> str:
    return (packed(number // 64) if number >= 64 else "") + PACKED_DIGITS[number % 64]


def copier(template: str, size: int) -> Callable[[int], str]:
    """Gives the template's text for the ranks from a given one on."""
    def rank_at(offset: int, spell: Callable[[int], str]) -> Callable[[int], str]:
        return lambda first: spell((first + offset) % size)

    def pid_at(offset: int) -> Callable[[int], str]:
        return lambda first: str(1000 + (first * PIDS_OF_RANK) % 4_000_000 + offset)

    def shuffled(stacks: list[str]) -> Callable[[int], str]:
        return lambda _: ",".join(random.sample(stacks, len(stacks)))

    known = {str(PID + offset): pid_at(offset) for offset in range(RANKS_ON_NODE * PIDS_OF_RANK)}
    known["HOST"] = lambda first: f"node{first // RANKS_ON_NODE}"
    for place in range(RANKS_ON_NODE):
        known[str(RANK + place)] = rank_at(place, str)
        known[str(PEER + place)] = rank_at(place + 1, str)
        known[packed(PEER + place)] = rank_at(place + 1, packed)
    varying_stacks = r"(?<= stacks=)(?!(\d+)(?:,\2)*$)[\d,]+$"
    pieces = re.split(rf"(?m)(\b(?:{'|'.join(map(re.escape, known))})\b|{varying_stacks})", template)
    fillers = [known.get(token) or shuffled(token.split(",")) for token in pieces[1::3]]
    return lambda first: "".join([text + fill(first) for text, fill in zip(pieces[::3], fillers)]) + pieces[-1]


def write_files(folder: Path, job: Job, size: int, ranks_in_file: int, folded: bool) -> int:
    odd_rank = size * 2 // 3

    def copier_for(odd_place: int | None) -> Callable[[int], str]:
        ranks = "".join(as_template(job.odd, place, size, True) if job.odd and place == odd_place
                        else as_template(job.usual, place, size, False) for place in range(ranks_in_file))
        return copier(saved("-", ranks) if folded else ranks, size)

    usual, odd = copier_for(None), copier_for(odd_rank % ranks_in_file)
    return sum(Path(folder, f"{first}.snapshot").write_text(
        (odd if first <= odd_rank < first + ranks_in_file else usual)(first))
        for first in range(0, size, ranks_in_file))


def measure(job: Job, size: int, ranks_in_file: int, folded: bool = True) -> None:
    with tempfile.TemporaryDirectory() as folder:
        written = write_files(Path(folder), job, size, ranks_in_file, folded)
        began = time.perf_counter()
        with subprocess.Popen([HANGDIAG, folder], stdout=subprocess.PIPE, text=True) as run:
            assert run.stdout
            screen = "\n".join(run.stdout.read().splitlines()[:40])
            usage = os.wait4(run.pid, 0)[2]
        elapsed = time.perf_counter() - began
    for expected in (f"{size} ranks", f"rank {size * 2 // 3}" if job.odd else "DEADLOCK"):
        if expected not in screen.replace(",", "") or "Warning" in screen:
            raise SystemExit(f"the first screen lacks {expected!r}, or has a warning:\n{screen}")
    source = "by node" if ranks_in_file > 1 else "by rank" if folded else "unfolded"
    print(f"{size:7} ranks, {job.name:12} {source:8} {written // size:6} bytes a rank: {elapsed:5.2f} s, "
          f"{usage.ru_utime + usage.ru_stime:5.2f} s of CPU, {usage.ru_maxrss >> 10:4} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100000],
                        help=f"numbers of ranks, in multiples of {RANKS_ON_NODE}")
    parser.add_argument("--unfolded", action="store_true", help="time only files as earlier releases saved them")
    parser.add_argument("--late-only", action="store_true", help="time only the late rank, by node")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        usual, odd = capture_real_ranks(Path(folder), "late")
        late = Job("one is late", usual, odd)
        ring = Job("a ring", capture_real_ranks(Path(folder), "ring")[0], None)
    for size in options.sizes:
        if options.unfolded:
            measure(late, size, 1, folded=False)
            continue
        measure(late, size, RANKS_ON_NODE)
        if not options.late_only:
            measure(ring, size, RANKS_ON_NODE)
            measure(late, size, 1)


if __name__ == "__main__":
    main()
