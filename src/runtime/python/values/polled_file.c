/* A loop of the program's own that sleeps until a file appears or goes. The test leaves no trace in the
 * frame, so it is read from the source. */
#include "runtime/kernel/files/polled_file.h"

#include "runtime/python/source/blocks.h"
#include "runtime/python/source/lines.h"
#include "runtime/python/source/paths.h"
#include "runtime/python/values/values.h"

static const char *const tests[] = {"exists", "isfile", "isdir", "is_file", "is_dir"};

static bool code_tests_files(const struct python_reader *reader, const struct python_code *code)
{
    for (size_t i = 0; i < ARRAY_LENGTH(tests); i++)
        if (code_mentions(reader, code, tests[i]))
            return true;
    return false;
}

/* After `test(` at the start of the text, or NULL. */
static const char *skip_test(const char *text)
{
    for (size_t i = 0; i < ARRAY_LENGTH(tests); i++)
        if (string_starts_with(text, tests[i]) && text[strlen(tests[i])] == '(')
            return text + strlen(tests[i]) + 1;
    return NULL;
}

/* Of `while not os.path.exists(PATH)`, `if PATH.exists()` and the like; or NULL. */
static const char *tested_path(const struct python_reader *reader, const struct python_frame *frame,
                               const char *text)
{
    static const char *const prefixes[] = {"while ", "if ", "not ", "os.", "path.", "osp."};
    const char *statement = text;
    for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++) {
        bool is_variable =
            string_starts_with(text, "path.") && string_starts_with(skip_test(text + strlen("path.")), ")");
        text += !is_variable && string_starts_with(text, prefixes[i]) ? strlen(prefixes[i]) : 0;
    }
    const char *argument = skip_test(text), *cursor = argument ? argument : text;
    const char *path = text == statement ? NULL : path_source_evaluate(reader, frame, &cursor);
    return (argument ? *cursor == ')' : *cursor == '.' && skip_test(cursor + 1)) ? path : NULL;
}

/* A loop that also works has the file as its signal to stop. */
static const char *find_polled_path(const struct python_scene *scene, const struct python_frame *frame)
{
    struct source_block loop;
    bool found = code_tests_files(&scene->reader, frame->code) && block_find_short_loop(scene, frame, &loop);
    if (!found)
        return NULL;
    const char *path = NULL;
    for (size_t line = loop.header; line < loop.end; line++) {
        const char *tested = tested_path(&scene->reader, frame, block_statement(&loop, line));
        if (tested ? path != NULL
                   : line != loop.header && !statement_only_passes_time(block_statement(&loop, line)))
            return NULL;
        path = tested ? tested : path;
    }
    return path;
}

void values_find_polled_file(const struct python_scene *scene, struct inquiry *inquiry,
                             const struct python_thread *thread)
{
    struct wait_edge *wait = &thread->view->look->wait;
    const char *path = wait->resource.kind == WAIT_SLEEP && thread->in_interpreter
                           ? find_polled_path(scene, &thread->stack.frames.items[0])
                           : NULL;
    if (!path)
        return;
    struct descriptor file = polled_file_find(inquiry, path);
    wait->resource.name = file.name;
    wait->retried = true;
    view_set_name(scene->view, wait, ATTRIBUTE_POLLED_UNTIL,
                  file.inode  ? "goes"
                  : file.link ? "appears"
                              : "appears or goes");
    polled_file_add_openers(inquiry, &file, wait);
}
