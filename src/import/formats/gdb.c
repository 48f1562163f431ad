/* gdb's bt, bt full and info threads; also pstack and gstack, which run gdb.
 *
 *   Thread 2 (Thread 0x7f3c5bfff700 (LWP 4130) "flusher"):
 *   #1  0x000055d0c1a4b2f1 in flush (log=0x55d0c2) at log.c:41
 */
#include "import/formats/parts.h"

static bool starts_with_argument(struct span text)
{
    const char *at = text.start;
    while (at != text.end && (is_word_character(*at) || *at == '@' || *at == '#'))
        at++;
    return (at != text.start && at != text.end && *at == '=') || span_starts_with(text, "...)");
}

/* The "(" of the argument values. A C++ name has brackets of its own, even " ()" as in function<void ()>. */
static const char *find_arguments(struct span text)
{
    for (struct span rest = text; (rest.start = span_find(rest, "(")); rest.start++) {
        if (rest.start == text.start)
            continue;
        if (starts_with_argument(span_trim((struct span){rest.start + 1, rest.end})))
            return rest.start;
        struct span after = rest;
        if (rest.start[-1] == ' ' && span_drop_prefix(&after, "()") && !span_starts_with(after, "const") &&
            (span_is_empty(after) || !strchr(">,:)&*(", *after.start)))
            return rest.start;
    }
    return NULL;
}

/* "at FILE:LINE" or "from MODULE". People write remarks after them. */
static bool read_place(struct span text, struct line_record *record)
{
    if (span_drop_prefix(&text, "from ")) {
        record->module = span_first_word(text);
        return true;
    }
    if (!span_drop_prefix(&text, "at "))
        return false;
    if (!read_source_location(span_first_word(text), record) && !read_source_location(text, record))
        record->file = span_first_word(text);
    return true;
}

static bool read_place_after_arguments(struct span arguments, struct line_record *record)
{
    for (struct span before = arguments; (before.end = span_find_last(before, ")"));)
        if (read_place(span_trim((struct span){before.end + 1, arguments.end}), record))
            return true;
    return false;
}

/* For a frame that was cut short, or that someone tidied by deleting the arguments. */
static void read_without_arguments(struct span text, struct line_record *record)
{
    const char *place = span_find_last(text, " at ");
    if (!place)
        place = span_find_last(text, " from ");
    if (place)
        read_place((struct span){place + 1, text.end}, record);
    else
        record->flags |= OPEN;
    record->function = span_trim((struct span){text.start, place ? place : text.end});
}

/* glibc's locking functions show the lock: "mutex=mutex@entry=0x55c557c0d060 <table_lock>". */
static void read_lock_argument(struct span arguments, struct line_record *record)
{
    if (!span_find(record->function, "lock"))
        return;
    bool is_rwlock =
        span_find(record->function, "pthread_rwlock_") && pattern_take("%*rwlock", &arguments, NULL);
    if (!is_rwlock && !span_find(record->function, "pthread_mutex_lock") &&
        !span_find(record->function, "lll_lock_wait"))
        return;
    if (pattern_take("%*=0x%k", &arguments, record))
        pattern_take(" <%N>", &arguments, record);
}

/* True if the arguments were there. */
static bool read_call(struct span text, struct line_record *record)
{
    if (span_starts_with(text, "<signal handler") || span_starts_with(text, "signal handler called")) {
        record->flags |= TRAMPOLINE;
        return true;
    }
    /* Old versions print glibc's aliases as "*__GI_raise". */
    text.start += span_starts_with(text, "*_");
    const char *start = find_arguments(text);
    if (!start) {
        read_without_arguments(text, record);
        return false;
    }
    struct span arguments = {start, text.end};
    record->function = span_trim((struct span){text.start, start});
    read_lock_argument(arguments, record);
    if (!read_place_after_arguments(arguments, record) && span_open_parentheses(arguments) > 0)
        record->flags |= OPEN;
    return true;
}

static bool has_place(const struct line_record *record)
{
    return record->line || !span_is_empty(record->module);
}

static bool read_after_address(struct span text, struct line_record *record)
{
    read_call(text, record);
    return true;
}

/* People shorten a frame to its name and a remark: "flush_log ... log.c:41", "flush_log (the second time)".
 */
static bool read_annotated(struct span text, struct line_record *record)
{
    struct span name = span_first_word(text), remark = span_trim((struct span){name.end, text.end});
    bool is_remark = starts_as_remark(remark) || span_starts_with(remark, "... ") ||
                     pattern_matches("(%*)$", remark) || pattern_matches("[%*]$", remark);
    if (!is_remark || span_open_parentheses(name) != 0 || span_is_in_template(name))
        return false;
    record->function = name;
    record->flags = (record->flags & ~OPEN) | (looks_like_code(name) ? 0 : DOUBTFUL);
    if (span_find(remark, ".so"))
        pattern_take("(%m)$", &remark, record);
    return true;
}

/* "#12" also begins sentences about issues, and what follows an address may be another tool's frame. */
static bool read_after_number(struct span text, struct line_record *record)
{
    /* The address was shortened or deleted. */
    if (pattern_take("0x%w in ", &text, NULL) || pattern_take("... in ", &text, NULL) ||
        (span_find(text, " ()") && pattern_take("in ", &text, NULL)))
        record->flags &= ~HOLDS_INLINED;
    if (span_starts_with(text, "0x") || span_find(text, " [0x") || span_find(text, ")[0x"))
        return false;
    if (read_call(text, record) && (is_one_name(record->function) || looks_like_code(record->function)))
        return true;
    if (!record->line && read_annotated(text, record))
        return true;
    if (!record->line && !is_one_name(record->function))
        record->kind = RECORD_FRAGMENT;
    else if (!record->line && !looks_like_code(record->function))
        record->flags |= DOUBTFUL;
    return true;
}

static bool read_after_bare_number(struct span text, struct line_record *record)
{
    if (span_starts_with(text, "0x") || !read_call(text, record))
        return false;
    if (!has_place(record) && !(record->flags & TRAMPOLINE) && !looks_like_code(record->function))
        record->flags |= DOUBTFUL;
    return is_one_name(record->function) || has_place(record);
}

static bool read_unmarked(struct span text, struct line_record *record)
{
    if (!span_find(text, ")") || !(span_find(text, ") at ") || span_find(text, "() from /")) ||
        !read_call(text, record))
        return false;
    bool placed = record->line ? is_digit(span_last(text)) : span_find(record->module, ".so") != NULL;
    return placed && is_one_name(record->function) && span_open_parentheses(record->function) == 0;
}

/* Reads gdb's name for a thread, and gives what follows it. */
static bool take_target(struct span *text, struct line_record *record)
{
    static const char *const targets[] = {"Thread 0x%a (LWP %t)", "Thread %p.%t", "LWP %t",
                                          "process %t",           "Thread 0x%a",  "Thread %t"};
    for (size_t i = 0; i < ARRAY_LENGTH(targets); i++)
        if (pattern_take(targets[i], text, record)) {
            pattern_take("~\"%N\"", text, record);
            return true;
        }
    return false;
}

static bool read_heading(struct span text, struct line_record *record)
{
    return take_target(&text, record);
}

static bool read_listed_thread(struct span text, struct line_record *record)
{
    if (!take_target(&text, record))
        return false;
    pattern_take("~(Exiting)", &text, NULL);
    pattern_take("~0x%x in", &text, NULL);
    /* The frame's arguments may name a lock, which goes to `detail`: `name` is the thread's. */
    struct span name = record->name;
    record->name = (struct span){0};
    if (!read_call(span_trim(text), record) && !is_one_name(record->function))
        record->kind = RECORD_FRAGMENT;
    record->detail = record->name;
    record->name = name;
    return true;
}

static bool read_query(struct span text, struct line_record *record)
{
    record->detail = text;
    pattern_take("%*0x%k", &text, record);
    return true;
}

static bool read_value(struct span text, struct line_record *record)
{
    if (!span_drop_prefix(&text, "$") || !pattern_take("%n = ", &text, record))
        return false;
    if (pattern_take("%*__owner = %t,", &text, record))
        record->flags |= OWNER_FIELD;
    else
        pattern_take("%t$", &text, record);
    return true;
}

static const struct line_form lines[] = {
    {"#%n 0x%x in ", RECORD_FRAME, FIRM | ADDRESSED, read_after_address},
    {"#%n 0x%x in$", RECORD_FRAME, FIRM | ADDRESSED | OPEN},
    {"#%n Frame 0x%x, for file %F, line %l, in %f (", RECORD_FRAME, FIRM | PYTHON},
    {"#%n ", RECORD_FRAME, FIRM | HOLDS_INLINED, read_after_number},
    /* "#3-#9 ?? () from libcuda.so" is read as the first of its run. */
    {"#%n-#%d ", RECORD_FRAME, FIRM, read_after_number},
    {"#%n-%d ", RECORD_FRAME, FIRM, read_after_number},
    {"#%n: 0x%x in ", RECORD_FRAME, FIRM | ADDRESSED, read_after_address},
    /* Web pages take "<signal handler called>" for a tag, and "#" for markup. */
    {"#%n$", RECORD_FRAME, FIRM | DOUBTFUL | TRAMPOLINE | OPEN},
    {"%n$", RECORD_FRAME, DOUBTFUL | TRAMPOLINE | OPEN},
    {"%n 0x%x in ", RECORD_FRAME, ADDRESSED, read_after_address},
    {"%n. 0x%x in ", RECORD_FRAME, ADDRESSED, read_after_address},
    {"%n ", RECORD_THREAD, LISTED, read_listed_thread},
    {"%n ", RECORD_FRAME, HOLDS_INLINED, read_after_bare_number},
    {"0x%x in ", RECORD_FRAME, ADDRESSED, read_after_address},
    {"<signal handler called>$", RECORD_FRAME, DOUBTFUL | TRAMPOLINE},

    {"Thread %n (", RECORD_THREAD, FIRM, read_heading},
    {"Thread %d.%n (", RECORD_THREAD, FIRM, read_heading},
    {"[Switching to thread %n (", RECORD_THREAD, FIRM | SELECTED, read_heading},
    {"[Switching to ", RECORD_THREAD, FIRM | SELECTED, read_heading},
    {"[Current thread is %n (", RECORD_THREAD, FIRM | SELECTED, read_heading},
    {"Attaching to process %p", RECORD_PROCESS, FIRM},
    {"Attaching to program: %*, process %p", RECORD_PROCESS, FIRM},
    {"Core was generated by `%T'", RECORD_PROCESS, FIRM},
    {"Program received signal %s,", RECORD_SIGNAL, FIRM | TELLING},
    {"Program terminated with signal %s,", RECORD_SIGNAL, FIRM | TELLING},
    {"Thread %n \"%*\" received signal %s,", RECORD_SIGNAL, FIRM | TELLING},
    {"Thread %n received signal %s,", RECORD_SIGNAL, FIRM | TELLING},
    {"0x%x is in %f (%F:%l).$", RECORD_FRAME, FIRM},
    {"(More stack frames follow", RECORD_GAP, FIRM},
    {"Backtrace stopped:", RECORD_BREAK, FIRM},
    {"(gdb) p ", RECORD_QUERY, FIRM, read_query},
    {"(gdb) print ", RECORD_QUERY, FIRM, read_query},
    {"__owner = %t,", RECORD_VALUE, OWNER_FIELD, ignore_rest},
    {"(gdb)", RECORD_BREAK, FIRM | PROMPT},
    {"(cuda-gdb)", RECORD_BREAK, FIRM | PROMPT},
    {"", RECORD_VALUE, FIRM, read_value, FIRST_IS_DOLLAR},
    {"", RECORD_FRAME, HOLDS_INLINED, read_unmarked},
    {0},
};

static const char *const anchors[] = {
    "#%d 0x", "#%d <signal", "#%d %w (", "#%d #", "#%d-#%d ", "Thread %d (", "(gdb) ", NULL,
};

const struct format gdb_format = {"gdb and pstack", lines, .anchors = anchors};
