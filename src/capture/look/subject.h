/* A subject is a live process as the worker knows it, from one look to the next.
 *
 * A thread that has not run since the last look keeps its registers and frames, so it is neither unwound nor
 * paused again. A sleeper's copied stack is dropped once unwound: the target still holds the same bytes.
 */
#pragma once

#include "attach/probe.h"
#include "capture/look/request.h"
#include "capture/pause/policy.h"
#include "runtime/runtime.h"

enum thread_phase {
    THREAD_MOVING,  /* running, or it woke while it was read: it has no stack yet */
    THREAD_SEEN,    /* asleep, and not yet unwound */
    THREAD_ASLEEP,  /* unwound, and asleep since `counters` were read */
    THREAD_SAMPLED, /* unwound from a moment that has passed */
    THREAD_OPAQUE,  /* only its state can be read */
    THREAD_GONE,
};

enum {
    REMEMBERED_DIGESTS = 8
};

/* What the looks that found a thread running have shown. */
struct running_history {
    uint64_t digests[REMEMBERED_DIGESTS];
    size_t sample_count;
    size_t suspect_until; /* the sample count up to which a repeated state makes it look like a spin */
    uint64_t sleep_count; /* with hangdiag's pauses since */
    uint64_t io_bytes;
    bool in_kernel;             /* at the last sample */
    bool never_sleeps, does_io; /* between the last two such looks */
};

struct live_thread {
    struct task task;
    struct probe probe;
    enum thread_phase phase;
    uint64_t start_time;
    char kernel_function[48];
    struct machine_stack machine; /* its frames are on the heap */
    struct task_counters counters;
    struct task_counters of_pauses; /* the part of them that hangdiag caused */
    int64_t kernel_time;
    uint64_t io_bytes;
    bool knows_io;
    uint64_t state_digest, vector_digest, caller_digest;
    struct running_history history;
    struct pause_history pause_history;
    bool paused;      /* in this look */
    bool unstoppable; /* it once ignored a pause */

    /* Only for holding.c. */
    struct pause *hold; /* that it is still in, or NULL */
    uint64_t last_digest, changes;
};

struct look_subject {
    pid_t pid;
    pid_t root;        /* the requested pid that led here, or 0 for an outsider */
    int64_t look_time; /* of the last look that it was part of */
    bool awaited;      /* an outsider that was a waker in that look */
    bool ended, frozen;
    _Atomic bool hurried, threads_skipped; /* for lack of time, stacks or whole threads were left out */
    enum look_depth depth;
    struct error *refusal;
    int64_t running_pauses_end; /* monotonic: no running thread is paused later, as each pause can be slow */
    size_t first_to_pause;      /* the thread at which the last look ran out of that time */
    int perf_error;             /* errno */

    struct proc_stat stat;
    struct proc_status status;
    uint64_t io_bytes;
    bool counts_io;
    size_t look_count; /* before this one */
    struct text command_line, environment;
    bool knows_arguments;

    struct task_folder folder;
    VECTOR(struct live_thread *) threads;
    struct live_target live;
    struct address_space *space;
    struct runtime *runtime;

    /* For one look. The list is whole as long as no thread has been found awake, and so able to fork. */
    id_vector children;
    bool knows_children;
};

/* What the steps of one look share. */
struct round {
    const struct look_request *request;
    const struct knowledge *knowledge;
    bool wants_locals, wants_children;
    struct channel *channel;
    struct module_cache *modules;
    struct arena *scratch;                 /* lasts for this look */
    unsigned char *stack_buffer;           /* of STACK_COPY_LIMIT bytes */
    const struct debugger_state *debugger; /* or NULL */
};

bool round_is_late(const struct round *round);
/* Announces a step, such as "reading the stacks", and what could still be read without it. */
void round_step(const struct round *round, pid_t pid, enum look_depth fallback, const char *activity);
/* Tells the target which files to shun during this round, and returns how far it may be read. */
enum look_depth round_restrict(const struct round *round, struct live_target *live);

/* subject.c */
struct look_subject *subject_create(pid_t pid, const struct round *round);
void subject_destroy(struct look_subject *subject);
/* Reads all that its depth allows, and leaves each sleeper with fresh counters. Sets `ended` if it has gone.
 */
void subject_read(struct look_subject *subject, const struct round *round);
/* Pauses the running threads that the policy has come to allow since. Sets `ended` if it has gone. */
void subject_finish_stacks(struct look_subject *subject, const struct round *round);
/* Closes the files that were kept open during the look. */
void subject_rest(struct look_subject *subject);

/* threads.c */
/* Adds the new threads. Until parallel_finish, nothing else may touch the subject's threads. */
struct parallel_work *threads_begin_listing(struct look_subject *subject);
void threads_read(struct look_subject *subject, const struct round *round);
void threads_drop_gone(struct look_subject *subject);
void threads_clear(struct look_subject *subject);
/* Reads it again, and unwinds it if it sleeps. True unless it is still moving. */
bool thread_catch_asleep(struct look_subject *subject, struct live_thread *thread, const struct round *round);
/* Unwinds the task as it now is, and takes its digests. Only a THREAD_SAMPLED keeps its copied stack. */
void thread_unwind(struct look_subject *subject, struct live_thread *thread, enum thread_phase phase,
                   const struct round *round);
void thread_mark_running(struct live_thread *thread);

/* sampling.c: stacks for the moving threads, without a stop. */
void threads_sample(struct look_subject *subject, const struct round *round);
/* Whether it has only computed, and yet come back to an earlier state. */
bool history_suggests_spin(const struct running_history *history);

/* pausing.c: what only a stop can give, where the policy and the thread's call allow one. */
bool subject_may_be_paused(const struct look_subject *subject, const struct round *round);
bool thread_may_be_paused(const struct live_thread *thread, const struct round *round);
/* Gives the thread the registers and the copied stack of that pause. */
void thread_take_pause(struct live_thread *thread, const struct pause *pause);
void threads_pause(struct look_subject *subject, const struct round *round);

/* watching.c */
void thread_watch_conduct(struct look_subject *subject, struct live_thread *thread,
                          const struct round *round);

/* holding.c: in place of sampling and pausing, where /proc shows no calls. */
void threads_hold(struct look_subject *subject, const struct round *round);
/* Whether it is held in a wait that nothing has ended meanwhile. */
bool thread_is_held_waiting(const struct look_subject *subject, const struct live_thread *thread);
void threads_release(struct look_subject *subject);

/* debugger_threads.c: the registers that round->debugger gives. */
void threads_adopt(struct look_subject *subject, const struct round *round);

/* describe.c */
/* Adds the process to the snapshot, and readies the view for the runtime decoders. */
void subject_record(struct look_subject *subject, const struct round *round, struct snapshot *snapshot,
                    struct process_view *view);
void subject_mark_held_still(struct look_subject *subject, struct process_view *view);
