# Pipes that a job script leaves without their other end.
format: 1
rules:
  - id: pipe-kept-open
    title: A command has ended, but a process that it left behind keeps its output open.
    cause: Reading a command's output ends only when every process has closed it, and one that was started in the background
      has inherited it.
    advice: Redirect the background process's standard output and error (>log 2>&1), or wait for the command's exit instead
      of the end of its output.
    patience: 1m
    priority: 45
    references: pipe(7)
    match: {orphaned-writer: true}
    evidence: []
    examples:
      - {stack: read < command_substitute, wait: pipe-read, orphaned-writer: true}
    counterexamples:
      - {stack: read < command_substitute, wait: pipe-read}

  - id: fifo-without-reader
    title: A process wants to write to a named pipe that nobody reads.
    cause: Opening a FIFO for writing waits until some process opens it for reading.
    advice: Check that the reader was started and has not failed, and that both sides open their FIFOs in the same order.
    patience: 1m
    priority: 44
    references: fifo(7)
    match: {wait: fifo-open, sending: true}
    evidence: []
    examples:
      - {stack: open < main, wait: fifo-open, sending: true}
    counterexamples:
      - {stack: open < main, wait: fifo-open}
