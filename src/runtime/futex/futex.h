/* Decoders turn "this thread sleeps on a futex" into "this thread waits for that lock".
 *
 * A decoder claims a wait only when the call and the fields of the object agree: a wrong owner would invent
 * a deadlock, while an unclaimed wait is only less well described. It gets a wait that is already right for
 * a futex with no known owner, and leaves it alone unless it returns true. Its answer is reused for every
 * thread that makes the same call from the same stack.
 */
#pragma once

#include "runtime/kernel/calls/calls.h"

struct futex_call {
    const struct thread_view *thread;
    uint64_t address;
    uint32_t expected; /* the value that it went to sleep on */
    uint32_t word;     /* the value now */
    bool is_private;
    bool inherits_priority; /* FUTEX_LOCK_PI, where `expected` means nothing */
    bool has_bitset;        /* FUTEX_WAIT_BITSET, which no plain lock uses */
};

typedef bool futex_decoder(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait);

/* For a thread that is in the futex system call. */
void futex_describe(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait);
/* For futex_waitv and futex_wait. */
call_decoder futex_describe_vector, futex_describe_single;
/* False unless the thread sleeps on a futex. Reads no memory, so `word` is not set. */
bool futex_parse(const struct thread_view *thread, struct futex_call *call);
/* Sets `shared` and the rule for an object with no known owner. */
void futex_set_sharing(const struct inquiry *inquiry, uint64_t address, bool is_private,
                       struct wait_edge *wait);
/* Whether the number could be a thread's id. */
bool is_plausible_tid(int64_t number);
/* Whether it could be the number of threads that wait for something. */
bool is_waiter_count(uint64_t count);
