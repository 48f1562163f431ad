/* Frames that only their neighbours reveal, which lines/lists.c finds: Rust's backtraces, Ceph's, Julia's
 * exceptions, and bare names. Their numbers look like a launcher's labels, and are taken off as such.
 *
 *    1: store::flush                         Rust, perhaps with "0x55d0c1a4b2f1 - " before the name
 *              at ./src/store.rs:41:5
 *    2: (Log::flush()+0x21) [0x55d0c1a4b2f1]  Ceph
 *   [3] flush(log::Log)                      Julia
 *     @ Main ./log.jl:41
 */
#include "import/formats/list.h"

#include "import/formats/parts.h"

bool list_read_item(struct span text, struct line_record *record)
{
    *record = blank_record;
    if (span_find(text, " [0x") && read_glibc_frame(text, record)) {
        /* Ceph writes a nameless function as "()". */
        if (span_equals(record->function, "()"))
            record->function = (struct span){0};
        record->flags = ADDRESSED;
    } else {
        *record = blank_record;
        record->flags = pattern_take("0x%x - ", &text, NULL) ? ADDRESSED : 0;
        text = without_remark(text);
        const char *place = span_find_last(text, " at ");
        if (place &&
            read_source_location(span_first_word(span_trim((struct span){place + 3, text.end})), record))
            text.end = place;
        read_symbol(text, record);
        if (span_equals(text, "top-level scope") || span_equals(text, "macro expansion"))
            record->function = span_of(span_first(text) == 't' ? "<top-level scope>" : "<macro expansion>");
        if (!is_function_name(record->function))
            return false;
    }
    record->kind = RECORD_FRAME;
    record->format = &list_format;
    return true;
}

static bool read_rust_location(struct span text, struct line_record *record)
{
    /* With no column, it may be the wrapped end of one of gdb's frames. */
    struct span place = text;
    return !span_find(text, " ") && read_source_location(text, record) &&
           (place.start = record->file.end, pattern_matches(":%d:%d$", place));
}

static bool read_julia_location(struct span text, struct line_record *record)
{
    span_drop_suffix(&text, "[inlined]");
    return read_source_location(span_last_word(text), record) && span_ends_with(record->file, ".jl");
}

static const struct line_form lines[] = {
    {"stack backtrace:$", RECORD_THREAD, FIRM},
    {"Stacktrace:$", RECORD_THREAD, FIRM},
    {"at ", RECORD_LOCATION, 0, read_rust_location},
    {"@ ", RECORD_LOCATION, FIRM, read_julia_location},
    {"*** Caught signal (%s", RECORD_SIGNAL, FIRM | TELLING},
    {0},
};

const struct format list_format = {"Rust, Ceph, a list of function names", lines, .from_handler = true};
