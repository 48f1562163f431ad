#include "doctor/installed.h"

#include <unistd.h>

#include "gpu/agent_reader.h"
#include "job/child.h"
#include "job/installation.h"
#include "rules/rules.h"

#define START_WITH_AGENT "hangdiag run --gpu-agent -- PROGRAM"
#define SILENT_FILES "The file system that holds hangdiag may not be answering."
#define CHECK_CONTROLLER "Check that `scontrol ping` works here: slurmctld and munge must be running."

/* What the agent in the target has published, or NULL. */
static const struct gpu_agent_look *read_loaded_agent(const struct check_context *context)
{
    if (!context->pid)
        return NULL;
    struct process *process = snapshot_process(context->snapshot, NULL, context->pid, 0);
    channel_announce(context->channel, "reading the agent's memory");
    agent_read(context->snapshot, process);
    return process->gpu.agent_looks.items;
}

static struct check_result try_gpu_agent(const struct check_context *context)
{
    const struct gpu_agent_look *look = read_loaded_agent(context);
    if (look && look->inactive)
        return (struct check_result){
            CHECK_LIMITED, check_format(context, "it is loaded, but does not trace: %s", look->inactive),
            "Start the program with no other CUPTI tool, and with its CUDA's libcupti on LD_LIBRARY_PATH."};
    if (look)
        return (struct check_result){CHECK_OK, "it is loaded in this process, and traces"};
    channel_announce(context->channel, "looking for the agent");
    unsetenv(INJECTION_VARIABLE);
    struct error *error = installation_enable_gpu_agent();
    if (error) {
        error_destroy(error);
        return (struct check_result){CHECK_ABSENT,
                                     "it is not installed beside hangdiag; only --gpu-agent needs it",
                                     "To have it, build hangdiag where CUDA 12.3 or later is installed."};
    }
    return (struct check_result){CHECK_OK, check_format(context, "%s is there; to load it: " START_WITH_AGENT,
                                                        getenv(INJECTION_VARIABLE))};
}

static struct check_result try_mpi_agent(const struct check_context *context)
{
    channel_announce(context->channel, "looking for the agent");
    unsetenv("LD_PRELOAD");
    struct error *error = installation_enable_mpi_agent();
    if (error)
        return check_result_from(context, CHECK_ABSENT, error);
    return (struct check_result){
        CHECK_OK, check_format(context, "%s is there; to load it: hangdiag run --mpi-agent -- PROGRAM",
                               getenv("LD_PRELOAD"))};
}

static bool is_on_path(const struct check_context *context, const char *program)
{
    char *rest = arena_copy_string(&context->snapshot->arena, getenv("PATH"));
    for (const char *folder; (folder = strsep(&rest, ":"));)
        if (access(check_format(context, "%s/%s", *folder ? folder : ".", program), X_OK) == 0)
            return true;
    return false;
}

/* Without any, Slurm's clients would search the network for a controller. */
static bool slurm_is_configured(void)
{
    static const char *const files[] = {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
                                        "/run/slurm/conf/slurm.conf", "/usr/local/etc/slurm.conf"};
    bool found = getenv("SLURM_CONF") || getenv("SLURM_CONF_SERVER");
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        found |= access(files[i], F_OK) == 0;
    return found;
}

static struct check_result ping_controller(const struct check_context *context)
{
    AUTO_TEXT struct text output = {0};
    channel_announce(context->channel, "running scontrol ping");
    struct error *error =
        program_run(&(struct program){.arguments = (const char *[]){"scontrol", "ping", NULL}},
                    context->timeout * 3 / 4, &output);
    const char *answer = text_string(&output),
               *line = check_format(context, "%.*s", (int)strcspn(answer, "\n"), answer);
    struct check_result result = {CHECK_LIMITED, line, CHECK_CONTROLLER};
    /* Older versions exit 0 whatever they find, and newer ones fail if only a backup is down. */
    if (strstr(answer, " UP"))
        result = (struct check_result){CHECK_OK, check_format(context, "a controller answers: %s", line)};
    else if (error && !*line)
        result.finding = snapshot_string(context->snapshot, error->message);
    error_destroy(error);
    return result;
}

static struct check_result try_slurm(const struct check_context *context)
{
    static const char *const clients[] = {"scontrol", "squeue", "srun"};
    const char *missing = NULL;
    bool any = false;
    channel_announce(context->channel, "searching PATH");
    for (size_t i = 0; i < ARRAY_LENGTH(clients); i++) {
        bool found = is_on_path(context, clients[i]);
        any |= found;
        missing = found ? missing : clients[i];
    }
    if (!any)
        return (struct check_result){CHECK_ABSENT,
                                     "its clients are not on PATH; only `hangdiag job` needs them"};
    if (missing)
        return (struct check_result){CHECK_LIMITED, check_format(context, "%s is not on PATH", missing),
                                     "`hangdiag job` needs scontrol, squeue and srun."};
    if (!slurm_is_configured())
        return (struct check_result){CHECK_ABSENT,
                                     "its clients are there, but no slurm.conf is in a usual place",
                                     "To have the controller asked, set SLURM_CONF or SLURM_CONF_SERVER."};
    return ping_controller(context);
}

static struct check_result try_rules(const struct check_context *context)
{
    struct rule_book *book;
    channel_announce(context->channel, "reading the system's and the user's rule files");
    struct error *error = rule_book_load(&(string_vector){0}, &book);
    if (error)
        return check_result_from(context, CHECK_BROKEN, error);
    struct check_result result = {CHECK_OK, "the built-in rules, and any of the system's and yours, load"};
    if (rule_book_warnings(book)->count)
        result = (struct check_result){CHECK_LIMITED,
                                       snapshot_string(context->snapshot, rule_book_warnings(book)->items[0]),
                                       "`hangdiag rules check` lists every mistake."};
    rule_book_destroy(book);
    return result;
}

const struct check check_gpu_agent = {"gpu-agent", try_gpu_agent, false, CHECK_LIMITED, SILENT_FILES};
const struct check check_mpi_agent = {"mpi-agent", try_mpi_agent, false, CHECK_LIMITED, SILENT_FILES};
const struct check check_slurm = {"slurm", try_slurm, false, CHECK_LIMITED, CHECK_CONTROLLER};
const struct check check_rules = {
    "rules", try_rules, false, CHECK_BROKEN,
    "Your home folder may not be answering. Set XDG_CONFIG_HOME to a local folder."};
