#include <ctype.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/deliver.h"
#include "cli/progress_line.h"
#include "job/signals.h"

/* A plain word that is no file may be a mistyped command, or the name of a running program. */
static struct error *suggest_meaning(struct error *error, struct options *options)
{
    const char *word = options->operands.items[0];
    if (!isalpha((unsigned char)*word) || strpbrk(word, "./ ") || access(word, F_OK) == 0)
        return error;
    string_vector names = {0};
    for (const struct command *const *command = commands; *command; command++)
        VECTOR_PUSH(&options->arena, &names, (*command)->name);
    const char *nearest = string_nearest(word, names.items, names.count);
    return nearest
               ? error_advise(error, "Did you mean the command \"%s\"? It must come first.", nearest)
               : error_advise(error, "If it is a running program, give its pid: hangdiag $(pgrep %s)", word);
}

static struct error *diagnose(struct options *options, int *status)
{
    if (options->operands.count == 0)
        return error_advise(error_create("nothing to diagnose"),
                            "Give a pid, a snapshot, a core file, a text dump, a folder of those, or -.");
    struct examination examination = {0};
    options->diagnose.on_progress = progress_line_show_window;
    struct error *error = diagnose_targets(&options->operands, &options->diagnose, &examination);
    progress_line_clear();
    if (error) {
        error = suggest_meaning(error, options);
    } else {
        *status = diagnosis_exit_status(examination.diagnosis);
        error = deliver_report(options, examination.diagnosis, stdout, NULL);
    }
    examination_deinit(&examination);
    return error;
}

static int run(int argc, char **argv)
{
    AUTO_OPTIONS struct options options = {0};
    int status = 0;
    signal_ignore_failed_writes();
    struct error *error = options_parse(&options, &command_diagnose, OPTIONS_EVERY, NULL, argc, argv);
    if (!error && !options.help_shown)
        error = diagnose(&options, &status);
    return error ? command_fail(error) : status;
}

const struct command command_diagnose = {
    "diagnose", "[OPTIONS] TARGET...", "Say whether a process hangs, why, and what to do (the default)", run};
