/* An MPI job that goes on for ever. Every rank assembles; with "uneven", rank 0 then factorises too.
 * With "halting FILE", once that exists, they give it a size and wait for a message that never comes. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile double sink;

#define WORK(steps)                                                                                          \
    for (long step = 0; step < (steps); step++)                                                              \
    sink = sink * 0.5 + 1

__attribute__((noipa)) static void assemble(long steps)
{
    WORK(steps);
}

__attribute__((noipa)) static void factorise(long steps)
{
    WORK(steps);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int uneven = strcmp(argv[1], "uneven") == 0;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        puts("READY");
        fflush(stdout);
    }
    for (;;) {
        assemble(uneven || argc > 2 ? 1000000 : 10000000);
        if (uneven && rank == 0)
            factorise(20000000);
        if (argc > 2 && truncate(argv[2], 1) == 0)
            MPI_Recv(&uneven, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}
