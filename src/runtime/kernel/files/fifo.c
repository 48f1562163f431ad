#include "runtime/kernel/files/fifo.h"

#include <sys/stat.h>

#include "base/text.h"
#include "runtime/kernel/files/mounts.h"

static bool is_local(const char *file_system)
{
    static const char *const types[] = {"btrfs",   "devtmpfs", "ext3", "ext4",
                                        "overlay", "tmpfs",    "xfs",  "zfs"};
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++)
        if (string_equals(file_system, types[i]))
            return true;
    return false;
}

/* False also where asking could block: on a file system that is not known to be local, and through a symbolic
 * link, which may lead to one. */
static bool is_fifo(pid_t tid, const char *path, const char *file_system)
{
    if (!is_local(file_system))
        return false;
    AUTO_TEXT struct text walked = {0};
    text_append_format(&walked, "/proc/%d/root", tid);
    struct stat status = {.st_mode = S_IFDIR};
    while (*path && S_ISDIR(status.st_mode)) {
        size_t length = 1 + strcspn(path + 1, "/");
        text_append_bytes(&walked, path, length);
        path += length;
        if (lstat(text_string(&walked), &status) != 0)
            return false;
    }
    return !*path && S_ISFIFO(status.st_mode);
}

bool fifo_is_awaited(const struct inquiry *inquiry, const struct thread_view *thread, const char *path,
                     const char *const *channels)
{
    const char *channel = thread->look->kernel_function;
    if (!channel || !*channel)
        return thread->task.state == 'S' && is_fifo(thread->task.tid, path, mounts_find_type(inquiry, path));
    while (*channels && !string_matches_glob(channel, *channels))
        channels++;
    return *channels;
}
