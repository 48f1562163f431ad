import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yama
from capturing import AS_NOBODY, awkward, sampling_worker, sandbox, skip_unless_runs, without_leak_check
from harness import (EMULATED, HANGDIAG, compile_program, end_tree, process_tree, read_until, wait_until,
                     wait_until_asleep, wait_until_under_way)
from profiles import end_after_work
from pythons import SYSTEM_PYTHON, VERSIONS, heavy, part


def pytest_runtest_setup(item):
    if EMULATED and item.get_closest_marker("full_speed"):
        pytest.skip("an emulated processor gets too little done in the time that this allows")
    heavy = item.get_closest_marker("heavy")
    if heavy and not os.environ.get("HANGDIAG_TEST_ALL"):
        pytest.skip(f"needs {heavy.args[0]}: run scripts/test --all")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Keeps the user's own rules and shell history out of the tests."""
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))


@pytest.fixture
def start(tmp_path):
    """start(*command) returns the process once it has printed READY and has blocked, or if asleep=False, run on.

    Under Yama it admits hangdiag, unless admit=False. Its whole tree is ended after the test."""
    started = []

    def launch(*command, asleep=True, ready="READY\n", admit=True, **options):
        options = {"cwd": tmp_path, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
        # What hangdiag starts, it must be able to read without help.
        options = yama.admitting(**options) if admit and HANGDIAG not in command else options
        process = subprocess.Popen([*map(str, command)], start_new_session=True, **options)
        started.append(process)
        if ready:
            read_until(process, ready)
        if asleep:
            wait_until_asleep(process.pid)
        elif ready:
            wait_until_under_way(process.pid)
        return process

    yield launch
    for process in started:
        end_tree(process)


@pytest.fixture
def profiler(start):
    """Starts a profile of a process, and returns once its worker reads that process's threads."""
    def launch(pid, *arguments, perf=True, env=None):
        run = start(*[] if perf else sandbox("no-perf"), HANGDIAG, "profile", *arguments, pid, asleep=False, ready=None,
                    stderr=subprocess.PIPE, text=True, env=env)
        wait_until(lambda: sampling_worker(run, pid), "the first tick")
        return run

    return launch


@pytest.fixture
def profile(profiler):
    """A profile whose length is given in the sampler's ticks and the target's CPU time, and not by the clock."""
    def take(pid, *options, perf=True, cpu_time=0.7, ticks=100):
        return end_after_work(profiler(pid, *options, perf=perf, env=without_leak_check()), pid, cpu_time, ticks)[0]

    return take


@pytest.fixture
def watched():
    return compile_program("watched.c")


@pytest.fixture
def public_folder():
    """Holds hangdiag and the target where any user can run them."""
    skip_unless_runs(*AS_NOBODY, "true")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(HANGDIAG, f"{folder}/hangdiag")
        shutil.copy(awkward(), folder)
        yield Path(folder)


@pytest.fixture
def silent_fuse(start, tmp_path):
    """Starts the server, and returns it and the pid of its victim."""
    skip_unless_runs("unshare", "--mount", "sh", "-c", "exec 3<>/dev/fuse")
    (tmp_path / "mount").mkdir()
    library = compile_program("silent_fuse.c", "-shared", "-fPIC", "-DLIBRARY")

    def launch(mode):
        server = start(compile_program("silent_fuse.c", "-O0", "-ldl"), mode, tmp_path / "mount", library)
        return server, process_tree(server.pid)[1]

    return launch


@pytest.fixture(params=["system", *(pytest.param(version, marks=heavy) for version in VERSIONS)])
def python(request):
    return SYSTEM_PYTHON if request.param == "system" else part(f"py{request.param}/bin/python")
