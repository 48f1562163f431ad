/* A line of /proc/PID/net/tcp, tcp6, udp or udp6. IPv4 addresses are mapped into IPv6. */
#pragma once

#include "runtime/kernel/sockets/tcp_traffic.h"

struct inet_row {
    struct inet_connection ends;
    uint64_t state, unsent, unread, inode;
};

/* Reads the next row of a table, and moves past it. False at the end, or if the table is NULL. */
bool inet_row_take(const char **table, struct inet_row *row);
/* Gives the address's size. */
socklen_t inet_endpoint_address(const struct inet_endpoint *endpoint, struct sockaddr_storage *address);
