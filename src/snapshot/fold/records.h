/* The records of folded threads (docs/formats.md). Shapes and layouts are numbered as frames are. */
#pragma once

#include "snapshot/fold/fold.h"
#include "snapshot/record.h"

struct layout_record {
    enum folding folding;
    uint64_t behaviour;
    struct look_layout layout;    /* without its class and its steps */
    number_vector shapes, stacks; /* the latest look first */
};

struct folded_record {
    pid_t tid;
    uint32_t layout;
    const char *numbers;
};

extern const struct record_type shape_record, layout_record, folded_record;
extern const struct record_type cohort_record, member_record, ordinary_record;
/* Looks of a process at which its counters were as before: a number_vector of the time since the last. */
extern const struct record_type unchanged_record;
