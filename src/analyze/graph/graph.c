/* Questions about the wait graph. */
#include "analyze/diagnosis.h"

const struct actor *graph_thread(const struct diagnosis *diagnosis, const struct thread *thread)
{
    return diagnosis->graph.actors.items[diagnosis_of_thread(diagnosis, thread)->position];
}

const struct actor *graph_process(const struct diagnosis *diagnosis, const struct process *process)
{
    return diagnosis->graph.actors.items[diagnosis->threads.count + process->index];
}

const struct actor *graph_rank(const struct diagnosis *diagnosis, const struct rank *rank)
{
    return diagnosis->graph.actors.items[rank->actor];
}

const actor_vector *actor_leads(const struct actor *actor)
{
    static const actor_vector none;
    return actor->edge.resource ? &actor->edge.resource->leads : &none;
}

bool actor_waits_for_ranks(const struct actor *actor)
{
    const struct resource_node *resource = actor->edge.resource;
    return resource && (resource->kind == WAIT_MESSAGE || resource->kind == WAIT_COLLECTIVE);
}

thread_vector graph_wakers(struct arena *arena, const struct diagnosis *diagnosis,
                           const struct thread *thread)
{
    thread_vector wakers = {0};
    if (!thread_is_present(thread))
        return wakers;
    VECTOR_EACH (lead, actor_leads(graph_thread(diagnosis, thread)))
        VECTOR_PUSH(arena, &wakers, (*lead)->thread);
    return wakers;
}

bool actor_is_idle_worker(const struct actor *actor)
{
    return attributes_have(&thread_look(actor->thread)->wait.resource.attributes, ATTRIBUTE_AWAITS_TASK);
}

const struct thread *graph_first_waker(const struct diagnosis *diagnosis, const struct thread *thread)
{
    if (!thread_is_present(thread))
        return NULL;
    const actor_vector *leads = actor_leads(graph_thread(diagnosis, thread));
    VECTOR_EACH (lead, leads)
        if (!actor_is_idle_worker(*lead))
            return (*lead)->thread;
    return leads->count ? leads->items[0]->thread : NULL;
}

static void append_waiting_threads(struct arena *arena, const struct actor *actor, bool locks_only,
                                   thread_vector *threads)
{
    VECTOR_EACH (resource, &actor->provides) {
        if (locks_only && !wait_kind_has((*resource)->kind, TRAIT_LOCK))
            continue;
        VECTOR_EACH (waiter, &(*resource)->waiters) {
            if ((*waiter)->kind == ACTOR_THREAD)
                VECTOR_PUSH(arena, threads, (*waiter)->thread);
        }
    }
}

static thread_vector find_waiters(struct arena *arena, const struct diagnosis *diagnosis,
                                  const struct thread *thread, bool locks_only)
{
    thread_vector waiters = {0};
    if (!thread_is_present(thread))
        return waiters;
    const struct actor *actor = graph_thread(diagnosis, thread);
    append_waiting_threads(arena, actor, locks_only, &waiters);
    VECTOR_EACH (resource, &actor->provides) {
        if ((*resource)->kind != WAIT_NONE)
            continue;
        VECTOR_EACH (group, &(*resource)->waiters) {
            if ((*group)->kind != ACTOR_THREAD)
                append_waiting_threads(arena, *group, locks_only, &waiters);
        }
    }
    return waiters;
}

thread_vector graph_waiters(struct arena *arena, const struct diagnosis *diagnosis,
                            const struct thread *thread)
{
    return find_waiters(arena, diagnosis, thread, false);
}

thread_vector graph_lock_waiters(struct arena *arena, const struct diagnosis *diagnosis,
                                 const struct thread *thread)
{
    return find_waiters(arena, diagnosis, thread, true);
}

bool graph_is_awaited(const struct diagnosis *diagnosis, const struct thread *thread)
{
    if (!thread_is_present(thread))
        return false;
    VECTOR_EACH (resource, &graph_thread(diagnosis, thread)->provides) {
        const struct actor *waiter = (*resource)->waiters.items[0];
        if (waiter->kind == ACTOR_THREAD || waiter->provides.count)
            return true;
    }
    return false;
}
