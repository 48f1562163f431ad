#include "report/words/wording.h"

#include <ctype.h>

#include "analyze/groups.h"
#include "base/clock.h"
#include "base/text.h"
#include "report/words/describe.h"

enum {
    CALLERS_SHOWN = 3
};

const char *report_verdict(struct arena *arena, const struct diagnosis *diagnosis)
{
    char *word = arena_copy_string(arena, verdict_names[diagnosis->verdict]);
    for (char *letter = word; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    if (!verdict_is_hang(diagnosis->verdict))
        return word;
    return arena_format(arena, "%s (%s)", word, confidence_names[diagnosis->findings.items[0]->confidence]);
}

static const char *describe_folded_ranks(struct arena *arena, size_t count)
{
    if (count == 0)
        return "";
    return arena_format(arena,
                        " Lists of threads leave out those of %zu folded rank%s, which behave%s as "
                        "others do. For every thread, capture and read the job with --all.",
                        count, plural(count), count == 1 ? "s" : "");
}

const char *report_method(struct arena *arena, const struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    if (snapshot->processes.count == 0 || snapshot->processes.items[0]->source != SOURCE_LIVE)
        return NULL;
    const char *looks =
        diagnosis->watched ? arena_format(arena, "Watched for %s", duration_format(diagnosis->watched).string)
                           : "Took one look";
    const char *folded = describe_folded_ranks(arena, snapshot->listed.count);
    if (diagnosis->pauses == 0)
        return arena_format(arena, "%s; no thread was paused.%s", looks, folded);
    const char *often = diagnosis->pauses == 1 ? "once" : arena_format(arena, "%zu times", diagnosis->pauses);
    return arena_format(arena, "%s; briefly paused a thread %s.%s", looks, often, folded);
}

const char *report_hedge(const struct finding *finding)
{
    return finding->confidence == CONFIDENCE_POSSIBLE && verdict_is_hang(finding->verdict) ? "Possibly: "
                                                                                           : "";
}

const char *report_thread_status(const struct diagnosis *diagnosis, const struct thread *thread)
{
    static const char *const words[] = {
        [STATUS_QUEUED] = "queued",   [STATUS_SUSPECT] = "suspect",   [STATUS_HELPER] = "helper",
        [STATUS_WORKING] = "working", [STATUS_SPINNING] = "spinning", [STATUS_TICKING] = "ticking",
        [STATUS_POLLING] = "polling", [STATUS_WAITING] = "waiting",   [STATUS_IDLE] = "idle",
        [STATUS_UNKNOWN] = ""};
    enum thread_status status = thread_status_of(diagnosis, thread);
    if (status != STATUS_HUNG)
        return words[status];
    enum verdict verdict = diagnosis_of_thread(diagnosis, thread)->finding->verdict;
    return verdict == VERDICT_DEADLOCK ? "deadlocked" : verdict_names[verdict];
}

const char *report_group(struct arena *arena, const struct diagnosis *diagnosis,
                         const struct thread_group *group)
{
    const struct thread *first = group->threads.items[0];
    const char *status = report_thread_status(diagnosis, first);
    const char *place = describe_place(arena, diagnosis, group->stack, 0, CALLERS_SHOWN);
    const char *wait = describe_group_wait(arena, diagnosis, group);
    AUTO_TEXT struct text line = {0};
    text_append_format(&line, "%s%s%s", status, *status ? " " : "", place ? place : "with no stack");
    if (wait)
        text_append_format(&line, ": %s%s%s", group->threads.count > 1 ? "each " : "",
                           thread_status_of(diagnosis, first) == STATUS_WORKING ? "just now " : "", wait);
    return arena_copy_string(arena, line.bytes);
}

bool report_is_link(const char *text)
{
    for (const char *next = text; *next; next++) {
        if (!isalnum((unsigned char)*next) && !strchr(":/.-_~%?=&#+@,", *next))
            return false;
    }
    return string_starts_with(text, "https://") || string_starts_with(text, "http://");
}
