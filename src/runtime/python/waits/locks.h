/* From the futex that a thread sleeps on to the Python object that it waits for.
 *
 * The interpreter's locks are POSIX semaphores, which an object points to. From 3.13 on most are one byte
 * inside the object, and a waiter parks on a semaphore of its own stack, next to that byte's address.
 * From 3.15 on, the locks that an object points to are such bytes too.
 * An object is only accepted when it leads to the very futex, so stale pointers to others do no harm.
 */
#pragma once

#include "runtime/python/scene.h"

struct blocker {
    uint64_t semaphore;
    uint64_t parked_on; /* or 0 */
};

enum lock_ownership {
    OWNER_UNRECORDED,
    OWNER_RECORDED, /* an ident, in the word after the lock */
    OWNER_IF_OURS,  /* the same, but only while a thread of this process holds it */
};

struct lock_type {
    const char *type_name;
    enum wait_kind kind;
    enum lock_ownership ownership;
    const char *operation; /* NULL for the lock of a buffered file */
};

struct python_lock {
    const struct lock_type *type;
    uint64_t object;
    uint64_t owner_at;
};

/* False unless the thread sleeps on a futex. */
bool blocker_read(const struct python_scene *scene, const struct python_thread *thread,
                  struct blocker *blocker);
/* Whether the lock at that address, of either form, is what blocks. */
bool blocker_is_at(const struct python_scene *scene, const struct blocker *blocker, uint64_t address);
bool lock_find(const struct python_scene *scene, const struct python_thread *thread,
               const struct blocker *blocker, struct python_lock *lock);

/* multiprocessing's lock or semaphore, as one process knows it. */
struct semlock {
    uint64_t identity; /* the same in every process: the inode of its shared memory, or 0 in a core file */
    uint64_t holder;   /* an ident, or 0 unless a thread of this process holds it */
    int32_t maximum, value;
};

/* All zero for any other object. */
struct semlock semlock_read(const struct python_scene *scene, uint64_t object);
