#include "analyze/ranks/histories.h"

#include <sys/param.h>

#include "analyze/diagnosis.h"
#include "analyze/ranks/history_sides.h"
#include "base/text.h"

/* The same group, as each of its members has it. */
struct shared_group {
    const struct process_group *example;
    group_member_vector members;
};

static size_t count_collectives(const struct process *process)
{
    size_t count = process->groups.count;
    VECTOR_EACH (group, &process->groups)
        count += (*group)->collectives.count;
    return count;
}

/* A worker that a rank has forked holds a stale copy of that rank's history. */
static void choose_histories(const struct diagnosis *diagnosis, struct job *job)
{
    VECTOR_EACH (each, &diagnosis->snapshot->processes) {
        const struct process *process = *each;
        const struct rank *own = diagnosis_of_process(diagnosis, process)->rank;
        if (!own || own->job != job || !(process->groups.count || process->lists_all_groups))
            continue;
        struct rank *rank = &job->ranks.items[own - job->ranks.items];
        bool is_stale = process->forked && process != rank->thread->process;
        if (!rank->history || (!is_stale && count_collectives(process) > count_collectives(rank->history)))
            rank->history = process;
    }
}

static enum difference difference_between(const struct collective *a, const struct collective *b)
{
    if (a->operation && b->operation && !operations_are_alike(a->operation, b->operation))
        return DIFFERENCE_OPERATION;
    if (!a->elements || !b->elements)
        return DIFFERENCE_NONE;
    if (a->elements != b->elements)
        return DIFFERENCE_SIZE;
    return a->data_type && b->data_type && a->data_type != b->data_type ? DIFFERENCE_DATA_TYPE
                                                                        : DIFFERENCE_NONE;
}

static void find_first_mismatch(const struct shared_group *shared, int64_t from, enum difference weakest,
                                struct divergence *divergence)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map *by_number = map_create(&scratch);
    VECTOR_EACH (member, &shared->members) {
        VECTOR_EACH (own, &member->group->collectives) {
            const struct collective **first =
                (const struct collective **)map_slot(by_number, &own->number, sizeof own->number);
            *first = *first && (*first)->operation ? *first : own;
            enum difference difference = difference_between(*first, own);
            bool is_earlier = own->number < divergence->number ||
                              (own->number == divergence->number && difference < divergence->difference);
            if (difference <= weakest && is_earlier && own->number >= from) {
                divergence->number = own->number;
                divergence->difference = difference;
            }
        }
    }
}

struct group_extent {
    int64_t least_begun, most_begun, first_pending;
    bool timed_out, rising, confirmed, some_silent;
};

static struct group_extent measure(const struct shared_group *shared)
{
    struct group_extent extent = {INT64_MAX - 1, 0, INT64_MAX};
    VECTOR_EACH (member, &shared->members) {
        const struct process_group *group = member->group;
        extent.some_silent |= group->trend == TREND_SILENT;
        if (group->trend == TREND_SILENT)
            continue;
        extent.least_begun = MIN(extent.least_begun, process_group_begun(group));
        extent.most_begun = MAX(extent.most_begun, process_group_begun(group));
        extent.rising |= group->trend == TREND_RISING;
        extent.confirmed |= group->trend == TREND_STILL;
        VECTOR_EACH (collective, &group->collectives) {
            extent.timed_out |= collective->timed_out;
            if (collective->pending)
                extent.first_pending = MIN(extent.first_pending, collective->number);
        }
    }
    return extent;
}

/* Calls that differ can still end well, as a broadcast of Float into Int does. So one that has ended is
 * blamed only if every rank now waits, or in dumps that show nothing pending: gloo retires what has failed.
 */
static bool ended_are_suspect(const struct shared_group *shared, const struct group_extent *extent,
                              bool all_wait)
{
    bool dumped = shared->members.items[0].rank->history->source == SOURCE_TEXT;
    return all_wait || (dumped && extent->first_pending == INT64_MAX);
}

/* With NCCL a rank runs ahead of its GPU, so how far it has got beyond a collective that all have begun, and
 * that does not end, means nothing. */
static struct divergence diverge(const struct shared_group *shared, bool some_unseen, bool all_wait)
{
    struct group_extent extent = measure(shared);
    bool pending = extent.first_pending != INT64_MAX;
    struct divergence divergence = {shared->example,
                                    INT64_MAX,
                                    DIFFERENCE_NONE,
                                    .pending = pending,
                                    .timed_out = extent.timed_out,
                                    .confirmed = extent.confirmed};
    if (extent.first_pending > extent.least_begun && extent.most_begun > extent.least_begun) {
        divergence.number = extent.least_begun + 1;
        divergence.difference = DIFFERENCE_MISSING;
    }
    find_first_mismatch(shared, extent.first_pending, DIFFERENCE_DATA_TYPE, &divergence);
    /* Another operation or size may be where the ranks fell out of step. Another type alone seldom is. */
    enum difference weakest =
        divergence.difference == DIFFERENCE_NONE ? DIFFERENCE_DATA_TYPE : DIFFERENCE_SIZE;
    if (ended_are_suspect(shared, &extent, all_wait))
        find_first_mismatch(shared, 0, weakest, &divergence);
    if (divergence.difference == DIFFERENCE_NONE) {
        divergence.number = pending ? extent.first_pending : extent.most_begun;
        divergence.difference =
            extent.some_silent || (pending && some_unseen) ? DIFFERENCE_SILENCE : DIFFERENCE_NONE;
    }
    divergence.latest = divergence.number == extent.most_begun;
    if (extent.rising || (divergence.difference == DIFFERENCE_NONE && !pending))
        divergence.group = NULL;
    return divergence;
}

static int by_rank(const void *a, const void *b)
{
    return COMPARE(((const struct group_member *)a)->rank->number,
                   ((const struct group_member *)b)->rank->number);
}

/* A member that remembers all that it did, and nothing of this group, has begun none of its collectives. */
static size_t add_idle_members(struct arena *arena, struct job *job, struct shared_group *shared)
{
    static const struct process_group no_collectives;
    size_t listed = shared->members.count, size = 0;
    VECTOR_EACH (range, &shared->example->members) {
        size += (size_t)(range->last - range->first) + 1;
        for (size_t i = job_first_rank_from(job, range->first);
             i < job->ranks.count && job->ranks.items[i].number <= range->last; i++) {
            struct group_member member = {&job->ranks.items[i], &no_collectives};
            if (member.rank->history && member.rank->history->lists_all_groups &&
                !bsearch(&member, shared->members.items, listed, sizeof member, by_rank))
                VECTOR_PUSH(arena, &shared->members, member);
        }
    }
    VECTOR_SORT(&shared->members, by_rank);
    return size;
}

typedef VECTOR(struct shared_group) shared_group_vector;

static shared_group_vector share_groups(struct arena *arena, struct job *job)
{
    shared_group_vector groups = {0};
    struct map *positions = map_create(arena);
    VECTOR_EACH (rank, &job->ranks) {
        for (size_t i = 0; rank->history && i < rank->history->groups.count; i++) {
            const struct process_group *group = rank->history->groups.items[i];
            const void *key[] = {group->id ? (const void *)group->id : group, group->backend};
            size_t at = map_number(positions, key, sizeof key);
            if (at >= groups.count)
                VECTOR_PUSH(arena, &groups, {group});
            VECTOR_PUSH(arena, &groups.items[at].members, {rank, group});
        }
    }
    return groups;
}

/* Ranks that are late because they wait in another group are no cause. */
static bool follows_from_another(const struct divergence *divergence)
{
    return divergence->difference == DIFFERENCE_MISSING && divergence->sides.items[0].ranks.items[0]->wait;
}

static int by_telling(const void *a, const void *b)
{
    const struct divergence *left = a, *right = b;
    int order = COMPARE(!left->pending, !right->pending);
    order = order ? order : COMPARE(left->difference, right->difference);
    order = order ? order : COMPARE(follows_from_another(left), follows_from_another(right));
    return order ? order : strcmp(left->group->label, right->group->label);
}

void histories_compare(struct diagnosis *diagnosis, struct job *job)
{
    AUTO_ARENA struct arena scratch = {0};
    choose_histories(diagnosis, job);
    shared_group_vector groups = share_groups(&scratch, job);
    bool all_wait = true;
    VECTOR_EACH (rank, &job->ranks)
        all_wait &= rank->wait != NULL;
    VECTOR_EACH (shared, &groups) {
        size_t size = add_idle_members(&scratch, job, shared);
        size_t seen = 0;
        VECTOR_EACH (member, &shared->members)
            seen += 1 + (member->rank->followers ? member->rank->followers->count : 0);
        struct divergence divergence = diverge(shared, size > seen, all_wait);
        if (!divergence.group)
            continue;
        divergence_take_sides(&diagnosis->arena, &divergence, &shared->members);
        VECTOR_PUSH(&diagnosis->arena, &job->divergences, divergence);
    }
    VECTOR_SORT(&job->divergences, by_telling);
    for (size_t i = 0; job->divergences.count && i < job->divergences.items[0].sides.count; i++) {
        const struct history_side *side = &job->divergences.items[0].sides.items[i];
        VECTOR_EACH (rank, &side->ranks)
            (*rank)->side = side;
    }
}

bool rank_has_begun(const struct rank *rank, const struct wait_edge *wait)
{
    const struct attributes *attributes = &wait->resource.attributes;
    struct collective awaited = {attributes_number(attributes, ATTRIBUTE_SEQUENCE),
                                 attributes_name(attributes, ATTRIBUTE_OPERATION),
                                 .elements = attributes_number(attributes, ATTRIBUTE_ELEMENTS)};
    for (size_t i = 0; rank->history && awaited.number && i < rank->history->groups.count; i++) {
        const struct process_group *group = rank->history->groups.items[i];
        if (!string_equals(group->id, attributes_name(attributes, ATTRIBUTE_GROUP_ID)) ||
            !string_equals(group->backend, attributes_name(attributes, ATTRIBUTE_RUNTIME)))
            continue;
        const struct collective *own = process_group_find(group, awaited.number);
        return own ? difference_between(own, &awaited) == DIFFERENCE_NONE
                   : process_group_begun(group) > awaited.number;
    }
    return false;
}
