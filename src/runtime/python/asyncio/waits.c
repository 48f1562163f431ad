/* What a task awaits, by the innermost frames of its coroutines and the future at their end. */
#include "base/text.h"
#include "runtime/python/asyncio/survey.h"
#include "runtime/python/objects/contents.h"
#include "runtime/python/pools/pool.h"
#include "runtime/python/pools/work_items.h"
#include "runtime/python/task_record.h"
#include "runtime/python/waits/holders.h"
#include "runtime/python/waits/wakers.h"

enum {
    WRAPPED_LIMIT = 2 /* frames inside a call that wraps them */
};

struct awaiting {
    struct task_survey *survey;
    struct async_task *task;
    const struct python_frame *frame; /* of the call */
    struct wait_edge *wait;
};

static uint64_t local(const struct awaiting *awaiting, const char *name)
{
    const struct python_reader *reader = awaiting->survey->reader;
    return python_unless_none(reader, python_frame_local(reader, awaiting->frame, name));
}

static void describe_sleep(const struct awaiting *awaiting)
{
    int64_t delay = python_duration(awaiting->survey->reader, local(awaiting, "delay"));
    awaiting->wait->timed = true;
    awaiting->wait->timeout = delay > 0 ? delay : 0;
}

static void describe_wait_on(const struct awaiting *awaiting, uint64_t object)
{
    awaiting->task->actor.awaited = awaiting->wait->resource.address = object;
    awaiting->wait->rule = WAKERS_PROCESS;
}

static void describe_object(const struct awaiting *awaiting)
{
    describe_wait_on(awaiting, local(awaiting, "self"));
}

/* The two ends of a memory stream have only its state in common. */
static void describe_stream(const struct awaiting *awaiting)
{
    describe_wait_on(awaiting, python_attribute(awaiting->survey->reader, local(awaiting, "self"), "_state"));
}

static const struct python_thread *find_holder(struct task_survey *survey, uint64_t lock)
{
    if (!survey->lock_holders) {
        survey->lock_holders = map_create(survey->reader->arena);
        VECTOR_EACH (actor, &survey->scene->tasks)
            holdings_add(survey->scene, survey->lock_holders, *actor);
    }
    return holdings_find(survey->lock_holders, lock);
}

static void describe_lock(const struct awaiting *awaiting)
{
    describe_object(awaiting);
    wait_infer_holder(awaiting->survey->scene, awaiting->wait,
                      find_holder(awaiting->survey, local(awaiting, "self")));
}

/* Puts the children of each gather, however nested, in its place. */
static object_vector flatten(const struct python_reader *reader, object_vector futures)
{
    object_vector pending = {0}, leaves = {0};
    VECTOR_EACH (future, &futures)
        VECTOR_PUSH(reader->arena, &pending, *future);
    for (size_t i = 0; i < pending.count && i < TASK_LIMIT; i++) {
        uint64_t future = pending.items[i];
        if (python_is_instance(reader, future, "_GatheringFuture"))
            python_sequence(reader, python_attribute(reader, future, "_children"), TASK_LIMIT, &pending);
        else if (future)
            VECTOR_PUSH(reader->arena, &leaves, future);
    }
    return leaves;
}

/* Makes it a wait for the end of those among the futures that are pending tasks. */
static void join_tasks(const struct awaiting *awaiting, object_vector futures, bool needs_all)
{
    struct task_survey *survey = awaiting->survey;
    struct wait_edge *wait = awaiting->wait;
    bool only_tasks = true;
    futures = flatten(survey->reader, futures);
    VECTOR_EACH (future, &futures) {
        struct async_task *child = survey_task(survey, *future);
        only_tasks &= child != NULL;
        if (!child || !child->object.pending)
            continue;
        VECTOR_PUSH(survey->reader->arena, &awaiting->task->children, child);
        wait_add_actor(survey->scene, wait, child->record.thread);
    }
    if (wait->wakers.count == 0)
        return;
    wait->resource.kind = WAIT_JOIN;
    wait->rule = needs_all ? WAKERS_ALL : only_tasks ? WAKERS_ANY : WAKERS_OPEN;
    wait->inferred = true;
}

static void describe_wait_for_many(const struct awaiting *awaiting)
{
    const struct python_reader *reader = awaiting->survey->reader;
    object_vector futures = {0};
    bool whole = python_set_members(reader, local(awaiting, "fs"), TASK_LIMIT, &futures);
    bool needs_all = string_equals(python_string(reader, local(awaiting, "return_when")), "ALL_COMPLETED");
    awaiting->wait->timed = local(awaiting, "timeout");
    if (whole || needs_all)
        join_tasks(awaiting, futures, needs_all);
}

static void describe_wait_for_one(const struct awaiting *awaiting)
{
    uint64_t future = local(awaiting, "fut");
    awaiting->wait->timed = local(awaiting, "timeout");
    join_tasks(awaiting, (object_vector){&future, 1}, true);
}

static void describe_group(const struct awaiting *awaiting)
{
    object_vector tasks = {0};
    python_set_members(awaiting->survey->reader,
                       python_attribute(awaiting->survey->reader, local(awaiting, "self"), "_tasks"),
                       TASK_LIMIT, &tasks);
    join_tasks(awaiting, tasks, true);
}

static void describe_child(const struct awaiting *awaiting)
{
    if (!wait_add_child(awaiting->survey->scene, awaiting->wait,
                        python_attribute(awaiting->survey->reader, local(awaiting, "self"), "_proc")))
        return;
    awaiting->wait->rule = WAKERS_ALL;
    awaiting->wait->inferred = true;
}

/* asyncio.run ends by joining its executor's workers, in a further thread. */
static void describe_executor_shutdown(const struct awaiting *awaiting)
{
    const struct python_scene *scene = awaiting->survey->scene;
    wait_infer_holder(scene, awaiting->wait, scene_thread_running(scene, local(awaiting, "thread")));
}

/* The result may come from a pool, through run_in_executor or to_thread. */
static void describe_result(const struct awaiting *awaiting, uint64_t future)
{
    struct python_scene *scene = awaiting->survey->scene;
    uint64_t source = future_source(&scene->reader, future);
    const struct thread *provider = work_provider(scene, source ? source : future);
    describe_wait_on(awaiting, future);
    if (!provider) {
        executor_describe_wait(scene, (object_vector){&source, source != 0}, awaiting->wait);
        if (awaiting->wait->wakers.count)
            view_set_name(scene->view, awaiting->wait, ATTRIBUTE_OPERATION, "work in a process");
        return;
    }
    wait_add_actor(scene, awaiting->wait, provider);
    awaiting->wait->rule = WAKERS_ALL;
    awaiting->wait->inferred = true;
    view_set_name(scene->view, awaiting->wait, ATTRIBUTE_OPERATION, "work in a thread");
}

static void describe_future(const struct awaiting *awaiting)
{
    const struct python_reader *reader = awaiting->survey->reader;
    uint64_t future = awaiting->task->object.awaited;
    if (python_is_instance(reader, future, "_GatheringFuture"))
        view_set_name(awaiting->survey->scene->view, awaiting->wait, ATTRIBUTE_OPERATION, "asyncio.gather");
    join_tasks(awaiting, (object_vector){&future, 1}, true);
    if (awaiting->wait->resource.kind == WAIT_FUTURE)
        describe_result(awaiting, future);
}

/* The coroutines of asyncio and AnyIO that await a future themselves. What they keep in their variables is
 * read here, so they are a layout rather than data for rules/. */
static const struct async_call {
    const char *file, *function, *self_type, *operation;
    enum wait_kind kind;
    void (*describe)(const struct awaiting *awaiting);
    bool wraps; /* it waits through an event of its own, and stands for that wait */
} calls[] = {
    {"/asyncio/tasks.py", "sleep", NULL, "asyncio.sleep", WAIT_SLEEP, describe_sleep},
    {"/asyncio/tasks.py", "_wait", NULL, "asyncio.wait", WAIT_FUTURE, describe_wait_for_many},
    {"/asyncio/tasks.py", "wait_for", NULL, "asyncio.wait_for", WAIT_FUTURE, describe_wait_for_one},
    {"/asyncio/tasks.py", "_cancel_and_wait", NULL, "asyncio.wait_for", WAIT_FUTURE, describe_wait_for_one},
    {"/asyncio/taskgroups.py", "__aexit__", NULL, "asyncio.TaskGroup", WAIT_FUTURE, describe_group},
    {"/asyncio/taskgroups.py", "_aexit", NULL, "asyncio.TaskGroup", WAIT_FUTURE, describe_group},
    {"/asyncio/locks.py", "acquire", "Lock", "asyncio.Lock", WAIT_PYTHON_LOCK, describe_lock},
    {"/asyncio/locks.py", "acquire", "Semaphore", "asyncio.Semaphore", WAIT_SEMAPHORE, describe_object},
    {"/asyncio/locks.py", "wait", "Event", "asyncio.Event", WAIT_EVENT, describe_object},
    {"/asyncio/locks.py", "wait", "Condition", "asyncio.Condition", WAIT_CONDITION, describe_object},
    {"/asyncio/queues.py", "get", NULL, "asyncio.Queue.get", WAIT_QUEUE, describe_object},
    {"/asyncio/queues.py", "put", NULL, "asyncio.Queue.put", WAIT_QUEUE, describe_object},
    {"/asyncio/queues.py", "join", NULL, "asyncio.Queue.join", WAIT_QUEUE, describe_object, true},
    {"/asyncio/base_subprocess.py", "_wait", NULL, "asyncio Process.wait", WAIT_CHILD, describe_child},
    {"/asyncio/streams.py", "_wait_for_data", NULL, "asyncio.StreamReader", WAIT_SOCKET_READ},
    {"/asyncio/streams.py", "_drain_helper", NULL, "asyncio.StreamWriter.drain", WAIT_SOCKET_WRITE},
    {"/asyncio/selector_events.py", "sock_recv", NULL, "loop.sock_recv", WAIT_SOCKET_READ},
    {"/asyncio/selector_events.py", "sock_recv_into", NULL, "loop.sock_recv_into", WAIT_SOCKET_READ},
    {"/asyncio/selector_events.py", "sock_sendall", NULL, "loop.sock_sendall", WAIT_SOCKET_WRITE},
    {"/asyncio/selector_events.py", "sock_connect", NULL, "loop.sock_connect", WAIT_CONNECT},
    {"/asyncio/selector_events.py", "sock_accept", NULL, "loop.sock_accept", WAIT_ACCEPT},
    {"/asyncio/base_events.py", "serve_forever", NULL, "Server.serve_forever", WAIT_ACCEPT},
    {"/asyncio/base_events.py", "wait_closed", NULL, "Server.wait_closed", WAIT_FUTURE, describe_future},
    {"/asyncio/base_events.py", "shutdown_default_executor", NULL, "loop.shutdown_default_executor",
     WAIT_JOIN, describe_executor_shutdown},
    {"/anyio/_backends/_asyncio.py", "__aexit__", "TaskGroup", "anyio.TaskGroup", WAIT_FUTURE,
     describe_group},
    {"/anyio/_backends/_asyncio.py", "acquire", "Lock", "anyio.Lock", WAIT_PYTHON_LOCK, describe_lock},
    {"/anyio/_backends/_asyncio.py", "acquire", "Semaphore", "anyio.Semaphore", WAIT_SEMAPHORE,
     describe_object},
    {"/anyio/_core/_synchronization.py", "acquire", "Lock", "anyio.Lock", WAIT_PYTHON_LOCK, describe_lock,
     true},
    {"/anyio/_core/_synchronization.py", "acquire", "Semaphore", "anyio.Semaphore", WAIT_SEMAPHORE,
     describe_object, true},
    {"/anyio/streams/memory.py", "receive", NULL, "anyio stream.receive", WAIT_QUEUE, describe_stream, true},
    {"/anyio/streams/memory.py", "send", NULL, "anyio stream.send", WAIT_QUEUE, describe_stream, true},
    {"", "", NULL, NULL, WAIT_FUTURE, describe_future},
};

static const struct async_call *const plain_await = &calls[ARRAY_LENGTH(calls) - 1];

static const struct async_call *call_of_frame(const struct task_survey *survey,
                                              const struct python_frame *frame)
{
    const struct async_call **known =
        (const struct async_call **)map_slot(survey->calls, &frame->code, sizeof(void *));
    for (const struct async_call *call = calls; !*known && call < plain_await; call++)
        if (frame_runs_method(survey->reader, frame, call->file, call->function, call->self_type))
            *known = call;
    return *known = *known ? *known : plain_await;
}

static const struct async_call *find_call(struct awaiting *awaiting)
{
    const struct python_stack *stack = &awaiting->task->actor.stack;
    const struct async_call *found = plain_await;
    for (size_t i = 0; i < stack->frames.count && i <= WRAPPED_LIMIT; i++) {
        const struct async_call *call = call_of_frame(awaiting->survey, &stack->frames.items[i]);
        if (i == 0 || (call->wraps && found->kind == WAIT_EVENT)) {
            found = call;
            awaiting->frame = &stack->frames.items[i];
        }
    }
    return found;
}

static bool carries_out_wait(const struct python_frame *frame)
{
    return strstr(frame->code->file, "/asyncio/") || strstr(frame->code->file, "/anyio/");
}

void task_describe_wait(struct task_survey *survey, struct async_task *task)
{
    struct awaiting awaiting = {survey, task, .wait = task_wait(task)};
    struct wait_edge *wait = awaiting.wait;
    struct python_thread *actor = &task->actor;
    while (actor->library_frames < actor->stack.frames.count &&
           carries_out_wait(&actor->stack.frames.items[actor->library_frames]))
        actor->library_frames++;
    if (task->object.awaited) {
        const struct async_call *call = find_call(&awaiting);
        wait->resource.kind = call->kind;
        view_set_name(survey->scene->view, wait, ATTRIBUTE_OPERATION, call->operation);
        if (call->describe)
            call->describe(&awaiting);
    } else if (task->runs && task->loop->polls && task->loop->top && task->loop->top != task) {
        view_set_name(survey->scene->view, wait, ATTRIBUTE_OPERATION, "run_until_complete");
        join_tasks(&awaiting, (object_vector){&task->loop->top->object.address, 1}, true);
    } else {
        wait->resource.kind = WAIT_TURN;
        task->record.look->state = task->runs ? 'R' : 'S';
        if (!task->loop->polls)
            wait_infer_holder(survey->scene, wait, task->loop->runner);
    }
}
