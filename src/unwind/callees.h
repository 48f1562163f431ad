/* Where calls lead: past any stub of the linker's, or 0 if the address is computed. */
#pragma once

#include "arch/instruction.h"
#include "attach/target.h"

/* A call into another module goes to a stub, which jumps through a slot that the loader fills. 0 if no stub
 * begins at the address. */
uint64_t stub_slot_at(const struct target *target, uint64_t address);
/* 0 too for an instruction that is no call. */
uint64_t callee_of(const struct target *target, const struct instruction *call, uint64_t return_address);
/* Of the call before this return address. */
uint64_t callee_before(const struct target *target, uint64_t return_address);
