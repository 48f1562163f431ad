/* What a rank's communication library remembers: the groups that the rank belongs to, and the latest
 * collectives of each. All members of a group must make the same collectives in the same order, so those with
 * the same number belong together.
 */
#pragma once

#include "snapshot/stack.h"
#include "snapshot/wait.h"

struct process;
struct snapshot;

typedef VECTOR(struct rank_range) rank_range_vector;

struct collective {
    int64_t number;        /* within its group, from 1; 0 for a send or a receive */
    const char *operation; /* "all_reduce"; NULL where only the number is known */
    const char *shape;     /* of the inputs, for people: "[8, 1024]" */
    const char *data_type;
    int64_t elements; /* a count on which all members must agree, or 0 */
    const struct stack *caller;
    bool pending;   /* it is known not to have ended */
    bool timed_out; /* and the library has given up on it */
};

/* For a source that only counts collectives, what a second reading showed. */
enum count_trend {
    TREND_UNKNOWN,
    TREND_STILL,
    TREND_RISING,
    TREND_SILENT, /* the rank did not answer */
};

struct process_group {
    const char *id;            /* the same in all of its members; NULL if unknown */
    const char *backend;       /* "gloo", "nccl". Each numbers its own collectives. */
    const char *label;         /* for people */
    rank_range_vector members; /* ranks of the job, in the group's order; none if unknown */
    enum count_trend trend;
    VECTOR(struct collective) collectives; /* by rising number */
};

/* The id of PyTorch's group of all ranks. */
#define WORLD_GROUP_ID "0"

/* Finds or adds. The strings must be interned. */
struct process_group *process_group_get(struct snapshot *snapshot, struct process *process, const char *id,
                                        const char *backend);
/* Appends it, or replaces a last one of the same number. One with a lower number starts the list anew. */
void process_group_add(struct snapshot *snapshot, struct process_group *group,
                       const struct collective *collective);

/* NCCL counts, by operation, the collectives that a rank has launched in a communicator. */
struct launch_count {
    const char *hash;        /* the communicator's */
    const char *second_hash; /* tells apart two with the same hash; or NULL */
    const char *operation;   /* "AllReduce"; NULL for a count of all of them */
    int64_t launched;
};

/* Each count is a group of its own. A count that the process has already gets a trend. */
struct process_group *process_group_count(struct snapshot *snapshot, struct process *process,
                                          const struct launch_count *count);
/* NULL if it is not remembered. */
const struct collective *process_group_find(const struct process_group *group, int64_t number);
/* The number of its latest collective, or 0. */
int64_t process_group_begun(const struct process_group *group);

void rank_ranges_add(struct arena *arena, rank_range_vector *ranges, int rank);
/* Puts them in order, and joins those that touch. */
void rank_ranges_tidy(rank_range_vector *ranges);
/* The rank at that position, or -1. */
int rank_ranges_at(const rank_range_vector *ranges, int64_t position);

/* A peer is a rank of the job, MATCHES_ANY, or OPERAND_UNKNOWN. */
struct peer_call {
    const char *operation;
    int peer;
    bool sending;
};

/* These restate a wait. */
void wait_for_collective(struct snapshot *snapshot, const struct process_group *group,
                         const struct collective *collective, struct wait_edge *wait);
void wait_for_message(struct snapshot *snapshot, const struct process_group *group,
                      const struct peer_call *message, struct wait_edge *wait);
