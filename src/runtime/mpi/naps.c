#include "runtime/mpi/naps.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtime/abi.h"
#include "runtime/mpi/mpi4py.h"

#define LONGEST_NAP SECOND

enum {
    CALLERS_TRIED = 2 /* the sleep may have a wrapper */
};

/* Any other call that the loop cannot avoid is work, or a test of something else that it waits for. */
static bool reads_clock(const void *context, uint64_t callee)
{
    const struct process_view *view = context;
    struct symbol symbol;
    return address_space_symbol_at(view->space, callee, &symbol) &&
           (strcasestr(symbol.name, "time") || strstr(symbol.name, "clock"));
}

static code_call_vector next_calls(const struct process_view *view, uint64_t from)
{
    return abi_find_next_calls(view->target, view->scratch, from, reads_clock, view);
}

static bool leads_to(const struct process_view *view, uint64_t from, uint64_t return_address)
{
    code_call_vector calls = next_calls(view, from);
    VECTOR_EACH (call, &calls) {
        if (call->return_address == return_address)
            return true;
    }
    return false;
}

/* The poll's arguments are evaluated with the registers of the sleep, which the same loop has preserved. */
static bool try_call(struct mpi_reading *reading, const struct thread_view *thread,
                     const struct machine_frame *caller, const struct code_call *candidate,
                     struct mpi_call *call)
{
    struct symbol callee;
    if (!address_space_symbol_at(reading->view->space, candidate->callee, &callee))
        return false;
    struct call_entry entry = mpi_entry_named(callee.name);
    if (!entry.type || !entry.type->polls || !leads_to(reading->view, candidate->return_address, caller->pc))
        return false;
    struct call_arguments arguments =
        mpi_recover_arguments(reading->view, thread, caller, candidate->return_address);
    *call = mpi_call_blank(entry.type);
    call->caller = caller;
    mpi_call_take_arguments(reading, &arguments, entry.fortran, call);
    return true;
}

static bool find_in_frame(struct mpi_reading *reading, const struct thread_view *thread,
                          const struct machine_frame *caller, struct mpi_call *call)
{
    code_call_vector calls = next_calls(reading->view, caller->pc);
    VECTOR_EACH (candidate, &calls) {
        if (try_call(reading, thread, caller, candidate, call))
            return true;
    }
    return false;
}

static bool find_in_native_code(struct mpi_reading *reading, const struct inquiry *inquiry,
                                const struct thread_view *thread, struct mpi_call *call)
{
    size_t tried = 0;
    VECTOR_EACH (frame, &thread->machine.frames) {
        if (libc_contains(&inquiry->libc, inquiry->target, frame->pc))
            continue;
        if (tried++ == CALLERS_TRIED)
            return false;
        if (find_in_frame(reading, thread, frame, call))
            return true;
    }
    return false;
}

bool nap_find_poll(struct mpi_reading *reading, const struct inquiry *inquiry, size_t thread_index,
                   struct mpi_call *call)
{
    const struct thread_view *thread = &inquiry->threads.items[thread_index];
    const struct wait_edge *wait = &thread->look->wait;
    const struct python_thread *python = inquiry->python ? &inquiry->python->threads[thread_index] : NULL;
    if (wait->resource.kind != WAIT_SLEEP || wait->timeout > LONGEST_NAP || !thread->machine.frames.count)
        return false;
    if (python && python->in_interpreter) {
        *call = mpi_call_blank(mpi4py_poll_in_loop(inquiry->python, python));
        call->caller = thread->machine.frames.items;
    } else if (!find_in_native_code(reading, inquiry, thread, call)) {
        return false;
    }
    /* A sleeper is not paused, so most of its registers are unknown. The world has every communicator's
     * ranks. */
    if (!call->communicator) {
        call->communicator =
            reading->library->find_communicator(reading, reading->library->fortran_world, true);
        call->operands.peer = call->operands.peer == MATCHES_ANY ? MATCHES_ANY : OPERAND_UNKNOWN;
    }
    return call->type;
}
