"""Large targets cost no more than their size: pinned by counts and sizes, never by time."""
import os
import resource
import subprocess
from pathlib import Path

import pytest
from capturing import caps_memory, is_exact, saved_looks, skip_unless_runs
from harness import HANGDIAG, compile_program, finding_ids, frames, functions, hangdiag, report, threads

CROWD = 64  # so many wakers or more are kept once for all their waiters
MEBIBYTE = 1 << 20
BUILD_ID = bytes(range(100, 120))


def start_pool(start, mode, workers):
    return start(compile_program("process_pool.c"), mode, workers).pid


def count_processes():
    return len(list(Path("/proc").glob("[0-9]*")))


def assert_few_reads(size, *arguments):
    """Of one look at that many threads. A shell's counts include those of the children that it has reaped."""
    processes_on_host = count_processes()
    done = subprocess.run(["sh", "-c", '"$@" >/dev/null; cat /proc/$$/io', "sh", HANGDIAG, "--window", "0",
                           *map(str, arguments)], capture_output=True, text=True, timeout=60)
    if "syscr:" not in done.stdout:
        pytest.skip("this kernel does not count reads")
    reads = int(done.stdout.split("syscr:")[1].split()[0])
    assert reads < 60 * size + 10 * max(processes_on_host, count_processes())


@pytest.mark.parametrize("mode, verdict", [
    ("idle_on_pipe", "idle"), ("idle_in_poll", "idle"), ("idle_in_accept", "idle"), ("idle_on_semaphore", "idle"),
    ("never_told_to_end", "deadlock"), ("behind_mutex", "deadlock"), ("behind_file_lock", "deadlock"),
])
def test_a_large_pool_is_judged_like_a_small_one(start, tmp_path, mode, verdict):
    small = report("--window", 0, start_pool(start, mode, 3))
    large = report("--window", 0, "--save", tmp_path / "saved", start_pool(start, mode, CROWD + 6))
    assert small["verdict"] == large["verdict"] == verdict and finding_ids(small) == finding_ids(large)
    assert len(threads(large)) == CROWD + 7 and all(thread["stack"] is not None for thread in threads(large))
    assert report(tmp_path / "saved")["processes"] == large["processes"]


def test_the_holders_of_a_shared_pipe_are_read_and_listed_once(start, tmp_path):
    workers, saved = 4 * CROWD, tmp_path / "saved"
    pid = start_pool(start, "idle_on_pipe", workers)
    assert_few_reads(workers, "--save", saved, pid)
    assert saved.read_text().count(" wakers=") == 1
    first, *others = [thread for thread in threads(report(saved)) if thread["tid"] != pid]
    assert len(first["wait"]["wakers"]) == workers + 1
    last = others[-1]["wait"]
    assert len(last["wakers"]) == CROWD and last["all_wakers_at"]["tid"] == first["tid"]
    assert others[0]["wait"] == first["wait"] == threads(report("--all", saved))[-1]["wait"]


def test_more_processes_than_descriptors_are_all_read(start):
    pid = start_pool(start, "never_told_to_end", 100)
    parsed = report("--window", 0, pid, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert (parsed["verdict"], len(threads(parsed)), parsed["warnings"]) == ("deadlock", 101, [])


def test_memory_maps_are_read_once_for_all_semaphores(start):
    workers = 2 * CROWD
    assert_few_reads(workers, start_pool(start, "each_on_its_semaphore", workers))


@pytest.mark.parametrize("mode, contained", [("each_behind_its_mutex", False), ("each_behind_its_mutex", True),
                                             ("each_behind_a_dead_owner", True)])
def test_threads_and_maps_are_read_once_for_all_lock_owners(start, mode, contained):
    container = ["unshare", "--map-root-user", "--pid", "--fork"] * contained
    skip_unless_runs(*container, "true")
    locks = 4 * CROWD
    pid = start(*container, compile_program("process_pool.c"), mode, locks).pid
    assert_few_reads(2 * locks, pid)
    parsed = report("--window", 0, pid)
    owners = {thread["wait"]["wakers"][0]["tid"] for thread in threads(parsed) if thread["wait"]["kind"] == "mutex"}
    living = {thread["tid"] for thread in threads(parsed)}
    assert len(owners) == locks
    assert finding_ids(parsed)[0] == "owner-gone" if "dead" in mode else owners <= living


def test_children_in_a_container_are_read_and_listed_once(start, tmp_path):
    container = ["unshare", "--map-root-user", "--pid", "--fork"]
    skip_unless_runs(*container, "true")
    workers, saved = 4 * CROWD, tmp_path / "saved"
    pid = start(*container, compile_program("process_pool.c"), "thread_for_each_child", workers).pid
    assert_few_reads(2 * workers, "--save", saved, pid)
    assert saved.read_text().count("\ncrowd ") == 1
    _, parent, *children = report(saved)["processes"]
    wakers = [thread["wait"]["wakers"] for thread in parent["threads"]]
    awaited = {listed[0]["pid"] for listed in wakers if len(listed) == 1}
    assert len(awaited) == workers // 2 and awaited < {child["pid"] for child in children}


def test_a_few_pauses_give_a_pool_its_exact_stacks(start, tmp_path):
    pid = start(compile_program("thread_pool.c", "-O0"), 400).pid
    spared = report("--window", 0, "--save", tmp_path / "saved", pid)
    paused = [name.split("-")[0] for name, looks in saved_looks(tmp_path / "saved").items() if "paused" in looks[0]]
    assert 0 < paused.count("fixed") <= 32 and paused.count("varying") == 100
    forced = report("--window", 0, "--ptrace", "always", pid)
    assert all(is_exact(spared, thread) for thread in threads(spared))
    assert [frames(spared, each) for each in threads(spared)] == [frames(forced, each) for each in threads(forced)]


def write_libraries(folder, count, size):
    """They differ in their build ids, and are padded with holes."""
    flags = ["-shared", "-fPIC", "-DPLUGIN", "-DBALLAST=1", f"-Wl,--build-id=0x{BUILD_ID.hex()}"]
    content = compile_program("many_libraries.c", *flags).read_bytes()
    paths = [folder / f"libplugin{number}.so" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(content.replace(BUILD_ID, number.to_bytes(len(BUILD_ID), "big")))
        os.truncate(path, size)
    return paths


def within(mebibytes):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MEBIBYTE,) * 2)}


@caps_memory
def test_libraries_need_not_fit_in_memory_together(start, tmp_path):
    libraries = write_libraries(tmp_path, 200, 3 * MEBIBYTE)
    parsed = report("--window", "100ms", start(compile_program("many_libraries.c"), *libraries).pid, **within(300))
    assert parsed["complete"] and not parsed["warnings"]
    named = {frame["module"] for thread in threads(parsed) for frame in frames(parsed, thread)
             if frame["function"] == "plugin_wait" and frame["line"]}
    assert named == {path.name for path in libraries}


@caps_memory
def test_a_library_larger_than_memory_is_read_from_the_target(start, tmp_path):
    target = start(compile_program("many_libraries.c"), *write_libraries(tmp_path, 1, 400 * MEBIBYTE))
    parsed = report("--window", 0, target.pid, **within(300))
    assert "libplugin0.so is larger than the memory" in parsed["warnings"][0]
    assert "plugin_wait" in functions(parsed, threads(parsed)[1])


@caps_memory
def test_a_worker_that_runs_out_of_memory_says_so(start):
    pid = start_pool(start, "idle_on_pipe", 600)
    enough = next(size for size in range(8, 64) if hangdiag("--window", 0, "--no-children", pid, **within(size)).stdout)
    done = hangdiag("--window", 0, pid, **within(enough + 4))
    said = " ".join((done.stdout + done.stderr).split())
    assert done.returncode in (2, 3) and "a worker ran out of memory" in said and "died" not in said
