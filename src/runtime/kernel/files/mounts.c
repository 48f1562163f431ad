#include "runtime/kernel/files/mounts.h"

#include "runtime/kernel/holders/objects.h"

/* The length of the line's mount point if the path lies under it, otherwise -1. */
static ptrdiff_t match_mount_point(const char *line, const char *path)
{
    for (int field = 0; field < 4; field++) {
        line += strcspn(line, " \n");
        line += *line == ' ';
    }
    size_t length = strcspn(line, " \n");
    bool under = strncmp(line, path, length) == 0 && (length == 1 || path[length] == '/' || !path[length]);
    return under ? (ptrdiff_t)length : -1;
}

const char *mounts_find_type(const struct inquiry *inquiry, const char *path)
{
    if (!inquiry->objects || !string_starts_with(path, "/"))
        return NULL;
    const char *type = NULL;
    ptrdiff_t longest = 0;
    const char *line = objects_read_table(inquiry->objects, inquiry->target->reader_tid, "mnt", "mountinfo");
    for (; line; line = proc_next_line(line)) {
        ptrdiff_t length = match_mount_point(line, path);
        const char *separator = length >= longest ? strstr(line, " - ") : NULL;
        if (separator) {
            type = separator + strlen(" - ");
            longest = length;
        }
    }
    return type ? snapshot_text(inquiry->snapshot, type, strcspn(type, " \n")) : NULL;
}
