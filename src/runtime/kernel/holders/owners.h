/* Finds the thread that a lock records as its owner, by the id that it has in its own PID namespace.
 *
 * Each process's threads and mappings are read once in a look, however many locks ask. A thread can begin and
 * take a lock after that, so "there is none" is only said once it is clear that nothing has begun since.
 */
#pragma once

#include "runtime/inquiry.h"

/* A living thread of the inquiry's own process, or a waker with no pid. */
struct waker owners_find_in_target(const struct inquiry *inquiry, pid_t inner_tid);
/* Adds the living threads with that id, in the processes that map the shared memory at the wait's address.
 * There can be one in each PID namespace. */
void owners_add_sharers(const struct inquiry *inquiry, pid_t inner_tid, struct wait_edge *wait);
