#include "runtime/mpi/naps.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtime/abi.h"
#include "runtime/python/source/blocks.h"

#define LONGEST_NAP SECOND

enum {
    CALLS_BETWEEN = 1, /* such as a clock's */
    CALLERS_TRIED = 2, /* the sleep may have a wrapper */
    LOOP_LINE_LIMIT = 24,
};

static bool leads_to(const struct process_view *view, uint64_t from, uint64_t return_address)
{
    code_call_vector calls = abi_find_next_calls(view->target, view->scratch, from, CALLS_BETWEEN);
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
    const struct process_view *view = reading->view;
    code_call_vector calls = abi_find_next_calls(view->target, view->scratch, caller->pc, CALLS_BETWEEN);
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

/* mpi4py spells each method with a capital for buffers, and without for objects. */
static const struct mpi_call_type *poll_in_statement(const struct process_view *view, const char *statement)
{
    for (size_t i = 0; i < MPI_CALL_COUNT && *statement != '#'; i++) {
        const struct mpi_call_type *type = &mpi_call_types[i];
        if (type->polls &&
            strcasestr(statement, arena_format(view->scratch, ".%s(", type->name + strlen("MPI_"))))
            return type;
    }
    return NULL;
}

static const struct mpi_call_type *poll_in_python_loop(const struct python_scene *scene,
                                                       const struct python_thread *thread)
{
    struct source_block loop;
    const struct mpi_call_type *type = NULL;
    if (!block_find_loop(scene, &thread->stack.frames.items[0], &loop) ||
        loop.end - loop.header > LOOP_LINE_LIMIT)
        return NULL;
    for (size_t line = loop.header; line < loop.end && !type; line++)
        type = poll_in_statement(scene->view, block_statement(&loop, line));
    return type;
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
        *call = mpi_call_blank(poll_in_python_loop(inquiry->python, python));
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
