/* One ptrace stop of one thread, made by the calling thread, and the repair of the call that it interrupts.
 *
 * The repair is the only write that hangdiag ever makes to a target: it sets the registers, and on aarch64
 * the signal mask, so that the call runs again.
 */
#pragma once

#include "attach/live.h"

enum pause_outcome {
    PAUSE_DECLINED, /* by may_pause, for lack of time, or because a sleeper has just woken */
    PAUSE_TAKEN,
    PAUSE_FAILED,   /* the thread ended or has another tracer, or ptrace is forbidden */
    PAUSE_UNHEEDED, /* it did not stop in time */
};

struct pause {
    struct task task; /* give the tid; gets the registers, the call, the thread pointer and the stack */
    void *owner;      /* for the caller */
    const struct task *asleep; /* the thread as it was last seen, if it slept then */
    bool wants_vector_digest;
    enum pause_outcome outcome;
    uint64_t vector_digest; /* of the floating-point and vector registers, which perf cannot see */
    bool was_blocked;       /* in the task's call, which had otherwise ended */
    bool repeated_transfer; /* the pause cut a read short, which was then run again */
    bool seized;            /* this thread is still its tracer */
    int held_signal;        /* it was about to be delivered */
};

/* Stops the thread and fills in the pause. The stack goes into the buffer, of STACK_COPY_LIMIT bytes. It
 * waits until the thread stops or a signal's handler runs here. */
void pause_begin(struct pause *pause, const struct target *target, unsigned char *buffer);
/* Lets the thread go. One that never stopped stays `seized` until the calling thread ends. */
void pause_end(struct pause *pause);
