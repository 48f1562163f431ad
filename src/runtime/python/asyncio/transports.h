/* What lies under asyncio's streams. uvloop's transports keep all of it out of sight. */
#pragma once

#include "runtime/kernel/descriptor.h"
#include "runtime/python/asyncio/survey.h"

/* Its socket or pipe, or NULL. */
struct descriptor *transport_descriptor(const struct task_survey *survey, uint64_t transport);
/* The transport of a child's output that the loop has stopped reading, because no task takes the data; or 0.
 * The given one is that of the child, or of any of its pipes. */
uint64_t transport_paused_output(const struct python_reader *reader, uint64_t transport);
/* For such a transport: "stdout" or "stderr". */
const char *transport_name_output(const struct python_reader *reader, uint64_t transport);
