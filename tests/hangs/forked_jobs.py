"""Importing PyTorch is slow, so one process imports it and forks a job for each test."""
import os
import signal
import sys
import traceback


def fork(function, *arguments):
    if pid := os.fork():
        return pid
    try:
        function(*arguments)
    except Exception:
        traceback.print_exc()
    os._exit(1)


def serve(run_job):
    """For each line of input, ends the last job and starts run_job(line, job's number), which prints its pid."""
    def lead(name, number):
        os.setpgid(0, 0)
        os.write(1, f"{os.getpid()} STARTED\n".encode())
        run_job(name, number)

    job = None
    for number, line in enumerate(sys.stdin):
        if job:
            os.killpg(job, signal.SIGKILL)
            os.waitpid(job, 0)
        job = fork(lead, line.strip(), number)
