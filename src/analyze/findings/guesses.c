#include "analyze/findings/guesses.h"

#include "analyze/roles.h"

enum {
    LOCK_CALL_REACH = 8 /* frames from the innermost */
};

enum occupation occupation_of(const struct diagnosis *diagnosis, const struct thread *thread)
{
    enum wait_kind kind = diagnosis_of_thread(diagnosis, thread)->apparent_wait;
    if (wait_kind_has(kind, TRAIT_PARKED))
        return OCCUPATION_PARKED;
    if (wait_kind_has(kind, TRAIT_OWNERLESS) || kind == WAIT_JOIN)
        return OCCUPATION_WAITING;
    return kind == WAIT_SLEEP ? OCCUPATION_SLEEPING : OCCUPATION_BUSY;
}

void guess_consider(struct best_guess *guess, const struct thread *thread, unsigned score)
{
    if (score > guess->score)
        *guess = (struct best_guess){thread, score};
    else if (score && score == guess->score && thread_stack(thread) != thread_stack(guess->thread))
        guess->tied = true;
}

const struct thread *guess_result(const struct best_guess *guess)
{
    return guess->tied ? NULL : guess->thread;
}

static size_t find_lock_call(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    enum wait_kind stated = thread_look(thread)->wait.resource.kind;
    if (stack->depth && (stated == WAIT_MUTEX || stated == WAIT_READ_LOCK || stated == WAIT_WRITE_LOCK ||
                         diagnosis_of_thread(diagnosis, thread)->apparent_wait == WAIT_PYTHON_LOCK))
        return 0;
    /* Abseil waits for a condition in the code that takes its locks, which only the callers give away. */
    enum wait_kind kind = diagnosis_of_thread(diagnosis, thread)->apparent_wait;
    if (kind == WAIT_CONDITION || kind == WAIT_EVENT || kind == WAIT_BARRIER)
        return NO_FRAME;
    for (size_t i = 0; i < stack->depth && i < LOCK_CALL_REACH; i++) {
        if (stack->frames[i]->kind == FRAME_SIGNAL)
            break;
        if (frame_has_role(diagnosis, stack->frames[i], ROLE_LOCK_CALL))
            return i;
    }
    return NO_FRAME;
}

const struct frame *lock_taker(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    size_t call = find_lock_call(diagnosis, thread);
    if (call == NO_FRAME || graph_first_waker(diagnosis, thread))
        return NULL;
    size_t taker = stack_next_without(diagnosis, stack, call, ROLE_PLUMBING | ROLE_LOCK_CALL);
    return stack->frames[taker == NO_FRAME ? call : taker];
}

size_t lock_outer_taker(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    const struct frame *taker = lock_taker(diagnosis, thread);
    for (size_t i = stack->depth; taker && i-- > 0 && stack->frames[i] != taker;)
        if (frames_share_class(stack->frames[i], taker) &&
            !frame_has_role(diagnosis, taker, ROLE_NOT_USERS)) {
            while (stack->frames[i - 1] != taker && frames_share_class(stack->frames[i - 1], taker))
                i--;
            return i;
        }
    return NO_FRAME;
}
