#include "snapshot/collective_records.h"
#include "snapshot/fold/fold.h"
#include "snapshot/gpu_records.h"
#include "snapshot/look_records.h"
#include "snapshot/profile_records.h"
#include "snapshot/writer.h"

enum {
    FLUSH_SIZE = 32 << 10
};

static void flush(struct snapshot_writer *writer)
{
    fwrite(text_string(&writer->lines), 1, writer->lines.length, writer->stream);
    text_truncate(&writer->lines, 0);
}

void writer_put(struct snapshot_writer *writer, const struct record_type *type, const void *object)
{
    record_write(&writer->lines, type, object);
    if (writer->lines.length > FLUSH_SIZE)
        flush(writer);
}

static uint32_t frame_number(struct snapshot_writer *writer, const struct frame *frame)
{
    uint32_t *number = &writer->frame_numbers[frame->index];
    if (!*number) {
        writer_put(writer, &frame_record, frame);
        *number = ++writer->frames_written;
    }
    return *number;
}

uint32_t writer_stack_number(struct snapshot_writer *writer, const struct stack *stack)
{
    if (!stack || stack->index == NO_STACK)
        return 0;
    uint32_t *number = &writer->stack_numbers[stack->index];
    if (!*number) {
        writer->numbers.count = 0;
        for (size_t i = 0; i < stack->depth; i++)
            VECTOR_PUSH(NULL, &writer->numbers, frame_number(writer, stack->frames[i]));
        writer_put(writer, &stack_record, &(struct stack_record){stack->complete, writer->numbers});
        *number = ++writer->stacks_written;
    }
    return *number;
}

static uint32_t crowd_number(struct snapshot_writer *writer, const struct wait_edge *wait)
{
    struct crowd crowd = wait_crowd(wait);
    size_t number = crowd.count ? map_number(writer->crowds, &crowd, sizeof crowd) + 1 : 0;
    if (number > writer->crowds_written) {
        crowd_record_write(&writer->lines, &writer->look, wait);
        writer->crowds_written++;
    }
    return (uint32_t)number;
}

static void write_look(struct snapshot_writer *writer, const struct record_type *type,
                       const struct look *look)
{
    uint32_t stack = writer_stack_number(writer, look->stack);
    look_record_write(&writer->lines, type, &writer->look, look, stack, crowd_number(writer, &look->wait));
}

static void write_thread(struct snapshot_writer *writer, const struct thread *thread)
{
    if (thread->looks.count == 0 || thread_look(thread)->time < writer->since)
        return;
    if (writer->folds && write_folded_thread(writer, thread))
        return;
    bool is_task = thread_is_task(thread);
    writer_put(writer, is_task ? &task_record : &thread_record, thread);
    VECTOR_EACH (look, &thread->looks) {
        if (look->time >= writer->since)
            write_look(writer, is_task ? &task_look_record : &look_record, look);
    }
    VECTOR_EACH (exception, &thread->exceptions)
        writer_put(writer, is_task ? &task_exception_record : &exception_record, exception);
    VECTOR_EACH (local, &thread->locals)
        writer_put(writer, &local_record, local);
}

static void write_group(struct snapshot_writer *writer, const struct process_group *group)
{
    group_record_write(&writer->lines, group);
    VECTOR_EACH (collective, &group->collectives)
        writer_put(writer, &collective_record,
                   &(struct collective_record){*collective, writer_stack_number(writer, collective->caller)});
}

static bool have_same_modules(const struct process *a, const struct process *b)
{
    return a->modules.count && a->modules.count == b->modules.count &&
           memcmp(a->modules.items, b->modules.items, a->modules.count * sizeof *a->modules.items) == 0;
}

static void write_process_record(struct snapshot_writer *writer, const struct process *process)
{
    struct process_record record = {*process};
    record.same_modules =
        writer->folds && writer->last_process && have_same_modules(writer->last_process, process);
    if (record.same_modules)
        record.process.modules.count = 0;
    writer_put(writer, &process_record, &record);
    writer->last_process = process;
}

static void write_counters(struct snapshot_writer *writer, const struct process *process)
{
    VECTOR_EACH (look, &process->looks) {
        if (look->time >= writer->since)
            writer_put(writer, &counters_record, look);
    }
}

static void write_process(struct snapshot_writer *writer, const struct process *process)
{
    bool is_listed =
        process->model || (writer->plan && writer->plan->left_out && writer->plan->left_out[process->index]);
    if (is_listed || (process->looks.count && VECTOR_LAST(&process->looks).time < writer->since))
        return;
    write_process_record(writer, process);
    gpu_write_process(&writer->lines, process, writer->since);
    (writer->folds ? write_folded_counters : write_counters)(writer, process);
    VECTOR_EACH (group, &process->groups)
        write_group(writer, *group);
    VECTOR_EACH (thread, &process->threads)
        write_thread(writer, *thread);
    VECTOR_EACH (task, &process->tasks)
        write_thread(writer, *task);
}

static void write_profile(struct snapshot_writer *writer, const struct profile *profile)
{
    VECTOR_EACH (each, &profile->tallies) {
        const struct profile_tally *tally = *each;
        if (tally->time || tally->cpu_time || tally->woke)
            writer_put(writer, &tally_record,
                       &(struct tally_record){*tally, writer_stack_number(writer, tally->spot.stack),
                                              writer_stack_number(writer, tally->spot.missed)});
    }
    VECTOR_EACH (link, &profile->links)
        writer_put(writer, &link_record, link);
    if (profile->totals.ticks)
        writer_put(writer, &totals_record, &profile->totals);
}

static void write_header(struct snapshot_writer *writer, bool has_members)
{
    const struct snapshot *snapshot = writer->snapshot;
    struct header_record header = {has_members     ? SNAPSHOT_FORMAT_VERSION
                                   : writer->folds ? SNAPSHOT_VERSION_WITHOUT_MEMBERS
                                                   : SNAPSHOT_VERSION_UNFOLDED};
    /* Warnings carry no time, so a copy of recent looks starts without them. */
    if (writer->since != INT64_MIN) {
        writer_put(writer, &header_record, &header);
        return;
    }
    header.incomplete = snapshot->incomplete;
    header.stalled_for = snapshot->stalled_for;
    header.alarmed = snapshot->alarmed;
    header.progress_file = snapshot->progress_file;
    header.progress_function = snapshot->progress_function;
    writer_put(writer, &header_record, &header);
    VECTOR_EACH (warning, &snapshot->warnings)
        writer_put(writer, &warning_record, warning);
}

static bool has_folded_threads(const struct snapshot *snapshot)
{
    VECTOR_EACH (class, &snapshot->classes) {
        if ((*class)->latest_folded)
            return true;
    }
    return false;
}

static void write_document(const struct snapshot *snapshot, int64_t since, const struct fold_plan *plan,
                           FILE *stream)
{
    AUTO_FREE uint32_t *frames = memory_allocate(snapshot->frames.count * sizeof *frames);
    AUTO_FREE uint32_t *stacks = memory_allocate(snapshot->stacks.count * sizeof *stacks);
    const struct member_list *listed = plan && plan->listed.members.count ? &plan->listed : &snapshot->listed;
    struct snapshot_writer writer = {snapshot,
                                     stream,
                                     since,
                                     plan,
                                     plan || has_folded_threads(snapshot) || listed->members.count,
                                     .frame_numbers = frames,
                                     .stack_numbers = stacks};
    writer.crowds = map_create(&writer.arena);
    if (writer.folds) {
        writer.shapes = map_create(&writer.arena);
        writer.layouts = map_create(&writer.arena);
    }
    write_header(&writer, listed->members.count);
    if (listed->members.count)
        write_members(&writer, listed);
    gpu_write_drivers(&writer.lines, snapshot, since);
    VECTOR_EACH (process, &snapshot->processes)
        write_process(&writer, *process);
    write_profile(&writer, &snapshot->profile);
    text_append(&writer.lines, END_RECORD "\n");
    flush(&writer);
    text_deinit(&writer.lines);
    free(writer.numbers.items);
    look_record_deinit(&writer.look);
    arena_deinit(&writer.arena);
}

void snapshot_write(const struct snapshot *snapshot, FILE *stream)
{
    write_document(snapshot, INT64_MIN, NULL, stream);
}

void snapshot_write_folded(const struct snapshot *snapshot, const struct fold_plan *plan, FILE *stream)
{
    write_document(snapshot, INT64_MIN, plan, stream);
}

struct snapshot *snapshot_copy_since(const struct snapshot *snapshot, int64_t since)
{
    AUTO_FREE char *document = NULL;
    size_t size;
    FILE *stream = open_memstream(&document, &size);
    if (!stream)
        memory_exhausted();
    write_document(snapshot, since, NULL, stream);
    if (fclose(stream) != 0)
        memory_exhausted();
    struct snapshot *copy = snapshot_create();
    struct snapshot_reader *reader = snapshot_reader_create(copy, "a copy of the snapshot");
    error_destroy(snapshot_reader_feed(reader, document, size));
    snapshot_reader_destroy(reader);
    return copy;
}
