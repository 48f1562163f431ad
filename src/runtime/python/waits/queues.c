#include "runtime/python/waits/queues.h"

#include "base/text.h"
#include "runtime/python/objects/contents.h"
#include "runtime/python/objects/expression.h"
#include "runtime/python/waits/locks.h"
#include "runtime/python/waits/sleeper.h"

enum {
    CHILD_LIMIT = 4096
};

struct backlog {
    int64_t unfinished, consumers; /* 0 if unknown */
};

static struct semlock semlock_at(const struct python_scene *scene, uint64_t queue, const char *path)
{
    return semlock_read(scene, attributes_follow(&scene->reader, queue, path));
}

static struct backlog backlog_in_process(const struct python_reader *reader, uint64_t queue,
                                         const struct wait_edge *wait)
{
    uint64_t count = python_attribute(reader, queue, "unfinished_tasks");
    count = count ? count : python_attribute(reader, queue, "_unfinished_tasks");
    return (struct backlog){python_signed(reader, count),
                            wait->reach == REACH_EXACTLY ? (int64_t)wait->reachers.count : 0};
}

static bool is_idle_feeder(const struct python_thread *thread)
{
    return thread->stack.frames.count > 1 &&
           frame_runs(&thread->stack.frames.items[0], "/threading.py", "wait") &&
           frame_runs(&thread->stack.frames.items[1], "/multiprocessing/queues.py", "_feed");
}

/* With further threads, one wait does not tell what the process does with the queue. */
static bool speaks_for_process(const struct python_scene *scene, const struct python_thread *waiter)
{
    for (size_t i = 0; i < scene->view->thread_count; i++) {
        const struct python_thread *thread = &scene->threads[i];
        if (thread != waiter && thread->stack.frames.count && !is_idle_feeder(thread))
            return false;
    }
    return true;
}

/* The consumers are known only to the first process: they are its children. */
static struct backlog backlog_across_processes(const struct python_scene *scene, uint64_t queue)
{
    const struct python_reader *reader = &scene->reader;
    uint64_t module = scene_module(scene, "multiprocessing.process");
    bool only_children = !python_unless_none(reader, python_attribute(reader, module, "_parent_process"));
    object_vector children = {0};
    only_children &=
        python_set_members(reader, python_attribute(reader, module, "_children"), CHILD_LIMIT, &children);
    return (struct backlog){semlock_at(scene, queue, "_unfinished_tasks._semlock").value,
                            only_children ? (int64_t)children.count : 0};
}

static void describe_queue(const struct python_scene *scene, const struct python_thread *actor,
                           uint64_t queue)
{
    struct wait_edge *wait = &actor->view->look->wait;
    const char *operation = attributes_name(&wait->resource.attributes, ATTRIBUTE_OPERATION);
    bool joins = string_ends_with(operation, "Queue.join");
    if (!joins && !string_ends_with(operation, "Queue.get"))
        return;
    bool shared = string_starts_with(operation, "multiprocessing.");
    if (shared && !speaks_for_process(scene, actor))
        return;
    uint64_t id = shared ? semlock_at(scene, queue, "_unfinished_tasks._semlock").identity : queue;
    if (id)
        view_set_number(scene->view, wait, ATTRIBUTE_QUEUE_ID, (int64_t)id);
    if (!id || !joins)
        return;
    struct backlog backlog =
        shared ? backlog_across_processes(scene, queue) : backlog_in_process(&scene->reader, queue, wait);
    if (backlog.unfinished > 0)
        view_set_number(scene->view, wait, ATTRIBUTE_UNFINISHED, backlog.unfinished);
    if (backlog.consumers > 0)
        view_set_number(scene->view, wait, ATTRIBUTE_CONSUMERS, backlog.consumers);
}

void scene_describe_queues(const struct python_scene *scene)
{
    for (size_t i = 0; i < scene->view->thread_count; i++)
        describe_queue(scene, &scene->threads[i], call_object(scene, &scene->threads[i]));
    VECTOR_EACH (task, &scene->tasks)
        describe_queue(scene, *task, (*task)->awaited);
}
