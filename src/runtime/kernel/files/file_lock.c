/* flock, POSIX and open-file-description locks. The `lock:` lines of fdinfo name the real holders, where
 * /proc/locks gives no pid for some locks and a stale one for others. */
#include "runtime/kernel/files/file_lock.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>

#include "runtime/kernel/calls/decoders.h"
#include "runtime/kernel/holders/objects.h"
#include "runtime/kernel/holders/process_set.h"

static const char *const family_names[] = {"flock", "POSIX", "OFD"};

/* "lock: 1: POSIX ADVISORY WRITE 4121 fe:01:77 0 EOF" */
static bool parse_lock(const char *line, struct file_lock *lock)
{
    char family[8], mode[8], pid[16], inode[24], first[24], last[24];
    if (!string_starts_with(line, "lock:") ||
        sscanf(line, "lock: %*s %7s %*s %7s %15s %*[^:]:%*[^:]:%23s %23s %23s", family, mode, pid, inode,
               first, last) != 6)
        return false;
    *lock = (struct file_lock){
        .family = string_equals(family, "FLOCK")   ? LOCK_OF_FLOCK
                  : string_equals(family, "POSIX") ? LOCK_OF_PROCESS
                                                   : LOCK_OF_DESCRIPTION,
        .exclusive = string_equals(mode, "WRITE"),
        .first = strtoull(first, NULL, 10),
        .last = string_equals(last, "EOF") ? UINT64_MAX : strtoull(last, NULL, 10),
        .inode = strtoull(inode, NULL, 10),
        .taken_by = (pid_t)strtol(pid, NULL, 10),
    };
    return lock->family != LOCK_OF_DESCRIPTION || string_equals(family, "OFDLCK");
}

static bool conflicts(const struct file_lock *wanted, const struct file_lock *held)
{
    return (wanted->family == LOCK_OF_FLOCK) == (held->family == LOCK_OF_FLOCK) &&
           (wanted->exclusive || held->exclusive) && wanted->first <= held->last &&
           held->first <= wanted->last;
}

bool file_lock_is_held_through(const struct descriptor *descriptor, const struct file_lock *wanted)
{
    struct file_lock held;
    for (const char *line = descriptor->info; line; line = proc_next_line(line))
        if (parse_lock(line, &held) && conflicts(wanted, &held))
            return true;
    return false;
}

/* A request for a lock. With no pid, it stands for that of any process which holds no such lock yet. */
struct lock_request {
    const struct descriptor *descriptor;
    const struct file_lock *wanted;
    pid_t pid;
};

struct lock_holders {
    struct process_set all;
    bool share_description; /* one of them has a lock that another took */
};

static bool find_conflict(const struct inquiry *inquiry, const struct lock_request *request,
                          struct opening *opening, struct file_lock *held)
{
    const struct descriptor *descriptor = request->descriptor;
    for (const char *line = objects_read_info(inquiry->objects, opening); line; line = proc_next_line(line)) {
        if (!parse_lock(line, held) || !conflicts(request->wanted, held))
            continue;
        bool same_file = descriptor->inode ? held->inode == descriptor->inode
                                           : string_equals(opening->link, descriptor->link);
        bool own_lock = opening->pid == request->pid && held->family == request->wanted->family &&
                        (held->family == LOCK_OF_PROCESS || opening->number == descriptor->number);
        if (same_file && !own_lock)
            return true;
    }
    return false;
}

static const struct lock_holders *list_holders(const struct inquiry *inquiry, struct lock_request request)
{
    const struct descriptor *descriptor = request.descriptor;
    const struct file_lock *wanted = request.wanted;
    const uint64_t key[] = {hash_bytes(descriptor->link, strlen(descriptor->link), 0),
                            descriptor->inode,
                            wanted->family,
                            wanted->exclusive,
                            wanted->first,
                            wanted->last,
                            request.pid,
                            request.pid ? descriptor->number : 0};
    struct lock_holders *holders;
    if (OBJECTS_RECALL(inquiry->objects, MEMO_LOCK_HOLDERS, key, &holders))
        return holders;
    opening_vector openings = objects_find_openings(inquiry->objects, descriptor->link);
    VECTOR_EACH (opening, &openings) {
        struct file_lock held;
        if (!find_conflict(inquiry, &request, opening, &held))
            continue;
        process_set_add(inquiry, &holders->all, opening->pid);
        holders->share_description |= held.family != LOCK_OF_PROCESS && held.taken_by != opening->pid;
    }
    return holders;
}

/* Every separate lock must go, but any process that shares a locked description can release that one. */
static void find_holders(struct inquiry *inquiry, const struct descriptor *descriptor,
                         const struct file_lock *wanted, struct wait_edge *wait)
{
    pid_t pid = inquiry->target->pid;
    const struct lock_holders *holders = list_holders(inquiry, (struct lock_request){descriptor, wanted});
    if (process_set_has(&holders->all, pid) &&
        (wanted->family == LOCK_OF_PROCESS || file_lock_is_held_through(descriptor, wanted)))
        holders = list_holders(inquiry, (struct lock_request){descriptor, wanted, pid});
    process_set_give(inquiry, &holders->all, wait);
    if (wait->wakers.count > 0 && !holders->share_description)
        wait->rule = WAKERS_ALL;
    else
        objects_close_wait(inquiry->objects, pid, wait);
}

void file_lock_describe(struct inquiry *inquiry, const struct descriptor *descriptor,
                        const struct file_lock *wanted, struct wait_edge *wait)
{
    *wait = (struct wait_edge){.resource.kind = WAIT_FILE_LOCK,
                               .resource.name = descriptor->name,
                               .resource.address = descriptor->inode,
                               .resource.shared = true};
    if (!wanted)
        return;
    view_set_name(inquiry->view, wait, ATTRIBUTE_FILE_LOCK_TYPE, family_names[wanted->family]);
    view_set_flag(inquiry->view, wait, ATTRIBUTE_EXCLUSIVE, wanted->exclusive);
    if (descriptor->link)
        find_holders(inquiry, descriptor, wanted, wait);
    /* These calls take no timeout, so programs give them one with an alarm, which cannot be seen. */
    wait->inferred |= wait->rule != WAKERS_OPEN && view_awaited_signals(inquiry->view) & signal_bit(SIGALRM);
}

void kernel_describe_flock(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    const uint64_t *arguments = thread->task.call.arguments;
    struct file_lock wanted = {LOCK_OF_FLOCK, .exclusive = arguments[1] & LOCK_EX, .last = UINT64_MAX};
    file_lock_describe(inquiry, descriptor_get(inquiry, (int)arguments[0]), &wanted, wait);
}

static void set_range(const struct flock *request, uint64_t position, struct file_lock *lock)
{
    uint64_t start = (request->l_whence == SEEK_CUR ? position : 0) + request->l_start;
    lock->first = request->l_len < 0 ? start + request->l_len : start;
    lock->last = request->l_len == 0 ? UINT64_MAX : (request->l_len < 0 ? start : start + request->l_len) - 1;
}

void kernel_describe_fcntl(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    const uint64_t *arguments = thread->task.call.arguments;
    int command = (int)arguments[1];
    if (command != F_SETLKW && command != F_OFD_SETLKW) {
        kernel_describe_descriptor(inquiry, thread, wait);
        return;
    }
    const struct descriptor *descriptor = descriptor_get(inquiry, (int)arguments[0]);
    struct flock request = {0};
    bool readable = target_read(inquiry->target, arguments[2], &request, sizeof request);
    struct file_lock wanted = {command == F_SETLKW ? LOCK_OF_PROCESS : LOCK_OF_DESCRIPTION,
                               .exclusive = request.l_type == F_WRLCK, .last = UINT64_MAX};
    /* The file's size is not to be had without stat, so a range from its end is taken as the whole file. */
    if (request.l_whence != SEEK_END)
        set_range(&request, proc_number(descriptor->info, "pos", 10), &wanted);
    file_lock_describe(inquiry, descriptor, readable ? &wanted : NULL, wait);
    wait->inferred |= request.l_whence == SEEK_END && wait->wakers.count > 1;
}
