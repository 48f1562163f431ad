#include "runtime/python/scene.h"

#include "runtime/futex/futex.h"

enum {
    INTERPRETER_LIMIT = 256,
    STATE_LIMIT = 1 << 17,
    WALK_LIMIT = 6,
};

static struct python_thread *thread_by_inner_tid(const struct python_scene *scene, pid_t tid)
{
    struct thread_view *found = tid > 0 ? view_find_inner_thread(scene->view, tid) : NULL;
    return found ? &scene->threads[found - scene->view->threads] : NULL;
}

static struct python_thread *thread_by_handle(const struct python_scene *scene, uint64_t ident)
{
    pid_t tid;
    return libc_read_tid(&scene->libc, scene->view, ident, &tid) ? thread_by_inner_tid(scene, tid) : NULL;
}

static struct python_state state_decode(const struct python_scene *scene, const struct python_record *record)
{
    const struct python_layout *layout = scene->reader.layout;
    struct python_state state = {.ident = record_word(record, layout->thread.ident)};
    /* The handle comes first, since some versions leave the parent's native id in the child of a fork. */
    state.thread = thread_by_handle(scene, state.ident);
    if (!state.thread && layout->thread.native_id)
        state.thread = thread_by_inner_tid(scene, record_int32(record, layout->thread.native_id));
    if (layout->thread.exit_lock)
        state.exit_lock = python_word(&scene->reader, record_word(record, layout->thread.exit_lock) +
                                                          layout->content.weak_reference);
    return state;
}

/* The oldest state, or 0 if the list led into freed memory or in a circle. */
static uint64_t states_walk(struct python_scene *scene, uint64_t interpreter)
{
    const struct python_layout *layout = scene->reader.layout;
    struct map *seen = map_create(scene->view->scratch);
    uint64_t oldest = 0;
    uint64_t address = python_word(&scene->reader, interpreter + layout->interpreter.threads);
    struct python_record record;
    while (scene->states.count < STATE_LIMIT && !map_find(seen, &address, sizeof address) &&
           record_read(&scene->reader, address, &record) &&
           record_word(&record, layout->thread.interpreter) == interpreter) {
        *map_slot(seen, &address, sizeof address) = scene;
        struct python_state *state =
            VECTOR_PUSH(scene->view->scratch, &scene->states, state_decode(scene, &record));
        state->address = oldest = address;
        address = record_word(&record, layout->thread.next);
    }
    return address ? 0 : oldest;
}

/* Threads come and go meanwhile, so the list is read until two walks end at the same state. */
static void states_read(struct python_scene *scene, uint64_t interpreter)
{
    size_t first = scene->states.count;
    uint64_t earlier = 0;
    for (int walk = 0; walk < WALK_LIMIT; walk++) {
        scene->states.count = first;
        uint64_t oldest = states_walk(scene, interpreter);
        if (oldest && oldest == earlier)
            return;
        earlier = oldest;
    }
}

/* The newest interpreter is listed first, and a thread enters that from an older one. */
static void state_adopt(struct python_scene *scene, struct python_state *state)
{
    *map_slot(scene->states_by_ident, &state->ident, sizeof state->ident) = state;
    if (!state->thread)
        return;
    if (state->thread->stack.frames.count == 0)
        state->thread->state = state->address;
    python_stack_read(&scene->reader, state->address, &state->thread->stack);
}

void scene_read(struct python_scene *scene, struct process_view *view, const struct interpreter *interpreter)
{
    const struct python_layout *layout = &interpreter->layout;
    *scene = (struct python_scene){
        .view = view,
        .interpreter = interpreter,
        .libc = libc_identify(view),
        .reader = python_reader_make(view->target, layout, view->scratch),
        .threads = ARENA_NEW(view->scratch, struct python_thread, view->thread_count),
        .object_names = map_create(view->scratch),
        .states_by_ident = map_create(view->scratch),
        .used_names = map_create(view->scratch),
        .sources = map_create(view->scratch),
        .task_frames = map_create(view->scratch),
    };
    for (size_t i = 0; i < view->thread_count; i++)
        scene->threads[i].view = &view->threads[i];
    uint64_t address = python_word(&scene->reader, interpreter->runtime + layout->runtime.interpreters);
    while (address && scene->interpreters.count < INTERPRETER_LIMIT) {
        VECTOR_PUSH(view->scratch, &scene->interpreters, address);
        states_read(scene, address);
        address = python_word(&scene->reader, address + layout->interpreter.next);
    }
    VECTOR_EACH (state, &scene->states)
        state_adopt(scene, state);
}

uint64_t interpreter_module(const struct python_reader *reader, uint64_t interpreter, const char *name)
{
    uint64_t modules = python_word(reader, interpreter + reader->layout->interpreter.modules);
    return python_items_find(reader, python_namespace(reader, modules), name);
}

uint64_t scene_module(const struct python_scene *scene, const char *name)
{
    return scene->interpreters.count
               ? interpreter_module(&scene->reader, VECTOR_LAST(&scene->interpreters), name)
               : 0;
}

/* The Thread objects by their idents, each from its start until its end. */
static item_vector active_threads(const struct python_scene *scene)
{
    const struct python_reader *reader = &scene->reader;
    return python_namespace(reader, python_attribute(reader, scene_module(scene, "threading"), "_active"));
}

/* A later thread may have got the ident. */
struct python_thread *scene_thread_running(const struct python_scene *scene, uint64_t object)
{
    const struct python_reader *reader = &scene->reader;
    struct python_thread *thread =
        scene_thread_of(scene, python_integer(reader, python_attribute(reader, object, "_ident")));
    for (size_t i = thread ? thread->stack.frames.count : 0; i-- > 0;)
        if (frame_runs(&thread->stack.frames.items[i], "/threading.py", "_bootstrap_inner"))
            return python_frame_local(reader, &thread->stack.frames.items[i], "self") == object ? thread
                                                                                                : NULL;
    return NULL;
}

bool thread_object_has_ended(const struct python_scene *scene, uint64_t object)
{
    const struct python_reader *reader = &scene->reader;
    if (!python_is_instance(reader, object, "Thread") || scene_thread_running(scene, object) ||
        !python_integer(reader, python_attribute(reader, object, "_ident")))
        return false;
    item_vector active = active_threads(scene);
    VECTOR_EACH (item, &active)
        if (item->value == object)
            return false;
    return active.count > 0;
}

void scene_name_threads(const struct python_scene *scene)
{
    const struct python_reader *reader = &scene->reader;
    item_vector active = active_threads(scene);
    VECTOR_EACH (item, &active) {
        const struct python_state *state = scene_state_of(scene, python_integer(reader, item->key));
        const char *name = python_string(reader, python_attribute(reader, item->value, "_name"));
        if (state && state->thread && name)
            state->thread->view->thread->python_name = snapshot_string(scene->view->snapshot, name);
    }
}

const struct python_state *scene_state_of(const struct python_scene *scene, uint64_t ident)
{
    return ident ? map_find(scene->states_by_ident, &ident, sizeof ident) : NULL;
}

struct python_thread *scene_thread_of(const struct python_scene *scene, uint64_t ident)
{
    const struct python_state *state = scene_state_of(scene, ident);
    return state ? state->thread : thread_by_handle(scene, ident);
}

uint64_t thread_futex(const struct python_thread *thread)
{
    struct futex_call call;
    return futex_parse(thread->view, &call) ? call.address : 0;
}

const struct frame *scene_frame(const struct python_scene *scene, const struct python_code *code,
                                int64_t offset)
{
    struct frame frame = {
        .function = code->name,
        .file = code->file,
        .line = python_code_line(code, scene->reader.layout->minor, offset),
        .language = LANGUAGE_PYTHON,
    };
    return snapshot_frame(scene->view->snapshot, &frame);
}
