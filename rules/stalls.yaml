# Waits that a pasted stack shows to be out of place. A live process is judged by its progress instead.
format: 1
sets:
  python-blocking-call: py:threading.py!wait | py:threading.py!join | py:threading.py!acquire | py:threading.py!__enter__
    | py:threading.py!_wait_for_tstate_lock | py:queue.py!get | py:queue.py!put | py:subprocess.py!_try_wait
    | py:subprocess.py!_communicate | py:subprocess.py!communicate | py:selectors.py!select | py:socket.py!readinto
    | py:socket.py!create_connection | py:socket.py!getaddrinfo | py:socket.py!accept | py:ssl.py!read | py:ssl.py!do_handshake
    | py:multiprocessing/connection.py!_recv | py:multiprocessing/connection.py!_send | py:popen_fork.py!poll
    | py:multiprocessing/synchronize.py!__enter__ | py:multiprocessing/synchronize.py!wait | py:zmq/sugar/*!recv*
    | py:zmq/sugar/*!poll | py:ray/_private/worker.py!get_objects | py:grpc/_channel.py!_blocking
  loop-callback: py:asyncio/events.py!_run | py:tornado/ioloop.py!_run_callback | py:twisted/internet/base.py!runUntilCurrent
    | tokio::runtime::scheduler::*::run_task* | io.netty.*.runAllTasks | io.netty.*.processSelectedKey* | uv__io_poll | uv__run_timers
    | g_main_context_dispatch* | QCoreApplication::notifyInternal* | event_process_active* | *asio::detail::scheduler::do_run_one
  loop-itself: py:base_events.py!_run_once | tokio::runtime::blocking::* | tokio::runtime::scheduler::*::park*
  teardown: '*shutdown* | *Shutdown* | *ShutDown* | *shut_down* | *finalize* | *Finalize* | *_fini | *teardown* | *TearDown*
    | *cleanup* | *Cleanup* | *destroy* | *Destroy* | *_close | *::close | *::Close | *::stop | *::Stop | *_stop | *.close | *.Close
    | *.stop | *.Stop | $exit-call | *::~* | py:*!*shutdown* | py:*!close | py:*!stop | py:*!terminate | py:*!_terminate*
    | py:*!__del__ | py:*!*teardown* | py:*!*cleanup* | py:*!*_exit* | py:*!*atexit* | py:*!*finalize* | py:*!finish'
  child-wait: waitpid | __waitpid | wait4 | __wait4 | waitid | __waitid | pclose | py:subprocess.py!_try_wait | py:popen_fork.py!poll
  # Calls that keep the GIL however long they take.
  regex-call: py:re/__init__.py!* | py:re.py!* | sre_* | _sre_* | _sre.*!*
  gil-keeping-call: $regex-call | py:json/decoder.py!raw_decode | py:json/encoder.py!iterencode | py:ast.py!parse
    | long_pow | x_divrem | k_mul | long_to_decimal_string* | list_sort_impl | _pickle_* | gc_collect_main

rules:
  - id: event-loop-blocked
    title: A blocking call runs on an event loop's thread.
    cause: While a callback or task blocks, its loop runs nothing else. If what it waits for needs that loop, it never ends.
    advice: Use the asynchronous form of the call, or move it to another thread (asyncio.to_thread, spawn_blocking). Never
      wait on a loop's own thread for work that was sent to that loop.
    patience: 10s
    priority: 47
    match:
      source: text
      any:
        - ... except py:* < $python-blocking-call < ... except $loop-itself < $loop-callback as loop
        - ... of $blocking | $managed-parking < $lock-call | $join-call | $condition-call | $future-call | $managed-wait
          < ... except $loop-itself | $loop-callback < not $plumbing | $library | $loop-itself < ... except $loop-itself
          < $loop-callback as loop
        # py-spy says that the thread sleeps, and the loop itself sleeps only in select.
        - state: S
          stack: ... except py:* < py:* except py:selectors.py!* | py:asyncio/*!* < ... except $loop-itself | py:selectors.py!*
            < $loop-callback | py:base_events.py!_run_once as loop
          not: {any: [wait: gil, other: {holds-gil: true}]}
    evidence: "The loop called it through {loop}"
    examples:
      - py:threading.py!wait < py:concurrent/futures/_base.py!result < py:app.py!fetch < py:asyncio/events.py!_run
        < py:asyncio/base_events.py!_run_once
      - pthread_cond_wait < Client::call < on_readable < uv__io_poll < uv_run
      - {stack: "py:audio.py!read < py:app.py!pump < py:asyncio/base_events.py!_run_once", state: S}
    counterexamples:
      - {stack: "py:selectors.py!select < py:asyncio/base_events.py!_run_once", state: S}
      - py:selectors.py!select < py:asyncio/base_events.py!_run_once < py:app.py!nested < py:asyncio/events.py!_run
      - py:app.py!parse < py:asyncio/events.py!_run < py:asyncio/base_events.py!_run_once
      - epoll_wait < uv__io_poll < uv_run

  - id: teardown-wait
    title: Shutting down waits for a thread or a child process to end.
    cause: What it waits for may never have been told to stop, or is blocked where it cannot notice, perhaps on something
      that this thread holds or should provide.
    advice: Look at that thread or child. Wake it before waiting (close its socket, drain its pipe or queue), hold no lock
      that it needs, and give the wait a timeout.
    patience: 1m
    priority: 38
    match:
      source: text
      any:
        - ... of $blocking | $condition-call | $managed-parking < $join-call | $child-wait < ... < $teardown except $plumbing as teardown
        - ... of $blocking < $join-call | $child-wait | $condition-call < ... < $exit-call as teardown
        - ... of $blocking < $condition-call | $semaphore-call < ... of $any-wait < $teardown except $plumbing as teardown
        - ... except py:* < ... of py:threading.py!* | py:selectors.py!* | py:multiprocessing/*!* < py:threading.py!join
          | py:multiprocessing/process.py!join | $child-wait < ... < $teardown as teardown
        - &drains ... except py:* < py:multiprocessing/connection.py!_recv | py:multiprocessing/connection.py!_send
          | py:multiprocessing/pool.py!_help_stuff_finish | py:multiprocessing/synchronize.py!__enter__ < ... < $teardown as teardown
    evidence: "The wait is under {teardown}"
    cases:
      - when:
          other: {in: not $plumbing | $library, not: {in: $helper | $join-call | main | py:*!<module>}}
        evidence: "It may be waiting for {other}"
      - when: *drains
        title: Shutting down waits on a queue that it shares with its workers.
        cause: A worker that is killed in the middle of a message leaves the queue's lock held, or half a message in its pipe.
        advice: Let workers finish or return (close and join) instead of killing them, and use no queue of a killed one.
    examples:
      - {stack: "py:multiprocessing/pool.py!_help_stuff_finish < py:multiprocessing/pool.py!terminate", says: half a message}
      - pthread_join < stop_workers < tracer_finalize < main
      - waitpid < reap < exit < main
      - pthread_cond_wait < channel_shutdown < main
      - py:threading.py!_wait_for_tstate_lock < py:threading.py!join < py:writer.py!close < py:app.py!main
      - py:subprocess.py!_try_wait < py:subprocess.py!wait < py:server.py!stop
    counterexamples:
      - pthread_join < run_all < main
      - pthread_cond_wait < next_job < cleanup_thread < start_thread
      - py:threading.py!join < py:app.py!main

  - id: gil-long-call
    title: A thread keeps the GIL, and no other Python thread can run.
    cause: The interpreter hands the GIL over only between bytecodes. One long call into native code holds up every other
      thread, and signal handlers too.
    advice: Take a second dump. If this thread is at the same line, shorten that call, move it to a process, or have the
      extension release the GIL.
    patience: 10s
    priority: 43
    match:
      source: text
      any:
        - &regex ... of $cpython < $regex-call
        - holds-gil: true
          any:
            - ... of $cpython < $gil-keeping-call
            - other: {wait: gil}
            - {state: S, stack: "... except py:* < py:* except $python-blocking-call"}
            - other: {main: true, state: S}
      not: ... of $cpython < py:*!_compile | py:*!compile
    evidence: []
    cases:
      - when: *regex
        title: A thread is matching a regular expression, and keeps the GIL while it does.
        cause: A pattern with nested or overlapping repetition can backtrack for a time that is exponential in its input.
        advice: Rewrite the pattern so that each character can match in one way only (possessive quantifiers and atomic
          groups exist since Python 3.11), or bound the input's length.
        verdict: spinning
      - when: {other: {main: true, state: S}}
        evidence: "The main thread cannot go on without it"
    examples:
      - {stack: "py:re/__init__.py!search < py:logs.py!scan", says: regular expression}
      - {stack: "py:solver.py!factor", holds-gil: true, other: {stack: "py:threading.py!wait", main: true, state: S}}
    counterexamples:
      - {stack: "py:solver.py!factor", holds-gil: true, state: R}
      - py:re/_parser.py!parse < py:re/__init__.py!_compile < py:re/__init__.py!search

  - id: gil-wait
    title: Native code waits for Python's GIL, and the dump does not show who holds it.
    cause: Another thread has the GIL and does not give it up. Most often that one waits in native code, for a lock that
      this thread holds or for this thread to end.
    advice: Get the stacks of all threads, and find the one that is inside Python but not in take_gil. Release the GIL
      around its blocking call.
    patience: 10s
    priority: 25
    match:
      source: text
      stack: ... of $any-wait | $cpython < $gil-call < ... of $gil-call < not $cpython | $gil-call | py:* as caller
      owner: unknown
      not: {other: {in: $python-caller}}
    evidence: "The GIL is wanted by {folded caller}"
    examples:
      - pthread_cond_timedwait < take_gil < PyGILState_Ensure < notify < start_thread
    counterexamples:
      - pthread_cond_timedwait < take_gil < _PyEval_EvalFrameDefault
      - {stack: take_gil < PyGILState_Ensure < notify, other: _PyEval_EvalFrameDefault < PyEval_EvalCode}

  - id: launcher-wait
    title: This is the launcher's stack, and the launcher only waits for its workers.
    cause: Ctrl-C and a dump of the first process show the launcher. The hang is in one of the processes that it started.
    advice: Run hangdiag on the launcher's pid while the job hangs, which takes in all of its workers. Or dump each worker.
    patience: 10m
    priority: 22
    match:
      source: text
      stack: ... except py:* < ... of $plumbing | py:torch/multiprocessing/* | py:torch/distributed/elastic/*
        < py:torch/distributed/launch.py!main | py:torch/distributed/launcher/api.py!launch_agent
        | py:torch/multiprocessing/spawn.py!start_processes | py:accelerate/commands/launch.py!* | py:deepspeed/launcher/*!main
    evidence: []
    examples:
      - py:subprocess.py!_try_wait < py:subprocess.py!wait < py:torch/distributed/launch.py!main
    counterexamples:
      - py:train.py!step < py:multiprocessing/process.py!_bootstrap < py:torch/multiprocessing/spawn.py!start_processes
