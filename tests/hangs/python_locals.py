"""Blocks with many kinds of values in its frames, after writing Python's own reprs of them to reprs.json."""
import json
import os

SHARD = "shard-17"


class Source:
    __slots__ = ("path",)


class Loader(Source):
    def __init__(self):
        self.path, self.port = "/data/x", 80

    def __repr__(self):
        os._exit(9)


def fetch(url, retries, loader):
    nothing, flag, debt, largest, ratio, tiny, whole = None, True, -7, 2**64 - 1, 0.1, 1e-07, 1500.0
    quoted, wide, raw = "it's\n\x1b[31m<b>", "día ✓", b"\x00\xff'"
    single, mixed, table, members = (1,), [1, "a", (2.5, None)], {"k": [1], 2: {}}, {3}
    with open("reprs.json", "w") as file:
        json.dump({name: repr(value) for name, value in locals().items() if name not in ("loader", "file")}, file)
    huge, long_text, long_list, cycle = 2**200, "é" * 10**6, list(range(10**5)), []
    cycle.append(cycle)
    print("READY\n", end="", flush=True)
    os.read(os.pipe()[0], 1)  # blocks here
    return huge, long_text, long_list, nothing, flag, debt, largest, ratio, tiny, whole, quoted, wide, raw, \
        single, mixed, table, members


def train(epoch):
    fetch("http://host/?token=" + "hunter2", 3, Loader())


train(4)
