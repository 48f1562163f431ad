"""Options, targets, output files and exit statuses."""
import json
import os
import re
import stat
import subprocess

import pexpect
import pytest
from harness import HANGDIAG, ROOT, compile_program, finding_ids, first_screen, hangdiag, report
from snapshots import Snapshot

DEADLOCK = Snapshot().process(10, rank=3).locked_out(10, "a", 11).locked_out(11, "b", 10).text()


def test_the_first_screen_names_threads_locks_lines_and_the_remedy(start):
    screen = first_screen(start(compile_program("bank.c")).pid)
    assert re.match(r"DEADLOCK \(proved\)  pid \d+ bank: 5 of 103 threads can never run again", screen)
    assert re.search(r'"teller" +holds accounts_lock, waits for audit_lock +in transfer \(bank.c:\d+\)', screen)
    assert "Queued behind them: 3 threads in show_balance" in screen
    assert "97 threads idle in serve" in screen and "Next: " in screen and "\x1b" not in screen


def test_help_and_version():
    assert re.fullmatch(r"hangdiag \d+\.\d+\.\d+\n", hangdiag("--version").stdout)
    overview = hangdiag("--help")
    assert overview.returncode == 0 and "--capture-timeout" in overview.stdout
    for command in re.findall(r"^  ([a-z]+)  ", overview.stdout, re.M):
        done = hangdiag(command, "--help")
        assert done.returncode == 0 and f"hangdiag {command}" in done.stdout


@pytest.mark.parametrize("arguments, complaint", [
    ([], "Usage:"),
    (["--window", "1"], "nothing to diagnose"),
    (["--widnow", "1", "1"], "Did you mean --window?"),
    (["--window", "soon", "1"], "500ms, 30s"),
    (["1", "--window"], "needs a value"),
    (["-p", "1"], "A pid needs no option"),
    (["--stall=5m", "absent.txt"], "hangdiag watch --stall D PID"),
    (["mpirun"], "hangdiag $(pgrep mpirun)"),
    (["--json", "1"], "--format json"),
    (["--ptrace=maybe", "1"], "auto, never or always"),
    (["--format", "xml", "1"], "text, json, markdown, html, dot"),
    (["99999999999999999999"], "no such process"),
    (["absent.txt"], "No such file"),
    (["rulse"], 'Did you mean the command "rules"?'),
    (["/dev/null"], "gdb"),
])
def test_bad_usage_exits_2_with_the_cause(arguments, complaint):
    done = hangdiag(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr


def test_output_files_are_private_and_named_by_their_pattern(tmp_path):
    done = hangdiag("-o", tmp_path / "%h-%p-%r-%%.json", "--save", tmp_path / "saved", "-", stdin=DEADLOCK)
    assert (done.returncode, done.stdout) == (1, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["node-10-3-%.json", "saved"]
    assert json.loads((tmp_path / "node-10-3-%.json").read_text())["verdict"] == "deadlock"
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_devices_are_written_directly():
    assert hangdiag("-o", "/dev/stdout", "-", stdin=DEADLOCK).stdout.startswith("DEADLOCK")
    assert hangdiag("-o", "/dev/null", "-", stdin=DEADLOCK).returncode == 1
    assert stat.S_ISCHR(os.stat("/dev/null").st_mode)


@pytest.mark.parametrize("option", ["-o", "--save"])
@pytest.mark.parametrize("path, cause", [("/dev/full", "No space left"), ("/absent/report", "No such file")])
def test_a_file_that_cannot_be_written_does_not_lose_the_report(option, path, cause):
    done = hangdiag(option, path, "-", stdin=DEADLOCK)
    assert done.returncode == 2 and cause in done.stderr and done.stdout.startswith("DEADLOCK")


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path):
    (tmp_path / "report").write_text("earlier")
    done = subprocess.run(["prlimit", "--fsize=64", HANGDIAG, "-o", tmp_path / "report", "-"], input=DEADLOCK,
                          capture_output=True, text=True)
    assert done.returncode == 2 and "File too large" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("command", [
    "hang/saved -o hang/saved", "hang/saved --save ./hang/../hang/saved", "hang/saved -o link", "link -o hang/saved",
    "hang -o hang/saved", "- -o hang/saved <hang/saved", "hang/saved -o %p", "hang/saved --save %p",
    "--rules own.yaml hang/saved -o own.yaml", "shell -c 'export text link' hang/saved", "shell -c 'save link' hang",
])
def test_an_input_is_never_overwritten(tmp_path, command):
    rules = (ROOT / "tests/data/rules-format-1.yaml").read_text()
    inputs = {tmp_path / "hang/saved": DEADLOCK, tmp_path / "own.yaml": rules}
    (tmp_path / "hang").mkdir()
    for path, content in inputs.items():
        path.write_text(content)
    for name in ("link", "10"):
        (tmp_path / name).symlink_to("hang/saved")
    done = subprocess.run(f"{HANGDIAG} {command}", shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "is an input" in done.stderr
    assert {path: path.read_text() for path in inputs} == inputs


def test_an_earlier_report_among_the_inputs_is_replaced(tmp_path):
    (tmp_path / "saved").write_text(DEADLOCK)
    (tmp_path / "report.txt").write_text("earlier")
    assert hangdiag(tmp_path, "-o", tmp_path / "report.txt").returncode == 1
    assert (tmp_path / "report.txt").read_text().startswith("DEADLOCK")


@pytest.mark.parametrize("command, operands, status", [("diagnose", ["-"], 2), ("run", ["touch", "started"], 125)])
@pytest.mark.parametrize("report_path, snapshot_path", [("out", "out"), ("./%h", "%h"), ("old", "link")])
def test_the_report_and_the_snapshot_cannot_share_a_file(tmp_path, command, operands, status, report_path,
                                                         snapshot_path):
    (tmp_path / "old").write_text("earlier")
    (tmp_path / "link").symlink_to("old")
    done = hangdiag(command, "-o", report_path, "--save", snapshot_path, *operands, stdin=DEADLOCK, cwd=tmp_path)
    assert done.returncode == status and "the same file" in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "earlier", "link": "earlier"}


def test_patterns_that_meet_keep_the_snapshot_and_print_the_report(tmp_path):
    done = hangdiag("-o", "%h", "--save", "node", "-", stdin=DEADLOCK, cwd=tmp_path)
    assert done.returncode == 2 and "the same file" in done.stderr and done.stdout.startswith("DEADLOCK")
    assert finding_ids(report(tmp_path / "node")) == ["lock-cycle"]
    assert hangdiag("-o", "/dev/null", "--save", "/dev/null", "-", stdin=DEADLOCK).returncode == 1


def test_a_closed_pipe_is_an_error_and_no_crash():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([HANGDIAG, "-"], input=DEADLOCK, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 2 and "Broken pipe" in done.stderr


def test_an_unreadable_target_among_several_is_a_warning(tmp_path):
    (tmp_path / "idle").write_text(Snapshot().process(10).thread(10, wait="poll").text())
    (tmp_path / "notes").write_text("no stack here\n")
    for targets in ([tmp_path], [tmp_path / "notes", tmp_path / "idle"]):
        parsed = report(*targets)
        assert (parsed["verdict"], parsed["complete"]) == ("idle", False) and "notes" in parsed["warnings"][0]


def test_a_file_named_like_a_pid_needs_its_folder(tmp_path):
    (tmp_path / "4194305").write_text(DEADLOCK)
    assert finding_ids(report("./4194305", cwd=tmp_path)) == ["lock-cycle"]
    assert hangdiag("4194305", cwd=tmp_path).returncode == 2


@pytest.mark.parametrize("variables, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_and_a_progress_bar(start, variables, coloured):
    target = start("sleep", "600", ready=None)
    screen = pexpect.run(f"{HANGDIAG} --window 300ms {target.pid}", env={"TERM": "xterm", **variables}).decode()
    assert "Watching for progress [" in screen and "IDLE" in screen
    assert ("\x1b[1;32mIDLE" in screen) == coloured
