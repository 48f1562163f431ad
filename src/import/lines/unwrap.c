/* Joins lines that a terminal cut at its width, perhaps in the middle of a symbol.
 *
 * Nothing states that width. A line is taken for cut if no frame near it is longer, the next line is not a
 * record of its own, and the two make one together. A second such line of the same width confirms it.
 */
#include "import/lines/page.h"

enum {
    NARROWEST = 20,
    WIDEST = 1024,
    NEIGHBOURS = 24, /* on each side */
    ALIKE_LENGTH = 8,
};

struct wrap_survey {
    size_t peers;  /* other lines that seem cut at this width */
    size_t ragged; /* lines broken short of it, as by wrapping between words */
    bool exceeded;
};

struct wrap {
    enum measure measure;
    size_t width, peers;
    bool confirmed, between_words;
};

static bool surely_begins_record(const struct line *line)
{
    unsigned flags = line->record.flags;
    return (flags & FIRM && !(flags & DOUBTFUL)) || (flags & HAS_NUMBER && flags & ADDRESSED);
}

static bool may_be_tail(const struct line *line, enum measure measure, size_t width)
{
    return line && line->width[measure] > 0 && line->width[measure] <= width && !surely_begins_record(line) &&
           !span_starts_with(line->clean, "```");
}

static bool is_ragged(const struct line *line, enum measure measure, size_t width)
{
    const struct line *next = line + 1;
    size_t with_next_word = line->width[measure] + 1 + span_length(span_first_word(next->body));
    return line->width[measure] + 1 < width && with_next_word > width &&
           (line->record.kind == RECORD_FRAME || line->record.kind == RECORD_FRAGMENT) &&
           !(line->record.flags & PYTHON) && line->record.flags & (HAS_NUMBER | FIRM) &&
           !line_is_whole(next) &&
           next->body.start - next->clean.start <= line->body.start - line->clean.start;
}

static struct wrap_survey survey_neighbours(const struct line_page *page, size_t index, enum measure measure)
{
    struct wrap_survey survey = {0};
    size_t width = page->lines[index].width[measure];
    for (size_t i = index > NEIGHBOURS ? index - NEIGHBOURS : 0; i < page->count && i <= index + NEIGHBOURS;
         i++) {
        const struct line *line = &page->lines[i];
        if (line->width[measure] > width && line->record.kind == RECORD_FRAME)
            return (struct wrap_survey){.exceeded = true};
        if (i == index || i + 1 == page->count || !may_be_tail(line + 1, measure, width))
            continue;
        survey.peers += line->width[measure] == width && !line_is_whole(line + 1);
        survey.ragged += is_ragged(line, measure, width);
    }
    return survey;
}

/* "Thanks" after a whole frame is more likely a remark than the rest of its last word. */
static bool could_be_remark(const struct line *line)
{
    struct span word = span_first_word(line->body);
    for (const char *at = word.start; at != word.end; at++)
        if (!is_lower(*at) && !is_upper(*at) && !strchr(",!?'", *at) &&
            !(at + 1 == word.end && strchr(".:", *at)))
            return false;
    bool has_code =
        span_find(line->body, " ->") || span_find(line->body, "::") || span_open_parentheses(line->body) < 0;
    return (is_upper(span_first(word)) || word.end != line->body.end) && !has_code;
}

/* Such as a frame's source file, or its local variables. */
static bool is_indented_under(const struct line *line)
{
    const struct line *next = line->next;
    return next->body.start - next->clean.start > line->body.start - line->clean.start + 1;
}

static bool begin_alike(const struct line *line, const struct line *next)
{
    return span_length(line->body) > ALIKE_LENGTH && span_length(next->body) > ALIKE_LENGTH &&
           memcmp(line->body.start, next->body.start, ALIKE_LENGTH) == 0;
}

/* Rows of a table are often equally long, but the rest of a cut line does not begin as its start does. */
static bool is_row_above(const struct line *line, const struct line *next)
{
    ptrdiff_t indentation = line->body.start - line->clean.start;
    return indentation > 0 && indentation == next->body.start - next->clean.start && !line_is_whole(line) &&
           begin_alike(line, next);
}

/* A frame that begins like the frame after it has lost nothing to the line before. */
static bool begins_like_next(const struct line *line)
{
    return line_is_whole(line) && line->next && line_is_whole(line->next) &&
           line->record.format == line->next->record.format && begin_alike(line, line->next);
}

static bool find_wrap(const struct line_page *page, size_t index, enum measure measure, struct wrap *wrap)
{
    const struct line *line = &page->lines[index];
    size_t width = line->width[measure];
    if (width < NARROWEST || width > WIDEST || !may_be_tail(line->next, measure, width) ||
        begins_like_next(line->next) || is_row_above(line, line->next))
        return false;
    if (line_is_whole(line) && line_is_whole(line->next) &&
        line->record.format == line->next->record.format && line->record.kind != RECORD_CHAIN)
        return false;
    struct wrap_survey survey = survey_neighbours(page, index, measure);
    *wrap = (struct wrap){measure, width, survey.peers, survey.peers > 0 || width == page->wrap_width,
                          survey.ragged > 0 && survey.ragged >= survey.peers};
    if (survey.exceeded || wrap->confirmed)
        return !survey.exceeded;
    return !line_is_whole(line) ||
           !((line->record.flags & TELLING) || could_be_remark(line->next) || is_indented_under(line));
}

static bool choose_wrap(const struct line_page *page, size_t index, struct wrap *wrap)
{
    bool found = find_wrap(page, index, MEASURE_RAW, wrap);
    struct wrap clean;
    if (!page->has_markup || !find_wrap(page, index, MEASURE_CLEAN, &clean) ||
        (found && clean.peers <= wrap->peers))
        return found;
    *wrap = clean;
    return true;
}

static struct span line_text(const struct line *line, enum measure measure)
{
    return measure == MEASURE_RAW ? line->raw : line->clean;
}

/* Prefixes added after the wrapping stand before each part. The first part may have more, from before it. */
static struct span without_repeated_prefix(const struct line *first, const struct line *part,
                                           enum measure measure)
{
    struct span model = {first->clean.start, first->body.start}, text = line_text(part, measure);
    size_t shared = (size_t)(prefix_follow(&model, text) - text.start);
    size_t own = (size_t)(part->body.start - part->clean.start);
    bool whole_model = span_is_empty(span_trim(model));
    if (!whole_model && own > 0 && shared + 1 >= own)
        shared = shared < own ? shared : own;
    else if (!whole_model)
        return text;
    if (shared > 1 || span_first(text) != ' ')
        text.start += shared;
    return text;
}

static void read_joined(struct line_page *page, const struct text *text, struct line *line)
{
    const char *copy = arena_copy_text(&page->arena, text->bytes, text->length);
    line_read(page, line, (struct span){copy, copy + text->length});
}

/* What gdb prints after a frame: its local variables, or that it has detached. */
static bool follows_gdb_frame(const struct line *line)
{
    return span_starts_with(line->body, "[Inferior ") || span_starts_with(line->body, "No locals.") ||
           span_starts_with(line->body, "No symbol table info") ||
           (span_starts_with(line->clean, "        ") && pattern_matches("%w = ", line->body));
}

/* gdb follows a frame with its line of source, which begins with the line's number. */
static bool echoes_source(const struct line *frame, const struct line *next)
{
    struct span text = next->body;
    struct line_record echo = {0};
    return frame->record.line && pattern_take("%l ", &text, &echo) && echo.line == frame->record.line;
}

/* A line that happens to fill the width is followed by a record of its own. */
static bool ends_before(struct line_page *page, const struct text *joined, const struct line *next)
{
    if (follows_gdb_frame(next))
        return true;
    if (!line_is_whole(next) || next->record.kind == RECORD_CHAIN || joined->length > 4 * WIDEST)
        return false;
    struct line so_far;
    read_joined(page, joined, &so_far);
    return line_is_whole(&so_far) &&
           (next->record.format == so_far.record.format ||
            (so_far.record.kind != RECORD_FRAME && !(next->record.flags & DOUBTFUL)));
}

/* Wrapping between words cuts only a word that is too long for any line. */
static bool cuts_word(const struct line *line, const struct wrap *wrap)
{
    return !wrap->between_words ||
           span_length(span_last_word(line->body)) + span_length(span_first_word(line->next->body)) >
               wrap->width / 2;
}

/* A tool surely printed a space between these. */
static const struct {
    const char *head_end, *tail_start;
} spaced_joints[] = {
    {"(anonymous", ""}, {"\", line", ""}, {"[inlined]", ""}, {") at", ""},   {") from", ""},
    {" at", "/"},       {" from", "/"},   {")", "/"},        {">", "const"}, {"", "+ 0x"},
};

static bool lost_space_in_gdb_frame(struct span head, struct span tail)
{
    return (span_drop_suffix(&head, " in") && span_find(span_last_word(head), "0x")) ||
           span_equals(tail, "()") || span_starts_with(tail, "() from") || span_starts_with(tail, "() at");
}

/* Editors drop spaces at the edges of lines. */
static bool lost_space(const struct line *first, struct span head, struct span tail)
{
    if (span_first(tail) == ' ' || span_last(head) == ' ')
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(spaced_joints); i++)
        if (span_ends_with(head, spaced_joints[i].head_end) &&
            span_starts_with(tail, spaced_joints[i].tail_start))
            return true;
    if (span_last(head) == ',')
        return is_word_character(span_first(tail)) && !is_digit(span_first(tail));
    return (first->record.flags & (ADDRESSED | HOLDS_INLINED)) && lost_space_in_gdb_frame(head, tail);
}

/* Gives the last line that belongs to `first`. */
static struct line *gather(struct line_page *page, struct line *first, const struct wrap *wrap,
                           struct text *joined)
{
    struct line *last = first;
    text_append_span(joined, line_text(first, wrap->measure));
    while (last->width[wrap->measure] == wrap->width && may_be_tail(last->next, wrap->measure, wrap->width) &&
           cuts_word(last, wrap) && !echoes_source(first, last->next) &&
           !ends_before(page, joined, last->next)) {
        last = last->next;
        struct span part = without_repeated_prefix(first, last, wrap->measure);
        if (lost_space(first, span_of_text(joined), part))
            text_append_char(joined, ' ');
        text_append_span(joined, part);
    }
    return last;
}

static bool is_improvement(const struct line_page *page, const struct line *first, const struct line *joined,
                           const struct wrap *wrap)
{
    if (joined->overflow != joined->body.end || line_is_record(joined))
        return true;
    if (line_is_record(first))
        return false;
    /* gdb's own continuation lines get cut too, and are no records. */
    return (joined->record.kind == RECORD_FRAGMENT && wrap->confirmed) || wrap->width == page->wrap_width ||
           (first != page->lines && first[-1].record.kind == RECORD_FRAME &&
            !(first[-1].record.flags & PYTHON));
}

/* Gives the last line that it looked at. */
static struct line *unwrap_line(struct line_page *page, struct line *line, const struct wrap *wrap)
{
    AUTO_TEXT struct text text = {0};
    struct line *last = gather(page, line, wrap, &text), joined;
    if (last == line)
        return line;
    read_joined(page, &text, &joined);
    if (!is_improvement(page, line, &joined, wrap))
        return last;
    /* Works on a copy, since the tests of nearby lines need the original widths. */
    memcpy(joined.width, line->width, sizeof joined.width);
    joined.next = last->next;
    *line = joined;
    if (wrap->confirmed && line_is_record(line))
        page->wrap_width = wrap->width;
    return last;
}

void line_page_unwrap(struct line_page *page)
{
    for (size_t index = 0; index < page->count; index++) {
        struct wrap wrap;
        if (choose_wrap(page, index, &wrap))
            index = (size_t)(unwrap_line(page, &page->lines[index], &wrap) - page->lines);
    }
}
