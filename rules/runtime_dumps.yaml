# What the dumps of the kernel, Go, Java and Julia show.
format: 1
sets:
  go-lock-wait: runtime.* | sync.runtime_* | internal/sync.*
  stop-the-world: jl_gc_wait_for_the_world | SafepointSynchronize::begin | SafepointSynchronize::synchronize_threads
    | runtime.stopTheWorld* | GC_stop_world | ThreadSuspend::SuspendRuntime | ThreadSuspend::SuspendAllThreads
    | stop_the_world | sgen_stop_world
  stopped-at-safepoint: jl_safepoint_wait_gc | SafepointSynchronize::block | GC_suspend_handler*

rules:
  - id: runtime-deadlock
    title: The runtime has found a deadlock itself.
    cause: Every thread that could end these waits is waiting too.
    advice: Start from the waits in your own code. Look for a channel that nobody sends on or closes, a counter that
      never reaches zero, or locks taken in opposite orders.
    verdict: deadlock
    confidence: proved
    priority: 35
    match:
      any:
        - {log: "*all goroutines are asleep*", in: main.main}
        - {log: "*all goroutines are asleep*", not: {any: [in: main.main, other: {in: main.main}]}, stack: "..."}
        - {log: ["*all goroutines are asleep*", "*Found one Java-level deadlock*"], owner: unknown, not: {in: "*"}}
        - {log: "*Found one Java-level deadlock*", wait: mutex, owner: unknown, not: {other: {owner: other}}}
        - {log: "*Attempt to re-lock a non-recursive lock*", stack: ... of $locking | *mutex_lock_WRK < $lock-call}
    evidence: "Logged: {log}"
    examples:
      - {stack: main.drain < main.main, log: "fatal error: all goroutines are asleep - deadlock!", verdict: deadlock}
      - {stack: shop.Till.sell, wait: mutex, source: text, log: "Found one Java-level deadlock:"}
    counterexamples:
      - runtime.gopark < runtime.chanrecv1 < main.main

  - id: deadlock-refused
    title: A thread asked for a lock that it holds already, or joined itself, and the program gave up.
    cause: The C library answered EDEADLK instead of waiting for ever.
    advice: Find the caller further out on this stack that has taken the lock, or that runs on the joined thread.
    verdict: crashed
    confidence: likely
    priority: 70
    references: [pthread_mutex_lock(3p), pthread_join(3)]
    match: {log: "*Resource deadlock avoided*", source: text, stack: ... of $plumbing < abort}
    evidence: "Logged: {log}"
    examples:
      - {stack: raise < abort < drop_key < on_delete < drop_all, log: "lock_table: Resource deadlock avoided"}
    counterexamples:
      - {stack: poll < serve < main, log: "fcntl: Resource deadlock avoided"}

  - id: go-rwmutex-reread
    title: A goroutine waits to read-lock a sync.RWMutex while a writer waits too.
    cause: A waiting writer keeps new readers out. If this goroutine already holds the read lock, the writer waits for it
      and it waits for the writer. Otherwise a third goroutine holds the lock.
    advice: See whether a caller has taken RLock already. If so, give the inner function a variant that does not lock.
    patience: 10s
    priority: 54
    references: https://pkg.go.dev/sync#RWMutex
    match:
      any:
        - ... of $go-lock-wait < sync.(*RWMutex).RLock < * as reader < * as caller
        - {wait: rwlock-read, source: text, stack: "file:*.go except $plumbing as reader < * as caller"}
      other:
        any: ["... of $go-lock-wait | sync.(*Mutex).* < sync.(*RWMutex).Lock", wait: rwlock-write]
    evidence: "{reader} was called by {caller}, which may hold the read lock"
    examples:
      - stack: sync.runtime_SemacquireRWMutexR < sync.(*RWMutex).RLock < main.(*Shelf).Count < main.(*Shelf).Report
        other: sync.runtime_SemacquireRWMutex < sync.(*RWMutex).Lock < main.(*Shelf).Restock
    counterexamples:
      - stack: sync.runtime_SemacquireRWMutexR < sync.(*RWMutex).RLock < main.(*Shelf).Count < main.(*Shelf).Report
        other: syscall.write < main.(*Shelf).Restock

  - id: safepoint-wait
    title: The runtime is stopping all threads, and one has not stopped.
    cause: A garbage collection or a similar pause begins only when every thread has reached a safepoint. A thread in a
      loop without calls or allocation, or in a foreign call that is not marked as safe, never does.
    advice: Find the thread that is still running or blocked in foreign code. Add a safepoint to its loop
      (GC.safepoint() in Julia), or mark its foreign call as safe for the collector.
    patience: 30s
    priority: 53
    match:
      source: text
      any:
        - ... of $any-wait | $plumbing | uv_cond_*wait | jl_safepoint_* | os::* < $stop-the-world as pause
        # One that has stopped shows the same pause, unless the thread that began it is in the dump.
        - stack: ... of $any-wait | $plumbing | uv_cond_*wait | _mm_pause < $stopped-at-safepoint as pause
          not: {other: {stack: ...}}
    evidence: "It waits in {pause}"
    examples:
      - jl_gc_wait_for_the_world < ijl_gc_collect < step
      - pthread_cond_wait < uv_cond_wait < jl_safepoint_wait_gc < step
      - pthread_cond_wait < uv_cond_wait < jl_gc_wait_for_the_world < ijl_gc_collect
    counterexamples:
      - gc_mark_loop < ijl_gc_collect < step
      - {stack: jl_safepoint_wait_gc < step, other: gc_mark_loop < ijl_gc_collect < step}

  - id: kernel-hung-task
    title: The kernel reports a task that has been blocked inside it for minutes.
    cause: The task is in an uninterruptible sleep, so not even SIGKILL ends it. What it waits for has not answered.
    advice: Read the kernel log before this message for errors of that device or file system. `echo w >
      /proc/sysrq-trigger` logs every blocked task, among which is often the one that holds the rest up.
    confidence: likely
    priority: 60
    references: https://docs.kernel.org/admin-guide/sysctl/kernel.html#hung-task-timeout-secs
    match: {log: "*blocked for more than*", source: text, any: [state: D, not: {in: "*"}]}
    evidence: "Logged: {log}"
    cases:
      - when: ... of $kernel-scheduler < *mutex_lock* | rwsem_down_* | down_read* | down_write* | __down* < ... of $kernel-scheduler
          < not $kernel-scheduler as user
        cause: The task sleeps on one of the kernel's locks, and not even SIGKILL ends that. Another task holds it.
        evidence: "The lock is wanted by {user}"
      - when: {in: nvidia*!* | amdgpu!* | amdkfd!* as driver}
        advice: Look for the GPU driver's errors (NVRM, Xid, amdgpu) earlier in the kernel log, and for another task
          inside the same driver. The node usually needs a reboot.
        evidence: "It is inside the driver {module of driver}"
      - when: {in: nfs*!* | sunrpc!* | lustre!* | ptlrpc!* | mmfs*!* | ceph!* | cifs!* | fuse!* | fuse_* | beegfs!* as client}
        advice: Check the file system's server or daemon, and the network to it. The task goes on when that answers.
        evidence: "It waits for a remote or user-space file system, in {client}"
    examples:
      - stack: schedule < mutex_lock < nvidia_uvm!uvm_ioctl
        state: D
        log: "INFO: task a:7 blocked for more than 120 seconds."
        says: driver nvidia_uvm
    counterexamples:
      - {stack: schedule < io_schedule < ext4_sync_file, state: D}
