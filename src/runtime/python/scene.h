/* One look at an interpreter: its thread states, matched to the process's threads, with their frames. */
#pragma once

#include "runtime/libc/libc.h"
#include "runtime/python/interpreter/frames.h"
#include "runtime/python/interpreter/locate.h"

/* A thread of the process, whether or not Python knows it, or an asyncio task. */
struct python_thread {
    struct thread_view *view;
    uint64_t state; /* its innermost thread state, or 0 */
    struct python_stack stack;
    /* Nothing but the interpreter and the C library lies inside its innermost Python frame. */
    bool in_interpreter;
    uint64_t awaited; /* the object that another thread needs to end its wait, or 0 */
    size_t
        library_frames; /* how many of its innermost frames only carry out a wait of the standard library */
};

struct python_state {
    uint64_t address;
    uint64_t ident;               /* threading.get_ident() */
    uint64_t exit_lock;           /* what Thread.join waits for, before 3.13 */
    struct python_thread *thread; /* NULL if that thread is not in sight */
};

struct python_scene {
    struct process_view *view;
    const struct interpreter *interpreter;
    struct libc libc;
    struct python_reader reader;
    object_vector interpreters; /* the main one last */
    VECTOR(struct python_state) states;
    struct map *states_by_ident;
    struct python_thread *threads;              /* in the view's order */
    VECTOR(const struct python_thread *) tasks; /* the pending ones, once they have been surveyed */
    /* What the files beside this one have found out, and would need again for the next thread. */
    struct map *object_names, *lock_holders, *sources, *used_names, *task_frames, *executors;
    struct work_survey *work;
};

void scene_read(struct python_scene *scene, struct process_view *view, const struct interpreter *interpreter);
/* Gives threads the names that the threading module knows them by. */
void scene_name_threads(const struct python_scene *scene);

/* An entry of sys.modules, or 0. */
uint64_t interpreter_module(const struct python_reader *reader, uint64_t interpreter, const char *name);
/* The same in the main interpreter. */
uint64_t scene_module(const struct python_scene *scene, const char *name);

const struct python_state *scene_state_of(const struct python_scene *scene, uint64_t ident);
struct python_thread *scene_thread_of(const struct python_scene *scene, uint64_t ident);

/* The thread that runs a threading.Thread, or NULL if that has not started or has ended. */
struct python_thread *scene_thread_running(const struct python_scene *scene, uint64_t object);
bool thread_object_has_ended(const struct python_scene *scene, uint64_t object);

/* The snapshot's frame for that instruction. */
const struct frame *scene_frame(const struct python_scene *scene, const struct python_code *code,
                                int64_t offset);
/* The address that the thread sleeps on, or 0. */
uint64_t thread_futex(const struct python_thread *thread);
