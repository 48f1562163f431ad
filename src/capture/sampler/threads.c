/* Finds out who has run since the last tick, and tallies each thread's time.
 *
 * A process's CPU clock is the sum of its threads' counters. So threads that have been quiet for a while are
 * read only when the clock has gained more than the recently active ones account for.
 */
#include <sys/param.h>

#include "base/clock.h"
#include "capture/sampler/parts.h"

#define LIVELY_TIME (200 * MILLISECOND)
#define LONGEST_UNGLIMPSED (2 * SECOND)

enum {
    /* In periods: running time that may wait for the thread's first stack, and the slack of a perf event. */
    HELD_BACK_LIMIT = 16,
    UNSAMPLED_SLACK = 3,
    THOROUGH_TICKS = 50,
};

static void add_tally(const struct sampler *sampler, const struct sampled_process *process,
                      const struct sampled_thread *thread, struct profile_tally tally)
{
    tally.command = process->stat.name;
    tally.thread =
        thread->python_name[0] && thread->task.tid != process->pid ? thread->python_name : thread->task.name;
    tally.pid = process->lasting ? process->pid : 0;
    tally.tid = thread->lasting ? thread->task.tid : 0;
    tally.last_active = tally.woke ? sampler->now : tally.spot.running ? thread->last_ran : 0;
    if (tally.time > 0 || tally.cpu_time > 0 || tally.woke)
        profile_add_tally(sampler->snapshot, &tally);
}

static void tally_sleep(const struct sampler *sampler, const struct sampled_process *process,
                        struct sampled_thread *thread, bool woke)
{
    if (thread->asleep && thread->selected && sampler->request->mode == PROFILE_WALL)
        add_tally(sampler, process, thread,
                  (struct profile_tally){.spot = thread->spot, .time = thread->sleep_time, .woke = woke});
    thread->sleep_time = 0;
}

static int64_t part_of(int64_t amount, int64_t part, int64_t whole)
{
    return whole > 0 ? (int64_t)((double)amount * (double)part / (double)whole) : 0;
}

static struct profile_spot stackless(const char *reason)
{
    return (struct profile_spot){.running = true, .wait = WAIT_NONE, .object = reason};
}

/* Without privilege perf is silent inside the kernel. That time must not go to the code around it. */
static int64_t take_kernel_time(const struct sampler *sampler, struct sampled_thread *thread)
{
    int64_t slack = UNSAMPLED_SLACK * sampler->interval, silent = thread->unsampled_cpu_time - slack;
    thread->unsampled_cpu_time = MAX(MIN(thread->unsampled_cpu_time, slack), -slack);
    if (silent <= 0 || !thread->perf.user_only)
        return 0;
    int64_t sampled = (int64_t)thread->samples.count * thread->perf_period;
    return part_of(thread->run_time, silent, silent + sampled);
}

/* Takes that much of `unshared` running time, and the same part of the thread's CPU time. */
static void tally_stackless(const struct sampler *sampler, const struct sampled_process *process,
                            struct sampled_thread *thread, const char *reason, int64_t time, int64_t unshared)
{
    int64_t cpu_time = part_of(thread->cpu_time, time, unshared);
    add_tally(sampler, process, thread,
              (struct profile_tally){.spot = stackless(reason), .time = time, .cpu_time = cpu_time});
    thread->cpu_time -= cpu_time;
}

static void tally_spared(const struct sampler *sampler, const struct sampled_process *process,
                         struct sampled_thread *thread)
{
    if (!thread->spared_time)
        return;
    int64_t outside = part_of(thread->spared_time, (int64_t)thread->spared_user_ticks,
                              (int64_t)(thread->spared_user_ticks + thread->spared_kernel_ticks));
    tally_stackless(sampler, process, thread, "in the kernel", thread->spared_time - outside,
                    thread->spared_time + thread->run_time);
    tally_stackless(sampler, process, thread, "running, not paused during transfers", outside,
                    outside + thread->run_time);
    snapshot_warn(
        sampler->snapshot,
        "threads are not paused while they read, write or work in the kernel, since that could cut a "
        "transfer short. Their time counts as the kernel's as far as it is spent there, and has no stacks");
    thread->spared_time = 0;
}

void thread_tally_yielding(const struct sampler *sampler, const struct sampled_process *process,
                           struct sampled_thread *thread)
{
    struct yielding *yielding = &thread->yielding;
    if (!yielding->spot.stack)
        return;
    add_tally(sampler, process, thread,
              (struct profile_tally){.spot = yielding->spot, .time = yielding->time});
    yielding->time = 0;
}

static void tally_samples(const struct sampler *sampler, const struct sampled_process *process,
                          struct sampled_thread *thread, int64_t time)
{
    int64_t weights = 0;
    VECTOR_EACH (sample, &thread->samples)
        weights += sample->cpu_weight;
    VECTOR_EACH (sample, &thread->samples) {
        add_tally(sampler, process, thread,
                  (struct profile_tally){.spot = sample->spot,
                                         .time = time / (int64_t)thread->samples.count,
                                         .cpu_time = part_of(thread->cpu_time, sample->cpu_weight, weights)});
        thread->last_sample = sample->spot;
    }
    thread->cpu_time = weights ? 0 : thread->cpu_time;
}

static void tally_running(const struct sampler *sampler, const struct sampled_process *process,
                          struct sampled_thread *thread, bool final)
{
    thread_tally_yielding(sampler, process, thread);
    if (final || thread->yielding.time > LONGEST_UNGLIMPSED) {
        add_tally(sampler, process, thread,
                  (struct profile_tally){.spot = stackless(SPOT_NOT_SAMPLED), .time = thread->yielding.time});
        thread->yielding.time = 0;
    }
    int64_t in_kernel = take_kernel_time(sampler, thread), time = thread->run_time - in_kernel;
    tally_stackless(sampler, process, thread, "in the kernel", in_kernel, thread->run_time);
    tally_samples(sampler, process, thread, time);
    bool brief = time < HELD_BACK_LIMIT * sampler->interval;
    bool sampled = thread->samples.count > 0;
    thread->run_time = !sampled && brief && !final ? time : 0;
    thread->samples.count = 0;
    if (sampled || thread->run_time || (!time && !final))
        return;
    struct profile_spot spot = stackless(SPOT_NOT_SAMPLED);
    /* A thread that perf watches gives no sample only if it has had little of the processor. */
    bool recalled = (brief || thread->perf.ring) && thread->last_sample.stack;
    add_tally(sampler, process, thread,
              (struct profile_tally){
                  .spot = recalled ? thread->last_sample : spot, .time = time, .cpu_time = thread->cpu_time});
    thread->cpu_time = 0;
}

void threads_tally(struct sampler *sampler, struct sampled_process *process, bool final)
{
    VECTOR_EACH (each, &process->threads) {
        struct sampled_thread *thread = *each;
        thread->lasting = true;
        if (sampler->now - thread->last_ran < SECOND)
            thread_read_name(sampler, process, thread);
        tally_sleep(sampler, process, thread, false);
        tally_spared(sampler, process, thread);
        tally_running(sampler, process, thread, final);
    }
}

void threads_prune(struct sampler *sampler, struct sampled_process *process)
{
    size_t kept = 0;
    VECTOR_EACH (each, &process->threads) {
        struct sampled_thread *thread = *each;
        if (!thread->gone) {
            process->threads.items[kept++] = thread;
            continue;
        }
        tally_sleep(sampler, process, thread, false);
        tally_spared(sampler, process, thread);
        tally_running(sampler, process, thread, true);
        process->cpu_time_of_gone += thread->counters.cpu_time;
        perf_sampler_close(&thread->perf);
        perf_sampler_close(&thread->yielding.glimpse);
        probe_release(&thread->probe);
        free(thread->samples.items);
        free(thread);
    }
    process->lost_thread = kept < process->threads.count;
    process->threads.count = kept;
}

static void add_thread(struct sampler_visit *visit, pid_t tid)
{
    struct sampled_process *process = visit->process;
    struct sampled_thread *thread = memory_allocate(sizeof *thread);
    thread->task.tid = tid;
    thread->born = visit->sampler->tick_count;
    thread->last_ran = visit->sampler->now;
    thread->perf.descriptor = thread->yielding.glimpse.descriptor = -1;
    probe_init(&thread->probe, &process->folder, tid);
    thread->task.inner_tid = probe_inner_tid(&thread->probe, process->nested);
    thread->gone = !probe_counters(&thread->probe, &thread->counters);
    thread->cpu_time_at_sample = thread->counters.cpu_time;
    /* Those that were there from the start are not many, however soon they end. */
    thread->lasting = process->lasting && (thread->born == 1 || tid == process->pid);
    thread_read_name(visit->sampler, process, thread);
    VECTOR_PUSH(NULL, &process->threads, thread);
}

static void add_new_threads(struct sampler_visit *visit)
{
    struct sampled_process *process = visit->process;
    if (task_folder_count(&process->folder) == process->threads.count)
        return;
    id_vector known = {0};
    VECTOR_EACH (thread, &process->threads)
        VECTOR_PUSH(&visit->arena, &known, (*thread)->task.tid);
    id_vector tids = task_folder_list_new(&process->folder, &known, &visit->arena);
    VECTOR_EACH (tid, &tids)
        add_thread(visit, *tid);
}

/* A stack that changed while it was copied will do if it still unwinds to its end. Dropping every such sample
 * would hide the shortest waits. */
static void sight_sleeper(struct sampler_visit *visit, struct sampled_thread *thread,
                          const char *kernel_function)
{
    struct sampler *sampler = visit->sampler;
    struct task task = thread->task;
    visit_step(visit, "reading the stacks");
    bool steady = probe_copy_stack(&thread->probe, &thread->counters, &visit->process->live.target, &task,
                                   sampler->round->stack_buffer);
    struct thread_sighting *sighting = visit_unwind(visit, thread, &task);
    sighting->kernel_function = arena_copy_string(&visit->arena, kernel_function);
    sampler->totals->unwound_sleepers++;
    if (!steady && !sighting->machine.complete) {
        sighting->machine = (struct machine_stack){0};
        sampler->totals->lost_samples++;
    }
}

static void read_sleeper(struct sampler_visit *visit, struct sampled_thread *thread,
                         const struct task_position *position)
{
    struct proc_stat stat;
    char kernel_function[48];
    thread->gone = !probe_stat(&thread->probe, &stat);
    if (thread->gone)
        return;
    /* It may have woken since, but it was asleep at the tick. */
    thread->task.state = (char)(stat.state == 'R' ? 'S' : stat.state);
    thread->asleep = true;
    thread->spot = (struct profile_spot){0};
    if (stat.state == 'Z' || stat.flags & TASK_EXITING) {
        thread->task.state = 'Z';
        thread->selected = false;
        process_is_unchanged(visit->process);
        visit->process->live.target.reader_tid = process_choose_reader(visit->process);
        return;
    }
    task_set_position(&thread->task, position);
    probe_kernel_function(&thread->probe, kernel_function, sizeof kernel_function);
    if (sampler_may_pause(visit->sampler))
        pause_history_note_sleep(&thread->pause_history, &visit->process->live.target, &thread->task,
                                 kernel_function);
    if (visit->sampler->request->mode == PROFILE_WALL)
        sight_sleeper(visit, thread, kernel_function);
}

/* Returns the CPU time that it has gained. */
static int64_t observe(struct sampler_visit *visit, struct sampled_thread *thread)
{
    struct sampler *sampler = visit->sampler;
    struct task_counters before = thread->counters;
    struct task_position position;
    thread->gone = !probe_counters(&thread->probe, &thread->counters);
    bool ran = !task_counters_equal(&before, &thread->counters);
    if (thread->gone || (thread->asleep && !ran))
        return 0;
    int64_t gained = thread->counters.cpu_time - before.cpu_time;
    tally_sleep(sampler, visit->process, thread, true);
    thread->asleep = thread->running = false;
    if (ran)
        thread->last_ran = sampler->now;
    if (!thread->selected || !probe_position(&thread->probe, &position))
        return gained;
    if (ran || position.running)
        sampler->last_activity = thread->last_ran = sampler->now;
    thread->running = position.running;
    thread_note_turns(sampler, thread, &before);
    thread->cpu_time += gained;
    thread->last_run_time = sampler->request->mode == PROFILE_CPU ? gained : 0;
    thread->run_time += thread->last_run_time;
    thread->unsampled_cpu_time += thread->perf.ring ? gained : 0;
    if (!position.running)
        read_sleeper(visit, thread, &position);
    return gained;
}

static bool is_lively(const struct sampler_visit *visit, const struct sampled_thread *thread)
{
    const struct sampler *sampler = visit->sampler;
    /* Without schedstat the counters are too coarse to add up. */
    return sampler->now - thread->last_ran < MAX(LIVELY_TIME, 2 * sampler->interval) ||
           (thread->selected && !thread->asleep) || !visit->process->folder.has_schedstat;
}

/* The process's CPU clock is read before the threads' counters, so a race can only delay noticing that a
 * thread ran until the next tick. CPU time that no thread accounts for was used by threads that have ended.
 */
static void observe_all(struct sampler_visit *visit)
{
    struct sampled_process *process = visit->process;
    VECTOR(struct sampled_thread *) quiet = {0};
    int64_t unexplained = process->cpu_time - process->cpu_time_of_gone;
    VECTOR_EACH (thread, &process->threads) {
        if (is_lively(visit, *thread))
            observe(visit, *thread);
        else
            VECTOR_PUSH(&visit->arena, &quiet, *thread);
        unexplained -= (*thread)->counters.cpu_time;
    }
    /* Busy threads gain CPU time between the clock's reading and theirs. That can cancel out a quiet thread's
     * short run, so every so often all threads are read. */
    bool thorough = visit->sampler->tick_count % THOROUGH_TICKS == 0 && process->ran_since_review;
    for (size_t i = 0; i < quiet.count && (unexplained > 0 || thorough); i++)
        unexplained -= observe(visit, quiet.items[i]);
    process->cpu_time_of_gone += MAX(unexplained, 0);
}

/* True if it has gained any. */
static bool read_cpu_time(struct sampled_process *process)
{
    struct timespec used;
    int64_t before = process->cpu_time;
    if (clock_gettime(process->clock, &used) == 0)
        process->cpu_time = used.tv_sec * SECOND + used.tv_nsec;
    else
        process->ended = true;
    return process->cpu_time != before;
}

void threads_observe(struct sampler_visit *visit, int64_t elapsed)
{
    struct sampled_process *process = visit->process;
    round_step(visit->sampler->round, process->pid, DEPTH_NOTHING, "reading the threads");
    bool ran = read_cpu_time(process);
    process->ran_since_review |= ran;
    /* Reading /proc/PID/stat is slow with many threads, and an exec or an exit leaves only one. */
    bool in_doubt = (ran || process->lost_thread) && process->threads.count <= 1;
    if (process->ended || (in_doubt && !process_is_unchanged(process)))
        return;
    if (process_is_launching(visit->sampler, process))
        return;
    add_new_threads(visit);
    threads_follow_names(visit);
    observe_all(visit);
    visit_describe(visit);
    VECTOR_EACH (each, &process->threads) {
        struct sampled_thread *thread = *each;
        if (thread->gone || !thread->selected || visit->sampler->request->mode != PROFILE_WALL)
            continue;
        thread->sleep_time += thread->asleep ? elapsed : 0;
        thread->yielding.time += thread_is_yielding(thread) ? elapsed : 0;
        thread->last_run_time = thread->running && !thread_is_yielding(thread) ? elapsed : 0;
        thread->run_time += thread->last_run_time;
    }
}
