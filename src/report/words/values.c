#include "report/words/values.h"

#include <inttypes.h>

#include "analyze/roles.h"
#include "base/clock.h"
#include "base/text.h"
#include "report/words/describe.h"

enum {
    MOST_EXCEPTIONS = 3,
    MOST_FAILED_THREADS = 3,
    SHORTEST_SILENCE_MS = 1000,
};

const char *describe_connection(struct arena *arena, const struct wait_edge *wait)
{
    const struct attributes *attributes = &wait->resource.attributes;
    int64_t silent_ms = attributes_number(attributes, ATTRIBUTE_SILENT_MS);
    AUTO_TEXT struct text words = {0};
    if (attributes_name(attributes, ATTRIBUTE_URL))
        text_append_format(&words, ", %s", attributes_name(attributes, ATTRIBUTE_URL));
    if (silent_ms >= SHORTEST_SILENCE_MS && silent_ms <= UINT32_MAX)
        text_append_format(&words, ", silent for %s", duration_format(silent_ms * MILLISECOND).string);
    if (attributes_have(attributes, ATTRIBUTE_NO_TIMEOUT))
        text_append(&words, ", no timeout");
    return words.length ? arena_copy_string(arena, words.bytes + strlen(", ")) : NULL;
}

/* An exception that nothing catches is not unwound, so its throw is still on the stack. But with fewer throws
 * than exceptions, it may be the first one's that is gone. */
static const char *describe_first_throw(struct arena *arena, const struct diagnosis *diagnosis,
                                        const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    size_t throws = 0;
    for (size_t i = 0; i < stack->depth; i++)
        throws += frame_has_role(diagnosis, stack->frames[i], ROLE_THROW);
    if (throws < thread->exceptions.count)
        return "";
    const char *place =
        describe_place(arena, diagnosis, stack, stack_outermost_with(diagnosis, stack, ROLE_THROW), 1);
    return place ? arena_format(arena, ", thrown %s", place) : "";
}

static const char *describe_origin(struct arena *arena, const struct diagnosis *diagnosis,
                                   const struct thread *thread, size_t index)
{
    const struct exception *exception = &thread->exceptions.items[index];
    struct frame place = {.name = exception->function, .file = exception->file, .line = exception->line};
    if (exception->file)
        return arena_format(arena, ", raised in %s", describe_frame(arena, &place));
    return index ? "" : describe_first_throw(arena, diagnosis, thread);
}

static const char *label_of(const struct thread *thread, size_t index)
{
    if (index > 0)
        return "Thrown while handling it";
    if (thread->exceptions.count > 1)
        return "First exception";
    return thread->exceptions.items[0].caught ? "Caught exception" : "Exception";
}

/* The first row's thread needs no name. */
static void append_exceptions(struct arena *arena, const struct diagnosis *diagnosis,
                              const struct thread *thread, bool named, string_vector *lines)
{
    const char *owner = named ? arena_format(arena, " of %s", describe_thread(arena, diagnosis, thread)) : "";
    for (size_t i = 0; i < thread->exceptions.count && i < MOST_EXCEPTIONS; i++) {
        const struct exception *exception = &thread->exceptions.items[i];
        VECTOR_PUSH(arena, lines,
                    arena_format(arena, "%s%s%s: %s%s%s", label_of(thread, i), i ? "" : owner,
                                 describe_origin(arena, diagnosis, thread, i),
                                 exception->type ? exception->type : "of unknown type",
                                 exception->message ? ": " : "",
                                 exception->message ? exception->message : ""));
    }
}

static const char *describe_producer(struct arena *arena, const struct attributes *attributes)
{
    const char *kind = attributes_name(attributes, ATTRIBUTE_PRODUCER),
               *name = attributes_name(attributes, ATTRIBUTE_PRODUCER_NAME);
    const char *error = attributes_name(attributes, ATTRIBUTE_PRODUCER_ERROR);
    int64_t status = attributes_number(attributes, ATTRIBUTE_PRODUCER_STATUS);
    if (error && !name)
        return arena_format(arena, "A future holds an exception: %s", error);
    name = name ? name : "unnamed";
    if (status < 0 && status > INT8_MIN)
        return arena_format(arena, "A child, pid %s, died of %s.", name,
                            describe_signal(arena, (int)-status));
    if (status)
        return arena_format(arena, "A child, pid %s, ended with exit status %" PRId64 ".", name, status);
    if (error)
        return arena_format(arena, "A future holds an exception, raised in %s: %s", name, error);
    return string_equals(kind, "thread") ? arena_format(arena, "The thread \"%s\" has ended.", name) : NULL;
}

static void append_producer(struct arena *arena, const struct thread *thread, string_vector *lines)
{
    const struct attributes *attributes = &thread_look(thread)->wait.resource.attributes;
    const char *producer = describe_producer(arena, attributes),
               *printed = attributes_name(attributes, ATTRIBUTE_PRINTED_ERROR);
    if (producer)
        VECTOR_PUSH(arena, lines, producer);
    if (printed)
        VECTOR_PUSH(arena, lines, arena_format(arena, "Its last line on stderr: %s", printed));
}

void finding_append_failures(struct arena *arena, const struct diagnosis *diagnosis,
                             const struct finding *finding, string_vector *lines)
{
    size_t roots = finding->roots.count, shown = 0;
    for (size_t i = 0; i < roots + finding->links.count && shown < MOST_FAILED_THREADS; i++) {
        const struct thread *thread = i < roots ? finding->roots.items[i] : finding->links.items[i - roots];
        size_t count = lines->count;
        if (i == 0 || thread_is_unwinding(thread))
            append_exceptions(arena, diagnosis, thread, i > 0, lines);
        append_producer(arena, thread, lines);
        shown += lines->count > count;
    }
    /* A parent that joins one child may be the only one to know that another has failed. */
    for (size_t i = 0; i < finding->queued.count && shown == 0; i++) {
        size_t count = lines->count;
        append_producer(arena, finding->queued.items[i], lines);
        shown += lines->count > count;
    }
}
