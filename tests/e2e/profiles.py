"""For the tests of `hangdiag profile`: its sample program, and ways to take and read a profile."""
import collections
import signal
import time

from capturing import let_it_sample, run_under
from harness import compile_program, hangdiag, process_tree, wait_until


def profiled(*flags):
    return compile_program("profiled.c", *flags)


class Folded:
    def __init__(self, text):
        self.counts = collections.Counter()
        for line in text.splitlines():
            path, count = line.rsplit(" ", 1)
            self.counts[tuple(path.split(";"))] += int(count)

    def paths(self, *labels):
        return [path for path in self.counts if all(label in path for label in labels)]

    def count(self, *labels):
        """Of the paths that hold every one of those labels."""
        return sum(self.counts[path] for path in self.paths(*labels))


def folded(*arguments, wrapper=(), **options):
    done = run_under(wrapper, "profile", "--format", "folded", *arguments, **options)
    assert done.returncode == 0, done.stderr
    profile = Folded(done.stdout)
    profile.remarks = done.stderr
    return profile


def text(*arguments):
    done = hangdiag("profile", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cpu_time_of(pids):
    """With that of threads that have ended. The clock's id is what clock_getcpuclockid(3) gives."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def end_after_work(run, pid, cpu_time, ticks):
    """Ends a running profile once its target has had that CPU time, however busy the machine is. Gives its output."""
    let_it_sample(run, pid, ticks)
    job = process_tree(pid)
    enough = cpu_time_of(job) + cpu_time
    wait_until(lambda: cpu_time_of(job) >= enough, "the job to get its CPU time")
    run.send_signal(signal.SIGINT)
    output, remarks = run.communicate(timeout=60)
    assert run.returncode == 0, remarks
    return output, remarks
