/* What the nodes of a job have answered so far, and what is said of those that did not. */
#pragma once

#include "diagnose/batch.h"
#include "job/slurm/relay.h"
#include "job/slurm/slurm.h"
#include "snapshot/snapshot.h"

enum node_state {
    NODE_WAITING, /* to be asked */
    NODE_ASKED,
    NODE_ANSWERED,
    NODE_FAILED,
};

/* A node that is lost in one way is asked in the next. */
enum node_attempt {
    ATTEMPT_WITH_OTHERS,
    ATTEMPT_ALONE,
    ATTEMPT_WITHOUT_GPUS,
};

struct node {
    const struct slurm_node *place;
    enum node_state state;
    enum node_attempt attempt;
    struct text answer;  /* as far as it has come */
    const char *failure; /* interned */
};

typedef VECTOR(struct node) node_vector;

void node_fail(struct snapshot *snapshot, struct node *node, const char *reason);
/* Takes a line of a node that has been asked. With the last, its answer joins the batch. */
void node_take_line(struct batch *batch, struct node *node, const struct relay_line *line);
/* Warns of the nodes that had trouble. It is an error if the snapshot has no process. */
MUST_CHECK struct error *nodes_account_for(struct snapshot *snapshot, const node_vector *nodes,
                                           const struct slurm_job *job);
