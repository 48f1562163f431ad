#include "report/words/finding.h"

#include <inttypes.h>

#include "base/clock.h"

/* The process that was asked about: the nearest target at or above this one. */
static const struct process *target_above(const struct diagnosis *diagnosis, const struct process *process)
{
    for (int depth = 0; process && depth < DEEPEST_PROCESS_TREE; depth++) {
        const struct process_diagnosis *facts = diagnosis_of_process(diagnosis, process);
        if (facts->target)
            return process;
        process = facts->parent;
    }
    return diagnosis->snapshot->processes.items[0];
}

static const char *describe_confirmation(struct arena *arena, const struct diagnosis *diagnosis,
                                         const struct finding *finding)
{
    if (finding->confidence != CONFIDENCE_POSSIBLE || !verdict_is_hang(finding->verdict) ||
        !finding->roots.count)
        return NULL;
    const struct process *first = target_above(diagnosis, finding->roots.items[0]->process);
    int64_t seconds = finding->patience / SECOND + 1;
    const char *window = seconds > 1 ? arena_format(arena, "--window %" PRId64 "s ", seconds) : "";
    if (first->source != SOURCE_LIVE)
        return arena_format(arena, "while it hangs, run hangdiag %sPID", window);
    if (diagnosis->snapshot->stalled_for)
        return "name the job's own sign of progress, with --progress-file PATH or --progress-in FUNCTION";
    if (!*window && diagnosis->watched)
        return arena_format(arena, "hangdiag watch --stall 5m %d", first->pid);
    bool one_tree = !diagnosis->jobs.count || diagnosis_of_process(diagnosis, first)->launcher;
    return one_tree ? arena_format(arena, "hangdiag %s%d", window, first->pid)
                    : arena_format(arena, "look at every rank again with %s", *window ? window : "a window");
}

struct finding_words finding_words(struct arena *arena, const struct diagnosis *diagnosis,
                                   const struct finding *finding)
{
    const struct rule_match *remedy = finding->remedy->rule;
    return (struct finding_words){
        .id = finding_id(finding),
        .title = finding_title(arena, diagnosis, finding),
        .advice = finding_advice(arena, diagnosis, finding),
        .cause = remedy ? remedy->cause : NULL,
        .confirmation = describe_confirmation(arena, diagnosis, finding),
        .rule_origin = finding->name->rule ? finding->name->rule->origin : NULL,
        .evidence = finding_evidence(arena, diagnosis, finding),
        .references = remedy ? remedy->references : (string_vector){0},
    };
}
