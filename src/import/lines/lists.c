/* Finds the lists of frames in which no line, taken alone, is sure to be a frame.
 *
 * Numbers before the lines are a launcher's ranks, unless they count up by one while the text changes. Names
 * without numbers are a stack only if one of them is a function in which threads wait.
 */
#include "import/formats/list.h"
#include "import/formats/parts.h"
#include "import/lines/page.h"
#include "import/stacks/trace.h"

enum {
    FEWEST_NUMBERED = 2,
    FEWEST_BARE = 3,
    FEWEST_ADDRESSED = 4, /* lines of backtrace_symbols, which ranks print too */
};

struct frame_list {
    struct line *first, *last;
    bool numbered;
    size_t count, like_code, repeats, known; /* `known` are frames of backtrace_symbols */
    size_t unread;                           /* items that no format has claimed */
    size_t wait_place;                       /* of the first waiting function, from 1 */
};

static bool has_label(const struct line *line)
{
    return line->origin.label.is_last;
}

static bool is_filler(const struct line *line)
{
    enum record_kind kind = line->record.kind;
    return kind == RECORD_GAP || kind == RECORD_LOCATION || span_starts_with(line->body, "at ");
}

/* A quick test, since it is made of every line of a log. */
static bool may_be_item(const struct line *line)
{
    const struct line_record *record = &line->record;
    if (record->kind != RECORD_NONE && record->kind != RECORD_FRAGMENT)
        return record->kind == RECORD_FRAME && has_label(line) && !(record->flags & (HAS_NUMBER | FIRM)) &&
               !(record->flags & PYTHON);
    static const char *const sequels[] = {"[0x", "+",  "- ",  "<-",    "←",
                                          "// ", "# ", "at ", "scope", "expansion"};
    struct span word = span_first_word(line->body), rest = span_trim((struct span){word.end, line->body.end});
    if (span_is_empty(word) ||
        (line->body.start - line->clean.start >= 2 &&
         span_starts_with((struct span){line->body.start - 2, line->body.start}, "``")))
        return false;
#pragma GCC unroll 16
    for (size_t i = 0; i < ARRAY_LENGTH(sequels); i++)
        if (span_first(rest) == sequels[i][0] && span_starts_with(rest, sequels[i]))
            return true;
    return span_is_empty(rest) || span_find(word, "(") || span_find(word, "<");
}

/* The second item settles whether the labels number the frames. */
static bool continues(struct frame_list *list, const struct line *line)
{
    bool counts_on = has_label(line) && has_label(list->last) &&
                     line->origin.label.number == list->last->origin.label.number + 1;
    if (list->count == 1)
        list->numbered = counts_on;
    return list->numbered ? counts_on : origin_equals(&line->origin, &list->last->origin);
}

static void count_item(struct frame_list *list, struct line *line, const struct line_record *item,
                       const struct knowledge *knowledge)
{
    size_t length = span_length(line->body);
    list->repeats += list->last && length == span_length(list->last->body) &&
                     memcmp(line->body.start, list->last->body.start, length) == 0;
    list->like_code += (item->flags & ADDRESSED) || item->line || looks_like_code(item->function) ||
                       (has_label(line) && line->next && line->next->record.kind == RECORD_LOCATION);
    list->known += line->record.kind == RECORD_FRAME && !span_is_empty(line->record.module);
    list->unread += line->record.kind != RECORD_FRAME;
    list->count++;
    list->last = line;
    if (!list->wait_place &&
        (name_is_trampoline(item->function) ||
         knowledge_wait_in(knowledge, item->function.start, span_length(item->function))))
        list->wait_place = list->count;
}

static struct frame_list gather(const struct line_page *page, struct line *first)
{
    struct frame_list list = {first};
    struct line_record item;
    size_t blanks = 0;
    for (struct line *line = first; line; line = line->next) {
        blanks = span_is_empty(line->body) ? blanks + 1 : 0;
        if (list.count && (is_filler(line) || blanks == 1))
            continue;
        if (!may_be_item(line) || (list.last && !continues(&list, line)) ||
            !list_read_item(line->body, &item))
            break;
        count_item(&list, line, &item, page->knowledge);
    }
    return list;
}

static bool is_stack(const struct frame_list *list)
{
    if (2 * list->like_code < list->count || 2 * list->repeats >= list->count - 1)
        return false;
    if (!list->numbered)
        return list->count >= FEWEST_BARE && list->wait_place && list->unread;
    if (list->known == list->count)
        return list->count >= FEWEST_ADDRESSED && list->first->origin.label.number == 1 && !list->repeats;
    return list->count >= FEWEST_NUMBERED &&
           (list->like_code > FEWEST_NUMBERED || list->wait_place || span_find(list->first->body, "::"));
}

/* Or it would be joined to its frame, as the wrapped end of one of gdb's is. */
static void keep_location_apart(struct line *frame)
{
    struct line *next = frame->next && span_is_empty(frame->next->body) ? frame->next->next : frame->next;
    if (next && next->record.kind == RECORD_LOCATION)
        next->record.flags |= FIRM;
}

static void adopt(struct line_page *page, const struct frame_list *list)
{
    bool outermost_first = !list->numbered && 2 * list->wait_place > list->count + 1;
    for (struct line *line = list->first; line != list->last->next; line = line->next) {
        if (is_filler(line) || span_is_empty(line->body))
            continue;
        list_read_item(line->body, &line->record);
        keep_location_apart(line);
        line->record.serial = ++page->readings_made;
        line->record.flags = FIRM | (outermost_first ? OUTERMOST_FIRST : 0);
        if (!list->numbered)
            continue;
        /* Rust counts from 0, and the others from 1. */
        line->record.flags |= HAS_NUMBER;
        line->record.number = line->origin.label.number - (list->first->origin.label.number == 1);
        line->origin.rank = line->origin.label.outer_rank;
    }
}

/* The next number, on a line that could not be read, is a frame that was cut and no rank. */
static void absorb_cut_item(const struct frame_list *list)
{
    struct line *next = list->last->next;
    while (next && is_filler(next) && !has_label(next))
        next = next->next;
    if (list->numbered && next && has_label(next) &&
        next->origin.label.number == list->last->origin.label.number + 1) {
        next->record = (struct line_record){RECORD_GAP, FIRM, &list_format};
        next->origin.rank = next->origin.label.outer_rank;
    }
}

void line_page_find_lists(struct line_page *page)
{
    for (struct line *line = page->lines; line; line = line->next) {
        if (!may_be_item(line))
            continue;
        struct frame_list list = gather(page, line);
        if (list.count && is_stack(&list)) {
            absorb_cut_item(&list);
            adopt(page, &list);
        }
        line = list.count ? list.last : line;
    }
}
