#include "runtime/kernel/files/polled_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "runtime/kernel/holders/objects.h"
#include "runtime/kernel/holders/process_set.h"

/* The path as the target's mount namespace shows it, or NULL. O_PATH opens no device and takes no lease. */
static const char *resolve(const struct inquiry *inquiry, const char *path, uint64_t *inode)
{
    struct arena *scratch = inquiry->view->scratch;
    AUTO_CLOSE int handle = open(arena_format(scratch, "/proc/%d/%s/%s", inquiry->target->reader_tid,
                                              *path == '/' ? "root" : "cwd", path),
                                 O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0)
        return NULL;
    *inode = status.st_ino;
    return proc_read_link(proc_path(getpid(), "fd/%d", handle), scratch);
}

/* Resolves as much of it as exists. */
static const char *resolve_missing(const struct inquiry *inquiry, const char *path)
{
    struct arena *scratch = inquiry->view->scratch;
    uint64_t inode;
    for (size_t split = strlen(path); split-- > 0;) {
        if (split > 0 && path[split - 1] != '/')
            continue;
        const char *folder = resolve(inquiry, arena_copy_text(scratch, path, split), &inode);
        if (folder)
            return arena_format(scratch, "%s%s%s", folder, string_equals(folder, "/") ? "" : "/",
                                path + split);
    }
    return path;
}

struct descriptor polled_file_find(struct inquiry *inquiry, const char *path)
{
    struct descriptor file = {.number = -1, .type = DESCRIPTOR_FILE, .info = ""};
    if (inquiry->objects)
        file.link = resolve(inquiry, path, &file.inode);
    if (inquiry->objects && !file.link)
        file.link = resolve_missing(inquiry, path);
    file.name = snapshot_string(inquiry->snapshot, file.link ? file.link : path);
    return file;
}

static const struct process_set *find_openers(const struct inquiry *inquiry, const struct descriptor *file)
{
    const uint64_t key[] = {hash_bytes(file->link, strlen(file->link), 0), file->inode};
    struct process_set *openers;
    if (OBJECTS_RECALL(inquiry->objects, MEMO_OPENERS, key, &openers))
        return openers;
    opening_vector openings = objects_find_openings(inquiry->objects, file->link);
    VECTOR_EACH (opening, &openings) {
        uint64_t inode = proc_number(objects_read_info(inquiry->objects, opening), "ino", 10);
        if (inode ? inode == file->inode : string_equals(opening->link, file->link))
            process_set_add(inquiry, openers, opening->pid);
    }
    return openers;
}

void polled_file_add_openers(struct inquiry *inquiry, const struct descriptor *file, struct wait_edge *wait)
{
    if (file->inode && file->link)
        process_set_give(inquiry, find_openers(inquiry, file), wait);
    wait->inferred = wait->wakers.count > 0;
}
