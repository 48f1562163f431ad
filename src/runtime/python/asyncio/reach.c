/* Who can end a task's wait for a queue, event or future: the tasks and threads that can get at the object,
 * and the loop's own callbacks. No walk passes through a task or a loop, since those lead everywhere. */
#include <sys/param.h>

#include "runtime/python/asyncio/transports.h"
#include "runtime/python/reach/walk.h"

/* The budgets count objects visited. */
enum {
    ACTOR_BUDGET = 4000,
    SURVEY_BUDGET = 24000,
    WAIT_LIMIT = 64,
    WALKED_TASK_LIMIT = 512, /* beyond it, too few tasks could be followed to tell anything */
};

/* What a standard loop calls by itself: timers, callbacks that are due, and those of descriptors and signals.
 */
static const char *const loop_callbacks[] = {"_scheduled", "_ready", "_selector", "_signal_handlers"};

struct task_reach {
    struct task_survey *survey;
    struct reach_code code;
    struct map *walks; /* by actor or loop */
    size_t budget, waits_followed;
    bool *traced_threads; /* in the scene's order */
};

static struct reach_walk *begin_walk(struct task_reach *reach, const void *owner)
{
    struct reach_walk *walk = reach_walk_make(&reach->code, MIN(reach->budget, ACTOR_BUDGET));
    reach->budget -= walk->budget;
    walk->stops_at_tasks = true;
    return *map_slot(reach->walks, &owner, sizeof owner) = walk;
}

static const struct reach_walk *finish_walk(struct task_reach *reach, struct reach_walk *walk)
{
    reach_walk_run(walk);
    reach->budget += walk->budget;
    return walk;
}

static const struct reach_walk *walk_actor(struct task_reach *reach, const struct python_thread *actor,
                                           const struct task_object *task)
{
    struct reach_walk *walk = map_find(reach->walks, &actor, sizeof(void *));
    if (walk)
        return walk;
    walk = begin_walk(reach, actor);
    bool hides_frames = actor->stack.frames.count == 0 && (!task || task->coroutine);
    walk->incomplete = actor->stack.cut || !actor->in_interpreter || hides_frames;
    for (size_t i = 0; walk->budget && i < actor->stack.frames.count; i++)
        reach_walk_frame(walk, &actor->stack.frames.items[i]);
    if (task) {
        reach_walk_add(walk, task->callback, true);
        reach_walk_add(walk, task->more_callbacks, true);
        reach_walk_add(walk, task->awaited, true);
    }
    return finish_walk(reach, walk);
}

/* uvloop's callbacks are out of sight, so it can be ruled out only when it has neither timers nor
 * descriptors. */
static const struct reach_walk *walk_loop(struct task_reach *reach, const struct event_loop *loop)
{
    const struct wait_edge *poll = &loop->runner->view->look->wait;
    struct reach_walk *walk = map_find(reach->walks, &loop, sizeof(void *));
    if (walk)
        return walk;
    walk = begin_walk(reach, loop);
    walk->incomplete = loop->is_uvloop && (poll->timed || poll->rule != WAKERS_PROCESS);
    for (size_t i = 0; i < ARRAY_LENGTH(loop_callbacks); i++)
        reach_walk_add(walk, python_attribute(walk->reader, loop->object, loop_callbacks[i]), true);
    return finish_walk(reach, walk);
}

static bool timer_reaches(struct task_reach *reach, const struct event_loop *loop, uint64_t object)
{
    if (!reach_walk_has(walk_loop(reach, loop), object))
        return false;
    struct reach_walk *walk = begin_walk(reach, NULL);
    reach_walk_add(walk, python_attribute(walk->reader, loop->object, "_scheduled"), true);
    return reach_walk_has(finish_walk(reach, walk), object);
}

/* From 3.14 on, no registry lists a task that has ended. Whoever keeps it from being collected does. */
static void find_failed_tasks(struct task_reach *reach, const struct async_task *task)
{
    const struct reach_walk *walk = walk_actor(reach, &task->actor, &task->object);
    VECTOR_EACH (step, &walk->queue)
        survey_task(reach->survey, step->object);
}

static void consider(struct wait_edge *wait, const struct reach_walk *walk, uint64_t object,
                     const struct thread *actor, struct arena *arena)
{
    if (reach_walk_has(walk, object))
        VECTOR_PUSH(arena, &wait->reachers, actor->tid);
    else if (walk->incomplete && thread_look(actor)->state != 'Z')
        wait->reach = REACH_AT_LEAST;
}

static bool runs_polling_loop(const struct task_survey *survey, const struct python_thread *thread)
{
    VECTOR_EACH (loop, &survey->loops)
        if ((*loop)->runner == thread)
            return (*loop)->polls;
    return false;
}

/* A thread without Python frames may call back with callables that cannot be seen, unless it sleeps on a
 * futex. */
static void consider_threads(struct task_reach *reach, const struct python_thread *waiter)
{
    const struct python_scene *scene = reach->survey->scene;
    struct wait_edge *wait = &waiter->view->look->wait;
    for (size_t i = 0; i < scene->view->thread_count; i++) {
        const struct python_thread *thread = &scene->threads[i];
        if (thread == waiter || runs_polling_loop(reach->survey, thread))
            continue;
        if (thread->stack.frames.count)
            consider(wait, walk_actor(reach, thread, NULL), waiter->awaited, thread->view->thread,
                     &scene->view->snapshot->arena);
        else if (!wait_kind_has(thread->view->look->wait.resource.kind, TRAIT_OWNERLESS))
            wait->reach = REACH_AT_LEAST;
    }
}

/* An event or a future that nobody can reach is the usual way to wait for ever on purpose. A library's future
 * may be held by native code, and a signal handler may be anywhere. */
static bool may_be_exact(const struct async_task *task, bool failed_task_reaches)
{
    const struct wait_edge *wait = task_wait(task);
    if (task->loop->handles_signals || wait->resource.kind == WAIT_FUTURE)
        return !task->loop->handles_signals && !task->loop->listens && failed_task_reaches;
    bool is_signal = wait->resource.kind == WAIT_EVENT || wait->resource.kind == WAIT_CONDITION;
    return !is_signal || (!task->loop->listens && wait->reachers.count);
}

/* For a task or a thread. True if a task that has failed is among them. */
static bool list_reachers(struct task_reach *reach, const struct python_thread *waiter)
{
    struct task_survey *survey = reach->survey;
    struct wait_edge *wait = &waiter->view->look->wait;
    uint64_t object = waiter->awaited;
    bool failed_task_reaches = false;
    wait->reach = REACH_EXACTLY;
    VECTOR_EACH (each, &survey->tasks) {
        const struct reach_walk *walk = walk_actor(reach, &(*each)->actor, &(*each)->object);
        if (&(*each)->actor != waiter)
            consider(wait, walk, object, (*each)->record.thread, &survey->scene->view->snapshot->arena);
        failed_task_reaches |= !(*each)->object.pending && reach_walk_has(walk, object);
    }
    consider_threads(reach, waiter);
    VECTOR_EACH (loop, &survey->loops)
        if (walk_loop(reach, *loop)->incomplete || reach_walk_has(walk_loop(reach, *loop), object))
            wait->reach = REACH_AT_LEAST;
    return failed_task_reaches;
}

static void find_reachers(struct task_reach *reach, const struct async_task *waiter)
{
    struct wait_edge *wait = task_wait(waiter);
    bool failed_task_reaches = list_reachers(reach, &waiter->actor);
    wait->timed |= timer_reaches(reach, waiter->loop, waiter->actor.awaited);
    if (!may_be_exact(waiter, failed_task_reaches))
        wait->reach = REACH_AT_LEAST;
}

static bool is_listed(const struct wait_edge *wait, pid_t id)
{
    VECTOR_EACH (waker, &wait->wakers)
        if (waker->tid == id)
            return true;
    VECTOR_EACH (reacher, &wait->reachers)
        if (*reacher == id)
            return true;
    return false;
}

/* The loop watches a task's descriptors for it, so the processes at their other ends may be the task's
 * wakers. */
static void inherit_peers(const struct task_survey *survey, const struct async_task *task)
{
    struct wait_edge *wait = task_wait(task);
    if (task->loop->polls && !wait->wakers.count && wait->reach != REACH_EXACTLY && !wait->retried &&
        wait->resource.kind != WAIT_SLEEP && !wait->resource.traffic)
        VECTOR_EACH (peer, &task->loop->runner->view->look->wait.wakers)
            VECTOR_PUSH(&survey->scene->view->snapshot->arena, &wait->wakers, *peer);
}

/* The actors that a needed task waits for, directly or not. */
struct task_line {
    VECTOR(struct async_task *) tasks;
    VECTOR(const struct python_thread *) threads;
};

static void line_extend(struct task_reach *reach, struct task_line *line, const struct wait_edge *wait)
{
    const struct task_survey *survey = reach->survey;
    VECTOR_EACH (task, &survey->tasks) {
        if ((*task)->traced || !is_listed(wait, (*task)->record.thread->tid))
            continue;
        (*task)->traced = true;
        VECTOR_PUSH(survey->reader->arena, &line->tasks, *task);
    }
    for (size_t i = 0; i < survey->scene->view->thread_count; i++) {
        if (reach->traced_threads[i] || !is_listed(wait, survey->scene->threads[i].view->thread->tid))
            continue;
        reach->traced_threads[i] = true;
        VECTOR_PUSH(survey->reader->arena, &line->threads, &survey->scene->threads[i]);
    }
}

static void follow_task(struct task_reach *reach, struct task_line *line, size_t position)
{
    const struct async_task *task = line->tasks.items[position];
    const struct wait_edge *wait = task_wait(task);
    bool is_parked = wait->resource.kind == WAIT_EVENT && position == 0 &&
                     (task->loop->listens || task->loop->handles_signals);
    if (wait->rule == WAKERS_PROCESS && wait->reach == REACH_UNKNOWN && !is_parked) {
        for (size_t i = 0; i <= position; i++)
            find_failed_tasks(reach, line->tasks.items[i]);
        find_reachers(reach, task);
    }
    line_extend(reach, line, wait);
    inherit_peers(reach->survey, task);
}

static bool needs_any_of(const struct wait_edge *wait, const struct map *actors)
{
    VECTOR_EACH (waker, &wait->wakers)
        if (map_find(actors, &waker->tid, sizeof waker->tid))
            return wait->rule == WAKERS_ALL && !wait->timed;
    return false;
}

/* The tasks that gave a thread its work can reach all that it uses, but do nothing until it is done. */
static void drop_dependants(struct arena *scratch, const struct task_line *line,
                            const struct thread_view *thread)
{
    struct wait_edge *wait = &thread->look->wait;
    struct map *held_up = map_create(scratch);
    *map_slot(held_up, &thread->thread->tid, sizeof(pid_t)) = held_up;
    for (size_t i = line->tasks.count; i-- > 0;)
        if (needs_any_of(task_wait(line->tasks.items[i]), held_up))
            *map_slot(held_up, &line->tasks.items[i]->record.thread->tid, sizeof(pid_t)) = held_up;
    size_t kept = 0;
    VECTOR_EACH (reacher, &wait->reachers)
        if (!map_find(held_up, reacher, sizeof *reacher))
            wait->reachers.items[kept++] = *reacher;
    wait->reachers.count = kept;
}

/* A worker behind to_thread is searched for here, task by task: through the loop, its thread would reach all
 * that any task does. A signal handler may be anywhere, and a listener may start any task. */
static void follow_thread(struct task_reach *reach, struct task_line *line,
                          const struct python_thread *thread)
{
    struct wait_edge *wait = &thread->view->look->wait;
    if (thread->awaited && wait->rule == WAKERS_PROCESS && wait->reach == REACH_UNKNOWN) {
        list_reachers(reach, thread);
        drop_dependants(reach->survey->reader->arena, line, thread->view);
        VECTOR_EACH (loop, &reach->survey->loops)
            if ((*loop)->listens || (*loop)->handles_signals)
                wait->reach = REACH_AT_LEAST;
    }
    line_extend(reach, line, wait);
}

static void follow_line(struct task_reach *reach, struct async_task *top)
{
    struct task_line line = {0};
    VECTOR_PUSH(reach->survey->reader->arena, &line.tasks, top);
    top->traced = true;
    size_t tasks = 0, threads = 0;
    while ((tasks < line.tasks.count || threads < line.threads.count) &&
           reach->waits_followed++ < WAIT_LIMIT) {
        if (tasks < line.tasks.count)
            follow_task(reach, &line, tasks++);
        else
            follow_thread(reach, &line, line.threads.items[threads++]);
    }
}

/* No other thread can reach what the loop's thread waits for, but the loop's own callbacks or other tasks
 * can. */
static void check_blocking_call(struct task_reach *reach, const struct event_loop *loop)
{
    struct wait_edge *wait = &loop->runner->view->look->wait;
    uint64_t object = loop->runner->awaited;
    if (!attributes_have(&wait->resource.attributes, ATTRIBUTE_BLOCKS_LOOP) || wait->reach != REACH_EXACTLY ||
        wait->reachers.count || wait->wakers.count)
        return;
    bool needs_loop = reach_walk_has(walk_loop(reach, loop), object);
    VECTOR_EACH (task, &reach->survey->tasks)
        needs_loop |= !(*task)->runs && (*task)->object.pending &&
                      reach_walk_has(walk_actor(reach, &(*task)->actor, &(*task)->object), object);
    view_set_flag(reach->survey->scene->view, wait, ATTRIBUTE_NEEDS_LOOP, needs_loop);
}

/* A slow reader pauses a pipe too. Tasks that wait for the same child, or for other tasks, read nothing. */
static bool may_yet_be_read(struct task_reach *reach, uint64_t output)
{
    VECTOR_EACH (task, &reach->survey->tasks) {
        if (!(*task)->object.pending || (*task)->paused_output == output ||
            (task_wait(*task)->resource.kind == WAIT_JOIN && (*task)->traced))
            continue;
        const struct reach_walk *walk = walk_actor(reach, &(*task)->actor, &(*task)->object);
        if (walk->incomplete || reach_walk_has(walk, output))
            return true;
    }
    return false;
}

/* It is noted on the loop's thread, since rules do not match tasks. */
static void check_child_output(struct task_reach *reach, const struct async_task *task)
{
    if (task->paused_output && task->loop->polls && !task_wait(task)->timed &&
        !may_yet_be_read(reach, task->paused_output))
        view_set_name(reach->survey->scene->view, &task->loop->runner->view->look->wait,
                      ATTRIBUTE_UNREAD_OUTPUT,
                      transport_name_output(reach->survey->reader, task->paused_output));
}

void survey_find_reach(struct task_survey *survey)
{
    struct task_reach reach = {
        survey, reach_code_make(survey->scene), map_create(survey->reader->arena), SURVEY_BUDGET,
        .traced_threads = ARENA_NEW(survey->reader->arena, bool, survey->scene->view->thread_count)};
    if (survey->tasks.count > WALKED_TASK_LIMIT)
        return;
    VECTOR_EACH (loop, &survey->loops)
        check_blocking_call(&reach, *loop);
    for (size_t i = 0; i < survey->tasks.count; i++)
        if (survey->tasks.items[i]->needed && !survey->tasks.items[i]->traced)
            follow_line(&reach, survey->tasks.items[i]);
    VECTOR_EACH (task, &survey->tasks)
        check_child_output(&reach, *task);
}
