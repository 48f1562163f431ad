/* Workers with nothing to do give no result. Once all of a pool's are idle, a task that it lost is lost for
 * good, and whichever of its own threads is busy is the one that holds the result up. */
#include "analyze/graph/join.h"

enum {
    FEWEST_REPLACEMENTS = 3 /* seen one after the other, for a pool to keep losing workers */
};

static bool awaits_task(const struct process *worker, int64_t time)
{
    VECTOR_EACH (thread, &worker->threads)
        VECTOR_EACH (look, &(*thread)->looks)
            if (look->time == time && attributes_have(&look->wait.resource.attributes, ATTRIBUTE_AWAITS_TASK))
                return true;
    return false;
}

/* They come first among the wakers, before the pool's threads. 0 if any of them is busy. */
static size_t count_idle_workers(const struct snapshot *snapshot, const char *host, const struct look *look)
{
    size_t count = 0;
    for (; count < look->wait.wakers.count && !look->wait.wakers.items[count].tid; count++) {
        const struct process *worker =
            snapshot_find_process(snapshot, host, look->wait.wakers.items[count].pid);
        if (!worker || !awaits_task(worker, look->time))
            return 0;
    }
    return count;
}

static void join_pool(struct snapshot *snapshot, const char *host, struct look *look)
{
    struct wait_edge *wait = &look->wait;
    bool is_for_pool = wait->resource.kind == WAIT_FUTURE && wait->rule == WAKERS_PROCESS;
    size_t idle = is_for_pool ? count_idle_workers(snapshot, host, look) : 0;
    if (idle == 0)
        return;
    if (idle == wait->wakers.count) {
        attributes_set_flag(&snapshot->arena, &wait->resource.attributes, ATTRIBUTE_WORKERS_IDLE, true);
    } else if (wait->reach == REACH_EXACTLY) {
        wait->wakers.items += idle;
        wait->wakers.capacity = wait->wakers.count -= idle;
        wait->rule = wait->wakers.count == 1 ? WAKERS_ALL : WAKERS_ANY;
        wait->inferred = true;
    }
}

static bool keeps_losing_workers(const struct thread *thread)
{
    size_t replacements = 0;
    int64_t last = 0;
    VECTOR_EACH (look, &thread->looks) {
        const struct resource *resource = &look->wait.resource;
        int64_t number = attributes_number(&resource->attributes, ATTRIBUTE_REPLACEMENT);
        if (resource->kind != WAIT_FUTURE ||
            resource->address != thread_look(thread)->wait.resource.address || look->wait.timed)
            return false;
        replacements += last && number > last;
        last = number ? number : last;
    }
    return replacements >= FEWEST_REPLACEMENTS;
}

/* Such workers come and go, which is no movement of the thread that waits for them. */
static void forget_dying_workers(struct snapshot *snapshot, struct thread *thread)
{
    VECTOR_EACH (look, &thread->looks) {
        look->wait.wakers.count = look->wait.reachers.count = 0;
        look->wait.reach = REACH_EXACTLY;
        attributes_set_flag(&snapshot->arena, &look->wait.resource.attributes, ATTRIBUTE_WORKERS_DYING, true);
    }
}

static void join_looks(struct snapshot *snapshot, struct thread *thread)
{
    if (keeps_losing_workers(thread))
        forget_dying_workers(snapshot, thread);
    VECTOR_EACH (look, &thread->looks)
        join_pool(snapshot, thread->process->host, look);
}

void join_pools(struct snapshot *snapshot)
{
    VECTOR_EACH (process, &snapshot->processes) {
        VECTOR_EACH (thread, &(*process)->threads)
            join_looks(snapshot, *thread);
        VECTOR_EACH (task, &(*process)->tasks)
            join_looks(snapshot, *task);
    }
}
