"""The healthy programs of bench/soak.py. Each is a shell script that runs in an empty folder, in a network namespace
of its own."""
from dataclasses import dataclass

from measure import BENCH, PARTS

PROGRAMS = BENCH / "soak_programs"


@dataclass(frozen=True)
class Job:
    name: str
    command: str  # what is diagnosed
    works: bool = True  # an idle one is not put under the watchdog, which would rightly report it
    prepare: str = ""
    beside: str = ""  # runs meanwhile, outside its tree: a client or a server
    ready: str = "true"  # succeeds once it has started


def listening(port: int) -> str:
    return f"ss -Hltn sport = {port} | grep -q ."


def idle_and_loaded(name: str, command: str, client: str, port: int, prepare: str = "") -> list[Job]:
    load = f"while true; do {client} || sleep 0.2; done"
    return [Job(f"{name}, idle", command, False, prepare, ready=listening(port)),
            Job(f"{name}, loaded", command, True, prepare, load, listening(port))]


def idle_and_busy(name: str, command: str, prepare: str = "") -> list[Job]:
    return [Job(f"{name}, {mode}", f"{command} {mode}", mode == "busy", prepare) for mode in ("idle", "busy")]


AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"
POSTGRES = "$(dirname /usr/lib/postgresql/*/bin/postgres)"
NGINX = "nginx -p . -c nginx.conf -e stderr"
NGINX_SETUP = ("truncate -s 100G large; echo 'daemon off; pid nginx.pid; worker_processes 2; events {} http { "
               "access_log off; server { listen 127.0.0.1:8080; root .; location /small { return 200; } } }' "
               ">nginx.conf")
MAKEFILE = r"all: $(addsuffix .o,$(shell seq 50000))\n%%.o:\n\t@gcc -O2 -c unit.c -o $@\n"

JOBS = [
    *idle_and_loaded("PostgreSQL", f"{AS_NOBODY} {POSTGRES}/postgres -D data -k '' -F",
                     "echo 'select count(*) from pg_class' | pgbench -h 127.0.0.1 -U nobody -nc2 -T600 -f- postgres",
                     5432, f"{AS_NOBODY} {POSTGRES}/initdb --auth trust --no-sync data"),
    *idle_and_loaded("redis", "redis-server --bind 127.0.0.1 --save ''", "redis-benchmark -t set -c 4 -n 9999999",
                     6379),
    *idle_and_loaded("nginx", NGINX, "curl --noproxy '*' -s 'http://127.0.0.1:8080/small?[1-99999]'", 8080,
                     NGINX_SETUP),
    *idle_and_busy("JVM", "java Service", f"javac -d . {PROGRAMS}/Service.java"),
    *idle_and_busy("Go", "./service", f"go build {PROGRAMS}/service.go"),
    *idle_and_busy("node", f"node {PROGRAMS}/service.js"),
    Job("make -j", "make -j2", prepare=f"echo '#include <stdio.h>' >unit.c; printf '{MAKEFILE}' >Makefile",
        ready="test -e 1.o"),
    Job("xz -T", "xz -T2 -1 </dev/urandom >/dev/null"),
    Job("ffmpeg", "ffmpeg -nostdin -loglevel error -f lavfi -i testsrc2 -c:v mpeg4 -f null -"),
    Job("rsync", "rsync --bwlimit=2M --sparse large copy", prepare="truncate -s 100G large"),
    Job("curl", "curl --noproxy '*' -s --retry 9 --retry-connrefused --limit-rate 4M -o /dev/null 127.0.0.1:8080/large",
        prepare=NGINX_SETUP, beside=NGINX, ready="ss -Htn dport = 8080 | grep -q ."),
    Job("tar pipeline", "sh -c 'tar -cf - large | gzip -1 | sha256sum'", prepare="truncate -s 100G large"),
    Job("LAMMPS", f"mpirun --allow-run-as-root --oversubscribe -np 2 lmp -in {PROGRAMS}/melt.lammps",
        ready="test -e log.lammps"),
    Job("DDP on gloo", f"env OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo {PARTS}/torch/bin/python -m torch.distributed.run "
        f"--nproc-per-node 2 --master-addr 127.0.0.1 {PROGRAMS}/ddp.py", ready="test -e trained"),
]
