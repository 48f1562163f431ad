/* Processes beyond the look that can reach an object in shared memory. One can end at any moment. */
#pragma once

#include "runtime/inquiry.h"

/* For an object with no owner in anonymous shared memory, which only fork hands on: makes it a wait for any
 * of the processes that map it. Leaves other waits as they are. */
void sharers_close_wait(const struct inquiry *inquiry, struct wait_edge *wait);
