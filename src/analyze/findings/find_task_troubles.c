#include "analyze/findings/finders.h"
#include "analyze/roles.h"

static const struct thread *failed_reacher(const struct diagnosis *diagnosis, const struct thread *waiter)
{
    VECTOR_EACH (id, &thread_look(waiter)->wait.reachers) {
        const struct thread *task = snapshot_find_thread(diagnosis->snapshot, waiter->process, *id);
        if (task && thread_is_task(task) && thread_is_present(task) && thread_look(task)->state == 'Z')
            return task;
    }
    return NULL;
}

/* Programs outlive failed tasks all the time, so it takes a waiter that the solver shows to be blocked to
 * make this more than a possibility. */
static void report_failed_task(const struct scene *scene, clue_vector *clues, const struct thread *waiter)
{
    const struct diagnosis *diagnosis = scene->diagnosis;
    const struct thread *failed = failed_reacher(diagnosis, waiter);
    const struct thread_progress *progress = &diagnosis_of_thread(diagnosis, waiter)->progress;
    bool blocked = scene->likely.blocked[graph_thread(diagnosis, waiter)->index];
    bool holds_up_job =
        progress->on_main_line && !job_advances(diagnosis) && !thread_look(waiter)->wait.timed;
    if (!failed || !thread_is_lasting(diagnosis, waiter) || !(blocked || holds_up_job))
        return;
    struct clue *clue = clue_add(scene->arena, clues, FOUND_TASK_FAILED, failed);
    VECTOR_PUSH(scene->arena, &clue->threads, waiter);
    clue->doubts = blocked ? 0 : DOUBT_ORDINARY;
}

static bool holds_up_tasks(const struct diagnosis *diagnosis, const struct thread *runner)
{
    size_t count = 0;
    VECTOR_EACH (task, &runner->process->tasks)
        count += (*task)->runner == runner->tid && thread_is_present(*task);
    const struct attributes *attributes = &thread_look(runner)->wait.resource.attributes;
    /* A notebook's kernel runs each cell on its loop, by design. */
    return (count > 1 || attributes_have(attributes, ATTRIBUTE_LOOP_SERVES)) &&
           !stack_has_role(diagnosis, thread_stack(runner), ROLE_MAIN_LINE);
}

static void report_blocked_loop(const struct scene *scene, clue_vector *clues, const struct thread *runner)
{
    const struct diagnosis *diagnosis = scene->diagnosis;
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, runner);
    if (thread_is_lasting(diagnosis, runner) && !facts->helper && !facts->movement.signals &&
        facts->progress.support != SUPPORT_DIRECT && holds_up_tasks(diagnosis, runner))
        clue_add(scene->arena, clues, FOUND_LOOP_BLOCKED, runner)->doubts = DOUBT_ORDINARY;
}

/* A loop never sleeps while it knows of a task that is ready. It may yet be woken by a timer or a socket. */
static void report_unwoken_loop(const struct scene *scene, clue_vector *clues, const struct thread *task)
{
    const struct diagnosis *diagnosis = scene->diagnosis;
    const struct look *look = thread_look(task);
    if (look->wait.resource.kind != WAIT_TURN || look->state != 'S' || !task->runner)
        return;
    const struct thread *runner = snapshot_find_thread(diagnosis->snapshot, task->process, task->runner);
    if (!runner || !attributes_have(&thread_look(runner)->wait.resource.attributes, ATTRIBUTE_EVENT_LOOP) ||
        diagnosis_of_thread(diagnosis, runner)->movement.activity != ACTIVITY_STILL ||
        diagnosis_of_thread(diagnosis, task)->movement.activity != ACTIVITY_STILL ||
        !diagnosis_of_thread(diagnosis, task)->movement.same_wait || thread_look(runner)->state != 'S')
        return;
    struct clue *clue = clue_add(scene->arena, clues, FOUND_LOOP_NOT_WOKEN, task);
    clue->topic = (uint64_t)runner->tid;
    clue->doubts = thread_look(runner)->wait.timed ? DOUBT_TIMEOUT : 0;
}

void find_task_troubles(const struct scene *scene, clue_vector *clues)
{
    VECTOR_EACH (thread, &scene->diagnosis->threads) {
        if (thread_is_task(*thread)) {
            report_failed_task(scene, clues, *thread);
            report_unwoken_loop(scene, clues, *thread);
        } else if (attributes_have(&thread_look(*thread)->wait.resource.attributes, ATTRIBUTE_BLOCKS_LOOP)) {
            report_blocked_loop(scene, clues, *thread);
        }
    }
}
