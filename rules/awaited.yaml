# Waits in a text dump whose kind says who must end them, and what usually keeps that party from doing so.
format: 1
sets:
  python-result-wait: py:concurrent/futures/_base.py!result | py:concurrent/futures/_base.py!wait
    | py:concurrent/futures/_base.py!as_completed | py:multiprocessing/pool.py!get | py:multiprocessing/pool.py!wait
  python-pool-worker: py:concurrent/futures/thread.py!_worker | py:multiprocessing/pool.py!worker
  # Synchronous front ends, which hand a coroutine to a loop on another thread.
  loop-bridge: py:*!sync | py:*!run_sync | py:*!_run_sync | py:asgiref/sync.py!*
  running-loop: py:*!run_forever | py:*!_run_once | py:*!run_until_complete | py:asyncio/runners.py!run
  future-get: $future-call | java.util.concurrent.*Future*.get | java.util.concurrent.*Future*.join
  # A caller that has handed work to a library's pool, and that pool's threads.
  pool-caller: rayon_core::*in_worker_cold* | rayon_core::*LockLatch::wait* | exec_blas_async_wait | exec_blas
    | Eigen::Barrier::Wait | arrow::*FutureImpl::Wait | arrow::*FutureImpl::DoWait | pthreadpool_parallelize*
    | cv::ThreadPool::run | __kmp_free_thread | __kmp_join_barrier
  pool-thread: rayon_core::*main_loop | rayon_core::*ThreadBuilder::run | blas_thread_server | *ThreadPool*::Worker*
    | *ThreadPool*::worker* | *ThreadPool*::main_loop | *thread_pool*::worker* | arrow::*WorkerLoop | tokio::runtime::blocking::*::run
    | cv::WorkerThread::thread_body | java.util.concurrent.ThreadPoolExecutor.runWorker
  # Collectives of libraries that the comparison of ranks does not know.
  other-collective: ccl_executor::wait | ccl::*event::wait | horovod::*WaitAndClear | py:horovod/*!synchronize | shmem_barrier*
    | pshmem_barrier* | nvshmem*barrier* | xla::Rendezvous* | xla::internal::AwaitAndLogIfStuck | py:deep_ep/*!*dispatch
    | py:deep_ep/*!*combine | py:jax/*multihost_utils.py!sync_global_devices | py:jax/*multihost_utils.py!process_allgather
    | py:jax/*multihost_utils.py!broadcast_one_to_all | gasnet*_barrier*
  import-lock-call: py:*importlib._bootstrap*!acquire | py:importlib/_bootstrap.py!acquire | _PyImport_AcquireLock
  module-body: py:*importlib._bootstrap*!exec_module | py:*importlib._bootstrap*!create_module | py:*importlib._bootstrap*!_load_unlocked

rules:
  - id: loader-lock-wait
    title: A thread waits for the dynamic loader's lock.
    cause: Another thread holds it, inside dlopen or dlclose or a constructor that they run, or in a callback of
      dl_iterate_phdr. It stays held if that thread is blocked or suspended, or was lost in a fork.
    advice: Find that thread, and see what it waits for. Look up symbols and load libraries before taking your own locks.
    patience: 10s
    priority: 18
    match:
      source: text
      stack: ... of $locking < $lock-call < ... of $locking < $loader-call | $phdr-walk
    evidence: []
    cases:
      - when:
          other: {in: $loading | $phdr-walk, not: ... of $locking < $lock-call < ... of $locking < $loader-call | $phdr-walk}
        evidence: "The likeliest holder is {other}"
    examples:
      - {stack: pthread_mutex_lock < __dlsym < find_hook, other: read < _dl_map_object < _dl_open, says: likeliest holder}
    counterexamples:
      - do_lookup_x < __dlsym < find_hook

  - id: allocator-lock-wait
    title: A thread waits for the allocator's lock, and no other is shown inside the allocator.
    cause: That lock is held only for moments. If it stays held, this thread came back into the allocator further out, or
      the holder was interrupted by a signal, suspended, or lost in a fork.
    advice: Get all frames of all threads, and look for a second call of the allocator. Turning heap profiling and other
      hooks off rules out the commonest way back in.
    patience: 10s
    priority: 17
    match:
      source: text
      stack: ... of $locking < $any-lock < ... of $locking < $allocator
      not:
        other: {in: $allocator, not: ... of $locking < $any-lock < ... of $locking < $allocator}
    evidence: []
    examples:
      - SpinLock::SlowLock < tcmalloc::PageHeap::New < tc_malloc < grow < start_thread
    counterexamples:
      - {stack: __lll_lock_wait_private < malloc < grow < start_thread, other: _int_free < shrink}

  - id: pool-worker-waits
    title: A pool's worker waits for the result of another task.
    cause: If that task is queued in the same pool, and every worker waits like this one, nobody is left to run it.
    advice: Do not wait in a task for another of the same pool. Run the inner work inline, or give it a pool of its own.
    patience: 1m
    priority: 36
    references: Python's manual, on deadlocks in ThreadPoolExecutor
    match:
      source: text
      any:
        - ... except py:* < ... of py:threading.py!* < $python-result-wait < ... < $python-pool-worker
        - ... of $any-wait | $managed-parking | java.util.concurrent.* < $future-get < ... < $pool-thread
      not:
        other:
          any:
            - {in: $python-pool-worker | $pool-thread, not: {in: $python-result-wait | $future-get}}
            # The result may be a coroutine's.
            - {in: $running-loop, not: {in: $python-result-wait}}
    evidence: The dump shows no worker that is free or at work
    examples:
      - py:threading.py!wait < py:concurrent/futures/_base.py!result < py:app.py!fetch < py:concurrent/futures/thread.py!_worker
      - syscall < std::future::get < merge < ThreadPool::worker_loop
      - jdk.internal.misc.Unsafe.park < java.util.concurrent.FutureTask.awaitDone < java.util.concurrent.FutureTask.get < Shop.sum
        < java.util.concurrent.ThreadPoolExecutor.runWorker
    counterexamples:
      - stack: py:concurrent/futures/_base.py!result < py:app.py!fetch < py:concurrent/futures/thread.py!_worker
        other: py:selectors.py!select < py:asyncio/base_events.py!run_forever
      - stack: py:concurrent/futures/_base.py!result < py:app.py!fetch < py:concurrent/futures/thread.py!_worker
        other: py:app.py!parse < py:concurrent/futures/thread.py!_worker

  - id: worker-thread-absent
    title: A thread waits for work that it handed to another, and the dump shows no such thread.
    cause: Only a pool's thread or an event loop can end this wait. Those are lost in a fork, and stop when Python exits.
    advice: If this is a forked child, start children with spawn or forkserver, or fork before the library's first use.
      Otherwise get the stacks of all threads, and see whether that one has died or was never started.
    patience: 10s
    priority: 33
    references: fork(2)
    match:
      source: text
      any:
        - stack: ... except $signal-frame | py:* < $pool-caller as call
          any: [$any-wait, exec_blas_async_wait]
          not: {any: [in: $pool-thread, other: {stack: ...}]}
        - stack: ... except py:* < py:threading.py!wait < ... of py:threading.py!* | $python-result-wait < $loop-bridge as call
          not: {other: {any: [in: $running-loop, state: R]}}
        - stack: ... except py:* < py:threading.py!wait < ... of py:threading.py!* | $python-result-wait | py:queue.py!*
            < not py:threading.py!* | py:multiprocessing/*!* as call < ... < $forked-child
          not: {other: {stack: ...}}
    evidence: "The wait is in {call}"
    cases:
      - when: {in: $forked-child as fork}
        title: A forked child waits for a thread that only its parent has.
        evidence: "{fork} shows that this is a forked child"
    examples:
      - pthread_cond_wait < rayon_core::latch::LockLatch::wait_and_reset < encode_batch < main
      - py:threading.py!wait < py:threading.py!wait < py:store.py!sync < py:app.py!main
      - {stack: "py:threading.py!wait < py:queue.py!get < py:client.py!call < py:multiprocessing/popen_fork.py!_launch", says: only its parent}
    counterexamples:
      - {stack: sched_yield < exec_blas_async_wait < dgemm_ < main, other: dgemm_kernel < blas_thread_server}
      - {stack: "py:threading.py!wait < py:store.py!sync", other: "py:selectors.py!select < py:asyncio/base_events.py!run_forever"}
      - {stack: "py:threading.py!wait < py:app.py!sync", other: {stack: "py:app.py!copy", state: R}}
      - epoll_wait < tokio::runtime::runtime::Runtime::block_on < main
      - py:selectors.py!select < py:multiprocessing/queues.py!get < py:multiprocessing/popen_fork.py!_launch

  - id: pool-result-wait
    title: A thread waits for a result from a multiprocessing.Pool.
    cause: A worker is still at its task, is stuck, or has died. A pool replaces a worker that is killed or crashes, but
      never answers for the task that it had.
    advice: Get the stacks of the workers. If all are idle, one has died, so look for the OOM killer or a crash in dmesg.
      If one waits for a lock, it may have inherited that by fork; use the "spawn" start method.
    patience: 10m
    priority: 19
    references: https://github.com/python/cpython/issues/82265
    match:
      source: text
      stack: ... except py:* < py:threading.py!wait < ... of py:threading.py!wait < py:multiprocess*/pool.py!wait
        | py:multiprocess*/pool.py!next
    evidence: []
    examples:
      - py:threading.py!wait < py:threading.py!wait < py:multiprocessing/pool.py!wait < py:multiprocessing/pool.py!map
    counterexamples:
      - py:threading.py!wait < py:queue.py!get < py:multiprocessing/pool.py!_handle_tasks

  - id: other-collective-wait
    title: A rank waits in a collective.
    cause: A collective ends only when every rank has made the same call.
    advice: Compare the stacks of all ranks, and look at the one that is elsewhere.
    patience: 10m
    priority: 48
    match: {source: text, stack: ... except $signal-frame < $other-collective as call}
    evidence: "It is in {folded call}"
    examples:
      - ccl_executor::wait < ccl_allgather < gather_shards
    counterexamples:
      - ccl_executor::start < ccl_allgather < gather_shards
      - ucc_context_progress < progress_loop < start_thread

  - id: import-lock-wait
    title: A thread waits to import a module that another thread is still importing.
    cause: A module stays locked while its body runs. If that body waits for this thread, or was cut off by a fork, the
      import never ends.
    advice: Start and wait for no threads at import time, or import the module before any thread starts.
    patience: 1m
    priority: 41
    references: Python's manual, on importing in threaded code
    match:
      source: text
      stack: ... except py:* < $import-lock-call
    evidence: []
    cases:
      - when:
          other: {in: $module-body, not: ... except py:* < $import-lock-call}
        evidence: "The importer is most likely {other}"
    examples:
      - stack: py:importlib._bootstrap!acquire < py:app.py!probe
        other: py:threading.py!join < py:driver.py!setup < py:importlib._bootstrap!_load_unlocked
        says: most likely
    counterexamples:
      - py:driver.py!setup < py:importlib._bootstrap!_load_unlocked

  - id: child-wait-undrained
    title: A thread waits for a child process to exit.
    cause: The child may simply be at work. But this wait reads nothing from it, and a child cannot exit while it is blocked on
      a full pipe, or before what it put on a multiprocessing queue has been read.
    advice: Read the child's output or queue before waiting, as Popen.communicate does. If it has none, the hang is in the
      child, so diagnose that.
    patience: 10m
    priority: 16
    references: Python's manual, on Popen.wait and on joining processes that use queues
    match:
      source: text
      any:
        - ... except py:* < ... of py:subprocess.py!_try_wait | py:subprocess.py!_wait | py:subprocess.py!_eintr_retry_call
          < py:subprocess.py!wait < not py:subprocess.py!*
        - ... except py:* < py:popen_*.py!poll < py:popen_*.py!wait < py:process.py!join < not py:multiprocessing/*!*
      not: {other: {stack: ...}}
    evidence: []
    examples:
      - py:subprocess.py!_try_wait < py:subprocess.py!_wait < py:subprocess.py!wait < py:app.py!convert
    counterexamples:
      - py:subprocess.py!_try_wait < py:subprocess.py!wait < py:subprocess.py!communicate < py:app.py!convert

  - id: output-blocked
    title: A thread is blocked while it writes a log or its output.
    cause: Whoever reads that pipe or terminal has stopped, and its buffer is full. The writer keeps the stream's lock, so
      other threads stop as soon as they log.
    advice: See where the output goes (ls -l /proc/PID/fd), and have that reader drain it. Or write to a file.
    patience: 1m
    priority: 37
    references: pipe(7)
    match:
      source: text
      any:
        - stack: ... except py:* < py:logging/__init__.py!flush | py:logging/__init__.py!emit
          any: [state: S, other: "... except py:* < py:logging/__init__.py!acquire | py:logging/__init__.py!handle"]
        - stack: ... of $blocking < write | __write* | __libc_write < ... of $libc-module | _IO_* | new_do_write < _IO_*
          other: ... of $blocking < $private-lock < ... of $libc-module < $libc-locker
      not: {any: [wait: gil, in: $forked-child, other: {holds-gil: true}]}
    evidence: []
    examples:
      - {stack: "py:logging/__init__.py!flush < py:logging/__init__.py!emit < py:app.py!step", state: S}
      - {stack: write < _IO_new_file_write < _IO_fflush < report, other: __lll_lock_wait_private < _IO_puts < work}
    counterexamples:
      - {stack: "py:logging/__init__.py!emit < py:app.py!step", state: R}
      - write < _IO_new_file_write < _IO_fflush < report
