/* Which MPI call a thread is in, and with what operands: from the agent's record, or from the caller's frame.
 */
#pragma once

#include "arch/arguments.h"
#include "runtime/mpi/call_table.h"
#include "runtime/mpi/library.h"

struct mpi_call_type {
    const char *name; /* "MPI_Recv" */
    enum mpi_call_kind kind;
    bool polls;
    const char *arguments;
};

extern const struct mpi_call_type mpi_call_types[MPI_CALL_COUNT];

struct mpi_operands {
    int peer, tag, count;
    int64_t size;
};

/* What is not known is NULL, 0 or OPERAND_UNKNOWN. Ranks are the communicator's. */
struct mpi_call {
    const struct mpi_call_type *type;
    const struct machine_frame *caller; /* the first frame outside the library */
    struct communicator *communicator;
    struct mpi_operands operands;
    struct mpi_operands sending_half; /* of an exchange */
    int root;
    uint64_t requests;
    bool fortran_requests;
    bool recorded; /* by the agent, so nothing is inferred */
    uint64_t sequence;
    uint64_t calls_made; /* by its thread, apart from polls, as the agent counts them */
};

/* A function through which a call enters the library. */
struct call_entry {
    const struct mpi_call_type *type; /* NULL for any other function */
    bool fortran;
};

struct call_entry mpi_entry_named(const char *function);
/* Of the call that returns to that address in the caller's frame. */
struct call_arguments mpi_recover_arguments(const struct process_view *view, const struct thread_view *thread,
                                            const struct machine_frame *caller, uint64_t return_address);
/* False unless the thread is in a call that waits. */
bool mpi_call_find(struct mpi_reading *reading, const struct thread_view *thread, struct mpi_call *call);
/* Fills in the operands that the call lacks, unless one of the arguments makes no sense. */
void mpi_call_take_arguments(struct mpi_reading *reading, const struct call_arguments *arguments,
                             bool fortran, struct mpi_call *call);
struct mpi_call mpi_call_blank(const struct mpi_call_type *type);
