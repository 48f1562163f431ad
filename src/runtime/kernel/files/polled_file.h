/* Files that a thread tries between sleeps, and so has no descriptor for.
 *
 * These look the path up, which could block on a silent file system. Call them only for a thread that is
 * asleep between two tries: its own last look-up has returned.
 */
#pragma once

#include "runtime/kernel/descriptor.h"

/* As if the target had opened it, with links resolved. The inode is 0 if there is no such file, and in a core
 * file the link is NULL too. */
struct descriptor polled_file_find(struct inquiry *inquiry, const char *path);
/* Adds the processes that have it open, as guesses. */
void polled_file_add_openers(struct inquiry *inquiry, const struct descriptor *file, struct wait_edge *wait);
