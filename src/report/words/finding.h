/* Puts a finding into words. They quote the target, so they are untrusted text like the snapshot's. Results
 * live in the arena. */
#pragma once

#include "analyze/diagnosis.h"

struct finding_words {
    const char *id, *title, *advice;
    const char *cause;        /* or NULL */
    const char *confirmation; /* how to make a possible finding more certain, or NULL */
    const char *rule_origin;  /* NULL if no rule names it */
    string_vector evidence;   /* a tab separates columns that line up from row to row */
    string_vector references;
};

struct finding_words finding_words(struct arena *arena, const struct diagnosis *diagnosis,
                                   const struct finding *finding);

/* Its parts. */
const char *finding_title(struct arena *arena, const struct diagnosis *diagnosis,
                          const struct finding *finding);
const char *finding_advice(struct arena *arena, const struct diagnosis *diagnosis,
                           const struct finding *finding);
string_vector finding_evidence(struct arena *arena, const struct diagnosis *diagnosis,
                               const struct finding *finding);
/* "holds ledger_lock, waits for audit_lock"; "" if nothing is known. */
const char *describe_locks_and_wait(struct arena *arena, const struct diagnosis *diagnosis,
                                    const struct thread *thread);
/* Who holds what, waits for what, and where: the roots first, then the links and the ranks behind them. */
void finding_append_rows(struct arena *arena, const struct diagnosis *diagnosis,
                         const struct finding *finding, string_vector *lines);
/* Counts the threads behind it that have no row. */
void finding_append_queue(struct arena *arena, const struct diagnosis *diagnosis,
                          const struct finding *finding, string_vector *lines);
