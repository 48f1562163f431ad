#include "analyze/ranks/folding.h"

#include "analyze/progress/stance.h"
#include "analyze/progress/user_signal.h"
#include "analyze/ranks/kin.h"
#include "analyze/roles.h"
#include "base/text.h"
#include "snapshot/fold/fold.h"

/* Stages other than movement search a thread's earlier looks for these. */
#define ROLES_SOUGHT_IN_HISTORY                                                                              \
    (ROLE_HELPER | ROLE_BYSTANDER | ROLE_SERVICE | ROLE_POOL | ROLE_MESSAGING | ROLE_TASK_RUNNER |           \
     ROLE_RANK_WAIT)

static bool has(const struct wait_edge *wait, enum attribute_key key)
{
    return attributes_have(&wait->resource.attributes, key);
}

/* Such a look bears on a crash, or on the waits of other processes. */
static bool is_remarkable(const struct diagnosis *diagnosis, const struct look *look)
{
    return (look->state != 'S' && look->state != 'R') || look->handled_signal ||
           stack_has_role(diagnosis, look->stack, ROLE_CRASH) || look->shared_locks.count ||
           look->served_connection || look->served_listener || has(&look->wait, ATTRIBUTE_AWAITS_TASK);
}

static bool is_ordinary(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct movement *movement = &diagnosis_of_thread(diagnosis, thread)->movement;
    VECTOR_EACH (look, &thread->looks) {
        if (is_remarkable(diagnosis, look))
            return false;
    }
    bool last_is_typical =
        thread_mostly_ran(thread) == (thread_look(thread)->wait.resource.kind == WAIT_NONE);
    return !thread->folding && (last_is_typical || movement->signals) &&
           movement->activity != ACTIVITY_SPINNING && !(movement->signals & SIGNAL_MASK(MOVED_LIFE));
}

static bool plays_part(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    const struct process_diagnosis *process = diagnosis_of_process(diagnosis, thread->process);
    return thread == process->first_thread || (process->rank && thread == process->rank->thread) ||
           facts->in_clue || facts->finding || facts->deadlocked || facts->progress.on_main_line ||
           facts->progress.counts || thread_was_in_named_function(diagnosis->snapshot, thread);
}

bool folding_cannot_be_held_up(const struct wait_edge *wait)
{
    if (wait->reach == REACH_EXACTLY || wait->ranks.count || wait->task ||
        wait->resource.kind == WAIT_FUTURE || wait_kind_has(wait->resource.kind, TRAIT_LOCK) ||
        has(wait, ATTRIBUTE_NEEDS_LOOP))
        return false;
    if (wait->rule == WAKERS_OPEN && wait->resource.kind == WAIT_POLL)
        return !wait->wakers.count || !has(wait, ATTRIBUTE_AWAITS_REPLY);
    return (wait->rule == WAKERS_OPEN || wait->rule == WAKERS_PROCESS) && !wait->wakers.count;
}

static bool may_be_twin(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    const struct actor *actor = graph_thread(diagnosis, thread);
    const struct thread *first = diagnosis_of_process(diagnosis, thread->process)->first_thread;
    /* A process off the main line advances if any of its threads waits for something that does. */
    bool may_carry_process =
        actor_leads(actor)->count && !diagnosis_of_thread(diagnosis, first)->progress.on_main_line;
    return !plays_part(diagnosis, thread) && folding_cannot_be_held_up(wait) && !actor->provides.count &&
           !may_carry_process && !has(wait, ATTRIBUTE_EVENT_LOOP) &&
           !stack_has_role(diagnosis, thread_stack(thread), ROLE_RANK_WAIT | ROLE_TASK_RUNNER);
}

static role_mask roles_sought(const struct diagnosis *diagnosis, const struct stack *stack)
{
    return stack ? diagnosis->stack_roles[stack->index] & ROLES_SOUGHT_IN_HISTORY : 0;
}

/* Its movement and its latest look say all that the analysis would ask. */
static bool latest_look_suffices(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct look *last = thread_look(thread);
    role_mask roles = 0;
    bool same_stack = true, waited_for_ranks = false;
    VECTOR_EACH (look, &thread->looks) {
        roles |= roles_sought(diagnosis, look->stack);
        same_stack &= look->stack == last->stack;
        waited_for_ranks |= wait_is_for_ranks(&look->wait);
    }
    if (thread->looks.count < 2 || (roles & (ROLE_POOL | ROLE_MESSAGING) && !same_stack))
        return false;
    /* A rank that works is in no call, whatever it passed through. */
    if (thread_moves(diagnosis, thread))
        return !((roles ^ roles_sought(diagnosis, last->stack)) & ~ROLE_RANK_WAIT);
    return roles == roles_sought(diagnosis, last->stack) &&
           waited_for_ranks == wait_is_for_ranks(&last->wait);
}

/* Where a thread stands makes its class too, so that an odd rank is in a class of its own. */
static uint64_t hash_place(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    size_t wait = stack_outermost_with(diagnosis, stack, ROLE_KNOWN_WAIT);
    size_t place = stack_place(diagnosis, stack, wait == NO_FRAME ? 0 : wait + 1);
    if (thread_moves(diagnosis, thread) || place == NO_FRAME || !stack->frames[place]->name)
        return 0;
    const struct frame *frame = stack->frames[place];
    return hash_bytes(frame->name, strlen(frame->name), frame->line);
}

uint64_t folding_behaviour(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    const struct movement *movement = &facts->movement;
    uint32_t parts[] = {movement->activity,  movement->signals,     movement->heavy, movement->ambiguous,
                        movement->busy,      movement->unseen,      facts->helper,   facts->bystander,
                        movement->same_wait, movement->interrupted, facts->messenger};
    return hash_bytes(parts, sizeof parts, hash_place(diagnosis, thread));
}

static bool may_fold_process(const struct diagnosis *diagnosis, const struct process *process)
{
    const struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
    if (process->rank == NO_RANK || process->source != SOURCE_LIVE || !process->looks.count ||
        process->model || !facts->first_thread)
        return false;
    bool children_ran =
        VECTOR_LAST(&process->looks).children_cpu_time != process->looks.items->children_cpu_time;
    return !children_ran && !process->exited && !process->incomplete && !process->outside &&
           !process->frozen && !process->held_by_caller && !facts->service;
}

static struct fold_choice choose(const struct diagnosis *diagnosis, const struct thread *thread)
{
    if (!thread_is_present(thread) || !is_ordinary(diagnosis, thread))
        return (struct fold_choice){FOLDED_NOT};
    enum folding folding = may_be_twin(diagnosis, thread)            ? FOLDED_WHOLE
                           : latest_look_suffices(diagnosis, thread) ? FOLDED_HISTORY
                                                                     : FOLDED_NOT;
    return (struct fold_choice){folding, folding_behaviour(diagnosis, thread)};
}

/* NULL if there is nothing to fold. */
static const struct fold_plan *make_plan(struct arena *arena, const struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    struct fold_plan plan = {ARENA_NEW(arena, const struct fold_choice *, snapshot->processes.count)};
    kin_plan(arena, diagnosis, &plan);
    bool folds = plan.listed.members.count;
    VECTOR_EACH (process, &snapshot->processes) {
        if (!may_fold_process(diagnosis, *process) || (plan.left_out && plan.left_out[(*process)->index]))
            continue;
        struct fold_choice *choices = ARENA_NEW(arena, struct fold_choice, (*process)->threads.count);
        VECTOR_EACH (thread, &(*process)->threads) {
            choices[(*thread)->index] = choose(diagnosis, *thread);
            folds |= choices[(*thread)->index].folding != FOLDED_NOT;
        }
        plan.by_process[(*process)->index] = choices;
    }
    return folds ? arena_copy(arena, &plan, sizeof plan) : NULL;
}

void folding_write_snapshot(const struct diagnosis *diagnosis, FILE *stream)
{
    AUTO_ARENA struct arena scratch = {0};
    snapshot_write_folded(diagnosis->snapshot, make_plan(&scratch, diagnosis), stream);
}

char *folding_document(const struct diagnosis *diagnosis, size_t *size)
{
    char *document = NULL;
    FILE *memory = open_memstream(&document, size);
    if (!memory)
        memory_exhausted();
    folding_write_snapshot(diagnosis, memory);
    if (fclose(memory) != 0)
        memory_exhausted();
    return document;
}

/* The process of a twin that the thread names as its waker, or NULL. */
static struct process *process_of_awaited_twin(const struct snapshot *snapshot, const struct thread *thread)
{
    VECTOR_EACH (waker, &thread_look(thread)->wait.wakers) {
        struct process *process =
            waker->tid ? snapshot_find_process(snapshot, thread->process->host, waker->pid) : NULL;
        const struct thread *awaited = process ? snapshot_find_thread(snapshot, process, waker->tid) : NULL;
        if (awaited && thread_is_twin(awaited))
            return process;
    }
    return NULL;
}

/* The process whose twins bear on the thread's wait, or NULL. */
static struct process *process_leaned_on(const struct diagnosis *diagnosis, const struct thread *thread)
{
    bool awaits_any_sibling = thread->process->twin_count &&
                              diagnosis_of_thread(diagnosis, thread)->progress.on_main_line &&
                              stance_of(diagnosis, thread) == STANCE_ANYONE;
    return awaits_any_sibling ? thread->process : process_of_awaited_twin(diagnosis->snapshot, thread);
}

bool folding_undo_where_needed(struct snapshot *snapshot, const struct diagnosis *diagnosis)
{
    size_t twins = snapshot->twin_count;
    bool all_unfolded = true;
    if (twins == 0)
        return false;
    /* The diagnosis has no facts about a twin that is unfolded, so all is asked of it first. */
    AUTO_ARENA struct arena scratch = {0};
    VECTOR(struct process *) processes = {0};
    VECTOR(struct thread_class *) classes = {0};
    VECTOR_EACH (thread, &diagnosis->threads) {
        struct process *process = process_leaned_on(diagnosis, *thread);
        if (process)
            VECTOR_PUSH(&scratch, &processes, process);
    }
    VECTOR_EACH (class, &snapshot->classes) {
        if ((*class)->folding == FOLDED_WHOLE && (*class)->model && plays_part(diagnosis, (*class)->model))
            VECTOR_PUSH(&scratch, &classes, *class);
    }
    VECTOR_EACH (process, &processes)
        all_unfolded &= process_unfold(snapshot, *process);
    VECTOR_EACH (class, &classes)
        all_unfolded &= class_unfold(snapshot, *class);
    if (!all_unfolded) {
        snapshot_warn(
            snapshot,
            "the findings concern more than the limit of %d threads; each further side thread is taken "
            "to be as others of its class are",
            SNAPSHOT_THREAD_LIMIT);
        snapshot->incomplete = true;
    }
    return snapshot->twin_count < twins;
}
