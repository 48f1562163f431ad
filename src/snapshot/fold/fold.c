#include "snapshot/fold/fold.h"

#include "snapshot/fold/shape.h"
#include "snapshot/look_records.h"

enum {
    /* Reports describe a group of threads by its first members. */
    WHOLE_MEMBERS_OF_CLASS = 64,
};

size_t thread_look_count(const struct thread *thread)
{
    thread = thread->process->model ? thread->process->model : thread;
    return thread->folding ? thread->packed->layout->count : thread->looks.count;
}

const struct stack *thread_stack_at(const struct thread *thread, size_t look)
{
    thread = thread->process->model ? thread->process->model : thread;
    if (!thread->folding)
        return thread->looks.items[look].stack;
    return thread->packed->layout->steps[thread_look_count(thread) - 1 - look].stack;
}

size_t thread_pauses(const struct thread *thread)
{
    size_t pauses = 0;
    VECTOR_EACH (look, &thread->looks)
        pauses += look->paused;
    return thread->folding ? thread->packed->layout->pauses : pauses;
}

static struct thread_class *class_for(struct snapshot *snapshot, const struct look_layout *layout,
                                      enum folding folding, uint64_t behaviour)
{
    uint64_t key[] = {folding,
                      behaviour,
                      (uintptr_t)layout->name,
                      (uintptr_t)layout->python_name,
                      (uintptr_t)layout->start_routine,
                      folding == FOLDED_WHOLE ? (uintptr_t)layout->steps->shape : 0,
                      folding == FOLDED_WHOLE ? (uintptr_t)layout->steps->stack : 0};
    void **slot = map_slot(snapshot->class_map, key, sizeof key);
    if (!*slot) {
        struct thread_class class = {snapshot->classes.count, folding, behaviour};
        *slot = arena_copy(&snapshot->arena, &class, sizeof class);
        VECTOR_PUSH(&snapshot->arena, &snapshot->classes, *slot);
    }
    return *slot;
}

const struct look_layout *snapshot_layout(struct snapshot *snapshot, struct look_layout layout,
                                          enum folding folding, uint64_t behaviour)
{
    if (!snapshot->class_map) {
        snapshot->class_map = map_create(&snapshot->arena);
        snapshot->layout_map = map_create(&snapshot->arena);
    }
    layout.class = class_for(snapshot, &layout, folding, behaviour);
    layout.steps =
        (const void *)map_intern(snapshot->layout_map, layout.steps, layout.count * sizeof *layout.steps);
    return (const void *)map_intern(snapshot->layout_map, &layout, sizeof layout);
}

struct unpacker {
    struct snapshot *snapshot;
    const struct layout_step *step;
    const char *numbers;
    struct shape_coder coder;
    struct look_record record;
    struct text records;
};

#define AUTO_UNPACKER __attribute__((cleanup(unpacker_deinit)))

static void unpacker_deinit(struct unpacker *unpacker)
{
    shape_coder_deinit(&unpacker->coder);
    look_record_deinit(&unpacker->record);
    text_deinit(&unpacker->records);
}

static char *next_fields(char **lines)
{
    char *fields = strchrnul(strsep(lines, "\n"), ' ');
    return fields + (*fields != '\0');
}

/* Gives the next look, going back in time. One that is malformed is left empty. */
static bool unpack(struct unpacker *unpacker, int64_t time, struct look *look)
{
    const struct layout_step *step = unpacker->step++;
    text_truncate(&unpacker->records, 0);
    unpacker->numbers = shape_fill(&unpacker->coder, step->shape, unpacker->numbers, &unpacker->records);
    char *lines = unpacker->records.bytes;
    bool valid = look_record_read(unpacker->snapshot, &unpacker->record, next_fields(&lines));
    while (valid && lines && *lines)
        valid = message_record_read(unpacker->snapshot, &unpacker->record.look, next_fields(&lines));
    *look = valid ? unpacker->record.look : (struct look){0};
    look->time = time;
    look->stack = step->stack;
    return valid;
}

bool look_unpack(struct snapshot *snapshot, struct layout_step step, const char *numbers, struct look *look)
{
    AUTO_UNPACKER struct unpacker unpacker = {snapshot, &step, numbers};
    return unpack(&unpacker, look->time, look);
}

static bool unpack_latest(struct snapshot *snapshot, const struct thread *thread, struct look *look)
{
    const struct look_layout *layout = thread->packed->layout;
    AUTO_UNPACKER struct unpacker unpacker = {snapshot, layout->steps, thread->packed->numbers};
    return unpack(&unpacker, thread->process->looks.items[layout->count - 1].time, look);
}

static bool unpack_all(struct snapshot *snapshot, struct thread *thread, const struct look_layout *layout,
                       const char *numbers, const int64_t *times)
{
    AUTO_UNPACKER struct unpacker unpacker = {snapshot, layout->steps, numbers};
    bool valid = true;
    if (thread->looks.count == 0) {
        thread->looks.items = ARENA_NEW(&snapshot->arena, struct look, layout->count);
        thread->looks.capacity = layout->count;
    }
    for (size_t i = layout->count; i-- > 0;)
        valid &= unpack(&unpacker, times[i], snapshot_look(snapshot, thread, times[i]));
    return valid;
}

static bool unpack_at_process_times(struct snapshot *snapshot, struct thread *thread,
                                    const struct look_layout *layout, const char *numbers)
{
    int64_t times[MOST_PACKED_LOOKS];
    for (size_t i = 0; i < layout->count; i++)
        times[i] = thread->process->looks.items[i].time;
    return unpack_all(snapshot, thread, layout, numbers, times);
}

static struct thread *name_thread(struct thread *thread, const struct look_layout *layout)
{
    thread->name = layout->name;
    thread->python_name = layout->python_name;
    thread->start_routine = layout->start_routine;
    return thread;
}

bool snapshot_add_unfolded(struct snapshot *snapshot, struct process *process, pid_t tid,
                           const struct look_layout *layout, const char *numbers, const int64_t *times)
{
    struct thread *thread = name_thread(snapshot_thread(snapshot, process, tid), layout);
    thread->exceptions.count = thread->locals.count = 0;
    return unpack_all(snapshot, thread, layout, numbers, times);
}

static void make_model(struct snapshot *snapshot, struct thread_class *class, const struct thread *thread)
{
    class->model = thread;
    VECTOR_PUSH(&snapshot->arena, &thread->process->modelled, class);
}

static bool has_digit(const char *name)
{
    return name && strpbrk(name, "0123456789");
}

/* What the shape says, without one member's numbers. */
static struct look *create_shared_look(struct snapshot *snapshot, const struct look *own)
{
    const struct wait_edge *wait = &own->wait;
    struct look look = {
        .time = own->time,
        .state = own->state,
        .held_still = own->held_still,
        .kernel_function = own->kernel_function,
        .stack = own->stack,
        .wait = {.resource = {wait->resource.kind, wait->resource.shared,
                              .name = has_digit(wait->resource.name) ? NULL : wait->resource.name},
                 .rule = wait->rule,
                 .inferred = wait->inferred,
                 .timed = wait->timed,
                 .retried = wait->retried,
                 .call = wait->call},
    };
    struct attributes *attributes = &look.wait.resource.attributes;
    VECTOR_EACH (attribute, &wait->resource.attributes) {
        if (attribute_types[attribute->key] == ATTRIBUTE_IS_FLAG)
            attributes_set_flag(&snapshot->arena, attributes, attribute->key, true);
        else if (attribute->name && !has_digit(attribute->name))
            attributes_set_name(&snapshot->arena, attributes, attribute->key, attribute->name);
    }
    return arena_copy(&snapshot->arena, &look, sizeof look);
}

static bool add_whole_member(struct snapshot *snapshot, struct process *process, pid_t tid,
                             const struct look_layout *layout, const char *numbers)
{
    struct thread_class *class = layout->class;
    if (snapshot_find_thread(snapshot, process, tid))
        return false;
    struct thread *thread = name_thread(snapshot_thread(snapshot, process, tid), layout);
    bool valid = unpack_at_process_times(snapshot, thread, layout, numbers);
    class->whole_members++;
    if (!class->model)
        make_model(snapshot, class, thread);
    if (class->folding == FOLDED_WHOLE && !class->shared_look)
        class->shared_look = create_shared_look(snapshot, thread_look(thread));
    return valid;
}

static struct thread *add_twin(struct snapshot *snapshot, struct process *process, pid_t tid)
{
    struct thread twin = {.process = process, .index = process->threads.count, .tid = tid};
    process->twin_count++;
    snapshot->twin_count++;
    return *VECTOR_PUSH(&snapshot->arena, &process->threads,
                        arena_copy(&snapshot->arena, &twin, sizeof twin));
}

static void pack(struct snapshot *snapshot, struct thread *thread, const struct look_layout *layout,
                 const char *numbers)
{
    size_t size = strlen(numbers) + 1;
    struct packed_looks *packed = arena_allocate(&snapshot->arena, sizeof *packed + size);
    packed->layout = layout;
    packed->earlier_folded = layout->class->latest_folded;
    memcpy(packed->numbers, numbers, size);
    layout->class->latest_folded = name_thread(thread, layout);
    thread->packed = packed;
    thread->folding = layout->class->folding;
}

bool snapshot_add_folded(struct snapshot *snapshot, struct process *process, pid_t tid,
                         const struct look_layout *layout, const char *numbers)
{
    const struct thread_class *class = layout->class;
    bool is_twin = class->folding == FOLDED_WHOLE;
    bool is_small = snapshot->thread_count < THREADS_BEFORE_FOLDING && !snapshot->is_batch;
    if (is_small || class->whole_members < WHOLE_MEMBERS_OF_CLASS || !class->model ||
        process->threads.count >= MOST_FOLDED_IN_PROCESS)
        return add_whole_member(snapshot, process, tid, layout, numbers);
    if (!is_twin && snapshot_find_thread(snapshot, process, tid))
        return false;
    struct thread *thread =
        is_twin ? add_twin(snapshot, process, tid) : snapshot_thread(snapshot, process, tid);
    pack(snapshot, thread, layout, numbers);
    thread->looks.items = is_twin ? class->shared_look : ARENA_NEW(&snapshot->arena, struct look, 1);
    thread->looks.count = thread->looks.capacity = 1;
    return is_twin || unpack_latest(snapshot, thread, thread->looks.items);
}

static void thread_unfold(struct snapshot *snapshot, struct thread *thread)
{
    if (thread_is_twin(thread)) {
        snapshot_identify_thread(snapshot, thread, thread->tid);
        thread->process->twin_count--;
        snapshot->twin_count--;
        snapshot->thread_count++;
    }
    thread->folding = FOLDED_NOT;
    thread->looks.count = 0;
    unpack_at_process_times(snapshot, thread, thread->packed->layout, thread->packed->numbers);
}

static bool has_room(const struct snapshot *snapshot, size_t threads)
{
    return snapshot->thread_count + snapshot->task_count + threads <= SNAPSHOT_THREAD_LIMIT;
}

static void unfold_threads(struct snapshot *snapshot, struct process *process)
{
    for (size_t i = 0; i < process->threads.count && i < MOST_FOLDED_IN_PROCESS; i++) {
        if (process->threads.items[i]->folding)
            thread_unfold(snapshot, process->threads.items[i]);
    }
}

bool process_unfold(struct snapshot *snapshot, struct process *process)
{
    if (!has_room(snapshot, process->twin_count))
        return false;
    unfold_threads(snapshot, process);
    return true;
}

/* Returns the member, or NULL if none was left. */
static const struct thread *unfold_member(struct snapshot *snapshot, struct thread_class *class)
{
    for (struct thread *thread; (thread = class->latest_folded);) {
        class->latest_folded = thread->packed->earlier_folded;
        if (thread->folding) {
            thread_unfold(snapshot, thread);
            return thread;
        }
    }
    return NULL;
}

bool class_unfold(struct snapshot *snapshot, struct thread_class *class)
{
    while (class->latest_folded && has_room(snapshot, 1))
        unfold_member(snapshot, class);
    return !class->latest_folded;
}

/* It keeps its one look, and gives up what it shares with its model. */
static void leave_model(struct process *process)
{
    process->model = NULL;
    process->looks.count = process->looks.capacity = process->groups.count = process->groups.capacity = 0;
}

void process_leave_classes(struct snapshot *snapshot, struct process *process)
{
    if (process->model)
        leave_model(process);
    if (!snapshot->classes.count)
        return;
    unfold_threads(snapshot, process);
    VECTOR_EACH (class, &process->modelled) {
        (*class)->model = unfold_member(snapshot, *class);
        if ((*class)->model)
            make_model(snapshot, *class, (*class)->model);
    }
    process->modelled.count = 0;
}

const struct look *thread_own_look(struct snapshot *scratch, const struct thread *thread)
{
    if (!thread_is_twin(thread))
        return thread_look(thread);
    struct look *look = ARENA_NEW(&scratch->arena, struct look, 1);
    unpack_latest(scratch, thread, look);
    return look;
}
