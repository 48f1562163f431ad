/* Text seldom names a lock's owner. This guesses it from the stacks: code that takes a lock is usually near
 * the code that holds it. A healthy program can look the same, so these clues are never more than possible.
 */
#include "analyze/findings/finders.h"
#include "analyze/findings/guesses.h"
#include "analyze/roles.h"

enum {
    MOST_PLACES = 8, /* of one process, at which threads wait for locks */
    NEAR_FRAMES = 8, /* that are searched for a likeness to the code that wants the lock */
};

/* How well another thread's stack fits the holder, from worst to best. */
enum holder_fit {
    FIT_NONE,
    FIT_USERS_CODE,
    FIT_NEARBY_CODE,
    FIT_SAME_CLASS,
    FIT_SAME_FUNCTION,
};

static enum holder_fit fit_of(const struct diagnosis *diagnosis, const struct thread *thread,
                              const struct frame *taker)
{
    const struct stack *stack = thread_stack(thread);
    enum holder_fit fit = FIT_NONE;
    size_t at = stack_next_without(diagnosis, stack, 0, ROLE_PLUMBING);
    for (size_t seen = 0; at != NO_FRAME && seen < NEAR_FRAMES; seen++) {
        const struct frame *frame = stack->frames[at];
        enum holder_fit own = frame->name && frame->name == taker->name        ? FIT_SAME_FUNCTION
                              : frames_share_class(frame, taker)               ? FIT_SAME_CLASS
                              : frames_are_alike(frame, taker)                 ? FIT_NEARBY_CODE
                              : frame_has_role(diagnosis, frame, ROLE_LIBRARY) ? FIT_NONE
                                                                               : FIT_USERS_CODE;
        fit = own > fit ? own : fit;
        at = stack_next_without(diagnosis, stack, at + 1, ROLE_PLUMBING);
    }
    return fit;
}

/* Code that is merely the user's says too little of a thread that waits for requests. */
static const struct thread *guess_holder(const struct diagnosis *diagnosis, const struct process *process,
                                         const struct frame *taker)
{
    struct best_guess guess = {0};
    VECTOR_EACH (thread, &process->threads) {
        if (diagnosis_of_thread(diagnosis, *thread)->helper || lock_taker(diagnosis, *thread))
            continue;
        enum holder_fit fit = fit_of(diagnosis, *thread, taker);
        enum occupation occupation = occupation_of(diagnosis, *thread);
        if (fit > (occupation == OCCUPATION_PARKED ? FIT_USERS_CODE : FIT_NONE))
            guess_consider(&guess, *thread, fit * OCCUPATION_COUNT + occupation);
    }
    return guess_result(&guess);
}

/* Threads that wait for locks in different places explain each other, unless a holder fits well. */
static bool outweighs_crossing(const struct diagnosis *diagnosis, const struct thread *holder,
                               const struct frame *taker)
{
    bool only_waits = occupation_of(diagnosis, holder) <= OCCUPATION_WAITING;
    return fit_of(diagnosis, holder, taker) >= (only_waits ? FIT_SAME_FUNCTION : FIT_NEARBY_CODE);
}

/* Methods call each other in any program, so a caller of the same class needs more to go on: the stack has
 * left the class and come back, or other threads were dumped and none fits as well. */
static bool may_hold_own_lock(const struct diagnosis *diagnosis, const struct thread *waiter,
                              const struct thread *holder, size_t waiters)
{
    const struct stack *stack = thread_stack(waiter);
    const struct frame *taker = lock_taker(diagnosis, waiter);
    size_t caller = lock_outer_taker(diagnosis, waiter);
    if (caller == NO_FRAME)
        return false;
    VECTOR_EACH (thread, &waiter->process->threads) {
        if (!lock_taker(diagnosis, *thread) && fit_of(diagnosis, *thread, taker) >= FIT_SAME_CLASS)
            return false;
    }
    if (holder)
        return occupation_of(diagnosis, holder) != OCCUPATION_BUSY;
    return !frames_share_class(stack->frames[caller - 1], taker) || waiter->process->threads.count > waiters;
}

static void search_process(const struct scene *scene, clue_vector *clues, const struct process *process)
{
    const struct frame *takers[MOST_PLACES] = {0};
    thread_vector firsts = {0}, others = {0};
    VECTOR_EACH (thread, &process->threads) {
        const struct frame *taker = lock_taker(scene->diagnosis, *thread);
        size_t place = 0;
        while (taker && place < firsts.count && takers[place] != taker)
            place++;
        bool is_new = taker && place == firsts.count && place < MOST_PLACES;
        if (is_new)
            takers[place] = taker;
        if (taker)
            VECTOR_PUSH(scene->arena, is_new ? &firsts : &others, *thread);
    }
    if (!firsts.count)
        return;
    const struct thread *holder = guess_holder(scene->diagnosis, process, takers[0]);
    if (holder && firsts.count > 1 && !outweighs_crossing(scene->diagnosis, holder, takers[0]))
        holder = NULL;
    bool is_own =
        firsts.count == 1 && may_hold_own_lock(scene->diagnosis, firsts.items[0], holder, 1 + others.count);
    holder = is_own ? NULL : holder;
    enum clue_kind kind = is_own             ? FOUND_HOLDER_IS_CALLER
                          : holder           ? FOUND_HOLDER_GUESSED
                          : firsts.count > 1 ? FOUND_LOCKS_CROSSED
                                             : FOUND_HOLDER_UNSEEN;
    struct clue *clue = clue_add(scene->arena, clues, kind, NULL);
    clue->threads = firsts;
    if (holder)
        VECTOR_PUSH(scene->arena, &clue->threads, holder);
    clue->victims = others;
    clue->doubts = DOUBT_HARMLESS;
    clue->topic = (uintptr_t)takers[0]->index + 1;
}

void find_unseen_holders(const struct scene *scene, clue_vector *clues)
{
    VECTOR_EACH (process, &scene->diagnosis->snapshot->processes) {
        if ((*process)->source == SOURCE_TEXT)
            search_process(scene, clues, *process);
    }
}
