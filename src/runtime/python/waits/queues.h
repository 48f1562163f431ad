/* What the analysis needs to tell that a Queue.join lacks a task_done: which queue each join and get is on,
 * how many items are unfinished, and how many consumers there can be. */
#pragma once

#include "runtime/python/scene.h"

/* For threads and tasks, once their reach is known. */
void scene_describe_queues(const struct python_scene *scene);
