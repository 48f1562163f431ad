"""Machines whose /proc shows less: gVisor, and hidepid."""
import json
import os
import subprocess

import pytest
from binaries import need, need_namespace
from capturing import needs_root, run_under
from harness import HANGDIAG, compile_program, finding_ids, functions, threads

pytestmark = needs_root


@pytest.fixture
def in_gvisor(tmp_path):
    """Runs the program, and once it is ready the script, in which $pid and $hangdiag are set."""
    def run(script, *program):
        whole = ('hangdiag=$1; shift; mkfifo /dev/shm/out; "$@" >/dev/shm/out & pid=$!; exec 3</dev/shm/out; '
                 f'read ready <&3; {script}; kill -9 $pid')
        done = subprocess.run([need("runsc"), "--network=none", "--ignore-cgroups", "--root", tmp_path / "state", "do",
                               "sh", "-c", whole, "sh", HANGDIAG, *program], capture_output=True, text=True,
                              timeout=120, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
    return run


@pytest.mark.heavy("gVisor")
def test_under_gvisor_a_deadlock_is_proved_with_ptrace_and_the_risk_is_told(in_gvisor):
    output = in_gvisor("$hangdiag --format json $pid; "
                       "! grep -q 'TracerPid:.[1-9]' /proc/$pid/task/*/status || exit 1", compile_program("bank.c"))
    parsed = json.loads(output)
    assert finding_ids(parsed)[0] == "lock-cycle" and parsed["findings"][0]["confidence"] == "proved"
    assert any("transfer" in functions(parsed, thread) for thread in threads(parsed))
    assert any("gVisor" in warning and "short count" in warning for warning in parsed["warnings"])


@pytest.mark.heavy("gVisor")
@pytest.mark.parametrize("source, mode", [("profiled.c", "contend"), ("delicate.c", "restarts")])
def test_under_gvisor_a_healthy_program_is_no_deadlock_and_runs_on(in_gvisor, source, mode):
    parsed = json.loads(in_gvisor("$hangdiag --format json --window 500ms $pid", compile_program(source), mode))
    assert all(finding["confidence"] != "proved" for finding in parsed["findings"])
    assert all(functions(parsed, thread) for thread in threads(parsed))


@pytest.mark.heavy("gVisor")
def test_under_gvisor_never_means_never_and_claims_nothing(in_gvisor):
    parsed = json.loads(in_gvisor("$hangdiag --format json --window 0 --ptrace never $pid", compile_program("bank.c")))
    assert parsed["pauses"] == 0 and not parsed["complete"]
    assert any("only to ptrace" in warning for warning in parsed["warnings"])


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("command", [[], ["profile"], ["doctor"]])
def test_a_process_that_hidepid_hides_is_not_called_dead(public_folder, level, command):
    script = (f'mount -t proc -o hidepid={level} proc /proc && '
              'setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; exit $?')
    wrapper = [*need_namespace("--pid", "--fork", "--mount"), "sh", "-c", script, "sh"]
    hidden, dead = (run_under(wrapper, *command, pid, program=public_folder / "hangdiag") for pid in (1, 30000))
    assert hidden.returncode != 0 and "(hidepid)" in hidden.stdout + hidden.stderr
    assert dead.returncode == 2 and "Check the pid" in dead.stderr and "hidepid" not in dead.stderr
