"""Saving snapshots and reading them back."""
import pytest
from harness import ROOT, compile_program, finding_ids, hangdiag, report, threads
from snapshots import Snapshot

KEPT = sorted((ROOT / "tests/data").glob("snapshot-v*.txt"))


def test_a_saved_snapshot_gives_the_same_report_and_saves_the_same(start, tmp_path):
    target = start(compile_program("bank.c"), env={"SECRET_TOKEN": "hunter2", "RANK": "5"})
    live = report("--save", tmp_path / "first", target.pid)
    assert report("--save", tmp_path / "second", tmp_path / "first") == live
    saved = (tmp_path / "first").read_text()
    assert saved == (tmp_path / "second").read_text()
    assert "RANK=5" in saved and "hunter2" not in saved


def test_a_file_of_every_format_version_is_kept():
    current = hangdiag("-", stdin="hangdiag-snapshot version=99\n").stderr.split("up to version ")[1].split()[0]
    assert [path.stem for path in KEPT] == [f"snapshot-v{version}" for version in range(1, int(current) + 1)]


@pytest.mark.parametrize("path", KEPT[:2], ids=lambda path: path.stem)
def test_a_released_snapshot_opens_whole(path):
    parsed = report(path)
    assert (finding_ids(parsed), parsed["complete"], len(threads(parsed))) == (["lock-cycle"], True, 103)
    assert "holds accounts_lock, waits for audit_lock in transfer (bank.c:" in parsed["findings"][0]["evidence"][0]


def test_a_released_snapshot_with_folded_ranks_opens():
    parsed = report(KEPT[2])
    assert (parsed["complete"], parsed["folded_ranks"]) == (True, 22)
    assert [each["ranks"] for each in parsed["ranks"]] == ["12-23", "0", "1-11"]


def test_a_snapshot_from_aarch64_opens_anywhere():
    parsed = report(ROOT / "tests/data/aarch64.snapshot")
    assert (parsed["verdict"], finding_ids(parsed), parsed["complete"]) == ("deadlock", ["lock-cycle"], True)


def test_a_file_cut_anywhere_gives_what_it_holds():
    whole = KEPT[0].read_text()
    counts = []
    for size in range(len(whole) // 20, len(whole) - 10, len(whole) // 20):
        parsed = report("-", stdin=whole[:size])
        assert not parsed["complete"] and "cut short" in parsed["warnings"][0]
        counts.append(len(threads(parsed)))
    assert counts == sorted(counts) and counts[-1] > 90


def test_damage_costs_only_the_rest_of_its_document():
    damaged = Snapshot().process(10).thread(10, wait="poll").thread(11, stack=99).text()
    parsed = report("-", stdin=damaged + Snapshot().process(20).thread(20, wait="poll").text())
    assert [thread["tid"] for thread in threads(parsed)] == [10, 20] and "damaged at line" in parsed["warnings"][0]


def test_a_newer_version_is_refused_but_new_keys_are_not():
    text = KEPT[0].read_text()
    done = hangdiag("-", stdin=text.replace("version=1", "version=99", 1))
    assert done.returncode == 2 and "version 99" in done.stderr and "newer hangdiag" in done.stderr
    extended = text.replace("\nthread ", '\nnovelty size=1\nthread colour="red" ')
    assert report("-", stdin=extended) == report(KEPT[0])


def test_windows_line_ends_and_a_byte_order_mark_change_nothing():
    assert report("-", stdin="\ufeff" + KEPT[0].read_text().replace("\n", "\r\n")) == report(KEPT[0])


def test_snapshots_of_one_process_form_a_series(start, tmp_path):
    target = start("sh", "-c", "echo READY; exec yes >/dev/null", asleep=False)
    for name in "cab":
        assert report("--window", "0", "--save", tmp_path / name, target.pid)["verdict"] == "unknown"
    parsed = report(tmp_path)
    assert (parsed["verdict"], len(parsed["processes"])) == ("progressing", 1)


def test_a_file_past_the_size_limit_is_refused_at_once(tmp_path):
    with open(tmp_path / "huge", "w") as huge:
        huge.truncate(2**30 + 1)
    done = hangdiag(tmp_path / "huge")
    assert done.returncode == 2 and "1 GiB" in done.stderr


@pytest.mark.heavy("a few seconds and 600 MiB")
def test_a_snapshot_past_the_thread_limit_is_refused():
    done = hangdiag("-", stdin="hangdiag-snapshot version=1\nprocess pid=1\n" + "thread\nlook\n" * 1_000_001)
    assert done.returncode == 2 and "limit of 1000000 threads" in done.stderr
