#include "import/stacks/trace.h"

enum {
    /* Few functions are this long: the symbol is only the nearest that a stripped library exports. */
    HUGE_DISPLACEMENT = 0x10000,
    HANDLER_DEPTH_LIMIT = 10,
};

/* These lists end with NULL. */
static const char *const unknown_names[] = {
    "??", "???", "...", "n/a", "(unknown)", "<unknown>", "<null>", "no unwind info found", NULL,
};
static const char *const trampolines[] = {
    "__restore_rt",
    "restore_rt",
    "__restore",
    "_sigtramp",
    "__kernel_rt_sigreturn",
    "__kernel_sigreturn",
    "__kernel_sigtramp_rt64",
    "<signal handler called>",
    NULL,
};
/* The exports that lie just before glibc's trampoline, in one version or another. */
static const char *const trampoline_neighbours[] = {
    "killpg",      "sigaction",     "__sigaction",  "__libc_sigaction",
    "funlockfile", "__funlockfile", "_L_unlock_13", NULL,
};
static const char *const raisers[] = {"raise", "gsignal", "pthread_kill", NULL};
static const char *const roots[] = {
    "_start",
    "main",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "start_thread",
    "clone",
    "__clone",
    "clone3",
    "__clone3",
    "<module>",
    "_bootstrap",
    "_run_module_as_main",
    "thread_start",
    "runtime.goexit",
    "java.lang.Thread.run",
    NULL,
};

static bool is_listed(struct span name, const char *const *list)
{
    for (char first = span_first(name); *list; list++)
        if (first == **list && span_equals(name, *list))
            return true;
    return false;
}

static bool is_named(const struct frame *frame, const char *const *list)
{
    return frame->name && is_listed(span_of(frame->name), list);
}

/* A far displacement means a nearest export, unless the symbol is local: then the module has a full symbol
 * table. */
static bool is_nearest_export(const struct line_record *record)
{
    struct span name = record->function;
    return record->displacement >= HUGE_DISPLACEMENT && !span_find(name, "_GLOBAL__N") &&
           !span_find(name, "(anonymous namespace)") && !span_starts_with(name, "_ZL") &&
           !span_equals(name, "_PyEval_EvalFrameDefault") && !span_equals(name, "main");
}

static const char *known_text(struct snapshot *store, struct span text)
{
    if (span_is_empty(text) || is_listed(text, unknown_names))
        return NULL;
    return snapshot_text(store, text.start, span_length(text));
}

/* Markdown converters turn a leading "__" into "**". */
static const char *known_function(struct snapshot *store, struct span name)
{
    if (!span_drop_prefix(&name, "**"))
        return known_text(store, name);
    AUTO_TEXT struct text mended = {0};
    text_append(&mended, "__");
    text_append_span(&mended, name);
    return known_text(store, span_of_text(&mended));
}

/* Rules know paths with slashes. */
static const char *known_path(struct snapshot *store, struct span path)
{
    if (!span_find(path, "\\"))
        return known_text(store, path);
    AUTO_TEXT struct text slashed = {0};
    for (const char *at = path.start; at != path.end; at++)
        if (*at != '\\' || at + 1 == path.end || at[1] != '\\')
            text_append_char(&slashed, (char)(*at == '\\' ? '/' : *at));
    return known_text(store, span_of_text(&slashed));
}

bool name_is_trampoline(struct span name)
{
    return is_listed(name, trampolines);
}

const struct frame *frame_from_record(struct snapshot *store, const struct line_record *record)
{
    bool nameless = is_nearest_export(record) || span_starts_with(record->function, "___lldb_unnamed_symbol");
    const char *slash = span_find_last(record->module, span_find(record->module, "\\") ? "\\" : "/");
    struct frame frame = {
        .function = nameless ? NULL : known_function(store, record->function),
        .module = known_text(store, slash ? (struct span){slash + 1, record->module.end} : record->module),
        .module_path = slash && span_first(record->module) == '/' ? known_text(store, record->module) : NULL,
        .file = known_path(store, record->file),
        .offset = record->offset,
        .language = record->flags & PYTHON ? LANGUAGE_PYTHON : LANGUAGE_NATIVE,
        .inlined = record->flags & INLINED,
    };
    frame.line = frame.file ? (uint32_t)record->line : 0;
    if ((record->flags & TRAMPOLINE) || name_is_trampoline(record->function))
        frame = (struct frame){.kind = FRAME_SIGNAL, .module = frame.module};
    return snapshot_frame(store, &frame);
}

const struct frame *frame_of_kind(struct snapshot *store, enum frame_kind kind)
{
    return snapshot_frame(store, &(struct frame){.kind = kind});
}

bool frames_agree(const struct frame *a, const struct frame *b)
{
    return a->kind == b->kind && a->name == b->name &&
           (a->name || !a->module || !b->module || a->module == b->module);
}

static bool frame_is_root(const struct frame *frame)
{
    return is_named(frame, roots) || string_equals(frame->name, "main.main") ||
           (string_ends_with(frame->name, ".main") && string_ends_with(frame->file, ".java"));
}

bool frame_is_handler(const struct frame *frame)
{
    return frame->name && strcasestr(frame->name, "sig") && strcasestr(frame->name, "handler");
}

bool stack_may_raise(const struct stack *stack, bool signalled)
{
    const struct frame *interrupted = stack->frames[0];
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (is_named(frame, raisers) || string_equals(frame->name, "abort") ||
            string_ends_with(frame->name, "kill"))
            return true;
        if (frame->kind == FRAME_SIGNAL && i + 1 < stack->depth)
            interrupted = stack->frames[i + 1];
    }
    /* raise and kill are exported, so a nameless frame in a known module is neither. */
    bool seen = interrupted->name ? interrupted->language == LANGUAGE_NATIVE : interrupted->module != NULL;
    return signalled && !seen;
}

void trace_add(struct trace *trace, const struct frame *frame)
{
    frame_vector *frames = &trace->frames;
    if (frame->kind == FRAME_GAP && frames->count && VECTOR_LAST(frames) == frame)
        return;
    /* The snapshot cuts the middle out of what is left, and marks the gap. */
    size_t kept = STACK_DEPTH_LIMIT;
    if (frames->count == 3 * kept) {
        memmove(frames->items + kept, frames->items + 2 * kept, kept * sizeof(const struct frame *));
        frames->count = 2 * kept;
    }
    VECTOR_PUSH(NULL, frames, frame);
}

void trace_mark_last_inlined(struct trace *trace, struct snapshot *store)
{
    struct frame copy = *VECTOR_LAST(&trace->frames);
    copy.inlined = true;
    if (copy.kind == FRAME_CALL && copy.language == LANGUAGE_NATIVE)
        VECTOR_LAST(&trace->frames) = snapshot_frame(store, &copy);
}

static void reverse(frame_vector *frames)
{
    for (size_t i = 0, j = frames->count - 1; i < j; i++, j--) {
        const struct frame *swapped = frames->items[i];
        frames->items[i] = frames->items[j];
        frames->items[j] = swapped;
    }
}

static bool is_in_c_library(const struct frame *frame)
{
    return string_starts_with(frame->module, "libc.so") || string_starts_with(frame->module, "libc-2") ||
           string_starts_with(frame->module, "libpthread");
}

static bool could_be_trampoline(const struct frame *frame)
{
    return frame->kind == FRAME_CALL && (is_named(frame, trampoline_neighbours) ||
                                         (!frame->name && (!frame->module || is_in_c_library(frame))));
}

/* Without a signal report, only a named neighbour can say that a nameless frame of libc is the trampoline. */
static bool neighbours_show_signal(const frame_vector *frames, size_t index)
{
    if (!is_in_c_library(frames->items[index]) && !frames->items[index]->name)
        return false;
    return is_named(frames->items[index + 1], raisers) ||
           (index && frame_is_handler(frames->items[index - 1]));
}

/* Gives the place of the signal frame, after marking it if it has no name; or the count if there is none. */
static size_t find_signal_frame(struct trace *trace, struct snapshot *store)
{
    frame_vector *frames = &trace->frames;
    for (size_t i = 0; i < frames->count; i++)
        if (frames->items[i]->kind == FRAME_SIGNAL)
            return i;
    for (size_t i = 0; trace->from_handler && i + 1 < frames->count && i < HANDLER_DEPTH_LIMIT; i++) {
        const struct frame *frame = frames->items[i], *outer = frames->items[i + 1];
        if (frame == trace->fault || frame_is_root(frame) ||
            (frame->name && is_in_c_library(frame) && !could_be_trampoline(frame)))
            break;
        /* Without modules, a nameless handler cannot be told from the nameless trampoline. */
        bool more_follow = !frame->module && !outer->name && !outer->module && i == 0;
        if (could_be_trampoline(frame) && !more_follow &&
            (trace->after_signal || neighbours_show_signal(frames, i))) {
            frames->items[i] =
                snapshot_frame(store, &(struct frame){.kind = FRAME_SIGNAL, .module = frame->module});
            return i;
        }
    }
    return frames->count;
}

/* Unwinding by frame pointers misses the interrupted function. */
static void insert_fault(struct trace *trace, size_t signal_index)
{
    frame_vector *frames = &trace->frames;
    for (size_t i = 0; i < frames->count && i <= HANDLER_DEPTH_LIMIT; i++)
        if (frames_agree(frames->items[i], trace->fault))
            return;
    size_t place = signal_index < frames->count ? signal_index + 1 : 0;
    VECTOR_PUSH(NULL, frames, NULL);
    memmove(frames->items + place + 1, frames->items + place,
            (frames->count - 1 - place) * sizeof(const struct frame *));
    frames->items[place] = trace->fault;
}

static bool may_start_threads(const struct frame *frame)
{
    return frame->kind == FRAME_CALL && !frame->name && string_starts_with(frame->module, "libc.so");
}

/* Nameless frames of libc, or a null return address, may follow the root. Without libc's debug symbols, a
 * thread's root is itself two such frames. */
static bool reaches_root(const frame_vector *frames)
{
    size_t nameless = 0;
    while (nameless < frames->count && may_start_threads(frames->items[frames->count - 1 - nameless]))
        nameless++;
    if (nameless == 2 && nameless < frames->count)
        return true;
    for (size_t i = frames->count; i-- > 0 && i + 3 >= frames->count;)
        if (frames->items[i]->name || frames->items[i]->kind != FRAME_CALL)
            return frame_is_root(frames->items[i]);
    return false;
}

const struct stack *trace_finish(struct trace *trace, struct snapshot *store)
{
    frame_vector *frames = &trace->frames;
    if (trace->outermost_first && frames->count)
        reverse(frames);
    size_t signal_index = find_signal_frame(trace, store);
    if (trace->fault)
        insert_fault(trace, signal_index);
    size_t first = trace->drops_handler && signal_index + 1 < frames->count ? signal_index + 1 : 0;
    const struct stack *stack = snapshot_stack(store, first ? frames->items + first : frames->items,
                                               frames->count - first, reaches_root(frames));
    *trace = (struct trace){.frames = {frames->items, 0, frames->capacity}};
    return stack;
}
