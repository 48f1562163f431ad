/* MPI jobs that go wrong in one way each, and healthy look-alikes. Usage: mpi_waits MODE, on two ranks unless
 * the mode says otherwise. */
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define STEP static __attribute__((noipa)) void
#define WORLD MPI_COMM_WORLD

enum {
    LARGE = 1 << 16, /* doubles: beyond every eager limit */
    HUGE = 1 << 23,
};

static int rank, size;
static double inbox[HUGE], outbox[HUGE];

STEP send_first(void)
{
    MPI_Send(outbox, LARGE, MPI_DOUBLE, 1 - rank, 7, WORLD);
}

STEP receive_first(void)
{
    MPI_Recv(inbox, 4, MPI_DOUBLE, (rank + 1) % size, 9, WORLD, MPI_STATUS_IGNORE);
}

STEP wildcard(void)
{
    MPI_Recv(inbox, 4, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
}

STEP wrong_tag(void)
{
    if (rank == 0)
        MPI_Send(outbox, 4, MPI_DOUBLE, 1, 41, WORLD);
    else
        MPI_Recv(inbox, 4, MPI_DOUBLE, 0, 42, WORLD, MPI_STATUS_IGNORE);
}

/* Three ranks. */
STEP wrong_source(void)
{
    if (rank == 0)
        MPI_Send(outbox, 4, MPI_DOUBLE, 1, 5, WORLD);
    if (rank == 1)
        MPI_Recv(inbox, 4, MPI_DOUBLE, 2, 5, WORLD, MPI_STATUS_IGNORE);
}

/* Its ranks are the world's backwards. */
static MPI_Comm mirror(void)
{
    MPI_Comm communicator;
    MPI_Comm_split(WORLD, 0, -rank, &communicator);
    MPI_Comm_set_name(communicator, "mirror");
    return communicator;
}

STEP wrong_communicator(void)
{
    MPI_Comm backwards = mirror();
    if (rank == 0)
        MPI_Send(outbox, 4, MPI_DOUBLE, 1, 5, WORLD);
    else
        MPI_Recv(inbox, 4, MPI_DOUBLE, 1, 5, backwards, MPI_STATUS_IGNORE);
}

/* More requests than fit the libraries' first blocks, of which only the last two are awaited. */
STEP wait_for(int (*wait)(MPI_Request *))
{
    static MPI_Request requests[200];
    for (int i = 0; rank == 1 && i < 200; i++)
        MPI_Irecv(inbox + i, 1, MPI_DOUBLE, 0, i, WORLD, &requests[i]);
    if (rank == 1)
        wait(requests + 198);
}

static __attribute__((noipa)) int all_of(MPI_Request *requests)
{
    MPI_Status statuses[2];
    return MPI_Waitall(2, requests, statuses) + (requests[0] != MPI_REQUEST_NULL);
}

static __attribute__((noipa)) int any_of(MPI_Request *requests)
{
    int index;
    return MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE) + (requests[0] != MPI_REQUEST_NULL);
}

static __attribute__((noipa)) int first_of(MPI_Request *requests)
{
    return MPI_Wait(requests, MPI_STATUS_IGNORE) + (requests[0] != MPI_REQUEST_NULL);
}

static __attribute__((noipa)) int poll_first_of(MPI_Request *requests)
{
    for (int done = 0; !done;)
        MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    return 0;
}

STEP wait_all(void)
{
    wait_for(all_of);
}
STEP wait_any(void)
{
    wait_for(any_of);
}
STEP wait_one(void)
{
    wait_for(first_of);
}
STEP test_loop(void)
{
    wait_for(poll_first_of);
}

STEP probe(void)
{
    if (rank == 1)
        MPI_Probe(0, 6, WORLD, MPI_STATUS_IGNORE);
}

STEP different_roots(void)
{
    MPI_Bcast(inbox, 4, MPI_DOUBLE, 1 - rank, WORLD);
}

STEP crossed_communicators(void)
{
    MPI_Comm backwards = mirror();
    if (rank == 0)
        MPI_Allreduce(outbox, inbox, 1, MPI_DOUBLE, MPI_SUM, backwards);
    MPI_Allreduce(outbox, inbox, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

STEP early_finalize(void)
{
    if (rank == 0) {
        MPI_Finalize();
        exit(0);
    }
    receive_first();
}

STEP write_alone(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (rank == 1)
        MPI_File_set_size(file, 64);
}

STEP send_first_in_mirror(void)
{
    MPI_Comm backwards = mirror();
    MPI_Send(outbox, LARGE, MPI_DOUBLE, rank, 7, backwards);
}

STEP exchange_alone(void)
{
    if (rank == 1)
        MPI_Sendrecv(outbox, 4, MPI_DOUBLE, 0, 3, inbox, 4, MPI_DOUBLE, 0, 4, WORLD, MPI_STATUS_IGNORE);
}

STEP probe_first(void)
{
    MPI_Probe(1 - rank, 6, WORLD, MPI_STATUS_IGNORE);
}

STEP nonblocking_collective(void)
{
    static MPI_Request request;
    if (rank == 0)
        receive_first();
    MPI_Iallreduce(outbox, inbox, 4, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    first_of(&request);
}

/* A tail call leaves nothing from which to recover the root. */
static __attribute__((noipa, optimize("O2", "optimize-sibling-calls"))) int broadcast_from(int root)
{
    return MPI_Bcast(inbox, 4, MPI_DOUBLE, root, WORLD);
}

STEP hidden_roots(void)
{
    broadcast_from(1 - rank);
}

#if MPI_VERSION >= 4
STEP large_count(void)
{
    MPI_Recv_c(inbox, 4, MPI_DOUBLE, 1 - rank, 9, WORLD, MPI_STATUS_IGNORE);
}
#endif

static MPI_Win open_window(void)
{
    MPI_Win window;
    double *base;
    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, WORLD, &base, &window);
    return window;
}

STEP keep_window_locked(void)
{
    MPI_Win window = open_window();
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
}

STEP keep_file_locked(void)
{
    flock(open("results", O_CREAT | O_WRONLY, 0600), LOCK_EX);
}

STEP nap_for_wrong_tag(void)
{
    if (rank == 0)
        MPI_Send(outbox, 4, MPI_DOUBLE, 1, 41, WORLD);
    for (int arrived = 0; rank == 1 && !arrived; usleep(10000))
        MPI_Iprobe(0, 42, WORLD, &arrived, MPI_STATUS_IGNORE);
}

STEP send_to_self(void)
{
    if (rank == 0)
        MPI_Send(outbox, LARGE, MPI_DOUBLE, 0, 7, WORLD);
}

STEP gather_too_little(void)
{
    MPI_Gatherv(outbox, rank ? 0 : 4, MPI_DOUBLE, inbox, (int[]){4, 4}, (int[]){0, 4}, MPI_DOUBLE, 0, WORLD);
}

/* On three ranks. Rank 2 does all that it should, and finishes. */
STEP forget_a_worker(void)
{
    if (rank == 1)
        MPI_Recv(inbox, 1, MPI_DOUBLE, 0, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Gather(outbox, 1, MPI_DOUBLE, inbox, 1, MPI_DOUBLE, 0, WORLD);
    MPI_Finalize();
}

/* The rest are healthy. */

STEP nap_until_file(void)
{
    for (int arrived = 0; !arrived && access("orders", F_OK) != 0; usleep(10000))
        MPI_Iprobe(1 - rank, 42, WORLD, &arrived, MPI_STATUS_IGNORE);
}

STEP nap_for_late_rank(void)
{
    if (rank == 0)
        sleep(1000);
    for (int arrived = 0; !arrived; usleep(10000))
        MPI_Iprobe(0, 42, WORLD, &arrived, MPI_STATUS_IGNORE);
}

/* A paced job, which asks for orders at each step. */
STEP nap_between_steps(void)
{
    int arrived = 0;
    for (volatile long step = 0; !arrived; step++) {
        MPI_Iprobe(1 - rank, 42, WORLD, &arrived, MPI_STATUS_IGNORE);
        usleep(10000);
    }
}

STEP count_in_window(void)
{
    MPI_Win window = open_window();
    for (long round = 0; round < LONG_MAX; round++) {
        outbox[0] = (double)round;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Accumulate(outbox, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_SUM, window);
        MPI_Win_unlock(0, window);
    }
}

/* More ranks than processors. Nearly all are in the same receive at any time, with nothing changed. */
STEP pass_token(void)
{
    if (rank == 0)
        MPI_Send(outbox, 4, MPI_DOUBLE, size - 1, 9, WORLD);
    for (;;) {
        receive_first();
        MPI_Send(outbox, 4, MPI_DOUBLE, (rank + size - 1) % size, 9, WORLD);
    }
}

STEP swap_huge(void)
{
    for (;;) {
        MPI_Request request;
        MPI_Irecv(inbox, HUGE, MPI_DOUBLE, 1 - rank, 1, WORLD, &request);
        MPI_Send(outbox, HUGE, MPI_DOUBLE, 1 - rank, 1, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* Any number of ranks. Nothing in the caller changes from one round to the next. */
STEP ring(void)
{
    for (;;) {
        MPI_Sendrecv(outbox, 4, MPI_DOUBLE, (rank + 1) % size, 1, inbox, 4, MPI_DOUBLE,
                     (rank + size - 1) % size, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(outbox, inbox, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    }
}

/* Three ranks: 0 and 1 wait for each other, but 2, which computes, could end the wildcard. */
STEP wildcard_with_worker(void)
{
    for (volatile unsigned long sum = 0; rank == 2;)
        sum = sum * 3 + 1;
    if (rank == 0)
        wildcard();
    MPI_Recv(inbox, 4, MPI_DOUBLE, 0, 1, WORLD, MPI_STATUS_IGNORE);
}

static void *compute_then_send(void *unused)
{
    for (volatile unsigned long round = 1; round;)
        round++;
    MPI_Send(outbox, 4, MPI_DOUBLE, 0, 1, WORLD);
    return unused;
}

/* Both main threads receive, but a second thread of rank 1 will send. */
STEP threaded_sender(void)
{
    pthread_t sender;
    if (rank == 1)
        pthread_create(&sender, NULL, compute_then_send, NULL);
    MPI_Recv(inbox, 4, MPI_DOUBLE, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
}

#define MODE(name)                                                                                           \
    {                                                                                                        \
#name, name                                                                                          \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        MODE(send_first),
        MODE(receive_first),
        MODE(wildcard),
        MODE(wrong_tag),
        MODE(wrong_source),
        MODE(wrong_communicator),
        MODE(wait_all),
        MODE(wait_any),
        MODE(wait_one),
        MODE(test_loop),
        MODE(probe),
        MODE(different_roots),
        MODE(crossed_communicators),
        MODE(early_finalize),
        MODE(write_alone),
        MODE(send_first_in_mirror),
        MODE(exchange_alone),
        MODE(probe_first),
        MODE(nonblocking_collective),
        MODE(hidden_roots),
        MODE(keep_window_locked),
        MODE(keep_file_locked),
        MODE(count_in_window),
        MODE(nap_for_wrong_tag),
        MODE(nap_between_steps),
        MODE(nap_until_file),
        MODE(nap_for_late_rank),
        MODE(send_to_self),
        MODE(gather_too_little),
        MODE(forget_a_worker),
        MODE(pass_token),
#if MPI_VERSION >= 4
        MODE(large_count),
#endif
        MODE(swap_huge),
        MODE(ring),
        MODE(threaded_sender),
        MODE(wildcard_with_worker)
    };
    int level = strcmp(argv[1], "threaded_sender") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        puts("READY");
        fflush(stdout);
    }
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    }
    MPI_Barrier(WORLD);
    return MPI_Finalize();
}
