/* File locks that a library tries between sleeps, and their holders. */
#include "runtime/kernel/files/file_lock.h"
#include "runtime/kernel/files/polled_file.h"
#include "runtime/python/values/operands.h"
#include "runtime/python/values/values.h"
#include "runtime/python/waits/holders.h"

static bool is_inside_lock(const struct python_scene *scene, const struct python_thread *thread,
                           const char *path)
{
    VECTOR_EACH (frame, &thread->stack.frames) {
        object_vector managers = frame_managers(scene, thread, frame);
        VECTOR_EACH (manager, &managers)
            if (string_equals(operand_of_object(scene, *manager, OPERAND_HELD_FLOCK), path))
                return true;
    }
    return false;
}

static const struct python_thread *find_holder(const struct python_scene *scene, const char *path)
{
    VECTOR_EACH (task, &scene->tasks)
        if (is_inside_lock(scene, *task, path))
            return *task;
    for (size_t i = 0; i < scene->view->thread_count; i++)
        if ((scene->view->thread_count == 1 && scene->tasks.count == 0) ||
            is_inside_lock(scene, &scene->threads[i], path))
            return &scene->threads[i];
    return NULL;
}

/* The kernel names only the process. Within this one, it is the thread or task inside a `with` block of that
 * path. */
static void narrow_to_actor(const struct python_scene *scene, const char *path, struct wait_edge *wait)
{
    struct waker *waker = wait->wakers.items;
    bool is_own = wait->wakers.count == 1 && waker->pid == scene->view->process->pid && !waker->tid;
    const struct python_thread *holder = is_own ? find_holder(scene, path) : NULL;
    if (!holder)
        return;
    waker->tid = holder->view->thread->tid;
    wait->rule = WAKERS_ALL;
}

/* Such a lock's maker keeps the file open. */
static void describe_lock_file(struct inquiry *inquiry, const struct descriptor *file, struct wait_edge *wait)
{
    file_lock_describe(inquiry, file, NULL, wait);
    polled_file_add_openers(inquiry, file, wait);
    view_set_name(inquiry->view, wait, ATTRIBUTE_FILE_LOCK_TYPE, "file");
    view_set_flag(inquiry->view, wait, ATTRIBUTE_NO_HOLDER, file->inode && wait->wakers.count == 0);
    if (wait->wakers.count)
        wait->rule = WAKERS_ALL;
}

static void read_timeout(const struct python_scene *scene, const struct python_thread *thread,
                         struct wait_edge *wait)
{
    int64_t timeout = python_duration(&scene->reader, operand_find(scene, thread, OPERAND_TIMEOUT, 1).object);
    wait->timed = true;
    wait->retried = timeout < 0;
    wait->timeout = wait->retried ? 0 : timeout;
}

void values_find_polled_lock(const struct python_scene *scene, struct inquiry *inquiry,
                             const struct python_thread *thread)
{
    struct wait_edge *wait = &thread->view->look->wait, before = *wait;
    if (before.resource.kind != WAIT_SLEEP && !(before.resource.kind == WAIT_FILE_LOCK && before.retried))
        return;
    struct operand path = operand_find(scene, thread, OPERAND_LOCK_FILE, 1);
    path = path.row ? path : operand_find(scene, thread, OPERAND_FLOCK, 1);
    if (!path.row)
        return;
    struct descriptor file = polled_file_find(inquiry, path.text);
    if (path.row->role == OPERAND_LOCK_FILE)
        describe_lock_file(inquiry, &file, wait);
    else
        file_lock_describe(inquiry, &file, &(struct file_lock){LOCK_OF_FLOCK, true, .last = UINT64_MAX},
                           wait);
    narrow_to_actor(scene, path.text, wait);
    read_timeout(scene, thread, wait);
    /* A loop can have ways out that are not seen, so it takes no part in a proof. */
    wait->inferred = wait->wakers.count > 0;
    wait->call = before.call;
    view_set_name(scene->view, wait, ATTRIBUTE_OPERATION,
                  attributes_name(&before.resource.attributes, ATTRIBUTE_OPERATION));
}
