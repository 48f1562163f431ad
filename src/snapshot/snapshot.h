/* The snapshot: everything known about a job, as plain data that needs no process to be understood.
 *
 * Everything reachable from a snapshot lives in its arena. Unknown strings are NULL, and unknown numbers 0
 * unless a field says otherwise. Each thread has a look for each time it was observed, oldest first; looks
 * taken together carry the same time. Strings come from the target and are untrusted.
 */
#pragma once

#include "base/map.h"
#include "snapshot/collectives.h"
#include "snapshot/fold/members.h"
#include "snapshot/gpu.h"
#include "snapshot/message.h"
#include "snapshot/profile.h"
#include "snapshot/stack.h"
#include "snapshot/wait.h"

enum {
    SNAPSHOT_THREAD_LIMIT = 1000000,
    SNAPSHOT_TWIN_LIMIT = 10000000,
    NO_RANK = -1,
    FIRST_TASK_ID = 1 << 30, /* far above any thread id */
};

struct look {
    int64_t time; /* clock_wall() */
    char state;   /* as in /proc: R, S, D, T, t, Z */
    /* The thread stayed in this wait from before the wakers of any thread in this look were read until after.
     */
    bool held_still;
    bool paused;        /* hangdiag stopped it with ptrace */
    int handled_signal; /* the signal whose handler is innermost on the stack */
    int64_t cpu_time;
    int64_t kernel_time; /* the part of cpu_time spent in the kernel, in steps of 10 ms */
    uint64_t io_bytes;   /* read and written by this thread; send and recv do not count */
    /* io_bytes was not read, so compare it with no other look. Where the process has counts_thread_io, that
     * is so only in the first look at a process of many threads, for those that sleep on a futex. */
    bool io_unread;
    uint64_t switches; /* how often it has been scheduled, not counting hangdiag's own pauses */
    /* Hashes, never the values: of the general registers but the pc, with the top of the stack; and of the
     * floating-point and vector registers. For a sleeper, the first covers the call's arguments and its
     * stack. */
    uint64_t state_digest, vector_digest;
    /* A hash of the state of the program's own frames, outside the library call that the thread is in. It
     * tells one long call from many short ones. */
    uint64_t caller_digest;
    const char *kernel_function; /* the wait channel */
    const struct stack *stack;   /* Python frames in their places, or all first where that failed */
    struct wait_edge wait;
    /* The multiprocessing locks that it holds: the low half of the address that waits for them carry. */
    VECTOR(uint32_t) shared_locks;
    message_vector messages;                     /* of the rank, if this thread waits for ranks */
    bool all_messages;                           /* no other send or receive of the rank is pending */
    uint64_t served_connection, served_listener; /* the inodes of the sockets that it is there to answer */
};

struct exception {
    const char *type;
    const char *message;
    /* The rest is known only in Python. */
    bool unwinding;              /* it goes on outwards once the thread's clean-up is done */
    bool caught;                 /* by an `except` block that the thread is still in */
    const char *function, *file; /* where it was raised */
    uint32_t line;
};

/* Tasks wait and have stacks as threads do, so they share the record. Their ids are made up, from
 * FIRST_TASK_ID on, and their looks have no counters. One that has failed is in state Z. */
enum thread_kind {
    THREAD_OF_SYSTEM,
    THREAD_TASK,      /* of an event loop */
    THREAD_WORK_ITEM, /* a task that is queued in a pool of threads */
};

/* A variable of a Python frame, as text. */
struct local {
    uint32_t frame; /* its position in the thread's latest stack */
    const char *name, *value;
};

/* How much of a thread of a large job is kept packed: see snapshot/fold/fold.h. */
enum folding {
    FOLDED_NOT,
    FOLDED_HISTORY, /* it has only its latest look */
    FOLDED_WHOLE, /* a twin: its one look is shared with its class, and lacks addresses, wakers and counts */
};

struct thread {
    struct process *process;
    enum thread_kind kind;
    uint32_t index; /* among the process's threads, or among its tasks */
    pid_t tid;
    pid_t runner;        /* of an event loop's task: the thread that runs the loop */
    int debugger_number; /* gdb's thread number */
    enum folding folding;
    const struct packed_looks *packed; /* if it is folded */
    const char *name;
    const char *python_name;
    const char *start_routine;
    VECTOR(struct look) looks;           /* never empty */
    VECTOR(struct exception) exceptions; /* in flight, the first thrown first */
    VECTOR(struct local) locals;         /* by frame, innermost first */
};

/* Counters of the whole process at one look. */
struct process_look {
    int64_t time;
    uint64_t io_bytes; /* read and written, of any kind */
    uint64_t page_faults;
    int64_t children_cpu_time; /* of children that have ended */
    uint64_t gil_switches;
    pid_t gil_holder;
    /* How many MPI messages it has sent, and how many have reached it. Only the low 16 bits count. */
    bool counts_messages;
    uint32_t messages_sent, messages_arrived;
    uint64_t
        progress_stamp; /* a hash of the sizes and times of the snapshot's progress_file; 0 if not read */
};

enum source {
    SOURCE_LIVE,
    SOURCE_CORE,
    SOURCE_TEXT,
};

struct process {
    uint32_t index;
    enum source source;
    const char *host;
    pid_t pid, parent_pid;
    uint64_t start_time; /* in ticks since boot: tells a reused pid from the same process */
    const char *command; /* the short name */
    const char *command_line;
    const char *python_version;

    int rank; /* or NO_RANK; children inherit it */
    int world_size;
    const char *rank_variable; /* where the rank came from */

    bool forked;         /* has not called exec since fork */
    bool named;          /* its pid was given */
    bool adopted;        /* an orphan of the watched command's, which hangdiag run has taken in */
    bool outside;        /* not asked for: reached by following a wait */
    bool incomplete;     /* part of it could not be read; a warning says which */
    bool exited;         /* a zombie, or it ended while it was watched */
    bool frozen;         /* by a cgroup freezer */
    bool held_by_caller; /* stopped by the debugger that asked for this diagnosis */
    pid_t tracer_pid;    /* another debugger */
    const char *tracer_command;
    int exit_status;         /* of a zombie, as wait() gives it */
    int fatal_signal;        /* from a core file or a crash report */
    bool fatal_signal_sent;  /* by another process or the terminal: it did not fail by itself */
    pid_t fatal_tid;         /* the thread that took it; in text without ids, the first thread */
    uint64_t caught_signals; /* bit N-1: signal N has a handler */
    bool has_locals;         /* they were asked for, and read */
    bool counts_thread_io;   /* its threads' io_bytes were read */

    string_vector modules;     /* file names without folders */
    string_vector environment; /* NAME=VALUE, of the listed variables only */
    string_vector log_lines;   /* telling lines from a text dump */
    VECTOR(struct thread *) threads, tasks;
    size_t twin_count;                      /* among its threads */
    VECTOR(struct thread_class *) modelled; /* the classes whose model is one of its threads */
    VECTOR(struct process_look) looks;
    VECTOR(struct process_group *) groups;
    bool lists_all_groups; /* it has made no collective in any other */
    struct process_gpu gpu;

    /* For ranks of a large job: see snapshot/fold/members.h. */
    const struct thread *model;  /* if it is light */
    uint32_t members_modelled;   /* how many members that are not whole have its thread for their model */
    struct followers *followers; /* if it is a stand-in */
    pid_t speaker;               /* of a stand-in: the thread that its followers' threads are like */
};

struct snapshot {
    struct arena arena;
    uint64_t serial;     /* unique within this run, for caches that outlive a snapshot */
    bool incomplete;     /* part of a target could not be read */
    int64_t stalled_for; /* a watchdog saw no progress for this long, which its user took for a hang */
    bool alarmed;        /* a watchdog took it for a report, for any reason */
    bool is_batch;       /* a part of a large job, so its threads stay folded however few they are */
    /* The user's own signs of progress: globs, or NULL. */
    const char *progress_file, *progress_function;
    size_t thread_count, task_count, twin_count; /* twins are not in thread_count */
    VECTOR(struct thread_class *) classes;
    struct member_list listed;
    VECTOR(struct process *) processes;
    VECTOR(const struct stack *) stacks;
    frame_vector frames;
    string_vector warnings;
    struct gpu_state gpu;
    struct profile profile;
    struct map *strings, *name_map, *frame_map, *stack_map, *process_map, *thread_map, *warning_map;
    struct map *group_map;                               /* NULL until there is a group */
    struct map *class_map, *layout_map, *frame_line_map; /* likewise */
};

struct snapshot *snapshot_create(void);
void snapshot_destroy(struct snapshot *snapshot);

/* Interned copies: equal strings give equal pointers. NULL gives NULL. */
const char *snapshot_string(struct snapshot *snapshot, const char *string);
const char *snapshot_text(struct snapshot *snapshot, const char *bytes, size_t length);
const char *snapshot_format(struct snapshot *snapshot, const char *format, ...) PRINTF_LIKE(2);

/* The frame's strings may be temporary. */
const struct frame *snapshot_frame(struct snapshot *snapshot, const struct frame *frame);
/* Beyond STACK_DEPTH_LIMIT both ends are kept, with a gap between them. */
const struct stack *snapshot_stack(struct snapshot *snapshot, const struct frame *const *frames, size_t depth,
                                   bool complete);

/* Finds or adds. A pid or tid of 0 is unknown, and always adds. */
struct process *snapshot_process(struct snapshot *snapshot, const char *host, pid_t pid, uint64_t start_time);
struct thread *snapshot_thread(struct snapshot *snapshot, struct process *process, pid_t tid);
/* Gives an id to a thread that has none. No other thread of its process may have it. */
void snapshot_identify_thread(struct snapshot *snapshot, struct thread *thread, pid_t tid);
struct thread *snapshot_task(struct snapshot *snapshot, struct process *process, pid_t id,
                             enum thread_kind kind);
/* Finds the look of that time or adds an empty one. The pointer lasts until the next look is added. */
struct look *snapshot_look(struct snapshot *snapshot, struct thread *thread, int64_t time);
struct process_look *snapshot_process_look(struct snapshot *snapshot, struct process *process, int64_t time);

/* The latest process with that pid, or NULL. */
struct process *snapshot_find_process(const struct snapshot *snapshot, const char *host, pid_t pid);
struct thread *snapshot_find_thread(const struct snapshot *snapshot, const struct process *process,
                                    pid_t tid);

/* In a series of captures, marks as exited the children that a later capture of their parent did not find. */
void snapshot_note_departures(struct snapshot *snapshot);

/* Repeats are dropped. */
void snapshot_warn(struct snapshot *snapshot, const char *format, ...) PRINTF_LIKE(2);

static inline bool thread_is_task(const struct thread *thread)
{
    return thread->kind != THREAD_OF_SYSTEM;
}

static inline bool thread_is_twin(const struct thread *thread)
{
    return thread->folding == FOLDED_WHOLE;
}

/* The thread's latest look. */
const struct look *thread_look(const struct thread *thread);
/* Its latest stack, or an empty one whose index is NO_STACK: never NULL. */
const struct stack *thread_stack(const struct thread *thread);
/* False if it ended before its process's latest look. */
bool thread_is_present(const struct thread *thread);
/* A Python exception will go on outwards when its clean-up is done. */
bool thread_is_unwinding(const struct thread *thread);
/* The value of a listed environment variable, or NULL. */
const char *process_variable(const struct process *process, const char *name);
