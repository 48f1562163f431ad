/* What a stack alone shows of its thread's wait, for dumps that state none. */
#include "base/text.h"
#include "knowledge/knowledge.h"

enum {
    WAIT_REACH = 10 /* frames from the innermost, in which a waiting function may lie */
};

/* Takes what follows a row's first star. That stands for a namespace, such as Abseil's lts_20250127, if the
 * row goes on. */
static bool matches_after_star(const char *rest, const char *function, size_t length)
{
    size_t literal = strcspn(rest, "*");
    const char *arguments = memchr(function, '(', length);
    length = arguments ? (size_t)(arguments - function) : length;
    if (!rest[literal])
        return length >= literal && memcmp(function + length - literal, rest, literal) == 0;
    return memmem(function, length, rest, literal) != NULL;
}

enum wait_kind knowledge_wait_in(const struct knowledge *knowledge, const char *function, size_t length)
{
    for (; length && *function == '_'; length--)
        function++;
    VECTOR_EACH (row, &knowledge->native_waits) {
        size_t same = 0;
        while (same < length && row->function[same] && row->function[same] == function[same])
            same++;
        if (row->function[same] == '*'
                ? matches_after_star(row->function + same + 1, function + same, length - same)
                : !row->function[same] && (same == length || function[same] == '('))
            return row->kind;
    }
    return WAIT_UNKNOWN;
}

/* Other waits are built from these, so a caller that is itself a wait says more. */
static bool is_building_block(enum wait_kind kind)
{
    return kind == WAIT_UNKNOWN || kind == WAIT_FUTEX || kind == WAIT_SLEEP || kind == WAIT_POLL ||
           kind == WAIT_CONDITION || kind == WAIT_SEMAPHORE;
}

static enum wait_kind native_wait_of(const struct knowledge *knowledge, const struct stack *stack)
{
    enum wait_kind found = WAIT_UNKNOWN;
    for (size_t i = 0; i < stack->depth && i < WAIT_REACH; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->kind == FRAME_SIGNAL || frame->language == LANGUAGE_PYTHON)
            break;
        enum wait_kind kind =
            frame->name ? knowledge_wait_in(knowledge, frame->name, strlen(frame->name)) : WAIT_UNKNOWN;
        if (kind == WAIT_GIL || (kind != WAIT_UNKNOWN && is_building_block(found)))
            found = kind;
    }
    return found;
}

/* py-spy prints paths from the package's folder on. */
static bool is_in_file_of(const struct frame *frame, const struct library_call *call)
{
    return string_ends_with(frame->file, call->file) || string_equals(frame->file, call->file + 1);
}

/* False unless the frame is in one of the table's files. Text shows no class of `self`, so the first row for
 * the function counts. */
static bool read_python_frame(const struct knowledge *knowledge, const struct frame *frame,
                              enum wait_kind *found)
{
    const char *qualified = frame->name ? frame->name : "", *dot = strrchr(qualified, '.');
    const char *name = dot ? dot + 1 : qualified;
    bool in_library = false;
    VECTOR_EACH (call, &knowledge->python_calls) {
        if (!is_in_file_of(frame, call))
            continue;
        in_library = true;
        if (!string_equals(name, call->function))
            continue;
        enum wait_kind kind = call->kind ? call->kind : knowledge_wait_in(knowledge, name, strlen(name));
        /* Queue.put that waits for the queue's own lock does not wait for room. */
        *found = kind && *found != WAIT_PYTHON_LOCK ? kind : *found;
        break;
    }
    return in_library;
}

enum wait_kind knowledge_stack_wait(const struct knowledge *knowledge, const struct stack *stack)
{
    enum wait_kind found = native_wait_of(knowledge, stack);
    /* gdb's py-bt once numbered its frames as bt does, and so seems to lack the first few. */
    for (size_t i = stack->depth && stack->frames[0]->kind == FRAME_GAP;
         i < stack->depth && found != WAIT_GIL; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->kind != FRAME_CALL ||
            (frame->language == LANGUAGE_PYTHON && !read_python_frame(knowledge, frame, &found)))
            break;
    }
    return found;
}
