/* What the decoders read of a target by the processor's conventions: signal frames, and a few shapes of code.
 *
 * Code is read without following its branches, so what is found in it is evidence and not proof.
 */
#pragma once

#include "arch/abi.h"
#include "runtime/view.h"

/* What the kernel saved when it entered a signal handler. */
struct signal_context {
    uint64_t blocked_before; /* bit N-1 for signal N */
    int raised;              /* the signal that the interrupted code had just sent to itself, or 0 */
    int fault;               /* the signal that the processor's fault stands for, or 0 */
    int recorded;            /* from the siginfo, which is stale unless the handler has SA_SIGINFO; or 0 */
};

bool abi_read_signal_context(const struct process_view *view, const struct thread_view *thread,
                             uint64_t address, struct signal_context *context);

/* Whether the call that returns to this pc was made by syscall(2), and so not on libc's own behalf. */
bool abi_is_generic_call(const struct target *target, uint64_t pc);
/* Whether the pc is in the loop of glibc's pthread_spin_lock. */
bool abi_is_in_spin_lock(const struct target *target, uint64_t pc);

/* The offset from the thread pointer of the thread-local variable that this function begins by using, in the
 * initial-exec model; or 0. */
int64_t abi_storage_offset_used_by(const struct target *target, uint64_t function);

/* For code with no symbol: a little before the pc, and after the last return that ends a function. */
uint64_t abi_guess_function_start(const struct target *target, uint64_t pc);

struct code_call {
    uint64_t return_address;
    uint64_t callee;   /* past any jump stub */
    uint64_t argument; /* the first one, if it is plainly a fixed address; otherwise 0 */
};

typedef VECTOR(struct code_call) code_call_vector;

/* The direct calls in a short range of code, in address order. */
code_call_vector abi_find_calls(const struct target *target, struct arena *arena, uint64_t start,
                                uint64_t end);
/* The direct calls that can come next from this address, with no others before them than those that `passes`
 * accepts. This one does follow branches, for a few hundred instructions. */
code_call_vector abi_find_next_calls(const struct target *target, struct arena *arena, uint64_t start,
                                     bool (*passes)(const void *context, uint64_t callee),
                                     const void *context);
