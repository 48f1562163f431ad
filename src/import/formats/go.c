/* Go's goroutine dumps: after a panic or SIGQUIT, and pprof's in both of its forms.
 *
 *   goroutine 18 [sync.Mutex.Lock, 7 minutes]:
 *   main.(*Shelf).Count(0xc00009a000?)
 *       /src/shelf.go:4 +0x39
 *
 *   #   0x4622b8    main.(*Shelf).Count+0x38    /src/shelf.go:4
 */
#include "import/formats/parts.h"

static bool read_frame(struct span text, struct line_record *record)
{
    struct span arguments;
    if (span_last(text) != ')' || !span_find(span_first_word(text), "(") ||
        !span_take_group(&text, &arguments) || span_find(text, " ") || span_find(text, ":") ||
        !is_word_character(span_first(text)) || !(span_find(text, ".") || span_equals(text, "panic")))
        return false;
    record->function = text;
    while (span_first(arguments) == '{')
        arguments.start++;
    if (!span_starts_with(arguments, "0x"))
        record->flags |= DOUBTFUL;
    return span_is_empty(arguments) || span_starts_with(arguments, "0x") || span_equals(arguments, "...");
}

static bool read_location(struct span text, struct line_record *record)
{
    struct span place = span_first_word(text);
    return (place.end == text.end || span_starts_with((struct span){place.end, text.end}, " +0x") ||
            span_starts_with((struct span){place.end, text.end}, " fp=")) &&
           read_source_location(place, record) &&
           (span_ends_with(record->file, ".go") || span_ends_with(record->file, ".s"));
}

static bool read_profile_frame(struct span text, struct line_record *record)
{
    read_symbol(span_first_word(text), record);
    return record->displacement && read_location(span_last_word(text), record);
}

/* People put a frame and its place on one line. */
static bool read_condensed_frame(struct span text, struct line_record *record)
{
    if (!is_digit(span_last(text)) || !span_find(span_last_word(text), ".go:"))
        return false;
    struct span place = span_last_word(text), call = span_trim((struct span){text.start, place.start}),
                arguments;
    if (span_last(call) == ')')
        span_take_group(&call, &arguments);
    record->function = call;
    return span_find(call, ".") && !span_find(call, " ") && !span_find(call, ":") &&
           read_location(place, record);
}

/* Most dumps leave out the runtime's frames, so only the heading says what a goroutine waits for. A select is
 * how a server waits for requests. */
static const struct {
    const char *start;
    enum wait_kind kind;
} wait_reasons[] = {
    {"sync.Mutex.Lock", WAIT_MUTEX},
    {"sync.RWMutex.RLock", WAIT_READ_LOCK},
    {"sync.RWMutex.Lock", WAIT_WRITE_LOCK},
    {"sync.Cond.Wait", WAIT_CONDITION},
    {"chan ", WAIT_QUEUE},
    {"select", WAIT_POLL},
    {"IO wait", WAIT_POLL},
    {"sleep", WAIT_SLEEP},
};

static bool read_state(struct span text, struct line_record *record)
{
    for (size_t i = 0; i < ARRAY_LENGTH(wait_reasons); i++)
        if (span_starts_with(text, wait_reasons[i].start))
            record->wait = wait_reasons[i].kind;
    return true;
}

static const struct line_form lines[] = {
    {"goroutine %n [", RECORD_THREAD, FIRM, read_state},
    {"Goroutine %n$", RECORD_THREAD, FIRM},
    {"%d goroutines [", RECORD_THREAD, FIRM, read_state},
    {"goroutine %n gp=0x%*[", RECORD_THREAD, FIRM, read_state},
    {"goroutine %n gp=0x", RECORD_THREAD, FIRM, ignore_rest},
    {"%d @ 0x%x 0x", RECORD_THREAD, FIRM, ignore_rest},
    {"labels: {", RECORD_DETAIL, FIRM, ignore_rest},
    {"created by %w", RECORD_BREAK, FIRM, ignore_rest},
    {"...%d frames elided...", RECORD_GAP, FIRM},
    {"...additional frames elided...", RECORD_GAP, FIRM},
    {"fatal error: all goroutines are asleep", RECORD_BREAK, FIRM | TELLING},
    {"0x%x ", RECORD_FRAME, 0, read_profile_frame},
    {"", RECORD_LOCATION, 0, read_location, FIRST_WORD_HAS_COLON},
    {"", RECORD_FRAME, 0, read_frame, LAST_IS_BRACKET},
    {"", RECORD_FRAME, DOUBTFUL, read_condensed_frame},
    {0},
};

/* Or glog's "@ 0x" would cut pprof's heading in two. */
static const char *const anchors[] = {"%d @ 0x%x 0x", NULL};

const struct format go_format = {"Go", lines, .anchors = anchors};
