#include "analyze/progress/tasks.h"

#include "analyze/roles.h"

/* The thread that runs its loop, or NULL. */
static const struct thread *task_runner(const struct diagnosis *diagnosis, const struct thread *task)
{
    return task->runner ? snapshot_find_thread(diagnosis->snapshot, task->process, task->runner) : NULL;
}

static bool loop_serves(const struct thread *task)
{
    return attributes_have(&thread_look(task)->wait.resource.attributes, ATTRIBUTE_LOOP_SERVES);
}

static bool runs_users_code(const struct diagnosis *diagnosis, const struct thread *task)
{
    return stack_next_without(diagnosis, thread_stack(task), 0, ROLE_NOT_USERS) != NO_FRAME;
}

/* A wait with a timeout that is tried again and again is for a new object each time. */
static struct movement compare_looks(const struct thread *task)
{
    const struct look *last = thread_look(task);
    struct movement movement = {.same_wait = true};
    bool changed = false, had_traffic = false;
    VECTOR_EACH (look, &task->looks) {
        movement.same_wait &= wait_equals(&look->wait, &last->wait);
        changed |= look->stack != last->stack || look->state_digest != last->state_digest;
        uint64_t before = look->wait.resource.traffic, now = last->wait.resource.traffic;
        had_traffic |= before && now && before != now;
    }
    if (changed || (!movement.same_wait && !last->wait.timed && last->wait.resource.kind == WAIT_JOIN))
        movement.signals = SIGNAL_MASK(MOVED_STATE);
    movement.signals |= had_traffic ? SIGNAL_MASK(MOVED_SOCKET) : 0;
    movement.activity = !movement.signals ? (last->wait.timed ? ACTIVITY_POLLING : ACTIVITY_STILL)
                        : last->wait.timed && !had_traffic ? ACTIVITY_TICKING
                                                           : ACTIVITY_WORKING;
    return movement;
}

/* The tasks of a server's libraries count ticks and come and go for as long as it is idle. */
static struct movement assess_task(const struct diagnosis *diagnosis, const struct thread *task)
{
    const struct process *process = task->process;
    if (process->looks.count < 2)
        return (struct movement){ACTIVITY_UNKNOWN};
    bool came_or_went = !thread_is_present(task) || task->looks.items[0].time > process->looks.items[0].time;
    if (came_or_went && !process->incomplete && runs_users_code(diagnosis, task))
        return (struct movement){ACTIVITY_WORKING, SIGNAL_MASK(MOVED_LIFE)};
    if (task->looks.count < 2)
        return (struct movement){ACTIVITY_POLLING};
    struct movement movement = compare_looks(task);
    if (movement.signals == SIGNAL_MASK(MOVED_STATE) && loop_serves(task) &&
        !runs_users_code(diagnosis, task))
        return (struct movement){ACTIVITY_POLLING};
    return movement;
}

void tasks_assess(struct diagnosis *diagnosis)
{
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        VECTOR_EACH (task, &(*process)->tasks) {
            struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *task);
            const struct thread *runner = task_runner(diagnosis, *task);
            facts->movement = assess_task(diagnosis, *task);
            facts->helper = runner && diagnosis_of_thread(diagnosis, runner)->helper;
        }
    }
}

/* Only they can end its wait. */
static bool has_known_wakers(const struct diagnosis *diagnosis, const struct thread *task)
{
    const struct resource_node *resource = graph_thread(diagnosis, task)->edge.resource;
    return resource && resource->leads_are_all && !wait_gives_up(&thread_look(task)->wait);
}

/* A client library waits for its reply on an event or a future, which a callback of its socket completes. */
static bool awaits_library_reply(const struct diagnosis *diagnosis, const struct thread *task)
{
    enum wait_kind kind = thread_look(task)->wait.resource.kind;
    const struct thread *runner = task_runner(diagnosis, task);
    if ((kind != WAIT_EVENT && kind != WAIT_FUTURE) || loop_serves(task) || !runner ||
        thread_look(runner)->wait.rule == WAKERS_PROCESS || !runs_users_code(diagnosis, task))
        return false;
    size_t own_frames = kind == WAIT_EVENT; /* Event.wait; a future has none */
    return stack_next_without(diagnosis, thread_stack(task), 0, ROLE_NOT_USERS) > own_frames;
}

/* `await Event().wait()` is how a program says that its other tasks do the work. */
static bool awaits_bare_event(const struct diagnosis *diagnosis, const struct thread *task)
{
    const struct wait_edge *wait = &thread_look(task)->wait;
    const struct thread *runner = task_runner(diagnosis, task);
    bool is_users_future = wait->resource.kind == WAIT_FUTURE && thread_stack(task)->depth &&
                           stack_next_without(diagnosis, thread_stack(task), 0, ROLE_NOT_USERS) == 0;
    return (wait->resource.kind == WAIT_EVENT || is_users_future) && !wait->reachers.count && runner &&
           thread_look(runner)->wait.timed && !awaits_library_reply(diagnosis, task);
}

static bool awaits_peer(const struct thread *task)
{
    return wait_kind_has(thread_look(task)->wait.resource.kind, TRAIT_CHANNEL);
}

enum stance task_stance(const struct diagnosis *diagnosis, const struct thread *task)
{
    const struct wait_edge *wait = &thread_look(task)->wait;
    bool polls = wait->timed && wait_kind_has(wait->resource.kind, TRAIT_OWNERLESS) &&
                 wait->resource.kind != WAIT_FUTURE;
    if (wait->resource.kind == WAIT_FUTURE && wait->rule == WAKERS_ALL) /* work in a thread */
        return STANCE_DELEGATES;
    if (wait->resource.kind == WAIT_SLEEP || polls)
        return STANCE_SLEEPS;
    if (wait_kind_has(wait->resource.kind, TRAIT_PARKED) || awaits_bare_event(diagnosis, task))
        return STANCE_PARKED;
    if (awaits_peer(task) || has_known_wakers(diagnosis, task))
        return STANCE_RESULT;
    /* A task that cannot reach a library's future does nothing for it by ticking. */
    bool was_searched = wait->reach != REACH_UNKNOWN;
    return wait->resource.kind == WAIT_FUTURE && was_searched && awaits_library_reply(diagnosis, task)
               ? STANCE_POLLS
               : STANCE_ANYONE;
}

bool loop_only_ticks(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    return wait->task && attributes_have(&wait->resource.attributes, ATTRIBUTE_EVENT_LOOP) &&
           diagnosis_of_thread(diagnosis, thread)->movement.activity == ACTIVITY_TICKING;
}

bool task_moves_with_loop(const struct diagnosis *diagnosis, const struct thread *task)
{
    const struct thread *runner = task_runner(diagnosis, task);
    bool has_own_counter = thread_look(task)->wait.resource.traffic != 0;
    if (!runner || has_own_counter || !diagnosis_of_thread(diagnosis, runner)->progress.counts)
        return false;
    /* A loop that only ticks may be writing another task's heartbeat. */
    const struct movement *movement = &diagnosis_of_thread(diagnosis, runner)->movement;
    if (movement->activity == ACTIVITY_WORKING)
        return true;
    if (awaits_library_reply(diagnosis, task))
        return movement->signals & SIGNAL_MASK(MOVED_SOCKET);
    return !awaits_peer(task) && !has_known_wakers(diagnosis, task);
}
