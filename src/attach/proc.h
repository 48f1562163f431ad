/* The files of /proc that answer whatever state a process's memory and file systems are in.
 *
 * They touch neither, so any process may call these. Only `stat` can block, killably, on a process that is
 * stuck inside execve. False comes with errno.
 */
#pragma once

#include "attach/proc_text.h"

typedef VECTOR(pid_t) id_vector;

struct proc_path {
    char string[64];
};

/* "/proc/PID/name", for use within one expression. */
struct proc_path proc_path(pid_t pid, const char *name_format, ...) PRINTF_LIKE(2);
/* Whether /proc is mounted, and shows our own PID namespace. */
bool proc_is_ours(void);
/* False under gVisor, which has no /proc/PID/syscall. */
bool proc_shows_calls(void);
/* Replaces the content. Files that show a process's memory, such as `maps`, are only for workers to read. */
bool proc_read(struct proc_path path, struct text *content);
/* What the link names, or NULL. */
const char *proc_read_link(struct proc_path path, struct arena *arena);
/* Reads a file that the kernel hands over in one piece, and terminates it. What does not fit is left out. */
bool proc_read_small(int folder, const char *path, char *buffer, size_t size);

/* Sums over the threads of the process. */
bool proc_read_stat(pid_t pid, struct proc_stat *stat);
/* Of a process or of one thread. */
bool proc_read_status(pid_t tid, struct proc_status *status);
/* A number from /proc/sys. */
bool proc_read_setting(const char *path, int *value);
/* Whether a cgroup freezer of either version holds it. */
bool proc_is_frozen(pid_t pid);

/* The address that the thread gave to set_robust_list, or 0. */
uint64_t proc_robust_list(pid_t tid);

/* Oldest first; none if the process has gone. */
id_vector proc_list_threads(pid_t pid, struct arena *arena);
/* The last of that list, without reading the rest; 0 if threads have ended meanwhile. */
pid_t proc_youngest_thread(pid_t pid);
/* These append. Parents come before their children. */
bool proc_list_ids(int folder, const char *path, struct arena *arena, id_vector *ids);
/* Leaves out the kernel's threads, where that is cheap. */
bool proc_list_user_processes(struct arena *arena, id_vector *pids);
void proc_list_children_of_thread(pid_t pid, pid_t tid, struct arena *arena, id_vector *children);
void proc_list_children(pid_t pid, struct arena *arena, id_vector *children);
void proc_list_tree(pid_t pid, struct arena *arena, id_vector *tree);

int64_t proc_ticks_to_time(uint64_t ticks);
