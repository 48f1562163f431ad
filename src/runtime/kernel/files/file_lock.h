/* Locks on files, for the decoders of libraries that poll for one instead of waiting in the kernel. */
#pragma once

#include "runtime/kernel/descriptor.h"

enum lock_family {
    LOCK_OF_FLOCK,
    LOCK_OF_PROCESS,
    LOCK_OF_DESCRIPTION,
};

struct file_lock {
    enum lock_family family;
    bool exclusive;
    uint64_t first, last;
    uint64_t inode;
    pid_t taken_by; /* -1 for an OFD lock */
};

/* A wait for that lock, with the holders of those that conflict. The descriptor needs only its link, name and
 * inode, and `wanted` is NULL if the request is unknown. */
void file_lock_describe(struct inquiry *inquiry, const struct descriptor *descriptor,
                        const struct file_lock *wanted, struct wait_edge *wait);
/* Whether the target took a lock through that descriptor which would keep this one from anybody else. */
bool file_lock_is_held_through(const struct descriptor *descriptor, const struct file_lock *wanted);
