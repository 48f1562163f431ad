/* An MPI job in which most ranks behave alike. The last but one is the odd rank. The argument says how:
 *
 *   late       it sleeps, and the others wait in MPI_Allreduce
 *   mismatch   it waits in MPI_Bcast instead
 *   deadlock   it waits in the same MPI_Allreduce for rank 1, which sleeps; two of its side threads deadlock
 *   halves     the upper half sleeps; rank 0 waits for the odd rank, and the rest for rank 0
 *   ring       each rank waits for a message from the next
 *   chain      likewise, but the odd rank sleeps
 *   workers    all wait for a message from rank 0, which waits for one from the odd rank
 *   large      it sleeps, and the others wait in an MPI_Allreduce of 4 MiB
 *   healthy    all work, and meet now and then
 */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "hang.h"

static int rank, size, values[1 << 20];
static pthread_mutex_t locks[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold;

static void *serve(void *unused)
{
    pause();
    return unused;
}

static void *cross_locks(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(first == locks ? locks + 1 : locks);
    return NULL;
}

KEEP_FRAME static void load_input(void)
{
    sleep(3600);
}

KEEP_FRAME static void sum_up(int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

KEEP_FRAME static void await_halo(int peer, int tag)
{
    MPI_Recv(values, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

KEEP_FRAME static void solve(void)
{
    for (volatile double sum = 0;; sum_up(1))
        for (int step = 0; step < 5000000; step++)
            sum += step;
}

static void play(const char *mode, int odd)
{
    bool is_chain = strcmp(mode, "chain") == 0;
    if (strcmp(mode, "healthy") == 0)
        solve();
    else if (strcmp(mode, "ring") == 0 || (is_chain && rank != odd))
        await_halo((rank + 1) % size, rank % 3);
    else if (strcmp(mode, "workers") == 0)
        await_halo(rank ? 0 : odd, 7);
    else if (strcmp(mode, "halves") == 0 && rank < size / 2)
        await_halo(rank ? 0 : odd, 7);
    else if (strcmp(mode, "mismatch") == 0 && rank == odd)
        MPI_Bcast(values, 1, MPI_INT, 0, MPI_COMM_WORLD);
    else if (strcmp(mode, "halves") == 0 || rank == (strcmp(mode, "deadlock") == 0 ? 1 : odd))
        load_input();
    sum_up(strcmp(mode, "large") == 0 ? 1 << 20 : 1);
}

int main(int count, char **arguments)
{
    int provided;
    pthread_t thread;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    pthread_barrier_init(&both_hold, NULL, 2);
    bool deadlocks = rank == size - 2 && strcmp(arguments[1], "deadlock") == 0;
    for (int i = 0; i < 2; i++)
        pthread_create(&thread, NULL, deadlocks ? cross_locks : serve, locks + i);
    MPI_Barrier(MPI_COMM_WORLD);
    announce_ready();
    play(arguments[1], size - 2);
    return MPI_Finalize();
}
