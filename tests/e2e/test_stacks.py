"""Unwinding, on stacks and binaries of awkward kinds."""
import functools
import os
import re
import subprocess
from pathlib import Path

import pytest
import yama
from binaries import Stack, gcore, need, tool
from harness import AARCH64, HANGS, compile_program, end_tree, read_until, report, threads, wait_until_asleep
from stack_shapes import PLAIN_CALLS, assert_has_source, look, marked_line, shapes_program

SHAPES = ("plain epoll variable_frame in_handler on_other_stack null_call in_vdso recursion overwritten "
          "looped rbx_frame no_cfi odd_cfi generated large_frame leaf leaf_by_pointer in_stub").split()


@functools.lru_cache(maxsize=None)
def shapes(*flags, ptrace="auto"):
    """One look at every shape, shared by the tests."""
    process = subprocess.Popen([shapes_program(*flags), *SHAPES], stdout=subprocess.PIPE,
                               start_new_session=True, **yama.admitting())
    try:
        read_until(process, "READY\n")
        wait_until_asleep(process.pid)
        return look(process.pid, "--ptrace", ptrace)[0]
    finally:
        end_tree(process)


@pytest.mark.parametrize("flags", [(), ("-O0",)], ids=["O2", "O0"])
class TestShapes:
    def test_lines_and_inlined_frames(self, flags):
        assert_has_source(shapes(*flags)["plain"])

    @pytest.mark.parametrize("shape", ["in_handler", "on_other_stack"])
    def test_signal_frames(self, flags, shape):
        stack = shapes(*flags)[shape]
        assert stack.exact and stack.passes("handler", "raise", shape, "run_shape")

    def test_signal_inside_the_vdso(self, flags):
        stack = shapes(*flags)["in_vdso"]
        assert stack.complete and stack.passes("handler", "in_vdso", "run_shape")
        if AARCH64:  # whose vDSO has no call frame information
            assert stack.own("[vdso]")
        else:
            assert stack.exact and stack.own("[vdso]") == ["time"]

    def test_call_through_a_null_pointer(self, flags):
        stack = shapes(*flags)["null_call"]
        assert stack.complete and stack.passes("handler", "null_call", "run_shape")
        assert stack.frame("null_call")["inferred"] and not stack.frame("handler")["inferred"]

    @pytest.mark.skipif(AARCH64, reason="a stub's first instruction cannot fault on aarch64")
    def test_signal_inside_a_linker_s_stub(self, flags):
        stack = shapes(*flags)["in_stub"]
        assert stack.complete and stack.passes("handler", "in_stub", "run_shape")

    def test_deep_recursion_keeps_both_ends(self, flags):
        stack = shapes(*flags)["recursion"]
        assert stack.complete and len(stack.frames) <= 4097
        assert stack.passes("block_in_read", "recurse", "recursion", "run_shape")

    @pytest.mark.parametrize("shape, last", [("overwritten", "overwritten"), ("looped", "looped")])
    def test_corrupt_stack_is_cut(self, flags, shape, last):
        stack = shapes(*flags)[shape]
        assert not stack.complete and stack.functions[-1] == last and len(stack.frames) < 10

    def test_frame_based_on_rbx(self, flags):
        stack = shapes(*flags)["rbx_frame"]
        assert stack.exact and stack.passes("rbx_based", "rbx_frame", "run_shape")

    def test_libunwind_passes_what_libdw_refuses(self, flags):
        stack = shapes(*flags)["odd_cfi"]
        assert stack.exact and stack.passes("cfi_that_libdw_refuses", "odd_cfi", "run_shape")

    @pytest.mark.parametrize("shape", ["no_cfi", "generated"])
    def test_code_without_call_frame_information(self, flags, shape):
        stack = shapes(*flags)[shape]
        assert stack.complete and stack.passes("block_in_read", shape, "run_shape")
        assert stack.frame(shape)["inferred"] and not stack.frame("block_in_read")["inferred"]

    def test_stale_frames_are_never_taken_for_callers(self, flags):
        stack = shapes(*flags)["variable_frame"]
        if AARCH64:  # its C library saves the frame pointer
            assert stack.exact and stack.own() == ["variable_frame", "run_shape"]
        else:
            assert not stack.complete and stack.own() == ["variable_frame"]

    def test_sleeper_in_a_function_without_a_frame(self, flags):
        called, pointed_to = shapes(*flags)["leaf"], shapes(*flags)["leaf_by_pointer"]
        assert called.complete and called.own() == ["leaf_by_pointer", "leaf", "run_shape"]
        assert called.frame("leaf_by_pointer")["inferred"] or not AARCH64
        assert pointed_to.complete and pointed_to.own() == ["leaf_by_pointer", "run_shape"][AARCH64:]


@pytest.mark.parametrize("flags", [("-O0",), ("-fno-omit-frame-pointer", "-fstack-clash-protection")],
                         ids=["O0", "O2"])
def test_callers_come_from_prologues_when_no_pause_is_allowed(flags):
    stacks = shapes(*flags, ptrace="never")
    assert stacks["epoll"].own() == ["block_in_epoll", "dispatch", "epoll", "run_shape"]
    assert stacks["plain"].own() == PLAIN_CALLS
    assert stacks["large_frame"].own() == ["large_frame", "run_shape"]
    for stack in (stacks["epoll"], stacks["plain"], stacks["large_frame"]):
        assert stack.complete and not stack.frames[0]["inferred"]
        assert stack.frame("run_shape")["inferred"] != AARCH64  # there GCC describes frames from the stack pointer


@pytest.mark.skipif("sve" not in Path("/proc/cpuinfo").read_text().split(), reason="needs a processor with SVE")
def test_a_frame_whose_size_depends_on_the_vector_length(start, tmp_path):
    process = start(compile_program("scalable_vectors.c", "-march=armv8.2-a+sve"))
    for source in (process.pid, gcore(process.pid, tmp_path)):
        stack = Stack(report("--window", "0", source)["stacks"][0])
        assert stack.exact and stack.passes("square_later", "main")


def test_parent_that_waits_inside_posix_spawn(start, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    parsed = report("--window", "0", "--no-children", start(shapes_program(), "spawning").pid)
    stacks = map(Stack, parsed["stacks"])
    assert any(stack.complete and stack.passes("spawning", "run_shape") for stack in stacks)


def test_constructor_run_by_the_loader_reaches_its_entry(start):
    library = compile_program("stack_constructor.c", "-shared", "-fPIC")
    stack = look(start("true", env={**os.environ, "LD_PRELOAD": str(library)}).pid)[0]["true"]
    assert stack.exact and "set_up" in stack.functions and stack.frames[-1]["module"].startswith("ld-")


def test_addresses_agree_with_eu_stack(start):
    if AARCH64:  # where eu-stack 0.188 passes neither signed return addresses nor signal frames
        process = start(shapes_program("-mbranch-protection=none"), "plain", "leaf", "rbx_frame")
    else:
        process = start(shapes_program(), "plain", "in_handler", "on_other_stack")
    parsed = report("--window", "0", process.pid)
    bases = {}
    for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines():
        bases.setdefault(Path(line.split()[-1]).name, int(line.split("-")[0], 16))
    ours = {each["tid"]: [bases[frame["module"]] + int(frame["offset"], 16)
                          for frame in parsed["stacks"][each["stack"]]["frames"] if not frame["inlined"]]
            for each in threads(parsed)}
    theirs = {int(part.split(":")[0]): [int(pc, 16) for pc in re.findall(r"#\d+ +(0x\w+)", part)]
              for part in tool("eu-stack", "-q", "-p", process.pid).split("TID ")[1:]}
    assert all(len(pcs) > 3 for pcs in theirs.values())
    # Its stop can leave the innermost pc at the system call, to be restarted.
    assert {tid: pcs[1:] for tid, pcs in ours.items()} == {tid: pcs[1:] for tid, pcs in theirs.items()}


@pytest.mark.parametrize("flags", [("-static",), ("-static-pie",), ("-no-pie", "-gdwarf-4", "-gz"),
                                   ("-fno-asynchronous-unwind-tables",)], ids=lambda flags: flags[0])
def test_ways_of_linking(start, flags):
    stacks, warnings = look(start(shapes_program(*flags), "plain", "in_handler").pid)
    plain = stacks["plain"]
    assert plain.exact and plain.passes(*PLAIN_CALLS) and plain.frame("plain")["line"] == marked_line("plain")
    assert stacks["in_handler"].exact and stacks["in_handler"].passes("handler", "in_handler")
    assert not warnings


@pytest.mark.heavy("clang")
@pytest.mark.parametrize("flags", [(), ("-O0", "-fstack-clash-protection", "-gdwarf-4")], ids=["O2", "O0"])
def test_clang_builds(start, flags):
    program = shapes_program(*flags, compiler=need("clang"))
    assert ".debug_aranges" not in tool("readelf", "-S", program)
    stacks, _ = look(start(program, "plain", "epoll", "large_frame").pid)
    assert stacks["large_frame"].complete
    assert_has_source(stacks["plain"])
    assert stacks["epoll"].complete and stacks["epoll"].passes("block_in_epoll", "dispatch", "run_shape")


@pytest.mark.heavy("musl-tools")
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_musl_has_no_call_frame_information(start, flags):
    stacks, _ = look(start(shapes_program(*flags, compiler=need("musl-gcc")), "plain", "in_handler").pid)
    assert stacks["plain"].passes(*PLAIN_CALLS) and stacks["plain"].frame("plain")["inferred"]
    assert stacks["in_handler"].passes("handler", "raise", "in_handler", "run_shape")


@pytest.mark.heavy("rustc")
def test_rust(start, tmp_path):
    tool(need("rustc"), "-O", "-g", HANGS / "stack_rust.rs", "-o", tmp_path / "stack_rust")
    stack = look(start(tmp_path / "stack_rust").pid)[0]["stack_rust"]
    assert stack.exact and stack.passes("stack_rust::ledger::settle", "stack_rust::main", "main")
    assert stack.frame("stack_rust::ledger::settle")["line"] == 9


@pytest.mark.heavy("go")
def test_go(start, tmp_path):
    tool(need("go"), "build", "-o", tmp_path / "stack_go", HANGS / "stack_go.go")
    parsed = report("--window", "0", start(tmp_path / "stack_go").pid)
    stacks = map(Stack, parsed["stacks"])
    assert any(stack.passes("main.awaitInput", "main.main", "runtime.main") for stack in stacks)
