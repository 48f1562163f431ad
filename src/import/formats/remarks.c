/* What people write between the frames of any format: marks of trimming, and headings. */
#include <strings.h>

#include "import/formats/parts.h"

enum {
    HEADING_LENGTH_LIMIT = 100,
    BARE_HEADING_LIMIT = 24, /* with no decoration and no colon */
    RANK_LIMIT = 1 << 20,
};

static bool is_decoration(struct span text)
{
    for (const char *at = text.start; at != text.end; at++)
        if (!strchr(" =-*#:[]<>", *at))
            return false;
    return true;
}

static bool read_heading_end(struct span text, struct line_record *record)
{
    (void)record;
    return is_decoration(text);
}

/* What people call the members of a job. */
static const char *const rank_words[] = {"ranks", "rank", "tp",  "worker", "workers",
                                         "task",  "proc", "gpu", "pe"};

static bool take_rank_word(struct span *text)
{
    struct span word = {text->start, text->start};
    while (word.end != text->end && (is_lower(*word.end) || is_upper(*word.end)))
        word.end++;
    text->start = word.end;
    for (size_t i = 0; i < ARRAY_LENGTH(rank_words); i++)
        if (span_length(word) == strlen(rank_words[i]) &&
            strncasecmp(word.start, rank_words[i], span_length(word)) == 0)
            return true;
    return false;
}

/* "3", "1-7", or "1, 2 and 3". Where a list leaves ranks out, it counts up to its first gap. */
static bool take_ranks(struct span *text, struct line_record *record)
{
    while (!span_is_empty(*text) && strchr(" =#_", *text->start))
        text->start++;
    if (!pattern_take("%r", text, record))
        return false;
    record->last_rank = record->rank;
    for (struct line_record next = {0};;) {
        bool is_range = pattern_take("~-~%r", text, &next) || pattern_take("..%r", text, &next) ||
                        pattern_take(" to %r", text, &next);
        if (!is_range && !pattern_take(",~%r", text, &next) && !pattern_take("/%r", text, &next) &&
            !pattern_take(" and %r", text, &next))
            return !is_word_character(span_first(*text));
        if (is_range || next.rank == record->last_rank + 1)
            record->last_rank = next.rank;
    }
}

/* "Rank 3:", "=== rank 3 ===", "TP1-3:", and short sentences that introduce a stack: "This is worker 3:". */
static bool read_rank_heading(struct span text, struct line_record *record)
{
    if (span_length(text) > HEADING_LENGTH_LIMIT)
        return false;
    bool introduces = span_last(text) == ':' || span_ends_with(text, ":**");
    if (!introduces && is_word_character(span_first(text)) && span_length(text) > BARE_HEADING_LIMIT)
        return false;
    size_t labels = 0, other_words = 0;
    while (!span_is_empty(text) && (introduces || !other_words)) {
        if (!is_word_character(*text.start)) {
            text.start++;
            continue;
        }
        bool is_label = take_rank_word(&text) && take_ranks(&text, record);
        labels += is_label;
        other_words += !is_label;
        while (is_word_character(span_first(text)))
            text.start++;
    }
    return labels == 1 && (introduces || !other_words) && record->last_rank < RANK_LIMIT;
}

/* "All other ranks:" ends the last heading's reach. */
static bool read_others_heading(struct span text, struct line_record *record)
{
    if (span_length(text) > HEADING_LENGTH_LIMIT)
        return false;
    record->rank = UNLABELLED;
    return span_find(text, "ther rank") || span_find(text, "ther process") ||
           span_find(text, "ther worker") || span_ends_with(text, "thers:") ||
           span_find(text, "emaining rank");
}

/* "Child:", or a sentence such as "The stack of the parent process is below". Logs speak of their children
 * too, so it must mention a stack or end in a colon. */
static bool read_family_heading(struct span text, struct line_record *record)
{
    if (span_length(text) > HEADING_LENGTH_LIMIT)
        return false;
    const char *noun = span_find(text, " process");
    if (noun ? span_last(text) != ':' && !span_find(text, "stack") && !span_find(text, "trace")
             : span_last(text) != ':')
        return false;
    struct span before = {text.start, noun ? noun : text.end - 1},
                word = noun ? span_last_word(before) : before;
    record->rank = UNLABELLED;
    record->forked = span_equals(word, "child") || span_equals(word, "Child");
    return record->forked || span_equals(word, "parent") || span_equals(word, "Parent");
}

static const struct line_form lines[] = {
    {"...$", RECORD_GAP, FIRM},
    {"....", RECORD_GAP, FIRM},
    {"... %*...$", RECORD_GAP},
    {"... (", RECORD_GAP},
    {"[...", RECORD_GAP, FIRM},
    {"(...)$", RECORD_GAP},
    {"<...>", RECORD_GAP},
    {"<snip>", RECORD_GAP, FIRM},
    {"[snip]", RECORD_GAP, FIRM},
    {"Thread %n", RECORD_THREAD, FIRM, read_heading_end},
    {"", RECORD_PROCESS, FIRM, read_rank_heading},
    {"", RECORD_PROCESS, FIRM | HAS_RANK, read_others_heading, LAST_IS_COLON},
    {"", RECORD_PROCESS, FIRM | HAS_RANK, read_family_heading},
    {0},
};

const struct format remarks_format = {.lines = lines};
