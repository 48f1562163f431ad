#pragma once

#include "runtime/view.h"

/* Our id for the descendant that the process knows by `inner_pid`, or 0. */
pid_t child_outer_pid(struct process_view *view, pid_t inner_pid);
