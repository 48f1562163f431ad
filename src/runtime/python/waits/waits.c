#include "runtime/python/waits/waits.h"

#include "attach/proc.h"
#include "runtime/python/objects/naming.h"
#include "runtime/python/pools/loader.h"
#include "runtime/python/pools/pool.h"
#include "runtime/python/waits/event_loop.h"
#include "runtime/python/waits/sleeper.h"
#include "runtime/python/waits/wakers.h"

/* For a call that sleeps between its attempts, as Popen.wait with a timeout does. */
static void describe_polling(const struct python_sleeper *sleeper)
{
    const struct python_scene *scene = sleeper->scene;
    const struct python_reader *reader = &scene->reader;
    struct wait_edge *wait = sleeper->wait;
    uint64_t self = python_frame_local(reader, sleeper_frame(sleeper), "self");
    *wait = (struct wait_edge){.resource.kind = sleeper->call->kind, .timed = true, .call = wait->call};
    if (wait->resource.kind == WAIT_CHILD && wait_add_child(scene, wait, self)) {
        wait->rule = WAKERS_ALL;
        wait->inferred = true;
    }
}

/* communicate() reads to the end of the pipes before it reaps the child. */
static bool reads_from_ended_child(const struct python_sleeper *sleeper)
{
    const struct python_scene *scene = sleeper->scene;
    const struct python_reader *reader = &scene->reader;
    for (size_t i = 0; scene->view->target->live && i < sleeper->thread->library_frames; i++) {
        const struct python_frame *frame = &sleeper->thread->stack.frames.items[i];
        if (!frame_runs(frame, "/subprocess.py", "communicate"))
            continue;
        uint64_t popen = python_frame_local(reader, frame, "self");
        if (python_unless_none(reader, python_attribute(reader, popen, "returncode")))
            return true;
        pid_t pid = popen_outer_pid(scene, popen);
        struct proc_stat stat;
        return pid && proc_read_stat(pid, &stat) && stat.state == 'Z';
    }
    return false;
}

static void describe_system_wait(const struct python_sleeper *sleeper)
{
    const struct library_call *call = sleeper->call;
    if (!call || !call->detail)
        return;
    if (call->retries && call->kind != WAIT_UNKNOWN && sleeper->wait->resource.kind == WAIT_SLEEP)
        describe_polling(sleeper);
    view_set_name(sleeper->scene->view, sleeper->wait, ATTRIBUTE_OPERATION, call->detail);
    if (call->kind == WAIT_CHILD && wait_kind_has(sleeper->wait->resource.kind, TRAIT_CHANNEL))
        view_set_flag(sleeper->scene->view, sleeper->wait, ATTRIBUTE_CHILD_ENDED,
                      reads_from_ended_child(sleeper));
    if (call->kind == WAIT_QUEUE)
        view_set_name(sleeper->scene->view, sleeper->wait, ATTRIBUTE_VARIABLE,
                      object_name(sleeper->scene, sleeper->thread, sleeper->thread->library_frames,
                                  call_object(sleeper->scene, sleeper->thread)));
    event_loop_describe_wait(sleeper->scene, call_object(sleeper->scene, sleeper->thread), sleeper->wait);
}

/* However the library waits, in Python or in an extension, the result comes from elsewhere. */
static void describe_remote_wait(const struct python_sleeper *sleeper)
{
    const struct python_thread *thread = sleeper->thread;
    uint64_t object = call_object(sleeper->scene, thread);
    wait_restate(sleeper, sleeper->call->kind, object, sleeper->call->detail);
    sleeper->wait->resource.address = object;
    size_t caller = thread->library_frames;
    /* A Manager's proxy has a method of its own between the program and the call. */
    caller += caller + 1 < thread->stack.frames.count &&
              frame_runs_method(&sleeper->scene->reader, &thread->stack.frames.items[caller], "", NULL,
                                "BaseProxy");
    sleeper->wait->resource.name = object_name(sleeper->scene, thread, caller, object);
    sleeper->wait->rule = WAKERS_OPEN;
}

static void describe_sleep(struct python_sleeper *sleeper)
{
    enum wait_kind kind = sleeper->wait->resource.kind;
    if (sleeper->call && sleeper->call->remote && !wait_kind_has(kind, TRAIT_LOCK))
        describe_remote_wait(sleeper);
    else if (!blocker_read(sleeper->scene, sleeper->thread, &sleeper->blocker) || kind == WAIT_JOIN)
        describe_system_wait(sleeper);
    else if (!wait_kind_has(kind, TRAIT_LOCK))
        sleeper_describe_futex_wait(sleeper);
    if (sleeper->call && sleeper->call->retries && sleeper->wait->timed) {
        sleeper->wait->retried = true;
        sleeper->wait->timeout = 0;
    }
}

void thread_describe_wait(struct python_scene *scene, struct python_thread *thread)
{
    struct python_sleeper sleeper = {scene, thread, &thread->view->look->wait};
    sleeper.call = library_call_find(scene, thread);
    if (!thread->in_interpreter && !(sleeper.call && sleeper.call->remote)) {
        thread->library_frames = 0;
        return;
    }
    if (sleeper.wait->resource.kind == WAIT_GIL || loader_describe_wait(scene, thread) ||
        !thread->view->task.call.active)
        return;
    describe_sleep(&sleeper);
    view_set_flag(scene->view, sleeper.wait, ATTRIBUTE_AWAITS_TASK, pool_worker_awaits_task(thread));
}
