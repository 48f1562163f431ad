/* bytes -> decode -> tags -> page (clean, prefix, formats, unwrap, rejoin) -> a stream for each writer ->
 * drafts */
#include "import/import.h"

#include <inttypes.h>

#include "import/collectives/collectives.h"
#include "import/collectives/gloo.h"
#include "import/collectives/ranks.h"
#include "import/lines/decode.h"
#include "import/lines/tags.h"
#include "import/stacks/launched_ranks.h"
#include "import/stacks/streams.h"

enum {
    INPUT_LIMIT = 1 << 30
};

struct importer {
    struct snapshot *into;
    const char *name;
    uint64_t size;
    struct arena arena;
    struct decoder decoder;
    struct tag_mender tags;
    struct line_page page;
    struct thread_drafts drafts;
    struct collective_log *collectives;
    struct gloo_log gloo;
    struct stream_set streams;
};

static bool is_over_thread_limit(const struct importer *importer)
{
    return importer->into->thread_count + importer->drafts.thread_count > SNAPSHOT_THREAD_LIMIT ||
           streams_are_over_limit(&importer->streams);
}

static void take_mended_line(void *context, const struct line *line)
{
    struct importer *importer = context;
    if (!is_over_thread_limit(importer))
        streams_take(&importer->streams, line);
}

static bool take_unmended_line(void *context, const struct line *line)
{
    struct importer *importer = context;
    if (line->record.flags & TELLING)
        gloo_log_take(&importer->gloo, line->clean, line->origin.rank);
    return collective_log_take(importer->collectives, line->clean, line->body, line->origin.rank);
}

static void take_decoded_line(void *context, struct span text)
{
    struct importer *importer = context;
    tag_mender_add(&importer->tags, text, &importer->page);
}

struct importer *importer_create(struct snapshot *into, const char *name, const struct knowledge *knowledge)
{
    struct importer *importer = memory_allocate(sizeof *importer);
    importer->into = into;
    importer->name = arena_copy_string(&importer->arena, name);
    importer->decoder = (struct decoder){take_decoded_line, importer};
    importer->page.sift_line = take_unmended_line;
    importer->page.take_line = take_mended_line;
    importer->page.context = importer;
    line_page_init(&importer->page, knowledge);
    importer->collectives = collective_log_create(&importer->arena);
    importer->gloo.arena = &importer->arena;
    drafts_init(&importer->drafts, knowledge);
    streams_init(&importer->streams, &importer->drafts);
    return importer;
}

static struct error *check_thread_limit(const struct importer *importer)
{
    if (!is_over_thread_limit(importer))
        return NULL;
    return error_advise(
        error_create("cannot read %s: it holds more than the limit of 1,000,000 threads", importer->name),
        "Diagnose a part of it, such as a few ranks.");
}

struct error *importer_feed(struct importer *importer, const char *bytes, size_t size)
{
    importer->size += size;
    if (importer->size > INPUT_LIMIT)
        return error_advise(
            error_create("cannot read %s: it is larger than the limit of 1 GiB for a text dump",
                         importer->name),
            "Diagnose its end: tail -c 500M FILE | hangdiag -");
    struct error *error = decoder_feed(&importer->decoder, bytes, size);
    return error ? error : check_thread_limit(importer);
}

static struct error *refuse_without_stacks(const struct importer *importer)
{
    AUTO_TEXT struct text formats = {0};
    formats_list(&formats);
    return error_advise(
        error_create("found no stack in %s%s", importer->name,
                     importer->decoder.skipped_lines ? ", after skipping lines longer than the limit of 1 MiB"
                                                     : ""),
        "Besides core files and its own snapshots, hangdiag reads the output of: %s.", text_string(&formats));
}

static bool says_enough(const struct importer *importer, const struct stream *stream)
{
    VECTOR_EACH (note, &stream->preamble.notes)
        if (grammar_stands_alone(&importer->page.grammar, span_of(*note)))
            return true;
    return false;
}

/* Each writer whose lines say enough becomes a process without a stack, for the rules to match. */
static bool publish_telling_lines(const struct importer *importer)
{
    struct snapshot *into = importer->into;
    size_t before = into->processes.count;
    VECTOR_EACH (stream, &importer->streams.all) {
        if (!says_enough(importer, *stream))
            continue;
        const struct log_writer *writer = &(*stream)->writer;
        struct process *process = imported_rank_add(into, writer->rank);
        process->pid = writer->pid;
        process->command = snapshot_string(into, writer->command);
        VECTOR_EACH (note, &(*stream)->preamble.notes)
            notes_add(&process->log_lines, &into->arena, snapshot_string(into, *note));
    }
    return into->processes.count > before;
}

struct error *importer_finish(struct importer *importer)
{
    bool cut = decoder_finish(&importer->decoder);
    line_page_flush(&importer->page);
    streams_finish(&importer->streams, cut);
    struct error *error = check_thread_limit(importer);
    if (error)
        return error;
    drafts_thin_out(&importer->drafts);
    if (!collective_log_publish(importer->collectives, importer->into) &&
        importer->drafts.thread_count == 0 && !gloo_log_publish(&importer->gloo, importer->into) &&
        !publish_telling_lines(importer))
        return refuse_without_stacks(importer);
    uint64_t skipped = importer->decoder.skipped_lines;
    if (skipped)
        snapshot_warn(importer->into, "%s: skipped %" PRIu64 " line%s longer than the limit of 1 MiB",
                      importer->name, skipped, plural(skipped));
    uint64_t repeats = importer->drafts.repeats_left_out;
    if (repeats)
        snapshot_warn(
            importer->into,
            "%s: left out %" PRIu64
            " stack%s of threads or processes that it repeats many times over, so the counts are too low",
            importer->name, repeats, plural(repeats));
    size_t first = importer->into->processes.count;
    drafts_publish(&importer->drafts, importer->into);
    launched_ranks_number(importer->into, first);
    return NULL;
}

void importer_destroy(struct importer *importer)
{
    if (!importer)
        return;
    streams_deinit(&importer->streams);
    drafts_deinit(&importer->drafts);
    line_page_deinit(&importer->page);
    tag_mender_deinit(&importer->tags);
    decoder_deinit(&importer->decoder);
    arena_deinit(&importer->arena);
    free(importer);
}
