/* A stack written by a person, perhaps inside a sentence. Arrows point from the caller to the called.
 *
 *   main -> flush -> ... -> pthread_mutex_lock
 *   pthread_mutex_lock <- flush <- main
 */
#include "import/formats/parts.h"

enum {
    FEWEST_LINKS = 3,
    FEWEST_LIKE_CODE = 2, /* "File -> Open -> Save" is no stack */
};

struct arrow {
    const char *text;
    unsigned order;
};

static const struct arrow arrows[] = {
    {" ->", OUTERMOST_FIRST}, {" -->", OUTERMOST_FIRST}, {" =>", OUTERMOST_FIRST}, {"→", OUTERMOST_FIRST},
    {" <-", INNERMOST_FIRST}, {" < ", INNERMOST_FIRST},  {"←", INNERMOST_FIRST},   {"->", OUTERMOST_FIRST},
};

static const struct arrow *find_arrow(struct span text, const char **place)
{
    if (!span_find(text, ">") && !span_find(text, "<") && !span_find(text, "\xe2"))
        return NULL;
    /* Without spaces it is C's operator, unless the chain is all that the line holds. */
    size_t count = ARRAY_LENGTH(arrows) - (span_find(text, " ") || span_find(text, ";"));
    for (size_t i = 0; i < count; i++)
        if ((*place = span_find(text, arrows[i].text)))
            return &arrows[i];
    return NULL;
}

static struct span without_punctuation(struct span name)
{
    while (span_first(name) == '`' || span_first(name) == '"')
        name.start++;
    while (!span_is_empty(name) && strchr("`\".,;:?!", span_last(name)))
        name.end--;
    return name;
}

/* Arrows are common in prose and code, so a link is held to more than a name in a list. */
static bool is_name(struct span text)
{
    return is_function_name(text) && !strchr("(#", span_first(text)) && !span_find(text, "/") &&
           !span_find(text, "=") && !span_find(text, "-") && !span_find(text, "`");
}

/* The arrow is kept in `name`. */
static bool take_link(struct span *chain, struct line_record *frame)
{
    if (span_is_empty(*chain))
        return false;
    const char *end = memmem(chain->start, span_length(*chain), frame->name.start, span_length(frame->name));
    struct span link = span_trim((struct span){chain->start, end ? end : chain->end});
    chain->start = end ? end + span_length(frame->name) : chain->end;
    if (!end && !is_one_name(link))
        link = span_first_word(link);
    frame->kind = span_starts_with(link, "...") ? RECORD_GAP : RECORD_FRAME;
    frame->function = span_equals(link, "??") ? link : without_punctuation(link);
    return true;
}

static bool read_chain(struct span text, struct line_record *record)
{
    const char *place;
    const struct arrow *arrow = find_arrow(text, &place);
    if (!arrow)
        return false;
    struct span first = span_trim((struct span){text.start, place});
    record->detail = (struct span){
        span_last(first) == ')' && is_one_name(first) ? first.start : span_last_word(first).start, text.end};
    record->name = span_of(arrow->text);
    record->flags |= arrow->order | (span_ends_with(text, arrow->text) ? OPEN : 0);
    size_t links = 0, like_code = 0;
    struct line_record link = *record;
    for (struct span rest = record->detail; take_link(&rest, &link); links++) {
        if (link.kind == RECORD_FRAME && !is_name(link.function))
            return false;
        like_code += looks_like_code(link.function) + span_equals(link.function, "main");
    }
    if (links < FEWEST_LINKS || like_code < FEWEST_LIKE_CODE || 3 * like_code < links)
        record->kind = RECORD_FRAGMENT;
    return record->kind == RECORD_CHAIN || (record->flags & OPEN);
}

static const struct line_form lines[] = {
    {"", RECORD_CHAIN, 0, read_chain},
    {0},
};

const struct format chain_format = {"a chain written a -> b -> c", lines, .next_link = take_link};
