#include "runtime/kernel/sockets/socket.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "runtime/kernel/holders/objects.h"

static const struct {
    const char *protocol, *table;
} inet_tables[] = {{"TCP", "net/tcp"}, {"TCPv6", "net/tcp6"}, {"UDP", "net/udp"}, {"UDPv6", "net/udp6"}};

static void read_socket(struct inquiry *inquiry, const struct descriptor *descriptor, struct socket *socket)
{
    char protocol[32] = "";
    struct proc_path path = proc_path(inquiry->target->reader_tid, "fd/%d", descriptor->number);
    if (getxattr(path.string, "system.sockprotoname", protocol, sizeof protocol - 1) < 0)
        return;
    if (string_starts_with(protocol, "UNIX"))
        socket_read_unix(inquiry, descriptor->inode, socket);
    for (size_t i = 0; i < ARRAY_LENGTH(inet_tables); i++)
        if (string_equals(protocol, inet_tables[i].protocol))
            socket_read_inet(inquiry, inet_tables[i].table, descriptor, socket);
}

const struct socket *socket_get(struct inquiry *inquiry, struct descriptor *descriptor)
{
    if (!descriptor->socket) {
        descriptor->socket = ARENA_NEW(inquiry->view->scratch, struct socket, 1);
        if (descriptor->type == DESCRIPTOR_SOCKET)
            read_socket(inquiry, descriptor, descriptor->socket);
        if (!descriptor->socket->name)
            descriptor->socket->name = descriptor->name;
    }
    return descriptor->socket;
}

void socket_describe_connection(const struct inquiry *inquiry, const struct socket *socket,
                                bool without_timeout, struct wait_edge *wait)
{
    view_set_flag(inquiry->view, wait, ATTRIBUTE_AWAITS_REPLY, socket->is_client);
    view_set_flag(inquiry->view, wait, ATTRIBUTE_NO_TIMEOUT, socket->is_client && without_timeout);
    if (socket->silent_ms)
        view_set_number(inquiry->view, wait, ATTRIBUTE_SILENT_MS, socket->silent_ms);
    if (socket->peer)
        view_set_number(inquiry->view, wait, ATTRIBUTE_PEER_SOCKET, (int64_t)socket->peer);
}

/* No file shows a socket's options: they can be read only through a copy of its descriptor. */
bool socket_read_timeout(const struct inquiry *inquiry, const struct descriptor *descriptor,
                         enum direction direction, int64_t *timeout)
{
    AUTO_CLOSE int copy = descriptor_copy(inquiry, descriptor);
    struct timeval time;
    socklen_t size = sizeof time;
    int option = direction == DIRECTION_READ ? SO_RCVTIMEO : SO_SNDTIMEO;
    if (copy < 0 || getsockopt(copy, SOL_SOCKET, option, &time, &size) != 0)
        return false;
    *timeout = timeval_duration(time);
    return true;
}

const char *socket_name_address(const struct inquiry *inquiry, const void *address, size_t size)
{
    union {
        struct sockaddr_in version4;
        struct sockaddr_in6 version6;
        struct sockaddr_un local;
        char terminated[sizeof(struct sockaddr_un) + 1];
    } copy = {.terminated = ""};
    memcpy(&copy, address, MIN(size, sizeof copy.local));
    char host[INET6_ADDRSTRLEN];
    switch (copy.local.sun_family) {
    case AF_INET:
        inet_ntop(AF_INET, &copy.version4.sin_addr, host, sizeof host);
        return inquiry_format(inquiry, "%s:%u", host, ntohs(copy.version4.sin_port));
    case AF_INET6:
        inet_ntop(AF_INET6, &copy.version6.sin6_addr, host, sizeof host);
        return inquiry_format(inquiry, "[%s]:%u", host, ntohs(copy.version6.sin6_port));
    case AF_UNIX: {
        const char *path = copy.terminated + offsetof(struct sockaddr_un, sun_path);
        if (path[0])
            return snapshot_string(inquiry->snapshot, path);
        return path[1] ? inquiry_format(inquiry, "@%s", path + 1) : NULL;
    }
    default:
        return NULL;
    }
}

void **socket_table_slot(struct inquiry *inquiry, const char *name)
{
    void **own = map_slot(inquiry->socket_tables, name, strlen(name));
    if (*own)
        return *own;
    struct arena *scratch = inquiry->view->scratch;
    const char *namespace = proc_read_link(proc_path(inquiry->target->reader_tid, "ns/net"), scratch);
    if (!namespace)
        return *own = ARENA_NEW(scratch, void *, 1);
    const char *key = arena_format(scratch, "%s %s", namespace, name);
    objects_recall(inquiry->objects, MEMO_SOCKET_TABLE, key, strlen(key), own, sizeof(void *));
    return *own;
}
