#include "runtime/kernel/holders/owners.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "runtime/kernel/holders/objects.h"

struct candidate {
    pid_t pid;
    bool foreign;       /* it is in another PID namespace than hangdiag */
    bool listed;        /* its threads are in the census */
    bool hidden;        /* its mappings may not be read */
    struct map *shared; /* the files that it maps shared; NULL until they are read */
};

struct file_mappers {
    VECTOR(struct candidate *) foreign;
    size_t listed; /* the threads of so many of them are in the census */
    size_t scan;   /* the one after which they were all listed anew */
};

typedef VECTOR(struct waker) waker_vector;

struct census {
    struct arena *arena;
    const char *namespace;  /* hangdiag's own */
    struct map *candidates; /* by pid */
    struct map *mappers;    /* by file */
    struct map *tids, *by_inner_tid;
    size_t scans;  /* of all processes */
    long last_pid; /* at the last scan; 0 if the kernel does not say */
};

struct file_key {
    uint64_t device, inode;
};

static struct census *census_of(const struct inquiry *inquiry)
{
    const bool key = true;
    struct census *census;
    struct arena *arena = inquiry->view->scratch;
    if (!OBJECTS_RECALL(inquiry->objects, MEMO_OWNERS, key, &census))
        *census = (struct census){arena,
                                  proc_read_link(proc_path(getpid(), "ns/pid"), arena),
                                  map_create(arena),
                                  map_create(arena),
                                  map_create(arena),
                                  map_create(arena)};
    return census;
}

static void *entry_of(struct census *census, struct map *map, const void *key, size_t key_size, size_t size)
{
    void **slot = map_slot(map, key, key_size);
    return *slot ? *slot : (*slot = arena_allocate(census->arena, size));
}

/* `tid` is a living thread of it. */
static struct candidate *candidate_of(struct census *census, pid_t pid, pid_t tid)
{
    struct candidate *candidate = entry_of(census, census->candidates, &pid, sizeof pid, sizeof *candidate);
    if (!candidate->pid) {
        const char *namespace = proc_read_link(proc_path(tid, "ns/pid"), census->arena);
        *candidate = (struct candidate){pid, namespace && !string_equals(namespace, census->namespace)};
    }
    return candidate;
}

static struct file_mappers *mappers_of(struct census *census, struct file_key file)
{
    return entry_of(census, census->mappers, &file, sizeof file, sizeof(struct file_mappers));
}

static void read_mappings(struct census *census, struct candidate *candidate, pid_t tid)
{
    AUTO_TEXT struct text maps = {0};
    AUTO_ARENA struct arena scratch = {0};
    struct target parsed;
    candidate->shared = candidate->shared ? candidate->shared : map_create(census->arena);
    candidate->hidden = !proc_read(proc_path(tid, "maps"), &maps) && (errno == EACCES || errno == EPERM);
    proc_parse_maps(text_string(&maps), &scratch, &parsed);
    VECTOR_EACH (mapping, &parsed.mappings) {
        struct file_key file = {mapping->device, mapping->inode};
        void **slot = mapping->shared ? map_slot(candidate->shared, &file, sizeof file) : NULL;
        if (slot && !*slot && candidate->foreign)
            VECTOR_PUSH(census->arena, &mappers_of(census, file)->foreign, candidate);
        if (slot)
            *slot = candidate;
    }
}

static bool maps_file(const struct candidate *candidate, struct file_key file)
{
    return candidate && candidate->shared && map_find(candidate->shared, &file, sizeof file);
}

/* The kernel lists threads in order of birth, so if the youngest is known, all are. */
static void list_threads(struct census *census, struct candidate *candidate)
{
    pid_t youngest = candidate->listed ? proc_youngest_thread(candidate->pid) : 0;
    if (youngest && map_find(census->tids, &youngest, sizeof youngest))
        return;
    AUTO_ARENA struct arena scratch = {0};
    id_vector tids = proc_list_threads(candidate->pid, &scratch);
    candidate->listed = true;
    VECTOR_EACH (tid, &tids) {
        struct proc_status status;
        void **known = map_slot(census->tids, tid, sizeof *tid);
        if (*known || !proc_read_status(*tid, &status))
            continue;
        waker_vector *namesakes = *known = entry_of(census, census->by_inner_tid, &status.inner_tid,
                                                    sizeof status.inner_tid, sizeof *namesakes);
        VECTOR_PUSH(census->arena, namesakes, {status.process, *tid});
    }
}

static waker_vector namesakes_of(const struct census *census, pid_t inner_tid)
{
    const waker_vector *namesakes = map_find(census->by_inner_tid, &inner_tid, sizeof inner_tid);
    return namesakes ? *namesakes : (waker_vector){0};
}

static struct waker match_thread(pid_t tid, pid_t inner_tid)
{
    struct proc_status status;
    bool matches = proc_read_status(tid, &status) && status.inner_tid == inner_tid && status.state != 'Z' &&
                   status.state != 'X';
    return matches ? (struct waker){status.process, tid} : (struct waker){0};
}

struct waker owners_find_in_target(const struct inquiry *inquiry, pid_t inner_tid)
{
    pid_t pid = inquiry->target->pid;
    struct proc_status status;
    if (proc_read_status(pid, &status) && !status.nested) {
        struct waker found = match_thread(inner_tid, inner_tid);
        return found.pid == pid ? found : (struct waker){0};
    }
    struct census *census = census_of(inquiry);
    list_threads(census, candidate_of(census, pid, inquiry->target->reader_tid));
    waker_vector namesakes = namesakes_of(census, inner_tid);
    VECTOR_EACH (namesake, &namesakes) {
        if (namesake->pid == pid && match_thread(namesake->tid, inner_tid).pid == pid)
            return *namesake;
    }
    return (struct waker){0};
}

/* A process that may not be read is taken to map the file, if the waiter is in hangdiag's namespace too. */
static bool add_native_owner(const struct inquiry *inquiry, struct census *census, pid_t inner_tid,
                             struct file_key file, struct wait_edge *wait)
{
    struct waker found = match_thread(inner_tid, inner_tid);
    if (!found.pid)
        return false;
    struct candidate *owner = candidate_of(census, found.pid, found.tid);
    if (!maps_file(owner, file))
        read_mappings(census, owner, found.tid);
    const struct target *target = inquiry->target;
    if (!maps_file(owner, file) &&
        (!owner->hidden || candidate_of(census, target->pid, target->reader_tid)->foreign))
        return false;
    inquiry_add_waker(inquiry, wait, found.pid, found.tid);
    return true;
}

static bool add_foreign_owners(const struct inquiry *inquiry, struct census *census, pid_t inner_tid,
                               struct file_key file, struct wait_edge *wait)
{
    struct file_mappers *mappers = mappers_of(census, file);
    for (; mappers->listed < mappers->foreign.count; mappers->listed++)
        list_threads(census, mappers->foreign.items[mappers->listed]);
    bool found = false;
    waker_vector namesakes = namesakes_of(census, inner_tid);
    VECTOR_EACH (namesake, &namesakes) {
        const struct candidate *owner = map_find(census->candidates, &namesake->pid, sizeof namesake->pid);
        if (!maps_file(owner, file) || !owner->foreign ||
            match_thread(namesake->tid, inner_tid).pid != owner->pid)
            continue;
        inquiry_add_waker(inquiry, wait, namesake->pid, namesake->tid);
        found = true;
    }
    return found;
}

/* It changes whenever a thread begins, in hangdiag's namespace or one below it. */
static long read_last_pid(void)
{
    char text[32];
    return proc_read_small(AT_FDCWD, "/proc/sys/kernel/ns_last_pid", text, sizeof text)
               ? strtol(text, NULL, 10)
               : 0;
}

static void scan_processes(struct census *census)
{
    long last_pid = read_last_pid();
    if (last_pid && last_pid == census->last_pid)
        return;
    AUTO_ARENA struct arena scratch = {0};
    id_vector pids = {0};
    census->last_pid = last_pid;
    census->scans++;
    proc_list_user_processes(&scratch, &pids);
    VECTOR_EACH (pid, &pids) {
        struct candidate *candidate = candidate_of(census, *pid, *pid);
        if (candidate->foreign && !candidate->shared)
            read_mappings(census, candidate, *pid);
    }
}

void owners_add_sharers(const struct inquiry *inquiry, pid_t inner_tid, struct wait_edge *wait)
{
    const struct mapping *mapping = target_mapping_at(inquiry->target, wait->resource.address);
    if (!mapping)
        return;
    struct file_key file = {mapping->device, mapping->inode};
    struct census *census = census_of(inquiry);
    bool is_fresh = census->scans == 0;
    if (is_fresh)
        scan_processes(census);
    bool found = add_native_owner(inquiry, census, inner_tid, file, wait);
    found |= add_foreign_owners(inquiry, census, inner_tid, file, wait);
    if (found || is_fresh)
        return;
    scan_processes(census);
    struct file_mappers *mappers = mappers_of(census, file);
    if (mappers->scan == census->scans)
        return;
    mappers->scan = census->scans;
    mappers->listed = 0;
    add_foreign_owners(inquiry, census, inner_tid, file, wait);
}
