/* poll, select and epoll: what is watched, and who could make any of it ready. */
#include <poll.h>
#include <sys/param.h>

#include "runtime/kernel/calls/decoders.h"
#include "runtime/kernel/holders/objects.h"
#include "runtime/kernel/holders/peers.h"
#include "runtime/kernel/sockets/socket.h"

enum {
    READ_LIMIT = 1 << 16,
    EXAMINED_LIMIT = 64,
    NAMED_LIMIT = 3,
    SELECT_SETS = 3,
};

/* epoll's event bits are poll's. */
typedef VECTOR(struct pollfd) watch_vector;

static int compare_watches(const void *a, const void *b)
{
    return COMPARE(((const struct pollfd *)a)->fd, ((const struct pollfd *)b)->fd);
}

static bool is_listening(struct inquiry *inquiry, struct descriptor *descriptor)
{
    return socket_get(inquiry, descriptor)->listening;
}

/* Appends the names of the first few listeners, or of the first few others, and counts them. */
static size_t append_names(struct inquiry *inquiry, const watch_vector *watches, bool listeners,
                           struct text *names)
{
    size_t named = 0;
    for (size_t i = 0; i < MIN(watches->count, EXAMINED_LIMIT) && named < NAMED_LIMIT; i++) {
        struct descriptor *descriptor = descriptor_get(inquiry, watches->items[i].fd);
        if (is_listening(inquiry, descriptor) == listeners)
            text_append_format(names, "%s%s", named++ ? ", " : "", socket_get(inquiry, descriptor)->name);
    }
    return named;
}

/* A server is best known by where it listens. */
static void name_watches(struct inquiry *inquiry, const watch_vector *watches, struct wait_edge *wait)
{
    AUTO_TEXT struct text names = {0};
    size_t listeners = append_names(inquiry, watches, true, &names);
    size_t others = watches->count - (listeners ? listeners : append_names(inquiry, watches, false, &names));
    wait->resource.name = snapshot_string(inquiry->snapshot, text_string(&names));
    view_set_flag(inquiry->view, wait, ATTRIBUTE_LISTENING, listeners > 0);
    if (others)
        view_set_number(inquiry->view, wait, ATTRIBUTE_OTHER_DESCRIPTORS, (int64_t)others);
}

static bool have_peers(struct inquiry *inquiry, const watch_vector *watches)
{
    VECTOR_EACH (watch, watches) {
        struct descriptor *descriptor = descriptor_get(inquiry, watch->fd);
        if (descriptor->type != DESCRIPTOR_PIPE && !socket_get(inquiry, descriptor)->peer)
            return false;
    }
    return true;
}

static bool add_peers(struct inquiry *inquiry, const watch_vector *watches, struct wait_edge *wait)
{
    bool closed = true, orphans = true;
    VECTOR_EACH (watch, watches) {
        struct descriptor *descriptor = descriptor_get(inquiry, watch->fd);
        if (watch->events & POLLOUT)
            closed &= peers_add(inquiry, descriptor, DIRECTION_WRITE, wait);
        if (watch->events & POLLIN || !(watch->events & POLLOUT))
            closed &= peers_add(inquiry, descriptor, DIRECTION_READ, wait);
        orphans &= !(watch->events & POLLOUT) && peers_are_orphans(inquiry, descriptor);
    }
    view_set_flag(inquiry->view, wait, ATTRIBUTE_ORPHANED_WRITER, orphans);
    return closed;
}

static uint64_t sum_traffic(struct inquiry *inquiry, const watch_vector *watches)
{
    uint64_t traffic = 0;
    for (size_t i = 0; i < MIN(watches->count, EXAMINED_LIMIT); i++) {
        const struct pollfd *watch = &watches->items[i];
        traffic += socket_get(inquiry, descriptor_get(inquiry, watch->fd))
                       ->traffic[watch->events & POLLOUT ? DIRECTION_WRITE : DIRECTION_READ];
    }
    return traffic;
}

/* Polling one socket is how a client gives its request a timeout. Other timed polls are event loops, whose
 * peers are not worth a search of the machine. */
static bool wants_peers(struct inquiry *inquiry, const watch_vector *watches, const struct wait_edge *wait)
{
    if (wait->timed)
        return watches->count == 1 &&
               descriptor_get(inquiry, watches->items[0].fd)->type == DESCRIPTOR_SOCKET;
    return watches->count <= EXAMINED_LIMIT;
}

static void decode(struct inquiry *inquiry, const watch_vector *watches, bool awaits_signals,
                   struct wait_edge *wait)
{
    name_watches(inquiry, watches, wait);
    wait->resource.traffic = sum_traffic(inquiry, watches);
    const struct descriptor *first = descriptor_get(inquiry, watches->items[0].fd);
    if (watches->count == 1 && first->type == DESCRIPTOR_SOCKET)
        wait->resource.address = first->inode;
    if (watches->count == 1)
        socket_describe_connection(
            inquiry, socket_get(inquiry, descriptor_get(inquiry, watches->items[0].fd)), !wait->timed, wait);
    if (!wants_peers(inquiry, watches, wait) || !have_peers(inquiry, watches))
        return;
    /* Any handler ends these calls, and event loops count on that. */
    awaits_signals |= view_planned_signals(inquiry->view) != 0;
    if (add_peers(inquiry, watches, wait) && !awaits_signals)
        objects_close_wait(inquiry->objects, inquiry->target->pid, wait);
}

static void describe(struct inquiry *inquiry, watch_vector *watches, bool awaits_signals,
                     struct wait_edge *wait)
{
    if (watches->count == 0)
        return;
    VECTOR_SORT(watches, compare_watches);
    const uint64_t key[] = {hash_bytes(watches->items, watches->count * sizeof *watches->items, 0),
                            wait->timed, awaits_signals};
    void **slot = map_slot(inquiry->polls, key, sizeof key);
    if (!*slot) {
        decode(inquiry, watches, awaits_signals, wait);
        *slot = arena_copy(inquiry->view->scratch, wait, sizeof *wait);
    }
    int64_t timeout = wait->timeout;
    *wait = inquiry_copy_wait(inquiry, *slot);
    wait->timeout = timeout;
}

/* With nothing to watch, poll and select are old ways to sleep. */
static void describe_or_sleep(struct inquiry *inquiry, watch_vector *watches, bool awaits_signals,
                              struct wait_edge *wait)
{
    if (watches->count == 0)
        wait->resource.kind = wait->timed ? WAIT_SLEEP : WAIT_SIGNAL;
    describe(inquiry, watches, awaits_signals, wait);
}

static void describe_poll(struct inquiry *inquiry, const uint64_t *arguments, bool awaits_signals,
                          struct wait_edge *wait)
{
    size_t count = MIN((uint32_t)arguments[1], READ_LIMIT);
    watch_vector watches = {ARENA_NEW(inquiry->view->scratch, struct pollfd, count)};
    if (!target_read(inquiry->target, arguments[0], watches.items, count * sizeof *watches.items))
        return;
    for (size_t i = 0; i < count; i++)
        if (watches.items[i].fd >= 0)
            watches.items[watches.count++] = (struct pollfd){watches.items[i].fd, watches.items[i].events};
    describe_or_sleep(inquiry, &watches, awaits_signals, wait);
}

void kernel_describe_poll(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    describe_poll(inquiry, thread->task.call.arguments, false, wait);
}

void kernel_describe_ppoll(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    describe_poll(inquiry, thread->task.call.arguments, thread->task.call.arguments[3] != 0, wait);
}

static void describe_select(struct inquiry *inquiry, const uint64_t *arguments, bool awaits_signals,
                            struct wait_edge *wait)
{
    static const short events[SELECT_SETS] = {POLLIN, POLLOUT, POLLPRI};
    size_t count = MIN((uint32_t)arguments[0], READ_LIMIT), size = howmany(count, CHAR_BIT);
    unsigned char *sets = arena_allocate(inquiry->view->scratch, SELECT_SETS * size);
    for (size_t set = 0; set < SELECT_SETS; set++)
        if (arguments[1 + set] && !target_read(inquiry->target, arguments[1 + set], sets + set * size, size))
            return;
    watch_vector watches = {0};
    for (size_t number = 0; number < count; number++) {
        int wanted = 0;
        for (size_t set = 0; set < SELECT_SETS; set++)
            wanted |= isset(sets + set * size, number) ? events[set] : 0;
        if (wanted)
            VECTOR_PUSH(inquiry->view->scratch, &watches, (struct pollfd){(int)number, (short)wanted});
    }
    describe_or_sleep(inquiry, &watches, awaits_signals, wait);
}

void kernel_describe_select(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    describe_select(inquiry, thread->task.call.arguments, false, wait);
}

void kernel_describe_pselect(struct inquiry *inquiry, const struct thread_view *thread,
                             struct wait_edge *wait)
{
    const uint64_t *arguments = thread->task.call.arguments;
    describe_select(inquiry, arguments, arguments[5] && view_read_pointer(inquiry->view, arguments[5]), wait);
}

/* "tfd: 5 events: 19 data: ..." */
static watch_vector parse_epoll(struct arena *arena, const char *info)
{
    watch_vector watches = {0};
    for (const char *rest = proc_field(info, "tfd"); *rest; rest = proc_field(strchrnul(rest, '\n'), "tfd")) {
        char *end;
        int number = (int)strtol(rest, &end, 10);
        unsigned long events =
            string_starts_with(end, " events:") ? strtoul(end + strlen(" events:"), NULL, 16) : 0;
        VECTOR_PUSH(arena, &watches, (struct pollfd){number, (short)(events & (POLLIN | POLLOUT))});
    }
    return watches;
}

static void describe_epoll(struct inquiry *inquiry, const uint64_t *arguments, bool awaits_signals,
                           struct wait_edge *wait)
{
    struct descriptor *descriptor = descriptor_get(inquiry, (int)arguments[0]);
    struct wait_edge **known = &descriptor->waits[wait->timed];
    if (!*known) {
        watch_vector watches = parse_epoll(inquiry->view->scratch, descriptor->info);
        describe(inquiry, &watches, awaits_signals, wait);
        /* Another thread can add a descriptor that is ready. */
        if (wait->rule == WAKERS_ANY && inquiry->threads.count > 1)
            inquiry_add_waker(inquiry, wait, inquiry->target->pid, 0);
        *known = arena_copy(inquiry->view->scratch, wait, sizeof *wait);
    }
    int64_t timeout = wait->timeout;
    *wait = inquiry_copy_wait(inquiry, *known);
    wait->timeout = timeout;
}

void kernel_describe_epoll(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    describe_epoll(inquiry, thread->task.call.arguments, false, wait);
}

void kernel_describe_masked_epoll(struct inquiry *inquiry, const struct thread_view *thread,
                                  struct wait_edge *wait)
{
    describe_epoll(inquiry, thread->task.call.arguments, thread->task.call.arguments[4] != 0, wait);
}
