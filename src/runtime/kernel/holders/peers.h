/* Who is at the other end of a pipe or socket. */
#pragma once

#include "runtime/kernel/descriptor.h"

/* Adds the processes in sight that could make the descriptor ready. True if only a holder could. */
bool peers_add(struct inquiry *inquiry, struct descriptor *descriptor, enum direction direction,
               struct wait_edge *wait);
/* For a pipe that the target reads. It was a child's output, and now only processes that have outlived that
 * child hold it. */
bool peers_are_orphans(struct inquiry *inquiry, const struct descriptor *descriptor);
