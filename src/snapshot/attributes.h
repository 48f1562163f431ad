/* Typed facts about the resource that a wait is for. The snapshot holds no prose: rules/wait_words.h words
 * them.
 *
 * A new attribute is one row here. The file format, the JSON report and the rules' facts follow from the row.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum attribute_type {
    ATTRIBUTE_IS_FLAG, /* true by being present */
    ATTRIBUTE_IS_NUMBER,
    ATTRIBUTE_IS_NAME,
};

/* X(constant, name in files, rules and JSON, type) */
#define ATTRIBUTES(X)                                                                                        \
    X(ATTRIBUTE_OPERATION, "operation", NAME) /* a language's or library's name for it: "Queue.get" */       \
    X(ATTRIBUTE_RUNTIME, "runtime", NAME)     /* whose lock it is, where no owner can be read: "rust" */     \
    /* Locks */                                                                                              \
    X(ATTRIBUTE_MUTEX_TYPE, "mutex-type", NAME) /* "recursive", "error-checking" or "adaptive" */            \
    X(ATTRIBUTE_ROBUST, "robust", FLAG)                                                                      \
    X(ATTRIBUTE_PRIORITY_INHERITING, "priority-inheriting", FLAG)                                            \
    X(ATTRIBUTE_PROCESS_SHARED, "process-shared", FLAG)                                                      \
    X(ATTRIBUTE_REFUSED, "refused", FLAG) /* by the kernel, which found a cycle or a dead owner */           \
    X(ATTRIBUTE_CORRUPT, "corrupt", FLAG) /* overwritten or freed */                                         \
    X(ATTRIBUTE_OWNER_UNRECORDED, "owner-unrecorded", FLAG) /* a normal mutex of musl */                     \
    X(ATTRIBUTE_LOCKED_BEFORE_FORK, "locked-before-fork", FLAG)                                              \
    X(ATTRIBUTE_READERS, "readers", NUMBER)                                                                  \
    X(ATTRIBUTE_BEHIND_WRITER, "behind-writer", FLAG)                                                        \
    X(ATTRIBUTE_FILE_LOCK_TYPE, "file-lock-type", NAME) /* "flock", "POSIX", "OFD" or "file" */              \
    X(ATTRIBUTE_EXCLUSIVE, "exclusive", FLAG)                                                                \
    X(ATTRIBUTE_BUFFERED_FILE, "buffered-file", FLAG) /* the lock inside a Python file object */             \
    /* Barriers, conditions and futexes */                                                                   \
    X(ATTRIBUTE_ARRIVED, "arrived", NUMBER)                                                                  \
    X(ATTRIBUTE_EXPECTED, "expected", NUMBER)                                                                \
    X(ATTRIBUTE_DESTROYING, "destroying", FLAG)                                                              \
    X(ATTRIBUTE_WAITERS, "waiters", NUMBER)                                                                  \
    X(ATTRIBUTE_FUTEX_WAS, "futex-was", NUMBER) /* both are set only if they differ: a lost wake-up */       \
    X(ATTRIBUTE_FUTEX_NOW, "futex-now", NUMBER)                                                              \
    X(ATTRIBUTE_OPENMP, "openmp", NAME)     /* the construct: "barrier", "parallel", "critical"... */        \
    X(ATTRIBUTE_SPINNING, "spinning", FLAG) /* it does not sleep, and its digest is the wait's round */      \
    /* The kernel's objects */                                                                               \
    X(ATTRIBUTE_FILE_SYSTEM, "file-system", NAME)                                                            \
    X(ATTRIBUTE_VFORK, "vfork", FLAG)                                                                        \
    X(ATTRIBUTE_STANDARD_INPUT, "standard-input", FLAG)                                                      \
    X(ATTRIBUTE_ORPHANED_WRITER, "orphaned-writer", FLAG) /* only a child's leftovers keep the pipe open */  \
    X(ATTRIBUTE_LISTENING, "listening", FLAG)             /* a listening socket is among those polled */     \
    X(ATTRIBUTE_AWAITS_REPLY, "awaits-reply", FLAG)       /* on a connection that this side opened */        \
    X(ATTRIBUTE_OTHER_DESCRIPTORS, "other-descriptors", NUMBER) /* polled, but not in the name */            \
    /* Messages and collectives. Ranks are those of the whole job. */                                        \
    X(ATTRIBUTE_PEER, "peer", NUMBER) /* or MATCHES_ANY */                                                   \
    X(ATTRIBUTE_TAG, "tag", NUMBER)   /* or MATCHES_ANY */                                                   \
    X(ATTRIBUTE_SENDING, "sending", FLAG)                                                                    \
    X(ATTRIBUTE_PROBING, "probing", FLAG)             /* it only waits to hear of the message */             \
    X(ATTRIBUTE_OUTER_CALL, "outer-call", NAME)       /* the collective that it is a step of */              \
    X(ATTRIBUTE_BETWEEN_POLLS, "between-polls", FLAG) /* it sleeps in a loop that asks for the message */    \
    X(ATTRIBUTE_NONBLOCKING, "nonblocking",                                                                  \
      FLAG)                           /* for the steps of a collective that was started earlier */           \
    X(ATTRIBUTE_SIZE, "size", NUMBER) /* in bytes */                                                         \
    X(ATTRIBUTE_DATA_TYPE, "data-type", NAME)                                                                \
    X(ATTRIBUTE_ROOT, "root", NUMBER)                                                                        \
    X(ATTRIBUTE_GROUP, "group", NAME)         /* the communicator or process group, for people */            \
    X(ATTRIBUTE_GROUP_ID, "group-id", NAME)   /* the same in all of its members */                           \
    X(ATTRIBUTE_SEQUENCE, "sequence", NUMBER) /* counts the group's collectives */                           \
    X(ATTRIBUTE_OTHER_REQUESTS, "other-requests", NUMBER) /* awaited besides the one described */            \
    X(ATTRIBUTE_FINALIZING, "finalizing", FLAG)           /* it will send and receive no more */             \
    X(ATTRIBUTE_SOLE_CALLER, "sole-caller", FLAG) /* no other thread may call the library meanwhile */       \
    X(ATTRIBUTE_SHAPE, "shape", NAME)             /* of the tensors that it was given: "[8, 1024]" */        \
    X(ATTRIBUTE_ELEMENTS, "elements", NUMBER)     /* as many in every member of the group */                 \
    X(ATTRIBUTE_JOINING, "joining", NAME)         /* at start-up, what `arrived` counts: "rank" or "node" */ \
    X(ATTRIBUTE_NO_LISTENER, "no-listener", FLAG) /* on the local address that it tries to reach */          \
    X(ATTRIBUTE_VARIABLE, "variable", NAME)       /* the program's name for a queue that rests on a pipe */  \
    X(ATTRIBUTE_URL, "url", NAME)                 /* without credentials or query */                         \
    X(ATTRIBUTE_SILENT_MS, "silent-ms", NUMBER)   /* since a TCP socket last sent or received data */        \
    X(ATTRIBUTE_NO_TIMEOUT, "no-timeout", FLAG)   /* a connection is known to have none */                   \
    X(ATTRIBUTE_PEER_SOCKET, "peer-socket", NUMBER) /* the inode of its other end, on this host */           \
    X(ATTRIBUTE_POLLED_UNTIL, "polled-until", NAME) /* a file "appears", "goes" or "appears or goes" */      \
    X(ATTRIBUTE_NO_HOLDER, "no-holder", FLAG)       /* a lock file that no process in sight has open */      \
    /* A queue's likely producer, which has ended */                                                         \
    X(ATTRIBUTE_PRODUCER, "producer", NAME) /* "process", "thread", "future" or "unknown" */                 \
    X(ATTRIBUTE_PRODUCER_NAME, "producer-name", NAME)                                                        \
    X(ATTRIBUTE_PRODUCER_STATUS, "producer-status", NUMBER) /* its exit status, or minus its signal */       \
    X(ATTRIBUTE_PRODUCER_ERROR, "producer-error", NAME)     /* "OSError: bad record" */                      \
    X(ATTRIBUTE_PRINTED_ERROR, "printed-error", NAME)       /* the same, as last written to sys.stderr */    \
    /* Python */                                                                                             \
    X(ATTRIBUTE_EVENT_LOOP, "event-loop", FLAG)         /* asyncio's */                                      \
    X(ATTRIBUTE_LOOP_SIGNALS, "loop-signals", FLAG)     /* the program gave that loop a signal handler */    \
    X(ATTRIBUTE_BLOCKS_LOOP, "blocks-loop", FLAG)       /* it was called from a task of an event loop */     \
    X(ATTRIBUTE_NEEDS_LOOP, "needs-loop", FLAG)         /* and only that loop can end it */                  \
    X(ATTRIBUTE_AWAITS_ITSELF, "awaits-itself", FLAG)   /* a loop reads both ends of a connection */         \
    X(ATTRIBUTE_CLOSING_SERVER, "closing-server", FLAG) /* a loop's top task is in Server.wait_closed */     \
    X(ATTRIBUTE_OVERDUE_TASK, "overdue-task", FLAG)     /* a timeout cancelled it, and it goes on */         \
    X(ATTRIBUTE_LOOP_SERVES, "loop-serves", FLAG) /* a task's loop has a listener or a signal handler */     \
    X(ATTRIBUTE_AWAITS_TASK, "awaits-task", FLAG) /* a pool's worker with nothing to do */                   \
    X(ATTRIBUTE_POOL_ENDED, "pool-ended", NAME)   /* "terminated", or "failed" if its result thread died */  \
    X(ATTRIBUTE_CHILD_ENDED, "child-ended", FLAG) /* the one whose output is being read */                   \
    X(ATTRIBUTE_UNREAD_OUTPUT, "unread-output", NAME)   /* of a child that a task waits for */               \
    X(ATTRIBUTE_QUEUE_ID, "queue-id", NUMBER)           /* the same in every process that has the queue */   \
    X(ATTRIBUTE_UNFINISHED, "unfinished", NUMBER)       /* items that Queue.join still waits for */          \
    X(ATTRIBUTE_CONSUMERS, "consumers", NUMBER)         /* how many others could finish them */              \
    X(ATTRIBUTE_CONSUMERS_IDLE, "consumers-idle", FLAG) /* all of those wait for a further item */           \
    X(ATTRIBUTE_LOST_WORKER, "lost-worker", FLAG)       /* the pool has replaced a worker that died */       \
    X(ATTRIBUTE_REPLACEMENT, "replacement", NUMBER)     /* rises with each such worker */                    \
    X(ATTRIBUTE_WORKERS_DYING, "workers-dying", FLAG)   /* it keeps replacing them */                        \
    X(ATTRIBUTE_WORKERS_IDLE, "workers-idle", FLAG)     /* none of its workers has a task */

#define ATTRIBUTE_CONSTANT(constant, name, type) constant,
enum attribute_key {
    ATTRIBUTES(ATTRIBUTE_CONSTANT) ATTRIBUTE_KEY_COUNT
};

enum {
    MATCHES_ANY = -1
};

struct attribute {
    enum attribute_key key;
    int64_t number;   /* 1 for a flag */
    const char *name; /* lives as long as the snapshot */
};

/* Setting makes a new array, so a copy of this struct is independent of the original. */
struct attributes {
    const struct attribute *items;
    size_t count;
};

extern const char *const attribute_names[ATTRIBUTE_KEY_COUNT];
extern const enum attribute_type attribute_types[ATTRIBUTE_KEY_COUNT];

bool attributes_have(const struct attributes *attributes, enum attribute_key key);
/* 0 or NULL if it is absent. */
int64_t attributes_number(const struct attributes *attributes, enum attribute_key key);
const char *attributes_name(const struct attributes *attributes, enum attribute_key key);

/* A false flag or a NULL name removes the attribute. */
void attributes_set_flag(struct arena *arena, struct attributes *attributes, enum attribute_key key,
                         bool flag);
void attributes_set_name(struct arena *arena, struct attributes *attributes, enum attribute_key key,
                         const char *name);
void attributes_set_number(struct arena *arena, struct attributes *attributes, enum attribute_key key,
                           int64_t number);

/* "true", "3" or the name. */
const char *attribute_value_text(struct arena *arena, const struct attribute *attribute);
/* Sets one from "key=value", which must outlive it. Unknown keys are skipped. */
void attributes_parse(struct arena *arena, struct attributes *attributes, const char *text);
