"""What the benchmarks share: building and starting a target, and timing whole runs of hangdiag beside a peer.

Only ratios taken in one run mean anything, so the commands that are compared take turns."""
import contextlib
import json
import os
import resource
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

BENCH = Path(__file__).resolve().parent
HANGDIAG = Path(os.environ.get("HANGDIAG", BENCH.parent / "build/hangdiag")).resolve()
HANGS = BENCH.parent / "tests/hangs"
PARTS = Path(os.environ.get("HANGDIAG_PARTS", Path.home() / ".cache/hangdiag-test-parts"))
MEBIBYTE = 1 << 20

Command = Sequence[object]


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def report(*command: object, **options: Any) -> Any:
    """The JSON report of a command line that runs hangdiag."""
    return json.loads(subprocess.run(words([*command, "--format", "json"]), capture_output=True, **options).stdout)


def process_tree(pid: int) -> list[int]:
    children: list[str] = []
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += listing.read_text().split()
    return [pid] + [each for child in children for each in process_tree(int(child))]


def cpu_seconds(pids: list[int]) -> float:
    """The clock's id is what clock_getcpuclockid(3) gives."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def torch_programs() -> Path:
    programs = PARTS / "torch/bin"
    if not (programs / "py-spy").exists():
        raise SystemExit(f"needs PyTorch and py-spy in {programs}: run scripts/test --all")
    return programs


@contextlib.contextmanager
def compiled(source: Path, *flags: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, source.stem)
        subprocess.run(words(["gcc", "-g", "-pthread", source, "-o", program, *flags]), check=True)
        yield program


@contextlib.contextmanager
def started(*command: object) -> Iterator[int]:
    """Yields its pid once it has printed READY and had a moment to block, and then ends its group."""
    with subprocess.Popen(words(command), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          start_new_session=True) as program:
        try:
            assert program.stdout
            if b"READY\n" not in program.stdout:
                raise SystemExit(f"{command[0]} ended before it was ready")
            time.sleep(0.5)
            yield program.pid
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(program.pid, signal.SIGKILL)


def seconds(command: Command) -> float:
    """From starting the command to its end. Status 1 and 3 are diagnoses; 2 means that it could not run."""
    began = time.perf_counter()
    done = subprocess.run(words(command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    elapsed = time.perf_counter() - began
    if done.returncode not in (0, 1, 3):
        raise SystemExit(f"{' '.join(words(command))} failed with status {done.returncode}")
    return elapsed


def compare(name: str, ours: Command, peers: Mapping[str, Command], rounds: int = 5) -> dict[str, float]:
    """Prints the median times after a warm-up, and returns how many times faster we are than each peer."""
    seconds(ours)
    times = [[seconds(command) for command in (ours, *peers.values())] for _ in range(rounds)]
    medians = [statistics.median(column) for column in zip(*times)]
    ratios = {peer: statistics.median(row[column] / row[0] for row in times)
              for column, peer in enumerate(peers, 1)}
    cells = [f"{peer} {median * 1000:7.0f} ms ({ratios[peer]:.1f}x)"
             for peer, median in zip(peers, medians[1:])]
    print(f"{name:32} hangdiag {medians[0] * 1000:6.1f} ms", *cells, sep="   ", flush=True)
    return ratios


def note_peaks(pid: int, peaks: dict[int, int]) -> None:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peaks[pid] = int(line.split()[1]) << 10
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            note_peaks(int(child), peaks)


def peak_memory(command: Command, rounds: int = 3) -> int:
    """The peak resident bytes of the command and its workers, added up: shared pages count for each."""
    totals = []
    for _ in range(rounds):
        peaks: dict[int, int] = {}
        with subprocess.Popen(words(command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None:
                note_peaks(run.pid, peaks)
        totals.append(sum(peaks.values()))
    return max(totals)


class Cost(NamedTuple):
    elapsed: float
    cpu: float
    memory: int

    def __str__(self) -> str:
        return f"{self.elapsed * 1000:5.0f} ms, {self.cpu * 1000:5.0f} ms of CPU, {self.memory / MEBIBYTE:4.0f} MiB"


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(command: Command, rounds: int = 3) -> Cost:
    """The median time, and the most CPU time: that of a worker which is slow to exit is not counted."""
    elapsed, cpu = [], []
    for _ in range(rounds):
        before = cpu_of_children()
        elapsed.append(seconds(command))
        cpu.append(cpu_of_children() - before)
    return Cost(statistics.median(elapsed), max(cpu), peak_memory(command, rounds=1))


def check_linear(name: str, cost_of: Callable[[int], Cost], small: int, large: int) -> None:
    """Fails if CPU time grows more than twice as fast as the size."""
    less, more = cost_of(small), cost_of(large)
    growth = more.cpu / less.cpu
    print(f"{name:22} {small:,}: {less}   {large:,}: {more}   {growth:.1f}x the CPU", flush=True)
    if growth > 2 * large / small:
        raise SystemExit("the cost is not linear")
