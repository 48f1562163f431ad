/* A runtime describes only its own process. This completes the waits that depend on facts about another one.
 *
 * Call it before anything reads the waits. It only refines each thread's looks, and a second call changes
 * nothing.
 */
#pragma once

#include "snapshot/snapshot.h"

void join_waits(struct snapshot *snapshot);

/* Its parts. */
void join_shared_locks(struct snapshot *snapshot);
void join_pools(struct snapshot *snapshot);
void join_queues(struct snapshot *snapshot);
void join_servers(struct snapshot *snapshot);
