/* Whether a running thread may be paused. Looks and the profiler both ask here.
 *
 * A pause acts like a signal: a system call that is under way returns with what it has transferred so far.
 * /proc does not show the call of a running thread, so the risk is judged from what the thread has done over
 * the last stretch of its CPU time. A thread that only computed is paused. So is one that polls: it is often
 * in the kernel, but keeps returning from there, moves no bytes, never sleeps, and has no call on its stack
 * that moves bytes without /proc counting them. No other thread is.
 *
 * The counters say nothing of a call until it returns, nor whether user time came before it or after. So a
 * thread with a read or write on its stack must first show that it has left that call.
 */
#pragma once

#include "attach/probe.h"
#include "attach/stop.h"
#include "unwind/unwind.h"

enum conduct {
    CONDUCT_UNKNOWN, /* it has not run for long enough to tell */
    CONDUCT_COMPUTES,
    CONDUCT_POLLS,
    CONDUCT_MOVES_BYTES,
    CONDUCT_IN_KERNEL,
};

/* A thread's counters. */
struct thread_usage {
    uint64_t user_ticks, kernel_ticks;
    uint64_t io_bytes;
    uint64_t sleeps; /* voluntary context switches */
};

/* Starts as zeros. */
struct pause_history {
    enum conduct conduct;
    enum conduct by_counters; /* before the searches of its stack are taken into account */
    bool begun, entered_kernel;
    bool has_transferred;              /* a search once found an uncounted transfer */
    bool shows_counted_transfer;       /* at the last search */
    bool has_old_signal;               /* see stack_has_interrupted_call */
    unsigned alike_stretches;          /* whole ones in a row that gave `by_counters` */
    unsigned clean_searches;           /* in a row */
    int64_t searched_at;               /* its CPU time at the last search */
    struct thread_usage stretch_start; /* its sleeps include the pauses since */
    struct thread_usage latest;
    int64_t spared_until; /* monotonic: even a forced pause is left out until then */
};

/* Reads the thread's counters, and brings `conduct` up to date. */
void pause_history_update(struct pause_history *history, struct probe *probe, const struct target *target,
                          struct address_space *space);
/* For a thread that has been seen asleep in that task's call. */
void pause_history_note_sleep(struct pause_history *history, const struct target *target,
                              const struct task *task, const char *kernel_function);
void pause_history_note_pause(struct pause_history *history, const struct pause *pause);

/* `forced`: the user has asked for pauses, and has been warned. */
bool pause_is_allowed(const struct pause_history *history, bool forced);
/* For the last moment before the pause: the thread still runs, and has moved no bytes meanwhile. */
bool pause_is_still_allowed(const struct pause_history *history, struct probe *probe, bool forced);

void pause_warn_of_forcing(struct snapshot *snapshot, const char *option);
