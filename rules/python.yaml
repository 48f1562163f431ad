# CPython, and PyTorch's waits that involve no other rank.
format: 1
sets:
  gil-call: take_gil | _PyEval_AcquireLock | PyEval_RestoreThread | PyEval_AcquireThread | PyEval_AcquireLock
    | PyGILState_Ensure | _PyThreadState_Attach | pybind11::gil_scoped_*
  cpython:
    - python!* | python?*!* | libpython*!* | *.cpython-*!_queue_* | select.cpython-*!* | _socket.cpython-*!* | Py* | _Py* | take_gil
      | drop_gil | eval_frame_handle_pending | acquire_timed | lock_PyThread_* | rlock_acquire | _enter_buffered_busy
      | time_sleep | pysleep | select_* | sock_call_ex | os_*_impl | _io_* | _queue_* | semlock_acquire | _multiprocessing_*
  python-caller: py:* | _PyEval_EvalFrame* | PyEval_EvalFrame* | _PyObject_*Call* | PyObject_*Call* | cfunction_* | PyCFunction_Call
    | method_vectorcall* | subtype_dealloc | _Py_Dealloc | pybind11::cpp_function::* | pybind11*dealloc | __pyx_pw_* | pyo3::impl_::*
    | nanobind::detail::nb_func_* | boost::python::objects::* | _wrap_*

rules:
  - id: gil-vs-native-lock
    title: One thread holds the GIL and waits in native code, for another that needs the GIL.
    cause: The GIL is a lock like any other. One thread takes it and then a native lock, while another has that native
      lock and calls back into Python.
    advice: Release the GIL around the blocking native call (Py_BEGIN_ALLOW_THREADS, py::gil_scoped_release, `with nogil`),
      or do not call into Python while holding the native lock.
    patience: 1s
    priority: 58
    references: https://github.com/pybind/pybind11/issues/1273
    match:
      any:
        - holds-gil: true
          wait: [mutex, rwlock-read, rwlock-write, spinlock, once, stdio-lock, loader-lock, join, condition, semaphore, barrier, futex]
          any:
            - owner: {wait: gil}
            - owner: unknown
              other:
                wait: gil
                stack: &wants-gil ... of $any-wait | $cpython | ?? < $gil-call < ... of $gil-call
                  < not $cpython | $gil-call | py:*
        - all:
            - any:
                - ... of $locking < $any-lock | $condition-call | $join-call | $semaphore-call | $future-call | $once-call
                  < ... of $any-wait | $once-call < not $any-wait | $cpython | $guard-call | py:* < ... < $python-caller
                  | Py* | _Py*
                # A lock of the library's own making, or a join that has no name.
                - stack: $blocking | sched_yield < ... of $blocking | sched_yield < not $any-wait | $cpython | $guard-call | py:*
                    | $libc-module | $gpu-wait | ?? < ... < $python-caller
                  source: text
                # The interpreter's frames may have been trimmed away.
                - stack: ... of $blocking < $lock-call | $join-call < ... of $any-wait < not $any-wait | $cpython | py:*
                  source: text
                  not: {in: $stack-root}
                # A program that embeds Python holds the GIL from the start.
                - stack: ... of $blocking < $join-call < ... < main
                  source: text
                  not: {other: {in: $python-caller}}
          any:
            - owner: {stack: *wants-gil}
              not: {other: {holds-gil: true}}
            - source: text
              any:
                - other: *wants-gil
                # The lock's holder may have lost the GIL in the middle of a callback.
                - stack: ... of $blocking < $lock-call
                  other: ... of $any-wait | $cpython | ?? < $gil-call
              not:
                any:
                  - in: $torch-collective-wait | $store-call | $mpi-call
                  - other: $python-caller | _Py* except py:*
      not: ... of $any-wait | $cpython | ?? < $gil-call
    evidence: []
    cases:
      - when: {timed: true}
        patience: 30s
    examples:
      - stack: pthread_mutex_lock < index_find < cfunction_call < _PyEval_EvalFrameDefault
        other: pthread_cond_timedwait < take_gil < PyEval_RestoreThread < PyGILState_Ensure < notify < index_rebuild
      - stack: pthread_mutex_lock < index_find < _PyEval_EvalFrameDefault
        other: pthread_cond_timedwait < take_gil < _PyEval_EvalFrameDefault < PyObject_Call < index_rebuild
      - stack: pthread_mutex_lock < index_find < lookup
        other: take_gil < PyGILState_Ensure < notify
      - stack: libc.so.6!?? < libc.so.6!?? < stop_pool < ?? < _PyEval_EvalFrameDefault
        other: pthread_cond_timedwait < ?? < PyEval_RestoreThread < PyGILState_Ensure < notify
      - stack: pthread_join < main
        other: take_gil < PyGILState_Ensure < worker
      - stack: __pthread_once_slow < std::call_once < load_table < pybind11::cpp_function::dispatcher
        other: take_gil < PyEval_RestoreThread < import_module < __pthread_once_slow
      - stack: libc.so.6!?? < stop_pool < py:app.py!close
        wait: join
        holds-gil: true
        owner: {stack: PyGILState_Ensure < report, wait: gil}
    counterexamples:
      - stack: pthread_mutex_lock < next_job < pool_worker < start_thread
        other: take_gil < PyGILState_Ensure < notify
      - stack: sem_wait < PyThread_acquire_lock_timed < acquire_timed < _PyEval_EvalFrameDefault
        other: take_gil < PyGILState_Ensure < notify
      - stack: pthread_cond_wait < next_job < _PyEval_EvalFrameDefault
        other: [take_gil < PyGILState_Ensure < notify, _PyEval_EvalFrameDefault < PyEval_EvalCode]
      - stack: pthread_cond_wait < next_job < _PyEval_EvalFrameDefault
        other: pthread_cond_timedwait < take_gil < _PyEval_EvalFrameDefault

  - id: python-exit-join
    title: Python is exiting, and waits for a thread that has not ended.
    cause: When the main thread finishes, the interpreter joins every thread that is not a daemon, and the workers of
      executors. That is as intended only if they are meant to outlive it.
    advice: Stop that thread before the program ends (close the client or executor that owns it), or create it with
      daemon=True. atexit handlers run too late to do it.
    patience: 5m
    priority: 42
    references: Python's manual for threading, on daemon threads
    match:
      any:
        - ... except py:* < ... of py:threading.py!* | py:futures/*.py!* | py:thread.py!_python_exit | $cpython | ??
          < py:threading.py!_shutdown | py:threading.py!_exitfunc | py:*.py!_python_exit
        - ... except py:* < ... of py:threading.py!* < py:threading.py!join < ... < py:threading.py!_shutdown
          | py:multiprocessing/util.py!_exit_function | py:queues.py!_finalize_join
        - ... of $any-wait | $cpython < $semaphore-call | $join-call | PyThread_acquire_lock* | PyEvent_Wait* < ... except py:*
          < wait_for_thread_shutdown
        - ... of $any-wait | $cpython < PyThread_acquire_lock* | PyEvent_Wait* < ... except py:* < Py_FinalizeEx | Py_Finalize
        - &loop-ends
          in: py:futures/thread.py!shutdown < py:asyncio/base_events.py!_do_shutdown
      not:
        any:
          - ... of $any-wait | $cpython < $gil-call
          # The wait-for graph follows a queue's pipe to the process that does not read it.
          - {in: "py:queues.py!_finalize_join", source: live}
    evidence: []
    cases:
      - when: *loop-ends
        title: asyncio.run has ended, and waits for a call that it gave to a thread.
        cause: Cancelling to_thread or run_in_executor does not stop the call, and asyncio.run joins its workers.
        advice: Make that call return before the main coroutine does, with an end mark, an event or a timeout.
      - when: {in: "py:queues.py!_finalize_join"}
        title: A process cannot exit before what it put on a queue has been read.
        cause: A multiprocessing.Queue is fed through a pipe by a thread, which is joined at exit.
        advice: Empty the queue before joining the process that fills it, or call cancel_join_thread() on the queue.
      - when:
          any:
            - owner: {stack: ...}
            - other: {in: "py:* | $python-caller"}
        evidence: [] # the report gives that thread a row
    examples:
      - stack: py:threading.py!_shutdown
        other: py:threading.py!wait < py:feed.py!pump < py:threading.py!run
      - stack: py:threading.py!join < py:multiprocessing/queues.py!_finalize_join < py:multiprocessing/util.py!_exit_function
        says: Empty the queue
      - stack: py:threading.py!join < py:concurrent/futures/thread.py!shutdown < py:asyncio/base_events.py!_do_shutdown
        says: asyncio.run
      - py:threading.py!join < py:concurrent/futures/thread.py!_python_exit < py:threading.py!_shutdown
      - sem_wait < PyThread_acquire_lock_timed < _PyEval_EvalFrameDefault < wait_for_thread_shutdown < Py_FinalizeEx
    counterexamples:
      - py:threading.py!join < py:app.py!main
      - py:app.py!_shutdown < py:app.py!main

  - id: asyncio-cancel-ignored
    title: asyncio.run has ended, and waits for a task that it has cancelled.
    cause: The task caught CancelledError and went on, or is blocked in its clean-up.
    advice: Raise CancelledError again after cleaning up. A bare except, or except BaseException, swallows it.
    patience: 1m
    priority: 42
    match: {any: [{in: "py:asyncio/runners.py!_cancel_all_tasks"}, {overdue-task: true}]}
    evidence: []
    cases:
      - when: {overdue-task: true}
        title: A timeout has passed, and waits for the task that it has cancelled.
    examples:
      - {stack: "py:selectors.py!select < py:app.py!main", wait: poll, overdue-task: true, says: A timeout}
      - py:selectors.py!select < py:asyncio/base_events.py!run_until_complete < py:asyncio/runners.py!_cancel_all_tasks
    counterexamples:
      - py:selectors.py!select < py:asyncio/base_events.py!run_until_complete < py:asyncio/runners.py!run

  - id: python-pool-worker-lost
    title: A multiprocessing.Pool waits for the result of a worker that has died.
    cause: A pool replaces a worker that is killed or crashes, but never answers for the task that the worker had.
    advice: Look in the kernel log (dmesg) for the OOM killer or a crash. concurrent.futures.ProcessPoolExecutor raises
      an error in this case, where Pool waits for ever.
    patience: 1s
    priority: 46
    references: https://github.com/python/cpython/issues/82265
    match: {wait: future, timed: false, any: [{lost-worker: true, workers-idle: true}, {workers-dying: true}]}
    evidence: []
    cases:
      - when: {workers-dying: true}
        title: The workers of a multiprocessing.Pool keep dying, and it keeps replacing them.
        cause: A pool does not notice that its initializer fails, or that a worker cannot import or unpickle its task.
        advice: Mend the workers' error, whose traceback is on stderr. ProcessPoolExecutor raises in this case.
        confidence: likely
    examples:
      - {stack: "py:multiprocessing/pool.py!map < py:app.py!main", wait: future, workers-dying: true, says: initializer}
      - {stack: "py:multiprocessing/pool.py!map < py:app.py!main", wait: future,
         lost-worker: true, workers-idle: true}
    counterexamples:
      - {stack: "py:multiprocessing/pool.py!map < py:app.py!main", wait: future, lost-worker: true}

  - id: python-pool-ended
    title: A multiprocessing.Pool has lost the thread that receives its results.
    cause: That thread dies of a result or an exception that cannot be unpickled, or of a callback that raises. A forked
      child never had it.
    advice: Its traceback is on stderr. An exception class must accept its own args, or define __reduce__.
    confidence: likely
    priority: 50
    match: {pool-ended: "*", timed: false}
    evidence: []
    cases:
      - when: {pool-ended: terminated}
        title: The program waits for a result of a multiprocessing.Pool that it has terminated.
        cause: Leaving a pool's `with` block terminates it, and what was still to be done is never answered.
        advice: Take the results inside the `with` block, or call close() and join() before leaving it.
    examples:
      - {stack: "py:multiprocessing/pool.py!map < py:app.py!main", wait: future, pool-ended: failed}
      - {stack: "py:multiprocessing/pool.py!next < py:app.py!main", wait: future, pool-ended: terminated, says: with}
    counterexamples:
      - {stack: "py:multiprocessing/pool.py!map < py:app.py!main", wait: future}

  - id: dataloader-wait
    title: Training waits for a batch from its DataLoader workers.
    cause: A worker is slow or stuck, in storage, in a lock that it inherited by fork, or in a library's thread pool.
      A job that is only short of input looks the same for a moment.
    advice: Look at the worker processes, which hangdiag includes when given the main one. num_workers=0 confirms it,
      timeout= turns it into an error, and multiprocessing_context="spawn" cures inherited locks.
    patience: 2m
    priority: 44
    references: https://github.com/RolnickLab/ami-data-companion/issues/140
    match:
      any:
        - in: py:*dataloader.py!_try_get_data | py:*dataloader.py!_try_get_batch
        - in: py:queue*.py!get < py:dataloader.py!_get_data | py:dataloader.py!_get_batch | py:dataloader.py!__next__
        - &stopping
          in: py:*.py!join < py:dataloader.py!_shutdown_workers
    evidence: []
    cases:
      - when: *stopping
        title: Training waits for its DataLoader workers to end.
        references: https://github.com/pytorch/pytorch/issues/39570
    examples:
      - py:selectors.py!select < py:multiprocessing/queues.py!get < py:torch/utils/data/dataloader.py!_try_get_data
        < py:train.py!epoch
      - {stack: "py:multiprocessing/process.py!join < py:dataloader.py!_shutdown_workers", says: to end}
    counterexamples:
      - py:multiprocessing/queues.py!get < py:torch/utils/data/_utils/worker.py!_worker_loop
      - py:images.py!__getitem__ < py:torch/utils/data/dataloader.py!_next_data < py:train.py!epoch

  - id: torch-extension-lock-file
    title: PyTorch waits for another process to build an extension.
    cause: The build folder holds a file named lock, which the builder removes when it is done. If the builder was
      killed, the file stays and every later run waits for ever.
    advice: If no compiler is running, delete the file named lock in the extension's folder under
      ~/.cache/torch_extensions, or under TORCH_EXTENSIONS_DIR.
    patience: 10m
    priority: 56
    references: https://github.com/pytorch/pytorch/issues/189245
    match: ... except py:* < py:file_baton.py!wait
    evidence: []
    cases:
      - when: {no-holder: true}
        title: PyTorch waits for an extension's lock file that no builder on this host has open.
        advice: Unless another host is building it, delete that file.
    examples:
      - py:torch/utils/file_baton.py!wait < py:torch/utils/cpp_extension.py!_jit_compile < py:ops.py!<module>
    counterexamples:
      - py:subprocess.py!wait < py:torch/utils/cpp_extension.py!_run_ninja_build < py:ops.py!<module>
