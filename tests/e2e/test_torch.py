"""Real gloo jobs: what is read from their memory and their cores, and the dumps that PyTorch writes of them."""
import pytest
from binaries import gcore
from harness import finding_ids, first_screen, process_tree, read_until, report, wait_until
from mpi import TORCH_PYTHON, ForkedJobs, in_private_network

pytestmark = pytest.mark.heavy("PyTorch")


class Jobs(ForkedJobs):
    def screen(self, launcher, *words):
        """The first screen, once the ranks have gone from READY into the calls that the words name."""
        def has_arrived():
            return all(word in first_screen("--window", "0", launcher) for word in words)

        wait_until(has_arrived, f"a report that says {words}", timeout=30)
        report("--window", "500ms", "--save", self.folder / "saved", launcher)
        return " ".join(first_screen(self.folder / "saved").split())

    def dump(self):
        for kind in ("pickle", "json"):
            (self.folder / kind).mkdir(exist_ok=True)
        (self.folder / "dump").touch()
        read_until(self.process, "DUMPED\n")
        read_until(self.process, "DUMPED\n")
        (self.folder / "dump").unlink()
        return self.folder / "pickle", self.folder / "json"


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    runner = Jobs(tmp_path_factory.mktemp("torch"), "torch_collectives.py")
    yield runner
    runner.close()


def histories(parsed):
    return {(process["rank"], group["id"]): group["collectives"]
            for process in parsed["processes"] for group in process.get("groups", [])}


def test_groups_in_opposite_orders(jobs):
    screen = jobs.screen(jobs.start("group_order"), "tensor_group", "replicas")
    assert "STUCK" in screen and "different groups" in screen and "all_reduce 1 of [4, 3] (Float)" in screen
    for folder in jobs.dump():
        assert "different groups" in report(folder)["findings"][0]["title"]


@pytest.mark.parametrize("part, words", [
    ("both_receive", ["recv from rank 1, tag 7", "recv from rank 0, tag 7"]),
    ("both_send", ["send to rank 1", "send to rank 0", "batch_isend_irecv"]),
    ("other_tag", ["send to rank 1, tag 1", "recv from rank 0, tag 2"]),
    ("both_await_receives", ["irecv from rank 1, tag 0", "irecv from rank 0, tag 0"]),
    ("posted_with_other_tag", ["isend to rank 1, tag 0", "isend to rank 0, tag 1", "the message has another"]),
    ("other_root", ["root 1", "root 0"]),
    ("ddp_extra_batch", ["DDP's gradient all-reduce: all_reduce", "barrier"])], ids=lambda value: str(value)[:20])
def test_calls_that_do_not_match(jobs, part, words):
    screen = jobs.screen(jobs.start(part), *words)
    assert "STUCK" in screen and ("uneven inputs" in screen) == (part == "ddp_extra_batch")


def test_a_back_end_whose_recorder_is_not_found_is_named(jobs):
    jobs.screen(jobs.start("claims_nccl"), "tensor_group", "replicas")
    assert "flight recorder for nccl has no symbol" in report(jobs.folder / "saved")["warnings"][0]


def test_another_operation_after_the_ring_has_wrapped(jobs):
    expected = "The ranks differ at collective 2102 of default_pg: rank 1 has another operation."
    assert expected in jobs.screen(jobs.start("other_operation"), "barrier 2102", "all_reduce 2102 of [8] (Long)")
    for folder in jobs.dump():
        assert report(folder)["findings"][0]["title"] == expected


@pytest.mark.parametrize("part, purpose", [("ddp_late_rank", "DDP's buffer broadcast: broadcast"),
                                           ("fsdp_late_rank", "FSDP's all-gather: ")])
def test_a_late_rank_is_followed_to_its_cause_and_memory_agrees_with_the_dump(jobs, part, purpose):
    assert "wait for rank 1" in jobs.screen(jobs.start(part), purpose, "read_shard")
    from_memory = histories(report(jobs.folder / "saved"))
    assert from_memory and from_memory == histories(report(jobs.dump()[0]))


def test_a_wait_for_a_key_is_not_blamed_on_the_rank_that_serves_the_store(jobs):
    assert "spell the key" in jobs.screen(jobs.start("misspelt_key"), "wait for rank 1", "PrefixStore::get", "barrier")


def test_a_core_has_the_history_too(jobs):
    launcher = jobs.start("group_order")
    jobs.screen(launcher, "tensor_group", "replicas")
    core = gcore(process_tree(launcher)[1], jobs.folder)
    screen = first_screen(core)
    core.unlink()
    assert "all_reduce 1 of [4, 3] (Float), tensor_group" in screen


@pytest.mark.parametrize("part", ["healthy", "healthy_exchange"])
def test_a_rank_that_is_always_in_a_new_call_is_healthy(jobs, part):
    parsed = report(jobs.start(part))
    assert (parsed["verdict"], parsed["findings"], parsed["warnings"]) == ("progressing", [], [])


@pytest.mark.parametrize("part, words", [("only_server", "1 of 2 ranks has joined"),
                                         ("only_client", "nothing listens")])
def test_start_up(jobs, part, words):
    assert "NCCL" not in jobs.screen(jobs.start(part, ranks=1), words)
    assert finding_ids(report(jobs.folder / "saved")) == ["torch-store-wait"]


@pytest.mark.parametrize("backend", ["static", "c10d"])
def test_torchrun_waits_for_a_second_node(start, backend):
    options = ["--nnodes=2", f"--rdzv-backend={backend}", "--rdzv-endpoint=127.0.0.1:29400", "--rdzv-conf=is_host=1"]
    launcher = start(*in_private_network(TORCH_PYTHON, "-m", "torch.distributed.run", *options, "never_run.py"),
                     ready=None, asleep=False)
    wait_until(lambda: "1 of 2 nodes has joined" in first_screen("--window", "500ms", launcher.pid), "a count")
