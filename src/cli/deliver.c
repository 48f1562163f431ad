#include "cli/deliver.h"

#include <ctype.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "analyze/ranks/folding.h"
#include "base/file.h"
#include "cli/overwrite.h"

enum {
    DEFAULT_WIDTH = 120,
    NARROWEST = 60,
    WIDEST = 140,
};

static const struct report_format *chosen_format(const struct options *options)
{
    if (options->format)
        return report_format_named(options->format);
    const struct report_format *by_path = report_format_for_path(options->output_path);
    return by_path ? by_path : &report_formats[0];
}

/* `snapshot_path` is where the snapshot goes, if `path` is the report's; otherwise NULL. */
static struct error *check_path(const struct options *options, const char *path, const char *snapshot_path)
{
    struct error *error = path ? overwrite_check_inputs(path, &options->targets, &options->diagnose) : NULL;
    return error || !path || !snapshot_path ? error : overwrite_check_outputs(path, snapshot_path);
}

static struct error *check_paths(const struct options *options)
{
    struct error *error = check_path(options, options->save_path, NULL);
    return error ? error : check_path(options, options->output_path, options->save_path);
}

struct error *deliver_check_options(const struct options *options)
{
    if (chosen_format(options))
        return check_paths(options);
    AUTO_TEXT struct text names = {0};
    for (const struct report_format *format = report_formats; format->name; format++)
        text_append_format(&names, "%s%s", names.length ? ", " : "", format->name);
    return error_advise(error_create("unknown format \"%s\"", options->format), "Use one of: %s.",
                        text_string(&names));
}

bool deliver_lists_everything(const struct options *options)
{
    return options->save_path || chosen_format(options) == report_format_named("json");
}

struct report_options deliver_style(FILE *stream, bool all)
{
    struct report_options style = {.all = all, .width = DEFAULT_WIDTH};
    struct winsize size;
    if (!isatty(fileno(stream)))
        return style;
    const char *no_colour = getenv("NO_COLOR");
    style.colour = !(no_colour && *no_colour) && !string_equals(getenv("TERM"), "dumb");
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        style.width = MIN(MAX(size.ws_col, NARROWEST), WIDEST);
    return style;
}

/* A host name may come from a dump, and must not lead out of the folder. */
static void append_host(struct text *path, const char *host)
{
    for (host = host ? host : "unknown"; *host; host++)
        text_append_char(path, isalnum((unsigned char)*host) || *host == '-' ? *host : '_');
}

static int first_rank(const struct snapshot *snapshot)
{
    VECTOR_EACH (process, &snapshot->processes) {
        if ((*process)->rank != NO_RANK)
            return (*process)->rank;
    }
    return NO_RANK;
}

const char *deliver_expand_path(struct arena *arena, const char *pattern, const struct snapshot *snapshot)
{
    const struct process *first =
        snapshot->processes.count ? snapshot->processes.items[0] : &(struct process){0};
    AUTO_TEXT struct text path = {0};
    for (; *pattern; pattern++) {
        if (*pattern != '%' || !pattern[1] || !strchr("hpr%", pattern[1]) || *++pattern == '%')
            text_append_char(&path, *pattern);
        else if (*pattern == 'h')
            append_host(&path, first->host);
        else if (*pattern == 'p')
            text_append_format(&path, "%d", first->pid);
        else if (first_rank(snapshot) == NO_RANK)
            text_append(&path, "none");
        else
            text_append_format(&path, "%d", first_rank(snapshot));
    }
    return arena_copy_string(arena, text_string(&path));
}

struct error *deliver_snapshot(const struct diagnosis *diagnosis, const char *path)
{
    struct output output;
    struct error *error = output_open(&output, path);
    if (error)
        return error;
    folding_write_snapshot(diagnosis, output.stream);
    return output_close(&output);
}

static struct error *write_report(const struct options *options, const struct diagnosis *diagnosis,
                                  const char *path)
{
    struct output output;
    struct error *error = output_open(&output, path);
    if (error)
        return error;
    struct report_options style = deliver_style(output.stream, options->all);
    chosen_format(options)->write(diagnosis, &style, output.stream);
    return output_close(&output);
}

static struct error *keep_first(struct error *first, struct error *second)
{
    if (!first)
        return second;
    if (second)
        error_report(second);
    return first;
}

struct error *deliver_report(struct options *options, const struct diagnosis *diagnosis, FILE *stream,
                             struct delivery *delivery)
{
    struct delivery written = {0};
    struct error *save_error = NULL, *error = NULL;
    /* The paths are checked again, since only now are %h, %p and %r known. */
    if (options->save_path) {
        const char *path = deliver_expand_path(&options->arena, options->save_path, diagnosis->snapshot);
        save_error = check_path(options, path, NULL);
        save_error = save_error ? save_error : deliver_snapshot(diagnosis, path);
        written.snapshot_path = save_error ? NULL : path;
    }
    if (options->output_path) {
        const char *path = deliver_expand_path(&options->arena, options->output_path, diagnosis->snapshot);
        error = check_path(options, path, written.snapshot_path);
        error = error ? error : write_report(options, diagnosis, path);
        written.report_path = error ? NULL : path;
    }
    /* A snapshot on standard output leaves only standard error for the report. */
    bool output_taken =
        string_equals(options->save_path, "-") || string_equals(options->save_path, "/dev/stdout");
    if (!written.report_path)
        error = keep_first(
            error, write_report(options, diagnosis, stream == stderr || output_taken ? "/dev/stderr" : "-"));
    if (delivery)
        *delivery = written;
    return keep_first(error, save_error);
}
