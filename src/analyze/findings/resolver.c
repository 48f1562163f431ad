#include "analyze/findings/resolver.h"

#include <sys/param.h>

#include "analyze/findings/conclude.h"
#include "analyze/findings/finders.h"
#include "base/text.h"

/* Among clues of one class, those of an earlier finder claim their threads first. */
static void (*const finders[])(const struct scene *scene, clue_vector *clues) = {
    find_task_troubles,  find_unfinished_items, find_knots,       find_crashes,   find_bad_states,
    find_unwinding,      find_rule_matches,     find_divergences, find_odd_ranks, find_slow_holders,
    find_unseen_holders, find_unseen_wakers,    find_stalls,
};

struct candidate {
    struct finding *finding;
    const struct chain *chain; /* NULL for a finding that claims no thread */
    size_t order;
};

typedef VECTOR(struct candidate) candidate_vector;

static struct finding *keep(struct diagnosis *diagnosis, struct finding finding)
{
    return arena_copy(&diagnosis->arena, &finding, sizeof finding);
}

static bool any_inside(const thread_vector *threads)
{
    VECTOR_EACH (thread, threads) {
        if (!(*thread)->process->outside)
            return true;
    }
    return false;
}

/* A stranger's trouble matters only if it holds up a process that was asked about. */
static bool concerns_job(const struct finding *finding)
{
    return finding->roots.count == 0 || any_inside(&finding->roots) || any_inside(&finding->queued);
}

/* The author of a rule must see it match, even where another clue names the chain. */
static void add_hidden_user_rules(struct diagnosis *diagnosis, candidate_vector *candidates,
                                  struct candidate whole)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map *shown = map_create(&scratch);
    VECTOR_EACH (each, &whole.chain->clues) {
        const struct clue *clue = *each;
        if (!clue->rule || clue->rule->built_in || (clue->doubts & DOUBT_MOVED_ON) ||
            string_equals(clue->rule->id, finding_id(whole.finding)))
            continue;
        struct finding **finding = (struct finding **)map_slot(shown, &clue->topic, sizeof clue->topic);
        if (!*finding) {
            *finding = keep(diagnosis, clue_conclude(diagnosis, clue));
            (*finding)->roots = (thread_vector){0};
            VECTOR_PUSH(&diagnosis->arena, candidates, {*finding, NULL, candidates->count});
        }
        VECTOR_PUSH(&diagnosis->arena, &(*finding)->roots, clue->threads.items[0]);
    }
}

/* Among guesses, a comparison of ranks leads, since it says where to look. Among equals, a named bug does. */
static int by_importance(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    const struct finding *left = first->finding, *right = second->finding;
    int order = COMPARE(!finding_is_hang(left), !finding_is_hang(right));
    order = order ? order : verdict_compare(left->verdict, right->verdict);
    order = order ? order : COMPARE(left->confidence, right->confidence);
    if (!order && left->confidence == CONFIDENCE_POSSIBLE)
        order = COMPARE(!left->odd_ranks, !right->odd_ranks);
    order = order ? order : COMPARE(!left->name->rule, !right->name->rule);
    return order ? order : COMPARE(first->order, second->order);
}

static bool is_fallback(const struct finding *finding)
{
    return finding->origin->class == CLUE_FALLBACK && !finding->name->rule;
}

/* A wait that any thread might end is explained by whatever else is wrong. */
static bool is_superseded(const struct diagnosis *diagnosis, const struct finding *fallback,
                          enum confidence best)
{
    const struct edge *edge = &graph_thread(diagnosis, fallback->roots.items[0])->edge;
    bool is_loose = edge->resource && edge->certainty == CERTAINTY_LOOSE && !edge->resource->leads_are_all;
    is_loose |= fallback->origin->kind == FOUND_WAKER_GUESSED || fallback->origin->kind == FOUND_WAKER_UNSEEN;
    return best < CONFIDENCE_POSSIBLE ||
           (best == CONFIDENCE_POSSIBLE && is_loose && !finding_is_hang(fallback));
}

static void assign_threads(const struct diagnosis *diagnosis, const struct finding *finding)
{
    VECTOR_EACH (thread, &finding->roots)
        diagnosis_of_thread(diagnosis, *thread)->finding = finding;
    VECTOR_EACH (thread, &finding->queued) {
        diagnosis_of_thread(diagnosis, *thread)->finding = finding;
        diagnosis_of_thread(diagnosis, *thread)->queued = true;
    }
}

/* A chain across ranks has one id, but scripts look for both `odd-rank` and the id of what is at its root. */
static void add_part(struct diagnosis *diagnosis, const struct candidate *candidate)
{
    const struct finding *whole = candidate->finding;
    const struct clue *other = whole->remedy;
    VECTOR_EACH (clue, &candidate->chain->clues)
        other = other == whole->name && (*clue)->class == CLUE_RANKS ? *clue : other;
    if (other == whole->name || (other->rule && !other->rule->built_in))
        return;
    struct finding *part = keep(diagnosis, clue_conclude(diagnosis, other));
    part->whole = whole;
    if (other->class == CLUE_RANKS) {
        part->confidence = finding_is_hang(whole) ? CONFIDENCE_LIKELY : whole->confidence;
        part->odd_ranks = other->ranks;
        part->queued = other->victims;
    }
    VECTOR_PUSH(&diagnosis->arena, &diagnosis->parts, part);
}

static void publish(struct diagnosis *diagnosis, const candidate_vector *candidates)
{
    enum confidence best = CONFIDENCE_COUNT;
    VECTOR_EACH (candidate, candidates) {
        if (verdict_is_hang(candidate->finding->verdict) && !is_fallback(candidate->finding))
            best = MIN(best, candidate->finding->confidence);
    }
    VECTOR_EACH (candidate, candidates) {
        const struct finding *finding = candidate->finding;
        if (is_fallback(finding) && is_superseded(diagnosis, finding, best))
            continue;
        VECTOR_PUSH(&diagnosis->arena, &diagnosis->findings, finding);
        if (!candidate->chain || finding->origin->class == CLUE_REMARK)
            continue;
        assign_threads(diagnosis, finding);
        add_part(diagnosis, candidate);
    }
}

static void mark_clues(const struct diagnosis *diagnosis, const clue_vector *clues)
{
    VECTOR_EACH (clue, clues) {
        VECTOR_EACH (thread, &clue->threads)
            diagnosis_of_thread(diagnosis, *thread)->in_clue = true;
    }
}

void findings_resolve(struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena scratch = {0};
    struct arena *arena = &diagnosis->arena;
    struct scene scene = {arena, diagnosis, graph_solve(&scratch, diagnosis, GRADE_PROVED),
                          graph_solve(&scratch, diagnosis, GRADE_LIKELY)};
    clue_vector clues = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(finders); i++)
        finders[i](&scene, &clues);
    mark_clues(diagnosis, &clues);
    struct chain_set set = chains_tie(arena, diagnosis, &clues, scene.proved.blocked);
    candidate_vector candidates = {0};
    VECTOR_EACH (chain, &set.chains) {
        struct finding *finding = keep(diagnosis, chain_conclude(arena, diagnosis, &set, *chain));
        if (concerns_job(finding))
            add_hidden_user_rules(diagnosis, &candidates,
                                  *VECTOR_PUSH(arena, &candidates, {finding, *chain, candidates.count}));
    }
    VECTOR_SORT(&candidates, by_importance);
    publish(diagnosis, &candidates);
    for (size_t i = 0; i < diagnosis->threads.count; i++)
        diagnosis_of_thread(diagnosis, diagnosis->threads.items[i])->deadlocked = scene.proved.blocked[i];
}
