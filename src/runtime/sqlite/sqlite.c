/* SQLite's busy handler, which sleeps and tries a lock again until the connection's timeout.
 *
 * Its structures are private, so the database is found from outside: it is the open file on which somebody
 * holds one of the byte ranges that SQLite's file format sets aside for locks.
 */
#include <fcntl.h>

#include "runtime/kernel/files/file_lock.h"
#include "runtime/types.h"

enum {
    PENDING_BYTE = 0x40000000,
    SHARED_LAST = PENDING_BYTE + 511,
    WAL_WRITE_BYTE = 120, /* in the -shm file */
    WAL_RECOVER_BYTE = 122,
    SLEEP_DEPTH = 8,
    DESCRIPTOR_LIMIT = 4096,
};

static const char index_suffix[] = "-shm";

/* The sleep's caller is SQLite, and not a callback of the program's. */
static bool is_in_busy_handler(const struct thread_view *thread)
{
    const struct stack *stack = thread->look->stack;
    if (thread->look->wait.resource.kind != WAIT_SLEEP || !stack)
        return false;
    for (size_t i = 0; i < stack->depth && i < SLEEP_DEPTH; i++) {
        const struct frame *frame = stack->frames[i];
        if (string_matches_glob(frame->module, "*sqlite3*.so*") ||
            string_equals(frame->name, "sqliteDefaultBusyCallback") ||
            string_equals(frame->name, "unixSleep"))
            return !view_is_inside(thread, "sqlite3_sleep", SLEEP_DEPTH);
        if (frame->module != stack->frames[0]->module)
            return false;
    }
    return false;
}

static bool holds_to_write(const struct descriptor *file, uint64_t first, uint64_t last)
{
    return file_lock_is_held_through(file, &(struct file_lock){LOCK_OF_PROCESS, false, first, last});
}

/* SQLite never locks a file's first byte, and other programs lock files whole. */
static bool is_locked_whole(struct inquiry *inquiry, const struct descriptor *file)
{
    struct wait_edge wait;
    file_lock_describe(inquiry, file, &(struct file_lock){LOCK_OF_PROCESS, true}, &wait);
    return wait.wakers.count > 0 || holds_to_write(file, 0, 0);
}

/* Readers keep out only a writer that commits, which has the pending byte. */
static struct wait_edge wait_on(struct inquiry *inquiry, const struct descriptor *file)
{
    bool in_index = string_ends_with(file->link, index_suffix);
    struct file_lock wanted = {LOCK_OF_PROCESS, !in_index && holds_to_write(file, PENDING_BYTE, PENDING_BYTE),
                               in_index ? WAL_WRITE_BYTE : PENDING_BYTE,
                               in_index ? WAL_RECOVER_BYTE : SHARED_LAST};
    struct wait_edge wait;
    file_lock_describe(inquiry, file, &wanted, &wait);
    if (wait.wakers.count == 0 && holds_to_write(file, wanted.first, wanted.last)) {
        inquiry_add_waker(inquiry, &wait, inquiry->target->pid, 0); /* another connection of this process */
        wait.rule = WAKERS_ALL;
    }
    if (in_index)
        wait.resource.name =
            snapshot_text(inquiry->snapshot, file->name, strlen(file->name) - strlen(index_suffix));
    return wait;
}

/* With several locked databases, nothing tells which one it waits for. */
static struct wait_edge find_database(struct inquiry *inquiry)
{
    struct wait_edge found = {.resource = {WAIT_FILE_LOCK, .shared = true}};
    id_vector numbers = {0};
    if (inquiry->objects)
        proc_list_ids(AT_FDCWD, proc_path(inquiry->target->reader_tid, "fd").string, inquiry->view->scratch,
                      &numbers);
    struct map *seen = map_create(inquiry->view->scratch);
    for (size_t i = 0; i < numbers.count && i < DESCRIPTOR_LIMIT; i++) {
        const struct descriptor *file = descriptor_get(inquiry, numbers.items[i]);
        struct wait_edge wait =
            file->type == DESCRIPTOR_FILE ? wait_on(inquiry, file) : (struct wait_edge){0};
        void **known =
            wait.wakers.count ? map_slot(seen, wait.resource.name, strlen(wait.resource.name)) : NULL;
        if (!known || *known || is_locked_whole(inquiry, file))
            continue;
        *known = seen;
        if (found.resource.name)
            wait = (struct wait_edge){
                .resource = {
                    WAIT_FILE_LOCK, .shared = true,
                    .name = inquiry_format(inquiry, "%s or %s", found.resource.name, wait.resource.name)}};
        found = wait;
    }
    return found;
}

static void describe(void *state, struct inquiry *inquiry)
{
    (void)state;
    struct wait_edge database = {0};
    VECTOR_EACH (thread, &inquiry->threads) {
        if (!is_in_busy_handler(thread))
            continue;
        if (database.resource.kind == WAIT_UNKNOWN)
            database = find_database(inquiry);
        struct wait_edge wait = inquiry_copy_wait(inquiry, &database);
        wait.resource.attributes = (struct attributes){0};
        view_set_name(inquiry->view, &wait, ATTRIBUTE_OPERATION, "sqlite3_busy_timeout");
        wait.timed = true;
        wait.inferred = wait.wakers.count > 0;
        wait.call = thread->look->wait.call;
        thread->look->wait = wait;
    }
}

const struct runtime_type sqlite_runtime = {.describe = describe};
