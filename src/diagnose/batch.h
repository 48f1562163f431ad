/* Does for documents that list no members what a node does for its ranks: once the job is large, a few
 * documents at a time are diagnosed apart and folded, before they join the rest. They are files of earlier
 * releases, or of one rank each.
 */
#pragma once

#include "base/error.h"
#include "rules/rules.h"
#include "snapshot/snapshot.h"

struct batch {
    struct snapshot *job;
    struct rule_book *rules; /* NULL folds nothing */
    bool keeps_all_ranks;
    struct snapshot *pending;
};

/* Gives the snapshot to read an input into, by the bytes that it starts with. What is pending joins the job
 * first if the order needs it. */
MUST_CHECK struct error *batch_destination(struct batch *batch, const char *start, size_t size,
                                           struct snapshot **destination);
/* Adds what is pending to the job. */
MUST_CHECK struct error *batch_flush(struct batch *batch);
