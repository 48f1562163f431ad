#include "runtime/python/source/blocks.h"

#include "base/text.h"
#include "runtime/python/source/lines.h"

enum {
    LOOP_LINE_LIMIT = 24
};

const char *block_statement(const struct source_block *block, size_t line)
{
    return block->lines->items[line] + strspn(block->lines->items[line], " \t");
}

/* Blank lines, comments and closing brackets belong to whatever is around them. */
static size_t indentation(const struct source_block *block, size_t line)
{
    const char *statement = block_statement(block, line);
    return strchr("#\r)]}", *statement) ? SIZE_MAX : (size_t)(statement - block->lines->items[line]);
}

bool block_at_frame(const struct python_scene *scene, const struct python_frame *frame,
                    struct source_block *block)
{
    size_t line = (size_t)python_code_line(frame->code, scene->reader.layout->minor, frame->offset) - 1;
    *block = (struct source_block){source_lines(scene, frame->code->file), line, line + 1};
    return line < block->lines->count;
}

bool block_widen(struct source_block *block)
{
    size_t level = indentation(block, block->header), header = block->header;
    while (header > 0 && indentation(block, header) >= level)
        header--;
    const char *statement = block_statement(block, header);
    if (indentation(block, header) >= level || string_starts_with(statement, "def ") ||
        string_starts_with(statement, "async def "))
        return false;
    block->header = header;
    while (block->end < block->lines->count && indentation(block, block->end) > indentation(block, header))
        block->end++;
    return true;
}

bool block_find_short_loop(const struct python_scene *scene, const struct python_frame *frame,
                           struct source_block *loop)
{
    bool found = block_at_frame(scene, frame, loop);
    while (found && !string_starts_with(block_statement(loop, loop->header), "while ") &&
           !string_starts_with(block_statement(loop, loop->header), "for "))
        found = block_widen(loop);
    return found && loop->end - loop->header <= LOOP_LINE_LIMIT;
}

bool block_has_directly(const struct source_block *block, size_t line)
{
    for (size_t earlier = block->header + 1; earlier < line; earlier++)
        if (indentation(block, earlier) < indentation(block, line))
            return false;
    return line > block->header;
}

bool statement_only_passes_time(const char *statement)
{
    static const char *const idlers[] = {"#*",         "*sleep(*",      "print(*",          "log*.*(*",
                                         "*.log*.*(*", "*warn*(*",      "raise *",          "assert *",
                                         "*time()*",   "*monotonic()*", "*perf_counter()*", "*exit(*"};
    for (size_t i = 0; i < ARRAY_LENGTH(idlers); i++)
        if (string_matches_glob(statement, idlers[i]))
            return true;
    return !strchr(statement, '(');
}
