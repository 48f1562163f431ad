#include "analyze/profile/standstill.h"

#include <sys/param.h>

enum {
    STRAY_UNSEEN_PERCENT = 20 /* of a thread's time: with more that has no stack, it may work there */
};

struct last_wait {
    const struct sample *sample; /* or NULL */
    bool hides_work;
};

static struct last_wait find_last_wait(const struct thread_samples *thread)
{
    const struct sample *last = NULL;
    double unseen = 0;
    VECTOR_EACH (each, &thread->samples) {
        const struct sample *sample = *each;
        unseen += sample->occupation == OCCUPATION_UNSEEN ? (double)sample->tally->time : 0;
        if (sample->occupation == OCCUPATION_RANKS &&
            (!last || sample->tally->last_active > last->tally->last_active))
            last = sample;
    }
    return (struct last_wait){last, 100 * unseen > STRAY_UNSEEN_PERCENT * (double)thread->time};
}

static bool is_part_of(const struct sample *sample, struct last_wait wait)
{
    if (!wait.sample)
        return false;
    if (sample->occupation == OCCUPATION_UNSEEN)
        return !wait.hides_work;
    return sample->occupation == OCCUPATION_RANKS && sample->call.name == wait.sample->call.name &&
           sample->place == wait.sample->place;
}

int64_t ranks_standstill(const struct profile_samples *samples)
{
    const struct diagnosis *diagnosis = samples->diagnosis;
    AUTO_ARENA struct arena scratch = {0};
    struct last_wait *waits = ARENA_NEW(&scratch, struct last_wait, diagnosis->threads.count);
    bool some_wait = false;
    for (size_t i = 0; i < diagnosis->threads.count; i++) {
        waits[i] = find_last_wait(&samples->threads[i]);
        some_wait |= waits[i].sample != NULL;
    }
    int64_t last_active = 0, last_moved = 0;
    VECTOR_EACH (sample, &samples->all) {
        last_active = MAX(last_active, sample->tally->last_active);
        bool waits_on = sample->thread &&
                        is_part_of(sample, waits[diagnosis_of_thread(diagnosis, sample->thread)->position]);
        if (!waits_on && sample->relevance == RELEVANCE_COUNTS)
            last_moved = MAX(last_moved, sample->tally->last_active);
    }
    return some_wait ? MIN(last_active - last_moved, diagnosis->snapshot->profile.totals.elapsed) : 0;
}
