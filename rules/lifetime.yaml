# Hangs at the turning points of a process: loading, initialising, forking and exiting.
format: 1
sets:
  guard-call: __cxa_guard_acquire | __cxxabiv1::__cxa_guard_acquire
  loader-module: ld-linux*!* | ld-2.*!* | ld64.so*!*
  loader-call: dlopen* | __dlopen* | ___dlopen | dlmopen | _dl_open | dlclose | __dlclose | _dl_close | dlsym* | __dlsym | ___dlsym
    | dlvsym | dladdr* | __dladdr | _dl_addr | _dl_fini | __cxa_thread_atexit_impl | tls_get_addr_tail | __tls_get_addr*
    | _dl_allocate_tls* | $loader-module
  loading: dlopen* | __dlopen* | _dl_open | dl_open_worker* | _dl_catch_exception | _dl_catch_error | dlclose | _dl_close*
  constructor-runner: call_init* | _dl_init | _dl_init_internal | do_init_fini | _dl_call_fini | call_destructors
    | $static-initialiser
  static-initialiser: __do_global_ctors_aux | __static_initialization_and_destruction_* | _GLOBAL__sub_I_* | __cxx_global_var_init*
  # Frames that only a forked child has.
  forked-child: py:popen_fork.py!_launch | py:forkserver.py!_serve_one | child_exec | childProcess | PyOS_AfterFork*
    | py:multiprocessing/forking.py!__init__ | *atfork_child* | *postfork_child* | *child_after_fork* | *after_fork_child*
    | py:arbiter.py!spawn_worker
  # Functions that fork, and run on in the child.
  forking-name: '*fork* | *Fork* | *spawn_child* | daemonize* | *child_main | *ChildMain | child_process* | run_child'
  not-forking: $fork-call | __kmp* | *ForkJoin* | *fork_join* | *prefork* | __malloc_fork_* | *_atfork | py:*
  before-fork: __malloc_fork_lock_parent | ptmalloc_lock_all | __register_atfork | *malloc_prefork
  python-locker: py:logging/__init__.py!acquire | py:logging/__init__.py!_acquireLock | py:logging/__init__.py!flush
    | py:logging/__init__.py!emit | py:threading.py!__enter__ | py:*importlib._bootstrap*!acquire
    | py:multiprocessing/util.py!_flush_std_streams
  gomp-barrier: gomp_*barrier_wait* | gomp_team_end | gomp_team_start | GOMP_barrier | GOMP_parallel_end | libgomp*!*
  gomp-waiting: $blocking | do_wait | do_spin | cpu_relax
  exit-call: exit | __run_exit_handlers | __cxa_finalize | _dl_fini | __call_tls_dtors | __do_global_dtors_aux | __libc_exit_fini
    | __tcf_* | __nptl_deallocate_tsd

rules:
  - id: static-init-wait
    title: A thread waits for a C++ static to be initialised.
    cause: The first thread to reach a function-local static runs its initialiser while all others wait. It hangs if
      the initialiser needs something that a waiter holds.
    advice: See what the initialiser waits for, and do not hold that when reaching the static. Or initialise it before
      the threads start.
    patience: 10s
    priority: 65
    references: https://github.com/pybind/pybind11/pull/4877
    match:
      any:
        # It calls nothing of the program's, so whatever lies inside it is the wait.
        - stack: ... except $signal-frame | $abort-call | $throw-call < $guard-call
          not: {wait: none}
        - wait: static-init
    evidence: []
    cases:
      - when: {owner: self}
        title: The initialiser of a C++ static needs that same static.
        advice: Break the recursion, so that nothing which the initialiser calls asks for the static.
        verdict: deadlock
        confidence: proved
      - when: ... < $guard-call < not $guard-call as user < ... < not $guard-call < same user
        evidence: "{user} is further out on the same stack, so it may be waiting for itself"
        patience: 2s
      - when:
          owner: {stack: ...}
        evidence: "It is being initialised by {other}"
      - when: {stack: "file:*.java"}
        title: A thread waits for a Java class to be initialised.
        cause: The first thread to use a class runs its static initialiser while all others wait. Two initialisers that use
          each other's class deadlock, and the JVM does not report that.
        advice: Break the cycle between the initialisers, or load these classes on one thread at start-up.
      - when:
          other: ... of $any-wait | $cpython < $gil-call
        cause: The initialiser of a function-local static wants Python's GIL, while a thread that holds the GIL waits
          for the static.
        advice: Release the GIL before reaching the static and take it again inside the initialiser, as pybind11's
          gil_safe_call_once_and_store does.
    examples:
      - syscall < __cxa_guard_acquire < Registry::instance < serve
      - pthread_cond_wait < wait < acquire < __cxa_guard_acquire < Registry::instance
      - ... < __cxa_guard_acquire < Registry::instance
      - stack: syscall < __cxa_guard_acquire < lookup_api < _PyEval_EvalFrameDefault
        other: pthread_cond_timedwait < take_gil < PyEval_RestoreThread < import_module < lookup_api
        says: Release the GIL
    counterexamples:
      - read < Registry::Registry < Registry::instance < serve
      - raise < abort < std::terminate < __cxa_throw < __cxa_guard_acquire < Registry::instance

  - id: loader-lock-constructor
    title: A library's constructor holds the loader's lock, which another thread needs.
    cause: dlopen runs constructors with the dynamic loader's lock held. Other threads need that lock for dlopen, dlsym,
      dladdr and some thread-local variables, so a constructor that waits for one of them never returns.
    advice: Do not join threads, wait for them or take their locks in a constructor. Move that work to an init function
      that is called after dlopen, or to first use.
    patience: 10s
    priority: 70
    references: [https://github.com/apache/trafficserver/issues/10129, https://github.com/gperftools/gperftools/pull/1080]
    match:
      any:
        - any:
            - ... of $blocking < $lock-call < ... of $locking < $loader-call
            - wait: loader-lock
          other: &in-constructor
            any:
              - in: not $libc-module | $constructor-runner < $constructor-runner
              - in: not $libc-module | $allocator | $loading < $loader-module < ... < $loading
              - in: $static-initialiser
              - in: __cxa_finalize | __do_global_dtors_aux < ... < $loading
            not: ... of $locking < $loader-call
        # A report may show only the thread that loads.
        - all:
            - *in-constructor
            - ... of $blocking < $join-call | $condition-call | $semaphore-call | $future-call | $lock-call | $sleep-call
            - any: [in: $loading, not: {in: _dl_start_user | $stack-root}]
          source: text
          not:
            any: [other: ... of $locking < $loader-call, ... of $any-wait < $guard-call]
        # Or only the thread that waits, in a call that few expect to need the lock.
        - &holder-unseen
          stack: ... of $locking < $locking < __cxa_thread_atexit_impl | tls_get_addr_tail
          source: text
          not: {other: {stack: ...}}
    evidence: []
    cases:
      - when: *holder-unseen
        title: A thread waits for the loader's lock, which a library's constructor may hold.
      - when: {source: text, not: {other: ... of $locking < $loader-call}}
        priority: 46
      - when:
          other:
            all:
              - *in-constructor
              - any: [{wait: join}, ... of $blocking < $join-call]
        confidence: likely
    examples:
      - stack: __lll_lock_wait < pthread_mutex_lock < _dl_addr < name_frames < start_thread
        other: calibrate < Meter::Meter < call_init < _dl_init < dl_open_worker < _dl_open < dlopen
        confidence: possible
      - stack: libc.so.6!?? < pthread_mutex_lock < ld-linux-x86-64.so.2!?? < libc.so.6!dlopen < find_driver
        other:
          stack: libc.so.6!?? < libcodec.so!codec_setup < ld-linux-x86-64.so.2!?? < libc.so.6!dlopen < main
          wait: join
        confidence: likely
      - stack: pthread_mutex_lock < _dl_open < __libc_dlopen_mode < pthread_exit
        other: pthread_join < Pool::~Pool < __cxa_finalize < _dl_close_worker < dlclose
        confidence: likely
      - pthread_join < codec_setup < call_init < _dl_init < _dl_open
      - pthread_mutex_lock < add_codec < _GLOBAL__sub_I_codec.cpp < call_init
      - {stack: pthread_mutex_lock < __cxa_thread_atexit_impl < worker, says: may hold}
    counterexamples:
      - read < codec_setup < call_init < _dl_init < _dl_open
      - pthread_join < codec_setup < call_init < _dl_init < _dl_start_user
      - stack: pthread_mutex_lock < _dl_open < dlopen < find_driver
        other: read < _dl_map_object < dl_open_worker < _dl_open < dlopen

  - id: lock-held-across-fork
    title: A forked child waits for a lock that was held when it was forked.
    cause: fork copies memory but only the calling thread. A lock that another thread held at that moment stays locked
      in the child, where nobody can release it.
    advice: Start children with posix_spawn, or call exec straight after fork. Otherwise fork before any thread starts,
      or take and release the lock in pthread_atfork handlers.
    patience: 5s
    priority: 64
    references: [fork(2), pthread_atfork(3), https://github.com/gperftools/gperftools/issues/178]
    match:
      any:
        - inherited: true
        - &alone-in-child
          forked: true
          owner: unknown
          timed: false
          shared: false
          source: [live, core]
          any:
            - wait: [mutex, rwlock-read, rwlock-write, once, static-init, stdio-lock, malloc-lock, loader-lock, libc-lock, python-lock]
            - {wait: futex, stack: "... of $locking < $any-lock"}
          not:
            any: [{other: {stack: ...}}, {in: $signal-frame}]
        - source: text
          stack: ... of $locking | py:threading.py!acquire < $any-lock | $python-locker < ... < $forked-child
          not:
            other: {in: $forked-child | $cpython | py:*}
        - source: text
          stack: ... of $locking < $any-lock < ... except $fork-call | $signal-frame < $forking-name except $not-forking as forker
          not:
            any: [{other: {stack: ...}}, {in: $fork-call | $signal-frame}]
        - &called-child
          source: text
          forked: true
          any: [... of $locking < $any-lock, wait: lock]
          not:
            any: [{other: {stack: ...}}, {in: $signal-frame}]
        # These locks are held only for moments, and a child's stack seldom shows the fork.
        - &lone-main
          source: text
          any: [$any-wait]
          stack: ... of $locking | $semaphore-call | PyThread_acquire_lock* < $private-lock | _enter_buffered_busy
            | $allocator-inside < ... < main
          not:
            any: [{other: {stack: ...}}, {in: $fork-call | $signal-frame | $forked-child | $forking-name}]
    evidence: "By its name, {forker} forks, and the dump shows no other thread: check whether this is the child"
    cases:
      - when: {inherited: true, owner: gone}
        verdict: deadlock
        confidence: proved
      - when: *alone-in-child
        confidence: likely
        evidence: The process has not called exec since fork, and has no other thread that could hold the lock
      - when: *called-child
        evidence: The text calls this process a child, and shows no other thread that could hold the lock
      - when: *lone-main
        title: The main thread waits for a runtime lock, which a forked child may have inherited.
        evidence: "The dump shows no other thread: if the process has some, look for the holder among them"
        priority: 20
      - when: {in: $forked-child as fork, source: text}
        evidence: "{fork} shows that this is a forked child"
      - when: {in: "py:* | _PyEval_EvalFrame*"}
        advice: Use multiprocessing's "spawn" or "forkserver" start method (multiprocessing_context for a DataLoader),
          or fork before any thread starts. os.register_at_fork can renew your own locks.
    examples:
      - {stack: pthread_mutex_lock < log_line < serve, wait: mutex, owner: gone, forked: true, inherited: true, confidence: proved}
      - {stack: __lll_lock_wait_private < localtime_r < serve, wait: libc-lock, forked: true, confidence: likely}
      - stack: py:logging/__init__.py!acquire < py:job.py!work < py:multiprocessing/popen_fork.py!_launch
        confidence: possible
        says: spawn
      - py:multiprocessing/util.py!_flush_std_streams < py:multiprocessing/popen_fork.py!_launch
      - {stack: __lll_lock_wait_private < localtime_r < log_line < fork_worker < main, confidence: possible, says: fork_worker}
      - {stack: __lll_lock_wait_private < __tz_convert < log_line < main, confidence: possible, says: may have inherited}
      - pthread_mutex_lock < je_malloc_mutex_lock_slow < free < main
      - py:logging/__init__.py!emit < py:gunicorn/arbiter.py!spawn_worker
    counterexamples:
      - {stack: pthread_mutex_lock < log_line < fork_worker < main, other: write < log_line < serve}
      - pthread_mutex_lock < solve < __kmp_fork_call < main
      - __lll_lock_wait_private < __tz_convert < log_line < start_thread
      - _int_malloc < malloc < main
      - {stack: pthread_mutex_lock < log_line < serve, wait: mutex, owner: gone}
      - {stack: pthread_mutex_lock < log_line < serve, wait: mutex, forked: true, shared: true}
      - {stack: __lll_lock_wait_private < localtime_r < serve, wait: libc-lock, forked: true, other: localtime_r < serve}

  - id: fork-handler-lock
    title: fork waits for a lock.
    cause: Before it copies the process, fork runs the pthread_atfork handlers and takes the locks of malloc and stdio.
      It hangs if a holder is stuck, or takes those locks in another order.
    advice: Use posix_spawn or vfork, which take none of these locks. Otherwise find the holder among the other threads,
      and keep it from blocking with the lock held.
    patience: 5s
    priority: 52
    references: [pthread_atfork(3), posix_spawn(3)]
    match:
      stack: ... except $signal-frame < $fork-call | $before-fork
      any:
        - ... of $locking < $any-lock | $join-call | $condition-call
        - wait: [lock, join]
        - {stack: $blocking, source: text, not: {in: _Fork | arch_fork}}
    evidence: []
    cases:
      - when: ... of $any-wait < not $any-wait | $fork-call as handler < ... < $fork-call
        evidence: "It waits in {folded handler}"
      - when: {owner: self}
        verdict: deadlock
        confidence: proved
      - when:
          owner: {stack: ...}
        evidence: "The lock is held by {other}"
    examples:
      - __lll_lock_wait_private < _IO_list_lock < __libc_fork < run_tool
      - pthread_mutex_lock < lock_cache < __run_prefork_handlers < fork < run_tool
      - __lll_lock_wait_private < __malloc_fork_lock_parent
      - libc.so.6!?? < libc.so.6!?? < stop_pool < libc.so.6!?? < libc.so.6!fork < run_tool
      - {stack: libc.so.6!?? < libc.so.6!fork < run_tool, wait: libc-lock}
    counterexamples:
      - arch_fork < __libc_fork < run_tool
      - __lll_lock_wait_private < malloc < on_child < <signal> < fork < run_tool

  - id: openmp-after-fork
    title: A forked child waits for OpenMP threads that it does not have.
    cause: The parent used GNU OpenMP before it forked. libgomp in the child still counts on the parent's pool of
      threads, so the first parallel region waits for them for ever.
    advice: Start workers with spawn or exec instead of fork, or keep OpenMP out of the parent until it has forked.
      OMP_NUM_THREADS=1 avoids the pool altogether.
    priority: 75
    references: fork(2)
    match:
      stack: ... of $gomp-waiting < $gomp-barrier
      all:
        - any:
            - ... < $gomp-barrier < ... < not $gomp-barrier | $libc-module | gomp_* | GOMP_* | start_thread | clone* | __clone*
                | thread_start
            - in: GOMP_parallel* | gomp_team_start | gomp_team_end
        - any: [{forked: true, wait: [futex, barrier]}, source: text]
      not:
        any:
          - in: gomp_thread_start
          - in: libgomp*!?? < start_thread
          - other: {in: gomp_thread_start | libgomp*!*}
    evidence: It waits at a barrier, and no thread of the pool is in sight
    cases:
      - when:
          any: [{forked: true, source: [live, core]}, {in: $forked-child}]
        confidence: likely
      - when: {source: text}
        evidence: "A dump does not say whether this is a forked child, or has other threads: check both"
    examples:
      - {stack: libgomp.so.1!?? < libgomp.so.1!GOMP_parallel < blur < main, wait: futex, forked: true, confidence: likely}
      - {stack: futex_wait < do_wait < gomp_team_barrier_wait_end < gomp_team_end < blur < main, confidence: possible}
    counterexamples:
      - futex_wait < do_wait < gomp_barrier_wait_end < gomp_thread_start < start_thread < clone
      - {stack: libgomp.so.1!?? < libgomp.so.1!GOMP_parallel < blur < main, wait: futex}
      - stack: libgomp.so.1!?? < libgomp.so.1!GOMP_parallel < blur < main
        wait: futex
        forked: true
        other: blur._omp_fn.0 < libgomp.so.1!?? < libc.so.6!??

  - id: cond-destroy-waiters
    title: A condition variable is being destroyed while a thread still waits on it.
    cause: Since glibc 2.25, pthread_cond_destroy waits for every waiter to leave, and nothing wakes them. It often
      happens at exit, in the destructor of a static whose worker thread still runs.
    advice: Before destroying it, set a stop flag, broadcast, and join the waiting threads. Or never destroy the object.
    confidence: likely
    priority: 66
    references: [https://github.com/facebook/rocksdb/pull/11351, pthread_cond_destroy(3p)]
    match:
      any:
        - ... of $blocking < pthread_cond_destroy
        - $blocking < ... of $blocking < std::condition_variable::~condition_variable
        - {wait: condition, destroying: true}
      not: {wait: none}
    evidence: []
    cases:
      - when:
          other:
            any: [{wait: condition}, ... of $blocking < $condition-call]
        evidence: "Still waiting on a condition variable: {other}"
      - when: {forked: true, not: {other: {stack: ...}}}
        cause: The condition variable had waiters when the process forked. They do not exist in the child, but
          pthread_cond_destroy waits for them to leave.
        advice: End forked children with _exit, which runs no destructors, or start them with posix_spawn.
    examples:
      - stack: futex_wait < __pthread_cond_destroy < Mailer::~Mailer < __run_exit_handlers < exit
        other: pthread_cond_wait < Mailer::deliver
        says: Mailer::deliver
      - futex_wait < __condvar_quiesce_and_switch_g1 < pthread_cond_destroy < shut_down
      - libc.so.6!pthread_cond_destroy < std::condition_variable::~condition_variable < shut_down
    counterexamples:
      - futex_wait < pthread_cond_wait < Mailer::deliver

  - id: destructor-join
    title: A destructor or exit handler waits for a thread to end.
    cause: The thread may never have been told to stop, or may be blocked where it cannot notice.
    advice: Stop the thread before joining it. Set its flag, then wake it by a broadcast or by closing what it reads,
      and hold no lock that it needs.
    patience: 1m
    priority: 40
    references: pthread_join(3)
    match:
      any:
        - ... of $blocking | $condition-call | *::waitImpl | *::joinImpl < $join-call
        - wait: join
        # pthread_join jumps to a function that has no name.
        - {stack: $libc-nameless < ... of $libc-nameless < $libc-nameless < not $libc-module | $any-wait, source: text}
      in: '*::~* | ~* | *_dealloc | *::drop | *::_M_dispose | $exit-call | core::ptr::drop_in_place* except std::*::~* as destructor'
      not: {in: "py:threading.py!*"}
    evidence: "The join is under {folded destructor}"
    cases:
      - when: {owner: self}
        title: A thread is joining itself in a destructor.
        advice: The last reference to the object was dropped on its own thread. Detach in that case, or destroy the
          object from another thread.
      - when:
          owner: {stack: ...}
        evidence: "That thread waits for {wait of other}"
    examples:
      - pthread_cond_wait < QWaitCondition::wait < QThread::wait < Scanner::~Scanner
      - pthread_clockjoin_ex < std::thread::join < Uplink::stop < Uplink::~Uplink < main
      - stack: libc.so.6!?? < stop_logger < libc.so.6!?? < libc.so.6!exit
        wait: join
        owner: {stack: read < logger_loop}
        says: under exit
      - pthread_join < stop < ~Uplink
      - std::thread::join < std::_Sp_counted_ptr_inplace::_M_dispose < main
      - pthread_join < std::thread::JoinHandle::join < net::Uplink::drop < app::main
      - libc.so.6!?? < libc.so.6!?? < stop_logger < libc.so.6!?? < libc.so.6!exit
    counterexamples:
      - pthread_join < std::thread::join < main
      - pthread_join < std::thread::join < std::jthread::~jthread < main
