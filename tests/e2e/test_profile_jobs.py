"""`hangdiag profile` on jobs: who waits for whom, with perf events and without."""
import os
import re
import signal
import time

import pytest
from capturing import let_it_sample
from harness import HANGDIAG, HANGS, compile_program, line_of, wait_until
from mpi import MPIS, ForkedJobs
from pythons import SYSTEM_PYTHON

pytestmark = pytest.mark.full_speed


def answer(report):
    return " ".join(report.partition("\n")[2].partition("\n\n")[0].split())


def table(report, title):
    return report.partition(title)[2].partition("\n\n")[0].splitlines()[1:]


def percentage(row):
    return float(re.search(r"([\d.]+)%", row)[1])


def start_mpi(start, folder, library, *program):
    return start(*MPIS[library].command(folder, 3, *program), asleep=False).pid


def assert_rank_0_is_late(report, place):
    assert re.match(rf"Imbalanced: ranks 1-2 wait in MPI_Barrier for rank 0, which is in factorise \({place}\)",
                    answer(report)), report
    waiting = [percentage(row) for row in table(report, "Rank ")]
    assert len(waiting) == 3 and waiting[0] < 30 and min(waiting[1:]) > 50, report
    assert re.search(r"MPI_Barrier in .*\(rank 0\) to .*\(rank [12]\)", table(report, "Calls between")[0]), report
    assert not re.search(r"sched_yield|opal_progress|\[poll", report), report


@pytest.mark.heavy("MPI")
@pytest.mark.parametrize("library, perf", [("ompi4", True), ("mpich", False)])
def test_names_the_rank_that_the_others_wait_for(profile, start, tmp_path, library, perf):
    pid = start_mpi(start, tmp_path, library, MPIS[library].build("profiled_mpi.c"), "uneven")
    assert_rank_0_is_late(profile(pid, perf=perf, cpu_time=1.5), r"profiled_mpi.c:\d+")


@pytest.mark.heavy("MPI")
def test_finds_ranks_that_yield_their_only_processor_in_their_wait(profile, start, tmp_path):
    processor = min(os.sched_getaffinity(0))
    pid = start_mpi(start, tmp_path, "ompi4", "taskset", "-c", processor, "env", "OMPI_MCA_mpi_yield_when_idle=1",
                    SYSTEM_PYTHON, HANGS / "profiled_mpi.py")
    assert_rank_0_is_late(profile(pid), r"profiled_mpi.py:\d+")


@pytest.mark.heavy("MPI")
def test_blames_no_rank_of_a_balanced_job(profile, start, tmp_path):
    pid = start_mpi(start, tmp_path, "ompi4", MPIS["ompi4"].build("profiled_mpi.c"), "even")
    report = profile(pid)
    assert "No rank " in answer(report) and not re.search(r"rank \d", answer(report)), report
    assert len(table(report, "Rank ")) == 3 and "stuck" not in answer(report)


@pytest.mark.heavy("MPI")
def test_a_job_that_halts_early_in_the_profile_is_not_called_moving(start, tmp_path):
    pid = start_mpi(start, tmp_path, "ompi4", "taskset", "-c", min(os.sched_getaffinity(0)),
                    MPIS["ompi4"].build("profiled_mpi.c"), "halting", tmp_path / "halt")
    began = time.monotonic()
    run = start(HANGDIAG, "profile", pid, asleep=False, ready=None, text=True)
    let_it_sample(run, pid, 40)
    (tmp_path / "halt").touch()
    wait_until(lambda: (tmp_path / "halt").stat().st_size, "a rank to halt")
    worked = time.monotonic() - began
    wait_until(lambda: time.monotonic() - began > min(6 * worked, worked + 15), "the halt to fill most of the profile")
    run.send_signal(signal.SIGINT)
    said = answer(run.communicate(timeout=60)[0])
    assert said.startswith("Possibly stuck: no rank has got anywhere") and f"run: hangdiag {pid}" in said, said


@pytest.mark.parametrize("mode, perf, late", [("uneven", True, r"thread \d+"),
                                              pytest.param("serial", False, "the main thread", marks=pytest.mark.slow)])
def test_names_the_thread_that_its_team_waits_for(profile, start, mode, perf, late):
    report = profile(start(compile_program("profiled_openmp.c", "-fopenmp"), mode, asleep=False).pid, perf=perf)
    line = line_of("profiled_openmp.c", "void refine") + 2
    assert re.match(rf"Imbalanced: 2 threads wait in an OpenMP barrier for {late}, "
                    rf"which is in refine \(profiled_openmp.c:{line}\)", answer(report)), report
    assert any(f"profiled_openmp.c:{line}" in row for row in table(report, "Hottest lines")[:2]), report


def test_blames_no_thread_of_a_balanced_team(profile, start):
    report = profile(start(compile_program("profiled_openmp.c", "-fopenmp"), asleep=False).pid)
    assert "No thread " in answer(report) and len(table(report, "Thread ")) == 3, report


def test_follows_a_pool_to_its_workers_and_leaves_out_idle_threads(profile, start):
    report = profile(start(SYSTEM_PYTHON, HANGS / "profiled_pool.py", asleep=False).pid)
    assert re.match(r"Waiting for workers: the main thread waits in Pool.map for its workers, which are in "
                    r"simulate \(profiled_pool.py:\d+\)", answer(report)), report
    # Handing a result over is a real wait, and a brief one. Each idle thread would take a quarter of the table.
    waits = [row for row in table(report, "Function") if re.search(r"\[(sleep|queue|poll|pipe)", row)]
    assert sum(map(percentage, waits)) < 5, report
    assert "in heartbeat" in "".join(table(report, "Other waits")), report


def test_nameless_workers_outweigh_a_named_main_thread(profile, start):
    report = profile(start(compile_program("nameless_encoder.c", "-s", "-rdynamic"), asleep=False).pid)
    assert "of the time goes to [nameless_encoder]" in answer(report), report


@pytest.mark.slow
def test_the_flame_graph_takes_the_same_threads_for_idle(profile, start):
    picture = profile(start(SYSTEM_PYTHON, HANGS / "profiled_pool.py", asleep=False).pid, "--format", "svg")

    def time_in(function):
        return map(int, re.search(rf'data-time="(\d+) (\d+) (\d+)"><title>{function} ', picture).groups())

    _, waiting, idle = time_in("heartbeat")
    assert waiting < idle / 4  # a sample may meet it between two sleeps, in a wait for the GIL
    _, waiting, idle = time_in("map")
    assert waiting > idle


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """training(name) runs that job of tests/hangs/profiled_torch.py, in place of the last, and gives its pid."""
    jobs = ForkedJobs(tmp_path_factory.mktemp("training"), "profiled_torch.py")
    yield lambda name: jobs.start(name, ranks=1)
    jobs.close()


@pytest.mark.heavy("PyTorch")
def test_follows_training_to_the_slow_worker_or_rank(profile, training):
    """One test, since each process that runs any would import PyTorch anew."""
    in_decode = r"in DataLoader for its workers, which are in decode \(profiled_torch.py:\d+\)"
    report = profile(training("slow_loader"), perf=False)
    assert re.match(f"Waiting for workers: the main thread waits {in_decode}", answer(report)), report
    report = profile(training("fast_loader"), cpu_time=0)
    assert "workers" not in answer(report) and "augment" in table(report, "Hottest lines")[0], report
    waiting = r"Imbalanced: ranks {} wait in DDP's gradient all-reduce for rank {}, which "
    report = profile(training("slow_rank"), perf=False, cpu_time=0)
    assert re.match(waiting.format("0,2", 1) + r"is in augment \(profiled_torch.py:\d+\)", answer(report)), report
    report = profile(training("rank_with_slow_loader"))
    assert re.match(waiting.format("0-1", 2) + f"waits {in_decode}", answer(report)), report
