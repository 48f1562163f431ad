"""Core files from the kernel and from gcore."""
import os
import random
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
import yama
from binaries import Stack, build_id, gcore, libc_of, need, need_namespace, tool
from harness import (AARCH64, compile_program, end_tree, finding_ids, first_screen, hangdiag, process_tree, read_until,
                     report, threads, wait_until_asleep)
from native_cases import CASES

E_MACHINE = 18


def subject(*flags):
    return compile_program("core_subject.c", *flags)


def allowing_cores():
    """Options for starting a process whose core the kernel will write to its working folder."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if not pattern.startswith("core") or limit != resource.RLIM_INFINITY:
        pytest.skip(f"the kernel writes no core to the working folder (pattern {pattern!r}, limit {limit})")
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)}


def kernel_core(process, folder, ending=signal.SIGABRT):
    if ending:
        process.send_signal(ending)
    process.wait()
    return next(path for path in folder.glob("core*") if not path.name.startswith("core_subject"))


def stacks_of(parsed):
    return {each["tid"]: Stack(parsed["stacks"][each["stack"]]) for each in threads(parsed)}


def assert_proves_the_cycle(parsed):
    finding = parsed["findings"][0]
    assert (parsed["verdict"], finding["id"], finding["confidence"]) == ("deadlock", "lock-cycle", "proved")


def assert_names_the_cycle(parsed):
    assert_proves_the_cycle(parsed)
    stacks = stacks_of(parsed).values()
    assert all(stack.exact for stack in stacks)
    for caller in ("flush", "compact"):
        assert any(stack.passes("take_both", caller) and stack.frame(caller)["line"] for stack in stacks)


class Moved:
    """A core whose program and C library are no longer where they ran."""

    def __init__(self, folder):
        ran, self.sysroot = folder / "ran", folder / "sysroot"
        ran.mkdir()
        shutil.copy(libc_of(subject()), ran)
        process = subprocess.Popen([shutil.copy(subject(), ran), "deadlock"], stdout=subprocess.PIPE,
                                   start_new_session=True, **yama.admitting(env={"LD_LIBRARY_PATH": str(ran)}))
        try:
            read_until(process, "READY\n")
            wait_until_asleep(process.pid)
            self.core = gcore(process.pid, folder)
        finally:
            end_tree(process)
        self.kept = self.sysroot / ran.relative_to("/")
        self.kept.parent.mkdir(parents=True)
        ran.rename(self.kept)


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    return Moved(tmp_path_factory.mktemp("moved"))


@pytest.mark.parametrize("taker", ["gcore", "kernel"])
def test_core_says_what_the_live_process_says(start, tmp_path, taker):
    long_argument = "x" * 100
    process = start(subject(), "deadlock", long_argument, env={"RANK": "3", "TOKEN": "hunter2"},
                    **(allowing_cores() if taker == "kernel" else {}))
    live = report(process.pid)
    core = kernel_core(process, tmp_path) if taker == "kernel" else gcore(process.pid, tmp_path)
    parsed = report(core, "--save", tmp_path / "saved")
    assert_names_the_cycle(parsed)
    assert parsed["complete"] and not parsed["warnings"]
    assert {tid: stack.frames for tid, stack in stacks_of(parsed).items()} == {
        tid: stack.frames for tid, stack in stacks_of(live).items()}
    assert [each["wait"]["kind"] for each in threads(parsed)] == ["signal", "mutex", "mutex"]
    assert (parsed["processes"][0]["pid"], parsed["processes"][0]["rank"]) == (process.pid, 3)
    saved = (tmp_path / "saved").read_text()
    assert f"{subject()} deadlock {long_argument}" in saved and "hunter2" not in saved
    screen = first_screen(core)
    assert "journal_lock" in screen and "ledger_lock" in screen


@pytest.mark.parametrize("flags", [("-static",), ("-O0", "-Wl,-z,noseparate-code,--build-id=none")],
                         ids=["static", "O0-old-layout"])
def test_other_builds(start, tmp_path, flags):
    assert_names_the_cycle(report(gcore(start(subject(*flags), "deadlock").pid, tmp_path)))


@pytest.mark.heavy("lld")
def test_lld_maps_one_page_of_the_file_several_times(start, tmp_path):
    need("ld.lld")
    process = start(subject("-fuse-ld=lld"), "deadlock")
    for target in (process.pid, gcore(process.pid, tmp_path)):
        assert_names_the_cycle(report(target))
        assert "journal_lock" in first_screen(target)


@pytest.mark.heavy("a core of every program that hangs")
@pytest.mark.parametrize("mode", [mode for mode, case in CASES.items() if case.in_memory and case.hangs])
def test_every_hang_has_the_same_first_finding_in_its_core(start, tmp_path, mode):
    process = CASES[mode].launch(start)
    live = report("--window", "100ms", process.pid)
    core = gcore(process.pid, tmp_path)
    parsed = report(core)
    core.unlink()
    assert finding_ids(parsed)[0] == finding_ids(live)[0] and parsed["verdict"] in CASES[mode].verdicts


def test_the_fatal_signal_and_its_thread(start, tmp_path):
    process = start(subject(), "crash", ready=None, asleep=False, **allowing_cores())
    core = kernel_core(process, tmp_path, ending=None)
    parsed = report(core)
    assert parsed["verdict"] == "crashed" and "SIGSEGV" in first_screen(core)
    assert stacks_of(parsed)[parsed["findings"][0]["threads"][0]["tid"]].functions[0] == "scribble"


def test_a_crash_caught_by_gdb_is_fatal_too(tmp_path):
    tool(need("gdb"), "-nx", "-batch", "--readnever", "-ex", "run crash", "-ex", f"gcore {tmp_path}/core",
         subject())
    assert report(tmp_path / "core")["verdict"] == "crashed"


def test_the_stop_by_gcore_is_no_crash(start, tmp_path):
    assert report(gcore(start(subject(), "idle").pid, tmp_path))["verdict"] in ("idle", "unknown")


def test_a_forked_child_is_known_as_one(start, tmp_path):
    child = process_tree(start(subject(), "forked").pid)[1]
    assert finding_ids(report(gcore(child, tmp_path)))[0] == finding_ids(report(child))[0]


def test_gcore_from_outside_a_pid_namespace(start, tmp_path):
    process = start(*need_namespace("--pid", "--fork"), subject(), "deadlock")
    assert_names_the_cycle(report(gcore(process_tree(process.pid)[1], tmp_path)))


def test_sysroot_and_exe_find_moved_files(moved):
    for options in (["--sysroot", moved.sysroot], ["--sysroot", moved.kept],
                    ["--sysroot", moved.kept, "--exe", subject()]):
        parsed = report(moved.core, *options)
        assert_names_the_cycle(parsed)
        assert not parsed["warnings"]


def test_missing_files_are_named(moved):
    parsed = report(moved.core)
    assert any("libc.so.6" in warning and "--sysroot" in warning for warning in parsed["warnings"])
    # On aarch64 even optimised code keeps the frame pointer, which leads to the end without the files.
    assert {stack.complete for stack in stacks_of(parsed).values()} == {AARCH64}


def test_another_build_is_named_and_not_used(moved, tmp_path):
    shutil.copy(moved.kept / "libc.so.6", tmp_path)
    parsed = report(moved.core, "--sysroot", tmp_path, "--exe", subject("-O0"))
    assert_proves_the_cycle(parsed)
    assert any("build id" in warning and build_id(subject()) in warning for warning in parsed["warnings"])
    assert {name for stack in stacks_of(parsed).values() for name in stack.own("core_subject")} == {None}


def test_a_wrong_exe_is_named_even_when_the_right_file_is_found(moved):
    parsed = report(moved.core, "--sysroot", moved.sysroot, "--exe", subject("-O0"))
    assert_names_the_cycle(parsed)
    assert any("build id" in warning for warning in parsed["warnings"])


@pytest.mark.parametrize("option", ["--exe", "--sysroot"])
def test_an_option_that_names_nothing_is_an_error(moved, option):
    done = hangdiag(moved.core, option, "/no/such/place")
    assert done.returncode == 2 and f"{option} /no/such/place" in done.stderr


def test_truncated_kernel_core_gives_what_it_holds(start, tmp_path):
    core = kernel_core(start(subject(), "deadlock", **allowing_cores()), tmp_path)
    os.truncate(core, core.stat().st_size // 2)
    parsed = report(core)
    assert not parsed["complete"] and any("truncated" in warning for warning in parsed["warnings"])
    assert len(threads(parsed)) == 3 and "owner-gone" not in finding_ids(parsed)


@pytest.mark.parametrize("size", [10, 100, 100000])
def test_core_truncated_before_its_threads_is_refused(moved, tmp_path, size):
    (tmp_path / "core").write_bytes(moved.core.read_bytes()[:size])
    done = hangdiag(tmp_path / "core")
    assert done.returncode == 2 and "truncated" in done.stderr


@pytest.mark.parametrize("machine, name, remedy", [
    (62, "x86-64", "machine of that kind") if AARCH64 else (183, "aarch64", "machine of that kind"),
    (243, "RISC-V", "gdb")])
def test_another_architecture_is_refused(moved, tmp_path, machine, name, remedy):
    header = bytearray(moved.core.read_bytes()[:4096])
    struct.pack_into("<H", header, E_MACHINE, machine)
    (tmp_path / "core").write_bytes(header)
    done = hangdiag(tmp_path / "core")
    assert done.returncode == 2 and f"({name})" in done.stderr and remedy in done.stderr


def test_a_program_is_not_taken_for_a_core():
    done = hangdiag(subject())
    assert done.returncode == 2 and "not a core file" in done.stderr


def test_damage_to_the_tables_never_crashes_the_reader(moved, tmp_path):
    image = moved.core.read_bytes()
    table, count = struct.unpack_from("<Q", image, 32)[0], struct.unpack_from("<H", image, 56)[0]
    notes, notes_size = (struct.unpack_from("<Q", image, table + field)[0] for field in (8, 32))
    noise = random.Random(1)
    with open(shutil.copy(moved.core, tmp_path / "core"), "r+b", buffering=0) as core:
        for offset, size in [(table, 56 * count), (notes, notes_size)] * 8:
            damaged = bytearray(image[offset:offset + size])
            for _ in range(size // 50):
                damaged[noise.randrange(size)] = noise.choice([0, 0xff, noise.randrange(256)])
            os.pwrite(core.fileno(), damaged, offset)
            done = hangdiag(tmp_path / "core", "--sysroot", moved.sysroot)
            assert done.returncode in (0, 1, 2, 3) and "the reader of" not in done.stdout + done.stderr
            os.pwrite(core.fileno(), image[offset:offset + size], offset)


@pytest.mark.heavy("a sparse file of 5 GiB")
def test_a_core_may_be_larger_than_the_limit_for_dumps(start, tmp_path):
    core = kernel_core(start(subject(), "large", **allowing_cores()), tmp_path)
    assert core.stat().st_size > 5 << 30
    parsed = report(core)
    core.unlink()
    assert_names_the_cycle(parsed)
