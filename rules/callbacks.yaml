# Re-entry of any library's lock, through code that can run in the middle of other code.
format: 1
sets:
  # A library's own names for taking a lock.
  lock-wrapper: '*_lock | *::lock | *Lock | *::Lock* | *Locker* | *LockGuard* | *lock_guard* | *_acquire | *::acquire | *::Acquire*
    | *_rdlock | *_wrlock | *_lock_slow | *_lock_final'
  # The handlers of sampling profilers, for dumps that lack the signal frame.
  sampling-handler: $sampler | *prof_handler* | *rofil*Signal* | *sigprof* | *SigProf* | *SIGPROF* | *overflow_handler*
  hook: '*_hook | *_hooks_* | *Hook | *Hook::* | *Hooks::* | *gotcha* | *intercept* | *Intercept* | __wrap_* | $memory-hook'
  # These run other code while the loader's or the allocator's lock is held.
  locked-caller: dl_iterate_phdr | __dl_iterate_phdr | _dl_init | _dl_close_worker | opal_mem_hooks_* | ucm_event_dispatch
    | ofi_intercept_handler
  collector: gc_collect* | collect_with_callback | collect_generations | finalize_garbage | handle_weakrefs | delete_garbage
    | PyObject_CallFinalizer* | slot_tp_finalize | PyObject_ClearWeakRefs | GC_invoke_finalizers | run_finalizer*
    | jl_gc_run_*finalizers | rb_gc_finalize_deferred
  python-finaliser: py:*!__del__ | py:weakref.py!__call__ | py:weakref.py!remove | py:_weakrefset.py!_remove
    | py:multiprocessing/util.py!__call__ | py:logging/__init__.py!_removeHandlerRef
  python-handler: py:*!*sig*handler* | py:*!*handle_sig* | py:*!on_sig* | py:*!_on_sig* | py:*!handle_exit
  python-lock-call: py:threading.py!__enter__ | py:threading.py!acquire | py:threading.py!_acquire_restore

rules:
  - id: lock-reentry
    title: A thread waits for a lock that it may hold itself, further out on its stack.
    cause: The code that takes this lock was entered again before its first call returned. Unless the lock is recursive,
      or another object's, the inner call waits for the outer one for ever.
    advice: Release the lock before calling out, or keep the inner call from happening with a thread-local flag.
    patience: 10s
    priority: 50
    match:
      any:
        - &same-function
          stack: ... of $locking < $any-lock < ... of $locking | $lock-wrapper < not $locking | $lock-wrapper | $plumbing as inner
            < ... < $signal-frame | $sampling-handler | $hook | $collector | $python-finaliser as route < ... < same inner as outer
        - stack: ... of $locking < $any-lock < ... of $locking | $lock-wrapper < not $locking | $lock-wrapper | $plumbing as inner
            < ... < $signal-frame | $sampling-handler | $collector as route < ... of $plumbing | $locking | $lock-wrapper
            < like inner as outer
        - source: text
          stack: ... of $locking < $any-lock < ... of $locking | $lock-wrapper < not $locking | $lock-wrapper | $plumbing as inner
            < ... < $hook | $collector as route < ... < like inner as outer
        - source: text
          stack: ... of $locking < $any-lock < ... of $locking | $lock-wrapper < not $locking | $lock-wrapper | $plumbing as inner
            < ... < not $locking | $lock-wrapper < ... < same inner as outer
      # Where the owner is known, the wait graph has the finding.
      owner: unknown
      not: {wait: none}
    evidence: "The lock is wanted by {inner}, and the same thread is already inside {outer}"
    cases:
      - when: ... < not $libc-module as handler < $signal-frame
        title: A signal handler waits for a lock that the code which it interrupted may hold.
        cause: The signal arrived inside the code that takes this lock, and the handler entered that code again. The
          interrupted call cannot release the lock until the handler returns.
        advice: Block the signal while the lock is held, or have the handler give up when its thread is already inside
          (a thread-local flag, or trylock). Run any one-time initialisation before the signal is enabled.
        evidence: "The handler is {handler}"
        references: signal-safety(7)
      - when: {in: $collector | $python-finaliser as route}
        title: A finaliser waits for a lock that its own thread may hold.
        cause: The garbage collector can run in any allocation, also while the lock is held, and then calls finalisers
          on the same thread.
        advice: Take no lock in a finaliser. Put the work on a lock-free queue, or close the object explicitly.
      - when: {in: $hook | $sampling-handler as route, not: {in: $signal-frame}}
        evidence: "It came back in through {route}"
      - when: {all: [*same-function, in: $signal-frame | $sampling-handler]}
        confidence: likely
    examples:
      - stack: __lll_lock_wait < pthread_mutex_lock < table_init < walk < on_tick < <signal> < build < table_init < walk
        confidence: likely
        says: The handler is on_tick
      - stack: pthread_mutex_lock < uv_mutex_lock < Tracker::note < on_tick < <signal> < __memcpy_avx_unaligned < Tracker::flush < main
        confidence: possible
      - {stack: pthread_mutex_lock < add_span < cpu_prof_handler < grow < add_span < main, confidence: likely}
      - {stack: pthread_mutex_lock < libpool.so!pool_put < gc_collect_main < libpool.so!pool_get, says: finaliser}
      - {stack: pthread_mutex_lock < Cache::drop < on_unmap_hook < munmap < Cache::trim, says: through on_unmap_hook}
      - {stack: pthread_mutex_lock < notify < on_change < notify < main, confidence: possible}
    counterexamples:
      - pthread_mutex_lock < Tracker::note < on_tick < <signal> < multiply < Tracker::run < main
      - pthread_cond_wait < notify < on_change < notify < main
      - pthread_mutex_lock < Cache::drop < Cache::trim < main
      - {stack: pthread_mutex_lock < add_span < on_tick < <signal> < add_span, wait: mutex, owner: self}
      - write < add_span < on_tick < <signal> < add_span

  - id: signal-handler-lock
    title: A signal handler waits for a lock.
    cause: A handler runs in the middle of whatever its thread was doing. If that code holds the lock, or something that
      the holder needs, neither can go on.
    advice: Take no lock in a handler. Set a flag or write to a pipe, and do the work outside.
    patience: 10s
    priority: 30
    references: signal-safety(7)
    match:
      source: text
      any:
        - ... of $locking < $any-lock < ... < not $libc-module as handler < $signal-frame
        - ... of $blocking < $once-call < ... < not $libc-module as handler < $signal-frame
        - stack: ... of $locking < $any-lock < ... < $sampling-handler | $handler-name as handler
          not: {in: $stack-root}
    evidence: "The handler is {handler}"
    cases:
      - when: ... of $blocking < $once-call < ... of $once-call | $libc-nameless < backtrace | __backtrace
        cause: The first call of backtrace loads libgcc_s, and so needs the locks of the loader and of malloc. The
          interrupted code may hold them.
        advice: Call backtrace once at start-up, before the handler is installed.
    examples:
      - {stack: pthread_once < backtrace < on_stall < <signal> < _dl_open, says: loads libgcc_s}
      - pthread_mutex_lock < log_line < on_term < <signal> < serve
      - pthread_mutex_lock < note_stack < Sampler::HandleProfilerSignal
    counterexamples:
      - write < on_term < <signal> < pthread_mutex_lock < serve
      - pthread_mutex_lock < log_line < signal_handler_thread < start_thread

  - id: lock-under-callback
    title: A callback waits for a lock, while its caller holds another.
    cause: The loader and the allocator call back with their own locks held. A thread that takes the same two locks in the
      other order deadlocks with this one, and so does this thread if it holds the lock further out.
    advice: Look for a thread that has this lock and is loading a library, throwing or allocating. Have the callback only
      note what it sees, and do the work after it returns.
    patience: 10s
    priority: 28
    match:
      source: text
      stack: ... of $locking < $any-lock < ... of $locking | $plumbing < not $locking | $plumbing < ... except $signal-frame
        < $locked-caller as caller
    evidence: "It was called back through {caller}"
    examples:
      - pthread_mutex_lock < _dl_addr < patch_library < dl_iterate_phdr < patch_all
      - pthread_mutex_lock < forget_region < opal_mem_hooks_release_hook < madvise < purge
    counterexamples:
      - pthread_mutex_lock < dl_iterate_phdr < patch_all
      - patch_library < dl_iterate_phdr < patch_all

  - id: finaliser-blocks
    title: A Python finaliser is blocked.
    cause: __del__ and the collector's callbacks run on whichever thread happens to allocate, with whatever locks it holds.
      They also run at exit, when daemon threads no longer do. So what this one waits for may never come.
    advice: Close the object explicitly, or in a `with` block. Let finalisers neither wait nor lock.
    patience: 10s
    priority: 39
    references: Python's manual, on object.__del__
    match:
      source: text
      any:
        - ... except py:* < $python-blocking-call < ... < py:*!__del__ | py:weakref.py!__call__ | $collector as route
        - {wait: python-lock, in: "py:*!__del__ | py:weakref.py!__call__ as route"}
        - ... of $any-wait < PyThread_acquire_lock* < ... < $collector | invoke_gc_callback as route
      not: ... of $any-wait | $cpython < $gil-call
    evidence: "The wait is under {route}"
    examples:
      - py:threading.py!wait < py:remote.py!flush < py:remote.py!__del__ < py:app.py!main
      - sem_wait < PyThread_acquire_lock_timed < _PyEval_EvalFrameDefault < slot_tp_finalize
    counterexamples:
      - py:remote.py!flush < py:remote.py!__del__ < py:app.py!main

  - id: python-reentry
    title: A Python finaliser or signal handler has entered code that its thread was already in.
    cause: __del__, weak references' callbacks and signal handlers run between any two bytecodes. If the interrupted
      code holds a lock that is not reentrant, as those of queue.Queue and Condition are not, the inner call waits for ever.
    advice: Take no lock there, and do not log. queue.SimpleQueue.put is safe; hand the work to another thread with it.
    patience: 10s
    priority: 49
    references: Python's manual, on object.__del__ and queue.SimpleQueue
    match:
      source: text
      any:
        - ... except py:* < ... of $python-lock-call < py:* as inner < ... < $python-finaliser | $python-handler as route < ...
          < same inner as outer
        - ... except py:* < ... of $python-lock-call < py:* except py:threading.py!* as inner < ...
          < $python-finaliser | $python-handler as route < ... of py:threading.py!* | py:*lock*.py!* < like inner as outer
        # A queue notifies with its lock held.
        - in: $python-finaliser as route < py:threading.py!notify* < py:?ueue.py!* as outer
        # A handler or a callback of the collector can have any name.
        - {wait: python-lock, stack: "py:* as inner < ... < py:* as route < same inner as outer"}
      not: {state: R}
    evidence: "{route} called {inner}, while the same thread was inside {outer}"
    examples:
      - py:queue.py!put < py:log.py!emit < py:conn.py!__del__ < py:threading.py!notify < py:queue.py!put < py:app.py!main
      - py:threading.py!__enter__ < py:queue.py!put < py:conn.py!__del__ < py:queue.py!get < py:app.py!work
      - py:conn.py!__del__ < py:threading.py!notify < py:queue.py!put < py:app.py!main
      - py:pool.py!close < py:app.py!sigterm_handler < py:pool.py!take < py:app.py!main
    counterexamples:
      - py:queue.py!put < py:conn.py!__del__ < py:app.py!main
      - {stack: "py:tree.py!free < py:tree.py!__del__ < py:tree.py!free", state: R}
