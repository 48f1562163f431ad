/* Finds the stacks that people draw as stairs, with whatever they like after each name:
 *
 *   load_plugin (libhost.so)
 *     -> Pool::~Pool()   # runs at exit
 *        -> pthread_join
 *
 * As in a bare list, one of the names must be a function in which threads wait. It shows the innermost end.
 */
#include "import/formats/list.h"
#include "import/formats/parts.h"
#include "import/lines/page.h"

enum {
    FEWEST_STEPS = 4
};

static bool steps_down(const struct line *line)
{
    const struct line *next = line->next;
    return next && !(line->record.flags & FIRM) && !(next->record.flags & FIRM) &&
           next->body.start - next->clean.start > line->body.start - line->clean.start &&
           origin_equals(&line->origin, &next->origin);
}

static bool read_step(struct span text, struct line_record *step)
{
    static const char *const arrows[] = {"->", "<-", "→", "←", "↳", "└", "─", ">"};
    for (size_t i = 0; i < ARRAY_LENGTH(arrows); i++)
        while (span_drop_prefix(&text, arrows[i]))
            continue;
    struct span name = span_first_word(text);
    struct span place = span_first_word(span_trim((struct span){name.end, text.end}));
    if (span_is_empty(name) || span_open_parentheses(name) || !list_read_item(name, step))
        return false;
    if (span_drop_prefix(&place, "(") && span_drop_suffix(&place, ")") &&
        !read_source_location(place, step) && span_find(place, ".so"))
        step->module = place;
    return true;
}

/* Gives the last line that it looked at. */
static struct line *take_stairs(struct line_page *page, struct line *first)
{
    struct line_record step;
    size_t count = 0, like_code = 0, wait_place = 0;
    struct line *last = first;
    for (struct line *line = first; line && read_step(line->body, &step);
         line = steps_down(line) ? line->next : NULL) {
        last = line;
        count++;
        like_code += looks_like_code(step.function);
        if (knowledge_wait_in(page->knowledge, step.function.start, span_length(step.function)))
            wait_place = count;
    }
    if (count < FEWEST_STEPS || 2 * like_code <= count || !wait_place)
        return last;
    for (struct line *line = first; line != last->next; line = line->next) {
        read_step(line->body, &line->record);
        line->record.serial = ++page->readings_made;
        line->record.flags = FIRM | (2 * wait_place > count ? OUTERMOST_FIRST : 0);
        line->overflow = line->body.end;
    }
    return last;
}

void line_page_find_stairs(struct line_page *page)
{
    for (struct line *line = page->lines; line; line = line->next)
        if (steps_down(line) && steps_down(line->next))
            line = take_stairs(page, line);
}
