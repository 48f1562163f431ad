/* Writes threads as a layout and a word of numbers. */
#include "snapshot/fold/records.h"
#include "snapshot/fold/shape.h"
#include "snapshot/look_records.h"
#include "snapshot/writer.h"

uint32_t writer_shape_number(struct snapshot_writer *writer, const char *shape)
{
    size_t number = map_number(writer->shapes, shape, strlen(shape)) + 1;
    if (number > writer->shapes_written) {
        writer_put(writer, &shape_record, &shape);
        writer->shapes_written++;
    }
    return number;
}

static uint32_t layout_number(struct snapshot_writer *writer, const struct look_layout *layout,
                              struct fold_choice choice)
{
    uint32_t shapes[MOST_PACKED_LOOKS], stacks[MOST_PACKED_LOOKS];
    for (size_t i = 0; i < layout->count; i++) {
        const char *shape = layout->steps[i].shape;
        shapes[i] =
            i > 0 && shape == layout->steps[i - 1].shape ? shapes[i - 1] : writer_shape_number(writer, shape);
        stacks[i] = writer_stack_number(writer, layout->steps[i].stack);
    }
    struct layout_record record = {
        choice.folding, choice.behaviour, *layout, {shapes, layout->count}, {stacks, layout->count}};
    AUTO_TEXT struct text line = {0};
    record_write(&line, &layout_record, &record);
    size_t number = map_number(writer->layouts, line.bytes, line.length) + 1;
    if (number > writer->layouts_written) {
        text_append(&writer->lines, line.bytes);
        writer->layouts_written++;
    }
    return number;
}

static void put_folded(struct snapshot_writer *writer, const struct thread *thread,
                       const struct look_layout *layout, struct fold_choice choice, const char *numbers)
{
    writer_put(writer, &folded_record,
               &(struct folded_record){thread->tid, layout_number(writer, layout, choice), numbers});
}

/* Only then does a layout say all that there is to say. */
static bool fits_layout(const struct thread *thread)
{
    const struct process *process = thread->process;
    if (!thread->tid || thread->debugger_number || thread->exceptions.count || thread->locals.count ||
        thread->looks.count != process->looks.count || thread->looks.count > MOST_PACKED_LOOKS)
        return false;
    for (size_t i = 0; i < thread->looks.count; i++) {
        const struct look *look = &thread->looks.items[i];
        if (look->time != process->looks.items[i].time || wait_crowd(&look->wait).count)
            return false;
    }
    return true;
}

/* A shortcut for the many threads that never ran. It may miss looks that are equal. */
static bool is_same_look(const struct look *a, const struct look *b)
{
    _Static_assert(offsetof(struct look, time) == 0, "all but the time must be compared");
    size_t skipped = sizeof a->time;
    return memcmp((const char *)a + skipped, (const char *)b + skipped, sizeof *a - skipped) == 0;
}

/* False if a look is too long for a shape. */
static bool split_looks(struct snapshot_writer *writer, const struct thread *thread, struct arena *scratch,
                        struct look_layout *layout, struct text *numbers)
{
    AUTO_SHAPE_CODER struct shape_coder coder = {0};
    AUTO_TEXT struct text records = {0};
    AUTO_TEXT struct text shape = {0};
    struct layout_step *steps = ARENA_NEW(scratch, struct layout_step, layout->count);
    layout->steps = steps;
    for (size_t i = 0; i < layout->count; i++) {
        struct look look = thread->looks.items[layout->count - 1 - i];
        look.time = 0;
        layout->pauses += look.paused;
        if (i > 0 && is_same_look(&look, &thread->looks.items[layout->count - i])) {
            steps[i] = steps[i - 1];
            shape_repeat(&coder);
            continue;
        }
        text_truncate(&records, 0);
        text_truncate(&shape, 0);
        look_record_write(&records, &look_record, &writer->look, &look, 0, 0);
        shape_split(&coder, records.bytes, &shape, numbers);
        if (records.length > LONGEST_SHAPE || shape.length > LONGEST_SHAPE || numbers->length > LONGEST_SHAPE)
            return false;
        steps[i] = (struct layout_step){arena_copy_string(scratch, shape.bytes), look.stack};
    }
    return true;
}

bool look_pack(const struct look *look, struct text *shape, struct text *numbers)
{
    AUTO_SHAPE_CODER struct shape_coder coder = {0};
    AUTO_TEXT struct text records = {0};
    struct look_record record = {0};
    look_record_write(&records, &look_record, &record, look, 0, 0);
    look_record_deinit(&record);
    shape_split(&coder, records.bytes, shape, numbers);
    return shape->length <= LONGEST_SHAPE && numbers->length <= LONGEST_SHAPE;
}

static struct fold_choice choice_for(const struct fold_plan *plan, const struct thread *thread)
{
    const struct fold_choice *choices =
        plan && plan->by_process ? plan->by_process[thread->process->index] : NULL;
    return choices && !thread_is_task(thread) ? choices[thread->index] : (struct fold_choice){FOLDED_NOT};
}

bool write_folded_thread(struct snapshot_writer *writer, const struct thread *thread)
{
    if (thread->folding) {
        const struct look_layout *layout = thread->packed->layout;
        put_folded(writer, thread, layout, (struct fold_choice){thread->folding, layout->class->behaviour},
                   thread->packed->numbers);
        return true;
    }
    struct fold_choice choice = choice_for(writer->plan, thread);
    if (!choice.folding || !fits_layout(thread))
        return false;
    AUTO_ARENA struct arena scratch = {0};
    AUTO_TEXT struct text numbers = {0};
    struct look_layout layout = {NULL, thread->name, thread->python_name, thread->start_routine,
                                 .count = thread->looks.count};
    if (!split_looks(writer, thread, &scratch, &layout, &numbers))
        return false;
    put_folded(writer, thread, &layout, choice, text_string(&numbers));
    return true;
}

static void put_unchanged(struct snapshot_writer *writer, number_vector *steps)
{
    if (steps->count)
        writer_put(writer, &unchanged_record, steps);
    steps->count = 0;
}

static void write_timeless(struct text *out, struct process_look look)
{
    look.time = 0;
    text_truncate(out, 0);
    record_write(out, &counters_record, &look);
}

static bool only_time_has_passed(const struct process_look *before, const struct process_look *after)
{
    AUTO_TEXT struct text left = {0};
    AUTO_TEXT struct text right = {0};
    write_timeless(&left, *before);
    write_timeless(&right, *after);
    return after->time - before->time <= UINT32_MAX && string_equals(left.bytes, right.bytes);
}

void write_folded_counters(struct snapshot_writer *writer, const struct process *process)
{
    uint32_t room[MOST_PACKED_LOOKS];
    number_vector steps = {room};
    VECTOR_EACH (look, &process->looks) {
        if (look > process->looks.items && steps.count < ARRAY_LENGTH(room) &&
            only_time_has_passed(look - 1, look)) {
            room[steps.count++] = look->time - look[-1].time;
            continue;
        }
        put_unchanged(writer, &steps);
        writer_put(writer, &counters_record, look);
    }
    put_unchanged(writer, &steps);
}
