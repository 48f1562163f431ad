/* The processes that hold one kernel object. The set is found once in a look, and given to every wait for
 * that object. A zeroed set is empty. */
#pragma once

#include "runtime/inquiry.h"

struct process_set {
    VECTOR(struct waker) members; /* in the snapshot's arena */
    struct map *by_pid;
};

/* Repeats are dropped. */
void process_set_add(const struct inquiry *inquiry, struct process_set *set, pid_t pid);
bool process_set_has(const struct process_set *set, pid_t pid);
/* Adds them to the wait's wakers. */
void process_set_give(const struct inquiry *inquiry, const struct process_set *set, struct wait_edge *wait);
