/* Copies the drafts to the snapshot. */
#include <signal.h>

#include "import/stacks/drafts.h"
#include "import/stacks/trace.h"

enum {
    COPIED_THREAD_LIMIT = 1 << 14 /* in all, for headings that speak for a range of ranks */
};

struct publisher {
    const struct thread_drafts *drafts;
    struct snapshot *into;
    const struct stack **copies; /* by the index of a stack in the store */
};

static const struct stack *publish_stack(const struct publisher *publisher, const struct stack *stack)
{
    const struct stack **copy = &publisher->copies[stack->index];
    if (*copy)
        return *copy;
    AUTO_FREE const struct frame **frames = memory_allocate(stack->depth * sizeof(const struct frame *));
    for (size_t i = 0; i < stack->depth; i++)
        frames[i] = snapshot_frame(publisher->into, stack->frames[i]);
    return *copy = snapshot_stack(publisher->into, frames, stack->depth, stack->complete);
}

static void publish_thread(const struct publisher *publisher, struct process *process,
                           struct draft_thread *draft)
{
    struct snapshot *into = publisher->into;
    struct thread *thread = draft->published = snapshot_thread(into, process, draft->tid);
    thread->debugger_number = draft->number;
    thread->name = snapshot_string(into, draft->name);
    thread->python_name = snapshot_string(into, draft->python_name);
    if (draft->exception.type)
        VECTOR_PUSH(&into->arena, &thread->exceptions,
                    (struct exception){snapshot_string(into, draft->exception.type),
                                       snapshot_string(into, draft->exception.message)});
    struct look *look = snapshot_look(into, thread, 0);
    look->state = draft->state;
    look->stack = publish_stack(publisher, draft->stack);
}

/* Ranks on hosts without names, or in containers, can share a pid. */
static struct process *add_process(struct snapshot *into, const struct draft_process *draft)
{
    const struct process *known = draft->pid ? snapshot_find_process(into, draft->host, draft->pid) : NULL;
    bool taken = known && (known->rank != draft->rank || known->source != SOURCE_TEXT);
    struct process *process = snapshot_process(into, draft->host, taken ? 0 : draft->pid, 0);
    process->pid = draft->pid;
    return process;
}

/* Watchdogs end a hung process with SIGABRT. One that aborts by itself has a thread that shows it. */
static bool was_aborted_from_outside(const struct draft_process *draft)
{
    VECTOR_EACH (thread, &draft->threads)
        if ((*thread)->exception.type || stack_may_raise((*thread)->stack, *thread == draft->signalled))
            return false;
    return draft->fatal_signal == SIGABRT;
}

static void publish_process(const struct publisher *publisher, const struct draft_process *draft)
{
    struct snapshot *into = publisher->into;
    struct process *process = add_process(into, draft);
    process->source = SOURCE_TEXT;
    process->rank = draft->rank;
    process->command = snapshot_string(into, draft->command);
    process->command_line = snapshot_string(into, draft->command_line);
    process->python_version = snapshot_string(into, draft->python_version);
    process->parent_pid = draft->parent_pid;
    process->forked = draft->forked;
    process->fatal_signal = draft->fatal_signal;
    process->fatal_signal_sent = was_aborted_from_outside(draft);
    process->fatal_tid = draft->signalled ? draft->signalled->tid : 0;
    snapshot_process_look(into, process, 0);
    VECTOR_EACH (note, &draft->notes)
        notes_add(&process->log_lines, &into->arena, snapshot_string(into, *note));

    /* Without a tid, the thread that took the signal is known by coming first. */
    struct draft_thread *first = draft->signalled && !draft->signalled->tid ? draft->signalled : NULL;
    if (first)
        publish_thread(publisher, process, first);
    VECTOR_EACH (thread, &draft->threads)
        if (*thread != first)
            publish_thread(publisher, process, *thread);
    owners_publish(publisher->drafts, draft, into);
}

/* Gives how many threads it added. */
static size_t publish_other_ranks(const struct publisher *publisher, const struct draft_process *draft,
                                  size_t room)
{
    struct draft_process copy = *draft;
    size_t added = 0;
    for (copy.pid = 0;
         copy.rank != NO_RANK && copy.rank < draft->last_rank && added + copy.threads.count <= room;
         added += copy.threads.count) {
        copy.rank++;
        publish_process(publisher, &copy);
    }
    return added;
}

void drafts_publish(const struct thread_drafts *drafts, struct snapshot *into)
{
    AUTO_FREE const struct stack **copies =
        memory_allocate(drafts->store->stacks.count * sizeof(const struct stack *));
    struct publisher publisher = {drafts, into, copies};
    size_t room = COPIED_THREAD_LIMIT;
    VECTOR_EACH (process, &drafts->processes) {
        publish_process(&publisher, *process);
        room -= publish_other_ranks(&publisher, *process, room);
    }
}
