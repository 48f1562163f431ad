#include "runtime/kernel/descriptor.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

static const struct {
    const char *link_glob;
    enum descriptor_type type;
    const char *name; /* NULL for the link itself */
} types[] = {
    {"pipe:*", DESCRIPTOR_PIPE},
    {"socket:*", DESCRIPTOR_SOCKET},
    {"/dev/pts/*", DESCRIPTOR_TERMINAL},
    {"/dev/tty*", DESCRIPTOR_TERMINAL},
    {"/dev/ptmx", DESCRIPTOR_TERMINAL},
    {"/dev/console", DESCRIPTOR_TERMINAL},
    {"/dev/shm/*", DESCRIPTOR_FILE},
    {"/dev/*", DESCRIPTOR_DEVICE},
    {"/*", DESCRIPTOR_FILE},
    {"anon_inode:[timerfd]", DESCRIPTOR_TIMER, "a timerfd"},
    {"anon_inode:[signalfd]", DESCRIPTOR_SIGNALS, "a signalfd"},
    {"anon_inode:[eventfd]", DESCRIPTOR_EVENT, "an eventfd"},
    {"anon_inode:[eventpoll]", DESCRIPTOR_EVENT, "an epoll set"},
    {"anon_inode:[pidfd]", DESCRIPTOR_EVENT, "a pidfd"},
    {"anon_inode:inotify", DESCRIPTOR_EVENT, "inotify"},
    {"*", DESCRIPTOR_EVENT},
};

static void classify(const struct inquiry *inquiry, struct descriptor *descriptor)
{
    size_t row = 0;
    while (!string_matches_glob(descriptor->link, types[row].link_glob))
        row++;
    descriptor->type = types[row].type;
    descriptor->name =
        snapshot_string(inquiry->snapshot, types[row].name ? types[row].name : descriptor->link);
    if (descriptor->type == DESCRIPTOR_PIPE || descriptor->type == DESCRIPTOR_SOCKET) {
        descriptor->inode = strtoull(descriptor->link + strcspn(descriptor->link, "0123456789"), NULL, 10);
        return;
    }
    AUTO_TEXT struct text info = {0};
    if (proc_read(proc_path(inquiry->target->reader_tid, "fdinfo/%d", descriptor->number), &info))
        descriptor->info = arena_copy_string(inquiry->view->scratch, text_string(&info));
    descriptor->inode = proc_number(descriptor->info, "ino", 10);
}

struct descriptor *descriptor_get(struct inquiry *inquiry, int number)
{
    void **slot = map_slot(inquiry->descriptors, &number, sizeof number);
    if (*slot)
        return *slot;
    struct arena *scratch = inquiry->view->scratch;
    struct descriptor *descriptor = *slot = ARENA_NEW(scratch, struct descriptor, 1);
    *descriptor = (struct descriptor){.number = number, .info = ""};
    if (inquiry->objects)
        descriptor->link = proc_read_link(proc_path(inquiry->target->reader_tid, "fd/%d", number), scratch);
    if (descriptor->link)
        classify(inquiry, descriptor);
    else
        descriptor->name = inquiry_format(inquiry, "descriptor %d", number);
    return descriptor;
}

static void append_network_groups(pid_t pid, struct text *groups)
{
    AUTO_TEXT struct text content = {0};
    proc_read(proc_path(pid, "cgroup"), &content);
    proc_parse_cgroup(text_string(&content), "net_cls", groups);
    proc_parse_cgroup(text_string(&content), "net_prio", groups);
}

/* A socket takes on the traffic class and priority of any process that receives a copy of it. */
static bool is_safe_to_copy(pid_t pid)
{
    AUTO_TEXT struct text ours = {0}, theirs = {0};
    append_network_groups(getpid(), &ours);
    append_network_groups(pid, &theirs);
    return string_equals(text_string(&ours), text_string(&theirs));
}

int descriptor_copy(const struct inquiry *inquiry, const struct descriptor *descriptor)
{
    if (descriptor->type == DESCRIPTOR_SOCKET ? !is_safe_to_copy(inquiry->target->pid)
                                              : descriptor->type != DESCRIPTOR_PIPE)
        return -1;
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, inquiry->target->pid, 0);
    return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, descriptor->number, 0);
}

const char *descriptor_name_stream(struct inquiry *inquiry, int number)
{
    static const char *const standard[] = {"stdin", "stdout", "stderr"};
    if (number < 0)
        return NULL;
    if ((size_t)number < ARRAY_LENGTH(standard))
        return inquiry_format(inquiry, "%s", standard[number]);
    return descriptor_get(inquiry, number)->name;
}
