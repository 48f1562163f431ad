/* TCP and UDP sockets, from /proc/PID/net, which shows that process's own network namespace to anyone. */
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "runtime/kernel/holders/objects.h"
#include "runtime/kernel/sockets/inet_row.h"
#include "runtime/kernel/sockets/socket.h"
#include "runtime/kernel/sockets/tcp_traffic.h"

struct inet_table {
    struct map *by_inode, *by_ends;
};

enum {
    MOST_DESCRIPTORS_SEARCHED = 4096
};

static const char *const tcp_tables[] = {"net/tcp", "net/tcp6"};

/* A listener is found by its port alone. */
static struct inet_connection listening_ends(uint32_t port)
{
    return (struct inet_connection){.local.port = port};
}

static const struct inet_table *get_table(struct inquiry *inquiry, const char *name)
{
    struct arena *scratch = inquiry->view->scratch;
    void **slot = socket_table_slot(inquiry, name);
    if (*slot)
        return *slot;
    struct inet_table *table = *slot = ARENA_NEW(scratch, struct inet_table, 1);
    *table = (struct inet_table){map_create(scratch), map_create(scratch)};
    const char *rows = objects_read_table(inquiry->objects, inquiry->target->reader_tid, "net", name);
    for (struct inet_row parsed; inet_row_take(&rows, &parsed);) {
        struct inet_row *row = arena_copy(scratch, &parsed, sizeof parsed);
        struct inet_connection ends =
            row->state == TCP_LISTEN ? listening_ends(row->ends.local.port) : row->ends;
        void **by_inode = map_slot(table->by_inode, &row->inode, sizeof row->inode);
        bool repeated =
            *by_inode != NULL; /* the kernel repeats rows when sockets come and go during the read */
        *by_inode = row;
        /* With several listeners on one port, the kernel's choice cannot be known. */
        void **by_ends = map_slot(table->by_ends, &ends, sizeof ends);
        if (row->state != TCP_LISTEN || !*by_ends)
            *by_ends = row;
        else if (!repeated)
            *by_ends = ARENA_NEW(scratch, struct inet_row, 1);
    }
    return table;
}

static const struct inet_row *find_tcp(struct inquiry *inquiry, struct inet_connection ends)
{
    const struct inet_row *row = map_find(get_table(inquiry, "net/tcp")->by_ends, &ends, sizeof ends);
    return row ? row : map_find(get_table(inquiry, "net/tcp6")->by_ends, &ends, sizeof ends);
}

struct tcp_port socket_read_port(struct inquiry *inquiry, uint32_t port)
{
    struct tcp_port use = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(tcp_tables); i++) {
        const char *rows =
            objects_read_table(inquiry->objects, inquiry->target->reader_tid, "net", tcp_tables[i]);
        for (struct inet_row row; inet_row_take(&rows, &row);) {
            if (row.ends.local.port != port)
                continue;
            use.listening |= row.state == TCP_LISTEN;
            use.connections += row.state == TCP_ESTABLISHED;
        }
    }
    return use;
}

uint64_t socket_sum_backlogged_traffic(struct inquiry *inquiry)
{
    id_vector numbers = {0};
    if (inquiry->objects)
        proc_list_ids(AT_FDCWD, proc_path(inquiry->target->reader_tid, "fd").string, inquiry->view->scratch,
                      &numbers);
    uint64_t sum = 0;
    for (size_t i = 0; i < numbers.count && i < MOST_DESCRIPTORS_SEARCHED; i++) {
        const struct descriptor *each = descriptor_get(inquiry, numbers.items[i]);
        for (size_t at = 0; at < ARRAY_LENGTH(tcp_tables) && each->type == DESCRIPTOR_SOCKET; at++) {
            const struct inet_row *row =
                map_find(get_table(inquiry, tcp_tables[at])->by_inode, &each->inode, sizeof each->inode);
            if (row && row->state == TCP_ESTABLISHED && row->unsent)
                sum += tcp_read_traffic(inquiry, each, &row->ends).bytes;
        }
    }
    return sum;
}

static void find_peer(struct inquiry *inquiry, const struct inet_row *own, struct socket *socket)
{
    const struct inet_row *peer =
        find_tcp(inquiry, (struct inet_connection){own->ends.remote, own->ends.local});
    if (!peer || peer->state != TCP_ESTABLISHED)
        return;
    const struct inet_row *holder =
        peer->inode ? peer : find_tcp(inquiry, listening_ends(own->ends.remote.port));
    socket->peer = holder ? holder->inode : 0;
    socket->about_to_wake[DIRECTION_READ] = own->unread > 0 || peer->unsent > 0;
    socket->about_to_wake[DIRECTION_WRITE] = own->unsent == 0 || peer->unread == 0;
}

static const char *name_endpoint(const struct inquiry *inquiry, const struct inet_endpoint *endpoint)
{
    struct sockaddr_storage address;
    socklen_t size = inet_endpoint_address(endpoint, &address);
    return socket_name_address(inquiry, &address, size);
}

void socket_read_inet(struct inquiry *inquiry, const char *table_name, const struct descriptor *descriptor,
                      struct socket *socket)
{
    const struct inet_row *row =
        map_find(get_table(inquiry, table_name)->by_inode, &descriptor->inode, sizeof descriptor->inode);
    if (!row)
        return;
    socket->listening = row->ends.remote.port == 0;
    socket->name = name_endpoint(inquiry, socket->listening ? &row->ends.local : &row->ends.remote);
    if (socket->listening || !string_starts_with(table_name, "net/tcp") ||
        !objects_want_peers(inquiry->objects))
        return;
    struct tcp_traffic traffic = tcp_read_traffic(inquiry, descriptor, &row->ends);
    socket->traffic[DIRECTION_READ] = socket->traffic[DIRECTION_WRITE] = traffic.bytes;
    socket->silent_ms = row->state == TCP_ESTABLISHED ? traffic.silent_ms : 0;
    socket->is_client = !find_tcp(inquiry, listening_ends(row->ends.local.port));
    if (row->state == TCP_ESTABLISHED)
        find_peer(inquiry, row, socket);
}
