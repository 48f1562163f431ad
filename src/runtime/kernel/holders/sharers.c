#include "runtime/kernel/holders/sharers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "runtime/kernel/holders/objects.h"
#include "runtime/kernel/holders/process_set.h"

static struct waker match_thread(pid_t tid, pid_t inner_tid)
{
    struct proc_status status;
    bool matches = proc_read_status(tid, &status) && status.inner_tid == inner_tid && status.state != 'Z' &&
                   status.state != 'X';
    return matches ? (struct waker){status.process, tid} : (struct waker){0};
}

struct waker sharers_find_thread(struct arena *arena, pid_t pid, pid_t inner_tid)
{
    struct proc_status status;
    struct waker found = {0};
    if (proc_read_status(pid, &status) && !status.nested) {
        found = match_thread(inner_tid, inner_tid);
    } else {
        id_vector tids = proc_list_threads(pid, arena);
        for (size_t i = 0; i < tids.count && !found.pid; i++)
            found = match_thread(tids.items[i], inner_tid);
    }
    return found.pid == pid ? found : (struct waker){0};
}

static bool maps_file(pid_t tid, const struct mapping *mapping, bool if_hidden)
{
    AUTO_TEXT struct text maps = {0};
    if (!proc_read(proc_path(tid, "maps"), &maps))
        return if_hidden && (errno == EACCES || errno == EPERM);
    char file[64];
    snprintf(file, sizeof file, " %02x:%02x %" PRIu64 " ", major(mapping->device), minor(mapping->device),
             (uint64_t)mapping->inode);
    return strstr(text_string(&maps), file);
}

typedef VECTOR(struct waker) owner_vector;

/* `ours` is hangdiag's PID namespace. */
static owner_vector search_owners(const struct inquiry *inquiry, pid_t inner_tid,
                                  const struct mapping *mapping, const char *ours, bool beside_target)
{
    struct arena *scratch = inquiry->view->scratch;
    owner_vector owners = {0};
    struct waker found = match_thread(inner_tid, inner_tid);
    if (found.pid && maps_file(found.tid, mapping, beside_target))
        VECTOR_PUSH(scratch, &owners, found);
    id_vector pids = {0};
    proc_list_user_processes(scratch, &pids);
    VECTOR_EACH (pid, &pids) {
        const char *namespace = proc_read_link(proc_path(*pid, "ns/pid"), scratch);
        if (!namespace || string_equals(namespace, ours) || !maps_file(*pid, mapping, false))
            continue;
        found = sharers_find_thread(scratch, *pid, inner_tid);
        if (found.pid)
            VECTOR_PUSH(scratch, &owners, found);
    }
    return owners;
}

void sharers_add_owners(const struct inquiry *inquiry, pid_t inner_tid, struct wait_edge *wait)
{
    struct arena *scratch = inquiry->view->scratch;
    const struct mapping *mapping = target_mapping_at(inquiry->target, wait->resource.address);
    if (!mapping)
        return;
    const char *ours = proc_read_link(proc_path(getpid(), "ns/pid"), scratch);
    bool beside_target =
        string_equals(ours, proc_read_link(proc_path(inquiry->target->reader_tid, "ns/pid"), scratch));
    const uint64_t key[] = {mapping->device, mapping->inode, inner_tid, beside_target};
    owner_vector *owners;
    if (!OBJECTS_RECALL(inquiry->objects, MEMO_OWNERS, key, &owners))
        *owners = search_owners(inquiry, inner_tid, mapping, ours, beside_target);
    VECTOR_EACH (owner, owners)
        inquiry_add_waker(inquiry, wait, owner->pid, owner->tid);
}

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
