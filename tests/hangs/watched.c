/* Jobs for the watchdog, healthy and hung: watched MODE [NUMBER]. The healthy ones exit with status 7. */
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "hang.h"

static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int flag;
static volatile double sum;

static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

KEEP_FRAME static void compute(long rounds)
{
    double x = sum;
    for (long i = 0; i < rounds; i++)
        x += 1.0 / (double)(i + 1);
    sum = x;
}

static void crunch(long duration)
{
    for (long end = milliseconds() + duration; milliseconds() < end;)
        compute(5000000);
}

static void work_in_bursts(long duration)
{
    for (long end = milliseconds() + duration; milliseconds() < end; usleep(100000))
        compute(5000000);
}

static void work_in_children(long duration)
{
    for (long end = milliseconds() + duration; milliseconds() < end; usleep(100000)) {
        if (fork() == 0) {
            compute(5000000);
            _exit(0);
        }
        wait(NULL);
    }
}

KEEP_FRAME static void lock_twice(long after)
{
    work_in_bursts(after);
    pthread_mutex_lock(&tally_lock);
    pthread_mutex_lock(&tally_lock);
}

KEEP_FRAME static void spin_on_flag(long after)
{
    crunch(after);
    while (!flag)
        continue;
}

KEEP_FRAME static void *await_input(void *unused)
{
    sleep_for_ever();
    return unused;
}

static void *beat(void *unused)
{
    while (!flag)
        usleep(50000);
    return unused;
}

static void sleep_with_heartbeat(long after)
{
    start_thread_named("ticker", beat, NULL);
    work_in_bursts(after);
    await_input(NULL);
}

static void sleep_in_crowd(long threads)
{
    for (long i = 1; i < threads; i++)
        start_thread_named("worker", await_input, NULL);
    await_input(NULL);
}

static void be_rank(long stuck_rank)
{
    if (atol(getenv("SLURM_PROCID")) == stuck_rank)
        lock_twice(0);
    await_input(NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long);
    } modes[] = {
        {"crunch", crunch},        {"bursts", work_in_bursts}, {"children", work_in_children},
        {"deadlock", lock_twice},  {"spin", spin_on_flag},     {"heartbeat", sleep_with_heartbeat},
        {"crowd", sleep_in_crowd}, {"rank", be_rank},
    };
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            announce_ready();
            modes[i].run(argc > 2 ? atol(argv[2]) : 0);
            return 7;
        }
    }
    return 2;
}
