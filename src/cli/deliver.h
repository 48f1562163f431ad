/* Writes a diagnosis and its snapshot where the options ask. */
#pragma once

#include <stdio.h>

#include "cli/options.h"
#include "report/report.h"

/* The files that were written, with %h, %p and %r expanded; NULL if none. They live in the options' arena. */
struct delivery {
    const char *report_path, *snapshot_path;
};

/* Without -o the report goes to `stream`, which is stdout or stderr. If its file cannot be written it goes
 * there too, and the error is still returned. `delivery` may be NULL. */
MUST_CHECK struct error *deliver_report(struct options *options, const struct diagnosis *diagnosis,
                                        FILE *stream, struct delivery *delivery);
/* Finds a wrong format, or a file that would be overwritten, before any time is spent. */
MUST_CHECK struct error *deliver_check_options(const struct options *options);
/* A snapshot and the JSON list every thread of every process; the other reports sum them up. */
bool deliver_lists_everything(const struct options *options);
/* Colour and width to suit the stream. */
struct report_options deliver_style(FILE *stream, bool all);
/* Replaces %h, %p and %r by the host, pid and rank of the snapshot's first process, and %% by %. */
const char *deliver_expand_path(struct arena *arena, const char *pattern, const struct snapshot *snapshot);
MUST_CHECK struct error *deliver_snapshot(const struct diagnosis *diagnosis, const char *path);
