/* The words for classes of ranks. Results live in the arena. */
#pragma once

#include "analyze/diagnosis.h"

/* "0-1,3" */
const char *rank_class_numbers(struct arena *arena, const struct rank_class *class);
/* "rank 2", "ranks 0-1,3" */
const char *rank_class_label(struct arena *arena, const struct rank_class *class);
/* What they do, a tab, and where. */
const char *rank_class_description(struct arena *arena, const struct diagnosis *diagnosis,
                                   const struct rank_class *class);
/* The label, a tab, and the description. */
const char *rank_class_row(struct arena *arena, const struct diagnosis *diagnosis,
                           const struct rank_class *class);
/* Lines for the first few messages that have reached the rank and that no receive has taken. */
void rank_append_unmatched(struct arena *arena, const struct rank *rank, string_vector *lines);
/* The program called something else than the operation that the rank's wait was read as. It needs such a
 * wait. */
bool rank_names_outer_call(const struct rank *rank);
