/* The inside of a snapshot writer. */
#pragma once

#include "snapshot/format.h"
#include "snapshot/records.h"

struct snapshot_writer {
    const struct snapshot *snapshot;
    FILE *stream;
    int64_t since;
    const struct fold_plan *plan; /* or NULL */
    bool folds;
    struct text lines;
    /* By index: the number in this document, or 0 if it has not been written yet. */
    uint32_t *frame_numbers, *stack_numbers;
    uint32_t frames_written, stacks_written;
    struct map *crowds;
    size_t crowds_written;
    number_vector numbers;
    struct look_record look;
    const struct process *last_process;

    struct arena arena;
    struct map *shapes, *layouts; /* to their numbers; NULL unless it folds */
    uint32_t shapes_written, layouts_written;
};

void writer_put(struct snapshot_writer *writer, const struct record_type *type, const void *object);
/* Writes the stack first if it is new. 0 for none. */
uint32_t writer_stack_number(struct snapshot_writer *writer, const struct stack *stack);

/* Likewise. */
uint32_t writer_shape_number(struct snapshot_writer *writer, const char *shape);

void write_members(struct snapshot_writer *writer, const struct member_list *list);
/* False if the thread is to be written in full. */
bool write_folded_thread(struct snapshot_writer *writer, const struct thread *thread);
void write_folded_counters(struct snapshot_writer *writer, const struct process *process);
