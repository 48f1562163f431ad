#include "snapshot/snapshot.h"

struct process_group *process_group_get(struct snapshot *snapshot, struct process *process, const char *id,
                                        const char *backend)
{
    const void *key[] = {process, id, backend};
    if (!snapshot->group_map)
        snapshot->group_map = map_create(&snapshot->arena);
    struct process_group **group = (struct process_group **)map_slot(snapshot->group_map, key, sizeof key);
    if (!*group) {
        *group = ARENA_NEW(&snapshot->arena, struct process_group, 1);
        **group = (struct process_group){id, backend};
        VECTOR_PUSH(&snapshot->arena, &process->groups, *group);
    }
    return *group;
}

int64_t process_group_begun(const struct process_group *group)
{
    return group->collectives.count ? VECTOR_LAST(&group->collectives).number : 0;
}

void process_group_add(struct snapshot *snapshot, struct process_group *group,
                       const struct collective *collective)
{
    if (collective->number <= 0)
        return;
    if (collective->number == process_group_begun(group))
        group->collectives.count--;
    else if (collective->number < process_group_begun(group))
        group->collectives.count = 0;
    VECTOR_PUSH(&snapshot->arena, &group->collectives, *collective);
}

struct process_group *process_group_count(struct snapshot *snapshot, struct process *process,
                                          const struct launch_count *count)
{
    const char *operation = snapshot_string(snapshot, count->operation);
    const char *id =
        snapshot_format(snapshot, "%s%s%s %s", count->hash, count->second_hash ? "/" : "",
                        count->second_hash ? count->second_hash : "", operation ? operation : "");
    struct process_group *group = process_group_get(snapshot, process, id, snapshot_string(snapshot, "nccl"));
    if (group->label)
        group->trend = count->launched == process_group_begun(group) ? TREND_STILL : TREND_RISING;
    group->label = snapshot_format(snapshot, "communicator %s", count->hash);
    group->collectives.count = 0;
    process_group_add(snapshot, group, &(struct collective){count->launched, operation});
    return group;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const struct collective *)a)->number, ((const struct collective *)b)->number);
}

const struct collective *process_group_find(const struct process_group *group, int64_t number)
{
    return group->collectives.count ? bsearch(&(struct collective){number}, group->collectives.items,
                                              group->collectives.count, sizeof(struct collective), by_number)
                                    : NULL;
}

void rank_ranges_add(struct arena *arena, rank_range_vector *ranges, int rank)
{
    if (ranges->count && VECTOR_LAST(ranges).last == rank - 1)
        VECTOR_LAST(ranges).last = rank;
    else
        VECTOR_PUSH(arena, ranges, {rank, rank});
}

static int by_first(const void *a, const void *b)
{
    return COMPARE(((const struct rank_range *)a)->first, ((const struct rank_range *)b)->first);
}

void rank_ranges_tidy(rank_range_vector *ranges)
{
    size_t kept = 0;
    VECTOR_SORT(ranges, by_first);
    VECTOR_EACH (range, ranges) {
        struct rank_range *last = kept ? &ranges->items[kept - 1] : NULL;
        if (!last || range->first > (int64_t)last->last + 1)
            ranges->items[kept++] = *range;
        else if (range->last > last->last)
            last->last = range->last;
    }
    ranges->count = kept;
}

int rank_ranges_at(const rank_range_vector *ranges, int64_t position)
{
    VECTOR_EACH (range, ranges) {
        if (position >= 0 && position <= range->last - range->first)
            return range->first + (int)position;
        position -= (int64_t)range->last - range->first + 1;
    }
    return -1;
}

static struct attributes *restate(struct snapshot *snapshot, const struct process_group *group,
                                  enum wait_kind kind, struct wait_edge *wait)
{
    *wait = (struct wait_edge){.resource.kind = kind, .rule = WAKERS_ALL, .call = wait->call};
    attributes_set_name(&snapshot->arena, &wait->resource.attributes, ATTRIBUTE_GROUP, group->label);
    attributes_set_name(&snapshot->arena, &wait->resource.attributes, ATTRIBUTE_GROUP_ID, group->id);
    attributes_set_name(&snapshot->arena, &wait->resource.attributes, ATTRIBUTE_RUNTIME, group->backend);
    return &wait->resource.attributes;
}

static void add_members(struct arena *arena, const struct process_group *group, struct wait_edge *wait)
{
    VECTOR_EACH (range, &group->members)
        VECTOR_PUSH(arena, &wait->ranks, *range);
}

void wait_for_collective(struct snapshot *snapshot, const struct process_group *group,
                         const struct collective *collective, struct wait_edge *wait)
{
    struct arena *arena = &snapshot->arena;
    struct attributes *attributes = restate(snapshot, group, WAIT_COLLECTIVE, wait);
    attributes_set_name(arena, attributes, ATTRIBUTE_OPERATION, collective->operation);
    if (collective->number)
        attributes_set_number(arena, attributes, ATTRIBUTE_SEQUENCE, collective->number);
    attributes_set_name(arena, attributes, ATTRIBUTE_SHAPE, collective->shape);
    if (collective->elements) {
        attributes_set_number(arena, attributes, ATTRIBUTE_ELEMENTS, collective->elements);
        attributes_set_name(arena, attributes, ATTRIBUTE_DATA_TYPE, collective->data_type);
    }
    add_members(arena, group, wait);
}

void wait_for_message(struct snapshot *snapshot, const struct process_group *group,
                      const struct peer_call *message, struct wait_edge *wait)
{
    struct arena *arena = &snapshot->arena;
    struct attributes *attributes = restate(snapshot, group, WAIT_MESSAGE, wait);
    attributes_set_name(arena, attributes, ATTRIBUTE_OPERATION, message->operation);
    if (message->peer != OPERAND_UNKNOWN)
        attributes_set_number(arena, attributes, ATTRIBUTE_PEER, message->peer);
    attributes_set_flag(arena, attributes, ATTRIBUTE_SENDING, message->sending);
    if (message->peer < 0) {
        wait->rule = WAKERS_ANY;
        add_members(arena, group, wait);
    } else {
        VECTOR_PUSH(arena, &wait->ranks, {message->peer, message->peer});
    }
}
