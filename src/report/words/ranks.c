#include "report/words/ranks.h"

#include "base/text.h"
#include "report/words/describe.h"
#include "report/words/histories.h"
#include "report/words/operands.h"

enum {
    CALLERS_SHOWN = 3,
    LONGEST_RANK_LIST = 60,
    MOST_UNMATCHED = 3,
};

static bool is_unlabelled(const struct rank_class *class)
{
    VECTOR_EACH (thread, &class->threads) {
        if ((*thread)->process->rank == NO_RANK)
            return true;
    }
    return false;
}

static const char *list_processes(struct arena *arena, const struct rank_class *class)
{
    AUTO_TEXT struct text list = {0};
    VECTOR_EACH (thread, &class->threads)
        text_append_format(&list, list.length ? ",%s" : "%s",
                           describe_pasted_process(arena, (*thread)->process));
    return arena_copy_string(arena, text_string(&list));
}

const char *rank_class_numbers(struct arena *arena, const struct rank_class *class)
{
    if (is_unlabelled(class))
        return list_processes(arena, class);
    AUTO_TEXT struct text list = {0};
    VECTOR_EACH (range, &class->numbers) {
        text_append_format(&list, list.length ? ",%d" : "%d", range->first);
        if (range->last > range->first)
            text_append_format(&list, "-%d", range->last);
    }
    return arena_copy_string(arena, text_string(&list));
}

const char *rank_class_label(struct arena *arena, const struct rank_class *class)
{
    const char *list = rank_class_numbers(arena, class);
    const char *one = is_unlabelled(class) ? "process" : "rank",
               *many = is_unlabelled(class) ? "processes" : "ranks";
    if (strlen(list) <= LONGEST_RANK_LIST)
        return arena_format(arena, "%s %s", class->count == 1 ? one : many, list);
    const char *cut = memrchr(list, ',', LONGEST_RANK_LIST);
    return arena_format(arena, "%s %.*s,... (%zu in all)", many, (int)(cut - list), list, class->count);
}

/* MPICH builds its MPI-IO on other MPI calls. */
bool rank_names_outer_call(const struct rank *rank)
{
    const char *operation = attributes_name(&rank->wait->resource.attributes, ATTRIBUTE_OPERATION);
    return rank->call.outer || (string_starts_with(rank->call.name, "MPI_") && operation &&
                                !string_equals(rank->call.name, operation));
}

/* A library's function that the rules name with a phrase says what the operation is for. */
static const char *describe_read_wait(struct arena *arena, const struct rank *rank)
{
    const char *operation = describe_operation(arena, rank->wait);
    const struct frame *frame = rank->call.name ? rank->call.stack->frames[rank->call.position] : NULL;
    bool has_purpose = rank_names_outer_call(rank) || (frame && strchr(rank->call.name, ' ') &&
                                                       !string_equals(frame->name, rank->call.name));
    return has_purpose ? arena_format(arena, "%s: %s", rank->call.name, operation) : operation;
}

static const char *describe_doing(struct arena *arena, const struct diagnosis *diagnosis,
                                  const struct rank_class *class)
{
    const struct thread *thread = class->threads.items[0];
    const struct thread_diagnosis *facts = diagnosis_of_thread(diagnosis, thread);
    const struct rank *rank = diagnosis_of_process(diagnosis, thread->process)->rank;
    if (rank->wait)
        return describe_read_wait(arena, rank);
    if (rank->side && thread_stack(thread)->depth == 0)
        return describe_side(arena, rank->side);
    if (class->call.name)
        return class->call.name;
    if (finding_is_hang(facts->finding) && !facts->queued && facts->finding->name->class != CLUE_RANKS)
        return arena_format(arena, "%s [%s]", verdict_names[facts->finding->verdict],
                            finding_id(facts->finding));
    return class->working ? "working" : describe_wait(arena, diagnosis, thread);
}

const char *rank_class_description(struct arena *arena, const struct diagnosis *diagnosis,
                                   const struct rank_class *class)
{
    if (class->threads.count == 0)
        return class->job->whole ? "missing: dead or ended\t" : "missing: not captured, or dead\t";
    const struct rank_call *call = &class->call;
    const char *doing = describe_doing(arena, diagnosis, class);
    const char *place =
        call->name
            ? describe_place(arena, diagnosis, call->stack, call->position + 1, CALLERS_SHOWN)
            : describe_place(arena, diagnosis, thread_stack(class->threads.items[0]), 0, CALLERS_SHOWN);
    return arena_format(arena, "%s\t%s", doing ? doing : "", place ? place : "");
}

const char *rank_class_row(struct arena *arena, const struct diagnosis *diagnosis,
                           const struct rank_class *class)
{
    return arena_format(arena, "%s\t%s", rank_class_label(arena, class),
                        rank_class_description(arena, diagnosis, class));
}

void rank_append_unmatched(struct arena *arena, const struct rank *rank, string_vector *lines)
{
    size_t count = 0;
    for (size_t i = 0; rank->look && i < rank->look->messages.count; i++) {
        const struct message *message = &rank->look->messages.items[i];
        struct attributes operands = {0};
        if (message->kind != MESSAGE_UNMATCHED || message_is_internal(message) || count++ >= MOST_UNMATCHED)
            continue;
        message_to_attributes(arena, message, &operands);
        VECTOR_PUSH(arena, lines,
                    arena_format(arena, "Arrived at rank %d, and matches no receive: a message%s.",
                                 rank->number, describe_operands(arena, &operands)));
    }
    if (count > MOST_UNMATCHED)
        VECTOR_PUSH(arena, lines, arena_format(arena, "(%zu more such messages)", count - MOST_UNMATCHED));
}
