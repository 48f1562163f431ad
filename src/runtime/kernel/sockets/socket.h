/* What a socket is connected to, from the kernel's tables for the target's network namespace. */
#pragma once

#include "runtime/kernel/descriptor.h"

struct socket {
    const char *name; /* the other end if it has one, else its own: "127.0.0.1:80"; interned, or NULL */
    bool listening;
    bool is_client; /* this side opened the connection */
    /* The inode of the one socket that can end a wait on this one: its peer on this machine, or the listener
     * that has yet to accept it. 0 if there is none in sight. */
    uint64_t peer;
    /* The queues do not agree with a wait in that direction: data or room is there, or on its way. The waiter
     * is then about to run, with no help from the peer. */
    bool about_to_wake[DIRECTION_COUNT];
    uint64_t traffic[DIRECTION_COUNT]; /* for a wait in that direction, as in struct resource */
    uint32_t silent_ms;                /* as in struct tcp_traffic */
};

/* Never NULL; read once in an inquiry. */
const struct socket *socket_get(struct inquiry *inquiry, struct descriptor *descriptor);
/* Sets the attributes of a wait on this socket alone. */
void socket_describe_connection(const struct inquiry *inquiry, const struct socket *socket,
                                bool without_timeout, struct wait_edge *wait);
/* SO_RCVTIMEO or SO_SNDTIMEO, which is 0 for none. False if the kernel will not say. */
bool socket_read_timeout(const struct inquiry *inquiry, const struct descriptor *descriptor,
                         enum direction direction, int64_t *timeout);
/* "127.0.0.1:80", "[::1]:80" or a path, interned; NULL for other families and for nameless sockets. */
const char *socket_name_address(const struct inquiry *inquiry, const void *address, size_t size);

/* The use of one TCP port in a live target's network namespace. */
struct tcp_port {
    bool listening;
    size_t connections; /* established, with this port at their local end */
};

struct tcp_port socket_read_port(struct inquiry *inquiry, uint32_t port);

/* The traffic of the target's TCP sockets that have data queued to send; 0 if none has. A transfer over a
 * slow link keeps its queue filled, while a heartbeat or a log line leaves at once. */
uint64_t socket_sum_backlogged_traffic(struct inquiry *inquiry);

/* For socket_get. */
void socket_read_unix(struct inquiry *inquiry, uint64_t inode, struct socket *socket);
void socket_read_inet(struct inquiry *inquiry, const char *table_name, const struct descriptor *descriptor,
                      struct socket *socket);
/* Where the table of that name is kept for all processes in the target's network namespace. */
void **socket_table_slot(struct inquiry *inquiry, const char *name);
