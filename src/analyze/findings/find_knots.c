#include "analyze/findings/finders.h"
#include "analyze/handlers.h"
#include "analyze/roles.h"
#include "analyze/thresholds.h"
#include "base/text.h"

static const struct wait_edge *wait_of(const struct thread *thread)
{
    return &thread_look(thread)->wait;
}

static bool waits_with(const struct thread *thread, unsigned traits)
{
    return wait_kind_has(wait_of(thread)->resource.kind, traits);
}

struct knot_shape {
    bool several_processes, through_channel, has_lock;
    bool only_ownerless;
    bool has_task, has_work_item, blocks_loop, needs_loop;
    bool has_semaphore, has_unknown_waker;
    size_t joins, queue_gets, queue_puts;
    size_t openmp_barriers, openmp_locks;
};

static struct knot_shape shape_of(const thread_vector *threads)
{
    struct knot_shape shape = {.only_ownerless = true};
    VECTOR_EACH (thread, threads) {
        shape.several_processes |= (*thread)->process != threads->items[0]->process;
        shape.through_channel |= waits_with(*thread, TRAIT_CHANNEL);
        shape.has_lock |= waits_with(*thread, TRAIT_LOCK);
        shape.has_task |= (*thread)->kind == THREAD_TASK;
        shape.has_work_item |= (*thread)->kind == THREAD_WORK_ITEM;
        shape.blocks_loop |= attributes_have(&wait_of(*thread)->resource.attributes, ATTRIBUTE_BLOCKS_LOOP);
        shape.needs_loop |= attributes_have(&wait_of(*thread)->resource.attributes, ATTRIBUTE_NEEDS_LOOP);
        shape.has_semaphore |= wait_of(*thread)->resource.kind == WAIT_SEMAPHORE;
        shape.has_unknown_waker |= wait_of(*thread)->rule == WAKERS_PROCESS;
        shape.only_ownerless &= waits_with(*thread, TRAIT_OWNERLESS);
        const struct resource *resource = &wait_of(*thread)->resource;
        const char *operation = attributes_name(&resource->attributes, ATTRIBUTE_OPERATION);
        shape.joins += resource->kind == WAIT_JOIN;
        shape.queue_gets += string_ends_with(operation, "Queue.get");
        shape.queue_puts += string_ends_with(operation, "Queue.put");
        bool in_openmp = attributes_have(&resource->attributes, ATTRIBUTE_OPENMP);
        shape.openmp_barriers += in_openmp && resource->kind == WAIT_BARRIER;
        shape.openmp_locks += in_openmp && resource->kind == WAIT_MUTEX;
    }
    return shape;
}

/* How much a wait says about a knot that has no one cycle to follow, from most to least. */
enum telling {
    TELLS_LOCK,
    TELLS_WAKERS,
    TELLS_NAME_IN_MAIN,
    TELLS_NAME,
    TELLS_MAIN,
    TELLS_LITTLE,
    TELLS_JOIN,
};

static enum telling telling_of(const struct thread *thread)
{
    const struct wait_edge *wait = wait_of(thread);
    bool is_main = thread->tid == thread->process->pid;
    if (waits_with(thread, TRAIT_LOCK))
        return TELLS_LOCK;
    if (wait->resource.kind == WAIT_JOIN)
        return TELLS_JOIN;
    if (thread_is_task(thread))
        return TELLS_NAME_IN_MAIN;
    if (wait->rule != WAKERS_PROCESS)
        return TELLS_WAKERS;
    if (wait->resource.name)
        return is_main ? TELLS_NAME_IN_MAIN : TELLS_NAME;
    return is_main ? TELLS_MAIN : TELLS_LITTLE;
}

static int by_how_telling(const void *a, const void *b)
{
    const struct thread *left = *(const struct thread *const *)a, *right = *(const struct thread *const *)b;
    int order = COMPARE(telling_of(left), telling_of(right));
    return order ? order : COMPARE(left->tid, right->tid);
}

static enum clue_kind kind_of_pair(const struct thread *first, const struct thread *second)
{
    const struct resource *one = &wait_of(first)->resource, *other = &wait_of(second)->resource;
    if (one->address == other->address && (one->kind == WAIT_READ_LOCK || one->kind == WAIT_WRITE_LOCK))
        return FOUND_REREAD;
    return waits_with(first, TRAIT_LOCK) && waits_with(second, TRAIT_LOCK) ? FOUND_LOCK_PAIR : FOUND_CYCLE;
}

/* A task that merely refers to a queue or an event need not be the one that was to provide it. */
static bool tasks_form_cycle(const struct actor_knot *knot, const struct knot_shape *shape)
{
    bool is_for_holders = knot->threads.count > 1 && (shape->has_lock || shape->has_semaphore);
    return !knot->through_process && !shape->only_ownerless && (is_for_holders || !shape->has_unknown_waker);
}

/* For a knot in which nobody is known to owe what the others wait for. */
static enum clue_kind kind_of_stranded(const struct actor_knot *knot, const struct knot_shape *shape)
{
    if (shape->queue_puts && !shape->queue_gets && !shape->has_lock)
        return FOUND_QUEUE_FULL;
    if (shape->joins && shape->queue_gets && shape->joins + shape->queue_gets == knot->threads.count)
        return FOUND_END_MARK_MISSING;
    return shape->has_task ? FOUND_TASK_STRANDED : FOUND_NOBODY_CAN_WAKE;
}

static enum clue_kind kind_of(const struct actor_knot *knot, const struct knot_shape *shape)
{
    const thread_vector *threads = &knot->threads;
    enum waker_rule rule = wait_of(threads->items[0])->rule;
    if (rule == WAKERS_GONE)
        return FOUND_OWNER_GONE;
    if (shape->several_processes && !shape->only_ownerless)
        return shape->through_channel ? FOUND_CHANNEL_CYCLE : FOUND_PROCESS_CYCLE;
    if (shape->has_work_item && !knot->through_process)
        return FOUND_POOL_STARVED;
    if (shape->needs_loop ||
        (shape->blocks_loop && (!knot->through_process || shape->through_channel) && !shape->has_lock))
        return FOUND_LOOP_NEEDS_ITSELF;
    if (shape->has_task && !tasks_form_cycle(knot, shape))
        return kind_of_stranded(knot, shape);
    if (shape->has_task)
        return shape->has_semaphore && shape->joins && !shape->has_lock ? FOUND_SEMAPHORE_NESTED
                                                                        : FOUND_TASK_CYCLE;
    if (threads->count == 1 && rule == WAKERS_ALL)
        return shape->through_channel ? FOUND_OWN_CHANNEL : FOUND_SELF_DEADLOCK;
    if (knot->through_process)
        return shape->openmp_locks ? FOUND_TEAM_BLOCKED : kind_of_stranded(knot, shape);
    if (shape->openmp_barriers == threads->count)
        return FOUND_BARRIERS_DIFFER;
    if (shape->openmp_barriers && shape->has_lock)
        return FOUND_BARRIER_UNDER_LOCK;
    return threads->count == 2 ? kind_of_pair(threads->items[0], threads->items[1]) : FOUND_CYCLE;
}

static unsigned doubts_about(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct wait_edge *wait = wait_of(thread);
    bool handler = wait->rule == WAKERS_PROCESS && handler_could_wake(thread->process, wait);
    return (wait_gives_up(wait) && wait->timeout < HOPELESS_TIMEOUT ? DOUBT_TIMEOUT : 0) |
           (thread_is_lasting(diagnosis, thread) ? 0 : DOUBT_ONE_LOOK) | (handler ? DOUBT_HANDLER : 0);
}

/* A sampling profiler's signal comes again and again, and the wait goes on. */
static bool outlasts_its_signals(const struct diagnosis *diagnosis, const struct thread *thread)
{
    return diagnosis_of_thread(diagnosis, thread)->movement.activity == ACTIVITY_POLLING &&
           !process_handles_requests(thread->process);
}

static struct clue *add_likely(const struct scene *scene, clue_vector *clues, const struct actor_knot *knot,
                               const struct knot_shape *shape)
{
    unsigned doubts = 0;
    bool sampled = false;
    VECTOR_EACH (thread, &knot->threads) {
        doubts |= doubts_about(scene->diagnosis, *thread);
        sampled |= outlasts_its_signals(scene->diagnosis, *thread);
    }
    if (shape->has_lock || shape->several_processes)
        doubts &= ~DOUBT_HANDLER;
    bool awaits_signal = (doubts & DOUBT_HANDLER) && !sampled;
    struct clue *clue =
        clue_add(scene->arena, clues, awaits_signal ? FOUND_ONLY_SIGNALS : kind_of(knot, shape), NULL);
    clue->doubts = doubts;
    return clue;
}

/* Threads that any thread could wake, in a process with a worse problem, are only its victims. */
static void report_knot(const struct scene *scene, clue_vector *clues, struct actor_knot knot, bool proved)
{
    if (knot.through_rank || (knot.through_process && !knot.closed))
        return;
    thread_vector *threads = &knot.threads;
    threads->items = arena_copy(scene->arena, threads->items, threads->count * sizeof(const struct thread *));
    threads->capacity = threads->count;
    struct knot_shape shape = shape_of(threads);
    bool stranded = shape.has_task && kind_of(&knot, &shape) == kind_of_stranded(&knot, &shape);
    if (knot.through_process || stranded)
        VECTOR_SORT(threads, by_how_telling);
    struct clue *clue = proved ? clue_add(scene->arena, clues, kind_of(&knot, &shape), NULL)
                               : add_likely(scene, clues, &knot, &shape);
    clue->threads = *threads;
    clue->verified = proved;
    if (stranded) /* each task that waits for the object is a knot of its own */
        clue->topic = wait_of(threads->items[0])->resource.address;
}

static bool has_proved_part(const struct scene *scene, const struct actor_knot *knot)
{
    VECTOR_EACH (thread, &knot->threads) {
        if (scene->proved.blocked[graph_thread(scene->diagnosis, *thread)->index])
            return true;
    }
    return false;
}

/* A task that joins a full queue is a knot of its own, but only a victim of those that cannot put. */
static void unite_around_full_queues(const struct scene *scene, clue_vector *clues)
{
    struct map *full = map_create(scene->arena);
    VECTOR_EACH (clue, clues)
        if (clue->kind == FOUND_QUEUE_FULL && clue->topic)
            *map_slot(full, &clue->topic, sizeof clue->topic) = clue;
    VECTOR_EACH (clue, clues)
        if (clue->kind == FOUND_TASK_STRANDED && map_find(full, &clue->topic, sizeof clue->topic))
            clue->kind = FOUND_QUEUE_FULL;
}

void find_knots(const struct scene *scene, clue_vector *clues)
{
    VECTOR_EACH (knot, &scene->proved.knots)
        report_knot(scene, clues, *knot, true);
    VECTOR_EACH (knot, &scene->likely.knots) {
        /* An emulator handles every signal itself, which hides the program's handlers. */
        bool is_emulated =
            knot->through_process &&
            stack_has_role(scene->diagnosis, thread_stack(knot->threads.items[0]), ROLE_EMULATOR);
        if (!has_proved_part(scene, knot) && !is_emulated)
            report_knot(scene, clues, *knot, false);
    }
    unite_around_full_queues(scene, clues);
}
