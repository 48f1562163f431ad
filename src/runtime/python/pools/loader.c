#include "runtime/python/pools/loader.h"

#include "base/text.h"
#include "runtime/python/pools/pool.h"
#include "runtime/python/waits/wakers.h"

enum {
    FRAME_LIMIT = 16, /* inside _get_data */
    TASK_LIMIT = 4096,
};

static bool is_true(const struct python_reader *reader, uint64_t number)
{
    double value;
    return python_number(reader, number, &value) && value != 0;
}

/* _task_info maps a batch's number to (worker,) until the batch arrives. */
static void add_owing_workers(const struct python_scene *scene, uint64_t iterator, bool in_order,
                              struct wait_edge *wait)
{
    const struct python_reader *reader = &scene->reader;
    uint64_t wanted = python_integer(reader, python_attribute(reader, iterator, "_rcvd_idx"));
    item_vector tasks =
        python_dict_items(reader, python_attribute(reader, iterator, "_task_info"), TASK_LIMIT);
    object_vector workers = {0};
    python_sequence(reader, python_attribute(reader, iterator, "_workers"), TASK_LIMIT, &workers);
    VECTOR_EACH (task, &tasks) {
        object_vector info = {0};
        python_sequence(reader, task->value, 2, &info);
        uint64_t worker = info.count == 1 ? python_integer(reader, info.items[0]) : workers.count;
        if (worker < workers.count && (!in_order || python_integer(reader, task->key) == wanted)) {
            wait_add_process(scene, wait, workers.items[worker]);
            workers.items[worker] = 0;
        }
    }
}

/* With pin_memory, batches pass through a thread. It holds one up unless it is waiting for the workers too.
 */
static const struct python_thread *find_busy_pinner(const struct python_scene *scene, uint64_t iterator)
{
    const struct python_reader *reader = &scene->reader;
    const struct python_thread *pinner =
        scene_thread_running(scene, python_attribute(reader, iterator, "_pin_memory_thread"));
    if (!pinner)
        return NULL;
    VECTOR_EACH (frame, &pinner->stack.frames)
        if (frame_runs(frame, "/torch/utils/data/_utils/pin_memory.py", "pin_memory"))
            return pinner;
    return NULL;
}

static void describe(const struct python_scene *scene, uint64_t iterator, struct wait_edge *wait)
{
    const struct python_reader *reader = &scene->reader;
    uint64_t order = python_attribute(reader, iterator, "_in_order");
    bool in_order = !order || is_true(reader, order),
         gives_up = is_true(reader, python_attribute(reader, iterator, "_timeout"));
    *wait = (struct wait_edge){.resource = {.kind = WAIT_QUEUE, .address = iterator},
                               .timed = true,
                               .retried = !gives_up,
                               .timeout = gives_up ? wait->timeout : 0,
                               .call = wait->call};
    view_set_name(scene->view, wait, ATTRIBUTE_OPERATION, "DataLoader");
    const struct python_thread *pinner = find_busy_pinner(scene, iterator);
    if (pinner)
        wait_set_holder(scene, wait, pinner);
    else
        add_owing_workers(scene, iterator, in_order, wait);
    wait->inferred = wait->wakers.count > 0;
    wait->rule = wait->wakers.count == 0 ? WAKERS_OPEN : wait->wakers.count == 1 ? WAKERS_ALL : WAKERS_ANY;
}

bool loader_describe_wait(const struct python_scene *scene, struct python_thread *thread)
{
    struct wait_edge *wait = &thread->view->look->wait;
    for (size_t i = 0; i < thread->stack.frames.count && i < FRAME_LIMIT; i++) {
        const struct python_frame *frame = &thread->stack.frames.items[i];
        /* A thread that is unpickling a batch runs the program's code, or is blocked by something else. */
        if (strstr(frame->code->file, "/reduction"))
            return false;
        if (!frame_runs(frame, "/torch/utils/data/dataloader.py", "_get_data"))
            continue;
        if (thread->view->task.call.active && thread->view->look->state != 'R' && !wait->timed)
            return false;
        thread->library_frames = i + 1;
        describe(scene, python_frame_local(&scene->reader, frame, "self"), wait);
        return true;
    }
    return false;
}
