#include "import/grammar/format.h"

enum {
    /* How far a pattern may look from inside a line. Without a bound, searching would be quadratic. */
    ANCHOR_REACH = 200,
    PHRASE_REACH = 1000,
    ARGUMENTS_REACH = 4000,
};

extern const struct format backtrace_symbols_format, c10_format, chain_format, coredumpctl_format,
    eu_stack_format, gdb_format, glog_format, lldb_format, log_format, omnitrace_format, open_mpi_format,
    paddle_format, py_spy_format, pystack_format, python_format, remarks_format, sanitizer_format, ucx_format;
extern const struct format go_format, hotspot_format, intel_fortran_format, java_format, julia_format,
    kernel_format, list_format, macos_report_format, macos_sample_format, python_c_stack_format,
    valgrind_format;

/* Where the lines of two formats look alike, the one that asks more of them comes first. */
static const struct format *const formats[] = {
    &macos_sample_format,
    &macos_report_format,
    &java_format,
    &hotspot_format,
    &valgrind_format,
    &sanitizer_format,
    &gdb_format,
    &coredumpctl_format,
    &go_format,
    &eu_stack_format,
    &lldb_format,
    &c10_format,
    &pystack_format,
    &python_format,
    &python_c_stack_format,
    &glog_format,
    &omnitrace_format,
    &open_mpi_format,
    &ucx_format,
    &kernel_format,
    &py_spy_format,
    &backtrace_symbols_format,
    &paddle_format,
    &julia_format,
    &intel_fortran_format,
    &list_format,
    &remarks_format,
    &chain_format,
    &log_format,
};

static void add_log_phrases(struct grammar *grammar, const struct knowledge *knowledge)
{
    static const enum record_kind kinds[PHRASE_MEANING_COUNT] = {
        [PHRASE_NOTE] = RECORD_NOTE, [PHRASE_SIGNAL] = RECORD_SIGNAL, [PHRASE_EXCEPTION] = RECORD_EXCEPTION};
    VECTOR_EACH (phrase, &knowledge->log_phrases)
        if (grammar->phrases.count < INDEX_CAPACITY)
            form_index_add(&grammar->phrases,
                           &(struct line_form){phrase->pattern, kinds[phrase->meaning],
                                               phrase->alone ? STANDS_ALONE : 0},
                           &log_format);
}

void grammar_init(struct grammar *grammar, const struct knowledge *knowledge)
{
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
        const struct format *format = formats[i];
        for (const struct line_form *form = format->lines; form && form->pattern; form++)
            form_index_add(&grammar->lines, form, format);
        for (const struct line_form *form = format->phrases; form && form->pattern; form++)
            form_index_add(&grammar->phrases, form, format);
        for (const char *const *anchor = format->anchors; anchor && *anchor; anchor++)
            form_index_add(&grammar->anchors, &(struct line_form){*anchor}, format);
    }
    add_log_phrases(grammar, knowledge);
}

/* JSON and key=value logs quote their values. */
static bool opens_value(struct span before)
{
    return span_is_empty(before) || span_last(before) == '=' || span_last(span_trim(before)) == ':';
}

/* Code and commands that only mention a message put it in quotes. */
static bool is_mention(struct span line, const char *place)
{
    bool quoted = false;
    for (const char *at = line.start; at != place; at++) {
        if (*at != '"' && (*at != '\'' || at + 1 != place || quoted))
            continue;
        if (!quoted && opens_value((struct span){line.start, at}))
            return false;
        quoted = !quoted;
    }
    return quoted;
}

/* Gives the text after the phrase's first byte, or none if there is no phrase. */
static struct span read_phrase(const struct form_index *phrases, struct span text, struct line_record *record)
{
    for (const char *at = text.start; at != text.end;) {
        if (form_index_may_match(phrases, (struct span){at, text.end}) &&
            form_index_match(phrases, span_head((struct span){at, text.end}, PHRASE_REACH), record)) {
            if ((record->flags & STANDS_ALONE) && is_mention(text, at)) {
                *record = blank_record;
                break;
            }
            record->flags |= TELLING;
            return (struct span){at + 1, text.end};
        }
        if (!is_word_character(*at++))
            continue;
        while (at != text.end && is_word_character(*at))
            at++;
    }
    return (struct span){0};
}

bool grammar_stands_alone(const struct grammar *grammar, struct span note)
{
    struct line_record record = blank_record;
    while (!span_is_empty(note) && !(record.flags & STANDS_ALONE))
        note = read_phrase(&grammar->phrases, note, &record);
    return record.flags & STANDS_ALONE;
}

void grammar_read(const struct grammar *grammar, struct span text, struct line_record *record)
{
    *record = blank_record;
    if (!form_index_match(&grammar->lines, text, record))
        read_phrase(&grammar->phrases, text, record);
    if (record->flags & TELLING)
        record->rest = (struct span){0};
}

static const bool precedes_anchor[256] = {
    [' '] = true, [':'] = true, ['|'] = true, ['>'] = true, [']'] = true, ['`'] = true};

/* Gives the end of the anchor, or NULL. */
static const char *match_anchor(const struct form_index *anchors, struct span text,
                                struct line_record *scratch)
{
    return form_index_match(anchors, span_head(text, ANCHOR_REACH), scratch) ? scratch->rest.start : NULL;
}

/* gdb prints the strings that arguments point to: s=0x55d0c2 "see #3 0x12". */
static bool is_in_string_value(struct span text, const char *place)
{
    struct span before = {place - text.start > ANCHOR_REACH ? place - ANCHOR_REACH : text.start, place};
    before.end = span_find_last(before, "\"");
    if (!before.end || span_last(before) != ' ')
        return false;
    struct span pointer = span_last_word(span_trim(before));
    return span_equals(pointer, "=") || span_starts_with(pointer, "0x") || span_find(pointer, "=0x");
}

/* The values of a frame's arguments can look like anything. A frame that was cut never closes its brackets.
 */
static bool is_in_arguments(struct span text, const char *place)
{
    return span_length(text) <= ARGUMENTS_REACH &&
           span_open_parentheses((struct span){text.start, place}) > 0 && span_open_parentheses(text) == 0;
}

const char *grammar_find_anchor(const struct grammar *grammar, struct span text)
{
    if (span_is_empty(text))
        return text.end;
    struct line_record scratch;
    scratch.flags = 0;
    bool may_be_anchor = is_digit(*text.start) || form_index_may_match(&grammar->anchors, text);
    const char *own_end = may_be_anchor ? match_anchor(&grammar->anchors, text, &scratch) : NULL;
    /* The last character of one anchor may be the first of the next. */
    for (const char *at = own_end ? own_end - 1 : text.start + 1; at != text.end; at++)
        if ((precedes_anchor[(unsigned char)at[-1]] || *at == '#') &&
            form_index_may_match(&grammar->anchors, (struct span){at, text.end}) &&
            match_anchor(&grammar->anchors, (struct span){at, text.end}, &scratch) &&
            !is_in_string_value(text, at) && !(own_end && is_in_arguments(text, at)))
            return at;
    return text.end;
}

void formats_list(struct text *out)
{
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        if (formats[i]->name)
            text_append_format(out, "%s%s", i ? ", " : "", formats[i]->name);
}
