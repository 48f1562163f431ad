# Code that is entered again, on one thread, while it holds a lock.
format: 1
sets:
  allocator-entry:
    - malloc | calloc | realloc | reallocarray | free | cfree | memalign | posix_memalign | aligned_alloc | valloc
      | __libc_malloc* | __libc_calloc* | __libc_realloc | __libc_free | __libc_memalign | __posix_memalign | malloc_trim
      | __malloc_trim | tc_*alloc* | tc_new* | tc_delete* | tc_*free* | tc_*memalign | je_malloc | je_calloc | je_free
      | operator new* | operator delete*
  # Frames that only run with the allocator under way, so that a call from them to an entry point is a re-entry.
  allocator-inside:
    - _int_malloc | _int_free* | _int_realloc | _int_memalign | malloc_consolidate | sysmalloc | sYSMALLOc | systrim | mtrim
      | unlink_chunk* | arena_get2 | arena_get_retry | get_free_list | reused_arena | malloc_printerr | __malloc_assert
      | malloc_atfork | free_atfork | ptmalloc_* | __malloc_fork_* | __malloc_arena_thread_freeres | tcache_thread_shutdown
      | __default_morecore | __glibc_morecore | new_heap | grow_heap | heap_trim
      | __libc_malloc* | __libc_calloc* | __libc_realloc | __libc_free | libc.so*!*alloc | libc.so*!*free
    - je_arena_* | je_tcache_* | je_extent_* | je_chunk_* | je_prof_* | je_tsd_* | je_malloc_* | _rjem_je_* | malloc_mutex_*
      | malloc_init* | imalloc* | ifree | isfree | tcache_bin_flush* | prof_backtrace* | tcmalloc::* | TCMalloc_*
      | je_pages_* | je_base_* | _mi_malloc_generic | _mi_os_* | mi_segment* | mi_heap_* | mi_thread_init | snmalloc::*
  allocator: $allocator-entry | $allocator-inside | je_* | _rjem_* | libjemalloc*!* | libtcmalloc*!* | libmimalloc*!*
    | libsystem_malloc*!*
    | do_malloc* | do_free* | (anonymous namespace)::do_malloc* | (anonymous namespace)::do_free* | DoSampledAllocation
    | tsd_* | tcache_* | ialloc* | idalloc* | arena_tcache_* | arena_bin_* | arena_malloc* | arena_dalloc* | mi_malloc* | *Heap::malloc
  allocator-start: malloc_init* | ptmalloc_init | *ThreadCache::InitModule | tcmalloc::ThreadCachePtr::*GetSlow
  # What allocators and their hooks call, that allocates in turn.
  allocating-call: dlsym | __dlsym | dlvsym | dlopen | __dlopen | _dlerror_run | __libc_dlopen_mode | $unwind-entry
    | __tls_get_addr | pthread_setspecific | pthread_create | __register_atfork | __cxa_atexit | __cxa_thread_atexit_impl
    | fopen* | _IO_new_fopen | __fopen_internal | opendir | backtrace_symbols | strerror* | perror | __dcigettext | syslog | qsort*
    | __assert_fail | __cxa_allocate_exception | __cxa_throw | mmap | mmap64 | munmap | sbrk | madvise | getenv | sysconf
  # MPI libraries watch the allocator, to keep their caches of registered memory right.
  memory-hook: opal_mem_hooks_* | ucm_event_dispatch | ucm_event_enter* | ofi_intercept_handler | ucm_sbrk | ucm_brk
    | ucm_mmap | ucm_munmap | ucm_madvise | ucm_override_*

  time-zone-call: __tz_convert | tzset | __tzset | localtime* | __localtime* | gmtime* | __gmtime* | mktime | __mktime*
    | timegm | ctime* | strftime* | __strftime*
  libc-locker:
    - $time-zone-call | syslog | vsyslog | __syslog* | __vsyslog* | openlog | closelog
    - _IO_* | printf | fprintf | vfprintf | vprintf | __printf* | __fprintf* | __vfprintf* | buffered_vfprintf | puts | fputs
      | fputc | putc | putchar | fwrite | fflush | fopen* | fclose | fgets | flockfile | perror | __lockfile
    - exit | __run_exit_handlers | __cxa_finalize | __cxa_atexit | __internal_atexit | __new_exitfn | setenv
      | __add_to_environ | unsetenv | random | __random | rand | setlocale | __dcigettext | getpw* | getgr* | __gconv_*

  once-call: pthread_once* | call_once | std::*call_once | __gthread_once | absl::*CallOnceImpl | absl::*call_once
    | std::*::Once::call* | std::*::OnceLock::* | google::protobuf::*GoogleOnceInit* | g_once_impl | g_once_init_enter
    | CRYPTO_THREAD_run_once | uv_once | gpr_once_init | *::call_once | *::__call_once

  terminate-call: std::terminate | std::__terminate | __cxxabiv1::__terminate | __cxa_call_terminate
    | __cxxabiv1::__cxa_call_terminate | __clang_call_terminate
  # A stripped libstdc++ shows its way into terminate as nameless frames, or by the nearest exports.
  hidden-terminate: libstdc++*!?? | libc++abi*!?? | std::rethrow_exception | __cxa_free_dependent_exception
  personality: __gxx_personality_v0 | __cxxabiv1::__gxx_personality_v0
  throw-call: __cxa_throw | __cxxabiv1::__cxa_throw | __cxa_rethrow | __cxxabiv1::__cxa_rethrow
  exception-runtime: $terminate-call | $hidden-terminate | $personality | $throw-call | $unwinder | std::__throw_*
    | __cxxabiv1::*

rules:
  - id: allocator-reentry
    title: The allocator was called again from inside itself.
    cause: The outer call holds one of the allocator's locks, and something that it called, or a hook, needs the same
      lock to allocate.
    advice: Keep allocation out of malloc hooks and the allocator's start-up. Call dlsym and backtrace once at program
      start, since their first use allocates, and guard hooks with a thread-local flag.
    patience: 1s
    priority: 80
    references: [signal-safety(7), https://github.com/KjellKod/g3log/issues/324, https://github.com/jemalloc/jemalloc/issues/2505]
    match:
      any:
        - all:
            - any:
                - ... of $locking < $locking < $allocator
                - ... of $locking < $private-lock < ... of $locking | ?? < $allocator
                - ... of $locking < $private-lock < ... of $libc-nameless < fopen* | strdup | __strdup < ... < $signal-frame < $allocator
                - wait: malloc-lock
            - any:
                - in: $signal-frame
                - ... < $allocator-entry < ... < not $allocator | $libc-nameless < ... < $allocator-inside | $fork-call
                - ... < $allocator < ... < $allocating-call < ... < $allocator
                - source: text
                  stack: &nameless-signal ... < $allocator < ... < not $allocator | $libc-module < $maybe-signal-frame
                    < ... < $allocator
                - &outer-frames-missing
                  source: text
                  in: $handler-name | $allocator-start | $unwind-entry | backtrace_symbols | dlsym | __dlsym | __libc_dlopen_mode as hint
                  not:
                    any:
                      - in: $stack-root | $signal-frame
                      - *nameless-signal
                      - ... < $allocator-entry < ... < not $allocator | $libc-nameless < ... < $allocator
        - $locking < ... of $locking < $fork-call < ... < $signal-frame | $maybe-signal-frame < ... < $allocator
        - ... of $locking < $any-lock < ... < $memory-hook < ... < $allocator-entry < ... < *_mr_cache_* | *rcache_*
      not: {wait: none}
    evidence: []
    cases:
      - when: {owner: self}
        verdict: deadlock
        confidence: proved
      - when: *outer-frames-missing
        title: A thread waits for the allocator's lock, which it may hold itself.
        evidence: "The outer frames are missing, but {hint} is a common way back into the allocator"
        priority: 48
      - when: {in: $signal-frame}
        title: A signal handler waits for the allocator's lock.
        cause: The signal arrived inside malloc, free or fork, with the lock held. The handler allocates, and the
          interrupted call cannot go on until the handler returns.
        advice: Call only async-signal-safe functions in the handler, which rules out malloc, printf, syslog and exit.
          Set a flag or write to a pipe, and do the work outside. If it needs backtrace, call that once at start-up.
      - when:
          any:
            - ... < $signal-frame < ... < $allocator | $fork-call
            - ... < $allocator-entry < ... < not $allocator | $libc-nameless < ... < $allocator-inside except *MallocExtension*
        confidence: likely
      - when:
          any:
            - ... < $signal-frame < ... < $allocator | $fork-call as outer
            - ... < $allocator-entry < ... < not $allocator | $libc-nameless < ... < $allocator-inside as outer
          owner: unknown
        evidence: "The same thread is already inside {outer}"
      - when:
          stack: ... < $signal-frame < $libc-nameless
          wait: malloc-lock
        confidence: likely
      - when: ... < $allocator < ... < $allocating-call as route < ... < $allocator
        evidence: "It came back in through {stack of route}"
      - when: ... < $allocator-entry < ... < $memory-hook as route < ... of $libc-module except $allocator < $allocator-inside
        cause: The allocator holds its lock while it gets memory from the kernel. A library has hooked that call, and the
          hook allocates.
        evidence: "The hook is {route}"
      - when: {in: je_* | _rjem_* | libjemalloc*!* | file:jemalloc/*}
        evidence: The allocator is jemalloc
      - when: {in: tcmalloc::* | libtcmalloc*!* | tc_*alloc*}
        evidence: The allocator is tcmalloc
    examples:
      - stack: __lll_lock_wait_private < __libc_malloc < format_line < on_usr1 < <signal> < _int_free < drop_rows < main
        confidence: likely
        says: async-signal-safe
      - stack: libc.so.6!?? < libc.so.6!calloc < on_alarm < <signal> < libc.so.6!?? < libc.so.6!realloc < grow
        confidence: likely
      - stack: pthread_mutex_lock < je_malloc_mutex_lock_slow < malloc < _dlerror_run < dlsym < find_hooks < malloc_init_hard
        confidence: likely
      - __lll_lock_wait_private < libc.so.6!malloc < on_alarm < libc.so.6!?? < libc.so.6!?? < libc.so.6!free < drop_rows
      - __lll_lock_wait_private < _int_free < on_alarm < libc.so.6!?? < _int_malloc < main
      - __lll_lock_wait_private < __libc_fork < on_segv < <signal> < _int_malloc < malloc
      - {stack: libc.so.6!?? < on_alarm < <signal> < libc.so.6!?? < drop_rows, wait: malloc-lock, confidence: likely}
      - {stack: __lll_lock_wait_private < malloc < format_line < on_sigterm, confidence: possible, says: outer frames are missing}
      - {stack: pthread_mutex_lock < malloc_mutex_lock_slow < malloc_init_hard < calloc, confidence: possible}
      - stack: SpinLock::SlowLock < tcmalloc::CentralFreeList::Populate < __fopen_internal < strerror < tcmalloc::PageHeap::GrowHeap
        says: came back in through
      - {stack: __lll_lock_wait_private < malloc < note_range < ucm_mmap < new_heap, confidence: likely, says: The hook is ucm_mmap}
      - pthread_mutex_lock < forget_region < opal_mem_hooks_release_hook < madvise < free < ofi_mr_cache_search
    counterexamples:
      - __lll_lock_wait_private < malloc < backtrace_symbols < log_stack < main
      - pthread_mutex_lock < je_tcache_bin_flush_small < free < tsd_cleanup < je_tsd_cleanup
      - __lll_lock_wait_private < __libc_malloc < operator new < grow < main
      - <signal> < __lll_lock_wait_private < __libc_malloc < grow
      - __lll_lock_wait_private < __libc_malloc < count_allocation < malloc < grow
      - SpinLock::SlowLock < Lock < tcmalloc::CentralFreeList::RemoveRange < Allocate < do_malloc < tc_new < grow
      - pthread_mutex_lock < je_malloc_mutex_prefork < __libc_fork < spawn

  - id: allocator-recursion
    title: The allocator calls itself without end.
    cause: It uses something that allocates on first use, such as thread-local storage or dlsym. That calls the allocator,
      which needs the same thing again.
    advice: Build the allocator or its hook with -ftls-model=initial-exec and preload it instead of opening it later.
      Serve calls that arrive during dlsym from a static buffer.
    verdict: spinning
    priority: 79
    match:
      source: text
      any:
        - ... < $allocator-entry < ... except $signal-frame < $allocating-call as route < ... except $signal-frame
          < $allocator-entry < ... except $signal-frame < same route < ... < $allocator-entry
        # Thread-local storage is set up once, so one round is enough.
        - ... of $allocator | mi_* | _mi_* < $allocator < ... of $plumbing < __tls_get_addr | __emutls_get_address as route
          < ... except $signal-frame < $allocator-inside
    evidence: "Each round goes through {route}"
    examples:
      - malloc < _dl_resize_dtv < __tls_get_addr < malloc < _dl_resize_dtv < __tls_get_addr < malloc < main
      - calloc < _dlerror_run < dlsym < calloc < _dlerror_run < dlsym < calloc
      - mi_malloc < __emutls_get_address < mi_thread_init < _mi_malloc_generic
    counterexamples:
      - malloc < __tls_get_addr < count_request < main
      - calloc < _dlerror_run < dlsym < malloc < main
      - malloc < dlopen < plugin_init < dlopen < main

  - id: heap-corruption
    title: malloc found the heap corrupt, and hung while reporting it.
    cause: An earlier overflow, double free or use after free damaged the heap. malloc noticed with its lock held, and
      the error report or a SIGABRT handler then needed that lock. The hang is only a symptom.
    advice: Find the bad write, which may be far from this stack. Rebuild with -fsanitize=address, or run under
      Valgrind.
    verdict: crashed
    confidence: likely
    priority: 88
    references: [https://github.com/eclipse-openj9/openj9/issues/17208, mallopt(3)]
    match:
      any:
        - stack: ... of $any-wait < $any-wait | $once-call
          any:
            - ... < malloc_printerr | __malloc_assert as report < ... except malloc_printerr | __malloc_assert < <end>
            - in: abort | __libc_message* | backtrace as report < ... of $libc-nameless < $libc-nameless < $allocator-entry
            - in: abort | __libc_message* as report < ... of $libc-nameless | __libc_message* < _int_* | malloc_consolidate
                | $allocator-entry
            # Where the C library has no names inside, or the outer frames are missing.
            - all:
                - ... of $locking < $allocator
                - any:
                    - in: abort as report < $libc-nameless < $libc-nameless < $libc-nameless
                    - log: ["*double free or corruption*", "*corrupted *", "*malloc(): *", "*free(): *"]
                      in: $signal-frame | $handler-name | backtrace
          not: ... of $blocking < $abort-call
        # Without any names: malloc aborted with its lock held.
        - {wait: malloc-lock, owner: self, signal: SIGABRT}
    evidence: "malloc noticed the damage in a call from {caller of report}"
    cases:
      - when: {owner: self}
        verdict: deadlock
        confidence: proved
    examples:
      - pthread_once < backtrace < __libc_message < malloc_printerr < _int_malloc < malloc < _dl_open < pthread_once
        < backtrace < __libc_message < malloc_printerr < _int_free < close_table
      - stack: __lll_lock_wait_private < malloc < on_abort < <signal> < raise < abort < libc.so.6!?? < libc.so.6!?? < free
          < close_table
        says: close_table
      - {stack: "app!?? < <signal> < app!??", wait: malloc-lock, owner: self, signal: SIGABRT}
      - libc.so.6!?? < malloc < on_abort < <signal> < raise < abort < libc.so.6!?? < libc.so.6!?? < libc.so.6!?? < close_table
      - {stack: __lll_lock_wait_private < calloc < print_trace < crash_handler, log: "free(): invalid next size (normal)"}
    counterexamples:
      - libc.so.6!?? < raise < abort < __libc_message < malloc_printerr < _int_free < close_table
      - __lll_lock_wait_private < _int_free < close_table
      - libc.so.6!?? < malloc < on_abort < <signal> < raise < abort < libc.so.6!?? < __assert_fail < close_table

  - id: signal-handler-libc-lock
    title: A signal handler waits for a lock inside the C library.
    cause: Time conversion, stdio, syslog and exit take locks. The handler called one of them, probably while the code
      that it interrupted holds the same lock.
    advice: Have the handler set a volatile sig_atomic_t flag or write to a pipe, and do the rest outside. Print with
      write and leave with _exit.
    patience: 1s
    priority: 74
    references: signal-safety(7)
    match:
      any:
        - ... of $blocking | $lock-call < $blocking | $lock-call < $libc-locker as call < ... < $signal-frame
        # The lock's frames, or the signal frame, may have been trimmed away.
        - stack: ... of $blocking | $lock-call < $blocking | $lock-call < $libc-locker as call < ... < $handler-name
          source: text
          not: {in: $stack-root}
        - ... of $blocking < __tz_convert as call < ... < not $time-zone-call | $blocking < ... < __tz_convert
        # Only the C library takes its private lock, so the caller's name does not matter.
        - ... of $blocking < $private-lock < ... < $signal-frame
        - source: text
          stack: ... of $blocking | $lock-call < $blocking | $lock-call < $libc-locker as call
          any:
            - in: $handler-name < $maybe-signal-frame < ... < not $libc-module | $stack-root
            - in: not $libc-module | $libc-locker < $maybe-signal-frame < ... of $libc-module < $libc-locker except $exit-call
        # localtime and its kin jump to a function that has no name.
        - stack: $libc-nameless < ... of $libc-nameless < $libc-nameless < not $libc-module < ... < $signal-frame < $libc-module
          source: text
        - wait: [libc-lock, stdio-lock]
          in: $signal-frame
      wait: [lock, futex, unknown]
      not: ... of $locking | ?? < $allocator | $fork-call
    evidence: "The handler called {call}"
    cases:
      - when: {owner: self}
        verdict: deadlock
        confidence: proved
      - when: ... of $blocking < __tz_convert < ... < $signal-frame < not $locking | __tz_convert < ... < __tz_convert
        verdict: deadlock
        confidence: proved
      - when: ... < $signal-frame < ... < $libc-locker < not $libc-locker | $libc-module
        confidence: likely
      - when: ... < $signal-frame < ... < $libc-locker as interrupted < ... except $libc-locker < <end>
        evidence: "The interrupted code is inside {interrupted}"
    examples:
      - stack: __lll_lock_wait_private < __tz_convert < stamp < on_hup < <signal> < __tzfile_read < __tz_convert < main
        confidence: proved
      - stack: libc.so.6!?? < libc.so.6!?? < libc.so.6!syslog < on_child < <signal> < send < libc.so.6!syslog < serve
        confidence: likely
      - __lll_lock_wait_private < __nss_database_lookup < on_hup < <signal> < serve
      - stack: __lll_lock_wait_private < __run_exit_handlers < exit < on_term < <signal> < serve
        confidence: possible
      - __lll_lock_wait_private < syslog < on_child < libc.so.6!?? < libc.so.6!send < libc.so.6!syslog < main
      - {stack: __lll_lock_wait_private < syslog < sigchld_handler, confidence: possible}
      - __lll_lock_wait_private < __tz_convert < stamp < ... < __tz_convert < main
      - {stack: libc.so.6!?? < libc.so.6!?? < stamp < on_hup < <signal> < libc.so.6!?? < stamp < main, confidence: possible}
      - stack: __lll_lock_wait_private < __tz_convert < on_hup < <signal> < _IO_getc < parse_zone < __tz_convert < main
        says: is inside __tz_convert
    counterexamples:
      - __lll_lock_wait_private < __tz_convert < stamp < serve
      - __lll_lock_wait_private < syslog < signal_handler_thread < start_thread
      - __lll_lock_wait_private < syslog < say_goodbye < libc.so.6!?? < libc.so.6!exit < main
      - __lll_lock_wait_private < syslog < signal_handler_thread < libc.so.6!?? < libc.so.6!clone
      - write < _IO_file_write < fflush < on_hup < <signal> < serve
      - __lll_lock_wait_private < malloc < _IO_file_doallocate < printf < on_hup < <signal> < malloc

  - id: once-recursion
    title: A one-time initialisation waits for itself.
    cause: The initialiser, or something that it calls, needs the result of the same pthread_once or call_once, which
      waits for the initialiser to return.
    advice: Run the initialisation eagerly, before anything can need it, or keep the initialiser from calling back into
      the code that it sets up. Interposed malloc and mutex functions are a common way back in.
    patience: 2s
    priority: 72
    references: [pthread_once(3p), https://github.com/fredericgermain/LeakTracer/issues/14]
    match:
      any:
        - &same-caller
          any:
            - ... of $any-wait < $once-call < ... of $once-call < not $once-call as caller < ... < $once-call < same caller
            - wait: once
              stack: ... of $blocking | $once-call < not $blocking | $once-call as caller < ... < $libc-nameless
                < ... of $once-call < same caller
        - {wait: once, owner: self}
        - stack: ... of $any-wait < $once-call < ... of $once-call < not $once-call < ... < $once-call
          source: text
          all:
            - &nobody-else
              not:
                other: ... of $any-wait < not $any-wait | $once-call < ... < $once-call
      not: {owner: other}
    evidence: []
    cases:
      - when: {owner: self}
        verdict: deadlock
        confidence: proved
      - when:
          all: [*same-caller, *nobody-else]
        confidence: likely
      - when: ... < $once-call < ... < not $once-call | std::* | $libc-module as initialiser < ... of std::* | __once_proxy
          | $libc-nameless < $once-call
        evidence: "The initialiser, {initialiser}, is further out on the same stack"
    examples:
      - stack: futex_wait < __pthread_once_slow < get_config < log_line < load_config < __pthread_once_slow < get_config < main
        confidence: likely
        says: load_config
      - stack: libc.so.6!?? < get_config < load_config < libc.so.6!?? < get_config < main
        wait: once
        confidence: likely
      - stack: __pthread_once_slow < uv_once < get_port < load_config < __pthread_once_slow < uv_once < get_host
        confidence: possible
      - stack: __pthread_once_slow < get_port < load_config < __pthread_once_slow < get_host
        confidence: possible
    counterexamples:
      - futex_wait < __pthread_once_slow < pthread_once < get_config < main
      - read < load_fonts < __pthread_once_slow < get_fonts < load_theme < __pthread_once_slow < get_theme
      - stack: futex_wait < __pthread_once_slow < get_fonts < load_theme < __pthread_once_slow < get_theme
        other: read < load_fonts < __pthread_once_slow < get_fonts

  - id: recursive-terminate
    title: std::terminate was called again while it was running.
    cause: An exception went uncaught, and the terminate handler, or a hook on abort, failed in turn. The first
      exception is the cause, and the rest only hides it.
    advice: Catch or fix the first exception; `catch throw` in gdb stops where it is thrown. Keep the terminate handler
      from throwing or locking, and end it with _exit or abort.
    verdict: crashed
    confidence: likely
    priority: 90
    references: The C++ standard, section [except.terminate]
    match:
      any:
        # A frame with neither name nor module may well be the runtime's own.
        - in: $terminate-call < ... < not $exception-runtime | ?? < ... < $terminate-call | $personality
        - in: $terminate-call < ... < ?*!?? except $exception-runtime < ... < $terminate-call | $personality
        - in: not $exception-runtime < ... of $hidden-terminate < $hidden-terminate < $personality < ... < not $exception-runtime
            < ... < $terminate-call | $personality
        - in: __gnu_cxx::__verbose_terminate_handler as handler < ... < not $exception-runtime | __gnu_cxx::* < ... < same handler
        - in: abort < not $exception-runtime | $libc-module as handler < $terminate-call < ... < $signal-frame < ... of $abort-call < same handler
        - log: "*terminate called recursively*"
    evidence: "Logged: {log}"
    cases:
      - when: {owner: self}
        verdict: deadlock
        confidence: proved
      - when:
          in: $throw-call < ... of $exception-runtime | std::* < not $exception-runtime | std::* as thrower
            < ... except $throw-call < <end>
          not: {exception: "*"}
        evidence: "The first exception was thrown in {thrower}"
      - when:
          in: $omnitrace
          any: [{log: "*(which is 2048)*"}, {in: "*get_thread_state_history"}]
        cause: Omnitrace keeps its per-thread data in arrays of fixed size, 2,048 in version 1.7. The program has started
          more threads than that, so Omnitrace threw std::out_of_range, and failed again in its hook on abort.
        advice: Upgrade Omnitrace, or rebuild it with a larger OMNITRACE_MAX_THREADS. Or start fewer threads, since
          those that have ended count too.
    examples:
      - stack: pthread_mutex_lock < on_terminate < __cxxabiv1::__terminate < std::terminate < __cxa_throw < save_state
          < on_terminate < __cxxabiv1::__terminate < std::terminate < __cxa_throw < check_input < main
        says: thrown in check_input
      - stack: pthread_mutex_lock < on_terminate < libstdc++.so.6!?? < libstdc++.so.6!?? < __gxx_personality_v0
          < _Unwind_RaiseException < __cxa_throw < save_state < on_terminate < libstdc++.so.6!?? < std::terminate
        wait: mutex
        owner: self
        verdict: deadlock
      - app!?? < libstdc++.so.6!?? < std::terminate < app!?? < libstdc++.so.6!?? < std::terminate < __cxa_throw < app!??
      - raise < abort < on_terminate < __cxxabiv1::__terminate < on_abort < <signal> < raise < abort < on_terminate
      - stack: raise < abort < worker
        log: terminate called recursively
    counterexamples:
      - abort < __gnu_cxx::__verbose_terminate_handler < __cxxabiv1::__terminate < std::terminate < __cxa_throw < main
      - abort < __gnu_cxx::__verbose_terminate_handler < on_terminate < libstdc++.so.6!?? < std::terminate < __cxa_throw
      - abort < __gnu_cxx::__verbose_terminate_handler < ?? < std::terminate < ?? < __gxx_personality_v0 < _Unwind_Resume < main
      - abort < __cxxabiv1::__terminate < __cxa_call_terminate < __gxx_personality_v0 < _Unwind_Resume < main
