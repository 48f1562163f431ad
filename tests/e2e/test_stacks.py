"""Unwinding, symbols and source lines, on stacks and binaries of awkward kinds."""
import ctypes
import functools
import http.server
import os
import random
import re
import shutil
import struct
import subprocess
import threading
from pathlib import Path

import pytest
import yama
from binaries import Stack, build_id, libc_of, need, need_namespace, tool
from harness import AARCH64, HANGS, compile_program, end_tree, line_of, read_until, report, threads, wait_until_asleep

SHAPES = ("plain epoll variable_frame in_handler on_other_stack null_call in_vdso recursion overwritten "
          "looped rbx_frame no_cfi odd_cfi generated large_frame leaf leaf_by_pointer in_stub").split()
PLAIN_CALLS = ["block_in_read", "inlined_inner", "inlined_outer", "plain", "run_shape"]
PLAIN_SYMBOLS = ["block_in_read", "plain", "run_shape"]


def look(pid, *options, **run_options):
    """The stacks by thread name, and the warnings."""
    parsed = report("--window", "0", *options, pid, **run_options)
    stacks = {each["name"]: Stack(parsed["stacks"][each["stack"]]) for each in threads(parsed)}
    return stacks, parsed["warnings"]


def shapes_program(*flags, **options):
    return compile_program("stack_shapes.c", *flags, **options)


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


def marked_line(mark):
    return line_of("stack_shapes.c", f"/* line of {mark} */")


def assert_has_source(stack):
    assert stack.exact and stack.own()[-5:] == PLAIN_CALLS
    for function, mark in (("block_in_read", "read"), ("inlined_inner",) * 2, ("inlined_outer",) * 2,
                           ("plain",) * 2):
        frame = stack.frame(function)
        assert (Path(frame["file"]).name, frame["line"]) == ("stack_shapes.c", marked_line(mark))
        assert frame["inlined"] == function.startswith("inlined")


def split_debug_file(folder, *flags):
    """A stripped program in the folder, and its debug file."""
    program, debug = folder / "stack_shapes", folder / "stack_shapes.debug"
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", shapes_program(*flags), debug)
    tool("strip", shapes_program(*flags), "-o", program)
    return program, debug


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


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=pytest.mark.heavy("clang"))])
def test_inlined_cxx_functions_have_qualified_names(start, compiler):
    stack = look(start(compile_program("stack_names.cpp", compiler=need(compiler))).pid)[0]["stack_names"]
    wait, drain, step, flush = stack.own("stack_names")[:4]
    assert wait.startswith("storage::Queue") and "::wait" in wait
    assert drain.startswith("storage::(anonymous namespace)::Flusher::drain")
    assert step.startswith("storage::flush") and "operator()" in step
    assert flush.startswith("storage::flush") and "operator()" not in flush


def test_split_dwarf(start, tmp_path):
    tool("gcc", "-O2", "-g", "-gsplit-dwarf", "-D_GNU_SOURCE", "-pthread", "-fno-optimize-sibling-calls",
         HANGS / "stack_shapes.c", "-o", "stack_shapes", cwd=tmp_path)
    assert_has_source(look(start(tmp_path / "stack_shapes", "plain").pid)[0]["plain"])


@pytest.mark.heavy("dwz")
def test_names_that_dwz_has_moved_to_a_shared_file(start, tmp_path):
    program, twin = (shutil.copy(shapes_program(), tmp_path / name) for name in ("stack_shapes", "twin"))
    tool(need("dwz"), "--multifile", tmp_path / "shared.debug", "--relative", program, twin)
    assert "DW_FORM_GNU_strp_alt" in tool("readelf", "--debug-dump=abbrev", program)
    assert_has_source(look(start(program, "plain").pid)[0]["plain"])


def test_stripped_frames_are_offsets_and_never_the_nearest_export(start, tmp_path):
    tool("strip", shapes_program("-rdynamic"), "-o", tmp_path / "stack_shapes")
    stack = look(start(tmp_path / "stack_shapes", "plain").pid)[0]["plain"]
    assert stack.exact and stack.own() == [None] * 3
    calls = [hex(int(frame["offset"], 16) - 1) for frame in stack.frames if frame["module"] == "stack_shapes"]
    assert tool("addr2line", "-f", "-e", shapes_program("-rdynamic"), calls[-1]).startswith("run_shape\n")


def test_the_public_alias_is_preferred():
    assert shapes()["plain"].functions[0] == "read"


def test_mini_debug_info(start, tmp_path):
    program, debug = split_debug_file(tmp_path)
    tool("strip", "--strip-debug", debug)
    tool(need("xz"), debug)
    tool("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", program)
    stack = look(start(program, "plain").pid)[0]["plain"]
    assert stack.own() == PLAIN_SYMBOLS and stack.frame("plain")["line"] is None


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build-id", "checksum"])
def test_debuglink_is_followed_and_checked(start, tmp_path, flags):
    program, debug = split_debug_file(tmp_path, *flags)
    tool("objcopy", f"--add-gnu-debuglink={debug}", program)
    (tmp_path / ".debug").mkdir()
    debug = debug.rename(tmp_path / ".debug" / debug.name)
    process = start(program, "plain")
    assert_has_source(look(process.pid)[0]["plain"])
    tool("objcopy", "--only-keep-debug", shapes_program("-O0"), debug)
    assert look(process.pid)[0]["plain"].own() == [None] * 3


def test_program_and_debug_file_inside_another_mount_namespace(start, tmp_path):
    program, debug = split_debug_file(tmp_path)
    identity = build_id(program)
    (tmp_path / "private").mkdir()
    script = f"""set -e
        mount -t tmpfs none private; cp {program} private
        mkdir -p private/upper/debug/.build-id/{identity[:2]}
        cp {debug} private/upper/debug/.build-id/{identity[:2]}/{identity[2:]}.debug
        mount --bind private/upper/debug /usr/lib/debug
        exec private/stack_shapes plain"""
    if not Path("/usr/lib/debug").is_dir():
        pytest.skip("there is no /usr/lib/debug to mount over")
    stacks, warnings = look(start(*need_namespace("--mount"), "sh", "-c", script).pid)
    assert_has_source(stacks["plain"])
    assert not warnings


def test_the_c_library_debug_file_is_read_only_on_request(start):
    process = start(shapes_program(), "plain")
    identity = build_id(libc_of(shapes_program()))
    if not Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug").exists():
        pytest.skip("libc6-dbg is not installed")
    assert look(process.pid)[0]["plain"].frames[0]["line"] is None
    stack = look(process.pid, "--system-debug-info")[0]["plain"]
    assert stack.frames[0]["line"] and "start_thread" in stack.functions


@pytest.mark.heavy("libdebuginfod")
def test_debuginfod_is_asked_only_on_request(start, tmp_path):
    if "libdebuginfod.so.1" not in tool("/sbin/ldconfig", "-p"):
        pytest.skip("libdebuginfod is not installed")
    program, debug = split_debug_file(tmp_path)
    served = tmp_path / "buildid" / build_id(program) / "debuginfo"
    served.parent.mkdir(parents=True)
    debug.rename(served)
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                       "no_proxy": "*", "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        process = start(program, "plain")
        assert look(process.pid, env=environment)[0]["plain"].own() == [None] * 3 and not requests
        assert_has_source(look(process.pid, "--debuginfod", env=environment)[0]["plain"])
        server.shutdown()


def test_replaced_program_is_still_the_one_that_runs(start, tmp_path):
    program = Path(shutil.copy(shapes_program(), tmp_path))
    process = start(program, "plain")
    program.unlink()
    shutil.copy(shapes_program("-O0"), program)
    assert_has_source(look(process.pid)[0]["plain"])


def drop_capabilities():
    drop_from_bounding_set, system_admin, checkpoint_restore = 24, 21, 40
    for capability in (system_admin, checkpoint_restore):
        ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0)


def test_library_in_a_memfd_is_not_called_deleted(start):
    with open(os.memfd_create("other"), "wb") as other, open(os.memfd_create("libc.so.6"), "wb") as copy:
        copy.write(Path(libc_of(shapes_program())).read_bytes())
        copy.flush()
        process = start(shapes_program(), "plain", pass_fds=[other.fileno(), copy.fileno()],
                        env={**os.environ, "LD_PRELOAD": f"/proc/self/fd/{copy.fileno()}"})
    assert "/memfd:libc.so.6" in Path(f"/proc/{process.pid}/maps").read_text()
    stacks, warnings = look(process.pid, preexec_fn=drop_capabilities)
    assert_has_source(stacks["plain"])
    assert warnings == []


def test_replaced_library_is_read_from_memory(start, tmp_path):
    """Only CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE can open a deleted library through /proc."""
    copy = Path(shutil.copy(libc_of(shapes_program()), tmp_path))
    process = start(shapes_program(), "plain", env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    copy.unlink()
    shutil.copy(shapes_program("-O0"), copy)
    stacks, warnings = look(process.pid, preexec_fn=drop_capabilities)
    assert_has_source(stacks["plain"])
    assert stacks["plain"].functions[0] == "read"
    assert any(str(copy) in warning for warning in warnings)


@pytest.mark.parametrize("part", ["section-table", ".symtab", ".strtab", ".debug_info", ".debug_abbrev",
                                  ".debug_line", ".eh_frame", ".eh_frame_hdr"])
def test_corrupt_program_still_gives_a_report(start, tmp_path, part):
    image = bytearray(shapes_program().read_bytes())
    if part == "section-table":
        offset = struct.unpack_from("<Q", image, 0x28)[0]
        size = len(image) - offset
    else:
        sections = tool("readelf", "-SW", shapes_program())
        row = re.search(rf" {re.escape(part)} +\w+ +\w+ (\w+) (\w+)", sections)
        offset, size = int(row[1], 16), int(row[2], 16)
    noise = random.Random(part)
    for _ in range(size // 8):
        image[offset + noise.randrange(size)] = noise.randrange(256)
    program = tmp_path / "stack_shapes"
    program.write_bytes(image)
    program.chmod(0o755)
    stack = look(start(program, "plain").pid)[0]["plain"]
    assert stack.functions[0] == "read" and stack.own()
    assert stack.complete or part.startswith(".eh_frame")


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
