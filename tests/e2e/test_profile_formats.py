"""The files that `hangdiag profile` writes. The flame graph in a browser is in test_pages.py."""
import gzip
import json
import re
import subprocess
from xml.etree import ElementTree

import pexpect
import pytest
from binaries import need
from harness import HANGDIAG
from profiles import Folded, profiled, text


def test_speedscope_has_a_weighted_profile_for_each_thread_name(start, tmp_path):
    target = start(profiled(), "split", 2, asleep=False)
    text("--duration", "300ms", "-o", tmp_path / "out.json", target.pid)
    file = json.loads((tmp_path / "out.json").read_text())
    names = [frame["name"] for frame in file["shared"]["frames"]]
    busy, parked = file["profiles"]
    assert (busy["name"], parked["name"]) == ("profiled", "profiled: parked")
    assert parked["endValue"] == pytest.approx(2 * busy["endValue"], rel=0.2)
    assert len(busy["samples"]) == len(busy["weights"]) and sum(busy["weights"]) == pytest.approx(busy["endValue"])
    assert names[parked["samples"][-1][-1]] == "[semaphore never]"


@pytest.mark.full_speed
def test_hostile_names_stay_text_in_every_format(profile, start):
    target = start(profiled(), "names", asleep=False)
    outputs = {name: profile(target.pid, "--format", name, cpu_time=0.05, ticks=5)
               for name in ("text", "folded", "speedscope", "svg")}
    assert not any("\033" in output for output in outputs.values())
    profile = Folded(outputs["folded"])
    assert {path[0] for path in profile.paths()} == {r":\x0a\x1b]]><script>"}
    assert profile.paths("main", r"evil:&amp\xff", "compute")
    assert any(name.startswith("evil;") for name in
               (frame["name"] for frame in json.loads(outputs["speedscope"])["shared"]["frames"]))
    picture = ElementTree.fromstring(outputs["svg"])
    assert len(picture.findall(".//{*}script")) == 1
    assert {r"evil;&amp\xff", r";\x0a\x1b]]><script>"} <= {label.text for label in picture.findall(".//{*}text")}


@pytest.mark.heavy("Go")
@pytest.mark.full_speed
def test_go_reads_the_pprof_file(profile, start, tmp_path):
    file = tmp_path / "out.pb.gz"
    target = start("env", "RANK=0", profiled(), "split", 9, asleep=False)
    profile(target.pid, "-o", file, cpu_time=0.3)

    def pprof(*options):
        done = subprocess.run([need("go"), "tool", "pprof", *options, file], capture_output=True, text=True, check=True)
        assert all("Interpreted" in line for line in done.stderr.splitlines())
        return done.stdout

    def share(function, *options):
        rows = [row.split() for row in pprof("-top", "-cum", *options).splitlines()]
        return sum(float(row[4].rstrip("%")) for row in rows if row[5:] == [function])

    assert share("split") > 95 and share("split", "-sample_index=cpu") > 95
    assert share("park", "-sample_index=wall") == pytest.approx(90, abs=2)
    assert share("split", "-tagfocus=rank=0") > 95
    assert share("park", "-sample_index=wall", "-tagignore=thread=parked") == 0
    assert re.search(r"compute .*profiled.c:\d+", pprof("-top", "-lines"))


@pytest.mark.slow
@pytest.mark.full_speed
def test_a_large_pprof_file_is_one_gzip_stream(profile, start, tmp_path):
    profile(start(profiled(), "split", 2000, asleep=False).pid, "-o", tmp_path / "out.pprof", cpu_time=0)
    content = gzip.decompress((tmp_path / "out.pprof").read_bytes())
    assert len(content) > 2 ** 16 and b"[semaphore never]" in content


def test_pprof_is_not_written_to_a_terminal():
    output, status = pexpect.run(f"{HANGDIAG} profile --format pprof -- true", withexitstatus=True)
    assert status == 125 and b"-o profile.pb.gz" in output
