#include "runtime/kernel/holders/sharers.h"

#include <errno.h>

#include "runtime/kernel/holders/objects.h"
#include "runtime/kernel/holders/process_set.h"

static bool is_anonymous(const struct mapping *mapping)
{
    return mapping->deleted && string_equals(mapping->path, "/dev/zero");
}

/* Who in a family has which anonymous shared memory. */
struct family_memory {
    struct map *mappers; /* by inode */
    id_vector hidden;    /* may have any */
};

static struct process_set *mappers_of(const struct inquiry *inquiry, const struct family_memory *memory,
                                      const struct mapping *mapping)
{
    const uint64_t key[] = {mapping->device, mapping->inode};
    void **slot = map_slot(memory->mappers, key, sizeof key);
    return *slot ? *slot : (*slot = ARENA_NEW(inquiry->view->scratch, struct process_set, 1));
}

static void add_member(const struct inquiry *inquiry, struct family_memory *memory, pid_t pid)
{
    AUTO_TEXT struct text maps = {0};
    if (!proc_read(proc_path(pid, "maps"), &maps) && (errno == EACCES || errno == EPERM))
        VECTOR_PUSH(inquiry->view->scratch, &memory->hidden, pid);
    AUTO_ARENA struct arena arena = {0};
    struct target member;
    proc_parse_maps(text_string(&maps), &arena, &member);
    VECTOR_EACH (mapping, &member.mappings)
        if (is_anonymous(mapping))
            process_set_add(inquiry, mappers_of(inquiry, memory, mapping), pid);
}

static const struct process_set *find_mappers(const struct inquiry *inquiry, const struct mapping *mapping)
{
    const id_vector *family = objects_find_family(inquiry->objects, inquiry->target->pid);
    uintptr_t key = (uintptr_t)family;
    struct family_memory *memory;
    if (!OBJECTS_RECALL(inquiry->objects, MEMO_MAPPERS, key, &memory)) {
        memory->mappers = map_create(inquiry->view->scratch);
        VECTOR_EACH (pid, family)
            add_member(inquiry, memory, *pid);
    }
    struct process_set *mappers = mappers_of(inquiry, memory, mapping);
    VECTOR_EACH (pid, &memory->hidden)
        process_set_add(inquiry, mappers, *pid);
    return mappers;
}

void sharers_close_wait(const struct inquiry *inquiry, struct wait_edge *wait)
{
    const struct mapping *mapping = target_mapping_at(inquiry->target, wait->resource.address);
    /* A handler could post it. */
    if (!mapping || !is_anonymous(mapping) || !inquiry->objects || view_planned_signals(inquiry->view))
        return;
    process_set_give(inquiry, find_mappers(inquiry, mapping), wait);
    objects_close_wait(inquiry->objects, inquiry->target->pid, wait);
    wait->inferred = wait->rule == WAKERS_ANY;
}
