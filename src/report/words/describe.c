#include "report/words/describe.h"

#include <inttypes.h>

#include "analyze/roles.h"
#include "base/clock.h"
#include "base/signal_names.h"
#include "base/text.h"
#include "report/words/openmp.h"
#include "report/words/operands.h"
#include "report/words/values.h"
#include "rules/wait_words.h"
#include "snapshot/fold/fold.h"

static const char *finish(struct arena *arena, const struct text *text)
{
    return arena_copy_string(arena, text_string(text));
}

/* Threads inherit the process's name, so that name tells nothing. */
static const char *own_name(const struct thread *thread)
{
    if (thread->python_name)
        return thread->python_name;
    return string_equals(thread->name, thread->process->command) ? NULL : thread->name;
}

/* Every thread of a C++ or Rust program starts in the same function of its runtime. */
static bool has_telling_start(const struct thread *thread)
{
    return thread->start_routine && !string_starts_with(thread->start_routine, "std::");
}

const char *describe_kind(const struct thread *thread)
{
    static const char *const nouns[] = {
        [THREAD_OF_SYSTEM] = "thread", [THREAD_TASK] = "task", [THREAD_WORK_ITEM] = "work item"};
    return nouns[thread->kind];
}

static void append_thread(struct text *out, const struct thread *thread, bool with_command)
{
    if (thread_is_task(thread)) {
        text_append(out, describe_kind(thread));
        if (own_name(thread))
            text_append_format(out, " \"%s\"", own_name(thread));
        if (with_command)
            text_append_format(out, " of %d", thread->process->pid);
        return;
    }
    if (thread->tid)
        text_append_format(out, "%d", thread->tid);
    else
        text_append_format(out, "stack %u", thread->index + 1);
    if (thread->debugger_number)
        text_append_format(out, " (thread %d)", thread->debugger_number);
    if (with_command && thread->process->command)
        text_append_format(out, " %s", thread->process->command);
    if (own_name(thread))
        text_append_format(out, " \"%s\"", own_name(thread));
    else if (thread->tid && thread->tid == thread->process->pid && !with_command)
        text_append(out, " main");
    else if (has_telling_start(thread))
        text_append_format(out, " [%s]", thread->start_routine);
}

const char *describe_pasted_process(struct arena *arena, const struct process *process)
{
    pid_t id = process->pid;
    /* Ids rise with time, so the lowest is usually the main thread's, which is the pid. */
    for (size_t i = 0; !process->pid && i < process->threads.count; i++) {
        pid_t tid = process->threads.items[i]->tid;
        id = tid && (!id || tid < id) ? tid : id;
    }
    return id ? arena_format(arena, "%d", id) : arena_format(arena, "#%u", process->index + 1);
}

const char *describe_thread(struct arena *arena, const struct diagnosis *diagnosis,
                            const struct thread *thread)
{
    AUTO_TEXT struct text out = {0};
    const struct process *process = thread->process;
    bool ranked = diagnosis_of_process(diagnosis, process)->ranked;
    ranked &= process->rank != NO_RANK;
    if (ranked)
        text_append_format(&out, "rank %d: ", process->rank);
    else if (diagnosis->several_processes && process->source == SOURCE_TEXT && !thread->tid)
        text_append_format(&out, "process %s: ", describe_pasted_process(arena, process));
    append_thread(&out, thread, !ranked && diagnosis->several_processes);
    return finish(arena, &out);
}

const char *describe_process(struct arena *arena, const struct process *process)
{
    const char *command = process->command ? process->command : "";
    if (!process->pid)
        return *command ? command : "the process";
    return arena_format(arena, "pid %d%s%s", process->pid, *command ? " " : "", command);
}

static const char *describe_awaited_end(struct arena *arena, const struct diagnosis *diagnosis,
                                        const struct thread *thread)
{
    const struct thread *waker = graph_first_waker(diagnosis, thread);
    if (waker && thread_is_task(waker) && actor_leads(graph_thread(diagnosis, thread))->count > 1)
        return arena_format(arena, "%zu tasks", actor_leads(graph_thread(diagnosis, thread))->count);
    if (!waker || actor_leads(graph_thread(diagnosis, thread))->count != 1)
        return NULL;
    if (thread_look(thread)->wait.resource.kind == WAIT_CHILD)
        return arena_format(arena, "its child, %s", describe_process(arena, waker->process));
    AUTO_TEXT struct text joined = {0};
    append_thread(&joined, waker, false);
    return arena_format(arena, "%s to end", text_string(&joined));
}

/* A variable's name speaks for itself; a path or an address of a socket needs its noun. */
static bool names_itself(const struct wait_edge *wait)
{
    return wait_kind_has(wait->resource.kind, TRAIT_IN_MEMORY) || wait->resource.kind == WAIT_UNKNOWN;
}

static bool object_is_a_remark(const struct wait_edge *wait)
{
    return wait->resource.name && !names_itself(wait) && wait->resource.kind != WAIT_FILE_LOCK &&
           wait->resource.kind != WAIT_CHILD;
}

/* A process has one GIL and one loader's lock, so an address would add nothing. */
static bool has_many(enum wait_kind kind)
{
    return kind != WAIT_GIL && kind != WAIT_LOADER_LOCK && kind != WAIT_MALLOC_LOCK &&
           kind != WAIT_STATIC_INIT && kind != WAIT_EVENT && kind != WAIT_UNKNOWN;
}

static bool is_openmp(const struct wait_edge *wait)
{
    return attributes_have(&wait->resource.attributes, ATTRIBUTE_OPENMP);
}

const char *describe_object(struct arena *arena, const struct diagnosis *diagnosis,
                            const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    const char *noun = wait_kind_noun(wait->resource.kind), *end;
    if (is_openmp(wait))
        return describe_openmp_object(arena, &wait->resource);
    if ((wait->resource.kind == WAIT_JOIN || wait->resource.kind == WAIT_CHILD) &&
        (end = describe_awaited_end(arena, diagnosis, thread)))
        return end;
    if (wait->resource.kind == WAIT_FILE_LOCK && wait->resource.name)
        return arena_format(arena, "the lock on %s", wait->resource.name);
    if (wait->resource.name && wait->resource.kind != WAIT_GIL)
        return names_itself(wait) ? wait->resource.name
                                  : arena_format(arena, "%s (%s)", noun, wait->resource.name);
    if (wait->resource.kind == WAIT_QUEUE && wait->rule == WAKERS_ALL && wait->wakers.count == 1)
        return arena_format(arena, "the next item from %d",
                            wait->wakers.items[0].tid ? wait->wakers.items[0].tid
                                                      : wait->wakers.items[0].pid);
    if (wait->resource.address && names_itself(wait) && has_many(wait->resource.kind) &&
        wait->resource.kind != WAIT_JOIN)
        return arena_format(arena, "%s at 0x%" PRIx64, noun, wait->resource.address);
    return noun;
}

static void add_remark(struct text *remarks, const char *remark)
{
    text_append(remarks, remarks->length ? ", " : " (");
    text_append(remarks, remark);
}

/* What to say of a wait besides its object. The closing bracket is left to the caller. */
static void add_remarks(struct arena *arena, struct text *remarks, const struct wait_edge *wait)
{
    bool read_write = wait->resource.kind == WAIT_READ_LOCK || wait->resource.kind == WAIT_WRITE_LOCK;
    bool plain = read_write || wait->resource.kind == WAIT_MUTEX || wait->resource.kind == WAIT_GIL ||
                 wait->resource.kind == WAIT_PYTHON_LOCK || wait->resource.kind == WAIT_JOIN;
    if (read_write)
        add_remark(remarks, wait->resource.kind == WAIT_READ_LOCK ? "to read" : "to write");
    const char *remark = wait_remark(arena, wait);
    const char *variable = attributes_name(&wait->resource.attributes, ATTRIBUTE_VARIABLE);
    if (remark)
        add_remark(remarks, variable ? arena_format(arena, "%s of %s", remark, variable) : remark);
    else if (wait->resource.name && names_itself(wait) && !plain)
        add_remark(remarks, wait_kind_noun(wait->resource.kind));
    const char *connection = describe_connection(arena, wait);
    if (connection)
        add_remark(remarks, connection);
    if (wait_gives_up(wait) && wait->timeout)
        add_remark(remarks, arena_format(arena, "timeout %s", duration_format(wait->timeout).string));
    else if (wait_gives_up(wait))
        add_remark(remarks, "with a timeout");
    if (attributes_have(&wait->resource.attributes, ATTRIBUTE_BLOCKS_LOOP))
        add_remark(remarks, "blocking the event loop");
    if (attributes_have(&wait->resource.attributes, ATTRIBUTE_SPINNING))
        add_remark(remarks, "spinning");
    if (wait->inferred)
        add_remark(remarks, wait_kind_has(wait->resource.kind, TRAIT_LOCK) ? "holder inferred" : "inferred");
}

/* A poll of one connection is how a client reads with a timeout. */
static const char *noun_of(const struct wait_edge *wait)
{
    bool is_request = wait->resource.kind == WAIT_POLL &&
                      attributes_have(&wait->resource.attributes, ATTRIBUTE_AWAITS_REPLY);
    return is_request ? "a server" : wait_kind_noun(wait->resource.kind);
}

static const char *describe_object_with_remarks(struct arena *arena, const struct diagnosis *diagnosis,
                                                const struct thread *thread)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    AUTO_TEXT struct text remarks = {0};
    if (attributes_have(&wait->resource.attributes, ATTRIBUTE_JOINING))
        return arena_format(arena, "the job to form (%s%s%s)", wait->resource.name ? wait->resource.name : "",
                            wait->resource.name ? ": " : "", wait_remark(arena, wait));
    bool bracketed = object_is_a_remark(wait);
    if (bracketed)
        add_remark(&remarks, wait->resource.name);
    add_remarks(arena, &remarks, wait);
    return arena_format(arena, "%s%s%s",
                        bracketed ? noun_of(wait) : describe_object(arena, diagnosis, thread),
                        text_string(&remarks), remarks.length ? ")" : "");
}

/* The function that the program called says what a wait is for, unless the wait says so itself: a mutex needs
 * no pthread_mutex_lock, nor a Python queue its get. */
static const char *describe_entry_call(struct arena *arena, const struct diagnosis *diagnosis,
                                       const struct thread *thread)
{
    const struct resource *resource = &thread_look(thread)->wait.resource;
    const struct stack *stack = thread_stack(thread);
    size_t entry = stack_entry_call(diagnosis, stack);
    if (entry == NO_FRAME || is_openmp(&thread_look(thread)->wait))
        return NULL;
    const struct frame *frame = stack->frames[entry];
    bool says_little = resource->kind == WAIT_UNKNOWN || resource->kind == WAIT_NONE ||
                       (resource->kind == WAIT_FUTEX && !resource->name);
    if (!says_little && frame_has_role(diagnosis, frame, ROLE_PLUMBING))
        return NULL;
    const char *call = describe_call(arena, diagnosis, frame);
    const char *operation = attributes_name(&resource->attributes, ATTRIBUTE_OPERATION);
    bool repeats_operation = operation && (strstr(operation, call) || string_ends_with(call, "__"));
    return repeats_operation ? NULL : call;
}

static const char *describe_running(struct arena *arena, const struct diagnosis *diagnosis,
                                    const struct thread *thread, const char *call)
{
    if (thread_look(thread)->state != 'R')
        return call ? arena_format(arena, "is in %s", call) : NULL;
    bool polls =
        stack_has_role(diagnosis, thread_stack(thread), ROLE_KNOWN_WAIT) && !thread_moves(diagnosis, thread);
    return call ? arena_format(arena, "%s inside %s", polls ? "polls" : "runs", call) : "runs";
}

/* Of a sleep, a poll of a rank or a GPU, or a bare futex, the call says as much. */
static const char *describe_apparent_wait(struct arena *arena, const struct diagnosis *diagnosis,
                                          const struct thread *thread, const char *call)
{
    enum wait_kind kind = diagnosis_of_thread(diagnosis, thread)->apparent_wait;
    bool adds_nothing = kind == WAIT_UNKNOWN || kind == WAIT_SLEEP || kind == WAIT_FUTEX ||
                        kind == WAIT_MESSAGE || kind == WAIT_DEVICE ||
                        stack_has_role(diagnosis, thread_stack(thread), ROLE_RANK_WAIT);
    const struct stack *stack = thread_stack(thread);
    bool yields = kind == WAIT_SLEEP && frame_has_role(diagnosis, stack->frames[0], ROLE_YIELD);
    /* A builtin such as Lock.acquire or time.sleep has no frame, but py-spy says that the thread is idle. */
    if (!call && kind == WAIT_UNKNOWN && thread->process->source == SOURCE_TEXT &&
        thread_look(thread)->state == 'S' && stack->depth && stack->frames[0]->language == LANGUAGE_PYTHON &&
        !stack_has_role(diagnosis, stack, ROLE_RANK_WAIT))
        return "is blocked in a native call";
    if (adds_nothing)
        return call ? arena_format(arena, "%s in %s", yields ? "spins" : "is", call) : NULL;
    const char *name = wait_kind_has(kind, TRAIT_LOCK) ? thread_look(thread)->wait.resource.name : NULL;
    if (call && frame_has_role(diagnosis, stack->frames[stack_entry_call(diagnosis, stack)], ROLE_PLUMBING))
        call = NULL;
    return arena_format(arena, "waits%s%s for %s", call ? " in " : "", call ? call : "",
                        name && kind != WAIT_GIL ? name : wait_kind_noun(kind));
}

static const char *describe_blocking(struct arena *arena, const struct diagnosis *diagnosis,
                                     const struct thread *thread, const char *call)
{
    const struct wait_edge *wait = &thread_look(thread)->wait;
    enum wait_kind kind = wait->resource.kind;
    const char *inside = call ? arena_format(arena, " in %s", call) : "";
    if (attributes_have(&wait->resource.attributes, ATTRIBUTE_POLLED_UNTIL) && wait->resource.name)
        return arena_format(arena, "polls until %s %s", wait->resource.name,
                            attributes_name(&wait->resource.attributes, ATTRIBUTE_POLLED_UNTIL));
    if (kind == WAIT_SLEEP)
        return wait->timeout
                   ? arena_format(arena, "sleeps%s for %s", inside, duration_format(wait->timeout).string)
                   : arena_format(arena, "sleeps%s", inside);
    if (kind == WAIT_UNKNOWN || (kind == WAIT_SYSTEM_CALL && wait->call && !wait->resource.name)) {
        if (wait->call)
            return arena_format(arena, "waits in %s", call ? call : wait->call);
        return describe_apparent_wait(arena, diagnosis, thread, call);
    }
    return arena_format(arena, kind == WAIT_SPINLOCK ? "spins%s on %s" : "waits%s for %s", inside,
                        describe_object_with_remarks(arena, diagnosis, thread));
}

/* Whether a rank polls or sleeps inside its call, and on what, is the library's business. */
static const char *describe_rank_call(struct arena *arena, const struct diagnosis *diagnosis,
                                      const struct thread *thread)
{
    const struct rank *rank = diagnosis_of_process(diagnosis, thread->process)->rank;
    const char *operation = describe_operation(arena, &thread_look(thread)->wait);
    if (operation)
        return arena_format(arena, "waits in %s", operation);
    bool in_call = rank && rank->thread == thread && rank->call.name &&
                   actor_waits_for_ranks(graph_thread(diagnosis, thread));
    return in_call ? arena_format(arena, "waits in %s", rank->call.name) : NULL;
}

const char *describe_wait(struct arena *arena, const struct diagnosis *diagnosis, const struct thread *thread)
{
    const struct look *look = thread_look(thread);
    enum wait_kind kind = look->wait.resource.kind;
    if (look->state == 'Z')
        return thread_is_task(thread) ? "has failed" : "has ended";
    if (kind == WAIT_TURN && thread->kind == THREAD_WORK_ITEM)
        return "is queued for a free worker";
    if (kind == WAIT_TURN)
        return look->state == 'R' ? "has the event loop" : "waits for the event loop";
    /* A stopped thread's last wait is stale. */
    if (look->state == 'T')
        return "is stopped";
    const char *rank_call = describe_rank_call(arena, diagnosis, thread);
    if (rank_call)
        return rank_call;
    const char *call = describe_entry_call(arena, diagnosis, thread);
    return kind == WAIT_NONE ? describe_running(arena, diagnosis, thread, call)
                             : describe_blocking(arena, diagnosis, thread, call);
}

static bool waits_for(const struct thread *thread, const struct resource *resource)
{
    struct snapshot *scratch = thread_is_twin(thread) ? snapshot_create() : NULL;
    const struct resource *own = &thread_own_look(scratch, thread)->wait.resource;
    bool same = string_equals(own->name, resource->name) && (own->name || own->address == resource->address);
    snapshot_destroy(scratch);
    return same;
}

/* Unpacking takes time, so one twin answers for its process. Their models show whether siblings differ. */
static bool all_wait_for(const thread_vector *threads, const struct resource *resource)
{
    VECTOR_EACH (thread, threads) {
        bool is_answered_for = thread > threads->items && thread_is_twin(*thread) &&
                               thread_is_twin(thread[-1]) && thread[-1]->process == (*thread)->process;
        if (!is_answered_for && !waits_for(*thread, resource))
            return false;
    }
    return true;
}

const char *describe_group_wait(struct arena *arena, const struct diagnosis *diagnosis,
                                const struct thread_group *group)
{
    const struct thread *first = group->threads.items[0];
    const struct resource *resource = &thread_look(first)->wait.resource;
    const char *wait = describe_wait(arena, diagnosis, first);
    if (!wait || (resource->kind == WAIT_NONE && !describe_entry_call(arena, diagnosis, first)))
        return NULL;
    if (describe_rank_call(arena, diagnosis, first) || all_wait_for(&group->threads, resource))
        return wait;
    enum wait_kind kind =
        resource->kind ? resource->kind : diagnosis_of_thread(diagnosis, first)->apparent_wait;
    const char *call = describe_entry_call(arena, diagnosis, first);
    return arena_format(arena, "waits%s%s for %s", call ? " in " : "", call ? call : "",
                        thread_is_task(first) && resource->kind == WAIT_JOIN ? "other tasks"
                                                                             : wait_kind_noun(kind));
}

const char *describe_signal(struct arena *arena, int signal)
{
    const char *name = signal_name_of(signal);
    return name ? name : arena_format(arena, "signal %d", signal);
}
