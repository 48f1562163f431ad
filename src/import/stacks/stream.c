#include "import/stacks/stream.h"

#include <limits.h>

#include "import/stacks/signals.h"

enum {
    SIGNAL_REACH = 100, /* lines between a signal report and its stack */
    HEADING_REACH = 20,
    SOURCE_LINES = 1, /* that a debugger prints between a frame and its prompt */
};

static pid_t as_id(uint64_t number)
{
    return number <= INT_MAX ? (pid_t)number : 0;
}

static const char *keep_name(struct stream *stream, struct span name)
{
    return span_is_empty(name) ? NULL : snapshot_text(stream->drafts->store, name.start, span_length(name));
}

/* "terminate called" has no prefix, where the signal report that follows it has one. */
static void inherit_preamble(struct stream *stream)
{
    struct preamble *own = &stream->preamble, *inherited = &stream->parent->preamble;
    if (!own->exception.type)
        own->exception = inherited->exception;
    VECTOR_EACH (note, &inherited->notes)
        notes_add(&own->notes, &stream->drafts->store->arena, *note);
    inherited->exception = (struct exception){0};
    inherited->notes.count = 0;
}

static void forget_locks(struct stream *stream)
{
    stream->locks = (struct printed_locks){.held = {stream->locks.held.items, 0, stream->locks.held.capacity},
                                           .moment = stream->locks.moment};
}

/* A bare "#7" is a signal frame that a web page took for a tag, but only if the stack goes on. */
static void drop_unconfirmed_signal(struct stream *stream)
{
    if ((stream->last.flags & (TRAMPOLINE | OPEN)) == (TRAMPOLINE | OPEN) && stream->trace.frames.count) {
        stream->trace.frames.count--;
        stream->trimmed = true;
    }
    stream->last.flags &= ~TRAMPOLINE;
}

static void file_sharers(struct stream *stream, struct printed_stack printed)
{
    for (size_t i = 0; i < stream->sharer_count; i++) {
        printed.heading.tid = stream->sharers[i];
        drafts_file(stream->drafts, &stream->writer, &printed, &stream->preamble);
    }
    stream->sharer_count = 0;
}

void stream_end_stack(struct stream *stream)
{
    struct trace *trace = &stream->trace;
    drop_unconfirmed_signal(stream);
    /* The JVM's summary of a deadlock is often pasted without the stacks that follow it. */
    bool only_waits = !trace->frames.count && (stream->heading.flags & NAMED_ONLY) && stream->locks.address;
    if (trace->frames.count == 0 && !only_waits)
        return;
    struct snapshot *store = stream->drafts->store;
    if (only_waits)
        stream->format = stream->heading.format;
    if (stream->trimmed || only_waits)
        trace_add(trace, frame_of_kind(store, FRAME_GAP));
    struct printed_stack printed = {trace_finish(trace, store), stream->format,   stream->heading,
                                    stream->adjacent,           stream->prompted, &stream->locks};
    if (stream->parent)
        inherit_preamble(stream);
    file_sharers(stream, printed);
    if (!stream->historical)
        drafts_file(stream->drafts, &stream->writer, &printed, &stream->preamble);
    else if (!stream->past.stack)
        stream->past = printed;
    stream_file_early_claim(stream);
    forget_locks(stream);
    stream->heading = (struct heading){0};
    stream->historical = stream->adjacent = stream->addressed = stream->descending = false;
    stream->double_spaced = stream->trimmed = stream->signal_reported = stream->prompted = false;
}

void stream_take_cut(struct stream *stream)
{
    if (stream->last.cut && stream->trace.frames.count > 1 && !stream->other_lines && !stream->blank_lines) {
        stream->trace.frames.count--;
        stream->last.flags = 0;
        stream->trimmed = true;
    }
}

void stream_take_process(struct stream *stream, const struct line_record *record)
{
    struct log_writer *writer = &stream->writer;
    stream_end_stack(stream);
    int rank = record->flags & HAS_RANK ? as_id(record->rank) : writer->rank;
    if (record->rank == UNLABELLED) {
        *writer = (struct log_writer){.rank = NO_RANK, .forked = record->forked};
        return;
    }
    pid_t pid = record->pid || (record->flags & HAS_RANK) ? as_id(record->pid) : writer->pid;
    int last_rank = rank == writer->rank ? writer->last_rank : 0;
    const char *host = span_is_empty(record->host) ? writer->host : keep_name(stream, record->host);
    if (pid != writer->pid || rank != writer->rank || host != writer->host)
        *writer = (struct log_writer){.rank = rank, .last_rank = last_rank, .pid = pid, .host = host};
    writer->announced = pid != 0;
    if (record->flags & HAS_RANK)
        writer->last_rank = as_id(record->last_rank);
    if (!span_is_empty(record->command))
        writer->command = keep_name(stream, record->command);
    if (record->kind == RECORD_PROCESS && !span_is_empty(record->detail)) {
        writer->command_line = drafts_keep_note(stream->drafts, record->detail);
        writer->command = path_base_name(keep_name(stream, span_first_word(record->detail)));
    }
}

static void take_signal(struct stream *stream, const struct line_record *record)
{
    int number = fatal_signal_named(record->signal);
    stream->signal_reported = true;
    stream->lines_since_signal = 0;
    if (number) {
        stream->preamble.fatal_signal = number;
        stream->preamble.signalled_number = as_id(record->number);
    }
}

/* People shorten a job's dumps by putting the headings of ranks that agree above one copy of their stack. */
static void note_sharer(struct stream *stream, const struct line_record *record)
{
    bool shares = stream->heading.tid && record->tid && !stream->other_lines && !stream->blank_lines &&
                  !stream->writer.pid && string_equals(stream->heading.name, "MainThread") &&
                  span_equals(record->name, "MainThread");
    if (!shares)
        stream->sharer_count = 0;
    else if (stream->sharer_count < ARRAY_LENGTH(stream->sharers))
        stream->sharers[stream->sharer_count++] = stream->heading.tid;
}

void stream_take_heading(struct stream *stream, const struct line_record *record)
{
    stream_end_stack(stream);
    note_sharer(stream, record);
    bool is_frame = record->kind == RECORD_FRAME;
    stream->heading = (struct heading){
        .format = record->format,
        .flags = is_frame ? 0 : record->flags,
        .pid = as_id(record->pid),
        .tid = as_id(record->tid),
        .number = is_frame ? 0 : as_id(record->number),
        .handle = record->handle,
        .name = keep_name(stream, record->name),
    };
    forget_locks(stream);
    stream->locks.kind = record->wait;
    if (record->flags & NAMES_HOLDER)
        drafts_note_holder(
            stream->drafts,
            &(struct printed_locks){.address = record->address, .moment = stream->locks.moment},
            drafts_keep_note(stream->drafts, record->detail));
    stream->query = (struct gdb_query){0};
    stream->historical = record->kind == RECORD_HISTORY;
    stream->other_lines = stream->blank_lines = 0;
    stream->trimmed = false;
    if (!span_is_empty(record->signal))
        take_signal(stream, record);
}

static void take_thread(struct stream *stream, const struct line *line)
{
    struct line_record record = line->record;
    if ((record.flags & LISTED) && line->origin.starred)
        record.flags |= SELECTED;
    /* gdb's py-bt prints its own heading under the thread's. */
    if (stream->heading.format && !stream->trace.frames.count && !record.tid && !record.number &&
        !record.handle && span_is_empty(record.name) && !stream->historical) {
        stream->heading.flags |= record.flags;
        stream->other_lines = stream->blank_lines = 0;
        return;
    }
    if (record.flags & OWN_PROCESS)
        stream_take_process(stream, &record);
    stream_take_heading(stream, &record);
    if (record.flags & LISTED) {
        record.flags &= ~HAS_NUMBER;
        record.name = record.detail;
        stream_take_frame(stream, &record);
        stream_end_stack(stream);
    }
}

static void take_signal_report(struct stream *stream, const struct line_record *record)
{
    if (record->flags & TRAILING) {
        stream_end_stack(stream);
        take_signal(stream, record);
        struct log_writer writer = stream->writer;
        writer.pid = as_id(record->pid);
        drafts_file_afterwards(stream->drafts, &writer, &stream->preamble);
        stream->signal_reported = false;
        return;
    }
    stream_take_process(stream, record);
    take_signal(stream, record);
    if (record->tid)
        stream_take_heading(stream, record);
}

static void take_exception(struct stream *stream, const struct line_record *record)
{
    struct exception *exception = &stream->preamble.exception;
    /* Later reports follow from the first, so that one is kept. */
    if (!exception->type && !span_is_empty(record->name))
        exception->type = drafts_keep_note(stream->drafts, record->name);
    if (exception->type && !exception->message)
        exception->message = drafts_keep_note(stream->drafts, record->detail);
}

static void take_other(struct stream *stream, const struct line *line)
{
    if (span_is_empty(line->body))
        stream->blank_lines++;
    else
        stream->other_lines++;
    if (!stream->trace.frames.count && stream->other_lines > HEADING_REACH) {
        stream->heading = (struct heading){0};
        stream->sharer_count = 0;
        stream->historical = stream->trimmed = false;
    }
    if (!stream->trace.frames.count && ++stream->lines_since_signal > SIGNAL_REACH) {
        stream->preamble.fatal_signal = 0;
        stream->signal_reported = false;
    }
}

static void take_fault(struct stream *stream, const struct line_record *record)
{
    stream_end_stack(stream);
    const struct frame *frame = frame_from_record(stream->drafts->store, record);
    stream->trace.fault = frame->name ? frame : NULL;
    stream->format = record->format;
}

static void take_break(struct stream *stream, const struct line_record *record)
{
    bool same_session = stream->prompted || stream->other_lines <= SOURCE_LINES;
    stream_end_stack(stream);
    stream->query = (struct gdb_query){0};
    stream->prompted = (record->flags & PROMPT) && same_session;
    stream->locks.moment += (record->flags & NEW_MOMENT) != 0;
}

static void take_record(struct stream *stream, const struct line *line)
{
    const struct line_record *record = &line->record;
    switch (record->kind) {
    case RECORD_FRAME:
        stream_take_printed_frame(stream, line);
        break;
    case RECORD_CHAIN:
        stream_take_chain(stream, record);
        break;
    case RECORD_LOCATION:
        stream_take_location(stream, record);
        break;
    case RECORD_FAULT:
        take_fault(stream, record);
        break;
    case RECORD_GAP:
        stream->trimmed = true;
        break;
    case RECORD_THREAD:
        take_thread(stream, line);
        break;
    case RECORD_HISTORY:
        stream_take_heading(stream, record);
        break;
    case RECORD_PROCESS:
        stream_take_process(stream, record);
        break;
    case RECORD_PARENT:
        stream->writer.parent_pid = as_id(record->number);
        break;
    case RECORD_VERSION:
        stream->writer.python_version = drafts_keep_note(stream->drafts, record->detail);
        break;
    case RECORD_BREAK:
        take_break(stream, record);
        break;
    case RECORD_DETAIL:
        break;
    case RECORD_AWAITED:
    case RECORD_HELD:
    case RECORD_HOLDER:
    case RECORD_QUERY:
    case RECORD_VALUE:
        stream_take_lock(stream, record);
        break;
    case RECORD_SIGNAL:
        take_signal_report(stream, record);
        break;
    case RECORD_EXCEPTION:
        take_exception(stream, record);
        break;
    default:
        take_other(stream, line);
        break;
    }
}

void stream_take(struct stream *stream, const struct line *line)
{
    const struct line_record *record = &line->record;
    /* A line that introduces the next stack first ends the current one. */
    bool introduces = record->kind == RECORD_SIGNAL || record->kind == RECORD_EXCEPTION ||
                      record->kind == RECORD_PROCESS || record->kind == RECORD_THREAD;
    /* An error on a line that takes a lock is no wait for it, unlike a KeyboardInterrupt. */
    if (record->kind == RECORD_BREAK && (record->flags & TELLING) && stream->locks.kind == WAIT_PYTHON_LOCK &&
        !span_starts_with(line->body, "KeyboardInterrupt"))
        forget_locks(stream);
    if (record->kind == RECORD_THREAD && record->number && record->tid)
        stream_drop_attach_frame(stream, record);
    if (introduces)
        stream_end_stack(stream);
    if (record->flags & TELLING)
        notes_add(&stream->preamble.notes, &stream->drafts->store->arena,
                  drafts_keep_note(stream->drafts, line->body));
    bool may_be_innermost =
        stream->trace.outermost_first ? stream->trace.frames.count : stream->trace.frames.count == 1;
    if (!(record->flags & FIRM) && may_be_innermost && (stream->last.flags & PYTHON) && !stream->other_lines)
        stream_take_source_line(stream, line->body);
    take_record(stream, line);
}

void stream_finish(struct stream *stream)
{
    /* Abseil prints only the interrupted frame when it cannot unwind. */
    if (stream->trace.fault) {
        trace_add(&stream->trace, stream->trace.fault);
        stream_end_stack(stream);
    }
    if (stream->past.stack && !stream->drafts->thread_count)
        drafts_file(stream->drafts, &stream->writer, &stream->past, &stream->preamble);
    drafts_file_afterwards(stream->drafts, &stream->writer,
                           &(struct preamble){.notes = stream->preamble.notes});
}

void stream_deinit(struct stream *stream)
{
    free(stream->trace.frames.items);
    free(stream->locks.held.items);
}
