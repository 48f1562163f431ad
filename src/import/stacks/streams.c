#include "import/stacks/streams.h"

enum {
    HOST_LENGTH_LIMIT = 255,
    /* Past this many writers without frames, only one that prints a frame gets a stream. */
    CHATTER_LIMIT = 20000,
    TIDY_FROM = 9000, /* threads and streams together */
    /* Lines of others, after which a process is taken to have ended its stack. It must exceed the number of
     * processes that may take turns at writing a line. */
    SILENCE_LIMIT = 1 << 18,
};

struct origin_key {
    int rank, pid;
    char host[HOST_LENGTH_LIMIT];
};

static size_t origin_key_init(struct origin_key *key, const struct line_origin *origin)
{
    struct span host = span_head(origin->host, sizeof key->host);
    key->rank = origin->rank;
    key->pid = origin->pid;
    if (!span_is_empty(host))
        memcpy(key->host, host.start, span_length(host));
    return offsetof(struct origin_key, host) + span_length(host);
}

static struct stream *find_stream(const struct stream_set *streams, const struct line_origin *origin)
{
    if (origin->rank == NO_RANK && !origin->pid && span_is_empty(origin->host))
        return streams->plain;
    struct origin_key key;
    size_t size = origin_key_init(&key, origin);
    return map_find(streams->by_origin, &key, size);
}

static struct stream *add_stream(struct stream_set *streams, const struct line_origin *origin)
{
    struct stream *stream = streams->spare.count ? streams->spare.items[--streams->spare.count]
                                                 : ARENA_NEW(&streams->arena, struct stream, 1);
    string_vector notes = {stream->preamble.notes.items, 0, stream->preamble.notes.capacity};
    *stream = (struct stream){streams->drafts, .preamble.notes = notes, .has_pid = origin->pid != 0};
    stream->parent = find_stream(streams, &(struct line_origin){.rank = origin->rank, .host = origin->host});
    if (!stream->parent)
        stream->parent = find_stream(streams, &(struct line_origin){.rank = origin->rank});
    stream->writer.rank = origin->rank;
    stream_take_process(stream, &(struct line_record){.pid = (uint64_t)origin->pid,
                                                      .host = origin->host,
                                                      .command = origin->command});
    stream->writer.prefixed = origin->pid != 0;
    struct origin_key key;
    size_t size = origin_key_init(&key, origin);
    *map_slot(streams->by_origin, &key, size) = stream;
    streams->frameless++;
    return *VECTOR_PUSH(&streams->arena, &streams->all, stream);
}

void streams_init(struct stream_set *streams, struct thread_drafts *drafts)
{
    *streams = (struct stream_set){drafts};
    streams->by_origin = map_create(&streams->keys);
    streams->plain = add_stream(streams, &(struct line_origin){.rank = NO_RANK});
}

void streams_deinit(struct stream_set *streams)
{
    VECTOR_EACH (stream, &streams->all)
        stream_deinit(*stream);
    arena_deinit(&streams->keys);
    arena_deinit(&streams->arena);
}

bool streams_are_over_limit(const struct stream_set *streams)
{
    return streams->all.count > SNAPSHOT_THREAD_LIMIT + CHATTER_LIMIT;
}

/* One without a pid may be another's parent. One that has filed no stack may hold all that the log has to
 * say. */
static bool try_to_retire(const struct stream_set *streams, struct stream *stream)
{
    if (!stream->has_pid || !stream->has_frames || streams->lines - stream->last_line <= SILENCE_LIMIT)
        return false;
    stream_end_stack(stream);
    if (!stream->writer.previous)
        return false;
    stream_finish(stream);
    stream_deinit(stream);
    stream->retired = true;
    return true;
}

static bool is_in_service(const void *stream)
{
    return !((const struct stream *)stream)->retired;
}

static void retire_silent_streams(struct stream_set *streams)
{
    size_t kept = 0;
    VECTOR_EACH (stream, &streams->all) {
        if (try_to_retire(streams, *stream))
            VECTOR_PUSH(&streams->arena, &streams->spare, *stream);
        else
            streams->all.items[kept++] = *stream;
    }
    streams->all.count = kept;
    struct arena old = streams->keys;
    streams->keys = (struct arena){0};
    streams->by_origin = map_copy_wanted(streams->by_origin, &streams->keys, is_in_service);
    arena_deinit(&old);
}

/* Waits each time until twice as much is held, so that the cost stays linear. Streams are also counted by
 * themselves, since each is larger than a thread. */
static void tidy_if_due(struct stream_set *streams)
{
    struct thread_drafts *drafts = streams->drafts;
    size_t held = drafts->thread_count + streams->all.count;
    bool streams_are_due =
        streams->all.count > WHOLE_THREAD_LIMIT && streams->all.count >= 2 * streams->streams_left;
    if (!streams_are_due && (held < TIDY_FROM || held < 2 * streams->left_by_tidying))
        return;
    if (drafts->crowded || streams->all.count > WHOLE_THREAD_LIMIT)
        retire_silent_streams(streams);
    VECTOR_EACH (stream, &streams->all)
        drafts_pin(&(*stream)->writer);
    drafts_thin_out(drafts);
    streams->streams_left = streams->all.count;
    streams->left_by_tidying = drafts->thread_count + streams->all.count;
}

void streams_take(struct stream_set *streams, const struct line *line)
{
    streams->lines++;
    tidy_if_due(streams);
    struct stream *stream = find_stream(streams, &line->origin);
    bool is_frame = line->record.kind == RECORD_FRAME;
    if (!stream && line_is_record(line) && !(line->record.flags & DOUBTFUL) &&
        (is_frame || streams->frameless < CHATTER_LIMIT))
        stream = add_stream(streams, &line->origin);
    streams->latest = stream;
    if (!stream)
        return;
    streams->frameless -= is_frame && !stream->has_frames;
    stream->has_frames |= is_frame;
    stream->last_line = streams->lines;
    stream_take(stream, line);
}

void streams_finish(struct stream_set *streams, bool cut)
{
    if (cut && streams->latest)
        stream_take_cut(streams->latest);
    VECTOR_EACH (stream, &streams->all)
        stream_end_stack(*stream);
    VECTOR_EACH (stream, &streams->all)
        stream_finish(*stream);
}
