/* Who has what open, across the whole machine. Every process's descriptors are listed once in a look, and
 * only if some wait asks. */
#pragma once

#include "attach/proc.h"
#include "runtime/runtime.h"

struct opening {
    pid_t pid;
    pid_t tid; /* a living thread of it */
    int number;
    const char *link;
    const char *info; /* NULL until objects_read_info */
};

typedef VECTOR(struct opening) opening_vector;

/* What one process's decoders have found out for all the others in the look. */
enum memo_topic {
    MEMO_FAR_END,
    MEMO_LOCK_HOLDERS,
    MEMO_OPENERS,
    MEMO_FAMILY,
    MEMO_MAPPERS,
    MEMO_OWNERS,
    MEMO_SOCKET_TABLE,
    MEMO_UNION,
    MEMO_HIDDEN_HEIRS,
    MEMO_TOPIC_COUNT
};

/* Points *note at the look's note on that key. False if it is new: it is then zeroed, for the caller to fill.
 * The profiler's looks last long, so there each note is new. The key must have no padding. */
#define OBJECTS_RECALL(objects, topic, key, note)                                                            \
    objects_recall(objects, topic, &(key), sizeof(key), note, sizeof **(note))
bool objects_recall(struct kernel_objects *objects, enum memo_topic topic, const void *key, size_t key_size,
                    void *note, size_t note_size);

/* Descriptors whose links end in the same file name: mount namespaces show one file under several paths. */
opening_vector objects_find_openings(struct kernel_objects *objects, const char *link);
/* The processes whose stacks begin where this one's does, as those do that are related by fork alone. */
const id_vector *objects_find_family(struct kernel_objects *objects, pid_t pid);
/* It began after the other process, and is not its descendant. */
bool objects_is_younger_stranger(struct kernel_objects *objects, pid_t pid, pid_t other);
/* Makes it a wait for any one of its wakers, which are the holders in sight. A process whose descriptors may
 * not be listed could be another: the wait stays open if that one descends from a holder, and is inferred if
 * it could have come by the object in some other ordinary way. */
void objects_close_wait(struct kernel_objects *objects, pid_t waiter, struct wait_edge *wait);
/* False for the profiler, which only names waits. */
bool objects_want_peers(const struct kernel_objects *objects);
/* The text of its fdinfo, or "". */
const char *objects_read_info(struct kernel_objects *objects, struct opening *opening);
/* A file of /proc/TID, such as "net/tcp", read once for each namespace of the given type; or "". */
const char *objects_read_table(struct kernel_objects *objects, pid_t tid, const char *namespace_type,
                               const char *name);
