#include "analyze/progress/stance.h"

#include "analyze/handlers.h"
#include "analyze/progress/tasks.h"
#include "analyze/roles.h"

static const struct stance_rule rules[] = {
    [STANCE_PARKED] = {SUPPORT_DIRECT, SUPPORT_DIRECT, SUPPORT_DIRECT, .rests = true},
    [STANCE_SLEEPS] = {SUPPORT_DIRECT, SUPPORT_LOOSE, SUPPORT_LOOSE, .rests = true},
    [STANCE_INPUT] = {SUPPORT_DIRECT, SUPPORT_LOOSE, SUPPORT_NONE, .rests = true},
    [STANCE_DELEGATES] = {SUPPORT_LOOSE, SUPPORT_NONE, SUPPORT_NONE},
    [STANCE_ANYONE] = {SUPPORT_LOOSE, SUPPORT_LOOSE, SUPPORT_LOOSE},
    [STANCE_POLLS] = {SUPPORT_LOOSE, SUPPORT_NONE, SUPPORT_NONE},
    [STANCE_RESULT] = {SUPPORT_NONE, SUPPORT_NONE, SUPPORT_NONE},
};

/* Only the top of the main line can leave the job to others: a thread that is waited for has to act itself.
 * And a rank that sleeps holds up its peers, whatever ticks beside it. */
struct stance_rule stance_rule_for(const struct diagnosis *diagnosis, const struct thread *thread,
                                   enum stance stance)
{
    struct stance_rule rule = rules[stance];
    if (rule.rests && !diagnosis_of_thread(diagnosis, thread)->progress.top)
        return (struct stance_rule){SUPPORT_LOOSE, .rests = true};
    if (rule.rests && diagnosis_of_process(diagnosis, thread->process)->ranked)
        rule.from_bursts = rule.from_ticks = SUPPORT_NONE;
    return rule;
}

static bool has(const struct wait_edge *wait, enum attribute_key key)
{
    return attributes_have(&wait->resource.attributes, key);
}

static bool leads_into_job(const struct actor *actor)
{
    VECTOR_EACH (lead, actor_leads(actor)) {
        if (!(*lead)->thread->process->outside)
            return true;
    }
    return false;
}

static bool process_listens(const struct diagnosis *diagnosis, const struct process *process)
{
    VECTOR_EACH (thread, &process->threads) {
        const struct wait_edge *wait = &thread_look(*thread)->wait;
        bool listens = wait->resource.kind == WAIT_ACCEPT || has(wait, ATTRIBUTE_LISTENING);
        if (listens && !diagnosis_of_thread(diagnosis, *thread)->helper)
            return true;
    }
    return false;
}

/* A server's main thread often waits on an event or a semaphore for the order to shut down. A handler
 * for that order is weaker evidence than a listener, since batch jobs have one to save their state. */
static enum stance stance_in_memory(const struct diagnosis *diagnosis, const struct actor *actor)
{
    const struct thread *thread = actor->thread;
    const struct wait_edge *wait = &thread_look(thread)->wait;
    enum wait_kind kind = wait->resource.kind;
    bool for_result = wait_kind_has(kind, TRAIT_RESULT);
    bool is_top = diagnosis_of_thread(diagnosis, thread)->progress.top;
    bool for_signal = wait_kind_has(kind, TRAIT_HANDLER_SAFE) && process_handles_requests(thread->process);
    if (!for_result && is_top && process_listens(diagnosis, thread->process))
        return STANCE_PARKED;
    if (!for_result && (wait_gives_up(wait) || (is_top && for_signal)))
        return STANCE_SLEEPS;
    if (!actor->edge.resource || !actor->edge.resource->leads_are_all)
        return STANCE_ANYONE;
    return for_result && !actor->edge.resource->open ? STANCE_RESULT : STANCE_POLLS;
}

bool wait_is_for_room(const struct wait_edge *wait)
{
    return wait->resource.kind == WAIT_PIPE_WRITE || wait->resource.kind == WAIT_SOCKET_WRITE;
}

static enum stance stance_on_descriptors(const struct actor *actor, bool is_messenger)
{
    const struct wait_edge *wait = &thread_look(actor->thread)->wait;
    enum wait_kind kind = wait->resource.kind;
    if (has(wait, ATTRIBUTE_LISTENING) || has(wait, ATTRIBUTE_LOOP_SIGNALS) || kind == WAIT_ACCEPT)
        return STANCE_PARKED;
    if (is_messenger && kind == WAIT_POLL)
        return STANCE_PARKED;
    if (has(wait, ATTRIBUTE_EVENT_LOOP))
        return wait->timed ? STANCE_SLEEPS : STANCE_ANYONE;
    if (wait_kind_has(kind, TRAIT_RESULT) || has(wait, ATTRIBUTE_AWAITS_REPLY) || wait_is_for_room(wait))
        return STANCE_RESULT;
    if (leads_into_job(actor) && actor->edge.resource->leads_are_all)
        return STANCE_RESULT;
    return wait_kind_has(kind, TRAIT_PARKED) ? STANCE_PARKED : STANCE_INPUT;
}

/* A library sleeps in a timed poll of its own wake-up socket, as libcurl does to keep to a rate limit. */
static bool polls_to_sleep(const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    bool polls_itself = wait->wakers.count == 1 && wait->wakers.items[0].pid == thread->process->pid;
    return wait->resource.kind == WAIT_POLL && wait_gives_up(wait) && polls_itself &&
           wait->rule != WAKERS_OPEN && !has(wait, ATTRIBUTE_AWAITS_REPLY) && !has(wait, ATTRIBUTE_OPERATION);
}

enum stance stance_of(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct actor *actor = graph_thread(diagnosis, thread);
    const struct look *look = thread_look(thread);
    enum wait_kind kind = look->wait.resource.kind;
    bool has_leads = actor_leads(actor)->count > 0;
    if (diagnosis_of_process(diagnosis, thread->process)->launcher || kind == WAIT_CHILD || kind == WAIT_JOIN)
        return STANCE_DELEGATES;
    if (thread_is_stopped(thread))
        return STANCE_RESULT;
    if (has(&look->wait, ATTRIBUTE_AWAITS_TASK))
        return diagnosis_of_thread(diagnosis, thread)->progress.top ? STANCE_INPUT : STANCE_RESULT;
    if (thread_is_task(thread))
        return task_stance(diagnosis, thread);
    if (look->wait.task && has_leads)
        return kind == WAIT_POLL ? STANCE_DELEGATES : STANCE_RESULT;
    if (look->state == 'Z' || stack_has_role(diagnosis, look->stack, ROLE_PARKED))
        return STANCE_PARKED;
    if (actor_waits_for_ranks(actor))
        return STANCE_POLLS;
    if (stack_has_role(diagnosis, look->stack, ROLE_KNOWN_WAIT) || wait_kind_has(kind, TRAIT_LOCK))
        return has_leads && actor->edge.resource->leads_are_all ? STANCE_RESULT : STANCE_POLLS;
    if (polls_to_sleep(thread))
        return STANCE_SLEEPS;
    if (stack_has_role(diagnosis, look->stack, ROLE_RESULT_WAIT))
        return STANCE_ANYONE;
    if (kind == WAIT_NONE || (kind == WAIT_UNKNOWN && look->state != 'S'))
        return diagnosis_of_thread(diagnosis, thread)->movement.activity == ACTIVITY_POLLING &&
                       !thread_mostly_ran(thread)
                   ? STANCE_SLEEPS
                   : STANCE_POLLS;
    if (kind == WAIT_SLEEP)
        return STANCE_SLEEPS;
    return wait_kind_has(kind, TRAIT_OWNERLESS)
               ? stance_in_memory(diagnosis, actor)
               : stance_on_descriptors(actor, diagnosis_of_thread(diagnosis, thread)->messenger);
}
