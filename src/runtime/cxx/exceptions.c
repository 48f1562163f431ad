#include "runtime/cxx/exceptions.h"

#include <sys/param.h>

#include "base/text.h"
#include "runtime/libc/threads.h"

/* __cxa_exception, which lies just before the thrown object. In the header of a rethrown exception_ptr,
 * `type` is the address of the original object; LLVM's runtime keeps that in the word before. */
struct header {
    uint64_t type, destructor, unexpected_handler, terminate_handler, next;
    int32_t handlers, switch_value;
    uint64_t private_to_personality[4];
    uint64_t class; /* begins the _Unwind_Exception */
    uint64_t private_to_unwinder[3];
};

enum {
    CHAIN_LIMIT = 16,
    HANDLER_LIMIT = 1024,
    STATIC_STORAGE_LIMIT = 1 << 20,
    DYNAMIC_STORAGE_SIZE = 256, /* the real size is not recorded; the C++ runtime's own is far less */
    LAST_STORAGE_SIZE = 1024,   /* likewise; in a static program that block holds all */
    CLASS_DEPENDENT = 1,
    GNU_PREFIX = 16,  /* libstdc++ has the count of references in front */
    LLVM_PREFIX = 16, /* LLVM's runtime has two more words in front, and its lists point to those */
};

static const uint64_t GNU_CLASS = 0x474e5543432b2b00,
                      LLVM_CLASS = 0x434c4e47432b2b00; /* "GNUCC++", "CLNGC++" */

static bool read_header(const struct inquiry *inquiry, uint64_t address, struct header *header)
{
    const struct mapping *mapping = address % 16 == 0 ? target_mapping_at(inquiry->target, address) : NULL;
    if (!mapping || !mapping->writable || mapping->shared || string_starts_with(mapping->path, "/") ||
        !target_read(inquiry->target, address, header, sizeof *header))
        return false;
    uint64_t class = header->class & ~(uint64_t)CLASS_DEPENDENT;
    return (class == GNU_CLASS || class == LLVM_CLASS) && header->handlers > -HANDLER_LIMIT &&
           header->handlers < HANDLER_LIMIT;
}

/* Where the header is, given an entry of a list of caught exceptions; or 0. */
static uint64_t follow_link(const struct inquiry *inquiry, uint64_t link, struct header *header)
{
    if (read_header(inquiry, link, header))
        return link;
    bool llvm = read_header(inquiry, link + LLVM_PREFIX, header) && header->class >> 8 == LLVM_CLASS >> 8;
    return llvm ? link + LLVM_PREFIX : 0;
}

static uint64_t search_block(const struct inquiry *inquiry, uint64_t start, size_t size)
{
    AUTO_FREE uint64_t *words = memory_allocate(size);
    size_t count = target_read_some(inquiry->target, start, words, size) / sizeof *words;
    struct header header;
    for (size_t i = 0; i < count; i++)
        if (follow_link(inquiry, words[i], &header) && header.handlers != 0)
            return words[i];
    return 0;
}

/* The runtime's pointer to the latest caught exception has no symbol, so it is known by what it points to. */
static uint64_t search_storage(struct inquiry *inquiry, uint64_t handle)
{
    uint64_t lowest = handle, highest = handle, found = 0;
    address_vector blocks = threads_find_storage(inquiry, handle);
    VECTOR_EACH (block, &blocks) {
        /* The blocks of the modules loaded at start-up lie together, on one side of the descriptor. */
        if ((abi.storage_is_above ? *block - handle : handle - *block) <= STATIC_STORAGE_LIMIT &&
            target_mapping_at(inquiry->target, *block) == target_mapping_at(inquiry->target, handle)) {
            lowest = MIN(lowest, *block);
            highest = MAX(highest, abi.storage_is_above ? *block + LAST_STORAGE_SIZE : 0);
        } else if (!found) {
            found = search_block(inquiry, *block, DYNAMIC_STORAGE_SIZE);
        }
    }
    lowest &= -(uint64_t)sizeof(uint64_t);
    return found || lowest == highest ? found : search_block(inquiry, lowest, highest - lowest);
}

static uint64_t find_latest_caught(struct inquiry *inquiry, const struct thread_view *thread)
{
    uint64_t handle = threads_find_handle(inquiry, thread);
    if (!handle)
        return 0;
    uint64_t found = search_storage(inquiry, handle);
    /* LLVM's runtime can be built to keep the pointer behind a pthread key. */
    address_vector values = threads_find_key_values(inquiry, handle);
    for (size_t i = 0; i < values.count && !found; i++)
        found = search_block(inquiry, values.items[i], sizeof found);
    return found;
}

static bool is_in_unwinder(const struct thread_view *thread)
{
    static const char *const signs[] = {"__cxa_throw", "__cxa_rethrow", "_Unwind_RaiseException",
                                        "_Unwind_Resume", "std::terminate"};
    for (size_t i = 0; i < ARRAY_LENGTH(signs); i++)
        if (view_is_inside(thread, signs[i], STACK_DEPTH_LIMIT))
            return true;
    return false;
}

/* The unwinder leaves no frame while a destructor runs. GCC moves such clean-up to a function's cold part. */
static bool may_be_cleaning_up(const struct thread_view *thread)
{
    const struct stack *stack = thread->look->stack;
    for (size_t i = 0; stack && i < stack->depth; i++) {
        const char *function = stack->frames[i]->function;
        if (function && (strstr(function, "::~") || strstr(function, ".cold")))
            return true;
    }
    return false;
}

/* A stack keeps stale pointers to exceptions that are long gone. libstdc++ counts the references to one. */
static bool is_alive(const struct inquiry *inquiry, uint64_t address, const struct header *header)
{
    if (header->class == (GNU_CLASS | CLASS_DEPENDENT))
        address = header->type - sizeof *header;
    else if (header->class != GNU_CLASS)
        return false;
    return (uint32_t)view_read_pointer(inquiry->view, address - GNU_PREFIX) - 1 < HANDLER_LIMIT;
}

/* One that no handler has yet begun on is in no list, and only the frames that carry it point to it. It is
 * the oldest if it is mentioned further out than any that was caught. Returns its address, or 0. */
static uint64_t add_uncaught(const struct inquiry *inquiry, const struct thread_view *thread,
                             bool in_unwinder, address_vector *newest_first)
{
    struct stack_words stack = view_stack_words(inquiry->view, thread);
    bool is_oldest = true;
    for (size_t i = stack.count; i-- > 0;) {
        struct header header;
        uint64_t address = stack.words[i] - offsetof(struct header, class);
        if (!read_header(inquiry, address, &header))
            continue;
        if (header.handlers != 0) {
            is_oldest = false;
            continue;
        }
        if (!in_unwinder && !is_alive(inquiry, address, &header))
            continue;
        VECTOR_PUSH(inquiry->view->scratch, newest_first, address);
        if (!is_oldest) {
            memmove(newest_first->items + 1, newest_first->items, (newest_first->count - 1) * sizeof address);
            newest_first->items[0] = address;
        }
        return address;
    }
    return 0;
}

static void add_exception(const struct inquiry *inquiry, struct thread *thread, uint64_t address,
                          bool unwinding)
{
    struct header header;
    struct exception exception = {.unwinding = unwinding};
    if (read_header(inquiry, address, &header) && header.class & CLASS_DEPENDENT) {
        bool llvm = header.class == (LLVM_CLASS | CLASS_DEPENDENT);
        address =
            (llvm ? view_read_pointer(inquiry->view, address - sizeof address) : header.type) - sizeof header;
    }
    if (read_header(inquiry, address, &header) &&
        exception_describe(inquiry, header.type, address + sizeof header, &exception))
        VECTOR_PUSH(&inquiry->snapshot->arena, &thread->exceptions, exception);
}

static void find_in_thread(struct inquiry *inquiry, const struct thread_view *thread)
{
    address_vector newest_first = {0};
    struct header header;
    uint64_t address = follow_link(inquiry, find_latest_caught(inquiry, thread), &header);
    for (; address && newest_first.count < CHAIN_LIMIT; address = follow_link(inquiry, header.next, &header))
        VECTOR_PUSH(inquiry->view->scratch, &newest_first, address);
    bool in_unwinder = is_in_unwinder(thread);
    uint64_t uncaught = in_unwinder || may_be_cleaning_up(thread)
                            ? add_uncaught(inquiry, thread, in_unwinder, &newest_first)
                            : 0;
    for (size_t i = newest_first.count; i-- > 0;)
        add_exception(inquiry, thread->thread, newest_first.items[i],
                      !in_unwinder && newest_first.items[i] == uncaught);
}

/* A library with its own copy of libstdc++ still uses the shared unwinder. */
static bool may_use_exceptions(const struct inquiry *inquiry)
{
    VECTOR_EACH (mapping, &inquiry->target->mappings)
        if (mapping->executable && (string_matches_glob(mapping->path, "*/lib*c++*.so*") ||
                                    string_matches_glob(mapping->path, "*/libgcc_s*")))
            return true;
    struct symbol section;
    return address_space_find_section(inquiry->view->space, NULL, ".gcc_except_table", &section);
}

void exceptions_find(struct inquiry *inquiry)
{
    if (inquiry->libc.family == LIBC_NONE || !may_use_exceptions(inquiry))
        return;
    /* Threads with the same stack are inside the same handlers, so one without exceptions speaks for all. */
    struct map *clear_stacks = map_create(inquiry->view->scratch);
    VECTOR_EACH (thread, &inquiry->threads) {
        void **clear = map_slot(clear_stacks, &thread->look->stack, sizeof(void *));
        thread->thread->exceptions.count = 0;
        if (!*clear)
            find_in_thread(inquiry, thread);
        if (thread->thread->exceptions.count == 0 && thread->machine.complete)
            *clear = thread;
    }
}
