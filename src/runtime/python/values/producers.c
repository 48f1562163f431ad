/* The main thread, or one that it joins, waits on a queue or the like, and a child, thread or future that may
 * have fed it has ended.
 *
 * Nothing records who feeds a queue. A child counts if it failed, and a thread or a future only if no living
 * thread can reach the object.
 */
#include <sys/wait.h>

#include "runtime/python/objects/expression.h"
#include "runtime/python/values/exceptions.h"
#include "runtime/python/values/urls.h"
#include "runtime/python/values/values.h"

enum {
    FRAME_LIMIT = 8,
    ELEMENT_LIMIT = 64,
    CANDIDATE_LIMIT = 1024,
    LINE_LIMIT = 300,
    /* After the object's header: a TextIOWrapper's buffered file, and that one's bytes. */
    TEXT_BUFFER_AT = 16,
    BUFFERED_BYTES_AT = 40,
};

struct producer {
    const char *kind, *name, *error;
    int64_t status;
};

static void add_candidates(const struct python_reader *reader, item_vector items,
                           const struct python_code *code, object_vector *candidates)
{
    VECTOR_EACH (item, &items) {
        if (candidates->count > CANDIDATE_LIMIT || (code && !python_code_uses(code, item->key)))
            continue;
        VECTOR_PUSH(reader->arena, candidates, item->value);
        python_sequence(reader, item->value, ELEMENT_LIMIT, candidates);
    }
}

/* What the waiting code has at hand: its variables, the globals that it names, self's attributes, and lists
 * of them. */
static object_vector objects_at_hand(const struct python_reader *reader, const struct python_thread *thread)
{
    object_vector candidates = {0};
    for (size_t i = thread->library_frames;
         i < thread->stack.frames.count && i < thread->library_frames + FRAME_LIMIT; i++) {
        const struct python_frame *frame = &thread->stack.frames.items[i];
        add_candidates(reader, python_frame_locals(reader, frame), NULL, &candidates);
        add_candidates(reader, python_attributes(reader, python_frame_local(reader, frame, "self")), NULL,
                       &candidates);
        add_candidates(reader, python_namespace(reader, frame->globals), frame->code, &candidates);
    }
    return candidates;
}

static struct producer failed_zombie(const struct inquiry *inquiry)
{
    id_vector children = {0};
    if (inquiry->objects)
        proc_list_children(inquiry->target->pid, inquiry->view->scratch, &children);
    VECTOR_EACH (child, &children) {
        struct proc_stat stat;
        if (!proc_read_stat(*child, &stat) || stat.state != 'Z' || !stat.exit_status)
            continue;
        int status =
            WIFSIGNALED(stat.exit_status) ? -WTERMSIG(stat.exit_status) : WEXITSTATUS(stat.exit_status);
        return (struct producer){"process", inquiry_format(inquiry, "%d", *child), .status = status};
    }
    return (struct producer){0};
}

static struct producer failed_process(const struct python_scene *scene, uint64_t object)
{
    const struct python_reader *reader = &scene->reader;
    if (!python_is_instance(reader, object, "BaseProcess"))
        return (struct producer){0};
    int64_t status = python_signed(reader, attributes_follow(reader, object, "_popen.returncode"));
    return (struct producer){status ? "process" : NULL,
                             object_text(reader, attributes_follow(reader, object, "_popen.pid")),
                             .status = status};
}

/* The exception of a concurrent.futures.Future, or of a result of multiprocessing.Pool. */
static uint64_t exception_of(const struct python_reader *reader, uint64_t object)
{
    if (python_is_instance(reader, object, "Future"))
        return python_attribute(reader, object, "_exception");
    uint64_t success =
        python_is_instance(reader, object, "ApplyResult") ? python_attribute(reader, object, "_success") : 0;
    return success && !python_integer(reader, success) ? python_attribute(reader, object, "_value") : 0;
}

static struct producer failed_future(const struct python_scene *scene, uint64_t object)
{
    uint64_t exception = exception_of(&scene->reader, object);
    struct exception error = exception ? python_exception_read(scene, exception) : (struct exception){0};
    if (!error.type)
        return (struct producer){0};
    return (struct producer){"future", error.function,
                             snapshot_format(scene->view->snapshot, "%s%s%s", error.type,
                                             error.message ? ": " : "", error.message ? error.message : "")};
}

static struct producer ended_thread(const struct python_scene *scene, uint64_t object)
{
    const struct python_reader *reader = &scene->reader;
    if (!thread_object_has_ended(scene, object))
        return (struct producer){0};
    return (struct producer){"thread", python_string(reader, python_attribute(reader, object, "_name"))};
}

/* run_coroutine_threadsafe queues a callback, whether or not a thread runs the loop. */
static struct producer neglected_loop(const struct python_scene *scene, uint64_t object)
{
    const struct python_reader *reader = &scene->reader;
    if (!python_is_instance(reader, object, "BaseEventLoop") ||
        python_unless_none(reader, python_attribute(reader, object, "_thread_id")))
        return (struct producer){0};
    uint64_t queued =
        python_word(reader, python_attribute(reader, object, "_ready") + reader->layout->object.size);
    return (struct producer){queued ? "loop" : NULL};
}

static struct producer first_among(const struct python_scene *scene, const object_vector *objects,
                                   struct producer (*test)(const struct python_scene *, uint64_t))
{
    struct producer found = {0};
    for (size_t i = 0; i < objects->count && !found.kind; i++)
        found = test(scene, objects->items[i]);
    return found;
}

/* A thread's exception is freed once it is printed. But sys.stderr is flushed line by line, and keeps the
 * last one in its buffer. It is taken only if it reads as the end of a traceback. */
static const char *last_printed_error(const struct python_scene *scene)
{
    const struct python_reader *reader = &scene->reader;
    uint64_t text = python_attribute(reader, scene_module(scene, "sys"), "stderr");
    uint64_t buffered = python_word(reader, text + reader->layout->object.size + TEXT_BUFFER_AT);
    char line[LINE_LIMIT + 1] = "";
    if (!python_is_instance(reader, text, "_io.TextIOWrapper") ||
        !python_is_instance(reader, buffered, "_io.BufferedWriter"))
        return NULL;
    python_read(reader, python_word(reader, buffered + reader->layout->object.size + BUFFERED_BYTES_AT), line,
                LINE_LIMIT);
    line[strcspn(line, "\n")] = '\0';
    const char *type = arena_copy_text(reader->arena, line, strcspn(line, ":"));
    bool is_error =
        !strchr(type, ' ') && (string_ends_with(type, "Error") || string_ends_with(type, "Exception"));
    return is_error ? urls_without_secrets(scene->view->snapshot, line) : NULL;
}

static struct producer find_in_process(const struct python_scene *scene,
                                       const struct python_thread *main_thread,
                                       const struct python_thread *thread)
{
    object_vector objects = objects_at_hand(&scene->reader, main_thread);
    struct producer found = first_among(scene, &objects, failed_future);
    if (!found.kind && thread->view->look->wait.resource.kind == WAIT_FUTURE)
        found = first_among(scene, &objects, neglected_loop);
    if (found.kind)
        return found;
    found = first_among(scene, &objects, ended_thread);
    const char *printed = last_printed_error(scene);
    view_set_name(scene->view, &thread->view->look->wait, ATTRIBUTE_PRINTED_ERROR, printed);
    return found.kind || !printed ? found : (struct producer){"unknown"};
}

static struct producer find_among_children(const struct python_scene *scene, const struct inquiry *inquiry,
                                           const struct python_thread *thread)
{
    struct producer found = failed_zombie(inquiry);
    if (found.kind)
        return found;
    object_vector objects = objects_at_hand(&scene->reader, thread);
    found = first_among(scene, &objects, failed_process);
    return found.kind ? found : first_among(scene, &objects, failed_future);
}

/* A pool's results are left out: it answers for its workers, and has rules of its own. */
static bool awaits_other_process(const struct python_thread *thread)
{
    const struct wait_edge *wait = &thread->view->look->wait;
    const struct python_frame *call =
        thread->library_frames ? &thread->stack.frames.items[thread->library_frames - 1] : NULL;
    if (wait->resource.kind == WAIT_BARRIER) /* multiprocessing's has threading's code */
        return wait->resource.shared;
    return call && strstr(call->code->file, "/multiprocessing/") &&
           !string_ends_with(call->code->file, "/pool.py");
}

static bool only_main_reaches(const struct python_scene *scene, const struct wait_edge *wait)
{
    VECTOR_EACH (tid, &wait->reachers)
        if (*tid != scene->view->process->pid)
            return false;
    return wait_kind_has(wait->resource.kind, TRAIT_RESULT) && wait->reach == REACH_EXACTLY &&
           wait->wakers.count == 0;
}

static const struct python_thread *joined_or_self(const struct python_scene *scene,
                                                  const struct python_thread *thread)
{
    const struct wait_edge *wait = &thread->view->look->wait;
    for (size_t i = 0;
         wait->resource.kind == WAIT_JOIN && wait->wakers.count && i < scene->view->thread_count; i++)
        if (scene->threads[i].view->thread->tid == wait->wakers.items[0].tid)
            return &scene->threads[i];
    return thread;
}

void values_find_dead_producer(const struct python_scene *scene, struct inquiry *inquiry,
                               const struct python_thread *thread)
{
    if (thread->view->thread->tid != scene->view->process->pid)
        return;
    const struct python_thread *waiter = joined_or_self(scene, thread);
    struct wait_edge *wait = &waiter->view->look->wait;
    struct producer found = {0};
    if (attributes_have(&wait->resource.attributes, ATTRIBUTE_POOL_ENDED))
        view_set_name(scene->view, wait, ATTRIBUTE_PRINTED_ERROR, last_printed_error(scene));
    else if (waiter == thread && awaits_other_process(thread))
        found = find_among_children(scene, inquiry, thread);
    else if (only_main_reaches(scene, wait))
        found = find_in_process(scene, thread, waiter);
    if (!found.kind)
        return;
    view_set_name(scene->view, wait, ATTRIBUTE_PRODUCER, found.kind);
    view_set_name(scene->view, wait, ATTRIBUTE_PRODUCER_NAME, found.name);
    view_set_name(scene->view, wait, ATTRIBUTE_PRODUCER_ERROR, found.error);
    if (found.status)
        view_set_number(scene->view, wait, ATTRIBUTE_PRODUCER_STATUS, found.status);
}
