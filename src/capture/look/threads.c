/* Lists a subject's threads, and reads and unwinds those that sleep. */
#include <pthread.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "capture/look/digest.h"
#include "capture/look/parallel.h"
#include "capture/look/subject.h"

enum {
    LISTING_ATTEMPTS = 3,
    MANY_THREADS = 48,
    THREADS_READ_ANYWAY = 64, /* of each process, when time has run out */
};

static void thread_destroy(struct live_thread *thread)
{
    probe_release(&thread->probe);
    free(thread->machine.frames.items);
    free(thread);
}

void threads_clear(struct look_subject *subject)
{
    VECTOR_EACH (thread, &subject->threads)
        thread_destroy(*thread);
    free(subject->threads.items);
    memset(&subject->threads, 0, sizeof subject->threads);
}

static void forget_stack(struct live_thread *thread)
{
    thread->machine.frames.count = 0;
    thread->machine.complete = thread->machine.wants_registers = false;
    thread->state_digest = thread->vector_digest = thread->caller_digest = 0;
}

void thread_mark_running(struct live_thread *thread)
{
    thread->task.state = 'R';
    thread->task.call = (struct system_call){.number = -1};
    thread->kernel_function[0] = '\0';
}

static bool read_name_and_state(const struct look_subject *subject, struct live_thread *thread)
{
    struct proc_stat stat;
    if (!probe_stat(&thread->probe, &stat) || stat.state == 'X')
        return false;
    if (!thread->task.inner_tid || stat.start_time != thread->start_time) {
        thread->task.inner_tid = probe_inner_tid(&thread->probe, subject->status.nested);
        thread->pause_history = (struct pause_history){0};
        thread->task.thread_pointer = 0;
        thread->of_pauses = (struct task_counters){0};
        thread->start_time = stat.start_time;
    }
    thread->task.state = stat.state;
    thread->kernel_time = proc_ticks_to_time(stat.cpu_ticks - stat.user_ticks);
    memcpy(thread->task.name, stat.name, sizeof stat.name);
    return true;
}

static bool sleeps_on_futex(const struct task *task)
{
    return task->state == 'S' && task->call.active && task->call.number == SYS_futex;
}

/* A first look is often the only one, and then nothing compares the counts of a large pool of sleepers. */
static void read_io(const struct look_subject *subject, struct live_thread *thread)
{
    bool put_off =
        subject->look_count == 0 && subject->threads.count > MANY_THREADS && sleeps_on_futex(&thread->task);
    if (subject->counts_io && !put_off)
        thread->knows_io |= probe_io(&thread->probe, &thread->io_bytes);
}

/* The wait channel of a plain futex wait adds nothing, and most threads of a large process are in one. */
static void read_kernel_function(const struct look_subject *subject, struct live_thread *thread)
{
    thread->kernel_function[0] = '\0';
    if (!sleeps_on_futex(&thread->task) || subject->frozen)
        probe_kernel_function(&thread->probe, thread->kernel_function, sizeof thread->kernel_function);
}

/* Reads only /proc. */
static enum thread_phase observe(const struct look_subject *subject, struct live_thread *thread)
{
    struct task_counters before = thread->counters;
    struct task_position position = {0};
    if (!probe_counters(&thread->probe, &thread->counters))
        return THREAD_GONE;
    bool readable = !subject->refusal && probe_position(&thread->probe, &position);
    if (readable && !position.running && thread->phase == THREAD_ASLEEP &&
        task_counters_equal(&before, &thread->counters)) {
        if (!thread->knows_io)
            read_io(subject, thread);
        return THREAD_ASLEEP;
    }
    forget_stack(thread);
    task_set_position(&thread->task, &position);
    if (!read_name_and_state(subject, thread))
        return THREAD_GONE;
    read_io(subject, thread);
    if (readable && (position.running || thread->task.state == 'R')) {
        task_set_position(&thread->task, &(struct task_position){0});
        thread_mark_running(thread);
        return THREAD_MOVING;
    }
    read_kernel_function(subject, thread);
    return readable && thread->task.state != 'Z' ? THREAD_SEEN : THREAD_OPAQUE;
}

static void keep_frames(struct live_thread *thread, const struct machine_stack *unwound)
{
    size_t size = unwound->frames.count * sizeof *unwound->frames.items;
    struct machine_frame *frames = memory_resize(thread->machine.frames.items, MAX(size, 1));
    thread->machine = *unwound;
    thread->machine.frames.items = size ? memcpy(frames, unwound->frames.items, size) : frames;
    thread->machine.frames.capacity = unwound->frames.count;
}

static void walk_stack(struct look_subject *subject, struct live_thread *thread)
{
    AUTO_ARENA struct arena arena = {0};
    struct machine_stack unwound = {0};
    struct task *task = &thread->task;
    /* The kernel's own threads in a process, such as io_uring's, have no user stack. */
    if (task->registers.value[REGISTER_PC] || task->registers.value[REGISTER_STACK_POINTER])
        unwind_task(subject->space, task, &arena, &unwound);
    keep_frames(thread, &unwound);
}

static void digest_stack(const struct look_subject *subject, struct live_thread *thread,
                         enum thread_phase phase, const struct round *round)
{
    struct task *task = &thread->task;
    thread->phase = phase;
    thread->state_digest = digest_state(&subject->live.target, task, &thread->machine);
    thread->caller_digest = digest_caller(&subject->live.target, task, &thread->machine);
    if (phase == THREAD_SAMPLED)
        task->stack.bytes = arena_copy(round->scratch, task->stack.bytes, task->stack.size);
    else
        task->stack = (struct stack_copy){0};
}

void thread_unwind(struct look_subject *subject, struct live_thread *thread, enum thread_phase phase,
                   const struct round *round)
{
    walk_stack(subject, thread);
    digest_stack(subject, thread, phase, round);
}

/* False if it has run since it was observed, so that the copy may not match the position. */
static bool copy_stack(const struct look_subject *subject, struct live_thread *thread, unsigned char *buffer)
{
    return probe_copy_stack(&thread->probe, &thread->counters, &subject->live.target, &thread->task, buffer);
}

/* Returns `copied`. The digests are then still to be taken. */
static bool walk_sleeper(struct look_subject *subject, struct live_thread *thread, bool copied,
                         const struct round *round)
{
    if (subject_may_be_paused(subject, round))
        pause_history_note_sleep(&thread->pause_history, &subject->live.target, &thread->task,
                                 thread->kernel_function);
    if (copied) {
        walk_stack(subject, thread);
        return true;
    }
    task_set_position(&thread->task, &(struct task_position){0});
    thread_mark_running(thread);
    thread->phase = THREAD_MOVING;
    return false;
}

bool thread_catch_asleep(struct look_subject *subject, struct live_thread *thread, const struct round *round)
{
    subject->knows_children = false;
    thread->phase = observe(subject, thread);
    if (thread->phase != THREAD_SEEN)
        return thread->phase != THREAD_MOVING;
    if (!walk_sleeper(subject, thread, copy_stack(subject, thread, round->stack_buffer), round))
        return false;
    digest_stack(subject, thread, THREAD_ASLEEP, round);
    return true;
}

void threads_drop_gone(struct look_subject *subject)
{
    size_t kept = 0;
    VECTOR_EACH (thread, &subject->threads) {
        if ((*thread)->phase == THREAD_GONE)
            thread_destroy(*thread);
        else
            subject->threads.items[kept++] = *thread;
    }
    subject->threads.count = kept;
}

static void add_new_threads(struct look_subject *subject)
{
    AUTO_ARENA struct arena arena = {0};
    id_vector known = {0};
    VECTOR_EACH (thread, &subject->threads)
        VECTOR_PUSH(&arena, &known, (*thread)->task.tid);
    id_vector tids = task_folder_list_new(&subject->folder, &known, &arena);
    VECTOR_EACH (tid, &tids) {
        struct live_thread *thread = memory_allocate(sizeof *thread);
        thread->task.tid = *tid;
        probe_init(&thread->probe, &subject->folder, *tid);
        VECTOR_PUSH(NULL, &subject->threads, thread);
    }
}

static void list_step(void *subject, size_t index)
{
    (void)index;
    add_new_threads(subject);
}

struct parallel_work *threads_begin_listing(struct look_subject *subject)
{
    task_folder_reserve(&subject->folder, subject->stat.thread_count);
    return parallel_offer(subject->stat.thread_count, list_step, subject);
}

struct thread_range {
    struct look_subject *subject;
    const struct round *round;
    struct live_thread **threads;
};

static void observe_step(void *context, size_t index)
{
    const struct thread_range *range = context;
    struct live_thread *thread = range->threads[index];
    thread->paused = false;
    if (index >= THREADS_READ_ANYWAY && round_is_late(range->round)) {
        range->subject->threads_skipped = true;
        thread->phase = THREAD_GONE;
    } else {
        thread->phase = observe(range->subject, thread);
    }
}

static void observe_from(struct look_subject *subject, const struct round *round, size_t first)
{
    size_t count = subject->threads.count - first;
    if (count == 0)
        return;
    task_folder_reserve(&subject->folder, count);
    parallel_for(count, observe_step, &(struct thread_range){subject, round, subject->threads.items + first});
    threads_drop_gone(subject);
}

/* A proof needs every thread, so this lists them again if one started while the others were read. */
static void observe_all(struct look_subject *subject, const struct round *round)
{
    subject->threads_skipped = false;
    observe_from(subject, round, 0);
    for (int attempt = 0; attempt < LISTING_ATTEMPTS && !subject->threads_skipped &&
                          task_folder_count(&subject->folder) != subject->threads.count;
         attempt++) {
        size_t known = subject->threads.count;
        add_new_threads(subject);
        observe_from(subject, round, known);
    }
}

struct stack_reading {
    struct look_subject *subject;
    const struct round *round;
    pthread_mutex_t lock; /* over the address space, and over the trail, which names one file at a time */
};

static bool has_stack_in_file(const struct target *target, const struct task *task)
{
    const struct mapping *mapping = target_mapping_at(target, task->registers.value[REGISTER_STACK_POINTER]);
    return mapping && mapping->inode;
}

static void read_stack_step(void *context, size_t index)
{
    struct stack_reading *reading = context;
    struct look_subject *subject = reading->subject;
    struct live_thread *thread = subject->threads.items[index];
    if (thread->phase != THREAD_SEEN)
        return;
    if (round_is_late(reading->round)) {
        subject->hurried = true;
        return;
    }
    unsigned char buffer[STACK_COPY_LIMIT];
    bool in_file = has_stack_in_file(&subject->live.target, &thread->task);
    bool copied = !in_file && copy_stack(subject, thread, buffer);
    pthread_mutex_lock(&reading->lock);
    bool walked =
        walk_sleeper(subject, thread, in_file ? copy_stack(subject, thread, buffer) : copied, reading->round);
    bool needs_lock = digest_reads_target(&subject->live.target, &thread->task);
    if (!walked)
        thread_catch_asleep(subject, thread, reading->round);
    else if (needs_lock)
        digest_stack(subject, thread, THREAD_ASLEEP, reading->round);
    pthread_mutex_unlock(&reading->lock);
    if (walked && !needs_lock)
        digest_stack(subject, thread, THREAD_ASLEEP, reading->round);
}

static bool all_sleep(const struct look_subject *subject)
{
    VECTOR_EACH (thread, &subject->threads)
        if ((*thread)->phase != THREAD_SEEN && (*thread)->phase != THREAD_ASLEEP)
            return false;
    return !subject->threads_skipped;
}

/* Much of unwinding is for one processor at a time, so the children are listed meanwhile. */
static void read_sleepers_stacks(struct look_subject *subject, const struct round *round)
{
    AUTO_ARENA struct arena arena = {0};
    id_vector children = {0};
    bool lists = round->wants_children && subject->threads.count > MANY_THREADS && all_sleep(subject);
    subject->knows_children = lists;
    struct stack_reading reading = {subject, round, PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    struct parallel_work *work = parallel_begin(subject->threads.count, read_stack_step, &reading);
    if (lists)
        proc_list_children(subject->pid, &arena, &children);
    parallel_finish(work);
    subject->children = (id_vector){0};
    VECTOR_EACH (child, &children)
        VECTOR_PUSH(round->scratch, &subject->children, *child);
}

void threads_read(struct look_subject *subject, const struct round *round)
{
    round_step(round, subject->pid, DEPTH_NOTHING, "reading the threads");
    observe_all(subject, round);
    if (subject->depth < DEPTH_MEMORY)
        return;
    round_step(round, subject->pid, DEPTH_CALLS, "reading the stacks");
    read_sleepers_stacks(subject, round);
}
