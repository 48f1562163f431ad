/* The lines of a finding around its rows: failures, signals, its clues' own evidence, and its doubts. */
#include "analyze/findings/guesses.h"
#include "analyze/progress/user_signal.h"
#include "analyze/roles.h"
#include "base/clock.h"
#include "report/gpu/words.h"
#include "report/words/describe.h"
#include "report/words/finding.h"
#include "report/words/histories.h"
#include "report/words/ranks.h"
#include "report/words/values.h"

enum {
    MOST_ASIDES = 3,
    CALLERS_SHOWN = 3,
};

struct evidence_writer {
    struct arena *arena;
    const struct diagnosis *diagnosis;
    const struct finding *finding;
    string_vector lines;
};

static PRINTF_LIKE(2) void note(struct evidence_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VECTOR_PUSH(writer->arena, &writer->lines, arena_format_list(writer->arena, format, arguments));
    va_end(arguments);
}

static void note_signal_frame(struct evidence_writer *writer, const struct thread *thread)
{
    const struct stack *stack = thread_stack(thread);
    int signal = thread_look(thread)->handled_signal;
    /* A crash report that starts at the signal frame has left the handler out. */
    for (size_t i = 1; i < stack->depth; i++) {
        if (stack->frames[i]->kind != FRAME_SIGNAL)
            continue;
        const char *place = describe_place(writer->arena, writer->diagnosis, stack, i + 1, CALLERS_SHOWN);
        note(writer, "It is handling %s%s%s", signal ? describe_signal(writer->arena, signal) : "a signal",
             place ? ", which arrived " : "", place ? place : "");
        return;
    }
}

static void note_gone_owner(struct evidence_writer *writer, const struct thread *waiter)
{
    const struct wait_edge *wait = &thread_look(waiter)->wait;
    const char *fate = waiter->process->forked ? "is no thread of this forked child" : "no longer exists";
    if (wait->wakers.count && wait->wakers.items[0].tid)
        note(writer, "Its owner, thread %d, %s.", wait->wakers.items[0].tid, fate);
    else
        note(writer, "Its owner %s.", fate);
}

static void note_unseen_holder(struct evidence_writer *writer, const struct clue *clue)
{
    const struct stack *stack = thread_stack(clue->threads.items[0]);
    size_t at = 0;
    while (at < stack->depth && !frame_has_role(writer->diagnosis, stack->frames[at], ROLE_LOCK_CALL))
        at++;
    bool row_says_so = diagnosis_of_thread(writer->diagnosis, clue->threads.items[0])->apparent_wait;
    if (at < stack->depth && at != stack_entry_call(writer->diagnosis, stack) && !row_says_so)
        note(writer, "It is blocked in %s.", describe_function(writer->arena, stack->frames[at]));
    if (clue->kind == FOUND_HOLDER_IS_CALLER)
        note(writer, "Its caller %s is of the same class, and no other thread is at work in that class.",
             describe_function(writer->arena,
                               stack->frames[lock_outer_taker(writer->diagnosis, clue->threads.items[0])]));
    if (clue->kind == FOUND_HOLDER_GUESSED)
        note(writer, "By the stacks alone, the likeliest holder is %s.",
             describe_thread(writer->arena, writer->diagnosis, VECTOR_LAST(&clue->threads)));
}

static void note_origin(struct evidence_writer *writer)
{
    const struct clue *origin = writer->finding->origin;
    const struct thread *thread = origin->threads.count ? origin->threads.items[0] : NULL;
    if (origin->process)
        note(writer, "%s died of %s.", describe_process(writer->arena, origin->process),
             describe_signal(writer->arena, origin->signal));
    if (!thread)
        return;
    const struct snapshot *snapshot = writer->diagnosis->snapshot;
    if (origin->kind == FOUND_USER_SIGNAL_STILL && snapshot->progress_function &&
        !thread_was_in_named_function(snapshot, thread))
        note(writer, "No thread was seen in a function of that name. Check how it is spelt.");
    if (origin->kind == FOUND_OWNER_GONE)
        note_gone_owner(writer, thread);
    if (origin->kind == FOUND_HOLDER_GUESSED || origin->kind == FOUND_HOLDER_IS_CALLER ||
        origin->kind == FOUND_HOLDER_UNSEEN)
        note_unseen_holder(writer, origin);
    if (origin->kind == FOUND_WAKER_GUESSED)
        note(writer, "By the stacks alone, it most likely waits for %s.",
             describe_thread(writer->arena, writer->diagnosis, VECTOR_LAST(&origin->threads)));
    if (origin->kind == FOUND_KERNEL_WAIT && thread_look(thread)->kernel_function)
        note(writer, "The kernel's wait channel is %s.", thread_look(thread)->kernel_function);
    if (origin->kind == FOUND_SPIN && !process_is_post_mortem(thread->process))
        note(writer, "Its state did not move on in %zu looks over %s.", thread->looks.count,
             duration_format(diagnosis_of_process(writer->diagnosis, thread->process)->watched).string);
}

static void note_odd_rank(struct evidence_writer *writer, const struct rank_class *odd)
{
    const struct process *process = odd->threads.count ? odd->threads.items[0]->process : NULL;
    if (process)
        rank_append_unmatched(writer->arena, diagnosis_of_process(writer->diagnosis, process)->rank,
                              &writer->lines);
    if (process && process->pid && process->rank != NO_RANK)
        note(writer, "Rank %d is %s%s%s.", process->rank, describe_process(writer->arena, process),
             process->host ? " on " : "", process->host ? process->host : "");
}

/* Why the finding is not more certain. A rule explains its own doubts in its cause. */
static void note_doubts(struct evidence_writer *writer)
{
    const struct finding *finding = writer->finding;
    if (finding->basis->class == CLUE_KNOT && (finding->doubts & DOUBT_HANDLER))
        note(writer, "The process handles signals, and a handler could end this wait.");
    else if (finding->doubts & DOUBT_TIMEOUT)
        note(writer, "One of these waits has a timeout, so the program may yet recover.");
    else if (finding->basis->class == CLUE_KNOT && (finding->doubts & DOUBT_ONE_LOOK))
        note(writer, "One look cannot show that this lasts.");
    else if (finding->basis->kind == FOUND_SPIN && (finding->doubts & DOUBT_OTHERS_MOVE))
        note(writer, "Other threads work, so it may only be waiting for them.");
}

/* Names the threads that still run but do not count, since the user may take them for progress. */
static void note_asides(struct evidence_writer *writer)
{
    const struct diagnosis *diagnosis = writer->diagnosis;
    const thread_vector *asides = &diagnosis->progress.asides;
    AUTO_TEXT struct text line = {0};
    size_t shown = 0, left = 0;
    VECTOR_EACH (thread, asides) {
        if (!thread_is_present(*thread) || diagnosis_of_thread(diagnosis, *thread)->messenger)
            continue;
        if (shown++ >= MOST_ASIDES) {
            left++;
            continue;
        }
        const char *place = describe_place(writer->arena, diagnosis, thread_stack(*thread), 0, 1);
        text_append_format(&line, "%s%s%s%s", line.length ? "; " : "",
                           describe_thread(writer->arena, diagnosis, *thread), place ? " " : "",
                           place ? place : "");
    }
    if (left)
        text_append_format(&line, "; and %zu more", left);
    if (line.length)
        note(writer, "Still running, but not seen to be waited for: %s", line.bytes);
}

static bool stands_for_job(const struct diagnosis *diagnosis, const struct finding *finding)
{
    return finding == diagnosis->findings.items[0] && diagnosis->progress.standing != STANDING_MOVES &&
           finding->confidence != CONFIDENCE_PROVED && diagnosis->verdict != VERDICT_PROGRESSING;
}

string_vector finding_evidence(struct arena *arena, const struct diagnosis *diagnosis,
                               const struct finding *finding)
{
    struct evidence_writer writer = {arena, diagnosis, finding};
    const struct thread *culprit = finding->roots.count ? finding->roots.items[0] : NULL;
    finding_append_failures(arena, diagnosis, finding, &writer.lines);
    finding_append_rows(arena, diagnosis, finding, &writer.lines);
    if (culprit)
        note_signal_frame(&writer, culprit);
    note_origin(&writer);
    if (finding->odd_ranks) {
        divergences_append(arena, diagnosis, finding->odd_ranks->job, &writer.lines);
        note_odd_rank(&writer, finding->odd_ranks);
    }
    note_doubts(&writer);
    for (size_t i = 0; finding->remedy->rule && i < finding->remedy->rule->evidence.count; i++)
        VECTOR_PUSH(arena, &writer.lines, finding->remedy->rule->evidence.items[i]);
    if (culprit)
        gpu_append_evidence(diagnosis->snapshot, culprit, arena, &writer.lines);
    finding_append_queue(arena, diagnosis, finding, &writer.lines);
    if (stands_for_job(diagnosis, finding))
        note_asides(&writer);
    return writer.lines;
}
