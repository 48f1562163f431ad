"""A pool that has work for ever, beside a thread that only ticks."""
import multiprocessing
import threading
import time


def simulate(steps):
    return sum(step for step in range(steps))


def heartbeat():
    while True:
        time.sleep(0.05)


pool = multiprocessing.get_context("fork").Pool(2)
threading.Thread(target=heartbeat, daemon=True).start()
print("READY\n", end="", flush=True)
while True:
    pool.map(simulate, [1000000] * 4)
