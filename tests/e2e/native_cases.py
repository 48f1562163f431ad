"""The native programs of tests/hangs, each mode with the diagnosis that it must get."""
from dataclasses import dataclass

import pytest
from harness import (AARCH64, EMULATED, HANG_VERDICTS, compile_program, read_until, wait_until_asleep,
                     wait_until_under_way)

# For a slow holder or a long sleep, any verdict will do that does not call the program hung.
HEALTHY = ("idle", "progressing", "unknown")


@dataclass(frozen=True)
class Case:
    source: str
    mode: str
    verdicts: tuple  # any one of them
    finding: str = ""  # the id of a finding that must be there
    names: tuple = ()  # on the first screen
    wait: tuple = ()  # the kind of some thread's wait, and optionally a glob for its object
    in_memory: bool = True  # one process's memory holds all the evidence, so a core file is enough
    busy: bool = False  # it never falls asleep, and only a window can judge it
    faults: bool = False  # only the resume flag, which a fault sets, shows what signal it handles
    flags: tuple = ()
    library: str = ""  # is built and given as the second argument

    @property
    def hangs(self):
        return set(self.verdicts) <= set(HANG_VERDICTS)

    def command(self, *flags, compiler=None):
        program = compile_program(self.source, *self.flags, *flags, compiler=compiler)
        libraries = [compile_program(self.library, "-shared", "-fPIC")] if self.library else []
        return [program, self.mode, *libraries]

    def launch(self, start, *flags, compiler=None, prefix=()):
        """Takes the `start` fixture, and returns the process once it is in the state to be diagnosed."""
        if self.faults and EMULATED and not AARCH64:
            pytest.skip("qemu's faults do not set the resume flag")
        process = start(*prefix, *self.command(*flags, compiler=compiler), asleep=False, ready=None)
        first_line = read_until(process, "READY\n").splitlines()[0]
        if first_line.startswith("no "):
            pytest.skip(first_line)
        if self.busy:
            wait_until_under_way(process.pid)
        else:
            wait_until_asleep(process.pid)
        return process


def modes_of(source, **shared):
    def case(mode, verdicts, finding="", names="", wait="", **options):
        verdicts = tuple(verdicts.split()) if isinstance(verdicts, str) else verdicts
        names = tuple(names.split()) if isinstance(names, str) else names
        return Case(source, mode, verdicts, finding, names, tuple(wait.split(None, 1)),
                    **{**shared, **options})

    return case


lock = modes_of("locks.c")
kernel = modes_of("kernel_waits.c", in_memory=False)
libc = modes_of("libc_hangs.c")
cxx = modes_of("cxx_hangs.cpp")
openmp = modes_of("openmp_fork.c", flags=("-fopenmp",), in_memory=False)

CROSSED = "ledger_lock journal_lock post_entry rotate_journal"

CASES = {case.mode: case for case in (
    lock("mutex_cycle", "deadlock", "lock-cycle", CROSSED, "mutex ledger_lock"),
    lock("recursive_cycle", "deadlock", "lock-cycle", CROSSED, "mutex ledger_lock"),
    lock("robust_cycle", "deadlock", "lock-cycle", CROSSED, "mutex ledger_lock"),
    lock("inheriting_cycle", "deadlock", "lock-cycle", CROSSED, "mutex ledger_lock"),
    lock("inheriting_both_refused", "deadlock", "lock-cycle", "ledger_lock journal_lock",
         "mutex ledger_lock"),
    lock("inheriting_relock", "stuck", "self-deadlock", "db+0x28 count_rows", "mutex db+0x28"),
    lock("timed_cycle", "stuck", "lock-cycle", CROSSED, "mutex ledger_lock", in_memory=False),
    lock("relock", "deadlock", "self-deadlock", "db+0x28 count_rows", "mutex db+0x28"),
    lock("owner_exited", "deadlock", "owner-gone", "db+0x28 count_rows", "mutex db+0x28"),
    lock("main_exited", "deadlock", "owner-gone", "db+0x28 count_rows", "mutex db+0x28", in_memory=False),
    lock("slow_holder", HEALTHY, "slow-holder", "db+0x28 back_up", "mutex db+0x28", in_memory=False),
    lock("contended", "progressing", busy=True, in_memory=False),
    lock("held_over_fork", "deadlock", "lock-held-across-fork", "db+0x28 count_rows", "mutex db+0x28",
         in_memory=False),
    lock("own_lock_over_fork", HEALTHY, wait="mutex db+0x28", in_memory=False),
    lock("shared_cycle", "deadlock", names="transfer", wait="mutex", in_memory=False),
    lock("shared_owner_exited", "stuck", "owner-gone", "leave_locked", "mutex", in_memory=False),
    lock("shared_barrier_short", "stuck", names="meet_other_processes", wait="barrier", in_memory=False),
    lock("shared_barrier_late", HEALTHY, wait="barrier", in_memory=False),
    lock("writer_joins_reader", "deadlock", "lock-cycle", "routes_lock look_up_route",
         "rwlock-read routes_lock"),
    lock("reader_joins_writer", "stuck", "lock-cycle", "routes_lock update_routes",
         "rwlock-write routes_lock"),
    lock("slow_reader", HEALTHY, wait="rwlock-write routes_lock"),
    lock("lost_wakeup", "stuck", "nobody-can-wake", "reply_ready await_reply", "condition reply_ready"),
    lock("idle_pool", HEALTHY, names="await_reply", wait="condition reply_ready"),
    lock("destroy_with_waiter", "stuck", "cond-destroy-waiters", "reply_ready", "condition reply_ready"),
    lock("semaphore_never_posted", "stuck", "nobody-can-wake", "free_slots take_slot",
         "semaphore free_slots"),
    lock("semaphore_timed", HEALTHY, wait="semaphore free_slots"),
    lock("barrier_short", "stuck", "nobody-can-wake", "phase_end finish_phase", "barrier phase_end"),
    lock("barrier_late", HEALTHY, wait="barrier phase_end"),
    lock("once_recursive", "deadlock stuck", "once-recursion", "tables_once build_tables",
         "once tables_once"),
    lock("once_slow", HEALTHY, wait="once tables_once"),
    lock("futex_not_woken", "stuck", "nobody-can-wake", "parking_word park", "futex parking_word"),
    lock("spin_lock_leaked", "spinning", "spin-loop", "ring_lock pop_ring", "spinlock ring_lock", busy=True,
         in_memory=False),
    lock("spin_lock_contended", "progressing", busy=True, in_memory=False),
    lock("spin_on_flag", "spinning", "spin-loop", "spin_on_flag", "none", busy=True, in_memory=False),
    lock("spin_for_turns", "progressing", busy=True, in_memory=False),
    lock("sum_series", "progressing", names="sum_series", wait="none", busy=True, in_memory=False),
    lock("count_in_memory", "progressing", names="count_in_memory", wait="none", busy=True, in_memory=False),

    kernel("pipe_full", "deadlock", "process-cycle", "await_worker send_results", "pipe-write pipe:*"),
    kernel("pipe_full_behind_pidfd", "deadlock", "process-cycle", "send_results", "child"),
    kernel("pipe_full_beside_slow_child", HEALTHY, wait="child"),
    kernel("pipe_slow_writer", HEALTHY, wait="pipe-read pipe:*"),
    kernel("pipe_end_left_open", "deadlock stuck", names="read_request", wait="pipe-read pipe:*"),
    kernel("self_pipe", "idle", names="read_request", wait="pipe-read pipe:*"),
    kernel("input_never_ends", "deadlock stuck", names="read_request", wait="pipe-read pipe:*"),
    kernel("fifo_unopened", "idle", wait="fifo-open /*/requests"),
    kernel("fifo_empty", "idle", wait="pipe-read /*/requests"),
    kernel("unix_both_read", "deadlock", "process-cycle", "read_request", "socket-read"),
    kernel("unix_both_read_timed", HEALTHY, wait="socket-read"),
    kernel("unix_both_write", "deadlock", "process-cycle", "send_results", "socket-write"),
    kernel("unix_both_poll", "deadlock", "process-cycle", "poll_peer", "poll socket:*"),
    kernel("unix_not_accepted", "deadlock", "process-cycle", "await_worker read_request",
           "socket-read service"),
    kernel("tcp_both_read", "deadlock", "process-cycle", "read_request", "socket-read 127.0.0.1:*"),
    kernel("tcp6_both_read", "deadlock", "process-cycle", "read_request", "socket-read [[]::1]:*"),
    kernel("unix_queue_full", HEALTHY, names="call_service", wait="connect service"),
    kernel("accept_clients", "idle", names="accept_clients 127.0.0.1:", wait="accept 127.0.0.1:*"),
    kernel("serve_events", "idle", names="serve_events 127.0.0.1:", wait="poll 127.0.0.1:*"),
    kernel("select_timed", "idle", wait="poll pipe:*"),
    kernel("read_terminal", "idle", wait="terminal /dev/pts/*"),
    kernel("flock_cycle", "deadlock", names="index.lock data.lock lock_file", wait="file-lock /*/data.lock"),
    kernel("ofd_cycle", "deadlock", names="index.lock data.lock lock_file", wait="file-lock /*/data.lock"),
    kernel("posix_lock_held_by_parent", "deadlock", "process-cycle", "data.lock await_worker",
           "file-lock /*/data.lock"),
    kernel("flock_slow_holder", HEALTHY, wait="file-lock /*/data.lock"),
    kernel("open_leased_file", HEALTHY, names="open_leased_file", wait="file-io /*/table"),
    kernel("touch_unserved_page", HEALTHY, names="touch_unserved_page", wait="page-fault"),
    kernel("tee_empty_pipe", HEALTHY, wait="system-call"),
    kernel("restartable", "idle", wait="sleep"),

    libc("malloc_in_handler", "deadlock stuck", "allocator-reentry", "allocate_in_handler fill_buffer",
         "malloc-lock"),
    libc("localtime_in_handler", "deadlock stuck", "signal-handler-libc-lock",
         "stamp_in_handler stamp_record",
         "libc-lock"),
    libc("printf_in_handler", "stuck", "signal-handler-libc-lock", "print_tick", "stdio-lock stderr"),
    libc("heap_corrupted", "deadlock crashed stuck", "heap-corruption", "allocate_in_handler", "malloc-lock"),
    libc("stdout_held", "deadlock", "lock-cycle", "stdout print_progress", "stdio-lock stdout"),
    libc("log_file_held", "deadlock", "lock-cycle", "print_progress", "stdio-lock"),
    libc("stdout_slow", HEALTHY, wait="stdio-lock stdout"),
    libc("constructor_joins", "deadlock", "loader-lock-constructor", "start_plugin find_backend",
         "loader-lock",
         library="waiting_plugin.c"),
    libc("constructor_slow", HEALTHY, wait="loader-lock", library="waiting_plugin.c"),
    libc("fork_handler_relocks", "deadlock", "fork-handler-lock", "report_lock flush_before_fork",
         "mutex report_lock"),
    libc("fault_in_plain_handler", "deadlock", names="SIGSEGV report_crash store_result",
         wait="mutex report_lock", faults=True),
    libc("abort_in_plain_handler", "deadlock", names="SIGABRT report_crash", wait="mutex report_lock"),
    libc("term_in_siginfo_handler", "deadlock", names="SIGTERM report_crash", wait="mutex report_lock"),
    libc("term_in_plain_handler", "deadlock", names="report_crash", wait="mutex report_lock"),
    libc("crash_handler_sleeps", "crashed", "fatal-signal", "SIGSEGV store_result", "sleep"),

    cxx("static_cycle", "deadlock stuck", "static-init-wait", "settings entries",
        "static-init config()::settings"),
    cxx("static_slow", HEALTHY, wait="static-init config()::settings"),
    cxx("promise_not_kept", "stuck", "nobody-can-wake", ("waits in std::future::get", "promise_not_kept"), "futex"),
    cxx("read_lock_upgrade", "stuck", "self-deadlock", "app::cache_lock insert_in_cache",
        "rwlock-write app::cache_lock"),
    cxx("terminate_twice", "deadlock", "recursive-terminate", ("ShardError", "shard 9 of 8", "on_terminate"),
        "mutex app::crash_lock"),
    cxx("throw_while_unwinding", "deadlock", names=("shard 9 of 8",), wait="mutex app::crash_lock"),
    cxx("retry_later", HEALTHY, wait="sleep"),
    cxx("join_at_exit", "stuck", "destructor-join", "~Logger drain_queue", "join"),
    cxx("unwinder_reentered", "deadlock", "unwinder-fde-mutex", "sample_stack", "mutex"),
    cxx("unwinder_needs_loader", "deadlock", "unwinder-loader-lock", "sample_with_libunwind list_module",
        "loader-lock"),

    openmp("parallel_after_fork", "stuck deadlock", "openmp-after-fork", "sum_in_parallel", "futex"),
    openmp("pool_at_rest", HEALTHY, wait="futex"),
)}
