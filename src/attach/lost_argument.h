/* Gets back the first argument of the call that a paused thread is leaving, where the result has taken its
 * register (aarch64). The call cannot be made again without it, and the kernel does not show its own copy.
 */
#pragma once

#include "attach/target.h"
#include "attach/task.h"

enum {
    SIGNAL_FRAME_REACH = 16 << 10 /* below the stack pointer, with the largest vector registers */
};

/* `asleep` is the thread as it was seen once it had been seized, or NULL. False if the argument is not found,
 * or if the thread may not have come straight from the call. */
bool lost_argument_recover(const struct target *target, const struct task *asleep, struct task *task);
/* Whether it would be found if a pause met this sleeper on its way into the same call. */
bool lost_argument_is_in_code(const struct target *target, const struct task *asleep);
