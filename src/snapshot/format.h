/* The snapshot file format (docs/formats.md), which workers also use to send their results.
 *
 * Reading merges: a known process or thread gains the new looks, and a look of the same time is replaced.
 * So several files form one job, several captures of one process form a series, and a worker can send a
 * rough answer first and a better one after it.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "snapshot/snapshot.h"

enum {
    SNAPSHOT_FORMAT_VERSION = 3,
    /* A document has the lowest version that will do, so that older releases can read it. */
    SNAPSHOT_VERSION_WITHOUT_MEMBERS = 2,
    SNAPSHOT_VERSION_UNFOLDED = 1,
    INPUT_SIZE_LIMIT = 1 << 30,
    INPUT_LINE_LIMIT = 1 << 20,
};

#define SNAPSHOT_MAGIC "hangdiag-snapshot"

/* How to write a thread: see fold/fold.h. */
struct fold_choice {
    enum folding folding;
    uint64_t behaviour; /* a hash, which means the same on every node */
};

struct fold_plan {
    const struct fold_choice **by_process; /* by its index and then the thread's; NULL folds none of them */
    struct member_list listed;             /* the ranks to list, if the snapshot lists none yet */
    bool *left_out;                        /* by index: it belongs to a rank that is only listed; or NULL */
    /* Every rank is listed, and the other processes are in no trouble. `rest` is a hash of what those do. */
    bool is_ordinary;
    uint64_t rest;
};

/* Writes one whole document. Threads that are folded stay so. Write errors are left in the stream. */
void snapshot_write(const struct snapshot *snapshot, FILE *stream);
/* The plan may be NULL. */
void snapshot_write_folded(const struct snapshot *snapshot, const struct fold_plan *plan, FILE *stream);

/* Reads any number of documents that follow one another. `name` is for messages. */
struct snapshot_reader *snapshot_reader_create(struct snapshot *into, const char *name);
/* Takes the input in pieces of any size. After an error, only destroy the reader. */
MUST_CHECK struct error *snapshot_reader_feed(struct snapshot_reader *reader, const char *bytes, size_t size);
/* If the input stopped inside a document, the snapshot keeps what came, and gets a warning. */
void snapshot_reader_destroy(struct snapshot_reader *reader);

/* An error that names the culprit, if the snapshot has too many threads or members. */
MUST_CHECK struct error *snapshot_check_limits(const struct snapshot *snapshot, const char *culprit);

/* A new snapshot of only the looks taken at `since` or later, and what they refer to. None of its
 * threads may be folded. */
struct snapshot *snapshot_copy_since(const struct snapshot *snapshot, int64_t since);
