#include "analyze/progress/helpers.h"

#include "analyze/roles.h"

bool stack_is_idle_in_pool(const struct diagnosis *diagnosis, const struct stack *stack)
{
    return stack_has_role(diagnosis, stack, ROLE_POOL) && stack->complete &&
           stack_next_without(diagnosis, stack, 0, ROLE_PLUMBING | ROLE_POOL) == NO_FRAME;
}

static bool is_idle_in_pool(const struct diagnosis *diagnosis, const struct thread *thread)
{
    bool seen = false;
    VECTOR_EACH (look, &thread->looks) {
        if (!look->stack || !look->stack->depth)
            continue;
        if (!stack_is_idle_in_pool(diagnosis, look->stack))
            return false;
        seen = true;
    }
    return seen;
}

static bool was_seen_in(const struct diagnosis *diagnosis, const struct thread *thread, role_mask roles)
{
    VECTOR_EACH (look, &thread->looks) {
        if (stack_has_role(diagnosis, look->stack, roles))
            return true;
    }
    return false;
}

static bool sleeps_in_library_loop(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    return stack->depth && !stack->complete && thread_look(thread)->state == 'S' &&
           frame_set_contains(rule_book_set(diagnosis->rules, "bystander-wait"),
                              stack->frames[stack->depth - 1]);
}

static bool only_carries_messages(const struct diagnosis *diagnosis, const struct thread *thread)
{
    if (!was_seen_in(diagnosis, thread, ROLE_MESSAGING) || was_seen_in(diagnosis, thread, ROLE_TASK_RUNNER))
        return false;
    VECTOR_EACH (look, &thread->looks) {
        if (stack_next_without(diagnosis, look->stack, 0, ROLE_NOT_USERS | ROLE_MESSAGING) != NO_FRAME)
            return false;
    }
    return true;
}

static bool has_helper_name(const struct diagnosis *diagnosis, struct map *answers,
                            const struct thread *thread)
{
    const char *name = thread->python_name ? thread->python_name : thread->name;
    if (!name || name == thread->process->command)
        return false;
    void **answer = map_slot(answers, &name, sizeof name);
    if (!*answer)
        *answer = word_is_in_set(diagnosis, "helper-names", name) ? "yes" : "";
    return *(const char *)*answer;
}

/* A main thread is no helper, whatever it calls: MPI_Finalize runs the same code as MPI's own threads. */
static void mark_thread(const struct diagnosis *diagnosis, struct map *names, const struct thread *thread)
{
    struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    facts->messenger = only_carries_messages(diagnosis, thread);
    if (thread->tid == thread->process->pid ||
        stack_has_role(diagnosis, thread_stack(thread), ROLE_RANK_WAIT))
        return;
    facts->bystander = was_seen_in(diagnosis, thread, ROLE_BYSTANDER) || is_idle_in_pool(diagnosis, thread) ||
                       sleeps_in_library_loop(diagnosis, thread);
    facts->helper = facts->bystander || was_seen_in(diagnosis, thread, ROLE_HELPER) ||
                    has_helper_name(diagnosis, names, thread);
}

static bool is_service(const struct diagnosis *diagnosis, const struct process *process)
{
    const struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
    return !facts->target && facts->first_thread && was_seen_in(diagnosis, facts->first_thread, ROLE_SERVICE);
}

void helpers_mark(struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map *names = map_create(&scratch);
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        bool service = diagnosis_of_process(diagnosis, *process)->service = is_service(diagnosis, *process);
        VECTOR_EACH (thread, &(*process)->threads) {
            if (thread_is_twin(*thread))
                continue;
            mark_thread(diagnosis, names, *thread);
            diagnosis_of_thread(diagnosis, *thread)->helper |= service;
        }
    }
}
