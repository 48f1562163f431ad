#include "runtime/python/task_record.h"

enum {
    OBJECT_ALIGNMENT = 16
};

static bool id_is_taken(const struct process_view *view, pid_t id, enum thread_kind kind)
{
    const struct thread *task = snapshot_find_thread(view->snapshot, view->process, id);
    return task && (task->kind != kind || thread_look(task)->time == view->look->time);
}

struct thread_view task_record_add(const struct python_scene *scene, enum thread_kind kind, uint64_t object,
                                   const char *name)
{
    const struct process_view *view = scene->view;
    uint64_t number = object / OBJECT_ALIGNMENT;
    while (id_is_taken(view, FIRST_TASK_ID + (pid_t)(number % FIRST_TASK_ID), kind))
        number++;
    struct thread *task =
        snapshot_task(view->snapshot, view->process, FIRST_TASK_ID + (pid_t)(number % FIRST_TASK_ID), kind);
    task->python_name = snapshot_string(view->snapshot, name);
    if (!task->looks.capacity) { /* a vector's first step would be many times this size */
        task->looks.items = ARENA_NEW(&view->snapshot->arena, struct look, 1);
        task->looks.capacity = 1;
    }
    struct look *look = snapshot_look(view->snapshot, task, view->look->time);
    look->state = 'S';
    look->held_still = !view->target->live;
    return (struct thread_view){.thread = task, .look = look};
}

const struct stack *task_record_stack(const struct python_scene *scene, const struct python_stack *stack)
{
    struct snapshot *snapshot = scene->view->snapshot;
    frame_vector frames = {0};
    VECTOR_EACH (source, &stack->frames) {
        const uint64_t key[] = {(uintptr_t)source->code, source->offset};
        const struct frame **known = (const struct frame **)map_slot(scene->task_frames, key, sizeof key);
        if (!*known)
            *known = scene_frame(scene, source->code, source->offset);
        VECTOR_PUSH(scene->view->scratch, &frames, *known);
    }
    return snapshot_stack(snapshot, frames.items, frames.count, !stack->cut);
}

void tasks_confirm(const struct process_view *view)
{
    VECTOR_EACH (task, &view->process->tasks) {
        const struct waker *worker = thread_look(*task)->wait.wakers.items;
        pid_t tid = (*task)->runner || !worker ? (*task)->runner : worker->tid;
        const struct thread *runner = snapshot_find_thread(view->snapshot, view->process, tid);
        if (runner && thread_is_present(*task))
            VECTOR_LAST(&(*task)->looks).held_still = thread_look(runner)->held_still;
    }
}
