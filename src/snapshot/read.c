#include <sys/param.h>

#include "snapshot/collective_records.h"
#include "snapshot/gpu_records.h"
#include "snapshot/look_records.h"
#include "snapshot/profile_records.h"
#include "snapshot/reader.h"

enum {
    MOST_LOOKS_RESERVED = 12,
    /* With more processes than this, the same frames come in document after document. */
    FEW_PROCESSES = 256,
};

struct snapshot_reader *snapshot_reader_create(struct snapshot *into, const char *name)
{
    struct snapshot_reader *reader = memory_allocate(sizeof *reader);
    reader->snapshot = into;
    reader->name = memory_copy_string(name);
    return reader;
}

static void give_up_document(struct snapshot_reader *reader, const char *how)
{
    if (!reader->in_document || reader->damaged)
        return;
    snapshot_warn(reader->snapshot, "%s is %s at line %zu; only what comes before was read", reader->name,
                  how, reader->line_number);
    reader->snapshot->incomplete = reader->damaged = true;
    if (reader->process)
        reader->process->incomplete = true;
}

static void merge_header(struct snapshot *snapshot, const struct header_record *header)
{
    snapshot->incomplete |= header->incomplete;
    snapshot->stalled_for = MAX(snapshot->stalled_for, header->stalled_for);
    snapshot->alarmed |= header->alarmed;
    if (header->progress_file)
        snapshot->progress_file = header->progress_file;
    if (header->progress_function)
        snapshot->progress_function = header->progress_function;
}

static bool read_header(struct snapshot_reader *reader, char *fields)
{
    struct header_record header = {0};
    give_up_document(reader, "cut short");
    reader->in_document = true;
    reader->damaged = reader->skipping = reader->continues_series = reader->has_announced = false;
    reader->kins.count = 0;
    reader->cohort = NULL;
    reader->frames.count = reader->stacks.count = reader->crowds.count = 0;
    reader->shapes.count = reader->layouts.count = 0;
    reader_flush_counters(reader);
    reader->process = NULL;
    reader->thread = NULL;
    bool parsed = record_parse(reader->snapshot, &header_record, fields, &header);
    if (header.version > SNAPSHOT_FORMAT_VERSION)
        reader->refusal =
            error_advise(error_create("%s is a snapshot of format version %u, and this hangdiag "
                                      "reads up to version %d",
                                      reader->name, header.version, SNAPSHOT_FORMAT_VERSION),
                         "Open it with a newer hangdiag.");
    merge_header(reader->snapshot, &header);
    return parsed && header.version > 0;
}

static bool read_warning(struct snapshot_reader *reader, char *fields)
{
    const char *text = NULL;
    if (!record_parse(reader->snapshot, &warning_record, fields, &text) || !text)
        return false;
    snapshot_warn(reader->snapshot, "%s", text);
    return true;
}

/* Where the frame of this line is remembered, or NULL. */
static void **frame_slot(struct snapshot *snapshot, const char *fields)
{
    if (snapshot->processes.count <= FEW_PROCESSES)
        return NULL;
    if (!snapshot->frame_line_map)
        snapshot->frame_line_map = map_create(&snapshot->arena);
    return map_slot(snapshot->frame_line_map, fields, strlen(fields));
}

static bool read_frame(struct snapshot_reader *reader, char *fields)
{
    void **slot = frame_slot(reader->snapshot, fields);
    const struct frame *known = slot ? *slot : NULL;
    struct frame frame = {0};
    if (!known && !record_parse(reader->snapshot, &frame_record, fields, &frame))
        return false;
    known = *VECTOR_PUSH(NULL, &reader->frames, known ? known : snapshot_frame(reader->snapshot, &frame));
    if (slot)
        *slot = (void *)known;
    return true;
}

static bool read_stack(struct snapshot_reader *reader, char *fields)
{
    struct stack_record *record = &reader->stack;
    record->complete = false;
    record->frames.count = 0;
    if (!record_parse(reader->snapshot, &stack_record, fields, record))
        return false;
    frame_vector *frames = &reader->stack_frames;
    frames->count = 0;
    VECTOR_EACH (number, &record->frames) {
        if (*number == 0 || *number > reader->frames.count)
            return false;
        VECTOR_PUSH(NULL, frames, reader->frames.items[*number - 1]);
    }
    VECTOR_PUSH(NULL, &reader->stacks,
                snapshot_stack(reader->snapshot, frames->items, frames->count, record->complete));
    return true;
}

static bool read_thread(struct snapshot_reader *reader, char *fields)
{
    reader->announced = (struct thread){0};
    reader->has_announced = true;
    reader->thread = NULL;
    return reader->process && record_parse(reader->snapshot, &thread_record, fields, &reader->announced);
}

static bool read_task(struct snapshot_reader *reader, char *fields)
{
    reader->announced = (struct thread){0};
    reader->has_announced = true;
    reader->thread = NULL;
    bool parsed = reader->process && record_parse(reader->snapshot, &task_record, fields, &reader->announced);
    if (!thread_is_task(&reader->announced)) /* of a kind that a later release added */
        reader->announced.kind = THREAD_TASK;
    return parsed && reader->announced.tid >= FIRST_TASK_ID;
}

struct error *snapshot_check_limits(const struct snapshot *snapshot, const char *culprit)
{
    if (snapshot->listed.members.count > SNAPSHOT_MEMBER_LIMIT)
        return error_advise(error_create("%s takes the snapshot past the limit of %d folded ranks", culprit,
                                         SNAPSHOT_MEMBER_LIMIT),
                            "Diagnose fewer nodes at once.");
    bool twins = snapshot->twin_count > SNAPSHOT_TWIN_LIMIT;
    if (!twins && snapshot->thread_count + snapshot->task_count <= SNAPSHOT_THREAD_LIMIT)
        return NULL;
    return error_advise(error_create("%s takes the snapshot past the limit of %d %sthreads", culprit,
                                     twins ? SNAPSHOT_TWIN_LIMIT : SNAPSHOT_THREAD_LIMIT,
                                     twins ? "folded " : ""),
                        "Diagnose fewer processes at once.");
}

static void admit_thread(struct snapshot_reader *reader)
{
    reader_flush_counters(reader);
    const struct thread *announced = &reader->announced;
    reader->thread = thread_is_task(announced)
                         ? snapshot_task(reader->snapshot, reader->process, announced->tid, announced->kind)
                         : snapshot_thread(reader->snapshot, reader->process, announced->tid);
    if (reader->thread->kind == announced->kind)
        record_update(thread_is_task(announced) ? &task_record : &thread_record, reader->thread, announced);
    reader->thread->exceptions.count = reader->thread->locals.count = 0;
    /* Most threads have a look for each of their process's, and growing by steps would treble the memory. */
    size_t expected = MIN(reader->process->looks.count, MOST_LOOKS_RESERVED);
    if (reader->thread->looks.capacity == 0 && expected > 1) {
        reader->thread->looks.items = ARENA_NEW(&reader->snapshot->arena, struct look, expected);
        reader->thread->looks.capacity = expected;
    }
}

static bool read_crowd(struct snapshot_reader *reader, char *fields)
{
    return VECTOR_PUSH(NULL, &reader->crowds, crowd_record_read(reader->snapshot, &reader->look, fields))
        ->count;
}

static bool read_look(struct snapshot_reader *reader, char *fields)
{
    struct look_record *record = &reader->look;
    struct look *look = &record->look;
    if (!reader->has_announced || !look_record_read(reader->snapshot, record, fields) ||
        record->stack > reader->stacks.count || record->crowd > reader->crowds.count)
        return false;
    if (record->crowd)
        wait_share_crowd(&look->wait, reader->crowds.items[record->crowd - 1]);
    look->stack = record->stack ? reader->stacks.items[record->stack - 1] : NULL;
    if (!reader->thread)
        admit_thread(reader);
    *snapshot_look(reader->snapshot, reader->thread, look->time) = *look;
    return true;
}

static bool read_local(struct snapshot_reader *reader, char *fields)
{
    struct local local = {0};
    if (!reader->thread || !record_parse(reader->snapshot, &local_record, fields, &local) || !local.name ||
        !local.value)
        return false;
    VECTOR_PUSH(&reader->snapshot->arena, &reader->thread->locals, local);
    return true;
}

static bool read_message(struct snapshot_reader *reader, char *fields)
{
    return reader->thread &&
           message_record_read(reader->snapshot,
                               snapshot_look(reader->snapshot, reader->thread, reader->look.look.time),
                               fields);
}

static bool read_exception(struct snapshot_reader *reader, char *fields)
{
    struct exception exception = {0};
    if (!reader->thread || !record_parse(reader->snapshot, &exception_record, fields, &exception))
        return false;
    VECTOR_PUSH(&reader->snapshot->arena, &reader->thread->exceptions, exception);
    return true;
}

static bool read_group(struct snapshot_reader *reader, char *fields)
{
    reader->group = group_record_read(reader->snapshot, reader->process, fields);
    return reader->group != NULL;
}

static bool read_collective(struct snapshot_reader *reader, char *fields)
{
    struct collective_record record = {0};
    if (!reader->group || !record_parse(reader->snapshot, &collective_record, fields, &record) ||
        record.caller > reader->stacks.count)
        return false;
    record.collective.caller = record.caller ? reader->stacks.items[record.caller - 1] : NULL;
    process_group_add(reader->snapshot, reader->group, &record.collective);
    return true;
}

static bool read_tally(struct snapshot_reader *reader, char *fields)
{
    struct tally_record record = {0};
    if (!record_parse(reader->snapshot, &tally_record, fields, &record) ||
        record.stack > reader->stacks.count || record.missed > reader->stacks.count)
        return false;
    record.tally.spot.missed = record.missed ? reader->stacks.items[record.missed - 1] : NULL;
    record.tally.spot.stack = record.stack ? reader->stacks.items[record.stack - 1] : NULL;
    profile_add_tally(reader->snapshot, &record.tally);
    return true;
}

static bool read_link(struct snapshot_reader *reader, char *fields)
{
    struct profile_link link = {0};
    if (!record_parse(reader->snapshot, &link_record, fields, &link))
        return false;
    profile_add_link(reader->snapshot, link);
    return true;
}

static bool read_totals(struct snapshot_reader *reader, char *fields)
{
    struct profile_totals totals = {0};
    if (!record_parse(reader->snapshot, &totals_record, fields, &totals))
        return false;
    profile_add_totals(&reader->snapshot->profile, &totals);
    return true;
}

static const struct {
    const struct record_type *type;
    bool (*read)(struct snapshot_reader *reader, char *fields);
} handlers[] = {
    {&look_record, read_look},           {&thread_record, read_thread},
    {&folded_record, read_folded},       {&frame_record, read_frame},
    {&stack_record, read_stack},         {&crowd_record, read_crowd},
    {&shape_record, read_shape},         {&layout_record, read_layout},
    {&unchanged_record, read_unchanged}, {&process_record, read_process},
    {&counters_record, read_counters},   {&message_record, read_message},
    {&exception_record, read_exception}, {&local_record, read_local},
    {&warning_record, read_warning},     {&tally_record, read_tally},
    {&totals_record, read_totals},       {&task_record, read_task},
    {&task_look_record, read_look},      {&task_exception_record, read_exception},
    {&group_record, read_group},         {&collective_record, read_collective},
    {&link_record, read_link},           {&cohort_record, read_cohort},
    {&member_record, read_member},       {&ordinary_record, read_ordinary},
};

/* Unknown record types are skipped, like unknown keys. */
static bool read_record(struct snapshot_reader *reader, const char *type, char *fields)
{
    if (strcmp(type, header_record.name) == 0)
        return read_header(reader, fields);
    if (!reader->in_document)
        return true;
    if (strcmp(type, END_RECORD) == 0) {
        reader_flush_counters(reader);
        reader_count_document(reader);
        reader->in_document = false;
        return true;
    }
    if (reader->damaged || reader->skipping)
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(handlers); i++) {
        if (*type == *handlers[i].type->name && strcmp(type, handlers[i].type->name) == 0)
            return handlers[i].read(reader, fields);
    }
    return gpu_read_record(reader->snapshot, reader->process, type, fields);
}

static void read_line(struct snapshot_reader *reader)
{
    struct text *line = &reader->line;
    reader->line_number++;
    if (line->length > 0 && line->bytes[line->length - 1] == '\r')
        text_truncate(line, line->length - 1);
    char *fields = strchrnul(line->bytes, ' ');
    if (*fields)
        *fields++ = '\0';
    if (line->length > INPUT_LINE_LIMIT)
        give_up_document(reader, "past the limit of 1 MiB for a line");
    else if (!read_record(reader, line->bytes, fields))
        give_up_document(reader, "damaged");
    if (!reader->refusal)
        reader->refusal = snapshot_check_limits(reader->snapshot, reader->name);
    text_truncate(line, 0);
}

struct error *snapshot_reader_feed(struct snapshot_reader *reader, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end && !reader->refusal;) {
        const char *newline = memchr(bytes, '\n', end - bytes);
        if (reader->line.length <= INPUT_LINE_LIMIT)
            text_append_bytes(&reader->line, bytes, (newline ? newline : end) - bytes);
        if (!newline)
            break;
        read_line(reader);
        bytes = newline + 1;
    }
    struct error *refusal = reader->refusal;
    reader->refusal = NULL;
    reader->in_document &= !refusal;
    return refusal;
}

void snapshot_reader_destroy(struct snapshot_reader *reader)
{
    if (!reader)
        return;
    /* Only the final newline is missing. */
    reader->in_document &= !string_equals(text_string(&reader->line), END_RECORD);
    give_up_document(reader, "cut short");
    reader_flush_counters(reader);
    text_deinit(&reader->line);
    free(reader->kins.items);
    free(reader->shapes.items);
    free(reader->layouts.items);
    free(reader->layout.shapes.items);
    free(reader->layout.stacks.items);
    free(reader->steps.items);
    free(reader->counters.items);
    free(reader->times.items);
    free(reader->frames.items);
    free(reader->stack_frames.items);
    free(reader->stacks.items);
    free(reader->crowds.items);
    free(reader->stack.frames.items);
    look_record_deinit(&reader->look);
    free(reader->name);
    free(reader);
}
