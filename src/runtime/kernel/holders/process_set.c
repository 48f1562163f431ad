#include "runtime/kernel/holders/process_set.h"

#include "runtime/kernel/holders/objects.h"
#include "snapshot/crowd.h"

void process_set_add(const struct inquiry *inquiry, struct process_set *set, pid_t pid)
{
    if (!set->by_pid)
        set->by_pid = map_create(inquiry->view->scratch);
    void **slot = map_slot(set->by_pid, &pid, sizeof pid);
    if (!*slot)
        *slot = VECTOR_PUSH(&inquiry->snapshot->arena, &set->members, (struct waker){pid, 0});
}

bool process_set_has(const struct process_set *set, pid_t pid)
{
    return set->by_pid && map_find(set->by_pid, &pid, sizeof pid);
}

/* It is the set's own list if the wait's wakers add nothing to that. */
static struct crowd unite(const struct inquiry *inquiry, const struct process_set *set,
                          const struct wait_edge *wait)
{
    struct wait_edge both = {0};
    wait_share_crowd(&both, (struct crowd){set->members.items, set->members.count});
    VECTOR_EACH (waker, &wait->wakers)
        if (waker->tid || !process_set_has(set, waker->pid))
            VECTOR_PUSH(&inquiry->snapshot->arena, &both.wakers, *waker);
    return wait_crowd(&both);
}

/* Each process of a pool may poll the same several pipes. */
static struct crowd unite_crowds(const struct inquiry *inquiry, const struct process_set *set,
                                 const struct wait_edge *wait)
{
    const struct crowd pair[] = {{set->members.items, set->members.count}, wait_crowd(wait)};
    struct crowd *both;
    if (OBJECTS_RECALL(inquiry->objects, MEMO_UNION, pair, &both))
        return *both;
    return *both = unite(inquiry, set, wait);
}

void process_set_give(const struct inquiry *inquiry, const struct process_set *set, struct wait_edge *wait)
{
    if (set->members.count < SMALLEST_CROWD) {
        VECTOR_EACH (member, &set->members)
            inquiry_add_waker(inquiry, wait, member->pid, 0);
    } else {
        wait_share_crowd(wait, wait_crowd(wait).count ? unite_crowds(inquiry, set, wait)
                                                      : unite(inquiry, set, wait));
    }
}
