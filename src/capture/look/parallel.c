#include "capture/look/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    HELPER_LIMIT = 3,
    /* Less does not repay starting a helper. */
    STEPS_PER_HELPER = 128,
    THREADS_FOR_AN_OFFER = 512,
    CHUNK_SIZE = 8,
};

/* Its last user frees it, which may be a helper that came too late for any step. */
struct parallel_work {
    size_t count;
    parallel_step *step;
    void *context;
    _Atomic size_t next, done, users;
    sem_t all_done;
};

static void take_steps(struct parallel_work *work)
{
    for (size_t first; (first = atomic_fetch_add(&work->next, CHUNK_SIZE)) < work->count;) {
        size_t size = MIN(CHUNK_SIZE, work->count - first);
        for (size_t index = first; index < first + size; index++)
            work->step(work->context, index);
        if (atomic_fetch_add(&work->done, size) + size == work->count)
            sem_post(&work->all_done);
    }
}

static void leave(struct parallel_work *work)
{
    if (atomic_fetch_sub(&work->users, 1) == 1)
        free(work);
}

static void *help(void *work)
{
    take_steps(work);
    leave(work);
    return NULL;
}

/* It takes no signals: it may outlive the work, and a fatal one must wait until a later pause is undone. */
static void start_helper(struct parallel_work *work, const pthread_attr_t *attributes)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t helper;
    work->users++;
    if (pthread_create(&helper, attributes, help, work) != 0)
        work->users--;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Where no processor is idle, as under a job that spins, the kernel would often start them on our own. */
static void start_helpers(struct parallel_work *work, size_t wanted)
{
    cpu_set_t others;
    if (wanted == 0 || sched_getaffinity(0, sizeof others, &others) != 0)
        return;
    wanted = MIN(wanted, (size_t)CPU_COUNT(&others) - 1);
    CPU_CLR(MAX(sched_getcpu(), 0), &others);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    while (wanted-- > 0)
        start_helper(work, &attributes);
    pthread_attr_destroy(&attributes);
}

static struct parallel_work *begin(size_t count, parallel_step *step, void *context, size_t helpers)
{
    struct parallel_work *work = memory_allocate(sizeof *work);
    *work = (struct parallel_work){count, step, context, .users = 1};
    sem_init(&work->all_done, 0, count == 0);
    start_helpers(work, helpers);
    return work;
}

struct parallel_work *parallel_offer(size_t thread_count, parallel_step *step, void *context)
{
    return begin(1, step, context, thread_count >= THREADS_FOR_AN_OFFER);
}

struct parallel_work *parallel_begin(size_t count, parallel_step *step, void *context)
{
    return begin(count, step, context, MIN(count / STEPS_PER_HELPER, HELPER_LIMIT));
}

void parallel_finish(struct parallel_work *work)
{
    take_steps(work);
    while (sem_wait(&work->all_done) != 0)
        continue;
    leave(work);
}

void parallel_for(size_t count, parallel_step *step, void *context)
{
    parallel_finish(parallel_begin(count, step, context));
}
