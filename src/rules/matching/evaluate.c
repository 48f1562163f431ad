/* Tests a condition on a thread, and notes in the matcher's observation what it saw. */
#include "rules/matching/matcher.h"

enum {
    REMEMBERED_DEPTH = 48 /* a shallower stack is matched again faster than its result is looked up */
};

/* Where the answer to a question about a stack or a process is kept. */
static void **answer_slot(struct map *answers, const void *question, const void *subject)
{
    const void *key[] = {question, subject};
    return map_slot(answers, key, sizeof key);
}

static void observe(struct matcher *matcher, struct observed_item sighting)
{
    VECTOR_PUSH(NULL, &matcher->observation.sightings, sighting);
}

static const struct pattern_result *match_once(struct matcher *matcher, const struct pattern *pattern,
                                               const struct classified_stack *stack,
                                               struct pattern_result *scratch)
{
    void **slot =
        stack->stack->depth > REMEMBERED_DEPTH ? answer_slot(matcher->answers, pattern, stack) : NULL;
    if (slot && *slot)
        return *slot;
    pattern_match(pattern, stack, &matcher->marks, scratch);
    if (slot)
        *slot = arena_copy(&matcher->arena, scratch, sizeof *scratch);
    return scratch;
}

static bool test_stack(struct matcher *matcher, const struct pattern *pattern, const struct thread *thread)
{
    const struct classified_stack *stack = matcher_classify(matcher, thread_stack(thread));
    if (!pattern_could_match(pattern, stack))
        return false;
    struct pattern_result scratch;
    const struct pattern_result *result = match_once(matcher, pattern, stack, &scratch);
    for (size_t i = 0; result->held && i < pattern->steps.count; i++) {
        const struct pattern_step *step = &pattern->steps.items[i];
        if (step->kind == STEP_RUN || step->kind == STEP_END)
            continue;
        observe(matcher, (struct observed_item){step->label, thread, .is_frame = true,
                                                .position = result->positions[i]});
        matcher->observation.guessed |= stack->stack->frames[result->positions[i]]->inferred;
    }
    matcher->observation.about_thread = true;
    return result->held;
}

static const char *first_match(const string_vector *words, const string_vector *globs)
{
    VECTOR_EACH (word, words)
        VECTOR_EACH (glob, globs)
            if (string_matches_glob(*word, *glob))
                return *word;
    return NULL;
}

/* The word that meets the condition, or NULL. */
static const char *find_word(struct matcher *matcher, const struct rule_condition *condition,
                             const struct thread *thread)
{
    matcher->query.thread = thread;
    fact_observe(condition->fact, &matcher->query);
    return first_match(&matcher->query.words, &condition->words);
}

static const char *find_word_once(struct matcher *matcher, const struct rule_condition *condition,
                                  const struct thread *thread)
{
    void **slot = answer_slot(matcher->process_answers, condition, thread->process);
    if (!*slot) {
        const char *word = find_word(matcher, condition, thread);
        *slot = arena_copy(&matcher->process_arena, &word, sizeof word);
    }
    return *(const char **)*slot;
}

static bool test_fact(struct matcher *matcher, const struct rule_condition *condition,
                      const struct thread *thread)
{
    bool of_process = condition->fact->of_process;
    const char *word = (of_process ? find_word_once : find_word)(matcher, condition, thread);
    if (word)
        observe(matcher, (struct observed_item){condition->key, thread, .word = word});
    matcher->observation.about_thread |= !of_process;
    return word;
}

enum owner_relation thread_ownership(const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    if (wait->rule == WAKERS_GONE)
        return OWNERSHIP_GONE;
    if (wait->rule != WAKERS_ALL || !wait->wakers.count)
        return OWNERSHIP_UNKNOWN;
    VECTOR_EACH (waker, &wait->wakers)
        if (waker->tid && waker->tid == thread->tid && waker->pid == thread->process->pid)
            return OWNERSHIP_SELF;
    return OWNERSHIP_OTHER;
}

static bool test_ownership(struct matcher *matcher, const struct rule_condition *condition,
                           const struct thread *thread)
{
    const struct look *look = thread_look(thread);
    bool may_have_moved = thread->process->source == SOURCE_LIVE && !look->held_still;
    matcher->observation.about_thread = true;
    matcher->observation.guessed |= look->wait.inferred || look->wait.timed || may_have_moved;
    VECTOR_EACH (word, &condition->words)
        if (strcmp(*word, ownership_names[thread_ownership(thread)]) == 0)
            return true;
    return false;
}

const struct thread *matcher_find_owner(const struct matcher *matcher, const struct thread *thread,
                                        const struct waker *waker)
{
    const struct process *process = thread->process;
    if (thread_look(thread)->wait.rule == WAKERS_GONE || !waker->tid)
        return NULL;
    if (waker->pid != process->pid)
        process = snapshot_find_process(matcher->snapshot, process->host, waker->pid);
    const struct thread *owner =
        process ? snapshot_find_thread(matcher->snapshot, process, waker->tid) : NULL;
    return owner && (owner->process != thread->process || owner->index != thread->index) ? owner : NULL;
}

static bool test_second_thread(struct matcher *matcher, const struct rule_condition *condition,
                               const struct thread *second)
{
    if (!second || !matcher_test(matcher, condition->parts.items[0], second))
        return false;
    observe(matcher, (struct observed_item){"other", second});
    if (!matcher->observation.other_thread)
        matcher->observation.other_thread = second;
    return true;
}

static bool test_owner(struct matcher *matcher, const struct rule_condition *condition,
                       const struct thread *thread)
{
    matcher->observation.about_thread = true;
    VECTOR_EACH (waker, &thread_look(thread)->wait.wakers)
        if (test_second_thread(matcher, condition, matcher_find_owner(matcher, thread, waker)))
            return true;
    return false;
}

static void observation_restore(struct observation *observation, struct observation earlier)
{
    earlier.sightings.items = observation->sightings.items;
    earlier.sightings.capacity = observation->sightings.capacity;
    *observation = earlier;
}

/* Two threads that meet the condition are enough: for any thread, one of them is another thread. */
static const struct thread **find_two_once(struct matcher *matcher, const struct rule_condition *condition,
                                           const struct process *process)
{
    void **slot = answer_slot(matcher->process_answers, condition, process);
    if (*slot)
        return *slot;
    const struct thread **two = *slot = ARENA_NEW(&matcher->process_arena, const struct thread *, 2);
    struct observation earlier = matcher->observation;
    size_t found = 0;
    VECTOR_EACH (thread, &process->threads)
        if (found < 2 && thread_is_present(*thread) &&
            matcher_test(matcher, condition->parts.items[0], *thread))
            two[found++] = *thread;
    observation_restore(&matcher->observation, earlier);
    return two;
}

static bool test_other(struct matcher *matcher, const struct rule_condition *condition,
                       const struct thread *thread)
{
    /* A light rank's other threads stayed on its node. */
    thread = thread->process->model ? thread->process->model : thread;
    const struct thread **two = find_two_once(matcher, condition, thread->process);
    return test_second_thread(matcher, condition, two[two[0] && two[0]->index == thread->index]);
}

static bool test_parts(struct matcher *matcher, const struct rule_condition *condition,
                       const struct thread *thread)
{
    bool decisive = condition->kind != CONDITION_ALL;
    VECTOR_EACH (part, &condition->parts)
        if (matcher_test(matcher, *part, thread) == decisive)
            return decisive;
    return !decisive;
}

static bool test_by_kind(struct matcher *matcher, const struct rule_condition *condition,
                         const struct thread *thread)
{
    switch (condition->kind) {
    case CONDITION_STACK:
        return test_stack(matcher, &condition->pattern, thread);
    case CONDITION_FACT:
        return test_fact(matcher, condition, thread);
    case CONDITION_OWNERSHIP:
        return test_ownership(matcher, condition, thread);
    case CONDITION_OWNER:
        return test_owner(matcher, condition, thread);
    case CONDITION_OTHER:
        return test_other(matcher, condition, thread);
    case CONDITION_NOT:
        return !test_parts(matcher, condition, thread);
    default:
        return test_parts(matcher, condition, thread);
    }
}

bool matcher_test(struct matcher *matcher, const struct rule_condition *condition,
                  const struct thread *thread)
{
    struct observation earlier = matcher->observation;
    bool held = test_by_kind(matcher, condition, thread);
    if (!held)
        observation_restore(&matcher->observation, earlier);
    return held;
}

bool matcher_could_hold(struct matcher *matcher, const struct rule_condition *condition,
                        const struct classified_stack *stack, const struct thread *like)
{
    if (like && condition->kind == CONDITION_FACT && condition->fact->of_process)
        return find_word_once(matcher, condition, like);
    if (like && condition->kind == CONDITION_FACT && condition->fact->of_wait_kind)
        return matcher->query.stated || find_word(matcher, condition, like);
    if (condition->kind == CONDITION_STACK) {
        struct pattern_result scratch;
        return pattern_could_match(&condition->pattern, stack) &&
               match_once(matcher, &condition->pattern, stack, &scratch)->held;
    }
    if (condition->kind != CONDITION_ALL && condition->kind != CONDITION_ANY)
        return true;
    bool decisive = condition->kind == CONDITION_ANY;
    VECTOR_EACH (part, &condition->parts)
        if (matcher_could_hold(matcher, *part, stack, like) == decisive)
            return decisive;
    return !decisive;
}
