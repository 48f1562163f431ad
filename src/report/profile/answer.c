#include "report/profile/answer.h"

#include <inttypes.h>
#include <sys/param.h>

#include "analyze/profile/standstill.h"
#include "base/clock.h"
#include "report/profile/holdups.h"

/* A standstill is worth a word if it fills this much of the profile's end, or lasts this long. */
#define LONG_STANDSTILL (10 * SECOND)
enum {
    STANDSTILL_PERCENT = 75,
    ONE_PLACE_PERCENT = 98,
    HOT_PERCENT = 30,
};

static bool is_standstill(const struct profile_totals *totals, int64_t time)
{
    return time > MIN(totals->elapsed / 100 * STANDSTILL_PERCENT, LONG_STANDSTILL);
}

static struct profile_answer answer_standstill(struct arena *arena, const struct profile_totals *totals,
                                               pid_t pid)
{
    if (is_standstill(totals, totals->lock_wait))
        return (struct profile_answer){
            "Possibly stuck",
            arena_format(arena,
                         "%" PRIu64 " thread%s on a lock, for up to %s without waking. Run: hangdiag %d",
                         totals->lock_waiters, totals->lock_waiters == 1 ? " sleeps" : "s sleep",
                         duration_format(totals->lock_wait).string, pid),
            true};
    if (is_standstill(totals, totals->quiet_for))
        return (struct profile_answer){
            "Idle or stuck",
            arena_format(arena, "no thread has run for %s. To tell which, run: hangdiag %d",
                         duration_format(totals->quiet_for).string, pid),
            true};
    return (struct profile_answer){0};
}

static double percent_of(const struct profile_summary *summary, int64_t time)
{
    return 100.0 * (double)time / (double)summary->function_time;
}

/* Where the time is spread thin: the most telling function that still has a good part of it beneath. */
static const struct function_row *hot_caller(const struct profile_summary *summary)
{
    const struct function_row *best = NULL;
    VECTOR_EACH (each, &summary->functions) {
        const struct function_row *row = *each;
        /* <listcomp> and <lambda> name no place. */
        if (row->step.label[0] == '<')
            continue;
        int lead = (int)row->rank - (int)(best ? best->rank : RANK_NOTHING);
        if (percent_of(summary, row->total) >= HOT_PERCENT &&
            (lead > 0 || (best && lead == 0 && row->total < best->total)))
            best = row;
    }
    return best;
}

static bool is_wait(const struct function_row *row)
{
    return row->step.kind == STEP_WAIT || row->step.kind == STEP_LOCK;
}

static const char *describe_use(struct arena *arena, const struct profile_summary *summary)
{
    const struct function_row *top = summary->functions.items[0], *caller = hot_caller(summary);
    bool telling =
        percent_of(summary, top->self) >= HOT_PERCENT && (!top->step.frame || top->step.frame->name);
    /* Threads with no named frame at all can outweigh every caller. */
    if (!telling && caller && caller->total >= top->self)
        return arena_format(arena, "%.0f%% of the time goes to %s and what it calls",
                            percent_of(summary, caller->total), caller->step.label);
    return arena_format(arena, "%.0f%% of the time goes to %s%s", percent_of(summary, top->self),
                        is_wait(top) ? "waiting: " : "", top->step.label);
}

/* The first job, or else the first team, in which somebody is late. */
static const struct team *find_imbalance(const struct profile_summary *summary, enum occupation waiting)
{
    VECTOR_EACH (team, &summary->teams)
        if (team->waiting == waiting && team->late.count && team->wait)
            return team;
    return NULL;
}

/* A wait that fills the whole profile may be one that never ends. */
static struct profile_answer answer_wait(const char *verdict, const char *reason, double share)
{
    return (struct profile_answer){verdict, reason, 100 * share >= ONE_PLACE_PERCENT};
}

static struct profile_answer answer_holdup(struct arena *arena, const struct profile_summary *summary)
{
    const struct team *team = find_imbalance(summary, OCCUPATION_RANKS);
    if (!team && summary->worker_wait.wait)
        return answer_wait("Waiting for workers", holdup_describe_workers(arena, summary),
                           summary->worker_wait.waiting_share);
    team = team ? team : find_imbalance(summary, OCCUPATION_TEAM);
    return team ? answer_wait("Imbalanced", holdup_describe_late(arena, summary, team), team->waiting_share)
                : (struct profile_answer){0};
}

static struct profile_answer answer_use(struct arena *arena, const struct profile_summary *summary)
{
    const struct function_row *top = summary->functions.items[0];
    const char *use = describe_use(arena, summary);
    if (summary->teams.count)
        use = arena_format(arena, "%s. %s", use, holdup_describe_even(arena, summary->teams.items));
    if (summary->profile->totals.ended)
        return (struct profile_answer){"Finished", use};
    /* A spin looks the same as work that stays in one place. */
    if (top->step.kind != STEP_WAIT && percent_of(summary, top->self) >= ONE_PLACE_PERCENT)
        return (struct profile_answer){"Slow or spinning", use, true};
    if (top->step.kind == STEP_WAIT)
        return (struct profile_answer){"Mostly waiting",
                                       arena_format(arena, "threads keep waking, and %s", use)};
    return (struct profile_answer){"Slow but moving", use};
}

/* The work at the start of the profile must not hide that the job has since come to a halt. */
static struct profile_answer doubt_if_halted(struct arena *arena, const struct profile_summary *summary,
                                             struct profile_answer answer)
{
    int64_t halted = answer.suspicious ? 0 : ranks_standstill(&summary->samples);
    if (!is_standstill(&summary->profile->totals, halted))
        return answer;
    return (struct profile_answer){"Possibly stuck",
                                   arena_format(arena, "no rank has got anywhere for the last %s; %s",
                                                duration_format(halted).string, answer.reason),
                                   true};
}

struct profile_answer profile_answer(struct arena *arena, const struct profile_summary *summary, pid_t pid)
{
    const struct profile_totals *totals = &summary->profile->totals;
    struct profile_answer standstill = answer_standstill(arena, totals, pid);
    if (totals->ended && !totals->exited)
        return (struct profile_answer){"Unknown", "the process could be read no longer.", true};
    if (!totals->ended && totals->most_threads && standstill.verdict)
        return standstill;
    if (summary->functions.count == 0)
        return (struct profile_answer){totals->ended ? "Finished" : "Unknown", "there are no samples."};
    struct profile_answer answer = answer_holdup(arena, summary);
    const char *doubt = answer.verdict || summary->teams.count ? "whether it is stuck" : "which";
    answer = answer.verdict ? answer : answer_use(arena, summary);
    answer = totals->ended ? (struct profile_answer){"Finished", answer.reason}
                           : doubt_if_halted(arena, summary, answer);
    answer.reason = answer.suspicious
                        ? arena_format(arena, "%s. To tell %s, run: hangdiag %d", answer.reason, doubt, pid)
                        : arena_format(arena, "%s.", answer.reason);
    return answer;
}
