"""Text dumps as the real tools print them."""
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from harness import HANGS, PARTS, ROOT, compile_program, frames, report, threads
from mpi import mpirun
from pastes import cut_at

CRASH = ["store::write_entry", "store::flush", "main"]


def output_of(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    return subprocess.run([*map(str, command)], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=120,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0))).stdout


def attached(*command):
    """The output of a tool that attaches to a process that is not its child."""
    text = output_of(*command)
    if "not permitted" in text or "Permission Denied" in text:
        pytest.skip("this user may not attach a debugger")
    return text


def gdb(*commands):
    return ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
            *(word for command in commands for word in ("-ex", command))]


def names(parsed, thread, among):
    return [frame["name"] for frame in frames(parsed, thread) if frame["name"] in among]


def read_both_ways(text):
    """The report, after checking that a narrow terminal would not have changed its stacks."""
    text = text.replace(str(ROOT), "/src")  # so that lines break at the same places in every checkout
    parsed = report("-", stdin=text)
    assert report("-", stdin=cut_at(80)(text))["stacks"] == parsed["stacks"], text
    return parsed


def check_deadlock(text, pid, with_tids=True):
    parsed = read_both_ways(text)
    own = sorted(names(parsed, thread, {"take_both", "flush", "compact", "main"})
                 for thread in threads(parsed))
    assert own == [["main"], ["take_both", "compact"], ["take_both", "flush"]], text
    assert len(parsed["processes"]) == 1 and parsed["processes"][0]["fatal_signal"] is None
    # Plain eu-stack gives a root neither name nor module where libc has no debug symbols.
    assert all(stack["complete"] or not (stack["frames"][-1]["name"] or stack["frames"][-1]["module"])
               for stack in parsed["stacks"])
    assert not with_tids or pid in [thread["tid"] for thread in threads(parsed)]
    return parsed


def check_crash(text, number=signal.SIGSEGV, read=read_both_ways):
    parsed = read(text)
    for process in parsed["processes"]:
        assert process["fatal_signal"] == number, text
        assert [names(parsed, thread, CRASH) for thread in process["threads"]] == [CRASH], text
    assert parsed["verdict"] == "crashed"
    return parsed


def check_python_cycle(text):
    parsed = read_both_ways(text)
    own = sorted(names(parsed, thread, {"evict", "reindex", "run", "_bootstrap"})
                 for thread in threads(parsed))
    assert own == [[], ["evict", "run", "_bootstrap"], ["reindex", "run", "_bootstrap"]], text
    assert {frame["language"] for stack in parsed["stacks"] for frame in stack["frames"]
            if frame["name"] == "evict"} == {"python"}
    return parsed


@pytest.fixture
def deadlocked(start):
    return start(compile_program("core_subject.c"), "deadlock").pid


@pytest.mark.parametrize("commands", [
    ["thread apply all bt"],
    ["set width 60", "info threads", "bt", "thread apply all bt full", "thread 2", "bt", "frame 2", "up"],
])
def test_gdb(deadlocked, commands):
    parsed = check_deadlock(attached(*gdb(*commands), "-p", deadlocked), deadlocked)
    assert ("take_both", "core_subject.c") in [(frame["function"], (frame["file"] or "").split("/")[-1])
                                               for stack in parsed["stacks"] for frame in stack["frames"]]


def test_gdb_running_a_program_that_throws():
    program = compile_program("self_report.cpp", "-O0")
    text = output_of(*gdb("run", "bt"), "--args", program, "throw")
    parsed = check_crash(text, signal.SIGABRT)
    assert threads(parsed)[0]["exceptions"] == [
        {"type": "std::length_error", "message": "the journal is full"}]


@pytest.mark.parametrize("flags", [[], ["-a", "-m", "-s"]])
def test_eu_stack(deadlocked, flags):
    parsed = check_deadlock(attached("eu-stack", *flags, "-p", deadlocked), deadlocked)
    assert parsed["processes"][0]["pid"] == deadlocked
    own = [frame for stack in parsed["stacks"] for frame in stack["frames"] if frame["name"] == "flush"][0]
    assert (own["module"], bool(own["line"])) == (("core_subject", True) if flags else (None, False))


def test_backtrace_symbols():
    program = compile_program("self_report.cpp", "-DREPORT_GLIBC", "-rdynamic")
    parsed = check_crash(output_of(program, "fault"))
    assert [frame["kind"] for frame in parsed["stacks"][0]["frames"][:3]] == ["call", "signal", "call"]


def python_output(start, mode, number, *options):
    process = start(sys.executable, *options, HANGS / "python_hangs.py", mode, stderr=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
    process.send_signal(number)
    return process.stderr.read().decode()


def test_faulthandler(start):
    parsed = check_python_cycle(python_output(start, "lock_cycle", signal.SIGABRT, "-X", "faulthandler"))
    assert parsed["processes"][0]["fatal_signal"] == signal.SIGABRT


def test_keyboard_interrupt_is_no_crash(start):
    parsed = read_both_ways(python_output(start, "lock_reentered", signal.SIGINT))
    [thread] = threads(parsed)
    assert names(parsed, thread, {"lock_reentered", "<module>"}) == ["lock_reentered", "<module>"]
    assert parsed["verdict"] != "crashed"


@pytest.mark.heavy("lldb")
def test_lldb(deadlocked):
    text = attached("lldb", "-b", "-p", deadlocked, "-o", "bt all")
    # Debian's lldb may begin with a Python traceback of its own.
    parsed = check_deadlock(text[text.index("(lldb)"):], deadlocked, with_tids=False)
    assert [len(names(parsed, thread, {"pthread_mutex_lock"})) for thread in threads(parsed)] == [0, 1, 1]


@pytest.mark.heavy("py-spy and pystack")
@pytest.mark.parametrize("tool", [
    "torch/bin/py-spy dump --pid",
    "torch/bin/py-spy dump --native --locals --pid",
    "pystack/bin/pystack remote",
    "pystack/bin/pystack remote --native-all --locals",
])
def test_python_samplers(start, tool):
    python = PARTS / "py3.11/bin/python"
    if not python.exists():
        pytest.skip(f"needs {python}")
    pid = start(python, HANGS / "python_hangs.py", "lock_cycle").pid
    program, *arguments = tool.split()
    parsed = check_python_cycle(attached(PARTS / program, *arguments, pid))
    assert pid in [thread["tid"] for thread in threads(parsed)]
    assert ("native" in tool) == any(frame["name"] == "PyThread_acquire_lock_timed"
                                     for stack in parsed["stacks"] for frame in stack["frames"])


def build_reporter(macro, *flags, **options):
    return compile_program("self_report.cpp", f"-D{macro}", "-O0", "-rdynamic", *flags, **options)


@pytest.mark.heavy("glog, Abseil and UCX")
@pytest.mark.parametrize("macro, flags", [
    ("REPORT_GLOG", ["-lglog"]),
    ("REPORT_ABSEIL", ["-labsl_failure_signal_handler", "-labsl_symbolize", "-labsl_stacktrace"]),
    ("REPORT_UCX", []),
])
def test_failure_handlers(macro, flags):
    check_crash(output_of(build_reporter(macro, *flags), "fault"))


@pytest.mark.heavy("the sanitizers' libraries")
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitizers(sanitizer, monkeypatch):
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):  # they would send this report to scripts/test
        monkeypatch.delenv(name, raising=False)
    text = output_of(build_reporter("REPORT_SANITIZER", f"-fsanitize={sanitizer}"), "fault")
    if "SEGV" not in text:
        pytest.skip(f"the sanitizer does not run on this kernel: {text}")
    check_crash(text)


@pytest.mark.heavy("Open MPI")
def test_open_mpi(tmp_path):
    program = build_reporter("REPORT_MPI", compiler="mpicxx")
    text = output_of(*mpirun(tmp_path, 1, "--tag-output", program, "throw"))
    parsed = check_crash(text, signal.SIGABRT, read=lambda text: report("-", stdin=text))
    [process] = parsed["processes"]
    assert process["rank"] == 0 and process["pid"] and process["host"]
    assert threads(parsed)[0]["exceptions"][0]["type"] == "std::length_error"
