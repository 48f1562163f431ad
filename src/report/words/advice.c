/* A finding's advice: what to do next. */
#include "analyze/ranks/histories.h"
#include "analyze/roles.h"
#include "base/text.h"
#include "report/words/finding.h"

static const char lock_order[] =
    "Restart the process. Take the locks in one order everywhere, and hold none while waiting for a thread.";
static const char lost_wake_up[] =
    "Restart the process. Look for a wake-up that came before its wait (test the condition in a loop, under "
    "the lock), a producer that ended early, or locks taken in opposite orders.";
static const char crash[] =
    "Mend the crash itself: start at the innermost frame of your own code, and rerun under "
    "AddressSanitizer or a debugger if the reason is not plain.";
static const char unknown_holder[] =
    "This kind of lock records no owner. Look through the other stacks (--all) for code that takes it.";
static const char unblock_loop[] =
    "Await an asynchronous form of this call, or move it off the loop with asyncio.to_thread.";
static const char slow_holder[] =
    "They go on when the holder does. Release the lock before sleeping, blocking or long work.";

/* The kinds that are missing here have advice that depends on their evidence. */
static const char *const plain_advice[CLUE_KIND_COUNT] = {
    [FOUND_OWNER_GONE] =
        "Restart the process. Find the path on which a thread ends while it holds this lock: an "
        "early return, an exception or a cancellation.",
    [FOUND_SELF_DEADLOCK] =
        "Restart the process. Follow this stack outwards to where the thread first took the "
        "lock, and release it before calling in again.",
    [FOUND_OWN_CHANNEL] = "Restart the process. It has both ends itself: close the one that it does not use, "
                          "or serve that one from another thread.",
    [FOUND_CYCLE] = lock_order,
    [FOUND_LOCK_PAIR] = lock_order,
    [FOUND_REREAD] =
        "Restart the process. A lock that prefers writers must not be read-locked twice by one thread.",
    [FOUND_PROCESS_CYCLE] =
        "End one of the processes. Take the locks in one order everywhere, and hold none while "
        "waiting for a process.",
    [FOUND_CHANNEL_CYCLE] =
        "End one of the processes. Read a child's output or queue before waiting for it (communicate() in "
        "Python), and close the ends of a pipe that a process does not use.",
    [FOUND_NOBODY_CAN_WAKE] = lost_wake_up,
    [FOUND_BARRIERS_DIFFER] =
        "Restart the process. Every thread of a team must meet the same barriers, loops and singles: look "
        "for a branch on the thread's number or on its data above that call.",
    [FOUND_BARRIER_UNDER_LOCK] = "Restart the process. Leave the critical section or release the lock before "
                                 "a barrier, also the one that ends a loop, a single or the region.",
    [FOUND_TEAM_BLOCKED] = "Restart the process. Look for a critical section entered again from inside "
                           "itself, locks taken in opposite orders, or a path that does not unset the lock.",
    [FOUND_ONLY_SIGNALS] =
        "Nothing, if it is meant to wait for a signal. If not, look for a wake-up that was lost.",
    [FOUND_QUEUE_FULL] = "Restart the process. Start the consumers before filling the queue, and keep them "
                         "until it is empty. If they also put to it, remove its maxsize.",
    [FOUND_END_MARK_MISSING] = "Restart the process. Put an end mark on the queue for each consumer, also "
                               "when the producer fails, before waiting for them.",
    [FOUND_SEMAPHORE_NESTED] =
        "Restart the process. Leave the semaphore's block before awaiting tasks that enter it.",
    [FOUND_TASK_CYCLE] =
        "Restart the process. Take the locks in one order everywhere, and hold none while awaiting "
        "a task that needs it. An asyncio.Lock is not reentrant.",
    [FOUND_TASK_STRANDED] =
        "Restart the process. Find the task that should provide this: it has ended, was never "
        "started, or skipped a put, task_done, set or release.",
    [FOUND_TASK_FAILED] =
        "Mend that exception. Run such tasks in a TaskGroup, or await them, so that a failure is "
        "raised. Call a queue's task_done in a finally block.",
    [FOUND_POOL_STARVED] =
        "Restart the process. Submit the inner work to a second pool, or call it directly: a "
        "worker must not wait for an item of its own pool.",
    [FOUND_LOOP_NEEDS_ITSELF] = unblock_loop,
    [FOUND_LOOP_BLOCKED] = unblock_loop,
    [FOUND_LOOP_NOT_WOKEN] = "asyncio's queues, events and futures are not thread-safe. From another thread, "
                             "use them through loop.call_soon_threadsafe or run_coroutine_threadsafe.",
    [FOUND_ITEMS_UNFINISHED] = "Call task_done() once for each get(), in a finally block. Look for a "
                               "continue, an exception or an end mark that skips it.",
    [FOUND_DEATH] = crash,
    [FOUND_FAULT_LOOP] = crash,
    [FOUND_CRASH_HANDLER] = crash,
    [FOUND_ABORT] = crash,
    [FOUND_CRASHED_ZOMBIE] =
        "Look in its output, or its core file, for the reason. Its parent should check on its children.",
    [FOUND_KILLED_ZOMBIE] =
        "Look in the kernel log (dmesg) for the OOM killer. Whatever waits for that process's "
        "results will wait for ever.",
    [FOUND_ENDED_FROM_OUTSIDE] = "It did not fail by itself. Its stacks show what it was doing then.",
    [FOUND_FROZEN] = "Resume it with whatever froze it: scontrol resume, docker unpause or systemctl thaw.",
    [FOUND_DEBUGGER] = "Continue or detach in that debugger.",
    [FOUND_KERNEL_WAIT] =
        "Check the file system, device or child that it waits for, and the kernel log (dmesg). "
        "Even SIGKILL may not end the process until that answers.",
    [FOUND_SPIN] =
        "Find who should release the lock or set the flag that the loop tests: a path that returns with "
        "a spin lock held is the usual cause. A flag shared between threads must be atomic. If the loop "
        "walks a list or a tree, look for a cycle in it.",
    [FOUND_RANK_GONE] =
        "End the job. Look in that rank's output, and in the kernel log for the OOM killer, for "
        "why it ended.",
    [FOUND_ROOTS_DIFFER] = "Pass the same root on every rank. It counts within the communicator.",
    [FOUND_SIZES_DIFFER] =
        "Pass the same count and type on every rank. If only one knows them, broadcast them first.",
    [FOUND_STEPS_DIFFER] = "Check that every rank passes the same root, and counts that agree. hangdiag run "
                           "--mpi-agent shows the roots.",
    [FOUND_GROUP_ORDER] = "Ranks that share several groups must call their collectives in one order.",
    [FOUND_PEER_FINISHED] = "Find the path on which that rank skips a send, a receive or a collective before "
                            "it finishes: an early return, or a shorter loop.",
    [FOUND_SEND_TO_SELF] = "Copy the rank's own share instead of sending it, or post that receive first.",
    [FOUND_SEND_CYCLE] =
        "Use MPI_Sendrecv or batch_isend_irecv, or post the receive first. A send may wait for "
        "its receive, and a large one does.",
    [FOUND_RECEIVE_CYCLE] =
        "Let one side send first, or use MPI_Sendrecv or batch_isend_irecv. If a send was meant to come "
        "earlier, look for the branch that skips it.",
    [FOUND_NO_SEND] = "Look in the peer for the branch or the loop bound that skips the send, and check the "
                      "receive's source and tag.",
    [FOUND_NO_RECEIVE] = "Look in the peer for the branch or the loop bound that skips the receive, and "
                         "check the send's destination.",
    [FOUND_WRONG_TAG] = "Use the same tag in the send and in the receive.",
    [FOUND_WRONG_SOURCE] =
        "Check how the sender and the receiver work out each other's rank, and in which communicator.",
    [FOUND_WRONG_GROUP] = "Use the same communicator in the send and in the receive.",
    [FOUND_RANK_NEEDS_LOCK] =
        "End the job. Release the lock, or close its file, before any call that waits for other ranks.",
    [FOUND_RANKS_AGREE] =
        "Watch for longer (--window), and check the sizes and roots. If nothing moves, check the links and "
        "the firewall between these ranks' hosts, then try another interface or transport.",
    [FOUND_RANK_UNWINDS] =
        "End the job and mend that exception, which has not been printed. Keep barriers and other "
        "collectives out of finally, __exit__ and destructors: the other ranks do not know that this one has "
        "failed.",
    [FOUND_CLEAN_UP_WAITS] = "Mend that exception, which is printed only when the clean-up ends. In finally, "
                             "__exit__ and destructors, "
                             "tell workers to stop before waiting for them, or wait with a timeout.",
    [FOUND_HISTORIES_DIFFER] =
        "End the job. Every rank of a group must make the same collectives in the same order, with "
        "the same sizes and types: look for a branch on the rank or on its data before that call.",
    [FOUND_RANK_BEHIND] =
        "Find out what that rank does instead: run hangdiag on it, or read the end of its log. "
        "The ranks that wait are only its victims.",
    [FOUND_RANKS_SILENT] =
        "If that rank's output was left out, add it. If not, it died or hung before the collective: "
        "look at the end of its log and at its node, and run hangdiag on it if it is alive.",
    [FOUND_COMMON_TIMEOUT] =
        "Check that every rank of the job is listed above: one that is not is the likely cause. If all "
        "are, look for a fault of a GPU (Xid in dmesg) or of the network (NCCL_DEBUG=INFO).",
    [FOUND_LONE_TIMEOUT] =
        "A rank that reports a timeout is usually only a victim. Give hangdiag the logs of all "
        "ranks together, or the folder of their flight-recorder dumps.",
    [FOUND_LOCK_ABANDONED] = unknown_holder,
    [FOUND_BARRIER_ABANDONED] =
        "Restart the process. Check the barrier's count, and look for a thread that ends "
        "without waiting.",
    [FOUND_HOLDER_UNKNOWN] = unknown_holder,
    [FOUND_HOLDER_GUESSED] = "See whether that thread's code has taken the lock. If so, release it before "
                             "sleeping, blocking or long work.",
    [FOUND_HOLDER_IS_CALLER] =
        "See whether that caller has taken the lock. If so, have it call a variant that does not lock.",
    [FOUND_HOLDER_UNSEEN] =
        "Get the stacks of all threads. If none holds the lock, look for a caller on this stack that has "
        "taken it already, or for a path that returns, exits or forks without releasing it.",
    [FOUND_LOCKS_CROSSED] = lock_order,
    [FOUND_WAKER_GUESSED] = "Take a second dump. If that thread has not moved, find out what it needs, and "
                            "whether the waiting thread should provide it.",
    [FOUND_WAKER_UNSEEN] = "Get the stacks of all threads and related processes, and find the one that "
                           "should end this wait. If it is gone, look in the log for its failure.",
    [FOUND_HOLDER_STUCK] = slow_holder,
    [FOUND_HOLDER_WAITS] = slow_holder,
    [FOUND_HOLDER_SLEEPS] = slow_holder,
    [FOUND_HOLDER_WORKS] = slow_holder,
    [FOUND_USER_SIGNAL_STILL] =
        "Look at where it is now. If it computes, hangdiag profile PID shows in what. If "
        "this step is meant to be so long, raise --stall.",
    [FOUND_MAIN_LINE_RESTS] =
        "If it is meant to wait this long, raise the time limit. If not, find out why its "
        "input does not come, or what it polls for.",
    [FOUND_SLEEPING_WAKER] = "It goes on when that thread wakes. If that is too late, shorten the sleep.",
    [FOUND_STILL_WORKING] = "Give it more time, or run hangdiag profile on it to see where the time goes.",
};

static const char *advice_on_stop(struct arena *arena, const struct finding *finding)
{
    const struct process *process = finding->roots.items[0]->process;
    if (process != VECTOR_LAST(&finding->roots)->process)
        return "Resume them: with fg or scontrol resume if a job was suspended, or kill -CONT for each.";
    return arena_format(
        arena,
        "Resume it with: kill -CONT %d. A background job stops again if it uses the terminal: "
        "bring it back with fg.",
        process->pid);
}

static const char *advice_on_root(const struct thread *root)
{
    const struct wait_edge *wait = &thread_look(root)->wait;
    if (wait_kind_has(wait->resource.kind, TRAIT_CHANNEL))
        return "Check on the other end of that connection or pipe, and give the call a timeout so that it "
               "fails instead of waiting.";
    if (wait_kind_has(wait->resource.kind, TRAIT_OWNERLESS))
        return "Find who should provide what it waits for. A producer that has ended is the usual cause: "
               "look in the job's output for its error.";
    return "Look at what the first thread above waits for. If it is only slow, the job will go on by itself.";
}

/* The operands of the MPI calls inside a library, as in H5Fflush, are not the user's to mend. */
static const char *advice_on_library_calls(struct arena *arena, const struct job *job)
{
    static const char rule[] =
        "in the same order and with the same arguments. Look for a branch on the rank.";
    const char *first = NULL;
    VECTOR_EACH (class, &job->classes) {
        if (class->call.outer && first && class->call.name != first)
            return arena_format(arena, "%s and %s are collective calls: every rank must make them, %s", first,
                                class->call.name, rule);
        first = class->call.outer ? class->call.name : first;
    }
    return first ? arena_format(arena, "%s is a collective call: every rank must make it, %s", first, rule)
                 : NULL;
}

/* Some calls go wrong in a way of their own. */
static const char *advice_on_calls(const struct diagnosis *diagnosis, const struct job *job)
{
    VECTOR_EACH (rank, &job->ranks) {
        if (word_is_in_set(diagnosis, "mpi-window-lock", rank->call.name))
            return "End the job. Look for a rank that holds this window's lock, and unlock it before any "
                   "call that "
                   "waits for other ranks.";
        if (word_is_in_set(diagnosis, "ddp-gradients", rank->call.name))
            return "End the job. Every rank must run backward equally often, with the same collectives in "
                   "between. Look for a branch on the rank, a skipped step, uneven inputs (model.join()), or "
                   "parameters that a rank leaves unused (find_unused_parameters=True).";
        if (word_is_in_set(diagnosis, "mpi-own-counts", rank->call.name))
            return "End the job. Check that every rank makes this call, and that its counts agree with the "
                   "others': a rank that sends less than is expected goes on, and leaves its peer waiting.";
        if (rank->wait && attributes_have(&rank->wait->resource.attributes, ATTRIBUTE_NONBLOCKING))
            return "End the job. Every rank must start that nonblocking collective. The blocking form does "
                   "not match it.";
    }
    return NULL;
}

/* It is in MPI_Finalize with no script left to have called it. */
static bool is_leaving_python(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    return stack_has_role(diagnosis, stack, ROLE_INTERPRETER) &&
           stack_next_without(diagnosis, stack, 0, ROLE_NOT_USERS) == NO_FRAME;
}

static const char *advice_on_ranks(struct arena *arena, const struct diagnosis *diagnosis,
                                   const struct finding *finding)
{
    const struct clue *remedy = finding->remedy;
    if (remedy->kind == FOUND_RANK_LATE)
        return finding_is_hang(finding->whole)
                   ? "Mend that hang first: the waiting ranks are only its victims."
                   : advice_on_root(finding->roots.items[0]);
    if (remedy->kind == FOUND_COMMON_TIMEOUT && string_equals(remedy->divergence->group->backend, "gloo"))
        return "Check that every rank of the job is listed above: one that is not is the likely cause. If "
               "all "
               "are, see that they make the same call with the same sizes (TORCH_DISTRIBUTED_DEBUG=DETAIL), "
               "then check the interface that GLOO_SOCKET_IFNAME chooses.";
    if (remedy->kind == FOUND_PEER_FINISHED && is_leaving_python(diagnosis, remedy->threads.items[0]))
        return "That rank's script has ended, perhaps of an exception: look in the job's output for its "
               "traceback. "
               "Start it as python -m mpi4py SCRIPT, so that an exception ends the whole job.";
    const char *advice = remedy->verdict == VERDICT_DEADLOCK && remedy->ranks
                             ? advice_on_library_calls(arena, remedy->ranks->job)
                             : NULL;
    bool calls_differ = remedy->kind == FOUND_RANKS_DIFFER || remedy->kind == FOUND_OPERATIONS_DIFFER ||
                        remedy->kind == FOUND_HISTORIES_DIFFER;
    if (!advice && calls_differ && remedy->ranks && finding_is_hang(finding))
        advice = advice_on_calls(diagnosis, remedy->ranks->job);
    if (advice)
        return advice;
    if (plain_advice[remedy->kind])
        return plain_advice[remedy->kind];
    return arena_format(arena,
                        "%sEvery rank must make matching calls in the same order: look for a branch on the "
                        "rank or on its data above these callers.",
                        finding_is_hang(finding) ? "End the job. " : "");
}

const char *finding_advice(struct arena *arena, const struct diagnosis *diagnosis,
                           const struct finding *finding)
{
    const struct clue *remedy = finding->remedy;
    if (remedy->rule)
        return remedy->rule->advice;
    if (remedy->class == CLUE_RANKS)
        return advice_on_ranks(arena, diagnosis, finding);
    if (plain_advice[remedy->kind])
        return plain_advice[remedy->kind];
    return remedy->kind == FOUND_STOP_SIGNAL ? advice_on_stop(arena, finding)
                                             : advice_on_root(finding->roots.items[0]);
}
