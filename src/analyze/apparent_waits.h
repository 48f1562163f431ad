/* What the threads of a text dump seem to wait for. It serves guesses and wording, and stays out of the
 * graph: a dump may show only some of the threads, so its waits could make a deadlock that does not exist. */
#pragma once

#include "analyze/diagnosis.h"

/* Also makes the thread that appears to be the main one its process's first. */
void apparent_waits_assign(struct diagnosis *diagnosis);
/* For text, which seldom gives the pid that would tell the main thread. */
bool thread_appears_main(const struct diagnosis *diagnosis, const struct thread *thread);
