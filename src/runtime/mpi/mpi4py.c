#include "runtime/mpi/mpi4py.h"

#include "base/text.h"
#include "runtime/python/source/blocks.h"
#include "runtime/python/source/lines.h"

/* Each method is spelt with a capital for buffers, and without for objects. */
static const struct mpi_call_type *poll_in_statement(struct arena *scratch, const char *statement)
{
    for (size_t i = 0; i < MPI_CALL_COUNT && *statement != '#'; i++) {
        const struct mpi_call_type *type = &mpi_call_types[i];
        if (type->polls && strcasestr(statement, arena_format(scratch, ".%s(", type->name + strlen("MPI_"))))
            return type;
    }
    return NULL;
}

/* What is nested deeper, or comes after a `continue`, is taken to be the answer to a poll that succeeds. */
const struct mpi_call_type *mpi4py_poll_in_loop(const struct python_scene *scene,
                                                const struct python_thread *thread)
{
    struct source_block loop;
    if (!block_find_short_loop(scene, &thread->stack.frames.items[0], &loop))
        return NULL;
    const struct mpi_call_type *type = NULL;
    for (size_t line = loop.header; line < loop.end; line++) {
        const char *statement = block_statement(&loop, line);
        const struct mpi_call_type *poll = poll_in_statement(scene->view->scratch, statement);
        if (type && string_starts_with(statement, "continue"))
            break;
        if (!poll && block_has_directly(&loop, line) && !statement_only_passes_time(statement))
            return NULL;
        type = type ? type : poll;
    }
    return type;
}

const char *mpi4py_reduction(const struct python_scene *scene, const struct python_thread *thread)
{
    static const char *const methods[] = {"allreduce", "reduce", "scan", "exscan"};
    const struct python_frame *frame = thread->stack.frames.items;
    struct source_block line;
    for (size_t i = 0; i < ARRAY_LENGTH(methods) && thread->stack.frames.count; i++)
        if (code_mentions(&scene->reader, frame->code, methods[i]) && block_at_frame(scene, frame, &line) &&
            strstr(block_statement(&line, line.header),
                   arena_format(scene->view->scratch, ".%s(", methods[i])))
            return arena_format(scene->view->scratch, "comm.%s", methods[i]);
    return NULL;
}
