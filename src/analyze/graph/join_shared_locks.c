/* Only the process that holds a multiprocessing lock knows so. This names the holder in the others' waits. */
#include "analyze/graph/join.h"

struct shared_lock_key {
    const char *host; /* interned */
    int64_t time;
    uint64_t identity;
};

static void note_holder(struct map *holders, struct thread *thread)
{
    VECTOR_EACH (look, &thread->looks)
        VECTOR_EACH (identity, &look->shared_locks) {
            struct shared_lock_key key = {thread->process->host, look->time, *identity};
            *map_slot(holders, &key, sizeof key) = thread;
        }
}

static void name_holder(struct snapshot *snapshot, const struct map *holders, struct thread *thread)
{
    VECTOR_EACH (look, &thread->looks) {
        struct wait_edge *wait = &look->wait;
        bool may_be_lock = wait->resource.kind == WAIT_PYTHON_LOCK || wait->resource.kind == WAIT_QUEUE;
        if (!may_be_lock || !wait->resource.shared || wait->wakers.count > 0)
            continue;
        struct shared_lock_key key = {thread->process->host, look->time, (uint32_t)wait->resource.address};
        const struct thread *holder = map_find(holders, &key, sizeof key);
        if (!holder || holder->process == thread->process)
            continue;
        VECTOR_PUSH(&snapshot->arena, &wait->wakers, (struct waker){holder->process->pid, holder->tid});
        wait->rule = WAKERS_ALL;
        wait->inferred = true;
    }
}

void join_shared_locks(struct snapshot *snapshot)
{
    AUTO_ARENA struct arena arena = {0};
    struct map *holders = map_create(&arena);
    VECTOR_EACH (process, &snapshot->processes)
        VECTOR_EACH (thread, &(*process)->threads)
            note_holder(holders, *thread);
    VECTOR_EACH (process, &snapshot->processes)
        VECTOR_EACH (thread, &(*process)->threads)
            name_holder(snapshot, holders, *thread);
}
