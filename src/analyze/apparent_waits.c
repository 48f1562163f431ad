#include "analyze/apparent_waits.h"

#include "analyze/roles.h"
#include "base/text.h"

enum {
    ENTRY_REACH = 8 /* frames from the outermost, in which the program's entry point may lie */
};

/* A log's prefix may give another pid than the dumped process's, so a whole stack counts for more. */
bool thread_appears_main(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    if ((!stack->complete && thread->tid && thread->tid == thread->process->pid) ||
        string_equals(thread->python_name, "MainThread"))
        return true;
    for (size_t i = stack->depth; i-- > 0 && i + ENTRY_REACH >= stack->depth;)
        if (frame_has_role(diagnosis, stack->frames[i], ROLE_PROGRAM_ENTRY))
            return true;
    return false;
}

/* gdb and faulthandler print the main thread last. After a crash, the thread that took the signal stays
 * first. */
static void put_main_first(struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct process *process = thread->process;
    const struct thread **first = &diagnosis_of_process(diagnosis, process)->first_thread;
    if (!process->fatal_signal && !(process->pid && (*first)->tid == process->pid) &&
        thread_appears_main(diagnosis, thread) && !thread_appears_main(diagnosis, *first))
        *first = thread;
}

void apparent_waits_assign(struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct knowledge *knowledge = rule_book_knowledge(diagnosis->rules);
    struct map *positions = map_create(&scratch);
    VECTOR(enum wait_kind) by_stack = {0};
    VECTOR_EACH (thread, &diagnosis->threads) {
        if ((*thread)->process->source != SOURCE_TEXT)
            continue;
        put_main_first(diagnosis, *thread);
        const struct stack *stack = thread_stack(*thread);
        size_t at = map_number(positions, &stack, sizeof(const struct stack *));
        if (at >= by_stack.count)
            VECTOR_PUSH(&scratch, &by_stack, knowledge_stack_wait(knowledge, stack));
        enum wait_kind stated = thread_look(*thread)->wait.resource.kind;
        diagnosis_of_thread(diagnosis, *thread)->apparent_wait = stated ? stated : by_stack.items[at];
    }
}
