#include <limits.h>
#include <sys/param.h>

#include "analyze/ranks/histories.h"
#include "analyze/ranks/launchers.h"
#include "analyze/ranks/meetings.h"
#include "analyze/ranks/transfers.h"
#include "analyze/ranks/unlabelled.h"
#include "analyze/roles.h"

enum {
    MOST_MODELS = 16 /* stacks with which one that was cut is compared */
};

/* How well a thread speaks for its rank, from worst to best. Wrapper scripts and data loaders have the rank's
 * number too. */
enum voice {
    VOICE_SIDE_THREAD,
    VOICE_WRAPPER,
    VOICE_CHILD,
    VOICE_MAIN_THREAD,
    VOICE_SIDE_THREAD_IN_CALL,
    VOICE_MAIN_THREAD_IN_CALL,
};

/* A loop around a probe is often caught between two calls. */
static const struct stack *stack_in_call(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    size_t oldest = facts->movement.activity == ACTIVITY_POLLING ? 0 : thread->looks.count - 1;
    for (size_t i = thread->looks.count; i-- > oldest && !facts->helper;) {
        if (stack_has_role(diagnosis, thread->looks.items[i].stack, ROLE_RANK_WAIT))
            return thread->looks.items[i].stack;
    }
    return NULL;
}

/* A side thread may wait or poll for orders all its life. That says where the rank stands only while the main
 * thread may be waiting for it. */
static bool only_listens(const struct diagnosis *diagnosis, const struct thread *thread,
                         const struct thread *first)
{
    const struct attributes *attributes = &thread_look(thread)->wait.resource.attributes;
    bool listens = attributes_number(attributes, ATTRIBUTE_PEER) == MATCHES_ANY ||
                   attributes_have(attributes, ATTRIBUTE_BETWEEN_POLLS);
    return listens && first &&
           (!wait_kind_has(thread_look(first)->wait.resource.kind, TRAIT_IN_MEMORY) ||
            thread_moves(diagnosis, first));
}

static enum voice voice_of(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct process *process = thread->process;
    const struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
    bool is_main = thread == facts->first_thread;
    if (!is_main && only_listens(diagnosis, thread, facts->first_thread))
        return VOICE_SIDE_THREAD;
    if (stack_in_call(diagnosis, thread) || thread_look(thread)->wait.ranks.count)
        return is_main ? VOICE_MAIN_THREAD_IN_CALL : VOICE_SIDE_THREAD_IN_CALL;
    if (!is_main)
        return VOICE_SIDE_THREAD;
    if (thread_look(thread)->wait.resource.kind == WAIT_CHILD && process->threads.count == 1)
        return VOICE_WRAPPER;
    const struct process *parent = facts->parent;
    bool serves_parent = parent && parent->rank == process->rank && parent->threads.count > 1 &&
                         diagnosis_of_process(diagnosis, parent)->ranked;
    return serves_parent || process->forked ? VOICE_CHILD : VOICE_MAIN_THREAD;
}

/* What the program itself called, where that is a collective of a library that is built on MPI. */
static const char *name_outer_collective(const struct diagnosis *diagnosis, const struct stack *stack,
                                         size_t position)
{
    const struct frame_set *collectives = rule_book_set(diagnosis->rules, "library-collective");
    size_t own = stack_next_without(diagnosis, stack, position, ROLE_NOT_USERS);
    for (size_t at = MIN(own, stack->depth); at-- > position + 1;)
        if (stack->frames[at]->name && frame_set_contains(collectives, stack->frames[at]))
            return stack->frames[at]->name;
    return NULL;
}

struct rank_call rank_call_at(const struct diagnosis *diagnosis, const struct stack *stack, size_t position)
{
    const struct frame *frame = stack->frames[position];
    const char *outer = name_outer_collective(diagnosis, stack, position);
    const char *name = outer ? outer : rule_book_call_name(diagnosis->rules, frame);
    bool collective = frame_has_role(diagnosis, frame, ROLE_COLLECTIVE);
    return (struct rank_call){name ? name : frame->module,
                              stack,
                              position,
                              collective,
                              collective && !frame_has_role(diagnosis, frame, ROLE_ROOTED),
                              outer != NULL};
}

/* A stopped rank's call is stale, and one that works is only passing through. */
static struct rank_call call_of(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = stack_in_call(diagnosis, thread);
    if (!stack || thread_is_stopped(thread) || thread_moves(diagnosis, thread))
        return (struct rank_call){0};
    struct rank_call call =
        rank_call_at(diagnosis, stack, stack_outermost_with(diagnosis, stack, ROLE_RANK_WAIT));
    const char *outer = attributes_name(&thread_look(thread)->wait.resource.attributes, ATTRIBUTE_OUTER_CALL);
    call.name = outer ? outer : call.name;
    call.outer |= outer != NULL;
    return call;
}

/* The latest look whose wait for ranks was read. Only a polling thread has an earlier one that still holds.
 */
static const struct look *look_in_call(const struct diagnosis *diagnosis, const struct thread *thread)
{
    size_t oldest = diagnosis_of_thread(diagnosis, thread)->movement.activity == ACTIVITY_POLLING
                        ? 0
                        : thread->looks.count - 1;
    if (thread_is_stopped(thread) || thread_moves(diagnosis, thread))
        return NULL;
    for (size_t i = thread->looks.count; i-- > oldest;) {
        if (wait_is_for_ranks(&thread->looks.items[i].wait))
            return &thread->looks.items[i];
    }
    return NULL;
}

static void add_thread(const struct diagnosis *diagnosis, struct rank *rank, const struct thread *thread)
{
    if (!thread_is_twin(thread) &&
        (!rank->thread || voice_of(diagnosis, thread) > voice_of(diagnosis, rank->thread)))
        rank->thread = thread;
    rank->thread_count += !diagnosis_of_thread(diagnosis, thread)->helper;
}

static size_t count_hosts(const struct snapshot *snapshot, const struct job *job)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map *hosts = map_create(&scratch);
    size_t count = 0;
    VECTOR_EACH (rank, &job->ranks)
        count += map_number(hosts, &rank->thread->process->host, sizeof(const char *)) == count;
    VECTOR_EACH (member, &snapshot->listed.members)
        count += map_number(hosts, &member->cohort->host, sizeof(const char *)) == count;
    return count;
}

/* A parent that computes or communicates may be a rank itself, with its number set after it started. Unless
 * the launcher announced its ranks, only a parent that waits for them is surely no rank. */
static bool has_launcher(const struct diagnosis *diagnosis, const struct process *rank, bool announced)
{
    const struct process *launcher = launcher_of(diagnosis, rank);
    const struct thread *thread = launcher ? diagnosis_of_process(diagnosis, launcher)->first_thread : NULL;
    if (!thread || launcher->outside || diagnosis_of_thread(diagnosis, thread)->movement.heavy)
        return false;
    return announced || thread_look(thread)->wait.resource.kind == WAIT_CHILD;
}

size_t job_first_rank_from(const struct job *job, int number)
{
    size_t low = 0, high = job->ranks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (job->ranks.items[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t job_first_run_from(const struct job *job, int number)
{
    size_t low = 0, high = job->followers.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (job->followers.items[middle].numbers.last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t rank_add_numbers(struct arena *arena, const struct rank *rank, rank_range_vector *numbers)
{
    rank_ranges_add(arena, numbers, rank->number);
    if (!rank->followers)
        return 1;
    VECTOR_EACH (range, &rank->followers->numbers)
        VECTOR_PUSH(arena, numbers, *range);
    return 1 + rank->followers->count;
}

bool job_lacks_ranks(const struct job *job)
{
    return (size_t)job->size > job->ranks.count + job->follower_count;
}

/* A rank that is not in the snapshot is dead only if it would have been in it. */
static bool sees_whole_job(const struct diagnosis *diagnosis, const struct job *job)
{
    const struct process *example = whole_process_like(job->ranks.items[0].thread->process);
    if (!job_lacks_ranks(job))
        return true;
    if (diagnosis->snapshot->incomplete || example->source != SOURCE_LIVE)
        return false;
    struct job_shape shape = rule_book_job_shape(diagnosis->rules, example);
    size_t hosts = count_hosts(diagnosis->snapshot, job);
    if (hosts > 1)
        return (size_t)shape.hosts == hosts && job->ranks.count + job->follower_count > hosts;
    bool one_host = shape.local_ranks ? shape.local_ranks == job->size : shape.master_is_local;
    return one_host && has_launcher(diagnosis, example, shape.local_ranks != 0);
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const struct rank *)a)->number, ((const struct rank *)b)->number);
}

struct rank *job_find_rank(const struct job *job, int number)
{
    return bsearch(&(struct rank){.number = number}, job->ranks.items, job->ranks.count, sizeof(struct rank),
                   by_number);
}

/* The last frame must be a library's or the user's: many calls end in the same sleep. */
static bool is_cut_from(const struct diagnosis *diagnosis, const struct stack *cut, const struct stack *whole)
{
    size_t depth = cut->depth;
    while (depth && !cut->frames[depth - 1]->name)
        depth--;
    if (cut->complete || !depth || depth >= whole->depth ||
        frame_has_role(diagnosis, cut->frames[depth - 1], ROLE_PLUMBING))
        return false;
    for (size_t i = 0; i < depth; i++)
        if (cut->frames[i]->name != whole->frames[i]->name)
            return false;
    return true;
}

/* A pasted stack that was cut before its call is no sign of a late rank, if another rank shows the rest. */
static void complete_cut_calls(const struct diagnosis *diagnosis, struct job *job)
{
    const struct rank_call *models[MOST_MODELS];
    size_t count = 0;
    VECTOR_EACH (rank, &job->ranks) {
        if (rank->call.name && count < MOST_MODELS &&
            (!count || models[count - 1]->stack != rank->call.stack))
            models[count++] = &rank->call;
    }
    VECTOR_EACH (rank, &job->ranks) {
        for (size_t i = 0; i < count && !rank->call.name && rank->thread->process->source == SOURCE_TEXT; i++)
            if (is_cut_from(diagnosis, thread_stack(rank->thread), models[i]->stack))
                rank->call = *models[i];
    }
}

static int by_first_follower(const void *a, const void *b)
{
    return COMPARE(((const struct follower_run *)a)->numbers.first,
                   ((const struct follower_run *)b)->numbers.first);
}

static void gather_followers(struct arena *arena, struct job *job)
{
    VECTOR_EACH (rank, &job->ranks) {
        if (!rank->followers)
            continue;
        job->follower_count += rank->followers->count;
        VECTOR_EACH (range, &rank->followers->numbers)
            VECTOR_PUSH(arena, &job->followers, {*range, rank});
    }
    VECTOR_SORT(&job->followers, by_first_follower);
}

static void finish_job(struct diagnosis *diagnosis, struct job *job)
{
    VECTOR_SORT(&job->ranks, by_number);
    gather_followers(&diagnosis->arena, job);
    int highest = MAX(VECTOR_LAST(&job->ranks).number,
                      job->followers.count ? VECTOR_LAST(&job->followers).numbers.last : INT_MIN);
    /* Where no launcher told the size, gaps in the numbers still show ranks out of sight. */
    if (!job->size && !job->unlabelled && highest < INT_MAX)
        job->size = highest + 1;
    job->whole = sees_whole_job(diagnosis, job);
    VECTOR_EACH (rank, &job->ranks) {
        rank->call = call_of(diagnosis, rank->thread);
        rank->look = look_in_call(diagnosis, rank->thread);
        rank->wait = rank->look ? &rank->look->wait : NULL;
    }
    complete_cut_calls(diagnosis, job);
    transfers_match(diagnosis, job);
    meetings_gather(diagnosis, job);
}

static bool is_live_rank(const struct diagnosis *diagnosis, const struct process *process)
{
    const struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
    return facts->ranked && facts->first_thread && !process->exited;
}

static void enrol(struct diagnosis *diagnosis, struct job *job, struct map *positions,
                  const struct process *process)
{
    int number = diagnosis_of_process(diagnosis, process)->rank_number;
    size_t at = map_number(positions, &number, sizeof number);
    if (at >= job->ranks.count)
        VECTOR_PUSH(NULL, &job->ranks, {job, number});
    if (process->followers)
        job->ranks.items[at].followers = process->followers;
    job->unlabelled |= process->rank == NO_RANK;
    job->size = MAX(job->size, process->world_size);
    VECTOR_EACH (thread, &process->threads) {
        if (thread_is_present(*thread))
            add_thread(diagnosis, &job->ranks.items[at], *thread);
    }
}

static void tie_to_rank(const struct diagnosis *diagnosis, struct job *job, const struct process *process)
{
    struct rank *rank = job_find_rank(job, diagnosis_of_process(diagnosis, process)->rank_number);
    diagnosis_of_process(diagnosis, process)->rank = rank;
    VECTOR_EACH (thread, &process->threads) {
        rank->side_work |= *thread != rank->thread && !diagnosis_of_thread(diagnosis, *thread)->helper &&
                           diagnosis_of_thread(diagnosis, *thread)->movement.activity == ACTIVITY_WORKING;
    }
}

static void complete_light_ranks(const struct diagnosis *diagnosis, struct job *job)
{
    VECTOR_EACH (rank, &job->ranks) {
        const struct process *like = whole_process_like(rank->thread->process);
        const struct rank *model = diagnosis_of_process(diagnosis, like)->rank;
        if (!model)
            continue;
        rank->thread_count = model->thread_count;
        rank->side_work = model->side_work;
        rank->asleep = model->asleep;
    }
}

static void gather_job(struct diagnosis *diagnosis, const size_t *job_numbers, size_t number)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map *positions = map_create(&scratch);
    struct job *job = ARENA_NEW(&diagnosis->arena, struct job, 1);
    VECTOR(const struct process *) members = {0};
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        if (is_live_rank(diagnosis, *process) && job_numbers[(*process)->index] == number)
            enrol(diagnosis, job, positions, *VECTOR_PUSH(&scratch, &members, *process));
    }
    if (job->ranks.count == 0)
        return;
    /* In the arena, every step of its growth would have stayed. */
    AUTO_FREE struct rank *grown = job->ranks.items;
    job->ranks.items = arena_copy(&diagnosis->arena, grown, job->ranks.count * sizeof *grown);
    job->ranks.capacity = job->ranks.count;
    finish_job(diagnosis, job);
    VECTOR_EACH (process, &members)
        tie_to_rank(diagnosis, job, *process);
    complete_light_ranks(diagnosis, job);
    histories_compare(diagnosis, job);
    VECTOR_PUSH(&diagnosis->arena, &diagnosis->jobs, job);
}

void jobs_gather(struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena scratch = {0};
    launchers_mark(diagnosis);
    unlabelled_ranks_mark(diagnosis);
    const size_t *job_numbers = launchers_split_jobs(&scratch, diagnosis);
    size_t last = 0;
    for (size_t i = 0; i < diagnosis->snapshot->processes.count; i++)
        last = MAX(last, job_numbers[i]);
    for (size_t number = 0; number <= last; number++)
        gather_job(diagnosis, job_numbers, number);
}
