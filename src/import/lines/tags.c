#include "import/lines/tags.h"

enum {
    TAG_REACH = 100,
    UNFINISHED_LENGTH_LIMIT = 8192,
};

/* Empty if there is none. */
static struct span find_tag(struct span text)
{
    for (struct span rest = text; (rest.start = span_find(rest, "<std")); rest.start++) {
        bool is_near_start = rest.start - text.start < TAG_REACH;
        const char *start = span_find_last(
            (struct span){is_near_start ? text.start : rest.start - TAG_REACH, rest.start}, "[");
        struct span after = {start, text.end};
        if (start && rest.start[-1] == ']' && pattern_take("[%w,%d]<std%w>:", &after, NULL))
            return (struct span){start, after.start};
    }
    return (struct span){text.end, text.end};
}

/* The line that this tag has begun, or a new one. NULL if too many are unfinished. */
static struct text *find_unfinished(struct tag_mender *mender, struct span tag)
{
    size_t length = span_length(tag);
    for (size_t i = 0; i < mender->count; i++)
        if (mender->unfinished[i].length >= length &&
            memcmp(mender->unfinished[i].bytes, tag.start, length) == 0)
            return &mender->unfinished[i];
    if (mender->count == UNFINISHED_LIMIT)
        return NULL;
    struct text *line = &mender->unfinished[mender->count++];
    text_append_span(line, tag);
    return line;
}

static void finish_line(struct tag_mender *mender, struct text *line, struct line_page *page)
{
    line_page_add(page, span_of_text(line));
    text_truncate(line, 0);
    struct text spare = *line;
    *line = mender->unfinished[--mender->count];
    mender->unfinished[mender->count] = spare;
}

void tag_mender_add(struct tag_mender *mender, struct span line, struct line_page *page)
{
    struct span tag = find_tag(line);
    if (span_is_empty(tag))
        line_page_add(page, line);
    for (struct span next; !span_is_empty(tag); tag = next) {
        next = find_tag((struct span){tag.end, line.end});
        struct text *unfinished = mender->count || !span_is_empty(next) ? find_unfinished(mender, tag) : NULL;
        if (!unfinished) {
            line_page_add(page, (struct span){line.start, next.start});
        } else {
            text_append_span(unfinished, (struct span){tag.end, next.start});
            if (span_is_empty(next) || unfinished->length > UNFINISHED_LENGTH_LIMIT)
                finish_line(mender, unfinished, page);
        }
        line.start = next.start;
    }
}

void tag_mender_deinit(struct tag_mender *mender)
{
    for (size_t i = 0; i < UNFINISHED_LIMIT; i++)
        text_deinit(&mender->unfinished[i]);
}
