#include "runtime/python/pools/work_items.h"

#include "base/text.h"
#include "runtime/python/objects/contents.h"
#include "runtime/python/task_record.h"
#include "runtime/python/waits/wakers.h"

enum {
    WRAPPER_LIMIT = 4,
    POOL_TASK_LENGTH = 5, /* ThreadPool queues (job, index, function, arguments, keywords) */
    POOL_TASK_FUNCTION = 2,
};

struct work_item {
    uint64_t object, function, queue;
    const struct thread *record; /* once it is in the snapshot */
};

struct work_survey {
    const struct python_scene *scene;
    uint64_t *queues;    /* by thread: the one that it takes its work from, or 0 */
    struct map *read;    /* the queues whose items are known */
    struct map *items;   /* by their future, or by the number of their job plus one */
    struct map *running; /* workers' threads, by the future of the item that they run */
};

static uint64_t queue_of_worker(const struct python_reader *reader, const struct python_thread *thread)
{
    VECTOR_EACH (frame, &thread->stack.frames) {
        if (frame_runs(frame, "/concurrent/futures/thread.py", "_worker"))
            return python_frame_local(reader, frame, "work_queue");
        if (frame_runs(frame, "/multiprocessing/pool.py", "worker"))
            return python_frame_local(reader, frame, "inqueue");
    }
    return 0;
}

/* AnyIO's workers have no common queue, and are given asyncio's future itself. */
static uint64_t future_of_worker(const struct python_reader *reader, const struct python_thread *thread)
{
    VECTOR_EACH (frame, &thread->stack.frames) {
        if (frame_runs(frame, "/concurrent/futures/thread.py", "run")) {
            uint64_t future = python_attribute(reader, python_frame_local(reader, frame, "self"), "future");
            if (future)
                return future;
        }
        if (frame_runs(frame, "/anyio/_backends/_asyncio.py", "run"))
            return python_frame_local(reader, frame, "future");
    }
    return 0;
}

static void note_item(const struct work_survey *survey, uint64_t queue, uint64_t object)
{
    const struct python_reader *reader = &survey->scene->reader;
    struct work_item item = {object, python_attribute(reader, object, "fn"), queue};
    uint64_t key = python_attribute(reader, object, "future");
    object_vector parts = {0};
    python_sequence(reader, key ? python_attribute(reader, object, "task") : object, POOL_TASK_LENGTH,
                    &parts);
    if (key && parts.count) /* from 3.14 on: (function, arguments, keywords) */
        item.function = parts.items[0];
    if (!key && parts.count == POOL_TASK_LENGTH) {
        key = python_integer(reader, parts.items[0]) + 1;
        item.function = parts.items[POOL_TASK_FUNCTION];
    }
    if (key)
        *map_slot(survey->items, &key, sizeof key) = arena_copy(reader->arena, &item, sizeof item);
}

/* Before 3.13 a SimpleQueue keeps its items in a list. */
static void read_queue(const struct work_survey *survey, uint64_t queue)
{
    const struct python_reader *reader = &survey->scene->reader;
    void **seen = map_slot(survey->read, &queue, sizeof queue);
    object_vector contents = {0};
    if (*seen || !python_is_instance(reader, queue, "_queue.SimpleQueue"))
        return;
    *seen = survey->read;
    python_contents(reader, queue, &contents);
    for (size_t i = 0, fields = contents.count; i < contents.count; i++) {
        if (i < fields && (python_type_of(reader, contents.items[i])->flags & TYPE_LIST))
            python_sequence(reader, contents.items[i], SNAPSHOT_THREAD_LIMIT / 100, &contents);
        else
            note_item(survey, queue, contents.items[i]);
    }
}

static struct work_item *item_of(const struct work_survey *survey, uint64_t result)
{
    const struct python_reader *reader = &survey->scene->reader;
    uint64_t job = python_attribute(reader, result, "_job"),
             key = job ? python_integer(reader, job) + 1 : result;
    return map_find(survey->items, &key, sizeof key);
}

object_vector thread_awaited_results(const struct python_reader *reader, const struct python_thread *thread,
                                     bool *needs_all)
{
    object_vector results = {0};
    *needs_all = true;
    for (size_t i = 0; i < thread->library_frames; i++) {
        const struct python_frame *frame = &thread->stack.frames.items[i];
        const char *until = python_string(reader, python_frame_local(reader, frame, "return_when"));
        uint64_t many = python_frame_local(reader, frame, until ? "fs" : "pending");
        uint64_t self = python_frame_local(reader, frame, "self");
        if (many) {
            python_contents(reader, many, &results);
            *needs_all = string_equals(until, "ALL_COMPLETED");
        } else if (python_is_instance(reader, self, "Future") || python_attribute(reader, self, "_job")) {
            VECTOR_PUSH(reader->arena, &results, self);
        }
    }
    return results;
}

/* A wait for the first of several futures needs a queued item only if none of them runs. */
static struct work_item *awaited_item(const struct work_survey *survey, const struct python_thread *thread)
{
    const struct python_reader *reader = &survey->scene->reader;
    struct work_item *found = NULL;
    bool needs_all;
    object_vector results = thread_awaited_results(reader, thread, &needs_all);
    VECTOR_EACH (result, &results) {
        struct work_item *item = item_of(survey, *result);
        if (!needs_all && !item &&
            string_equals(python_string(reader, python_attribute(reader, *result, "_state")), "RUNNING"))
            return NULL;
        found = found ? found : item;
    }
    return found;
}

/* The first field of a bound method and of a partial is the function. to_thread submits
 * partial(context.run, function). */
static uint64_t unwrap_callable(const struct python_reader *reader, uint64_t callable)
{
    object_vector fields = {0}, arguments = {0};
    python_words(reader, callable + reader->layout->object.size, 2, &fields);
    if (fields.count && python_is_builtin(reader, fields.items[0], "run"))
        python_sequence(reader, fields.items[1], 1, &arguments);
    return arguments.count ? arguments.items[0] : fields.count ? fields.items[0] : 0;
}

static const struct python_code *code_of(const struct python_reader *reader, uint64_t function)
{
    for (int i = 0; i < WRAPPER_LIMIT && !python_is_instance(reader, function, "function"); i++)
        function = unwrap_callable(reader, function);
    return python_code_at(reader, python_word(reader, function + reader->layout->function.code));
}

static const struct thread *record_item(const struct work_survey *survey, struct work_item *item)
{
    if (item->record)
        return item->record;
    const struct python_scene *scene = survey->scene;
    const struct python_code *code = code_of(&scene->reader, item->function);
    struct thread_view record =
        task_record_add(scene, THREAD_WORK_ITEM, item->object, code ? code->name : NULL);
    struct python_stack stack = {0};
    if (code)
        VECTOR_PUSH(scene->view->scratch, &stack.frames, (struct python_frame){.code = code});
    record.look->stack = task_record_stack(scene, &stack);
    record.look->wait = (struct wait_edge){{WAIT_TURN, .address = item->queue}, WAKERS_ANY, .inferred = true};
    for (size_t i = 0; i < scene->view->thread_count; i++)
        if (survey->queues[i] == item->queue)
            wait_add_actor(scene, &record.look->wait, scene->threads[i].view->thread);
    return item->record = record.thread;
}

static bool awaits_result(const struct work_survey *survey, size_t index)
{
    return survey->queues[index] &&
           survey->scene->threads[index].view->look->wait.resource.kind == WAIT_FUTURE;
}

static struct work_survey *survey_workers(struct python_scene *scene)
{
    struct arena *scratch = scene->view->scratch;
    size_t count = scene->view->thread_count;
    if (scene->work)
        return scene->work;
    struct work_survey survey = {scene, ARENA_NEW(scratch, uint64_t, count), map_create(scratch),
                                 map_create(scratch)};
    for (size_t i = 0; i < count; i++)
        survey.queues[i] = queue_of_worker(&scene->reader, &scene->threads[i]);
    return scene->work = arena_copy(scratch, &survey, sizeof survey);
}

static void read_all_work(struct work_survey *survey)
{
    const struct python_scene *scene = survey->scene;
    survey->running = map_create(scene->view->scratch);
    for (size_t i = 0; i < scene->view->thread_count; i++) {
        uint64_t future = future_of_worker(&scene->reader, &scene->threads[i]);
        if (future)
            *map_slot(survey->running, &future, sizeof future) = scene->threads[i].view->thread;
        read_queue(survey, survey->queues[i]);
    }
}

const struct thread *work_provider(struct python_scene *scene, uint64_t future)
{
    struct work_survey *survey = survey_workers(scene);
    if (!survey->running)
        read_all_work(survey);
    const struct thread *worker = map_find(survey->running, &future, sizeof future);
    struct work_item *item = worker ? NULL : map_find(survey->items, &future, sizeof future);
    return item ? record_item(survey, item) : worker;
}

void scene_describe_work_items(struct python_scene *scene)
{
    const struct work_survey *survey = survey_workers(scene);
    for (size_t i = 0; i < scene->view->thread_count; i++)
        if (awaits_result(survey, i))
            read_queue(survey, survey->queues[i]);
    for (size_t i = 0; i < scene->view->thread_count; i++) {
        struct work_item *item = awaits_result(survey, i) ? awaited_item(survey, &scene->threads[i]) : NULL;
        if (item)
            scene->threads[i].view->look->wait.task = record_item(survey, item)->tid;
    }
}
