/* Where a release of PyTorch keeps what is read of it, in bytes. scripts/torch_layouts.py makes the tables.
 */
#pragma once

#include <stddef.h>

struct torch_layout {
    const char *releases;
    /* c10d::FlightRecorder */
    size_t recorder_entries, recorder_capacity, recorder_next;
    /* Its Entry */
    size_t entry_size, entry_id, entry_group_id, entry_group_description, entry_group_name, entry_number,
        entry_name, entry_traceback, entry_is_message, entry_input_dimensions, entry_input_types,
        entry_output_dimensions, entry_sizes, entry_thread, entry_retired;
    /* torch::CapturedTraceback */
    size_t traceback_frames;
    /* c10d::ProcessGroup */
    size_t group_rank, group_size;
};

/* The newest first. */
extern const struct torch_layout torch_layouts[];
extern const size_t torch_layout_count;
