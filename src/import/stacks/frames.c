/* Decides, frame by frame, whether a stream's stack goes on or another begins. */
#include "import/stacks/merge.h"
#include "import/stacks/stream.h"

/* How many lines of other text may stand between two frames of one stack. */
enum {
    REACH_ACROSS_GAP = 3, /* when the numbers skip */
    REACH_BARE = 2,
    REACH_PYTHON = 12,  /* source lines */
    REACH_HEADED = 500, /* local variables */
    NAMELESS_RUN_LIMIT = 16,
};

static bool is_numbered(const struct line_record *record)
{
    return record->flags & HAS_NUMBER;
}

static bool continues_numbers(const struct stream *stream, const struct line_record *record)
{
    uint64_t last = stream->last.number;
    /* A list that runs from the outermost frame down to 0. */
    if (record->number + 1 == last && (stream->descending || stream->trace.frames.count <= 2))
        return stream->descending || (stream->other_lines == 0 && stream->last.first);
    if (stream->descending || record->number <= last)
        return false;
    return record->number == last + 1 ||
           (record->format == stream->format && stream->other_lines <= REACH_ACROSS_GAP);
}

static bool continues_text(const struct stream *stream, const struct line_record *record)
{
    const struct frame *last = VECTOR_LAST(&stream->trace.frames);
    bool headed = stream->heading.format || stream->signal_reported;
    if (record->format != stream->format || ((record->flags ^ stream->last.flags) & OUTERMOST_FIRST))
        return false;
    if (!stream->trace.outermost_first &&
        ((string_equals(last->name, "_start") && !string_ends_with(last->file, ".jl")) ||
         string_ends_with(last->name, "clone")))
        return false;
    if (stream->blank_lines && !headed && !stream->double_spaced && stream->trace.frames.count > 1)
        return false;
    if (headed && !stream->blank_lines)
        return stream->other_lines <= REACH_HEADED;
    return stream->other_lines <= (headed || (record->flags & PYTHON) ? REACH_PYTHON : REACH_BARE);
}

static bool continues_stack(const struct stream *stream, const struct line_record *record)
{
    if (!stream->trace.frames.count || is_numbered(record) != (bool)(stream->last.flags & HAS_NUMBER) ||
        (record->flags & FIRST_FRAME))
        return false;
    if (record->handle && (record->handle != stream->heading.handle || record->pid != stream->last.pid))
        return false;
    return is_numbered(record) ? continues_numbers(stream, record) : continues_text(stream, record);
}

/* A DOUBTFUL line counts as a frame only if it continues the current stack. */
static bool is_credible(const struct stream *stream, const struct line_record *record, bool continues)
{
    if (!(record->flags & DOUBTFUL))
        return true;
    if (!stream->trace.frames.count)
        return (record->format == stream->heading.format ||
                (stream->signal_reported && !is_numbered(record))) &&
               record->number == 0 && !(record->flags & TRAMPOLINE);
    if (!continues || record->format != stream->format)
        return false;
    return !is_numbered(record) || (record->number == stream->last.number + 1 &&
                                    (stream->other_lines == 0 || (record->flags & FIRM)));
}

/* A native frame pasted twice would look like re-entry, and is dropped. Equal Python frames may be recursion.
 */
static bool is_printed_twice(const struct stream *stream, const struct line_record *record,
                             const struct frame *frame)
{
    const frame_vector *frames = &stream->trace.frames;
    if (!frames->count || is_numbered(record) != (bool)(stream->last.flags & HAS_NUMBER))
        return false;
    if (is_numbered(record))
        return record->number == stream->last.number && frames_agree(frame, VECTOR_LAST(frames));
    return frames->count == 1 && frame == frames->items[0] && frame->name && !(record->flags & PYTHON);
}

/* Valgrind puts its prefix before the frames, but not before every heading. */
static void adopt_heading(struct stream *stream, const struct format *format)
{
    struct stream *parent = stream->parent;
    if (!stream->heading.format && parent && parent->heading.format == format &&
        !parent->trace.frames.count) {
        stream->heading = parent->heading;
        stream->historical = parent->historical;
        parent->heading = (struct heading){0};
        parent->historical = false;
    }
    stream->historical |= !stream->heading.format && !stream->signal_reported;
}

static bool follows_signal(const struct stream *stream)
{
    const struct draft_process *process = stream->writer.process;
    return stream->signal_reported ||
           ((stream->heading.flags & NATIVE_PART) && process && process->fatal_signal);
}

void stream_drop_attach_frame(struct stream *stream, const struct line_record *next)
{
    if (stream->trace.frames.count == 1 && !(stream->last.flags & HAS_NUMBER) &&
        next->format == stream->format && !stream->heading.format && !stream->signal_reported &&
        stream->writer.previous && !stream->prompted)
        stream->trace.frames.count = 0;
}

static void begin_stack(struct stream *stream, const struct line_record *record)
{
    if (is_numbered(record) && record->number == 0)
        stream_drop_attach_frame(stream, record);
    bool adjacent = stream->trace.frames.count && is_numbered(record) && !stream->other_lines;
    bool trimmed = stream->trimmed && !stream->trace.frames.count;
    stream_end_stack(stream);
    /* Omnitrace names the thread on every frame. */
    if (record->handle && record->kind == RECORD_FRAME) {
        stream_take_process(stream, record);
        stream_take_heading(stream, record);
    }
    if (record->format->past_unless_introduced)
        adopt_heading(stream, record->format);
    stream->query = (struct gdb_query){0};
    unsigned order = stream->heading.flags & (OUTERMOST_FIRST | INNERMOST_FIRST);
    stream->trace.outermost_first = (order ? order : record->flags) & OUTERMOST_FIRST;
    stream->trace.from_handler = record->format->from_handler;
    stream->trace.after_signal = follows_signal(stream);
    stream->trace.drops_handler =
        record->format->handler_only_prints && stream->signal_reported && !stream->preamble.fatal_signal;
    stream->format = record->format;
    stream->adjacent = adjacent;
    stream->last = (struct last_frame){.number = UINT64_MAX};
    stream->trimmed = trimmed && stream->heading.format;
}

static void add_missing_frames(struct stream *stream, const struct line_record *record)
{
    struct snapshot *store = stream->drafts->store;
    const frame_vector *frames = &stream->trace.frames;
    uint64_t missing = is_numbered(record) ? record->number - stream->last.number - 1 : stream->trimmed;
    if (is_numbered(record) && record->format->skips_nameless && missing <= NAMELESS_RUN_LIMIT)
        while (missing--)
            trace_add(&stream->trace, frame_of_kind(store, FRAME_CALL));
    else if (missing == 1 && !stream->trimmed && frames->count && frame_is_handler(VECTOR_LAST(frames)))
        trace_add(&stream->trace, frame_of_kind(store, FRAME_SIGNAL));
    else if (missing)
        trace_add(&stream->trace, frame_of_kind(store, FRAME_GAP));
}

/* The stack runs from the outermost frame down, so a first number above 0 did not mean missing frames. */
static void turn_downwards(struct stream *stream)
{
    frame_vector *frames = &stream->trace.frames;
    frames->items[0] = VECTOR_LAST(frames);
    frames->count = 1;
    stream->descending = stream->trace.outermost_first = true;
}

static void add_frame(struct stream *stream, const struct line_record *record, const struct frame *frame)
{
    struct trace *trace = &stream->trace;
    bool first = trace->frames.count == 0;
    bool downwards = !first && is_numbered(record) && record->number < stream->last.number;
    if (downwards && !stream->descending)
        turn_downwards(stream);
    else if (!downwards)
        add_missing_frames(stream, record);
    stream->addressed |= record->flags & ADDRESSED;
    if (!first && !downwards && stream->addressed && (record->flags & HOLDS_INLINED) &&
        frame->kind == FRAME_CALL)
        trace_mark_last_inlined(trace, stream->drafts->store);
    if ((stream->last.flags & MISNAMED) && frames_agree(VECTOR_LAST(&trace->frames), frame))
        trace->frames.count--;
    trace_add(trace, frame);
    /* The caller's line has got past its lock, or into one that has frames. */
    if (stream->locks.kind == WAIT_PYTHON_LOCK && trace->outermost_first) {
        stream->locks.kind = WAIT_UNKNOWN;
        stream->locks.name = NULL;
    }
    stream->double_spaced |= !first && stream->blank_lines;
    stream->last = (struct last_frame){record->format, record->flags, record->number, record->pid, first};
    stream->other_lines = stream->blank_lines = 0;
    stream->trimmed = false;
}

static const struct frame *recall_frame(struct thread_drafts *drafts, const struct line_record *record)
{
    struct recent_frame *recent =
        &drafts->recent_frames[record->serial % ARRAY_LENGTH(drafts->recent_frames)];
    if (recent->serial != record->serial)
        *recent = (struct recent_frame){record->serial, frame_from_record(drafts->store, record)};
    return recent->frame;
}

void stream_take_frame(struct stream *stream, const struct line_record *record)
{
    bool continues = continues_stack(stream, record);
    if (!is_credible(stream, record, continues)) {
        stream->other_lines++;
        return;
    }
    const struct frame *frame = recall_frame(stream->drafts, record);
    if (is_printed_twice(stream, record, frame)) {
        const struct frame **last = &VECTOR_LAST(&stream->trace.frames);
        *last = frames_merge(stream->drafts->store, *last, frame);
        return;
    }
    if (!continues)
        begin_stack(stream, record);
    add_frame(stream, record, frame);
    if (record->address)
        stream_take_lock(stream, record);
}

void stream_take_printed_frame(struct stream *stream, const struct line *line)
{
    const struct line_record *record = &line->record;
    size_t column = (size_t)(line->body.start - line->clean.start);
    /* A paste that has lost its indentation is taken for one path. */
    if (record->format->prints_tree && stream->format == record->format && stream->trace.frames.count &&
        column <= stream->last.column && stream->last.column > stream->first_column) {
        stream->last.column = SIZE_MAX;
        return;
    }
    bool followed_whole = stream->trace.frames.count && !(stream->last.flags & OPEN);
    struct span name = record->function;
    bool name_ends_line = span_is_empty(name) || span_length(line->body) < span_length(name) ||
                          memcmp(line->body.end - span_length(name), name.start, span_length(name)) == 0 ||
                          (record->flags & PYTHON);
    stream_take_frame(stream, record);
    if (record->format == stream->format)
        stream->last.column = column;
    stream->last.cut = (record->flags & OPEN) && followed_whole && name_ends_line;
    if (stream->last.first)
        stream->first_column = column;
}

void stream_take_location(struct stream *stream, const struct line_record *record)
{
    frame_vector *frames = &stream->trace.frames;
    if (frames->count && record->format == stream->last.format && stream->other_lines <= 1 &&
        !stream->last.located) {
        struct snapshot *store = stream->drafts->store;
        VECTOR_LAST(frames) = frames_merge(store, VECTOR_LAST(frames), frame_from_record(store, record));
        stream->last.located = true;
    }
}

void stream_take_chain(struct stream *stream, const struct line_record *record)
{
    stream_end_stack(stream);
    stream->heading.flags = 0;
    begin_stack(stream, record);
    struct line_record link = {.name = record->name};
    struct snapshot *store = stream->drafts->store;
    for (struct span rest = record->detail; record->format->next_link(&rest, &link);)
        trace_add(&stream->trace, link.kind == RECORD_GAP ? frame_of_kind(store, FRAME_GAP)
                                                          : frame_from_record(store, &link));
    stream_end_stack(stream);
}
