/* The kernel's sock_diag service, which describes the sockets of one network namespace. */
#pragma once

#include <linux/netlink.h>

#include "runtime/inquiry.h"

typedef void sock_diag_listener(const struct nlmsghdr *reply, void *context);

/* Sends the request in the target's namespace, and passes on each reply. Entering another namespace takes
 * privilege; without it there are no replies. */
void sock_diag_ask(const struct inquiry *inquiry, const struct nlmsghdr *request,
                   sock_diag_listener *listener, void *context);
