#include "capture/look/subject.h"

#include <fcntl.h>
#include <sys/param.h>

#include "attach/refusal.h"
#include "base/clock.h"
#include "base/file.h"
#include "capture/environment.h"
#include "capture/look/parallel.h"

#define RUNNING_PAUSES_BUDGET SECOND

enum {
    COMMAND_LINE_LIMIT = 4096,
    /* A thread can slip from sleep to running and back between any two steps. */
    CATCH_ATTEMPTS = 3,
};

bool round_is_late(const struct round *round)
{
    return clock_monotonic() > round->request->hurry_at;
}

void round_step(const struct round *round, pid_t pid, enum look_depth fallback, const char *activity)
{
    *(struct step_note *)channel_note(round->channel) = (struct step_note){.pid = pid, .fallback = fallback};
    if (pid)
        channel_announce(round->channel, "%s of process %d", activity, pid);
    else
        channel_announce(round->channel, "%s", activity);
}

struct look_subject *subject_create(pid_t pid, const struct round *round)
{
    struct look_subject *subject = memory_allocate(sizeof *subject);
    struct step_note *note = channel_note(round->channel);
    live_target_init(&subject->live, pid, &note->trail);
    subject->pid = pid;
    subject->folder.descriptor = -1;
    return subject;
}

static void forget_program(struct look_subject *subject)
{
    threads_clear(subject);
    if (subject->runtime)
        runtime_destroy(subject->runtime);
    if (subject->space)
        address_space_destroy(subject->space);
    live_target_clear(&subject->live);
    subject->runtime = NULL;
    subject->space = NULL;
    subject->knows_arguments = false;
}

void subject_destroy(struct look_subject *subject)
{
    forget_program(subject);
    task_folder_close(&subject->folder);
    error_destroy(subject->refusal);
    text_deinit(&subject->command_line);
    text_deinit(&subject->environment);
    free(subject);
}

void subject_rest(struct look_subject *subject)
{
    VECTOR_EACH (thread, &subject->threads)
        probe_release(&(*thread)->probe);
    task_folder_close(&subject->folder);
}

static bool read_identity(struct look_subject *subject)
{
    struct proc_stat stat;
    struct proc_status status;
    const struct proc_stat *before = &subject->stat;
    if (!proc_read_stat(subject->pid, &stat) || !proc_read_status(subject->pid, &status) ||
        (before->state && stat.start_time != before->start_time) || stat.state == 'X')
        return false;
    if (stat.code_address != before->code_address || stat.stack_address != before->stack_address)
        forget_program(subject);
    subject->stat = stat;
    subject->status = status;
    if (!task_folder_open(&subject->folder, subject->pid))
        return false;
    task_folder_spare_descriptor(&subject->folder, subject->pid);
    return true;
}

/* A zombie main thread shows no memory and no files. 0 if no thread lives. */
static pid_t find_living_thread(const struct look_subject *subject, const struct round *round)
{
    if (subject->stat.state != 'Z')
        return subject->pid;
    id_vector tids = proc_list_threads(subject->pid, round->scratch);
    VECTOR_EACH (tid, &tids)
        if (*tid != subject->pid)
            return *tid;
    return 0;
}

static void check_access(struct look_subject *subject, pid_t reader)
{
    struct access_facts facts;
    access_facts_gather(subject->pid, reader, &facts);
    error_destroy(subject->refusal);
    subject->refusal = facts.exists || subject->ended || facts.foreign_proc ? refusal_explain(&facts) : NULL;
}

enum look_depth round_restrict(const struct round *round, struct live_target *live)
{
    const struct look_request *request = round->request;
    live->shunned = (file_id_vector){0};
    enum look_depth depth = DEPTH_MEMORY;
    for (const struct restriction *each = request->restrictions;
         each < request->restrictions + request->restriction_count; each++) {
        if (each->pid && each->pid != live->target.pid)
            continue;
        depth = MIN(depth, each->depth);
        if (each->shunned.device)
            VECTOR_PUSH(round->scratch, &live->shunned, each->shunned);
    }
    return depth;
}

static void read_arguments(struct look_subject *subject, const struct round *round)
{
    pid_t reader = subject->live.target.reader_tid;
    struct text *line = &subject->command_line;
    file_read(AT_FDCWD, proc_path(reader, "cmdline").string, COMMAND_LINE_LIMIT, line);
    size_t length = MIN(line->length, COMMAND_LINE_LIMIT);
    while (length > 0 && !line->bytes[length - 1])
        length--;
    text_truncate(line, length);
    for (size_t i = 0; i < length; i++)
        if (!line->bytes[i])
            line->bytes[i] = ' ';
    text_truncate(&subject->environment, 0);
    environment_read_live(round->knowledge, &subject->live.target, subject->space, &subject->environment);
    /* In the middle of an exec both are still empty. */
    subject->knows_arguments = length > 0;
}

static void read_memory_layout(struct look_subject *subject, const struct round *round)
{
    round_step(round, subject->pid, DEPTH_CALLS, "reading the memory map");
    subject->live.sealed = subject->depth < DEPTH_MEMORY;
    bool changed = live_target_refresh(&subject->live);
    if (!subject->space) {
        subject->space = address_space_create(round->modules, &subject->live.target);
        subject->runtime = runtime_create();
    } else if (changed) {
        address_space_refresh(subject->space);
    }
    if (!subject->live.sealed && !subject->knows_arguments)
        read_arguments(subject, round);
}

/* With thousands of threads, the memory map and their list each take milliseconds. */
static void read_layout_and_list_threads(struct look_subject *subject, const struct round *round)
{
    struct parallel_work *listing = subject->threads.count ? NULL : threads_begin_listing(subject);
    read_memory_layout(subject, round);
    if (listing)
        parallel_finish(listing);
}

static bool has_thread_left_to_pause(const struct look_subject *subject, const struct round *round)
{
    VECTOR_EACH (each, &subject->threads) {
        const struct live_thread *thread = *each;
        if (thread->phase == THREAD_MOVING && thread_may_be_paused(thread, round))
            return clock_monotonic() < subject->running_pauses_end;
    }
    return false;
}

static void pause_threads(struct look_subject *subject, const struct round *round)
{
    subject->running_pauses_end = clock_monotonic() + RUNNING_PAUSES_BUDGET;
    threads_pause(subject, round);
    for (int attempt = 1; attempt < CATCH_ATTEMPTS && has_thread_left_to_pause(subject, round); attempt++) {
        threads_sample(subject, round);
        threads_pause(subject, round);
    }
}

static void read_stacks(struct look_subject *subject, const struct round *round)
{
    threads_adopt(subject, round);
    threads_sample(subject, round);
    if (subject_may_be_paused(subject, round))
        pause_threads(subject, round);
}

void subject_finish_stacks(struct look_subject *subject, const struct round *round)
{
    pause_threads(subject, round);
    threads_drop_gone(subject);
    subject->ended = subject->threads.count == 0;
    if (subject->ended)
        forget_program(subject);
}

static void read_process_state(struct look_subject *subject, pid_t reader)
{
    char io[512];
    subject->counts_io = proc_read_small(AT_FDCWD, proc_path(reader, "io").string, io, sizeof io) &&
                         proc_parse_io(io, &subject->io_bytes);
    bool frozen = proc_is_frozen(subject->pid);
    /* The freezer of cgroup v1 changes a thread's state without running it. */
    if (frozen != subject->frozen)
        threads_clear(subject);
    subject->frozen = frozen;
}

static void read_living(struct look_subject *subject, const struct round *round)
{
    pid_t reader = find_living_thread(subject, round);
    subject->live.target.reader_tid = reader ? reader : subject->pid;
    check_access(subject, subject->live.target.reader_tid);
    read_process_state(subject, subject->live.target.reader_tid);
    subject->hurried = round_is_late(round);
    if (subject->refusal || !reader)
        subject->depth = DEPTH_STATES;
    else if (subject->hurried && subject->threads.count == 0)
        subject->depth = MIN(subject->depth, DEPTH_CALLS);
    read_layout_and_list_threads(subject, round);
    threads_read(subject, round);
    if (subject->depth == DEPTH_MEMORY && subject->folder.shows_calls)
        read_stacks(subject, round);
    else if (subject->depth == DEPTH_MEMORY && subject_may_be_paused(subject, round))
        threads_hold(subject, round);
    threads_drop_gone(subject);
    subject->look_count++;
}

void subject_read(struct look_subject *subject, const struct round *round)
{
    subject->depth = round_restrict(round, &subject->live);
    subject->knows_children = false;
    if (subject->depth == DEPTH_NOTHING || subject->ended)
        return;
    round_step(round, subject->pid, DEPTH_NOTHING, "reading the state");
    bool present = read_identity(subject);
    if (present)
        read_living(subject, round);
    subject->ended = !present || subject->threads.count == 0;
    if (subject->ended)
        forget_program(subject);
    if (!subject->stat.state)
        check_access(subject, subject->pid);
}
