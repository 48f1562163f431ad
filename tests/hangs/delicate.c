/* delicate MODE: programs that notice a careless debugger. Each prints HARMED and exits when it does.
 *
 *   asleep     a thread in each call that a ptrace stop disturbs, and one that missed its wake-up
 *   restarts   a thread in each call that the kernel restarts after a stop
 *   flipping   threads that keep going from work into calls that a stop would fail with EINTR
 *   raw        the same through syscall(2)
 *   signals    a thread that keeps queueing signals for itself, and counts them
 *   ticking    threads whose waits a timer's signal keeps ending
 *   bulk       reads /dev/zero in blocks so large that it hardly leaves the kernel
 *   batches    computes for a moment between reads that take far longer
 *   device, random, send, receive, splice, copy
 *              one large transfer after another, of which /proc counts only the first kind
 *   yield, try_poll, read_poll, compute
 *              their look-alikes, which never sleep either and move no bytes
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "hang.h"

typedef void action(void);

static char megabyte[1 << 20];
static int missed_word;
static _Thread_local atomic_int signals_seen;

static void harmed(void)
{
    char name[16];
    int cause = errno;
    pthread_getname_np(pthread_self(), name, sizeof name);
    dprintf(STDOUT_FILENO, "HARMED %s: %s\n", name, strerror(cause));
    _exit(1);
}

static int pipe_end(int end)
{
    int ends[2];
    return pipe(ends) == 0 ? ends[end] : -1;
}

static int timed_socket(int option, struct timeval timeout, int *peer)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, option, &timeout, sizeof timeout);
    if (peer)
        *peer = ends[1];
    return ends[0];
}

static int await_signal(struct timespec timeout)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    return sigtimedwait(&wanted, NULL, &timeout);
}

static void in_epoll(void)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
}

static void in_signal_wait(void)
{
    await_signal((struct timespec){.tv_sec = 9999});
}

static void in_timed_recv(void)
{
    recv(timed_socket(SO_RCVTIMEO, (struct timeval){.tv_sec = 9999}, NULL), megabyte, 1, 0);
}

static void in_half_write(void)
{
    int end = pipe_end(1);
    fcntl(end, F_SETPIPE_SZ, getpagesize()); /* its usual 16 pages can be a megabyte */
    (void)!write(end, megabyte, sizeof megabyte);
}

static void in_half_recv(void)
{
    int peer, own = timed_socket(SO_RCVTIMEO, (struct timeval){0}, &peer);
    send(peer, "x", 1, 0);
    recv(own, megabyte, 2, MSG_WAITALL);
}

static void in_missed_wake(void)
{
    syscall(SYS_futex, &missed_word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void in_pipe_read(void)
{
    (void)!read(pipe_end(0), megabyte, 1);
}

static void in_poll(void)
{
    poll(NULL, 0, -1);
}

static void in_select(void)
{
    select(0, NULL, NULL, NULL, NULL);
}

static void in_mutex(void)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct timespec far = {.tv_sec = time(NULL) + 9999};
    pthread_mutex_lock(&lock);
    pthread_mutex_timedlock(&lock, &far);
}

KEEP_FRAME static void work(void)
{
    for (volatile int i = 0; i < 2000; i++)
        continue;
}

static void flip_epoll(void)
{
    for (int set = epoll_create1(0); epoll_wait(set, &(struct epoll_event){0}, 1, 1) == 0;)
        for (int i = 0; i < 500; i++)
            work();
}

/* With so short a timeout it is nearly always in the call, and yet seen running. */
static void flip_signal(void)
{
    while (await_signal((struct timespec){.tv_nsec = 1}) < 0 && errno == EAGAIN)
        work();
}

/* Here no instruction before the call shows its first argument. */
static void flip_raw(void)
{
    int set = epoll_create1(0);
    while (syscall(SYS_epoll_pwait, set, &(struct epoll_event){0}, 1, 2, NULL, 0) == 0)
        for (int i = 0; i < 500; i++)
            work();
}

static void in_bulk_read(void)
{
    size_t size = 64 << 20;
    char *block = malloc(size);
    for (int zero = open("/dev/zero", O_RDONLY); read(zero, block, size) == (ssize_t)size;)
        continue;
}

static long cpu_milliseconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static void in_batches(void)
{
    enum {
        PARTS = 40
    };
    struct iovec parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = (struct iovec){megabyte, sizeof megabyte};
    for (int device = open("/dev/urandom", O_RDONLY); readv(device, parts, PARTS) == PARTS * sizeof megabyte;)
        for (long end = cpu_milliseconds() + 9; cpu_milliseconds() < end;)
            for (int i = 0; i < 100; i++)
                work();
}

static void in_device(void)
{
    for (int device = open("/dev/urandom", O_RDONLY);
         read(device, megabyte, sizeof megabyte) == sizeof megabyte;)
        work();
}

static void in_random(void)
{
    while (getrandom(megabyte, 16 << 10, 0) == 16 << 10)
        work();
}

static void *drain(void *end)
{
    static char sink[1 << 20];
    for (;;)
        recv((int)(intptr_t)end, sink, sizeof sink, MSG_DONTWAIT);
    return NULL;
}

static void in_send(void)
{
    int peer, own = timed_socket(SO_SNDTIMEO, (struct timeval){0}, &peer);
    start_thread_named("drain", drain, (void *)(intptr_t)peer);
    while (send(own, megabyte, sizeof megabyte, 0) == sizeof megabyte)
        work();
}

static void *feed(void *end)
{
    for (;;)
        send((int)(intptr_t)end, megabyte, 4096, MSG_DONTWAIT);
    return NULL;
}

static void in_receive(void)
{
    int peer, own = timed_socket(SO_RCVTIMEO, (struct timeval){0}, &peer);
    start_thread_named("feed", feed, (void *)(intptr_t)peer);
    while (recv(own, megabyte, sizeof megabyte, MSG_WAITALL) == sizeof megabyte)
        work();
}

static void in_splice(void)
{
    enum {
        PIPE_SIZE = 64 << 10
    };
    int ends[2], file = memfd_create("source", 0), sink = open("/dev/null", O_WRONLY);
    if (pipe(ends) != 0 || write(file, megabyte, PIPE_SIZE) != PIPE_SIZE)
        return;
    while (splice(file, &(loff_t){0}, ends[1], NULL, PIPE_SIZE, 0) == PIPE_SIZE &&
           splice(ends[0], NULL, sink, NULL, PIPE_SIZE, 0) == PIPE_SIZE)
        continue;
}

KEEP_FRAME static void copy_for_ever(int from, int to, ssize_t size)
{
    while (sendfile(to, from, &(off_t){0}, size) == size)
        continue;
}

static void in_copy(void)
{
    int file = memfd_create("source", 0);
    if (ftruncate(file, 1 << 30) == 0)
        copy_for_ever(file, open("/dev/null", O_WRONLY), 1 << 30);
}

static void in_yield(void)
{
    while (sched_yield() == 0)
        continue;
}

static void in_try_poll(void)
{
    for (struct pollfd never = {pipe_end(0), POLLIN}; poll(&never, 1, 0) == 0;)
        continue;
}

static void in_read_poll(void)
{
    int empty = pipe_end(0);
    for (fcntl(empty, F_SETFL, O_NONBLOCK); read(empty, megabyte, 1) < 0 && errno == EAGAIN;)
        continue;
}

static void in_compute(void)
{
    for (;;)
        work();
}

static void count_signal(int number)
{
    signals_seen += number == SIGRTMIN;
}

static void in_counting(void)
{
    signal(SIGRTMIN, count_signal);
    do
        signals_seen = 0;
    while (raise(SIGRTMIN) == 0 && signals_seen == 1);
}

static void start_ticks(void)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN, ._sigev_un._tid = gettid()};
    timer_t timer;
    signal(SIGRTMIN, count_signal);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 4000000}, {0, 4000000}}, NULL);
}

/* A pause can land where a handler returns into the end of the call, which must then keep its EINTR. */
static void in_ticking(void)
{
    start_ticks();
    int set = epoll_create1(0);
    do
        signals_seen = 0;
    while (epoll_wait(set, &(struct epoll_event){0}, 1, -1) < 0 && errno == EINTR && signals_seen > 0);
}

static void block_ticks(void)
{
    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &ticks, NULL);
}

/* The signal is let in only during the call, so each one must end exactly one call. */
static void await_each_tick(void)
{
    sigset_t none;
    sigemptyset(&none);
    int set = epoll_create1(0);
    do
        signals_seen = 0;
    while (epoll_pwait(set, &(struct epoll_event){0}, 1, -1, &none) < 0 && errno == EINTR &&
           signals_seen == 1);
}

static void in_masked_ticking(void)
{
    block_ticks();
    start_ticks();
    await_each_tick();
}

/* It sleeps above an old signal frame, which holds the very registers that a pause leaves. */
static void in_after_signal(void)
{
    signal(SIGRTMIN, count_signal);
    block_ticks();
    for (int i = 0; i < 3; i++)
        raise(SIGRTMIN);
    await_each_tick();
}

static const struct {
    const char *mode, *name;
    action *act;
} threads[] = {
    {"asleep", "epoll", in_epoll},
    {"asleep", "signal_wait", in_signal_wait},
    {"asleep", "timed_recv", in_timed_recv},
    {"asleep", "after_signal", in_after_signal},
    {"asleep", "half_write", in_half_write},
    {"asleep", "half_recv", in_half_recv},
    {"asleep", "missed_wake", in_missed_wake},
    {"restarts", "pipe_read", in_pipe_read},
    {"restarts", "poll", in_poll},
    {"restarts", "select", in_select},
    {"restarts", "mutex", in_mutex},
    {"flipping", "flip_epoll", flip_epoll},
    {"flipping", "flip_signal", flip_signal},
    {"raw", "flip_raw", flip_raw},
    {"signals", "counting", in_counting},
    {"ticking", "ticking", in_ticking},
    {"ticking", "masked_ticking", in_masked_ticking},
    {"bulk", "bulk_read", in_bulk_read},
    {"batches", "batches", in_batches},
    {"device", "device", in_device},
    {"random", "random", in_random},
    {"send", "send", in_send},
    {"receive", "receive", in_receive},
    {"splice", "splice", in_splice},
    {"copy", "copy", in_copy},
    {"yield", "yield", in_yield},
    {"try_poll", "try_poll", in_try_poll},
    {"read_poll", "read_poll", in_read_poll},
    {"compute", "compute", in_compute},
};

static void *perform(void *act)
{
    ((action *)act)();
    harmed();
    return NULL;
}

/* Changes the word once its waiter is in the kernel's queue, which a requeue onto itself reveals. */
static void miss_wake_up(void)
{
    while (syscall(SYS_futex, &missed_word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1L, &missed_word, 0) < 1)
        usleep(1000);
    missed_word = 1;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof threads / sizeof *threads; i++)
        if (strcmp(threads[i].mode, argv[1]) == 0)
            start_thread_named(threads[i].name, perform, threads[i].act);
    if (argc == 2 && strcmp(argv[1], "asleep") == 0)
        miss_wake_up();
    announce_ready();
    sleep_for_ever();
}
