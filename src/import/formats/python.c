/* Python's tracebacks, outermost frame first, and faulthandler's, which lack a comma and run the other way.
 *
 *   File "train.py", line 41, in step
 *   File "train.py", line 41 in step
 *
 * Since 3.14, faulthandler adds the C stack of the current thread:
 *
 *   Binary file "/lib/libc.so.6", at abort+0xd3 [0x7f7b8a595472]
 *
 * IPython prints its own, since version 8 and before:
 *
 *   File ~/train.py:41, in Trainer.step(self)
 *   ~/train.py in step(self)
 *
 * Rich draws a box, whose left side is taken off as a prefix. A name that does not fit goes on the next line:
 *
 *   /src/train.py:41 in step    │
 */
#include "import/formats/parts.h"

static bool read_function(struct span text, struct line_record *record)
{
    /* Web pages take "<module>" for a tag. */
    if (span_is_empty(text))
        record->flags |= OPEN;
    record->function = span_is_empty(text) ? span_of("<module>") : span_first_word(text);
    if (span_first(text) == '<' && span_last(text) == '>')
        record->function = text;
    return !span_find(record->function, "(") && !span_find(record->function, ":");
}

static bool read_qualified_function(struct span text, struct line_record *record)
{
    const char *dot = span_find_last(record->function, ".");
    if (dot)
        record->function.start = dot + 1;
    return span_ends_with(record->file, ".py") && !span_find(record->function, " ") && span_last(text) == ')';
}

static bool read_old_ipython_frame(struct span text, struct line_record *record)
{
    return (span_first(text) == '/' || span_first(text) == '~') && span_last(text) == ')' &&
           pattern_take("%F in %f(", &text, record) && !span_find(record->file, " ") &&
           read_qualified_function(text, record);
}

static bool read_boxed_frame(struct span text, struct line_record *record)
{
    struct span place = span_first_word(text), name = span_trim((struct span){place.end, text.end});
    if (span_first(place) != '/' || !span_drop_suffix(&name, "│") || !read_source_location(place, record) ||
        !span_ends_with(record->file, ".py") || !span_equals(span_first_word(name), "in"))
        return false;
    span_drop_prefix(&name, "in");
    record->function = name;
    return !span_find(name, " ");
}

static bool read_boxed_name(struct span text, struct line_record *record)
{
    if (!span_drop_suffix(&text, "│") || span_is_empty(text) || is_digit(span_first(text)) ||
        span_find(text, " ") || span_find(text, "/"))
        return false;
    record->function = text;
    return true;
}

static bool read_c_frame(struct span text, struct line_record *record)
{
    const char *address = span_find_last(text, " [0x");
    if (!address)
        record->flags |= OPEN;
    text.end = address ? address : text.end;
    record->module = record->file;
    record->file = (struct span){0};
    if (!pattern_take("+0x%o", &text, record))
        read_symbol(text, record);
    return true;
}

/* The last line of a traceback. */
static bool read_exception(struct span text, struct line_record *record)
{
    (void)record;
    const char *end = text.start;
    while (end != text.end && (is_word_character(*end) || *end == '.'))
        end++;
    struct span type = {text.start, end};
    return (end == text.end || *end == ':') && span_length(type) > strlen("Error") &&
           (span_ends_with(type, "Error") || span_equals(type, "KeyboardInterrupt"));
}

/* pytest-timeout's: "~~~~ Stack of Thread-2 (_serve) (140120246191808) ~~~~" */
static bool read_framed_heading(struct span text, struct line_record *record)
{
    struct span ident;
    while (span_drop_prefix(&text, "~") || span_drop_suffix(&text, "~"))
        continue;
    if (!span_drop_prefix(&text, "Stack of ") || !span_take_group(&text, &ident))
        return false;
    record->name = text;
    return pattern_take("%a$", &ident, record);
}

static const struct line_form lines[] = {
    {"File \"%F\", line %l, in", RECORD_FRAME, FIRM | PYTHON | OUTERMOST_FIRST, read_function},
    {"File \"%F\", line %l in", RECORD_FRAME, FIRM | PYTHON, read_function},
    {"File \"%F\", line ??? in", RECORD_FRAME, FIRM | PYTHON, read_function},
    {"File: \"%F\", line %l, in", RECORD_FRAME, FIRM | PYTHON | OUTERMOST_FIRST, read_function},
    {"File: '%F', line %l, in", RECORD_FRAME, FIRM | PYTHON | OUTERMOST_FIRST, read_function},
    {"ThreadID: %d$", RECORD_THREAD, FIRM},
    {"File \"", RECORD_FRAGMENT, FIRM},
    {"File %F:%l, in %f(", RECORD_FRAME, FIRM | PYTHON | OUTERMOST_FIRST, read_qualified_function},
    {"File$", RECORD_FRAGMENT, FIRM},
    {"[Previous line repeated %d more time", RECORD_GAP, FIRM},
    {"Traceback (most recent call last)", RECORD_THREAD, FIRM | OUTERMOST_FIRST},
    {"Traceback (most recent call first)", RECORD_THREAD, FIRM | INNERMOST_FIRST},
    {"Stack (most recent call ", RECORD_THREAD, FIRM},
    {"Thread 0x%a [%N] (most", RECORD_THREAD, FIRM},
    {"Thread 0x%a (most", RECORD_THREAD, FIRM},
    {"Current thread 0x%a [%N] (most", RECORD_THREAD, FIRM | FAULTING},
    {"Current thread 0x%a", RECORD_THREAD, FIRM | FAULTING},
    {"", RECORD_THREAD, FIRM | PYTHON, read_framed_heading, FIRST_IS_TILDE},
    {"Fatal Python error: %s", RECORD_SIGNAL, FIRM | TELLING},
    {"Timeout (%d:%d:%w)!", RECORD_BREAK, FIRM | TELLING},
    {"", RECORD_FRAME, PYTHON | OUTERMOST_FIRST, read_old_ipython_frame, LAST_IS_BRACKET},
    {"", RECORD_FRAME, FIRM | PYTHON | OUTERMOST_FIRST, read_boxed_frame,
     LAST_IS_WIDE | FIRST_WORD_HAS_COLON},
    {"", RECORD_LOCATION, FIRM | PYTHON, read_boxed_name, LAST_IS_WIDE},
    {"", RECORD_BREAK, TELLING, read_exception},
    {0},
};

static const char *const anchors[] = {
    "File \"", "Traceback (most", "Thread 0x%x (most", "Current thread 0x", "Fatal Python error: ", NULL,
};

const struct format python_format = {"Python's tracebacks and faulthandler", lines, .anchors = anchors};

static const struct line_form c_stack_lines[] = {
    {"Current thread's C stack trace ", RECORD_THREAD, FIRM | NATIVE_PART, ignore_rest},
    {"Binary file \"%F\", at ", RECORD_FRAME, FIRM, read_c_frame},
    {"Binary file \"%m\" [0x%x]", RECORD_FRAME, FIRM},
    {"Binary file ", RECORD_FRAGMENT, FIRM},
    {0},
};

const struct format python_c_stack_format = {.lines = c_stack_lines, .from_handler = true};
