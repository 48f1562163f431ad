#include "cli/options.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/deliver.h"

typedef VECTOR(struct option_row) option_row_vector;

static void add_rows(struct options *options, option_row_vector *rows, const struct option_row *table)
{
    for (; table && table->name; table++)
        VECTOR_PUSH(&options->arena, rows, *table);
}

static option_row_vector collect_rows(struct options *options, unsigned groups, const struct option_row *own)
{
    struct diagnose_options *diagnose = &options->diagnose;
    struct capture_options *capture = &diagnose->capture;
    const struct {
        enum option_groups group;
        struct option_row row;
    } shared[] = {
        {OPTIONS_REPORT,
         {"format", 0, OPTION_STRING, &options->format, "FORMAT",
          "text, json, markdown, html or dot; default text, or by the extension of -o"}},
        {OPTIONS_REPORT,
         {"output", 'o', OPTION_STRING, &options->output_path, "FILE",
          "write the report there; %h, %p and %r expand to host, pid and rank"}},
        {OPTIONS_REPORT, {"save", 0, OPTION_STRING, &options->save_path, "FILE", "also write the snapshot"}},
        {OPTIONS_REPORT,
         {"all", 'a', OPTION_FLAG, &options->all, NULL, "every rank, stack group and frame, unfolded"}},
        {OPTIONS_ANALYSIS,
         {"whole-ranks", 0, OPTION_NUMBER, &diagnose->whole_ranks, "N",
          "in a job of more ranks, keep only one of those that behave alike"}},
        {OPTIONS_ANALYSIS,
         {"window", 0, OPTION_DURATION, &diagnose->window, "D",
          "how long to watch for progress; default 2s; 0 takes one look"}},
        {OPTIONS_ANALYSIS,
         {"rules", 0, OPTION_STRINGS, &diagnose->rule_paths, "PATH",
          "more rules: a file or a folder; repeatable"}},
        {OPTIONS_ANALYSIS,
         {"locals", 0, OPTION_FLAG, &capture->locals, NULL,
          "show and save Python's arguments and locals, which may be secrets"}},
        {OPTIONS_PROGRESS,
         {"progress-file", 0, OPTION_STRING, &diagnose->progress_file, "PATH",
          "only this file's growing or being touched is progress; a glob will do"}},
        {OPTIONS_PROGRESS,
         {"progress-in", 0, OPTION_STRING, &diagnose->progress_function, "FUNCTION",
          "only a thread's moving inside this function is progress"}},
        {OPTIONS_NCCL_RAS,
         {"nccl-ras", 0, OPTION_FLAG, &diagnose->nccl_ras, NULL,
          "also ask the job's NCCL RAS service how far each rank has got"}},
        {OPTIONS_CAPTURE,
         {"capture-timeout", 0, OPTION_DURATION, &capture->timeout, "D",
          "bound on each capture; default 20s"}},
        {OPTIONS_CAPTURE,
         {"ptrace", 0, OPTION_STRING, &options->pause_name, "WHEN",
          "when a thread may be paused: auto (default), never or always"}},
        {OPTIONS_CAPTURE,
         {"no-children", 0, OPTION_FLAG, &capture->no_children, NULL, "leave out the process's descendants"}},
        {OPTIONS_CAPTURE,
         {"system-debug-info", 0, OPTION_FLAG, &capture->system_debug_info, NULL,
          "also read the C library's debug file (slower)"}},
        {OPTIONS_CAPTURE,
         {"debuginfod", 0, OPTION_FLAG, &capture->debuginfod, NULL,
          "fetch debug files from DEBUGINFOD_URLS"}},
        {OPTIONS_FILES, {"exe", 0, OPTION_STRING, &capture->executable, "FILE", "a core file's program"}},
        {OPTIONS_FILES,
         {"sysroot", 0, OPTION_STRING, &capture->sysroot, "DIR", "where a core file's libraries are"}},
        {OPTIONS_FILES,
         {"debugger-state", 0, OPTION_STRING, &capture->debugger_state, "FILE",
          "threads and registers from the gdb plugin"}},
    };
    option_row_vector rows = {0};
    add_rows(options, &rows, own);
    for (size_t i = 0; i < ARRAY_LENGTH(shared); i++) {
        if (groups & shared[i].group)
            VECTOR_PUSH(&options->arena, &rows, shared[i].row);
    }
    VECTOR_PUSH(&options->arena, &rows,
                {"help", 'h', OPTION_FLAG, &options->help_shown, NULL, "print this help"});
    return rows;
}

void options_print_help(FILE *stream, unsigned groups, const struct option_row *own)
{
    AUTO_OPTIONS struct options options = {0};
    option_row_vector rows = collect_rows(&options, groups, own);
    fputs("\nOptions (durations read 500ms, 30s, 5m, 2h, or bare seconds):\n", stream);
    VECTOR_EACH (row, &rows) {
        const char *letter = row->letter ? arena_format(&options.arena, "-%c,", row->letter) : "";
        const char *form =
            arena_format(&options.arena, "--%s %s", row->name, row->value_name ? row->value_name : "");
        fprintf(stream, "  %3s %-22s %s\n", letter, form, row->help);
    }
}

static struct error *store_value(struct options *options, const struct option_row *row, const char *value)
{
    char *end;
    switch (row->type) {
    case OPTION_FLAG:
        *(bool *)row->value = true;
        break;
    case OPTION_STRING:
        *(const char **)row->value = value;
        break;
    case OPTION_STRINGS:
        VECTOR_PUSH(&options->arena, (string_vector *)row->value, value);
        break;
    case OPTION_DURATION:
        if (!duration_parse(value, row->value))
            return error_advise(error_create("--%s takes a duration, and \"%s\" is none", row->name, value),
                                "Write it like 500ms, 30s, 5m or 2h.");
        break;
    case OPTION_NUMBER:
        errno = 0;
        *(long *)row->value = strtol(value, &end, 10);
        if (*end || errno || *(long *)row->value <= 0)
            return error_create("--%s takes a whole number above 0, and \"%s\" is none", row->name, value);
    }
    return NULL;
}

struct parser {
    struct options *options;
    const struct command *command;
    option_row_vector rows;
    char **next, **end;
};

static struct error *unknown_option(struct parser *parser, const char *word)
{
    struct arena *arena = &parser->options->arena;
    string_vector names = {0};
    VECTOR_EACH (row, &parser->rows)
        VECTOR_PUSH(arena, &names, row->name);
    const char *undashed = word + strspn(word, "-");
    const char *bare = arena_copy_text(arena, undashed, strcspn(undashed, "="));
    const char *nearest = string_nearest(bare, names.items, names.count);
    struct error *error = error_create("unknown option %s", word);
    if (string_equals(bare, "p") || string_equals(bare, "pid"))
        return error_advise(error, "A pid needs no option: hangdiag %s %s", parser->command->name,
                            parser->command->usage);
    if (string_equals(bare, "stall") || string_equals(bare, "timeout"))
        return error_advise(error, "Use hangdiag watch --%s D PID, or hangdiag run --%s D -- COMMAND.", bare,
                            bare);
    if (report_format_named(bare))
        return error_advise(error, "Did you mean --format %s?", bare);
    if (nearest)
        return error_advise(error, "Did you mean --%s?", nearest);
    return error_advise(error, "hangdiag %s --help lists the options.", parser->command->name);
}

/* `attached` gets the value if the word holds one: --name=VALUE or -nVALUE. */
static const struct option_row *find_row(const struct parser *parser, const char *word, const char **attached)
{
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    *attached = word[length] ? word + length + is_long : NULL;
    VECTOR_EACH (row, &parser->rows) {
        if (is_long ? strlen(row->name) == length - 2 && strncmp(row->name, word + 2, length - 2) == 0
                    : row->letter == word[1])
            return row;
    }
    return NULL;
}

static struct error *read_option(struct parser *parser, const char *word)
{
    const char *value;
    const struct option_row *row = find_row(parser, word, &value);
    if (!row || (row->type == OPTION_FLAG && value))
        return unknown_option(parser, word);
    if (row->type != OPTION_FLAG && !value) {
        if (parser->next == parser->end)
            return error_advise(error_create("%s needs a value", word), "--%s %s: %s.", row->name,
                                row->value_name, row->help);
        value = *parser->next++;
    }
    return store_value(parser->options, row, value);
}

static struct error *read_arguments(struct parser *parser, bool wraps_command)
{
    struct options *options = parser->options;
    for (bool only_operands = false; parser->next < parser->end;) {
        const char *word = *parser->next++;
        if (!only_operands && string_equals(word, "--")) {
            only_operands = options->after_dashes = true;
        } else if (only_operands || word[0] != '-' || !word[1]) {
            VECTOR_PUSH(&options->arena, &options->operands, word);
            only_operands |= wraps_command;
        } else {
            struct error *error = read_option(parser, word);
            if (error)
                return error;
        }
    }
    VECTOR_PUSH(&options->arena, &options->operands, NULL);
    options->operands.count--;
    return NULL;
}

pid_t options_only_pid(const struct options *options)
{
    long number;
    return options->operands.count == 1 && word_to_number(options->operands.items[0], &number) ? (pid_t)number
                                                                                               : 0;
}

bool word_to_number(const char *word, long *number)
{
    if (!*word || word[strspn(word, "0123456789")])
        return false;
    *number = strtol(word, NULL, 10);
    return *number <= INT_MAX;
}

struct error *options_choose(const char *option, const char *value, const char *const *choices, int *choice)
{
    AUTO_TEXT struct text names = {0};
    for (*choice = 0; choices[*choice]; ++*choice) {
        if (string_equals(value, choices[*choice]))
            return NULL;
        text_append_format(&names, "%s%s",
                           !*choice               ? ""
                           : choices[*choice + 1] ? ", "
                                                  : " or ",
                           choices[*choice]);
    }
    return error_advise(error_create("--%s cannot be \"%s\"", option, value), "Use %s.", text_string(&names));
}

static struct error *check_values(struct options *options)
{
    static const char *const policies[] = {
        [PAUSE_AUTO] = "auto", [PAUSE_NEVER] = "never", [PAUSE_ALWAYS] = "always", NULL};
    if (options->diagnose.capture.timeout <= 0)
        return error_advise(error_create("--capture-timeout 0 leaves no time to read anything"),
                            "Give a duration such as 20s.");
    /* Where a thread that moves was caught is not kept for a folded rank. */
    options->diagnose.keeps_all_ranks = options->all || options->diagnose.progress_function;
    if (options->diagnose.keeps_all_ranks)
        options->diagnose.whole_ranks = 0;
    int policy;
    struct error *error = options_choose("ptrace", options->pause_name, policies, &policy);
    options->diagnose.capture.pause = (enum pause_policy)policy;
    return error;
}

struct error *options_parse(struct options *options, const struct command *command, unsigned groups,
                            const struct option_row *own, int argc, char **argv)
{
    *options = (struct options){.diagnose = {.window = 2 * SECOND, .capture.timeout = 20 * SECOND},
                                .pause_name = "auto"};
    struct parser parser = {options, command, collect_rows(options, groups, own), argv + 1, argv + argc};
    struct error *error = read_arguments(&parser, groups & OPTIONS_WRAPS_COMMAND);
    if (error)
        return error;
    if (options->help_shown) {
        printf("Usage: hangdiag %s %s\n\n%s.\n", command->name, command->usage, command->summary);
        options_print_help(stdout, groups, own);
        return NULL;
    }
    if (groups & OPTIONS_FILES)
        options->targets = options->operands;
    error = check_values(options);
    if (!error && (groups & OPTIONS_CAPTURE) && !(groups & OPTIONS_DEFERS_RULES))
        error = options_open_rules(options);
    return error || !(groups & OPTIONS_REPORT) ? error : deliver_check_options(options);
}

struct error *options_open_rules(struct options *options)
{
    struct rule_book *rules;
    struct error *error = rule_book_open(&options->diagnose.rule_paths, options->tables, &rules);
    if (!error)
        options_replace_rules(options, rules);
    return error;
}

void options_replace_rules(struct options *options, struct rule_book *rules)
{
    rule_book_destroy(options->diagnose.rules);
    options->diagnose.rules = rules;
    options->diagnose.capture.knowledge = rule_book_knowledge(rules);
}

void options_deinit(struct options *options)
{
    /* The command is ending, and glibc would hand the book's memory back with a system call for each block.
     */
    if (options->diagnose.rules)
        mallopt(M_TRIM_THRESHOLD, INT_MAX);
    rule_book_destroy(options->diagnose.rules);
    arena_deinit(&options->arena);
}
