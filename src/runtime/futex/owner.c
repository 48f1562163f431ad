#include "runtime/futex/owner.h"

#include <linux/futex.h>

#include "runtime/kernel/holders/owners.h"

enum {
    FORK_DEPTH_LIMIT = 8
};

enum fork_heir {
    HEIR_NOBODY,
    HEIR_MAIN_THREAD,
    HEIR_UNKNOWN,
};

/* A thread keeps its descriptor's address across fork, which picks the forking thread out of the parent's. */
static pid_t find_forking_thread(const struct inquiry *inquiry, pid_t parent, uint64_t robust_list)
{
    id_vector tids = proc_list_threads(parent, inquiry->view->scratch);
    VECTOR_EACH (tid, &tids)
        if (proc_robust_list(*tid) == robust_list)
            return *tid;
    return 0;
}

static enum fork_heir find_fork_heir(const struct inquiry *inquiry, pid_t owner)
{
    uint64_t robust_list = inquiry->target->live ? proc_robust_list(inquiry->target->pid) : 0;
    enum fork_heir heir = HEIR_UNKNOWN;
    pid_t parent = inquiry->view->process->parent_pid;
    for (int depth = 0; robust_list && depth < FORK_DEPTH_LIMIT; depth++) {
        struct proc_status forker;
        if (!proc_read_status(find_forking_thread(inquiry, parent, robust_list), &forker))
            break;
        if (forker.inner_tid == owner)
            return HEIR_MAIN_THREAD;
        heir = HEIR_NOBODY;
        parent = forker.parent;
    }
    return heir;
}

/* The forking thread goes on as the child's main thread, and can still release what it held. */
static bool claim_for_main_thread(const struct inquiry *inquiry, const struct futex_call *call, pid_t owner,
                                  struct wait_edge *wait)
{
    const struct thread_view *main_thread = NULL;
    VECTOR_EACH (thread, &inquiry->threads)
        if (thread->task.tid == inquiry->target->pid && thread->task.state != 'Z')
            main_thread = thread;
    if (!inquiry->view->process->forked || !main_thread || main_thread == call->thread)
        return false;
    enum fork_heir heir = find_fork_heir(inquiry, owner);
    bool born_since = owner > main_thread->task.inner_tid;
    if (heir == HEIR_NOBODY || (heir == HEIR_UNKNOWN && born_since))
        return false;
    inquiry_set_owner(inquiry, wait, main_thread);
    wait->inferred = heir == HEIR_UNKNOWN;
    view_set_flag(inquiry->view, wait, ATTRIBUTE_LOCKED_BEFORE_FORK, true);
    return true;
}

static void add_own_thread(const struct inquiry *inquiry, pid_t inner_tid, struct wait_edge *wait)
{
    const struct thread_view *owner = view_find_inner_thread(inquiry->view, inner_tid);
    struct waker found = {0};
    if (owner && owner->task.state != 'Z')
        found = (struct waker){inquiry->target->pid, owner->task.tid};
    else if (inquiry->target->live)
        found = owners_find_in_target(inquiry, inner_tid);
    if (found.pid)
        inquiry_add_waker(inquiry, wait, found.pid, found.tid);
}

/* An owner that unlocked and then ended in the ordinary way has left a different record. */
static bool is_still_recorded(const struct inquiry *inquiry, const struct owner_record *record)
{
    uint32_t word;
    return target_read(inquiry->target, record->address, &word, sizeof word) &&
           (pid_t)(word & FUTEX_TID_MASK) == record->inner_tid;
}

static void claim_as_gone(const struct inquiry *inquiry, const struct owner_record *record,
                          struct wait_edge *wait)
{
    /* Its owner is alive somewhere, or the kernel would have released it; a core file cannot tell. */
    if (wait->resource.shared && (record->robust || !inquiry->target->live))
        return;
    if (!is_still_recorded(inquiry, record))
        return;
    const struct thread_view *zombie = view_find_inner_thread(inquiry->view, record->inner_tid);
    wait->rule = WAKERS_GONE;
    wait->inferred = wait->resource.shared;
    inquiry_add_waker(inquiry, wait, inquiry->target->pid, zombie ? zombie->task.tid : record->inner_tid);
}

void owner_resolve(struct inquiry *inquiry, const struct futex_call *call, const struct owner_record *record,
                   struct wait_edge *wait)
{
    if (!is_plausible_tid(record->inner_tid))
        return;
    add_own_thread(inquiry, record->inner_tid, wait);
    if (wait->resource.shared && inquiry->target->live)
        owners_add_sharers(inquiry, record->inner_tid, wait);
    /* Where the id fits threads in several namespaces, any of them could be the owner. */
    if (wait->wakers.count > 0)
        wait->rule = wait->wakers.count == 1 ? WAKERS_ALL : WAKERS_ANY;
    else if (wait->resource.shared || !claim_for_main_thread(inquiry, call, record->inner_tid, wait))
        claim_as_gone(inquiry, record, wait);
}
