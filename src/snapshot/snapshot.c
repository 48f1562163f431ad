#include "snapshot/snapshot.h"

#include <sys/param.h>

#include "base/text.h"
#include "snapshot/fold/fold.h"

struct snapshot *snapshot_create(void)
{
    static _Atomic uint64_t last_serial;
    struct snapshot *snapshot = memory_allocate(sizeof *snapshot);
    struct map **maps[] = {&snapshot->strings,    &snapshot->name_map,    &snapshot->frame_map,
                           &snapshot->stack_map,  &snapshot->process_map, &snapshot->thread_map,
                           &snapshot->warning_map};
    for (size_t i = 0; i < ARRAY_LENGTH(maps); i++)
        *maps[i] = map_create(&snapshot->arena);
    snapshot->serial = ++last_serial;
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (snapshot)
        arena_deinit(&snapshot->arena);
    free(snapshot);
}

const char *snapshot_text(struct snapshot *snapshot, const char *bytes, size_t length)
{
    return bytes ? map_intern(snapshot->strings, bytes, length) : NULL;
}

const char *snapshot_string(struct snapshot *snapshot, const char *string)
{
    return string ? snapshot_text(snapshot, string, strlen(string)) : NULL;
}

static const char *format_list(struct snapshot *snapshot, const char *format, va_list arguments)
{
    AUTO_TEXT struct text text = {0};
    text_append_format_list(&text, format, arguments);
    return snapshot_string(snapshot, text_string(&text));
}

const char *snapshot_format(struct snapshot *snapshot, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *string = format_list(snapshot, format, arguments);
    va_end(arguments);
    return string;
}

void snapshot_warn(struct snapshot *snapshot, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *warning = format_list(snapshot, format, arguments);
    va_end(arguments);
    void **seen = map_slot(snapshot->warning_map, &warning, sizeof warning);
    if (!*seen)
        VECTOR_PUSH(&snapshot->arena, &snapshot->warnings, warning);
    *seen = snapshot;
}

/* The process map has two keys for each process: with its start time, and with this in its place. */
static const uint64_t LATEST_START = UINT64_MAX;

struct process_key {
    uint64_t host_hash, pid, start_time;
};

static struct process_key process_key(const char *host, pid_t pid, uint64_t start_time)
{
    return (struct process_key){host ? hash_bytes(host, strlen(host), 0) : 0, pid, start_time};
}

static struct process *add_process(struct snapshot *snapshot, const char *host, pid_t pid,
                                   uint64_t start_time)
{
    struct process *process = ARENA_NEW(&snapshot->arena, struct process, 1);
    process->index = snapshot->processes.count;
    process->host = snapshot_string(snapshot, host);
    process->pid = pid;
    process->start_time = start_time;
    process->rank = NO_RANK;
    return *VECTOR_PUSH(&snapshot->arena, &snapshot->processes, process);
}

struct process *snapshot_process(struct snapshot *snapshot, const char *host, pid_t pid, uint64_t start_time)
{
    if (pid == 0)
        return add_process(snapshot, host, pid, start_time);
    struct process_key key = process_key(host, pid, start_time);
    void **exact = map_slot(snapshot->process_map, &key, sizeof key);
    if (*exact)
        return *exact;
    *exact = add_process(snapshot, host, pid, start_time);
    key.start_time = LATEST_START;
    void **latest = map_slot(snapshot->process_map, &key, sizeof key);
    if (!*latest || ((struct process *)*latest)->start_time < start_time)
        *latest = *exact;
    return *exact;
}

struct process *snapshot_find_process(const struct snapshot *snapshot, const char *host, pid_t pid)
{
    struct process_key key = process_key(host, pid, LATEST_START);
    return map_find(snapshot->process_map, &key, sizeof key);
}

struct thread *snapshot_find_thread(const struct snapshot *snapshot, const struct process *process, pid_t tid)
{
    uint32_t key[] = {process->index, tid};
    struct thread *thread = map_find(snapshot->thread_map, key, sizeof key);
    /* The map would take more memory than the twins themselves. */
    for (size_t i = 0;
         !thread && process->twin_count && i < MIN(process->threads.count, MOST_FOLDED_IN_PROCESS); i++) {
        struct thread *each = process->threads.items[i];
        if (thread_is_twin(each) && each->tid == tid)
            return each;
    }
    return thread;
}

struct thread *snapshot_thread(struct snapshot *snapshot, struct process *process, pid_t tid)
{
    uint32_t key[] = {process->index, tid};
    void **slot = tid ? map_slot(snapshot->thread_map, key, sizeof key) : NULL;
    if (slot && *slot)
        return *slot;
    struct thread *thread = ARENA_NEW(&snapshot->arena, struct thread, 1);
    *thread = (struct thread){.process = process, .index = process->threads.count, .tid = tid};
    snapshot->thread_count++;
    if (slot)
        *slot = thread;
    return *VECTOR_PUSH(&snapshot->arena, &process->threads, thread);
}

void snapshot_identify_thread(struct snapshot *snapshot, struct thread *thread, pid_t tid)
{
    uint32_t key[] = {thread->process->index, tid};
    *map_slot(snapshot->thread_map, key, sizeof key) = thread;
    thread->tid = tid;
}

struct thread *snapshot_task(struct snapshot *snapshot, struct process *process, pid_t id,
                             enum thread_kind kind)
{
    uint32_t key[] = {process->index, id};
    void **slot = map_slot(snapshot->thread_map, key, sizeof key);
    if (!*slot) {
        struct thread task = {.process = process, .kind = kind, .index = process->tasks.count, .tid = id};
        *slot =
            *VECTOR_PUSH(&snapshot->arena, &process->tasks, arena_copy(&snapshot->arena, &task, sizeof task));
        snapshot->task_count++;
    }
    return *slot;
}

/* Yields the item of that time in a vector ordered by time, inserting it if need be. */
#define FIND_OR_INSERT(arena, vector, when)                                                                  \
    __extension__({                                                                                          \
        size_t at = (vector)->count;                                                                         \
        while (at > 0 && (vector)->items[at - 1].time >= (when))                                             \
            at--;                                                                                            \
        if (at == (vector)->count || (vector)->items[at].time != (when)) {                                   \
            __typeof__(*(vector)->items) empty = {.time = (when)};                                           \
            VECTOR_PUSH(arena, vector, empty);                                                               \
            memmove(&(vector)->items[at + 1], &(vector)->items[at],                                          \
                    ((vector)->count - 1 - at) * sizeof empty);                                              \
            (vector)->items[at] = empty;                                                                     \
        }                                                                                                    \
        &(vector)->items[at];                                                                                \
    })

struct look *snapshot_look(struct snapshot *snapshot, struct thread *thread, int64_t time)
{
    return FIND_OR_INSERT(&snapshot->arena, &thread->looks, time);
}

struct process_look *snapshot_process_look(struct snapshot *snapshot, struct process *process, int64_t time)
{
    return FIND_OR_INSERT(&snapshot->arena, &process->looks, time);
}

void snapshot_note_departures(struct snapshot *snapshot)
{
    VECTOR_EACH (each, &snapshot->processes) {
        struct process *child = *each;
        const struct process *parent = snapshot_find_process(snapshot, child->host, child->parent_pid);
        if (!parent || parent == child || parent->exited || child->outside || child->model ||
            child->looks.count == 0)
            continue;
        /* Only a parent that was captured together with the child says anything of it. */
        struct process_look last = VECTOR_LAST(&child->looks);
        for (size_t i = 0; i + 1 < parent->looks.count && !child->exited; i++) {
            if (parent->looks.items[i].time != last.time)
                continue;
            last.time = parent->looks.items[i + 1].time;
            *snapshot_process_look(snapshot, child, last.time) = last;
            child->exited = true;
        }
    }
}

const struct look *thread_look(const struct thread *thread)
{
    return &VECTOR_LAST(&thread->looks);
}

const struct stack *thread_stack(const struct thread *thread)
{
    static const struct stack empty = {.index = NO_STACK};
    const struct stack *stack = thread_look(thread)->stack;
    return stack ? stack : &empty;
}

bool thread_is_present(const struct thread *thread)
{
    const struct process *process = thread->process;
    if (thread_is_twin(thread))
        return !process->exited;
    return process->looks.count == 0 || thread_look(thread)->time >= VECTOR_LAST(&process->looks).time;
}

bool thread_is_unwinding(const struct thread *thread)
{
    return thread->exceptions.count && VECTOR_LAST(&thread->exceptions).unwinding;
}

const char *process_variable(const struct process *process, const char *name)
{
    size_t length = strlen(name);
    VECTOR_EACH (entry, &process->environment) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    }
    return NULL;
}
