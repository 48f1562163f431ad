#include "attach/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"

enum {
    PROC_FILE_LIMIT = 256 << 20,
    KTHREADD_PID = 2,
};

struct proc_path proc_path(pid_t pid, const char *name_format, ...)
{
    struct proc_path path;
    size_t length = snprintf(path.string, sizeof path.string, "/proc/%d/", pid);
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(path.string + length, sizeof path.string - length, name_format, arguments);
    va_end(arguments);
    return path;
}

bool proc_is_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

bool proc_shows_calls(void)
{
    return access("/proc/self/syscall", F_OK) == 0 || errno != ENOENT;
}

bool proc_read(struct proc_path path, struct text *content)
{
    return file_read(AT_FDCWD, path.string, PROC_FILE_LIMIT, content);
}

const char *proc_read_link(struct proc_path path, struct arena *arena)
{
    char link[PATH_MAX];
    ssize_t length = readlink(path.string, link, sizeof link);
    return length < 0 ? NULL : arena_copy_text(arena, link, length);
}

bool proc_read_small(int folder, const char *path, char *buffer, size_t size)
{
    AUTO_CLOSE int file = openat(folder, path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, buffer, size - 1);
    buffer[length > 0 ? length : 0] = '\0';
    return length >= 0;
}

static bool well_formed(bool parsed)
{
    if (!parsed)
        errno = EBADMSG;
    return parsed;
}

bool proc_read_stat(pid_t pid, struct proc_stat *stat)
{
    char text[2048];
    return proc_read_small(AT_FDCWD, proc_path(pid, "stat").string, text, sizeof text) &&
           well_formed(proc_parse_stat(text, stat));
}

bool proc_read_status(pid_t tid, struct proc_status *status)
{
    AUTO_TEXT struct text text = {0};
    return proc_read(proc_path(tid, "status"), &text) &&
           well_formed(proc_parse_status(text_string(&text), status));
}

bool proc_read_setting(const char *path, int *value)
{
    char text[32];
    if (!proc_read_small(AT_FDCWD, path, text, sizeof text))
        return false;
    *value = (int)strtol(text, NULL, 10);
    return true;
}

bool proc_is_frozen(pid_t pid)
{
    static const struct freezer {
        const char *controller, *mount, *file, *sign;
    } freezers[] = {
        {"", "/sys/fs/cgroup", "cgroup.events", "frozen 1"},
        {"", "/sys/fs/cgroup/unified", "cgroup.events", "frozen 1"},
        {"freezer", "/sys/fs/cgroup/freezer", "freezer.state", "FROZEN"},
    };
    char cgroups[4096], state[128];
    proc_read_small(AT_FDCWD, proc_path(pid, "cgroup").string, cgroups, sizeof cgroups);
    for (const struct freezer *freezer = freezers; freezer < freezers + ARRAY_LENGTH(freezers); freezer++) {
        AUTO_TEXT struct text path = {0};
        text_append(&path, freezer->mount);
        if (!proc_parse_cgroup(cgroups, freezer->controller, &path))
            continue;
        text_append_format(&path, "/%s", freezer->file);
        if (proc_read_small(AT_FDCWD, text_string(&path), state, sizeof state) &&
            strstr(state, freezer->sign))
            return true;
    }
    return false;
}

uint64_t proc_robust_list(pid_t tid)
{
    void *head;
    size_t size;
    return tid > 0 && syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? (uintptr_t)head : 0;
}

bool proc_list_ids(int folder, const char *path, struct arena *arena, id_vector *ids)
{
    int file = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = file < 0 ? NULL : fdopendir(file);
    if (!listing) {
        descriptor_close(&file);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            VECTOR_PUSH(arena, ids, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(listing);
    return true;
}

id_vector proc_list_threads(pid_t pid, struct arena *arena)
{
    id_vector tids = {0};
    proc_list_ids(AT_FDCWD, proc_path(pid, "task").string, arena, &tids);
    return tids;
}

pid_t proc_youngest_thread(pid_t pid)
{
    DIR *listing = opendir(proc_path(pid, "task").string);
    struct stat status;
    pid_t youngest = 0;
    if (!listing)
        return 0;
    /* There is a link and a position for each thread, and for "." and "..". */
    if (fstat(dirfd(listing), &status) == 0 &&
        lseek(dirfd(listing), (off_t)status.st_nlink - 1, SEEK_SET) >= 0)
        for (const struct dirent *entry; (entry = readdir(listing));)
            youngest = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(listing);
    return youngest;
}

void proc_list_children_of_thread(pid_t pid, pid_t tid, struct arena *arena, id_vector *children)
{
    AUTO_TEXT struct text listing = {0};
    proc_read(proc_path(pid, "task/%d/children", tid), &listing);
    char *next = (char *)text_string(&listing);
    for (long child; (child = strtol(next, &next, 10)) > 0;)
        VECTOR_PUSH(arena, children, (pid_t)child);
}

static void list_children_of_threads(pid_t pid, struct arena *arena, id_vector *children)
{
    id_vector threads = proc_list_threads(pid, arena);
    VECTOR_EACH (tid, &threads)
        proc_list_children_of_thread(pid, *tid, arena, children);
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

/* The kernel has ten or so threads for each processor, and they are all children of one. */
static id_vector list_kernel_threads(struct arena *arena)
{
    id_vector threads = {0};
    struct proc_status status;
    if (proc_read_status(KTHREADD_PID, &status) && string_equals(status.name, "kthreadd") && !status.parent)
        proc_list_children_of_thread(KTHREADD_PID, KTHREADD_PID, arena, &threads);
    VECTOR_SORT(&threads, compare_ids);
    return threads;
}

bool proc_list_user_processes(struct arena *arena, id_vector *pids)
{
    id_vector all = {0}, of_kernel = list_kernel_threads(arena);
    bool listed = proc_list_ids(AT_FDCWD, "/proc", arena, &all);
    VECTOR_EACH (pid, &all)
        if (!of_kernel.count || !bsearch(pid, of_kernel.items, of_kernel.count, sizeof *pid, compare_ids))
            VECTOR_PUSH(arena, pids, *pid);
    return listed;
}

static void list_children_among(const id_vector *others, pid_t pid, struct arena *arena, id_vector *children)
{
    VECTOR_EACH (other, others) {
        char text[512]; /* the parent is near the top */
        struct proc_status status;
        if (proc_read_small(AT_FDCWD, proc_path(*other, "status").string, text, sizeof text) &&
            proc_parse_status(text, &status) && status.parent == pid)
            VECTOR_PUSH(arena, children, *other);
    }
}

/* For folders of /proc, about the number of processes or threads in them. */
static nlink_t link_count(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_nlink : 0;
}

void proc_list_children(pid_t pid, struct arena *arena, id_vector *children)
{
    /* Each thread has a list of its own, if the kernel was built with them. A status costs about three. */
    bool has_lists = access("/proc/thread-self/children", F_OK) == 0;
    nlink_t threads = link_count(proc_path(pid, "task").string);
    id_vector others = {0};
    if (!has_lists || threads > link_count("/proc"))
        proc_list_user_processes(arena, &others);
    if (others.count && (!has_lists || threads > 3 * others.count))
        list_children_among(&others, pid, arena, children);
    else
        list_children_of_threads(pid, arena, children);
}

void proc_list_tree(pid_t pid, struct arena *arena, id_vector *tree)
{
    struct map *seen = map_create(arena);
    size_t next = tree->count;
    for (VECTOR_PUSH(arena, tree, pid); next < tree->count; next++) {
        id_vector children = {0};
        proc_list_children(tree->items[next], arena, &children);
        VECTOR_EACH (child, &children) {
            void **slot = map_slot(seen, child, sizeof *child);
            if (!*slot)
                *slot = VECTOR_PUSH(arena, tree, *child);
        }
    }
}

int64_t proc_ticks_to_time(uint64_t ticks)
{
    return (int64_t)(ticks * (uint64_t)(SECOND / sysconf(_SC_CLK_TCK)));
}
