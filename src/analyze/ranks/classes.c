#include "analyze/ranks/classes.h"

#include <sys/param.h>

#include "analyze/ranks/histories.h"
#include "analyze/roles.h"

struct class_key {
    uint64_t working, stopped;
    const char *call, *caller;
    uint64_t site;
    const struct meeting *meeting;
    const struct history_side *side;
    int64_t peer, tag;
};

/* Working ranks are caught at places that say nothing, so they form one class. */
static struct class_key key_of(const struct diagnosis *diagnosis, const struct rank *rank)
{
    const struct rank_call *call = &rank->call;
    if (!call->name && !rank->wait && thread_advances(diagnosis, rank->thread))
        return (struct class_key){.working = true};
    struct class_key key = {
        .stopped = thread_is_stopped(rank->thread), .call = call->name, .meeting = rank->meeting};
    if (rank->wait) {
        key.peer = attributes_number(&rank->wait->resource.attributes, ATTRIBUTE_PEER);
        key.tag = attributes_number(&rank->wait->resource.attributes, ATTRIBUTE_TAG);
    }
    const struct stack *stack = call->name ? call->stack : thread_stack(rank->thread);
    size_t place = stack_place(diagnosis, stack, call->name ? call->position + 1 : 0);
    /* Where only counts are known, nothing else tells a late rank from others at the same place. */
    bool is_late = !rank->wait && rank->side && rank->side->behind;
    key.side = !stack->depth || is_late ? rank->side : NULL;
    if (place == NO_FRAME)
        return key;
    const struct frame *caller = stack->frames[place];
    key.caller = caller->name;
    if (call->name || rank->wait || !caller->name)
        key.site = caller->line ? caller->line : caller->offset;
    return key;
}

static void add_gap(struct arena *arena, struct rank_class *missing, int64_t first, int64_t end)
{
    if (first >= end)
        return;
    VECTOR_PUSH(arena, &missing->numbers, {(int)first, (int)end - 1});
    missing->count += end - first;
}

static void add_missing(struct arena *arena, struct job *job)
{
    AUTO_ARENA struct arena scratch = {0};
    struct rank_class missing = {.job = job};
    rank_range_vector present = {0};
    VECTOR_EACH (rank, &job->ranks)
        rank_add_numbers(&scratch, rank, &present);
    rank_ranges_tidy(&present);
    int64_t next = 0;
    VECTOR_EACH (range, &present) {
        add_gap(arena, &missing, next, MIN(range->first, job->size));
        next = MAX(next, (int64_t)range->last + 1);
    }
    add_gap(arena, &missing, next, job->size);
    if (missing.count)
        VECTOR_PUSH(arena, &job->classes, missing);
}

/* Ranks outside any call come first, then the fewest. */
static int by_oddness(const void *a, const void *b)
{
    const struct rank_class *left = a, *right = b;
    int order = COMPARE(!!left->call.name, !!right->call.name);
    order = order ? order : COMPARE(left->count, right->count);
    return order ? order : COMPARE(left->numbers.items[0].first, right->numbers.items[0].first);
}

static void classify(struct diagnosis *diagnosis, struct job *job)
{
    AUTO_ARENA struct arena scratch = {0};
    struct arena *arena = &diagnosis->arena;
    struct map *positions = map_create(&scratch);
    VECTOR_EACH (rank, &job->ranks) {
        struct class_key key = key_of(diagnosis, rank);
        size_t at = map_number(positions, &key, sizeof key);
        if (at >= job->classes.count)
            VECTOR_PUSH(arena, &job->classes, {.job = job, .call = rank->call, .working = key.working});
        VECTOR_PUSH(arena, &job->classes.items[at].threads, rank->thread);
        job->classes.items[at].count += rank_add_numbers(arena, rank, &job->classes.items[at].numbers);
    }
    for (size_t i = 0; i < job->classes.count; i++)
        rank_ranges_tidy(&job->classes.items[i].numbers);
    VECTOR_SORT(&job->classes, by_oddness);
    for (size_t i = 0; i < job->classes.count; i++) {
        VECTOR_EACH (thread, &job->classes.items[i].threads)
            job->ranks.items[diagnosis_of_process(diagnosis, (*thread)->process)->rank - job->ranks.items]
                .class
                = i;
    }
    add_missing(arena, job);
}

void rank_classes_build(struct diagnosis *diagnosis)
{
    VECTOR_EACH (job, &diagnosis->jobs)
        classify(diagnosis, *job);
}

static int by_number(const void *a, const void *b)
{
    return COMPARE((*(const struct rank *const *)a)->number, (*(const struct rank *const *)b)->number);
}

struct rank_class rank_class_part(struct arena *arena, const struct diagnosis *diagnosis,
                                  const thread_vector *threads)
{
    VECTOR(const struct rank *) ranks = {0};
    VECTOR_EACH (thread, threads)
        VECTOR_PUSH(arena, &ranks, diagnosis_of_process(diagnosis, (*thread)->process)->rank);
    VECTOR_SORT(&ranks, by_number);
    struct rank_class part = {0};
    VECTOR_EACH (rank, &ranks) {
        const struct rank_class *whole = &(*rank)->job->classes.items[(*rank)->class];
        part.job = whole->job;
        part.call = whole->call;
        part.working = whole->working;
        VECTOR_PUSH(arena, &part.threads, (*rank)->thread);
        part.count += rank_add_numbers(arena, *rank, &part.numbers);
    }
    rank_ranges_tidy(&part.numbers);
    return part;
}

void rank_classes_choose(struct diagnosis *diagnosis)
{
    const struct rank_class *odd = NULL;
    VECTOR_EACH (finding, &diagnosis->findings)
        odd = odd ? odd : (*finding)->odd_ranks;
    if (odd)
        VECTOR_PUSH(&diagnosis->arena, &diagnosis->rank_classes, *odd)->odd = true;
    else if (diagnosis->jobs.count == 0)
        return;
    const struct job *job = odd ? odd->job : VECTOR_LAST(&diagnosis->jobs);
    VECTOR_EACH (class, &job->classes) {
        if (class != odd)
            VECTOR_PUSH(&diagnosis->arena, &diagnosis->rank_classes, *class);
    }
}
