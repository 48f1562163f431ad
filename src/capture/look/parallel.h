/* Spreads the reading of many threads' /proc files over a few processors.
 *
 * Nearly all of that time is the kernel's, formatting one small file after another. The caller does whatever
 * no helper has begun, so it never waits for one that gets no processor. Workers only.
 */
#pragma once

#include <stddef.h>

typedef void parallel_step(void *context, size_t index);

/* Calls `step` once for each index below `count`, in any order, and returns when all are done. */
void parallel_for(size_t count, parallel_step *step, void *context);
/* Offers a helper one long step, if it concerns enough threads. The caller does something else meanwhile. */
struct parallel_work *parallel_offer(size_t thread_count, parallel_step *step, void *context);
/* Lets helpers begin on those steps, if they are many, while the caller does something else. */
struct parallel_work *parallel_begin(size_t count, parallel_step *step, void *context);
/* Returns when every step is done, and frees the work. */
void parallel_finish(struct parallel_work *work);
