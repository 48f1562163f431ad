"""The manual page, the completions, the installed tree and the packages."""
import functools
import os
import re
import shlex
import shutil
import subprocess

import pexpect
import pytest
from capturing import report_under, run_under, skip_unless_runs
from harness import HANGDIAG, ROOT, compile_program, finding_ids, hangdiag

BUILD = HANGDIAG.parent
PACKAGING = ROOT / "packaging"


@functools.lru_cache
def help_of(command):
    return hangdiag(*command.split(), "--help").stdout


def commands():
    return re.findall(r"(?m)^  ([a-z]+) ", help_of(""))


def options_of(command):
    return set(re.findall(r"(?m)^  .{4}(--[a-z-]+)", help_of(command)))


def output(*command, **options):
    return subprocess.run([*map(str, command)], check=True, text=True, stdout=subprocess.PIPE,
                          **options).stdout


def test_the_manual_has_every_command_with_its_options():
    page = (BUILD / "hangdiag.1").read_text().replace("\\-", "-")
    sections = {each.split()[0]: each for each in re.split(r"(?m)^\.S[SH] ", page)}
    for command in ["", *commands()]:
        assert set(re.findall(r"--[a-z][a-z-]*", sections[command or "OPTIONS"])) >= options_of(command)
        for words in re.findall(r"(?m)^  .{4}--[a-z-]+(?: [A-Z]+)? +(.*)$", help_of(command)):
            assert words in page
    assert set(re.findall(r"--[a-z][a-z-]*", page)) <= set().union(*map(options_of, ["", *commands()]))


@pytest.mark.heavy("man")
def test_the_manual_renders_without_warnings():
    done = subprocess.run(["man", "--warnings", "-l", BUILD / "hangdiag.1"], capture_output=True, text=True)
    assert done.stderr == "" and "--kill-after D" in done.stdout


# Each shell reports what it would offer, and then END. In zsh, compadd is what every completer ends in.
SHELLS = {
    "bash": ("bash --norc", f"""source {PACKAGING}/hangdiag.bash
        offer() {{ _hangdiag "$@"; printf '<%s>' "${{COMPREPLY[@]}}"; echo E''ND; COMPREPLY=(); }}
        complete -F offer hangdiag"""),
    "zsh": ("zsh -f", f"""ln -s {PACKAGING}/hangdiag.zsh .functions/_hangdiag
        fpath=($PWD/.functions $fpath); autoload compinit; compinit -uD
        compadd() {{ local -a found; (($@[(I)-[OAD]])) || builtin compadd -O found "$@"
            printf '<%s>' $found; builtin compadd "$@" }}
        finish() {{ compstate[insert]= compstate[list]=; echo E''ND }}
        offer() {{ comppostfuncs=(finish); _main_complete }}
        zle -C offer complete-word offer; bindkey -e '^I' offer"""),
}


@pytest.fixture(scope="module", params=["bash", pytest.param("zsh", marks=pytest.mark.heavy("zsh"))])
def complete(request, tmp_path_factory):
    """complete(line) presses Tab after the line, in a real shell on a terminal."""
    folder = tmp_path_factory.mktemp("completion")
    (folder / ".functions").mkdir()
    (folder / "my dump.txt").touch()
    (folder / "mine").mkdir()
    command, setup = SHELLS[request.param]
    (folder / ".setup").write_text(setup + "\n")
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", "TERM": "dumb", "HOME": str(folder)}
    shell = pexpect.spawn(command, cwd=folder, env=environment, encoding="utf-8", timeout=60)
    shell.delaybeforesend = None
    shell.sendline("source ./.setup; echo RE''ADY")
    shell.expect("READY")

    def press_tab(line):
        shell.send(f"\x15hangdiag {line}\t")
        shell.expect("END")
        return {each.replace("\\ ", " ") for each in re.findall(r"<([^<>]+)>", shell.before)}

    yield press_tab
    shell.close(force=True)


def test_completion_offers_every_command_and_its_options(complete):
    assert complete("") >= set(commands())
    for command in ["", *commands()]:
        assert complete(f"{command} --") == options_of(command)


def test_completion_offers_the_choices_that_the_help_names(complete):
    for command in commands():
        for option, words in re.findall(r"(?m)^ +(--[a-z-]+) (?:FORMAT|WHEN|METHOD) +(?:.*: )?([^;\n]*)",
                                        help_of(command)):
            choices = {each.split()[0] for each in re.split(r",? or |, ", words)}
            assert complete(f"{command} {option} ") == choices


@pytest.mark.parametrize("line, offered", [
    ("--format=j", {"json"}),
    ("profile --mode ", {"wall", "cpu"}),
    ("-o my", {"my dump.txt"}),
    ("--sysroot m", {"mine"}),
    ("--window 1s -a my", {"my dump.txt"}),
    ("--window m", set()),
    ("rules ", {"list", "show", "check", "test", "explain", "new"}),
    ("rules show allocator-r", {"allocator-recursion", "allocator-reentry"}),
    ("run --stall 1m -- prlimi", {"prlimit"}),
    ("run -- hangdiag-unknown --sta", set()),
])
def test_completion(complete, line, offered):
    assert complete(line) == offered


def assert_is_whole(prefix):
    expected = ["bin/hangdiag", "share/man/man1/hangdiag.1*", "share/bash-completion/completions/hangdiag",
                "share/zsh/*/_hangdiag", "share/doc/hangdiag/docs/install.md"]
    expected += [f"share/doc/hangdiag/examples/rules/{each.name}" for each in ROOT.glob("rules/*.yaml")]
    expected += [f"share/hangdiag/{each.relative_to(ROOT)}" for each in ROOT.glob("integrations/*/*.*")]
    assert [pattern for pattern in expected if not list(prefix.glob(pattern))] == []
    [agent] = prefix.glob("lib*/**/hangdiag/libmpi_hangdiag_agent.so")
    assert str(agent) in run_under([], "run", "--mpi-agent", "--", "env", program=prefix / "bin/hangdiag").stdout
    if (BUILD / "libhangdiag-agent.so").exists():
        [agent] = prefix.glob("lib*/**/hangdiag/libhangdiag-agent.so")
        assert str(agent) in run_under([], "run", "--gpu-agent", "--", "env", program=prefix / "bin/hangdiag").stdout


def assert_diagnoses_without_the_checkout(prefix, start, tmp_path):
    skip_unless_runs("unshare", "--mount", "true")
    target = start(shutil.copy(compile_program("bank.c"), tmp_path))
    hide = "".join(f"mount -t tmpfs none {shlex.quote(str(each))}; " for each in (BUILD, ROOT))
    parsed = report_under(["env", "-C", "/", "unshare", "--mount", "sh", "-ec", hide + 'exec "$@"', "sh"],
                          target.pid, program=prefix / "bin/hangdiag")
    assert (parsed["verdict"], finding_ids(parsed)[0], parsed["warnings"]) == ("deadlock", "lock-cycle", [])
    assert output(prefix / "bin/hangdiag", "rules", "list") == hangdiag("rules", "list").stdout


@pytest.mark.heavy("time to install")
def test_the_installed_tree(start, tmp_path):
    output("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    assert_is_whole(tmp_path / "prefix")
    assert_diagnoses_without_the_checkout(tmp_path / "prefix", start, tmp_path)
    uninstall = re.search(r"(?ms)^rm -r bin/.*?(?=^```)", (ROOT / "docs/install.md").read_text())[0]
    output("bash", "-ec", uninstall, cwd=tmp_path / "prefix")
    assert [each for each in (tmp_path / "prefix").rglob("*") if each.is_file() or "hangdiag" in each.name] == []


@pytest.mark.heavy("dpkg-dev")
def test_the_debian_package(start, tmp_path):
    output("cpack", "-B", tmp_path, cwd=BUILD)
    [package] = tmp_path.glob("hangdiag_*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert "libc6" in depends and not re.search("cuda|cupti|nvidia", depends)
    needed = re.findall(r"NEEDED.*\[(lib[a-z]+)", output("readelf", "--dynamic", HANGDIAG))
    assert [each for each in needed if each not in depends and each not in ("libm", "libgcc")] == []
    output("dpkg-deb", "--extract", package, tmp_path / "root")
    assert (tmp_path / "root/usr/share/zsh/vendor-completions/_hangdiag").exists()
    assert_is_whole(tmp_path / "root/usr")
    assert_diagnoses_without_the_checkout(tmp_path / "root/usr", start, tmp_path)


@pytest.mark.heavy("rpm")
def test_the_rpm(start, tmp_path):
    output("cpack", "-G", "RPM", "-B", tmp_path, cwd=BUILD)
    [package] = tmp_path.glob("hangdiag-*.rpm")
    requires = output("rpm", "--query", "--requires", "--package", package)
    assert "libc.so.6" in requires and not re.search("cuda|cupti|nvidia|python", requires)
    assert "/usr/share/man/man1" not in output("rpm", "--query", "--list", "--package", package).splitlines()
    (tmp_path / "root").mkdir()
    output("sh", "-c", f"rpm2cpio {package} | cpio --quiet --extract --make-directories", cwd=tmp_path / "root")
    assert_is_whole(tmp_path / "root/usr")
    assert_diagnoses_without_the_checkout(tmp_path / "root/usr", start, tmp_path)


def test_the_conda_recipe_has_the_programs_version():
    assert f"version: {hangdiag('--version').stdout.split()[1]}\n" in (PACKAGING / "conda/recipe.yaml").read_text()


def test_where_there_is_dnf_quickstart_asks_it_for_what_is_missing(tmp_path):
    """With stand-ins for dnf and rpm. It stops when dnf fails, since there is no conda."""
    stand_ins = {"rpm": "printf '%s\\n' gcc make cmake", "dnf": 'echo "dnf $*"; exit 1', "sudo": 'exec "$@"'}
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    for name in ("bash", "dirname", "grep", "nproc"):
        (tmp_path / name).symlink_to(shutil.which(name))
    done = subprocess.run([ROOT / "scripts/quickstart"], env={"PATH": str(tmp_path), "HOME": str(tmp_path)},
                          capture_output=True, text=True)
    asked = re.search(r"(?m)^dnf install (.*)", done.stderr)[1].split()
    assert "elfutils-devel" in asked and "gcc" not in asked
    assert done.returncode == 1 and "micromamba" in done.stderr
