"""What MPI ranks wait for, with real libraries."""
import subprocess

import pytest
from harness import HANGS, first_screen, hangdiag, report, threads, wait_for_verdict, wait_until
from mpi import MPIS

pytestmark = pytest.mark.heavy("Open MPI and MPICH")


def with_agent():
    """A prefix that preloads what `run --mpi-agent` does."""
    return ["env", "LD_PRELOAD=" + hangdiag("run", "--mpi-agent", "--", "printenv", "LD_PRELOAD").stdout.strip()]


@pytest.fixture
def diagnose(start, tmp_path):
    def run(mpi, *program):
        """The report and its first screen, once both ranks have stayed in the calls that they hang in."""
        job = start(*MPIS[mpi].command(tmp_path, 2, *program), asleep=False)

        def settled():
            parsed = report("--window", "500ms", "--save", tmp_path / "saved", job.pid)
            waiting = [each for each in threads(parsed) if each["wait"]["ranks"] and each["activity"] == "polling"]
            return len(waiting) == 2 and parsed

        return wait_until(settled, "both ranks to wait"), first_screen(tmp_path / "saved")

    return run


@pytest.mark.parametrize("mpi, mode, verdict, words", [
    ("ompi4", "send_first", "deadlock", ["sends before", "MPI_Send of 512 KiB to rank 1, tag 7, MPI_COMM_WORLD"]),
    ("ompi4", "wrong_tag", "deadlock", ["one tag", "tag 41", "tag 42"]),
    ("ompi4", "wrong_communicator", "deadlock", ["message is on another", "tag 5, mirror"]),
    ("ompi5", "wait_all", "deadlock", ["MPI_Waitall", "from rank 0, tag 19", "and 1 more"]),
    ("ompi5", "different_roots", "deadlock", ["different roots", "root 0", "root 1"]),
    ("ompi5-ucx", "send_first", "stuck", ["to rank 1, tag 7, MPI_COMM_WORLD (inferred)"]),
    ("ompi4", "crossed_communicators", "deadlock", ["different groups", "mirror"]),
    ("ompi4", "test_loop", "stuck", ["MPI_Test", "tag 198"]),
    ("ompi5-tcp", "wildcard", "deadlock", ["from any rank, any tag"]),
    ("ompi5-tcp", "early_finalize", "deadlock", ["rank 0 is in MPI_Finalize"]),
    ("mpich", "send_first", "stuck", ["sends before", "tag 7"]),
    ("mpich", "wrong_tag", "stuck", ["one tag", "tag 41", "tag 42"]),
    ("mpich", "wait_all", "stuck", ["MPI_Waitall", "from rank 0, tag 19", "and 1 more"]),
    ("mpich", "large_count", "stuck", ["MPI_Recv of 32 bytes from rank 1, tag 9"]),
    ("mpich4", "wrong_tag", "stuck", ["one tag", "tag 41", "tag 42"]),
    ("mpich4", "send_first_in_mirror", "stuck", ["sends before", "to rank 1, tag 7, mirror"]),
    ("ompi5-ucx", "exchange_alone", "stuck", ["MPI_Sendrecv of 32 bytes from rank 0, tag 4"]),
    ("ompi5-ucx", "receive_first", "stuck", ["from rank 1, tag 9", "from rank 0, tag 9"]),
    ("ompi5-ucx", "probe_first", "stuck", ["MPI_Probe from rank 0, tag 6"]),
    ("ompi4", "nonblocking_collective", "stuck", ["MPI_Wait for a nonblocking collective, MPI_COMM_WORLD",
                                                  "must start that nonblocking"]),
    ("ompi4", "nap_for_wrong_tag", "unknown", ["one tag", "MPI_Iprobe", "tag 42", "between sleeps"]),
    ("ompi4", "send_to_self", "deadlock", ["sends to itself"]),
    ("ompi4", "gather_too_little", "deadlock", ["MPI_Gatherv", "its counts agree"]),
    ("ompi4", "hidden_roots", "stuck", ["its messages do not match"]),
])
def test_the_mistake_is_named(diagnose, mpi, mode, verdict, words):
    parsed, screen = diagnose(mpi, MPIS[mpi].build(), mode)
    assert (parsed["verdict"], parsed["findings"][0]["id"]) == (verdict, "odd-rank")
    assert [each for each in words if each not in screen] == []


@pytest.mark.parametrize("mpi, mode, words", [
    ("ompi5", "keep_window_locked", ["rank 1 in MPI_Win_lock", "holds this window's lock"]),
    ("mpich", "keep_file_locked", ["waits for a file lock", "results", "MPI_Barrier"]),
])
def test_a_lock_that_is_kept_through_a_barrier(start, tmp_path, mpi, mode, words):
    job = start(*MPIS[mpi].command(tmp_path, 2, MPIS[mpi].build(), mode), asleep=False)

    def has_arrived():
        parsed = report("--window", "500ms", "--save", tmp_path / "saved", job.pid)
        return parsed["verdict"] == "stuck" and "MPI_Win_allocate" not in str(parsed["ranks"])

    wait_until(has_arrived, "both ranks to wait")
    screen = first_screen(tmp_path / "saved")
    assert [each for each in words if each not in screen] == []


@pytest.mark.parametrize("mode, verdict, words", [
    ("wait_one", "deadlock", ["went on without sending", "MPI_Wait of 8 bytes from rank 0, tag 198"]),
    ("wait_any", "deadlock", ["MPI_Waitany of 8 bytes from rank 0", "and 1 more"]),
    ("wrong_source", "deadlock", ["comes from another", "from rank 2, tag 5", "a message from rank 0, tag 5"]),
    ("write_alone", "stuck", ["rank 1 is in MPI_File_set_size"]),
])
def test_the_mistake_of_one_rank_in_three_is_named(start, tmp_path, mode, verdict, words):
    job = start(*MPIS["ompi4"].command(tmp_path, 3, MPIS["ompi4"].build(), mode), asleep=False)

    def others_have_gone_on():
        classes = report("--window", 0, job.pid)["ranks"]
        return [each["ranks"] for each in classes] == ["1", "0,2"] and classes[1]["call"] == "MPI_Barrier"

    wait_until(others_have_gone_on, "ranks 0 and 2 to reach the last barrier")
    assert report("--window", "500ms", "--save", tmp_path / "saved", job.pid)["verdict"] == verdict
    screen = first_screen(tmp_path / "saved")
    assert [each for each in words if each not in screen] == []


def test_the_agent_shows_the_requests_that_ucx_hides(diagnose):
    _, screen = diagnose("ompi5-ucx", *with_agent(), MPIS["ompi5-ucx"].build(), "wait_all")
    assert "from rank 0, tag 198, MPI_COMM_WORLD, and 1 more" in screen


@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran(diagnose, binding):
    _, screen = diagnose("ompi4", MPIS["ompi4"].build("mpi_waits.F90", f"-D{binding}"))
    assert "MPI_Recv of 32 bytes from rank 1, tag 9" in screen


@pytest.mark.parametrize("function", ["trade_rims", "poll_for_rims"])
def test_mpi4py(diagnose, function):
    _, screen = diagnose("ompi4", "/usr/bin/python3", HANGS / "mpi_waits.py", function)
    assert "from rank 1, tag 9" in screen and function in screen


def test_mpi4pys_reduction_of_objects_is_a_collective(diagnose):
    _, screen = diagnose("ompi4", "/usr/bin/python3", HANGS / "mpi_waits.py", "reduce_once_more")
    assert "comm.allreduce is a collective call" in screen and "without sending" not in screen


def test_a_rank_that_has_passed_a_gather_and_finished_is_not_blamed(start, tmp_path):
    job = start(*MPIS["ompi4"].command(tmp_path, 3, MPIS["ompi4"].build(), "forget_a_worker"), asleep=False)
    wait_until(lambda: {each["call"] for each in report("--window", 0, job.pid)["ranks"]} ==
               {"MPI_Gather", "MPI_Recv", "MPI_Finalize"}, "each rank to reach its last call")
    assert "went on without sending" in report("--window", "500ms", job.pid)["findings"][0]["title"]


def test_a_nap_leads_to_the_late_rank(start, tmp_path):
    job = start(*MPIS["ompi4"].command(tmp_path, 2, MPIS["ompi4"].build(), "nap_for_late_rank"), asleep=False)
    wait_until(lambda: "between sleeps" in first_screen("--window", 0, job.pid), "rank 1 to poll")
    assert "wait for rank 0, which has not reached them" in first_screen("--window", "500ms", job.pid)


@pytest.mark.parametrize("mode", ["nap_until_file", "watch_spool"])
def test_a_loop_that_also_looks_elsewhere_waits_for_no_rank(start, tmp_path, mode):
    program = ["/usr/bin/python3", HANGS / "mpi_waits.py"] if mode == "watch_spool" else [MPIS["ompi4"].build()]
    job = start(*MPIS["ompi4"].command(tmp_path, 2, *program, mode), asleep=False)
    parsed = report("--window", "500ms", job.pid)
    assert "odd-rank" not in str(parsed["findings"]) and "between-polls" not in str(parsed["processes"])


def test_a_paced_loop_that_probes_moves(start, tmp_path):
    job = start(*MPIS["ompi4"].command(tmp_path, 2, MPIS["ompi4"].build(), "nap_between_steps"), asleep=False)
    parsed = report("--window", "1s", job.pid)
    assert (parsed["verdict"], parsed["findings"]) == ("progressing", [])


@pytest.mark.parametrize("mpi, mode, ranks", [
    ("ompi4", "ring", 4), ("ompi4", "wildcard_with_worker", 3), ("ompi4-tcp", "swap_huge", 2),
    ("ompi5-ucx", "swap_huge", 2), ("mpich", "swap_huge", 2), ("ompi4", "threaded_sender", 2),
    ("ompi5", "count_in_window", 2),
])
def test_a_healthy_job_is_not_called_hung(start, tmp_path, mpi, mode, ranks):
    job = start(*MPIS[mpi].command(tmp_path, ranks, MPIS[mpi].build(), mode), asleep=False)
    assert report("--window", "500ms", job.pid)["verdict"] in ("progressing", "unknown")


@pytest.mark.parametrize("mpi, agent", [("mpich", False), ("ompi5-ucx", True)])
def test_a_token_that_goes_round_is_no_cycle_of_receives(start, tmp_path, mpi, agent):
    prefix = with_agent() if agent else []
    job = start(*MPIS[mpi].command(tmp_path, 4, *prefix, MPIS[mpi].build(), "pass_token"), asleep=False)
    wait_for_verdict("progressing", "--window", "1s", job.pid)  # on a busy machine, a window may see no turn


def test_bytes_that_cross_a_slow_link_are_progress_until_it_fails(start, tmp_path):
    job = start(*MPIS["ompi5-ucx"].command(tmp_path, 2, MPIS["ompi5-ucx"].build(), "swap_huge"), asleep=False)

    def configure(command):
        subprocess.run(["nsenter", f"--target={job.pid}", "--user", "--net", "--preserve-credentials",
                        *command.split()], check=True)

    configure("tc qdisc add dev lo root tbf rate 4mbit burst 128kb latency 100ms")
    assert report("--window", "2s", job.pid)["verdict"] == "progressing"
    configure("ip link set lo down")
    wait_for_verdict("unknown", "--window", "500ms", job.pid)  # once the last bytes are counted
