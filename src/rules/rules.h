/* Rules say which known bug a thread shows, and what to do about it. Named frame sets hold what is known
 * about particular libraries.
 *
 * A match says what one look shows. Whether the thread stayed there, and whether the wait-for graph proves
 * more, is for the analysis to weigh.
 */
#pragma once

#include "base/error.h"
#include "knowledge/knowledge.h"
#include "rules/verdict.h"

struct rule_book;
struct frame_set;

/* The built-in rules, then the system's, the user's, and these files or folders. */
MUST_CHECK struct error *rule_book_load(const string_vector *paths, struct rule_book **book);
/* The same in two steps, so that a worker can start on the first look while the rules are read. The first
 * reads only the tables that capture and import need, with `tables`, if not NULL, as one more rule file.
 * Until the second, which may be repeated, only rule_book_knowledge and rule_book_destroy may be called. */
MUST_CHECK struct error *rule_book_open(const string_vector *paths, const char *tables,
                                        struct rule_book **book);
MUST_CHECK struct error *rule_book_complete(struct rule_book *book);
void rule_book_destroy(struct rule_book *book);

const struct knowledge *rule_book_knowledge(const struct rule_book *book);
/* A rule file with all that the user's files add to the knowledge, for a host that may lack them; or NULL. */
const char *rule_book_added_knowledge(const struct rule_book *book, struct arena *arena);

/* NULL if there is none; NULL is also accepted as an empty set. */
const struct frame_set *rule_book_set(const struct rule_book *book, const char *name);
bool frame_set_contains(const struct frame_set *set, const struct frame *frame);
/* The same for several sets of one book, at the cost of one. */
void frame_sets_contain(const struct frame_set *const *sets, size_t count, const struct frame *frame,
                        bool *contained);

/* In the same shared library, source file, class or package: what `like` means in a stack pattern. */
bool frames_are_alike(const struct frame *a, const struct frame *b);
/* A C++ namespace counts too, since names do not tell it from a class. */
bool frames_share_class(const struct frame *a, const struct frame *b);

/* The name by which users know the call: MPI_Recv for PMPI_Recv and mpi_recv_, or else the frame's own. NULL
 * for a nameless frame. It lasts as long as the book, and equal names are the same pointer. */
const char *rule_book_call_name(const struct rule_book *book, const struct frame *frame);

/* What the launcher of a rank says about its job. */
struct job_shape {
    int local_ranks;      /* on the rank's host; 0 if unknown */
    int hosts;            /* 0 if unknown */
    bool master_is_local; /* the ranks meet at a loopback address */
};

struct job_shape rule_book_job_shape(const struct rule_book *book, const struct process *process);

struct rule_match {
    const char *id;
    const char *origin; /* "rules/profilers.yaml:12" */
    const char *title;  /* one short sentence */
    const char *cause, *advice;
    string_vector references;
    string_vector evidence; /* what this match saw, a line each */
    enum verdict verdict;
    /* POSSIBLE where a healthy program can look the same. PROVED only where the stack or the owner shows it.
     */
    enum confidence confidence;
    int64_t patience; /* a POSSIBLE match that stays this long becomes LIKELY; 0 for never */
    int priority;     /* among matches of equal confidence on one thread, the highest names the finding */
    bool built_in;    /* a user's own rule is shown even where another names the finding */
    const struct thread *thread;
    const struct thread *other_thread; /* the owner or second thread that the rule relates it to, or NULL */
};

typedef VECTOR(struct rule_match) match_vector;

/* Matches every rule against the latest look of every present thread: at most one match for each rule and
 * thread. Stack patterns are tried once for each distinct stack. Allocates in the arena. */
void rule_book_match(const struct rule_book *book, const struct snapshot *snapshot, struct arena *arena,
                     match_vector *matches);

/* Mistakes in the system's and the user's rule files, whose faulty rules were left out. They never stop a
 * diagnosis, while a mistake in a file that was asked for by name fails rule_book_load. */
const string_vector *rule_book_warnings(const struct rule_book *book);
