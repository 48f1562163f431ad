#include "runtime/python/waits/holders.h"

#include "base/text.h"
#include "runtime/python/source/acquired.h"
#include "runtime/python/waits/locks.h"

enum {
    MANAGER_LIMIT = 64, /* for one frame */
    FIRST_TO_KEEP_ENTERING = 12,
};

/* What one look at all threads, or all tasks, found about one lock. */
struct holding {
    const struct python_thread *actor;
    bool disputed; /* several seem to hold it */
};

/* The lock's address, or for one that processes share its identity; 0 if this process does not hold that. */
static uint64_t manager_lock(const struct python_scene *scene, uint64_t manager)
{
    const struct python_reader *reader = &scene->reader;
    if (python_is_instance(reader, manager, "Condition"))
        return python_attribute(reader, manager, "_lock");
    if (!python_is_instance(reader, manager, "SemLock"))
        return manager;
    struct semlock semlock = semlock_read(scene, python_attribute(reader, manager, "_semlock"));
    return semlock.holder ? semlock.identity : 0;
}

/* From 3.12 on, the manager of an `async with` looks entered while its __aenter__ is still awaited. */
static uint64_t manager_being_entered(const struct python_reader *reader, const struct python_thread *actor,
                                      const struct python_frame *frame)
{
    bool enters = reader->layout->minor >= FIRST_TO_KEEP_ENTERING && frame != actor->stack.frames.items &&
                  string_equals(frame[-1].code->name, "__aenter__");
    return enters ? python_frame_local(reader, frame - 1, "self") : 0;
}

static object_vector list_managers(const struct python_scene *scene, const struct python_thread *actor,
                                   const struct python_frame *frame, bool with_acquired)
{
    object_vector managers = {0};
    struct python_frame suspended;
    python_frame_contexts(&scene->reader, frame, &managers);
    if (managers.count && VECTOR_LAST(&managers) == manager_being_entered(&scene->reader, actor, frame))
        managers.count--;
    if (with_acquired)
        source_find_acquired(scene, frame, &managers);
    for (size_t i = 0; i < managers.count && i < MANAGER_LIMIT; i++) {
        if (!python_manager_frame(&scene->reader, managers.items[i], &suspended))
            continue;
        python_frame_contexts(&scene->reader, &suspended, &managers);
        if (with_acquired)
            source_find_acquired(scene, &suspended, &managers);
    }
    return managers;
}

object_vector frame_managers(const struct python_scene *scene, const struct python_thread *actor,
                             const struct python_frame *frame)
{
    return list_managers(scene, actor, frame, false);
}

static void holding_note(const struct python_scene *scene, struct map *holdings, uint64_t lock,
                         const struct python_thread *actor)
{
    void **slot = map_slot(holdings, &lock, sizeof lock);
    if (!*slot)
        *slot = arena_copy(scene->view->scratch, &(struct holding){actor}, sizeof(struct holding));
    struct holding *holding = *slot;
    holding->disputed |= holding->actor != actor;
}

/* From the inside out, since Condition.wait gives up the lock of the `with` block around it. */
void holdings_add(const struct python_scene *scene, struct map *holdings, const struct python_thread *actor)
{
    const struct python_reader *reader = &scene->reader;
    uint64_t given_up = 0;
    VECTOR_EACH (frame, &actor->stack.frames) {
        uint64_t self =
            string_equals(frame->code->name, "wait") ? python_frame_local(reader, frame, "self") : 0;
        if (python_is_instance(reader, self, "Condition"))
            given_up = manager_lock(scene, self);
        object_vector managers = list_managers(scene, actor, frame, true);
        VECTOR_EACH (manager, &managers) {
            uint64_t lock = manager_lock(scene, *manager);
            if (lock && lock != given_up)
                holding_note(scene, holdings, lock, actor);
        }
    }
}

const struct python_thread *holdings_find(const struct map *holdings, uint64_t lock)
{
    const struct holding *holding = map_find(holdings, &lock, sizeof lock);
    return holding && !holding->disputed ? holding->actor : NULL;
}

const struct python_thread *lock_infer_holder(struct python_scene *scene, uint64_t lock)
{
    if (!scene->lock_holders) {
        scene->lock_holders = map_create(scene->view->scratch);
        for (size_t i = 0; i < scene->view->thread_count; i++)
            holdings_add(scene, scene->lock_holders, &scene->threads[i]);
    }
    return holdings_find(scene->lock_holders, lock);
}

/* glibc keeps each named semaphore in a file of its own. */
static bool is_semaphore(const struct mapping *mapping)
{
    return mapping->shared && string_starts_with(mapping->path, "/dev/shm/sem.");
}

void scene_record_shared_locks(struct python_scene *scene)
{
    VECTOR_EACH (mapping, &scene->view->target->mappings) {
        const struct python_thread *holder =
            is_semaphore(mapping) ? lock_infer_holder(scene, mapping->inode) : NULL;
        if (holder)
            VECTOR_PUSH(&scene->view->snapshot->arena, &holder->view->look->shared_locks,
                        (uint32_t)mapping->inode);
    }
}
