/* One look at an interpreter's running event loops and their tasks, shared by the files of this folder. */
#pragma once

#include "runtime/inquiry.h"
#include "runtime/python/asyncio/task_object.h"
#include "runtime/python/scene.h"

enum {
    TASK_LIMIT = 100000
};

struct event_loop {
    uint64_t object;
    struct python_thread *runner;
    struct async_task *top; /* the one that run_until_complete waits for, or NULL */
    uint64_t top_object;    /* its object, where a frame shows that */
    bool is_uvloop;
    bool polls; /* its thread waits for the loop's events */
    bool listens, handles_signals, awaits_itself;
};

struct async_task {
    struct task_object object;
    struct event_loop *loop;
    struct python_thread actor; /* its frames, and the object that it waits for */
    struct thread_view record;
    VECTOR(struct async_task *) children; /* those whose end it waits for */
    uint64_t handled;       /* the exception of the `finally` or `except` block that it awaits in, or 0 */
    uint64_t paused_output; /* the transport of a full pipe of the child that it waits for, or 0 */
    bool runs;    /* its loop's thread is in its code; under nest_asyncio, that can be so for several */
    bool expires; /* a timer will cancel it */
    bool needed;  /* a thread waits for it: its loop's, or another */
    bool traced;  /* it was found to be on the main line */
};

struct task_survey {
    struct python_scene *scene;
    const struct python_reader *reader;
    struct inquiry *inquiry;
    VECTOR(struct event_loop *) loops;
    VECTOR(struct async_task *) tasks;
    struct map *loops_by_object, *tasks_by_object;
    struct map *lock_holders, *calls; /* caches */
};

/* registry.c: candidates for tasks, from the interpreter's own lists. */
object_vector registry_list_tasks(const struct python_scene *scene);

/* loops.c: the loop, or NULL unless some thread runs it. */
struct event_loop *survey_loop(struct task_survey *survey, uint64_t object);
bool loop_is_parked(const struct event_loop *loop);
/* Restates the wait of the loop's thread, once the tasks are known. */
void loop_describe_wait(const struct task_survey *survey, struct event_loop *loop);

/* tasks.c: finds or adds. NULL unless it is a task of a running loop, and is pending or has failed unnoticed.
 */
struct async_task *survey_task(struct task_survey *survey, uint64_t object);

/* waits.c */
void task_describe_wait(struct task_survey *survey, struct async_task *task);
/* names.c */
void survey_name_objects(const struct task_survey *survey);
/* values.c: the operands of the tasks' waits, once their timeouts are known. */
void survey_find_values(const struct task_survey *survey);
/* timeouts.c: marks the waits that a timer will cancel as timed. */
void survey_apply_timeouts(const struct task_survey *survey);
/* Flags a loop whose main line has a task that outlives its timeout. It needs the reach. */
void survey_find_overdue_tasks(const struct task_survey *survey);

/* reach.c: finds who can end the waits of the needed tasks and of those that they wait for, and whether a
 * call that blocks a loop needs that loop. */
void survey_find_reach(struct task_survey *survey);

static inline struct wait_edge *task_wait(const struct async_task *task)
{
    return &task->record.look->wait;
}
