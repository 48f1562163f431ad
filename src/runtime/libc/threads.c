#include "runtime/libc/threads.h"

#include <sys/param.h>

#include "runtime/abi.h"
#include "runtime/libc/thread_db.h"
#include "runtime/types.h"

enum {
    MODULE_LIMIT = 512,
    DESCRIPTOR_SEARCH_LIMIT = 16 << 10,
    FRAMES_OUTSIDE_ROUTINE = 2, /* clone, and the C library's own start function */
};

/* Opened at first need, since most looks at a process of one thread have none. */
static struct thread_db *get_database(struct inquiry *inquiry)
{
    if (!inquiry->tried_thread_db && inquiry->libc.family == LIBC_GLIBC)
        inquiry->thread_db = thread_db_open(inquiry->view, inquiry->libc.is_static);
    inquiry->tried_thread_db = true;
    return inquiry->thread_db;
}

static bool is_handle_of(const struct inquiry *inquiry, const struct thread_view *thread, uint64_t handle)
{
    pid_t tid;
    return libc_read_tid(&inquiry->libc, inquiry->view, handle, &tid) && tid == thread->task.inner_tid;
}

/* Both C libraries put a new thread's descriptor just above its stack, beside its thread-local storage. */
static uint64_t search_above_stack(const struct inquiry *inquiry, const struct thread_view *thread)
{
    if (thread->machine.frames.count == 0)
        return 0;
    uint64_t start = VECTOR_LAST(&thread->machine.frames).stack_pointer & -(uint64_t)sizeof(uint64_t);
    AUTO_FREE uint64_t *words = memory_allocate(DESCRIPTOR_SEARCH_LIMIT);
    size_t count = target_read_some(inquiry->target, start, words, DESCRIPTOR_SEARCH_LIMIT) / sizeof *words;
    struct descriptor_mark mark = libc_descriptor_mark(&inquiry->libc);
    for (size_t i = 0; i < count; i++) {
        uint64_t handle = start + i * sizeof *words - mark.offset;
        if (words[i] == handle + mark.points_to && is_handle_of(inquiry, thread, handle))
            return handle;
    }
    return 0;
}

/* The cheapest sources come first: libthread_db reads every thread's descriptor to find one. */
uint64_t threads_find_handle(struct inquiry *inquiry, const struct thread_view *thread)
{
    uint64_t pointed_to = libc_find_descriptor(&inquiry->libc, inquiry->target, thread->task.thread_pointer);
    if (is_handle_of(inquiry, thread, pointed_to))
        return pointed_to;
    uint64_t robust_list = inquiry->target->live ? proc_robust_list(thread->task.tid) : 0;
    if (robust_list && is_handle_of(inquiry, thread, robust_list - abi.glibc_robust_offset))
        return robust_list - abi.glibc_robust_offset;
    struct thread_db *database = get_database(inquiry);
    uint64_t handle = database ? thread_db_find_handle(database, thread->task.inner_tid) : 0;
    return handle ? handle : search_above_stack(inquiry, thread);
}

address_vector threads_find_storage(struct inquiry *inquiry, uint64_t handle)
{
    /* musl's table is of pointers and starts with its length; glibc's is of pairs, and its length is before
     * it. */
    bool musl = inquiry->libc.family == LIBC_MUSL;
    size_t entry_size = (musl ? 1 : 2) * sizeof(uint64_t);
    uint64_t thread_pointer = libc_find_thread_pointer(&inquiry->libc, inquiry->view, handle);
    uint64_t table =
        view_read_pointer(inquiry->view, thread_pointer + libc_storage_table_offset(&inquiry->libc));
    uint64_t length = view_read_pointer(inquiry->view, musl ? table : table - entry_size);
    struct thread_db *database = get_database(inquiry);
    address_vector blocks = {0};
    for (size_t module = 1; module <= MIN(length, MODULE_LIMIT); module++) {
        uint64_t entry = view_read_pointer(inquiry->view, table + module * entry_size);
        /* glibc updates a thread's table lazily after dlopen and dlclose; libthread_db allows for that. */
        uint64_t block = database && entry ? thread_db_storage(database, handle, module) : 0;
        if (target_mapping_at(inquiry->target, block ? block : entry))
            VECTOR_PUSH(inquiry->view->scratch, &blocks, block ? block : entry);
    }
    return blocks;
}

address_vector threads_find_key_values(const struct inquiry *inquiry, uint64_t handle)
{
    struct {
        uint64_t generation, value;
    } keys[32];
    address_vector values = {0};
    if (inquiry->libc.family != LIBC_GLIBC ||
        !target_read(inquiry->target, handle + abi.glibc_keys_offset, keys, sizeof keys))
        return values;
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (keys[i].value)
            VECTOR_PUSH(inquiry->view->scratch, &values, keys[i].value);
    return values;
}

/* The outermost function of the program's. It is the start routine, unless that ended in a tail call. */
static const char *routine_on_stack(const struct inquiry *inquiry, const struct thread_view *thread)
{
    const struct machine_stack *stack = &thread->machine;
    if (!stack->complete || stack->frames.count <= FRAMES_OUTSIDE_ROUTINE)
        return NULL;
    return view_name_function(inquiry->view,
                              &stack->frames.items[stack->frames.count - 1 - FRAMES_OUTSIDE_ROUTINE]);
}

static const char *recorded_routine(struct inquiry *inquiry, const struct thread_view *thread)
{
    struct thread_db *database = get_database(inquiry);
    uint64_t handle = database ? threads_find_handle(inquiry, thread) : 0;
    uint64_t routine = handle ? thread_db_start_routine(database, handle) : 0;
    struct symbol symbol;
    if (!routine || !address_space_symbol_at(inquiry->view->space, routine, &symbol))
        return NULL;
    return view_name_function(inquiry->view, &(struct machine_frame){.pc = routine, .exact_pc = true});
}

static void name_start_routines(void *state, struct inquiry *inquiry)
{
    (void)state;
    /* Once a stack has been seen to end in its thread's routine, its other threads need not be asked. */
    struct map *settled = map_create(inquiry->view->scratch);
    VECTOR_EACH (thread, &inquiry->threads) {
        if (thread->task.tid == inquiry->target->pid || inquiry->libc.family == LIBC_NONE)
            continue;
        void **slot = map_slot(settled, &thread->look->stack, sizeof(void *));
        const struct thread *example = *slot;
        if (example) {
            thread->thread->start_routine = example->start_routine;
            continue;
        }
        const char *recorded = recorded_routine(inquiry, thread), *seen = routine_on_stack(inquiry, thread);
        thread->thread->start_routine = recorded ? recorded : seen;
        if (thread->thread->start_routine == seen)
            *slot = thread->thread;
    }
}

const struct runtime_type libc_runtime = {.describe = name_start_routines};
