# How a blocked thread's innermost frames look: across glibc versions and musl, with and without debug symbols.
format: 1
sets:
  libc-module: libc.so*!* | libc-2.*!* | libpthread*!* | ld-linux*!* | ld-2.*!* | ld-musl*!* | libdl.so*!* | libdl-2.*!*
  libc-nameless: libc.so*!?? | libc-2.*!?? | libpthread*!?? | ld-musl*!??

  # Inside a blocking call, whichever it is.
  blocking:
    - $libc-nameless | $private-lock | syscall | __syscall* | __internal_syscall* | internal_syscall*
      | __kernel_*syscall* | _dl_sysinfo_int80 | linux-vdso*!* | linux-gate*!* | [vdso]!*
    - futex_* | __futex* | do_futex_wait* | sys_futex | lll_* | __lll_* | _L_lock_* | _L_cond_lock_* | _L_mutex_lock_*
      | __psynch_* | __ulock_wait* | __semwait_signal | semaphore_*wait_trap | pthread_mutex_firstfit_lock_wait
      | __wait | __timedwait*  | __cp_end | __cp_begin | sccp
    - absl::*synchronization_internal::* | absl::*Mutex::Block | AbslInternalPerThreadSemWait* | std::sys::*futex_wait | parking_lot_core::*
    - __new_sem_wait_slow* | __old_sem_wait* | pthread_cond_wait_common | pthread_clockjoin_ex | pthread_timedjoin_ex
      | pthread_mutex_lock_full | pthread_mutex_cond_lock | pthread_mutex_clocklock_common | pthread_rwlock_*_full*
      | pthread_rwlock_*_slow | __condvar_*

  # The lock that glibc keeps for malloc, stdio, time zones and the like.
  private-lock: __lll_lock_wait_private | __lll_mutex_lock_wait | __lock

  lock-call:
    - $private-lock | __lll_lock_wait | __lll_robust_lock_wait | __lll_lock_elision | lll_mutex_lock_optimized
      | pthread_mutex_lock* | pthread_mutex_timedlock | pthread_mutex_clocklock* | pthread_rwlock_*rdlock*
      | pthread_rwlock_*wrlock* | pthread_spin_lock | mtx_lock | *interceptor_pthread_mutex_lock | *::pthread_mutex_lock*
    - __gthread_mutex_lock | __gthread_recursive_mutex_lock | std::*mutex*::lock | std::*mutex*::lock_shared
      | std::__glibcxx_rwlock_*lock | std::*lock_guard::lock_guard | std::*unique_lock::*lock
      | std::*scoped_lock::scoped_lock | std::*shared_lock::*lock | std::*__libcpp_*mutex_lock
    - absl::*Mutex::Lock | absl::*Mutex::lock | absl::*Mutex::LockSlow* | absl::*Mutex::ReaderLock | boost::*mutex::lock
      | std::sys::*::lock_contended | parking_lot::raw_*::lock*_slow | QBasicMutex::lockInternal | QMutex::lock
      | g_mutex_lock* | std::sync::*::Mutex::lock | std::sync::*::RwLock::read | std::sync::*::RwLock::write
      | std::sys::*::read_contended | std::sys::*::write_contended | lock_api::*::lock
    # Interposers, macOS, Go and Java
    - '*_pthread_mutex_lock* | pthread_mutex_firstfit_lock_slow | _os_unfair_lock_* | uv_mutex_lock | uv_rwlock_*lock'
    - sync.(*Mutex).Lock | sync.(*Mutex).lockSlow | sync.(*RWMutex).Lock | sync.(*RWMutex).RLock
      | java.util.concurrent.locks.Reentrant*.lock*

  # Inside a wait of Go or Java, and the calls that lead there.
  managed-parking: runtime.gopark* | runtime.semacquire* | sync.runtime_* | *.Unsafe.park | java.lang.Object.wait*
    | java.util.concurrent.locks.*
  managed-wait: java.util.concurrent.*Future*.get | java.util.concurrent.*Future*.join | java.util.concurrent.*Future*.waitingGet
    | java.util.concurrent.CountDownLatch.await | java.lang.Thread.sleep* | sync.(*WaitGroup).Wait

  # The kernel's own way into a sleep.
  kernel-scheduler: __schedule | schedule | schedule_* | __switch_to | io_schedule* | __mutex_lock* | mutex_lock* | rwsem_down_*
    | down_read* | down_write* | down | __down* | wait_for_completion* | __wait_for_common

  # Home-made locks, which spin, yield and sleep.
  spin-lock-call: '*SpinLock*::SlowLock | *SpinLock::Lock | *SpinLock::SpinLoop | *SpinLockDelay* | *SpinLockWait
    | SpinLockHolder::SpinLockHolder | spinlock_lock | spin_lock | pthread_spin_lock | *Spinlock::lock | *SpinMutex::Lock*
    | spin::*::lock | spin::*::read | spin::*::write | mcs_lock | tbb::*spin_*mutex::*'

  sleep-call: nanosleep | __nanosleep* | clock_nanosleep* | __clock_nanosleep* | usleep | sleep | __sleep | sched_yield
    | __sched_yield | __libc_thr_yield | std::*this_thread::sleep_for | std::*this_thread::yield

  join-call: pthread_join | pthread_clockjoin_ex | pthread_timedjoin_ex | thrd_join | std::thread::join
    | std::__?::thread::join | std::jthread::join | std::jthread::~jthread | boost::thread::join* | QThread::wait
    | g_thread_join | uv_thread_join | __gthread_join | *Thread::join | *Thread::Join | std::thread::Join*::join
    | QThreadPool*::waitForDone | java.lang.Thread.join

  condition-call: pthread_cond_wait* | pthread_cond_timedwait | pthread_cond_clockwait | cnd_wait | __gthread_cond_*wait
    | std::*condition_variable*::*wait* | std::__condvar::wait* | std::*__libcpp_condvar_*wait
    | boost::condition_variable*::*wait* | QWaitCondition*::wait | absl::*CondVar::Wait* | absl::*Mutex::Await* | absl::*LockWhen*
    | absl::*Notification::WaitFor* | absl::*BlockingCounter::Wait

  semaphore-call: sem_wait | sem_timedwait | sem_clockwait | __new_sem_wait* | __old_sem_wait* | ___sem_*wait*

  future-call: std::*future*::wait | std::*future*::get | std::__atomic_futex_unsigned*

  wait-call:
    - $sleep-call | $join-call | $condition-call | $semaphore-call | $future-call | pthread_barrier_wait
    - poll | __poll* | ppoll | select | __select | epoll_wait | epoll_pwait | read | __read* | __libc_read | recv
      | __libc_recv | accept | __libc_accept | waitpid | __waitpid | wait4 | __wait4 | pause | __libc_pause | sigsuspend

  any-lock: $lock-call | $spin-lock-call
  any-wait: $blocking | $any-lock | $wait-call
  # What may lie inside a lock's entry point, and the inlined wrappers around it.
  locking: $blocking | $any-lock | $sleep-call | Lock | lock | rdlock | wrlock | SpinLockHolder | lock_guard | unique_lock
    | *Lock::lock | *LockType::lock

  signal-frame: <signal> | __restore_rt | restore_rt | __kernel_rt_sigreturn | __kernel_sigreturn
  # Of the tools that print stacks, only gdb knows the signal frame without the C library's symbols.
  maybe-signal-frame: $libc-nameless | killpg | __sigaction | __libc_sigaction
  # Where a dump stops short of the signal frame, a name may still give the handler away.
  handler-name: sig*andler* | *_sig*andler* | *::sig*andler* | *Sig*Handler* | *handle_sig* | *handle_*_signal | *Handle*Signal*
    | on_sig* | *_on_sig* | *::on_sig* | *rash*andler* | backward::*
  # A stack with none of these was cut, and its outer frames could hold anything.
  stack-root: main | _start | __libc_start_* | start_thread | thread_start | clone | clone3 | __clone*
  fork-call: fork | __libc_fork | __fork | __run_fork_handlers | __run_prefork_handlers | __run_postfork_handlers
  abort-call: abort | raise | gsignal | pthread_kill* | __assert_fail* | __libc_message* | __libc_abort
  # The innermost frame of a handler that is printing or dumping the stack, and so is no part of the hang.
  reporting: $abort-call | backtrace | __backtrace | *DumpStackTrace* | *FailureSignalHandler* | *PrintStackTrace*
    | opal_backtrace_* | ucs_handle_error | faulthandler_*
