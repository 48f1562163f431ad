/* Reads one thread from /proc, without stopping it. Looks and the profiler both read threads with this.
 *
 * A thread slept from one moment to a later one if, in this order: its counters are read; its position is
 * read, and is not `running`; later its position is again not `running`; and its counters are unchanged.
 * Counters alone miss a thread that has been woken and still waits for a processor.
 */
#pragma once

#include "attach/live.h"
#include "attach/proc.h"

/* A process's /proc/PID/task. */
struct task_folder {
    int descriptor;
    char prefix[24]; /* "", or its path if it is used without a descriptor */
    bool has_schedstat;
    bool shows_calls; /* without it, a position tells only whether the thread runs */
    int keep_below;   /* files that get a lower descriptor stay open, since reading again is much cheaper */
};

struct probe {
    const struct task_folder *folder;
    pid_t tid;
    char subfolder[16]; /* "TID/" */
    int counter_file, position_file;
};

bool task_folder_open(struct task_folder *folder, pid_t pid);
/* Goes on by path if descriptors are running short, as they do with thousands of processes. */
void task_folder_spare_descriptor(struct task_folder *folder, pid_t pid);
void task_folder_close(struct task_folder *folder);
/* Threads that have not been reaped. One system call. */
size_t task_folder_count(const struct task_folder *folder);
/* Its threads that are not among those known, oldest first. */
id_vector task_folder_list_new(const struct task_folder *folder, const id_vector *known, struct arena *arena);
/* Makes room for the files of that many probes. Once threads share the descriptor table, the kernel takes
 * milliseconds each time it has to grow it. */
void task_folder_reserve(const struct task_folder *folder, size_t count);

void probe_init(struct probe *probe, const struct task_folder *folder, pid_t tid);
/* Closes its files. It can still be used. */
void probe_release(struct probe *probe);

/* These fail if the thread has ended, or may not be read. */
bool probe_counters(struct probe *probe, struct task_counters *counters);
bool probe_position(struct probe *probe, struct task_position *position);
bool probe_stat(const struct probe *probe, struct proc_stat *stat);
/* The bytes that it has read and written. Also fails on a kernel that does not count them. */
bool probe_io(const struct probe *probe, uint64_t *bytes);
/* Its id in its own PID namespace. `nested`: that is not ours. */
pid_t probe_inner_tid(const struct probe *probe, bool nested);
/* The wait channel, or "". */
void probe_kernel_function(const struct probe *probe, char *name, size_t size);

/* Whether it has stayed off the processor since those counters, which a position asleep followed. */
bool probe_has_not_run(struct probe *probe, const struct task_counters *since);
/* Copies a sleeper's stack into the buffer. False if it has run since those counters, so that the copy may
 * not match its position. */
bool probe_copy_stack(struct probe *probe, const struct task_counters *since, const struct target *target,
                      struct task *task, unsigned char *buffer);
/* As probe_has_not_run, and nothing has woken it either. */
bool probe_still_sleeps(struct probe *probe, const struct task_counters *since);

bool task_counters_equal(const struct task_counters *a, const struct task_counters *b);
/* Whether the task is asleep at that position. A pause can replace the call's number, so that is left out. */
bool task_is_at(const struct task *task, const struct task_position *position);
/* Leaves it with only what the position says. */
void task_set_position(struct task *task, const struct task_position *position);
