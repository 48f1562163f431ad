#include "runtime/kernel/sockets/sock_diag.h"

#include <fcntl.h>
#include <linux/sock_diag.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"

enum {
    REPLY_SIZE = 32 << 10
};

static int open_service(const struct inquiry *inquiry)
{
    struct arena *scratch = inquiry->view->scratch;
    struct proc_path path = proc_path(inquiry->target->reader_tid, "ns/net");
    bool foreign =
        !string_equals(proc_read_link(path, scratch), proc_read_link(proc_path(getpid(), "ns/net"), scratch));
    AUTO_CLOSE int home = foreign ? open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC) : -1;
    AUTO_CLOSE int away = foreign ? open(path.string, O_RDONLY | O_CLOEXEC) : -1;
    /* The first call proves that there is a way back. */
    if (foreign && (setns(home, CLONE_NEWNET) != 0 || setns(away, CLONE_NEWNET) != 0))
        return -1;
    int service = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (foreign && setns(home, CLONE_NEWNET) != 0)
        descriptor_close(&service);
    return service;
}

void sock_diag_ask(const struct inquiry *inquiry, const struct nlmsghdr *request,
                   sock_diag_listener *listener, void *context)
{
    AUTO_CLOSE int service = open_service(inquiry);
    if (service < 0 || send(service, request, request->nlmsg_len, 0) < 0)
        return;
    AUTO_FREE struct nlmsghdr *reply = memory_allocate(REPLY_SIZE);
    for (ssize_t left; (left = recv(service, reply, REPLY_SIZE, MSG_DONTWAIT)) > 0;)
        for (const struct nlmsghdr *header = reply; NLMSG_OK(header, left);
             header = NLMSG_NEXT(header, left)) {
            if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return;
            listener(header, context);
        }
}
