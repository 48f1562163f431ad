"""hangdiag doctor, with things really refused, missing and stuck."""
import contextlib
import json
import os
import shutil
import subprocess
import sys

import pytest
import yama
import slurm
from capturing import AS_NOBODY, awkward, is_left_alone, needs_root, run_under, sandbox, skip_unless_runs, switch_counts
from gpu_doubles import nvml
from harness import HANGDIAG, hangdiag, wait_until

WITHOUT_CAPABILITY = ["setpriv", "--bounding-set=-sys_ptrace"]


@pytest.fixture(autouse=True)
def no_real_slurm(tmp_path, monkeypatch):
    """Keeps the tests away from any real controller. Returns a way to stand in for scontrol."""
    def stand_in(script):
        for name in ("scontrol", "squeue", "srun"):
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)

    stand_in("echo 'Slurmctld(primary) at head is UP'")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_CONF", "/dev/null")
    return stand_in


def checks_of(done):
    """Each check by name, as (status, its words), after checking that the exit status agrees."""
    assert done.returncode in (0, 1), done.stderr
    checks = json.loads(done.stdout)["checks"]
    assert done.returncode == any(check["status"] == "broken" for check in checks)
    assert all(check["remedy"] for check in checks if check["status"] in ("limited", "broken"))
    return {each["name"]: (each["status"], f"{each['finding']} {each['remedy']}") for each in checks}


def doctor(*arguments, under=(), **options):
    return checks_of(run_under(under, "doctor", "--format", "json", *arguments, **options))


def says(check, status, *words):
    return check[0] == status and all(word in check[1] for word in words)


def test_the_text_has_a_row_for_each_check_and_a_conclusion():
    done = run_under([], "doctor")
    assert done.returncode == 0 and done.stdout.splitlines()[-1].startswith("hangdiag can diagnose")
    rows = [line.split()[1] for line in done.stdout.splitlines()[:-1] if line[:1].isalpha()]
    assert rows == list(doctor()) and "symbols" not in rows


def test_the_target_never_runs(start):
    target = start(awkward("-O0"), "deadlock")
    before = switch_counts(target.pid)
    checks = doctor(target.pid)
    assert [checks[name][0] for name in ("permission", "memory", "ptrace")] == ["ok"] * 3
    assert says(checks["python"], "absent", "no CPython")
    assert switch_counts(target.pid) == before and is_left_alone(target.pid)


@pytest.mark.parametrize("flag, status, words", [("-g", "ok", "awkward has function names and source lines"),
                                                 ("-g0", "limited", "build the program with -g"),
                                                 ("-s", "limited", "awkward has only exported names")])
def test_symbols(start, flag, status, words):
    program = awkward() if flag == "-g" else awkward(flag)
    assert says(doctor(start(program, "idle").pid)["symbols"], status, words, "libc.so")


def test_a_process_whose_main_thread_has_exited(start):
    target = start(awkward(), "zombie-main", asleep=False)
    wait_until(lambda: ") Z " in open(f"/proc/{target.pid}/stat").read())
    assert says(doctor(target.pid)["symbols"], "ok", "awkward has")


def test_python(start):
    target = start(sys.executable, "-c", "import time; print('READY', flush=True); time.sleep(600)")
    version = ".".join(map(str, sys.version_info[:3]))
    assert says(doctor(target.pid)["python"], "ok", f"CPython {version}", "1 of 1 thread")


def test_seccomp():
    checks = doctor(under=sandbox("no-perf,no-ptrace,no-readv"))
    assert says(checks["ptrace"], "limited", "seccomp") and says(checks["perf"], "limited", "seccomp")
    assert checks["memory"][0] == "ok", "/proc/PID/mem stands in for process_vm_readv"


def test_a_check_that_is_killed_costs_only_itself(start):
    target = start(awkward(), "idle")
    checks = doctor(target.pid, under=sandbox(f"crash={target.pid}"))
    assert says(checks["symbols"], "limited", "crashed while opening") and checks["rules"][0] == "ok"


def test_another_tracer(start):
    traced = "import ctypes, time; ctypes.CDLL(None).ptrace(0, 0, 0, 0); print('READY', flush=True); " \
             "time.sleep(600)"
    assert says(doctor(start(sys.executable, "-c", traced).pid)["ptrace"], "limited", "already traces")


@needs_root
def test_an_ordinary_user(start, public_folder):
    as_nobody = {"under": [*AS_NOBODY, "env", "PATH=/nowhere", "XDG_CONFIG_HOME=/nowhere"],
                 "program": public_folder / "hangdiag"}
    checks = doctor(**as_nobody)
    permission = ("limited", "hangdiag run") if yama.SCOPE else ("ok", "your own")
    assert says(checks["permission"], *permission, "sudo") and checks["slurm"][0] == "absent"
    may_read_log = subprocess.run([*AS_NOBODY, "sh", "-c", ": </dev/kmsg"], capture_output=True)
    assert checks["kernel-log"][0] == ("ok" if may_read_log.returncode == 0 else "limited")
    checks = doctor(start(awkward(), "idle").pid, **as_nobody)
    assert says(checks["permission"], "broken", "another user", "sudo")
    assert says(checks["symbols"], "absent", "not checked")
    assert doctor(start(*AS_NOBODY, public_folder / "awkward", "idle").pid, **as_nobody)["symbols"][0] == "ok"


@needs_root
@pytest.mark.parametrize("scope, dropped, status", [(1, True, "limited"), (2, True, "broken"),
                                                    (2, False, "ok"), (3, False, "broken")])
def test_what_yama_is_set_to(scope, dropped, status):
    """The setting is only pretended, in a mount namespace, since a real one would hold for the machine."""
    skip_unless_runs("unshare", "--mount", *WITHOUT_CAPABILITY, "true")
    pretend = f"""cd /proc/sys; mount -t tmpfs none kernel; mkdir kernel/yama
                  echo {scope} >kernel/yama/ptrace_scope; exec "$@" """
    under = ["unshare", "--mount", "sh", "-ec", pretend, "sh", *WITHOUT_CAPABILITY * dropped]
    words = "CAP_SYS_PTRACE" if status == "ok" else f"ptrace_scope is {scope}"
    assert says(doctor(under=under)["permission"], status, words)


@needs_root
def test_a_library_on_a_silent_file_system(silent_fuse):
    checks = doctor("--capture-timeout", "2s", silent_fuse("library")[1])
    assert says(checks["symbols"], "limited", "no answer within 2 s, while opening", "/mount/")


@pytest.mark.parametrize("device, begins, status, words", [
    ("busy=0", "", "ok", "with 1 GPU"),
    ("error=15", "", "limited", "GPU 0 as lost"),
    ("busy=0", "block", "limited", "no answer within 2 s, while waiting for nvmlInit"),
    ("busy=0", "crash", "limited", "crashed while waiting for nvmlInit")])
def test_the_nvidia_driver(monkeypatch, device, begins, status, words):
    for name, value in nvml(device, start=begins).items():
        monkeypatch.setenv(name, value)
    checks = doctor("--capture-timeout", "2s" if begins == "block" else "20s")
    assert says(checks["nvidia"], status, words) and checks["amd"][0] != "limited"


@pytest.mark.parametrize("check, file", [("gpu-agent", "libhangdiag-agent.so"),
                                         ("mpi-agent", "libmpi_hangdiag_agent.so")])
def test_an_agent_is_looked_for_beside_the_program(tmp_path, check, file):
    program = shutil.copy(HANGDIAG, tmp_path)
    assert doctor(program=program)[check][0] == "absent"
    (tmp_path / file).touch()
    assert says(doctor(program=program)[check], "ok", str(tmp_path / file))


def test_a_mistake_in_the_users_rules(tmp_path):
    folder = tmp_path / "xdg_config_home/hangdiag/rules"
    folder.mkdir(parents=True)
    (folder / "mine.yaml").write_text("format: 1\nrules: [{id: mine}]\n")
    assert says(doctor()["rules"], "limited", "mine.yaml", "rules check")


@pytest.mark.parametrize("script, words", [("echo 'Slurmctld(primary) at head is DOWN'", "is DOWN"),
                                           ("exec sleep 600", "scontrol")])
def test_a_controller_that_does_not_answer(no_real_slurm, script, words):
    no_real_slurm(script)
    assert says(doctor("--capture-timeout", "2s" if "sleep" in script else "20s")["slurm"], "limited", words)


@pytest.mark.heavy("Slurm")
def test_a_real_controller(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"].split(":", 1)[1])
    if reason := slurm.why_unavailable():
        pytest.skip(reason)
    with contextlib.closing(slurm.Cluster()) as cluster:
        cluster.wait_until_ready()
        assert says(checks_of(cluster.run(HANGDIAG, "doctor", "--format", "json"))["slurm"], "ok", "head")


def test_a_hostile_name_stays_text(start, tmp_path):
    program = shutil.copy(awkward(), tmp_path / "a\033[2Jb")
    done = run_under([], "doctor", start(program, "idle").pid)
    assert "\033" not in done.stdout and done.stdout.count("a\\x1b[2Jb") == 2


@pytest.mark.parametrize("arguments, words", [(["x"], "one pid"), ([1, 2], "one pid"), ([0], "one pid"),
                                              ([2**31 - 1], "no such process"),
                                              (["--format", "dot"], "text or json")])
def test_bad_arguments(arguments, words):
    done = hangdiag("doctor", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr
