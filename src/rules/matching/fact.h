/* Facts: what a rule can ask about a thread or its process, other than frames.
 *
 * Every fact is a list of words, and a condition on it holds if one of its globs matches one of them. So a
 * new fact is one function and one row.
 */
#pragma once

#include "snapshot/snapshot.h"

/* A question about a thread, and its answer. */
struct fact_query {
    const struct snapshot *snapshot;
    struct map *stated; /* facts that a rule's example gives outright, or NULL */
    const struct thread *thread;
    struct arena *arena;
    string_vector words;
};

struct fact {
    const char *key;
    void (*observe)(struct fact_query *query);
    bool of_process; /* the same for all of a process's threads */
    bool is_flag;    /* "true" or "false" */
    /* Appends all the words that it can have. NULL where they are open, and so matched by globs. */
    void (*list_choices)(struct fact_query *query);
    bool of_wait_kind; /* the same for all threads in one kind of wait */
};

extern const struct fact facts[];
extern const size_t fact_count;

const struct fact *fact_find(const char *key);
/* Replaces the query's words. */
void fact_observe(const struct fact *fact, struct fact_query *query);
/* Where a stated fact's string_vector is kept. Facts are stated about one process only. */
void **stated_fact_slot(struct map *stated, const struct fact *fact, const struct thread *thread);

/* The thread that a match on the whole process is reported for: the one that crashed, or else the first. */
const struct thread *process_spokesman(const struct process *process);
