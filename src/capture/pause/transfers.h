/* Finds the transfers that /proc/PID/io does not show. It counts a read or write only when that returns, and
 * never counts send, recv, splice, getrandom and their kin.
 *
 * A call to the C library that is under way has its return address on the thread's stack, which can be read
 * without a stop. The stack pointer is unknown, so the addresses of calls that have ended are found too,
 * until they are overwritten. A call through a function pointer, or one made without the C library, is
 * missed.
 */
#pragma once

#include "attach/probe.h"
#include "unwind/unwind.h"

struct stack_transfers {
    bool stack_found;
    bool counted, uncounted;
};

struct stack_transfers stack_transfers_find(const struct target *target, struct address_space *space,
                                            const struct probe *probe);
/* Whether the stack holds the frame of a signal that ended a call which a pause would end too. Only for
 * STOP_HIDES_CALL. */
bool stack_has_interrupted_call(const struct target *target, const struct probe *probe);
