"""Folding ranks into classes changes no report. A job in one unfolded file is read as it is, so that is the
reference for the same job folded by its nodes, and for its unfolded files folded as they are read."""
import re

import pytest
from harness import hangdiag, report
from snapshots import BALLAST, SECOND, Snapshot

NODES, RANKS_ON_NODE = 3, 50
RANKS = NODES * RANKS_ON_NODE
ODD = RANKS - 7


def pid_of(rank):
    return 100 * (rank % RANKS_ON_NODE + 1)


def attributes(**pairs):
    return [f"{key.replace('_', '-')}={value}" for key, value in pairs.items()]


def polling(rank, call, caller, **wait):
    return {"frames": [f"libmpi.so!{call}", caller, "main"], "state": "R", "cpu": lambda look: look * SECOND // 2,
            "switches": lambda look: rank + look, "digest": lambda look: 77 * rank + look, "caller_digest": rank + 1,
            "paused": lambda look: look == 1, "rule": "all", **wait}


def in_allreduce(rank, sequence=9):
    return polling(rank, "MPI_Allreduce", "sum_up", wait="collective", ranks=[0, RANKS - 1],
                   attribute=attributes(operation="MPI_Allreduce", group="world", group_id=0, sequence=sequence))


def receiving(rank, peer):
    return polling(rank, "MPI_Recv", "halo", wait="message", ranks=[peer, peer],
                   attribute=attributes(operation="MPI_Recv", peer=peer, tag=rank % 5, sole_caller="true"))


def working(rank):
    return {"frames": ["solve", "main"], "state": "R", "wait": "none", "cpu": lambda look: look * SECOND // 2,
            "digest": lambda look: rank + look + 1, "switches": lambda look: look}


def for_side_thread(rank):
    return {"frames": ["flush", "main"], "wait": "mutex", "rule": "all", "object": "log_lock", "address": 64,
            "wakers": [pid_of(rank), pid_of(rank) + 3]}


def for_neighbours_side_thread(rank):
    return {**for_side_thread(rank), "shared": True, "wakers": [pid_of(rank - 1), pid_of(rank - 1) + 3]}


def for_anyone(rank):
    return {"frames": ["drain", "main"], "wait": "condition", "rule": "process", "address": 128 + rank}


def chain(rank):
    """Rank 0 waits for one on the second node, and that for the odd rank on the third."""
    if rank == ODD:
        return {**for_side_thread(rank), "wakers": [pid_of(rank), pid_of(rank)]}
    return {0: receiving(0, 70), 70: receiving(70, ODD)}.get(rank) or in_allreduce(rank)


def one_odd(wait):
    return lambda rank: wait(rank) if rank == ODD else in_allreduce(rank)


def node_text(node, main_thread):
    snapshot = Snapshot(looks=4)
    for rank in range(node * RANKS_ON_NODE, (node + 1) * RANKS_ON_NODE):
        pid = pid_of(rank)
        snapshot.process(pid, host=f"n{node}", rank=rank, world_size=RANKS, rank_variable="RANK", module=["app"],
                         variable=[f"RANK={rank}"])
        snapshot.thread(pid, **main_thread(rank))
        snapshot.thread(pid + 1, ["listen"], wait="poll", object=f"#1 at 100%, 10.0.0.07:{4000 + rank}", cpu=rank)
        snapshot.thread(pid + 2, ["watch"], wait="sleep", timed=True, timeout=SECOND // 10 + rank,
                        switches=lambda look: rank + 5 * look)
        for tid in (pid + 3, pid + 4):
            snapshot.thread(tid, ["serve"], name="pool", wait="semaphore", rule="process", address=4096 * rank + 8)
    return snapshot.text()


def fold(text):
    folded = hangdiag("--all", "--save", "-", "-o", "/dev/null", "-", stdin=text).stdout
    assert folded.count("\nfolded ") >= 0.9 * text.count("\nthread ")
    return folded


def written(folder, texts):
    folder.mkdir()
    for number, text in enumerate(texts):
        (folder / str(number)).write_text(text)
    return folder


def reports(*arguments):
    """As lines, of which pytest can show the first that differs."""
    return [line for options in (["--format", "json"], ["--all"])
            for line in hangdiag(*options, *arguments).stdout.splitlines()]


def assert_folding_changes_nothing(tmp_path, main_thread, *options):
    nodes = [node_text(node, main_thread) for node in range(NODES)]
    expected = reports(*options, written(tmp_path / "whole", [BALLAST + "".join(nodes)]))
    assert reports(*options, written(tmp_path / "folded", [BALLAST, *map(fold, nodes)])) == expected
    return "\n".join(expected)


@pytest.mark.parametrize("main_thread, words", [
    (lambda rank: receiving(rank, (rank + 1) % RANKS), f"from rank {ODD + 1}, tag {ODD % 5}"),
    (one_odd(lambda rank: in_allreduce(rank, sequence=8)), "MPI_Allreduce 8"),
    (chain, "self-deadlock"),
    (one_odd(for_neighbours_side_thread), "holds log_lock"),
    (one_odd(for_anyone), f"Rank {ODD} is pid {pid_of(ODD)} app on n2"),
    (working, "PROGRESSING"),
], ids=["ring", "behind", "chain", "held-by-twin", "waits-for-anyone", "healthy"])
def test_folding_changes_no_report(tmp_path, main_thread, words):
    assert words in assert_folding_changes_nothing(tmp_path, main_thread)


def test_a_rule_that_the_nodes_lack_finds_a_twin(tmp_path):
    (tmp_path / "r.yaml").write_text("format: 1\nrules: {id: mine, title: T., advice: A., "
                                     f"match: {{stack: [serve], environment: RANK={ODD}}}}}")
    assert "[mine]" in assert_folding_changes_nothing(tmp_path, in_allreduce, "--rules", tmp_path / "r.yaml")


def test_unfolded_files_are_folded_as_they_are_read_and_saved_again(tmp_path):
    nodes = [node_text(node, chain) for node in range(NODES)]
    expected = reports(written(tmp_path / "whole", [BALLAST + "".join(nodes)]))
    assert reports("--save", tmp_path / "saved", written(tmp_path / "apart", [BALLAST, *nodes])) == expected
    assert reports(tmp_path / "saved") == expected


@pytest.mark.slow
def test_a_later_snapshot_of_some_ranks_makes_a_series(tmp_path):
    nodes = [node_text(node, in_allreduce) for node in range(NODES)]
    nodes += [node_text(node, working).replace("time=17000", "time=17001") for node in (0, 2)]
    expected = reports(written(tmp_path / "whole", [BALLAST + "".join(nodes)]))
    assert reports(written(tmp_path / "folded", [BALLAST, *map(fold, nodes)])) == expected


def test_twins_do_not_count_towards_the_limit_of_threads():
    snapshot = Snapshot(looks=2).process(1, rank=0, world_size=1100).thread(1, **in_allreduce(0))
    rank = fold(snapshot.thread(2, ["serve"], wait="sleep").text()).removesuffix("end\n")
    twin = rank.splitlines(keepends=True)[-1]
    rank += "".join(twin.replace("tid=2", f"tid={tid}") for tid in range(3, 1001)) + "end\n"
    job = "".join(rank.replace('"node"', f'"n{number}"').replace("rank=0", f"rank={number}") for number in range(1100))
    assert "1098900 threads" in hangdiag("-", stdin=job).stdout


@pytest.mark.parametrize("old, new", [(r"layout=\d+", "layout=99"), (r"shapes=\d+", "shapes=99"),
                                      (r"after=\d+,", "after="), (r"cpu=#", "cpu=-#1")])
def test_a_damaged_folded_record_costs_only_the_rest_of_its_document(old, new):
    folded = [fold(node_text(node, in_allreduce)) for node in range(2)]
    parsed = report("-", stdin=re.sub(old, new, folded[0], count=1) + folded[1])
    assert "damaged at line" in parsed["warnings"][0] and len(parsed["processes"]) == RANKS_ON_NODE + 1
