"""The samples in tests/dumps, the stacks that they hold, and ways to read a dump."""
from harness import ROOT, frames, report, threads

DUMPS = ROOT / "tests/dumps"

# The stacks of each sample, innermost frame first. ! is a signal frame, ... a gap and ? a nameless frame.
STACKS = {
    "abseil": ["absl::AbslFailureSignalHandler ! store::flush main ..."],
    "backtrace-symbols": ["report_and_die ! ? store::flush ? __libc_start_main"],
    "chain": ["pthread_mutex_lock write_journal ... store::flush serve_request"],
    "coredumpctl": ["pthread_kill_implementation abort store::flush start_thread", "__poll ?"],
    "eu-stack": ["__futex_abstimed_wait_common pthread_clockjoin_ex store::Table::close main",
                 "__poll ? start_thread"],
    "faulthandler": ["read_header <module>", "wait _bootstrap"],
    "gdb": ["futex_wait __lll_lock_wait pthread_mutex_lock store::Table::compact std::function::operator() "
            "start_thread clone3",
            "__lll_lock_wait_private malloc on_alarm ! ? malloc operator new main"],
    "glog": ["google::(anonymous namespace)::FailureSignalHandler ! store::flush "
             "store::Table::compact_every_level_below_the_youngest_generation main"],
    "lldb": ["flush main", "__poll ? start_thread"],
    "omnitrace": ["! memcpy store::flush start_thread"],
    "open-mpi": ["! abort std::terminate exchange_halo"],
    "paddle": ["memcpy store::flush paddle::Executor::Run"],
    "py-spy": ["? cudaStreamSynchronize at::native::copy_ time_sleep "
               "reduce_gradients_of_the_last_bucket <module>",
               "wait wait _bootstrap"],
    "pystack": ["__new_sem_wait_slow64 acquire_timed step <module> Py_BytesMain"],
    "pytorch": ["c10d::TCPStore::get ? clone"],
    "sanitizer": ["store::flush main ?"],
    "traceback": ["wait_for_batch step <module>"],
    "ucx": ["ucs_handle_error ! exchange_halo main"],
}
JAVA_MAIN = "java.lang.Object.wait java.lang.Thread.join java.lang.Thread.join Stall.main"
VALGRIND_LOCK = "futex_wait __lll_lock_wait lll_mutex_lock_optimized pthread_mutex_lock flush"

# Formats whose lines have few marks of their own, so that a wrapped line cannot always be mended.
FRAGILE_STACKS = {
    "ceph": ["pthread_cond_wait Journal::wait_for_flush ? main"],
    "faulthandler-c": ["_Py_DumpStack ? ! ? gsignal abort ? _Py_VectorCallInstrumentation_StackRefSteal read_header "
                       "<module> _PyEval_EvalFrameDefault Py_RunMain Py_BytesMain ? __libc_start_main ?",
                       "wait wait run _bootstrap_inner _bootstrap"],
    "go": ["main.main", "sync.runtime_SemacquireMutex sync.(*RWMutex).RLock main.(*Shelf).Count main.(*Shelf).Report",
           "sync.runtime_SemacquireMutex sync.(*RWMutex).Lock main.(*Shelf).Restock"],
    "go-pprof": ["main.take main.main.func1 runtime/pprof.Do",
                 "sync.runtime_SemacquireMutex sync.(*RWMutex).Lock main.(*Shelf).Restock",
                 "sync.runtime_SemacquireMutex sync.(*RWMutex).RLock main.(*Shelf).Count main.(*Shelf).Report"],
    "go-sigquit": ["runtime.gopark runtime.block main.main runtime.main runtime.goexit",
                   "runtime.gopark runtime.goparkunlock runtime.forcegchelper runtime.goexit"],
    "hs-err": ["Unsafe_PutInt jdk.internal.misc.Unsafe.putInt sun.misc.Unsafe.putInt Crash.poke Crash.main "
               "jni_invoke_static jni_CallStaticVoidMethod JavaMain ThreadJavaMain"],
    "hung-task": ["__schedule schedule rpc_wait_bit_killable nfs_file_fsync __x64_sys_fsync do_syscall_64"],
    "intel-fortran": ["PMPI_Waitall swap_edges_ MAIN__"],
    "jstack": [JAVA_MAIN, "Stall.restock Stall$$Lambda$1/0x00007ff45c000400.run java.lang.Thread.run",
               "Stall.sell Stall$$Lambda$2/0x00007ff45c001800.run java.lang.Thread.run"],
    "julia": ["? pthread_cond_wait uv_cond_wait ijl_task_get_next poptask wait start_task",
              "clock_nanosleep nanosleep sleep spin ? include exec_options jfptr__start_64426.1 jl_apply "
              "true_main main ? __libc_start_main _start"],
    "julia-exception": ["error <top-level scope> include exec_options _start"],
    "macos-report": ["__psynch_mutexwait store::flush ?"],
    "macos-sample": ["__psynch_mutexwait store::flush main start", "poll ? thread_start"],
    "macos-spindump": ["__psynch_mutexwait -[Store flush:] ? main"],
    "names": ["__lll_lock_wait pthread_mutex_lock store::flush ... serve_request main"],
    "proc-stack": ["__futex_wait futex_wait do_futex __se_sys_futex do_syscall_64 entry_SYSCALL_64_after_hwframe"],
    "rust": ["std::panicking::begin_panic r::store::flush r::main core::ops::function::FnOnce::call_once"],
    "valgrind": [f"{VALGRIND_LOCK} main"],
    "valgrind-threads": [f"{VALGRIND_LOCK} main", f"{VALGRIND_LOCK} work start_thread clone"],
}
ALL_STACKS = {**STACKS, **FRAGILE_STACKS}


def sample(name):
    return (DUMPS / f"{name}.txt").read_text()


def outline(parsed, among=None):
    marks = {"signal": "!", "gap": "..."}
    return [" ".join(marks.get(frame["kind"]) or frame["name"] or "?" for frame in frames(parsed, thread))
            for thread in among or threads(parsed)]


def read(text):
    return report("-", stdin=text if isinstance(text, bytes) else text.encode())


def gdb_stack(*functions, first=0):
    return "".join(f"#{number}  0x00007f0000001{number:03x} in {function} () from /lib/libx.so\n"
                   for number, function in enumerate(functions, first))
