/* Calls that wait on one descriptor. */
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "runtime/kernel/calls/decoders.h"
#include "runtime/kernel/files/fifo.h"
#include "runtime/kernel/files/mounts.h"
#include "runtime/kernel/holders/objects.h"
#include "runtime/kernel/holders/peers.h"
#include "runtime/kernel/sockets/socket.h"

static struct descriptor *first_descriptor(struct inquiry *inquiry, const struct thread_view *thread)
{
    return descriptor_get(inquiry, (int)thread->task.call.arguments[0]);
}

/* Leaves the call's own kind where the descriptor says nothing. */
static void describe_plainly(const struct inquiry *inquiry, const struct descriptor *descriptor,
                             struct wait_edge *wait)
{
    static const enum wait_kind kinds[] = {
        [DESCRIPTOR_TERMINAL] = WAIT_TERMINAL, [DESCRIPTOR_DEVICE] = WAIT_DEVICE,
        [DESCRIPTOR_FILE] = WAIT_FILE_IO,      [DESCRIPTOR_TIMER] = WAIT_SLEEP,
        [DESCRIPTOR_SIGNALS] = WAIT_SIGNAL,    [DESCRIPTOR_EVENT] = WAIT_EVENT,
    };
    if (kinds[descriptor->type] != WAIT_UNKNOWN)
        wait->resource.kind = kinds[descriptor->type];
    wait->resource.name = descriptor->name;
    wait->resource.address = descriptor->inode;
    wait->timed = descriptor->type == DESCRIPTOR_TIMER;
    if (descriptor->type == DESCRIPTOR_FILE)
        view_set_name(inquiry->view, wait, ATTRIBUTE_FILE_SYSTEM,
                      mounts_find_type(inquiry, descriptor->link));
}

/* False if it cannot be known whether the wait gives up. */
static bool describe_socket(struct inquiry *inquiry, struct descriptor *descriptor, enum direction direction,
                            struct wait_edge *wait)
{
    wait->resource.name = socket_get(inquiry, descriptor)->name;
    wait->resource.traffic = socket_get(inquiry, descriptor)->traffic[direction];
    wait->resource.address = descriptor->inode;
    bool known = socket_read_timeout(inquiry, descriptor, direction, &wait->timeout);
    wait->timed = wait->timeout > 0;
    socket_describe_connection(inquiry, socket_get(inquiry, descriptor),
                               known && !wait->timed && wait->resource.kind != WAIT_CONNECT, wait);
    return known;
}

static void decode_transfer(struct inquiry *inquiry, const struct thread_view *thread,
                            enum direction direction, struct wait_edge *wait)
{
    struct descriptor *descriptor = first_descriptor(inquiry, thread);
    bool reads = direction == DIRECTION_READ, certain = true;
    bool is_fifo = descriptor->type == DESCRIPTOR_FILE &&
                   fifo_is_awaited(inquiry, thread, descriptor->link, (const char *[]){"*pipe_*", NULL});
    if (descriptor->type == DESCRIPTOR_SOCKET) {
        wait->resource.kind = reads ? WAIT_SOCKET_READ : WAIT_SOCKET_WRITE;
        certain = describe_socket(inquiry, descriptor, direction, wait);
    } else if (descriptor->type == DESCRIPTOR_PIPE || is_fifo) {
        wait->resource.kind = reads ? WAIT_PIPE_READ : WAIT_PIPE_WRITE;
        wait->resource.name = descriptor->name;
        wait->resource.address = descriptor->inode;
    } else {
        describe_plainly(inquiry, descriptor, wait);
        return;
    }
    view_set_flag(inquiry->view, wait, ATTRIBUTE_ORPHANED_WRITER,
                  reads && peers_are_orphans(inquiry, descriptor));
    if (peers_add(inquiry, descriptor, direction, wait)) {
        objects_close_wait(inquiry->objects, inquiry->target->pid, wait);
        wait->inferred |= wait->rule == WAKERS_ANY && !certain;
    }
}

static void describe_transfer(struct inquiry *inquiry, const struct thread_view *thread,
                              enum direction direction, struct wait_edge *wait)
{
    struct wait_edge **known = &first_descriptor(inquiry, thread)->waits[direction];
    if (!*known) {
        decode_transfer(inquiry, thread, direction, wait);
        *known = arena_copy(inquiry->view->scratch, wait, sizeof *wait);
    }
    *wait = inquiry_copy_wait(inquiry, *known);
}

void kernel_describe_read(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    describe_transfer(inquiry, thread, DIRECTION_READ, wait);
    view_set_flag(inquiry->view, wait, ATTRIBUTE_STANDARD_INPUT,
                  first_descriptor(inquiry, thread)->number == STDIN_FILENO &&
                      wait->resource.kind != WAIT_FILE_IO);
}

void kernel_describe_write(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    describe_transfer(inquiry, thread, DIRECTION_WRITE, wait);
}

void kernel_describe_descriptor(struct inquiry *inquiry, const struct thread_view *thread,
                                struct wait_edge *wait)
{
    describe_plainly(inquiry, first_descriptor(inquiry, thread), wait);
}

void kernel_describe_accept(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    describe_socket(inquiry, first_descriptor(inquiry, thread), DIRECTION_READ, wait);
}

void kernel_describe_connect(struct inquiry *inquiry, const struct thread_view *thread,
                             struct wait_edge *wait)
{
    const uint64_t *arguments = thread->task.call.arguments;
    struct sockaddr_un address;
    size_t size = MIN((uint32_t)arguments[2], sizeof address);
    describe_socket(inquiry, first_descriptor(inquiry, thread), DIRECTION_WRITE, wait);
    if (size < sizeof address.sun_family || !target_read(inquiry->target, arguments[1], &address, size))
        return;
    wait->resource.name = socket_name_address(inquiry, &address, size);
    /* TCP gives up after its retries. A Unix socket waits for ever for room in the listener's queue. */
    wait->timed |= address.sun_family != AF_UNIX;
}
