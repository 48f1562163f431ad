#include <inttypes.h>

#include "base/text.h"
#include "rules/wait_words.h"

#define HAS(key) attributes_have(attributes, ATTRIBUTE_##key)
#define NAME(key) attributes_name(attributes, ATTRIBUTE_##key)
#define NUMBER(key) attributes_number(attributes, ATTRIBUTE_##key)

static const char *remark_on_python(struct arena *arena, const struct attributes *attributes)
{
    if (HAS(LOST_WORKER))
        return arena_format(arena, "multiprocessing.Pool, which lost a worker%s",
                            HAS(WORKERS_IDLE) ? " and is idle" : "");
    return HAS(BUFFERED_FILE) ? "a buffered file's lock" : NAME(OPERATION);
}

static const char *remark_on_start_up(struct arena *arena, const struct attributes *attributes)
{
    if (!HAS(JOINING))
        return NULL;
    if (HAS(ARRIVED))
        return arena_format(arena, "%" PRId64 " of %" PRId64 " %ss %s joined", NUMBER(ARRIVED),
                            NUMBER(EXPECTED), NAME(JOINING), NUMBER(ARRIVED) == 1 ? "has" : "have");
    return HAS(NO_LISTENER) ? "nothing listens at this address of its store" : "its store";
}

static const char *remark_on_futex(struct arena *arena, const struct attributes *attributes)
{
    if (HAS(FUTEX_WAS))
        return arena_format(arena,
                            "its futex has changed from %" PRId64 " to %" PRId64 " with no wake-up yet",
                            NUMBER(FUTEX_WAS), NUMBER(FUTEX_NOW));
    if (HAS(ARRIVED))
        return arena_format(arena, "%" PRId64 " of %" PRId64 " arrived", NUMBER(ARRIVED), NUMBER(EXPECTED));
    if (HAS(DESTROYING))
        return arena_format(arena, "to destroy it, with %" PRId64 " waiter%s left", NUMBER(WAITERS),
                            plural(NUMBER(WAITERS)));
    if (HAS(READERS))
        return arena_format(arena, "held by %" PRId64 " reader%s", NUMBER(READERS), plural(NUMBER(READERS)));
    return NULL;
}

static const char *remark_on_flag(struct arena *arena, const struct attributes *attributes)
{
    static const struct {
        enum attribute_key flag;
        const char *remark;
    } remarks[] = {
        {ATTRIBUTE_REFUSED, "priority-inheriting; the kernel found that it can never be had"},
        {ATTRIBUTE_LOCKED_BEFORE_FORK, "locked before the fork"},
        {ATTRIBUTE_CORRUPT, "its memory is not that of a valid mutex"},
        {ATTRIBUTE_OWNER_UNRECORDED, "musl does not record its owner"},
        {ATTRIBUTE_BEHIND_WRITER, "behind a waiting writer"},
        {ATTRIBUTE_STANDARD_INPUT, "standard input"},
        {ATTRIBUTE_VFORK, "to call exec after vfork"},
    };
    (void)arena;
    for (size_t i = 0; i < ARRAY_LENGTH(remarks); i++)
        if (attributes_have(attributes, remarks[i].flag))
            return remarks[i].remark;
    return NULL;
}

static const char *remark_on_mutex(struct arena *arena, const struct attributes *attributes)
{
    static const enum attribute_key flags[] = {ATTRIBUTE_ROBUST, ATTRIBUTE_PRIORITY_INHERITING,
                                               ATTRIBUTE_PROCESS_SHARED};
    const char *words = NAME(MUTEX_TYPE);
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++)
        if (attributes_have(attributes, flags[i]))
            words = words ? arena_format(arena, "%s, %s", words, attribute_names[flags[i]])
                          : attribute_names[flags[i]];
    return words;
}

static const char *remark_on_descriptor(struct arena *arena, const struct attributes *attributes)
{
    if (string_equals(NAME(FILE_LOCK_TYPE), "file"))
        return HAS(NO_HOLDER) ? "a lock file that no process in sight has open" : "a lock file";
    if (HAS(FILE_LOCK_TYPE))
        return arena_format(arena, "%s %s%s", HAS(EXCLUSIVE) ? "exclusive" : "shared", NAME(FILE_LOCK_TYPE),
                            string_equals(NAME(FILE_LOCK_TYPE), "flock") ? "" : " lock");
    if (HAS(FILE_SYSTEM))
        return arena_format(arena, "on %s", NAME(FILE_SYSTEM));
    if (HAS(OTHER_DESCRIPTORS))
        return arena_format(arena, "%sand %" PRId64 " other descriptor%s",
                            HAS(LISTENING) ? "listening, " : "", NUMBER(OTHER_DESCRIPTORS),
                            plural(NUMBER(OTHER_DESCRIPTORS)));
    return HAS(LISTENING) ? "listening" : NULL;
}

const char *wait_remark(struct arena *arena, const struct wait_edge *wait)
{
    /* The first that has something to say wins. */
    static const char *(*const writers[])(struct arena *, const struct attributes *) = {
        remark_on_python, remark_on_start_up, remark_on_futex,
        remark_on_flag,   remark_on_mutex,    remark_on_descriptor,
    };
    const char *remark = NULL;
    for (size_t i = 0; !remark && wait->resource.attributes.count && i < ARRAY_LENGTH(writers); i++)
        remark = writers[i](arena, &wait->resource.attributes);
    return remark;
}
