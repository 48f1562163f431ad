#include "analyze/diagnosis.h"

#include <sys/param.h>

#include "analyze/apparent_waits.h"
#include "analyze/findings/resolver.h"
#include "analyze/groups.h"
#include "analyze/progress/helpers.h"
#include "analyze/progress/tasks.h"
#include "analyze/ranks/classes.h"
#include "analyze/roles.h"
#include "analyze/verdicts.h"
#include "snapshot/fold/fold.h"

/* Twins need no facts, and mostly come last. */
static size_t count_to_last_fact(const struct process *process)
{
    size_t count = process->threads.count;
    while (count && thread_is_twin(process->threads.items[count - 1]))
        count--;
    return count;
}

static void list_threads(struct diagnosis *diagnosis, const struct process *process)
{
    struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
    facts->threads = ARENA_NEW(&diagnosis->arena, struct thread_diagnosis, count_to_last_fact(process));
    VECTOR_EACH (thread, &process->threads) {
        diagnosis->pauses += thread_pauses(*thread);
        if (thread_is_twin(*thread) || !thread_is_present(*thread))
            continue;
        facts->threads[(*thread)->index].position = diagnosis->threads.count;
        VECTOR_PUSH(&diagnosis->arena, &diagnosis->threads, *thread);
        if (!facts->first_thread || ((*thread)->tid && (*thread)->tid == process->pid))
            facts->first_thread = *thread;
    }
}

static void list_tasks(struct diagnosis *diagnosis, const struct process *process)
{
    struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
    facts->tasks = ARENA_NEW(&diagnosis->arena, struct thread_diagnosis, process->tasks.count);
    VECTOR_EACH (task, &process->tasks) {
        if (!thread_is_present(*task))
            continue;
        facts->tasks[(*task)->index].position = diagnosis->threads.count;
        VECTOR_PUSH(&diagnosis->arena, &diagnosis->threads, *task);
    }
}

static void place_in_tree(struct diagnosis *diagnosis, const struct process *process)
{
    struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
    const struct process *parent =
        process->parent_pid ? snapshot_find_process(diagnosis->snapshot, process->host, process->parent_pid)
                            : NULL;
    facts->parent = parent == process ? NULL : parent;
    if (facts->parent && !process->outside)
        VECTOR_PUSH(&diagnosis->arena, &diagnosis_of_process(diagnosis, parent)->children, process);
    bool is_root = !facts->parent || parent->outside;
    facts->target = !process->outside && (process->named || (is_root && !process->adopted));
}

static void take_stock(struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    diagnosis->processes = ARENA_NEW(&diagnosis->arena, struct process_diagnosis, snapshot->processes.count);
    diagnosis->complete = !snapshot->incomplete;
    diagnosis->pauses = snapshot->listed.pauses;
    diagnosis->several_processes = snapshot->processes.count > 1;
    VECTOR_EACH (each, &snapshot->processes) {
        const struct process *process = *each;
        struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
        list_threads(diagnosis, process);
        list_tasks(diagnosis, process);
        place_in_tree(diagnosis, process);
        if (process->looks.count)
            facts->watched = VECTOR_LAST(&process->looks).time - process->looks.items[0].time;
        diagnosis->watched = MAX(diagnosis->watched, facts->watched);
        diagnosis->complete &= !process->incomplete || process->outside;
    }
}

struct diagnosis *diagnosis_create(const struct snapshot *snapshot, const struct rule_book *rules)
{
    struct diagnosis *diagnosis = memory_allocate(sizeof *diagnosis);
    diagnosis->snapshot = snapshot;
    diagnosis->rules = rules;
    take_stock(diagnosis);
    roles_assign(diagnosis);
    apparent_waits_assign(diagnosis);
    helpers_mark(diagnosis);
    movement_assess(diagnosis);
    tasks_assess(diagnosis);
    jobs_gather(diagnosis);
    graph_build(diagnosis);
    progress_judge(diagnosis);
    rank_classes_build(diagnosis);
    findings_resolve(diagnosis);
    verdicts_decide(diagnosis);
    rank_classes_choose(diagnosis);
    groups_build(diagnosis);
    return diagnosis;
}

void diagnosis_destroy(struct diagnosis *diagnosis)
{
    if (diagnosis)
        arena_deinit(&diagnosis->arena);
    free(diagnosis);
}

struct process_diagnosis *diagnosis_of_process(const struct diagnosis *diagnosis,
                                               const struct process *process)
{
    return &diagnosis->processes[process->index];
}

struct thread_diagnosis *diagnosis_of_thread(const struct diagnosis *diagnosis, const struct thread *thread)
{
    thread = thread_is_twin(thread) ? thread_model(thread) : thread;
    const struct process_diagnosis *process = diagnosis_of_process(diagnosis, thread->process);
    return &(thread_is_task(thread) ? process->tasks : process->threads)[thread->index];
}

int diagnosis_exit_status(const struct diagnosis *diagnosis)
{
    if (verdict_is_hang(diagnosis->verdict))
        return 1;
    return diagnosis->verdict == VERDICT_UNKNOWN || !diagnosis->complete ? 3 : 0;
}

bool process_is_post_mortem(const struct process *process)
{
    return process->source != SOURCE_LIVE || process->held_by_caller;
}
