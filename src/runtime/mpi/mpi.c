/* MPI: says which message or collective each thread in an MPI call waits for. docs/mpi.md has the sources. */
#include "base/text.h"
#include "runtime/mpi/agent_reader.h"
#include "runtime/mpi/mpi4py.h"
#include "runtime/mpi/naps.h"
#include "runtime/mpi/transport.h"
#include "runtime/mpi/waits.h"
#include "runtime/types.h"

static const struct mpi_library *const libraries[] = {&open_mpi_library, &mpich_library};

struct mpi_state {
    const struct mpi_library *library;
    void *build;
    uint64_t agent;
    /* A hash of the waits and the counts of messages, at this look and at the one before; 0 if unknown. */
    uint64_t standing, earlier_standing;
    bool polls; /* a thread is in a call that returns at once, and its caller may stop asking */
};

static bool has_mpi(const struct process *process)
{
    VECTOR_EACH (module, &process->modules) {
        if (string_starts_with(*module, "libmpi"))
            return true;
    }
    return false;
}

static void *open_mpi_runtime(struct process_view *view)
{
    for (size_t i = 0; i < ARRAY_LENGTH(libraries) && has_mpi(view->process); i++) {
        void *build = libraries[i]->open(view);
        if (!build)
            continue;
        struct mpi_state *state = memory_allocate(sizeof *state);
        *state = (struct mpi_state){libraries[i], build, agent_locate(view)};
        return state;
    }
    return NULL;
}

static void close_mpi_runtime(void *state)
{
    free(((struct mpi_state *)state)->build);
    free(state);
}

/* A lock whose owner is known says more than the call around it. */
static bool has_better_wait(const struct thread_view *thread)
{
    const struct wait_edge *wait = &thread->look->wait;
    return wait_kind_has(wait->resource.kind, TRAIT_LOCK) && wait->wakers.count;
}

static uint64_t hash_wait(const struct thread_view *thread, const struct mpi_call *call, uint64_t seed)
{
    const struct wait_edge *wait = &thread->look->wait;
    uint64_t words[] = {thread->task.tid, call->caller->pc, call->caller->stack_pointer,
                        thread->look->messages.count};
    return hash_bytes(wait->ranks.items, wait->ranks.count * sizeof *wait->ranks.items,
                      hash_bytes(words, sizeof words, seed));
}

static void warn_of_layout(const struct process_view *view, enum mpi_knowledge knowledge)
{
    if (knowledge == KNOWS_WORLD)
        snapshot_warn(view->snapshot, "this build of MPI has an unknown layout, so only calls on "
                                      "MPI_COMM_WORLD show their peers and tags");
    else if (knowledge == KNOWS_COMMUNICATORS)
        snapshot_warn(view->snapshot, "this build of MPI keeps its requests in an unknown layout, so "
                                      "MPI_Wait shows its peers only under hangdiag run --mpi-agent");
}

static void restate_as_nap(const struct process_view *view, const struct wait_edge *sleep,
                           struct wait_edge *wait)
{
    wait->rule = WAKERS_OPEN;
    wait->inferred = wait->timed = wait->retried = true;
    wait->timeout = sleep->timeout;
    wait->call = sleep->call;
    view_set_flag(view, wait, ATTRIBUTE_BETWEEN_POLLS, true);
}

/* The line may have other calls too. On the world, a reduction only makes its own communicator. */
static void name_outer_call(const struct inquiry *inquiry, size_t thread_index, const struct mpi_call *call)
{
    struct wait_edge *wait = &inquiry->threads.items[thread_index].look->wait;
    bool is_other_call =
        string_equals(attributes_name(&wait->resource.attributes, ATTRIBUTE_GROUP), "MPI_COMM_WORLD") &&
        !string_equals(call->type->name, "MPI_Comm_dup");
    if (inquiry->python && wait_is_for_ranks(wait) && !is_other_call)
        view_set_name(inquiry->view, wait, ATTRIBUTE_OUTER_CALL,
                      mpi4py_reduction(inquiry->python, &inquiry->python->threads[thread_index]));
}

static void describe(void *opened, struct inquiry *inquiry)
{
    struct mpi_state *state = opened;
    struct process_view *view = inquiry->view;
    struct mpi_reading reading = {view, state->library, state->build, state->agent,
                                  map_create(view->scratch)};
    enum mpi_knowledge knowledge = state->library->read(&reading);
    state->earlier_standing = state->standing;
    state->standing = reading.traffic;
    state->polls = false;
    VECTOR_EACH (thread, &inquiry->threads) {
        struct mpi_call call;
        struct wait_edge before = thread->look->wait;
        if (has_better_wait(thread))
            continue;
        size_t index = (size_t)(thread - inquiry->threads.items);
        bool in_call = mpi_call_find(&reading, thread, &call);
        if (!in_call && !nap_find_poll(&reading, inquiry, index, &call))
            continue;
        warn_of_layout(view, knowledge);
        mpi_describe_wait(&reading, thread, &call);
        name_outer_call(inquiry, index, &call);
        if (!in_call && wait_is_for_ranks(&thread->look->wait))
            restate_as_nap(view, &before, &thread->look->wait);
        if (wait_is_for_ranks(&thread->look->wait))
            thread->look->wait.resource.traffic +=
                call.calls_made + transport_read_traffic(inquiry, reading.traffic);
        thread->look->held_still &= !wait_is_for_ranks(&thread->look->wait);
        state->standing = state->standing ? hash_wait(thread, &call, state->standing) : 0;
        state->polls |= call.type->polls;
    }
}

/* A rank polls, so the kernel's counts say nothing. It has held still if since the look before it has stayed
 * in its call, and no message has left or reached it. */
static void confirm(void *opened, struct process_view *view)
{
    const struct mpi_state *state = opened;
    bool still = state->standing && state->standing == state->earlier_standing && !state->polls;
    for (size_t i = 0; i < view->thread_count; i++) {
        struct look *look = view->threads[i].look;
        if (wait_is_for_ranks(&look->wait))
            look->held_still = still;
    }
}

const struct runtime_type mpi_runtime = {
    .open = open_mpi_runtime, .close = close_mpi_runtime, .describe = describe, .confirm = confirm};
