/* Queue.join waits for a task_done for each item. If all who could give one wait for a further item, one was
 * left out. */
#include "analyze/graph/join.h"

struct queue_key {
    const char *host;              /* interned */
    const struct process *process; /* NULL for a queue that processes share */
    int64_t id;
};

struct queue_census {
    struct arena *arena;
    struct map *idle_consumers; /* a count for each queue */
    VECTOR(struct thread *) joiners;
};

static int64_t number_at(const struct look *look, enum attribute_key key)
{
    return attributes_number(&look->wait.resource.attributes, key);
}

static size_t *idle_consumers_of(const struct queue_census *census, const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    bool is_private = wait->resource.kind == WAIT_QUEUE && !wait->resource.shared;
    struct queue_key key = {thread->process->host, is_private ? thread->process : NULL,
                            number_at(thread_look(thread), ATTRIBUTE_QUEUE_ID)};
    size_t **count = (size_t **)map_slot(census->idle_consumers, &key, sizeof key);
    return *count = *count ? *count : ARENA_NEW(census->arena, size_t, 1);
}

/* Consumers that are quicker than their producer are idle at most looks, but the count of items changes. */
static bool backlog_stays(const struct thread *joiner)
{
    VECTOR_EACH (look, &joiner->looks)
        if (number_at(look, ATTRIBUTE_UNFINISHED) != number_at(thread_look(joiner), ATTRIBUTE_UNFINISHED))
            return false;
    return true;
}

/* A stopped consumer's wait is stale: an item may be there for it. */
static bool stays_idle(const struct thread *consumer)
{
    const struct look *last = thread_look(consumer);
    VECTOR_EACH (look, &consumer->looks)
        if (look->state == 'T' || look->state == 't' || look->wait.timed ||
            !wait_equals(&look->wait, &last->wait))
            return false;
    return !consumer->process->frozen;
}

static void census_add(struct queue_census *census, struct thread *thread)
{
    if (!thread->looks.count || !thread_is_present(thread) ||
        !number_at(thread_look(thread), ATTRIBUTE_QUEUE_ID))
        return;
    if (number_at(thread_look(thread), ATTRIBUTE_UNFINISHED))
        VECTOR_PUSH(census->arena, &census->joiners, thread);
    else if (stays_idle(thread))
        ++*idle_consumers_of(census, thread);
}

void join_queues(struct snapshot *snapshot)
{
    AUTO_ARENA struct arena arena = {0};
    struct queue_census census = {&arena, map_create(&arena)};
    VECTOR_EACH (process, &snapshot->processes) {
        VECTOR_EACH (thread, &(*process)->threads)
            census_add(&census, *thread);
        VECTOR_EACH (task, &(*process)->tasks)
            census_add(&census, *task);
    }
    VECTOR_EACH (joiner, &census.joiners) {
        struct look *look = &VECTOR_LAST(&(*joiner)->looks);
        size_t consumers = (size_t)number_at(look, ATTRIBUTE_CONSUMERS);
        if (consumers && *idle_consumers_of(&census, *joiner) == consumers && backlog_stays(*joiner))
            attributes_set_flag(&snapshot->arena, &look->wait.resource.attributes, ATTRIBUTE_CONSUMERS_IDLE,
                                true);
    }
}
