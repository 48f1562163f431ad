#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/deliver.h"
#include "doctor/installed.h"
#include "report/json_string.h"
#include "report/text/page.h"

static const struct check *const all_checks[] = {
    &check_permission, &check_memory,    &check_ptrace,     &check_perf,   &check_symbols,
    &check_python,     &check_rules,     &check_kernel_log, &check_nvidia, &check_amd,
    &check_gpu_agent,  &check_mpi_agent, &check_slurm,
};

static const struct {
    const char *name;
    enum style style;
    const char *conclusion; /* if it is the worst */
} grades[CHECK_GRADE_COUNT] = {
    [CHECK_ABSENT] = {"absent", STYLE_DIM},
    [CHECK_OK] = {"ok", STYLE_GOOD, "hangdiag can diagnose %s."},
    [CHECK_LIMITED] = {"limited", STYLE_UNSURE, "hangdiag can diagnose %s, within the limits above."},
    [CHECK_BROKEN] = {"broken", STYLE_BAD, "hangdiag cannot diagnose %s until what is broken is mended."},
};

enum {
    NAME_COLUMN = 9,
    FINDING_COLUMN = 21,
};

struct visit {
    pid_t pid;
    size_t count;
    const struct check *checks[ARRAY_LENGTH(all_checks)];
    struct check_result results[ARRAY_LENGTH(all_checks)];
};

static enum check_grade worst_grade(const struct visit *visit)
{
    enum check_grade worst = CHECK_OK;
    for (size_t i = 0; i < visit->count; i++)
        worst = visit->results[i].grade > worst ? visit->results[i].grade : worst;
    return worst;
}

static void write_text(const struct visit *visit)
{
    struct report_options style = deliver_style(stdout, false);
    AUTO_PAGE struct page page = {.stream = stdout, .options = &style};
    for (size_t i = 0; i < visit->count; i++) {
        const struct check_result *result = &visit->results[i];
        page_put(&page, grades[result->grade].style, "%s", grades[result->grade].name);
        page_pad(&page, NAME_COLUMN, 1);
        page_put(&page, STYLE_BOLD, "%s", visit->checks[i]->name);
        page_pad(&page, FINDING_COLUMN, 1);
        page_paragraph(&page, STYLE_PLAIN, FINDING_COLUMN, result->finding);
        if (result->remedy) {
            page_pad(&page, FINDING_COLUMN, 0);
            page_paragraph(&page, STYLE_PLAIN, FINDING_COLUMN,
                           arena_format(&page.arena, "Next: %s", result->remedy));
        }
    }
    page_end_line(&page);
    page_put(&page, STYLE_BOLD, grades[worst_grade(visit)].conclusion,
             visit->pid ? arena_format(&page.arena, "process %d", visit->pid) : "live processes here");
    page_end_line(&page);
}

static void write_json(const struct visit *visit)
{
    json_t *checks = json_array();
    for (size_t i = 0; i < visit->count; i++) {
        const struct check_result *result = &visit->results[i];
        json_array_append_new(checks, json_pack("{ss ss so so}", "name", visit->checks[i]->name, "status",
                                                grades[result->grade].name, "finding",
                                                string_or_null(result->finding), "remedy",
                                                string_or_null(result->remedy)));
    }
    json_t *all = json_pack("{ss si ss so so}", "format", "hangdiag-doctor", "version", 1, "status",
                            grades[worst_grade(visit)].name, "pid",
                            visit->pid ? json_integer(visit->pid) : json_null(), "checks", checks);
    json_dumpf(all, stdout, JSON_INDENT(1));
    putchar('\n');
    json_decref(all);
}

static struct error *read_pid(const struct options *options, pid_t *pid)
{
    if (!options->operands.count)
        return NULL;
    *pid = options_only_pid(options);
    if (!*pid)
        return error_advise(error_create("doctor takes one pid, or none"),
                            "Without a pid it checks the machine alone.");
    struct access_facts facts = {.pid = *pid};
    struct proc_status self;
    /* Where /proc itself is at fault, the checks say so. */
    bool missing = !proc_read_status(*pid, &facts.target) && proc_read_status(getpid(), &self);
    struct error *hidden = missing ? refusal_if_hidden(*pid) : NULL;
    return missing && !hidden ? refusal_explain(&facts) : hidden;
}

static struct error *examine(struct options *options, struct visit *visit)
{
    bool json = string_equals(options->format, "json");
    if (options->format && !json && !string_equals(options->format, "text"))
        return error_advise(error_create("doctor has no format \"%s\"", options->format),
                            "Use text or json.");
    struct error *error = read_pid(options, &visit->pid);
    for (size_t i = 0; i < ARRAY_LENGTH(all_checks); i++)
        if (visit->pid || !all_checks[i]->needs_target)
            visit->checks[visit->count++] = all_checks[i];
    if (error || (error = checks_run(visit->checks, visit->count, visit->pid,
                                     options->diagnose.capture.timeout, &options->arena, visit->results)))
        return error;
    (json ? write_json : write_text)(visit);
    return command_flush_output();
}

static int run(int argc, char **argv)
{
    AUTO_OPTIONS struct options options = {0};
    struct visit visit = {0};
    const struct option_row own[] = {
        {"format", 0, OPTION_STRING, &options.format, "FORMAT", "text (default) or json"},
        {"capture-timeout", 0, OPTION_DURATION, &options.diagnose.capture.timeout, "D",
         "bound on all the checks together; default 20s"},
        {0},
    };
    struct error *error = options_parse(&options, &command_doctor, 0, own, argc, argv);
    if (!error && !options.help_shown)
        error = examine(&options, &visit);
    return error ? command_fail(error) : worst_grade(&visit) == CHECK_BROKEN;
}

const struct command command_doctor = {
    "doctor", "[OPTIONS] [PID]", "Say what works on this machine, what does not, and how to mend it", run};
