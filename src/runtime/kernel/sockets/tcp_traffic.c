#include "runtime/kernel/sockets/tcp_traffic.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/param.h>

#include "base/file.h"
#include "runtime/kernel/sockets/sock_diag.h"

/* The start of the kernel's struct tcp_info. Most C libraries' copies end before the counters. */
struct tcp_counters {
    unsigned char earlier_fields[44];
    uint32_t last_data_sent, last_ack_sent, last_data_received; /* milliseconds ago */
    unsigned char other_fields[64];
    uint64_t bytes_acknowledged, bytes_received;
};

_Static_assert(offsetof(struct tcp_counters, bytes_acknowledged) == 120, "the kernel's offset");

static struct tcp_traffic decode_info(const void *info, size_t size)
{
    struct tcp_counters counters = {0};
    memcpy(&counters, info, MIN(size, sizeof counters));
    return (struct tcp_traffic){
        size < sizeof counters ? 0 : 1 + counters.bytes_acknowledged + counters.bytes_received,
        MIN(counters.last_data_sent, counters.last_data_received)};
}

static void read_reply(const struct nlmsghdr *reply, void *traffic)
{
    const struct inet_diag_msg *message = NLMSG_DATA(reply);
    int left = (int)(reply->nlmsg_len - NLMSG_LENGTH(sizeof *message));
    for (const struct rtattr *each = (const void *)(message + 1); RTA_OK(each, left);
         each = RTA_NEXT(each, left))
        if (each->rta_type == INET_DIAG_INFO)
            *(struct tcp_traffic *)traffic = decode_info(RTA_DATA(each), RTA_PAYLOAD(each));
}

static struct tcp_traffic ask_service(const struct inquiry *inquiry, const struct inet_connection *ends)
{
    bool version4 = IN6_IS_ADDR_V4MAPPED(&ends->local.host);
    size_t skipped = version4 ? 3 : 0, size = (4 - skipped) * sizeof(uint32_t);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
        {version4 ? AF_INET : AF_INET6, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), .idiag_states = UINT32_MAX,
         .id = {htons(ends->local.port), htons(ends->remote.port),
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    memcpy(request.body.id.idiag_src, ends->local.host.s6_addr32 + skipped, size);
    memcpy(request.body.id.idiag_dst, ends->remote.host.s6_addr32 + skipped, size);
    struct tcp_traffic traffic = {0};
    sock_diag_ask(inquiry, &request.header, read_reply, &traffic);
    return traffic;
}

/* This works in any network namespace, and for a socket that is bound to a device. */
static struct tcp_traffic ask_socket(const struct inquiry *inquiry, const struct descriptor *descriptor)
{
    AUTO_CLOSE int copy = descriptor_copy(inquiry, descriptor);
    struct tcp_counters counters;
    socklen_t size = sizeof counters;
    return copy >= 0 && getsockopt(copy, IPPROTO_TCP, TCP_INFO, &counters, &size) == 0
               ? decode_info(&counters, size)
               : (struct tcp_traffic){0};
}

struct tcp_traffic tcp_read_traffic(const struct inquiry *inquiry, const struct descriptor *descriptor,
                                    const struct inet_connection *ends)
{
    struct tcp_traffic traffic = ask_service(inquiry, ends);
    return traffic.bytes || traffic.silent_ms ? traffic : ask_socket(inquiry, descriptor);
}
