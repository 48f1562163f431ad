#include "runtime/kernel/holders/objects.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "attach/descriptors.h"
#include "base/clock.h"
#include "snapshot/crowd.h"

#define SCAN_TIME_LIMIT (2 * SECOND)

enum {
    ANCESTRY_LIMIT = 64
};

struct kernel_objects {
    struct arena *arena;
    const pid_vector *captured;
    struct map *openings; /* NULL until the scan */
    struct map *tables, *memos[MEMO_TOPIC_COUNT];
    struct map *stats; /* by pid */
    id_vector seen, hidden;
    bool finished;
};

struct kernel_objects *kernel_objects_create(struct arena *scratch, const pid_vector *captured)
{
    struct kernel_objects *objects = ARENA_NEW(scratch, struct kernel_objects, 1);
    *objects = (struct kernel_objects){.arena = scratch, .captured = captured, .tables = map_create(scratch)};
    return objects;
}

struct kernel_objects *kernel_objects_create_without_peers(struct arena *scratch)
{
    struct kernel_objects *objects = kernel_objects_create(scratch, NULL);
    objects->openings = map_create(scratch);
    objects->stats = map_create(scratch);
    return objects;
}

bool objects_want_peers(const struct kernel_objects *objects)
{
    return objects && objects->captured;
}

bool objects_recall(struct kernel_objects *objects, enum memo_topic topic, const void *key, size_t key_size,
                    void *note, size_t note_size)
{
    void *forgotten = NULL, **slot = &forgotten;
    if (objects_want_peers(objects)) {
        if (!objects->memos[topic])
            objects->memos[topic] = map_create(objects->arena);
        slot = map_slot(objects->memos[topic], key, key_size);
    }
    bool known = *slot;
    if (!known)
        *slot = arena_allocate(objects->arena, note_size);
    memcpy(note, slot, sizeof *slot);
    return known;
}

static void add_opening(struct kernel_objects *objects, struct opening opening)
{
    const char *name = path_base_name(opening.link);
    void **slot = map_slot(objects->openings, name, strlen(name));
    if (!*slot)
        *slot = ARENA_NEW(objects->arena, opening_vector, 1);
    VECTOR_PUSH(objects->arena, (opening_vector *)*slot, opening);
}

/* False if they may not be read. */
static bool scan_descriptors(struct kernel_objects *objects, pid_t pid, pid_t tid)
{
    AUTO_WALK struct descriptor_walk walk = descriptor_walk_begin(tid);
    if (!walk.folder)
        return errno == ENOENT || errno == ESRCH;
    for (const struct dirent *entry; (entry = readdir(walk.folder));) {
        if (entry->d_name[0] == '.')
            continue;
        char link[PATH_MAX];
        ssize_t length = readlinkat(dirfd(walk.folder), entry->d_name, link, sizeof link);
        int number = (int)strtol(entry->d_name, NULL, 10);
        if (length >= 0)
            add_opening(objects,
                        (struct opening){pid, tid, number, arena_copy_text(objects->arena, link, length)});
        else if (errno != ENOENT && errno != ESRCH)
            return false;
    }
    return true;
}

static void scan_process(struct kernel_objects *objects, pid_t pid)
{
    void **slot = map_slot(objects->stats, &pid, sizeof pid);
    struct proc_stat stat;
    if (*slot || pid == getpid() || !proc_read_stat(pid, &stat) || stat.flags & TASK_OF_KERNEL)
        return;
    *slot = arena_copy(objects->arena, &stat, sizeof stat);
    VECTOR_PUSH(objects->arena, &objects->seen, pid);
    pid_t tid = pid;
    if (stat.state == 'Z') {
        /* A main thread that has ended shows no descriptors, though its process may live on. */
        id_vector tids = proc_list_threads(pid, objects->arena);
        if (tids.count < 2)
            return;
        tid = VECTOR_LAST(&tids);
    }
    /* The links of a process that has just ended are refused too. */
    if (!scan_descriptors(objects, pid, tid) && proc_read_stat(tid, &stat) && !(stat.flags & TASK_EXITING))
        VECTOR_PUSH(objects->arena, &objects->hidden, pid);
}

/* The captured processes come first, in case time runs out. */
static void scan(struct kernel_objects *objects)
{
    if (objects->openings)
        return;
    objects->openings = map_create(objects->arena);
    objects->stats = map_create(objects->arena);
    id_vector pids = {0};
    VECTOR_EACH (pid, objects->captured)
        VECTOR_PUSH(objects->arena, &pids, *pid);
    objects->finished = proc_list_user_processes(objects->arena, &pids);
    int64_t deadline = clock_monotonic() + SCAN_TIME_LIMIT;
    for (size_t i = 0; i < pids.count && objects->finished; i++) {
        scan_process(objects, pids.items[i]);
        objects->finished = clock_monotonic() < deadline;
    }
}

opening_vector objects_find_openings(struct kernel_objects *objects, const char *link)
{
    scan(objects);
    const char *name = path_base_name(link);
    const opening_vector *openings = map_find(objects->openings, name, strlen(name));
    return openings ? *openings : (opening_vector){0};
}

static const struct proc_stat *find_stat(const struct kernel_objects *objects, pid_t pid)
{
    return map_find(objects->stats, &pid, sizeof pid);
}

const id_vector *objects_find_family(struct kernel_objects *objects, pid_t pid)
{
    scan(objects);
    const struct proc_stat *own = find_stat(objects, pid);
    uint64_t stack_address = own ? own->stack_address : 0;
    id_vector *family;
    if (OBJECTS_RECALL(objects, MEMO_FAMILY, stack_address, &family) || !stack_address)
        return family;
    VECTOR_EACH (other, &objects->seen)
        if (find_stat(objects, *other)->stack_address == stack_address)
            VECTOR_PUSH(objects->arena, family, *other);
    return family;
}

static bool descends_from(const struct kernel_objects *objects, pid_t pid, pid_t ancestor)
{
    const struct proc_stat *stat;
    for (int i = 0; i < ANCESTRY_LIMIT && pid != ancestor && (stat = find_stat(objects, pid)); i++)
        pid = stat->parent;
    return pid == ancestor;
}

/* Start times are in ticks, so pids order the processes of one tick. */
bool objects_is_younger_stranger(struct kernel_objects *objects, pid_t pid, pid_t other)
{
    scan(objects);
    const struct proc_stat *own = find_stat(objects, pid), *elder = find_stat(objects, other);
    if (!own || !elder || descends_from(objects, pid, other))
        return false;
    return own->start_time == elder->start_time ? pid > other : own->start_time > elder->start_time;
}

/* Descriptors pass from parent to child, so only a holder's parent, or a younger process that could be its
 * sibling or its orphan, may have one. */
static bool may_have_inherited(const struct proc_stat *other, const struct proc_stat *holder)
{
    bool related = other->session == holder->session || other->parent == holder->parent || other->parent <= 1;
    return related && other->start_time >= holder->start_time;
}

/* Whether processes whose descriptors may not be listed hold an object too. */
enum hidden_heirs {
    HEIRS_NONE,
    HEIRS_POSSIBLE,
    HEIRS_LIKELY, /* one descends from a holder */
};

static enum hidden_heirs heirs_of_process(const struct kernel_objects *objects, pid_t holder)
{
    const struct proc_stat *stat = find_stat(objects, holder);
    bool possible = false;
    VECTOR_EACH (hidden, &objects->hidden) {
        if (descends_from(objects, *hidden, holder))
            return HEIRS_LIKELY;
        possible |= !stat || *hidden == stat->parent || may_have_inherited(find_stat(objects, *hidden), stat);
    }
    return possible ? HEIRS_POSSIBLE : HEIRS_NONE;
}

static enum hidden_heirs heirs_of_wakers(struct kernel_objects *objects, const struct wait_edge *wait)
{
    struct crowd crowd = wait_crowd(wait);
    enum hidden_heirs most = HEIRS_NONE, *heirs = &most;
    if (crowd.count && OBJECTS_RECALL(objects, MEMO_HIDDEN_HEIRS, crowd, &heirs))
        return *heirs;
    VECTOR_EACH (waker, &wait->wakers) {
        enum hidden_heirs own = heirs_of_process(objects, waker->pid);
        *heirs = MAX(*heirs, own);
    }
    return *heirs;
}

void objects_close_wait(struct kernel_objects *objects, pid_t waiter, struct wait_edge *wait)
{
    if (!objects->finished || wait->wakers.count == 0)
        return;
    enum hidden_heirs own = heirs_of_process(objects, waiter), others = heirs_of_wakers(objects, wait);
    if (MAX(own, others) != HEIRS_LIKELY) {
        wait->rule = WAKERS_ANY;
        wait->inferred = MAX(own, others) == HEIRS_POSSIBLE;
    }
}

const char *objects_read_info(struct kernel_objects *objects, struct opening *opening)
{
    if (!opening->info) {
        AUTO_TEXT struct text info = {0};
        bool read = proc_read(proc_path(opening->tid, "fdinfo/%d", opening->number), &info);
        opening->info = read ? arena_copy_string(objects->arena, text_string(&info)) : "";
    }
    return opening->info;
}

const char *objects_read_table(struct kernel_objects *objects, pid_t tid, const char *namespace_type,
                               const char *name)
{
    const char *namespace = proc_read_link(proc_path(tid, "ns/%s", namespace_type), objects->arena);
    if (!namespace)
        return "";
    const char *key = arena_format(objects->arena, "%s %s", namespace, name);
    void **slot = map_slot(objects->tables, key, strlen(key));
    if (!*slot) {
        AUTO_TEXT struct text table = {0};
        bool read = proc_read(proc_path(tid, "%s", name), &table);
        *slot = arena_copy_string(objects->arena, read ? text_string(&table) : "");
    }
    return *slot;
}
