/* Threads and processes beyond the look that can reach a lock: newer threads, and those that map its memory.
 *
 * Ids are hangdiag's own unless they are called inner. A process can end at any moment.
 */
#pragma once

#include "runtime/inquiry.h"

/* A living thread of that process, or a waker with no pid. */
struct waker sharers_find_thread(struct arena *arena, pid_t pid, pid_t inner_tid);
/* Adds the living threads with that inner id, in the processes that map the shared memory at the wait's
 * address. There can be one in each PID namespace. */
void sharers_add_owners(const struct inquiry *inquiry, pid_t inner_tid, struct wait_edge *wait);
/* For an object with no owner in anonymous shared memory, which only fork hands on: makes it a wait for any
 * of the processes that map it. Leaves other waits as they are. */
void sharers_close_wait(const struct inquiry *inquiry, struct wait_edge *wait);
