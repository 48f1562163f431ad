/* Builds the wait graph from the waits of the last look. */
#include "analyze/graph/builder.h"

#include "analyze/roles.h"
#include "snapshot/crowd.h"

struct actor *graph_add_actor(struct diagnosis *diagnosis, enum actor_kind kind, const struct thread *thread)
{
    struct actor actor = {kind, diagnosis->graph.actors.count, thread};
    return *VECTOR_PUSH(&diagnosis->arena, &diagnosis->graph.actors,
                        arena_copy(&diagnosis->arena, &actor, sizeof actor));
}

struct resource_node *graph_add_resource(struct diagnosis *diagnosis, enum wait_kind kind, bool needs_all)
{
    struct resource_node resource = {diagnosis->graph.resources.count, kind, needs_all,
                                     .leads_are_all = true};
    return *VECTOR_PUSH(&diagnosis->arena, &diagnosis->graph.resources,
                        arena_copy(&diagnosis->arena, &resource, sizeof resource));
}

void resource_add_waker(struct diagnosis *diagnosis, struct resource_node *resource,
                        const struct actor *actor)
{
    VECTOR_PUSH(&diagnosis->arena, &resource->wakers, actor);
    if (actor->thread)
        VECTOR_PUSH(&diagnosis->arena, &resource->leads, actor);
}

void graph_add_edge(struct diagnosis *diagnosis, const struct actor *waiter, struct resource_node *resource,
                    enum certainty certainty)
{
    bool gives_up = waiter->kind == ACTOR_THREAD && wait_gives_up(&thread_look(waiter->thread)->wait);
    diagnosis->graph.actors.items[waiter->index]->edge = (struct edge){resource, certainty, gives_up};
    VECTOR_PUSH(&diagnosis->arena, &resource->waiters, waiter);
}

/* With twins, or threads that were left behind or could not be read, a process may always go on. */
static void stand_for_threads(struct diagnosis *diagnosis, const struct actor *group,
                              const struct process *process, bool with_bystanders)
{
    struct resource_node *threads = graph_add_resource(diagnosis, WAIT_NONE, false);
    VECTOR_EACH (thread, &process->threads) {
        if (!thread_is_present(*thread) || thread_look(*thread)->state == 'Z' ||
            (!with_bystanders && diagnosis_of_thread(diagnosis, *thread)->bystander))
            continue;
        if (thread_is_twin(*thread))
            threads->open = true;
        else
            VECTOR_PUSH(&diagnosis->arena, &threads->wakers, graph_thread(diagnosis, *thread));
    }
    threads->open |= process->incomplete || process->model || threads->wakers.count == 0;
    if (group->thread)
        VECTOR_PUSH(&diagnosis->arena, &threads->leads, graph_thread(diagnosis, group->thread));
    graph_add_edge(diagnosis, group, threads, CERTAINTY_VERIFIED);
}

static const struct actor *find_waker(const struct diagnosis *diagnosis, const struct process *waiting,
                                      const struct waker *waker)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    const struct process *process =
        waker->pid == waiting->pid ? waiting : snapshot_find_process(snapshot, waiting->host, waker->pid);
    if (!process || process->exited || !diagnosis_of_process(diagnosis, process)->first_thread)
        return NULL;
    if (!waker->tid)
        return graph_process(diagnosis, process);
    const struct thread *thread = snapshot_find_thread(snapshot, process, waker->tid);
    return thread && !thread_is_twin(thread) && thread_is_present(thread) ? graph_thread(diagnosis, thread)
                                                                          : NULL;
}

/* The state of building one process's edges. */
struct linker {
    struct diagnosis *diagnosis;
    const struct process *process;
    const struct actor *without_bystanders; /* made on demand */
    struct resource_node *running_tasks;    /* or NULL */
    struct map *resources;                  /* so that threads which wait alike share one */
    struct map *crowded; /* the same for waits with a crowd of wakers, whichever process they are in */
};

static bool is_crowded(const struct wait_edge *wait)
{
    return wait_crowd(wait).count && wait->rule != WAKERS_PROCESS && wait->reach == REACH_UNKNOWN;
}

/* A process often holds both ends of its pipe, but the other holders are the ones that it waits for. The
 * resource of a crowd serves all its waiters, so none of those is a lead. */
static bool is_among_waiters(const struct linker *linker, const struct actor *waker,
                             const struct wait_edge *wait)
{
    if (!is_crowded(wait))
        return waker == graph_process(linker->diagnosis, linker->process);
    const struct wait_edge *own = waker->thread ? &thread_look(waker->thread)->wait : NULL;
    return own && own->wakers.items == wait->wakers.items && own->resource.address == wait->resource.address;
}

static void add_listed_wakers(const struct linker *linker, struct resource_node *resource,
                              const struct wait_edge *wait)
{
    struct diagnosis *diagnosis = linker->diagnosis;
    resource->open = wait->rule == WAKERS_OPEN;
    VECTOR_EACH (listed, &wait->wakers) {
        const struct actor *waker = find_waker(diagnosis, linker->process, listed);
        if (!waker)
            resource->open |= !resource->needs_all;
        else if (is_among_waiters(linker, waker, wait))
            VECTOR_PUSH(&diagnosis->arena, &resource->wakers, waker);
        else
            resource_add_waker(diagnosis, resource, waker);
    }
    resource->open |= resource->wakers.count == 0;
    bool is_event_loop = resource->open && resource->kind == WAIT_POLL &&
                         !attributes_have(&wait->resource.attributes, ATTRIBUTE_AWAITS_REPLY);
    resource->leads_are_all = resource->leads.count && !is_event_loop;
}

static bool waits_in_library(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    size_t caller = stack_next_without(diagnosis, stack, 0, ROLE_PLUMBING);
    return caller == NO_FRAME || frame_has_role(diagnosis, stack->frames[caller], ROLE_LIBRARY);
}

/* A library's bystanders can end the library's own waits, but none in the user's code. */
static const struct actor *any_thread_for(struct linker *linker, const struct thread *waiter)
{
    struct diagnosis *diagnosis = linker->diagnosis;
    if (waits_in_library(diagnosis, waiter))
        return graph_process(diagnosis, linker->process);
    if (!linker->without_bystanders) {
        linker->without_bystanders = graph_add_actor(diagnosis, ACTOR_PROCESS, NULL);
        stand_for_threads(diagnosis, linker->without_bystanders, linker->process, false);
    }
    return linker->without_bystanders;
}

/* Those that wait for the same thing will not provide it, nor will a task that has failed. */
static bool may_provide(const struct thread *reacher, const struct wait_edge *wait)
{
    const struct look *look = thread_look(reacher);
    if (thread_is_task(reacher) && (look->state == 'Z' || look->wait.timed))
        return look->state != 'Z';
    return !wait_equals(&look->wait, wait);
}

/* Helpers provide nothing for a thread, though they may feed a loop. A pool's worker processes come first,
 * since the threads that reach its futures only pass their results on. */
static void add_reachers(const struct linker *linker, struct resource_node *resource,
                         const struct thread *waiter)
{
    const struct wait_edge *wait = &thread_look(waiter)->wait;
    struct diagnosis *diagnosis = linker->diagnosis;
    for (size_t i = 0; i < wait->wakers.count && wait->rule == WAKERS_PROCESS; i++) {
        const struct actor *worker = find_waker(diagnosis, linker->process, &wait->wakers.items[i]);
        if (worker)
            VECTOR_PUSH(&diagnosis->arena, &resource->leads, worker);
    }
    VECTOR_EACH (tid, &wait->reachers) {
        const struct actor *reacher =
            *tid ? find_waker(diagnosis, linker->process, &(struct waker){linker->process->pid, *tid}) : NULL;
        if (reacher && (thread_is_task(waiter) || !diagnosis_of_thread(diagnosis, reacher->thread)->helper) &&
            may_provide(reacher->thread, wait))
            VECTOR_PUSH(&diagnosis->arena, &resource->leads, reacher);
    }
    resource->leads_are_all = wait->reach == REACH_EXACTLY;
}

static struct resource_node *create_resource(struct linker *linker, const struct thread *waiter)
{
    const struct wait_edge *wait = &thread_look(waiter)->wait;
    struct diagnosis *diagnosis = linker->diagnosis;
    struct resource_node *resource =
        graph_add_resource(diagnosis, wait->resource.kind, wait->rule == WAKERS_ALL);
    if (wait->rule == WAKERS_PROCESS)
        VECTOR_PUSH(&diagnosis->arena, &resource->wakers, any_thread_for(linker, waiter));
    else if (wait->rule != WAKERS_GONE)
        add_listed_wakers(linker, resource, wait);
    if (wait->rule == WAKERS_PROCESS || (wait->reach != REACH_UNKNOWN && resource->leads.count == 0))
        add_reachers(linker, resource, waiter);
    /* The thread of a loop is alive as long as any of its tasks is, so it would hide the deadlock of a few.
     */
    if (thread_is_task(waiter) && wait->rule == WAKERS_PROCESS && resource->leads_are_all &&
        !wait->wakers.count)
        resource->wakers = resource->leads;
    return resource;
}

static struct resource_node *resource_for(struct linker *linker, const struct thread *waiter)
{
    const struct wait_edge *wait = &thread_look(waiter)->wait;
    bool crowded = is_crowded(wait);
    uint64_t key[] = {
        (uintptr_t)linker->process->host,
        wait->resource.kind,
        wait->resource.address,
        wait->rule,
        wait->reach,
        wait->rule == WAKERS_PROCESS && waits_in_library(linker->diagnosis, waiter),
        crowded ? (uintptr_t)wait->wakers.items
                : hash_bytes(wait->wakers.items, wait->wakers.count * sizeof *wait->wakers.items, 0),
        hash_bytes(wait->reachers.items, wait->reachers.count * sizeof *wait->reachers.items, 0),
    };
    void **slot = map_slot(crowded ? linker->crowded : linker->resources, key, sizeof key);
    return *slot ? *slot : (*slot = create_resource(linker, waiter));
}

static bool runs_task(const struct diagnosis *diagnosis, const struct thread *thread)
{
    return stack_has_role(diagnosis, thread_stack(thread), ROLE_TASK_RUNNER) &&
           !stack_has_role(diagnosis, thread_stack(thread), ROLE_MAIN_LINE);
}

/* Which of its tasks Ray or Dask awaits is not known, so such a wait leads to all that run on this machine.
 */
static struct resource_node *gather_running_tasks(struct diagnosis *diagnosis)
{
    struct resource_node *tasks = NULL;
    VECTOR_EACH (thread, &diagnosis->threads) {
        if ((*thread)->process->outside || !runs_task(diagnosis, *thread))
            continue;
        tasks = tasks ? tasks : graph_add_resource(diagnosis, WAIT_FUTURE, false);
        tasks->open = true;
        resource_add_waker(diagnosis, tasks, graph_thread(diagnosis, *thread));
    }
    return tasks;
}

/* The one actor that a thread's wait comes down to: a task, or the thread itself if it needs the loop that it
 * blocks. */
static const struct actor *actor_behind(const struct linker *linker, const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    if (attributes_have(&wait->resource.attributes, ATTRIBUTE_NEEDS_LOOP))
        return graph_thread(linker->diagnosis, thread);
    struct waker task = {linker->process->pid, wait->task};
    return wait->task ? find_waker(linker->diagnosis, linker->process, &task) : NULL;
}

/* A loop that watches descriptors runs again whatever becomes of its top task. */
static void link_to_actor(struct diagnosis *diagnosis, const struct actor *waiter, const struct actor *waker)
{
    const struct wait_edge *wait = &thread_look(waiter->thread)->wait;
    struct resource_node *resource = graph_add_resource(diagnosis, wait->resource.kind, true);
    resource_add_waker(diagnosis, resource, waker);
    resource->leads_are_all = true;
    resource->open = waker != waiter && wait->resource.kind == WAIT_POLL && wait->rule != WAKERS_PROCESS;
    graph_add_edge(diagnosis, waiter, resource, CERTAINTY_INFERRED);
}

/* A stopped thread's wait is stale: it waits for SIGCONT, and for nothing else. */
static void link_thread(struct linker *linker, const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    const struct actor *actor = graph_thread(linker->diagnosis, thread);
    const struct actor *behind = actor_behind(linker, thread);
    if (behind && !actor->edge.resource && !thread_is_stopped(thread))
        link_to_actor(linker->diagnosis, actor, behind);
    bool has_no_waker = wait->rule == WAKERS_OPEN && !wait->wakers.count && !wait->reachers.count;
    if (actor->edge.resource || thread_is_stopped(thread))
        return;
    if (has_no_waker && wait->resource.kind == WAIT_FUTURE && linker->running_tasks &&
        !thread_is_task(thread) && !runs_task(linker->diagnosis, thread))
        graph_add_edge(linker->diagnosis, actor, linker->running_tasks, CERTAINTY_INFERRED);
    if (has_no_waker)
        return;
    enum certainty certainty = wait->rule == WAKERS_PROCESS ? CERTAINTY_LOOSE
                               : wait->inferred             ? CERTAINTY_INFERRED
                                                            : CERTAINTY_VERIFIED;
    graph_add_edge(linker->diagnosis, actor, resource_for(linker, thread), certainty);
}

static void link_process(struct diagnosis *diagnosis, const struct process *process,
                         struct resource_node *running_tasks, struct map *crowded)
{
    AUTO_ARENA struct arena scratch = {0};
    struct linker linker = {diagnosis, process, .running_tasks = running_tasks,
                            .resources = map_create(&scratch), .crowded = crowded};
    stand_for_threads(diagnosis, graph_process(diagnosis, process), process, true);
    VECTOR_EACH (thread, &process->threads) {
        if (!thread_is_twin(*thread) && thread_is_present(*thread))
            link_thread(&linker, *thread);
    }
    VECTOR_EACH (task, &process->tasks) {
        if (thread_is_present(*task))
            link_thread(&linker, *task);
    }
}

void graph_build(struct diagnosis *diagnosis)
{
    struct graph *graph = &diagnosis->graph;
    VECTOR_EACH (thread, &diagnosis->threads)
        graph_add_actor(diagnosis, ACTOR_THREAD, *thread);
    VECTOR_EACH (process, &diagnosis->snapshot->processes)
        graph_add_actor(diagnosis, ACTOR_PROCESS, diagnosis_of_process(diagnosis, *process)->first_thread);
    VECTOR_EACH (job, &diagnosis->jobs)
        graph_add_job(diagnosis, *job);
    struct resource_node *running_tasks = gather_running_tasks(diagnosis);
    AUTO_ARENA struct arena scratch = {0};
    struct map *crowded = map_create(&scratch);
    VECTOR_EACH (process, &diagnosis->snapshot->processes)
        link_process(diagnosis, *process, running_tasks, crowded);
    VECTOR_EACH (resource, &graph->resources) {
        for (size_t i = 0; i < (*resource)->leads.count && (*resource)->waiters.count; i++) {
            struct actor *lead = graph->actors.items[(*resource)->leads.items[i]->index];
            VECTOR_PUSH(&diagnosis->arena, &lead->provides, *resource);
        }
    }
}
