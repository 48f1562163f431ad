#include "analyze/ranks/transfers.h"

#include <sys/param.h>

#include "analyze/diagnosis.h"
#include "analyze/thresholds.h"
#include "base/text.h"

static bool accepts(int wanted, int given)
{
    return wanted == given || wanted == OPERAND_UNKNOWN || given == OPERAND_UNKNOWN ||
           (wanted == MATCHES_ANY && given >= 0);
}

unsigned message_differences(const struct message *receive, const struct incoming_message *incoming)
{
    return (accepts(receive->peer, incoming->sender) ? 0 : DIFFERS_IN_SOURCE) |
           (accepts(receive->tag, incoming->message->tag) ? 0 : DIFFERS_IN_TAG) |
           (string_equals(receive->group_id, incoming->message->group_id) ? 0 : DIFFERS_IN_GROUP);
}

static const message_vector *messages_of(const struct rank *rank)
{
    static const message_vector none;
    return rank && rank->look ? &rank->look->messages : &none;
}

/* The receiver knows the tag of a send whose own rank does not. */
static bool has_matched_nothing(const struct rank *receiver, const struct incoming_message *send)
{
    VECTOR_EACH (message, messages_of(receiver)) {
        if (message->kind == MESSAGE_UNMATCHED && send->message->tag == OPERAND_UNKNOWN &&
            message->size == send->message->size && !message_differences(message, send))
            return true;
    }
    return false;
}

static void match_send(struct arena *arena, struct job *job, struct rank *sender, const struct message *send)
{
    struct rank *receiver = job_find_rank(job, send->peer);
    struct incoming_message incoming = {send, sender->number};
    if (!receiver || has_matched_nothing(receiver, &incoming))
        return;
    /* Where only the call's arguments are known, one of several sends may have ended long ago. */
    if (sender->look->all_messages || sender->wait->rule == WAKERS_ALL)
        VECTOR_PUSH(arena, &receiver->incoming, incoming);
    VECTOR_EACH (receive, messages_of(receiver)) {
        if (receive->kind == MESSAGE_RECEIVE && !message_differences(receive, &incoming)) {
            sender->transferring |= send->awaited;
            receiver->transferring |= receive->awaited;
        }
    }
}

static enum transfer_length length_of(int64_t size)
{
    return size < 0 ? TRANSFER_UNKNOWN : size >= LONG_TRANSFER_BYTES ? TRANSFER_LONG : TRANSFER_SHORT;
}

static enum transfer_length longest_awaited(const struct rank *rank)
{
    const struct attributes *attributes = &rank->wait->resource.attributes;
    if (attributes_have(attributes, ATTRIBUTE_PROBING))
        return TRANSFER_SHORT;
    enum transfer_length longest = length_of(
        attributes_have(attributes, ATTRIBUTE_SIZE) ? attributes_number(attributes, ATTRIBUTE_SIZE) : -1);
    VECTOR_EACH (message, messages_of(rank)) {
        if (message->awaited && rank->wait->resource.kind == WAIT_MESSAGE)
            longest = MAX(longest, length_of(message->size));
    }
    return longest;
}

static void match_messages(struct arena *arena, struct job *job, struct rank *rank)
{
    if (rank->wait)
        rank->transfer_length = longest_awaited(rank);
    VECTOR_EACH (message, messages_of(rank)) {
        rank->transferring |= message->awaited && message->begun;
        if (message->kind == MESSAGE_UNMATCHED)
            VECTOR_PUSH(arena, &rank->incoming, {message, message->peer});
        else if (message->kind == MESSAGE_SEND)
            match_send(arena, job, rank, message);
    }
}

/* Every message that was sent has arrived. */
static bool is_quiet(const struct snapshot *snapshot, const struct job *job)
{
    uint16_t in_flight = snapshot->listed.unarrived;
    VECTOR_EACH (rank, &job->ranks) {
        const struct process *process = rank->thread->process;
        if (!process->looks.count || !VECTOR_LAST(&process->looks).counts_messages)
            return false;
        if (!process->model)
            in_flight +=
                VECTOR_LAST(&process->looks).messages_sent - VECTOR_LAST(&process->looks).messages_arrived;
    }
    return in_flight == 0 && !job_lacks_ranks(job);
}

/* MPI moves data in the thread that waits, and gloo in a helper. */
static bool is_asleep(const struct diagnosis *diagnosis, const struct rank *rank)
{
    VECTOR_EACH (thread, &rank->thread->process->threads) {
        const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, *thread);
        if (facts->helper && facts->movement.activity == ACTIVITY_WORKING)
            return false;
    }
    return diagnosis_of_thread(diagnosis, rank->thread)->movement.activity == ACTIVITY_STILL;
}

void transfers_match(struct diagnosis *diagnosis, struct job *job)
{
    VECTOR_EACH (rank, &job->ranks) {
        rank->asleep = is_asleep(diagnosis, rank);
        match_messages(&diagnosis->arena, job, rank);
    }
    job->quiet = is_quiet(diagnosis->snapshot, job);
}

static int operand_of(const struct rank *rank, enum attribute_key key)
{
    const struct attributes *attributes = &rank->wait->resource.attributes;
    return attributes_have(attributes, key) ? (int)attributes_number(attributes, key) : OPERAND_UNKNOWN;
}

static bool may_receive_from(const struct rank *receiver, const struct rank *sender)
{
    return attributes_have(&sender->wait->resource.attributes, ATTRIBUTE_SENDING) &&
           !attributes_have(&receiver->wait->resource.attributes, ATTRIBUTE_SENDING) &&
           accepts(operand_of(sender, ATTRIBUTE_PEER), receiver->number) &&
           accepts(operand_of(receiver, ATTRIBUTE_PEER), sender->number) &&
           accepts(operand_of(receiver, ATTRIBUTE_TAG), operand_of(sender, ATTRIBUTE_TAG));
}

/* Neither moves data, and neither call could be the other's counterpart. */
static bool sleep_apart(const struct rank *rank, const struct rank *other)
{
    return rank->asleep && other->asleep && other->wait && !may_receive_from(rank, other) &&
           !may_receive_from(other, rank);
}

/* Ranks that swap large messages often post their receives first, and then all sit in their sends. */
bool rank_may_transfer_unseen(const struct rank *rank, const struct rank *other)
{
    const struct resource *resource = &rank->wait->resource;
    if (other->look && other->look->all_messages)
        return false;
    bool other_exchanges = other->wait ? other->wait->resource.kind == WAIT_MESSAGE
                                       : other->call.name && !other->call.collective;
    if (resource->kind == WAIT_COLLECTIVE && rank->wait->rule == WAKERS_ALL)
        return false;
    if (rank->transfer_length == TRANSFER_UNKNOWN)
        return resource->kind == WAIT_MESSAGE && other_exchanges && !sleep_apart(rank, other);
    return rank->transfer_length == TRANSFER_LONG;
}
