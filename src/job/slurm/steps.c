#include "job/slurm/steps.h"

#include "job/slurm/gather.h"
#include "job/slurm/node.h"

bool process_launches_step(const struct process *process)
{
    return !process->exited && !process->outside && string_equals(process->command, "srun");
}

static id_vector list_sruns(struct arena *arena, const struct snapshot *snapshot)
{
    id_vector pids = {0};
    VECTOR_EACH (process, &snapshot->processes)
        if (process_launches_step(*process))
            VECTOR_PUSH(arena, &pids, (*process)->pid);
    return pids;
}

bool steps_are_launched(const struct snapshot *snapshot)
{
    AUTO_ARENA struct arena arena = {0};
    return list_sruns(&arena, snapshot).count > 0;
}

static struct error *gather_tasks(struct snapshot *snapshot, const struct diagnose_options *options)
{
    AUTO_ARENA struct arena arena = {0};
    /* A watchdog compares two diagnoses rank by rank before it ends a job. */
    struct diagnose_options whole = *options;
    whole.whole_ranks = 0;
    id_vector sruns = list_sruns(&arena, snapshot), launchers = {0};
    proc_list_tree(snapshot->processes.items[0]->pid, &arena, &launchers);
    node_forget_false_ranks(snapshot, &launchers);
    struct slurm_job job;
    size_t lost = 0;
    struct error *error = slurm_find_steps(&arena, &sruns, &job);
    if (!error)
        error = gather_job(&job, &(struct gather_options){&whole}, snapshot, &lost);
    if (!error && lost)
        error = error_advise(error_create("%zu node%s could not be captured", lost, plural(lost)),
                             "`hangdiag job %s` says why.", job.id);
    return error;
}

struct error *steps_add_tasks(struct examination *examination, const struct diagnose_options *options)
{
    struct error *cause = gather_tasks(examination->snapshot, options), *unseen = NULL;
    if (cause) {
        unseen = error_advise(error_create("cannot see all of srun's tasks: %s", cause->message), "%s",
                              cause->remedy);
        snapshot_warn(examination->snapshot, "%s", unseen->message);
        examination->snapshot->incomplete = true;
        error_destroy(cause);
    }
    /* The rules are loaded already, and nothing else can fail. */
    error_destroy(examination_analyze(examination, options));
    return unseen;
}

int64_t steps_longest_delay(const struct diagnose_options *options)
{
    return slurm_enclosing_job() ? gather_longest_delay(&(struct gather_options){options}) : 0;
}
