"""OpenMP's waits, on the stripped libraries that distributions ship."""
import os

import pytest

from binaries import gcore, need
from harness import PARTS, compile_program, first_screen, report, slow, threads, wait_until

HEAVY = pytest.mark.heavy("libomp, gfortran or busy processors")
RUNTIMES = [("libgomp", "passive"), pytest.param("libgomp", "active", marks=HEAVY),
            pytest.param("libomp", "passive", marks=HEAVY), pytest.param("libomp", "active", marks=HEAVY)]
# The mode, its constructs, and what the first screen says.
HANGS = [
    ("lone_barrier", ["barrier", "parallel", "parallel"], ["swap_halos", "1 of 3", "different barriers"]),
    ("lock_order", ["lock", "lock", "parallel"], ["left_lock", "right_lock", "lock_order"]),
    ("nest_lock_order", ["nest-lock"] * 3, ["upper_lock", "lower_lock"]),
    ("critical_twice", ["critical", "parallel", "parallel"], ["critical section tally", "add_to_tally"]),
    ("barrier_in_critical", ["barrier", "critical", "critical"], ["critical section tally", "swap_halos"]),
]


@pytest.fixture
def launch(start):
    def run(runtime, policy, *arguments, source="openmp.c", compiler=None, **variables):
        compiler = need(compiler or ("clang" if runtime == "libomp" else "gcc"))
        # With more threads than processors, libgomp spins only briefly whatever the policy.
        if policy == "active" and runtime == "libgomp":
            variables["LD_PRELOAD"] = compile_program("many_processors.c", "-shared", "-fPIC")
        program = compile_program(source, "-fopenmp", compiler=compiler)
        environment = {**os.environ, "OMP_WAIT_POLICY": policy, **variables}
        return start("nice", program, *arguments, asleep=False, env=environment)
    return run


def constructs(parsed):
    return sorted((each["wait"] or {}).get("attributes", {}).get("openmp", "") for each in threads(parsed))


def settled(target, expected, *options):
    """Spinning threads never fall asleep, so only their waits show that all have arrived."""
    wait_until(lambda: constructs(report("--window", "0", target.pid)) == expected, "the team to block")
    return report(*options, target.pid)


@pytest.mark.parametrize("runtime, policy", RUNTIMES)
@pytest.mark.parametrize("mode, expected, words", HANGS, ids=[hang[0] for hang in HANGS])
def test_hangs(launch, tmp_path, runtime, policy, mode, expected, words):
    parsed = settled(launch(runtime, policy, mode), expected, "--save", tmp_path / "saved")
    assert parsed["verdict"] in ("deadlock", "stuck") and len(parsed["findings"]) == 1
    if policy == "active":
        assert all(each["wait"]["attributes"]["spinning"] for each in threads(parsed))
    screen = " ".join(first_screen(tmp_path / "saved").split())
    assert all(word in screen for word in words) and "wake-up" not in screen, screen


@pytest.mark.parametrize("runtime, policy", RUNTIMES)
def test_cores(launch, tmp_path, runtime, policy):
    mode, expected, words = HANGS[-1]
    target = launch(runtime, policy, mode)
    settled(target, expected)
    core = gcore(target.pid, tmp_path)
    parsed = report(core)
    assert constructs(parsed) == expected and parsed["verdict"] in ("deadlock", "stuck")
    assert all(word in " ".join(first_screen(core).split()) for word in words)


@pytest.mark.parametrize("runtime, policy", RUNTIMES)
@pytest.mark.parametrize("mode", ["imbalanced", "many_barriers", "long_critical",
                                  *slow("contended", "long_single", "short_regions", "short_tasks")])
def test_healthy_programs(launch, runtime, policy, mode):
    verdict = report(launch(runtime, policy, mode).pid)["verdict"]
    assert verdict == "progressing"


@HEAVY
def test_a_wait_for_tasks_on_libomp_spins_without_progress(launch):
    parsed = settled(launch("libomp", "passive", "task_needs_lock"), ["lock", "parallel", "taskwait"])
    assert parsed["verdict"] == "stuck"


@HEAVY
def test_libomp_records_the_holder_of_a_nestable_lock(launch):
    parsed = settled(launch("libomp", "passive", "nest_lock_order"), ["nest-lock"] * 3)
    assert all(len(each["wait"]["wakers"]) == 1 and not each["wait"]["inferred"] for each in threads(parsed))


@HEAVY
@pytest.mark.parametrize("compiler, part", [("gcc", "py3.12"), ("gcc", "torch"), ("clang", "torch")],
                         ids=["libgomp", "libomp-as-libgomp", "libomp"])
def test_the_libraries_of_conda(launch, tmp_path, compiler, part):
    library = PARTS / part / "lib/libgomp.so.1"
    if not library.exists():
        pytest.skip(f"needs {library}")
    for name in ("libgomp.so.1", "libomp.so.5"):
        (tmp_path / name).symlink_to(library)
    mode, expected, words = HANGS[-1]
    target = launch(None, "passive", mode, compiler=compiler, LD_LIBRARY_PATH=tmp_path)
    assert settled(target, expected, "--save", tmp_path / "saved")["verdict"] in ("deadlock", "stuck")
    assert all(word in " ".join(first_screen(tmp_path / "saved").split()) for word in words)


@HEAVY
@pytest.mark.parametrize("policy", ["passive", "active"])
def test_fortran(launch, policy):
    target = launch("libgomp", policy, source="openmp.f90", compiler="gfortran")
    assert settled(target, ["barrier", "lock", "lock"])["verdict"] in ("deadlock", "stuck")
    screen = first_screen(target.pid)
    assert "cell_lock" in screen and "relax" in screen
