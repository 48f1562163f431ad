#!/usr/bin/env python3
"""Reads dumps whose one frame has a C++ name of 92 KB and of 920 KB, in several shapes.

It fails if ten times the name costs more than twenty times the CPU time."""
import tempfile
from typing import Callable

from measure import HANGDIAG, Cost, check_linear, cost

SMALL, LARGE = 92_000, 920_000


def repeated(part: str, length: int) -> str:
    return part * (length // len(part))


SHAPES: dict[str, Callable[[int], str]] = {
    "anonymous namespaces": lambda length: repeated("(anonymous namespace)::", length) + "wait",
    "nested templates": lambda length: repeated("box<", length * 4 // 5) + "int" + repeated(">", length // 5),
    "unclosed templates": lambda length: repeated("box<", length),
    "lambdas": lambda length: repeated("run()::{lambda(int)#1}::operator()() const::", length) + "wait",
    "operators": lambda length: repeated("stream::operator<< <", length),
    "ABI tags": lambda length: "wait" + repeated("[abi:cxx11]", length),
    "clones": lambda length: "wait" + repeated(".part.0", length),
    "mangled": lambda length: "_ZN" + repeated("5inner", length) + "4waitEv",
}


def dump_cost(name: str) -> Cost:
    with tempfile.NamedTemporaryFile("w") as dump:
        print(f"#0  0x00007f0000001000 in {name} ()", file=dump, flush=True)
        return cost([HANGDIAG, dump.name])


def main() -> None:
    for shape, make_name in SHAPES.items():
        check_linear(shape, lambda length: dump_cost(make_name(length)), SMALL, LARGE)


if __name__ == "__main__":
    main()
