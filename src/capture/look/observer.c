/* The worker's side of a look: reads every process, has the decoders explain the waits, and checks that the
 * waiters held still meanwhile. All that belongs to one look is freed after it. */
#include <malloc.h>
#include <sys/resource.h>

#include "capture/debugger.h"
#include "capture/environment.h"
#include "capture/look/parallel.h"
#include "capture/look/roster.h"

enum {
    KEPT_HEAP_SIZE = 4 << 20,
    /* How far a chain of waits is followed outside the tree. */
    FOLLOW_LIMIT = 4,
};

struct look_draft {
    struct snapshot *snapshot;
    struct process_view *views; /* one for each member, with no process if it was left out */
};

/* A child that ended before it could be read was never part of the job. */
static bool is_reported(const struct look_subject *subject)
{
    bool refused_root = subject->refusal && subject->pid == subject->root;
    return subject->depth > DEPTH_NOTHING && subject->stat.state && !refused_root;
}

static bool is_decoded(const struct look_subject *subject, const struct process_view *view)
{
    return view->process && !subject->ended && subject->depth >= DEPTH_CALLS;
}

static void record_members(const struct look_roster *roster, const struct round *round,
                           struct look_draft *draft, pid_vector *pids)
{
    for (size_t i = 0; i < roster->members.count; i++) {
        struct look_subject *subject = roster->members.items[i];
        if (!is_reported(subject))
            continue;
        round_step(round, subject->pid, subject->depth == DEPTH_MEMORY ? DEPTH_CALLS : DEPTH_NOTHING,
                   "naming the frames");
        subject_record(subject, round, draft->snapshot, &draft->views[i]);
        if (!subject->ended)
            VECTOR_PUSH(round->scratch, pids, subject->pid);
    }
}

static struct look_draft describe_members(const struct look_roster *roster, const struct round *round)
{
    struct look_draft draft = {snapshot_create(),
                               ARENA_NEW(round->scratch, struct process_view, roster->members.count)};
    pid_vector *pids = ARENA_NEW(round->scratch, pid_vector, 1);
    record_members(roster, round, &draft, pids);
    struct kernel_objects *objects = kernel_objects_create(round->scratch, pids);
    for (size_t i = 0; i < roster->members.count; i++) {
        struct look_subject *subject = roster->members.items[i];
        if (!is_decoded(subject, &draft.views[i]))
            continue;
        round_step(round, subject->pid, subject->depth - 1, "decoding the waits");
        runtime_describe(subject->runtime, objects, &draft.views[i]);
    }
    return draft;
}

static void confirm_members(const struct look_roster *roster, const struct round *round,
                            struct look_draft *draft)
{
    for (size_t i = 0; i < roster->members.count; i++) {
        struct look_subject *subject = roster->members.items[i];
        round_step(round, subject->pid, DEPTH_NOTHING, "reading the threads again");
        subject_mark_held_still(subject, &draft->views[i]);
    }
    for (size_t i = 0; i < roster->members.count; i++) {
        struct look_subject *subject = roster->members.items[i];
        if (!is_decoded(subject, &draft->views[i]))
            continue;
        round_step(round, subject->pid, subject->depth - 1, "decoding the waits");
        runtime_confirm(subject->runtime, &draft->views[i]);
        if (subject->root)
            address_space_add_warnings(subject->space, draft->snapshot);
    }
}

/* A requested process that is refused is an error if it leaves nothing to report, and otherwise a warning. */
static void tell_refusals(const struct look_roster *roster, const struct round *round,
                          struct snapshot *snapshot)
{
    VECTOR_EACH (each, &roster->members) {
        struct look_subject *subject = *each;
        if (!subject->refusal || subject->pid != subject->root)
            continue;
        if (snapshot->processes.count == 0) {
            channel_fail(round->channel, subject->refusal);
            subject->refusal = NULL;
            return;
        }
        snapshot_warn(snapshot, "%s. %s", subject->refusal->message, subject->refusal->remedy);
        snapshot->incomplete = true;
    }
}

static void tell_restrictions(const struct look_roster *roster, const struct round *round,
                              struct snapshot *snapshot)
{
    static const char *const consequences[] = {
        [DEPTH_NOTHING] = "that process is left out",
        [DEPTH_STATES] = "only thread states are shown",
        [DEPTH_CALLS] = "its stacks and locks are missing",
        [DEPTH_MEMORY] = "a file that it maps is left unread",
    };
    const struct look_request *request = round->request;
    for (size_t i = 0; i < request->restriction_count; i++) {
        const struct restriction *restriction = &request->restrictions[i];
        const struct look_subject *subject = map_find(roster->by_pid, &restriction->pid, sizeof(pid_t));
        if (restriction->pid && !subject)
            continue;
        snapshot_warn(snapshot, "%s; %s", restriction->cause, consequences[restriction->depth]);
        snapshot->incomplete |= !subject || subject->root;
    }
}

static void take_look(struct look_roster *roster, const struct round *round)
{
    roster_read(roster, round);
    roster_watch_running(roster, round);
    struct look_draft draft = describe_members(roster, round);
    /* A proof needs locks' owners to be read after every waiter's counters, so a process that joins the look
     * means decoding all of them again. */
    for (int depth = 0;
         depth < FOLLOW_LIMIT && !round_is_late(round) && roster_follow_waits(roster, round, draft.snapshot);
         depth++) {
        snapshot_destroy(draft.snapshot);
        draft = describe_members(roster, round);
    }
    confirm_members(roster, round, &draft);
    VECTOR_EACH (subject, &roster->members)
        threads_release(*subject);
    struct parallel_work *closing = roster_begin_closing(roster);
    round_step(round, 0, DEPTH_NOTHING, "sending the snapshot");
    environment_settle_ranks(round->knowledge, draft.snapshot);
    tell_restrictions(roster, round, draft.snapshot);
    tell_refusals(roster, round, draft.snapshot);
    if (round->request->pause == PAUSE_ALWAYS)
        pause_warn_of_forcing(draft.snapshot, "--ptrace always");
    channel_send(round->channel, draft.snapshot);
    channel_done(round->channel);
    snapshot_destroy(draft.snapshot);
    parallel_finish(closing);
    roster_rest(roster, round);
}

static void raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

void observer_serve(struct channel *channel, void *argument)
{
    const struct observer_setup *setup = argument;
    const struct capture_options *options = &setup->options;
    struct look_roster roster = {.caller = setup->caller};
    unsigned char stack_buffer[STACK_COPY_LIMIT];
    struct round round = {
        .knowledge = options->knowledge,
        .wants_locals = options->locals,
        .wants_children = !options->no_children,
        .channel = channel,
        .modules =
            module_cache_create(&(struct symbol_options){options->system_debug_info, options->debuginfod}),
        .stack_buffer = stack_buffer,
    };
    AUTO_ARENA struct arena arena = {0};
    struct error *error = debugger_state_read(options->debugger_state, &arena, &round.debugger);
    if (error)
        channel_fail(channel, error);
    struct sampler *sampler = sampler_create(roster.caller, round.wants_children);
    raise_file_limit();
    /* Scratch memory comes and goes with each look; giving it back would only fault it in again. */
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_SIZE);
    /* A heap for each helper thread would take 64 MiB of address space. */
    mallopt(M_ARENA_MAX, 1);
    for (size_t size; (round.request = channel_receive(channel, &size));) {
        AUTO_ARENA struct arena scratch = {0};
        round.scratch = &scratch;
        if (round.request->sampling.period)
            sampler_serve(sampler, &round);
        else
            take_look(&roster, &round);
    }
}
