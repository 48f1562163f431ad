"""The rules command, and how rule files are found, checked and overridden."""
import re
import subprocess
import textwrap

import pytest
from capturing import skip_unless_runs
from harness import HANGDIAG, ROOT, compile_program, finding_ids, first_screen, hangdiag, report
from native_cases import CASES
from rule_files import DUMP, succeed, user_folder, write
from snapshots import Snapshot

RULE = """\
format: 1
rules:
  - id: mine
    title: It serves.
    advice: Let it.
    match:
      stack: epoll_wait < serve
"""


def test_built_in_rules_pass_their_examples():
    assert re.fullmatch(r"\d+ rules in \d+ files: 0 of \d{3} examples failed\n", succeed("test"))


def test_format_1_is_still_read():
    assert "0 of" in succeed("test", ROOT / "tests/data/rules-format-1.yaml")


def test_the_manual_lists_every_built_in_rule_and_its_files_are_valid(tmp_path):
    manual = (ROOT / "docs/rules.md").read_text()
    assert [line for line in succeed("list").splitlines() if f"`{line.split()[0]}`" not in manual] == []
    files = re.findall(r"```yaml\n( *format: 1\n.*?) *```", manual, re.S)
    assert len(files) >= 3
    for text in files:
        succeed("test", write(tmp_path / "sample.yaml", textwrap.dedent(text)))


def test_from_a_live_hang_to_a_tested_rule(start, tmp_path):
    target = start(compile_program("journal.c"))
    draft = succeed("new", "--id", "journal-in-handler", "--window", "0", target.pid)
    pattern = draft[draft.index("match:"):draft.index("examples:")]
    assert re.search(r"journal_lock.*on_hangup.*<signal>.*journal_flush", pattern, re.S), draft
    assert "libc" not in pattern and "_start" not in pattern
    rules = write(tmp_path / "journal.yaml", draft)
    assert "0 of 1 example failed" in succeed("test", rules)
    explanation = succeed("explain", "journal-in-handler", "--rules", rules, target.pid)
    assert re.search(r"held +journal_flush +#\d+ journal_flush \(journal.c:\d+\)", explanation)

    write(rules, draft.replace("confidence: possible", "confidence: likely"))
    parsed = report("--rules", rules, "--window", "300ms", target.pid)
    assert (parsed["verdict"], finding_ids(parsed)[0]) == ("stuck", "journal-in-handler")


@pytest.mark.parametrize("mode, flags", [
    pytest.param("terminate_twice", ["-s"], marks=pytest.mark.slow),
    ("heap_corrupted", ["-static", "-s"]),
    ("destroy_with_waiter", ["-static", "-s"]),
])
def test_a_known_bug_is_named_without_symbols(mode, flags, start):
    target = CASES[mode].launch(start, *flags)
    assert finding_ids(report("--window", "0", target.pid))[0] == CASES[mode].finding


@pytest.mark.parametrize("dump", sorted((ROOT / "tests/dumps").glob("*.txt")), ids=lambda path: path.stem)
def test_a_draft_from_any_dump_passes_and_matches(dump, tmp_path):
    rules = write(tmp_path / "draft.yaml", succeed("new", "--id", "draft", dump))
    succeed("test", rules)
    succeed("explain", "draft", "--rules", rules, dump)


@pytest.mark.parametrize("choice, function", [([], "end_step"), (["--thread", 41], "serve"),
                                              (["--thread", 2], "serve")])
def test_new_takes_the_telling_thread_or_the_chosen_one(choice, function):
    assert f"stays in {function}." in succeed("new", "--id", "x", *choice, "-", stdin=DUMP)


def test_explain_names_the_step_and_the_frame_that_failed(tmp_path):
    rules = write(tmp_path / "r.yaml", RULE.replace("< serve", "< main") + "      forked: true\n")
    done = hangdiag("rules", "explain", "mine", "--rules", rules, "-", stdin=DUMP)
    assert done.returncode == 1
    assert "matches 0 of 2 threads" in done.stdout and "On thread 41" in done.stdout
    assert re.search(r"held +epoll_wait +#0 epoll_wait.*\n +FAILED +main +on #1 serve", done.stdout)
    assert "FAILED  forked: true (found: false)" in done.stdout


@pytest.mark.parametrize("evidence", ["", '    evidence: "It is in {folded call}"\n'])
@pytest.mark.parametrize("call, lines", [("epoll_wait", ["It is in epoll_wait"]), ("serve", [])])
def test_evidence_does_not_repeat_the_threads_row(evidence, call, lines, tmp_path):
    rules = write(tmp_path / "r.yaml", RULE.replace("epoll_wait < serve", f"... < {call} as call") + evidence)
    [mine] = [each for each in report("--rules", rules, "-", stdin=DUMP)["findings"] if each["id"] == "mine"]
    assert [line.split(" (")[0] for line in mine["evidence"][1:]] == lines


def test_explain_sees_a_pattern_that_does_not_begin_at_the_innermost_frame(tmp_path):
    rules = write(tmp_path / "r.yaml", RULE.replace("epoll_wait < serve", "end_step"))
    done = hangdiag("rules", "explain", "mine", "--rules", rules, "--thread", 40, "-", stdin=DUMP)
    assert "begin with `...` to reach #2" in done.stdout


def test_a_draft_is_valid_where_a_library_stands_for_a_function(tmp_path):
    draft = succeed("new", "--id", "x", "-", stdin="main -> run_all -> libx.so.1 -> take_lock\n")
    succeed("test", write(tmp_path / "r.yaml", draft))


def test_failing_examples_are_located_and_explained(tmp_path):
    rules = write(tmp_path / "r.yaml", RULE + """\
    examples:
      - poll < serve
      - {stack: epoll_wait < serve, confidence: likely}
      - {stack: epoll_wait < serve, says: restart}
    counterexamples: [epoll_wait < serve < main]
""")
    succeed("check", rules)
    done = hangdiag("rules", "test", rules)
    assert done.returncode == 1
    for line in (":9:9: mine: the example does not match", "on #0 poll", "4 of 4 examples failed",
                 ":10:9: mine: the confidence is possible", ':11:9: mine: the match does not say "restart"',
                 ":12:23: mine: the counterexample matches"):
        assert line in done.stdout


@pytest.mark.parametrize("old, new, place, words", [
    ("advice:", "advise:", "5:5", "did you mean `advice`"),
    ("stack:", "stak:", "7:7", "did you mean `stack`"),
    ("epoll_wait < serve", "*_wait < serve", "7:14", "leading * as an alias"),
    ("epoll_wait < serve", "*::wait", "7:14", "leading * as an alias"),
    ("epoll_wait < serve", "!serve", "7:14", "not FRAME"),
    ("epoll_wait < serve", "$lock-cal", "7:14", "did you mean `lock-call`"),
    ("epoll_wait < serve", "serve(int)", "7:14", "without their arguments"),
    ("epoll_wait < serve", "serve -> epoll_wait", "7:14", "callee < caller"),
    ("epoll_wait < serve", "epoll_wait<serve", "7:14", "with the spaces"),
    ("epoll_wait < serve", "Pool<int>::run", "7:14", "no template arguments"),
    ("epoll_wait < serve", "__GI_raise", "7:14", "without glibc's __GI_"),
    ("epoll_wait < serve", ".*_wait", "7:14", "no regular expression"),
    ("epoll_wait < serve", "libc.so.6", "7:14", "LIBRARY!*"),
    ("epoll_wait < serve", "train.py!step", "7:14", "py:FILE!FUNCTION"),
    ("epoll_wait < serve", "/lib/libc.so.6!read", "7:14", "without its folder"),
    ("epoll_wait < serve", "a < same b", "7:14", "as b"),
    ("epoll_wait < serve", "a < " * 65, "7:14", "limit of 64 steps"),
    ("stack: epoll_wait < serve", "wait: mutx", "7:13", "did you mean `mutex`"),
    ("stack: epoll_wait < serve", "other: {other: a}", "7:22", "a third"),
    ("Let it.", "Do this: wait.", "5:20", "put the text in quotes"),
    ("Let it.", "See issue #12.", "5:23", "comment"),
    ("Let it.", "a\n    evidence: {frame} waits", "6:23", "put the whole text in quotes"),
    ("Let it.", "a\n    evidence: in {frame}", "6:15", "unknown label `frame`"),
    ("Let it.", "a\n    patience: long", "6:15", "duration"),
    ("Let it.", "a\n    title: again", "6:5", "given twice"),
    ("Let it.", "a\n    examples: {stak: a}", "6:16", "did you mean `stack`"),
    ("    advice: Let it.\n", "", "3:5", "no `advice`"),
    ("    advice", "\tadvice", "5:1", "never tabs"),
    ("format: 1", "format: 2\nfuture: x", "1:9", "upgrade hangdiag"),
    ("format: 1\n", "", "1:1", "begins with `format: 1`"),
    (RULE, "", "1:1", "empty"),
    (RULE, f"```yaml\n{RULE}```", "1:1", "Markdown fence"),
    ("format: 1", "format:\u00a01", "2:6", "no-break space"),
    (RULE, "format: 1\nrules: {id: mpi-wiat, disabled: true}", "2:8", "Did you mean mpi-wait?"),
    (RULE, RULE + RULE[RULE.index("  - id"):], "8:5", "already defined"),
    (RULE, "[" * 100000, "1:33", "limit of 32"),
    (RULE, "a0: &a0 xxxxxxxxxx\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20)),
     "6:", "limit of 1 MiB"),
], ids=lambda value: value[:20])
def test_a_mistake_is_located_and_explained(old, new, place, words, tmp_path):
    rules = write(tmp_path / "r.yaml", RULE.replace(old, new))
    done = hangdiag("rules", "check", rules)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{rules}:{place}") and words in done.stdout.splitlines()[0], done.stdout


def test_check_reports_every_mistake_and_keeps_escapes_off_the_terminal(tmp_path):
    text = RULE.replace("title", '"\\e[2Jx"').replace("serve\n", "$nothing\n")
    done = hangdiag("rules", "check", write(tmp_path / "r.yaml", text))
    assert "2 mistakes" in done.stdout and "\x1b" not in done.stdout


@pytest.mark.parametrize("encode", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.encode("utf-16"),
    lambda text: ("---\n" + text.replace(" < ", "\u00a0<\t") + "...\n").encode(),
], ids=["windows", "utf-16", "odd-blanks"])
def test_a_file_is_read_however_it_was_saved(encode, tmp_path):
    assert "mine" in finding_ids(report("--rules", write(tmp_path / "r.yaml", encode(RULE)), "-", stdin=DUMP))


@pytest.mark.parametrize("arguments, words", [
    ([], "needs a command"),
    (["lsit"], "Did you mean rules list?"),
    (["show"], "Usage: hangdiag rules show ID"),
    (["show", "mpi-wiat"], "Did you mean mpi-wait?"),
    (["check", "absent.yaml"], "No such file"),
    (["check", "/dev/zero"], "limit of 1 MiB"),
    (["check", "."], "no rule files"),
    (["new", "-"], "needs an id"),
    (["new", "--id", "two words", "-"], "cannot be a rule's id"),
    (["new", "--id", "x", "--thread", "9", "-"], "no thread 9"),
])
def test_bad_usage_exits_2_and_says_why(arguments, words, tmp_path):
    done = hangdiag("rules", *arguments, stdin=DUMP, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_a_broken_file_stops_a_diagnosis_only_if_it_was_asked_for():
    rules = write(user_folder() / "r.yaml", RULE + "  - {id: broken}\n")
    parsed = report("-", stdin=DUMP)
    assert sorted(finding_ids(parsed)) == ["mine", "mpi-wait"]
    assert any(f"{rules}:8:5" in warning for warning in parsed["warnings"])
    assert hangdiag("rules", "check").returncode == 1
    done = hangdiag("--rules", rules, "-", stdin=DUMP)
    assert done.returncode == 2 and f"{rules}:8:5" in done.stderr


def test_later_files_amend_disable_and_replace(tmp_path):
    write(user_folder() / "1.yaml", "format: 1\nrules: {id: mpi-wait, advice: Call the help desk.}")
    screen = first_screen("-", stdin=DUMP)
    assert "Call the help desk." in screen and "blocking MPI call" in screen

    write(user_folder() / "2.yml", "format: 1\nrules: {id: mpi-wait, disabled: true}")
    assert finding_ids(report("-", stdin=DUMP)) == []
    assert re.search(r"mpi-wait +\[disabled\] .*2.yml:2", succeed("list"))

    write(tmp_path / "more/3.yaml", RULE.replace("mine", "mpi-wait"))
    findings = report("--rules", tmp_path / "more", "-", stdin=DUMP)["findings"]
    assert [(each["id"], each["title"]) for each in findings] == [("mpi-wait", "It serves.")]


def test_a_later_file_adds_to_a_set(tmp_path):
    rules = write(tmp_path / "r.yaml", "format: 1\nsets: {mpi-call: serve}")
    assert len(report("--rules", rules, "-", stdin=DUMP)["findings"][0]["threads"]) == 2
    assert "- serve" in succeed("show", "$mpi-call", "--rules", rules)
    assert "$mpi-call\n" in succeed("list", "--sets")


def test_system_rules_come_before_the_users(tmp_path):
    skip_unless_runs("unshare", "-rm", "true")
    write(tmp_path / "etc/hangdiag/rules/r.yaml", RULE)
    write(user_folder() / "r.yaml", "format: 1\nrules: {id: mine, advice: Mine now.}")
    script = 'mount --bind "$0" /etc && exec "$1" rules show mine'
    shown = subprocess.run(["unshare", "-rm", "sh", "-c", script, tmp_path / "etc", HANGDIAG],
                           capture_output=True, text=True)
    assert "It serves." in shown.stdout and "Mine now." in shown.stdout, shown.stderr


def test_what_show_prints_is_a_working_copy(tmp_path):
    ids = [line.split()[0] for line in succeed("list").splitlines()]
    for each in ids:
        write(tmp_path / f"copies/{each}.yaml", succeed("show", each))
    assert succeed("test", tmp_path / "copies").split(":")[1] == succeed("test").split(":")[1]


def test_threads_with_one_stack_are_told_apart_by_their_wait_and_their_process(tmp_path):
    rules = write(tmp_path / "r.yaml", RULE + "      wait: poll\n      forked: true\n")
    snapshot = Snapshot()
    for pid, forked in [(100, False), (200, True), (300, False)]:
        snapshot.process(pid, forked=forked)
        for tid, wait in enumerate(5 * ["sleep"] + 5 * ["poll"], pid):
            snapshot.thread(tid, ["epoll_wait", "serve"], wait=wait)
    findings = report("--rules", rules, write(tmp_path / "saved", snapshot.text()))["findings"]
    matched = [thread["tid"] for each in findings if each["id"] == "mine" for thread in each["threads"]]
    assert sorted(matched) == list(range(205, 210))
