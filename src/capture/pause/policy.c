#include "capture/pause/policy.h"

#include <limits.h>
#include <sys/syscall.h>

#include "attach/lost_argument.h"
#include "attach/pause_effect.h"
#include "base/clock.h"
#include "capture/pause/transfers.h"

/* After a sign of blocking transfers, which tend to come in bursts. */
#define SPARING_TIME SECOND

enum {
    /* In clock ticks of CPU time, as /proc/PID/stat counts it. */
    STRETCH_TICKS = 3,
    LONG_CALL_TICKS = 30, /* without a return to user mode */
    /* A thread that also sleeps may spend one part in so many in the kernel. */
    KERNEL_SHARE_DIVISOR = 4,
    /* Of the stack, one after another, that must find no uncounted transfer. */
    SEARCHES_BEFORE_PAUSE = 8,
    SEARCHES_AFTER_TRANSFER = 64,
    /* To tell polling from one long call. The first one's user time may precede the call, and the kernel's
     * rescaling of the two times can add another tick of it later. */
    STRETCHES_OF_POLLING = 3,
    START_UP_SLEEPS = 2, /* a thread with more has settled into its work */
};

static bool read_usage(const struct probe *probe, struct thread_usage *usage, bool *counts_io)
{
    struct proc_stat stat;
    struct proc_status status;
    if (!probe_stat(probe, &stat) || !proc_read_status(probe->tid, &status))
        return false;
    *usage = (struct thread_usage){.user_ticks = stat.user_ticks,
                                   .kernel_ticks = stat.cpu_ticks - stat.user_ticks,
                                   .sleeps = status.voluntary_switches};
    *counts_io = probe_io(probe, &usage->io_bytes);
    return true;
}

static struct thread_usage usage_since(const struct thread_usage *start, const struct thread_usage *now)
{
    return (struct thread_usage){
        .user_ticks = now->user_ticks - start->user_ticks,
        .kernel_ticks = now->kernel_ticks - start->kernel_ticks,
        .io_bytes = now->io_bytes - start->io_bytes,
        .sleeps = now->sleeps > start->sleeps ? now->sleeps - start->sleeps : 0,
    };
}

/* Without time in user mode no call has returned, and the kernel counts a call's bytes only then. */
static bool is_whole_stretch(const struct thread_usage *used)
{
    return used->user_ticks > 0 && used->user_ticks + used->kernel_ticks >= STRETCH_TICKS;
}

/* By the counters alone, of a whole stretch in which they show no bytes. */
static enum conduct judge_stretch(const struct thread_usage *used, bool counts_io)
{
    bool much = KERNEL_SHARE_DIVISOR * used->kernel_ticks > used->user_ticks + used->kernel_ticks;
    if (!much)
        return CONDUCT_COMPUTES;
    return used->sleeps || !counts_io ? CONDUCT_IN_KERNEL : CONDUCT_POLLS;
}

/* The thread may have entered one long call since the last whole stretch. */
static enum conduct judge_unfinished(enum conduct before, const struct thread_usage *used)
{
    if (used->kernel_ticks >= LONG_CALL_TICKS)
        return CONDUCT_IN_KERNEL;
    return before == CONDUCT_COMPUTES && used->kernel_ticks > used->user_ticks ? CONDUCT_UNKNOWN : before;
}

static bool is_harmless(enum conduct conduct)
{
    return conduct == CONDUCT_COMPUTES || conduct == CONDUCT_POLLS;
}

static void spare(struct pause_history *history, int64_t until)
{
    if (until > history->spared_until)
        history->spared_until = until;
}

/* A thread that runs little need not be watched for a whole stretch if its whole life shows no risk. */
static bool has_spotless_life(const struct thread_usage *life)
{
    return !life->kernel_ticks && !life->io_bytes && (life->user_ticks > 0 || life->sleeps > START_UP_SLEEPS);
}

/* By the counters alone. True if the conduct is a new judgement, of a thread that may have made calls. */
static bool judge(struct pause_history *history, const struct thread_usage *now, bool counts_io)
{
    struct thread_usage used = usage_since(&history->stretch_start, now);
    if (used.io_bytes > PIPE_BUF && used.sleeps)
        spare(history, clock_monotonic() + SPARING_TIME);
    if (used.io_bytes || is_whole_stretch(&used)) {
        enum conduct conduct = used.io_bytes ? CONDUCT_MOVES_BYTES : judge_stretch(&used, counts_io);
        history->alike_stretches = conduct == history->by_counters ? history->alike_stretches + 1 : 1;
        history->by_counters = conduct;
        history->stretch_start = *now;
        return used.kernel_ticks || used.sleeps;
    }
    bool spotless = history->by_counters == CONDUCT_UNKNOWN && has_spotless_life(now);
    history->by_counters = spotless ? CONDUCT_COMPUTES : judge_unfinished(history->by_counters, &used);
    return spotless;
}

/* A search is one sample, since the thread's other calls overwrite the same part of its stack. Another tells
 * more only once the thread has run on. */
static void search_stack(struct pause_history *history, struct probe *probe, const struct target *target,
                         struct address_space *space)
{
    struct task_counters counters;
    if (!probe_counters(probe, &counters) || counters.cpu_time == history->searched_at)
        return;
    history->searched_at = counters.cpu_time;
    struct stack_transfers transfers = stack_transfers_find(target, space, probe);
    bool found = transfers.stack_found ? transfers.uncounted : history->by_counters == CONDUCT_POLLS;
    history->shows_counted_transfer = transfers.counted;
    history->clean_searches = found ? 0 : history->clean_searches + 1;
    history->has_transferred |= found;
}

static bool owes_searches(const struct pause_history *history)
{
    if (history->has_transferred)
        return history->clean_searches < SEARCHES_AFTER_TRANSFER;
    return history->entered_kernel && history->clean_searches < SEARCHES_BEFORE_PAUSE;
}

/* Of a thread that the counters find harmless. One judged by its life alone has had no stretch. */
static bool has_left_its_calls(const struct pause_history *history)
{
    return history->alike_stretches >= (history->by_counters == CONDUCT_POLLS ? STRETCHES_OF_POLLING : 1);
}

/* Above such a frame the pause's own EINTR could not be told from a signal's, and would have to stay. A
 * thread that has stopped sleeping has left the loop around that call. */
static void look_for_old_signal(struct pause_history *history, const struct thread_usage *now,
                                const struct probe *probe, const struct target *target)
{
    struct thread_usage used = usage_since(&history->stretch_start, now);
    if (!history->begun || used.sleeps)
        history->has_old_signal = stack_has_interrupted_call(target, probe);
    else if (is_whole_stretch(&used))
        history->has_old_signal = false;
}

void pause_history_update(struct pause_history *history, struct probe *probe, const struct target *target,
                          struct address_space *space)
{
    struct thread_usage now;
    bool counts_io;
    if (!read_usage(probe, &now, &counts_io))
        return;
    if (STOP_HIDES_CALL)
        look_for_old_signal(history, &now, probe, target);
    if (!history->begun)
        history->stretch_start = now;
    history->begun = true;
    history->latest = now;
    history->entered_kernel |= now.kernel_ticks != history->stretch_start.kernel_ticks;
    bool made_calls = judge(history, &now, counts_io), harmless = is_harmless(history->by_counters);
    bool may_be_in_call = harmless && !has_left_its_calls(history);
    if ((harmless || history->by_counters == CONDUCT_UNKNOWN) &&
        (made_calls || may_be_in_call || owes_searches(history)))
        search_stack(history, probe, target, space);
    history->conduct = history->by_counters;
    if (harmless && owes_searches(history))
        history->conduct = history->has_transferred ? CONDUCT_IN_KERNEL : CONDUCT_UNKNOWN;
    else if (may_be_in_call && history->shows_counted_transfer)
        history->conduct = CONDUCT_UNKNOWN;
}

void pause_history_note_sleep(struct pause_history *history, const struct target *target,
                              const struct task *task, const char *kernel_function)
{
    /* A plain read returns what there is anyway. */
    if (task->state != 'S' || !task->call.active || task->call.number == SYS_read ||
        !call_fails_when_paused(task->call.number))
        return;
    enum pause_effect effect = pause_effect_on(target, task, kernel_function);
    if (effect == PAUSE_HARMFUL ||
        (STOP_HIDES_CALL && effect == PAUSE_REPAIRABLE && !lost_argument_is_in_code(target, task)))
        spare(history, clock_monotonic() + SPARING_TIME);
}

void pause_history_note_pause(struct pause_history *history, const struct pause *pause)
{
    history->stretch_start.sleeps += pause->outcome == PAUSE_TAKEN;
    /* A call that is run again after every pause might never end. */
    if (pause->outcome == PAUSE_UNHEEDED || pause->repeated_transfer)
        spare(history, INT64_MAX);
}

bool pause_is_allowed(const struct pause_history *history, bool forced)
{
    return clock_monotonic() >= history->spared_until && !history->has_old_signal &&
           (forced || is_harmless(history->conduct));
}

bool pause_is_still_allowed(const struct pause_history *history, struct probe *probe, bool forced)
{
    struct task_position position;
    uint64_t io_bytes;
    bool moved = !forced && probe_io(probe, &io_bytes) && io_bytes != history->stretch_start.io_bytes;
    return !moved && probe_position(probe, &position) && position.running;
}

void pause_warn_of_forcing(struct snapshot *snapshot, const char *option)
{
    snapshot_warn(snapshot,
                  "%s also pauses threads that are in the kernel: a large read or write can return a short "
                  "count, and a timeout can start again",
                  option);
}
