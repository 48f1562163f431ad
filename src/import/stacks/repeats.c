/* A log may print the same process without a pid thousands of times. A few such copies may be the ranks of a
 * job and are kept. Past that, each copy's memory is used for the next process.
 */
#include "import/stacks/drafts.h"

struct behaviour {
    struct draft_process *first;
    unsigned copies;
};

#define HASH_WORDS(seed, ...) hash_bytes((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), seed)

/* A debugger's numbers are left out, and so are addresses that can give no owner. */
static uint64_t hash_thread(const struct draft_thread *thread, uint64_t hash)
{
    const struct draft_process *process = thread->process;
    const struct printed_locks *locks = &thread->locks;
    hash = HASH_WORDS(hash, (uintptr_t)thread->stack, (uint64_t)thread->tid, (uint64_t)thread->state,
                      (uintptr_t)thread->name, (uintptr_t)thread->python_name,
                      (uintptr_t)thread->exception.type, (uintptr_t)thread->exception.message,
                      thread == process->signalled, thread == process->gil_holder, locks->kind,
                      (uintptr_t)locks->name, locks->kind || process->claims.count ? locks->address : 0);
    return hash_bytes(locks->held.items, locks->held.count * sizeof *locks->held.items, hash);
}

static uint64_t hash_process(const struct draft_process *process)
{
    uint64_t hash =
        HASH_WORDS(0, (uint64_t)process->rank, (uint64_t)process->last_rank, (uint64_t)process->pid,
                   (uintptr_t)process->host, (uintptr_t)process->command_line, (uintptr_t)process->command,
                   (uint64_t)process->fatal_signal);
    hash = hash_bytes(process->notes.items, process->notes.count * sizeof *process->notes.items, hash);
    VECTOR_EACH (claim, &process->claims)
        hash = HASH_WORDS(hash, claim->address, (uintptr_t)claim->expression, (uint64_t)claim->tid);
    VECTOR_EACH (thread, &process->threads)
        hash = hash_thread(*thread, hash);
    return hash;
}

#define EMPTIED(vector)                                                                                      \
    {                                                                                                        \
        (vector).items, 0, (vector).capacity                                                                 \
    }

static void forget(struct thread_drafts *drafts, struct draft_process *process)
{
    VECTOR_EACH (thread, &process->threads) {
        **thread = (struct draft_thread){.locks.held = EMPTIED((*thread)->locks.held)};
        VECTOR_PUSH(&drafts->store->arena, &drafts->spare_threads, *thread);
    }
    drafts->thread_count -= process->threads.count;
    drafts->repeats_left_out += process->threads.count;
    *process = (struct draft_process){.claims = EMPTIED(process->claims),
                                      .threads = EMPTIED(process->threads),
                                      .notes = EMPTIED(process->notes)};
}

bool drafts_forget_repeat(struct thread_drafts *drafts, struct draft_process *process)
{
    if (!process->sole_writer)
        return false;
    uint64_t hash = hash_process(process);
    struct behaviour **known = (struct behaviour **)map_slot(drafts->behaviours, &hash, sizeof hash);
    if (!*known)
        *known = arena_copy(&drafts->store->arena, &(struct behaviour){process}, sizeof **known);
    if ((*known)->copies < COPY_LIMIT) {
        (*known)->copies++;
        return false;
    }
    if (*process->slot == process)
        *process->slot = (*known)->first;
    forget(drafts, process);
    return true;
}
