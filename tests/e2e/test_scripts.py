"""The pipes of job scripts, with a real shell."""
import os
import subprocess

import pytest
from harness import finding_ids, report, threads, wait_until

SERVE = "cat <requests"  # waits for ever to open a FIFO, as a server would for a client


@pytest.fixture
def diagnose(start, tmp_path):
    def run(script):
        """The report once the script has come to rest at a FIFO."""
        os.mkfifo(tmp_path / "requests")
        shell = start("bash", "-c", f"echo READY; {script}; true")

        def settled():
            parsed = report("--window", "50ms", shell.pid)
            still = all(each["activity"] == "still" or each["ended"] for each in threads(parsed))
            return still and any(each["wait"]["kind"] == "fifo-open" for each in threads(parsed)) and parsed

        parsed = wait_until(settled, "the script to rest")
        return parsed["verdict"], finding_ids(parsed)

    return run


@pytest.mark.parametrize("script, expected", [
    (f"pid=$({SERVE} & echo $!)", ("unknown", ["pipe-kept-open"])),
    (f"text=$({SERVE})", ("idle", [])),
    ("echo job >requests", ("unknown", ["fifo-without-reader"])),
    (f"{SERVE} | cat", ("idle", [])),
], ids=["daemon-keeps-output", "child-keeps-output", "no-reader", "no-writer"])
def test_the_other_end_of_a_pipe(diagnose, script, expected):
    assert diagnose(script) == expected


def test_output_that_nobody_takes_is_not_idle(start, tmp_path):
    os.mkfifo(tmp_path / "requests")
    reader = start("bash", "-c", "echo READY; : <requests", stdin=subprocess.PIPE)
    writer = start("yes", stdout=reader.stdin, ready=None)
    reader.stdin.close()
    assert report("--window", "50ms", writer.pid)["verdict"] == "unknown"
