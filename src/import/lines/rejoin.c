/* Leaves one record on each line: parts those that share a line, and joins those that were broken between
 * words, by gdb itself or by a mail program.
 */
#include "import/formats/parts.h"
#include "import/lines/page.h"
#include "snapshot/snapshot.h"

enum {
    REREAD_LIMIT =
        8 << 20,     /* bytes on one page: after each record that no anchor ends, the rest is read anew */
    PART_LIMIT = 16, /* lines of one record */
    JOINED_LIMIT = 16384,
    INTERLEAVING_LIMIT = 64, /* other writers' lines between two parts */
};

/* A line that starts or ends so is part of a longer one. */
static const char *const tail_starts[] = {"in ", "(", "[0x", "+0x", "+ ", "->", "<-", "→"};
static const char *const head_ends[] = {" at", " from", " in", " +", " -"};

static void split_line(struct line_page *page, struct line *line, const char *place)
{
    struct line *piece = ARENA_NEW(&page->arena, struct line, 1);
    struct span rest = {place, line->body.end};
    const char *overflow = line->overflow;
    *piece = (struct line){.next = line->next, .origin = line->origin};
    line_read_body(page, piece, prefix_strip(&page->prefixes, rest, &piece->origin));
    line->body = span_trim((struct span){line->body.start, place});
    line->overflow = overflow < line->body.end ? overflow : line->body.end;
    line->next = piece;
}

static void split_lines(struct line_page *page)
{
    size_t reread = 0;
    for (struct line *line = page->lines; line; line = line->next) {
        struct span rest = span_trim(line->record.rest);
        if (span_length(rest) > 2 && span_last(rest) != ':' && (reread += span_length(rest)) < REREAD_LIMIT)
            split_line(page, line, rest.start);
        else if (line->overflow != line->body.end)
            split_line(page, line, line->overflow);
    }
}

/* "at log.c:41", but not "at first" */
static bool starts_with_place(struct span text)
{
    if (!span_drop_prefix(&text, "at ") && !span_drop_prefix(&text, "from "))
        return false;
    struct span place = span_first_word(text);
    return span_find(place, "/") ||
           ((span_find(place, ".") || span_find(place, ":")) && is_word_character(span_last(place)));
}

static bool starts_as_tail(struct span text)
{
    for (size_t i = 0; i < ARRAY_LENGTH(tail_starts); i++)
        if (span_starts_with(text, tail_starts[i]))
            return !span_starts_with(text, "(anonymous namespace)::");
    return starts_with_place(text) || span_equals(text, "at") || span_equals(text, "from");
}

static bool ends_as_head(struct span text)
{
    for (size_t i = 0; i < ARRAY_LENGTH(head_ends); i++)
        if (span_ends_with(text, head_ends[i]))
            return true;
    return false;
}

static bool is_unfinished(const struct line *line)
{
    return line->record.kind == RECORD_FRAGMENT || (line->record.flags & OPEN) ||
           (line->record.kind == RECORD_FRAME && ends_as_head(line->body));
}

/* Wrapping leaves a prefix on the first part only, though others may be added to every part later. */
static bool could_have_lost_prefix(const struct line_origin *tail, const struct line_origin *head)
{
    return (tail->rank == NO_RANK || tail->rank == head->rank) && !tail->pid && span_is_empty(tail->host);
}

/* The link to the same writer's next line, if that could be the rest of a record. */
static struct line **find_tail(struct line *line, const struct line_origin *origin, int reach)
{
    struct line **link = &line->next;
    int blanks = 0;
    for (int skipped = 0; *link && skipped < reach; skipped++, link = &(*link)->next) {
        const struct line *next = *link;
        if (!(skipped == 0 && could_have_lost_prefix(&next->origin, origin)) &&
            !origin_equals(&next->origin, origin))
            continue;
        if ((next->record.flags & FIRM) || (span_is_empty(next->body) && blanks++))
            return NULL;
        /* Some pastes put a blank line after each line, but a blank line also comes before prose. */
        if (!span_is_empty(next->body))
            return !blanks || starts_with_place(next->body) || span_find(span_first_word(next->body), "=")
                       ? link
                       : NULL;
    }
    return NULL;
}

static struct line join_lines(struct line_page *page, const struct line *head, const struct line *tail)
{
    /* Mail programs also break after a hyphen. */
    bool spaced = span_last(head->body) != '-' || span_ends_with(head->body, " -");
    /* The end of template arguments looks like a quotation at the start of a line. */
    int extra_quotes = tail->origin.quotes - head->origin.quotes;
    size_t closers = extra_quotes > 0 && span_is_in_template(head->body) ? (size_t)extra_quotes : 0;
    char *start =
        arena_allocate(&page->arena, span_length(head->body) + closers + span_length(tail->body) + 1);
    char *end = mempcpy(start, head->body.start, span_length(head->body));
    *end = ' ';
    memset(end + spaced, '>', closers);
    end = mempcpy(end + spaced + closers, tail->body.start, span_length(tail->body));
    struct line joined = *head;
    line_read_body(page, &joined, (struct span){start, end});
    return joined;
}

/* eu-stack prints a nameless frame as a bare address, and so does a line that broke just after one. */
static bool names_bare_address(const struct line *head, const struct line *tail)
{
    return head->record.kind == RECORD_FRAME && pattern_matches("#%d 0x%x$", head->body) &&
           tail->record.kind != RECORD_LOCATION &&
           (looks_like_code(span_first_word(tail->body)) || span_find(tail->body, " + 0x"));
}

static bool may_join(const struct line *head, const struct line *tail)
{
    if (span_length(head->body) > JOINED_LIMIT)
        return false;
    if (is_unfinished(head))
        return !line_is_whole(tail) || tail->record.format != head->record.format ||
               !(tail->record.flags & (HAS_NUMBER | ADDRESSED));
    if (names_bare_address(head, tail))
        return true;
    enum record_kind kind = head->record.kind;
    return (kind == RECORD_FRAME || kind == RECORD_CHAIN || kind == RECORD_NONE) &&
           !(head->record.flags & PYTHON) && !span_is_empty(head->body) && starts_as_tail(tail->body);
}

/* "(see above)" after a whole frame does not belong to it. */
static bool is_mended(const struct line *original, const struct line *joined)
{
    if (!line_is_whole(joined) || is_unfinished(joined) || joined->overflow != joined->body.end)
        return false;
    return original->record.kind == RECORD_NONE ? joined->record.kind != RECORD_NOTE
                                                : joined->record.kind != RECORD_LOCATION;
}

/* Takes the fewest further lines that make the record whole, or none. */
static bool mend_line(struct line_page *page, struct line *line)
{
    /* Only gdb breaks its own lines, so only native frames have other ranks' lines between their parts. */
    bool is_native_frame = line->record.kind != RECORD_NONE && !(line->record.flags & PYTHON);
    int reach = is_native_frame ? INTERLEAVING_LIMIT : 2;
    struct line **links[PART_LIMIT], **link = find_tail(line, &line->origin, reach);
    if (!link || !may_join(line, *link))
        return false;
    struct line joined = *line;
    for (size_t count = 0; link && count < PART_LIMIT && may_join(&joined, *link);) {
        links[count++] = link;
        joined = join_lines(page, &joined, *link);
        if (is_mended(line, &joined)) {
            *line = joined;
            while (count--)
                *links[count] = (*links[count])->next;
            return true;
        }
        link = find_tail(*link, &line->origin, reach);
    }
    return false;
}

void line_page_rejoin(struct line_page *page)
{
    split_lines(page);
    for (struct line *line = page->lines; line; line = line->next)
        for (int round = 0; round < PART_LIMIT && mend_line(page, line); round++)
            continue;
}
