/* Tells a named FIFO from a file: by the wait channel, or where the kernel shows none (many x86 kernels
 * before 5.16) by looking the path up. */
#pragma once

#include "runtime/inquiry.h"

/* The path is absolute, as the thread sees it. `channels` are globs for the wait channels of its call on a
 * FIFO, and end with NULL. */
bool fifo_is_awaited(const struct inquiry *inquiry, const struct thread_view *thread, const char *path,
                     const char *const *channels);
