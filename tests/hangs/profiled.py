"""Two threads that compute, and so take turns at the GIL, beside one that waits for a lock."""
import threading

results_lock = threading.Lock()


def crunch(count):
    return sum(number * number for number in range(count))


def heavy():
    crunch(30000)


def light():
    crunch(10000)


def work():
    while True:
        heavy()
        light()


def collect():
    with results_lock:
        pass


with results_lock:
    threading.Thread(target=collect, name="collector").start()
    threading.Thread(target=work, name="cruncher").start()
    print("READY\n", end="", flush=True)
    work()
