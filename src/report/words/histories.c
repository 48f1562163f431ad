#include "report/words/histories.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/words/describe.h"
#include "report/words/ranks.h"

enum {
    MOST_GROUPS = 3,
    MOST_SIDES = 4,
};

static const char *label_ranks(struct arena *arena, const rank_range_vector *numbers)
{
    struct rank_class class = {.numbers = {numbers->items, numbers->count}};
    VECTOR_EACH (range, numbers)
        class.count += (size_t)(range->last - range->first) + 1;
    return rank_class_label(arena, &class);
}

static const char *name_collective(struct arena *arena, const struct divergence *divergence)
{
    return arena_format(arena, "collective %" PRId64 " of %s", divergence->number, divergence->group->label);
}

const char *divergence_title(struct arena *arena, const struct clue *clue)
{
    static const char *const differences[] = {[DIFFERENCE_OPERATION] = "another operation",
                                              [DIFFERENCE_SIZE] = "another size",
                                              [DIFFERENCE_DATA_TYPE] = "another element type"};
    const struct divergence *divergence = clue->divergence;
    const struct history_side *odd = divergence->sides.items;
    const char *where = name_collective(arena, divergence), *who = label_ranks(arena, &odd->numbers);
    if (clue->kind == FOUND_COMMON_TIMEOUT)
        return arena_format(arena, "The ranks that reported agree on %s, and it timed out.", where);
    if (clue->kind == FOUND_RANKS_SILENT)
        return arena_format(arena, "Nothing was heard from %s, which the other ranks of %s need.",
                            odd->silent ? who : label_ranks(arena, &divergence->unseen),
                            divergence->group->label);
    if (divergence->difference == DIFFERENCE_MISSING)
        return arena_format(arena, "The other ranks wait for %s, which %s not begun %s.", who,
                            odd->count == 1 ? "has" : "have", where);
    return arena_format(arena, "The ranks differ at %s: %s %s %s.", where, who,
                        odd->count == 1 ? "has" : "have", differences[divergence->difference]);
}

static const char *describe_collective(struct arena *arena, const struct collective *collective)
{
    AUTO_TEXT struct text out = {0};
    text_append_format(&out, "%s %" PRId64, collective->operation ? collective->operation : "collective",
                       collective->number);
    if (collective->shape)
        text_append_format(&out, " of %s", collective->shape);
    if (collective->data_type)
        text_append_format(&out, " (%s)", collective->data_type);
    return arena_copy_string(arena, text_string(&out));
}

const char *describe_side(struct arena *arena, const struct history_side *side)
{
    if (side->silent)
        return "did not answer";
    if (!side->collective)
        return side->behind ? "began none" : "went past it";
    return arena_format(arena, "%s %s", side->behind ? "got only as far as" : "began",
                        describe_collective(arena, side->collective));
}

static const char *describe_divergence(struct arena *arena, const struct diagnosis *diagnosis,
                                       const struct divergence *divergence)
{
    AUTO_TEXT struct text line = {0};
    text_append_format(&line, "In %s:", divergence->group->label);
    for (size_t i = 0; i < divergence->sides.count && i < MOST_SIDES; i++) {
        const struct history_side *side = &divergence->sides.items[i];
        const struct stack *caller = side->collective ? side->collective->caller : NULL;
        const char *place = caller ? describe_place(arena, diagnosis, caller, 0, 1) : NULL;
        text_append_format(&line, "%s %s %s%s%s", i ? ";" : "", label_ranks(arena, &side->numbers),
                           describe_side(arena, side), place ? " " : "", place ? place : "");
    }
    if (divergence->sides.count > MOST_SIDES)
        text_append_format(&line, "; and %zu more kinds", divergence->sides.count - MOST_SIDES);
    if (divergence->unseen.count)
        text_append_format(&line, "; nothing is known of %s", label_ranks(arena, &divergence->unseen));
    return arena_format(arena, "%s.", text_string(&line));
}

/* The row of a rank shows the collective that it waits in, or its side if nothing else is known of it. */
static bool rows_show_it(const struct divergence *divergence)
{
    VECTOR_EACH (side, &divergence->sides) {
        const struct rank *rank = side->ranks.items[0];
        const struct attributes *wait = rank->wait ? &rank->wait->resource.attributes : NULL;
        bool shown = wait
                         ? attributes_number(wait, ATTRIBUTE_SEQUENCE) == divergence->number &&
                               string_equals(attributes_name(wait, ATTRIBUTE_GROUP_ID), divergence->group->id)
                         : rank->side == side && thread_stack(rank->thread)->depth == 0 &&
                               !(side->collective && side->collective->caller);
        if (!shown)
            return false;
    }
    return true;
}

void divergences_append(struct arena *arena, const struct diagnosis *diagnosis, const struct job *job,
                        string_vector *lines)
{
    size_t count = 0;
    VECTOR_EACH (divergence, &job->divergences) {
        bool differs = divergence->difference != DIFFERENCE_NONE && !rows_show_it(divergence);
        if (differs && count++ < MOST_GROUPS)
            VECTOR_PUSH(arena, lines, describe_divergence(arena, diagnosis, divergence));
    }
    if (count > MOST_GROUPS)
        VECTOR_PUSH(arena, lines, arena_format(arena, "(%zu more groups differ)", count - MOST_GROUPS));
}
