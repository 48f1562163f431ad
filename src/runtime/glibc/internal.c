/* The locks that glibc keeps for itself: those of stdio streams, of malloc's arenas, and the rest. */
#include <sys/param.h>

#include "runtime/futex/holders.h"
#include "runtime/futex/owner.h"
#include "runtime/glibc/glibc.h"
#include "runtime/kernel/descriptor.h"

struct stream_lock {
    uint32_t word, count;
    uint64_t owner; /* a pthread_t */
};

enum {
    CONTENDED = 2,
    STREAM_MAGIC = 0xfbad,
    STREAM_DESCRIPTOR = 0x70,
    STREAM_LOCK_POINTER = 0x88,
    STREAM_SIZE = 0xe0,
    DATA_SEARCH_LIMIT = 1 << 20,
    ARENA_LAST_BIN = 112 + 126 * 16,
    CHUNK_HEADER = 16,
};

static bool is_internal_wait(const struct futex_call *call)
{
    return call->is_private && !call->inherits_priority && call->expected == CONTENDED;
}

static bool is_stream_of(const struct inquiry *inquiry, uint64_t stream, uint64_t lock)
{
    uint32_t flags = view_read_pointer(inquiry->view, stream);
    return flags >> 16 == STREAM_MAGIC &&
           view_read_pointer(inquiry->view, stream + STREAM_LOCK_POINTER) == lock;
}

static uint64_t search_for_stream(const struct inquiry *inquiry, const struct mapping *mapping, uint64_t lock)
{
    size_t size = MIN(mapping->end - mapping->start, DATA_SEARCH_LIMIT);
    AUTO_FREE uint64_t *words = memory_allocate(size);
    size = target_read_some(inquiry->target, mapping->start, words, size);
    for (size_t i = 0; i < size / sizeof *words; i++) {
        uint64_t stream = mapping->start + i * sizeof *words - STREAM_LOCK_POINTER;
        if (words[i] == lock && is_stream_of(inquiry, stream, lock))
            return stream;
    }
    return 0;
}

/* fopen puts the lock after its stream. The standard streams are in libc's data, with or without symbols. */
static uint64_t find_stream(const struct inquiry *inquiry, uint64_t lock)
{
    uint64_t stream = is_stream_of(inquiry, lock - STREAM_SIZE, lock) ? lock - STREAM_SIZE : 0;
    VECTOR_EACH (mapping, &inquiry->target->mappings)
        if (!stream && mapping->writable && !mapping->shared && mapping->path && mapping->path[0] == '/' &&
            libc_contains(&inquiry->libc, inquiry->target, mapping->start))
            stream = search_for_stream(inquiry, mapping, lock);
    return stream;
}

/* The descriptor of a thread that has ended stays in glibc's cache, without its tid. */
static void resolve_ended_owner(const struct inquiry *inquiry, uint64_t address, uint64_t owner,
                                struct wait_edge *wait)
{
    if (view_read_pointer(inquiry->view, address + offsetof(struct stream_lock, owner)) == owner)
        wait->rule = WAKERS_GONE;
}

bool glibc_decode_stream_lock(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    struct stream_lock lock;
    pid_t tid = 0;
    if (!is_internal_wait(call) || !target_read(inquiry->target, call->address, &lock, sizeof lock) ||
        (lock.owner && !libc_read_tid(&inquiry->libc, inquiry->view, lock.owner, &tid)))
        return false;
    uint64_t stream = find_stream(inquiry, call->address);
    if (!stream && !lock.owner)
        return false;
    inquiry_place_wait(inquiry, wait, stream ? WAIT_STDIO_LOCK : WAIT_LIBC_LOCK, call->address);
    if (stream)
        wait->resource.name = descriptor_name_stream(
            inquiry, (int32_t)view_read_pointer(inquiry->view, stream + STREAM_DESCRIPTOR));
    if (!lock.owner)
        holders_infer_interrupted(inquiry, call, wait);
    else if (tid > 0)
        owner_resolve(inquiry, call,
                      &(struct owner_record){tid, lock.owner + libc_tid_offset(&inquiry->libc)}, wait);
    else
        resolve_ended_owner(inquiry, call->address, lock.owner, wait);
    return true;
}

/* An arena begins with its lock. Its last bin is never used, and so points to itself. */
static bool is_arena(const struct inquiry *inquiry, uint64_t address)
{
    uint64_t bin = address + ARENA_LAST_BIN, bin_before_2_27 = bin - sizeof(uint64_t);
    return view_read_pointer(inquiry->view, bin) == bin - CHUNK_HEADER ||
           view_read_pointer(inquiry->view, bin_before_2_27) == bin_before_2_27 - CHUNK_HEADER;
}

bool glibc_decode_malloc_lock(struct inquiry *inquiry, const struct futex_call *call, struct wait_edge *wait)
{
    if (!is_internal_wait(call) || !is_arena(inquiry, call->address))
        return false;
    wait->resource.kind = WAIT_MALLOC_LOCK;
    wait->resource.address = call->address;
    holders_infer_interrupted(inquiry, call, wait);
    return true;
}

bool glibc_decode_internal_lock(struct inquiry *inquiry, const struct futex_call *call,
                                struct wait_edge *wait)
{
    if (!is_internal_wait(call))
        return false;
    /* A mutex that has been overwritten or freed fits no layout, but is still no lock of libc's. */
    bool is_mutex = view_is_inside(call->thread, "*pthread_mutex_*", 4);
    inquiry_place_wait(inquiry, wait, is_mutex ? WAIT_MUTEX : WAIT_LIBC_LOCK, call->address);
    if (is_mutex)
        view_set_flag(inquiry->view, wait, ATTRIBUTE_CORRUPT, true);
    else
        holders_infer_interrupted(inquiry, call, wait);
    return true;
}
