#include "runtime/python/source/acquired.h"

#include "base/text.h"
#include "runtime/python/objects/expression.h"
#include "runtime/python/source/lines.h"

enum {
    REACH = 200, /* lines before and after the current one */
};

static const char name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

/* The `a.b` of a statement `[await] a.b.acquire()`, or of an `if a.b.acquire(...):` whose body we are in; or
 * NULL. */
static char *statement_receiver(struct arena *arena, const char *statement, bool encloses)
{
    bool tested = encloses && string_starts_with(statement, "if ");
    statement += tested ? strlen("if ") : 0;
    statement += string_starts_with(statement, "await ") ? strlen("await ") : 0;
    char *receiver = arena_copy_text(arena, statement, strspn(statement, name_characters));
    if (!string_ends_with(receiver, ".acquire") ||
        !string_starts_with(statement + strlen(receiver), tested ? "(" : "()"))
        return NULL;
    *strrchr(receiver, '.') = '\0';
    return receiver;
}

static bool lines_mention(const string_vector *lines, size_t first, size_t end, const char *text)
{
    for (size_t i = first; i < end && i < lines->count; i++)
        if (strstr(lines->items[i], text))
            return true;
    return false;
}

/* Acquiring it twice running is how a thread waits for a signal. */
static bool lines_keep_held(struct arena *arena, const string_vector *lines, size_t taken, size_t current,
                            const char *receiver)
{
    const char *release = arena_format(arena, "%s.release(", receiver);
    return !lines_mention(lines, taken, current + 1, release) &&
           lines_mention(lines, current + 1, current + REACH, release) &&
           !lines_mention(lines, current, current + 1, arena_format(arena, "%s.acquire(", receiver));
}

void source_find_acquired(const struct python_scene *scene, const struct python_frame *frame,
                          object_vector *acquired)
{
    const struct python_reader *reader = &scene->reader;
    if (!code_mentions(reader, frame->code, "acquire"))
        return;
    const string_vector *lines = source_lines(scene, frame->code->file);
    size_t current = (size_t)python_code_line(frame->code, reader->layout->minor, frame->offset) - 1;
    if (current >= lines->count)
        return;
    size_t level = strspn(lines->items[current], " \t");
    for (size_t i = current; i-- > 0 && i + 1 >= (size_t)frame->code->first_line && i + REACH > current;) {
        size_t indent = strspn(lines->items[i], " \t");
        const char *statement = lines->items[i] + indent;
        if (indent > level || strchr("#\r", *statement))
            continue;
        char *receiver = statement_receiver(reader->arena, statement, indent < level);
        level = indent;
        if (receiver && lines_keep_held(reader->arena, lines, i, current, receiver))
            VECTOR_PUSH(reader->arena, acquired, variable_find(reader, frame, receiver));
    }
}
