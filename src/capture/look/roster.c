#include "capture/look/roster.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/look/parallel.h"
#include "snapshot/crowd.h"

enum {
    OUTSIDER_LIMIT = 32
};

static bool is_requested(const struct look_request *request, pid_t pid)
{
    for (size_t i = 0; i < request->pid_count; i++)
        if (request_pids(request)[i] == pid)
            return true;
    return false;
}

static struct look_subject *find_member(const struct look_roster *roster, const struct round *round,
                                        pid_t pid)
{
    struct look_subject *subject = map_find(roster->by_pid, &pid, sizeof pid);
    return subject && subject->look_time == round->request->time ? subject : NULL;
}

static void admit(struct look_roster *roster, const struct round *round, pid_t pid, pid_t root)
{
    if (pid == roster->caller || pid == getpid() || find_member(roster, round, pid))
        return;
    void **slot = map_slot(roster->by_pid, &pid, sizeof pid);
    if (!*slot)
        *slot = *VECTOR_PUSH(NULL, &roster->subjects, subject_create(pid, round));
    struct look_subject *subject = *slot;
    subject->look_time = round->request->time;
    subject->root = root;
    subject->awaited = false;
    roster->outsider_count += !root;
    subject_read(subject, round);
    VECTOR_PUSH(round->scratch, &roster->members, subject);
}

static void admit_tree(struct look_roster *roster, const struct round *round, pid_t pid, pid_t root)
{
    size_t next = roster->members.count;
    for (admit(roster, round, pid, root); round->wants_children && next < roster->members.count; next++) {
        const struct look_subject *parent = roster->members.items[next];
        id_vector children = {0};
        if (parent->ended || (parent->pid == root && parent->refusal))
            continue;
        round_step(round, 0, DEPTH_NOTHING, "listing processes");
        if (parent->knows_children)
            children = parent->children;
        else
            proc_list_children(parent->pid, round->scratch, &children);
        VECTOR_EACH (child, &children)
            admit(roster, round, *child, root);
    }
}

void roster_read(struct look_roster *roster, const struct round *round)
{
    const struct look_request *request = round->request;
    roster->by_pid = map_create(round->scratch);
    roster->members = (subject_vector){0};
    roster->outsider_count = 0;
    size_t known = roster->subjects.count;
    VECTOR_EACH (subject, &roster->subjects)
        *map_slot(roster->by_pid, &(*subject)->pid, sizeof(pid_t)) = *subject;
    for (size_t i = 0; i < request->pid_count; i++)
        admit_tree(roster, round, request_pids(request)[i], request_pids(request)[i]);
    for (size_t i = 0; i < known; i++) {
        const struct look_subject *subject = roster->subjects.items[i];
        if (subject->root && is_requested(request, subject->root))
            admit_tree(roster, round, subject->pid, subject->root);
        else if (subject->awaited)
            admit(roster, round, subject->pid, 0);
    }
}

/* hangdiag run's own processes share the command's pipes. Reading a link of /proc touches no file system. */
static bool runs_hangdiag(pid_t pid)
{
    char path[32], own[PATH_MAX], other[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    ssize_t length = readlink("/proc/self/exe", own, sizeof own);
    return length > 0 && readlink(path, other, sizeof other) == length && memcmp(own, other, length) == 0;
}

static void follow_waker(struct look_roster *roster, const struct round *round, pid_t pid)
{
    struct proc_status status;
    if (!find_member(roster, round, pid) && roster->outsider_count < OUTSIDER_LIMIT &&
        proc_read_status(pid, &status) && status.process == pid && !runs_hangdiag(pid)) {
        /* A child that started after its parent was read still belongs to the tree. */
        const struct look_subject *parent = find_member(roster, round, status.parent);
        admit(roster, round, pid, parent && round->wants_children ? parent->root : 0);
    }
    struct look_subject *subject = find_member(roster, round, pid);
    if (subject && !subject->root)
        subject->awaited = true;
}

static bool is_followed_crowd(struct map *followed, const struct wait_edge *wait)
{
    struct crowd crowd = wait_crowd(wait);
    if (!crowd.count)
        return false;
    void **slot = map_slot(followed, &crowd, sizeof crowd);
    bool known = *slot;
    *slot = crowd.wakers;
    return known;
}

bool roster_follow_waits(struct look_roster *roster, const struct round *round,
                         const struct snapshot *snapshot)
{
    size_t before = roster->members.count;
    struct map *crowds = map_create(round->scratch);
    VECTOR_EACH (process, &snapshot->processes) {
        VECTOR_EACH (thread, &(*process)->threads) {
            const struct wait_edge *wait = &thread_look(*thread)->wait;
            if (wait->rule == WAKERS_GONE || is_followed_crowd(crowds, wait))
                continue;
            VECTOR_EACH (waker, &wait->wakers)
                if (waker->pid > 0 && waker->pid != (*process)->pid)
                    follow_waker(roster, round, waker->pid);
        }
    }
    return roster->members.count > before;
}

static void close_files(void *context, size_t index)
{
    const struct look_roster *roster = context;
    (void)index;
    VECTOR_EACH (subject, &roster->subjects)
        subject_rest(*subject);
}

struct parallel_work *roster_begin_closing(struct look_roster *roster)
{
    size_t thread_count = 0;
    VECTOR_EACH (subject, &roster->subjects)
        thread_count += (*subject)->threads.count;
    return parallel_offer(thread_count, close_files, roster);
}

void roster_rest(struct look_roster *roster, const struct round *round)
{
    size_t kept = 0;
    VECTOR_EACH (each, &roster->subjects) {
        struct look_subject *subject = *each;
        bool reported_when_ended = subject->pid == subject->root && subject->stat.state;
        if (subject->look_time == round->request->time && (!subject->ended || reported_when_ended))
            roster->subjects.items[kept++] = subject;
        else
            subject_destroy(subject);
    }
    roster->subjects.count = kept;
}
