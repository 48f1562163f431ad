/* process_pool MODE COUNT: that many forked workers, which all wait alike. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "modes.h"

static int worker_count, tasks[2], orders[2], listener;
static char lock_path[32];
static struct {
    sem_t work;
    pthread_mutex_t lock;
} * shared;

static void start_workers(void (*work)(void))
{
    for (int i = 0; i < worker_count; i++) {
        pid_t child = fork();
        MUST(child >= 0);
        if (child == 0) {
            work();
            _exit(1);
        }
    }
    announce_ready();
}

static void rest(void)
{
    for (;;)
        sleep(1000);
}

KEEP_FRAME static void await_task(void)
{
    char task;
    MUST(read(tasks[0], &task, 1) == 1);
}

static void idle_on_pipe(void)
{
    MUST(pipe(tasks) == 0);
    start_workers(await_task);
    rest();
}

/* Every worker keeps the writing end open, so none sees the end of its input. */
static void never_told_to_end(void)
{
    MUST(pipe(tasks) == 0);
    start_workers(await_task);
    close(tasks[1]);
    wait(NULL);
}

KEEP_FRAME static void await_task_or_order(void)
{
    poll((struct pollfd[]){{tasks[0], POLLIN}, {orders[0], POLLIN}}, 2, -1);
}

static void idle_in_poll(void)
{
    MUST(pipe(tasks) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, orders) == 0);
    start_workers(await_task_or_order);
    rest();
}

KEEP_FRAME static void await_client(void)
{
    accept(listener, NULL, NULL);
}

static void idle_in_accept(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    start_workers(await_client);
    rest();
}

KEEP_FRAME static void await_work(void)
{
    sem_wait(&shared->work);
}

static void idle_on_semaphore(void)
{
    sem_init(&shared->work, 1, 0);
    start_workers(await_work);
    rest();
}

KEEP_FRAME static void await_own_work(void)
{
    sem_t *work = mmap(NULL, sizeof *work, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(work, 1, 0);
    sem_wait(work);
}

static void each_on_its_semaphore(void)
{
    start_workers(await_own_work);
    rest();
}

static void *await_child(void *pid)
{
    waitpid((pid_t)(intptr_t)pid, NULL, 0);
    return NULL;
}

/* Half of the threads wait for their own child, and half for any. */
static void thread_for_each_child(void)
{
    for (int i = 0; i < worker_count; i++) {
        pid_t child = fork();
        if (child == 0)
            rest();
        start_thread_named(NULL, await_child, (void *)(intptr_t)(i % 2 ? child : -1));
    }
    announce_ready();
    rest();
}

KEEP_FRAME static void await_mutex(void)
{
    pthread_mutex_lock(&shared->lock);
}

static void behind_mutex(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&shared->lock, &attributes);
    pthread_mutex_lock(&shared->lock);
    start_workers(await_mutex);
    wait(NULL);
}

KEEP_FRAME static void await_file_lock(void)
{
    flock(open(lock_path, O_RDONLY), LOCK_EX);
}

/* The workers inherit the descriptor that holds the lock. */
static void behind_file_lock(void)
{
    int file = fileno(tmpfile());
    snprintf(lock_path, sizeof lock_path, "/proc/self/fd/%d", file);
    MUST(flock(file, LOCK_EX) == 0);
    start_workers(await_file_lock);
    wait(NULL);
}

static void *take_and_rest(void *lock)
{
    pthread_mutex_lock(lock);
    sem_post(&shared->work);
    rest();
    return NULL;
}

static void *take_and_end(void *lock)
{
    pthread_mutex_lock(lock);
    return NULL;
}

static pthread_mutex_t *create_mutexes(int sharing)
{
    pthread_mutex_t *locks =
        mmap(NULL, worker_count * sizeof *locks, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, sharing);
    for (int i = 0; i < worker_count; i++)
        pthread_mutex_init(&locks[i], &attributes);
    return locks;
}

static void await_each(pthread_mutex_t *locks)
{
    for (int i = 0; i < worker_count; i++)
        start_thread_named(NULL, take_and_end, &locks[i]);
    announce_ready();
}

/* Threads of a child wait for threads of its parent. */
static void each_behind_its_mutex(void)
{
    pthread_mutex_t *locks = create_mutexes(PTHREAD_PROCESS_SHARED);
    sem_init(&shared->work, 0, 0);
    for (int i = 0; i < worker_count; i++) {
        start_thread_named(NULL, take_and_rest, &locks[i]);
        sem_wait(&shared->work);
    }
    if (fork() == 0)
        await_each(locks);
    rest();
}

static void each_behind_a_dead_owner(void)
{
    pthread_mutex_t *locks = create_mutexes(PTHREAD_PROCESS_PRIVATE);
    for (int i = 0; i < worker_count; i++)
        pthread_join(start_thread_named(NULL, take_and_end, &locks[i]), NULL);
    await_each(locks);
    rest();
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        MODE(idle_on_pipe),          MODE(never_told_to_end),        MODE(idle_in_poll),
        MODE(idle_in_accept),        MODE(idle_on_semaphore),        MODE(behind_mutex),
        MODE(behind_file_lock),      MODE(each_on_its_semaphore),    MODE(thread_for_each_child),
        MODE(each_behind_its_mutex), MODE(each_behind_a_dead_owner),
    };
    worker_count = argc > 2 ? atoi(argv[2]) : 2;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return RUN_MODE(modes, argc, argv);
}
