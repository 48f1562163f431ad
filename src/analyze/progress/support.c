#include "analyze/progress/support.h"

#include "analyze/progress/tasks.h"

struct spreading {
    struct arena arena;
    const struct diagnosis *diagnosis;
    const struct main_line *line;
    enum support *of_actors, *of_resources;
    actor_vector *elders; /* by thread position: those that have it as an heir */
    actor_vector pending;
};

struct light_movers {
    bool bursts, ticks, messages;
};

/* Who moves, for the stances that count more than their edges. */
struct movers {
    bool work; /* anywhere in the job */
    struct light_movers in_job, *by_process;
};

/* A thread whose stack merely changes between two sleeps is no candidate for anything. */
static void add_light_mover(struct light_movers *movers, const struct thread_diagnosis *facts)
{
    const struct movement *movement = &facts->movement;
    movers->messages |= facts->messenger && movement->activity == ACTIVITY_WORKING;
    if (facts->messenger)
        return;
    movers->bursts |= movement->activity == ACTIVITY_WORKING;
    movers->ticks |= movement->activity == ACTIVITY_TICKING && movement->signals != SIGNAL_MASK(MOVED_STATE);
}

/* A task shows nothing but its state, so that is enough. */
static void add_moving_tasks(const struct diagnosis *diagnosis, const struct process *process,
                             struct movers *movers)
{
    VECTOR_EACH (task, &process->tasks) {
        struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *task);
        facts->progress.counts = facts->movement.signals && !facts->helper;
        if (facts->progress.counts && !process->outside)
            movers->in_job.ticks = movers->by_process[process->index].ticks = true;
    }
}

static struct movers find_movers(struct spreading *spreading)
{
    const struct diagnosis *diagnosis = spreading->diagnosis;
    struct movers movers = {.by_process = ARENA_NEW(&spreading->arena, struct light_movers,
                                                    diagnosis->snapshot->processes.count)};
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        VECTOR_EACH (thread, &(*process)->threads) {
            if (thread_is_twin(*thread))
                continue;
            struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *thread);
            const struct movement *movement = &facts->movement;
            facts->progress.counts = movement->signals && !facts->helper &&
                                     (movement->heavy || !spreading->line->only_relays[(*process)->index]);
            if ((*process)->outside || !facts->progress.counts)
                continue;
            movers.work |= movement->heavy;
            add_light_mover(&movers.in_job, facts);
            add_light_mover(&movers.by_process[(*process)->index], facts);
        }
        add_moving_tasks(diagnosis, *process, &movers);
    }
    return movers;
}

static void raise_support(struct spreading *spreading, const struct actor *actor, enum support support)
{
    if (support <= spreading->of_actors[actor->index])
        return;
    spreading->of_actors[actor->index] = support;
    VECTOR_PUSH(&spreading->arena, &spreading->pending, actor);
}

/* Only the threads of its own process can end a wait on private memory. */
static struct light_movers movers_near(const struct spreading *spreading, const struct movers *movers,
                                       const struct actor *actor)
{
    bool is_private = actor->edge.resource && actor->edge.certainty == CERTAINTY_LOOSE;
    bool stays_in_process = is_private || spreading->line->stances[actor->index] == STANCE_PARKED;
    return stays_in_process ? movers->by_process[actor->thread->process->index] : movers->in_job;
}

static void seed_thread(struct spreading *spreading, const struct movers *movers, const struct actor *actor)
{
    const struct diagnosis *diagnosis = spreading->diagnosis;
    const struct thread *thread = actor->thread;
    struct stance_rule rule = stance_rule_for(diagnosis, thread, spreading->line->stances[actor->index]);
    VECTOR_EACH (heir, &spreading->line->heirs[actor->index])
        VECTOR_PUSH(&spreading->arena, &spreading->elders[graph_thread(diagnosis, *heir)->index], actor);
    if ((diagnosis_of_thread(diagnosis, thread)->progress.counts && !loop_only_ticks(diagnosis, thread)) ||
        task_moves_with_loop(diagnosis, thread))
        raise_support(spreading, actor, SUPPORT_DIRECT);
    if (thread->process->outside || spreading->line->only_relays[thread->process->index] ||
        !diagnosis_of_thread(diagnosis, thread)->progress.on_main_line)
        return;
    if (movers->work)
        raise_support(spreading, actor, rule.from_work);
    struct light_movers near = movers_near(spreading, movers, actor);
    /* To a server, messages are work. */
    if (near.bursts || (near.messages && spreading->line->stances[actor->index] == STANCE_PARKED))
        raise_support(spreading, actor, rule.from_bursts);
    if (near.ticks)
        raise_support(spreading, actor, rule.from_ticks);
}

/* Any thread of a process may release a file lock. One that is to answer on a pipe or a socket has to be at
 * work on the answer, since the waiter would see for itself what merely trickles. */
static void seed_side_threads(struct spreading *spreading, const struct movers *movers,
                              const struct process *process)
{
    const struct diagnosis *diagnosis = spreading->diagnosis;
    const struct actor *actor = graph_process(diagnosis, process);
    struct light_movers light = movers->by_process[process->index];
    bool works = false;
    VECTOR_EACH (thread, &process->threads)
        works |= diagnosis_of_thread(diagnosis, *thread)->progress.counts &&
                 diagnosis_of_thread(diagnosis, *thread)->movement.heavy;
    VECTOR_EACH (resource, &actor->provides) {
        bool may_provide = (*resource)->kind == WAIT_FILE_LOCK
                               ? works || light.bursts || light.ticks
                               : works && wait_kind_has((*resource)->kind, TRAIT_CHANNEL);
        if (!may_provide || !resource_depends_on(*resource, actor))
            continue;
        VECTOR_EACH (waiter, &(*resource)->waiters)
            raise_support(spreading, *waiter, SUPPORT_LOOSE);
    }
}

static void pass_on(struct spreading *spreading, const struct actor *actor)
{
    enum support support = spreading->of_actors[actor->index];
    VECTOR_EACH (resource, &actor->provides) {
        enum support *known = &spreading->of_resources[(*resource)->index];
        if (support <= *known || !resource_depends_on(*resource, actor))
            continue;
        *known = support;
        VECTOR_EACH (waiter, &(*resource)->waiters)
            raise_support(spreading, *waiter, support);
    }
    if (actor->kind != ACTOR_THREAD)
        return;
    VECTOR_EACH (elder, &spreading->elders[actor->index])
        raise_support(spreading, *elder, support);
}

void support_spread(struct diagnosis *diagnosis, const struct main_line *line)
{
    const struct graph *graph = &diagnosis->graph;
    struct spreading spreading = {.diagnosis = diagnosis, line};
    spreading.of_actors = ARENA_NEW(&spreading.arena, enum support, graph->actors.count);
    spreading.of_resources = ARENA_NEW(&spreading.arena, enum support, graph->resources.count);
    spreading.elders = ARENA_NEW(&spreading.arena, actor_vector, diagnosis->threads.count);
    struct movers movers = find_movers(&spreading);
    for (size_t i = 0; i < diagnosis->threads.count; i++)
        seed_thread(&spreading, &movers, graph->actors.items[i]);
    VECTOR_EACH (process, &diagnosis->snapshot->processes)
        seed_side_threads(&spreading, &movers, *process);
    while (spreading.pending.count)
        pass_on(&spreading, spreading.pending.items[--spreading.pending.count]);
    for (size_t i = 0; i < diagnosis->threads.count; i++)
        diagnosis_of_thread(diagnosis, diagnosis->threads.items[i])->progress.support =
            spreading.of_actors[i];
    arena_deinit(&spreading.arena);
}
