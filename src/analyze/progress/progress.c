#include <sys/param.h>

#include "analyze/progress/rest.h"
#include "analyze/progress/support.h"
#include "analyze/progress/tasks.h"
#include "analyze/progress/user_signal.h"

static void survey_threads(struct diagnosis *diagnosis, const struct main_line *line, bool *line_works)
{
    struct job_progress *progress = &diagnosis->progress;
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        VECTOR_EACH (thread, &(*process)->threads) {
            const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *thread);
            if (facts->helper || ((*process)->outside && !facts->progress.on_main_line))
                continue;
            *line_works |= facts->movement.heavy && facts->progress.on_main_line;
            progress->line_is_unseen |= facts->movement.unseen && facts->progress.on_main_line;
            progress->aside_is_unseen |= facts->movement.unseen && !facts->progress.on_main_line;
            progress->ambiguous |= facts->movement.ambiguous && !line->only_relays[(*process)->index] &&
                                   facts->progress.on_main_line;
            if (!facts->progress.on_main_line && facts->progress.counts)
                VECTOR_PUSH(&diagnosis->arena, &progress->asides, *thread);
        }
    }
}

/* A server outside the job may be at work on the reply, or on somebody else's. */
static bool awaits_busy_server(const struct diagnosis *diagnosis)
{
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        bool moves = false;
        VECTOR_EACH (thread, &(*process)->threads)
            moves |= (*process)->outside && diagnosis_of_thread(diagnosis, *thread)->progress.counts;
        if (!moves)
            continue;
        VECTOR_EACH (resource, &graph_process(diagnosis, *process)->provides) {
            VECTOR_EACH (waiter, &(*resource)->waiters) {
                const struct thread *client = (*waiter)->thread;
                if (diagnosis_of_thread(diagnosis, client)->progress.on_main_line &&
                    attributes_have(&thread_look(client)->wait.resource.attributes, ATTRIBUTE_AWAITS_REPLY))
                    return true;
            }
        }
    }
    return false;
}

static void survey_tasks(struct diagnosis *diagnosis)
{
    VECTOR_EACH (task, &diagnosis->threads) {
        const struct thread_progress *own = &diagnosis_of_thread(diagnosis, *task)->progress;
        if (thread_is_task(*task) && own->counts && !own->on_main_line && !(*task)->process->outside)
            VECTOR_PUSH(&diagnosis->arena, &diagnosis->progress.asides, *task);
    }
}

/* A script may start a monitor beside the program that matters, and passes the main line to both. An srun is
 * no branch: it waits for ranks on other nodes. */
static bool some_branch_is_stuck(const struct diagnosis *diagnosis, const struct main_line *line)
{
    VECTOR_EACH (top, &diagnosis->progress.tops) {
        const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *top);
        if (facts->progress.support != SUPPORT_DIRECT && !facts->progress.rests &&
            facts->movement.activity != ACTIVITY_UNKNOWN &&
            line->stances[facts->position] != STANCE_DELEGATES && !line->only_relays[(*top)->process->index])
            return true;
    }
    return false;
}

/* In `train | tee log`, tee moves with every line that a logging thread prints. */
static bool only_filters_move(const struct diagnosis *diagnosis, const struct main_line *line)
{
    VECTOR_EACH (top, &diagnosis->progress.tops) {
        const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *top);
        enum stance stance = line->stances[facts->position];
        bool is_filter = stance == STANCE_RESULT && thread_look(*top)->wait.resource.kind == WAIT_PIPE_READ;
        bool only_waits = stance == STANCE_DELEGATES && !facts->progress.counts;
        if (facts->progress.support != SUPPORT_NONE && !is_filter && !only_waits)
            return false;
    }
    return true;
}

static enum standing judge_main_line(const struct diagnosis *diagnosis, const struct main_line *line,
                                     bool line_works)
{
    enum support support = SUPPORT_NONE;
    VECTOR_EACH (start, &line->starts)
        support = MAX(support, diagnosis_of_thread(diagnosis, *start)->progress.support);
    if (support == SUPPORT_DIRECT && (line_works || !some_branch_is_stuck(diagnosis, line)))
        return STANDING_MOVES;
    if (support == SUPPORT_DIRECT && only_filters_move(diagnosis, line))
        return STANDING_HELD_UP;
    if (support != SUPPORT_NONE)
        return STANDING_LOOSE;
    return diagnosis->progress.asides.count ? STANDING_HELD_UP : STANDING_MOTIONLESS;
}

static void judge_by_user_signal(struct diagnosis *diagnosis)
{
    struct job_progress *progress = &diagnosis->progress;
    progress->user_judged = true;
    progress->ambiguous = user_signal_is_ambiguous(diagnosis);
    progress->standing = user_signal_moved(diagnosis) ? STANDING_MOVES : STANDING_MOTIONLESS;
    /* A thread that was not seen may be in the function. */
    progress->line_is_unseen =
        diagnosis->snapshot->progress_function && (progress->line_is_unseen || progress->aside_is_unseen);
    progress->aside_is_unseen = false;
}

/* Two readings of a library's counts show movement, though no thread was watched. */
static bool some_start_moves(const struct diagnosis *diagnosis, const struct main_line *line)
{
    VECTOR_EACH (start, &line->starts) {
        if (thread_moves(diagnosis, *start))
            return true;
    }
    return false;
}

void progress_judge(struct diagnosis *diagnosis)
{
    AUTO_ARENA struct arena scratch = {0};
    struct job_progress *progress = &diagnosis->progress;
    struct main_line line = main_line_trace(&scratch, diagnosis);
    bool line_works = false;
    support_spread(diagnosis, &line);
    rest_find(diagnosis, &line);
    survey_threads(diagnosis, &line, &line_works);
    survey_tasks(diagnosis);
    progress->ambiguous |= awaits_busy_server(diagnosis);
    progress->rests = true;
    VECTOR_EACH (start, &line.starts)
        progress->rests &= diagnosis_of_thread(diagnosis, *start)->progress.rests;
    if (diagnosis->watched == 0 && !some_start_moves(diagnosis, &line))
        progress->standing = STANDING_UNWATCHED;
    else if (user_signal_is_named(diagnosis->snapshot))
        judge_by_user_signal(diagnosis);
    else
        progress->standing = judge_main_line(diagnosis, &line, line_works);
}

bool thread_advances(const struct diagnosis *diagnosis, const struct thread *thread)
{
    enum support support = diagnosis_of_thread(diagnosis, thread)->progress.support;
    return support == SUPPORT_DIRECT || (support == SUPPORT_LOOSE && !diagnosis->snapshot->stalled_for);
}

bool job_advances(const struct diagnosis *diagnosis)
{
    return diagnosis->progress.standing == STANDING_MOVES || diagnosis->progress.standing == STANDING_LOOSE;
}

enum activity thread_activity(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    if (facts->movement.activity != ACTIVITY_TICKING)
        return facts->movement.activity;
    bool carries_job = (facts->progress.on_main_line && !loop_only_ticks(diagnosis, thread)) ||
                       (job_advances(diagnosis) && facts->movement.signals != SIGNAL_MASK(MOVED_STATE));
    return carries_job && !facts->helper ? ACTIVITY_WORKING : ACTIVITY_POLLING;
}
