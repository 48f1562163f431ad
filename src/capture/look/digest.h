/* Hashes of a thread's state, by which looks are compared without keeping any of the target's memory.
 *
 * Each needs the task's copied stack. 0 means unknown.
 */
#pragma once

#include "unwind/unwind.h"

/* The stack, with a sleeper's call, or a running thread's general registers but the pc; and what the loop of
 * a running thread, or of a main thread in a sleep, stores. */
uint64_t digest_state(const struct target *target, const struct task *task,
                      const struct machine_stack *machine);
/* The innermost frames of the program itself, while it is inside a library call. */
uint64_t digest_caller(const struct target *target, const struct task *task,
                       const struct machine_stack *machine);
/* Whether the task's digests take more than its registers and copied stack. */
bool digest_reads_target(const struct target *target, const struct task *task);
