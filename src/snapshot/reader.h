/* The inside of a snapshot reader. A function that reads a record returns false if the record is malformed.
 */
#pragma once

#include "snapshot/crowd.h"
#include "snapshot/fold/records.h"
#include "snapshot/format.h"
#include "snapshot/records.h"

struct snapshot_reader {
    struct snapshot *snapshot;
    char *name;
    struct text line;
    size_t line_number;
    bool in_document;
    bool damaged;  /* the rest of this document is skipped, since its numbering cannot be trusted */
    bool skipping; /* likewise, since the snapshot has enough ranks like all of its own */
    struct error *refusal;

    frame_vector frames, stack_frames;
    VECTOR(const struct stack *) stacks;
    VECTOR(struct crowd) crowds;
    string_vector shapes;
    VECTOR(const struct look_layout *) layouts;
    /* Their vectors serve every record. */
    struct stack_record stack;
    struct look_record look;
    struct layout_record layout;
    number_vector steps;

    const struct cohort *cohort;
    VECTOR(struct kin *) kins; /* of this document */
    bool continues_series;     /* the snapshot has one of its members whole */

    struct process *process;
    bool process_is_new;
    VECTOR(struct process_look) counters; /* those of this process record, which it has yet to be given */
    VECTOR(int64_t) times;                /* of all of them */
    struct process_group *group;
    /* A thread joins the snapshot with its first look, so that none is ever without one. */
    struct thread announced;
    bool has_announced;
    struct thread *thread;
};

/* Gives the process its counters so far. */
void reader_flush_counters(struct snapshot_reader *reader);

bool read_process(struct snapshot_reader *reader, char *fields);
bool read_counters(struct snapshot_reader *reader, char *fields);
bool read_unchanged(struct snapshot_reader *reader, char *fields);

bool read_shape(struct snapshot_reader *reader, char *fields);
bool read_layout(struct snapshot_reader *reader, char *fields);
bool read_folded(struct snapshot_reader *reader, char *fields);

bool read_cohort(struct snapshot_reader *reader, char *fields);
bool read_member(struct snapshot_reader *reader, char *fields);
bool read_ordinary(struct snapshot_reader *reader, char *fields);
/* At the end of a document, notes which kins it has brought a whole rank of. */
void reader_count_document(struct snapshot_reader *reader);
