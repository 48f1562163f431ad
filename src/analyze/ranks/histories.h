/* Lines up what the ranks remember of each group's collectives, and finds the first one at which they differ.
 *
 * A difference is only a fact: ranks of a healthy job are a few collectives apart at any moment. Whether it
 * holds anybody up is for findings/find_divergences.c.
 */
#pragma once

#include "analyze/ranks/job.h"

/* The most telling first. */
enum difference {
    DIFFERENCE_OPERATION,
    DIFFERENCE_SIZE,
    DIFFERENCE_DATA_TYPE,
    DIFFERENCE_MISSING, /* some ranks have not begun it */
    DIFFERENCE_SILENCE, /* the ranks that were heard agree, and others were not heard */
    DIFFERENCE_NONE,    /* all have begun it alike, and it has not ended */
};

/* The ranks that did the same at that collective. */
struct history_side {
    rank_range_vector numbers;
    size_t count;
    VECTOR(struct rank *) ranks;         /* without followers */
    const struct collective *collective; /* theirs; for ranks that have not begun it, their last, or NULL */
    bool behind, silent;
};

struct divergence {
    const struct process_group *group;
    int64_t number;
    enum difference difference;
    VECTOR(struct history_side) sides; /* the odd one first */
    rank_range_vector unseen;          /* members of which the snapshot has no history */
    bool pending, timed_out;           /* in some rank, this collective or a later one */
    bool latest;                       /* no rank has begun a later one */
    bool confirmed;                    /* a second reading of the counts gave the same */
};

/* Sets job->divergences, and each rank's history and side. The time is linear in the collectives. */
void histories_compare(struct diagnosis *diagnosis, struct job *job);
/* Its history shows that it has begun the collective of that wait, in the same way. */
bool rank_has_begun(const struct rank *rank, const struct wait_edge *wait);
