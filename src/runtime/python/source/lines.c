#include "runtime/python/source/lines.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum {
    SOURCE_LIMIT = 1 << 20
};

bool code_mentions(const struct python_reader *reader, const struct python_code *code, const char *name)
{
    VECTOR_EACH (each, &code->names)
        if (string_equals(python_string(reader, *each), name))
            return true;
    return false;
}

static string_vector lines_read(const struct python_scene *scene, const char *path)
{
    const struct target *target = scene->view->target;
    string_vector lines = {0};
    AUTO_CLOSE int descriptor = path[0] == '/' ? target->operations->open_file(target, path) : -1;
    AUTO_FREE char *buffer = memory_allocate(SOURCE_LIMIT);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, buffer, SOURCE_LIMIT);
    for (char *rest = size > 0 ? arena_copy_text(scene->view->scratch, buffer, size) : NULL; rest;)
        VECTOR_PUSH(scene->view->scratch, &lines, strsep(&rest, "\n"));
    return lines;
}

const string_vector *source_lines(const struct python_scene *scene, const char *path)
{
    void **slot = map_slot(scene->sources, path, strlen(path));
    if (!*slot) {
        string_vector lines = lines_read(scene, path);
        *slot = arena_copy(scene->view->scratch, &lines, sizeof lines);
    }
    return *slot;
}
