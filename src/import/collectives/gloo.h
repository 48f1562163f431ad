/* What ranks log when Gloo gives up waiting, for a log that has no stacks to compare:
 *
 *   [rank0]: ... [Rank 0]: Ranks 4, 5 failed to pass monitoredBarrier in 2000 ms
 *   [rank2]: ... Rank 2 successfully reached monitoredBarrier, but received errors ...
 *   [rank2]: ... Timed out waiting 1800000ms for recv operation to complete
 *
 * None names a group or a sequence number, so all are taken for one call of the default group.
 */
#pragma once

#include "import/span.h"
#include "snapshot/snapshot.h"

/* Zeroed but for its arena, it is empty. */
struct gloo_log {
    struct arena *arena;
    VECTOR(unsigned char) marks; /* by rank */
    bool had_barrier;
};

/* `rank` is what the line's prefixes say, or NO_RANK. */
void gloo_log_take(struct gloo_log *log, struct span line, int rank);
/* False if fewer than two ranks have waited, and so nothing can be compared. */
bool gloo_log_publish(const struct gloo_log *log, struct snapshot *into);
