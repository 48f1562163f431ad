# Profilers that hang or crash the program that they measure.
format: 1
sets:
  gperftools: libprofiler.so*!* | CpuProfiler::* | ProfileHandler* | ProfileData::* | HeapProfile* | HeapLeakChecker*
    | MemoryRegionMap::* | GetStackTrace* | GetStackFrames* | NewHook | DeleteHook | RecordAlloc | RecordFree
    | MmapHook | MunmapHook | SbrkHook | *::NewHook | *::DeleteHook | *::RecordAlloc | *::RecordFree
  omnitrace: libomnitrace*!* | omnitrace::* | omnitrace_* | librocprof-sys*!* | rocprofsys::* | rocprofsys_* | tim::*
  rocm-profiler: libroctracer*!* | roctracer::* | roctracer_* | librocprofiler*!* | rocprofiler::* | rocprofiler_*
  hpctoolkit: libhpcrun*!* | hpcrun_* | libmonitor*!* | monitor_signal_handler | file:hpcrun/*
  profiler:
    - $gperftools | $omnitrace | $rocm-profiler | $hpctoolkit | libmalt*!* | MALT::* | libkineto::* | libTAU*!* | Tau_*
      | libscorep*!* | SCOREP_* | libheaptrack*!* | memray::* | libasyncProfiler*!* | libToolsInjection*!*
      | libnvperf*!* | cali::* | tracy::* | *Profiler::* | *profiler::* | libigprof*!* | IgProf* | pprof::*
      | perf_signal_handler | libDatadog.Profiler*!* | Datadog.Profiler*!* | LibrariesInfoCache::* | libbytehound*!*
  # A profiler's wrappers pass the program's own calls through, and its faults with them.
  profiler-wrapper: '*gotcha* | libmonitor*!* | monitor_* | NSYS_OSRT_*'
  # Code that faults on behalf of its caller.
  faulting-runtime: $libc-module | $abort-call | libstdc++*!* | std::* | __gnu_cxx::* | __mem* | __str* | memcpy | memset
    | memmove | strlen | pthread_mutex_* | find | operator* | $exception-runtime | $allocator
  profiler-code: $profiler | libcupti*!*
  # All that runs inside one of these is the profiler's, whatever its name.
  sampler: CpuProfiler::prof_handler | ProfileHandler::SignalHandler | hpcrun_sample_callpath | hpcrun_generate_backtrace*
    | *perf_signal_handler | Profiler::recordSample | Tau_sampling_handle*
  allocation-tracker: memray::intercept::* | heaptrack_* | MALT::*::on*

rules:
  - id: profiler-self-lock
    title: A profiler waits for one of its own locks.
    cause: Its signal handler or interception hook needs a lock that the profiler already holds, on this thread or on
      one that waits for it. In a forked child, the holder may have stayed behind in the parent.
    advice: Run once without the profiler to confirm. Then upgrade it, or turn off the feature that these frames belong
      to, such as lock tracing, API interception or heap sampling.
    patience: 10s
    priority: 55
    references: https://github.com/ROCm/rocprofiler/issues/113
    match:
      any:
        - ... of $locking < $any-lock < ... of $locking < ... of ?? except lib*!* < $profiler except $profiler-wrapper as waiter
        - ... of $blocking < $sleep-call < $profiler as waiter < ... < $signal-frame < ... of $locking < $profiler
        - stack: ... of $locking < $any-lock < ... of $locking < $profiler as waiter
          owner: self
        - ... of $locking < $any-lock < ... except $allocator | $signal-frame < $sampler | $allocation-tracker as waiter
    evidence: "The lock is wanted by {folded waiter}"
    cases:
      - when: {owner: self}
        verdict: deadlock
        confidence: proved
      - when:
          any:
            - ... < $signal-frame < ... of $faulting-runtime | $locking | $unwinder < $profiler except $profiler-wrapper as outer
            - ... of $locking < $profiler except $locking | *Profiler::* as outer < ... < not $profiler | $locking < ... < same outer
        title: A profiler was entered again while it holds its own lock.
        confidence: likely
        evidence: "The same thread is already inside {outer}"
      - when: {in: $gperftools}
        advice: Upgrade gperftools, and do not run its CPU profiler together with heap sampling or profiling (unset
          TCMALLOC_SAMPLE_PARAMETER and HEAPPROFILE). TCMALLOC_STACKTRACE_METHOD picks another unwinder.
        references: https://github.com/gperftools/gperftools/issues/43
    examples:
      - stack: nanosleep < SpinLock::SlowLock < GetStackTrace < CpuProfiler::prof_handler < <signal> < GetStackTrace < grow
        confidence: likely
      - stack: __lll_lock_wait < _L_lock_941 < ?? < librocprofiler64.so!?? < libhsa-runtime64.so.1!?? < launch
        confidence: possible
      - stack: pthread_mutex_lock < rocprofiler::finish_client < tool_fini < rocprofiler::finish_client < exit
        confidence: likely
      - {stack: pthread_mutex_lock < QueryProfiler::Flush < run_operator < QueryProfiler::Flush, confidence: possible}
      - pthread_mutex_lock < std::unique_lock::lock < note_block < memray::intercept::calloc < grow
      - spinlock_lock < block_signals < hpcrun_generate_backtrace < <signal> < solve
    counterexamples:
      - pthread_cond_wait < roctracer::MemoryPool::reader_fun < start_thread
      - pthread_mutex_lock < omnitrace::component::pthread_mutex_gotcha::operator() < take_job
      - pthread_mutex_lock < libToolsInjection64.so!NSYS_OSRT_pthread_mutex_lock_1 < take_job
      - __lll_lock_wait_private < calloc < memray::intercept::calloc < grow
      - pthread_rwlock_wrlock < libcuda.so.1!?? < libkineto::CuptiActivityApi::enable

  - id: profiler-crash
    title: The program crashed inside a profiler.
    cause: The faulting frames are the profiler's, not the program's.
    advice: Run once without the profiler to confirm. Then upgrade it, or turn off the feature that these frames belong
      to, and send this stack to its authors.
    verdict: crashed
    confidence: likely
    priority: 68
    match:
      any:
        # Seen from a crash handler.
        - stack: ... < $signal-frame | __sigaction < ... of $faulting-runtime < $profiler-code except $profiler-wrapper as fault
          any:
            - fatal-signal: &faults [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT]
            - signal: *faults
            - $signal-frame
            - ... < $abort-call < ... < $signal-frame
        # The same, where the signal frame is just a nameless frame of the C library.
        - stack: ... of $profiler | $unwind-entry < $libc-nameless < ... of $faulting-runtime < $profiler except $profiler-wrapper as fault
          fatal-signal: *faults
        - {in: $sampler as fault, fatal-signal: [SIGSEGV, SIGBUS]}
        # No handler ran.
        - all:
            - any:
                - $profiler-code except $profiler-wrapper as fault
                - $faulting-runtime < ... of $faulting-runtime < $profiler-code except $profiler-wrapper as fault
            - any: [fatal-signal: *faults, ... of $libc-nameless < $abort-call]
          not:
            any: [... < $signal-frame, ... of $faulting-runtime < ... of $profiler < $profiler < $libc-nameless < not $libc-module]
        # A report may leave the signal out. People paste a stack that neither waits nor is a sample when it has crashed.
        - &signal-unknown
          stack: ... of $faulting-runtime < $profiler except $profiler-wrapper as fault
          source: text
          not: {any: [fatal-signal: *faults, in: $signal-frame | $abort-call | $any-wait | $sampler, other: {stack: ...}]}
    evidence: "The fault is in {fault}"
    cases:
      - when: *signal-unknown
        title: A thread has stopped in a profiler's own code, where it may have crashed.
        confidence: possible
      - when: {in: $allocator-inside < ... of $faulting-runtime < $profiler-code}
        cause: The profiler's call to the allocator failed, on a heap that the profiler or the program may have damaged.
        confidence: possible
      - when: {in: std::*Hashtable* | std::*map* < ... of $faulting-runtime < $omnitrace < ... < $rocm-profiler}
        cause: Omnitrace's critical tracing keeps a table of GPU operations that threads change without a lock.
        advice: Set OMNITRACE_CRITICAL_TRACE=OFF, or move to a release without critical tracing.
        references: https://github.com/ROCm/omnitrace/issues/315
      - when: {in: hpcrun_*metric* | gpu_metrics_attribute*}
        cause: hpcrun reads a metric table that was sized before all of its events had added their metrics.
        advice: Change the order of hpcrun's events, so that -e BLOCKTIME comes before -e gpu=nvidia, or drop
          BLOCKTIME.
        references: hpcrun(1)
    examples:
      - stack: <signal> < std::_Hashtable::_M_find_node < omnitrace::on_activity < roctracer::MemoryPool::reader_fun
        says: OMNITRACE_CRITICAL_TRACE=OFF
      - stack: libmonitor.so!?? < libpthread.so.0!?? < libhpcrun.so!hpcrun_metric_set_loc < libcupti.so!?? < solve
        fatal-signal: SIGSEGV
        says: BLOCKTIME
      - {stack: access_mem < _ULx86_64_step < CpuProfiler::prof_handler < <signal> < solve, fatal-signal: SIGSEGV}
      - raise < abort < __assert_fail < MALT::SimpleAllocator::malloc < grow_table
      - {stack: "libkineto::CuptiActivityProfiler::handleActivity < stop_trace", fatal-signal: SIGSEGV}
      - abort < std::terminate < __cxa_throw < std::__throw_out_of_range < roctracer::MemoryPool::flush
      - {stack: abort < malloc_printerr < _int_free < libkineto::RoctracerLogger::clear, confidence: possible}
      - {stack: std::_Hashtable::find < Tau_stop_timer < solve, confidence: possible}
    counterexamples:
      - {stack: abort < ... < omnitrace::run_main < _start, fatal-signal: SIGABRT}
      - {stack: malloc < omnitrace::component::malloc_gotcha::operator() < grow, fatal-signal: SIGSEGV}
      - {stack: "omnitrace::print_backtrace < <signal> < scale_rows < main", fatal-signal: SIGSEGV}
      - {stack: libmonitor.so!monitor_signal_handler < libpthread.so.0!?? < scale_rows < main, fatal-signal: SIGSEGV}
      - {stack: libomnitrace.so!?? < libc.so.6!?? < scale_rows < main, fatal-signal: SIGSEGV}
      - hpcrun_sample_callpath < <signal> < hpcrun_malloc < main

  - id: profiler-signal-storm
    title: A profiler's signals keep interrupting a system call.
    cause: Each sample makes the call start again, and the next sample arrives before it can finish.
    advice: Sample less often, or by another event. One ordinary sample looks the same, so take a second look before
      changing anything.
    verdict: spinning
    patience: 10s
    priority: 45
    references: [https://github.com/ROCm/roctracer/issues/22, signal(7)]
    match:
      - ... except $any-lock < $profiler < $signal-frame < ... of $blocking
      - open | open64 | openat* | __open* | __libc_open* | ioctl | __ioctl | connect | __libc_connect | clone | __clone*
        | arch_fork | _Fork | $fork-call as call
    evidence: "The call that restarts is {call}"
    cases:
      - when: {in: $hpctoolkit}
        advice: Give hpcrun a longer period, or another event such as -e CPUTIME. BLOCKTIME signals at every context
          switch, so a call that has to sleep, as in CUDA's start-up, may never finish.
    examples:
      - stack: monitor_signal_handler < <signal> < open64 < fopen < libcuda.so.1!?? < pick_device
        says: hpcrun
      - ProfileHandler::SignalHandler < <signal> < __libc_fork < run_child
    counterexamples:
      - monitor_signal_handler < <signal> < multiply < main
      - on_alarm < <signal> < open64 < main
