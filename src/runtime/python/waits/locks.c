#include "runtime/python/waits/locks.h"

enum {
    WORD = sizeof(uint64_t),
    FIRST_WITH_PARKING = 13,
    PARKING_REACH = 4096, /* how far above the stack pointer a waiter's own semaphore can lie */
    STACK_SCAN_WORDS = 256,
};

#define SEMLOCK_TYPE "_multiprocessing.SemLock"

static const struct lock_type lock_types[] = {
    {"_thread.lock", WAIT_PYTHON_LOCK, OWNER_UNRECORDED, "threading.Lock"},
    {"_thread.RLock", WAIT_PYTHON_LOCK, OWNER_RECORDED, "threading.RLock"},
    {"_queue.SimpleQueue", WAIT_QUEUE, OWNER_UNRECORDED, "SimpleQueue.get"},
    {SEMLOCK_TYPE, WAIT_PYTHON_LOCK, OWNER_IF_OURS, "multiprocessing.Lock"},
    {"_io.BufferedWriter", WAIT_PYTHON_LOCK, OWNER_RECORDED, NULL},
    {"_io.BufferedReader", WAIT_PYTHON_LOCK, OWNER_RECORDED, NULL},
    {"_io.BufferedRandom", WAIT_PYTHON_LOCK, OWNER_RECORDED, NULL},
};

static uint64_t thread_stack_pointer(const struct python_thread *thread)
{
    return thread->view->task.registers.value[REGISTER_STACK_POINTER];
}

bool blocker_read(const struct python_scene *scene, const struct python_thread *thread,
                  struct blocker *blocker)
{
    *blocker = (struct blocker){.semaphore = thread_futex(thread)};
    if (scene->reader.layout->minor >= FIRST_WITH_PARKING &&
        blocker->semaphore - thread_stack_pointer(thread) < PARKING_REACH)
        blocker->parked_on = python_word(&scene->reader, blocker->semaphore - WORD);
    return blocker->semaphore != 0;
}

bool blocker_is_at(const struct python_scene *scene, const struct blocker *blocker, uint64_t address)
{
    uint64_t pointer = python_word(&scene->reader, address);
    return blocker->parked_on ? blocker->parked_on == address || blocker->parked_on == pointer
                              : pointer == blocker->semaphore;
}

static const struct lock_type *lock_type_of(const struct python_reader *reader, uint64_t object)
{
    if (!python_type_of(reader, object)->address)
        return NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(lock_types); i++)
        if (python_is_instance(reader, object, lock_types[i].type_name))
            return &lock_types[i];
    return NULL;
}

/* A freed lock keeps its type, and its semaphore's address may have been reused. */
static bool object_is_freed(const struct python_reader *reader, uint64_t object)
{
    uint64_t references = python_word(reader, object);
    return reader->layout->minor < FIRST_WITH_PARKING && (references == 0 || references > UINT32_MAX);
}

/* These structures are private to their modules, so the lock's place in them is searched for. */
static bool lock_match(const struct python_scene *scene, const struct blocker *blocker, uint64_t candidate,
                       struct python_lock *lock)
{
    const struct python_reader *reader = &scene->reader;
    uint64_t object = python_unwrap_method(reader, candidate);
    const struct lock_type *type = lock_type_of(reader, object);
    if (!type || object_is_freed(reader, object))
        return false;
    int64_t size = python_type_of(reader, object)->basic_size;
    for (int at = reader->layout->object.size; at < size && at < PYTHON_RECORD_SIZE; at += WORD) {
        if (blocker_is_at(scene, blocker, object + at)) {
            *lock = (struct python_lock){type, object, object + at + WORD};
            return true;
        }
    }
    return false;
}

static bool lock_match_any(const struct python_scene *scene, const struct blocker *blocker,
                           const object_vector *candidates, struct python_lock *lock)
{
    VECTOR_EACH (candidate, candidates)
        if (*candidate % WORD == 0 && lock_match(scene, blocker, *candidate, lock))
            return true;
    return false;
}

bool lock_find(const struct python_scene *scene, const struct python_thread *thread,
               const struct blocker *blocker, struct python_lock *lock)
{
    const struct python_reader *reader = &scene->reader;
    if (blocker->parked_on &&
        lock_match(scene, blocker, blocker->parked_on - reader->layout->object.size, lock))
        return true;
    object_vector slots = python_frame_slots(reader, &thread->stack.frames.items[0], SIZE_MAX);
    if (lock_match_any(scene, blocker, &slots, lock))
        return true;
    /* C code took it, as print does a file's: then the callers' saved registers point to the object. */
    object_vector saved = {0};
    python_words(reader, thread_stack_pointer(thread), STACK_SCAN_WORDS, &saved);
    return lock_match_any(scene, blocker, &saved, lock);
}

struct semlock semlock_read(const struct python_scene *scene, uint64_t object)
{
    const struct python_reader *reader = &scene->reader;
    struct {
        uint64_t handle, last_ident;
        int32_t count, maximum;
    } fields;
    if (!python_is_instance(reader, object, SEMLOCK_TYPE) ||
        python_read(reader, object + reader->layout->object.size, &fields, sizeof fields) != sizeof fields)
        return (struct semlock){0};
    const struct mapping *mapping = target_mapping_at(reader->target, fields.handle);
    return (struct semlock){mapping ? mapping->inode : 0, fields.count > 0 ? fields.last_ident : 0,
                            fields.maximum, python_int32(reader, fields.handle)};
}
