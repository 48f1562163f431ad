#include "import/collectives/gloo.h"

#include "import/collectives/ranks.h"
#include "import/grammar/pattern.h"

enum {
    MESSAGE_REACH = 1 << 16
};

enum rank_mark {
    TIMED_OUT = 1 << 0,
    REACHED_BARRIER = 1 << 1,
    MISSED_BARRIER = 1 << 2,
};

static void mark(struct gloo_log *log, uint64_t rank, enum rank_mark mark)
{
    if (rank >= IMPORTED_RANK_LIMIT)
        return;
    while (log->marks.count <= rank)
        VECTOR_PUSH(log->arena, &log->marks, 0);
    log->marks.items[rank] |= mark;
}

/* Takes "Ranks 4, 5", or "Rank 4". Only rank 0 reports them. */
static void take_missing_ranks(struct gloo_log *log, struct span list)
{
    struct line_record item = blank_record;
    if (!pattern_take("Ranks %r", &list, &item) && !pattern_take("Rank %r", &list, &item))
        return;
    do
        mark(log, item.rank, MISSED_BARRIER);
    while (pattern_take(",~%r", &list, &item));
    mark(log, 0, REACHED_BARRIER);
    log->had_barrier = true;
}

static void take_barrier(struct gloo_log *log, struct span before)
{
    struct line_record speaker = blank_record;
    before.start = span_find_last(before, "Rank");
    if (before.start && span_ends_with(before, " failed to pass "))
        take_missing_ranks(log, before);
    else if (before.start && pattern_take("Rank %r successfully reached ", &before, &speaker))
        mark(log, speaker.rank, REACHED_BARRIER);
}

/* Ranks that share a terminal write into each other's lines. */
static void take_timeouts(struct gloo_log *log, struct span line, int rank)
{
    for (const char *at; (at = span_find(line, "Timed out waiting ")); line.start = at + 1, rank = NO_RANK) {
        struct span tag = {span_find_last((struct span){line.start, at}, "[rank"), at};
        struct line_record speaker = {.rank = (uint64_t)rank};
        if (tag.start)
            pattern_take("[rank%r]", &tag, &speaker);
        if (pattern_matches("Timed out waiting %dms for %w operation", (struct span){at, line.end}))
            mark(log, speaker.rank, TIMED_OUT);
    }
}

void gloo_log_take(struct gloo_log *log, struct span line, int rank)
{
    line = span_head(line, MESSAGE_REACH);
    const char *barrier = span_find(line, "monitoredBarrier");
    if (barrier)
        take_barrier(log, (struct span){line.start, barrier});
    take_timeouts(log, line, rank);
}

/* A rank that comes late to the barrier reports that it has reached it, too. */
static bool has_waited(const struct gloo_log *log, unsigned marks)
{
    return log->had_barrier ? (marks & (REACHED_BARRIER | MISSED_BARRIER)) == REACHED_BARRIER
                            : marks & TIMED_OUT;
}

bool gloo_log_publish(const struct gloo_log *log, struct snapshot *into)
{
    /* The barrier names those that it misses, so no other silent rank is suspected. */
    rank_range_vector members = {0};
    for (size_t rank = 0; log->had_barrier && rank < log->marks.count; rank++)
        if (log->marks.items[rank] & (REACHED_BARRIER | MISSED_BARRIER))
            rank_ranges_add(&into->arena, &members, (int)rank);
    size_t waiters = 0;
    VECTOR_EACH (marks, &log->marks)
        waiters += has_waited(log, *marks);
    if (waiters < 2)
        return false;
    for (size_t rank = 0; rank < log->marks.count; rank++) {
        if (!has_waited(log, log->marks.items[rank]))
            continue;
        struct process *process = imported_rank_add(into, (int)rank);
        struct recorded_call call = {
            process_group_get(into, process, snapshot_string(into, WORLD_GROUP_ID),
                              snapshot_string(into, "gloo")),
            {1, snapshot_string(into, log->had_barrier ? "monitored_barrier" : "a Gloo operation"),
             .pending = true, .timed_out = true}};
        call.group->label = process_group_label(into, WORLD_GROUP_ID, NULL);
        call.group->members = members;
        process_group_add(into, call.group, &call.collective);
        imported_rank_wait(into, process, &call);
    }
    snapshot_warn(
        into,
        "Gloo's messages name no group or sequence number, so all are taken for call 1 of the default group");
    return true;
}
