# Whose code a frame is. It is the user's if it is in `own`, or in neither `plumbing` nor `library`.
# Add to a set or a table by giving the same name in a rule file of your own.
format: 1
sets:
  # Never the user's code: folded in stacks, and skipped when saying where a thread is.
  plumbing:
    [
      "libc.so*!*", "libc-2*!*", "libpthread*!*", "libdl.so*!*", "libdl-2*!*", "librt.so*!*", "librt-2*!*",
      "libm.so*!*", "ld-*!*", "ld64.so*!*", "libc.musl*!*", "[vdso]!*", "linux-vdso*!*", "libgcc_s*!*",
      "libstdc++*!*", "libc++*!*", "libunwind*!*", "libffi*!*", "libstd-*!*", "libasan*!*", "libtsan*!*",
      "libgfortran*!*", "file:/usr/include/*", "file:*/include/c++/*", "file:/rustc/*", "file:library/*/src/*",
      "std::*", "__gnu_cxx::*", "__cxxabiv1::*", "core::*", "alloc::*", "runtime.*", "__rust*",
      $libc-by-name, $interpreter, $other-runtimes
    ]

  # Seen only in text dumps: Go's and Java's libraries, macOS, the kernel's scheduler.
  other-runtimes:
    [
      "sync.*", "internal/*", "syscall.*", time.Sleep, "java.*", "jdk.*", "sun.*", "*$$Lambda*", "libsystem_*!*",
      "libdyld*!*", "dyld!*", "libdispatch*!*", "libobjc*!*", "CoreFoundation!*", "Foundation!*", "AppKit!*",
      "vmlinux!*schedule*", "vmlinux!*mutex_lock*", "vmlinux!do_syscall_*",
      "vmlinux!entry_SYSCALL*", "for__signal_handl*"
    ]

  # For static programs, and for dumps that give no modules.
  libc-by-name:
    [
      "pthread_*", "sem_*", "mtx_*", "cnd_*", "thrd_*", "futex_*", "do_futex_wait*", "lll_*", "_L_*", "_IO_*",
      "_dl_*", "_dlerror_run", "dl_*", "__dl_*", malloc_printerr,
      "dlopen*", "dlsym*", "dlclose", "dlerror_run", "call_init", "_Unwind_*", "uw_*",
      "_int_*", "__lll_*", "__futex*", "__libc_*", "__new_sem*", "__internal_*", "__syscall*", "__cxa_*",
      "__gxx_*", "__gthread_*", "__clone*", "__kernel_*", "__vdso_*", "__restore_rt", "__run_exit_handlers",
      "__tz*", "__malloc*", "__v*printf*", "__*_nocancel", "__*_chk", "__*sleep*", "__*poll", "__*select",
      "__*wait", "__wait*", "__read", "__write", "__pause", "__sched_yield", "__clock_*", "__backtrace",
      "__fork", "__vfork", "__sig*", "__mem*", "__str*", "__lock*", "__timedwait*", sccp, sys_futex,
      _start, start_thread, thread_start, clone, clone3, execute_native_thread_routine, syscall,
      read, write, readv, writev, "pread64", "pwrite64", open, open64, recv, recvfrom, recvmsg, send, sendto, sendmsg,
      accept, accept4, connect, poll, ppoll, select, pselect, epoll_wait, epoll_pwait, ioctl, flock, fcntl, fcntl64, lockf,
      sleep, usleep, nanosleep, clock_nanosleep, pause, sigsuspend, sigwait, sigwaitinfo, sigtimedwait,
      wait, wait4, waitpid, waitid, fork, vfork, sched_yield, clock_gettime, raise, gsignal, abort, exit,
      malloc, calloc, realloc, free, cfree, "operator new*", "operator delete*", backtrace,
      printf, fprintf, puts, fputs, fwrite, fflush, flockfile
    ]

  interpreter:
    [
      "libpython*!*", "python!*", "python3*!*", "_ctypes.cpython-3*!*", "_socket.cpython-3*!*",
      "_queue.cpython-3*!*", "_ssl.cpython-3*!*", "_asyncio.cpython-3*!*", "_multiprocessing.cpython-3*!*",
      "_posixsubprocess.cpython-3*!*", "fcntl.cpython-3*!*", "select.cpython-3*!*", "Py*_*", "_Py*", "pybind11::*",
      take_gil, do_call_core, "cfunction_*", "method_vectorcall*", "pymain_*",
      "py:<frozen *>!*", "py:threading.py!*", "py:queue.py!*", "py:subprocess.py!*", "py:selectors.py!*",
      "py:socket.py!*", "py:socketserver.py!*", "py:ssl.py!*", "py:runpy.py!*", "py:contextlib.py!*", "py:functools.py!*",
      "py:logging/*.py!*", "py:asyncio/*.py!*", "py:concurrent/futures/*.py!*", "py:multiprocessing/*.py!*",
      "py:importlib/*.py!*", "py:torch/distributed/c10d_logger.py!wrapper"
    ]

  # Other people's code: named only when the stack has nothing of the user's.
  library: [$installed, $library-by-name]

  # Shared libraries in the places where package managers put them. A program is the user's wherever it is
  # installed, unless it came with a Python package. Pasted dumps show a conda environment only by its name.
  installed:
    [
      "path:/lib/*.so*", "path:/lib64/*.so*", "path:/usr/lib*.so*", "path:/usr/local/lib*.so*",
      "path:/usr/local/cuda*.so*", "path:*/site-packages/*", "path:*/dist-packages/*", "path:*/lib-dynload/*",
      <conda>, "path:*/envs/*/lib/*.so*", "path:*conda/lib/*.so*", "path:*conda?/lib/*.so*",
      "path:*/miniforge*/lib/*.so*", "path:*/mambaforge*/lib/*.so*", "path:*/opt/spack/*.so*", "path:*/easybuild/*.so*",
      "path:/cvmfs/*.so*", "path:/nix/store/*.so*", "path:/gnu/store/*.so*", "path:/opt/intel/*.so*", "path:/opt/rocm*.so*",
      "path:/opt/cray/*.so*", "path:/opt/nvidia/*.so*", "path:/opt/hpcx*.so*", "path:/opt/amazon/*.so*",
      "file:*/site-packages/*", "file:*/dist-packages/*", "file:*/lib/python3*/*",
      # Code that is compiled into the user's program from a library's headers.
      "file:/usr/local/include/*", "file:/usr/local/cuda*/include/*", "file:/usr/lib/*", "file:*/envs/*/include/*",
      "file:*conda/include/*", "file:*conda?/include/*",
      "file:*/opt/spack/*/include/*", "file:*/.cargo/registry/*", "file:*/go/pkg/mod/*"
    ]

  # Libraries wherever they lie: also in static programs, in headers, and in dumps that give no folders.
  library-by-name:
    [
      "libmpi*!*", "libopen-*!*", "libpmi*!*", "mca_*!*", "libuc?.so*!*", "libfabric*!*", "libevent*!*", "libuv*!*",
      "libtorch*!*", "libc10*!*", "libgloo*!*", "libnccl*!*", "librccl*!*", "libcu*.so*!*", "libnvidia*!*", "libhsa*!*",
      "libamdhip*!*", "libgomp*!*", "libomp*!*", "libiomp*!*", "libtbb*!*", "libopenblas*!*", "libmkl*!*", $parallel-library,
      "libjemalloc*!*", "libtcmalloc*!*", "libjvm*!*", "libjli*!*", "libnode*!*", $collective, $peer-wait,
      "c10::*", "c10d::*", "at::*", "torch::*", "gloo::*", "boost::*", "absl::*", "gomp_*", "GOMP_*", "__kmp*",
      "ompi_*", "opal_*", "mca_*", "btl_*", "MPID*", "MPIR_*", "uct_*", "ucp_*", "ucs_*",
      "tbb::*", "Eigen::*", "Kokkos::*", "RAJA::*", "thrust::*", "grpc::*", "grpc_core::*", "grpc_event_engine::*",
      "xla::*", "tsl::*", "jax::*", "nanobind::*", "tensorflow::*", "H5::*", "H5?_*", "H5FD_*", "H5AC_*", "H5VL_*",
      H5Fcreate, H5Fopen, H5Fflush, H5Fclose, "H5Dcreate?", "H5Dopen?", H5Dread, H5Dwrite, H5Dclose,
      "jl_*", "ijl_*", "jfptr_*", "tokio::*", "parking_lot*::*", "sqlite3*", "__Pyx_*", "__pyx_*_6mpi4py_*", "__pyx_*_4grpc_*", "__pyx_*_5numpy_*", "__pyx_*_4h5py_*",
      "libhdf5*!*", "libnetcdf*!*", "libsqlite3*!*", "_sqlite3.cpython-3*!*", "libgrpc*!*", "libgpr.so*!*",
      "cygrpc.cpython-3*!*", "MPI*.cpython-3*!*", "_multiarray_umath*!*", "_umath_linalg*!*",
      "libscipy_openblas*!*", "libblas.so*!*", "liblapack.so*!*", "xla_extension*!*", "libjax_common*!*", "_jax.so!*"
    ]

  # Built on MPI, and often installed where no package manager would put them.
  parallel-library:
    [
      "libpetsc*!*", "libslepc*!*", "libscalapack*!*", "libmkl_scalapack*!*", "libHYPRE*!*", "lib?mumps*!*",
      "libsuperlu_dist*!*", "libparmetis*!*", "libptscotch*!*", "libparpack*!*", "libelpa*!*", "libfftw3*_mpi*!*",
      "libp4est*!*", "libnetcdf*!*", "libpnetcdf*!*", "libadios2*!*", "libcgns*!*"
    ]

  # The user's code, whatever the sets above say. It is for users to fill: "path:*/site-packages/mytool/*".
  own: []

tables:
  # The first row that fits counts. A user's own mpi_exchange_ keeps its name, since it is not in $library.
  call-names:
    # MPI_Finalize and MPI_Init jump to these, and so leave no frame of their own.
    - {function: ompi_mpi_finalize, name: MPI_Finalize}
    - {function: MPII_Finalize, name: MPI_Finalize}
    - {function: ompi_mpi_init, name: MPI_Init}
    - {function: MPII_Init_thread, name: MPI_Init}
    - {function: mca_pml_base_bsend_detach, name: MPI_Buffer_detach}
    - {function: "internal_Wait*", name: "MPI_Wait*", among: "libmpi*!*"}
    # The forms for large counts.
    - {function: "PMPI_*_c", name: "MPI_*"}
    - {function: "MPI_*_c", name: "MPI_*", among: "libmpi*!*"}
    # Fortran: the mpi_f08 module, then the manglings of mpif.h, then Open MPI's names for them.
    - {function: "mpi_*_f08_", name: "MPI_*", capitalise: true, among: $library}
    - {function: "pmpi_*_f08_", name: "MPI_*", capitalise: true}
    - {function: "mpi_*_f08ts_", name: "MPI_*", capitalise: true, among: $library}
    - {function: "pmpi_*_f08ts_", name: "MPI_*", capitalise: true}
    - {function: "pmpir_*_f08ts_", name: "MPI_*", capitalise: true}
    - {function: "pmpir_*_f08_", name: "MPI_*", capitalise: true}
    - {function: "mpi_*__", name: "MPI_*", capitalise: true, among: $library}
    - {function: "mpi_*_", name: "MPI_*", capitalise: true, among: $library}
    - {function: "mpi_*", name: "MPI_*", capitalise: true, among: "libmpi*!*"}
    - {function: "pmpi_*__", name: "MPI_*", capitalise: true}
    - {function: "pmpi_*_", name: "MPI_*", capitalise: true}
    - {function: "pmpi_*", name: "MPI_*", capitalise: true}
    - {function: "ompi_*_f", name: "MPI_*", capitalise: true}
    - {function: "PMPI_*_f08", name: "MPI_*"}
    - {function: "MPI_*_f08", name: "MPI_*", among: $library}
    - {function: "PMPI_*_f", name: "MPI_*"}
    - {function: "MPI_*_f", name: "MPI_*", among: $library}
    # The profiling names, and Fortran's names in capitals.
    - {function: "PMPI_*", name: "MPI_*", capitalise: true}
    - {function: "MPI_*", name: "MPI_*", capitalise: true, among: "libmpi*!*"}
    - {function: "pnccl*", name: "nccl*"}
    # mpi4py's methods, as Cython names them.
    - {function: "__pyx_p?_6mpi4py_3MPI_4Comm_*", name: "Comm.*"}
    - {function: "__pyx_p?_6mpi4py_3MPI_9Intracomm_*", name: "Comm.*"}
    - {function: "__pyx_p?_6mpi4py_3MPI_7Request_*", name: "Request.*"}
    - {function: "__pyx_p?_6mpi4py_3MPI_3Win_*", name: "Win.*"}
    - {function: "__pyx_p?_6mpi4py_3MPI_4File_*", name: "File.*"}
