/* CPython, read from outside: frames, thread names, the GIL, and waits in Python's own terms. */

#include "runtime/python/asyncio/tasks.h"
#include "runtime/python/interpreter/gil.h"
#include "runtime/python/interpreter/interleave.h"
#include "runtime/python/movement/digest.h"
#include "runtime/python/objects/locals.h"
#include "runtime/python/objects/naming.h"
#include "runtime/python/pools/work_items.h"
#include "runtime/python/reach/reach.h"
#include "runtime/python/task_record.h"
#include "runtime/python/values/values.h"
#include "runtime/python/waits/holders.h"
#include "runtime/python/waits/queues.h"
#include "runtime/python/waits/waits.h"
#include "runtime/types.h"

struct python {
    struct interpreter interpreter;
    /* Of the latest look. The scene lies in that look's scratch memory. */
    struct python_scene scene;
    gil_waiter_vector gil_waiters;
    digest_history digests;
};

static void *python_open(struct process_view *view)
{
    struct interpreter interpreter;
    if (!interpreter_locate(view, &interpreter))
        return NULL;
    struct python *python = memory_allocate(sizeof *python);
    python->interpreter = interpreter;
    return python;
}

static void interpreter_describe(const struct interpreter *interpreter, struct process_view *view)
{
    const char *version = interpreter->version;
    if (*version)
        view->process->python_version = snapshot_string(view->snapshot, version);
    if (!interpreter->supported)
        snapshot_warn(view->snapshot,
                      "process %d runs Python %s, but hangdiag reads only CPython 3.8 to 3.15: "
                      "its diagnosis rests on native frames alone",
                      view->process->pid, *version ? version : "of an unknown version");
    else if (interpreter->layout.free_threaded)
        snapshot_warn(view->snapshot,
                      "process %d runs a free-threaded Python: the locks of single objects record no holder, "
                      "so a deadlock among those cannot be proved",
                      view->process->pid);
}

static void threads_describe(struct python_scene *scene)
{
    bool any_frames = false, frames_missed = false;
    for (size_t i = 0; i < scene->view->thread_count; i++) {
        struct python_thread *thread = &scene->threads[i];
        frames_missed |= !thread_interleave(scene, thread) && thread->view->task.call.active;
        any_frames |= thread->stack.frames.count > 0;
        thread_describe_wait(scene, thread);
    }
    if (frames_missed && !any_frames)
        snapshot_warn(scene->view->snapshot,
                      "the Python frames of process %d could not be read: its memory is missing, or its "
                      "interpreter is not laid out like a release build of CPython %s",
                      scene->view->process->pid, scene->interpreter->version);
}

static void python_describe(void *state, struct inquiry *inquiry)
{
    struct python *python = state;
    struct process_view *view = inquiry->view;
    python->gil_waiters.count = 0;
    interpreter_describe(&python->interpreter, view);
    if (!python->interpreter.supported)
        return;
    struct python_scene *scene = &python->scene;
    scene_read(scene, view, &python->interpreter);
    gil_describe(scene, &python->gil_waiters);
    /* What is read from here on is many small objects that lie close together. */
    scene->reader.page_arena = &inquiry->page_copies;
    scene->reader.pages = map_create(&inquiry->page_copies);
    inquiry->python = scene;
    threads_describe(scene);
    if (view->wants_locals)
        scene_record_locals(scene);
    scene_tell_locks_apart(scene);
    scene_find_reach(scene);
    scene_describe_values(scene, inquiry);
    scene_describe_tasks(scene, inquiry);
    scene_describe_work_items(scene);
    scene_describe_queues(scene);
    scene_record_shared_locks(scene);
    scene_name_threads(scene);
    scene_digest(scene, &python->digests);
}

static void python_confirm(void *state, struct process_view *view)
{
    struct python *python = state;
    tasks_confirm(view);
    if (!python->interpreter.supported || !view->target->live)
        return;

    python->scene.reader.pages = NULL;
    gil_confirm(&python->scene.reader, view, &python->gil_waiters);
}

static void python_begin_sample(void *state, struct process_view *view)
{
    struct python *python = state;
    if (python->interpreter.supported)
        scene_read(&python->scene, view, &python->interpreter);
}

static void python_sample(void *state, struct inquiry *inquiry)
{
    struct python *python = state;
    struct process_view *view = inquiry->view;
    if (!python->interpreter.supported)
        return;
    struct python_scene *scene = &python->scene;
    view->process->python_version = snapshot_string(view->snapshot, python->interpreter.version);
    python->gil_waiters.count = 0;
    gil_describe(scene, &python->gil_waiters);
    scene->reader.pages = map_create(view->scratch);
    for (size_t i = 0; i < view->thread_count; i++) {
        thread_interleave(scene, &scene->threads[i]);
        thread_describe_wait(scene, &scene->threads[i]);
    }
}

static void read_for_objects(struct python *python, struct process_view *view)
{
    scene_read(&python->scene, view, &python->interpreter);
    python->scene.reader.pages = map_create(view->scratch);
}

static void python_name_threads(void *state, struct process_view *view)
{
    struct python *python = state;
    if (!python->interpreter.supported)
        return;
    view->process->python_version = snapshot_string(view->snapshot, python->interpreter.version);
    read_for_objects(python, view);
    scene_name_threads(&python->scene);
}

/* PyTorch keeps its rank in Python's objects. */
static void python_lend_scene(void *state, struct inquiry *inquiry)
{
    struct python *python = state;
    if (!python->interpreter.supported)
        return;
    read_for_objects(python, inquiry->view);
    inquiry->python = &python->scene;
}

static void python_close(void *state)
{
    struct python *python = state;
    free(python->gil_waiters.items);
    free(python->digests.items);
    free(python);
}

const struct runtime_type python_runtime = {
    .open = python_open,
    .close = python_close,
    .describe = python_describe,
    .confirm = python_confirm,
    .begin_sample = python_begin_sample,
    .sample = python_sample,
    .name_threads = python_name_threads,
    .read_rank = python_lend_scene,
};
