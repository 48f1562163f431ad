/* A profile says where threads spent their time. It is part of a snapshot, which interns its stacks.
 *
 * It has one tally for each distinct thread, stack and wait, so its size does not follow its duration.
 * Tallies and totals only add up: a worker sends what it has gathered since its last answer.
 */
#pragma once

#include "base/map.h"
#include "snapshot/stack.h"
#include "snapshot/wait.h"

struct snapshot;

enum profile_mode {
    PROFILE_WALL, /* every moment of every thread */
    PROFILE_CPU,  /* only the time on a processor */
};

/* The reason for a missing stack that says nothing about what the thread did. */
#define SPOT_NOT_SAMPLED "running, not sampled"
/* Its stack has only the Python frames. */
#define SPOT_NATIVE_MISSED "native frames missed"

/* Where a thread is. */
struct profile_spot {
    const struct stack *stack; /* NULL if it could not be had */
    bool running;              /* or ready to run */
    enum wait_kind wait;
    const char *object; /* what is waited for; without a wait, why there is no stack */
    /* The native frames that `stack` lacks because its Python frames were read too late to fit them. */
    const struct stack *missed;
};

struct profile_tally {
    const char *command, *thread;
    struct profile_spot spot;
    int64_t time;
    bool woke; /* a thread was seen to leave this wait */
    /* Brief threads and processes have 0 here, so those of one name count as one. Any other pid is that of a
     * process of the snapshot. */
    pid_t pid, tid;
    int64_t cpu_time;    /* running time also holds the time in the queue for a processor */
    int64_t last_active; /* monotonic: when the thread last ran there, or woke from there; or 0 */
};

/* A thread was seen to wait for a result, or an end, that this waker owed. */
struct profile_link {
    pid_t pid, tid;
    enum wait_kind wait;
    const char *object; /* as in the thread's spot */
    struct waker waker;
};

struct profile_totals {
    int64_t elapsed;
    uint64_t ticks, slowed_ticks;
    uint64_t perf_samples, pauses, python_reads, unwound_sleepers;
    uint64_t lost_samples;
    uint64_t most_threads, most_processes; /* at one time */

    /* As of the end. */
    int perf_error;    /* errno: why a running thread could not be sampled with perf */
    int64_t quiet_for; /* no thread has run for this long */
    uint64_t lock_waiters;
    int64_t lock_wait; /* the longest that one of those has slept on its lock without waking */
    bool ended;        /* the target can be sampled no more */
    bool exited;
};

struct profile {
    enum profile_mode mode;
    int64_t period; /* that was asked for */
    struct profile_totals totals;
    VECTOR(struct profile_tally *) tallies;
    VECTOR(struct profile_link) links;
    struct map *tally_map, *label_map, *link_map;
    size_t label_count;
};

/* Its stack must be the snapshot's; its strings may be temporary. */
void profile_add_tally(struct snapshot *snapshot, const struct profile_tally *tally);
/* Repeats are dropped, even after a restart. */
void profile_add_link(struct snapshot *snapshot, struct profile_link link);
void profile_add_totals(struct profile *profile, const struct profile_totals *totals);
/* Zeroes all times and counts and drops the links, once they have been sent. */
void profile_restart(struct profile *profile);
/* The stack as a profile keeps it, in that snapshot: without what only tells one instruction from the next.
 */
const struct stack *profile_stack(struct snapshot *snapshot, const struct stack *stack);
