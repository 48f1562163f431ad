#include "diagnose/own_listener.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "attach/proc.h"
#include "runtime/kernel/sockets/inet_row.h"

struct listening_socket {
    struct inet_endpoint address;
    const char *link; /* of a descriptor in /proc */
    bool owned;
};

typedef VECTOR(struct listening_socket) listening_socket_vector;

static void add_listeners(struct arena *arena, pid_t pid, const char *table, uint16_t port,
                          listening_socket_vector *sockets)
{
    AUTO_TEXT struct text content = {0};
    if (!proc_read(proc_path(pid, "net/%s", table), &content))
        return;
    const char *rows = text_string(&content);
    for (struct inet_row row; inet_row_take(&rows, &row);) {
        if (row.state == TCP_LISTEN && row.ends.local.port == port)
            VECTOR_PUSH(arena, sockets,
                        {row.ends.local, arena_format(arena, "socket:[%" PRIu64 "]", row.inode)});
    }
}

static bool is_live_target(const struct process *process)
{
    return process->source == SOURCE_LIVE && !process->outside && !process->exited;
}

/* Returns one of those that this process owns, or NULL. */
static const struct listening_socket *mark_owned(pid_t pid, listening_socket_vector *sockets)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct listening_socket *own = NULL;
    id_vector descriptors = {0};
    proc_list_ids(AT_FDCWD, proc_path(pid, "fd").string, &scratch, &descriptors);
    VECTOR_EACH (descriptor, &descriptors) {
        const char *link = proc_read_link(proc_path(pid, "fd/%d", *descriptor), &scratch);
        VECTOR_EACH (each, sockets) {
            if (string_equals(link, each->link)) {
                each->owned = true;
                own = each;
            }
        }
    }
    return own;
}

static bool has_stranger(const struct snapshot *snapshot, listening_socket_vector *sockets)
{
    VECTOR_EACH (process, &snapshot->processes) {
        if (is_live_target(*process))
            mark_owned((*process)->pid, sockets);
    }
    VECTOR_EACH (each, sockets) {
        if (!each->owned)
            return true;
    }
    return false;
}

static void set_address(struct inet_endpoint endpoint, struct own_listener *listener)
{
    if (IN6_IS_ADDR_UNSPECIFIED(&endpoint.host))
        endpoint.host = in6addr_loopback;
    else if (IN6_IS_ADDR_V4MAPPED(&endpoint.host) && !endpoint.host.s6_addr32[3])
        endpoint.host.s6_addr32[3] = htonl(INADDR_LOOPBACK);
    listener->size = inet_endpoint_address(&endpoint, &listener->address);
}

bool own_listener_find(const struct snapshot *snapshot, const struct process *process, uint16_t port,
                       struct own_listener *listener)
{
    if (!is_live_target(process))
        return false;
    AUTO_ARENA struct arena arena = {0};
    listening_socket_vector sockets = {0};
    add_listeners(&arena, process->pid, "tcp", port, &sockets);
    add_listeners(&arena, process->pid, "tcp6", port, &sockets);
    const struct listening_socket *own = sockets.count ? mark_owned(process->pid, &sockets) : NULL;
    if (!own)
        return false;
    const char *namespace = proc_read_link(proc_path(process->pid, "ns/net"), &arena);
    set_address(own->address, listener);
    listener->reachable =
        namespace && string_equals(namespace, proc_read_link(proc_path(getpid(), "ns/net"), &arena));
    listener->shared = has_stranger(snapshot, &sockets);
    return true;
}
