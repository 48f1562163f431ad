"""`hangdiag profile` on programs whose profiles are known."""
import re
import shutil
import subprocess

import pytest
from capturing import AS_NOBODY, is_left_alone, let_it_sample, needs_root, run_under, sandbox, switch_counts
from harness import HANGS, ROOT, compile_program, is_in_call, slow, task_files, wait_until
from profiles import Folded, folded, profiled, text
from pythons import SYSTEM_PYTHON, part


def number(remarks, what):
    found = re.search(rf"(\d+)\s+(?:samples?|stacks?)\s+{what}", remarks)
    return int(found[1]) if found else 0


def require(method, remarks):
    if method == "perf" and "perf was refused" in remarks:
        pytest.skip("this machine refuses perf events")


def assert_split(pid, method, *arguments, **options):
    """Gathers enough samples that chance stays four standard deviations away from the five points allowed."""
    heavy = light = samples = 0
    while samples < 1200:
        profile = folded("--rate", 1999, "--duration", "700ms", *arguments, pid, **options)
        require(method, profile.remarks)
        taken = number(profile.remarks, f"from {method}")
        assert taken > 0, profile.remarks
        share = taken / profile.count("compute")
        heavy, light = heavy + profile.count("heavy") * share, light + profile.count("light") * share
        samples += taken
    assert 0.70 < heavy / (heavy + light) < 0.80
    return profile


def test_measures_a_known_split_with_perf(start):
    profile = assert_split(start(profiled(), "split", 20, asleep=False).pid, "perf")
    assert number(profile.remarks, "from ptrace") == 0
    assert profile.count("parked", "park", "[semaphore never]") > 15 * profile.count("compute")
    assert all(path.index("main") < path.index("split") < path.index("heavy") for path in profile.paths("heavy"))


@pytest.mark.full_speed
def test_falls_back_to_pauses_where_perf_is_refused(start):
    target = start(profiled("-O0"), "split", 5, asleep=False)
    wait_until(lambda: task_files(target.pid, "syscall").count("running\n") == 1, "the threads to park")
    before = switch_counts(target.pid)[1:]
    profile = assert_split(target.pid, "ptrace", wrapper=sandbox("no-perf"))
    assert "perf was refused" in profile.remarks
    assert profile.count("parked", "park") > 0
    assert switch_counts(target.pid)[1:] == before
    assert is_left_alone(target.pid)
    insisted = run_under(sandbox("no-perf"), "profile", "--method", "perf", target.pid)
    assert insisted.returncode == 2 and "perf_event_paranoid" in insisted.stderr


@pytest.mark.parametrize("faults, options", [("no-perf", ["--ptrace", "never"]), ("no-perf,no-ptrace", [])])
def test_without_either_method_running_time_is_still_counted(start, faults, options):
    target = start(profiled(), "split", 1, asleep=False)
    profile = folded("--duration", "300ms", *options, target.pid, wrapper=sandbox(faults))
    assert profile.count("[running, not sampled]") > 20 and profile.count("park") > 20
    assert "running threads have no stacks" in profile.remarks


@pytest.fixture
def as_nobody(start, public_folder):
    """Starts the program as an ordinary user, and gives the pid and the options that profile it as that user."""
    def launch(*arguments, limits=()):
        target = start(*AS_NOBODY, shutil.copy(profiled(), public_folder), *arguments, asleep=False, cwd=public_folder)
        return target.pid, {"wrapper": [*limits, *AS_NOBODY], "program": public_folder / "hangdiag"}
    return launch


@needs_root
@pytest.mark.parametrize("method", ["perf", *slow("ptrace")])
def test_measures_the_split_as_an_ordinary_user(as_nobody, method):
    pid, options = as_nobody("split")
    assert_split(pid, method, "--mode", "cpu", *(["--method", "ptrace"] if method == "ptrace" else []), **options)


@needs_root
def test_time_that_perf_may_not_see_is_not_given_to_other_code(as_nobody):
    pid, options = as_nobody("kernel")
    profile = folded("--rate", 499, "--duration", "500ms", "--ptrace", "never", pid, **options)
    require("perf", profile.remarks)
    assert profile.count("[in the kernel]") + profile.count("read") > 0.6 * profile.count()


@needs_root
def test_copes_with_little_locked_memory_and_few_descriptors(as_nobody):
    pid, options = as_nobody("crowd", 60, limits=["prlimit", "--memlock=0", "--nofile=64"])
    profile = folded("--duration", "1s", "--mode", "cpu", pid, **options)
    require("perf", profile.remarks.replace("perf was refused: Too many open files", ""))
    assert number(profile.remarks, "from perf") > 0 and number(profile.remarks, "from ptrace") > 0
    assert profile.count("trickle", "light") > 0


@pytest.mark.full_speed
def test_wall_mode_counts_sleep_and_cpu_mode_does_not(start):
    target = start(profiled(), "nap", asleep=False)
    wall = folded("--rate", 499, "--duration", "700ms", target.pid)
    assert wall.count("nap", "[sleep]") > wall.count("light") > 0
    assert 300 < wall.count() < 500
    cpu = folded("--rate", 499, "--duration", "500ms", "--mode", "cpu", target.pid)
    assert cpu.count("[sleep]") == 0 and 0 < cpu.count("light") < 125


def test_names_the_contended_lock_and_filters_threads(start):
    target = start(profiled(), "contend", asleep=False)
    report = text("--duration", "500ms", target.pid)
    assert re.search(r"Most contended locks\n.*\[mutex ledger_lock\] +in post_entries \(profiled.c:\d+\)", report)
    assert re.search(r"Sampled at \d+ Hz of 99 .*Lost\ssamples:\s\d+", report, re.S)
    clerks = folded("--duration", "200ms", "--thread", "clerk-*", target.pid)
    assert {path[1] for path in clerks.paths()} == {"clerk-1", "clerk-2"}
    main = folded("--duration", "200ms", "--thread", target.pid, target.pid)
    assert main.count() > 0 and not main.paths("clerk-1")
    assert "no thread matched" in text("--duration", "50ms", "--thread", "nobody", target.pid)


@pytest.mark.parametrize("mode, answer", [
    (["deadlock"], "Possibly stuck: 1 thread sleeps on a lock"),
    (["wake", 2], "Idle or stuck: no thread has run"),
    (["contend"], "Slow but moving: "),
    (["doze"], "Mostly waiting: "),
])
def test_answers_slow_or_stuck(start, mode, answer):
    target = start(profiled(), *mode, asleep=mode[0] == "wake", stdin=subprocess.PIPE)
    assert text("--duration", "500ms", target.pid).splitlines()[1].startswith(answer)


@pytest.mark.full_speed
def test_the_table_is_about_the_users_own_functions(start):
    target = start(SYSTEM_PYTHON, HANGS / "profiled.py", asleep=False)
    shown = text("--duration", "2s", "--mode", "cpu", target.pid)
    assert "(profiled.py)" in shown.partition("Function\n")[2].splitlines()[0]
    assert "_bootstrap" not in shown
    assert "_bootstrap" in text("--all", "--duration", "300ms", target.pid)


def test_unwinds_a_sleeper_once_and_notices_when_it_wakes(start, profiler):
    target = start(profiled(), "wake", 100, stdin=subprocess.PIPE)
    run = profiler(target.pid, "--format", "folded")
    let_it_sample(run, target.pid, 50)
    target.stdin.close()
    output, remarks = run.communicate(timeout=60)
    profile = Folded(output)
    assert run.returncode == 0
    assert 102 <= number(remarks, "read without") < 110
    assert profile.count("sleeper", "[semaphore later]") > 0 and profile.count("sleeper", "after_waking") >= 15


@pytest.mark.parametrize("method", ["auto", *slow("ptrace")])
def test_follows_new_threads_children_and_libraries(start, profiler, method):
    target = start(profiled(), "grow", profiled("-shared", "-fPIC"), stdin=subprocess.PIPE)
    run = profiler(target.pid, "--format", "folded", "--method", method)
    target.stdin.close()
    profile = Folded(run.communicate(timeout=60)[0])
    assert profile.count("newcomer", "in_new_thread") >= 10
    assert profile.count("grow", "in_child") >= 10
    assert profile.count("grow", "in_library") >= 10


@pytest.mark.full_speed
def test_samples_threads_that_live_for_less_than_a_period(start):
    profile = folded("--duration", "500ms", start(profiled(), "churn", asleep=False).pid)
    assert profile.count("briefly") > 0


def test_a_deep_stack_keeps_its_outer_end(start):
    profile = folded("--duration", "300ms", start(profiled(), "deep", asleep=False).pid)
    assert profile.paths("endlessly") and all(
        path.count("descend") == 3001 and "main" in path for path in profile.paths("endlessly"))


def test_a_slow_tick_is_not_taken_for_a_suspension(start):
    target = start("sleep", 600, ready=None)
    slowed = ["env", f"LD_PRELOAD={compile_program('slow_first_read.c', '-shared', '-fPIC')}",
              "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"]
    profile = folded("--rate", 100, "--duration", "1s", "--capture-timeout", "60s", target.pid, wrapper=slowed)
    assert profile.count("[sleep]") >= 120


def test_slows_down_when_it_cannot_keep_up(start):
    target = start(profiled(), "deep", asleep=False)
    remarks = folded("--rate", 10000, "--duration", "400ms", "--method", "ptrace", target.pid).remarks
    assert "slowed down to spare the target" in remarks
    assert int(re.search(r"Sampled at (\d+) Hz of 10000", remarks)[1]) < 5000


@pytest.mark.full_speed
def test_forced_pauses_hide_eintr_and_spare_a_blocked_write(start):
    target = start(profiled(), "delicate", asleep=False)
    wait_until(lambda: is_in_call(target.pid, "write"), "a blocked write")
    profile = folded("--rate", 999, "--duration", "1500ms", "--method", "ptrace", target.pid)
    assert target.poll() is None, target.stdout.read()
    assert number(profile.remarks, "from ptrace") > 30 and profile.count("poll_between_work", "compute") > 0
    assert profile.count("blocked-writer", "write_blocks") > 0
    assert is_left_alone(target.pid)


def test_unforced_pauses_spare_a_write_that_keeps_waking(start):
    """While it waits for a processor, it shows as running."""
    target = start(profiled(), "delicate", "flowing", asleep=False)
    done = run_under(sandbox("no-perf"), "profile", "--rate", 999, "--duration", "1s", target.pid)
    assert target.poll() is None, target.stdout.read()
    assert done.returncode == 0 and is_left_alone(target.pid)


@pytest.mark.full_speed
def test_interleaves_python_frames_and_names_its_locks(start):
    target = start(SYSTEM_PYTHON, HANGS / "profiled.py", asleep=False)
    profile = folded("--rate", 299, "--duration", "1s", target.pid)
    assert profile.count("collector", "collect (profiled.py)", "[python-lock results_lock]") > 250
    assert profile.count("cruncher", "[gil]") > 0
    heavy = profile.paths("heavy (profiled.py)", "crunch (profiled.py)")
    assert heavy and all(path.index("work (profiled.py)") < path.index("crunch (profiled.py)") for path in heavy)
    assert profile.count("heavy (profiled.py)") > profile.count("light (profiled.py)") > 0


@pytest.mark.heavy("PyTorch")
def test_pytorch_stacks_run_from_the_script_into_the_kernels(start):
    python = part("torch/bin/python")
    profile = folded("--duration", "2s", start(python, ROOT / "bench/training.py", asleep=False).pid)
    assert profile.count("train (training.py)") > 0.9 * profile.count()
    assert any("torch::autograd::Engine::execute" in path for path in profile.paths("backward (_tensor.py)"))
    misplaced = profile.count("step (adam.py)", "torch::autograd::Engine::execute")
    assert misplaced < 0.04 * profile.count()
    # MKL's hand-written kernels have no unwind tables, and their share of the time depends on the processor.
    cut = [path for path in profile.paths("[stack cut short]") if not path[-1].startswith("mkl_")]
    assert sum(profile.counts[path] for path in cut) < 0.05 * profile.count()
