/* Which tasks a timer will cancel, so that their waits give up. */
#include "base/text.h"
#include "runtime/python/asyncio/survey.h"
#include "runtime/python/objects/contents.h"
#include "runtime/python/objects/expression.h"
#include "runtime/python/waits/holders.h"

enum {
    TIMER_LIMIT = 256,
    METHOD_SELF = sizeof(uint64_t), /* after the object's header, in built-in and in Python methods */
};

typedef VECTOR(struct async_task *) task_vector;

/* The managers of asyncio, async-timeout, aiohttp and AnyIO, with the attribute that holds a running timer,
 * if it may have none.
 */
static const struct {
    const char *type, *timer;
} timeouts[] = {{"Timeout", "_timeout_handler"}, {"TimerContext"}, {"CancelScope", "_timeout_handle"}};

static bool task_is_under_timeout(const struct task_survey *survey, const struct async_task *task)
{
    const struct python_reader *reader = survey->reader;
    VECTOR_EACH (frame, &task->actor.stack.frames) {
        object_vector managers = frame_managers(survey->scene, &task->actor, frame);
        VECTOR_EACH (manager, &managers)
            for (size_t i = 0; i < ARRAY_LENGTH(timeouts); i++)
                if (string_equals(python_type_of(reader, *manager)->name, timeouts[i].type) &&
                    (!timeouts[i].timer ||
                     python_unless_none(reader, python_attribute(reader, *manager, timeouts[i].timer))))
                    return true;
    }
    return false;
}

static void expire(const struct task_survey *survey, task_vector *expiring, struct async_task *task)
{
    if (!task || !task->object.pending || task->expires)
        return;
    task->expires = task_wait(task)->timed = true;
    VECTOR_PUSH(survey->reader->arena, expiring, task);
}

static void expire_object(const struct task_survey *survey, task_vector *expiring, uint64_t object)
{
    expire(survey, expiring, map_find(survey->tasks_by_object, &object, sizeof object));
}

/* loop.call_later(delay, task.cancel) */
static void expire_by_timers(const struct task_survey *survey, task_vector *expiring,
                             const struct event_loop *loop)
{
    const struct python_reader *reader = survey->reader;
    object_vector timers = {0};
    python_sequence(reader, python_attribute(reader, loop->object, "_scheduled"), TIMER_LIMIT, &timers);
    VECTOR_EACH (timer, &timers) {
        uint64_t callback = python_attribute(reader, *timer, "_callback");
        if (string_ends_with(python_type_of(reader, callback)->name, "method"))
            expire_object(survey, expiring,
                          python_word(reader, callback + reader->layout->object.size + METHOD_SELF));
    }
}

/* AnyIO 3 keeps the members in the group's scope. */
static void expire_members(const struct task_survey *survey, task_vector *expiring, uint64_t group)
{
    const struct python_reader *reader = survey->reader;
    if (!python_is_instance(reader, group, "TaskGroup"))
        return;
    uint64_t set = python_attribute(reader, group, "_tasks");
    if (!set)
        set = python_attribute(reader, python_attribute(reader, group, "cancel_scope"), "_tasks");
    object_vector members = {0};
    python_set_members(reader, set, TASK_LIMIT, &members);
    VECTOR_EACH (member, &members)
        expire_object(survey, expiring, *member);
}

/* A group cancels its members when its task is cancelled, in the block or at its end. */
static void expire_groups(const struct task_survey *survey, task_vector *expiring,
                          const struct async_task *task)
{
    VECTOR_EACH (frame, &task->actor.stack.frames) {
        object_vector managers = frame_managers(survey->scene, &task->actor, frame);
        VECTOR_EACH (manager, &managers)
            expire_members(survey, expiring, *manager);
        if (string_equals(frame->code->name, "__aexit__"))
            expire_members(survey, expiring, python_frame_local(survey->reader, frame, "self"));
    }
}

/* asyncio.wait leaves the tasks running when it gives up. */
static void expire_children(const struct task_survey *survey, task_vector *expiring,
                            const struct async_task *task)
{
    const char *operation = attributes_name(&task_wait(task)->resource.attributes, ATTRIBUTE_OPERATION);
    if (!string_equals(operation, "asyncio.wait"))
        VECTOR_EACH (child, &task->children)
            expire(survey, expiring, *child);
}

void survey_apply_timeouts(const struct task_survey *survey)
{
    task_vector expiring = {0};
    VECTOR_EACH (loop, &survey->loops)
        expire_by_timers(survey, &expiring, *loop);
    VECTOR_EACH (task, &survey->tasks) {
        if (task_wait(*task)->timed)
            expire_children(survey, &expiring, *task);
        if ((*task)->object.awaited && task_is_under_timeout(survey, *task))
            expire(survey, &expiring, *task);
    }
    for (size_t i = 0; i < expiring.count; i++) {
        expire_children(survey, &expiring, expiring.items[i]);
        expire_groups(survey, &expiring, expiring.items[i]);
    }
}

/* Before 3.12, wait_for cancels another task and waits for that. Later it is a Timeout around the call. */
static bool is_overdue(const struct task_survey *survey, const struct async_task *task)
{
    const struct python_reader *reader = survey->reader;
    VECTOR_EACH (frame, &task->actor.stack.frames) {
        if (frame_runs(frame, "/asyncio/tasks.py", "_cancel_and_wait"))
            return true;
        object_vector managers = frame_managers(survey->scene, &task->actor, frame);
        VECTOR_EACH (manager, &managers)
            if (string_equals(python_type_of(reader, *manager)->name, "Timeout") &&
                string_equals(python_string(reader, attributes_follow(reader, *manager, "_state._name_")),
                              "EXPIRING"))
                return true;
    }
    return false;
}

void survey_find_overdue_tasks(const struct task_survey *survey)
{
    VECTOR_EACH (task, &survey->tasks)
        if ((*task)->traced && (*task)->loop->polls && is_overdue(survey, *task))
            view_set_flag(survey->scene->view, &(*task)->loop->runner->view->look->wait,
                          ATTRIBUTE_OVERDUE_TASK, true);
}
