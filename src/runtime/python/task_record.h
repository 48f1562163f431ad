/* Puts tasks and work items into the snapshot. */
#pragma once

#include "runtime/python/scene.h"

/* The task's record, with an empty look for this round. Its id follows from the object's address, so it is
 * the same in every look. */
struct thread_view task_record_add(const struct python_scene *scene, enum thread_kind kind, uint64_t object,
                                   const char *name);
const struct stack *task_record_stack(const struct python_scene *scene, const struct python_stack *stack);
/* A task has held still if the threads that could have run it have. */
void tasks_confirm(const struct process_view *view);
