/* A clue is what one finder has seen: a kind, its threads, and typed evidence. Finders read the stages before
 * them and never each other's clues. They set no confidence: they only say what stands against a clue. */
#pragma once

#include "analyze/ranks/job.h"
#include "rules/rules.h"

/* What the resolver makes of a clue. Earlier ones claim their threads first. */
enum clue_class {
    CLUE_KNOT,     /* threads that the solver shows to be blocked for good: the root of a chain */
    CLUE_CAUSE,    /* any other root */
    CLUE_RANKS,    /* ranks that hold up the rest */
    CLUE_SYMPTOM,  /* a wait, whose root may lie further along the graph */
    CLUE_FALLBACK, /* a symptom that is reported only when no hang is known */
    CLUE_REMARK,   /* claims no thread */
};

/* X(constant, id, class, verdict). A rule's clue has its own of all three. */
#define CLUE_KINDS(X)                                                                                        \
    X(FOUND_OWNER_GONE, "owner-gone", CLUE_KNOT, VERDICT_DEADLOCK)                                           \
    X(FOUND_SELF_DEADLOCK, "self-deadlock", CLUE_KNOT, VERDICT_DEADLOCK)                                     \
    X(FOUND_OWN_CHANNEL, "self-deadlock", CLUE_KNOT, VERDICT_DEADLOCK)                                       \
    X(FOUND_CYCLE, "lock-cycle", CLUE_KNOT, VERDICT_DEADLOCK)                                                \
    X(FOUND_LOCK_PAIR, "lock-cycle", CLUE_KNOT, VERDICT_DEADLOCK)                                            \
    X(FOUND_REREAD, "lock-cycle", CLUE_KNOT, VERDICT_DEADLOCK)                                               \
    X(FOUND_PROCESS_CYCLE, "process-cycle", CLUE_KNOT, VERDICT_DEADLOCK)                                     \
    X(FOUND_CHANNEL_CYCLE, "process-cycle", CLUE_KNOT, VERDICT_DEADLOCK)                                     \
    X(FOUND_NOBODY_CAN_WAKE, "nobody-can-wake", CLUE_KNOT, VERDICT_DEADLOCK)                                 \
    X(FOUND_BARRIERS_DIFFER, "openmp-barriers-differ", CLUE_KNOT, VERDICT_DEADLOCK)                          \
    X(FOUND_BARRIER_UNDER_LOCK, "lock-cycle", CLUE_KNOT, VERDICT_DEADLOCK)                                   \
    X(FOUND_TEAM_BLOCKED, "nobody-can-wake", CLUE_KNOT, VERDICT_DEADLOCK)                                    \
    X(FOUND_ONLY_SIGNALS, "nobody-can-wake", CLUE_KNOT, VERDICT_IDLE)                                        \
    X(FOUND_QUEUE_FULL, "nobody-can-wake", CLUE_KNOT, VERDICT_DEADLOCK)                                      \
    X(FOUND_END_MARK_MISSING, "nobody-can-wake", CLUE_KNOT, VERDICT_DEADLOCK)                                \
    X(FOUND_SEMAPHORE_NESTED, "task-cycle", CLUE_KNOT, VERDICT_DEADLOCK)                                     \
    X(FOUND_TASK_CYCLE, "task-cycle", CLUE_KNOT, VERDICT_DEADLOCK)                                           \
    X(FOUND_TASK_STRANDED, "nobody-can-wake", CLUE_KNOT, VERDICT_DEADLOCK)                                   \
    X(FOUND_TASK_FAILED, "task-failed", CLUE_KNOT, VERDICT_STUCK)                                            \
    X(FOUND_ITEMS_UNFINISHED, "task-done-missing", CLUE_KNOT, VERDICT_STUCK)                                 \
    X(FOUND_POOL_STARVED, "pool-starved", CLUE_KNOT, VERDICT_DEADLOCK)                                       \
    X(FOUND_LOOP_NEEDS_ITSELF, "event-loop-deadlock", CLUE_KNOT, VERDICT_DEADLOCK)                           \
    X(FOUND_LOOP_NOT_WOKEN, "event-loop-not-woken", CLUE_CAUSE, VERDICT_STUCK)                               \
    X(FOUND_DEATH, "fatal-signal", CLUE_CAUSE, VERDICT_CRASHED)                                              \
    X(FOUND_FAULT_LOOP, "fatal-signal", CLUE_CAUSE, VERDICT_CRASHED)                                         \
    X(FOUND_CRASH_HANDLER, "fatal-signal", CLUE_CAUSE, VERDICT_CRASHED)                                      \
    X(FOUND_ABORT, "fatal-signal", CLUE_CAUSE, VERDICT_CRASHED)                                              \
    X(FOUND_CRASHED_ZOMBIE, "fatal-signal", CLUE_CAUSE, VERDICT_CRASHED)                                     \
    X(FOUND_KILLED_ZOMBIE, "fatal-signal", CLUE_REMARK, VERDICT_IDLE)                                        \
    X(FOUND_ENDED_FROM_OUTSIDE, "fatal-signal", CLUE_REMARK, VERDICT_UNKNOWN)                                \
    X(FOUND_FROZEN, "stopped", CLUE_CAUSE, VERDICT_STOPPED)                                                  \
    X(FOUND_DEBUGGER, "stopped", CLUE_CAUSE, VERDICT_STOPPED)                                                \
    X(FOUND_STOP_SIGNAL, "stopped", CLUE_CAUSE, VERDICT_STOPPED)                                             \
    X(FOUND_KERNEL_WAIT, "uninterruptible-wait", CLUE_CAUSE, VERDICT_STUCK)                                  \
    X(FOUND_SPIN, "spin-loop", CLUE_CAUSE, VERDICT_SPINNING)                                                 \
    X(FOUND_RANK_UNWINDS, "exception-in-flight", CLUE_CAUSE, VERDICT_STUCK)                                  \
    X(FOUND_RULE, NULL, CLUE_CAUSE, VERDICT_STUCK)                                                           \
    X(FOUND_RANKS_DIFFER, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                          \
    X(FOUND_OPERATIONS_DIFFER, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                     \
    X(FOUND_ROOTS_DIFFER, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                          \
    X(FOUND_SIZES_DIFFER, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                          \
    X(FOUND_STEPS_DIFFER, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                          \
    X(FOUND_GROUP_ORDER, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                           \
    X(FOUND_PEER_FINISHED, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                         \
    X(FOUND_SEND_TO_SELF, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                          \
    X(FOUND_SEND_CYCLE, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                            \
    X(FOUND_RECEIVE_CYCLE, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                         \
    X(FOUND_NO_SEND, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                               \
    X(FOUND_NO_RECEIVE, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                            \
    X(FOUND_WRONG_TAG, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                             \
    X(FOUND_WRONG_SOURCE, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                          \
    X(FOUND_WRONG_GROUP, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                           \
    X(FOUND_RANK_NEEDS_LOCK, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                       \
    X(FOUND_RANKS_AGREE, "slow-transfer", CLUE_RANKS, VERDICT_STUCK)                                         \
    X(FOUND_HISTORIES_DIFFER, "odd-rank", CLUE_RANKS, VERDICT_DEADLOCK)                                      \
    X(FOUND_RANK_BEHIND, "odd-rank", CLUE_RANKS, VERDICT_STUCK)                                              \
    X(FOUND_RANKS_SILENT, "odd-rank", CLUE_RANKS, VERDICT_STUCK)                                             \
    X(FOUND_COMMON_TIMEOUT, "collective-timeout", CLUE_RANKS, VERDICT_STUCK)                                 \
    X(FOUND_RANK_GONE, "odd-rank", CLUE_RANKS, VERDICT_STUCK)                                                \
    X(FOUND_RANK_LATE, "odd-rank", CLUE_RANKS, VERDICT_STUCK)                                                \
    X(FOUND_CLEAN_UP_WAITS, "exception-in-flight", CLUE_SYMPTOM, VERDICT_STUCK)                              \
    X(FOUND_LONE_TIMEOUT, "collective-timeout", CLUE_SYMPTOM, VERDICT_STUCK)                                 \
    X(FOUND_LOCK_ABANDONED, "nobody-can-wake", CLUE_SYMPTOM, VERDICT_STUCK)                                  \
    X(FOUND_BARRIER_ABANDONED, "nobody-can-wake", CLUE_SYMPTOM, VERDICT_STUCK)                               \
    X(FOUND_LOOP_BLOCKED, "event-loop-blocked", CLUE_SYMPTOM, VERDICT_STUCK)                                 \
    X(FOUND_HOLDER_UNKNOWN, "slow-holder", CLUE_SYMPTOM, VERDICT_STUCK)                                      \
    X(FOUND_HOLDER_STUCK, "slow-holder", CLUE_SYMPTOM, VERDICT_STUCK)                                        \
    X(FOUND_HOLDER_WAITS, "slow-holder", CLUE_SYMPTOM, VERDICT_STUCK)                                        \
    X(FOUND_HOLDER_SLEEPS, "slow-holder", CLUE_SYMPTOM, VERDICT_IDLE)                                        \
    X(FOUND_HOLDER_WORKS, "slow-holder", CLUE_SYMPTOM, VERDICT_PROGRESSING)                                  \
    X(FOUND_HOLDER_GUESSED, "lock-wait", CLUE_FALLBACK, VERDICT_STUCK)                                       \
    X(FOUND_HOLDER_IS_CALLER, "lock-wait", CLUE_FALLBACK, VERDICT_STUCK)                                     \
    X(FOUND_HOLDER_UNSEEN, "lock-wait", CLUE_FALLBACK, VERDICT_STUCK)                                        \
    X(FOUND_LOCKS_CROSSED, "lock-wait", CLUE_FALLBACK, VERDICT_STUCK)                                        \
    X(FOUND_WAKER_GUESSED, "result-wait", CLUE_FALLBACK, VERDICT_STUCK)                                      \
    X(FOUND_WAKER_UNSEEN, "result-wait", CLUE_FALLBACK, VERDICT_STUCK)                                       \
    X(FOUND_MAIN_LINE_WAITS, "no-progress", CLUE_FALLBACK, VERDICT_STUCK)                                    \
    X(FOUND_USER_SIGNAL_STILL, "no-progress", CLUE_FALLBACK, VERDICT_STUCK)                                  \
    X(FOUND_MAIN_LINE_RESTS, "no-progress", CLUE_FALLBACK, VERDICT_UNKNOWN)                                  \
    X(FOUND_SLEEPING_WAKER, "sleeping-waker", CLUE_FALLBACK, VERDICT_IDLE)                                   \
    X(FOUND_STILL_WORKING, "still-working", CLUE_FALLBACK, VERDICT_PROGRESSING)

#define CLUE_KIND_CONSTANT(constant, id, class, verdict) constant,
enum clue_kind {
    CLUE_KINDS(CLUE_KIND_CONSTANT) CLUE_KIND_COUNT
};

/* Why a clue may be no hang after all. */
enum doubt {
    /* Time removes these: a watchdog's stall time, and for the first the clue's patience too. */
    DOUBT_ORDINARY = 1 << 0, /* a healthy program looks the same for a while */
    DOUBT_TIMEOUT = 1 << 1,  /* one of the waits gives up soon */
    DOUBT_ONE_LOOK = 1 << 2, /* nothing shows that it lasts */

    DOUBT_HANDLER = 1 << 3,     /* a signal handler could end the wait */
    DOUBT_OTHERS_MOVE = 1 << 4, /* it may only be waiting for them */
    DOUBT_HARMLESS = 1 << 5,    /* a healthy program can look the same for ever */
    DOUBT_MOVED_ON = 1 << 6,    /* the thread works, so the clue can only name another one */

    DOUBTS_OF_TIME = DOUBT_ORDINARY | DOUBT_TIMEOUT | DOUBT_ONE_LOOK,
};

struct clue {
    enum clue_kind kind;
    enum clue_class class;
    enum verdict verdict;  /* what it means if it is true; a deadlock that is not proved is only `stuck` */
    thread_vector threads; /* the most telling first */
    thread_vector victims; /* held up by them, though the graph may have no edge to show it */
    uint64_t topic;        /* clues of one kind with the same topic, other than 0, make one finding */

    bool verified; /* the kernel's or a lock's own state shows it */
    unsigned doubts;
    int64_t patience;

    const struct rule_match *rule;
    const struct process *process;       /* that has died */
    const struct rank_class *ranks;      /* the odd ones */
    const struct divergence *divergence; /* where their histories show it */
    int signal;
};

typedef VECTOR(struct clue) clue_vector;

/* Adds a clue with the class and verdict of its kind. The thread may be NULL, and the result lasts until the
 * next clue is added. */
struct clue *clue_add(struct arena *arena, clue_vector *clues, enum clue_kind kind,
                      const struct thread *thread);
const char *clue_id(const struct clue *clue);
