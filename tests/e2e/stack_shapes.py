"""For the tests of stacks and symbols: tests/hangs/stack_shapes.c, and what its plain shape must show."""
from pathlib import Path

from binaries import Stack
from harness import compile_program, line_of, report, threads

PLAIN_CALLS = ["block_in_read", "inlined_inner", "inlined_outer", "plain", "run_shape"]


def look(pid, *options, **run_options):
    """The stacks by thread name, and the warnings."""
    parsed = report("--window", "0", *options, pid, **run_options)
    stacks = {each["name"]: Stack(parsed["stacks"][each["stack"]]) for each in threads(parsed)}
    return stacks, parsed["warnings"]


def shapes_program(*flags, **options):
    return compile_program("stack_shapes.c", *flags, **options)


def marked_line(mark):
    return line_of("stack_shapes.c", f"/* line of {mark} */")


def assert_has_source(stack):
    assert stack.exact and stack.own()[-5:] == PLAIN_CALLS
    for function, mark in (("block_in_read", "read"), ("inlined_inner",) * 2, ("inlined_outer",) * 2,
                           ("plain",) * 2):
        frame = stack.frame(function)
        assert (Path(frame["file"]).name, frame["line"]) == ("stack_shapes.c", marked_line(mark))
        assert frame["inlined"] == function.startswith("inlined")
