#include "diagnose/diagnose.h"

#include <limits.h>
#include <sys/param.h>

#include "analyze/graph/join.h"
#include "analyze/ranks/folding.h"
#include "analyze/thresholds.h"
#include "base/clock.h"
#include "base/text.h"
#include "diagnose/files.h"
#include "diagnose/nccl_ras.h"
#include "diagnose/progress_file.h"
#include "gpu_status/events.h"
#include "import/collectives/collectives.h"
#include "snapshot/format.h"

enum {
    LOOKS_IN_WINDOW = 10,
    /* A long window needs no more looks to judge by, but a deadlock that forms in it should be seen soon. */
    MOST_LOOKS = 40,
    MOST_EXTRA_LOOKS = 3,
    FEWEST_LOOKS_TO_SHIFT = 6,
    HELD_UP_SHARE = 4, /* of the window, as one part in so many */
};

/* How much of a window's start may be dropped, and is then added at its end. A user gives a long window
 * because one step takes that long, so the verdict must never rest on a shorter one. */
#define LONGEST_SHIFT SECOND

void examination_judge(struct examination *examination, const struct rule_book *rules)
{
    snapshot_note_departures(examination->snapshot);
    members_settle(examination->snapshot);
    diagnosis_destroy(examination->diagnosis);
    collectives_settle(examination->snapshot);
    join_waits(examination->snapshot);
    gpu_events_explain(rule_book_knowledge(rules), examination->snapshot);
    examination->diagnosis = diagnosis_create(examination->snapshot, rules);
    while (folding_undo_where_needed(examination->snapshot, examination->diagnosis)) {
        diagnosis_destroy(examination->diagnosis);
        examination->diagnosis = diagnosis_create(examination->snapshot, rules);
    }
}

struct error *examination_analyze(struct examination *examination, const struct diagnose_options *options)
{
    struct error *error = rule_book_complete(options->rules);
    if (error)
        return error;
    VECTOR_EACH (warning, rule_book_warnings(options->rules))
        snapshot_warn(examination->snapshot, "%s", *warning);
    if (options->progress_function)
        examination->snapshot->progress_function =
            snapshot_string(examination->snapshot, options->progress_function);
    examination_judge(examination, options->rules);
    return NULL;
}

void examination_deinit(struct examination *examination)
{
    diagnosis_destroy(examination->diagnosis);
    snapshot_destroy(examination->snapshot);
    *examination = (struct examination){0};
}

struct look_series {
    struct capture *capture;
    const pid_t *pids;
    size_t count;
    const struct diagnose_options *options;
    struct examination *examination;
    bool is_one_look; /* and the capture is closed after it */
    int64_t first_look_time;
};

static void mark_origin(const struct look_series *watch, struct process *process)
{
    enum pid_source source = watch->options->pid_source;
    for (size_t i = 0; i < watch->count && source != PIDS_LISTED; i++) {
        if (process->pid != watch->pids[i])
            continue;
        process->adopted = source == PIDS_SUPERVISED && i > 0;
        process->named = !process->adopted;
    }
}

/* Adds what only the caller knows to the processes of a look that began at that time. */
static void annotate_look(const struct look_series *watch, int64_t began)
{
    const struct diagnose_options *options = watch->options;
    struct snapshot *snapshot = watch->examination->snapshot;
    snapshot->progress_file = snapshot_string(snapshot, options->progress_file);
    uint64_t stamp = options->progress_file
                         ? progress_file_stamp(options->progress_file, options->capture.timeout, snapshot)
                         : 0;
    VECTOR_EACH (process, &snapshot->processes) {
        if ((*process)->looks.count == 0 || VECTOR_LAST(&(*process)->looks).time < began)
            continue;
        mark_origin(watch, *process);
        VECTOR_LAST(&(*process)->looks).progress_stamp = stamp;
    }
}

static struct error *look(const struct look_series *watch)
{
    int64_t began = clock_wall();
    capture_begin_look(watch->capture, watch->pids, watch->count);
    /* The rules load while the worker reads. */
    struct error *rule_error = rule_book_complete(watch->options->rules);
    struct error *error = capture_finish_look(watch->capture, watch->examination->snapshot);
    if (rule_error) {
        error_destroy(error);
        return rule_error;
    }
    if (error)
        return error;
    if (watch->is_one_look)
        capture_wind_down(watch->capture);
    annotate_look(watch, began);
    return examination_analyze(watch->examination, watch->options);
}

/* Findings describe the last look, so that one should not be of a sampling profiler's handler. */
static bool missed_a_wait(const struct diagnosis *diagnosis)
{
    VECTOR_EACH (thread, &diagnosis->threads) {
        const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *thread);
        if (facts->movement.interrupted && !facts->movement.signals && facts->progress.on_main_line)
            return true;
    }
    return false;
}

/* On a slow processor two looks can fill the window, and they cannot tell a spin from work. */
static bool lacks_looks(const struct look_series *watch, size_t looks)
{
    const struct diagnosis *diagnosis = watch->examination->diagnosis;
    return watch->options->window > 0 && looks <= FEWEST_STATES_FOR_SPIN && diagnosis->complete &&
           diagnosis->verdict == VERDICT_UNKNOWN;
}

static bool all_have_ended(const struct snapshot *snapshot)
{
    VECTOR_EACH (process, &snapshot->processes)
        if (!(*process)->exited && !(*process)->outside)
            return false;
    return true;
}

static bool wants_look(const struct look_series *watch, int64_t end, size_t looks, size_t *extra_looks)
{
    const struct diagnosis *diagnosis = watch->examination->diagnosis;
    if (diagnosis->settled || (looks > 1 && all_have_ended(diagnosis->snapshot)))
        return false;
    return clock_monotonic() < end || lacks_looks(watch, looks) ||
           (missed_a_wait(diagnosis) && ++*extra_looks <= MOST_EXTRA_LOOKS);
}

static int64_t look_interval(int64_t window)
{
    return MAX(MIN(window / LOOKS_IN_WINDOW, SECOND), window / MOST_LOOKS);
}

/* Uneven steps keep the looks from falling in time with a periodic program. */
static int64_t next_look_time(int64_t interval, size_t looks_taken)
{
    return clock_monotonic() + interval * (int64_t)(75 + looks_taken * 37 % 50) / 100;
}

/* On a crowded node hangdiag can itself be kept waiting for most of a window, which leaves too few looks to
 * judge by. A look that is merely slow was as slow the first time. */
static int64_t time_lost(const struct look_series *watch, int64_t due)
{
    int64_t taken = clock_monotonic() - due;
    return taken > watch->options->window / HELD_UP_SHARE + 2 * watch->first_look_time ? taken : 0;
}

/* False if it was cut short. Only an error of the analysis is returned. */
static bool look_until(const struct look_series *watch, int64_t start, int64_t end, struct error **error)
{
    const struct diagnose_options *options = watch->options;
    int64_t interval = look_interval(options->window), next = next_look_time(interval, 0), made_up = 0;
    for (size_t looks = 1, extra = 0; wants_look(watch, end, looks, &extra); looks++) {
        if (options->on_progress && !options->on_progress(clock_monotonic() - start, end - start))
            return false;
        int64_t due = MAX(MIN(next, end), clock_monotonic());
        clock_sleep(due - clock_monotonic());
        next = next_look_time(interval, looks);
        struct error *failure = look(watch);
        if (failure) {
            snapshot_warn(watch->examination->snapshot, "watching ended early: %s", failure->message);
            error_destroy(failure);
            *error = examination_analyze(watch->examination, options);
            return false;
        }
        if (!made_up) { /* only once, so that the watching ends */
            made_up = time_lost(watch, due);
            end += made_up;
        }
    }
    return true;
}

static bool is_job_that_moved(const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict != VERDICT_PROGRESSING || diagnosis->progress.user_judged || !diagnosis->complete)
        return false;
    VECTOR_EACH (process, &diagnosis->snapshot->processes)
        if ((*process)->rank != NO_RANK && (*process)->looks.count >= FEWEST_LOOKS_TO_SHIFT)
            return true;
    return false;
}

/* Ranks that blocked just after the window opened have moved in it. If the looks since that time show no
 * healthy job by themselves, this drops the earlier ones, and returns true. */
static bool drop_last_work(const struct look_series *watch, int64_t since)
{
    struct examination *whole = watch->examination;
    if (!is_job_that_moved(whole->diagnosis))
        return false;
    struct examination later = {snapshot_copy_since(whole->snapshot, since)};
    later.snapshot->listed.whole_ranks = whole->snapshot->listed.whole_ranks;
    VECTOR_EACH (warning, &whole->snapshot->warnings)
        snapshot_warn(later.snapshot, "%s", *warning);
    examination_judge(&later, watch->options->rules);
    bool halted = diagnosis_exit_status(later.diagnosis) != 0;
    examination_deinit(halted ? whole : &later);
    if (halted)
        *whole = later;
    return halted;
}

static struct error *watch_window(struct look_series *watch)
{
    int64_t window = watch->options->window, shift = MIN(window / 2, LONGEST_SHIFT);
    /* What the caller brought must be kept, and to a watchdog any movement ends a stall. */
    bool may_drop_looks =
        !watch->examination->snapshot->processes.count && !watch->examination->snapshot->alarmed;
    int64_t opened = clock_monotonic();
    struct error *error = look(watch);
    int64_t start = clock_monotonic(), later_start = clock_wall() + shift;
    watch->first_look_time = start - opened;
    if (!error && look_until(watch, start, start + window, &error) && may_drop_looks &&
        drop_last_work(watch, later_start))
        look_until(watch, start, clock_monotonic() + shift, &error);
    if (!error && capture_finish_gpu(watch->capture, watch->examination->snapshot))
        return examination_analyze(watch->examination, watch->options);
    return error;
}

struct error *diagnose_processes(struct capture *capture, const pid_t *pids, size_t count,
                                 const struct diagnose_options *options, struct examination *examination)
{
    if (!examination->snapshot)
        examination->snapshot = snapshot_create();
    return watch_window(&(struct look_series){capture, pids, count, options, examination});
}

struct error *diagnose_once(struct capture *capture, const pid_t *pids, size_t count,
                            const struct diagnose_options *options, struct examination *examination)
{
    if (!examination->snapshot)
        examination->snapshot = snapshot_create();
    return look(&(struct look_series){capture, pids, count, options, examination});
}

static bool is_digits(const char *target)
{
    return *target && !target[strspn(target, "0123456789")];
}

typedef VECTOR(pid_t) pid_list;

static struct error *add_target(const char *target, const struct diagnose_options *options,
                                struct batch *files, pid_list *pids)
{
    if (!is_digits(target))
        return files_add(target, &options->capture, files);
    unsigned long long pid = strtoull(target, NULL, 10);
    if (pid == 0 || pid > INT_MAX)
        return error_advise(error_create("no such process: %s is not a possible pid", target),
                            "For a file of that name, write ./%s.", target);
    VECTOR_PUSH(NULL, pids, (pid_t)pid);
    return NULL;
}

static void keep_first_failure(struct snapshot *snapshot, struct error **first, struct error *error)
{
    if (error && *first)
        files_note_failure(snapshot, error);
    else if (error)
        *first = error;
}

/* Returns the first error only if no target could be read, or a limit was passed. */
static struct error *add_targets(const string_vector *targets, const struct diagnose_options *options,
                                 struct snapshot *snapshot, pid_list *pids)
{
    struct error *first = NULL;
    struct batch files = {snapshot, options->rules, options->keeps_all_ranks};
    VECTOR_EACH (target, targets)
        keep_first_failure(snapshot, &first, add_target(*target, options, &files, pids));
    keep_first_failure(snapshot, &first, batch_flush(&files));
    struct error *excess = snapshot_check_limits(snapshot, "reading all of the targets");
    if (excess && !first)
        return excess;
    bool some_read = targets->count > 1 && (snapshot->processes.count || pids->count);
    bool refused = excess != NULL;
    error_destroy(excess);
    if (!first || !some_read || refused)
        return first;
    files_note_failure(snapshot, first);
    return NULL;
}

static struct error *diagnose_live(const pid_list *pids, const struct diagnose_options *options,
                                   struct examination *examination)
{
    bool has_files = examination->snapshot->processes.count > 0 && !examination->diagnosis;
    struct capture *capture = capture_open(&options->capture);
    struct error *error = watch_window(
        &(struct look_series){capture, pids->items, pids->count, options, examination, options->window == 0});
    capture_close(capture);
    if (!error && options->nccl_ras) {
        nccl_ras_ask(examination->snapshot, MAX(options->window / 2, SECOND / 10), options->capture.timeout);
        return examination_analyze(examination, options);
    }
    if (!error || !has_files)
        return error;
    files_note_failure(examination->snapshot, error);
    return examination_analyze(examination, options);
}

struct error *diagnose_targets(const string_vector *targets, const struct diagnose_options *options,
                               struct examination *examination)
{
    pid_list pids = {0};
    if (!examination->snapshot)
        examination->snapshot = snapshot_create();
    examination->snapshot->listed.whole_ranks = options->whole_ranks;
    struct error *error = add_targets(targets, options, examination->snapshot, &pids);
    if (!error)
        error = pids.count ? diagnose_live(&pids, options, examination)
                           : examination_analyze(examination, options);
    free(pids.items);
    return error;
}
