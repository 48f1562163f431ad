/* The wait graph. An actor waits, by an edge, for a resource; a resource needs all, or any one, of some
 * actors. Locks, pipes, futures, messages and collectives are all resources, so one chain can run from a rank
 * through a collective, a queue and a worker process to a socket.
 *
 * Threads and tasks are the actors that wait. A process or a rank stands for its threads, through an edge to
 * a resource that they provide. The graph shows the last look, and does not change once it is built.
 */
#pragma once

#include "analyze/ranks/job.h"

enum actor_kind {
    ACTOR_THREAD, /* or a task */
    ACTOR_PROCESS,
    ACTOR_RANK,
};

enum certainty {
    CERTAINTY_VERIFIED, /* the resource itself names its wakers */
    CERTAINTY_INFERRED, /* they were deduced, as from stacks */
    CERTAINTY_LOOSE,    /* it records none, so they are all the threads of the process */
};

struct edge {
    const struct resource_node *resource; /* NULL if the actor waits for no other */
    enum certainty certainty;
    bool gives_up;
};

struct actor {
    enum actor_kind kind;
    uint32_t index;
    const struct thread *thread; /* itself, or the one that speaks for it; NULL for ranks out of sight */
    struct edge edge;
    VECTOR(const struct resource_node *) provides; /* those that have it among their leads */
};

typedef VECTOR(const struct actor *) actor_vector;

struct resource_node {
    uint32_t index;
    enum wait_kind kind; /* WAIT_NONE for the threads of a process or a rank */
    bool needs_all;      /* otherwise any one waker will do; with none, the wait never ends */
    bool open;           /* something out of sight can provide it too */
    /* Everyone in sight who could end the wait. A waker too many can hide a deadlock, never invent one. */
    actor_vector wakers;
    /* Those of them to follow for the cause or the progress of the wait: a process's main thread, or the
     * threads that can reach a queue. */
    actor_vector leads;
    bool leads_are_all; /* no other actor in sight is expected to end the wait */
    actor_vector waiters;
};

struct graph {
    VECTOR(struct actor *) actors; /* diagnosis->threads in order, then the processes by index, then ranks */
    VECTOR(struct resource_node *) resources;
};

void graph_build(struct diagnosis *diagnosis);

/* The thread must be present. */
const struct actor *graph_thread(const struct diagnosis *diagnosis, const struct thread *thread);
const struct actor *graph_process(const struct diagnosis *diagnosis, const struct process *process);
const struct actor *graph_rank(const struct diagnosis *diagnosis, const struct rank *rank);

/* Never NULL. */
const actor_vector *actor_leads(const struct actor *actor);
bool actor_waits_for_ranks(const struct actor *actor);
/* A pool's worker with nothing to do, which holds nobody up. The actor must have a thread. */
bool actor_is_idle_worker(const struct actor *actor);

/* The graph in terms of threads alone, for showing. A thread that has ended has no part in it. */
thread_vector graph_wakers(struct arena *arena, const struct diagnosis *diagnosis,
                           const struct thread *thread);
thread_vector graph_waiters(struct arena *arena, const struct diagnosis *diagnosis,
                            const struct thread *thread);
thread_vector graph_lock_waiters(struct arena *arena, const struct diagnosis *diagnosis,
                                 const struct thread *thread);
/* The first of its wakers, a pool's idle workers last; or NULL. */
const struct thread *graph_first_waker(const struct diagnosis *diagnosis, const struct thread *thread);
bool graph_is_awaited(const struct diagnosis *diagnosis, const struct thread *thread);
