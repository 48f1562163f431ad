/* Targets in, diagnosis out. This owns the loop "observe, analyze, look again?". */
#pragma once

#include "analyze/diagnosis.h"
#include "capture/capture.h"

/* Where the pids come from, which decides where the main line starts. */
enum pid_source {
    PIDS_NAMED,      /* by the user */
    PIDS_SUPERVISED, /* the first is a watched command, and the rest are its orphans */
    PIDS_LISTED,     /* by a scheduler, with all their descendants */
};

struct diagnose_options {
    struct capture_options capture;
    int64_t window;
    enum pid_source pid_source;
    const char *progress_file, *progress_function; /* globs, or NULL */
    bool nccl_ras;                                 /* after the window, ask the job's RAS service */
    long whole_ranks;     /* a larger job has its ranks folded; 0 stands for any size */
    bool keeps_all_ranks; /* even of more files than could otherwise be read */
    string_vector rule_paths;
    struct rule_book *rules; /* opened, and perhaps not yet complete; `capture.knowledge` is its knowledge */
    /* Called between looks, if set. Returning false ends the window early. */
    bool (*on_progress)(int64_t watched, int64_t window);
};

/* A zeroed one is empty. Each part belongs to it. */
struct examination {
    struct snapshot *snapshot;
    struct diagnosis *diagnosis;
};

/* Each target is a pid, a snapshot, a core file, a text dump, a folder of those, or "-". Among several, one
 * that cannot be read becomes a warning. A snapshot that the examination already holds is built on. */
MUST_CHECK struct error *diagnose_targets(const string_vector *targets,
                                          const struct diagnose_options *options,
                                          struct examination *examination);
/* The same for live processes, through a capture that the caller keeps. */
MUST_CHECK struct error *diagnose_processes(struct capture *capture, const pid_t *pids, size_t count,
                                            const struct diagnose_options *options,
                                            struct examination *examination);
/* Adds one look, and analyses the result. */
MUST_CHECK struct error *diagnose_once(struct capture *capture, const pid_t *pids, size_t count,
                                       const struct diagnose_options *options,
                                       struct examination *examination);
/* Replaces the diagnosis with one by these rules, whose book must be complete. */
void examination_judge(struct examination *examination, const struct rule_book *rules);
/* Completes the rules, notes their warnings and the options in the snapshot, and judges it. */
MUST_CHECK struct error *examination_analyze(struct examination *examination,
                                             const struct diagnose_options *options);
void examination_deinit(struct examination *examination);
