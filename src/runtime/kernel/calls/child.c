/* Waits for child processes: for one, for any, and of a vfork parent for its child's exec. */
#include "runtime/kernel/calls/child.h"

#include <sched.h>
#include <sys/wait.h>

#include "runtime/kernel/calls/decoders.h"
#include "runtime/kernel/descriptor.h"
#include "runtime/kernel/holders/process_set.h"

enum {
    ID_OF_PIDFD = 3 /* P_PIDFD, which older headers lack */
};

static void wait_for_one(const struct inquiry *inquiry, pid_t pid, struct wait_edge *wait)
{
    wait->rule = WAKERS_ALL;
    wait->resource.address = pid;
    inquiry_add_waker(inquiry, wait, pid, 0);
}

static const struct process_set *list_children(struct inquiry *inquiry)
{
    if (inquiry->children)
        return inquiry->children;
    inquiry->children = ARENA_NEW(inquiry->view->scratch, struct process_set, 1);
    id_vector pids = {0};
    if (inquiry->target->live)
        proc_list_children(inquiry->target->pid, inquiry->view->scratch, &pids);
    VECTOR_EACH (pid, &pids)
        process_set_add(inquiry, inquiry->children, *pid);
    return inquiry->children;
}

/* Of a process in another PID namespace. They are read only as far as needed, and each once. */
struct descendants {
    id_vector pids;
    size_t read;
    struct map *by_inner_pid;
};

static void read_descendant(struct arena *arena, struct descendants *family)
{
    pid_t pid = family->pids.items[family->read++];
    struct proc_status status;
    if (!proc_read_status(pid, &status))
        return;
    void **slot = map_slot(family->by_inner_pid, &status.inner_tid, sizeof status.inner_tid);
    if (!*slot)
        *slot = arena_copy(arena, &pid, sizeof pid);
    proc_list_children(pid, arena, &family->pids);
}

pid_t child_outer_pid(struct process_view *view, pid_t inner_pid)
{
    if (!view->target->live || view->threads[0].task.inner_tid == view->threads[0].task.tid)
        return inner_pid;
    struct descendants *family = view->descendants;
    if (!family) {
        family = view->descendants = ARENA_NEW(view->scratch, struct descendants, 1);
        family->by_inner_pid = map_create(view->scratch);
        proc_list_children(view->target->pid, view->scratch, &family->pids);
    }
    const pid_t *pid;
    while (!(pid = map_find(family->by_inner_pid, &inner_pid, sizeof inner_pid)) &&
           family->read < family->pids.count)
        read_descendant(view->scratch, family);
    return pid ? *pid : 0;
}

static void wait_for_inner(const struct inquiry *inquiry, pid_t inner_pid, struct wait_edge *wait)
{
    pid_t pid = child_outer_pid(inquiry->view, inner_pid);
    if (pid)
        wait_for_one(inquiry, pid, wait);
}

/* A wait for a process group gets every child too: a waker too many can hide a deadlock, never invent one. */
static void wait_for_any(struct inquiry *inquiry, uint64_t options, struct wait_edge *wait)
{
    process_set_give(inquiry, list_children(inquiry), wait);
    /* A debugger asks for all, and so also hears of processes that are not its children. */
    wait->rule = wait->wakers.count > 0 && !(options & __WALL) ? WAKERS_ANY : WAKERS_OPEN;
}

void kernel_describe_wait4(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    const uint64_t *arguments = thread->task.call.arguments;
    if ((pid_t)arguments[0] > 0)
        wait_for_inner(inquiry, (pid_t)arguments[0], wait);
    else
        wait_for_any(inquiry, arguments[2], wait);
}

void kernel_describe_waitid(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    const uint64_t *arguments = thread->task.call.arguments;
    int type = (int)arguments[0], id = (int)arguments[1];
    pid_t pid = type == ID_OF_PIDFD ? (pid_t)proc_number(descriptor_get(inquiry, id)->info, "Pid", 10) : 0;
    if (pid > 0)
        wait_for_one(inquiry, pid, wait);
    else if (type == P_PID)
        wait_for_inner(inquiry, id, wait);
    else
        wait_for_any(inquiry, arguments[3], wait);
}

/* The call is clone3, clone, or vfork itself. */
static bool asks_for_vfork(const struct inquiry *inquiry, const struct system_call *call)
{
    if (call->number == SYS_clone3)
        return view_read_pointer(inquiry->view, call->arguments[0]) & CLONE_VFORK;
    return call->number != SYS_clone || call->arguments[0] & CLONE_VFORK;
}

static bool waits_in_vfork(const struct inquiry *inquiry, const struct thread_view *thread)
{
    const char *channel = thread->look->kernel_function;
    if (!channel || !*channel)
        return asks_for_vfork(inquiry, &thread->task.call);
    return string_equals(channel, "kernel_clone") || string_matches_glob(channel, "*fork*");
}

void kernel_describe_clone(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    id_vector children = {0};
    if (waits_in_vfork(inquiry, thread))
        proc_list_children_of_thread(inquiry->target->pid, thread->task.tid, inquiry->view->scratch,
                                     &children);
    pid_t youngest = children.count ? VECTOR_LAST(&children) : 0;
    struct proc_stat stat;
    if (!proc_read_stat(youngest, &stat) || !(stat.flags & TASK_FORKED_WITHOUT_EXEC))
        return;
    wait->resource.kind = WAIT_CHILD;
    view_set_flag(inquiry->view, wait, ATTRIBUTE_VFORK, true);
    wait_for_one(inquiry, youngest, wait);
}
