/* Unix sockets. Only the kernel's sock_diag service knows their peers, and only within one namespace. */

#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "runtime/kernel/sockets/sock_diag.h"
#include "runtime/kernel/sockets/socket.h"

struct unix_row {
    uint32_t inode, peer;
    uint32_t unread, unsent, send_buffer; /* in bytes */
    bool listening, is_datagram;
    const char *name;
};

struct unix_table {
    const struct inquiry *inquiry;
    struct map *by_inode, *listeners; /* the second by the inodes of clients that wait to be accepted */
};

static void add_attribute(const struct inquiry *inquiry, struct unix_table *table, struct unix_row *row,
                          const struct rtattr *attribute)
{
    const uint32_t *words = RTA_DATA(attribute);
    size_t size = RTA_PAYLOAD(attribute);
    if (attribute->rta_type == UNIX_DIAG_NAME) {
        struct sockaddr_un address = {AF_UNIX};
        memcpy(address.sun_path, RTA_DATA(attribute), MIN(size, sizeof address.sun_path));
        row->name = socket_name_address(inquiry, &address, sizeof address);
    } else if (attribute->rta_type == UNIX_DIAG_PEER && size >= sizeof *words) {
        row->peer = words[0];
    } else if (attribute->rta_type == UNIX_DIAG_RQLEN && size >= sizeof *words) {
        row->unread = words[0];
    } else if (attribute->rta_type == UNIX_DIAG_MEMINFO && size > SK_MEMINFO_SNDBUF * sizeof *words) {
        row->unsent = words[SK_MEMINFO_WMEM_ALLOC];
        row->send_buffer = words[SK_MEMINFO_SNDBUF];
    } else if (attribute->rta_type == UNIX_DIAG_ICONS) {
        for (size_t i = 0; i < size / sizeof *words; i++)
            *map_slot(table->listeners, &words[i], sizeof *words) = row;
    }
}

static void add_row(const struct nlmsghdr *header, void *context)
{
    struct unix_table *table = context;
    const struct inquiry *inquiry = table->inquiry;
    const struct unix_diag_msg *message = NLMSG_DATA(header);
    struct unix_row *row = ARENA_NEW(inquiry->view->scratch, struct unix_row, 1);
    row->inode = message->udiag_ino;
    row->listening = message->udiag_state == TCP_LISTEN;
    row->is_datagram = message->udiag_type == SOCK_DGRAM;
    *map_slot(table->by_inode, &row->inode, sizeof row->inode) = row;
    int left = (int)(header->nlmsg_len - NLMSG_LENGTH(sizeof *message));
    for (const struct rtattr *each = (const void *)(message + 1); RTA_OK(each, left);
         each = RTA_NEXT(each, left))
        add_attribute(inquiry, table, row, each);
}

static void fill_table(const struct inquiry *inquiry, struct unix_table *table)
{
    const struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
        {AF_UNIX, .udiag_states = UINT32_MAX,
         .udiag_show =
             UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS | UDIAG_SHOW_RQLEN | UDIAG_SHOW_MEMINFO},
    };
    sock_diag_ask(inquiry, &request.header, add_row, table);
}

static const struct unix_table *get_table(struct inquiry *inquiry)
{
    struct arena *scratch = inquiry->view->scratch;
    void **slot = socket_table_slot(inquiry, "unix");
    if (!*slot) {
        struct unix_table table = {inquiry, map_create(scratch), map_create(scratch)};
        fill_table(inquiry, &table);
        *slot = arena_copy(scratch, &table, sizeof table);
    }
    return *slot;
}

void socket_read_unix(struct inquiry *inquiry, uint64_t inode, struct socket *socket)
{
    const struct unix_table *table = get_table(inquiry);
    uint32_t key = inode;
    const struct unix_row *row = map_find(table->by_inode, &key, sizeof key);
    if (!row)
        return;
    const struct unix_row *peer = row->peer ? map_find(table->by_inode, &row->peer, sizeof row->peer)
                                            : map_find(table->listeners, &key, sizeof key);
    socket->listening = row->listening;
    socket->about_to_wake[DIRECTION_READ] = row->unread > 0;
    /* The kernel wakes a writer once its buffer is three quarters free. Datagrams also queue up by number. */
    socket->about_to_wake[DIRECTION_WRITE] =
        row->is_datagram ? row->unsent == 0 : row->unsent <= row->send_buffer / 4;
    /* Unix sockets count no bytes, but a writer's queue shrinks as they are read. */
    socket->traffic[DIRECTION_WRITE] = row->unsent;
    socket->name = peer && peer->name ? peer->name : row->name;
    socket->is_client = peer && peer->name && !row->name;
    /* Anyone may send to a datagram socket that has a name. */
    if (peer && !(row->is_datagram && row->name))
        socket->peer = peer->inode;
}
