/* Parallel jobs: which processes are ranks, which only launch them, and which thread speaks for each rank. */
#pragma once

#include "snapshot/snapshot.h"

struct diagnosis;

typedef VECTOR(const struct thread *) thread_vector;

/* A rank's wait for other ranks, as its stack shows it. */
struct rank_call {
    const char *name; /* "MPI_Allreduce"; NULL if the rank is in no such wait. Equal names are one pointer. */
    const struct stack *stack;
    size_t position; /* of the call in that stack */
    bool collective;
    bool needs_all; /* no rank can leave it before every rank has entered it */
    bool outer;     /* the name is that of a collective of a library above MPI, such as H5Fflush */
};

/* How long the largest message that a rank waits for could take, once it has its counterpart. */
enum transfer_length {
    TRANSFER_SHORT,
    TRANSFER_UNKNOWN,
    TRANSFER_LONG
};

struct rank {
    const struct job *job;
    int number;
    const struct thread *thread; /* the one in a call, or else the main thread of its chief process */
    struct rank_call call;
    const struct wait_edge *wait; /* that thread's, if it stays in a wait whose peers were read; or NULL */
    const struct look *look;      /* that holds the wait */
    const struct followers *followers;        /* that it stands in for (snapshot/fold/members.h), or NULL */
    VECTOR(struct incoming_message) incoming; /* sent to it, and not received yet */
    bool transferring;                        /* a send or receive that it waits for has its counterpart */
    enum transfer_length transfer_length;
    const struct meeting *meeting;   /* if that wait is a collective */
    const struct process *history;   /* the process whose groups are compared, or NULL */
    const struct history_side *side; /* in the first of the job's divergences, or NULL */
    size_t thread_count;             /* in all of its processes, without helpers */
    bool side_work;                  /* another of those threads moves */
    bool asleep;                     /* that thread never ran, and no helper of its process works */
    size_t class;                    /* its index among the job's */
    uint32_t actor;                  /* its index in the graph */
};

/* Ranks that are in the same call from the same caller, or at the same place outside any. */
struct rank_class {
    rank_range_vector numbers;
    size_t count;
    thread_vector threads; /* one for each rank but the followers; none for ranks that the snapshot lacks */
    const struct job *job;
    struct rank_call call;
    bool working;
    bool odd; /* it holds up the rest; set only in diagnosis->rank_classes */
};

typedef VECTOR(struct rank_class) rank_class_vector;

struct follower_run {
    struct rank_range numbers;
    const struct rank *stand_in;
};

struct job {
    VECTOR(struct rank) ranks;             /* those in sight, in order, without followers */
    VECTOR(struct follower_run) followers; /* in order */
    size_t follower_count;
    int size;        /* as the launcher announced it, or as the highest number shows */
    bool unlabelled; /* some of it is pasted processes without ranks, which may even be of different runs */
    bool whole;      /* every rank that is alive is in the snapshot */
    bool quiet;      /* its ranks' counts show that no message is in flight */
    VECTOR(const struct meeting *) meetings;
    VECTOR(struct divergence) divergences; /* the most telling first */
    rank_class_vector classes;             /* the minority first, and the missing ranks last */
};

/* Sets diagnosis->jobs, and each process's part in them. */
void jobs_gather(struct diagnosis *diagnosis);
/* The call whose frame is at that position. */
struct rank_call rank_call_at(const struct diagnosis *diagnosis, const struct stack *stack, size_t position);
/* NULL if it is not in sight. */
struct rank *job_find_rank(const struct job *job, int number);
bool job_lacks_ranks(const struct job *job);
/* The position of the first rank in sight that has this number or a higher one. */
size_t job_first_rank_from(const struct job *job, int number);
/* The same among the runs of followers. */
size_t job_first_run_from(const struct job *job, int number);
/* Appends its number and its followers', which may leave the list untidy. Returns how many those are. */
size_t rank_add_numbers(struct arena *arena, const struct rank *rank, rank_range_vector *numbers);
