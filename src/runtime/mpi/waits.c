#include "runtime/mpi/waits.h"

#include "runtime/mpi/awaited.h"

typedef VECTOR(int) rank_numbers;

static void add_members(struct arena *arena, rank_numbers *ranks, const struct communicator *communicator)
{
    for (int i = 0; i < communicator->size; i++)
        VECTOR_PUSH(arena, ranks, communicator_world_rank(communicator, i));
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

/* Sets none if any of them is unknown. */
static void set_ranks(struct arena *arena, rank_numbers *ranks, struct wait_edge *wait)
{
    VECTOR_SORT(ranks, by_number);
    for (size_t i = 0; i < ranks->count && ranks->items[0] >= 0; i++) {
        if (i && ranks->items[i] <= VECTOR_LAST(&wait->ranks).last + 1)
            VECTOR_LAST(&wait->ranks).last = ranks->items[i];
        else
            VECTOR_PUSH(arena, &wait->ranks, {ranks->items[i], ranks->items[i]});
    }
}

/* The request that stands for the wait: the first with a tag and a peer. A step of a collective comes before
 * a request without a tag, which may be another step. */
static int weight_as_example(const struct message *message)
{
    return message_is_internal(message) ? 2 : (message->tag != OPERAND_UNKNOWN) * 3 + (message->peer >= 0);
}

/* The peer, tag and size of a collective's step are the library's own business. */
static void set_operands(const struct process_view *view, const struct mpi_call *call, struct message shown,
                         int64_t others, struct wait_edge *wait)
{
    bool is_step = message_is_internal(&shown);
    if (is_step)
        shown = (struct message){.peer = OPERAND_UNKNOWN,
                                 .tag = OPERAND_UNKNOWN,
                                 .size = OPERAND_UNKNOWN,
                                 .group = shown.group,
                                 .group_id = shown.group_id};
    message_to_attributes(&view->snapshot->arena, &shown, &wait->resource.attributes);
    view_set_flag(view, wait, ATTRIBUTE_NONBLOCKING, is_step);
    view_set_flag(view, wait, ATTRIBUTE_PROBING, call->type->kind == CALL_PROBE && !call->type->polls);
    if (others && !is_step && call->type->kind >= CALL_WAIT_ALL)
        view_set_number(view, wait, ATTRIBUTE_OTHER_REQUESTS, others);
}

/* A peer that is not known may be any member. One wait has one rule. Where all of several requests are
 * needed, those that name their peers are enough to show a deadlock, and wildcards are left out. */
static void describe_messages(const struct process_view *view, const struct mpi_call *call,
                              const struct awaited *awaited, struct wait_edge *wait)
{
    const struct message *shown = NULL;
    int64_t count = 0;
    bool any_named = false;
    VECTOR_EACH (request, &awaited->requests) {
        const struct message *message = &request->message;
        if (!message->awaited)
            continue;
        count++;
        any_named |= message->peer >= 0;
        shown = !shown || weight_as_example(message) > weight_as_example(shown) ? message : shown;
    }
    if (!shown)
        return;
    bool needs_all = any_named && (awaited->needs_all || (count == 1 && !awaited->partial));
    rank_numbers ranks = {0};
    struct map *listed = map_create(view->scratch);
    VECTOR_EACH (request, &awaited->requests) {
        int peer = request->message.peer;
        if (!request->message.awaited || (needs_all && peer < 0))
            continue;
        void **slot = map_slot(listed, &request->communicator, sizeof(void *));
        if (peer >= 0)
            VECTOR_PUSH(view->scratch, &ranks, peer);
        else if (!*slot)
            add_members(view->scratch, *slot = &ranks, request->communicator);
    }
    wait->resource.kind = WAIT_MESSAGE;
    wait->rule = needs_all ? WAKERS_ALL : awaited->partial ? WAKERS_OPEN : WAKERS_ANY;
    wait->inferred = awaited->inferred;
    set_ranks(&view->snapshot->arena, &ranks, wait);
    set_operands(view, call, *shown, count - 1, wait);
}

/* The communicator on which all the steps of a collective are pending, or NULL. */
static const struct communicator *communicator_of_steps(const struct awaited *awaited)
{
    const struct communicator *found = NULL;
    VECTOR_EACH (request, &awaited->requests) {
        if (request->message.awaited && found && request->communicator != found)
            return NULL;
        found = request->message.awaited ? request->communicator : found;
    }
    return found;
}

/* A library may take a collective apart over communicators of its own, so the call's argument comes first. */
static void describe_collective(struct mpi_reading *reading, const struct mpi_call *call,
                                const struct awaited *awaited, struct wait_edge *wait)
{
    const struct process_view *view = reading->view;
    const struct communicator *of_steps = reading->knows_steps ? communicator_of_steps(awaited) : NULL;
    bool finalizing = call->type->kind == CALL_FINALIZE;
    const struct communicator *communicator =
        finalizing ? reading->library->find_communicator(reading, reading->library->fortran_world, true)
        : call->communicator ? call->communicator
                             : of_steps;
    communicator = communicator || !finalizing ? communicator : communicator_of_launcher(reading);
    if (!communicator || communicator->inter)
        return;
    rank_numbers ranks = {0};
    add_members(view->scratch, &ranks, communicator);
    set_ranks(&view->snapshot->arena, &ranks, wait);
    wait->resource.kind = WAIT_COLLECTIVE;
    wait->rule = call->type->kind == CALL_ROOTED || call->operands.size == 0 ? WAKERS_ANY : WAKERS_ALL;
    wait->inferred = !finalizing && !call->recorded && communicator != of_steps;
    view_set_flag(view, wait, ATTRIBUTE_FINALIZING, finalizing);
    view_set_name(view, wait, ATTRIBUTE_GROUP, finalizing ? NULL : communicator->name);
    view_set_name(view, wait, ATTRIBUTE_GROUP_ID, communicator->id);
    if (communicator_world_rank(communicator, call->root) >= 0)
        view_set_number(view, wait, ATTRIBUTE_ROOT, communicator_world_rank(communicator, call->root));
    if (call->operands.size >= 0)
        view_set_number(view, wait, ATTRIBUTE_SIZE, call->operands.size);
    if (call->sequence)
        view_set_number(view, wait, ATTRIBUTE_SEQUENCE, (int64_t)call->sequence);
}

/* The awaited ones come first, so that the limit drops others. MPICH's sends do not show whether they are
 * steps of a collective. */
static void list_messages(const struct mpi_reading *reading, const struct awaited *awaited, struct look *look)
{
    bool unclear = look->wait.resource.kind == WAIT_COLLECTIVE && !reading->knows_steps;
    for (int pass = 0; pass < 2; pass++) {
        VECTOR_EACH (request, &awaited->requests) {
            const struct message *message = &request->message;
            if (message->awaited != pass && look->messages.count < MOST_LISTED_MESSAGES &&
                (!unclear || message->kind == MESSAGE_UNMATCHED))
                VECTOR_PUSH(&reading->view->snapshot->arena, &look->messages, *message);
        }
    }
    look->all_messages = reading->all_requests && !unclear && awaited->requests.count <= MOST_LISTED_MESSAGES;
}

void mpi_describe_wait(struct mpi_reading *reading, const struct thread_view *thread,
                       const struct mpi_call *call)
{
    const struct process_view *view = reading->view;
    struct awaited awaited = awaited_find(reading, thread, call);
    struct wait_edge wait = {.resource.traffic = reading->traffic};
    view_set_name(view, &wait, ATTRIBUTE_OPERATION, call->type->name);
    if (call->type->kind >= CALL_COLLECTIVE)
        describe_collective(reading, call, &awaited, &wait);
    else
        describe_messages(view, call, &awaited, &wait);
    if (!wait.ranks.count)
        return;
    view_set_flag(view, &wait, ATTRIBUTE_SOLE_CALLER, reading->sole_caller);
    thread->look->wait = wait;
    list_messages(reading, &awaited, thread->look);
}
