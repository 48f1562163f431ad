#include "runtime/python/reach/reach.h"

#include <sys/param.h>

#include "runtime/futex/reach.h"
#include "runtime/python/reach/walk.h"
#include "runtime/python/waits/holders.h"

/* In objects visited. They keep a look quick however large the program is. */
enum {
    THREAD_BUDGET = 8000,
    PROCESS_BUDGET = 24000,
};

struct reach_survey {
    struct python_scene *scene;
    struct reach_code code;
    struct reach_walk **walks; /* for each thread, made at first need */
    size_t budget;
};

enum sighting {
    NOT_REACHED,
    MAYBE_REACHED, /* the walk was incomplete */
    REACHED,
};

/* A walk stops at the object, which leaves the rest of the budget to the other threads. */
static enum sighting seek(struct reach_survey *survey, size_t index, uint64_t object)
{
    struct reach_walk *walk = survey->walks[index];
    if (!walk) {
        size_t granted = MIN(survey->budget, THREAD_BUDGET);
        walk = survey->walks[index] = reach_walk_make(&survey->code, granted);
        reach_walk_add_thread(walk, &survey->scene->threads[index]);
        survey->budget -= granted - walk->budget;
    }
    if (walk->visited < walk->queue.count)
        walk->budget = MIN(walk->budget, survey->budget);
    size_t before = walk->budget;
    bool found = reach_walk_seek(walk, object);
    survey->budget -= before - walk->budget;
    return found ? REACHED : walk->incomplete ? MAYBE_REACHED : NOT_REACHED;
}

/* Native code can call back into Python, with callables that cannot be seen. A thread that sleeps on a futex,
 * as the idle workers of BLAS and OpenMP do, would first need another thread to wake it. */
static bool may_call_back(const struct python_thread *thread)
{
    enum wait_kind kind = thread->view->look->wait.resource.kind;
    return thread->view->look->state != 'Z' && !wait_kind_has(kind, TRAIT_OWNERLESS);
}

static void find_reachers(void *context, struct thread_view *waiter)
{
    struct reach_survey *survey = context;
    const struct python_scene *scene = survey->scene;
    uint64_t object = scene->threads[waiter - scene->view->threads].awaited;
    struct wait_edge *wait = &waiter->look->wait;
    if (!object || wait->reach != REACH_UNKNOWN)
        return;
    wait->reach = REACH_EXACTLY;
    for (size_t i = 0; i < scene->view->thread_count; i++) {
        const struct python_thread *thread = &scene->threads[i];
        if (thread->view == waiter)
            continue;
        enum sighting sighting = thread->stack.frames.count ? seek(survey, i, object)
                                 : may_call_back(thread)    ? REACHED
                                                            : NOT_REACHED;
        if (sighting == REACHED)
            VECTOR_PUSH(&scene->view->snapshot->arena, &wait->reachers, thread->view->task.tid);
        else if (sighting == MAYBE_REACHED)
            wait->reach = REACH_AT_LEAST;
    }
}

/* An RLock's owner is the address of a thread's stack. glibc gives that to the next new thread once the owner
 * has ended or stayed in the parent of a fork, but such an heir cannot get at the lock. */
static void disown_heir(struct reach_survey *survey, const struct python_thread *waiter)
{
    struct python_scene *scene = survey->scene;
    struct wait_edge *wait = &waiter->view->look->wait;
    if (wait->resource.kind != WAIT_PYTHON_LOCK || wait->wakers.count != 1 ||
        wait->wakers.items[0].tid == scene->view->process->pid ||
        !python_is_instance(&scene->reader, waiter->awaited, "_thread.RLock") ||
        lock_infer_holder(scene, waiter->awaited))
        return;
    for (size_t i = 0; i < scene->view->thread_count; i++) {
        const struct python_thread *owner = &scene->threads[i];
        if (owner->view->task.tid != wait->wakers.items[0].tid)
            continue;
        if (owner->view->look->state == 'R' || !owner->stack.frames.count ||
            seek(survey, i, waiter->awaited) != NOT_REACHED)
            return;
        wait->wakers.count = 0;
        wait->rule = WAKERS_GONE;
        wait->inferred = true;
        return;
    }
}

void scene_find_reach(struct python_scene *scene)
{
    struct reach_survey survey = {
        .scene = scene,
        .code = reach_code_make(scene),
        .walks = ARENA_NEW(scene->view->scratch, struct reach_walk *, scene->view->thread_count),
        .budget = PROCESS_BUDGET,
    };
    reach_follow_main_thread(scene->view, find_reachers, &survey);
    for (size_t i = 0; i < scene->view->thread_count; i++)
        disown_heir(&survey, &scene->threads[i]);
}
