"""Leaving ranks behind changes no diagnosis. The jobs are real (record_jobs.py), and each is dealt out to nodes."""
import functools
import lzma
import re

import pytest
from harness import ROOT, hangdiag, report, shell, slow, threads
from snapshots import BALLAST, Snapshot, record

RANKS, RANKS_ON_NODE = 24, 3
JOBS = {path.stem for path in (ROOT / "tests/data/jobs").glob("*.xz")}
FOLD = ("--whole-ranks", 2)
DEFINITIONS = ("hangdiag-snapshot ", "frame ", "stack ", "shape ", "layout ", "crowd ", "end")


@functools.lru_cache
def recorded(name):
    return lzma.decompress((ROOT / f"tests/data/jobs/{name}.xz").read_bytes()).decode()


def part_of(name, ranks, with_launcher=False):
    """As a node that has only those ranks would have saved it."""
    lines, kept, modules = [], False, ""
    for line in recorded(name).splitlines():
        if line.startswith("process "):
            rank = re.search(r" rank=(\d+)", line)
            kept = int(rank[1]) in ranks if rank else with_launcher
            modules = "".join(re.findall(r' module="[^"]*"', line)) or modules
            line = line.replace(" same_modules=1", modules)
            line = re.sub(r'host="[^"]*"', f'host="n{ranks[0] // RANKS_ON_NODE}"', line)
        if kept or line.startswith(DEFINITIONS):
            lines.append(line + "\n")
    return "".join(lines)


def nodes_of(name, with_launcher=False):
    return [part_of(name, range(first, first + RANKS_ON_NODE), with_launcher)
            for first in range(0, RANKS, RANKS_ON_NODE)]


def fold(text, *options):
    return hangdiag(*(options or FOLD), "--save", "-", "-o", "/dev/null", "-", stdin=text).stdout


@functools.lru_cache
def folded_nodes(name):
    return [fold(node) for node in nodes_of(name)]


def essence(parsed):
    """All that a report says about the job, without its lists of threads."""
    def culprit(finding):
        return [(parsed["processes"][each["process"]]["rank"], each["tid"]) for each in finding["threads"][:1]]

    findings = [(each["id"], each["title"], each["confidence"], each["evidence"], culprit(each))
                for each in parsed["findings"]]
    working = parsed["verdict"] == "progressing"
    ranks = [(each["ranks"], each["count"], each["odd"], working or each["description"]) for each in parsed["ranks"]]
    return [parsed[key] for key in ("verdict", "summary", "complete", "pauses", "warnings")] + [findings, ranks]


@pytest.mark.parametrize("name", ["mpi-late", "mpi-ring", *slow(*sorted(JOBS - {"mpi-late", "mpi-ring"}))])
def test_the_diagnosis_is_that_of_the_whole_job(name):
    whole = report("-", stdin="".join(nodes_of(name)))
    assert len(whole["processes"]) == RANKS and whole["complete"] and "folded_ranks" not in whole
    assert (whole["verdict"] == "progressing") == name.endswith("healthy")
    folded = report(*FOLD, "-", stdin="".join(folded_nodes(name)))
    assert essence(folded) == essence(whole)
    assert folded["folded_ranks"] >= RANKS // 3


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(JOBS))
def test_so_it_is_with_a_launcher_on_each_node(name):
    nodes = nodes_of(name, with_launcher=True)
    whole, folded = report("-", stdin="".join(nodes)), report(*FOLD, "-", stdin="".join(map(fold, nodes)))
    assert (folded["verdict"], essence(folded)[-2:]) == (whole["verdict"], essence(whole)[-2:])
    assert folded["folded_ranks"] >= RANKS // 4


@pytest.mark.slow
def test_a_deadlock_among_the_side_threads_of_one_rank_keeps_it_whole():
    parsed = report(*FOLD, "-", stdin="".join(folded_nodes("mpi-deadlock")))
    finding = parsed["findings"][0]
    assert finding["id"] == "lock-cycle" and parsed["processes"][finding["threads"][0]["process"]]["rank"] == RANKS - 2


@pytest.mark.parametrize("name", ["mpi-late", *slow("mpi-ring", "torch-late", "torch-ring")])
def test_a_further_member_travels_in_tens_of_bytes(name):
    few, many = (fold(part_of(name, range(count))) for count in (2, 8))
    assert many.count("\nprocess ") == 1 and (len(many) - len(few)) / 6 < 100


@pytest.mark.slow
def test_a_job_saved_by_the_root_gives_the_same_report(tmp_path):
    for name in ("mpi-halves", "torch-ring"):
        first = report(*FOLD, "--save", tmp_path / name, "-", stdin="".join(folded_nodes(name)))
        assert report(*FOLD, tmp_path / name) == first


@pytest.mark.slow
def test_the_order_of_the_nodes_does_not_matter():
    for name in ("mpi-halves", "mpi-chain", "torch-mismatch"):
        expected = essence(report("-", stdin="".join(nodes_of(name))))
        assert essence(report(*FOLD, "-", stdin="".join(reversed(folded_nodes(name))))) == expected


@pytest.mark.slow
def test_a_lost_node_is_missing_among_folded_ranks():
    for name in ("mpi-late", "torch-late"):
        expected = essence(report("-", stdin="".join(nodes_of(name)[:5] + nodes_of(name)[6:])))
        folded = report(*FOLD, "-", stdin="".join(folded_nodes(name)[:5] + folded_nodes(name)[6:]))
        assert essence(folded) == expected and folded["ranks"][-1]["ranks"] == "15-17"


def test_small_jobs_and_all_lose_nothing():
    for options in (["--whole-ranks", RANKS], ["--whole-ranks", 2, "--all"], ["--window", "2s"]):
        saved = fold(recorded("mpi-late"), *options)
        assert saved.startswith("hangdiag-snapshot version=2\n")
        assert report("-", stdin=saved) == report("-", stdin=recorded("mpi-late"))
    assert len(threads(report(*FOLD, "-", stdin=recorded("mpi-late")))) > 5 * RANKS


def test_unasked_a_large_job_is_saved_and_read_whole(tmp_path):
    """Scripts look for each of its ranks among the processes."""
    one = re.sub(r"world_size=\d+", "world_size=300", part_of("mpi-late", [0]))
    (tmp_path / "0").write_text(BALLAST)
    for rank in range(300):
        (tmp_path / str(rank + 1)).write_text(one.replace(" rank=0", f" rank={rank}").replace('"n0"', f'"n{rank}"'))
    assert report("--whole-ranks", 256, tmp_path)["folded_ranks"]
    saved = hangdiag("--save", "-", "-o", "/dev/null", tmp_path).stdout
    for parsed in (report(tmp_path), report("-", stdin=saved)):
        assert {each["rank"] for each in parsed["processes"]} >= set(range(300)) and "folded_ranks" not in parsed


def test_reports_say_what_was_left_behind(tmp_path):
    (tmp_path / "job").write_text(fold(recorded("mpi-late")))
    for form in ("text", "markdown", "html"):
        text = " ".join(hangdiag("--format", form, tmp_path / "job").stdout.split())
        assert "22 folded ranks" in text and "with --all" in text
    assert "was folded: it behaves as rank 0 does" in shell("rank 9", tmp_path / "job", status=2)


@pytest.mark.parametrize("name", ["mpi-late", *slow("torch-ring")])
def test_a_file_for_each_rank_is_folded_as_it_is_read(name, tmp_path):
    (tmp_path / "0").write_text(BALLAST)
    for rank in range(RANKS):
        (tmp_path / str(rank + 1)).write_text(part_of(name, [rank]))
    folded, whole = report(*FOLD, tmp_path), report("--all", tmp_path)
    assert essence(folded) == essence(whole) and "folded_ranks" not in whole
    assert folded["folded_ranks"] >= RANKS // 2


def test_a_series_of_folded_ranks_that_changed_says_that_it_is_incomplete():
    before = "".join(folded_nodes("mpi-ring"))
    assert report(*FOLD, "-", stdin=before + before)["warnings"] == []
    after = re.sub(r"\btime=1", "time=2", before).replace("cohort kin=0x", "cohort kin=0x1 was=")
    parsed = report(*FOLD, "-", stdin=before + after)
    assert not parsed["complete"] and "save and read a series with --all" in parsed["warnings"][0]


@pytest.mark.parametrize("old, new, words", [
    (r"member rank=\d+", "member rank=-4", "damaged at line"),
    (r"member (.*)pid=\d+", r"member \1pid=0", "damaged at line"),
    (r"(member .*numbers=)", r"\1;", "damaged at line"),
    (r"(cohort .*shape=)\d+", r"\g<1>99", "damaged at line"),
    (r"cohort ", "unknown ", "damaged at line"),
    (r"cohort kin=0x\w+((?s:.*?)\nordinary)(?s:.*)", r"cohort kin=0x1\1\nend\n", "behave like is missing"),
    (r"(member rank=16 pid=(\d+).*\nmember rank=17 pid=)\d+", r"\1\2", "other ranks have their pids"),
    (r"ranks=#,#", "ranks=#,#,9,1", "waits of some folded ranks are damaged"),
])
def test_damaged_members_cost_only_themselves(old, new, words):
    nodes = list(folded_nodes("mpi-ring"))
    nodes[5] = re.sub(old, new, nodes[5], count=1)
    parsed = report(*FOLD, "-", stdin="".join(nodes))
    assert not parsed["complete"] and words in parsed["warnings"][0] and parsed["verdict"] != "deadlock"
    assert len(parsed["processes"]) >= RANKS - RANKS_ON_NODE


def written_job(add_rank):
    """What the nodes of a job written by hand would send, whole and folded."""
    nodes = []
    for first in range(0, RANKS, RANKS_ON_NODE):
        node, host = Snapshot(looks=6), f"n{first}"
        for rank in range(first, first + RANKS_ON_NODE):
            node.process(100 + rank, host=host, rank=rank, world_size=RANKS, rank_variable="RANK")
            add_rank(node, host, rank)
        nodes.append(node.text())
    return "".join(nodes), "".join(map(fold, nodes))


def story(text, *options):
    """The report's findings and classes of ranks, without the lists after them."""
    return re.split(r"\n\n(?:n0: |Watched for)", hangdiag(*options, "-", stdin=text).stdout)[0]


@pytest.mark.parametrize("idle_rank", [RANKS - 2, None])
def test_the_rank_whose_gpu_is_idle_is_not_folded_into_those_whose_gpus_spin(idle_rank):
    def add_rank(node, host, rank):
        device = {"host": host, "device": rank % RANKS_ON_NODE}
        node.lines += [record("gpu-device", **device, time=node.times[-1]), record("gpu-user", vendors=1)]
        for time in node.times:
            node.lines += [record("gpu-sample", **device, time=time, busy=100 * (rank != idle_rank), processes=1),
                           record("gpu-share", **device, time=time, busy=-1, copy_time=-1)]
        node.busy(100 + rank, ("libcuda.so.1!", "libcuda.so.1!cuStreamSynchronize", "main"), digest=7)

    whole, folded = written_job(add_rank)
    assert "probably spinning" in story(whole) and ("which is idle" in story(whole)) == (idle_rank is not None)
    assert story(folded, *FOLD) == story(whole)
    assert report(*FOLD, "-", stdin=folded)["folded_ranks"] >= RANKS // 2


@pytest.mark.parametrize("path", ["/data/shard-{}", "/data/index"])
def test_each_of_a_few_late_ranks_is_named_with_its_own_file(path):
    def add_rank(node, host, rank):
        if rank in (21, 22, 23):
            node.thread(100 + rank, ("open", "load", "main"), wait="fifo-open", object=path.format(rank))
        else:
            node.busy(100 + rank, ("libmpi.so.40!opal_progress", "libmpi.so.40!PMPI_Barrier", "main"), digest=7)

    whole, folded = written_job(add_rank)
    assert "rank 23: 123" in story(whole) and path.format(23) in story(whole)
    assert story(folded, *FOLD) == story(whole)


def test_a_rule_sees_the_other_threads_of_a_folded_rank(tmp_path):
    def add_rank(node, host, rank):
        node.thread(100 + rank, ("sem_wait", "take_batch", "main"), wait="semaphore", object=f"queue{rank}")
        node.thread(200 + rank, ("nanosleep", "feed"), wait="sleep")

    (tmp_path / "rule.yaml").write_text("format: 1\nrules:\n  - {id: no-feeder, title: No feeder., advice: Start one., "
                                        "confidence: likely, match: {in: take_batch, not: {other: {in: feed}}}}\n")
    rules = ("--rules", tmp_path / "rule.yaml")
    _, folded = written_job(add_rank)
    assert "no-feeder" not in story(folded, *FOLD, *rules)
    assert "no-feeder" in story(folded.replace('"feed"', '"rest"'), *FOLD, *rules)
