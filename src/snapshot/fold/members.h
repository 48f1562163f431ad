/* In a large job, a rank that behaves as others do is only listed, as a member of their kin.
 *
 * A member has its rank, its host, its pid and the wait of the thread that speaks for it. Its other threads,
 * its children and its earlier looks stay behind: the kin's model, a rank that came whole, shows them.
 * analyze/ranks/kin.h decides who is listed. Before the analysis, each member becomes one of three things:
 *
 * - Whole, if its process is in the snapshot too.
 * - Light: a process of one thread with one look. That is for members whose wait no other has, as in a ring,
 *   for those that some wait names, and for the first few that share any one wait.
 * - A follower of a whole or light rank, its stand-in, which has the same wait and a lower number. Followers
 *   are no processes. They share their stand-in's fate, and are counted and named with it.
 */
#pragma once

#include "base/map.h"
#include "snapshot/collectives.h"

struct process;
struct thread;

enum {
    SNAPSHOT_MEMBER_LIMIT = 2000000
};

/* Ranks that behave alike, on whichever host. */
struct kin {
    uint64_t behaviour;   /* a hash, which means the same on every node */
    bool interchangeable; /* the numbers in which their waits differ concern no other rank */
    size_t documents;     /* that were read to their end, and hold one of these ranks whole */
    const struct thread *model;
};

/* The members of a kin that one capture found on one host, with waits of one shape (shape.h). */
struct cohort {
    struct kin *kin;
    const char *host;
    int64_t time; /* of their last look */
    const char *shape;
};

struct kin_member {
    const struct cohort *cohort;
    const char *numbers; /* for the shape */
    int rank;
    pid_t pid, tid;
    uint16_t unarrived; /* how many more messages it has sent than have reached it, modulo 2^16 */
    uint16_t pauses;
};

struct followers {
    size_t count;
    rank_range_vector numbers;
};

enum {
    USUAL_WHOLE_RANKS = 256
};

struct member_list {
    /* A job of up to so many ranks is saved and read whole. 0 stands for any size. */
    size_t whole_ranks;
    VECTOR(struct kin_member) members;
    struct map *kins; /* by behaviour; NULL until there is one */

    /* Totals over the members that are not whole, which members_settle sets. */
    size_t count, pauses;
    uint16_t unarrived;
};

/* Finds or adds. */
struct kin *member_list_kin(struct arena *arena, struct member_list *list, uint64_t behaviour,
                            bool interchangeable);

/* Makes each member whole, light or a follower. Call it again whenever the snapshot has grown. */
void members_settle(struct snapshot *snapshot);
/* NULL if no member has that rank. They must be settled. */
const struct kin_member *member_of_rank(const struct snapshot *snapshot, int rank);
/* The process itself; or, if it is light, its model's, whose other threads, children and GPUs are like its
 * own. */
const struct process *whole_process_like(const struct process *process);
/* 1, and one more for each follower if the thread speaks for a stand-in. */
size_t thread_multiplicity(const struct thread *thread);
