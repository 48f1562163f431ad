#include "analyze/findings/rank_mismatch.h"

#include "analyze/diagnosis.h"
#include "analyze/ranks/meetings.h"
#include "analyze/ranks/transfers.h"

static bool has(const struct rank *rank, enum attribute_key key)
{
    return rank->wait && attributes_have(&rank->wait->resource.attributes, key);
}

static enum clue_kind finished_early(const struct rank *rank)
{
    return has(rank, ATTRIBUTE_FINALIZING) ? FOUND_PEER_FINISHED : FOUND_RANKS_DIFFER;
}

static enum clue_kind disagreement_in_group(const struct rank *rank)
{
    if (!rank->meeting || rank->meeting->group->meetings.count < 2)
        return FOUND_RANKS_DIFFER;
    struct meeting **meetings = rank->meeting->group->meetings.items;
    switch (collectives_differ_in(rank->wait, meetings[meetings[0] == rank->meeting]->wait)) {
    case ATTRIBUTE_OPERATION:
        return FOUND_OPERATIONS_DIFFER;
    case ATTRIBUTE_ROOT:
        return FOUND_ROOTS_DIFFER;
    case ATTRIBUTE_SIZE:
    case ATTRIBUTE_ELEMENTS:
    case ATTRIBUTE_DATA_TYPE:
        return FOUND_SIZES_DIFFER;
    default:
        return FOUND_RANKS_DIFFER;
    }
}

/* A message for this rank that one of its receives would take, but for one operand. */
static enum clue_kind near_miss(const struct rank *rank)
{
    enum clue_kind kind = FOUND_RANKS_DIFFER;
    for (size_t i = 0; rank->look && i < rank->look->messages.count; i++) {
        const struct message *receive = &rank->look->messages.items[i];
        if (receive->kind != MESSAGE_RECEIVE || message_is_internal(receive))
            continue;
        VECTOR_EACH (incoming, &rank->incoming) {
            unsigned differences =
                message_is_internal(incoming->message) ? 0 : message_differences(receive, incoming);
            /* A receive that is only posted may be meant for a later message. */
            if (!receive->awaited && !(differences == DIFFERS_IN_TAG && incoming->message->awaited &&
                                       receive->size == incoming->message->size))
                continue;
            if (differences == DIFFERS_IN_TAG)
                return FOUND_WRONG_TAG;
            if (differences == DIFFERS_IN_GROUP ||
                (differences == DIFFERS_IN_SOURCE && kind == FOUND_RANKS_DIFFER))
                kind = differences == DIFFERS_IN_GROUP ? FOUND_WRONG_GROUP : FOUND_WRONG_SOURCE;
        }
    }
    return kind;
}

static const struct rank *peer_of(const struct rank *rank)
{
    return has(rank, ATTRIBUTE_PEER)
               ? job_find_rank(rank->job,
                               (int)attributes_number(&rank->wait->resource.attributes, ATTRIBUTE_PEER))
               : NULL;
}

/* Its peer has gone on to a collective. The messages inside a library's collective are not the program's. */
static enum clue_kind unanswered(const struct rank *rank)
{
    const struct rank *peer = peer_of(rank);
    if (!peer || !peer->meeting || rank->call.outer)
        return FOUND_RANKS_DIFFER;
    return has(rank, ATTRIBUTE_SENDING) ? FOUND_NO_RECEIVE : FOUND_NO_SEND;
}

/* `from` may be MATCHES_ANY. */
static bool awaits_step(const struct rank *rank, int from)
{
    VECTOR_EACH (message, &rank->look->messages) {
        if (message->awaited && message_is_internal(message) &&
            (from == MATCHES_ANY || message->peer == from))
            return true;
    }
    return false;
}

/* That collective waits for this very rank. Others may have passed through it, and so differ by no fault. */
static enum clue_kind holds_up_its_peer(const struct rank *rank)
{
    enum clue_kind kind = unanswered(rank);
    return kind != FOUND_RANKS_DIFFER && !has(peer_of(rank), ATTRIBUTE_FINALIZING) &&
                   awaits_step(peer_of(rank), rank->number)
               ? kind
               : FOUND_RANKS_DIFFER;
}

static enum clue_kind sends_to_itself(const struct rank *rank)
{
    return has(rank, ATTRIBUTE_SENDING) && peer_of(rank) == rank ? FOUND_SEND_TO_SELF : FOUND_RANKS_DIFFER;
}

static enum clue_kind kind_of_cycle(const rank_list *ranks)
{
    size_t senders = 0, receivers = 0, in_collectives = 0;
    bool several_groups = false;
    const struct meeting *first = ranks->items[0]->meeting;
    VECTOR_EACH (rank, ranks) {
        senders += has(*rank, ATTRIBUTE_SENDING);
        receivers += has(*rank, ATTRIBUTE_PEER) && !has(*rank, ATTRIBUTE_SENDING);
        in_collectives += (*rank)->meeting != NULL;
        several_groups |= first && (*rank)->meeting && (*rank)->meeting->group != first->group;
    }
    if (senders == ranks->count || receivers == ranks->count)
        return senders ? FOUND_SEND_CYCLE : FOUND_RECEIVE_CYCLE;
    return in_collectives == ranks->count && several_groups ? FOUND_GROUP_ORDER : FOUND_RANKS_DIFFER;
}

struct rank_mismatch rank_mismatch_find(const rank_list *ranks)
{
    static enum clue_kind (*const tests[])(const struct rank *) = {
        near_miss, sends_to_itself, holds_up_its_peer, finished_early, disagreement_in_group, unanswered};
    for (size_t i = 0; i < ARRAY_LENGTH(tests); i++) {
        VECTOR_EACH (rank, ranks) {
            enum clue_kind kind = tests[i](*rank);
            if (kind != FOUND_RANKS_DIFFER)
                return (struct rank_mismatch){kind, *rank};
        }
    }
    return (struct rank_mismatch){kind_of_cycle(ranks), ranks->items[0]};
}

bool collective_steps_differ(const struct job *job)
{
    VECTOR_EACH (rank, &job->ranks) {
        if (!rank->meeting || rank->meeting->transferring || !rank->look->all_messages ||
            !awaits_step(rank, MATCHES_ANY))
            return false;
    }
    return job->quiet;
}

bool ranks_agree(const struct diagnosis *diagnosis, const struct job *job)
{
    bool any_lacks_nobody = false;
    VECTOR_EACH (rank, &job->ranks) {
        const struct resource_node *resource = graph_thread(diagnosis, rank->thread)->edge.resource;
        if (!rank->wait || !resource)
            return false;
        any_lacks_nobody |= resource->wakers.count == 0;
    }
    return any_lacks_nobody;
}
