#include "analyze/ranks/kin.h"

#include <sys/param.h>

#include "analyze/ranks/folding.h"
#include "analyze/ranks/launchers.h"
#include "base/text.h"
#include "gpu_status/activity.h"
#include "snapshot/fold/fold.h"

struct rank_survey {
    bool odd; /* it stays whole */
    uint64_t behaviour;
    size_t pauses;
    bool left_out;
};

struct planner {
    struct arena *arena;
    const struct diagnosis *diagnosis;
    const struct job *job;
    struct fold_plan *plan;
    struct rank_survey *ranks; /* by position in the job */
    uint64_t *stack_hashes;    /* by index; 0 until it is needed */
    struct map *strings, *cohorts;
    struct map *models; /* by kin and launcher */
};

static uint64_t hash_string(const char *string, uint64_t seed)
{
    return string ? hash_bytes(string, strlen(string), seed) : seed;
}

static uint64_t hash_stack(const struct planner *planner, const struct stack *stack)
{
    if (stack->index == NO_STACK)
        return 0;
    uint64_t *known = &planner->stack_hashes[stack->index], hash = 1;
    for (size_t i = 0; !*known && i < stack->depth; i++)
        hash = hash_string(stack->frames[i]->name, hash_string(stack->frames[i]->module, hash)) +
               stack->frames[i]->line;
    return *known = *known ? *known : hash;
}

/* What a thread that runs is caught in is chance. */
static uint64_t hash_thread(const struct planner *planner, const struct thread *thread)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(planner->diagnosis, thread);
    bool still = facts->movement.activity == ACTIVITY_STILL || facts->movement.activity == ACTIVITY_UNKNOWN;
    bool by_rule = facts->finding && !facts->queued && facts->finding->name->rule;
    uint64_t parts[] = {
        thread->folding ? thread->packed->layout->class->behaviour
                        : folding_behaviour(planner->diagnosis, thread),
        still ? hash_stack(planner, thread_stack(thread)) : 0,
        still ? thread_look(thread)->wait.resource.kind : 0,
        by_rule ? hash_string(finding_id(facts->finding), 0) : 0,
    };
    return hash_bytes(parts, sizeof parts, thread->kind);
}

/* Sums do not depend on the order. */
static uint64_t hash_process(const struct planner *planner, const struct process *process)
{
    uint64_t hash = hash_string(process->command, process->forked);
    VECTOR_EACH (thread, &process->threads)
        hash += hash_thread(planner, *thread);
    VECTOR_EACH (task, &process->tasks)
        hash += hash_thread(planner, *task);
    VECTOR_EACH (module, &process->modules)
        hash += hash_string(*module, 0);
    uint64_t parts[] = {process->world_size, process->caught_signals, process->lists_all_groups,
                        gpu_activity_of(planner->diagnosis->snapshot, process),
                        process->looks.count && VECTOR_LAST(&process->looks).counts_messages};
    return hash_bytes(parts, sizeof parts, hash_string(process->rank_variable, hash));
}

static uint64_t hash_group(const struct process_group *group)
{
    uint64_t hash = hash_bytes(group->members.items, group->members.count * sizeof *group->members.items,
                               hash_string(group->id, hash_string(group->backend, group->trend)));
    VECTOR_EACH (each, &group->collectives) {
        int64_t parts[] = {each->number, each->elements, each->pending, each->timed_out};
        hash =
            hash_bytes(parts, sizeof parts, hash_string(each->operation, hash_string(each->data_type, hash)));
    }
    return hash;
}

/* Findings that compare ranks say nothing yet, where only some are in sight. */
static bool has_own_trouble(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    const struct look *look = thread_look(thread);
    const struct clue *origin = facts->finding && !facts->queued ? facts->finding->origin : NULL;
    if (origin && !origin->rule && origin->class != CLUE_RANKS && origin->class != CLUE_FALLBACK)
        return true;
    return (look->state != 'S' && look->state != 'R' && !thread_is_task(thread)) || look->handled_signal ||
           thread->exceptions.count || look->served_connection || look->served_listener;
}

static bool is_troubled(const struct diagnosis *diagnosis, const struct process *process)
{
    VECTOR_EACH (thread, &process->threads) {
        if (thread_is_present(*thread) && has_own_trouble(diagnosis, *thread))
            return true;
    }
    VECTOR_EACH (task, &process->tasks) {
        if (thread_is_present(*task) && has_own_trouble(diagnosis, *task))
            return true;
    }
    return process->source != SOURCE_LIVE || !process->looks.count || !process->pid || process->exited ||
           process->incomplete || process->frozen || process->tracer_pid || process->has_locals;
}

static struct rank_survey *survey_of(const struct planner *planner, const struct process *process)
{
    const struct rank *rank = process ? diagnosis_of_process(planner->diagnosis, process)->rank : NULL;
    return rank ? &planner->ranks[rank - planner->job->ranks.items] : NULL;
}

/* A wait that names the pid of another rank needs both whole. A launcher's wait for its children does not.
 */
static void note_entanglements(const struct planner *planner, const struct thread *thread)
{
    const struct diagnosis *diagnosis = planner->diagnosis;
    const struct wait_edge *wait = &thread_look(thread)->wait;
    struct rank_survey *own = survey_of(planner, thread->process);
    if (folding_cannot_be_held_up(wait) || diagnosis_of_process(diagnosis, thread->process)->launcher ||
        (thread_moves(diagnosis, thread) && own))
        return;
    VECTOR_EACH (waker, &wait->wakers) {
        struct rank_survey *other =
            survey_of(planner, snapshot_find_process(diagnosis->snapshot, thread->process->host, waker->pid));
        if (own && other != own)
            own->odd = true;
        if (other && other != own)
            other->odd = true;
    }
}

/* The processes that belong to no rank count once for each behaviour, however many hosts there are. */
static void survey_processes(struct planner *planner)
{
    struct fold_plan *plan = planner->plan;
    struct map *seen = map_create(planner->arena);
    size_t behaviours = 0;
    plan->is_ordinary = true;
    VECTOR_EACH (each, &planner->diagnosis->snapshot->processes) {
        const struct process *process = *each;
        struct rank_survey *survey = survey_of(planner, process);
        bool troubled = is_troubled(planner->diagnosis, process);
        uint64_t hash = hash_process(planner, process);
        VECTOR_EACH (thread, &process->threads) {
            note_entanglements(planner, *thread);
            if (survey)
                survey->pauses += thread_pauses(*thread);
        }
        if (survey) {
            survey->odd |= troubled;
            survey->behaviour += hash;
            continue;
        }
        plan->is_ordinary &= !troubled;
        if (map_number(seen, &hash, sizeof hash) == behaviours) {
            behaviours++;
            plan->rest += hash;
        }
    }
}

/* One look at one thread must do: it has no wait that leads to others of its own rank. */
static bool speaks_alone(const struct diagnosis *diagnosis, const struct rank *rank)
{
    const struct thread *thread = rank->thread;
    if (!thread->tid || (rank->history && rank->history != thread->process))
        return false;
    if (thread_moves(diagnosis, thread))
        return true;
    if (rank->look ? rank->look != thread_look(thread)
                   : rank->call.name && rank->call.stack != thread_stack(thread))
        return false;
    const struct wait_edge *wait = &thread_look(thread)->wait;
    return rank->wait || (rank->call.name ? !wait_kind_has(wait->resource.kind, TRAIT_LOCK)
                                          : folding_cannot_be_held_up(wait) && !wait->wakers.count &&
                                                !actor_leads(graph_thread(diagnosis, thread))->count);
}

/* Without counters, and without the ids of threads that stay behind. */
static struct look light_look(const struct diagnosis *diagnosis, const struct rank *rank)
{
    const struct look *own = thread_look(rank->thread);
    if (thread_moves(diagnosis, rank->thread))
        return (struct look){.state = 'R', .wait.resource.kind = WAIT_NONE};
    struct look look = {.state = own->state,
                        .held_still = own->held_still,
                        .wait = own->wait,
                        .messages = own->messages,
                        .all_messages = own->all_messages};
    look.wait.resource.traffic = look.wait.wakers.count = look.wait.reachers.count = look.wait.task = 0;
    look.wait.reach = REACH_UNKNOWN;
    if (rank->wait)
        look.wait.resource.address = look.wait.timeout = 0;
    return look;
}

/* Which rank each awaits a collective's next step from says nothing, unless a send could match it. Outside
 * such calls a number can be the cause, as in the name of a file or the address of a server. */
static bool is_interchangeable(const struct rank *rank, const struct look *look)
{
    if (!rank->wait && !rank->call.name && look->wait.resource.name)
        return false;
    VECTOR_EACH (message, &look->messages) {
        if (message->kind == MESSAGE_SEND || !message_is_internal(message))
            return false;
    }
    return !look->wait.ranks.count || look->wait.resource.kind == WAIT_COLLECTIVE;
}

/* All that interchangeable members must have in common. Others are told apart by their numbers. */
static uint64_t hash_common_wait(const struct look *look)
{
    AUTO_TEXT struct text shape = {0};
    AUTO_TEXT struct text numbers = {0};
    struct look bare = *look;
    bool steps[] = {false, false};
    VECTOR_EACH (message, &look->messages)
        steps[message->begun] |= message->awaited;
    bare.messages.count = 0;
    look_pack(&bare, &shape, &numbers);
    return hash_string(look->wait.ranks.count ? numbers.bytes : NULL,
                       hash_string(shape.bytes, hash_bytes(steps, sizeof steps, 0)));
}

static struct kin *kin_of(const struct planner *planner, const struct rank *rank, const struct look *look)
{
    bool interchangeable = is_interchangeable(rank, look);
    uint64_t hash = hash_string(rank->call.name, survey_of(planner, rank->thread->process)->behaviour) +
                    hash_thread(planner, rank->thread);
    VECTOR_EACH (group, &rank->thread->process->groups)
        hash += hash_group(*group);
    if (interchangeable)
        hash += hash_common_wait(look);
    return member_list_kin(planner->arena, &planner->plan->listed, hash, interchangeable);
}

/* False if its wait is too long to be packed. */
static bool list_rank(struct planner *planner, const struct rank *rank)
{
    AUTO_TEXT struct text shape = {0};
    AUTO_TEXT struct text numbers = {0};
    const struct process *process = rank->thread->process;
    const struct process_look *last = &VECTOR_LAST(&process->looks);
    struct rank_survey *survey = survey_of(planner, process);
    struct look look = light_look(planner->diagnosis, rank);
    if (!look_pack(&look, &shape, &numbers))
        return false;
    struct cohort cohort = {kin_of(planner, rank, &look), process->host, last->time,
                            map_intern(planner->strings, shape.bytes, shape.length)};
    VECTOR_PUSH(planner->arena, &planner->plan->listed.members,
                {(const void *)map_intern(planner->cohorts, &cohort, sizeof cohort),
                 arena_copy_string(planner->arena, text_string(&numbers)), rank->number, process->pid,
                 rank->thread->tid, last->messages_sent - last->messages_arrived,
                 MIN(survey->pauses, UINT16_MAX)});
    const void *key[] = {cohort.kin, launcher_of(planner->diagnosis, process)};
    void **model = map_slot(planner->models, key, sizeof key);
    survey->left_out = *model != NULL;
    *model = survey;
    return true;
}

static bool has_gpu_trouble(const struct snapshot *snapshot)
{
    VECTOR_EACH (driver, &snapshot->gpu.drivers) {
        if ((*driver)->events.count || (*driver)->silent_call)
            return true;
        VECTOR_EACH (device, &(*driver)->devices) {
            if ((*device)->health != GPU_HEALTHY)
                return true;
        }
    }
    return false;
}

static bool may_list(const struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    const struct job *job = diagnosis->jobs.count == 1 ? diagnosis->jobs.items[0] : NULL;
    return job && !job->unlabelled && snapshot->listed.whole_ranks &&
           (size_t)job->size > snapshot->listed.whole_ranks && !snapshot->listed.members.count &&
           !has_gpu_trouble(snapshot);
}

void kin_plan(struct arena *arena, const struct diagnosis *diagnosis, struct fold_plan *plan)
{
    if (!may_list(diagnosis))
        return;
    const struct snapshot *snapshot = diagnosis->snapshot;
    const struct job *job = diagnosis->jobs.items[0];
    struct planner planner = {arena,
                              diagnosis,
                              job,
                              plan,
                              ARENA_NEW(arena, struct rank_survey, job->ranks.count),
                              ARENA_NEW(arena, uint64_t, snapshot->stacks.count),
                              map_create(arena),
                              map_create(arena),
                              map_create(arena)};
    survey_processes(&planner);
    VECTOR_EACH (rank, &job->ranks)
        plan->is_ordinary &= !survey_of(&planner, rank->thread->process)->odd &&
                             speaks_alone(diagnosis, rank) && list_rank(&planner, rank);
    plan->left_out = ARENA_NEW(arena, bool, snapshot->processes.count);
    VECTOR_EACH (process, &snapshot->processes) {
        const struct rank_survey *survey = survey_of(&planner, *process);
        plan->left_out[(*process)->index] = survey && survey->left_out;
    }
}
