/* What a task's wait is for: its connection and URL, the lock or file that it polls, its exception. */
#include "runtime/python/values/values.h"
#include "runtime/kernel/holders/peers.h"
#include "runtime/kernel/sockets/socket.h"
#include "runtime/python/asyncio/transports.h"
#include "runtime/python/objects/expression.h"
#include "runtime/python/values/exceptions.h"
#include "runtime/python/values/operands.h"

/* In one look. */
enum {
    SEARCH_LIMIT = 256, /* tasks whose frames are searched for operands */
    LOOKUP_LIMIT = 16,  /* sockets and files that the kernel is asked about */
};

enum {
    READ_DEPTH = 4 /* how far a client library's read lies from the future that it awaits */
};

struct value_search {
    const struct task_survey *survey;
    size_t searches, lookups;
};

/* A library can give up through any timer, so only a loop without one is known to have no timeout. */
static void describe_socket(const struct task_survey *survey, const struct async_task *task,
                            struct descriptor *descriptor)
{
    struct wait_edge *wait = task_wait(task);
    const struct socket *socket = socket_get(survey->inquiry, descriptor);
    enum direction direction = wait->resource.kind == WAIT_SOCKET_WRITE ? DIRECTION_WRITE : DIRECTION_READ;
    bool without_timers = task->loop->polls && !task->loop->runner->view->look->wait.timed;
    wait->resource.name = socket->name;
    wait->resource.address = descriptor->inode;
    wait->resource.traffic = socket->traffic[direction];
    socket_describe_connection(survey->inquiry, socket, without_timers, wait);
    if (!loop_is_parked(task->loop))
        peers_add(survey->inquiry, descriptor, direction, wait);
}

static void describe_pipe(const struct task_survey *survey, const struct async_task *task,
                          struct descriptor *descriptor)
{
    struct wait_edge *wait = task_wait(task);
    bool writes = wait->resource.kind == WAIT_SOCKET_WRITE;
    wait->resource.kind = writes ? WAIT_PIPE_WRITE : WAIT_PIPE_READ;
    wait->resource.name = descriptor->name;
    wait->resource.address = descriptor->inode;
    if (!loop_is_parked(task->loop))
        peers_add(survey->inquiry, descriptor, writes ? DIRECTION_WRITE : DIRECTION_READ, wait);
}

/* A client library awaits an event or a future, which its protocol completes when data comes. */
static void find_connection(struct value_search *search, struct async_task *task)
{
    const struct task_survey *survey = search->survey;
    struct wait_edge *wait = task_wait(task);
    uint64_t transport = operand_find(survey->scene, &task->actor, OPERAND_TRANSPORT, READ_DEPTH).object;
    if (!transport)
        return;
    if (!wait_kind_has(wait->resource.kind, TRAIT_CHANNEL))
        *wait = (struct wait_edge){.resource.kind = WAIT_SOCKET_READ, .timed = wait->timed};
    task->actor.awaited = 0;
    struct descriptor *descriptor =
        search->lookups++ < LOOKUP_LIMIT ? transport_descriptor(survey, transport) : NULL;
    task->paused_output = transport_paused_output(survey->reader, transport);
    if (descriptor && descriptor->type == DESCRIPTOR_PIPE)
        describe_pipe(survey, task, descriptor);
    else if (descriptor)
        describe_socket(survey, task, descriptor);
}

/* To the finders of threads, a sleep has no frame of its own. */
static void find_polled_path(struct value_search *search, const struct async_task *task)
{
    const struct task_survey *survey = search->survey;
    struct python_thread caller = task->actor;
    caller.stack.frames.items += caller.library_frames;
    caller.stack.frames.count -= caller.library_frames;
    if (caller.stack.frames.count == 0 || search->lookups >= LOOKUP_LIMIT)
        return;
    values_find_polled_lock(survey->scene, survey->inquiry, &caller);
    values_find_polled_file(survey->scene, survey->inquiry, &caller);
    if (!task_wait(task)->resource.name)
        return;
    search->lookups++;
    view_set_name(survey->scene->view, task_wait(task), ATTRIBUTE_OPERATION, NULL);
    task_wait(task)->retried &= !task->expires;
}

static void search_task(struct value_search *search, struct async_task *task)
{
    const struct task_survey *survey = search->survey;
    enum wait_kind kind = task_wait(task)->resource.kind;
    if (!task->object.pending || task->runs || search->searches++ >= SEARCH_LIMIT)
        return;
    if (kind == WAIT_SLEEP)
        find_polled_path(search, task);
    else if (kind == WAIT_CHILD)
        task->paused_output = transport_paused_output(
            survey->reader, python_frame_local(survey->reader, task->actor.stack.frames.items, "self"));
    else if (kind == WAIT_EVENT || kind == WAIT_FUTURE || kind == WAIT_SOCKET_READ ||
             kind == WAIT_SOCKET_WRITE)
        find_connection(search, task);
    values_find_url(survey->scene, survey->inquiry, &task->actor);
    actor_record_exception(survey->scene, &task->actor, task->handled);
}

void survey_find_values(const struct task_survey *survey)
{
    struct value_search search = {survey};
    VECTOR_EACH (task, &survey->tasks)
        if ((*task)->needed)
            search_task(&search, *task);
    VECTOR_EACH (task, &survey->tasks)
        if (!(*task)->needed)
            search_task(&search, *task);
}
