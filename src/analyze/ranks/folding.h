/* Which threads can be folded (snapshot/fold/fold.h) without changing the diagnosis.
 *
 * That is decided twice. A node sees what each thread does, and folds those that play no part there. The
 * root sees the whole job and the user's rules, and unfolds those that turn out to play one after all.
 *
 * Twins stand outside the wait graph. No wait of theirs can be held up, none of the job's is for them, and a
 * process that has any can always go on.
 */
#pragma once

#include "analyze/diagnosis.h"
#include "snapshot/format.h"

/* A hash of how the thread moved and where it stands, which means the same on every node. */
uint64_t folding_behaviour(const struct diagnosis *diagnosis, const struct thread *thread);
/* No chain can claim it, whichever other processes join the snapshot: see holds_up in findings/chains.c. */
bool folding_cannot_be_held_up(const struct wait_edge *wait);

/* Writes the diagnosis's snapshot, with the threads of its ranks folded. */
void folding_write_snapshot(const struct diagnosis *diagnosis, FILE *stream);
/* The same in memory, which the caller frees. */
char *folding_document(const struct diagnosis *diagnosis, size_t *size);
/* Unfolds the threads that the diagnosis leans on. If there were any, it has to be made again. */
bool folding_undo_where_needed(struct snapshot *snapshot, const struct diagnosis *diagnosis);
