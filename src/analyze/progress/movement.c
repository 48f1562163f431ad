#include "analyze/handlers.h"
#include "analyze/progress/known_wait.h"
#include "analyze/progress/sleeper.h"
#include "analyze/progress/spin.h"
#include "analyze/roles.h"
#include "analyze/thresholds.h"
#include "snapshot/fold/fold.h"

#define MOVEMENT_SIGNAL_NAME(constant, name) name,
const char *const movement_signal_names[MOVEMENT_SIGNAL_COUNT] = {MOVEMENT_SIGNALS(MOVEMENT_SIGNAL_NAME)};

static bool look_shows_stop(const struct process *process, const struct look *look)
{
    return process->source == SOURCE_LIVE && !process->held_by_caller && look->state != 'Z' &&
           (look->state == 'T' || (look->state == 't' && process->tracer_pid) || process->frozen);
}

bool thread_is_stopped(const struct thread *thread)
{
    return look_shows_stop(thread->process, thread_look(thread));
}

/* cpulimit and strace stop a thread again and again. One that stays stopped has not run in the second half of
 * its looks. */
static bool stays_stopped(const struct thread *thread)
{
    const struct look *last = thread_look(thread);
    for (size_t i = (thread->looks.count - 1) / 2; i < thread->looks.count; i++) {
        const struct look *look = &thread->looks.items[i];
        if (!look_shows_stop(thread->process, look) || look->switches != last->switches ||
            look->cpu_time != last->cpu_time)
            return false;
    }
    return thread->looks.count > 1 || last->state != 't' || last->held_still;
}

bool thread_mostly_ran(const struct thread *thread)
{
    size_t running = 0;
    VECTOR_EACH (look, &thread->looks)
        running += look->wait.resource.kind == WAIT_NONE;
    return 2 * running > thread->looks.count;
}

static bool is_busy(const struct thread *thread)
{
    const struct look *last = thread_look(thread), *previous = last - 1;
    bool used_cpu = last->cpu_time - previous->cpu_time > (last->time - previous->time) / BUSY_CPU_SHARE;
    return last->state == 'R' && (previous->state == 'R' || used_cpu);
}

static bool never_ran(const struct look_history *history)
{
    return history->wake_ups == 0 && history->thread->looks.items[0].state != 'R' &&
           thread_look(history->thread)->state != 'R' && history->same_wait && history->same_stack &&
           history->same_state && !history->had_traffic;
}

/* However long a profiler's handler takes, the thread that it interrupts gets nowhere by it. */
static bool was_only_interrupted(const struct look_history *history)
{
    return history->interruptions && !history->running && !history->timed && history->same_wait &&
           history->same_stack && history->same_state && !history->had_traffic;
}

static bool only_waits_for_gil(const struct look_history *history)
{
    return history->same_wait && history->last->wait.resource.kind == WAIT_GIL && history->same_stack &&
           history_is_light(history);
}

/* glibc lets any thread unlock a plain mutex, and some programs use one as a semaphore. Such a thread wakes,
 * and waits for "its own" mutex again. */
static bool is_handed_its_mutex(const struct look_history *history)
{
    const struct wait_edge *wait = &history->last->wait;
    return history->same_wait && wait->resource.kind == WAIT_MUTEX && !wait->timed &&
           wait->wakers.count == 1 && wait->wakers.items[0].tid == history->thread->tid &&
           !process_handles_signals(history->thread->process);
}

static void set_working(struct movement *movement, enum movement_signal signal)
{
    movement->activity = ACTIVITY_WORKING;
    movement->signals |= SIGNAL_MASK(signal);
}

/* A rank may spend all its time in collectives, but each has a number. */
static bool reached_later_collective(const struct look_history *history)
{
    int64_t first = 0;
    VECTOR_EACH (look, &history->looks) {
        int64_t number = attributes_number(&(*look)->wait.resource.attributes, ATTRIBUTE_SEQUENCE);
        if (first && number && number != first)
            return true;
        first = first ? first : number;
    }
    return false;
}

static bool spins_in_wait(const struct look *look)
{
    return attributes_have(&look->wait.resource.attributes, ATTRIBUTE_SPINNING);
}

/* A runtime has read the wait that it spins in. However much CPU time that takes, it moves only if it was
 * also seen elsewhere, or the wait's round or its caller's state has changed. */
static bool assess_spin_wait(const struct look_history *history, struct movement *movement)
{
    const struct look *spinning = NULL;
    VECTOR_EACH (look, &history->looks)
        spinning = spins_in_wait(*look) ? *look : spinning;
    if (!spinning)
        return false;
    bool stays = history->same_caller_state;
    VECTOR_EACH (look, &history->looks) {
        const struct resource *resource = &(*look)->wait.resource;
        bool same = resource->kind == spinning->wait.resource.kind &&
                    resource->address == spinning->wait.resource.address &&
                    (!spins_in_wait(*look) || (*look)->state_digest == spinning->state_digest);
        stays &= same || !(*look)->stack || !(*look)->stack->complete;
    }
    if (stays)
        movement->activity = ACTIVITY_POLLING;
    else
        set_working(movement, MOVED_CALLS);
    return true;
}

static void assess_history(const struct diagnosis *diagnosis, const struct look_history *history,
                           struct movement *movement)
{
    if (assess_spin_wait(history, movement))
        return;
    bool in_known_wait = known_wait_assess(diagnosis, history, movement);
    if (reached_later_collective(history))
        set_working(movement, MOVED_CALLS);
    if (movement->signals)
        return;
    if (never_ran(history))
        *movement = (struct movement){ACTIVITY_STILL};
    else if (stack_has_role(diagnosis, history->last->stack, ROLE_EMULATOR))
        movement->unseen = true;
    else if (in_known_wait || only_waits_for_gil(history))
        movement->activity = ACTIVITY_POLLING;
    else if (is_handed_its_mutex(history))
        set_working(movement, MOVED_WAKE_UPS);
    else if (history->running == history->looks.count)
        spin_assess(diagnosis, history, movement);
    else if (history_is_light(history))
        sleeper_assess(diagnosis, history, movement);
    else if (was_only_interrupted(history))
        *movement = (struct movement){ACTIVITY_POLLING, .ambiguous = true};
    else
        set_working(movement, MOVED_CPU);
}

static struct movement assess_watched(const struct diagnosis *diagnosis, const struct thread *thread)
{
    AUTO_ARENA struct arena scratch = {0};
    struct look_history history = history_read(&scratch, diagnosis, thread);
    struct movement movement = {0};
    assess_history(diagnosis, &history, &movement);
    movement.same_wait = history.same_wait;
    movement.interrupted = history.last != thread_look(thread);
    movement.busy = is_busy(thread);
    bool only_guessed = !(movement.signals & ~(SIGNAL_MASK(MOVED_KERNEL) | SIGNAL_MASK(MOVED_CPU)));
    movement.unseen |= movement.busy && thread_stack(thread)->depth == 0 && only_guessed &&
                       movement.activity != ACTIVITY_POLLING;
    movement.heavy = movement.signals && (history.cpu_time > history.elapsed / HEAVY_CPU_SHARE ||
                                          (thread->looks.count > 2 && thread_mostly_ran(thread)));
    return movement;
}

/* Captures made apart, such as two cores, share no look and say nothing of who is new. */
static bool began_while_watched(const struct diagnosis *diagnosis, const struct process *process)
{
    const struct process *parent = diagnosis_of_process(diagnosis, process)->parent;
    for (size_t i = 1; parent && process->looks.count && i < parent->looks.count; i++) {
        if (parent->looks.items[i].time == process->looks.items[0].time)
            return !process->outside;
    }
    return false;
}

static bool counts_rise(const struct process *process)
{
    VECTOR_EACH (group, &process->groups) {
        if ((*group)->trend == TREND_RISING)
            return true;
    }
    return false;
}

/* What the model of a class did, which is assessed when the first member asks. */
struct class_movement {
    bool known;
    struct movement movement;
};

static struct movement assess_folded(const struct diagnosis *diagnosis, const struct thread *thread,
                                     struct class_movement *classes)
{
    struct class_movement *class = &classes[thread->packed->layout->class->index];
    if (!class->known)
        *class = (struct class_movement){true, assess_watched(diagnosis, thread_model(thread))};
    return class->movement;
}

static struct movement assess_thread(const struct diagnosis *diagnosis, const struct thread *thread,
                                     bool process_is_new, struct class_movement *classes)
{
    const struct process *process = thread->process;
    struct movement movement = {0};
    /* What a target did before it ended says nothing about the others. */
    if (process->exited && diagnosis_of_process(diagnosis, process)->target)
        return movement;
    if (stays_stopped(thread) && thread_is_present(thread))
        return (struct movement){thread->looks.count > 1 ? ACTIVITY_STILL : ACTIVITY_UNKNOWN,
                                 .stopped = true};
    bool watched = process->looks.count > 1;
    bool came_late =
        !thread->folding && watched && thread->looks.items[0].time > process->looks.items[0].time;
    bool came_or_went = came_late || (watched && !thread_is_present(thread));
    if (thread->folding && thread_is_present(thread))
        movement = assess_folded(diagnosis, thread, classes);
    else if (watched && thread->looks.count > 1 && thread_is_present(thread))
        movement = assess_watched(diagnosis, thread);
    if (thread == diagnosis_of_process(diagnosis, process)->first_thread && counts_rise(process))
        set_working(&movement, MOVED_CALLS);
    if (process_is_new || (came_or_went && !process->incomplete))
        set_working(&movement, MOVED_LIFE);
    return movement;
}

static bool was_seen_waiting_for_child(const struct thread *thread)
{
    VECTOR_EACH (look, &thread->looks) {
        if (look->wait.resource.kind == WAIT_CHILD)
            return true;
    }
    return false;
}

static bool may_have_run(const struct thread_diagnosis *facts)
{
    return facts->movement.activity != ACTIVITY_STILL && !facts->helper;
}

/* Children that began and ended between two looks show only in their parent's total. They are put down to
 * the threads that were seen waiting for a child, or to the only one that ran. */
static void credit_children(const struct diagnosis *diagnosis, const struct process *process)
{
    const struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
    int64_t cpu = VECTOR_LAST(&process->looks).children_cpu_time - process->looks.items[0].children_cpu_time;
    size_t runners = 0;
    if (cpu == 0)
        return;
    VECTOR_EACH (thread, &process->threads)
        runners += may_have_run(diagnosis_of_thread(diagnosis, *thread));
    VECTOR_EACH (thread, &process->threads) {
        struct thread_diagnosis *own = diagnosis_of_thread(diagnosis, *thread);
        if (!may_have_run(own) || (runners > 1 && !was_seen_waiting_for_child(*thread)))
            continue;
        set_working(&own->movement, MOVED_LIFE);
        own->movement.heavy |= cpu > facts->watched / HEAVY_CPU_SHARE;
    }
}

void movement_assess(struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena scratch = {0};
    struct class_movement *classes =
        ARENA_NEW(&scratch, struct class_movement, diagnosis->snapshot->classes.count);
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        bool is_new = began_while_watched(diagnosis, *process);
        VECTOR_EACH (thread, &(*process)->threads) {
            if (!thread_is_twin(*thread))
                diagnosis_of_thread(diagnosis, *thread)->movement =
                    assess_thread(diagnosis, *thread, is_new, classes);
        }
        if ((*process)->looks.count > 1)
            credit_children(diagnosis, *process);
    }
    VECTOR_EACH (thread, &diagnosis->threads) {
        const struct thread *model = (*thread)->process->model;
        if (model)
            diagnosis_of_thread(diagnosis, *thread)->movement =
                diagnosis_of_thread(diagnosis, model)->movement;
    }
}

bool thread_moves(const struct diagnosis *diagnosis, const struct thread *thread)
{
    return diagnosis_of_thread(diagnosis, thread)->movement.signals != 0;
}

bool thread_stayed(const struct diagnosis *diagnosis, const struct thread *thread)
{
    enum activity activity = diagnosis_of_thread(diagnosis, thread)->movement.activity;
    return activity != ACTIVITY_UNKNOWN && activity != ACTIVITY_WORKING;
}

bool thread_is_lasting(const struct diagnosis *diagnosis, const struct thread *thread)
{
    return thread_stayed(diagnosis, thread) || process_is_post_mortem(thread->process);
}
