# Python's waits that are told by their operands, debugger prompts, and libraries that do not survive fork.
format: 1
sets:
  jax-frame: py:jax/*!* | libjax_common*!* | xla_extension*!* | _jax.so!* | xla::*
  grpc-frame: py:grpc/*!* | cygrpc.cpython-*!* | libgrpc*!* | grpc_core::*

rules:
  - id: producer-died
    title: The program waits on a queue, and what probably fed it has ended.
    cause: A queue does not tell its reader that the producer has failed, so get() waits for ever.
    advice: Mend the producer's failure, whose traceback is on stderr. Have it put its exception or an end mark on the queue
      in a finally block, or call get() with a timeout and check that the producer still lives.
    patience: 1m
    priority: 48
    match:
      producer: "*"
      timed: false
      any:
        - not: {wait: [child, python-lock]}
        # An exception releases a lock on its way out.
        - &killed-holder {wait: python-lock, owner: unknown, producer-status: "-*"}
    evidence: []
    cases:
      - when: *killed-holder
        title: A child was killed, and may have held the lock that the program waits for.
        cause: Nothing releases a multiprocessing lock when its holder dies.
        advice: Stop workers with an Event, not terminate() or kill(). If you did not kill it, look in dmesg for the OOM killer.
      - when: {producer: loop}
        title: The program waits for a coroutine on an event loop that no thread runs.
        cause: run_coroutine_threadsafe only queues the call. The loop was never started, or has stopped.
        advice: Keep a thread in loop.run_forever() for as long as calls may come, or use run_until_complete here.
      - when: {any: [{operation: "*Queue.put"}, {operation: "*Queue.join"}]}
        title: The program waits on a queue, and what probably took from it has ended.
        cause: A queue does not tell its writer that the consumer has failed.
        advice: Mend the consumer's failure, whose traceback is on stderr. Have it catch the errors of single items.
      - when: {wait: [barrier, event, condition, semaphore]}
        title: The program waits for a signal, and what probably was to give it has ended.
        cause: An event, barrier or semaphore does not tell its waiter that the other side has failed.
        advice: Mend the failure, whose traceback is on stderr. Wait with a timeout, and check that the other side still lives.
    examples:
      - {stack: "py:multiprocessing/queues.py!get < py:app.py!collect", wait: pipe-read, producer: process}
      - {stack: "py:app.py!fill", wait: queue, operation: Queue.put, producer: thread, says: consumer}
      - {stack: "py:app.py!call", wait: future, producer: loop, says: run_forever}
      - {stack: "py:app.py!save", wait: python-lock, producer: process, producer-status: -9, says: was killed}
    counterexamples:
      - {stack: "py:multiprocessing/queues.py!get < py:app.py!collect", wait: pipe-read}
      - {stack: "py:app.py!save", wait: python-lock, producer: process, producer-status: 1}
      - {stack: "py:multiprocessing/process.py!join", wait: child, producer: process}

  - id: pipe-outlives-child
    title: A child has ended, but a process that it started keeps its output open.
    cause: communicate(), run() and check_output() read until every process has closed the pipe, and a background
      process inherits it.
    advice: Redirect the background process's output (>/dev/null 2>&1), or capture into a file. To end them all, use
      start_new_session=True and os.killpg.
    patience: 1m
    priority: 47
    match: {child-ended: true}
    evidence: []
    examples:
      - {stack: "py:subprocess.py!communicate < py:app.py!start", wait: pipe-read, child-ended: true}
    counterexamples:
      - {stack: "py:subprocess.py!communicate < py:app.py!start", wait: pipe-read}

  - id: child-output-unread
    title: A task waits for a child whose output fills a pipe that no task reads.
    cause: asyncio stops reading a pipe once it has buffered 128 KiB, and the child then blocks in its next write.
    advice: Use communicate(), read stdout and stderr in tasks of their own, or send the one that you do not need to DEVNULL.
    patience: 1m
    priority: 47
    match: {unread-output: "*"}
    evidence: []
    cases:
      - when: {unread-output: stderr}
        title: A task waits for a child whose stderr fills a pipe that no task reads.
    examples:
      - {stack: "py:selectors.py!select < py:app.py!main", wait: poll, unread-output: stderr, says: whose stderr}
    counterexamples:
      - {stack: "py:selectors.py!select < py:app.py!main", wait: poll}

  - id: loop-reads-both-ends
    title: An event loop waits to read at both ends of a connection to itself.
    cause: Each side waits for the other to send.
    advice: Look for a message that lacks its newline or is shorter than its reader expects, or for a missing write_eof().
    priority: 47
    match: {awaits-itself: true}
    evidence: []
    examples:
      - {stack: "py:selectors.py!select < py:app.py!main", wait: poll, awaits-itself: true}
    counterexamples:
      - {stack: "py:selectors.py!select < py:app.py!main", wait: poll}

  - id: server-keeps-connections
    title: An asyncio server has been closed, and waits for connections that are still open.
    cause: From Python 3.12 on, wait_closed() and the end of `async with server` wait for every connection. close() ends none.
    advice: Close each writer when its handler returns, and those of idle clients at shutdown (server.close_clients() from 3.13).
    patience: 1m
    priority: 47
    match: {closing-server: true}
    evidence: []
    examples:
      - {stack: "py:selectors.py!select < py:app.py!main", wait: poll, closing-server: true}
    counterexamples:
      - {stack: "py:selectors.py!select < py:app.py!main", wait: poll}

  - id: polled-file
    title: The program polls for a file.
    cause: The loop ends only when another process or host makes or removes that file.
    advice: Check that whoever should do so still runs, and that it uses the same path. Give the loop a time limit.
    patience: 10m
    priority: 30
    match: {polled-until: "*", main: true}
    evidence: []
    examples:
      - {stack: "py:app.py!await_data", wait: sleep, main: true, polled-until: appears}
    counterexamples:
      - {stack: "py:app.py!watch_for_stop", wait: sleep, main: false, polled-until: appears}

  - id: request-to-own-process
    title: A thread waits for the reply to a request that only it could answer.
    cause: The other end of the connection is in the same process, and the thread that serves it is the one that asked.
    advice: Call the code directly instead of through the server, or serve requests in threads (ThreadingHTTPServer).
    patience: 5s
    priority: 60
    match: {awaits-reply: true, owner: self}
    evidence: []
    examples:
      - {stack: "py:socket.py!readinto < py:app.py!do_GET", wait: socket-read, awaits-reply: true, owner: self}
    counterexamples:
      - {stack: "py:socket.py!readinto < py:app.py!do_GET", wait: socket-read, awaits-reply: true}

  - id: pdb-prompt
    title: The program is at a pdb prompt.
    cause: It has reached breakpoint() or pdb.set_trace(), and waits for a command that nobody may be there to type.
    advice: Answer the prompt, or remove the breakpoint. PYTHONBREAKPOINT=0 turns breakpoint() off.
    patience: 10m
    priority: 66
    match:
      in: py:pdb.py!_cmdloop
      not: {in: "py:cmd.py!onecmd"}
    evidence: []
    cases:
      - when: {ranked: true}
        title: A rank is at a pdb prompt.
        advice: Remove the breakpoint, or set PYTHONBREAKPOINT=0. torch.distributed.breakpoint(rank) debugs one rank of a job.
        confidence: likely
    examples:
      - read < py:cmd.py!cmdloop < py:pdb.py!_cmdloop < py:pdb.py!interaction < py:train.py!step
    counterexamples:
      - py:train.py!evaluate < py:pdb.py!default < py:cmd.py!onecmd < py:cmd.py!cmdloop < py:pdb.py!_cmdloop
      - py:train.py!step < py:bdb.py!run < py:pdb.py!main

  - id: threads-lost-in-fork
    title: A forked child waits for JAX's threads, which it does not have.
    cause: The library started its threads in the parent. fork copies their queues and locks, but not the threads.
    advice: Start workers with multiprocessing.get_context("spawn") or "forkserver", or fork before the library's first use.
    patience: 10s
    priority: 70
    references: [fork(2)]
    match:
      forked: true
      any:
        - {in: $jax-frame, wait: [futex, condition, mutex, semaphore]}
        - {in: $grpc-frame, wait: [futex, condition, mutex, poll]}
      # A child that starts the library afresh has threads of its own.
      not: {other: {not: {in: "py:*"}}}
    evidence: []
    cases:
      - when: {in: $grpc-frame}
        title: A forked child waits for gRPC's threads, which it does not have.
    examples:
      - {stack: "syscall < libjax_common.so!?? < py:jax/_src/array.py!_value < py:app.py!work", wait: futex, forked: true}
      - {stack: "epoll_wait < libgrpc.so!?? < py:grpc/_channel.py!_blocking", wait: poll, forked: true, says: gRPC}
    counterexamples:
      - {stack: "syscall < libjax_common.so!?? < py:jax/_src/array.py!_value < py:app.py!work", wait: futex}
      - {stack: "syscall < libjax_common.so!?? < py:app.py!work", wait: futex, forked: true, other: "libjax_common.so!?? < start_thread"}
