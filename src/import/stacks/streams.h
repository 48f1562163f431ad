/* Sorts the lines of a log into a stream for each writer, and keeps what the streams and drafts hold in
 * bounds. */
#pragma once

#include "import/stacks/stream.h"

struct stream_set {
    struct thread_drafts *drafts;
    struct arena arena;
    struct arena keys; /* holds the next map, and is made anew when streams are retired */
    struct map *by_origin;
    VECTOR(struct stream *) all, spare;
    struct stream *plain;  /* of lines whose prefixes name nobody */
    struct stream *latest; /* took the last line */
    uint64_t lines;
    size_t frameless;       /* streams that have printed no frame */
    size_t left_by_tidying; /* threads and streams */
    size_t streams_left;
};

void streams_init(struct stream_set *streams, struct thread_drafts *drafts);
void streams_deinit(struct stream_set *streams);
void streams_take(struct stream_set *streams, const struct line *line);
bool streams_are_over_limit(const struct stream_set *streams);
/* `cut`: the input ended inside a line. */
void streams_finish(struct stream_set *streams, bool cut);
