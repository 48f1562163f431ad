"""How waits for ranks are joined up, on snapshots that are written by hand."""
import pytest
from harness import first_screen, report
from snapshots import Snapshot


def collective(operation="all_reduce", members=(0, 2), group="world", rule="all", **operands):
    attributes = {"operation": operation, "group": group, "group-id": group, **operands}
    return {"wait": "collective", "rule": rule, "ranks": list(members),
            "attribute": [f"{key}={value}" for key, value in attributes.items()]}


@pytest.fixture
def diagnose(tmp_path):
    def run(*waits):
        snapshot = Snapshot()
        for rank, wait in enumerate(waits):
            pid = 10 * (rank + 1)
            snapshot.process(pid, rank=rank, world_size=len(waits), rank_variable="RANK").thread(pid, **wait)
        (tmp_path / "job").write_text(snapshot.text())
        return report(tmp_path / "job"), first_screen(tmp_path / "job")

    return run


@pytest.mark.parametrize("usual, odd, words", [
    (collective(), collective("barrier"), "different collectives: rank 1 is in barrier"),
    (collective("broadcast", root=0), collective("broadcast", root=2), "different roots"),
    (collective(size=4096, sequence=9), collective(size=12, sequence=9), "all_reduce 9 of 4 KiB, world"),
    (collective(), collective(group="copy"), "different groups"),
])
def test_ranks_that_disagree_on_a_collective(diagnose, usual, odd, words):
    parsed, screen = diagnose(usual, odd, usual)
    assert parsed["verdict"] == "deadlock"
    assert [each["ranks"] for each in parsed["ranks"]] == ["1", "0,2"]
    assert words in screen


@pytest.mark.parametrize("other", [collective(sequence=4, size=8), collective(sequence=4), collective(sequence=5)])
def test_ranks_that_have_all_reached_a_collective_are_not_called_hung(diagnose, other):
    usual = collective(sequence=4, size=8)
    parsed, screen = diagnose(usual, other, usual)
    assert parsed["verdict"] == "unknown"
    assert "slow transfer" in screen


@pytest.mark.parametrize("traffic, verdict", [(lambda look: 1 + look, "progressing"),
                                              (lambda look: 1 + min(look, 1), "deadlock")], ids=["goes-on", "ebbs"])
def test_only_messages_that_keep_coming_are_progress(diagnose, traffic, verdict):
    def receive(peer):
        return {"frames": ["libmpi.so.40!PMPI_Recv", "main"], "wait": "message", "rule": "all", "ranks": [peer, peer],
                "attribute": ["size=8"], "traffic": traffic}

    assert diagnose(receive(1), receive(0))[0]["verdict"] == verdict


def in_mpi(call, *callers, **operands):
    return {"frames": [f"libmpi.so.40!{call}", *callers, "main"], **collective(call, (0, 1), **operands)}


@pytest.mark.parametrize("odd, usual, words", [
    (in_mpi("MPI_Allreduce", "libpetsc.so!VecNorm_MPI", "libpetsc.so!VecNorm"),
     in_mpi("MPI_Bcast", "libpetsc.so!KSPSolve"),
     ["rank 0 is in VecNorm", "KSPSolve: MPI_Bcast", "VecNorm and KSPSolve are collective"]),
    (in_mpi("MPI_Barrier", "libmpi.so.12!MPI_File_close"), in_mpi("MPI_Allgather", "libmpi.so.12!MPI_File_write_all"),
     ["rank 0 is in MPI_File_close", "MPI_File_write_all: MPI_Allgather"]),
    (in_mpi("MPI_Allreduce"), {"frames": ["libmpi.so.40!MPI_Win_fence", "main"], "wait": "none"},
     ["different calls: rank 0 in MPI_Allreduce, and rank 1 in MPI_Win_fence"]),
    ({**in_mpi("MPI_Finalize", finalizing="true"), "frames": ["libmpi.so.40!MPI_Finalize", "python3!Py_RunMain"]},
     in_mpi("MPI_Bcast"), ["script has ended", "-m mpi4py"]),
], ids=["petsc", "mpi-io", "one-sided", "python-exit"])
def test_the_call_that_the_program_made_is_named(diagnose, odd, usual, words):
    _, screen = diagnose(odd, usual)
    assert [each for each in words if each not in " ".join(screen.split())] == []


def job_of_two(**fields):
    snapshot = Snapshot()
    for rank in range(2):
        yield snapshot.process(10 * (rank + 1), rank=rank, world_size=2, rank_variable="RANK", **fields)


def screen_of(snapshot, tmp_path):
    (tmp_path / "job").write_text(snapshot.text())
    return first_screen(tmp_path / "job")


@pytest.mark.parametrize("listening", [["peer=-1"], ["peer=0", "between-polls=true"]], ids=["wildcard", "polling"])
@pytest.mark.parametrize("main_works", [True, False])
def test_a_listener_speaks_for_its_rank_only_if_the_main_thread_waits_for_it(tmp_path, main_works, listening):
    ranks = job_of_two()
    next(ranks).thread(10, **in_mpi("MPI_Barrier"))
    snapshot = next(ranks).busy(20) if main_works else next(ranks).thread(20, wait="join", rule="all", wakers=[20, 21])
    snapshot.thread(21, ["libmpi.so.40!MPI_Recv", "listen"], wait="message", rule="any", ranks=[0, 1],
                    attribute=[*listening, "size=4"])
    screen = screen_of(snapshot, tmp_path)
    assert screen.startswith("PROGRESSING" if main_works else "STUCK")
    assert ("odd-rank" in screen) != main_works


@pytest.mark.parametrize("attribute, named", [(["standard-input=true"], True), ([], False)])
def test_a_rank_that_reads_standard_input(tmp_path, attribute, named):
    ranks = job_of_two(module=["libmpi.so.40"])
    next(ranks).thread(10, wait="pipe-read", attribute=attribute)
    screen = screen_of(next(ranks).thread(20, **in_mpi("MPI_Bcast")), tmp_path)
    assert "wait for rank 0" in screen and ("Redirect a file" in screen) == named
