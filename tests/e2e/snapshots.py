"""A recorded snapshot, and snapshots written by hand for situations that real programs cannot show on demand."""
from harness import ROOT

BANK = ROOT / "tests/data/snapshot-v1.txt"
HOSTILE = '</script><img src=x onerror="window.owned=1">```\n# "]; evil->x \\N&amp;\x1b[2J\udcff'
SECOND = 10**9
EPOCH = 1_700_000_000 * SECOND


def record(record_type, /, **fields):
    def value(each):
        if isinstance(each, str):
            return '"' + "".join(f"\\x{byte:02x}" for byte in each.encode(errors="surrogateescape")) + '"'
        return ",".join(map(str, each)) if isinstance(each, list) else str(int(each))

    # A list of strings repeats its key.
    pairs = [(key, item) for key, each in fields.items() if each != []
             for item in (each if isinstance(each, list) and isinstance(each[0], str) else [each])]
    return " ".join([record_type] + [f"{key}={value(each)}" for key, each in pairs])


class Snapshot:
    def __init__(self, looks=5, step=SECOND // 2, **header):
        self.times = [EPOCH + step * look for look in range(looks)]
        self.lines = [record("hangdiag-snapshot", version=1, **header)]
        self.frames = self.stacks = 0

    def process(self, pid, **fields):
        self.lines.append(record("process", **{"host": "node", "pid": pid, "command": "app", **fields}))
        self.lines += [record("counters", time=time) for time in self.times]
        return self

    def stack(self, frames):
        for frame in frames:
            module, _, function = frame.rpartition("!")
            call = {"function": function or [], "module": module or "app"}
            self.lines.append(record("frame", **({"kind": "signal"} if frame == "<signal>" else call)))
        numbers = list(range(self.frames + 1, self.frames + len(frames) + 1))
        self.lines.append(record("stack", complete=True, frames=numbers))
        self.frames += len(frames)
        self.stacks += 1
        return self.stacks

    def thread(self, tid, frames=("work", "main"), name="app", **fields):
        """A sleeper that holds still. A field given as a function gets the look's number."""
        stack = self.stack(frames)
        self.lines.append(record("thread", tid=tid, name=name))
        for number, time in enumerate(self.times):
            now = {key: each(number) if callable(each) else each for key, each in fields.items()}
            self.lines.append(record("look", **{"time": time, "state": "S", "still": True, "stack": stack, **now}))
        return self

    def locked_out(self, tid, lock, owner, frames=("work", "main"), pid=None, **fields):
        wait = {"wait": "mutex", "rule": "all", "object": lock, "address": sum(lock.encode()),
                "wakers": [pid or owner // 10 * 10, owner]}
        return self.thread(tid, frames, **{**wait, **fields})

    def busy(self, tid, frames=("work", "main"), **fields):
        running = {"state": "R", "still": False, "wait": "none", "cpu": lambda look: look * SECOND // 2,
                   "switches": lambda look: look, "digest": lambda look: look + 1}
        return self.thread(tid, frames, **{**running, **fields})

    def text(self):
        return "\n".join(self.lines + ["end", ""])


# Only a snapshot with more threads than this keeps any folded.
BALLAST = Snapshot(looks=1).process(5, host="other", outside=True).thread(5, wait="sleep").text().replace(
    "\nend", "".join(f"\nthread tid={tid}\nlook time=1" for tid in range(6, 10006)) + "\nend")
