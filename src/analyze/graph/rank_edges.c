/* Ranks as actors of the wait graph, and the edges of the threads that wait for them.
 *
 * Where a runtime has read a wait's peers, those are its wakers, less those that have arrived at the
 * same collective. Otherwise only the name of the call is
 * known, and it is taken to wait for the ranks that are not in a call of that name.
 */
#include <sys/param.h>

#include "analyze/graph/builder.h"
#include "analyze/ranks/meetings.h"
#include "analyze/ranks/transfers.h"
#include "analyze/roles.h"

enum {
    /* Each costs time in proportion to the job. Real jobs are in a handful at once. */
    MOST_CALLS_COMPARED = 64
};

struct job_linker {
    struct diagnosis *diagnosis;
    const struct job *job;
    const struct actor *missing; /* all the ranks that the snapshot lacks */
    struct map *by_call, *by_peers;
    size_t calls;
};

static bool has_sole_caller(const struct rank *rank)
{
    return rank->wait && attributes_have(&rank->wait->resource.attributes, ATTRIBUTE_SOLE_CALLER);
}

/* Another thread of the rank may make the call that is awaited, so only a lone thread speaks for certain. */
static void add_rank(struct diagnosis *diagnosis, struct rank *rank)
{
    const struct actor *actor = graph_add_actor(diagnosis, ACTOR_RANK, rank->thread);
    struct resource_node *threads = graph_add_resource(diagnosis, WAIT_NONE, true);
    rank->actor = actor->index;
    resource_add_waker(diagnosis, threads, graph_thread(diagnosis, rank->thread));
    bool alone = (rank->thread_count == 1 && !rank->thread->process->incomplete) || has_sole_caller(rank);
    graph_add_edge(diagnosis, actor, threads, alone ? CERTAINTY_VERIFIED : CERTAINTY_INFERRED);
}

/* A rank that is dead provides nothing, and one that is merely out of sight may provide anything. */
static const struct actor *add_missing_ranks(struct diagnosis *diagnosis, const struct job *job)
{
    const struct actor *actor = graph_add_actor(diagnosis, ACTOR_RANK, NULL);
    if (job->whole)
        graph_add_edge(diagnosis, actor, graph_add_resource(diagnosis, WAIT_NONE, false), CERTAINTY_INFERRED);
    return actor;
}

/* A rank that sends or receives may be busy with one large message, or with many small ones between polls. */
static bool may_be_transferring(const struct diagnosis *diagnosis, const struct rank *rank,
                                const struct rank *other)
{
    if (rank == other || rank->call.collective || !other->call.name || other->call.collective)
        return false;
    return rank->call.name != other->call.name ||
           diagnosis_of_thread(diagnosis, other->thread)->movement.ambiguous;
}

/* Ranks can run ahead of others through a broadcast or a send, and wait for a thread on the side. */
static struct resource_node *infer_resource(struct job_linker *linker, const struct rank *rank)
{
    struct diagnosis *diagnosis = linker->diagnosis;
    const struct rank_call *call = &rank->call;
    struct resource_node *resource =
        graph_add_resource(diagnosis, call->collective ? WAIT_COLLECTIVE : WAIT_MESSAGE, call->needs_all);
    for (size_t i = 0; i < linker->job->ranks.count && linker->calls < MOST_CALLS_COMPARED; i++) {
        const struct rank *other = &linker->job->ranks.items[i];
        if (other->call.name != call->name)
            resource_add_waker(diagnosis, resource, graph_rank(diagnosis, other));
        resource->open |=
            !call->needs_all && (other->side_work || may_be_transferring(diagnosis, rank, other));
    }
    if (job_lacks_ranks(linker->job))
        resource_add_waker(diagnosis, resource, linker->missing);
    resource->open |= resource->wakers.count == 0;
    linker->calls++;
    return resource;
}

/* A transfer needs nothing of any rank but time. */
static bool is_transferring(const struct rank *rank, const struct wait_edge *wait)
{
    return wait == rank->wait && (rank->meeting ? rank->meeting->transferring : rank->transferring);
}

static void add_peer(struct diagnosis *diagnosis, struct resource_node *resource, const struct rank *rank,
                     const struct wait_edge *wait, const struct rank *peer)
{
    bool speaks = wait == rank->wait;
    if (speaks && rank->meeting && rank_has_reached(peer, rank->meeting))
        return;
    resource_add_waker(diagnosis, resource, graph_rank(diagnosis, peer));
    resource->open |= speaks && rank_may_transfer_unseen(rank, peer);
    /* A thread of the peer that is still at work may send or receive when it is done. */
    resource->open |= wait->resource.kind == WAIT_MESSAGE && peer->side_work && !has_sole_caller(peer);
}

/* Returns how many followers are in the range. A stand-in that is in it too is a waker already. */
static int64_t add_stand_ins(const struct job_linker *linker, struct resource_node *resource,
                             const struct rank *rank, const struct wait_edge *wait, struct rank_range range)
{
    const struct job *job = linker->job;
    const struct rank *last = NULL;
    int64_t followers = 0;
    for (size_t i = job_first_run_from(job, range.first);
         i < job->followers.count && job->followers.items[i].numbers.first <= range.last; i++) {
        const struct follower_run *run = &job->followers.items[i];
        followers += (int64_t)MIN(run->numbers.last, range.last) - MAX(run->numbers.first, range.first) + 1;
        if (run->stand_in->number < range.first && run->stand_in != last)
            add_peer(linker->diagnosis, resource, rank, wait, last = run->stand_in);
    }
    return followers;
}

static struct resource_node *resource_of_peers(const struct job_linker *linker, const struct rank *rank,
                                               const struct wait_edge *wait)
{
    struct diagnosis *diagnosis = linker->diagnosis;
    const struct job *job = linker->job;
    struct resource_node *resource =
        graph_add_resource(diagnosis, wait->resource.kind, wait->rule == WAKERS_ALL);
    int64_t unseen = 0;
    for (size_t at = 0; at < wait->ranks.count && !is_transferring(rank, wait); at++) {
        const struct rank_range *range = &wait->ranks.items[at];
        unseen +=
            (int64_t)range->last - range->first + 1 - add_stand_ins(linker, resource, rank, wait, *range);
        for (size_t i = job_first_rank_from(job, range->first);
             i < job->ranks.count && job->ranks.items[i].number <= range->last; i++, unseen--)
            add_peer(diagnosis, resource, rank, wait, &job->ranks.items[i]);
    }
    if (unseen)
        resource_add_waker(diagnosis, resource, linker->missing);
    resource->open |= (wait->rule != WAKERS_ALL && wait->rule != WAKERS_ANY) || resource->wakers.count == 0;
    return resource;
}

/* Where every rank of a large group disagrees with every other, the first meetings show it well enough. */
static bool is_beyond_limit(const struct meeting *meeting)
{
    return meeting && meeting->group->meetings.count > MOST_CALLS_COMPARED &&
           meeting->index > meeting->group->meetings.items[MOST_CALLS_COMPARED]->index;
}

/* Where a runtime lists messages, one in flight could end the wait, unless the counts show that there is
 * none. */
static enum certainty certainty_of(const struct rank *rank, const struct look *look)
{
    bool by_messages =
        look->messages.count || attributes_have(&look->wait.resource.attributes, ATTRIBUTE_FINALIZING);
    bool exact = look == rank->look && look->all_messages && rank->job->quiet;
    return look->wait.inferred || (by_messages && !exact) ? CERTAINTY_INFERRED : CERTAINTY_VERIFIED;
}

static void link_to_peers(const struct job_linker *linker, const struct rank *rank,
                          const struct thread *thread, const struct look *look)
{
    const struct wait_edge *wait = &look->wait;
    const struct meeting *meeting = look == rank->look ? rank->meeting : NULL;
    if (is_beyond_limit(meeting) || (wait->resource.kind == WAIT_COLLECTIVE && !meeting))
        return;
    uint64_t key[] = {wait->resource.kind,
                      wait->rule,
                      (uintptr_t)meeting,
                      is_transferring(rank, wait),
                      look == rank->look,
                      meeting ? 0 : rank->transfer_length,
                      hash_bytes(wait->ranks.items, wait->ranks.count * sizeof *wait->ranks.items, 0)};
    void **slot = map_slot(linker->by_peers, key, sizeof key);
    *slot = *slot ? *slot : resource_of_peers(linker, rank, wait);
    graph_add_edge(linker->diagnosis, graph_thread(linker->diagnosis, thread), *slot,
                   certainty_of(rank, look));
}

/* The library's own threads do the waiting for the thread that made the call. A lock with a known owner says
 * more than the call around it. */
static bool shares_call(const struct diagnosis *diagnosis, const struct rank *rank,
                        const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    if (!rank->call.name || (wait_kind_has(wait->resource.kind, TRAIT_LOCK) && wait->wakers.count))
        return false;
    return thread == rank->thread || (thread->process == rank->thread->process &&
                                      stack_has_role(diagnosis, thread_stack(thread), ROLE_TRANSPORT));
}

static void link_ranked_thread(struct job_linker *linker, const struct rank *rank,
                               const struct thread *thread)
{
    const struct look *look = thread == rank->thread && rank->look ? rank->look : thread_look(thread);
    if (look->wait.ranks.count) {
        link_to_peers(linker, rank, thread, look);
    } else if (shares_call(linker->diagnosis, rank, thread)) {
        void **slot = map_slot(linker->by_call, &rank->call.name, sizeof rank->call.name);
        *slot = *slot ? *slot : infer_resource(linker, rank);
        graph_add_edge(linker->diagnosis, graph_thread(linker->diagnosis, thread), *slot, CERTAINTY_INFERRED);
    }
}

void graph_add_job(struct diagnosis *diagnosis, struct job *job)
{
    AUTO_ARENA struct arena scratch = {0};
    VECTOR_EACH (rank, &job->ranks)
        add_rank(diagnosis, rank);
    struct job_linker linker = {diagnosis, job, add_missing_ranks(diagnosis, job), map_create(&scratch),
                                map_create(&scratch)};
    VECTOR_EACH (thread, &diagnosis->threads) {
        const struct rank *rank = diagnosis_of_process(diagnosis, (*thread)->process)->rank;
        if (rank && rank->job == job && !thread_is_stopped(*thread))
            link_ranked_thread(&linker, rank, *thread);
    }
}
