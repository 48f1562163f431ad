/* The first line of a report: what was looked at, and how it stands. */
#include "base/clock.h"
#include "base/text.h"
#include "report/words/describe.h"
#include "report/words/wording.h"

static size_t count_ranks(const struct diagnosis *diagnosis)
{
    size_t count = 0;
    VECTOR_EACH (class, &diagnosis->rank_classes)
        count += class->count;
    return count;
}

const char *report_subject(struct arena *arena, const struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    size_t ranks = count_ranks(diagnosis), others = 0;
    if (ranks)
        return arena_format(arena, "job of %zu rank%s", ranks, plural(ranks));
    if (snapshot->processes.count == 0)
        return "no process";
    const struct process *first = snapshot->processes.items[0];
    VECTOR_EACH (process, &snapshot->processes)
        others += *process != first && !(*process)->outside && !(*process)->exited;
    const char *name = describe_process(arena, first);
    if (first->source == SOURCE_TEXT)
        return first->pid && !others ? arena_format(arena, "dump of %s", name) : "text dump";
    if (first->source == SOURCE_CORE)
        name = arena_format(arena, "core of %s", name);
    return others ? arena_format(arena, "%s and %zu more process%s", name, others, others == 1 ? "" : "es")
                  : name;
}

struct thread_census {
    size_t threads, hung, working, hung_tasks;
};

/* A waiter behind a deadlock will run again if its wait gives up, or if another thread can end it. */
static bool shares_verdict(const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    const struct edge *edge = &graph_thread(diagnosis, thread)->edge;
    if (!finding_is_hang(facts->finding) || diagnosis->verdict != VERDICT_DEADLOCK)
        return finding_is_hang(facts->finding);
    bool stays = !thread_look(thread)->wait.timed && edge->resource && edge->certainty != CERTAINTY_LOOSE &&
                 !actor_waits_for_ranks(graph_thread(diagnosis, thread));
    return facts->finding->verdict == VERDICT_DEADLOCK && (!facts->queued || facts->deadlocked || stays);
}

/* The threads of folded ranks are counted through their models. */
static size_t copies_of(const struct diagnosis *diagnosis, const struct process *process)
{
    const struct rank *rank = diagnosis_of_process(diagnosis, process)->rank;
    return process->model ? 0 : 1 + (rank ? rank->thread->process->members_modelled : 0);
}

static struct thread_census take_census(const struct diagnosis *diagnosis)
{
    struct thread_census census = {0};
    VECTOR_EACH (process, &diagnosis->snapshot->processes)
        census.threads += (*process)->twin_count * copies_of(diagnosis, *process);
    VECTOR_EACH (thread, &diagnosis->threads) {
        bool hung = shares_verdict(diagnosis, *thread);
        census.hung_tasks += hung && thread_is_task(*thread);
        if (thread_is_task(*thread) || ((*thread)->process->outside && !hung))
            continue;
        size_t copies = copies_of(diagnosis, (*thread)->process);
        census.threads += copies;
        census.hung += hung ? thread_multiplicity(*thread) : 0;
        if (thread_activity(diagnosis, *thread) == ACTIVITY_WORKING &&
            !diagnosis_of_thread(diagnosis, *thread)->helper)
            census.working += copies;
    }
    return census;
}

static const char *share(struct arena *arena, size_t count, size_t total, const char *one, const char *many)
{
    if (total == 1)
        return arena_format(arena, "its one thread %s", one);
    if (count == total)
        return total == 2 ? arena_format(arena, "both threads %s", many)
                          : arena_format(arena, "all %zu threads %s", total, many);
    return arena_format(arena, "%zu of %zu threads %s", count, total, count == 1 ? one : many);
}

static bool targets_have_ended(const struct diagnosis *diagnosis)
{
    VECTOR_EACH (process, &diagnosis->snapshot->processes) {
        if (diagnosis_of_process(diagnosis, *process)->target && (*process)->exited)
            return true;
    }
    return false;
}

static const char *describe_unknown(const struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    if (targets_have_ended(diagnosis))
        return diagnosis->watched ? "it ended while it was watched" : "it has ended";
    if (diagnosis->findings.count && diagnosis->findings.items[0]->origin->kind == FOUND_MAIN_LINE_RESTS)
        return diagnosis->progress.asides.count ? "it waits, while some of its threads still run"
                                                : "all of it waits for input or a timer";
    if (diagnosis->findings.count)
        return "it may be hung, but a healthy program can look the same for a while";
    if (snapshot->processes.count && snapshot->processes.items[0]->source == SOURCE_TEXT)
        return "no known hang matches, and stacks alone cannot show progress";
    if (!diagnosis->complete)
        return "too little could be read to tell";
    return diagnosis->watched ? "it runs, but whether it gets anywhere could not be seen"
                              : "no deadlock, and one look cannot show progress";
}

/* Most of a job's threads are its libraries', so a count of them would say little. NULL if no rank is hung.
 */
static const char *describe_held_ranks(struct arena *arena, const struct diagnosis *diagnosis)
{
    size_t held = 0;
    VECTOR_EACH (class, &diagnosis->rank_classes) {
        VECTOR_EACH (thread, &class->threads)
            held += finding_is_hang(diagnosis_of_thread(diagnosis, *thread)->finding)
                        ? thread_multiplicity(*thread)
                        : 0;
    }
    if (held == 0)
        return NULL;
    if (held == count_ranks(diagnosis))
        return held == 1 ? "it is held up" : held == 2 ? "both are held up" : "all are held up";
    return arena_format(arena, "%zu %s held up", held, held == 1 ? "is" : "are");
}

static const char *describe_outcome(struct arena *arena, const struct diagnosis *diagnosis)
{
    const char *ranks = diagnosis->verdict == VERDICT_CRASHED ? NULL : describe_held_ranks(arena, diagnosis);
    if (ranks)
        return ranks;
    struct thread_census census = take_census(diagnosis);
    if (!census.hung && census.hung_tasks && diagnosis->verdict == VERDICT_STUCK)
        return arena_format(arena, "%zu task%s no progress", census.hung_tasks,
                            census.hung_tasks == 1 ? " makes" : "s make");
    switch (diagnosis->verdict) {
    case VERDICT_DEADLOCK:
        return share(arena, census.hung, census.threads, "can never run again", "can never run again");
    case VERDICT_CRASHED:
        return "it has crashed";
    case VERDICT_STOPPED:
        return share(arena, census.hung, census.threads, "is held", "are held");
    case VERDICT_STUCK:
    case VERDICT_SPINNING:
        return share(arena, census.hung, census.threads, "makes no progress", "make no progress");
    case VERDICT_PROGRESSING:
        return census.working ? share(arena, census.working, census.threads, "does work", "do work")
                              : "work is being done for it";
    case VERDICT_IDLE:
        return "no hang found; it waits for input or a timer";
    default:
        return describe_unknown(diagnosis);
    }
}

static const char *describe_stall(struct arena *arena, const struct diagnosis *diagnosis)
{
    int64_t stall = diagnosis->snapshot->stalled_for;
    bool said_already = diagnosis->verdict == VERDICT_STUCK || diagnosis->verdict == VERDICT_SPINNING;
    if (!stall || diagnosis->verdict == VERDICT_PROGRESSING)
        return "";
    return arena_format(arena, "%s for %s", said_already ? "" : "; no progress",
                        duration_format(stall).string);
}

const char *report_summary(struct arena *arena, const struct diagnosis *diagnosis)
{
    return arena_format(arena, "%s: %s%s%s", report_subject(arena, diagnosis),
                        describe_outcome(arena, diagnosis), describe_stall(arena, diagnosis),
                        diagnosis->complete ? "" : " (part of it could not be read)");
}
