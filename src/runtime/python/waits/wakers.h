/* Names who can end a wait: a thread or task of this process, or a child. */
#pragma once

#include "runtime/python/scene.h"

void wait_add_actor(const struct python_scene *scene, struct wait_edge *wait, const struct thread *actor);
/* Adds the process that a multiprocessing.Process stands for. False if it is not running. */
bool wait_add_process(const struct python_scene *scene, struct wait_edge *wait, uint64_t process);
/* The same for the Popen of multiprocessing or of subprocess. */
bool wait_add_child(const struct python_scene *scene, struct wait_edge *wait, uint64_t popen);
/* Our id for the child that such a Popen stands for, or 0. */
pid_t popen_outer_pid(const struct python_scene *scene, uint64_t popen);

/* Makes the holder the wait's one waker. */
void wait_set_holder(const struct python_scene *scene, struct wait_edge *wait,
                     const struct python_thread *holder);
/* The same as a guess, or nothing for NULL. */
void wait_infer_holder(const struct python_scene *scene, struct wait_edge *wait,
                       const struct python_thread *holder);
/* The same for an owner known by its ident, which may have ended or stayed in the parent of a fork. */
void wait_set_owner(const struct python_scene *scene, struct wait_edge *wait, uint64_t ident);
