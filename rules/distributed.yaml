# Waits for other ranks. Each is ordinary for a while, so only patience or a comparison of ranks makes it a hang.
format: 1
sets:
  nccl-setup:
    - ncclCommInit* | pncclCommInit* | ncclCommSplit* | pncclCommSplit | initTransportsRank | bootstrapInit | bootstrapAllGather
      | bootstrapBarrier | bootstrapRecv | bootstrapSend | ncclTransportP2pSetup | ncclTransportRingConnect
      | ncclTransportTreeConnect | ncclP2PPreconnectFunc | ncclCollPreconnectFunc
      | ncclCommShrink | pncclCommShrink | ncclCommGrow | pncclCommGrow | *ncclCommWindowRegister | *ncclDevCommCreate
      | ncclProxyConnect | ncclTopoGetSystem | c10d::ProcessGroupNCCL::broadcastUniqueNCCLID
    - c10d::NCCLComm::create* | c10d::NCCLComm::split | c10d::ProcessGroupNCCL::getNCCLComm
      | c10d::ProcessGroupNCCL::initNCCLComm | c10d::ProcessGroupNCCL::eagerConnectSingleDevice | py:*!ncclCommInitRank*
      | py:*!ncclCommSplit | py:*!ncclCommWindowRegister
  # NCCL's service threads use these too, all their lives.
  nccl-socket: bootstrapNet* | ncclSocketConnect | socketStartConnect
  nccl-service: bootstrapRoot | ncclProxyService* | ncclProxyProgress | persistentThread | persistentSocketThread | ras*
  nccl-group-end: ncclGroupEnd* | pncclGroupEnd | groupLaunch | asyncJobLaunch
  nccl-launch: ncclLaunch* | doLaunches | ncclBarrierEnqueue* | ncclCpuBarrier* | cudaLaunchKernel* | cuLaunchKernel*
    | hip*LaunchKernel | libcuda.so*!* | libamdhip64*!*
  nccl-group-call: $nccl-data-call | *ncclCommInitRank*
  nccl-data-call: "ncclAll* | pncclAll* | *ncclBroadcast | *ncclBcast | *ncclReduce* | *ncclGather | *ncclScatter"
  nccl-collective:
    - $nccl-data-call
    - ncclSend | pncclSend | ncclRecv | pncclRecv | ncclEnqueueCheck | ncclLaunch* | doLaunches | $nccl-group-end
    - c10d::ProcessGroupNCCL::WorkNCCL::wait | c10d::ProcessGroupNCCL::WorkNCCL::synchronize*
      | c10d::ProcessGroupNCCL::collective* | c10d::ProcessGroupNCCL::pointToPoint | c10d::ProcessGroupNCCL::all*
      | c10d::ProcessGroupNCCL::barrier | c10d::ProcessGroupNCCL::broadcast | py:*!ncclAll* | py:*!ncclSend | py:*!ncclRecv
  nccl-teardown: ncclCommAbort* | pncclCommAbort | ncclCommDestroy* | pncclCommDestroy | ncclCommFinalize* | pncclCommFinalize
    | ncclCommRevoke | pncclCommRevoke | commReclaim | commFree | commDestroy | commCleanup | ncclProxyDestroy | ncclProxyStop
    | commDestroySync | c10d::NCCLComm::ncclCommAbort | c10d::NCCLComm::abort | c10d::NCCLComm::destroy
    | c10d::NCCLComm::finalize | c10d::ProcessGroupNCCL::abort* | c10d::ProcessGroupNCCL::shutdown
    | c10d::ProcessGroupNCCL::~ProcessGroupNCCL | py:*!ncclCommDestroy | py:*!ncclCommAbort

  # torch.distributed as py-spy shows it, with no native frames to tell the back end by.
  torch-rooted: py:distributed_c10d.py!broadcast* | py:distributed_c10d.py!reduce | py:distributed_c10d.py!gather*
    | py:distributed_c10d.py!scatter*
  torch-data-call: $torch-rooted | py:distributed_c10d.py!all_* | py:distributed_c10d.py!_all_gather_base
    | py:distributed_c10d.py!barrier | py:distributed_c10d.py!reduce_* | py:distributed_c10d.py!_reduce_scatter_base
  # Functions whose purpose says more than the collectives in them. The table `call-names` below has the words.
  ddp-call: py:parallel/distributed.py!_sync_module_buffers | py:distributed/utils.py!_sync_module_states
    | py:distributed/utils.py!_verify_param_shape_across_processes
  fsdp-call: py:_fsdp_collectives.py!foreach_all_gather* | py:_fsdp_collectives.py!foreach_reduce
    | py:fsdp/_flat_param.py!_all_gather_flat_param | py:fsdp/_runtime_utils.py!_reduce_grad
  zero-fetch: py:deepspeed/runtime/zero/*!fetch_sub_module | py:deepspeed/runtime/zero/*!*all_gather_params*
  torch-peer-call: py:distributed_c10d.py!send* | py:distributed_c10d.py!recv*
  torch-group-call: $torch-data-call | py:distributed_c10d.py!*_barrier | py:distributed_c10d.py!init_process_group
    | py:distributed_c10d.py!new_group | py:distributed_c10d.py!destroy_process_group | c10d::Reducer::finalize_backward
    | py:distributed_c10d.py!split_group | py:_functional_collectives.py!wait_tensor | $ddp-call | $fsdp-call
    | c10d::Reducer::sync_bucket_indices
  torch-collective:
    - $torch-data-call | $torch-peer-call | py:distributed_c10d.py!isend | py:distributed_c10d.py!irecv
      | py:distributed_c10d.py!batch_isend_irecv | py:distributed_c10d.py!_coalescing_manager
      | py:distributed/utils.py!_verify_param_shape_across_processes | py:distributed/utils.py!_sync_params_and_buffers
      | py:_functional_collectives.py!wait_tensor
      | py:parallel/distributed.py!_distributed_broadcast_coalesced
  torch-teardown: py:distributed_c10d.py!destroy_process_group | py:distributed_c10d.py!_shutdown_backend
    | py:distributed_c10d.py!_abort_process_group
  torch-collective-wait: c10d::Work::wait | c10d::ProcessGroup::Work::wait | c10d::ProcessGroupGloo::*Work::wait
    | c10d::ProcessGroupGloo::monitoredBarrier
  gloo-call: gloo::*::waitRecv | gloo::*::waitSend | gloo::*::waitUntilConnected | gloo::*::connectFullMesh
    | gloo::*::Pair::connect | gloo::*::createAndConnectAllPairs | gloo::*::connectAs* | gloo::all* | gloo::barrier
    | gloo::broadcast | gloo::reduce* | gloo::gather* | gloo::scatter
  store-call:
    - c10d::TCPStore::* | c10d::detail::TCPClient::* | c10d::FileStore::wait | c10d::FileStore::get | c10d::tcputil::connect
      | c10d::detail::Socket::connect | c10d::detail::SocketConnectOp::* | c10d::PrefixStore::get | c10d::PrefixStore::wait
    - py:rendezvous.py!_create_c10d_store | py:rendezvous.py!_*_rendezvous_handler | py:distributed_c10d.py!_store_based_barrier
      | py:elastic/utils/store.py!* | py:c10d_rendezvous_backend.py!_create_tcp_store | py:static_tcp_rendezvous.py!next_rendezvous

  # MPI's calls by their C and Fortran names. The leading star takes in the profiling names.
  mpi-rooted:
    - "*MPI_Bcast* | *MPI_Reduce | *MPI_Reduce_c | *MPI_Gather* | *MPI_Scatter* | *MPI_Scan* | *MPI_Exscan*"
    - "*mpi_bcast_* | *mpi_reduce_ | *mpi_reduce_f08* | *mpi_gather*_ | *mpi_scatter*_ | *mpi_scan_* | *mpi_exscan_*"
    - "*MPI_Intercomm_create* | *MPI_Intercomm_merge | *MPI_Comm_disconnect | *MPI_Comm_dup_with_info | *MPI_Graph_create
      | *MPI_Dist_graph_create* | *MPI_Session_finalize"
    - "*mpi_intercomm_* | *mpi_comm_disconnect* | *mpi_graph_create* | *mpi_dist_graph_create*"
  mpi-collective:
    - $mpi-rooted | ompi_mpi_finalize | MPII_Finalize
    - "*MPI_Barrier | *MPI_Reduce_* | *MPI_Allreduce* | *MPI_Allgather* | *MPI_Alltoall* | *MPI_Neighbor_* | *MPI_Init
      | *MPI_Init_thread | *MPI_Finalize | *MPI_Comm_split* | *MPI_Comm_dup | *MPI_Comm_create* | *MPI_Cart_create
      | *MPI_Cart_sub | *MPI_Win_allocate* | *MPI_Win_create*
      | *MPI_Win_fence | *MPI_Win_free | *MPI_File_open | *MPI_File_close | *MPI_File_*_all
      | *MPI_File_*_all_* | *MPI_File_*_ordered* | *MPI_File_set_* | *MPI_File_sync | *MPI_File_preallocate"
    - "*mpi_barrier_* | *mpi_reduce_scatter* | *mpi_allreduce* | *mpi_allgather* | *mpi_alltoall* | *mpi_neighbor_*
      | *mpi_init_ | *mpi_init_f08_ | *mpi_init_thread_* | *mpi_finalize_* | *mpi_comm_split* | *mpi_comm_dup* | *mpi_comm_create*
      | *mpi_cart_create* | *mpi_win_fence* | *mpi_file_open* | *mpi_file_close* | *mpi_file_*_all*"
  mpi-peer-wait:
    - "*MPI_Recv | *MPI_Mrecv | *MPI_Send | *MPI_Ssend | *MPI_Rsend | *MPI_Sendrecv* | *MPI_Wait* | *MPI_Probe | *MPI_Mprobe"
    - "*MPI_Recv_c | *MPI_Mrecv_c | *MPI_Send_c | *MPI_Ssend_c | *MPI_Rsend_c"
    - "*mpi_recv_* | *mpi_send_* | *mpi_ssend_* | *mpi_sendrecv* | *mpi_wait*_ | *mpi_probe_*"
    # MPICH's entry can jump to this, and so leave no frame.
    - "libmpi*!internal_Wait*"
    - "*MPI_File_read | *MPI_File_write | *MPI_File_read_at | *MPI_File_write_at | *MPI_File_*_shared"
    - $mpi-window-lock | $mpi-window-epoch | $mpi-detach
  ddp-gradients: "DDP?s?gradient*" # as call-names has it
  # Each rank gives counts of its own, which nothing compares.
  mpi-own-counts: "*MPI_Gatherv | *MPI_Scatterv | *MPI_Allgatherv | *MPI_Alltoallv | *MPI_Alltoallw"
  mpi-window-lock: "*MPI_Win_lock* | *mpi_win_lock*"
  mpi-window-epoch: "*MPI_Win_start | *MPI_Win_wait | *mpi_win_start* | *mpi_win_wait*"
  mpi-detach: "*MPI_Buffer_detach* | *mpi_buffer_detach* | mca_pml_base_bsend_detach"
  # These may also be moving data, which the target takes no part in. A library can put off taking a lock until then.
  mpi-window-transfer: "*MPI_Win_unlock* | *MPI_Win_flush* | *MPI_Win_complete
    | *MPI_Fetch_and_op | *MPI_Compare_and_swap | *mpi_win_unlock* | *mpi_win_flush* | *mpi_win_complete*"
  # Waits for processes of another job.
  mpi-connect: "*MPI_Comm_accept | *MPI_Comm_connect | *MPI_Comm_join | *MPI_Comm_spawn*"
  mpi-probe: "*MPI_Test* | *MPI_Iprobe | *MPI_Improbe | *MPI_Win_test | *MPI_Request_get_status* | *MPI_Parrived
    | *mpi_test*_ | *mpi_iprobe_*"
  mpi-entry: MPI_* | PMPI_* | pmpi_* | ompi_*_f | MPI::* | $mpi-collective | $mpi-peer-wait | $mpi-window-transfer
  # What shows of a call whose entry has left no frame.
  mpi-inner-wait: ompi_request_default_wait* | ompi_request_wait_completion | ompi_sync_wait_mt | sync_wait_st | ompi_coll_*
    | mca_pml_*_recv | mca_pml_*_send | ompi_mpi_init | MPIR_Wait* | MPIC_* | MPID_Progress_wait | MPIR_Barrier*
    | MPIR_Bcast* | MPIR_All* | MPIR_Reduce*
  mpi-call: $mpi-entry | $mpi-inner-wait | MPIR_*_impl
  mpi-finalize: MPI_Finalize | PMPI_Finalize | ompi_mpi_finalize
  mpi-progress: opal_progress | *MPIDI_CH3I_Progress | MPIDI_*progress*
  mpi-returning: MPI_Isend | PMPI_Isend
    | MPI_Irecv | PMPI_Irecv | MPI_Wtime | PMPI_Wtime | pmpi_wtime* | MPI_Abort | PMPI_Abort | MPI_*ack | PMPI_*ack
    | MPI_Type_* | PMPI_Type_* | MPI_Comm_rank | PMPI_Comm_rank | MPI_Comm_size | PMPI_Comm_size

tables:
  call-names:
    - {function: _sync_module_buffers, name: DDP's buffer broadcast, among: $ddp-call}
    - {function: _sync_module_states, name: DDP's first broadcast of the model, among: $ddp-call}
    - {function: _verify_param_shape_across_processes, name: DDP's check of the parameters, among: $ddp-call}
    - {function: "c10d::Reducer::finalize_backward", name: DDP's gradient all-reduce}
    - {function: "c10d::Reducer::sync_bucket_indices", name: DDP's rebuild of its buckets}
    - {function: "foreach_all_gather*", name: FSDP's all-gather, among: $fsdp-call}
    - {function: _all_gather_flat_param, name: FSDP's all-gather, among: $fsdp-call}
    - {function: foreach_reduce, name: FSDP's reduce-scatter, among: $fsdp-call}
    - {function: _reduce_grad, name: FSDP's reduce-scatter, among: $fsdp-call}
  torch-waits:
    - {function: "c10d::*Work::wait", for: work}
    - {function: "c10d::*::Work*::wait", for: work}
    - {function: "c10d::*::Work*::synchronize*", for: work}
    - {function: "c10::ivalue::Future::wait*", for: work}
    - {function: "c10d::Reducer::finalize_backward", for: work}
    - {function: "c10d::ProcessGroupGloo::SendWork::wait", for: send}
    - {function: "c10d::ProcessGroupGloo::RecvWork::wait", for: receive}
    - {function: "cu*Synchronize*", for: gpu}
    - {function: "cu*Memcpy*", for: gpu}
    - {function: "hip*Synchronize*", for: gpu}
    - {function: "hipMemcpy*", for: gpu}
    - {function: "c10d::TCPStore::waitForWorkers", for: joiners}

rules:
  - id: nccl-init-wait
    title: A rank waits for the others to set up NCCL communication.
    cause: Creating a communicator, or first using a connection, needs every rank concerned to get there and to reach
      the others. PyTorch does it inside the first collective, send or recv of a group.
    advice: Compare all ranks, to see whether one is missing or sets up another group. If all are here, run with
      NCCL_DEBUG=INFO and check NCCL_SOCKET_IFNAME and the firewall.
    patience: 5m
    priority: 61
    references: [https://github.com/NVIDIA/nccl/issues/634, https://github.com/pytorch/pytorch/issues/120683]
    match:
      any:
        - in: $nccl-setup as call
        - in: $nccl-group-end as call
          not: {in: $nccl-launch}
        - in: $nccl-socket as call
          not: {in: $nccl-service | $stack-root except main}
        - py:distributed_c10d.py!_new_process_group_helper | py:distributed_c10d.py!split_group as call
      not: {in: $nccl-teardown}
    evidence: "It is in {folded call}"
    cases:
      - when: "py:distributed_c10d.py!*"
        title: A rank waits for the others to set up a process group.
        cause: Every rank must create the same groups in the same order, and reach the other members. Python frames do
          not show the back end.
        advice: Compare all ranks, to see whether one is missing or sets up another group. If all are here, check the
          back end's choice of network interface, and the firewall.
    examples:
      - usleep < librccl.so.1!?? < librccl.so.1!ncclCommInitRank < join_ring
      - connect < ncclSocketConnect
      - accept < bootstrapRecv < ncclTransportP2pSetup < ncclAsyncJobMain
      - py:torch/distributed/distributed_c10d.py!split_group < py:train.py!main
      - libnccl.so.2!?? < libnccl.so.2!ncclCommShrink < drop_rank
      - pthread_join < groupLaunch < ncclGroupEndInternal < pncclGroupEnd < swap_halos
    counterexamples:
      - poll < ncclProxyService < start_thread
      - recv < bootstrapNetRecv < bootstrapRoot
      - libcuda.so.1!?? < libnccl.so.2!?? < libnccl.so.2!pncclGroupEnd < swap_halos

  - id: nccl-collective-wait
    title: A rank waits in an NCCL collective.
    cause: A collective ends only when every rank has made the same call. Until then its kernel spins on the GPU, and
      later launches queue behind it.
    advice: Compare all ranks (hangdiag job, or give it every rank's dump) and look at the one that is elsewhere. If all
      are here, check that sizes and order agree, then the network with NCCL_DEBUG=INFO.
    patience: 10m
    priority: 60
    references: [https://github.com/NVIDIA/nccl/issues/901, https://github.com/NVIDIA/nccl/issues/1766]
    match:
      any:
        - in: $nccl-collective as call
        - ... of py:distributed_c10d.py!* | py:c10d_logger.py!* | py:cuda/__init__.py!synchronize | py:torch/_ops.py!*
          | py:accelerator/__init__.py!synchronize < $torch-collective as call
      not:
        any:
          - runtime: gloo
          - in: $nccl-setup | $nccl-teardown
          - {in: $nccl-group-end, not: {in: $nccl-launch}}
          - gpu: working
    evidence: "It is in {folded call}"
    cases:
      - when: "py:*"
        title: A rank waits in a torch.distributed collective.
        cause: A collective ends only when every rank has made the same call. Python frames do not show the back end;
          with GPUs it is normally NCCL.
        advice: Compare all ranks (hangdiag job, or give it every rank's dump) and look at the one that is elsewhere. If
          all are here, check that sizes and order agree.
      - when: {gpu: spinning}
        evidence: The GPU is fully busy with no memory traffic, like a kernel that waits for a peer
      - when: {gpu: faulted}
        advice: This rank's GPU has failed, so the collective cannot end. Restart the job on other hardware.
        confidence: likely
    examples:
      - sched_yield < libcuda.so.1!?? < cudaLaunchKernel < ncclLaunchKernel < groupLaunch < pncclAllReduce < sum_gradients
      - libcuda.so.1!?? < cudaStreamSynchronize < c10d::ProcessGroupNCCL::WorkNCCL::wait < py:train.py!step
      - py:torch/distributed/distributed_c10d.py!all_reduce < py:train.py!step
      - py:torch/distributed/_functional_collectives.py!wait_tensor < py:train.py!step
      - libnccl.so.2!?? < libnccl.so.2!ncclGather < collect_losses
    counterexamples:
      - pthread_cond_timedwait < c10d::ProcessGroupNCCL::watchdogHandler < start_thread
      - {stack: "libcuda.so.1!?? < ncclLaunchKernel < pncclAllReduce", gpu: working}
      - pthread_cond_wait < c10d::Work::wait < py:torch/distributed/distributed_c10d.py!all_reduce

  - id: nccl-teardown-wait
    title: A rank waits to abort or destroy an NCCL communicator.
    cause: Teardown waits for the communicator's kernels and proxy threads, and often for the other ranks. An abort
      usually follows an earlier fault or timeout, which is the real cause.
    advice: Read every rank's log for the first error. If there is none, have all ranks finish their work, free CUDA
      graphs that hold collectives, and destroy their groups in the same order.
    patience: 2m
    priority: 62
    references: [https://github.com/NVIDIA/nccl/issues/1013, https://github.com/NVIDIA/nccl/issues/1777]
    match:
      any:
        - in: $nccl-teardown as call
        - $torch-teardown as call
    evidence: "It is in {folded call}"
    cases:
      - when: "py:*"
        title: A rank waits to abort or destroy a process group.
    examples:
      - pthread_join < libnccl.so.2!?? < libnccl.so.2!pncclCommDestroy < leave_ring
      - py:torch/distributed/distributed_c10d.py!destroy_process_group < py:train.py!main
    counterexamples:
      - pthread_join < c10d::ProcessGroupGloo::~ProcessGroupGloo < py:distributed_c10d.py!destroy_process_group

  - id: zero-parameter-fetch
    title: A DeepSpeed ZeRO-3 rank waits for a parameter all-gather.
    cause: ZeRO-3 gathers each module's parameters from all ranks before it runs. A rank that runs other modules, or
      fewer forward passes, leaves the rest waiting.
    advice: Have every rank run the same modules equally often. Pass synced_gpus=True to generate(), give all ranks as
      many batches, and mark data-dependent modules, such as experts, with set_z3_leaf_modules.
    patience: 10m
    priority: 64
    references: DeepSpeed's documentation, on ZeRO-3 and its leaf modules
    match:
      in: $zero-fetch as call
      any:
        - in: py:cuda/*!synchronize | py:*accelerator*!synchronize | $torch-collective | $torch-collective-wait | $cuda-wait-call
        - py:deepspeed/runtime/zero/*!wait
      not: {gpu: working}
    evidence: "It is in {folded call}"
    examples:
      - py:torch/cuda/streams.py!synchronize < py:deepspeed/runtime/zero/partitioned_param_coordinator.py!fetch_sub_module
    counterexamples:
      - py:deepspeed/runtime/zero/partitioned_param_coordinator.py!fetch_sub_module < py:train.py!step

  - id: engine-worker-wait
    title: An inference engine waits for its workers to finish a step.
    cause: vLLM's and SGLang's engines only hand out work. A worker that hangs in a collective or a kernel, or that has
      died, leaves the engine waiting here.
    advice: Diagnose the worker processes together (give hangdiag the server's pid, or the dumps of all of them), and
      look at the one that is elsewhere.
    patience: 5m
    priority: 45
    references: vLLM's documentation, on troubleshooting hangs
    match:
      any:
        # Idle workers and engines sit in the same queue's reader, so the caller decides.
        - in: py:vllm/*/multiproc_executor.py!get_response | py:vllm/*/multiproc_executor.py!collective_rpc as call
          stack: ... < py:shm_broadcast.py!acquire_read | py:shm_broadcast.py!dequeue | py:shm_broadcast.py!recv
        - ... < py:shm_broadcast.py!acquire_write as call
        - py:shm_broadcast.py!timeout_ms as call
        - &block-missing {log: ["*No available shared memory broadcast block*", "*No available block found in*"], not: {in: "*"}}
        - ... < py:multiprocessing/connection.py!recv | py:multiprocessing/connection.py!poll
          < ... of py:sglang/srt/*!* < py:sglang/srt/*!*launch_subprocesses | py:sglang/srt/*!launch_tensor_parallel_group
          | py:sglang/srt/*!_wait_for_scheduler_ready as call
    evidence: "It is in {folded call}"
    cases:
      - when: {in: "py:sglang/srt/*!*"}
        title: SGLang's engine waits for its schedulers to start.
      - when: *block-missing
        cause: vLLM logs this after each minute in which a worker has not answered. That is normal while workers compile or
          load weights. If the log ends with it, one hangs in a collective or a kernel, or has died.
        evidence: "Logged: {log}"
    examples:
      - py:vllm/distributed/device_communicators/shm_broadcast.py!acquire_read
        < py:vllm/v1/executor/multiproc_executor.py!get_response < py:vllm/v1/engine/core.py!step
      - py:multiprocessing/connection.py!recv < py:sglang/srt/entrypoints/engine.py!_launch_subprocesses
    counterexamples:
      - py:vllm/distributed/device_communicators/shm_broadcast.py!acquire_read
        < py:vllm/v1/executor/multiproc_executor.py!worker_busy_loop

  - id: torch-store-wait
    title: A rank waits on PyTorch's rendezvous store.
    cause: It waits for the store's server, or for a key that another rank has yet to set. A rank that never started,
      or that talks to another address, keeps it waiting until the timeout.
    advice: Check that every rank is running, with the same MASTER_ADDR, MASTER_PORT and WORLD_SIZE and its own RANK,
      and that the port is reachable and not held by an earlier job.
    patience: 5m
    priority: 63
    references: [https://github.com/pytorch/pytorch/issues/15638, https://github.com/pytorch/pytorch/issues/129367]
    match:
      any:
        - ... except py:* < $store-call as call
        - py:distributed_c10d.py!init_process_group as call
        - log: ["*Timed out after * seconds waiting for clients*", "*Timed out initializing process group*",
                "*client socket has timed out after*"]
          not: {in: "*"}
      not: {in: "c10d::*eartbeatMonitor* | c10d::TCPStore::check"}
    evidence: "It is in {folded call}"
    cases:
      - when:
          in: c10d::PrefixStore::get | c10d::PrefixStore::wait
          not: {in: "py:torch/distributed/*!* | gloo::* | c10d::ProcessGroup*"}
        title: A rank waits for a key of PyTorch's store that has not been set.
        cause: The store's get() and wait() block until some rank sets that key, or until the timeout.
        advice: Check that both sides spell the key alike, and that the rank which sets it does so before any collective.
      - when: {log: ["*Timed out *", "*client socket has timed out after*"]}
        evidence: "Logged: {log}"
      - when: {log: ["* clients joined*", "* workers joined*"]}
        title: Some ranks never joined PyTorch's rendezvous store.
    examples:
      - poll < c10d::detail::TCPClient::receiveValueWithTimeout < c10d::TCPStore::doWait < c10d::ProcessGroupNCCL::getNCCLComm
      - py:torch/distributed/rendezvous.py!_create_c10d_store < py:distributed_c10d.py!init_process_group
      - {stack: "poll < c10d::TCPStore::get < c10d::PrefixStore::get < py:train.py!run_name", says: spell the key}
    counterexamples:
      - poll < c10d::detail::TCPStoreMasterDaemon::run < start_thread
      - recv < c10d::TCPStore::check < c10d::ProcessGroupNCCL::heartbeatMonitor

  - id: gloo-wait
    title: A rank waits for others in a Gloo operation.
    cause: The operation ends only when every rank of the group has made the same call, in the same order.
    advice: Compare all ranks and look at the one that is elsewhere; TORCH_DISTRIBUTED_DEBUG=DETAIL reports calls that
      differ. If they hang while connecting, set GLOO_SOCKET_IFNAME.
    patience: 10m
    priority: 59
    references: https://github.com/pytorch/gloo/issues/520
    match:
      any:
        - in: $torch-collective-wait as call
          not: {in: "c10d::ProcessGroupNCCL::* | c10d::ProcessGroupMPI::*"}
        # Gloo's own worker does the waiting, but the thread that asked for it says more.
        - any:
            - in: $gloo-call as call
            - ... of $any-wait < $condition-call < gloo::* as call
          not: {other: {in: $torch-collective-wait}}
        - ... except py:* < py:distributed_c10d.py!monitored_barrier as call
        - {runtime: gloo, in: $torch-collective as call}
        - {log: "*Timed out waiting *ms for * operation*", not: {in: "*"}}
    evidence: "It is in {folded call}"
    cases:
      - when: {log: "*Timed out waiting *ms for * operation*"}
        evidence: "Logged: {log}"
    examples:
      - pthread_cond_wait < c10d::Work::wait < py:torch/distributed/distributed_c10d.py!barrier < py:train.py!save
      - pthread_cond_timedwait < gloo::transport::tcp::UnboundBuffer::waitRecv < gloo::allreduce
      - pthread_cond_wait < gloo::transport::ibverbs::Pair::getMemoryRegion < exchange
    counterexamples:
      - pthread_cond_wait < c10d::ProcessGroupGloo::runLoop < start_thread
      - epoll_wait < gloo::transport::tcp::Loop::run < start_thread

  - id: ranks-missed-barrier
    title: Some ranks did not reach a monitored barrier.
    cause: Rank 0 waited for each rank in turn, and names those that did not come in time. They are slow, hung or dead.
    advice: Look at the logs and stacks of the ranks that it names. The errors of all others follow from theirs.
    confidence: likely
    priority: 65
    references: PyTorch's manual, on torch.distributed.monitored_barrier
    match: {log: "*failed to pass monitoredBarrier in *"}
    evidence: "Logged: {log}"
    examples:
      - {stack: "py:distributed_c10d.py!monitored_barrier", log: "Ranks 2, 3 failed to pass monitoredBarrier in 9 ms", says: "2, 3"}
    counterexamples:
      - py:distributed_c10d.py!monitored_barrier

  - id: logged-collective-mismatch
    title: PyTorch has found that the ranks make different collective calls.
    cause: The ranks of a group must make the same calls in the same order, with the same shapes and types.
    advice: Look for a branch that only some ranks take, or for ranks with different numbers of batches.
    confidence: likely
    priority: 66
    references: PyTorch's manual, on TORCH_DISTRIBUTED_DEBUG
    match: {log: "*Detected mismatch between collectives on ranks.*"}
    evidence: "Logged: {log}"
    examples:
      - {stack: "py:distributed_c10d.py!barrier", log: "RuntimeError: Detected mismatch between collectives on ranks."}
    counterexamples:
      - py:distributed_c10d.py!barrier

  - id: step-watchdog-expired
    title: The server's own watchdog reports that a step has not finished.
    cause: The scheduler's thread is still in one batch. A line that only touches a tensor is waiting for earlier work on
      the GPU, most often for a collective that another rank has not begun.
    advice: Compare the main threads of all ranks, and look at the one that is elsewhere. If all agree, run with
      CUDA_LAUNCH_BLOCKING=1 to see which kernel does not end.
    priority: 34
    references: https://github.com/sgl-project/sglang/issues/12076
    match:
      log: "*atchdog timeout (self.*"
      any: [{name: MainThread}, {main: true}, {in: "py:*!event_loop_*"}, not: {in: "*"}]
    evidence: "Logged: {log}"
    examples:
      - {stack: "py:sampler.py!forward < py:scheduler.py!event_loop_normal", log: "Watchdog timeout (self.watchdog_timeout=300)"}
    counterexamples:
      - py:sampler.py!forward < py:scheduler.py!event_loop_normal

  - id: process-manager-wait
    title: A rank waits for its launcher's process manager.
    cause: At start-up ranks exchange their addresses through the launcher, by PMI or PMIx. That ends only when the launcher
      answers and every rank has started.
    advice: Check that all ranks are running, and that the launcher belongs to this MPI (with srun, see srun --mpi=list).
    patience: 5m
    priority: 51
    references: The PMIx standard, on PMIx_Init and PMIx_Fence
    match:
      source: text
      stack: ... of $any-wait | *PMI* | pmix_* < *PMIx_Init | *PMIx_Fence | *PMIx_Get | *PMIx_Connect | PMI2_KVS_Fence | PMI2_Init
        | PMI_Barrier | PMI_Init as call
      not: {in: $mpi-finalize}
    evidence: "It is in {folded call}"
    examples:
      - pthread_cond_wait < PMIx_Fence < ompi_mpi_init < main
    counterexamples:
      - read < PMI2_KVS_Fence < ompi_mpi_finalize < main

  - id: mpi-wait
    title: A rank waits in a blocking MPI call.
    cause: The call ends only when the other ranks make the matching one. MPI polls while it waits, so the rank may use
      a whole CPU without doing anything.
    advice: Compare all ranks (run hangdiag on mpirun, or hangdiag job) and look at the one that is elsewhere. If all are
      here, check that communicators, counts and tags agree, then try another transport.
    patience: 10m
    priority: 50
    references: The MPI standard, on collective communication and its correctness
    match:
      any:
        - ... except $signal-frame < $mpi-entry as call < ... except $mpi-entry < <end>
        - ... except $signal-frame < $mpi-call as call
        # The call itself may have been trimmed away.
        - {stack: ... except $signal-frame < $mpi-progress as call, source: text, not: {in: $stack-root}}
        - {stack: "... < $mpi-progress as call < libmpi*!??", source: text}
        - {stack: "... of $any-wait < libmpi.*!?? as call < ... of libmpi.*!?? < <end>", source: text}
      not:
        any:
          - in: $mpi-returning
          # It waits for a thread of its own process, and teardown-wait says so.
          - source: text
            any:
              - ... < $join-call < ... < $mpi-finalize
              - ... of $blocking < $condition-call < *shutdown* | *_close | *_fini < ... < $mpi-finalize
          # Only watching tells a loop that probes for ever from one that overlaps work.
          - {in: $probe, source: [text, core]}
    cases:
      - when: {in: $probe}
        title: A rank keeps asking MPI for a message that does not come.
      - when: {in: $mpi-window-lock | $mpi-window-transfer}
        advice: Look for a rank that holds the window's lock while it waits in another call. Some transports also need the
          target to be inside MPI.
      - when: {in: $mpi-detach}
        cause: Detaching the buffer waits until every message in it has been received.
        advice: Post the receives before MPI_Buffer_detach, on every rank.
      - when: {in: $hdf5-collective}
        advice: In parallel HDF5 every rank that opened the file must make each call that creates, changes, flushes or
          closes something in it, in the same order and with the same arguments. Look for a branch on the rank.
      - when: {in: $mpi-finalize}
        cause: MPI_Finalize waits for every rank, so this one has finished and another has not.
    evidence: "It is in {folded call}"
    examples:
      - sched_yield < opal_progress < ompi_request_default_wait < PMPI_Recv < exchange < main
      - libmpi.so.12!?? < libmpi.so.12!PMPI_Bcast < libmpifort.so.12!mpi_bcast_ < share_grid_ < MAIN__
      - MPIDI_CH3I_Progress < MPIC_Wait < MPIC_Sendrecv
      - ucp_worker_progress < opal_progress
      - opal_progress < libmpi.so.40!?? < exchange < main
      - <signal> < opal_progress < PMPI_Barrier < main
      - libmpi.so.12!?? < libmpi.so.12!??
      - {stack: opal_progress < PMPI_Iprobe < await_orders < main, source: live, says: keeps asking}
    counterexamples:
      - epoll_wait < opal_libevent2022_event_base_loop < progress_engine < start_thread
      - opal_progress < PMPI_Test < overlap < main
      - libmpi.so.12!?? < libc.so.6!start_thread
      - pthread_cond_wait < link_shutdown < PMPI_Finalize < main
      - relax_ < mpi_driver_mp_run_ < MAIN__

  - id: rank-reads-input
    title: A rank waits for standard input.
    cause: The launcher passes its own standard input on to rank 0, and none has come. A prompt may be held back in a buffer.
    advice: Redirect a file into the launcher, or pass the input by name. Look for a read that was not meant to be reached,
      such as a prompt, a PAUSE or a debugger's breakpoint.
    patience: 5m
    priority: 51
    match: {standard-input: true, main: true, ranked: true, module: "libmpi*"}
    evidence: []
    examples:
      - {stack: read < ask_steps < main, wait: pipe-read, standard-input: true, main: true, ranked: true, module: libmpi.so.40}
    counterexamples:
      - {stack: read < compress < main, wait: pipe-read, standard-input: true, main: true, ranked: true}
      - {stack: read < load_mesh < main, wait: pipe-read, main: true, ranked: true, module: libmpi.so.40}
