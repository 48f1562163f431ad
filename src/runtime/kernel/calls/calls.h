/* The system calls that a thread can block in, each with the decoder for its arguments. */
#pragma once

#include "runtime/inquiry.h"

/* It gets a wait with the kind and the timeout of the call's row, and refines it. */
typedef void call_decoder(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait);

/* For a thread that is inside a system call. */
void call_describe(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait);
/* Sees through restart_syscall, which hides the number of a call that a debugger once interrupted. */
long call_number(const struct thread_view *thread);
