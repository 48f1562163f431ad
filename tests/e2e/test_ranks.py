"""Multi-rank jobs, with real Open MPI and PyTorch. Rank 1 is always the one that the others wait for."""
from pathlib import Path

import pytest
from harness import (HANGS, finding_ids, first_screen, process_tree, read_until, report, wait_until,
                     wait_until_asleep, wait_until_under_way)
from mpi import mpi_program, mpirun, torchrun

with_mpi = pytest.mark.heavy("Open MPI")
with_torch = pytest.mark.heavy("PyTorch")


def diagnose(pid, folder, window="1s"):
    """The report, and its first screen."""
    parsed = report("--window", window, "--save", folder / "saved", pid)
    return parsed, first_screen(folder / "saved")


def classes(parsed):
    return [each["ranks"] for each in parsed["ranks"]]


def absent(screen, *names):
    return [name for name in names if name not in screen]


def pid_of_rank(launcher, variable, rank):
    return next(pid for pid in process_tree(launcher)
                if f"{variable}={rank}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"))


@pytest.fixture
def start_mpi(start, tmp_path):
    return lambda mode: start(*mpirun(tmp_path, 3, mpi_program(), mode), asleep=False).pid


@pytest.fixture
def start_torch(start, tmp_path):
    def launch(part):
        (tmp_path / "next_part").write_text(part)
        return start(*torchrun(tmp_path, 3, HANGS / "torch_job.py"), asleep=False)

    return launch


@with_mpi
def test_mpi_ranks_in_different_collectives(start_mpi, tmp_path):
    parsed, screen = diagnose(start_mpi("mismatch"), tmp_path)
    assert (parsed["verdict"], finding_ids(parsed)[0]) == ("deadlock", "odd-rank")
    assert sorted(each["rank"] for each in parsed["processes"] if each["rank"] is not None) == [0, 1, 2]
    assert classes(parsed) == ["1", "0,2"]
    assert absent(screen, "MPI_Bcast", "fetch_settings", "MPI_Allreduce", "sum_energy", "0,2") == []


@with_mpi
def test_mpi_ranks_waiting_for_a_deadlocked_one(start_mpi, tmp_path):
    parsed, screen = diagnose(start_mpi("deadlock"), tmp_path)
    assert parsed["verdict"] == "deadlock"
    assert finding_ids(parsed)[:2] == ["self-deadlock", "odd-rank"]
    assert absent(screen, "mesh_lock", "refine_mesh", "sum_energy") == []


@with_mpi
@pytest.mark.parametrize("mode, verdict, words", [("probe", "stuck", "MPI_Iprobe from"),
                                                  ("leave", "deadlock", "rank 1 is in MPI_Finalize")])
def test_mpi_ranks_waiting_for_one_that_polls_in_another_call(start_mpi, tmp_path, mode, verdict, words):
    parsed, screen = diagnose(start_mpi(mode), tmp_path)
    assert (parsed["verdict"], finding_ids(parsed)[0]) == (verdict, "odd-rank")
    assert words in screen


@with_mpi
@pytest.mark.parametrize("mode", ["compute", "overlap"])
def test_mpi_ranks_waiting_for_one_that_works(start_mpi, tmp_path, mode):
    parsed, _ = diagnose(start_mpi(mode), tmp_path)
    assert (parsed["verdict"], parsed["findings"]) == ("progressing", [])


def assert_rank_one_is_missed(launcher, folder, caller):
    def others_have_arrived():
        ranks = report("--window", "0", launcher)["ranks"]
        return sum(each["count"] for each in ranks if each["call"] and caller in str(each)) == 2 and \
            any(each["missing"] for each in ranks)

    wait_until(others_have_arrived, "rank 1 to end and the others to wait")
    parsed, screen = diagnose(launcher, folder)
    assert parsed["verdict"] == "stuck"
    assert finding_ids(parsed)[0] == "odd-rank"
    assert [each["ranks"] for each in parsed["ranks"] if each["missing"]] == ["1"]
    assert absent(screen, "rank 1", caller) == []


@with_mpi
def test_mpi_ranks_waiting_for_one_that_has_ended(start_mpi, tmp_path):
    assert_rank_one_is_missed(start_mpi("vanish"), tmp_path, "sum_energy")


@with_torch
def test_gloo_ranks_waiting_for_one_that_died_before_it_joined(start_torch, tmp_path):
    assert_rank_one_is_missed(start_torch("die_early").pid, tmp_path, "init_process_group")


@with_torch
def test_gloo_ranks_waiting_for_one_that_computes_and_then_goes_astray(start_torch, tmp_path):
    job = start_torch("preprocess")
    assert diagnose(job.pid, tmp_path)[0]["verdict"] == "progressing"

    (tmp_path / "part").write_text("write_checkpoint")
    (tmp_path / "part").rename(tmp_path / "next_part")
    read_until(job, "READY\n")
    wait_until_under_way(job.pid)
    parsed, screen = diagnose(job.pid, tmp_path)
    assert (parsed["verdict"], finding_ids(parsed)[0]) == ("stuck", "odd-rank")
    assert classes(parsed) == ["1", "0,2"]
    assert absent(screen, "barrier", "write_checkpoint", "all_reduce", "average_gradients") == []


@with_torch
def test_a_deadlocked_dataloader_worker_belongs_to_its_rank(start_torch, tmp_path):
    job = start_torch("load_batch")
    worker = process_tree(pid_of_rank(job.pid, "RANK", 1))[-1]
    wait_until_asleep(worker)
    parsed, screen = diagnose(job.pid, tmp_path)
    assert parsed["verdict"] == "deadlock"
    assert next(each["rank"] for each in parsed["processes"] if each["pid"] == worker) == 1
    assert classes(parsed) == ["1", "0,2"]
    assert absent(screen, "decoder_lock", "__getitem__", "average_gradients") == []
