"""Names and source lines, from debug files wherever they lie, and from files that are replaced or damaged."""
import ctypes
import functools
import http.server
import os
import random
import re
import shutil
import struct
import threading
from pathlib import Path

import pytest
from binaries import build_id, libc_of, need, need_namespace, tool
from harness import HANGS, compile_program
from stack_shapes import assert_has_source, look, shapes_program

PLAIN_SYMBOLS = ["block_in_read", "plain", "run_shape"]


def split_debug_file(folder, *flags):
    """A stripped program in the folder, and its debug file."""
    program, debug = folder / "stack_shapes", folder / "stack_shapes.debug"
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", shapes_program(*flags), debug)
    tool("strip", shapes_program(*flags), "-o", program)
    return program, debug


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


def test_the_public_alias_is_preferred(start):
    assert look(start(shapes_program(), "plain").pid)[0]["plain"].functions[0] == "read"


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
