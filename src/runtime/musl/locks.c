/* musl's objects. Only its joins, its streams and its mutexes of the special kinds record an owner. */
#include <linux/futex.h>

#include "runtime/cxx/guard.h"
#include "runtime/futex/holders.h"
#include "runtime/futex/owner.h"
#include "runtime/kernel/descriptor.h"
#include "runtime/types.h"

struct musl_mutex {
    uint32_t type, word, waiters;
};

/* A semaphore or an rwlock, which differ in the sense of their flag. */
struct counter {
    uint32_t word, waiters, flag;
};

/* On the stack of each thread that waits for a condition variable. */
struct waiter_node {
    uint64_t previous, next;
    uint32_t state, word;
};

enum {
    TYPE_RECORDS_OWNER = 0xf,
    TYPE_ROBUST = 4,
    TYPE_SHARED = 0x80,
    PLAIN_LOCKED = 0x10, /* EBUSY, and no thread's id */
    JOIN_WORD_FROM_TID = 8,
    JOINABLE = 2,
    STREAM_WAITERS = 0x40000000,
    STREAM_DESCRIPTOR_FROM_LOCK = 20,
    NODE_WAITING = 2,
    CONDITION_HEAD = 8,
    CONDITION_SEARCH_WORDS = 48,
    CONDITION_SEARCH_NODES = 64,
    ONCE_WAITING = 3,
};

static bool decode_join(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    uint64_t field = call->address - JOIN_WORD_FROM_TID, handle = field - libc_tid_offset(&inquiry->libc);
    pid_t tid;
    if (call->expected != JOINABLE || !libc_read_tid(&inquiry->libc, inquiry->view, handle, &tid))
        return false;
    wait->resource.kind = WAIT_JOIN;
    wait->resource.address = handle;
    owner_resolve(inquiry, call, &(struct owner_record){tid, field}, wait);
    return true;
}

static bool decode_mutex(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    struct musl_mutex mutex;
    uint64_t address = call->address - offsetof(struct musl_mutex, word);
    if (address % sizeof(uint64_t) != 0 || !target_read(inquiry->target, address, &mutex, sizeof mutex) ||
        mutex.type & ~(TYPE_RECORDS_OWNER | TYPE_SHARED) || call->is_private == !!(mutex.type & TYPE_SHARED))
        return false;
    bool records_owner = mutex.type & TYPE_RECORDS_OWNER;
    bool fits =
        records_owner ? call->expected & FUTEX_WAITERS : call->expected == (FUTEX_WAITERS | PLAIN_LOCKED);
    if (!call->inherits_priority && !(fits && is_waiter_count(mutex.waiters)))
        return false;
    inquiry_place_wait(inquiry, wait, WAIT_MUTEX, address);
    struct owner_record record = {mutex.word & FUTEX_TID_MASK, call->address, mutex.type & TYPE_ROBUST};
    if (records_owner)
        owner_resolve(inquiry, call, &record, wait);
    else
        view_set_flag(inquiry->view, wait, ATTRIBUTE_OWNER_UNRECORDED, true);
    return true;
}

static bool decode_stream_lock(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    int32_t descriptor;
    if (!call->is_private || !is_plausible_tid(call->expected ^ STREAM_WAITERS) ||
        !target_read(inquiry->target, call->address - STREAM_DESCRIPTOR_FROM_LOCK, &descriptor,
                     sizeof descriptor))
        return false;
    wait->resource.kind = WAIT_STDIO_LOCK;
    wait->resource.address = call->address;
    wait->resource.name = descriptor_name_stream(inquiry, descriptor);
    owner_resolve(inquiry, call, &(struct owner_record){call->word & FUTEX_TID_MASK, call->address}, wait);
    return true;
}

static bool is_counter(const struct inquiry *inquiry, const struct futex_call *call, bool flag_means_private)
{
    struct counter counter;
    return call->expected & FUTEX_WAITERS &&
           target_read(inquiry->target, call->address, &counter, sizeof counter) &&
           is_waiter_count(counter.waiters) &&
           counter.flag == (call->is_private == flag_means_private ? FUTEX_PRIVATE_FLAG : 0);
}

static bool decode_semaphore(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    if (!is_counter(inquiry, call, true))
        return false;
    inquiry_place_wait(inquiry, wait, WAIT_SEMAPHORE, call->address);
    return true;
}

static bool decode_rwlock(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    if (!is_counter(inquiry, call, false))
        return false;
    /* Behind a writer, readers and writers make the same call. */
    bool reads = call->expected == UINT32_MAX && !view_is_inside(call->thread, "*wrlock", 6);
    inquiry_place_wait(inquiry, wait, reads ? WAIT_READ_LOCK : WAIT_WRITE_LOCK, call->address);
    return true;
}

static bool lists_node(const struct inquiry *inquiry, uint64_t condition, uint64_t node)
{
    uint64_t each = view_read_pointer(inquiry->view, condition + CONDITION_HEAD);
    /* The head has nothing before it, which tells the variable from another waiter's node. */
    if (!each || view_read_pointer(inquiry->view, each + offsetof(struct waiter_node, previous)))
        return false;
    for (int i = 0; i < CONDITION_SEARCH_NODES && each && each != node; i++)
        each = view_read_pointer(inquiry->view, each + offsetof(struct waiter_node, next));
    return each == node;
}

static bool decode_condition(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    uint64_t node = call->address - offsetof(struct waiter_node, word);
    uint64_t depth = node - call->thread->task.registers.value[REGISTER_STACK_POINTER];
    if (call->expected != NODE_WAITING || depth > CONDITION_SEARCH_WORDS * sizeof(uint64_t))
        return false;
    wait->resource.kind = WAIT_CONDITION;
    wait->resource.address = call->address;
    /* The variable's address is among the registers that the inner frames saved. */
    struct stack_words stack = view_stack_words(inquiry->view, call->thread);
    for (size_t i = 0; i < stack.count && i < CONDITION_SEARCH_WORDS; i++)
        if (stack.words[i] - stack.address > depth && lists_node(inquiry, stack.words[i], node)) {
            inquiry_place_wait(inquiry, wait, WAIT_CONDITION, stack.words[i]);
            break;
        }
    return true;
}

static bool decode_barrier(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    if (!view_is_inside(call->thread, "*pthread_barrier_wait", 3))
        return false;
    inquiry_place_wait(inquiry, wait, WAIT_BARRIER, call->address);
    return true;
}

static bool decode_once(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    if (!call->is_private || call->expected != ONCE_WAITING)
        return false;
    inquiry_place_wait(inquiry, wait, WAIT_ONCE, call->address);
    return true;
}

static futex_decoder *const decoders[] = {
    decode_join,    decode_mutex, decode_stream_lock, decode_semaphore, decode_rwlock, decode_condition,
    decode_barrier, decode_once,  cxx_decode_guard, /* in a stripped program, musl's syscall(2) looks like the
                                                       rest of it */
    NULL,
};

const struct runtime_type musl_runtime = {.futex_decoders = decoders, .futex_caller = LIBC_MUSL};
