/* The Python objects that a sleep on a futex can stand for: joins, import locks, library calls and plain
 * locks. */
#include <signal.h>

#include "base/text.h"
#include "runtime/python/objects/naming.h"
#include "runtime/python/pools/pool.h"
#include "runtime/python/pools/work_items.h"
#include "runtime/python/waits/holders.h"
#include "runtime/python/waits/sleeper.h"
#include "runtime/python/waits/wakers.h"

enum {
    WORD = sizeof(uint64_t),
    HANDLE_WORDS = 6, /* how far before its exit event a ThreadHandle may keep the ident */
};

static const char *sleeper_object_name(const struct python_sleeper *sleeper)
{
    const struct python_thread *thread = sleeper->thread;
    uint64_t object = call_object(sleeper->scene, thread);
    const char *name = object_name(sleeper->scene, thread, thread->library_frames, object);
    return name ? name : object_name(sleeper->scene, thread, 0, sleeper->lock.object);
}

static const struct python_state *joined_state(const struct python_sleeper *sleeper)
{
    const struct python_scene *scene = sleeper->scene;
    if (!sleeper->call || sleeper->call->kind != WAIT_JOIN)
        return NULL;
    VECTOR_EACH (state, &scene->states)
        if (state->exit_lock && state->exit_lock == sleeper->lock.object)
            return state;
    if (!sleeper->blocker.parked_on || sleeper->lock.type)
        return NULL;
    const struct python_state *found = NULL;
    uint64_t event = sleeper->blocker.parked_on / WORD * WORD;
    for (uint64_t i = 1; !found && i <= HANDLE_WORDS; i++)
        found = scene_state_of(scene, python_word(&scene->reader, event - i * WORD));
    return found;
}

static bool decode_join(const struct python_sleeper *sleeper)
{
    const struct python_state *joined = joined_state(sleeper);
    if (!joined || !joined->thread)
        return false;
    wait_restate(sleeper, WAIT_JOIN, joined->ident, sleeper->call->detail);
    wait_set_holder(sleeper->scene, sleeper->wait, joined->thread);
    return true;
}

static bool decode_module_lock(const struct python_sleeper *sleeper)
{
    const struct python_reader *reader = &sleeper->scene->reader;
    if (!sleeper->lock.type || !strstr(sleeper_frame(sleeper)->code->file, "importlib"))
        return false;
    uint64_t self = python_frame_local(reader, sleeper_frame(sleeper), "self");
    const char *module = python_string(reader, python_attribute(reader, self, "name"));
    if (!module || python_attribute(reader, self, "wakeup") != sleeper->lock.object)
        return false;
    wait_restate(sleeper, WAIT_PYTHON_LOCK, self, "import");
    sleeper->wait->resource.name =
        snapshot_format(sleeper->scene->view->snapshot, "the import lock of %s", module);
    wait_set_owner(sleeper->scene, sleeper->wait,
                   python_integer(reader, python_attribute(reader, self, "owner")));
    return true;
}

/* An owner that has just let go and ended must not be taken for one that ended holding the lock. */
static void wait_set_recorded_owner(const struct python_sleeper *sleeper, uint64_t owner_at)
{
    uint64_t ident = python_word(&sleeper->scene->reader, owner_at);
    wait_set_owner(sleeper->scene, sleeper->wait, ident);
    if (sleeper->wait->rule == WAKERS_GONE && view_read_pointer(sleeper->scene->view, owner_at) != ident)
        sleeper->wait->rule = WAKERS_PROCESS;
}

static bool decode_import_lock(const struct python_sleeper *sleeper)
{
    const struct python_layout *layout = sleeper->scene->reader.layout;
    VECTOR_EACH (interpreter, &sleeper->scene->interpreters) {
        uint64_t lock = *interpreter + layout->interpreter.modules + layout->interpreter.import_lock;
        if (layout->interpreter.import_lock && blocker_is_at(sleeper->scene, &sleeper->blocker, lock)) {
            wait_restate(sleeper, WAIT_PYTHON_LOCK, lock, "import");
            sleeper->wait->resource.name = "the global import lock";
            wait_set_recorded_owner(sleeper, lock + WORD);
            return true;
        }
    }
    return false;
}

/* Condition.wait, which events, queues and futures rest on, sleeps on a fresh lock that serves as a signal.
 * multiprocessing builds the same from semaphores. */
static bool sleeper_awaits_signal(const struct python_sleeper *sleeper)
{
    const struct python_frame *frame = sleeper_frame(sleeper);
    if (!sleeper->lock.type || sleeper->lock.type->ownership == OWNER_IF_OURS)
        return true;
    return frame_is_condition_wait(sleeper->scene, frame) &&
           python_frame_local(&sleeper->scene->reader, frame, "waiter") == sleeper->lock.object;
}

/* The lock that Condition.wait sleeps on is private to it: other threads end the wait through the condition.
 */
static uint64_t awaited_object(const struct python_sleeper *sleeper)
{
    const struct python_frame *frame = sleeper_frame(sleeper);
    return frame_is_condition_wait(sleeper->scene, frame)
               ? python_frame_local(&sleeper->scene->reader, frame, "self")
               : sleeper->lock.object;
}

/* The call may be one on a future, or on many, as Executor.map is. */
static void lead_to_workers(const struct python_sleeper *sleeper, uint64_t object)
{
    struct python_scene *scene = sleeper->scene;
    bool needs_all;
    pool_describe_wait(scene, object, sleeper->wait);
    if (sleeper->wait->reach == REACH_UNKNOWN)
        executor_describe_wait(scene, thread_awaited_results(&scene->reader, sleeper->thread, &needs_all),
                               sleeper->wait);
}

static void wait_refine_semlock(const struct python_sleeper *sleeper)
{
    struct semlock semlock = semlock_read(sleeper->scene, sleeper->lock.object);
    sleeper->wait->resource.address = semlock.identity ? semlock.identity : sleeper->wait->resource.address;
    if (semlock.maximum != 1) {
        sleeper->wait->resource.kind = WAIT_SEMAPHORE;
        view_set_name(sleeper->scene->view, sleeper->wait, ATTRIBUTE_OPERATION, "multiprocessing.Semaphore");
    } else if (sleeper->thread->library_frames > 0) { /* a bare acquire() may be waiting for a signal */
        wait_infer_holder(sleeper->scene, sleeper->wait, scene_thread_of(sleeper->scene, semlock.holder));
    }
}

static bool decode_library_call(const struct python_sleeper *sleeper)
{
    const struct library_call *call = sleeper->call;
    if (!call || call->kind == WAIT_UNKNOWN || call->kind == WAIT_CHILD ||
        (call->kind != WAIT_JOIN && !sleeper_awaits_signal(sleeper)))
        return false;
    uint64_t object = call_object(sleeper->scene, sleeper->thread);
    wait_restate(sleeper, call->kind, object, call->detail);
    sleeper->wait->resource.name =
        object_name(sleeper->scene, sleeper->thread, sleeper->thread->library_frames, object);
    if (call->kind == WAIT_FUTURE)
        lead_to_workers(sleeper, object);
    /* The readers of a multiprocessing queue take turns at its pipe, by a lock. A pool's idle workers would
     * only crowd a cycle. */
    if (call->kind == WAIT_QUEUE && !pool_worker_awaits_task(sleeper->thread) &&
        frame_runs(sleeper_frame(sleeper), "/multiprocessing/synchronize.py", "__enter__"))
        wait_refine_semlock(sleeper);
    return true;
}

static bool decode_lock(const struct python_sleeper *sleeper)
{
    const struct python_lock *lock = &sleeper->lock;
    if (!lock->type)
        return false;
    wait_restate(sleeper, lock->type->kind, lock->object, lock->type->operation);
    view_set_flag(sleeper->scene->view, sleeper->wait, ATTRIBUTE_BUFFERED_FILE, !lock->type->operation);
    sleeper->wait->resource.name = sleeper_object_name(sleeper);
    if (lock->type->ownership == OWNER_RECORDED)
        wait_set_recorded_owner(sleeper, lock->owner_at);
    else if (lock->type->ownership == OWNER_IF_OURS)
        wait_refine_semlock(sleeper);
    else if (lock->type->kind == WAIT_PYTHON_LOCK)
        wait_infer_holder(sleeper->scene, sleeper->wait, lock_infer_holder(sleeper->scene, lock->object));
    return true;
}

/* The first to claim the wait wins. */
static bool (*const decoders[])(const struct python_sleeper *) = {
    decode_join, decode_module_lock, decode_import_lock, decode_library_call, decode_lock,
};

/* The main thread runs signal handlers in the midst of these waits, and an alarm's handler is there to end
 * them.
 */
static bool alarm_can_interrupt(const struct python_scene *scene, const struct python_thread *thread)
{
    const struct process *process = scene->view->process;
    return thread->view->thread->tid == process->pid && (process->caught_signals >> (SIGALRM - 1) & 1);
}

void sleeper_describe_futex_wait(struct python_sleeper *sleeper)
{
    lock_find(sleeper->scene, sleeper->thread, &sleeper->blocker, &sleeper->lock);
    for (size_t i = 0; i < ARRAY_LENGTH(decoders); i++) {
        if (decoders[i](sleeper)) {
            sleeper->thread->awaited = awaited_object(sleeper);
            sleeper->wait->timed |= alarm_can_interrupt(sleeper->scene, sleeper->thread);
            return;
        }
    }
}
