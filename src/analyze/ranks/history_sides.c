#include "analyze/ranks/history_sides.h"

#include <ctype.h>
#include <string.h>

bool operations_are_alike(const char *a, const char *b)
{
    for (; a != b; a++, b++) {
        a += strspn(a, "_");
        b += strspn(b, "_");
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return *a == *b;
    }
    return true;
}

static struct history_side side_of(const struct process_group *group, const struct divergence *divergence)
{
    int64_t number = divergence->number;
    if (group->trend == TREND_SILENT)
        return (struct history_side){.silent = true};
    const struct collective *own = process_group_find(group, number);
    /* A source that only counts has nothing but the latest to show. */
    if (!own && process_group_begun(group) > number && divergence->difference == DIFFERENCE_MISSING)
        own = &VECTOR_LAST(&group->collectives);
    if (process_group_begun(group) >= number)
        return (struct history_side){.collective = own};
    return (struct history_side){
        .collective = group->collectives.count ? &VECTOR_LAST(&group->collectives) : NULL, .behind = true};
}

static size_t number_side(struct map *positions, const struct history_side *side)
{
    struct collective did = side->collective ? *side->collective : (struct collective){0};
    uint64_t key[] = {side->behind, side->silent,
                      did.number,   (uintptr_t)did.operation,
                      did.elements, did.elements ? (uintptr_t)did.data_type : 0};
    return map_number(positions, key, sizeof key);
}

/* Ranks that have not come are the odd ones however many they are. Otherwise the fewest are. */
static int by_oddness(const void *a, const void *b)
{
    const struct history_side *left = a, *right = b;
    int order = COMPARE(!left->silent, !right->silent);
    order = order ? order : COMPARE(!left->behind, !right->behind);
    order = order ? order : COMPARE(left->count, right->count);
    return order ? order : COMPARE(right->numbers.items[0].first, left->numbers.items[0].first);
}

static int by_oddness_of_content(const void *a, const void *b)
{
    const struct history_side *left = a, *right = b;
    int order = COMPARE(left->behind || !left->collective, right->behind || !right->collective);
    return order ? order : by_oddness(a, b);
}

static void add_range(struct arena *arena, rank_range_vector *ranges, int64_t first, int64_t last)
{
    if (first <= last)
        VECTOR_PUSH(arena, ranges, {(int)first, (int)last});
}

static void find_unseen(struct arena *arena, struct divergence *divergence)
{
    AUTO_ARENA struct arena scratch = {0};
    rank_range_vector seen = {0};
    VECTOR_EACH (side, &divergence->sides) {
        VECTOR_EACH (range, &side->numbers)
            VECTOR_PUSH(&scratch, &seen, *range);
    }
    rank_ranges_tidy(&seen);
    size_t at = 0;
    VECTOR_EACH (range, &divergence->group->members) {
        int64_t next = range->first;
        if (at && seen.items[at - 1].last >= next)
            at = at > 1 && seen.items[at - 2].last >= next ? 0 : at - 1;
        for (; at < seen.count && seen.items[at].first <= range->last; at++) {
            add_range(arena, &divergence->unseen, next, (int64_t)seen.items[at].first - 1);
            next = seen.items[at].last >= next ? (int64_t)seen.items[at].last + 1 : next;
        }
        add_range(arena, &divergence->unseen, next, range->last);
    }
}

void divergence_take_sides(struct arena *arena, struct divergence *divergence,
                           const group_member_vector *members)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map *positions = map_create(&scratch);
    VECTOR_EACH (member, members) {
        struct history_side own = side_of(member->group, divergence);
        size_t at = number_side(positions, &own);
        if (at >= divergence->sides.count)
            VECTOR_PUSH(arena, &divergence->sides, own);
        VECTOR_PUSH(arena, &divergence->sides.items[at].ranks, member->rank);
        divergence->sides.items[at].count +=
            rank_add_numbers(arena, member->rank, &divergence->sides.items[at].numbers);
    }
    VECTOR_EACH (side, &divergence->sides)
        rank_ranges_tidy(&side->numbers);
    VECTOR_SORT(&divergence->sides,
                divergence->difference < DIFFERENCE_MISSING ? by_oddness_of_content : by_oddness);
    find_unseen(arena, divergence);
}
