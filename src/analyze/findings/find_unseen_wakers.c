/* Where a text dump shows no wait for a lock, this finds the main thread's wait for a result, and guesses the
 * thread that owes it. A healthy program can look the same, so these clues are never more than possible.
 */
#include "analyze/apparent_waits.h"
#include "analyze/findings/finders.h"
#include "analyze/findings/guesses.h"
#include "analyze/roles.h"

static bool is_ended_by_thread(enum wait_kind kind)
{
    return kind == WAIT_JOIN || (wait_kind_has(kind, TRAIT_OWNERLESS) && kind != WAIT_FUTEX);
}

static bool yields(const struct diagnosis *diagnosis, const struct stack *stack)
{
    return stack->depth && frame_has_role(diagnosis, stack->frames[0], ROLE_YIELD);
}

static bool awaits_thread(const struct diagnosis *diagnosis, const struct thread *thread)
{
    return is_ended_by_thread(diagnosis_of_thread(diagnosis, thread)->apparent_wait) ||
           yields(diagnosis, thread_stack(thread));
}

static bool awaits_result(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    enum wait_kind kind = facts->apparent_wait;
    if (facts->helper || stack_has_role(diagnosis, thread_stack(thread), ROLE_PARKED | ROLE_SERVICE))
        return false;
    return awaits_thread(diagnosis, thread) || kind == WAIT_CHILD || kind == WAIT_FILE_LOCK ||
           (wait_kind_has(kind, TRAIT_CHANNEL) && !wait_kind_has(kind, TRAIT_PARKED));
}

/* Whoever pastes a single thread has chosen it, unless its whole stack is a library's idle worker. */
static bool is_chosen(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    return thread->process->threads.count == 1 && !thread->process->model &&
           (!stack->complete || stack_next_without(diagnosis, stack, 0, ROLE_NOT_USERS) != NO_FRAME);
}

/* A thread with no code but the runtime's or a pool's has been given nothing to do. Of the rest, one that
 * waits for another thread is a candidate only for a join. */
static unsigned score_as_waker(const struct diagnosis *diagnosis, const struct thread *thread, bool joined)
{
    const struct stack *stack = thread_stack(thread);
    enum occupation occupation = occupation_of(diagnosis, thread);
    if (diagnosis_of_thread(diagnosis, thread)->helper || (occupation <= OCCUPATION_WAITING && !joined) ||
        stack_next_without(diagnosis, stack, 0, ROLE_PLUMBING | ROLE_POOL) == NO_FRAME)
        return 0;
    bool in_users_code = stack_next_without(diagnosis, stack, 0, ROLE_NOT_USERS) != NO_FRAME;
    return in_users_code || occupation == OCCUPATION_BUSY ? 1 + occupation + in_users_code * OCCUPATION_COUNT
                                                          : 0;
}

static const struct thread *guess_waker(const struct diagnosis *diagnosis, const struct thread *waiter)
{
    struct best_guess guess = {0};
    bool joins = diagnosis_of_thread(diagnosis, waiter)->apparent_wait == WAIT_JOIN;
    VECTOR_EACH (thread, &waiter->process->threads) {
        if (*thread != waiter)
            guess_consider(&guess, *thread, score_as_waker(diagnosis, *thread, joins));
    }
    return guess_result(&guess);
}

/* NULL if some thread waits for a lock, which says more. */
static const struct thread *find_waiter(const struct diagnosis *diagnosis, const struct process *process)
{
    const struct thread *waiter = NULL;
    VECTOR_EACH (thread, &process->threads) {
        if (lock_taker(diagnosis, *thread))
            return NULL;
        if (!waiter && awaits_result(diagnosis, *thread) &&
            (is_chosen(diagnosis, *thread) || thread_appears_main(diagnosis, *thread)))
            waiter = *thread;
    }
    return waiter;
}

void find_unseen_wakers(const struct scene *scene, clue_vector *clues)
{
    const struct diagnosis *diagnosis = scene->diagnosis;
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        const struct thread *waiter =
            (*process)->source == SOURCE_TEXT ? find_waiter(diagnosis, *process) : NULL;
        if (!waiter)
            continue;
        const struct thread *waker = awaits_thread(diagnosis, waiter) ? guess_waker(diagnosis, waiter) : NULL;
        struct clue *clue =
            clue_add(scene->arena, clues, waker ? FOUND_WAKER_GUESSED : FOUND_WAKER_UNSEEN, waiter);
        if (waker)
            VECTOR_PUSH(scene->arena, &clue->threads, waker);
        clue->doubts = DOUBT_HARMLESS;
        clue->topic = (uint64_t)thread_stack(waiter)->index + 1;
    }
}
