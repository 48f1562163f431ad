/* The finders. Each appends its clues, and none depends on another, or on their order. */
#pragma once

#include "analyze/graph/knots.h"

/* All that a finder may read. */
struct scene {
    struct arena *arena; /* for its clues */
    const struct diagnosis *diagnosis;
    struct graph_solution proved, likely;
};

/* Cycles, owners that are gone, and processes that nothing can wake. */
void find_knots(const struct scene *scene, clue_vector *clues);
/* Tasks that failed unnoticed while others wait for them, and calls that block an event loop. */
void find_task_troubles(const struct scene *scene, clue_vector *clues);
/* A Queue.join that lacks a task_done. */
void find_unfinished_items(const struct scene *scene, clue_vector *clues);
void find_crashes(const struct scene *scene, clue_vector *clues);
/* Stopped threads, waits that the kernel will not end, and spin loops. */
void find_bad_states(const struct scene *scene, clue_vector *clues);
/* Threads of the main line that wait while an exception unwinds them. */
void find_unwinding(const struct scene *scene, clue_vector *clues);
void find_rule_matches(const struct scene *scene, clue_vector *clues);
/* Differences between the collectives that ranks remember. */
void find_divergences(const struct scene *scene, clue_vector *clues);
void find_odd_ranks(const struct scene *scene, clue_vector *clues);
/* Locks and barriers that held threads up for the whole window. */
void find_slow_holders(const struct scene *scene, clue_vector *clues);
/* Locks in a text dump whose owners it does not name. */
void find_unseen_holders(const struct scene *scene, clue_vector *clues);
/* What the main thread of a text dump waits for, if no thread waits for a lock. */
void find_unseen_wakers(const struct scene *scene, clue_vector *clues);
/* Where the main line stands, if it does not move or a watchdog asks. */
void find_stalls(const struct scene *scene, clue_vector *clues);
