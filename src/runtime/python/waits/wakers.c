#include "runtime/python/waits/wakers.h"

#include "runtime/kernel/calls/child.h"

void wait_add_actor(const struct python_scene *scene, struct wait_edge *wait, const struct thread *actor)
{
    VECTOR_PUSH(&scene->view->snapshot->arena, &wait->wakers,
                (struct waker){actor->process->pid, actor->tid});
}

/* The C library clears the id when a thread ends, and in the child of a fork; later it frees the descriptor.
 */
static bool thread_is_gone(const struct python_scene *scene, uint64_t ident)
{
    const struct target *target = scene->view->target;
    pid_t tid;
    if (!ident || scene->libc.family == LIBC_NONE)
        return false;
    if (!target_read(target, ident, &tid, sizeof tid)) /* a core file may just lack the page */
        return !target_mapping_at(target, ident);
    return !libc_read_tid(&scene->libc, scene->view, ident, &tid) || tid <= 0;
}

void wait_set_holder(const struct python_scene *scene, struct wait_edge *wait,
                     const struct python_thread *holder)
{
    wait->rule = WAKERS_ALL;
    wait_add_actor(scene, wait, holder->view->thread);
}

void wait_infer_holder(const struct python_scene *scene, struct wait_edge *wait,
                       const struct python_thread *holder)
{
    if (!holder)
        return;
    wait_set_holder(scene, wait, holder);
    wait->inferred = true;
}

void wait_set_owner(const struct python_scene *scene, struct wait_edge *wait, uint64_t ident)
{
    const struct python_thread *holder = scene_thread_of(scene, ident);
    if (holder)
        wait_set_holder(scene, wait, holder);
    else if (thread_is_gone(scene, ident))
        wait->rule = WAKERS_GONE;
}

pid_t popen_outer_pid(const struct python_scene *scene, uint64_t popen)
{
    const struct python_reader *reader = &scene->reader;
    pid_t inner = (pid_t)python_integer(reader, python_attribute(reader, popen, "pid"));
    return inner > 0 ? child_outer_pid(scene->view, inner) : 0;
}

bool wait_add_child(const struct python_scene *scene, struct wait_edge *wait, uint64_t popen)
{
    pid_t pid = popen_outer_pid(scene, popen);
    if (pid)
        VECTOR_PUSH(&scene->view->snapshot->arena, &wait->wakers, (struct waker){pid, 0});
    return pid;
}

bool wait_add_process(const struct python_scene *scene, struct wait_edge *wait, uint64_t process)
{
    return wait_add_child(scene, wait, python_attribute(&scene->reader, process, "_popen"));
}
