# What frames mean to the analysis. Add to a set by giving the same name in a rule file of your own.
# code.yaml says whose code a frame is, and distributed.yaml lists the calls between ranks.
format: 1
sets:
  # --- Housekeeping. A helper is known by its library and entry point, never by a word in a function's name.

  # Threads that only serve their own library, and never wake a wait in the user's code.
  bystander:
    [
      "libpmix*!*", "libevent*!event_base_loop", "libopen-*!*progress_engine", "*libevent*_event_base_loop",
      ucs_async_thread_func, "background_thread_entry", "py:tqdm/_monitor.py!run"
    ]

  # Only a bystander sleeps in one of these. Without a pause its stack ends there, short of its entry point.
  bystander-wait: [ucs_event_set_wait]

  # Threads whose movement says nothing about the job's progress.
  helper:
    [
      $bystander, "ncclProxyService*", "ncclProxyProgress", "ncclIbAsyncThreadMain", rasThreadMain,
      ncclGinProgress, ncclRmaProxyProgressThread, ncclIbPortRecoveryAsyncThreadMain, persistentSocketThread,
      "c10d::ProcessGroupNCCL::*atchdog*", "c10d::ProcessGroupNCCL::*eartbeatMonitor*", "c10d::detail::*Daemon::run",
      "gloo::transport::tcp::Loop::run", "libkineto::ConfigLoader::updateConfigThread", "tracy::Profiler::*Worker",
      "omnitrace::*sampler::poll", "runtime.sysmon", $go-housekeeping, $jvm-housekeeping,
      "py:multiprocessing/resource_tracker.py!main", "py:multiprocessing/forkserver.py!main",
      "py:multiprocessing/resource_sharer.py!_serve", "py:torch/distributed/elastic/rendezvous/utils.py!_run",
      "py:wandb/*!run", "py:tensorboard/summary/writer/event_file_writer.py!*run",
      "py:ipykernel/heartbeat.py!run", "py:ipykernel/parentpoller.py!run", "py:jupyter_client/channels.py!run",
      "py:IPython/core/history.py!run", "py:distributed/profile.py!_watch"
    ]

  go-housekeeping: [runtime.forcegchelper, runtime.bgsweep, runtime.bgscavenge, runtime.gcBgMarkWorker]
  jvm-housekeeping:
    [
      "WatcherThread::*", "G1ServiceThread::run_service", "VMThread::wait_for_operation", "CompileQueue::get",
      "ServiceThread::service_thread_entry", "MonitorDeflationThread::*", "NMethodSweeper::sweeper_loop",
      java.lang.ref.Reference.waitForReferencePendingList
    ]

  # The same, by the name that the library gives its thread.
  helper-names:
    [
      "pt_nccl_*", "pt_gloo_runloop", "gloo_tcp_loop", "pt_tcpstore*", "NCCL *", "cuda-EvtHandlr", "cuda0*",
      "jemalloc_bg_thd", "RendezvousKeepAliveTimer*", "VM Periodic Tas*", "Common-Cleaner", "ZMQbg/*"
    ]

  # A thread with no other frames than these and plumbing is a pool's idle worker, which may spin.
  thread-pool: ["libgomp*!*", "libomp*!*", "libiomp*!*", "gomp_*", "__kmp*", "kmp_*", "libtbb*!*", blas_thread_server]

  # A child process whose main thread is in one of these does only housekeeping.
  service: ["py:multiprocessing/resource_tracker.py!main", "py:wandb/sdk/service/server.py!serve", "wandb-core!*"]

  # A thread in one of these, and in no code of the user's, carries a framework's messages. Unless it is busy, its
  # movement is taken for heartbeats: it ends no wait for a result, but keeps the watchdog from ending the job.
  messaging:
    [
      "libgrpc*!*", "libgpr.so*!*", "cygrpc.cpython-3*!*", "grpc::*", "grpc_core::*", "grpc_event_engine::*", "libzmq*!*",
      "_raylet.so!*", "gcs_server!*", "raylet!*", "file:*/site-packages/ray/*", "file:*/site-packages/distributed/*",
      "file:*-packages/ipykernel/*", "file:*-packages/jupyter_client/*", "file:*-packages/jupyter_server/*",
      "file:*-packages/wandb/*", "file:*-packages/mlflow/*"
    ]

  # Where such a framework runs a task, whoever wrote it.
  task-runner:
    [
      "*_raylet*_execute_task*", "py:ray/_private/function_manager.py!actor_method_executor",
      "py:distributed/worker.py!apply_function*", "py:distributed/worker.py!_run_task*", $main-line
    ]

  # --- The main line.

  # It also starts at a thread in one of these. The processes above that thread only pass requests on to it.
  main-line: ["py:IPython/core/interactiveshell.py!run_code"]

  # Waits, by design, while other threads or child processes do the job.
  parked:
    [
      "Threads::destroy_vm", "runtime.stopm", "runtime.stoplockedm", "runtime.notesleep", "runtime.netpoll",
      "py:torch/distributed/elastic/agent/server/api.py!_invoke_run"
    ]

  # Waits for a result, though it looks like a sleep or an event loop.
  result-wait: [curl_easy_perform]

  # Commands that forward the output of ranks which are not their children.
  remote-launcher: [srun]

  # Its frames and registers are its own, and say nothing about the program that it runs.
  emulator: ["*-amd64-linux!*", "*-arm64-linux!*"]

  # Its programs keep their variables where no look sees them, so a loop that sleeps here may be at work.
  unread-runtime: ["libjvm.so!*", "libruby*!*", "Perl_runops_*", uv_run, "lua_*call*", Rf_eval, execute_ex]

  # --- Waits that poll. Whatever runs inside one is neither progress nor a runaway loop.

  collective: [$mpi-collective, $torch-group-call, $nccl-group-call]
  # Calls of libraries that are built on MPI. They name a rank's wait while it is in MPI inside one; by themselves they are
  # no wait.
  library-collective: [$hdf5-collective, $parallel-library]
  hdf5-collective:
    [
      H5Fcreate, H5Fopen, H5Freopen, H5Fflush, H5Fclose, "H5Dcreate*", "H5Dopen*", H5Dclose, H5Dset_extent, "H5Dread*",
      "H5Dwrite*", "H5Gcreate*", "H5Gopen*", H5Gclose, "H5Acreate*", "H5Aopen*", H5Awrite, "H5Adelete*", H5Aclose,
      "H5Lcreate*", H5Ldelete, H5Lmove, H5Lcopy, H5Ocopy, "H5Oopen*", H5Oclose, "H5Tcommit*", H5close
    ]
  # Collectives that some ranks may leave before others arrive.
  rooted: [$mpi-rooted, $torch-rooted]
  # Waits for particular other ranks.
  peer-wait: [$mpi-peer-wait, $probe, $torch-peer-call, "c10d::Work::wait"]
  # Calls that return at once. A loop that does nothing else, but for reading a clock, is a wait.
  probe: [$mpi-probe]
  clock: ["*MPI_Wtime", "*mpi_wtime*", clock_gettime, __clock_gettime, gettimeofday, "[vdso]!*", omp_get_wtime]
  # A library's own thread, waiting on behalf of the one that made the call.
  transport: [$gloo-call]

  polling:
    [
      $cupti-flush, $nccl-setup, $nccl-collective, $nccl-teardown, $mpi-inner-wait, $mpi-window-transfer,
      $mpi-connect, "c10d::TCPStore::*",
      "*SpinLock::SlowLock", "*SpinLockDelay", "gomp_*barrier_wait*", "GOMP_barrier", "__kmp_*barrier*",
      sqliteDefaultBusyCallback, "py:torch/distributed/elastic/rendezvous/*!next_rendezvous",
      "py:dataloader.py!_try_get_data", "py:file_baton.py!wait", "py:subprocess.py!_wait", "py:filelock/_api.py!acquire"
    ]

  # A profile times these as a whole, like the collectives and peer waits, whether they wait or not.
  timed-call: [$mpi-call, $nccl-collective, $torch-collective, $gpu-wait]

  # --- Loops and crashes.

  # Only a spin wait is seen here again and again.
  spin: [sched_yield, __sched_yield, pthread_yield, thrd_yield]
  spin-lock: [pthread_spin_lock]
  try-lock: ["pthread_*_try*lock", sem_trywait]

  crash:
    [
      abort, "std::terminate", "__cxxabiv1::__terminate", "__gnu_cxx::__verbose_terminate_handler",
      __cxa_call_terminate, __clang_call_terminate, __assert_fail, __assert_fail_base, "*::__*assert_fail", __stack_chk_fail,
      __fortify_fail, malloc_printerr
    ]

  throw: [__cxa_throw]

  # --- The kernel.

  # Wait channels of FUSE, NFS and Lustre. Their requests can be killed, so they do not show as state D.
  killable-kernel-wait: [request_wait_answer, "rpc_wait*", "ptlrpc_*"]
  # System calls that can take long on a healthy disk.
  slow-system-call: ["*sync", "sync*", fallocate]

  # --- Naming places.

  # Where a forked worker begins. The frames further out are its parent's.
  child-start: ["py:multiprocessing/process.py!_bootstrap"]
  # Near the outer end of a stack, these mark the main thread.
  program-entry: [main, MAIN__, main.main, "__libc_start_main*", "py:*!<module>"]
  # What the program's entry point calls.
  start-up: ["__libc_start_main*"]
  # Wrappers between a caller and the library function that it meant.
  glue:
    [
      "__Pyx_*", "__pyx_*", "pybind11::*", "nanobind::*", "libffi*!*", "std::_Function_handler::*", "std::__invoke*",
      "py:functools.py!*", "py:contextlib.py!*", "py:*/_contextlib.py!*", "py:*!wrapper", "py:*!*_wrapper", syscall
    ]
