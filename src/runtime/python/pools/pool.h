/* Pools of worker processes: multiprocessing.Pool and ProcessPoolExecutor. */
#pragma once

#include "runtime/python/scene.h"

/* Leads a wait for a result to the pool's workers. `object` is what the thread called: a
 * multiprocessing.Pool, one of its results, or anything else, which is left alone. */
void pool_describe_wait(const struct python_scene *scene, uint64_t object, struct wait_edge *wait);
/* The same for a future of a ProcessPoolExecutor, which only that executor's manager thread knows of. */
void executor_describe_wait(const struct python_scene *scene, uint64_t future, struct wait_edge *wait);
/* Flags the wait of a pool's worker for its next task. */
void pool_describe_worker(const struct python_scene *scene, const struct python_thread *thread);
