#include "runtime/python/pools/pool.h"

#include "runtime/python/waits/wakers.h"

enum {
    WORKER_LIMIT = 1024
};

/* Finalizers are numbered in order of creation, after their priority. */
static uint64_t finalizer_number(const struct python_reader *reader, uint64_t owner, const char *name)
{
    object_vector key = {0};
    python_sequence(reader, python_attribute(reader, python_attribute(reader, owner, name), "_key"), 2, &key);
    return key.count == 2 ? python_integer(reader, key.items[1]) : 0;
}

/* multiprocessing.Pool replaces a worker that dies, and neither records that nor answers for its task. But a
 * pool makes its own finalizer last, so a worker with a later one is a replacement. */
static bool pool_lost_worker(const struct python_reader *reader, uint64_t pool)
{
    uint64_t complete = finalizer_number(reader, pool, "_terminate");
    if (!complete || python_integer(reader, python_attribute(reader, pool, "_maxtasksperchild")))
        return false;
    object_vector workers = {0};
    python_sequence(reader, python_attribute(reader, pool, "_pool"), WORKER_LIMIT, &workers);
    VECTOR_EACH (worker, &workers)
        if (finalizer_number(reader, python_attribute(reader, *worker, "_popen"), "finalizer") > complete)
            return true;
    return false;
}

void pool_describe_wait(const struct python_scene *scene, uint64_t object, struct wait_edge *wait)
{
    const struct python_reader *reader = &scene->reader;
    uint64_t pool =
        python_is_instance(reader, object, "Pool") ? object : python_attribute(reader, object, "_pool");
    if (!python_is_instance(reader, pool, "Pool"))
        return;
    view_set_flag(scene->view, wait, ATTRIBUTE_LOST_WORKER, pool_lost_worker(reader, pool));
    object_vector workers = {0};
    python_sequence(reader, python_attribute(reader, pool, "_pool"), WORKER_LIMIT, &workers);
    VECTOR_EACH (worker, &workers)
        wait_add_process(scene, wait, *worker);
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

static bool manager_has_future(const struct python_reader *reader, item_vector manager, uint64_t future)
{
    item_vector pending =
        python_dict_items(reader, python_items_find(reader, manager, "pending_work_items"), WORKER_LIMIT);
    VECTOR_EACH (item, &pending)
        if (python_attribute(reader, item->value, "future") == future)
            return true;
    return false;
}

void executor_describe_wait(const struct python_scene *scene, uint64_t future, struct wait_edge *wait)
{
    const struct python_reader *reader = &scene->reader;
    for (size_t i = 0; future && i < scene->view->thread_count; i++)
        VECTOR_EACH (frame, &scene->threads[i].stack.frames) {
            item_vector manager = manager_variables(reader, frame);
            if (!manager.count || !manager_has_future(reader, manager, future))
                continue;
            item_vector workers =
                python_dict_items(reader, python_items_find(reader, manager, "processes"), WORKER_LIMIT);
            VECTOR_EACH (worker, &workers)
                wait_add_process(scene, wait, worker->value);
        }
}

void pool_describe_worker(const struct python_scene *scene, const struct python_thread *thread)
{
    size_t caller = thread->library_frames;
    if (caller == 0 || caller >= thread->stack.frames.count)
        return;
    const struct python_frame *frames = thread->stack.frames.items;
    bool is_worker = frame_runs(&frames[caller], "/multiprocessing/pool.py", "worker") ||
                     frame_runs(&frames[caller], "/concurrent/futures/process.py", "_process_worker");
    view_set_flag(scene->view, &thread->view->look->wait, ATTRIBUTE_AWAITS_TASK,
                  is_worker && frame_runs(&frames[caller - 1], "/multiprocessing/queues.py", "get"));
}
