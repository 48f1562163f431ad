#include "analyze/ranks/launchers.h"

#include <string.h>

enum {
    MOST_JOBS = 64
};

struct variable_tally {
    const char *variable;
    size_t ranks;
};

static bool has_more_ranks(const struct variable_tally *a, const struct variable_tally *b)
{
    if (a->ranks != b->ranks)
        return a->ranks > b->ranks;
    return a->variable && (!b->variable || strcmp(a->variable, b->variable) < 0);
}

/* A launcher can be a rank of an outer launcher, as torchrun is under srun. The variable with most values
 * wins. */
static struct variable_tally choose_rank_variable(const struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map *tallies = map_create(&scratch), *seen = map_create(&scratch);
    struct variable_tally best = {0};
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        if ((*process)->rank == NO_RANK || (*process)->outside)
            continue;
        const char *variable = (*process)->rank_variable;
        uint64_t key[] = {(uintptr_t)variable, (*process)->rank};
        void **counted = map_slot(seen, key, sizeof key),
             **count = map_slot(tallies, &variable, sizeof variable);
        if (*counted)
            continue;
        *counted = *count = *count ? *count : ARENA_NEW(&scratch, size_t, 1);
        *(size_t *)*count += 1 + ((*process)->followers ? (*process)->followers->count : 0);
        struct variable_tally tally = {variable, *(size_t *)*count};
        best = has_more_ranks(&tally, &best) ? tally : best;
    }
    return best;
}

static bool has_rank_from(const struct process *process, const char *variable)
{
    return process->rank != NO_RANK && process->rank_variable == variable && !process->outside;
}

void launchers_mark(struct diagnosis *diagnosis)
{
    struct variable_tally chosen = choose_rank_variable(diagnosis);
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        if (!has_rank_from(*process, chosen.variable))
            continue;
        const struct process *above = diagnosis_of_process(diagnosis, *process)->parent;
        /* The last survivor of a job is still a job, when seen from its launcher. */
        bool launched = above && !above->outside && !has_rank_from(above, chosen.variable);
        if (chosen.ranks < 2 && !(launched && (*process)->world_size > 1))
            continue;
        diagnosis_of_process(diagnosis, *process)->ranked = true;
        for (int depth = 0; above && depth < DEEPEST_PROCESS_TREE; depth++) {
            struct process_diagnosis *facts = diagnosis_of_process(diagnosis, above);
            facts->launcher |= !has_rank_from(above, chosen.variable);
            above = facts->parent;
        }
    }
}

const struct process *launcher_of(const struct diagnosis *diagnosis, const struct process *ranked)
{
    const struct process *above = diagnosis_of_process(diagnosis, ranked)->parent;
    for (int depth = 0; above && depth < DEEPEST_PROCESS_TREE; depth++) {
        const struct process_diagnosis *facts = diagnosis_of_process(diagnosis, above);
        if (above->rank != ranked->rank || !facts->ranked)
            break;
        above = facts->parent;
    }
    return above;
}

/* One job may have a launcher on each host, so only a rank number under two launchers shows several jobs. */
const size_t *launchers_split_jobs(struct arena *arena, const struct diagnosis *diagnosis)
{
    size_t count = diagnosis->snapshot->processes.count;
    size_t *jobs = ARENA_NEW(arena, size_t, count);
    struct map *launchers = map_create(arena), *numbers = map_create(arena);
    bool several = false, too_many = false;
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        bool alive = diagnosis_of_process(diagnosis, *process)->ranked && !(*process)->exited;
        const struct process *launcher = alive ? launcher_of(diagnosis, *process) : NULL;
        if (!launcher)
            continue;
        jobs[(*process)->index] = map_number(launchers, &launcher->index, sizeof launcher->index);
        too_many |= jobs[(*process)->index] >= MOST_JOBS;
        void **earlier = map_slot(numbers, &(*process)->rank, sizeof(int));
        several |= *earlier && *earlier != launcher;
        *earlier = (void *)launcher;
    }
    return several && !too_many ? jobs : ARENA_NEW(arena, size_t, count);
}
