#include "runtime/view.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>

#include "snapshot/names.h"

enum {
    STACK_SEARCH_LIMIT = 128 << 10
};

static int compare_inner_tid(const void *tid, const void *thread)
{
    return COMPARE(*(const pid_t *)tid, ((const struct thread_view *)thread)->task.inner_tid);
}

struct thread_view *view_find_inner_thread(const struct process_view *view, pid_t inner_tid)
{
    /* Threads come in order of creation, which is the order of their ids until those wrap round. */
    struct thread_view *found =
        bsearch(&inner_tid, view->threads, view->thread_count, sizeof *view->threads, compare_inner_tid);
    for (size_t i = 0; !found && i < view->thread_count; i++)
        if (view->threads[i].task.inner_tid == inner_tid)
            found = &view->threads[i];
    return found;
}

uint64_t view_read_pointer(const struct process_view *view, uint64_t address)
{
    uint64_t pointer;
    return target_read(view->target, address, &pointer, sizeof pointer) ? pointer : 0;
}

void view_set_flag(const struct process_view *view, struct wait_edge *wait, enum attribute_key key, bool flag)
{
    attributes_set_flag(&view->snapshot->arena, &wait->resource.attributes, key, flag);
}

void view_set_number(const struct process_view *view, struct wait_edge *wait, enum attribute_key key,
                     int64_t number)
{
    attributes_set_number(&view->snapshot->arena, &wait->resource.attributes, key, number);
}

void view_set_name(const struct process_view *view, struct wait_edge *wait, enum attribute_key key,
                   const char *name)
{
    attributes_set_name(&view->snapshot->arena, &wait->resource.attributes, key,
                        snapshot_string(view->snapshot, name));
}

/* gcc numbers the statics of C functions: "lock.0". */
static void drop_static_number(struct text *name)
{
    const char *dot = strrchr(text_string(name), '.');
    if (dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        text_truncate(name, dot - text_string(name));
}

const char *view_name_address(const struct process_view *view, uint64_t address)
{
    struct symbol symbol;
    if (!address_space_symbol_at(view->space, address, &symbol))
        return NULL;
    AUTO_TEXT struct text name = {0};
    name_demangle(&name, symbol.name);
    drop_static_number(&name);
    if (address != symbol.address)
        text_append_format(&name, "+0x%" PRIx64, address - symbol.address);
    return snapshot_string(view->snapshot, text_string(&name));
}

struct stack_words view_stack_words(const struct process_view *view, const struct thread_view *thread)
{
    const struct machine_stack *stack = &thread->machine;
    if (stack->frames.count == 0)
        return (struct stack_words){0};
    uint64_t start = stack->frames.items[0].stack_pointer & -(uint64_t)sizeof(uint64_t);
    const struct mapping *mapping = target_mapping_at(view->target, start);
    if (!mapping)
        return (struct stack_words){0};
    uint64_t outermost = VECTOR_LAST(&stack->frames).stack_pointer;
    uint64_t end = stack->complete && outermost > start ? MIN(outermost, mapping->end) : mapping->end;
    size_t count = MIN(end - start, STACK_SEARCH_LIMIT) / sizeof(uint64_t);
    uint64_t *words = ARENA_NEW(view->scratch, uint64_t, count);
    bool read = count && target_read(view->target, start, words, count * sizeof *words);
    return (struct stack_words){start, read ? count : 0, words};
}

const char *view_name_function(const struct process_view *view, const struct machine_frame *frame)
{
    const struct frame *const *frames;
    size_t count = unwind_describe(view->space, view->snapshot, frame, &frames);
    return frames[count - 1]->name;
}

bool view_is_inside(const struct thread_view *thread, const char *glob, size_t depth)
{
    const struct stack *stack = thread->look->stack;
    for (size_t i = 0; stack && i < MIN(depth, stack->depth); i++)
        if (string_matches_glob(stack->frames[i]->name, glob))
            return true;
    return false;
}

uint64_t signal_bit(int signal)
{
    return signal > 0 && signal <= 64 ? UINT64_C(1) << (signal - 1) : 0;
}

uint64_t view_awaited_signals(const struct process_view *view)
{
    static const int others[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGPIPE, 32, 33};
    uint64_t signals = view->process->caught_signals;
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        signals &= ~signal_bit(others[i]);
    return signals;
}

uint64_t view_planned_signals(const struct process_view *view)
{
    return view_awaited_signals(view) & ~signal_bit(SIGINT);
}
