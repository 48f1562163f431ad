"""--locals, and the shell's frames and values."""
import json
import re
import subprocess

import pytest
from binaries import gcore
from harness import HANGS, compile_program, frames, hangdiag, report, shell, threads, wait_until_asleep
from pythons import SYSTEM_PYTHON, heavy, part

SECRET = "hunter2"


@pytest.fixture
def start_python(start):
    return lambda interpreter=SYSTEM_PYTHON: start(interpreter, "-B", HANGS / "python_locals.py").pid


def locals_of(parsed, function):
    thread = threads(parsed)[0]
    return {each["name"]: each["value"] for each in thread["locals"]
            if frames(parsed, thread)[each["frame"]]["function"] == function}


def test_values_are_pythons_own_reprs_and_bounded(start_python, tmp_path, python):
    parsed = report("--window", 0, "--locals", start_python(python))
    values, expected = locals_of(parsed, "fetch"), json.loads((tmp_path / "reprs.json").read_text())
    assert {name: values[name] for name in expected} == expected and len(expected) == 16
    assert values["loader"] == "<Loader path='/data/x', port=80>" and values["cycle"] == "[[[[...]]]]"
    assert values["huge"] == "<int of more than 64 bits>"
    assert values["long_list"].startswith("[0, 1, 2") and values["long_text"].endswith("éé...")
    assert max(len(value.encode()) for value in values.values()) <= 163
    assert locals_of(parsed, "train") == {"epoch": "4"}
    assert locals_of(parsed, "<module>") == {"SHARD": "'shard-17'"}


@heavy
def test_values_agree_with_py_spy(start_python):
    pid = start_python(part("py3.12/bin/python"))
    dump = subprocess.check_output([part("torch/bin/py-spy"), "dump", "--json", "--locals", "--pid", str(pid)])
    theirs = {each["name"]: each["repr"] for each in json.loads(dump)[0]["frames"][0]["locals"]}
    ours = locals_of(report("--window", 0, "--locals", pid), "fetch")
    assert list(ours) == list(theirs)
    for name in ("url", "retries", "nothing", "flag", "debt", "ratio", "wide", "mixed"):
        assert ours[name].replace("'", '"') == theirs[name]


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
def test_values_appear_only_when_asked_for_and_stay_text(start_python, tmp_path, form):
    pid = start_python()
    plain = hangdiag("--window", 0, "--all", "--format", form, "--save", tmp_path / "plain", pid).stdout
    assert "fetch" in plain and SECRET not in plain + (tmp_path / "plain").read_text()
    hangdiag("--window", 0, "--locals", "--save", tmp_path / "full", pid)
    shown = hangdiag("--format", form, tmp_path / "full").stdout
    assert SECRET in shown and "\x1b" not in shown and (form != "html" or "[31m<b>" not in shown)


def test_the_shell_walks_python_frames(start_python):
    shown = shell("frame; list; print retries; up; locals; up; p SHARD; down 2", start_python())
    assert re.findall(r"^#\d+ +(\S+)", shown, re.M) == ["fetch", "train", "<module>", "fetch"]
    assert re.search(r"^=> +\d+ +os.read.*# blocks here$", shown, re.M)
    assert re.findall(r"^\w+ = .*", shown, re.M) == ["retries = 3", "epoch = 4", "SHARD = 'shard-17'"]


def test_the_shell_saves_no_value_that_it_has_shown(start_python, tmp_path):
    pid = start_python()
    assert SECRET in shell(f"locals; save {tmp_path}/saved", pid)
    assert SECRET not in (tmp_path / "saved").read_text()
    core = gcore(pid, tmp_path)
    assert SECRET in shell(f"print url; save {tmp_path}/of-core", core)
    assert "--locals" in shell("locals", tmp_path / "of-core", status=2)


@pytest.mark.parametrize("commands, complaint", [
    ("frame 999", "no frame 999"), ("frame x", "not a number"), ("print nobody", 'no variable "nobody"'),
    ("list 9999", "no line 9999"), ("up 99; up", "further out"), ("rank 4", "rank 4 is not in")])
def test_mistakes_are_named(start_python, commands, complaint):
    assert complaint in shell(commands, start_python(), status=2)


def test_gdb_reads_native_values_and_changes_nothing(start, tmp_path):
    pid = start(compile_program("native_values.c", "-O0")).pid
    shown = shell("frame; list; locals; up 2 --all; print depth * 100", pid)
    assert "pauses the process" in shown and "pause();" in shown and "Inferior" not in shown
    assert "depth = 0" in shown and "doubled = 0" in shown and "$1 = 200" in shown
    for expression in ("spoil()", "untouched = 0"):
        wait_until_asleep(pid)
        shell(f"print {expression}", pid, status=2)
    shown = shell("print untouched", gcore(pid, tmp_path))
    assert shown == "$1 = 42\n"


@pytest.mark.slow
def test_gdb_lands_on_the_users_frame(start):
    pid = start(compile_program("native_values.c", "-O0")).pid
    assert "descend (depth=0)" in shell("gdb", pid).split("[Current thread")[-1]
    wait_until_asleep(pid)
    assert "descend (depth=1)" in shell("up; gdb", pid).split("[Current thread")[-1]
