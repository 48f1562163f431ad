#include "cli/command.h"
#include "cli/deliver.h"
#include "cli/progress_line.h"
#include "job/signals.h"
#include "job/slurm/gather.h"
#include "job/slurm/node.h"

struct job_request {
    struct options *options;
    const char *job_id; /* with its steps, if any are named; or NULL */
    int64_t node_timeout;
    long fan_out;
    bool this_node, as_task;
};

static void show_progress(size_t answered, size_t total)
{
    progress_line_show("Capturing the job: %zu of %zu node%s", answered, total, plural(total));
}

static struct error *diagnose_all_nodes(const struct job_request *request, struct examination *examination)
{
    struct options *options = request->options;
    struct diagnose_options *diagnose = &options->diagnose;
    if (!diagnose->whole_ranks && !diagnose->keeps_all_ranks && !deliver_lists_everything(options))
        diagnose->whole_ranks = USUAL_WHOLE_RANKS;
    struct slurm_job job;
    struct error *error = slurm_find_job(&options->arena, request->job_id, &job);
    if (error || (error = rule_book_complete(diagnose->rules)))
        return error;
    struct gather_options gather = {diagnose, request->node_timeout, request->fan_out, show_progress};
    examination->snapshot = snapshot_create();
    examination->snapshot->listed.whole_ranks = diagnose->whole_ranks;
    show_progress(0, job.nodes.count);
    error = gather_job(&job, &gather, examination->snapshot, NULL);
    return error ? error : examination_analyze(examination, diagnose);
}

/* A node knows only plain ids, and would take 40_2 for 40. A plain id needs no controller. */
static struct error *find_local_selector(const struct job_request *request, const char **selector)
{
    *selector = request->job_id;
    if (!strpbrk(request->job_id, "_+"))
        return NULL;
    struct slurm_job job;
    struct error *error = slurm_find_job(&request->options->arena, request->job_id, &job);
    if (!error && job.nodes.count)
        *selector = job.nodes.items[0].component->selector;
    return error;
}

static struct error *diagnose_this_node(const struct job_request *request, struct examination *examination)
{
    request->options->diagnose.on_progress = progress_line_show_window;
    const char *selector;
    struct error *error = find_local_selector(request, &selector);
    error = error ? error : node_diagnose(selector, &request->options->diagnose, examination);
    if (error || examination->diagnosis)
        return error;
    return error_advise(error_create("job %s has no processes on this node", request->job_id),
                        "Leave out --this-node to ask all of its nodes.");
}

static struct error *diagnose_job(const struct job_request *request, int *status)
{
    struct examination examination = {0};
    struct error *error =
        (request->this_node ? diagnose_this_node : diagnose_all_nodes)(request, &examination);
    progress_line_clear();
    if (!error) {
        *status = diagnosis_exit_status(examination.diagnosis);
        error = deliver_report(request->options, examination.diagnosis, stdout, NULL);
    }
    examination_deinit(&examination);
    return error;
}

static struct error *serve(struct job_request *request, int *status)
{
    const string_vector *operands = &request->options->operands;
    request->job_id = operands->count ? operands->items[0] : slurm_enclosing_job();
    if (operands->count > 1 || (!request->job_id && (request->this_node || request->as_task)))
        return error_advise(error_create("job takes one job id"), "`squeue` lists them.");
    signal_ignore_failed_writes();
    if (!request->as_task)
        return diagnose_job(request, status);
    node_answer(request->job_id, &request->options->diagnose, stdout);
    return NULL;
}

static int run(int argc, char **argv)
{
    AUTO_OPTIONS struct options options = {0};
    struct job_request request = {.options = &options};
    const struct option_row own[] = {
        {"node-timeout", 0, OPTION_DURATION, &request.node_timeout, "D",
         "when to give up on a node; default 10s more than a capture may take"},
        {"fan-out", 0, OPTION_NUMBER, &request.fan_out, "N", "the most sruns at a time; default 32"},
        {"this-node", 0, OPTION_FLAG, &request.this_node, NULL,
         "only the processes on this node; needs no srun"},
        {"as-task", 0, OPTION_FLAG, &request.as_task, NULL, "what srun runs on each node: send its snapshot"},
        {"tables", 0, OPTION_STRING, &options.tables, "YAML",
         "for --as-task: the tables of the asking host's rule files"},
        {0},
    };
    int status = 0;
    struct error *error = options_parse(&options, &command_job,
                                        OPTIONS_REPORT | OPTIONS_CAPTURE | OPTIONS_ANALYSIS, own, argc, argv);
    if (!error && !options.help_shown)
        error = serve(&request, &status);
    return error ? command_fail(error) : status;
}

const struct command command_job = {"job", "[OPTIONS] [JOBID[.STEP]]", "Diagnose every rank of a Slurm job",
                                    run};
