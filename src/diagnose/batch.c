#include "diagnose/batch.h"

#include "analyze/ranks/folding.h"
#include "snapshot/fold/fold.h"

enum {
    /* Enough to spread the cost of matching each distinct frame against the rules. */
    THREADS_IN_BATCH = 4000
};

static bool has_header(const char *start, size_t size, const char *header)
{
    size_t length = strlen(header);
    return size > length && memcmp(start, header, length) == 0 && strchr(" \r\n", start[length]);
}

static bool lists_ranks(const struct snapshot *job)
{
    return job->listed.whole_ranks &&
           job->processes.count + job->listed.members.count > job->listed.whole_ranks;
}

static bool needs_folding(const struct batch *batch, const char *start, size_t size)
{
    const struct snapshot *job = batch->job;
    if (!batch->rules || job->thread_count < THREADS_BEFORE_FOLDING)
        return false;
    return has_header(start, size, SNAPSHOT_MAGIC " version=1") ||
           (has_header(start, size, SNAPSHOT_MAGIC " version=2") && lists_ranks(job));
}

/* Unasked, ranks are left behind only if the files do so, or hold more threads than can be unpacked. */
static void list_ranks_if_needed(const struct batch *batch)
{
    struct snapshot *job = batch->job;
    bool is_needed = job->listed.members.count || job->thread_count + job->twin_count > SNAPSHOT_THREAD_LIMIT;
    if (is_needed && !batch->keeps_all_ranks && !job->listed.whole_ranks)
        job->listed.whole_ranks = USUAL_WHOLE_RANKS;
}

struct error *batch_destination(struct batch *batch, const char *start, size_t size,
                                struct snapshot **destination)
{
    list_ranks_if_needed(batch);
    bool folds = needs_folding(batch, start, size);
    bool is_full = batch->pending && batch->pending->thread_count >= THREADS_IN_BATCH;
    struct error *error = !folds || is_full ? batch_flush(batch) : NULL;
    if (folds && !batch->pending) {
        batch->pending = snapshot_create();
        batch->pending->is_batch = true;
    }
    *destination = folds ? batch->pending : batch->job;
    return error;
}

/* A series needs every look of a process. */
static bool continues_series(const struct batch *batch)
{
    VECTOR_EACH (process, &batch->pending->processes) {
        if (snapshot_find_process(batch->job, (*process)->host, (*process)->pid))
            return true;
    }
    return false;
}

static struct error *fold_into_job(const struct batch *batch)
{
    size_t size = 0;
    if (lists_ranks(batch->job) && !continues_series(batch))
        batch->pending->listed.whole_ranks = batch->job->listed.whole_ranks;
    struct diagnosis *diagnosis = diagnosis_create(batch->pending, batch->rules);
    AUTO_FREE char *document = folding_document(diagnosis, &size);
    diagnosis_destroy(diagnosis);
    struct snapshot_reader *reader = snapshot_reader_create(batch->job, "a saved snapshot");
    struct error *error = snapshot_reader_feed(reader, document, size);
    snapshot_reader_destroy(reader);
    return error;
}

struct error *batch_flush(struct batch *batch)
{
    if (!batch->pending)
        return NULL;
    struct error *error = rule_book_complete(batch->rules);
    error = error ? error : fold_into_job(batch);
    snapshot_destroy(batch->pending);
    batch->pending = NULL;
    return error;
}
