#include "job/slurm/answers.h"

#include "snapshot/format.h"

enum {
    MOST_NAMED = 64
};

static void node_leave(struct node *node, enum node_state state)
{
    node->state = state;
    text_deinit(&node->answer);
    node->answer = (struct text){0};
}

void node_fail(struct snapshot *snapshot, struct node *node, const char *reason)
{
    node->failure = snapshot_string(snapshot, reason);
    node_leave(node, NODE_FAILED);
}

static void node_merge(struct batch *batch, struct node *node)
{
    const char *answer = text_string(&node->answer);
    struct snapshot *into;
    struct error *error = batch_destination(batch, answer, node->answer.length, &into);
    struct snapshot_reader *reader = snapshot_reader_create(into, node->place->name);
    error = error ? error : snapshot_reader_feed(reader, answer, node->answer.length);
    snapshot_reader_destroy(reader);
    if (error) {
        node_fail(batch->job, node, error->message);
        error_destroy(error);
        return;
    }
    node_leave(node, NODE_ANSWERED);
}

void node_take_line(struct batch *batch, struct node *node, const struct relay_line *line)
{
    struct snapshot *snapshot = batch->job;
    if (line->kind == RELAY_FAILED)
        text_truncate(&node->answer, 0);
    relay_append_text(line, &node->answer);
    if (line->kind == RELAY_FAILED)
        node_fail(snapshot, node, text_string(&node->answer));
    else if (line->kind == RELAY_END)
        node_merge(batch, node);
    else if (node->answer.length > INPUT_SIZE_LIMIT)
        node_fail(snapshot, node, "its snapshot is over the limit of 1 GiB");
}

/* Why a node's part is missing, or lacks something; or NULL. */
static const char *node_trouble(const struct node *node)
{
    if (node->state == NODE_ANSWERED)
        return node->attempt == ATTEMPT_WITHOUT_GPUS ? node->failure : NULL;
    return node->failure;
}

/* One warning for all the nodes from `first` on that had the same trouble. */
static void warn_of_trouble(struct snapshot *snapshot, const node_vector *nodes, struct node *first)
{
    const char *trouble = node_trouble(first);
    bool answered = first->state == NODE_ANSWERED;
    AUTO_TEXT struct text names = {0};
    size_t count = 0;
    for (struct node *node = first; node <= &VECTOR_LAST(nodes); node++) {
        if (node_trouble(node) != trouble || (node->state == NODE_ANSWERED) != answered)
            continue;
        if (++count <= MOST_NAMED)
            text_append_format(&names, "%s%s", count > 1 ? ", " : "", node->place->name);
        node->failure = NULL;
    }
    if (count > MOST_NAMED)
        text_append_format(&names, " and %zu more", count - MOST_NAMED);
    snapshot_warn(snapshot, "node%s %s could not be captured%s: %s", plural(count), text_string(&names),
                  answered ? " with the job's GPUs, so their state may be missing" : "", trouble);
    snapshot->incomplete |= !answered;
}

struct error *nodes_account_for(struct snapshot *snapshot, const node_vector *nodes,
                                const struct slurm_job *job)
{
    const char *id = job->id;
    VECTOR_EACH (node, nodes)
        if (node_trouble(node))
            warn_of_trouble(snapshot, nodes, node);
    if (snapshot->processes.count)
        return NULL;
    AUTO_TEXT struct text reasons = {0};
    VECTOR_EACH (warning, &snapshot->warnings)
        text_append_format(&reasons, "\n%s", *warning);
    if (reasons.length)
        return error_advise(
            error_create("cannot diagnose job %s:%s", id, text_string(&reasons)),
            "Check that this works as the job's owner: srun --jobid=%s --overlap hangdiag doctor", id);
    return error_advise(error_create("job %s has no processes to diagnose", job->selector),
                        "`squeue --steps --jobs=%s` shows whether it has started any.", id);
}
