#include "runtime/futex/futex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/text.h"
#include "runtime/abi.h"
#include "runtime/futex/owner.h"
#include "runtime/kernel/holders/sharers.h"
#include "runtime/types.h"

enum {
    LOCK_PI_MONOTONIC = 13, /* FUTEX_LOCK_PI2, which older headers lack */
    TID_LIMIT = 1 << 22,
    RUNTIME_LOCK_DEPTH = 10,
};

bool is_plausible_tid(int64_t number)
{
    return number > 0 && number <= TID_LIMIT;
}

bool is_waiter_count(uint64_t count)
{
    return count > 0 && count <= SNAPSHOT_THREAD_LIMIT;
}

static int futex_command(const struct thread_view *thread)
{
    return (int)thread->task.call.arguments[1] & FUTEX_CMD_MASK;
}

bool futex_parse(const struct thread_view *thread, struct futex_call *call)
{
    const uint64_t *arguments = thread->task.call.arguments;
    int command = futex_command(thread);
    *call = (struct futex_call){
        .thread = thread,
        .address = arguments[0],
        .expected = arguments[2],
        .is_private = arguments[1] & FUTEX_PRIVATE_FLAG,
        .inherits_priority = command == FUTEX_LOCK_PI || command == LOCK_PI_MONOTONIC,
        .has_bitset = command == FUTEX_WAIT_BITSET,
    };
    bool sleeps = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_WAIT_REQUEUE_PI;
    return thread->task.call.active && call_number(thread) == SYS_futex &&
           (sleeps || call->inherits_priority);
}

static bool is_shared_memory(const struct inquiry *inquiry, uint64_t address)
{
    const struct mapping *mapping = target_mapping_at(inquiry->target, address);
    if (!mapping || mapping->shared)
        return true;
    /* A core file does not say how a file was mapped. */
    return !inquiry->target->live && string_starts_with(mapping->path, "/") &&
           !address_space_module_at(inquiry->view->space, address, NULL);
}

void futex_set_sharing(const struct inquiry *inquiry, uint64_t address, bool is_private,
                       struct wait_edge *wait)
{
    wait->resource.shared = !is_private && is_shared_memory(inquiry, address);
    wait->rule = wait->resource.shared ? WAKERS_OPEN : WAKERS_PROCESS;
}

static enum libc_family find_caller(struct inquiry *inquiry, const struct thread_view *thread)
{
    uint64_t pc = thread->task.registers.value[REGISTER_PC];
    void **slot = map_slot(inquiry->futex_callers, &pc, sizeof pc);
    if (!*slot) {
        bool own = libc_contains(&inquiry->libc, inquiry->target, pc) &&
                   !view_is_inside(thread, "syscall", 1) && !abi_is_generic_call(inquiry->target, pc);
        enum libc_family caller = own ? inquiry->libc.family : LIBC_NONE;
        *slot = arena_copy(inquiry->view->scratch, &caller, sizeof caller);
    }
    return *(enum libc_family *)*slot;
}

static bool claim(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    enum libc_family caller = find_caller(inquiry, call->thread);
    for (size_t i = 0; i < RUNTIME_TYPE_COUNT; i++) {
        futex_decoder *const *decoder = runtime_types[i]->futex_decoders;
        for (; decoder && *decoder && runtime_types[i]->futex_caller == caller; decoder++)
            if ((*decoder)(inquiry, call, wait))
                return true;
    }
    return false;
}

static void name_runtime_lock(const struct inquiry *inquiry, const struct thread_view *thread,
                              struct wait_edge *wait)
{
    VECTOR_EACH (lock, &inquiry->view->knowledge->native_locks) {
        if (view_is_inside(thread, lock->function_glob, RUNTIME_LOCK_DEPTH)) {
            wait->resource.kind = WAIT_MUTEX;
            wait->retried = true; /* HotSpot has one of the waiters look again from time to time */
            view_set_name(inquiry->view, wait, ATTRIBUTE_RUNTIME, lock->runtime);
            return;
        }
    }
}

static void decode(struct inquiry *inquiry, struct futex_call *call, struct wait_edge *wait)
{
    futex_set_sharing(inquiry, call->address, call->is_private, wait);
    bool readable = target_read(inquiry->target, call->address, &call->word, sizeof call->word);
    if (!readable || !claim(inquiry, call, wait))
        inquiry_place_wait(inquiry, wait, WAIT_FUTEX, call->address);
    if (readable && call->inherits_priority && wait->resource.kind == WAIT_FUTEX) {
        /* The kernel itself defines this word, whoever made the call. */
        wait->resource.kind = WAIT_MUTEX;
        owner_resolve(inquiry, call, &(struct owner_record){call->word & FUTEX_TID_MASK, call->address},
                      wait);
    }
    if (wait_kind_has(wait->resource.kind, TRAIT_OWNERLESS))
        name_runtime_lock(inquiry, call->thread, wait);
    if (wait->resource.shared && !wait_kind_has(wait->resource.kind, TRAIT_LOCK) && wait->wakers.count == 0)
        sharers_close_wait(inquiry, wait);
    /* A lock's word changes all the time while others take turns at it. */
    bool taken =
        wait_kind_has(wait->resource.kind, TRAIT_LOCK) && (call->word != 0 || wait->wakers.count > 0);
    if (readable && !call->inherits_priority && call->word != call->expected && !taken &&
        wait->resource.kind != WAIT_JOIN) {
        view_set_number(inquiry->view, wait, ATTRIBUTE_FUTEX_WAS, call->expected);
        view_set_number(inquiry->view, wait, ATTRIBUTE_FUTEX_NOW, call->word);
    }
}

static clockid_t timeout_clock(const struct thread_view *thread)
{
    if (futex_command(thread) == FUTEX_WAIT)
        return RELATIVE_TIME;
    bool wall =
        futex_command(thread) == FUTEX_LOCK_PI || thread->task.call.arguments[1] & FUTEX_CLOCK_REALTIME;
    return wall ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

void futex_describe(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    struct futex_call call;
    if (!futex_parse(thread, &call)) {
        wait->resource.kind = WAIT_SYSTEM_CALL;
        return;
    }
    /* After a fork, who owns a lock depends on whether the main thread is the one that asks. */
    const uint64_t key[] = {call.address, call.expected, (uint32_t)thread->task.call.arguments[1],
                            (uintptr_t)thread->look->stack, thread->task.tid == inquiry->target->pid};
    void **slot = map_slot(inquiry->futexes, key, sizeof key);
    if (!*slot) {
        *slot = ARENA_NEW(inquiry->view->scratch, struct wait_edge, 1);
        decode(inquiry, &call, *slot);
    }
    *wait = inquiry_copy_wait(inquiry, *slot);
    inquiry_read_timeout(inquiry, thread->task.call.arguments[3], timeout_clock(thread), wait);
    wait->retried &= wait->timed;
}
