/* The exception that a thread is handling. In `finally` or `__exit__` it has not yet been printed anywhere.
 */
#include "runtime/python/values/exceptions.h"

#include "runtime/python/objects/expression.h"
#include "runtime/python/reach/code.h"
#include "runtime/python/source/blocks.h"
#include "runtime/python/values/urls.h"
#include "runtime/python/values/values.h"

enum {
    HANDLER_LIMIT = 64, /* each running generator has an item of its own */
    TRACEBACK_LIMIT = 1024,
    CONTEXT_LIMIT = 3,
    ARGUMENT_LIMIT = 3,
    MESSAGE_LIMIT = 300,
};

/* Its class may format them otherwise, but that would take running it. */
static const char *read_message(const struct python_scene *scene, uint64_t object)
{
    const struct python_reader *reader = &scene->reader;
    object_vector arguments = {0};
    python_sequence(reader, python_word(reader, object + reader->layout->exception.arguments), ARGUMENT_LIMIT,
                    &arguments);
    AUTO_TEXT struct text message = {0};
    VECTOR_EACH (argument, &arguments) {
        /* Bytes are data that an exception carries along, as a UnicodeDecodeError does. */
        const char *text =
            python_type_of(reader, *argument)->flags & TYPE_BYTES ? NULL : object_text(reader, *argument);
        if (!text)
            break;
        text_append_format(&message, "%s%.*s", message.length ? ", " : "", (int)strcspn(text, "\n"), text);
    }
    const char *safe = urls_without_secrets(scene->view->snapshot, text_string(&message));
    return *safe ? snapshot_format(scene->view->snapshot, "%.*s", MESSAGE_LIMIT, safe) : NULL;
}

/* The innermost place outside the installed libraries, if there is one. */
static void read_origin(const struct python_scene *scene, uint64_t traceback, struct exception *exception)
{
    const struct python_reader *reader = &scene->reader;
    struct python_frame frame;
    for (int i = 0; i < TRACEBACK_LIMIT && python_traceback_frame(reader, traceback, &frame); i++) {
        const struct python_code *code = frame.code;
        if (!exception->file || file_is_installed(exception->file) || !file_is_installed(code->file)) {
            exception->function = snapshot_string(scene->view->snapshot, code->name);
            exception->file = snapshot_string(scene->view->snapshot, code->file);
            exception->line = python_code_line(code, reader->layout->minor, frame.offset);
        }
        traceback = python_word(reader, traceback + reader->layout->traceback.next);
    }
}

struct exception python_exception_read(const struct python_scene *scene, uint64_t object)
{
    const struct python_reader *reader = &scene->reader;
    if (!python_is_instance(reader, object, "BaseException"))
        return (struct exception){0};
    struct exception exception = {
        snapshot_string(scene->view->snapshot, python_type_of(reader, object)->name),
        read_message(scene, object)};
    read_origin(scene, python_word(reader, object + reader->layout->exception.traceback), &exception);
    return exception;
}

/* These end a generator, a task or a program in the ordinary way. */
static bool is_control_flow(const struct exception *exception)
{
    return string_equals(exception->type, "GeneratorExit") ||
           string_equals(exception->type, "StopIteration") ||
           string_equals(exception->type, "CancelledError") ||
           (string_equals(exception->type, "SystemExit") &&
            (!exception->message || string_equals(exception->message, "0")));
}

static bool block_raises(const struct source_block *block)
{
    size_t last = block->end - 1;
    while (last > block->header && strchr("#\r", *block_statement(block, last)))
        last--;
    size_t level = block_statement(block, last) - block->lines->items[last];
    size_t first_level =
        block->header + 1 < block->end ? strspn(block->lines->items[block->header + 1], " \t") : 0;
    return level == first_level && string_starts_with(block_statement(block, last), "raise");
}

/* The handling frame is the outermost that the exception has reached. Whether it will let go is in its
 * source. */
static void read_fate(const struct python_scene *scene, const struct python_frame *handler,
                      const struct python_frame *callee, struct exception *exception)
{
    exception->unwinding = callee && (string_equals(callee->code->name, "__exit__") ||
                                      string_equals(callee->code->name, "__aexit__"));
    struct source_block block;
    for (bool more = block_at_frame(scene, handler, &block);
         more && !exception->unwinding && !exception->caught; more = block_widen(&block)) {
        const char *header = block_statement(&block, block.header);
        bool catches = string_starts_with(header, "except ") || string_starts_with(header, "except:");
        exception->unwinding = string_starts_with(header, "finally:") || (catches && block_raises(&block));
        exception->caught = catches && !exception->unwinding;
    }
}

/* False if the thread is only inside a library's own `except` block, which is how libraries try things out.
 */
static bool find_handler(const struct python_scene *scene, const struct python_thread *thread,
                         uint64_t object, struct exception *exception)
{
    const struct python_reader *reader = &scene->reader;
    struct python_frame handler;
    if (!python_traceback_frame(reader, python_word(reader, object + reader->layout->exception.traceback),
                                &handler))
        return false;
    VECTOR_EACH (frame, &thread->stack.frames) {
        if (frame->address != handler.address)
            continue;
        read_fate(scene, frame, frame == thread->stack.frames.items ? NULL : frame - 1, exception);
        return exception->unwinding || !file_is_installed(frame->code->file);
    }
    return false;
}

static uint64_t innermost_handled(const struct python_reader *reader, uint64_t thread_state)
{
    uint64_t item = python_word(reader, thread_state + reader->layout->exception.handled);
    for (int i = 0; item && i < HANDLER_LIMIT;
         i++, item = python_word(reader, item + reader->layout->exception.outer)) {
        uint64_t object = python_word(reader, item + reader->layout->exception.value);
        if (python_is_instance(reader, object, "BaseException"))
            return object;
    }
    return 0;
}

/* An exception that nothing caught is kept in sys while the interpreter waits for the other threads. */
static uint64_t fatal_exception(const struct python_scene *scene, const struct python_thread *thread)
{
    bool exits = frame_runs(&VECTOR_LAST(&thread->stack.frames), "/threading.py", "_shutdown");
    return exits ? python_attribute(&scene->reader, scene_module(scene, "sys"), "last_value") : 0;
}

static void add_with_contexts(const struct python_scene *scene, struct thread *thread, uint64_t object,
                              struct exception latest)
{
    struct exception chain[CONTEXT_LIMIT] = {latest};
    size_t count = 1;
    for (; count < CONTEXT_LIMIT; count++) {
        object = python_word(&scene->reader, object + scene->reader.layout->exception.context);
        chain[count] = python_exception_read(scene, object);
        if (!chain[count].file)
            break;
    }
    while (count-- > 0)
        VECTOR_PUSH(&scene->view->snapshot->arena, &thread->exceptions, chain[count]);
}

/* C++'s exceptions, which have no place of origin, were listed afresh in this look. */
static void forget_earlier_look(struct thread *thread)
{
    while (thread->exceptions.count && VECTOR_LAST(&thread->exceptions).file)
        thread->exceptions.count--;
}

static void record_exception(const struct python_scene *scene, const struct python_thread *actor,
                             uint64_t object, bool is_handled)
{
    struct exception exception = python_exception_read(scene, object);
    if (exception.file && !is_control_flow(&exception) &&
        (!is_handled || find_handler(scene, actor, object, &exception)))
        add_with_contexts(scene, actor->view->thread, object, exception);
}

void actor_record_exception(const struct python_scene *scene, const struct python_thread *actor,
                            uint64_t handled)
{
    record_exception(scene, actor, handled, true);
}

void values_find_exceptions(const struct python_scene *scene, struct inquiry *inquiry,
                            const struct python_thread *thread)
{
    (void)inquiry;
    forget_earlier_look(thread->view->thread);
    uint64_t handled = innermost_handled(&scene->reader, thread->state);
    record_exception(scene, thread, handled ? handled : fatal_exception(scene, thread), handled);
}
