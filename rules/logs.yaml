# Log lines that say why a process died, or what it gave up waiting for. Rules match them with `log`.
format: 1
tables:
  # The first row that fits counts. With `alone`, a rule matches the line even in a log that has no stack.
  log-phrases:
    # The C++ runtimes
    - "terminate called after throwing an instance of '{exception}'"
    - "terminating due to uncaught exception of type {exception}: {message}"
    - "terminating with uncaught exception of type {exception}: {message}"
    - "what():{spaces}{message}"
    - terminate called
    - pure virtual method called

    # glibc
    - double free or corruption
    - corrupted double-linked list
    - corrupted size vs. prev_size
    - "malloc(): "
    - "free(): "
    - "realloc(): "
    - "munmap_chunk(): "
    - "malloc_consolidate(): "
    - "glibc detected ***"
    - stack smashing detected
    - buffer overflow detected
    - Fatal glibc error
    - "Assertion `"
    - Resource deadlock avoided

    # Programs' own handlers, then shells and launchers, which speak after the stack.
    - "Caught signal {signal}"
    - "caught signal {signal}"
    - "Received signal {signal}"
    - "received signal {signal}"
    - "Got signal {signal}"
    - "got signal {signal}"
    - "Error: signal {signal}"
    - "Signal {signal} caught"
    - "(core dumped)"
    - "exited on signal {number}"
    - "Check failed: "
    - DUE TO TIME LIMIT
    - oom-kill
    - oom_kill
    - {phrase: "blocked for more than {number} seconds", alone: true}

    # Runtimes that have found a deadlock, and servers' own watchdogs
    - {phrase: "fatal error: all goroutines are asleep", alone: true}
    - {phrase: "Found one Java-level deadlock:", alone: true}
    - {phrase: "Watchdog timeout (self.", alone: true}
    - {phrase: "watchdog timeout (self.", alone: true}
    - {phrase: No available shared memory broadcast block, alone: true}
    - {phrase: No available block found in, alone: true}

    # GPUs and collectives
    - Watchdog caught collective operation timeout
    - watchdog got stuck
    - watchdog thread terminated
    - Timeout at NCCL work
    - {phrase: "Timed out after {number} seconds waiting for clients", alone: true}
    - {phrase: "Timed out waiting {number}ms for {word} operation", alone: true}
    - {phrase: Timed out initializing process group, alone: true}
    - "Timed out "
    - {phrase: client socket has timed out after, alone: true}
    - {phrase: "Detected mismatch between collectives on ranks", alone: true}
    - {phrase: "failed to pass monitoredBarrier in {number}", alone: true}
    - reached monitoredBarrier
    - NCCL WARN
    - NCCL error
    - CUDA error
    - CUPTI_ERROR_
    - HSA_STATUS_ERROR
    - Memory access fault by GPU
    - "NVRM: Xid"
