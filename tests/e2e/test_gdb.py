"""Real gdb with the plugin."""
import json
import os
import shutil
import subprocess

import pytest
import yama
from binaries import gcore
from capturing import skip_unless_runs
from harness import (HANGDIAG, ROOT, compile_program, finding_ids, functions, hangdiag, report, slow, task_files,
                     threads, wait_until_asleep)

SELECTED = "python print('SELECTED', gdb.selected_thread().ptid[1], gdb.selected_frame().name())"
NUMBERS = "python print('NUMBERS', *(f'{t.ptid[1]}={t.num}' for t in gdb.selected_inferior().threads()))"


class Session:
    """Runs gdb to its end. `report` is what `hangdiag -o report.json` left, if anything."""

    def __init__(self, folder, arguments, commands, path):
        written = folder / "report.json"
        written.unlink(missing_ok=True)
        # Without the C library's debug files, gdb starts several times faster.
        done = subprocess.run([shutil.which("gdb"), "-nx", "-batch", "-iex", "set debug-file-directory",
                               "-x", ROOT / "integrations/gdb/hangdiag.py",
                               *(f"-ex={command}" for command in commands), *map(str, arguments)],
                              cwd=folder, env={**os.environ, "PATH": path, "DEBUGINFOD_URLS": ""},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
        self.out, self.errors = done.stdout, done.stderr
        assert "Python Exception" not in self.errors and "Traceback" not in self.errors
        self.report = json.loads(written.read_text()) if written.exists() else None

    def marked(self, word):
        return next(line.split()[1:] for line in self.out.splitlines() if line.startswith(word))


@pytest.fixture
def gdb(tmp_path):
    def run(*arguments, before=(), options="-o report.json", path=HANGDIAG.parent):
        commands = [*(f"set environment {each}" for each in yama.variables()), *before, f"hangdiag {options}"]
        looks = [SELECTED, NUMBERS] if arguments else []
        return Session(tmp_path, arguments, commands + looks, f"{path}:{os.defpath}" if path else "/nowhere")

    return run


def essence(parsed):
    return (parsed["verdict"],
            [(each["id"], each["confidence"], each["threads"]) for each in parsed["findings"]],
            [(each["tid"], each["wait"]["kind"], each["wait"]["object"], each["wait"]["wakers"],
              functions(parsed, each)) for each in threads(parsed)])


def check_cycle(session, expected):
    assert essence(session.report) == essence(expected) and expected["verdict"] == "deadlock"
    numbers = {f"{each['tid']}={each['debugger_number']}" for each in threads(session.report)}
    assert numbers == set(session.marked("NUMBERS"))
    tid, function = session.marked("SELECTED")
    assert int(tid) == expected["findings"][0]["threads"][0]["tid"]
    assert function in ("post_entry", "rotate_journal")


@pytest.mark.parametrize("flags", [(), *slow(("-O0",))])
def test_a_live_process_gets_the_diagnosis_of_the_command_line(gdb, start, flags):
    target = start(compile_program("locks.c", *flags), "mutex_cycle")
    session = gdb("-p", target.pid)
    wait_until_asleep(target.pid)
    check_cycle(session, report(target.pid))
    assert session.report["pauses"] == 0
    assert all("State:\tS" in status for status in task_files(target.pid, "status"))


def test_a_core_gets_the_diagnosis_of_the_command_line(gdb, start, tmp_path):
    program, core = compile_program("locks.c"), tmp_path / "a core's name"
    target = start(program, "mutex_cycle")
    gcore(target.pid, tmp_path).rename(core)
    check_cycle(gdb(program, core), report(core))


def test_text_names_gdbs_threads_and_options_pass_through(gdb, tmp_path):
    session = gdb("--args", compile_program("debugged.c"), "relock", before=["run"],
                  options="--all --save 'kept snapshot'")
    assert "DEADLOCK (proved)" in session.out and '(thread 2) "clerk"' in session.out
    assert "(inlined)" in session.out and session.marked("SELECTED")[1] == "take_stock"
    assert finding_ids(report(tmp_path / "kept snapshot")) == ["self-deadlock"]


def test_the_frame_is_found_in_a_stripped_program(gdb):
    session = gdb("--args", compile_program("debugged.c", "-s"), "relock", before=["run"], options="")
    selected = session.out.split("[Selected thread 2")[1].splitlines()[1]
    assert selected.endswith("in ?? ()") and not selected.startswith("#0")


def test_a_call_that_is_about_to_be_restarted_is_still_a_wait(gdb):
    rewind = ["run", "thread 2", "set $call = $orig_rax", "set $pc = $pc - 2", "set $rax = $call",
              "set $orig_rax = $call"]
    session = gdb("--args", compile_program("debugged.c"), "relock", before=rewind)
    assert finding_ids(session.report) == ["self-deadlock"]


def test_an_idle_process_is_not_stopped_and_the_selection_stays(gdb, start):
    target = start(compile_program("kernel_waits.c"), "restartable")
    expected = [each["wait"]["kind"] for each in threads(report("--window", 0, target.pid))]
    # After the first detach, the timed calls go on as restart_syscall.
    again = ["detach", f"attach {target.pid}", "thread 2", "up",
             SELECTED.replace("SELECTED", "BEFORE")]
    session = gdb("-p", target.pid, before=again)
    assert session.report["verdict"] == "idle" and session.marked("BEFORE") == session.marked("SELECTED")
    assert [each["wait"]["kind"] for each in threads(session.report)] == expected


def test_a_cycle_through_a_child_is_seen(gdb, start):
    target = start(compile_program("kernel_waits.c"), "pipe_full")
    session = gdb("-p", target.pid)
    assert finding_ids(session.report) == ["process-cycle"]
    assert session.marked("SELECTED") == [str(target.pid), "await_worker"]


def test_a_fatal_signal_is_a_crash_unless_the_program_handles_it(gdb):
    crash = gdb("--args", compile_program("debugged.c"), "crash", before=["run"])
    assert crash.report["verdict"] == "crashed" and crash.marked("SELECTED")[1] == "store_nowhere"
    handled = gdb("--args", compile_program("debugged.c"), "handled", before=["run"])
    assert handled.report["verdict"] == "unknown" and "about to handle" in handled.report["warnings"][0]


def test_a_process_that_only_gdb_may_read_is_read_through_a_core(gdb, tmp_path):
    """A user namespace denies hangdiag what Yama would."""
    skip_unless_runs("unshare", "--user", "--map-root-user", "true")
    wrapper = tmp_path / "hangdiag"
    wrapper.write_text(f'#!/bin/sh\nexec unshare --user --map-root-user "{HANGDIAG}" "$@"\n')
    wrapper.chmod(0o755)
    session = gdb("--args", compile_program("debugged.c"), "relock", before=["run"], path=tmp_path)
    assert "Reading a core from gdb" in session.errors and finding_ids(session.report) == ["self-deadlock"]
    assert threads(session.report)[1]["name"] == "clerk" and session.marked("SELECTED")[1] == "take_stock"


@pytest.mark.skipif(not shutil.which("gdbserver"), reason="needs gdbserver")
def test_a_remote_target_is_refused(gdb):
    session = gdb(before=[f"target remote | {shutil.which('gdbserver')} - {compile_program('debugged.c')}"])
    assert "cannot read a remote target" in session.errors and not session.report


def test_trouble_is_explained(gdb):
    started = [f"file {compile_program('debugged.c')}", "set startup-with-shell off", "starti"]
    assert "no process or core file" in gdb().errors
    assert "Put it on PATH" in gdb(before=started, path=None).errors
    assert "Did you mean --all?" in gdb(before=started, options="--al").errors


@pytest.mark.parametrize("content", [None, "{", '{"version": 2, "threads": []}',
                                     '{"version": 1, "threads": [7]}'])
def test_a_bad_state_file_is_an_error(start, tmp_path, content):
    target = start("sh", "-c", "echo READY; exec sleep 600")
    if content:
        (tmp_path / "state").write_text(content)
    done = hangdiag("--debugger-state", tmp_path / "state", target.pid)
    assert done.returncode == 2 and "cannot read the debugger's state" in done.stderr


def test_threads_that_run_on_in_non_stop_mode_are_read_too(gdb):
    session = gdb("--args", compile_program("debugged.c"), "relock", before=["set non-stop on", "run"])
    assert finding_ids(session.report) == ["self-deadlock"] and session.marked("SELECTED")[1] != "take_stock"
