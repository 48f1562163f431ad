#!/usr/bin/env python3
"""Prints src/arch/CPU/torch_layouts.inc: where PyTorch's flight recorder and process groups keep their fields.

    scripts/torch_layouts.py INCLUDE_FOLDER... > src/arch/x86_64/torch_layouts.inc

Each folder is the `include` of one PyTorch, newest first. Only its headers are needed, with those of fmt,
and a C++20 compiler.
"""
import os
import re
import subprocess
import sys
from pathlib import Path

FIELDS = {
    "recorder_entries": "offsetof(Recorder, entries_)",
    "recorder_capacity": "offsetof(Recorder, max_entries_)",
    "recorder_next": "offsetof(Recorder, next_)",
    "entry_size": "sizeof(Entry)",
    "entry_id": "offsetof(Entry, id_)",
    "entry_group_id": "offsetof(Entry, pg_id_)",
    # libstdc++ stores a tuple's last element first.
    "entry_group_description": "offsetof(Entry, pg_name_)",
    "entry_group_name": "offsetof(Entry, pg_name_) + sizeof(std::string)",
    "entry_number": "offsetof(Entry, collective_seq_id_)",
    "entry_name": "offsetof(Entry, profiling_name_)",
    "entry_traceback": "offsetof(Entry, traceback_)",
    "entry_is_message": "offsetof(Entry, isP2P_)",
    "entry_input_dimensions": "offsetof(Entry, input_dims_)",
    "entry_input_types": "offsetof(Entry, input_dtypes_)",
    "entry_output_dimensions": "offsetof(Entry, output_dims_)",
    "entry_sizes": "offsetof(Entry, sizes_)",
    "entry_thread": "offsetof(Entry, thread_id_)",
    "entry_retired": "offsetof(Entry, retired_)",
    "traceback_frames": "offsetof(torch::CapturedTraceback, frames_)",
    "group_rank": "offsetof(c10d::ProcessGroup, rank_)",
    "group_size": "offsetof(c10d::ProcessGroup, size_)",
}

# An entry only points to its events, so the recorders for gloo and for NCCL are laid out alike.
PROGRAM = """
#include <torch/csrc/distributed/c10d/FlightRecorder.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>
using Recorder = c10d::FlightRecorder<c10::Event>;
using Entry = Recorder::Entry;
extern "C" const long layout[] = {%s};
"""


def release_of(include: Path) -> str:
    headers = "".join(path.read_text() for path in include.glob("torch/**/version.h"))
    version = ".".join(re.findall(rf"#define TORCH_VERSION_{part} (\d+)", headers)[0] for part in ("MAJOR", "MINOR"))
    return version + (" for CUDA" if (include / "c10/cuda/impl/cuda_cmake_macros.h").exists() else "")


def offsets_of(include: Path) -> list[int]:
    command = [os.environ.get("CXX", "g++"), "-std=c++20", "-w", "-fno-access-control", "-DUSE_DISTRIBUTED",
               f"-I{include}", f"-I{include}/torch/csrc/api/include", "-S", "-o", "-", "-x", "c++", "-"]
    assembly = subprocess.run(command, input=PROGRAM % ", ".join(FIELDS.values()), stdout=subprocess.PIPE,
                              text=True, check=True).stdout
    numbers = re.findall(r"\.(?:quad|xword)\s+(\d+)", assembly.split("\nlayout:")[1])
    return [int(number) for number in numbers[:len(FIELDS)]]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    releases: dict[tuple[int, ...], list[str]] = {}
    for include in map(Path, sys.argv[1:]):
        releases.setdefault(tuple(offsets_of(include)), []).append(release_of(include))
    print("/* Made by scripts/torch_layouts.py. */")
    for offsets, names in releases.items():
        print(f'{{\n    .releases = "{", ".join(names)}",')
        for field, offset in zip(FIELDS, offsets):
            print(f"    .{field} = {offset},")
        print("},")


if __name__ == "__main__":
    main()
