"""Two ranks that work in small steps. Once the file `halt` exists, with "both" each waits for ever, and with "one"
rank 1 waits for rank 0, which works on."""
import os
import socket
import subprocess
import sys
import threading
import time

if "RANK" not in os.environ:
    ranks = []
    for rank, link in enumerate(socket.socketpair()):
        with link:
            ranks.append(subprocess.Popen([sys.executable, *sys.argv], stdin=link, stdout=subprocess.PIPE,
                                          env={**os.environ, "RANK": str(rank), "WORLD_SIZE": "2"}))
        ranks[-1].stdout.readline()
    print("READY\n", end="", flush=True)
    sys.exit(ranks[0].wait())

print("started", flush=True)
while (sys.argv[1], os.environ["RANK"]) == ("one", "0") or not os.path.exists("halt"):
    sum(range(200000))
    time.sleep(0.05)
if sys.argv[1] == "one":
    os.read(0, 1)
threading.Event().wait()
