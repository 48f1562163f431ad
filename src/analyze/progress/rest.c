#include "analyze/progress/rest.h"

#include "analyze/graph/solver.h"

/* The solver's nodes are the graph's actors, its resources, and one for "any thread" of each process. */
struct rest_problem {
    struct arena arena;
    const struct diagnosis *diagnosis;
    const struct main_line *line;
    struct solver_node *nodes;
    bool *request_takers; /* by process */
};

static uint32_t resource_node_index(const struct diagnosis *diagnosis, const struct resource_node *resource)
{
    return diagnosis->graph.actors.count + resource->index;
}

static uint32_t any_thread_index(const struct diagnosis *diagnosis, const struct process *process)
{
    return diagnosis->graph.actors.count + diagnosis->graph.resources.count + process->index;
}

/* That a server outside the job is idle explains no wait for the reply to a request. Nor does it explain a
 * task's wait in memory, whose leads are merely the peers of all its loop's sockets. */
static bool explains_wait(const struct resource_node *resource, const struct actor *lead)
{
    const struct thread *waiter = resource->waiters.count ? resource->waiters.items[0]->thread : NULL;
    if (!waiter || !lead->thread->process->outside ||
        thread_look(lead->thread)->wait.resource.kind == WAIT_SLEEP)
        return true;
    if (wait_is_for_room(&thread_look(waiter)->wait)) /* only a pager is meant to leave output unread */
        return thread_look(lead->thread)->wait.resource.kind == WAIT_TERMINAL;
    return !attributes_have(&thread_look(waiter)->wait.resource.attributes, ATTRIBUTE_URL) &&
           !(thread_is_task(waiter) && wait_kind_has(resource->kind, TRAIT_OWNERLESS));
}

/* A shell rests only if all of its children do. */
static void pose_resource(struct rest_problem *problem, const struct resource_node *resource)
{
    struct solver_node *node = &problem->nodes[resource_node_index(problem->diagnosis, resource)];
    bool needs_all = resource->needs_all || resource->kind == WAIT_CHILD;
    VECTOR_EACH (lead, &resource->leads)
        if (explains_wait(resource, *lead))
            VECTOR_PUSH(&problem->arena, &node->wakers, (*lead)->index);
    node->need = needs_all && node->wakers.count ? NEEDS_ALL : NEEDS_ANY;
}

static struct solver_node pose_heirs(struct rest_problem *problem, const thread_vector *heirs, bool all)
{
    struct solver_node node = {all ? NEEDS_ALL : NEEDS_ANY};
    VECTOR_EACH (heir, heirs)
        VECTOR_PUSH(&problem->arena, &node.wakers, graph_thread(problem->diagnosis, *heir)->index);
    return node;
}

/* A consumer of requests is idle while another thread waits for them, but not because some monitor sleeps. */
static bool *find_request_takers(struct rest_problem *problem)
{
    const struct diagnosis *diagnosis = problem->diagnosis;
    bool *takers = ARENA_NEW(&problem->arena, bool, diagnosis->snapshot->processes.count);
    VECTOR_EACH (thread, &diagnosis->threads) {
        const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *thread);
        enum stance stance = problem->line->stances[facts->position];
        takers[(*thread)->process->index] |=
            (stance == STANCE_PARKED || stance == STANCE_INPUT) && !facts->helper && !facts->messenger;
    }
    return takers;
}

static struct solver_node pose_thread(struct rest_problem *problem, const struct actor *actor)
{
    const struct diagnosis *diagnosis = problem->diagnosis;
    const struct process *process = actor->thread->process;
    const thread_vector *heirs = &problem->line->heirs[actor->index];
    enum stance stance = problem->line->stances[actor->index];
    bool has_leads = actor_leads(actor)->count > 0;
    if (heirs->count)
        return pose_heirs(problem, heirs, stance == STANCE_DELEGATES);
    if (process->outside || diagnosis_of_process(diagnosis, process)->service ||
        stance_rule_for(diagnosis, actor->thread, stance).rests || (stance == STANCE_DELEGATES && !has_leads))
        return (struct solver_node){NEEDS_NOTHING};
    struct solver_node node = {NEEDS_ANY};
    if (has_leads && !actor_waits_for_ranks(actor))
        VECTOR_PUSH(&problem->arena, &node.wakers, resource_node_index(diagnosis, actor->edge.resource));
    bool for_result = wait_kind_has(thread_look(actor->thread)->wait.resource.kind, TRAIT_RESULT);
    if (stance == STANCE_ANYONE && (!for_result || problem->request_takers[process->index]))
        VECTOR_PUSH(&problem->arena, &node.wakers, any_thread_index(diagnosis, process));
    return node;
}

static void pose_actor(struct rest_problem *problem, const struct actor *actor)
{
    const struct diagnosis *diagnosis = problem->diagnosis;
    struct solver_node *node = &problem->nodes[actor->index];
    if (actor->kind == ACTOR_THREAD) {
        *node = pose_thread(problem, actor);
        struct solver_node *any = &problem->nodes[any_thread_index(diagnosis, actor->thread->process)];
        any->need = NEEDS_ANY;
        const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, actor->thread);
        if (!facts->helper && !facts->messenger && !thread_is_task(actor->thread) &&
            thread_look(actor->thread)->state != 'Z')
            VECTOR_PUSH(&problem->arena, &any->wakers, actor->index);
    } else if (actor->edge.resource) {
        node->need = NEEDS_ALL;
        VECTOR_PUSH(&problem->arena, &node->wakers, resource_node_index(diagnosis, actor->edge.resource));
    }
}

void rest_find(struct diagnosis *diagnosis, const struct main_line *line)
{
    const struct graph *graph = &diagnosis->graph;
    size_t count = graph->actors.count + graph->resources.count + diagnosis->snapshot->processes.count;
    struct rest_problem problem = {.diagnosis = diagnosis, line};
    problem.nodes = ARENA_NEW(&problem.arena, struct solver_node, count);
    problem.request_takers = find_request_takers(&problem);
    VECTOR_EACH (actor, &graph->actors)
        pose_actor(&problem, *actor);
    VECTOR_EACH (resource, &graph->resources)
        pose_resource(&problem, *resource);
    solver_mark_blocked(&problem.arena, problem.nodes, count);
    for (size_t i = 0; i < diagnosis->threads.count; i++)
        diagnosis_of_thread(diagnosis, diagnosis->threads.items[i])->progress.rests =
            !problem.nodes[i].blocked;
    arena_deinit(&problem.arena);
}
