#include "analyze/progress/sleeper.h"

#include "analyze/handlers.h"
#include "analyze/roles.h"
#include "analyze/thresholds.h"

bool history_is_light(const struct look_history *history)
{
    int64_t cpu = history->cpu_time;
    return cpu < history->elapsed / NEGLIGIBLE_CPU_SHARE ||
           (cpu < history->elapsed / MOST_CPU_SHARE_OF_POLLING && history->wake_ups &&
            (uint64_t)cpu / history->wake_ups < POLL_COST);
}

static bool is_on_sockets(enum wait_kind kind)
{
    return kind == WAIT_SOCKET_READ || kind == WAIT_SOCKET_WRITE || kind == WAIT_ACCEPT || kind == WAIT_POLL;
}

/* A Unix socket gives a writer only the length of its queue, and a poll may have other descriptors too. */
static bool counts_every_byte(const struct look_history *history)
{
    const struct resource *resource = &history->last->wait.resource;
    bool polls_one =
        resource->kind == WAIT_POLL && attributes_have(&resource->attributes, ATTRIBUTE_AWAITS_REPLY);
    return history->counts_traffic && (resource->kind == WAIT_SOCKET_READ || polls_one);
}

/* Unix sockets count no bytes, so being woken is all that they show. But signals wake a thread too. */
static void count_wake_ups(const struct look_history *history, struct movement *movement)
{
    enum wait_kind kind = history->last->wait.resource.kind;
    if (!is_on_sockets(kind) || counts_every_byte(history))
        return;
    if (process_handles_ticks(history->thread->process))
        movement->ambiguous = true;
    else
        movement->signals |= SIGNAL_MASK(MOVED_WAKE_UPS);
}

/* Around a wait that moves no data, the bytes may be a profiler's handler's or, in an old snapshot, another
 * thread's. */
static bool io_is_own_work(const struct look_history *history)
{
    const struct process *process = history->thread->process;
    enum wait_kind kind = history->last->wait.resource.kind;
    bool socket_was_silent = counts_every_byte(history) && !history->had_traffic;
    return (process->counts_thread_io && !process_handles_ticks(process)) ||
           (wait_kind_has(kind, TRAIT_TRANSFER) && !socket_was_silent);
}

/* An endless wait that is woken and changes nothing was only interrupted by a signal. */
static void assess_endless_wait(const struct look_history *history, struct movement *movement)
{
    if (!history->same_wait || !history->same_stack || !history->same_state)
        movement->signals |= SIGNAL_MASK(MOVED_STATE);
    if (history->io_bytes && io_is_own_work(history))
        movement->signals |= SIGNAL_MASK(MOVED_IO);
    if (!movement->signals)
        count_wake_ups(history, movement);
    movement->activity = movement->signals ? ACTIVITY_WORKING : ACTIVITY_POLLING;
}

/* How many of its timeouts can have run out while it was watched, or more. */
static uint64_t count_timeouts(const struct look_history *history)
{
    int64_t shortest = INT64_MAX;
    VECTOR_EACH (look, &history->looks) {
        int64_t timeout = (*look)->wait.timeout;
        shortest = timeout > 0 && timeout < shortest ? timeout : shortest;
    }
    return shortest == INT64_MAX ? history->wake_ups : (uint64_t)(history->elapsed / shortest);
}

/* Java, Ruby and many loops sleep by a timed wait for something that is not meant to come. Their state
 * changes whether they work or only renew a deadline. And no counter shows a few datagrams. */
static bool may_be_paced(const struct diagnosis *diagnosis, const struct look_history *history)
{
    enum wait_kind kind = history->last->wait.resource.kind;
    if (wait_kind_has(kind, TRAIT_RESULT) || history->counts_traffic)
        return false;
    return !history->same_state || stack_has_role(diagnosis, history->last->stack, ROLE_UNREAD_RUNTIME) ||
           (is_on_sockets(kind) && history->wake_ups > count_timeouts(history) + 1);
}

/* A native library that sleeps under the user's call is backing off, as SQLite does on a locked database. */
static bool library_backs_off(const struct diagnosis *diagnosis, const struct look_history *history)
{
    const struct stack *stack = history->last->stack;
    size_t sleeper = stack_next_without(diagnosis, stack, 0, ROLE_PLUMBING);
    return sleeper != NO_FRAME && stack->frames[sleeper]->language == LANGUAGE_NATIVE &&
           frame_has_role(diagnosis, stack->frames[sleeper], ROLE_LIBRARY) &&
           stack_next_without(diagnosis, stack, sleeper, ROLE_NOT_USERS) != NO_FRAME &&
           history->last->caller_digest && history->same_caller_state;
}

/* A deadline differs from call to call, so only a plain sleep's state tells whether its loop moves on. */
static void compare_states(const struct diagnosis *diagnosis, const struct look_history *history,
                           struct movement *movement)
{
    const struct resource *resource = &history->last->wait.resource;
    bool elsewhere = history->timed == history->looks.count && !history->same_stack;
    bool sleeps =
        resource->kind == WAIT_SLEEP || attributes_have(&resource->attributes, ATTRIBUTE_BETWEEN_POLLS);
    bool stepped = sleeps && !history->same_state;
    if (elsewhere || (stepped && !library_backs_off(diagnosis, history)))
        movement->signals |= SIGNAL_MASK(MOVED_STATE);
    else if (stepped || attributes_have(&resource->attributes, ATTRIBUTE_EVENT_LOOP) ||
             may_be_paced(diagnosis, history))
        movement->ambiguous = true;
}

/* While the sockets of a transfer are silent, what its thread writes is only a progress meter. */
static bool awaits_silent_peer(const struct diagnosis *diagnosis, const struct look_history *history)
{
    return history->counts_traffic && !history->had_traffic && history->same_stack &&
           stack_has_role(diagnosis, history->last->stack, ROLE_RESULT_WAIT);
}

static void assess_timed_wait(const struct diagnosis *diagnosis, const struct look_history *history,
                              struct movement *movement)
{
    enum wait_kind kind = history->last->wait.resource.kind;
    if (!movement->signals && history->wake_ups / EXCESS_WAKE_UPS > count_timeouts(history))
        count_wake_ups(history, movement);
    bool gets_events = movement->signals != 0;
    if (kind != WAIT_CHILD && !wait_kind_has(kind, TRAIT_LOCK)) {
        compare_states(diagnosis, history, movement);
        movement->signals |=
            history->io_bytes && !awaits_silent_peer(diagnosis, history) ? SIGNAL_MASK(MOVED_IO) : 0;
    }
    movement->activity = gets_events         ? ACTIVITY_WORKING
                         : movement->signals ? ACTIVITY_TICKING
                                             : ACTIVITY_POLLING;
}

void sleeper_assess(const struct diagnosis *diagnosis, const struct look_history *history,
                    struct movement *movement)
{
    movement->signals = history->had_traffic ? SIGNAL_MASK(MOVED_SOCKET) : 0;
    if (2 * history->timed < history->looks.count) {
        assess_endless_wait(history, movement);
        return;
    }
    /* The last look may have caught it between two of its waits. */
    struct look_history asleep = *history;
    VECTOR_EACH (look, &history->looks)
        asleep.last = (*look)->wait.resource.kind == WAIT_NONE ? asleep.last : *look;
    assess_timed_wait(diagnosis, &asleep, movement);
}
