/* Decides which threads to pause, and takes the pauses out of their counters afterwards. */
#include <sys/syscall.h>

#include "attach/pause_effect.h"
#include "attach/tracer.h"
#include "base/clock.h"
#include "capture/look/lookalikes.h"

/* For paused sleepers to get a processor and go back to sleep. No proof can include one that has not. */
#define SETTLE_PATIENCE (500 * MILLISECOND)
/* More CPU time than restarting a call takes: something other than the pause has woken the thread. */
#define RESTART_CPU_TIME (2 * MILLISECOND)

enum {
    BATCH_LIMIT = 128 /* bounds the copied stacks that are held at once */
};

struct batch {
    struct look_subject *subject;
    const struct round *round;
    struct pause *pauses;
    size_t count;
    VECTOR(struct live_thread *) unsettled;
};

static bool has_all_registers(const struct task *task)
{
    return task->registers.known == ALL_REGISTERS;
}

bool subject_may_be_paused(const struct look_subject *subject, const struct round *round)
{
    return round->request->pause != PAUSE_NEVER && subject->root && !subject->frozen &&
           !subject->status.tracer;
}

bool thread_may_be_paused(const struct live_thread *thread, const struct round *round)
{
    return pause_is_allowed(&thread->pause_history, round->request->pause == PAUSE_ALWAYS);
}

static bool needs_pause(const struct live_thread *thread, const struct round *round)
{
    enum pause_policy policy = round->request->pause;
    if (thread->paused || thread->unstoppable)
        return false;
    if (thread->phase == THREAD_ASLEEP)
        return !has_all_registers(&thread->task) &&
               (thread->machine.wants_registers || task_call_is_hidden(&thread->task) ||
                policy == PAUSE_ALWAYS);
    if (!thread_may_be_paused(thread, round))
        return false;
    /* perf cannot see the vector registers, where a loop that looks like a spin may be doing its work. One
     * long system call looks like a spin too, and a pause could cut it short. */
    if (thread->phase == THREAD_SAMPLED)
        return policy == PAUSE_ALWAYS ||
               (history_suggests_spin(&thread->history) && !thread->history.in_kernel);
    return thread->phase == THREAD_MOVING;
}

/* A running thread that has since gone into a call is left alone, and so is a sleeper that has left its own.
 */
static bool may_pause(const struct pause *pause, void *context)
{
    const struct batch *batch = context;
    struct live_thread *thread = pause->owner;
    struct task_position now;
    bool forced = batch->round->request->pause == PAUSE_ALWAYS;
    if (thread->phase != THREAD_ASLEEP)
        return clock_monotonic() < batch->subject->running_pauses_end &&
               pause_is_still_allowed(&thread->pause_history, &thread->probe, forced);
    enum pause_effect accepted = forced ? PAUSE_REPAIRABLE : PAUSE_HARMLESS;
    return pause_effect_on(&batch->subject->live.target, &thread->task, thread->kernel_function) <=
               accepted &&
           probe_position(&thread->probe, &now) && task_is_at(&thread->task, &now);
}

static bool stopped_where_it_slept(const struct live_thread *thread, const struct task *stopped)
{
    struct task_position position = {
        .call = stopped->call,
        .stack_pointer = stopped->registers.value[REGISTER_STACK_POINTER],
        .pc = stopped->registers.value[REGISTER_PC],
    };
    return thread->phase == THREAD_ASLEEP && task_is_at(&thread->task, &position);
}

void thread_take_pause(struct live_thread *thread, const struct pause *pause)
{
    thread->paused = true;
    if (task_call_is_hidden(&thread->task) && pause->was_blocked)
        thread->task.call = pause->task.call;
    thread->task.registers = pause->task.registers;
    thread->task.thread_pointer = pause->task.thread_pointer;
    thread->task.stack = pause->task.stack;
    thread->vector_digest = pause->vector_digest;
}

static void use_pause(struct batch *batch, const struct pause *pause)
{
    struct live_thread *thread = pause->owner;
    bool sleeper = stopped_where_it_slept(thread, &pause->task);
    thread_take_pause(thread, pause);
    thread->history.sleep_count++;
    if (sleeper)
        VECTOR_PUSH(batch->round->scratch, &batch->unsettled, thread);
    else
        thread_mark_running(thread);
    thread_unwind(batch->subject, thread, sleeper ? THREAD_ASLEEP : THREAD_SAMPLED, batch->round);
    if (!sleeper) {
        thread->counters.switches++;
        thread->of_pauses.switches++;
    }
}

static void run_batch(struct batch *batch)
{
    if (batch->count == 0)
        return;
    AUTO_ARENA struct arena stacks = {0};
    struct look_subject *subject = batch->subject;
    round_step(batch->round, subject->pid, DEPTH_CALLS, "pausing the threads");
    tracer_run(&(struct tracer_job){
        .target = &subject->live.target,
        .pauses = batch->pauses,
        .count = batch->count,
        .may_pause = may_pause,
        .context = batch,
        .deadline = batch->round->request->hurry_at,
        .arena = &stacks,
    });
    round_step(batch->round, subject->pid, DEPTH_CALLS, "reading the stacks");
    for (const struct pause *pause = batch->pauses; pause < batch->pauses + batch->count; pause++) {
        struct live_thread *thread = pause->owner;
        pause_history_note_pause(&thread->pause_history, pause);
        thread->unstoppable |= pause->outcome == PAUSE_UNHEEDED;
        if (pause->outcome == PAUSE_TAKEN)
            use_pause(batch, pause);
    }
    batch->count = 0;
}

/* A virtual machine can charge a thread for time in which its processor did not run. So however long a
 * restart seems to take, it is awaited if the wait is for a futex that has not changed, with no timeout. */
static bool may_be_restarting(const struct batch *batch, const struct live_thread *thread, int64_t cpu_time)
{
    const struct task *task = &thread->task;
    return cpu_time - thread->counters.cpu_time < RESTART_CPU_TIME ||
           (task->call.number == SYS_futex && !task->call.arguments[3] &&
            pause_effect_on(&batch->subject->live.target, task, "") == PAUSE_HARMLESS);
}

/* False while it is still on its way back to sleep. */
static bool settle(const struct batch *batch, struct live_thread *thread)
{
    struct task_counters counters;
    struct task_position position;
    bool read = probe_counters(&thread->probe, &counters) && probe_position(&thread->probe, &position);
    if (read && task_is_at(&thread->task, &position)) {
        /* The counters may have been read while it still ran. */
        if (!probe_has_not_run(&thread->probe, &counters))
            return false;
        thread->of_pauses.cpu_time += counters.cpu_time - thread->counters.cpu_time;
        thread->of_pauses.switches += counters.switches - thread->counters.switches;
        thread->counters = counters;
        return true;
    }
    if (read && position.running && may_be_restarting(batch, thread, counters.cpu_time))
        return false;
    thread->phase = THREAD_SAMPLED;
    return true;
}

static void settle_all(struct batch *batch)
{
    int64_t deadline = clock_monotonic() + SETTLE_PATIENCE;
    for (;; clock_sleep(MILLISECOND / 10)) {
        size_t left = 0;
        VECTOR_EACH (thread, &batch->unsettled)
            if (!settle(batch, *thread))
                batch->unsettled.items[left++] = *thread;
        batch->unsettled.count = left;
        if (left == 0 || clock_monotonic() > deadline || round_is_late(batch->round))
            return;
    }
}

/* The next look begins with the threads that this one had no time to pause. */
static void pass_the_turn(struct look_subject *subject, const struct round *round)
{
    size_t count = subject->threads.count;
    for (size_t i = 0;
         i < count && !needs_pause(subject->threads.items[subject->first_to_pause % count], round); i++)
        subject->first_to_pause++;
}

static void add_to_batch(struct batch *batch, struct live_thread *thread)
{
    if (!batch->pauses)
        batch->pauses = ARENA_NEW(batch->round->scratch, struct pause, BATCH_LIMIT);
    batch->pauses[batch->count++] = (struct pause){
        .task.tid = thread->task.tid,
        .owner = thread,
        .asleep = thread->phase == THREAD_ASLEEP ? &thread->task : NULL,
        .wants_vector_digest = thread->phase != THREAD_ASLEEP,
    };
    if (batch->count == BATCH_LIMIT)
        run_batch(batch);
}

void threads_pause(struct look_subject *subject, const struct round *round)
{
    struct batch batch = {.subject = subject, .round = round};
    struct lookalikes lookalikes = {round->scratch};
    bool forced = round->request->pause == PAUSE_ALWAYS;
    size_t count = subject->threads.count, first = subject->first_to_pause;
    for (size_t i = 0; i < count; i++) {
        struct live_thread *thread = subject->threads.items[(first + i) % count];
        if (needs_pause(thread, round) && (forced || !lookalikes_put_off(&lookalikes, thread)))
            add_to_batch(&batch, thread);
    }
    run_batch(&batch);
    lookalikes_confirm(&lookalikes);
    VECTOR_EACH (lookalike, &lookalikes.waiting)
        if (needs_pause(lookalike->thread, round))
            add_to_batch(&batch, lookalike->thread);
    run_batch(&batch);
    settle_all(&batch);
    if (clock_monotonic() > subject->running_pauses_end)
        pass_the_turn(subject, round);
}
