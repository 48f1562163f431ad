/* What the tables of the rule files tell those who make a snapshot, as plain data.
 *
 * The rule book fills it in and owns it. Capture, the runtime decoders and import only read it, and so need
 * to know nothing of rule files.
 */
#pragma once

#include "snapshot/snapshot.h"

/* The names of the environment variables that a launcher sets. Only `rank` is never NULL. */
struct launcher {
    const char *rank, *size;
    const char *local_size; /* ranks on this host */
    const char *hosts;
    const char *master; /* the address at which the ranks meet */
};

enum phrase_meaning {
    PHRASE_NOTE,
    PHRASE_SIGNAL,
    PHRASE_EXCEPTION,
    PHRASE_MEANING_COUNT
};

enum {
    LOG_PHRASE_LIMIT = 180
};

/* Words that make a line of a log worth keeping. */
struct log_phrase {
    const char *pattern; /* in the notation of import's line patterns */
    enum phrase_meaning meaning;
    bool alone; /* a log with it is diagnosed even if it has no stack */
};

/* A blocking call of a Python library. */
struct library_call {
    const char *file; /* how its path ends, from a slash */
    const char *function;
    const char *self_type; /* NULL for a plain function, or where the file has one such method */
    enum wait_kind kind;   /* WAIT_UNKNOWN where the system call says it best */
    const char *detail;    /* the name by which users know it, or NULL */
    bool retries;          /* it waits again after each timeout or sleep */
    bool remote;           /* other processes or hosts give the result */
    bool text_only;        /* a live process's system call says more */
};

/* What a value in a library's frame is to the wait of its thread. */
enum operand_role {
    OPERAND_URL,
    OPERAND_FLOCK,      /* the path on which it tries flock, between sleeps */
    OPERAND_LOCK_FILE,  /* the same for a lock that is held while the file exists */
    OPERAND_TIMEOUT,    /* after how many seconds it gives up on either; negative for never */
    OPERAND_HELD_FLOCK, /* the path that a `with` block of this class keeps locked */
    OPERAND_CONNECTION, /* a socket object that the thread answers */
    OPERAND_LISTENER,   /* one on which it accepts */
    OPERAND_TRANSPORT,  /* the asyncio transport on which a task waits for data */
    OPERAND_ROLE_COUNT
};

struct library_operand {
    enum operand_role role;
    const char *file;                 /* how its path ends, from a slash */
    const char *function, *self_type; /* NULL for any */
    const char *value;                /* text, with variables in braces: "http://{self.host}{url}" */
};

/* A function in which a language's runtime waits for a lock of its own. */
struct native_lock {
    const char *function_glob, *runtime;
};

/* A kind of line that a GPU driver writes to the kernel log. */
struct gpu_fault {
    enum gpu_vendor vendor;
    int64_t first_xid, last_xid; /* both 0 for a line that has no Xid */
    const char *line_glob;       /* or NULL */
    enum gpu_reach reach;
    const char *meaning;
    const char *remedy; /* or NULL */
};

/* A function in which threads wait. */
struct native_wait {
    const char *function; /* without leading underscores; a final * stands for any rest */
    enum wait_kind kind;
};

enum torch_awaited {
    TORCH_WAIT_WORK,    /* a collective or a message of any back end */
    TORCH_WAIT_SEND,    /* one that the flight recorder lacks */
    TORCH_WAIT_RECEIVE, /* likewise */
    TORCH_WAIT_GPU,
    TORCH_WAIT_JOINERS, /* the ranks that have yet to connect to the store that it serves */
    TORCH_AWAITED_COUNT
};

/* A native function in which a thread of PyTorch waits. */
struct torch_wait {
    const char *function_glob;
    enum torch_awaited awaited;
};

struct knowledge {
    VECTOR(struct launcher) launchers; /* innermost first: a process inherits the variables of outer ones */
    struct map *variables;             /* the names of the environment variables to keep */
    string_vector variable_globs;      /* more of them; see knowledge_keeps_variable */
    VECTOR(struct log_phrase) log_phrases;
    VECTOR(struct library_call) python_calls;
    VECTOR(struct library_operand) python_operands; /* the best first */
    VECTOR(struct native_lock) native_locks;
    VECTOR(struct gpu_fault) gpu_faults;
    VECTOR(struct native_wait) native_waits;
    VECTOR(struct torch_wait) torch_waits;
};

/* No tables at all, for a caller that only tries whether a process can be read. */
extern const struct knowledge no_knowledge;

/* Whether snapshots keep the environment variable. A glob never takes a name that suggests a secret. */
bool knowledge_keeps_variable(const struct knowledge *knowledge, const char *name, size_t length);
bool variable_may_be_secret(const char *name);

/* The launcher that sets this rank variable, or NULL. */
const struct launcher *knowledge_find_launcher(const struct knowledge *knowledge, const char *rank_variable);
/* False unless the process has the variable, whose name may be NULL, and it holds a whole number. */
bool process_read_count(const struct process *process, const char *variable, int *count);

/* What a thread in this function waits for, or WAIT_UNKNOWN. Any arguments after the name are ignored. */
enum wait_kind knowledge_wait_in(const struct knowledge *knowledge, const char *function, size_t length);
/* The same for the innermost frames of a stack, native or Python's. */
enum wait_kind knowledge_stack_wait(const struct knowledge *knowledge, const struct stack *stack);
