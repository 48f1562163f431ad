#include "job/slurm/node.h"

#include "analyze/ranks/folding.h"
#include "base/clock.h"
#include "job/slurm/processes.h"
#include "job/slurm/relay.h"

void node_forget_false_ranks(struct snapshot *snapshot, const id_vector *unstepped)
{
    VECTOR_EACH (each, &snapshot->processes) {
        struct process *process = *each;
        bool local = string_equals(process->host, snapshot->processes.items[0]->host);
        if (local && ids_contain(unstepped, process->pid) &&
            string_equals(process->rank_variable, "SLURM_PROCID")) {
            process->rank = NO_RANK;
            process->world_size = 0;
            process->rank_variable = NULL;
        }
    }
}

struct error *node_diagnose(const char *selector, const struct diagnose_options *options,
                            struct examination *examination)
{
    AUTO_ARENA struct arena arena = {0};
    struct slurm_processes processes;
    struct error *error = slurm_list_processes(&arena, selector, &processes);
    if (error || !processes.pids.count)
        return error;
    struct capture *capture = capture_open(&options->capture);
    struct diagnose_options listed = *options;
    listed.pid_source = PIDS_LISTED;
    error = diagnose_processes(capture, processes.pids.items, processes.pids.count, &listed, examination);
    capture_close(capture);
    if (error)
        return error;
    examination->snapshot->listed.whole_ranks = options->whole_ranks;
    node_forget_false_ranks(examination->snapshot, &processes.unstepped);
    return examination_analyze(examination, options);
}

static void send_snapshot(const struct diagnosis *diagnosis, const char *node, FILE *stream)
{
    size_t size = 0;
    AUTO_FREE char *bytes = folding_document(diagnosis, &size);
    relay_write(stream, node, RELAY_DATA, bytes, size);
}

static void send_failure(struct error *error, const char *node, FILE *stream)
{
    AUTO_TEXT struct text reason = {0};
    text_append(&reason, error->message);
    if (error->remedy)
        text_append_format(&reason, ". %.*s", (int)strcspn(error->remedy, "\n"), error->remedy);
    relay_write(stream, node, RELAY_FAILED, reason.bytes, reason.length);
    error_destroy(error);
}

void node_answer(const char *selector, const struct diagnose_options *options, FILE *stream)
{
    const char *node = slurm_node_name() ? slurm_node_name() : "unknown";
    struct examination examination = {0};
    struct error *error = node_diagnose(selector, options, &examination);
    if (error) {
        send_failure(error, node, stream);
    } else {
        if (examination.diagnosis)
            send_snapshot(examination.diagnosis, node, stream);
        relay_write(stream, node, RELAY_END, "", 0);
    }
    examination_deinit(&examination);
}

static const char *duration_option(struct arena *arena, const char *name, int64_t duration)
{
    return arena_format(arena, "--%s=%lldms", name, (long long)((duration + MILLISECOND - 1) / MILLISECOND));
}

string_vector node_arguments(struct arena *arena, const char *selector,
                             const struct diagnose_options *options)
{
    const struct capture_options *capture = &options->capture;
    const char *tables = rule_book_added_knowledge(options->rules, arena);
    const char *all[] = {
        "job",
        "--as-task",
        duration_option(arena, "window", options->window),
        duration_option(arena, "capture-timeout", capture->timeout),
        capture->pause == PAUSE_NEVER ? "--ptrace=never" : NULL,
        capture->pause == PAUSE_ALWAYS ? "--ptrace=always" : NULL,
        capture->no_children ? "--no-children" : NULL,
        capture->system_debug_info ? "--system-debug-info" : NULL,
        capture->locals ? "--locals" : NULL,
        capture->debuginfod ? "--debuginfod" : NULL,
        options->whole_ranks ? arena_format(arena, "--whole-ranks=%ld", options->whole_ranks) : "--all",
        tables ? arena_format(arena, "--tables=%s", tables) : NULL,
        selector,
    };
    string_vector given = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        if (all[i])
            VECTOR_PUSH(arena, &given, all[i]);
    return given;
}
