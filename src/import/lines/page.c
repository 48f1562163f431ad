#include "import/lines/page.h"

#include "import/formats/parts.h"
#include "import/lines/clean.h"
#include "snapshot/snapshot.h"

enum {
    PAGE_USUAL_COUNT = PAGE_CAPACITY / 2,
    PAGE_SIZE_LIMIT = 1 << 20,
    KEPT_SIZE_LIMIT = 1 << 18,
    HASHED_LENGTH = 256,
};

void line_page_init(struct line_page *page, const struct knowledge *knowledge)
{
    page->knowledge = knowledge;
    grammar_init(&page->grammar, knowledge);
    prefix_reader_init(&page->prefixes);
}

/* False for a text shorter than a word, too. */
static bool is_ascii(struct span text)
{
    uint64_t word, all;
    if (span_length(text) < sizeof word)
        return false;
    memcpy(&all, text.end - sizeof word, sizeof word);
    for (const char *at = text.start; at < text.end - sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        all |= word;
    }
    return !(all & 0x8080808080808080U);
}

static size_t count_characters(struct span text)
{
    size_t count = span_length(text);
    if (is_ascii(text))
        return count;
    for (const char *at = text.start; at != text.end; at++)
        count -= (*at & 0xc0) == 0x80;
    return count;
}

static const struct line_reading *make_reading(struct line_page *page, struct line_reading *reading,
                                               struct span body)
{
    reading->body = body;
    reading->overflow = grammar_find_anchor(&page->grammar, body);
    grammar_read(&page->grammar, span_trim((struct span){body.start, reading->overflow}), &reading->record);
    reading->record.serial = ++page->readings_made;
    return reading;
}

static const struct line_reading *find_or_make_reading(struct line_page *page, struct span body)
{
    size_t length = span_length(body);
    uint16_t *place = &page->places[hash_bytes(body.start, span_length(span_head(body, HASHED_LENGTH)), 0) %
                                    READING_PLACES];
    struct line_reading *reading = &page->readings[*place];
    if (reading->body.start && length == span_length(reading->body) &&
        memcmp(body.start, reading->body.start, length) == 0)
        return reading;
    /* A line of many records is read again from each, so copying them all would be quadratic. */
    if (page->kept_size + length > 2 * KEPT_SIZE_LIMIT)
        return make_reading(page, &page->unkept, body);
    const char *copy = arena_copy_text(&page->kept, body.start, length);
    page->kept_size += length + 1;
    *place = page->readings_made % READING_COUNT;
    return make_reading(page, &page->readings[*place], (struct span){copy, copy + length});
}

void line_read_body(struct line_page *page, struct line *line, struct span body)
{
    const struct line_reading *known = find_or_make_reading(page, body);
    line->body = body;
    /* Only these two pointers must be moved from the cached copy to this line. */
    const struct span *rest = &known->record.rest;
    line->record = known->record;
    line->overflow = body.start + (known->overflow - known->body.start);
    if (!span_is_empty(*rest))
        line->record.rest = (struct span){body.start + (rest->start - known->body.start),
                                          body.start + (rest->end - known->body.start)};
}

/* Formats that end in a bracket cannot tell a remark after it from prose. */
static void read_before_remark(struct line_page *page, struct line *line)
{
    struct span body = line->body;
    const char *bracket = span_find(body, ") ");
    if (!bracket || !starts_as_remark(span_trim((struct span){bracket + 1, body.end})))
        return;
    line_read_body(page, line, (struct span){body.start, bracket + 1});
    if (line->record.kind != RECORD_FRAME)
        line_read_body(page, line, body);
}

void line_read(struct line_page *page, struct line *line, struct span raw)
{
    line->raw = raw;
    line->clean = line_clean(raw, &page->arena);
    line->width[MEASURE_RAW] = count_characters(raw);
    line->width[MEASURE_CLEAN] =
        line->clean.start == raw.start ? line->width[MEASURE_RAW] : count_characters(line->clean);
    line->origin = (struct line_origin){.rank = NO_RANK};
    struct span body = prefix_strip(&page->prefixes, line->clean, &line->origin);
    /* The end of inline code in Markdown, or of a comment. */
    while (span_drop_suffix(&body, "`") || span_drop_suffix(&body, " */"))
        continue;
    line_read_body(page, line, body);
    if (line->record.kind == RECORD_NONE && line->overflow == body.end)
        read_before_remark(page, line);
    if (line->record.kind == RECORD_FRAME && span_starts_with(body, "[ ") && !line->origin.pid)
        page->prefixes.brackets_number_frames = true;
    if (line->record.kind == RECORD_NONE && line->overflow != line->body.end)
        prefix_learn(&page->prefixes, span_trim((struct span){body.start, line->overflow}));
}

/* Past its usual size, a page ends before the next line that surely continues nothing. */
static bool should_turn_before(const struct line_page *page, const struct line *line)
{
    return page->count > PAGE_USUAL_COUNT && ((line->record.flags & FIRM) || span_is_empty(line->clean));
}

static struct line *append_line(struct line_page *page, struct span text)
{
    struct line *line = &page->lines[page->count++];
    const char *copy = arena_copy_text(&page->arena, text.start, span_length(text));
    line_read(page, line, (struct span){copy, copy + span_length(text)});
    page->size += span_length(text);
    page->has_markup |= line->clean.start != line->raw.start;
    return line;
}

void line_page_add(struct line_page *page, struct span text)
{
    if (page->count == PAGE_CAPACITY || page->size > PAGE_SIZE_LIMIT)
        line_page_flush(page);
    const struct line *line = append_line(page, text);
    /* A pager's prompt can stand even between the parts of a wrapped line. */
    bool is_prompt = span_is_empty(line->body) && span_find(line->raw, "--") && !span_find(line->clean, "--");
    if (is_prompt || page->sift_line(page->context, line)) {
        page->count--;
    } else if (should_turn_before(page, line)) {
        page->count--;
        line_page_flush(page);
        append_line(page, text);
    }
}

/* A page without any record is skipped, as most of a job's log is. A short page is not, since all its records
 * may be broken up. */
static bool is_all_chatter(const struct line_page *page)
{
    for (const struct line *line = page->lines; line < page->lines + page->count; line++)
        if (line->record.kind != RECORD_NONE || line->overflow != line->body.end)
            return false;
    return page->count > PAGE_USUAL_COUNT;
}

void line_page_flush(struct line_page *page)
{
    if (page->count == 0)
        return;
    for (size_t i = 0; i < page->count; i++)
        page->lines[i].next = i + 1 < page->count ? &page->lines[i + 1] : NULL;
    line_page_find_stairs(page);
    line_page_find_lists(page);
    if (!is_all_chatter(page)) {
        line_page_unwrap(page);
        line_page_rejoin(page);
    }
    for (const struct line *line = page->lines; line; line = line->next)
        page->take_line(page->context, line);
    arena_deinit(&page->arena);
    page->count = page->size = 0;
    page->has_markup = false;
    if (page->kept_size < KEPT_SIZE_LIMIT)
        return;
    page->kept_size = 0;
    for (size_t i = 0; i < READING_COUNT; i++)
        page->readings[i].body = (struct span){0};
    arena_deinit(&page->kept);
}

void line_page_deinit(struct line_page *page)
{
    arena_deinit(&page->kept);
    arena_deinit(&page->arena);
}
