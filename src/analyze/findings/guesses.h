/* What the finders for text dumps share: such a dump has no edges, so they guess who holds a thread up. */
#pragma once

#include "analyze/diagnosis.h"

/* How likely a thread is to hold another up, by what it does itself. The likeliest is last. */
enum occupation {
    OCCUPATION_PARKED,  /* it waits for requests */
    OCCUPATION_WAITING, /* for another thread */
    OCCUPATION_SLEEPING,
    OCCUPATION_BUSY, /* it runs, or is blocked on something else */
    OCCUPATION_COUNT
};

enum occupation occupation_of(const struct diagnosis *diagnosis, const struct thread *thread);

/* Keeps the thread with the highest score above 0. */
struct best_guess {
    const struct thread *thread;
    unsigned score;
    bool tied; /* with a thread that is somewhere else */
};

void guess_consider(struct best_guess *guess, const struct thread *thread, unsigned score);
/* NULL if there was no candidate, or a tie. */
const struct thread *guess_result(const struct best_guess *guess);

/* The frame that asks for a lock, or the lock's own where the stack is cut. NULL if the thread waits for no
 * lock, or its owner is known. */
const struct frame *lock_taker(const struct diagnosis *diagnosis, const struct thread *thread);
/* A caller of that frame in the same class, which may hold the lock already; or NO_FRAME. Of the outermost
 * run of such callers, it is the one that calls on. */
size_t lock_outer_taker(const struct diagnosis *diagnosis, const struct thread *thread);
