/* A loop that sleeps between its calls of MPI_Test or MPI_Iprobe is nearly always caught in the sleep, so the
 * call is found in the code around that. Nothing shows that the loop has no other way out. */
#pragma once

#include "runtime/inquiry.h"
#include "runtime/mpi/calls.h"

/* False unless the thread sleeps briefly beside such a call. */
bool nap_find_poll(struct mpi_reading *reading, const struct inquiry *inquiry, size_t thread_index,
                   struct mpi_call *call);
