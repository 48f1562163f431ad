/* A finding's title: one sentence that says what is wrong. */
#include "base/clock.h"
#include "report/words/describe.h"
#include "report/words/finding.h"
#include "report/words/histories.h"
#include "report/words/ranks.h"

/* The kinds that are missing here have a title that depends on their evidence. */
static const char *const plain_titles[CLUE_KIND_COUNT] = {
    [FOUND_OWNER_GONE] = "A lock's owner has gone without releasing it.",
    [FOUND_SELF_DEADLOCK] = "A thread waits for something that only it can release.",
    [FOUND_OWN_CHANNEL] = "A thread waits on a pipe or a socket whose other end only it could serve.",
    [FOUND_CYCLE] = "Threads wait for each other in a cycle.",
    [FOUND_LOCK_PAIR] = "Two threads each hold a lock that the other needs.",
    [FOUND_REREAD] = "A thread read-locks again a lock for which a writer already waits.",
    [FOUND_PROCESS_CYCLE] = "Processes wait for each other in a cycle.",
    [FOUND_CHANNEL_CYCLE] = "Processes wait for each other in a cycle, through a pipe or a socket.",
    [FOUND_NOBODY_CAN_WAKE] = "Every thread waits, and none is left to wake the others.",
    [FOUND_BARRIERS_DIFFER] = "The threads of an OpenMP team wait at different barriers.",
    [FOUND_BARRIER_UNDER_LOCK] =
        "A thread waits at an OpenMP barrier while it holds a lock that its team needs.",
    [FOUND_TEAM_BLOCKED] = "An OpenMP lock or critical section is taken, and the whole team is blocked.",
    [FOUND_ONLY_SIGNALS] = "Every thread waits, and only a signal can wake them.",
    [FOUND_QUEUE_FULL] = "A queue is full, and nobody is left to take from it.",
    [FOUND_END_MARK_MISSING] = "Consumers are waited for, while they still wait for a further item.",
    [FOUND_SEMAPHORE_NESTED] = "A semaphore is used up by tasks that wait for others which need it too.",
    [FOUND_TASK_CYCLE] = "Tasks of an event loop wait for each other in a cycle.",
    [FOUND_TASK_STRANDED] =
        "A task waits for something that no task, timer, thread or descriptor can provide.",
    [FOUND_TASK_FAILED] =
        "A task died of an exception that nobody retrieved, and another waits for its work.",
    [FOUND_POOL_STARVED] = "All workers of a pool wait for items that are queued behind them.",
    [FOUND_LOOP_NEEDS_ITSELF] = "A call blocks the event loop, and waits for something that needs that loop.",
    [FOUND_LOOP_BLOCKED] = "A call blocks the event loop, so none of its other tasks can run.",
    [FOUND_LOOP_NOT_WOKEN] = "A task is ready, but its event loop sleeps: another thread did not wake it.",
    [FOUND_ITEMS_UNFINISHED] = "Queue.join waits for a task_done() that its idle consumers have left out.",
    [FOUND_ABORT] = "A thread is in abort or terminate: the program has already failed.",
    [FOUND_CRASHED_ZOMBIE] = "A process has crashed, and its parent has not noticed.",
    [FOUND_KILLED_ZOMBIE] = "A process was killed, and its parent has not noticed.",
    [FOUND_FROZEN] = "The process is frozen by its cgroup.",
    [FOUND_KERNEL_WAIT] = "A thread is blocked inside the kernel.",
    [FOUND_SPIN] = "A thread burns CPU in a loop that changes nothing.",
    [FOUND_ROOTS_DIFFER] = "The ranks are in the same collective, but name different roots.",
    [FOUND_SIZES_DIFFER] = "The ranks are in the same collective, with data of different sizes or types.",
    [FOUND_STEPS_DIFFER] = "The ranks are in the same collective, but its messages do not match.",
    [FOUND_GROUP_ORDER] = "The ranks wait for each other in collectives of different groups.",
    [FOUND_SEND_TO_SELF] = "A rank sends to itself, and waits for a receive that it has yet to post.",
    [FOUND_SEND_CYCLE] = "Each rank sends before it receives, so no send can end.",
    [FOUND_RECEIVE_CYCLE] = "Each rank waits to receive a message that no other rank has sent.",
    [FOUND_NO_SEND] = "A rank waits for a message that its peer went on without sending.",
    [FOUND_NO_RECEIVE] = "A rank sends a message that its peer went on without receiving.",
    [FOUND_WRONG_TAG] = "A receive waits for one tag, and the message has another.",
    [FOUND_WRONG_SOURCE] = "A receive waits for one rank, and the message comes from another.",
    [FOUND_WRONG_GROUP] = "A receive waits on one communicator, and the message is on another.",
    [FOUND_RANK_NEEDS_LOCK] = "A rank waits for a file lock, and the rank that holds it waits for that rank.",
    [FOUND_RANKS_AGREE] = "The ranks' calls agree, but do not end: a slow transfer, or a network fault.",
    [FOUND_RANK_UNWINDS] = "A rank has failed with an exception, and its clean-up waits for the other ranks.",
    [FOUND_CLEAN_UP_WAITS] = "An exception is on its way out, and the clean-up before it waits.",
    [FOUND_LONE_TIMEOUT] = "PyTorch's watchdog gave up on an NCCL operation.",
    [FOUND_LOCK_ABANDONED] = "A lock is held, and no thread that could release it will run again.",
    [FOUND_BARRIER_ABANDONED] = "Threads wait at a barrier that no other thread will reach.",
    [FOUND_HOLDER_UNKNOWN] = "A lock was never released while watched, and its holder is unknown.",
    [FOUND_HOLDER_GUESSED] = "A thread waits for a lock, which another thread in the dump may hold.",
    [FOUND_HOLDER_IS_CALLER] = "A thread waits for a lock that one of its own callers may hold.",
    [FOUND_HOLDER_UNSEEN] = "A thread waits for a lock, and the dump does not show who holds it.",
    [FOUND_LOCKS_CROSSED] =
        "Threads wait for locks in different places, and may each hold what another needs.",
    [FOUND_WAKER_GUESSED] = "The main thread waits for another, and the dump suggests which.",
    [FOUND_WAKER_UNSEEN] = "A thread waits for another thread or process, and the dump does not show which.",
    [FOUND_HOLDER_STUCK] = "A thread holds a lock that others need, and does not move on.",
    [FOUND_HOLDER_WAITS] = "Threads queue for a lock whose holder waits for something else.",
    [FOUND_HOLDER_SLEEPS] = "Threads queue for a lock whose holder sleeps. They go on when it wakes.",
    [FOUND_HOLDER_WORKS] = "Threads queue for a lock whose holder is still working.",
    [FOUND_MAIN_LINE_RESTS] = "The job waits for input or a timer, and does no work.",
    [FOUND_SLEEPING_WAKER] = "The job waits for a thread that sleeps, and goes on when it wakes.",
    [FOUND_STILL_WORKING] = "The job was still working when this report was due.",
};

static const char *title_of_signal(struct arena *arena, const struct clue *clue)
{
    const char *signal = describe_signal(arena, clue->signal);
    if (clue->kind == FOUND_FAULT_LOOP)
        return arena_format(arena, "A thread gets %s for ever: its handler returns to the fault.", signal);
    if (clue->kind == FOUND_CRASH_HANDLER)
        return arena_format(arena, "A thread crashed with %s and has not left its handler.", signal);
    if (clue->kind == FOUND_DEATH)
        return arena_format(arena, "The process crashed with %s.", signal);
    return arena_format(arena, "The process was ended by %s, sent from outside.", signal);
}

static const char *title_of_stop(struct arena *arena, const struct finding *finding)
{
    const struct process *process = finding->roots.items[0]->process;
    if (finding->name->kind == FOUND_DEBUGGER)
        return arena_format(arena, "The process is held by a debugger: pid %d %s.", process->tracer_pid,
                            process->tracer_command ? process->tracer_command : "");
    if (process != VECTOR_LAST(&finding->roots)->process)
        return "Several processes are held by a stop signal.";
    if (process->outside)
        return arena_format(arena, "It waits for %s, which a stop signal holds.",
                            describe_process(arena, process));
    return "The process is held by a stop signal.";
}

static bool all_calls_are_alike(const struct job *job, const char *name)
{
    VECTOR_EACH (class, &job->classes) {
        if (class->threads.count && class->call.name != name)
            return false;
    }
    return true;
}

/* Another class as small as the odd one, and so as likely to be at fault. */
static const struct rank_class *find_tie(const struct rank_class *odd)
{
    VECTOR_EACH (class, &odd->job->classes) {
        if (class->count == odd->count && class->call.name && class->call.name != odd->call.name)
            return class;
    }
    return NULL;
}

static const char *title_of_ranks(struct arena *arena, const struct finding *finding)
{
    const struct rank_class *odd = finding->name->ranks;
    const char *who = rank_class_label(arena, odd), *is = odd->count == 1 ? "is" : "are";
    if (finding->name->kind == FOUND_RANK_GONE)
        return arena_format(arena, "The other ranks wait for %s, which %s gone.", who, is);
    if (finding->name->kind == FOUND_RANK_LATE && finding_is_hang(finding->whole))
        return arena_format(arena, "The other ranks wait for %s, which %s hung.", who, is);
    if (finding->name->kind == FOUND_RANK_LATE)
        return arena_format(arena, "The other ranks wait for %s, which %s not reached them.", who,
                            odd->count == 1 ? "has" : "have");
    const struct rank *rank = job_find_rank(odd->job, odd->numbers.items[0].first);
    const struct wait_edge *wait = rank->wait;
    const char *operation = wait ? attributes_name(&wait->resource.attributes, ATTRIBUTE_OPERATION) : NULL;
    operation = operation && rank_names_outer_call(rank) ? rank->call.name : operation;
    if (finding->name->kind == FOUND_PEER_FINISHED)
        return arena_format(arena, "A rank has finished early: %s %s in %s, and others still wait.", who, is,
                            operation ? operation : "its last call");
    if (finding->name->kind == FOUND_OPERATIONS_DIFFER && operation)
        return arena_format(arena, "The ranks are in different collectives: %s %s in %s.", who, is,
                            operation);
    bool alike = all_calls_are_alike(odd->job, odd->call.name);
    if (!odd->call.name || (wait && (alike || !(odd->call.collective || odd->call.outer))))
        return "The ranks wait for each other in a cycle.";
    if (alike)
        return arena_format(arena, "The ranks are in %s, called from different places.", odd->call.name);
    const struct rank_class *tied = find_tie(odd);
    if (tied)
        return arena_format(arena, "The ranks are in different calls: %s in %s, and %s in %s.", who,
                            odd->call.name, rank_class_label(arena, tied), tied->call.name);
    return arena_format(arena, "The ranks are in different calls: %s %s in %s.", who, is, odd->call.name);
}

static const char *title_of_user_signal(struct arena *arena, const struct snapshot *snapshot)
{
    if (!snapshot->progress_function)
        return arena_format(arena, "The progress file %s has not changed.", snapshot->progress_file);
    if (!snapshot->progress_file)
        return arena_format(arena, "No thread has moved in %s.", snapshot->progress_function);
    return arena_format(arena, "The progress file %s has not changed, and no thread has moved in %s.",
                        snapshot->progress_file, snapshot->progress_function);
}

static const char *title_of_stall(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const struct thread *root = finding->roots.items[0];
    const struct resource_node *resource = graph_thread(diagnosis, root)->edge.resource;
    if (diagnosis->progress.standing == STANDING_LOOSE)
        return "The job waits, and nothing shows that the threads which still run will end that wait.";
    if (resource && resource->leads_are_all && resource->leads.count == 0)
        return "The job waits for something that no other thread can reach.";
    return "The job waits, and nothing that could end that wait moves.";
}

const char *finding_title(struct arena *arena, const struct diagnosis *diagnosis,
                          const struct finding *finding)
{
    const struct clue *name = finding->name;
    if (name->rule)
        return name->rule->title;
    if (name->divergence)
        return divergence_title(arena, name);
    if (plain_titles[name->kind])
        return plain_titles[name->kind];
    if (name->class == CLUE_RANKS)
        return title_of_ranks(arena, finding);
    if (name->verdict == VERDICT_STOPPED)
        return title_of_stop(arena, finding);
    if (name->kind == FOUND_USER_SIGNAL_STILL)
        return title_of_user_signal(arena, diagnosis->snapshot);
    return name->kind == FOUND_MAIN_LINE_WAITS ? title_of_stall(diagnosis, finding)
                                               : title_of_signal(arena, name);
}
