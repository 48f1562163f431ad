#include "analyze/graph/knots.h"

#include "analyze/graph/solver.h"
#include "analyze/handlers.h"

/* The solver's nodes are the graph's actors, followed by its resources. */
struct grading {
    struct arena *arena;
    const struct diagnosis *diagnosis;
    enum graph_grade grade;
    struct solver_node *nodes;
    const struct actor **blocked_threads; /* by process: one that waits for a file lock, a child or ranks */
};

/* Only a wake-up with nothing changed shows that somebody else keeps unlocking a thread's own mutex. */
static bool is_handed_own_mutex(const struct diagnosis *diagnosis, const struct actor *actor)
{
    const struct resource_node *resource = actor->edge.resource;
    const struct movement *movement = &diagnosis_of_thread(diagnosis, actor->thread)->movement;
    return resource->kind == WAIT_MUTEX && resource->wakers.count == 1 &&
           resource->wakers.items[0] == actor && movement->signals && movement->same_wait;
}

static bool is_proof(const struct diagnosis *diagnosis, const struct actor *actor)
{
    const struct look *look = thread_look(actor->thread);
    return look->held_still && !look->wait.timed && !is_handed_own_mutex(diagnosis, actor) &&
           !alarm_could_interrupt(actor->thread->process, &look->wait);
}

/* A rank polls inside its call, so its looks need not agree on a system call. */
static bool has_lasted(const struct diagnosis *diagnosis, const struct actor *actor)
{
    const struct thread *thread = actor->thread;
    const struct movement *movement = &diagnosis_of_thread(diagnosis, thread)->movement;
    enum wait_kind kind = actor->edge.resource->kind;
    if (actor_waits_for_ranks(actor))
        return thread_is_lasting(diagnosis, thread);
    if (kind == WAIT_SPINLOCK || (actor->edge.gives_up && !wait_kind_has(kind, TRAIT_LOCK)))
        return false;
    if (movement->activity == ACTIVITY_UNKNOWN)
        return thread_look(thread)->held_still && thread->process->looks.count <= 1;
    return movement->same_wait && !movement->signals;
}

static bool edge_counts(const struct grading *grading, const struct actor *actor)
{
    if (!actor->edge.resource)
        return false;
    if (grading->grade == GRADE_LIKELY)
        return actor->kind != ACTOR_THREAD || has_lasted(grading->diagnosis, actor);
    return actor->edge.certainty == CERTAINTY_VERIFIED &&
           (actor->kind != ACTOR_THREAD || is_proof(grading->diagnosis, actor));
}

static bool process_moves(const struct diagnosis *diagnosis, const struct process *process)
{
    VECTOR_EACH (thread, &process->threads) {
        const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *thread);
        if (facts->movement.activity == ACTIVITY_WORKING && !facts->helper)
            return true;
    }
    return false;
}

/* The kernel knows only which process holds a file lock. If that process does no work, and one of its threads
 * waits for another file lock, a child or other ranks, that thread is taken for the holder. */
static const struct actor *likely_holder(const struct grading *grading, const struct resource_node *resource,
                                         const struct actor *waker)
{
    if (resource->kind != WAIT_FILE_LOCK || waker->kind != ACTOR_PROCESS || !waker->thread)
        return waker;
    const struct process *process = waker->thread->process;
    const struct actor *blocked = grading->blocked_threads[process->index];
    bool is_other = process != resource->waiters.items[0]->thread->process;
    return blocked && is_other && !process_moves(grading->diagnosis, process) ? blocked : waker;
}

static bool handler_could_provide(const struct resource_node *resource, const struct actor *waker)
{
    const struct actor *waiter = resource->waiters.items[0];
    return waiter->kind == ACTOR_THREAD && waker->thread &&
           handler_could_wake(waker->thread->process, &thread_look(waiter->thread)->wait);
}

static struct solver_node grade_resource(const struct grading *grading, const struct resource_node *resource)
{
    struct solver_node node = {resource->needs_all ? NEEDS_ALL : NEEDS_ANY};
    if (resource->open || resource->waiters.count == 0)
        return (struct solver_node){NEEDS_NOTHING};
    VECTOR_EACH (waker, &resource->wakers) {
        if (grading->grade == GRADE_LIKELY)
            VECTOR_PUSH(grading->arena, &node.wakers, likely_holder(grading, resource, *waker)->index);
        else if (!handler_could_provide(resource, *waker))
            VECTOR_PUSH(grading->arena, &node.wakers, (*waker)->index);
        else if (!resource->needs_all)
            return (struct solver_node){NEEDS_NOTHING};
    }
    return node;
}

static bool is_lone_rank_in_call(const struct diagnosis *diagnosis, const struct actor *actor)
{
    return actor->kind == ACTOR_THREAD && actor_waits_for_ranks(actor) &&
           diagnosis_of_process(diagnosis, actor->thread->process)->rank &&
           diagnosis_of_process(diagnosis, actor->thread->process)->rank->thread_count == 1;
}

static void grade_graph(struct grading *grading)
{
    const struct graph *graph = &grading->diagnosis->graph;
    uint32_t first_resource = graph->actors.count;
    VECTOR_EACH (each, &graph->actors) {
        const struct actor *actor = *each;
        enum wait_kind kind =
            actor->kind == ACTOR_THREAD ? thread_look(actor->thread)->wait.resource.kind : WAIT_NONE;
        if (kind == WAIT_FILE_LOCK || kind == WAIT_CHILD || is_lone_rank_in_call(grading->diagnosis, actor))
            grading->blocked_threads[actor->thread->process->index] = actor;
        if (!edge_counts(grading, actor))
            continue;
        grading->nodes[actor->index].need = NEEDS_ALL;
        VECTOR_PUSH(grading->arena, &grading->nodes[actor->index].wakers,
                    first_resource + actor->edge.resource->index);
    }
    VECTOR_EACH (resource, &graph->resources)
        grading->nodes[first_resource + (*resource)->index] = grade_resource(grading, *resource);
}

static void add_to_knot(const struct grading *grading, struct actor_knot *knot, const struct actor *actor)
{
    knot->through_process |= actor->kind == ACTOR_PROCESS;
    knot->through_rank |= actor->kind == ACTOR_RANK;
    if (actor->kind == ACTOR_THREAD)
        VECTOR_PUSH(grading->arena, &knot->threads, actor->thread);
}

/* A resource that nobody is left to provide is a knot by itself, and its waiters stand for it. */
static struct actor_knot name_knot(const struct grading *grading, const struct knot *knot)
{
    const struct graph *graph = &grading->diagnosis->graph;
    struct actor_knot named = {.closed = knot->closed};
    VECTOR_EACH (node, &knot->nodes) {
        if (*node < graph->actors.count) {
            add_to_knot(grading, &named, graph->actors.items[*node]);
        } else if (knot->nodes.count == 1) {
            VECTOR_EACH (waiter, &graph->resources.items[*node - graph->actors.count]->waiters) {
                if (grading->nodes[(*waiter)->index].blocked)
                    add_to_knot(grading, &named, *waiter);
            }
        }
    }
    return named;
}

struct graph_solution graph_solve(struct arena *arena, const struct diagnosis *diagnosis,
                                  enum graph_grade grade)
{
    const struct graph *graph = &diagnosis->graph;
    size_t count = graph->actors.count + graph->resources.count;
    AUTO_ARENA struct arena scratch = {0};
    struct grading grading = {
        &scratch, diagnosis, grade, ARENA_NEW(&scratch, struct solver_node, count),
        ARENA_NEW(&scratch, const struct actor *, diagnosis->snapshot->processes.count)};
    grade_graph(&grading);
    knot_list knots = solver_find_knots(&scratch, grading.nodes, count);
    bool *blocked = ARENA_NEW(arena, bool, graph->actors.count);
    for (size_t i = 0; i < graph->actors.count; i++)
        blocked[i] = grading.nodes[i].blocked;
    struct graph_solution solution = {blocked};
    grading.arena = arena; /* the knots' threads are kept */
    VECTOR_EACH (knot, &knots) {
        struct actor_knot named = name_knot(&grading, knot);
        if (named.threads.count)
            VECTOR_PUSH(arena, &solution.knots, named);
    }
    return solution;
}
