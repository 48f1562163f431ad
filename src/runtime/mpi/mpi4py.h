/* mpi4py's methods leave no Python frame, and its library is usually stripped, so they are read from the
 * source of the code that calls them. */
#pragma once

#include "runtime/mpi/calls.h"
#include "runtime/python/scene.h"

/* The poll of the loop that the thread sleeps in. NULL if there is none, or if the loop also does other
 * things. */
const struct mpi_call_type *mpi4py_poll_in_loop(const struct python_scene *scene,
                                                const struct python_thread *thread);
/* "comm.allreduce" or the like, if the thread's line reduces Python objects; otherwise NULL. mpi4py does that
 * with sends and receives on a communicator of its own. */
const char *mpi4py_reduction(const struct python_scene *scene, const struct python_thread *thread);
