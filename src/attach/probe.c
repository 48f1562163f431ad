#include "attach/probe.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"

enum {
    /* Each open file of /proc holds a page of kernel memory. */
    KEPT_FILE_LIMIT = 8192,
    SPARE_DESCRIPTORS = 32,
};

/* Some kernels lack the file, and older ones can show it as zeros. */
static bool kernel_has_schedstat(void)
{
    char text[96];
    struct task_counters counters;
    return proc_read_small(AT_FDCWD, "/proc/self/schedstat", text, sizeof text) &&
           proc_parse_schedstat(text, &counters) && counters.switches > 0;
}

bool task_folder_open(struct task_folder *folder, pid_t pid)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    folder->keep_below = (int)MIN(files.rlim_cur / 2, KEPT_FILE_LIMIT);
    folder->has_schedstat = kernel_has_schedstat();
    folder->shows_calls = proc_shows_calls();
    folder->prefix[0] = '\0';
    folder->descriptor = open(proc_path(pid, "task").string, O_PATH | O_CLOEXEC);
    return folder->descriptor >= 0;
}

void task_folder_spare_descriptor(struct task_folder *folder, pid_t pid)
{
    if (folder->descriptor < folder->keep_below)
        return;
    descriptor_close(&folder->descriptor);
    snprintf(folder->prefix, sizeof folder->prefix, "/proc/%d/task/", pid);
}

void task_folder_close(struct task_folder *folder)
{
    descriptor_close(&folder->descriptor);
}

size_t task_folder_count(const struct task_folder *folder)
{
    struct stat status;
    return fstatat(folder->descriptor, folder->prefix, &status, AT_EMPTY_PATH) == 0 && status.st_nlink > 2
               ? status.st_nlink - 2
               : 0;
}

id_vector task_folder_list_new(const struct task_folder *folder, const id_vector *known, struct arena *arena)
{
    struct map *seen = map_create(arena);
    id_vector all = {0}, fresh = {0};
    VECTOR_EACH (tid, known)
        *map_slot(seen, tid, sizeof *tid) = tid;
    proc_list_ids(folder->descriptor, *folder->prefix ? folder->prefix : ".", arena, &all);
    VECTOR_EACH (tid, &all) {
        void **slot = map_slot(seen, tid, sizeof *tid);
        if (!*slot)
            *slot = VECTOR_PUSH(arena, &fresh, *tid);
    }
    return fresh;
}

void task_folder_reserve(const struct task_folder *folder, size_t count)
{
    size_t highest = MIN(folder->descriptor + 2 * count, (size_t)folder->keep_below) + SPARE_DESCRIPTORS;
    int placeholder = fcntl(folder->descriptor, F_DUPFD_CLOEXEC, (int)highest);
    descriptor_close(&placeholder);
}

void probe_init(struct probe *probe, const struct task_folder *folder, pid_t tid)
{
    *probe = (struct probe){.folder = folder, .tid = tid, .counter_file = -1, .position_file = -1};
    snprintf(probe->subfolder, sizeof probe->subfolder, "%d/", tid);
}

void probe_release(struct probe *probe)
{
    descriptor_close(&probe->counter_file);
    descriptor_close(&probe->position_file);
}

static struct proc_path path_of(const struct probe *probe, const char *name)
{
    struct proc_path path;
    stpcpy(stpcpy(stpcpy(path.string, probe->folder->prefix), probe->subfolder), name);
    return path;
}

static bool read_kept(struct probe *probe, int *file, const char *name, char *text, size_t size)
{
    if (*file < 0)
        *file = openat(probe->folder->descriptor, path_of(probe, name).string, O_RDONLY | O_CLOEXEC);
    ssize_t length = *file < 0 ? -1 : pread(*file, text, size - 1, 0);
    if (*file >= probe->folder->keep_below)
        descriptor_close(file);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

static bool counters_from_status(const struct probe *probe, struct task_counters *counters)
{
    struct proc_status status;
    struct proc_stat stat;
    if (!proc_read_status(probe->tid, &status) || !probe_stat(probe, &stat))
        return false;
    counters->switches = status.voluntary_switches + status.involuntary_switches;
    counters->cpu_time = proc_ticks_to_time(stat.cpu_ticks);
    return true;
}

bool probe_counters(struct probe *probe, struct task_counters *counters)
{
    char text[96];
    if (!probe->folder->has_schedstat)
        return counters_from_status(probe, counters);
    return read_kept(probe, &probe->counter_file, "schedstat", text, sizeof text) &&
           proc_parse_schedstat(text, counters);
}

static bool position_from_state(const struct probe *probe, struct task_position *position)
{
    struct proc_stat stat;
    bool read = probe_stat(probe, &stat);
    *position = (struct task_position){.running = read && stat.state == 'R', .call.number = -1};
    return read;
}

bool probe_position(struct probe *probe, struct task_position *position)
{
    char text[256];
    if (!probe->folder->shows_calls)
        return position_from_state(probe, position);
    return read_kept(probe, &probe->position_file, "syscall", text, sizeof text) &&
           proc_parse_syscall(text, position);
}

bool probe_stat(const struct probe *probe, struct proc_stat *stat)
{
    char text[2048];
    return proc_read_small(probe->folder->descriptor, path_of(probe, "stat").string, text, sizeof text) &&
           proc_parse_stat(text, stat);
}

bool probe_io(const struct probe *probe, uint64_t *bytes)
{
    char text[512];
    return proc_read_small(probe->folder->descriptor, path_of(probe, "io").string, text, sizeof text) &&
           proc_parse_io(text, bytes);
}

pid_t probe_inner_tid(const struct probe *probe, bool nested)
{
    struct proc_status status;
    return nested && proc_read_status(probe->tid, &status) ? status.inner_tid : probe->tid;
}

void probe_kernel_function(const struct probe *probe, char *name, size_t size)
{
    proc_read_small(probe->folder->descriptor, path_of(probe, "wchan").string, name, size);
    /* "0" means hidden or running. A compiler's suffix, such as ".constprop.0", differs between kernels. */
    name[name[0] == '0' ? 0 : strcspn(name, ".\n")] = '\0';
}

bool task_counters_equal(const struct task_counters *a, const struct task_counters *b)
{
    return a->switches == b->switches && a->cpu_time == b->cpu_time;
}

static bool counters_unchanged(struct probe *probe, const struct task_counters *since)
{
    struct task_counters now;
    return probe_counters(probe, &now) && task_counters_equal(&now, since);
}

bool probe_still_sleeps(struct probe *probe, const struct task_counters *since)
{
    struct task_position position;
    return probe_position(probe, &position) && !position.running && counters_unchanged(probe, since);
}

bool probe_has_not_run(struct probe *probe, const struct task_counters *since)
{
    /* schedstat counts a switch when the thread arrives on a processor, status only when it leaves. */
    return probe->folder->has_schedstat ? counters_unchanged(probe, since) : probe_still_sleeps(probe, since);
}

bool probe_copy_stack(struct probe *probe, const struct task_counters *since, const struct target *target,
                      struct task *task, unsigned char *buffer)
{
    target_copy_stack(target, task, buffer);
    return probe_has_not_run(probe, since);
}

bool task_is_at(const struct task *task, const struct task_position *position)
{
    if (task_call_is_hidden(task))
        return !position->running &&
               task->registers.value[REGISTER_STACK_POINTER] == position->stack_pointer &&
               task->registers.value[REGISTER_PC] - position->pc + SYSTEM_CALL_LENGTH <=
                   2 * (uint64_t)SYSTEM_CALL_LENGTH;
    return !position->running && task->call.active == position->call.active &&
           task->registers.value[REGISTER_STACK_POINTER] == position->stack_pointer &&
           task->registers.value[REGISTER_PC] == position->pc &&
           memcmp(task->call.arguments, position->call.arguments, sizeof task->call.arguments) == 0;
}

void task_set_position(struct task *task, const struct task_position *position)
{
    task->call = position->call;
    task->stack = (struct stack_copy){0};
    task->registers = (struct registers){0};
    task->registers.value[REGISTER_STACK_POINTER] = position->stack_pointer;
    task->registers.value[REGISTER_PC] = position->pc;
    if (position->stack_pointer)
        task->registers.known = UINT64_C(1) << REGISTER_STACK_POINTER | UINT64_C(1) << REGISTER_PC;
}
