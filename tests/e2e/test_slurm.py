"""hangdiag job and the Slurm integrations, against a real slurmctld and two slurmd."""
import contextlib
import json
import os
import re
import shutil
import sys
import uuid

import pytest
import slurm
from harness import HANGDIAG, ROOT, compile_program, first_screen, hangdiag, report, wait_until
from mpi import MPIS, mpi_program

needs_slurm = pytest.mark.heavy("Slurm")
INTEGRATIONS = ROOT / "integrations/slurm"
PATH = f"{HANGDIAG.parent}:{os.environ['PATH']}"
STUCK_RANK = 2
MPIRUN = ("mpirun --allow-run-as-root --bind-to none --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo "
          "--mca oob_tcp_if_include lo --mca orte_tmpdir_base $PWD")

# A FUSE server that takes requests and answers only the first, so that not even SIGKILL frees its clients.
SILENT_FILE_SYSTEM = """
import ctypes, os, struct
device = os.open("/dev/fuse", os.O_RDWR)
os.mkdir("silent")
options = b"fd=%d,rootmode=40000,user_id=0,group_id=0" % device
assert ctypes.CDLL(None).mount(b"test", b"silent", b"fuse", 0, options) == 0
unique = struct.unpack_from("IIQ", os.read(device, 1 << 20))[2]
os.write(device, struct.pack("IiQIIIIHHI", 40, 0, unique, 7, 22, 0, 0, 0, 0, 4096))
if os.fork() == 0:
    os.closerange(0, 3)
    while True:
        os.read(device, 1 << 20)
        open("asked", "w").close()
"""


@contextlib.contextmanager
def running_cluster(*settings):
    if reason := slurm.why_unavailable():
        pytest.skip(reason)
    with contextlib.closing(slurm.Cluster(*settings)) as cluster:
        cluster.wait_until_ready()
        yield cluster


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as cluster:
        yield cluster


def submit(cluster, *arguments, announcements):
    job = cluster.output("sbatch", "--parsable", "--nodes=2", "--time=60", *arguments, PATH=PATH)
    log = cluster.folder / f"slurm-{job}.out"
    wait_until(lambda: log.exists() and log.read_text().count("READY") == announcements, "the ranks")
    return job


@pytest.fixture(scope="module")
def job(cluster):
    """Four ranks under the sbatch template: one has deadlocked, and the others wait."""
    return submit(cluster, "--ntasks=4", "--ntasks-per-node=2", INTEGRATIONS / "job.sbatch",
                  compile_program("watched.c"), "rank", STUCK_RANK, announcements=4)


def job_report(cluster, *arguments, **variables):
    done = cluster.run(HANGDIAG, "job", "--format", "json", "--window", "500ms", *arguments, **variables)
    assert done.returncode in (0, 1, 3), done.stderr
    return done.returncode, json.loads(done.stdout)


def placement(parsed):
    return sorted((each["rank"], each["host"]) for each in parsed["processes"] if each["rank"] is not None)


def culprit(parsed):
    return parsed["processes"][parsed["findings"][0]["threads"][0]["process"]]


@needs_slurm
@pytest.mark.parametrize("fan_out", [32, 1])
def test_the_stuck_rank_is_named(cluster, job, tmp_path, fan_out):
    status, parsed = job_report(cluster, "--fan-out", fan_out, "--save", tmp_path / "saved", job)
    assert (status, parsed["verdict"], parsed["complete"]) == (1, "deadlock", True)
    assert placement(parsed) == [(0, "n1"), (1, "n1"), (2, "n2"), (3, "n2")] and len(parsed["processes"]) == 4
    assert culprit(parsed)["rank"] == STUCK_RANK
    assert "\nfolded " in (tmp_path / "saved").read_text() and report(tmp_path / "saved") == parsed
    screen = first_screen(tmp_path / "saved")
    assert f"rank {STUCK_RANK}" in screen and "lock_twice" in screen


@needs_slurm
def test_nodes_list_the_ranks_that_behave_alike(cluster, job, tmp_path):
    whole = job_report(cluster, "--whole-ranks", 2, "--all", job)[1]
    status, parsed = job_report(cluster, "--whole-ranks", 2, "--save", tmp_path / "saved", job)
    assert (status, parsed["verdict"], parsed["complete"]) == (1, "deadlock", True)
    assert (culprit(parsed)["rank"], parsed["ranks"]) == (STUCK_RANK, whole["ranks"])
    # The listed rank is one of so few that it is made a process again.
    assert (parsed["folded_ranks"], placement(parsed)) == (1, placement(whole)) and "folded_ranks" not in whole
    assert report(tmp_path / "saved") == parsed


@needs_slurm
def test_the_nodes_keep_the_variables_that_rules_ask_about(cluster, job, tmp_path):
    (tmp_path / "r.yaml").write_text("format: 1\nrules: {id: mine, title: T., advice: A., "
                                     "match: {environment: SLURMD_NODENAME=n2}}")
    assert "mine" in [each["id"] for each in job_report(cluster, "--rules", tmp_path / "r.yaml", job)[1]["findings"]]


@needs_slurm
def test_the_job_is_found_without_its_id(cluster, job, batch):
    assert len(placement(job_report(cluster)[1])) == 4
    other = batch("--nodes=2", script="echo READY; exec sleep 600", tasks=1)
    assert "2 jobs are running" in cluster.run(HANGDIAG, "job").stderr
    parsed = job_report(cluster, SLURM_JOB_ID=other, SLURM_CPUS_PER_TASK="64", SLURM_LABELIO="1")[1]
    assert parsed["complete"] and [process["rank"] for process in parsed["processes"]] == [None]


@needs_slurm
@pytest.mark.parametrize("fan_out", [32, 1])
def test_a_silent_node_is_named_and_the_rest_reported(cluster, job, fan_out):
    cluster.signal_slurmd("n1", "STOP")
    try:
        status, parsed = job_report(cluster, "--node-timeout", "3s", "--fan-out", fan_out, job)
    finally:
        cluster.signal_slurmd("n1", "CONT")
    assert (status, parsed["complete"], placement(parsed)) == (1, False, [(2, "n2"), (3, "n2")])
    assert any("node n1 could not be captured" in warning for warning in parsed["warnings"])


@needs_slurm
def test_a_node_that_cannot_run_hangdiag_says_why(cluster, job, tmp_path):
    # The copy is gone by the time that the nodes want it, and they have no other on PATH.
    program = shutil.copy(HANGDIAG, tmp_path)
    done = cluster.run("sh", "-c", f"exec 3<{program}; rm {program}; exec /proc/self/fd/3 job {job}",
                       PATH="/usr/bin:/bin")
    assert done.returncode == 2 and "nodes n1, n2" in done.stderr and "hangdiag: not found" in done.stderr


@needs_slurm
def test_mpi_ranks_inside_and_outside_the_batch_step(cluster, batch):
    job = batch("--nodes=2", "--ntasks=3", script=f"{MPIRUN} {mpi_program()} deadlock", tasks=1)
    parsed = job_report(cluster, job)[1]
    assert placement(parsed) == [(0, "n1"), (1, "n1"), (2, "n2")]
    assert (parsed["verdict"], culprit(parsed)["rank"]) == ("deadlock", 1)


@needs_slurm
def test_messages_are_matched_across_nodes(cluster, batch):
    job = batch("--nodes=2", "--ntasks=2", script=f"{MPIRUN} {MPIS['ompi4'].build()} wrong_tag", tasks=1)
    parsed = job_report(cluster, job)[1]
    assert placement(parsed) == [(0, "n1"), (1, "n2")]
    assert (parsed["verdict"], parsed["findings"][0]["id"]) == ("deadlock", "odd-rank")
    assert "one tag" in parsed["findings"][0]["title"]


def run_srun(cluster, *command, beside="true"):
    """The status and the report of `hangdiag run` around an srun, in a job that may have another step."""
    script = (f"{beside}\n{HANGDIAG} run --window 500ms --stall 1s --kill -o $SLURM_JOB_ID.json "
              f"-- srun --overlap {' '.join(map(str, command))}")
    done = cluster.run("sbatch", "--parsable", "--wait", "--nodes=2", "--wrap", script)
    left = cluster.folder / f"{done.stdout.strip()}.json"
    return done.returncode, json.loads(left.read_text()) if left.exists() else None


@needs_slurm
def test_run_sees_the_tasks_of_its_srun(cluster):
    status, parsed = run_srun(cluster, compile_program("watched.c"), "rank", 1)
    assert (status, parsed["verdict"], culprit(parsed)["host"]) == (124, "deadlock", "n2")
    assert placement(parsed) == [(0, "n1"), (1, "n2")]
    status, parsed = run_srun(cluster, compile_program("watched.c"), "spin")
    assert (status, parsed["verdict"]) == (124, "spinning")


@needs_slurm
def test_run_spares_an_srun_whose_own_tasks_work(cluster):
    watched = compile_program("watched.c")
    assert run_srun(cluster, watched, "bursts", 5000, beside=f"srun --overlap {watched} deadlock &") == (7, None)


@needs_slurm
def test_run_outside_the_job_says_that_it_cannot_see_the_tasks(cluster):
    script = "until grep -q 'cannot see' said; do sleep 0.1; done; sleep 2"
    done = cluster.run("sh", "-c", f'{HANGDIAG} run --stall 300ms --kill srun sh -c "{script}" 2>said')
    assert done.returncode == 0 and (cluster.folder / "said").read_text().count("hangdiag job JOBID") == 1


@pytest.fixture
def batch(cluster):
    """batch(*options, script=..., tasks=N) submits a job and returns its id once that many tasks are ready."""
    jobs = []

    def submit_script(*options, script, tasks):
        log = cluster.folder / f"{uuid.uuid4().hex}.out"
        jobs.append(cluster.output("sbatch", "--parsable", f"--output={log}", "--open-mode=append", *options,
                                   "--wrap", script, PATH=PATH))
        wait_until(lambda: log.exists() and log.read_text().count("READY") == tasks, "the tasks")
        return jobs[-1]

    yield submit_script
    for job in jobs:
        cluster.output("scancel", job)
        wait_until(lambda: not cluster.output("squeue", "--noheader", f"--jobs={job}"), "the job to end")


def srun_with_prolog(folder, prolog):
    """A PATH whose srun is the real one, with a shell script that runs first in each task."""
    (folder / "prolog").write_text(f"#!/bin/sh\n{prolog}\n")
    (folder / "srun").write_text(f'#!/bin/sh\nexec {shutil.which("srun")} --task-prolog={folder}/prolog "$@"\n')
    for name in ("prolog", "srun"):
        (folder / name).chmod(0o755)
    return f"{folder}:{PATH}"


@needs_slurm
@pytest.mark.parametrize("request_, counts", [
    ("--ntasks=2 --gpus=4", [2, 2]),
    ("--ntasks=2 --gpus=3", [1, 2]),
    ("--ntasks=4 --gpus-per-task=1", [2, 2]),
    ("--ntasks=2 --gres=gpu:1", [1, 1]),
])
def test_each_node_is_captured_with_all_of_the_jobs_gpus(cluster, batch, tmp_path, request_, counts):
    tasks = int(request_.split()[0].split("=")[1])
    job = batch("--nodes=2", *request_.split(), script=f"srun {compile_program('watched.c')} rank 1", tasks=tasks)
    path = srun_with_prolog(tmp_path, f"echo $CUDA_VISIBLE_DEVICES >{tmp_path}/seen-$SLURMD_NODENAME")
    for fan_out in (32, 1):
        status, parsed = job_report(cluster, "--fan-out", fan_out, job, PATH=path)
        assert (status, parsed["warnings"], len(placement(parsed)), culprit(parsed)["rank"]) == (1, [], tasks, 1)
        assert sorted(len(re.findall(r"\d+", each.read_text())) for each in tmp_path.glob("seen-*")) == counts


@needs_slurm
def test_a_node_whose_gpus_are_refused_is_captured_without(cluster, batch, tmp_path):
    job = batch("--nodes=2", "--gpus=4", script=f"srun {compile_program('watched.c')} rank 1", tasks=2)
    (tmp_path / "srun").write_text(f'#!/bin/bash\nexec {shutil.which("srun")} "${{@/#--gpus=2/--gpus=9}}"\n')
    (tmp_path / "srun").chmod(0o755)
    status, parsed = job_report(cluster, job, PATH=f"{tmp_path}:{PATH}")
    assert (status, parsed["complete"], placement(parsed)) == (1, True, [(0, "n1"), (1, "n2")])
    assert "nodes n1, n2 could not be captured with the job's GPUs" in parsed["warnings"][0]


@needs_slurm
def test_every_task_of_an_array_is_told_from_the_others(cluster, batch):
    script = (f"srun sh -c 'echo $$ >task-$SLURM_ARRAY_TASK_ID.pid; "
              f"exec {compile_program('watched.c')} rank $SLURM_ARRAY_TASK_ID'")
    array = batch("--array=0-2", "--nodelist=n1", script=script, tasks=3)
    rows = [row.split() for row in cluster.output("squeue", "-h", "-j", array, "-o", "%A %i %K").splitlines()]
    assert array in [row[0] for row in rows]
    for own_id, name, index in rows:
        for arguments in ([own_id], [name]):
            [process] = job_report(cluster, "--window", "0", *arguments)[1]["processes"]
            assert process["pid"] == int((cluster.folder / f"task-{index}.pid").read_text())
    local = cluster.run("srun", "--nodelist=n1", HANGDIAG, "job", "--this-node", f"{array}_0")
    assert local.stdout.startswith("DEADLOCK"), local.stderr
    assert all(name in cluster.run(HANGDIAG, "job").stderr for _, name, _ in rows)


@needs_slurm
def test_run_fires_in_the_task_that_has_the_arrays_id(cluster, batch):
    watched = compile_program("watched.c")
    script = (f"[ $SLURM_JOB_ID = $SLURM_ARRAY_JOB_ID ] || exec srun {watched} rank 9\n"
              f"exec hangdiag run --stall 1s --kill -o $SLURM_JOB_ID.json -- srun {watched} rank 0")
    array = batch("--array=0-1", script=script, tasks=2)
    left = cluster.folder / f"{array}.json"
    wait_until(left.exists, "the report")
    parsed = json.loads(left.read_text())
    assert (parsed["verdict"], parsed["complete"], len(placement(parsed))) == ("deadlock", True, 1)


@needs_slurm
def test_a_heterogeneous_job_is_gathered_whole_or_by_component(cluster, batch):
    step = f"srun --het-group=0,1 {compile_program('watched.c')} rank 2"
    job = batch("--nodelist=n1", "--gpus=1", ":", "--nodelist=n2", "--ntasks=2", tasks=3,
                script=f"exec hangdiag run --stall 1s -o $SLURM_JOB_ID.json -- {step}")
    left = cluster.folder / f"{job}.json"
    wait_until(left.exists, "the watchdog's report")
    for parsed in (json.loads(left.read_text()), job_report(cluster, job)[1], job_report(cluster, f"{job}.0")[1]):
        assert (parsed["complete"], placement(parsed)) == (True, [(0, "n1"), (1, "n2"), (2, "n2")])
        assert culprit(parsed)["rank"] == 2
    for component in (f"{job}+1", int(job) + 1):
        assert placement(job_report(cluster, component)[1]) == [(1, "n2"), (2, "n2")]


@needs_slurm
def test_one_step_can_be_named(cluster, job):
    assert len(placement(job_report(cluster, f"{job}.0")[1])) == 4
    assert f"job {job}.999 has no processes" in cluster.run(HANGDIAG, "job", f"{job}.999").stderr


@needs_slurm
@pytest.mark.parametrize("job_id, words", [("999", "Invalid job id"), ("1;2", "not a Slurm job id")])
def test_wrong_job_ids(cluster, job_id, words):
    done = cluster.run(HANGDIAG, "job", job_id)
    assert done.returncode == 2 and words in done.stderr


@needs_slurm
def test_the_template_keeps_the_exit_status(cluster):
    assert cluster.run("sbatch", "--wait", INTEGRATIONS / "job.sbatch", "sh", "-c", "exit 3").returncode == 3


@needs_slurm
def test_unkillable_step_program(tmp_path):
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("needs FUSE to make a process unkillable")
    script = shutil.copy(INTEGRATIONS / "unkillable-step.sh", tmp_path)
    with running_cluster(f"UnkillableStepProgram={script}", "UnkillableStepTimeout=1") as cluster:
        (tmp_path / "unkillable-step.conf").write_text(
            f"PATH={PATH} REPORTS={tmp_path} SLURM_CONF={cluster.folder}/slurm.conf\n")
        cluster.output(sys.executable, "-c", SILENT_FILE_SYSTEM)
        job = cluster.output("sbatch", "--parsable", "--wrap", "exec cat silent/file")
        wait_until((cluster.folder / "asked").exists, "the job to block")
        cluster.output("scancel", job)
        saved = wait_until(lambda: list(tmp_path.glob(f"unkillable-{job}.*-n1.snapshot")), "the report")
    assert [process["command"].split()[0] for process in report(*saved)["processes"]] == ["cat"]


@needs_slurm
def test_the_template_leaves_a_report_before_the_time_limit(cluster, job):
    # With 90 to 150 seconds left, the warning is due. Slurm checks for that every 30 seconds.
    minutes, seconds = map(int, cluster.output("squeue", "-h", "-j", job, "-o", "%M").split(":"))
    cluster.output("scontrol", "update", f"JobId={job}", f"TimeLimit={minutes + (2 if seconds < 30 else 3)}")
    left = cluster.folder / f"hangdiag-{job}.txt"
    wait_until(left.exists, "the report")
    assert "lock_twice" in left.read_text() and len(placement(report(left.with_suffix(".snapshot")))) == 4
    assert cluster.output("squeue", "-h", "-j", job, "-o", "%T") == "RUNNING"


def test_without_slurm_the_other_way_is_named():
    done = hangdiag("job", "1", env={"PATH": "/nowhere"})
    assert done.returncode == 2 and "cannot run squeue" in done.stderr and "hangdiag FOLDER" in done.stderr
