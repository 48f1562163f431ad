/* What is particular to the progress of tasks. A task moves if its place, its wait or its
 * variables change, or bytes pass through its socket. CPU time and I/O are put down to the thread that runs
 * its loop. */
#pragma once

#include "analyze/progress/stance.h"

/* Fills in each task's movement, and marks those of helper threads as helpers. */
void tasks_assess(struct diagnosis *diagnosis);
enum stance task_stance(const struct diagnosis *diagnosis, const struct thread *task);
/* Its loop's thread moves, and nothing shows that this is on behalf of other tasks only. False for a thread.
 */
bool task_moves_with_loop(const struct diagnosis *diagnosis, const struct thread *task);
/* The thread runs a loop for its top task, and moves no more than some task's heartbeat would make it. */
bool loop_only_ticks(const struct diagnosis *diagnosis, const struct thread *thread);
