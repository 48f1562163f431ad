#!/usr/bin/env python3
"""Times one look at a server with many parked asyncio tasks, beside the same server with none."""
import argparse
import sys

from measure import HANGDIAG, Command, compare, report, started

SERVER = """
import asyncio, sys
async def serve(requests):
    while True:
        await requests.get()
async def main():
    await asyncio.start_server(print, "127.0.0.1", 0)
    tasks = [asyncio.create_task(serve(asyncio.Queue())) for _ in range(int(sys.argv[1]))]
    await asyncio.sleep(0)
    print("READY", flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""


def one_look(pid: int) -> Command:
    return [HANGDIAG, "--window", "0", pid]


def check_tasks(pid: int, count: int) -> None:
    tasks = report(*one_look(pid))["processes"][0]["tasks"]
    if sum(task["wait"]["kind"] == "queue" for task in tasks) != count:
        raise SystemExit("hangdiag missed a task or its wait")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="runs of each command (default 5)")
    rounds = parser.parse_args().rounds
    with started(sys.executable, "-c", SERVER, 0) as empty:
        for count in 1000, 10000:
            with started(sys.executable, "-c", SERVER, count) as pid:
                check_tasks(pid, count)
                compare(f"{count} parked tasks", one_look(pid), {"no tasks": one_look(empty)}, rounds)


if __name__ == "__main__":
    main()
