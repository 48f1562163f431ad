#include "runtime/python/values/operands.h"

#include "base/text.h"
#include "runtime/python/objects/expression.h"

/* "a.b" for the value "{a.b}" after an empty prefix, and "b" after "a."; or NULL. */
static const char *lone_variable(struct arena *arena, const struct library_operand *row, const char *prefix)
{
    size_t start = 1 + strlen(prefix), end = strcspn(row->value, "}");
    bool lone = *row->value == '{' && string_starts_with(row->value + 1, prefix) &&
                string_equals(row->value + end, "}");
    return lone ? arena_copy_text(arena, row->value + start, end - start) : NULL;
}

static struct operand operand_read(const struct python_reader *reader, const struct library_operand *row,
                                   const struct python_frame *frame)
{
    const char *variable = lone_variable(reader->arena, row, "");
    struct operand operand = {row, template_fill(reader, frame, row->value),
                              variable ? python_unless_none(reader, variable_find(reader, frame, variable))
                                       : 0};
    bool wants_object = row->role == OPERAND_TIMEOUT || row->role == OPERAND_CONNECTION ||
                        row->role == OPERAND_LISTENER || row->role == OPERAND_TRANSPORT;
    return operand.text || (wants_object && operand.object) ? operand : (struct operand){0};
}

struct operand operand_find(const struct python_scene *scene, const struct python_thread *thread,
                            enum operand_role role, size_t depth)
{
    struct operand found = {0};
    VECTOR_EACH (row, &scene->view->knowledge->python_operands)
        for (size_t i = 0; !found.row && row->role == role && i < depth && i < thread->stack.frames.count;
             i++)
            if (frame_runs_method(&scene->reader, &thread->stack.frames.items[i], row->file, row->function,
                                  row->self_type))
                found = operand_read(&scene->reader, row, &thread->stack.frames.items[i]);
    return found;
}

const char *operand_of_object(const struct python_scene *scene, uint64_t object, enum operand_role role)
{
    const struct python_reader *reader = &scene->reader;
    const char *text = NULL;
    VECTOR_EACH (row, &scene->view->knowledge->python_operands) {
        bool fits = !text && row->role == role && python_is_instance(reader, object, row->self_type);
        const char *path = fits ? lone_variable(reader->arena, row, "self.") : NULL;
        if (path)
            text = object_text(reader, attributes_follow(reader, object, path));
    }
    return text;
}
