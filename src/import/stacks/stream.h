/* A stream is the lines of one writer, such as a rank, taken out of an interleaved log.
 *
 * It turns their records into stacks, and decides where one ends: at a heading, at a frame number that starts
 * again, or after enough other text. A preamble waits in the stream for the stack that it introduces.
 */
#pragma once

#include "import/lines/page.h"
#include "import/stacks/drafts.h"
#include "import/stacks/trace.h"

/* What is remembered of the record of a trace's latest frame. */
struct last_frame {
    const struct format *format;
    unsigned flags;
    uint64_t number, pid;
    bool first, located;
    bool cut;      /* its name runs to the end of an unfinished line, unlike that of the frame before it */
    size_t column; /* in a tree; SIZE_MAX once the first path has ended */
};

/* What gdb was last asked to print. */
struct gdb_query {
    const char *expression;
    uint64_t address; /* in the expression */
    bool answered;    /* the value has begun */
};

struct stream {
    struct thread_drafts *drafts;
    struct stream *parent; /* the same rank's lines that name no pid, or NULL */
    struct log_writer writer;
    struct preamble preamble;

    struct heading heading;
    pid_t sharers[32]; /* main threads whose headings were written above `heading`, for the same stack */
    size_t sharer_count;
    struct trace trace;
    struct printed_locks locks; /* its vector is on the heap */
    struct gdb_query query;
    struct owner_claim early_claim;
    struct printed_stack past;   /* the first stack of the past, for an input that has no other */
    const struct format *format; /* of the trace's first frame */
    struct last_frame last;
    size_t first_column;
    bool historical; /* the trace is not what a thread is doing now */
    bool adjacent, addressed, descending, double_spaced, trimmed;

    /* Lines since the last frame or heading, and since the signal report. */
    size_t other_lines, blank_lines, lines_since_signal;
    bool signal_reported;
    bool prompted; /* a debugger's prompt came after the last stack, and no prose */

    /* For streams.c. */
    uint64_t last_line;
    bool has_pid, has_frames, retired;
};

void stream_take(struct stream *stream, const struct line *line);
void stream_end_stack(struct stream *stream);
/* The input ended inside the line that the stream took last. */
void stream_take_cut(struct stream *stream);
/* After every stream has ended its stack. */
void stream_finish(struct stream *stream);
void stream_deinit(struct stream *stream);

/* Shared by stream.c and frames.c. */
/* On attaching, gdb prints the current frame without a number, ahead of the stacks. Where its output for
 * several processes is run together, that frame would be filed with the process before, and tie the two
 * together. */
void stream_drop_attach_frame(struct stream *stream, const struct line_record *next);
void stream_take_frame(struct stream *stream, const struct line_record *record);
void stream_take_printed_frame(struct stream *stream, const struct line *line);
void stream_take_location(struct stream *stream, const struct line_record *record);
/* Takes the line under a Python frame. */
void stream_take_source_line(struct stream *stream, struct span text);
void stream_take_chain(struct stream *stream, const struct line_record *record);
void stream_take_heading(struct stream *stream, const struct line_record *record);
void stream_take_process(struct stream *stream, const struct line_record *record);
