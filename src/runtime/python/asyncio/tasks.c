#include "runtime/python/asyncio/tasks.h"

#include "base/text.h"
#include "runtime/python/asyncio/survey.h"
#include "runtime/python/movement/digest.h"
#include "runtime/python/objects/locals.h"
#include "runtime/python/pools/work_items.h"
#include "runtime/python/task_record.h"
#include "runtime/python/values/exceptions.h"

enum {
    CALLBACK_LIMIT = 8,
    LOCALS_LIMIT = 1024,     /* tasks */
    DEEP_DIGEST_LIMIT = 256, /* with more tasks than this, only their own variables are compared */
};

/* uvloop's run_until_complete gives its task a callback, which is a closure of Cython's. */
static bool stops_uvloop(const struct python_reader *reader, const struct task_object *task)
{
    object_vector pairs = {0}, callbacks = {0};
    VECTOR_PUSH(reader->arena, &callbacks, task->callback);
    python_sequence(reader, task->more_callbacks, CALLBACK_LIMIT, &pairs);
    VECTOR_EACH (pair, &pairs)
        python_sequence(reader, *pair, 1, &callbacks);
    VECTOR_EACH (callback, &callbacks)
        if (string_ends_with(python_type_of(reader, *callback)->name, "cython_function_or_method"))
            return true;
    return false;
}

static bool is_top(const struct python_reader *reader, const struct async_task *task)
{
    const struct event_loop *loop = task->loop;
    return loop->is_uvloop ? stops_uvloop(reader, &task->object) : loop->top_object == task->object.address;
}

/* The frames of the task that runs are its thread's, down to its own coroutine. */
static void adopt_running_frames(struct async_task *task)
{
    struct python_stack *stack = &task->actor.stack;
    const struct python_stack *running = &task->loop->runner->stack;
    for (size_t i = 0; stack->frames.count && i < running->frames.count; i++) {
        if (running->frames.items[i].address != VECTOR_LAST(&stack->frames).address)
            continue;
        stack->frames.items = running->frames.items;
        stack->frames.count = stack->frames.capacity = i + 1;
        task->runs = true;
        return;
    }
}

static void record_failure(const struct task_survey *survey, const struct async_task *task)
{
    struct snapshot *snapshot = survey->scene->view->snapshot;
    struct thread *thread = task->record.thread;
    task->record.look->state = 'Z';
    VECTOR_PUSH(&snapshot->arena, &thread->exceptions,
                python_exception_read(survey->scene, task->object.exception));
}

static void record_task(struct task_survey *survey, struct async_task *task, const char *name)
{
    const struct task_object *object = &task->object;
    task->record = task_record_add(survey->scene, THREAD_TASK, object->address, name);
    task->record.thread->runner = task->loop->runner->view->thread->tid;
    task->actor = (struct python_thread){&task->record,
                                         .stack = task_object_stack(survey->reader, object, &task->handled),
                                         .in_interpreter = true};
    task->record.thread->exceptions.count = 0;
    if (object->pending)
        VECTOR_PUSH(survey->reader->arena, &survey->scene->tasks, &task->actor);
    if (!object->pending)
        record_failure(survey, task);
    else if (!object->awaited)
        adopt_running_frames(task);
    task->record.look->stack = task_record_stack(survey->scene, &task->actor.stack);
    if (survey->scene->view->wants_locals && survey->tasks.count < LOCALS_LIMIT)
        actor_record_locals(survey->scene, &task->actor);
    if (object->pending && !task->loop->top && is_top(survey->reader, task)) {
        task->loop->top = task;
        task->needed = true;
    }
}

static struct async_task *add_task(struct task_survey *survey, struct task_object fields,
                                   struct event_loop *loop, const char *name)
{
    struct async_task *task =
        arena_copy(survey->reader->arena, &(struct async_task){fields, loop}, sizeof *task);
    record_task(survey, task, name);
    return *VECTOR_PUSH(survey->reader->arena, &survey->tasks, task);
}

struct async_task *survey_task(struct task_survey *survey, uint64_t object)
{
    struct async_task *task = map_find(survey->tasks_by_object, &object, sizeof object);
    struct task_object fields;
    if (task || !task_object_read(survey->reader, object, &fields) || !(fields.pending || fields.exception))
        return task;
    struct event_loop *loop = survey_loop(survey, fields.loop);
    if (!loop)
        return NULL;
    task = add_task(survey, fields, loop, task_object_name(survey->reader, &fields));
    return *map_slot(survey->tasks_by_object, &object, sizeof object) = task;
}

/* run_until_complete(gather(...)) has no task of its own, so a stand-in awaits the gather. asyncio.run waits
 * so too, for the tasks that it has cancelled at its end. */
static void add_top_gather(struct task_survey *survey, struct event_loop *loop)
{
    struct task_object fields = {loop->top_object, loop->object, .awaited = loop->top_object,
                                 .pending = true};
    if (python_is_instance(survey->reader, loop->top_object, "_GatheringFuture"))
        add_task(survey, fields, loop, "run_until_complete");
}

/* The result of run_coroutine_threadsafe comes from a task. */
static void find_needed_task(struct task_survey *survey, const struct python_thread *thread)
{
    struct wait_edge *wait = &thread->view->look->wait;
    if (wait->resource.kind != WAIT_FUTURE)
        return;
    bool needs_all;
    object_vector futures = thread_awaited_results(survey->reader, thread, &needs_all);
    for (size_t i = 0; i < futures.count && !wait->task && (needs_all || futures.count == 1); i++) {
        struct async_task *task = survey_task(survey, future_source(survey->reader, futures.items[i]));
        if (task && task->object.pending) {
            task->needed = true;
            wait->task = task->record.thread->tid;
        }
    }
}

/* Numbers count by value, since a new one often gets the address of the one that it replaces. */
static uint64_t digest_variables(const struct python_reader *reader, const struct python_thread *actor)
{
    uint64_t hash = 0;
    for (size_t i = actor->library_frames; i < actor->stack.frames.count; i++) {
        object_vector slots = python_frame_slots(reader, &actor->stack.frames.items[i], 0);
        VECTOR_EACH (slot, &slots) {
            uint64_t value = *slot && (python_type_of(reader, *slot)->flags & TYPE_INT)
                                 ? python_integer(reader, *slot)
                                 : *slot;
            hash = hash_bytes(&value, sizeof value, hash);
        }
    }
    return hash;
}

/* Only a task that a timer wakes is judged by shared objects too: others may change those while it is
 * blocked. */
static void digest_task(const struct task_survey *survey, const struct async_task *task)
{
    bool deep = task_wait(task)->timed && survey->tasks.count <= DEEP_DIGEST_LIMIT;
    if (task->object.pending && !task->runs)
        task->record.look->state_digest = deep ? thread_digest(survey->scene, &task->actor)
                                               : digest_variables(survey->reader, &task->actor);
}

void scene_describe_tasks(struct python_scene *scene, struct inquiry *inquiry)
{
    struct arena *scratch = scene->view->scratch;
    object_vector objects = registry_list_tasks(scene);
    if (objects.count == 0)
        return;
    struct task_survey survey = {scene,
                                 &scene->reader,
                                 inquiry,
                                 .loops_by_object = map_create(scratch),
                                 .tasks_by_object = map_create(scratch),
                                 .calls = map_create(scratch)};
    VECTOR_EACH (object, &objects)
        survey_task(&survey, *object);
    for (size_t i = 0; i < scene->view->thread_count; i++)
        find_needed_task(&survey, &scene->threads[i]);
    VECTOR_EACH (loop, &survey.loops) {
        add_top_gather(&survey, *loop);
        loop_describe_wait(&survey, *loop);
    }
    for (size_t i = 0; i < survey.tasks.count; i++)
        if (survey.tasks.items[i]->object.pending)
            task_describe_wait(&survey, survey.tasks.items[i]);
    survey_apply_timeouts(&survey);
    survey_find_values(&survey);
    survey_name_objects(&survey);
    VECTOR_EACH (task, &survey.tasks) {
        view_set_flag(scene->view, task_wait(*task), ATTRIBUTE_LOOP_SERVES,
                      (*task)->object.pending && loop_is_parked((*task)->loop));
        digest_task(&survey, *task);
    }
    survey_find_reach(&survey);
    survey_find_overdue_tasks(&survey);
}
