#include "runtime/python/pools/pool.h"

#include "base/text.h"
#include "runtime/python/waits/wakers.h"

enum {
    WORKER_LIMIT = 1024,
    WORK_LIMIT = 1024, /* futures */
};

/* Finalizers are numbered in order of creation, after their priority. */
static uint64_t finalizer_number(const struct python_reader *reader, uint64_t owner, const char *name)
{
    object_vector key = {0};
    python_sequence(reader, python_attribute(reader, python_attribute(reader, owner, name), "_key"), 2, &key);
    return key.count == 2 ? python_integer(reader, key.items[1]) : 0;
}

/* multiprocessing.Pool replaces a worker that dies, and neither records that nor answers for its task. But a
 * pool makes its own finalizer last, so a worker with a later one is a replacement. Gives the latest, or 0.
 */
static uint64_t last_replacement(const struct python_reader *reader, uint64_t pool)
{
    uint64_t complete = finalizer_number(reader, pool, "_terminate");
    if (!complete || python_integer(reader, python_attribute(reader, pool, "_maxtasksperchild")))
        return 0;
    object_vector workers = {0};
    python_sequence(reader, python_attribute(reader, pool, "_pool"), WORKER_LIMIT, &workers);
    uint64_t last =
        workers.count
            ? finalizer_number(reader, python_attribute(reader, VECTOR_LAST(&workers), "_popen"), "finalizer")
            : 0;
    return last > complete ? last : 0;
}

static bool is_pools_own(const char *file)
{
    return strstr(file, "/multiprocessing/") || strstr(file, "/concurrent/futures/");
}

static bool only_blocks(const char *file)
{
    return string_ends_with(file, "/threading.py") || string_ends_with(file, "/selectors.py") ||
           string_ends_with(file, "/queue.py");
}

/* A pool's threads pass tasks and results on. One holds them up while it is in other code: an import that
 * pickling needs, the iterator that gives the tasks, or a callback. */
static void add_if_diverted(const struct python_scene *scene, const struct python_thread *thread,
                            struct wait_edge *wait)
{
    bool in_other_code = false;
    for (size_t i = 0; thread && i < thread->stack.frames.count; i++) {
        const char *file = thread->stack.frames.items[i].code->file;
        if (in_other_code && is_pools_own(file)) {
            wait_add_actor(scene, wait, thread->view->thread);
            return;
        }
        in_other_code |= !is_pools_own(file) && !only_blocks(file);
    }
}

void pool_describe_wait(const struct python_scene *scene, uint64_t object, struct wait_edge *wait)
{
    const struct python_reader *reader = &scene->reader;
    uint64_t pool =
        python_is_instance(reader, object, "Pool") ? object : python_attribute(reader, object, "_pool");
    if (!python_is_instance(reader, pool, "Pool"))
        return;
    uint64_t result_handler = python_attribute(reader, pool, "_result_handler");
    if (thread_object_has_ended(scene, result_handler)) {
        bool terminated = string_equals(
            python_string(reader, python_attribute(reader, result_handler, "_state")), "TERMINATE");
        view_set_name(scene->view, wait, ATTRIBUTE_POOL_ENDED, terminated ? "terminated" : "failed");
        wait->reach = REACH_EXACTLY;
        return;
    }
    uint64_t replacement = last_replacement(reader, pool);
    view_set_flag(scene->view, wait, ATTRIBUTE_LOST_WORKER, replacement != 0);
    if (replacement)
        view_set_number(scene->view, wait, ATTRIBUTE_REPLACEMENT, (int64_t)replacement);
    object_vector workers = {0};
    python_sequence(reader, python_attribute(reader, pool, "_pool"), WORKER_LIMIT, &workers);
    VECTOR_EACH (worker, &workers)
        wait_add_process(scene, wait, *worker);
    if (wait->wakers.count == 0) /* a ThreadPool */
        return;
    add_if_diverted(scene, scene_thread_running(scene, python_attribute(reader, pool, "_task_handler")),
                    wait);
    add_if_diverted(scene, scene_thread_running(scene, result_handler), wait);
    wait->reach = REACH_EXACTLY;
}

/* Its variables were a function's before 3.9, and are now a thread's attributes. */
static item_vector manager_variables(const struct python_reader *reader, const struct python_frame *frame)
{
    if (frame_runs(frame, "/concurrent/futures/process.py", "_queue_management_worker"))
        return python_frame_locals(reader, frame);
    bool is_manager = frame_runs(frame, "/concurrent/futures/process.py", "run");
    return is_manager ? python_attributes(reader, python_frame_local(reader, frame, "self"))
                      : (item_vector){0};
}

/* Maps each of its pending futures to one wait, which has the executor's wakers. */
static void note_executor(const struct python_scene *scene, const struct python_thread *thread,
                          item_vector manager)
{
    const struct python_reader *reader = &scene->reader;
    struct wait_edge *model = ARENA_NEW(reader->arena, struct wait_edge, 1);
    item_vector workers =
        python_dict_items(reader, python_items_find(reader, manager, "processes"), WORKER_LIMIT);
    VECTOR_EACH (worker, &workers)
        wait_add_process(scene, model, worker->value);
    uint64_t feeder = python_attribute(reader, python_items_find(reader, manager, "call_queue"), "_thread");
    add_if_diverted(scene, scene_thread_running(scene, feeder), model);
    add_if_diverted(scene, thread, model);
    item_vector pending =
        python_dict_items(reader, python_items_find(reader, manager, "pending_work_items"), WORK_LIMIT);
    VECTOR_EACH (item, &pending) {
        uint64_t future = python_attribute(reader, item->value, "future");
        *map_slot(scene->executors, &future, sizeof future) = model;
    }
}

static const struct wait_edge *executor_of(struct python_scene *scene, uint64_t future)
{
    if (scene->executors)
        return map_find(scene->executors, &future, sizeof future);
    scene->executors = map_create(scene->reader.arena);
    for (size_t i = 0; i < scene->view->thread_count; i++)
        VECTOR_EACH (frame, &scene->threads[i].stack.frames) {
            item_vector manager = manager_variables(&scene->reader, frame);
            if (manager.count)
                note_executor(scene, &scene->threads[i], manager);
        }
    return map_find(scene->executors, &future, sizeof future);
}

static bool is_unfinished_future(const struct python_reader *reader, uint64_t object)
{
    const char *state = python_is_instance(reader, object, "Future")
                            ? python_string(reader, python_attribute(reader, object, "_state"))
                            : NULL;
    return string_equals(state, "PENDING") || string_equals(state, "RUNNING");
}

void executor_describe_wait(struct python_scene *scene, object_vector futures, struct wait_edge *wait)
{
    const struct wait_edge *executor = NULL;
    for (size_t i = 0; i < futures.count && !executor; i++)
        executor = executor_of(scene, futures.items[i]);
    if (!executor || !executor->wakers.count)
        return;
    VECTOR_EACH (waker, &executor->wakers)
        VECTOR_PUSH(&scene->view->snapshot->arena, &wait->wakers, *waker);
    VECTOR_EACH (future, &futures)
        if (executor_of(scene, *future) != executor && is_unfinished_future(&scene->reader, *future))
            return;
    wait->reach = REACH_EXACTLY;
}

bool pool_worker_awaits_task(const struct python_thread *thread)
{
    size_t caller = thread->library_frames;
    if (caller == 0 || caller >= thread->stack.frames.count)
        return false;
    const struct python_frame *frames = thread->stack.frames.items;
    bool is_worker = frame_runs(&frames[caller], "/multiprocessing/pool.py", "worker") ||
                     frame_runs(&frames[caller], "/concurrent/futures/process.py", "_process_worker");
    return is_worker && frame_runs(&frames[caller - 1], "/multiprocessing/queues.py", "get");
}
