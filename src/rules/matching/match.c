#include "rules/book.h"
#include "rules/matching/evidence.h"

enum {
    POOL_SIZE = 3 /* so many threads that are alike repay narrowing their rules down */
};

typedef VECTOR(size_t) index_vector;

/* The rules that are worth testing on the threads with one stack. */
struct candidates {
    index_vector allowed; /* by its frames */

    /* The latest run of such threads in one process and one kind of wait. */
    const struct process *process;
    enum wait_kind wait;
    size_t run_length;
    index_vector narrowed;
};

struct rule_search {
    struct matcher *matcher;
    const struct rule *const *rules;
    size_t rule_count;
    bool has_added_rules;           /* a thread that a built-in rule matches is not made a twin */
    struct candidates **candidates; /* by matcher_stack_index */
    struct arena *arena;
    struct map *lines; /* so that threads which match alike share their evidence */
    struct text line;
    match_vector *matches;
};

static struct candidates *candidates_of_stack(struct rule_search *search, const struct stack *stack)
{
    struct matcher *matcher = search->matcher;
    struct candidates **slot = &search->candidates[matcher_stack_index(matcher, stack)];
    if (*slot)
        return *slot;
    *slot = ARENA_NEW(&matcher->arena, struct candidates, 1);
    const struct classified_stack *classified = matcher_classify(matcher, stack);
    for (size_t i = 0; i < search->rule_count; i++)
        if (matcher_could_hold(matcher, search->rules[i]->usual.condition, classified, NULL))
            VECTOR_PUSH(&matcher->arena, &(*slot)->allowed, i);
    return *slot;
}

static void narrow(struct rule_search *search, struct candidates *candidates, const struct thread *like)
{
    struct matcher *matcher = search->matcher;
    const struct classified_stack *classified = matcher_classify(matcher, thread_stack(like));
    candidates->narrowed.count = 0;
    VECTOR_EACH (index, &candidates->allowed)
        if (matcher_could_hold(matcher, search->rules[*index]->usual.condition, classified, like))
            VECTOR_PUSH(&matcher->arena, &candidates->narrowed, *index);
}

static const index_vector *candidates_for(struct rule_search *search, const struct thread *thread)
{
    struct candidates *candidates = candidates_of_stack(search, thread_stack(thread));
    enum wait_kind wait = thread_look(thread)->wait.resource.kind;
    if (candidates->process != thread->process || candidates->wait != wait)
        candidates->run_length = 0;
    candidates->process = thread->process;
    candidates->wait = wait;
    if (++candidates->run_length == POOL_SIZE)
        narrow(search, candidates, thread);
    return candidates->run_length < POOL_SIZE ? &candidates->allowed : &candidates->narrowed;
}

static void add_once(struct arena *arena, string_vector *strings, const char *string)
{
    VECTOR_EACH (known, strings)
        if (*known == string)
            return;
    VECTOR_PUSH(arena, strings, string);
}

static void keep_line(struct rule_search *search, bool complete, string_vector *evidence)
{
    if (complete)
        add_once(search->arena, evidence,
                 map_intern(search->lines, text_string(&search->line), search->line.length));
    text_truncate(&search->line, 0);
}

static void add_evidence(struct rule_search *search, const struct conclusion *conclusion,
                         string_vector *evidence)
{
    VECTOR_EACH (line, &conclusion->evidence)
        keep_line(search, evidence_fill(search->matcher, *line, &search->line), evidence);
}

/* Takes the fields that no earlier case has given. */
static void conclusion_complete(struct conclusion *sum, const struct conclusion *next, struct arena *arena)
{
    sum->title = sum->title ? sum->title : next->title;
    sum->cause = sum->cause ? sum->cause : next->cause;
    sum->advice = sum->advice ? sum->advice : next->advice;
    sum->verdict = sum->verdict != UNSET ? sum->verdict : next->verdict;
    sum->confidence = sum->confidence != UNSET ? sum->confidence : next->confidence;
    sum->priority = sum->priority != UNSET ? sum->priority : next->priority;
    sum->patience = sum->patience != UNSET ? sum->patience : next->patience;
    if (!sum->references.count) {
        sum->references = next->references;
        sum->references.capacity = sum->references.count;
        return;
    }
    VECTOR_EACH (reference, &next->references)
        add_once(arena, &sum->references, *reference);
}

/* `proved` drops to `likely` if it rests on something inferred, and a deadlock that is not proved to `stuck`.
 */
static void conclusion_temper(struct conclusion *conclusion, bool guessed)
{
    if (conclusion->confidence == CONFIDENCE_PROVED && guessed)
        conclusion->confidence = CONFIDENCE_LIKELY;
    if (conclusion->verdict == VERDICT_DEADLOCK && conclusion->confidence != CONFIDENCE_PROVED)
        conclusion->verdict = VERDICT_STUCK;
}

/* The matcher's observation is that of the rule's own condition. */
static struct conclusion conclude(struct rule_search *search, const struct rule *rule,
                                  const struct thread *thread)
{
    struct matcher *matcher = search->matcher;
    struct conclusion sum = {.verdict = UNSET, .confidence = UNSET, .priority = UNSET, .patience = UNSET};
    bool guessed = matcher->observation.guessed;
    if (rule->lists_frames)
        keep_line(search, evidence_list_frames(matcher, thread, &search->line), &sum.evidence);
    add_evidence(search, &rule->usual, &sum.evidence);
    VECTOR_EACH (refined, &rule->cases) {
        matcher->observation.guessed = false;
        if (!matcher_test(matcher, refined->condition, thread))
            continue;
        guessed |= sum.confidence == UNSET && refined->confidence != UNSET && matcher->observation.guessed;
        conclusion_complete(&sum, refined, search->arena);
        add_evidence(search, refined, &sum.evidence);
    }
    conclusion_complete(&sum, &rule->usual, search->arena);
    conclusion_temper(&sum, guessed);
    return sum;
}

static void add_match(struct rule_search *search, const struct rule *rule, const struct thread *thread)
{
    struct conclusion conclusion = conclude(search, rule, thread);
    VECTOR_PUSH(search->arena, search->matches,
                (struct rule_match){
                    .id = rule->id,
                    .origin = rule->origin,
                    .built_in = rule->node->document->built_in,
                    .title = conclusion.title,
                    .cause = conclusion.cause,
                    .advice = conclusion.advice,
                    .references = conclusion.references,
                    .evidence = conclusion.evidence,
                    .verdict = conclusion.verdict,
                    .confidence = conclusion.confidence,
                    .patience = conclusion.patience,
                    .priority = conclusion.priority,
                    .thread = thread->process->threads.items[thread->index],
                    .other_thread = search->matcher->observation.other_thread,
                });
}

static bool rule_holds(struct rule_search *search, const struct rule *rule, const struct thread *thread)
{
    matcher_forget(search->matcher);
    return matcher_test(search->matcher, rule->usual.condition, thread);
}

/* How a rule has fared in one process. */
struct rule_tally {
    const struct thread *matched; /* the latest */
    const struct thread *witness; /* a thread for which it held by facts about the process alone */
};

/* `view` is the thread itself, or the thread as it was before a signal that printed its stack. */
static void search_thread(struct rule_search *search, const struct thread *view,
                          const struct thread *spokesman, struct rule_tally *tallies)
{
    const struct thread *thread = view->process->threads.items[view->index];
    const index_vector *candidates = candidates_for(search, view);
    VECTOR_EACH (index, candidates) {
        struct rule_tally *tally = &tallies[*index];
        if (tally->matched == thread || !rule_holds(search, search->rules[*index], view))
            continue;
        if (search->matcher->observation.about_thread) {
            tally->matched = thread;
            add_match(search, search->rules[*index], view);
        } else if (!tally->witness || view == spokesman) {
            tally->witness = view;
        }
    }
}

/* A log line alone holds for every thread, but is reported once, and only if no thread shows more. */
static void search_process(struct rule_search *search, const struct process *process)
{
    AUTO_FREE struct rule_tally *tallies = memory_allocate((search->rule_count + 1) * sizeof *tallies);
    const struct thread *spokesman = process_spokesman(process);
    matcher_forget_processes(search->matcher);
    VECTOR_EACH (thread, &process->threads) {
        if (!thread_is_present(*thread) || (thread_is_twin(*thread) && !search->has_added_rules))
            continue;
        search_thread(search, *thread, spokesman, tallies);
        const struct thread *earlier = matcher_before_report(search->matcher, *thread);
        if (earlier)
            search_thread(search, earlier, spokesman, tallies);
    }
    for (size_t i = 0; i < search->rule_count; i++)
        if (tallies[i].witness && !tallies[i].matched &&
            rule_holds(search, search->rules[i], tallies[i].witness))
            add_match(search, search->rules[i], tallies[i].witness);
}

void rules_match(struct matcher *matcher, const struct rule *const *rules, size_t count, struct arena *arena,
                 match_vector *matches)
{
    struct rule_search search = {.matcher = matcher,
                                 .rules = rules,
                                 .rule_count = count,
                                 .arena = arena,
                                 .lines = map_create(arena),
                                 .matches = matches};
    for (size_t i = 0; i < count; i++)
        search.has_added_rules |= !rules[i]->node->document->built_in;
    search.candidates = ARENA_NEW(&matcher->arena, struct candidates *, matcher_stack_count(matcher));
    VECTOR_EACH (process, &matcher->snapshot->processes)
        search_process(&search, *process);
    text_deinit(&search.line);
}

void rule_book_match(const struct rule_book *book, const struct snapshot *snapshot, struct arena *arena,
                     match_vector *matches)
{
    AUTO_MATCHER struct matcher matcher;
    matcher_init(&matcher, &book->catalogue, snapshot, NULL);
    VECTOR(const struct rule *) enabled = {0};
    VECTOR_EACH (rule, &book->rules)
        if (!(*rule)->disabled)
            VECTOR_PUSH(&matcher.arena, &enabled, *rule);
    rules_match(&matcher, enabled.items, enabled.count, arena, matches);
}
