#include "runtime/kernel/holders/peers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "runtime/kernel/holders/objects.h"
#include "runtime/kernel/holders/process_set.h"
#include "runtime/kernel/sockets/socket.h"

/* The other end, and the access mode in which it cannot end the wait. */
struct far_end {
    const char *link;
    uint64_t inode, useless_mode;
};

struct far_holders {
    struct process_set all, blocking_writers, nonblocking_writers;
    struct process_set as_output; /* those whose standard output or error it is */
};

static const struct far_holders *find_holders(const struct inquiry *inquiry, struct far_end end)
{
    opening_vector openings = objects_find_openings(inquiry->objects, end.link);
    const uint64_t key[] = {hash_bytes(end.link, strlen(end.link), 0), end.inode, end.useless_mode};
    struct far_holders *holders;
    if (OBJECTS_RECALL(inquiry->objects, MEMO_FAR_END, key, &holders))
        return holders;
    VECTOR_EACH (opening, &openings) {
        const char *info = objects_read_info(inquiry->objects, opening);
        uint64_t flags = proc_number(info, "flags", 8), inode = proc_number(info, "ino", 10);
        bool same = inode ? inode == end.inode : string_equals(opening->link, end.link);
        if (!*info || !same || (flags & O_ACCMODE) == end.useless_mode)
            continue;
        process_set_add(inquiry, &holders->all, opening->pid);
        if (opening->number == STDOUT_FILENO || opening->number == STDERR_FILENO)
            process_set_add(inquiry, &holders->as_output, opening->pid);
        if ((flags & O_ACCMODE) != O_RDONLY)
            process_set_add(inquiry,
                            flags & O_NONBLOCK ? &holders->nonblocking_writers : &holders->blocking_writers,
                            opening->pid);
    }
    return holders;
}

/* A process that holds its own other end may mean to write to it from a signal handler, unless it reads that
 * as its standard input. SIGINT alone counts only for a non-blocking end, which no program has by accident.
 */
static bool may_wake_itself(const struct inquiry *inquiry, const struct descriptor *descriptor,
                            const struct far_holders *holders)
{
    pid_t pid = inquiry->target->pid;
    return descriptor->number > STDERR_FILENO &&
           ((process_set_has(&holders->nonblocking_writers, pid) && view_awaited_signals(inquiry->view)) ||
            (process_set_has(&holders->blocking_writers, pid) && view_planned_signals(inquiry->view)));
}

static bool add_holders(struct inquiry *inquiry, const struct descriptor *descriptor, struct far_end end,
                        struct wait_edge *wait)
{
    const struct far_holders *holders = find_holders(inquiry, end);
    process_set_give(inquiry, &holders->all, wait);
    /* With no holder at all the call would have returned, so one must be out of sight. */
    return holders->all.members.count > 0 && !may_wake_itself(inquiry, descriptor, holders);
}

static bool add_socket_peers(struct inquiry *inquiry, struct descriptor *descriptor, enum direction direction,
                             struct wait_edge *wait)
{
    const struct socket *socket = socket_get(inquiry, descriptor);
    if (!socket->peer)
        return false;
    const char *link = arena_format(inquiry->view->scratch, "socket:[%" PRIu64 "]", socket->peer);
    return add_holders(inquiry, descriptor, (struct far_end){link, socket->peer, O_ACCMODE}, wait) &&
           !socket->about_to_wake[direction];
}

/* On a busy processor a thread that has been woken can wait long for its turn, and still looks blocked. */
static bool pipe_is_about_to_wake(const struct inquiry *inquiry, const struct descriptor *descriptor,
                                  enum direction direction)
{
    AUTO_CLOSE int copy = descriptor_copy(inquiry, descriptor);
    int unread;
    return copy >= 0 && ioctl(copy, FIONREAD, &unread) == 0 && (unread > 0) == (direction == DIRECTION_READ);
}

bool peers_add(struct inquiry *inquiry, struct descriptor *descriptor, enum direction direction,
               struct wait_edge *wait)
{
    if (descriptor->type == DESCRIPTOR_SOCKET)
        return add_socket_peers(inquiry, descriptor, direction, wait);
    uint64_t own_mode = direction == DIRECTION_READ ? O_RDONLY : O_WRONLY;
    /* Anyone may yet open a named FIFO. */
    return add_holders(inquiry, descriptor, (struct far_end){descriptor->link, descriptor->inode, own_mode},
                       wait) &&
           descriptor->type == DESCRIPTOR_PIPE && !pipe_is_about_to_wake(inquiry, descriptor, direction);
}

bool peers_are_orphans(struct inquiry *inquiry, const struct descriptor *descriptor)
{
    if (descriptor->type != DESCRIPTOR_PIPE || descriptor->number <= STDERR_FILENO)
        return false;
    const struct far_holders *holders =
        find_holders(inquiry, (struct far_end){descriptor->link, descriptor->inode, O_RDONLY});
    VECTOR_EACH (holder, &holders->all.members)
        if (!objects_is_younger_stranger(inquiry->objects, holder->pid, inquiry->target->pid))
            return false;
    return holders->as_output.members.count > 0;
}
