#include "runtime/python/interpreter/interleave.h"

#include "base/text.h"

static const char *const system_libraries[] = {
    "libc.so*", "libc-*", "libpthread*", "libm.so*", "libm-*", "ld-*", "*vdso*",
};

/* One machine frame: the functions inlined into it, and then its own. */
struct native {
    const struct frame *const *frames;
    size_t count;
    uint64_t pc, start, end; /* of its part of the stack; the end is unknown for the outermost */
    bool in_interpreter, is_loop;
};

typedef VECTOR(struct native) native_vector;

struct alignment {
    bool fits;
    ptrdiff_t first_activation; /* that of the innermost loop: negative if the thread has left some since */
};

static const struct frame *native_function(const struct native *native)
{
    return native->frames[native->count - 1];
}

static native_vector natives_describe(const struct python_scene *scene, const struct machine_stack *machine)
{
    native_vector natives = {0};
    VECTOR_EACH (frame, &machine->frames) {
        struct native native = {.pc = frame->pc, .start = frame->stack_pointer, .end = frame->stack_pointer};
        native.count = unwind_describe(scene->view->space, scene->view->snapshot, frame, &native.frames);
        native.in_interpreter = string_equals(native_function(&native)->module, scene->interpreter->module);
        native.is_loop = string_starts_with(native_function(&native)->function, "_PyEval_EvalFrameDefault");
        if (natives.count)
            VECTOR_LAST(&natives).end = frame->stack_pointer;
        VECTOR_PUSH(scene->view->scratch, &natives, native);
    }
    return natives;
}

static size_t natives_count_loops(const native_vector *natives)
{
    size_t count = 0;
    VECTOR_EACH (native, natives)
        count += native->is_loop;
    return count;
}

static bool native_is_nameless(const struct native *native)
{
    return native->in_interpreter && !native_function(native)->function;
}

/* A stripped interpreter has no name for the cold part of its loop. An activation's anchor gives it away. */
static void loops_find_by_anchor(native_vector *natives, const object_vector *anchors)
{
    VECTOR_EACH (native, natives) {
        if (!native_is_nameless(native))
            continue;
        VECTOR_EACH (anchor, anchors)
            native->is_loop |= *anchor >= native->start && *anchor < native->end;
    }
}

/* Before 3.11 there are no anchors, but both parts of the loop have frames of one size. */
static void loops_find_by_size(native_vector *natives)
{
    uint64_t size = 0;
    VECTOR_EACH (native, natives)
        if (native->is_loop && native->end > native->start)
            size = native->end - native->start;
    VECTOR_EACH (native, natives)
        native->is_loop |= size && native_is_nameless(native) && native->end - native->start == size;
}

/* Whether each activation lies in its loop, counting from the innermost. */
static bool loops_hold_anchors(const native_vector *natives, const object_vector *anchors)
{
    size_t next = 0;
    VECTOR_EACH (native, natives) {
        uint64_t anchor = native->is_loop && next < anchors->count ? anchors->items[next++] : 0;
        if (anchor && (anchor < native->start || (native->end > native->start && anchor >= native->end)))
            return false;
    }
    return true;
}

static bool thread_may_have_moved(const struct python_thread *thread)
{
    const struct look *look = thread->view->look;
    return look->state == 'R' || look->wait.resource.kind == WAIT_GIL ||
           look->wait.resource.kind == WAIT_SLEEP;
}

static struct alignment loops_align(native_vector *natives, const struct python_thread *thread)
{
    const object_vector *anchors = &thread->stack.activations;
    if (anchors->count && anchors->items[0])
        loops_find_by_anchor(natives, anchors);
    else if (natives_count_loops(natives) < anchors->count)
        loops_find_by_size(natives);
    size_t loops = natives_count_loops(natives);
    bool complete = thread->view->machine.complete;
    /* A thread that runs on between the two reads changes only the inner end of its stack. */
    if (complete && loops && thread_may_have_moved(thread))
        return (struct alignment){true, (ptrdiff_t)anchors->count - (ptrdiff_t)loops};
    /* A sleeper has loops to spare when it is in a greenlet, whose frames do not lead to its parent's. */
    return (struct alignment){(loops >= anchors->count || !complete) && loops_hold_anchors(natives, anchors)};
}

static bool native_is_foreign(const struct python_scene *scene, const struct native *native)
{
    if (native->in_interpreter)
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(system_libraries); i++)
        if (string_matches_glob(native_function(native)->module, system_libraries[i]))
            return false;
    const struct mapping *mapping = target_mapping_at(scene->view->target, native->pc);
    return !mapping || !string_matches_glob(mapping->path, "*/lib-dynload/*");
}

static bool natives_stay_in_interpreter(const struct python_scene *scene, const native_vector *natives)
{
    for (size_t i = 0; i < natives->count && !natives->items[i].is_loop; i++)
        if (native_is_foreign(scene, &natives->items[i]))
            return false;
    return true;
}

/* Appends the frames from `*next` on that belong to activations up to that one. */
static void python_frames_append(const struct python_scene *scene, const struct python_stack *stack,
                                 size_t *next, size_t activation, frame_vector *frames)
{
    for (; *next < stack->frames.count && stack->frames.items[*next].activation <= activation; ++*next) {
        const struct python_frame *source = &stack->frames.items[*next];
        VECTOR_PUSH(scene->view->scratch, frames, scene_frame(scene, source->code, source->offset));
    }
}

static frame_vector stacks_merge(const struct python_scene *scene, const struct python_stack *stack,
                                 const native_vector *natives, struct alignment alignment)
{
    frame_vector frames = {0};
    size_t next = 0;
    ptrdiff_t activation = alignment.first_activation;
    if (!alignment.fits)
        python_frames_append(scene, stack, &next, SIZE_MAX, &frames);
    VECTOR_EACH (native, natives) {
        bool replaced = alignment.fits && native->is_loop && activation >= 0 &&
                        (size_t)activation < stack->activations.count;
        for (size_t i = 0; i < native->count - replaced; i++)
            VECTOR_PUSH(scene->view->scratch, &frames, native->frames[i]);
        if (replaced)
            python_frames_append(scene, stack, &next, (size_t)activation, &frames);
        activation += native->is_loop;
    }
    python_frames_append(scene, stack, &next, SIZE_MAX, &frames);
    return frames;
}

bool thread_interleave(const struct python_scene *scene, struct python_thread *thread)
{
    struct look *look = thread->view->look;
    native_vector natives = natives_describe(scene, &thread->view->machine);
    if (thread->stack.frames.count == 0)
        return natives_count_loops(&natives) == 0;
    struct alignment alignment = loops_align(&natives, thread);
    thread->in_interpreter = natives_stay_in_interpreter(scene, &natives);
    frame_vector frames = stacks_merge(scene, &thread->stack, &natives, alignment);
    look->stack = snapshot_stack(scene->view->snapshot, frames.items, frames.count,
                                 thread->view->machine.complete && !thread->stack.cut);
    return true;
}
