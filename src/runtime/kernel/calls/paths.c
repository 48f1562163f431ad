/* Calls that wait on a path. */
#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>

#include "runtime/kernel/calls/decoders.h"
#include "runtime/kernel/descriptor.h"
#include "runtime/kernel/files/fifo.h"
#include "runtime/kernel/files/mounts.h"

static const char *read_path(struct inquiry *inquiry, int folder, uint64_t address)
{
    char path[PATH_MAX];
    if (!target_read_string(inquiry->target, address, path, sizeof path))
        return NULL;
    const char *base = NULL;
    if (path[0] != '/' && inquiry->objects)
        base = folder == AT_FDCWD
                   ? proc_read_link(proc_path(inquiry->target->reader_tid, "cwd"), inquiry->view->scratch)
                   : descriptor_get(inquiry, folder)->link;
    if (!base)
        return snapshot_string(inquiry->snapshot, path);
    return inquiry_format(inquiry, "%s%s%s", base, *path && !string_equals(base, "/") ? "/" : "", path);
}

/* Of a call that opens a file. openat2 keeps the flags at the start of a structure. */
static bool opens_to_write(const struct inquiry *inquiry, const struct thread_view *thread,
                           const uint64_t *after_path)
{
    long number = thread->task.call.number;
#ifdef SYS_creat
    if (number == SYS_creat)
        return true;
#endif
    uint64_t flags = number == SYS_openat2 ? view_read_pointer(inquiry->view, *after_path) : *after_path;
    return (flags & O_ACCMODE) == O_WRONLY;
}

/* `arguments` are the call's, from the path on. */
static void describe_path(struct inquiry *inquiry, const struct thread_view *thread, int folder,
                          const uint64_t *arguments, struct wait_edge *wait)
{
    static const char *const channels[] = {"wait_for_partner*", "fifo_open*", NULL};
    wait->resource.name = read_path(inquiry, folder, arguments[0]);
    if (fifo_is_awaited(inquiry, thread, wait->resource.name, channels)) {
        wait->resource.kind = WAIT_FIFO_OPEN;
        view_set_flag(inquiry->view, wait, ATTRIBUTE_SENDING, opens_to_write(inquiry, thread, arguments + 1));
    } else {
        view_set_name(inquiry->view, wait, ATTRIBUTE_FILE_SYSTEM,
                      mounts_find_type(inquiry, wait->resource.name));
    }
}

void kernel_describe_path(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    describe_path(inquiry, thread, AT_FDCWD, thread->task.call.arguments, wait);
}

void kernel_describe_path_at(struct inquiry *inquiry, const struct thread_view *thread,
                             struct wait_edge *wait)
{
    describe_path(inquiry, thread, (int)thread->task.call.arguments[0], thread->task.call.arguments + 1,
                  wait);
}
