/* Event loops: which thread runs each, whether it serves, and what that thread's wait comes down to. */
#include "base/text.h"
#include "runtime/kernel/sockets/socket.h"
#include "runtime/python/asyncio/transports.h"
#include "runtime/python/objects/expression.h"
#include "runtime/python/waits/event_loop.h"

enum {
    UVLOOP_FIELDS = 96,
    /* libuv watches an eventfd and a pipe for signals, and uvloop in the main thread a socket for signals. */
    UVLOOP_OWN_DESCRIPTORS = 2,
    WATCH_LIMIT = 256,
};

static bool is_signal_table(const struct python_reader *reader, uint64_t object)
{
    item_vector items = python_dict_items(reader, object, 1);
    return items.count && python_integer(reader, items.items[0].key) &&
           python_is_instance(reader, items.items[0].value, "uvloop.loop.Handle");
}

/* Cython publishes no layout, so the two fields are known by what they hold. */
static void read_uvloop(const struct task_survey *survey, struct event_loop *loop)
{
    object_vector fields = {0};
    python_words(survey->reader, loop->object, UVLOOP_FIELDS, &fields);
    VECTOR_EACH (field, &fields) {
        const struct python_state *state = scene_state_of(survey->scene, *field);
        if (state && !loop->runner)
            loop->runner = state->thread;
        loop->handles_signals |= is_signal_table(survey->reader, *field);
    }
}

static void read_standard_loop(const struct task_survey *survey, struct event_loop *loop)
{
    const struct python_reader *reader = survey->reader;
    const struct python_state *state = scene_state_of(
        survey->scene, python_integer(reader, python_attribute(reader, loop->object, "_thread_id")));
    loop->runner = state ? state->thread : NULL;
    loop->handles_signals =
        python_dict_items(reader, python_attribute(reader, loop->object, "_signal_handlers"), 1).count;
}

/* The sockets that the loop watches. uvloop keeps them out of sight. */
static bool loop_watches(const struct task_survey *survey, const struct event_loop *loop, uint64_t inode)
{
    const struct python_reader *reader = survey->reader;
    uint64_t selector = python_attribute(reader, loop->object, "_selector");
    item_vector keys =
        python_dict_items(reader, python_attribute(reader, selector, "_fd_to_key"), WATCH_LIMIT);
    VECTOR_EACH (key, &keys) {
        struct descriptor *descriptor =
            descriptor_get(survey->inquiry, (int)python_integer(reader, key->key));
        if (inode ? descriptor->inode == inode : socket_get(survey->inquiry, descriptor)->listening)
            return true;
    }
    return false;
}

static bool runs_callback(const struct event_loop *loop, const struct python_frame *frame)
{
    return loop->is_uvloop ? frame->code->resumable : frame_runs(frame, "/asyncio/events.py", "_run");
}

static bool is_in_callback(const struct event_loop *loop)
{
    VECTOR_EACH (frame, &loop->runner->stack.frames)
        if (runs_callback(loop, frame))
            return true;
    return false;
}

/* A child that multiprocessing has forked from a callback keeps a copy of its parent's loop, which never
 * runs again. */
static bool is_inherited(const struct python_reader *reader, const struct event_loop *loop)
{
    const struct python_stack *stack = &loop->runner->stack;
    size_t start = 0;
    while (start < stack->frames.count &&
           !frame_runs(&stack->frames.items[start], "/multiprocessing/process.py", "_bootstrap"))
        start++;
    bool forked_in_callback = false;
    for (size_t i = start; i < stack->frames.count; i++)
        forked_in_callback |= runs_callback(loop, &stack->frames.items[i]);
    for (size_t i = 0; forked_in_callback && i < start; i++)
        if (python_frame_local(reader, &stack->frames.items[i], "self") == loop->object)
            return false;
    return forked_in_callback;
}

/* nest_asyncio lets these calls nest, and the innermost counts. uvloop's has no frame. */
static uint64_t awaited_by_runner(const struct python_reader *reader, const struct event_loop *loop)
{
    VECTOR_EACH (frame, &loop->runner->stack.frames) {
        if (frame_runs(frame, "/nest_asyncio.py", "run_until_complete"))
            return python_frame_local(reader, frame, "f");
        if (frame_runs(frame, "/asyncio/base_events.py", "run_until_complete"))
            return python_frame_local(reader, frame, "future");
    }
    return 0;
}

static void read_loop(const struct task_survey *survey, struct event_loop *loop)
{
    loop->is_uvloop = python_is_instance(survey->reader, loop->object, "uvloop.loop.Loop");
    (loop->is_uvloop ? read_uvloop : read_standard_loop)(survey, loop);
    if (loop->runner && is_inherited(survey->reader, loop))
        loop->runner = NULL;
    if (!loop->runner)
        return;
    loop->top_object = awaited_by_runner(survey->reader, loop);
    const struct resource *resource = &loop->runner->view->look->wait.resource;
    loop->polls = attributes_have(&resource->attributes, ATTRIBUTE_EVENT_LOOP) ||
                  (loop->is_uvloop && resource->kind == WAIT_POLL && !loop->runner->in_interpreter &&
                   !is_in_callback(loop));
    loop->handles_signals |= view_planned_signals(survey->scene->view) != 0;
    loop->listens = loop->polls ? attributes_have(&resource->attributes, ATTRIBUTE_LISTENING)
                                : loop_watches(survey, loop, 0);
}

struct event_loop *survey_loop(struct task_survey *survey, uint64_t object)
{
    struct event_loop **loop =
        (struct event_loop **)map_slot(survey->loops_by_object, &object, sizeof object);
    if (!*loop) {
        *loop = arena_copy(survey->reader->arena, &(struct event_loop){object}, sizeof **loop);
        read_loop(survey, *loop);
        if ((*loop)->runner)
            VECTOR_PUSH(survey->reader->arena, &survey->loops, *loop);
    }
    return (*loop)->runner ? *loop : NULL;
}

static void describe_uvloop_poll(const struct process_view *view, const struct event_loop *loop,
                                 struct wait_edge *wait)
{
    int64_t watched = attributes_number(&wait->resource.attributes, ATTRIBUTE_OTHER_DESCRIPTORS);
    for (const char *name = wait->resource.name; name && *name; name = strstr(name + 1, ", "))
        watched++;
    bool is_main = loop->runner->view->thread->tid == view->process->pid;
    event_loop_restate_poll(view, wait, watched == UVLOOP_OWN_DESCRIPTORS + is_main && !loop->listens,
                            loop->handles_signals);
    view_set_name(view, wait, ATTRIBUTE_OPERATION, "uvloop event loop");
}

/* uvloop's sockets are out of sight. They are taken to be all those of a process whose other threads are
 * idle. */
static bool only_loop_can_answer(const struct process_view *view, const struct event_loop *loop)
{
    const struct wait_edge *wait = &loop->runner->view->look->wait;
    for (size_t i = 0; i < view->thread_count; i++)
        if (&view->threads[i] != loop->runner->view &&
            !wait_kind_has(view->threads[i].look->wait.resource.kind, TRAIT_OWNERLESS))
            return false;
    return wait->wakers.count == 1 && wait->wakers.items[0].pid == view->process->pid &&
           attributes_have(&wait->resource.attributes, ATTRIBUTE_AWAITS_REPLY);
}

/* Its peer is a listener or a connection that the loop itself serves. */
static bool waits_for_own_loop(const struct task_survey *survey, const struct event_loop *loop)
{
    const struct resource *resource = &loop->runner->view->look->wait.resource;
    uint64_t peer = attributes_number(&resource->attributes, ATTRIBUTE_PEER_SOCKET);
    if (!peer)
        return false;
    return loop->is_uvloop ? only_loop_can_answer(survey->scene->view, loop)
                           : loop_watches(survey, loop, peer);
}

static bool top_task_is_in(const struct event_loop *loop, size_t depth, const char *file,
                           const char *function)
{
    const struct python_stack *stack = loop->top ? &loop->top->actor.stack : NULL;
    return stack && stack->frames.count > depth && frame_runs(&stack->frames.items[depth], file, function);
}

static struct descriptor *socket_read_by(const struct task_survey *survey, const struct async_task *task)
{
    const struct python_stack *stack = &task->actor.stack;
    if (!stack->frames.count || !frame_runs(stack->frames.items, "/asyncio/streams.py", "_wait_for_data"))
        return NULL;
    struct descriptor *descriptor =
        transport_descriptor(survey, variable_find(survey->reader, stack->frames.items, "self._transport"));
    return descriptor && descriptor->type == DESCRIPTOR_SOCKET ? descriptor : NULL;
}

/* Its top task reads one end of a connection and another task the other, and no timer is set to write to
 * either. */
static bool awaits_itself(const struct task_survey *survey, const struct event_loop *loop)
{
    bool may = loop->polls && loop->top && !loop->runner->view->look->wait.timed;
    struct descriptor *own = may ? socket_read_by(survey, loop->top) : NULL;
    uint64_t peer = own ? socket_get(survey->inquiry, own)->peer : 0;
    for (size_t i = 0; peer && i < survey->tasks.count && i < WATCH_LIMIT; i++) {
        const struct descriptor *other = socket_read_by(survey, survey->tasks.items[i]);
        if (other && other->inode == peer)
            return true;
    }
    return false;
}

/* A handler for SIGTERM makes no server of a program that waits for its queue to be worked off. Nor does a
 * listener of one that cannot get rid of its data, or that is its own client. */
bool loop_is_parked(const struct event_loop *loop)
{
    if (loop->awaits_itself || top_task_is_in(loop, 1, "/asyncio/streams.py", "drain"))
        return false;
    return loop->listens || (loop->handles_signals && !top_task_is_in(loop, 1, "/asyncio/queues.py", "join"));
}

void loop_describe_wait(const struct task_survey *survey, struct event_loop *loop)
{
    const struct process_view *view = survey->scene->view;
    struct wait_edge *wait = &loop->runner->view->look->wait;
    if (loop->polls && loop->is_uvloop)
        describe_uvloop_poll(view, loop, wait);
    view_set_flag(view, wait, ATTRIBUTE_CLOSING_SERVER,
                  loop->polls && !loop->listens &&
                      top_task_is_in(loop, 0, "/asyncio/base_events.py", "wait_closed"));
    loop->awaits_itself = awaits_itself(survey, loop);
    view_set_flag(view, wait, ATTRIBUTE_AWAITS_ITSELF, loop->awaits_itself);
    if (loop->polls && loop->top && !loop_is_parked(loop))
        wait->task = loop->top->record.thread->tid;
    if (loop->polls || wait->resource.kind == WAIT_NONE || wait->resource.kind == WAIT_GIL ||
        !is_in_callback(loop))
        return;
    view_set_flag(view, wait, ATTRIBUTE_BLOCKS_LOOP, true);
    view_set_flag(view, wait, ATTRIBUTE_LOOP_SERVES, loop->listens);
    view_set_flag(view, wait, ATTRIBUTE_NEEDS_LOOP, waits_for_own_loop(survey, loop));
}
