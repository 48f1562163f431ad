/* How many bytes a TCP socket has received, and had acknowledged. /proc/PID/io leaves out send and recv. */
#pragma once

#include <netinet/in.h>

#include "runtime/kernel/descriptor.h"

/* An IPv4 address is held in its mapped form, since either family can connect to the other. */
struct inet_endpoint {
    struct in6_addr host;
    uint32_t port;
};

struct inet_connection {
    struct inet_endpoint local, remote;
};

/* Zero where the kernel will not say. */
struct tcp_traffic {
    uint64_t bytes;     /* one more than their sum; the kernel counts from Linux 4.1 on */
    uint32_t silent_ms; /* since data last went either way */
};

struct tcp_traffic tcp_read_traffic(const struct inquiry *inquiry, const struct descriptor *descriptor,
                                    const struct inet_connection *ends);
