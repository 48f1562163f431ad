/* A target is one process's memory and files, whether it is alive or a core file.
 *
 * Any of these calls can block beyond SIGKILL, so only workers make them. Nothing here writes to the target.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "arch/vector_length.h"
#include "base/vector.h"
#include "cpu.h"

struct mapping {
    uint64_t start, end, file_offset;
    dev_t device;
    ino_t inode;
    bool readable, writable, executable, shared;
    bool deleted;     /* the file has been removed or replaced since */
    const char *path; /* as the target sees it; "[vdso]", "[stack]"; NULL for anonymous memory */
};

struct target;

struct target_operations {
    /* Returns how many bytes could be read before the first unreadable one. */
    size_t (*read)(const struct target *target, uint64_t address, void *buffer, size_t size);
    /* The very file that is mapped if it can be had, or else the file now at its path; -1 if neither. */
    int (*open_mapping)(const struct target *target, const struct mapping *mapping);
    /* A regular file by its path under the target's root, or -1. */
    int (*open_file)(const struct target *target, const char *path);
};

struct target {
    const struct target_operations *operations;
    bool live;
    pid_t pid;
    pid_t reader_tid; /* a living thread, for /proc and memory when the main thread is a zombie */
    const char *executable;
    struct vector_length vector_length;
    VECTOR(struct mapping) mappings; /* in address order */
};

size_t target_read_some(const struct target *target, uint64_t address, void *buffer, size_t size);
/* All of it or false. */
bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size);
/* Always terminates the buffer; a longer string is cut. False if nothing was readable. */
bool target_read_string(const struct target *target, uint64_t address, char *buffer, size_t size);
const struct mapping *target_mapping_at(const struct target *target, uint64_t address);

/* A saved return address, without the signature that pointer authentication puts into its unused bits. */
static inline uint64_t target_code_address(const struct target *target, uint64_t word)
{
    /* The kernel puts the stack at the top, so the last mapping shows how many bits an address has. */
    if (!SIGNS_RETURN_ADDRESSES || !target->mappings.count)
        return word;
    return word & UINT64_MAX >> __builtin_clzll((VECTOR_LAST(&target->mappings).end - 1) | 1);
}
