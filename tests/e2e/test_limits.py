"""Each limit, and large input within the limits, under caps on memory and processor time."""
import subprocess

import pytest
from capturing import caps_memory
from harness import HANGDIAG, ROOT, slow

MEBIBYTE = 1 << 20
SNAPSHOT = r"printf 'hangdiag-snapshot version=1\nprocess pid=1\n'"
STACK = r"printf 'TID 7:\n#0  0x1 poll\n'"

pytestmark = caps_memory
lengthy = pytest.mark.heavy("a few seconds")


def capped(producer, *arguments, mebibytes=64):
    """Runs hangdiag on what the shell command prints. Going over a cap kills it or fails an allocation."""
    caps = ["prlimit", f"--as={mebibytes * MEBIBYTE}", "--cpu=60", "--core=0"]
    return subprocess.run(["sh", "-c", f'({producer}) | "$@"', "sh", *caps, HANGDIAG, *(arguments or ["-"])],
                          capture_output=True, text=True, timeout=300)


def assert_refused(done, words):
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr, done.stderr


@lengthy
@pytest.mark.parametrize("producer", ["cat /dev/zero", f"{SNAPSHOT}; yes future x=$(seq -s_ 2000)"])
def test_endless_input_is_refused_in_little_memory(producer):
    assert_refused(capped(producer), "1 GiB")


@lengthy
@pytest.mark.parametrize("producer", [f"{SNAPSHOT}; yes 'thread\nlook'",
                                      r"seq inf | sed 's/.*/TID &:\n#0  0x1 poll/'"])
def test_endless_threads_are_refused(producer):
    assert_refused(capped(producer, mebibytes=1536), "000 threads")


@lengthy
@pytest.mark.parametrize("dump", [
    r'Process &: serve\nThread & (idle): "MainThread"\n    <module> (serve.py:9)',
    r"Thread 2 (LWP &1):\n#0  0x& in poll ()\nThread 1 (LWP &0):\n#0  0x& in read ()\n#1  0x& in main ()",
    r"\[node7:&] *** Process received signal ***\n[node7:&] [ 0] .\/serve(poll+0x1)[0x&]\n\n\n\n\n\n\n",
    r"PID 7 - process\nTID 7:\n#0  0x1 poll\nTID 1&:\n#0  0x1 read"], ids=["pids", "tids", "prefixes", "one-process"])
def test_dumps_with_ever_new_ids_are_read_in_little_memory(dump):
    done = capped(f"seq 250000 | sed 's/.*/{dump}/'", mebibytes=160)
    assert done.returncode != 2 and "counts are too low" in " ".join((done.stdout + done.stderr).split()), done.stderr


def test_running_out_of_memory_is_said():
    assert_refused(capped(f"{SNAPSHOT}; yes 'thread\nlook'"), "memory")


@pytest.mark.parametrize("producer, words", [
    ("yes '# more'", "1 MiB"),
    ("yes [ | head -c 1000000", "limit of 32"),
    (r"echo 'a0: &a0 [x, x]'; for i in $(seq 29); do echo " + '"a$i: &a$i [*a$((i-1)), *a$((i-1))]"; done',
     "1 MiB"),
])
def test_rule_files_are_refused(producer, words):
    assert_refused(capped(producer, "--rules", "/dev/stdin", ROOT / "tests/dumps/gdb.txt"), words)


def test_a_line_larger_than_memory_is_skipped():
    done = capped(rf"head -c 100M /dev/zero | tr '\0' x; echo; {STACK}")
    assert done.returncode == 3 and "poll" in done.stdout and "1 MiB" in done.stdout


@lengthy
def test_a_stack_deeper_than_memory_keeps_both_ends():
    done = capped(rf"{STACK}; seq 1000000 | sed 's/.*/#& 0x2 descend/'; echo '#1000001 0x3 main'")
    assert done.returncode == 3 and "poll" in done.stdout and "main" in done.stdout, done.stderr


@lengthy
def test_a_log_larger_than_memory_is_read_as_a_stream():
    done = capped(f"yes 'step 17: loss 0.25, 4096 samples a second' | head -c 100M; echo; {STACK}")
    assert done.returncode == 3 and "poll" in done.stdout, done.stderr


@pytest.mark.parametrize("report_format", ["text", "json", *slow("markdown", "html", "dot")])
def test_ten_thousand_different_stacks_fit_in_every_format(report_format):
    done = capped(r"seq 10000 | sed 's/.*/TID &:\n#0  0x1 poll\n#1  0x2 serve_&/'", "--format", report_format,
                  "-", mebibytes=256)
    assert done.returncode == 3 and done.stdout, done.stderr
