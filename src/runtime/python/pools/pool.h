/* Pools of worker processes: multiprocessing.Pool and ProcessPoolExecutor. */
#pragma once

#include "runtime/python/scene.h"

/* Leads a wait for a result to the pool's workers, and to those of its threads that are busy with other code.
 * `object` is what the thread called: a multiprocessing.Pool, one of its results, or anything else, which is
 * left alone. Where nobody else could end the wait, its reach is set. */
void pool_describe_wait(const struct python_scene *scene, uint64_t object, struct wait_edge *wait);
/* The same for futures of a ProcessPoolExecutor, which only that executor's manager thread knows of. */
void executor_describe_wait(struct python_scene *scene, object_vector futures, struct wait_edge *wait);
bool pool_worker_awaits_task(const struct python_thread *thread);
