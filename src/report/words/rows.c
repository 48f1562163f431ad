/* The rows of a finding: who holds what, waits for what, and where. */
#include "analyze/roles.h"
#include "base/text.h"
#include "report/words/describe.h"
#include "report/words/finding.h"
#include "report/words/ranks.h"

enum {
    MOST_ROWS = 8,
    MOST_ROWS_UNFOLDED = 4,
    MOST_LINKS = 5,
    MOST_RANK_CLASSES = 8,
    MOST_QUEUE_PLACES = 3,
    MOST_HELD = 3,
    CALLERS_OF_FEW = 6,
    CALLERS_OF_MANY = 3,
};

/* Threads of one finding that are at the same place. */
struct gathering {
    const struct thread *example;
    size_t count;
};

typedef VECTOR(struct gathering) gathering_vector;

/* A writer that waits for a lock keeps readers out without holding it. */
static bool holds_lock_of(const struct thread *thread, const struct thread *waiter)
{
    const struct wait_edge *wait = &thread_look(waiter)->wait;
    bool only_ahead = waiter != thread && wait->resource.kind == WAIT_READ_LOCK &&
                      wait->resource.address == thread_look(thread)->wait.resource.address;
    return wait_kind_has(wait->resource.kind, TRAIT_LOCK) && wait->rule == WAKERS_ALL && !only_ahead;
}

static void append_held_locks(struct arena *arena, const struct diagnosis *diagnosis, struct text *row,
                              const struct thread *thread)
{
    const struct wait_edge *shown[MOST_HELD];
    size_t count = 0;
    thread_vector waiters = graph_lock_waiters(arena, diagnosis, thread);
    VECTOR_EACH (waiter, &waiters) {
        const struct wait_edge *wait = &thread_look(*waiter)->wait;
        bool is_new = holds_lock_of(thread, *waiter) && count < MOST_HELD;
        for (size_t i = 0; i < count && is_new; i++)
            is_new = !wait_equals(shown[i], wait);
        if (!is_new)
            continue;
        text_append_format(row, "%s %s", count ? " and" : "holds",
                           describe_object(arena, diagnosis, *waiter));
        shown[count++] = wait;
    }
}

const char *describe_locks_and_wait(struct arena *arena, const struct diagnosis *diagnosis,
                                    const struct thread *thread)
{
    AUTO_TEXT struct text words = {0};
    const char *wait = describe_wait(arena, diagnosis, thread);
    append_held_locks(arena, diagnosis, &words, thread);
    text_append_format(&words, "%s%s", words.length && wait ? ", " : "", wait ? wait : "");
    return arena_copy_string(arena, text_string(&words));
}

static const char *thread_row(struct arena *arena, const struct diagnosis *diagnosis,
                              struct gathering gathering, size_t callers)
{
    const struct thread *thread = gathering.example;
    const char *place = describe_place(arena, diagnosis, thread_stack(thread), 0, callers);
    AUTO_TEXT struct text row = {0};
    text_append(&row, describe_thread(arena, diagnosis, thread));
    if (gathering.count > 1)
        text_append_format(&row, " and %zu more", gathering.count - 1);
    text_append_format(&row, "\t%s\t%s", describe_locks_and_wait(arena, diagnosis, thread),
                       place ? place : "(no stack)");
    return arena_copy_string(arena, text_string(&row));
}

static bool is_awaited_for_itself(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct rank *rank = diagnosis_of_process(diagnosis, thread->process)->rank;
    return graph_is_awaited(diagnosis, thread) && !(rank && rank->thread == thread);
}

/* A root has a row of its own if there are few, or if others wait for it. */
static gathering_vector gather_by_place(struct arena *arena, const struct diagnosis *diagnosis,
                                        const thread_vector *threads, bool by_place_only)
{
    gathering_vector gatherings = {0};
    struct map *positions = map_create(arena);
    size_t count = 0;
    VECTOR_EACH (thread, threads)
        count += thread_multiplicity(*thread);
    VECTOR_EACH (thread, threads) {
        const struct stack *stack = thread_stack(*thread);
        size_t place = stack_place(diagnosis, stack, 0);
        bool apart =
            !by_place_only && (count <= MOST_ROWS_UNFOLDED || is_awaited_for_itself(diagnosis, *thread));
        const void *key = apart ? (const void *)*thread : place == NO_FRAME ? NULL : stack->frames[place];
        bool in_rank_call = actor_waits_for_ranks(graph_thread(diagnosis, *thread));
        const void *keys[] = {key, by_place_only || in_rank_call ? NULL
                                                                 : thread_look(*thread)->wait.resource.name};
        size_t at = map_number(positions, keys, sizeof keys);
        if (at >= gatherings.count)
            VECTOR_PUSH(arena, &gatherings, {*thread});
        gatherings.items[at].count += thread_multiplicity(*thread);
    }
    return gatherings;
}

static size_t count_gathered(const gathering_vector *gatherings)
{
    size_t count = 0;
    VECTOR_EACH (gathering, gatherings)
        count += gathering->count;
    return count;
}

static void append_threads(struct arena *arena, const struct diagnosis *diagnosis,
                           const struct finding *finding, string_vector *lines)
{
    gathering_vector gatherings = gather_by_place(arena, diagnosis, &finding->roots, false);
    size_t left = count_gathered(&gatherings), links = finding->links.count;
    size_t callers = gatherings.count + links <= 2 ? CALLERS_OF_FEW : CALLERS_OF_MANY;
    for (size_t i = 0; i < gatherings.count && i < MOST_ROWS; i++) {
        VECTOR_PUSH(arena, lines, thread_row(arena, diagnosis, gatherings.items[i], callers));
        left -= gatherings.items[i].count;
    }
    if (left)
        VECTOR_PUSH(arena, lines,
                    arena_format(arena, "and %zu more %s%s", left,
                                 describe_kind(VECTOR_LAST(&finding->roots)), plural(left)));
    for (size_t i = 0; i < links; i++) {
        if (i + 1 < MOST_LINKS || i + 1 == links)
            VECTOR_PUSH(
                arena, lines,
                thread_row(arena, diagnosis, (struct gathering){finding->links.items[i], 1}, callers));
        else if (i + 1 == MOST_LINKS)
            VECTOR_PUSH(arena, lines, arena_format(arena, "(%zu more in the chain)", links - MOST_LINKS));
    }
}

/* The last two classes are always shown: they are the largest one of waiting ranks, and the missing ranks. */
static void append_other_classes(struct arena *arena, const struct diagnosis *diagnosis,
                                 const struct rank_class *odd, const struct thread *shown,
                                 string_vector *lines)
{
    const rank_class_vector *classes = &odd->job->classes;
    for (size_t i = 0; i < classes->count; i++) {
        if (classes->items[i].count == 1 && classes->items[i].threads.count &&
            classes->items[i].threads.items[0] == shown)
            continue;
        if (&classes->items[i] != odd && (i + 2 < MOST_RANK_CLASSES || i + 2 >= classes->count))
            VECTOR_PUSH(arena, lines, rank_class_row(arena, diagnosis, &classes->items[i]));
        else if (i + 2 == MOST_RANK_CLASSES)
            VECTOR_PUSH(
                arena, lines,
                arena_format(arena, "(%zu more classes of ranks)", classes->count - MOST_RANK_CLASSES));
    }
}

/* Ranks that differ or are gone have no root but themselves, and their classes say it all. */
void finding_append_rows(struct arena *arena, const struct diagnosis *diagnosis,
                         const struct finding *finding, string_vector *lines)
{
    const struct rank_class *odd = finding->odd_ranks;
    bool only_ranks =
        finding->whole || (finding->origin->class == CLUE_RANKS && finding->origin->kind != FOUND_RANK_LATE);
    if (odd && only_ranks)
        VECTOR_PUSH(arena, lines, rank_class_row(arena, diagnosis, odd));
    else if (!finding->origin->process)
        append_threads(arena, diagnosis, finding, lines);
    if (odd)
        append_other_classes(arena, diagnosis, odd,
                             only_ranks || !finding->roots.count ? NULL : finding->roots.items[0], lines);
}

static int by_size(const void *a, const void *b)
{
    const struct gathering *left = a, *right = b;
    int order = COMPARE(right->count, left->count);
    return order ? order : COMPARE(left->example->tid, right->example->tid);
}

/* Of a job, the classes of ranks have been shown. Launchers, wrapper scripts and helpers wait as they always
 * do. */
static thread_vector queued_without_rows(struct arena *arena, const struct diagnosis *diagnosis,
                                         const struct finding *finding)
{
    struct map *links = map_create(arena);
    thread_vector rest = {0};
    VECTOR_EACH (link, &finding->links)
        *map_slot(links, link, sizeof(const struct thread *)) = finding->links.items;
    VECTOR_EACH (thread, &finding->queued) {
        bool is_of_job = actor_waits_for_ranks(graph_thread(diagnosis, *thread)) ||
                         diagnosis_of_process(diagnosis, (*thread)->process)->launcher ||
                         diagnosis_of_thread(diagnosis, *thread)->helper;
        if (!map_find(links, thread, sizeof(const struct thread *)) && !(finding->odd_ranks && is_of_job))
            VECTOR_PUSH(arena, &rest, *thread);
    }
    return rest;
}

void finding_append_queue(struct arena *arena, const struct diagnosis *diagnosis,
                          const struct finding *finding, string_vector *lines)
{
    thread_vector queued = queued_without_rows(arena, diagnosis, finding);
    gathering_vector gatherings = gather_by_place(arena, diagnosis, &queued, true);
    AUTO_TEXT struct text line = {0};
    size_t left = count_gathered(&gatherings);
    VECTOR_SORT(&gatherings, by_size);
    for (size_t i = 0; i < gatherings.count && i < MOST_QUEUE_PLACES; i++) {
        const struct gathering *gathering = &gatherings.items[i];
        const char *place = describe_place(arena, diagnosis, thread_stack(gathering->example), 0, 1);
        text_append_format(&line, "%s%zu %s%s %s", i ? ", " : "", gathering->count,
                           describe_kind(gathering->example), plural(gathering->count),
                           place ? place : "with no stack");
        left -= gathering->count;
    }
    if (left)
        text_append_format(&line, ", and %zu more", left);
    if (line.length)
        VECTOR_PUSH(arena, lines,
                    arena_format(arena, "Queued behind %s: %s", finding->roots.count == 1 ? "it" : "them",
                                 line.bytes));
}
