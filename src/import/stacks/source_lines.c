/* A lock of Python's has no frame of its own, but a traceback prints the line that takes it:
 *
 *   with self._lock:
 *   cache_lock.acquire()
 */
#include <strings.h>

#include "import/stacks/stream.h"

static bool is_variable(struct span text)
{
    for (const char *at = text.start; at != text.end; at++)
        if (!is_word_character(*at) && *at != '.')
            return false;
    return true;
}

static bool ends_in_any_case(struct span text, const char *suffix)
{
    size_t length = strlen(suffix);
    return span_length(text) >= length && strncasecmp(text.end - length, suffix, length) == 0;
}

static bool is_named_as_lock(struct span name)
{
    return (ends_in_any_case(name, "lock") && !ends_in_any_case(name, "block") &&
            !ends_in_any_case(name, "clock")) ||
           ends_in_any_case(name, "mutex");
}

/* A handler that ends the program at Ctrl-C is no part of the hang that it interrupted. */
static void drop_exiting_handler(struct stream *stream, struct span text)
{
    frame_vector *frames = &stream->trace.frames;
    if (frames->count > 1 && frame_is_handler(VECTOR_LAST(frames)) &&
        (span_starts_with(text, "sys.exit(") || span_starts_with(text, "raise ")))
        frames->count--;
}

void stream_take_source_line(struct stream *stream, struct span text)
{
    drop_exiting_handler(stream, text);
    bool takes = span_drop_prefix(&text, "with ") ? span_drop_suffix(&text, ":")
                                                  : span_drop_suffix(&text, ".acquire()");
    if (!takes || !is_variable(text) || !is_named_as_lock(text))
        return;
    stream->locks.kind = WAIT_PYTHON_LOCK;
    stream->locks.name = drafts_keep_note(stream->drafts, text);
}
