#include "attach/stop.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "attach/lost_argument.h"
#include "attach/pause_effect.h"
#include "attach/probe.h"
#include "attach/stopped.h"
#include "base/map.h"

enum {
    SEIZED_STOP = 128, /* PTRACE_EVENT_STOP */
};

static bool transfer_registers(enum __ptrace_request request, pid_t tid, int set, struct iovec *bytes)
{
    return ptrace(request, tid, (void *)(uintptr_t)set, bytes) == 0;
}

static bool handler_is_due(const struct pause *pause)
{
    struct proc_status status;
    uint64_t held = pause->held_signal ? UINT64_C(1) << (pause->held_signal - 1) : 0;
    return proc_read_status(pause->task.tid, &status) &&
           (held | status.pending_signals) & ~status.blocked_signals & status.caught_signals;
}

/* epoll_pwait's own signal mask is still in force. A signal that it lets in would now be handled before the
 * repeated call, and not end it. Since Linux 5.0 this gets and sets the mask from before the call. */
static void restore_signal_mask(pid_t tid)
{
    uint64_t mask;
    if (ptrace(PTRACE_GETSIGMASK, tid, (void *)sizeof mask, &mask) == 0)
        ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof mask, &mask);
}

static void repair_call(struct pause *pause, const struct target *target, struct user_regs_struct *user,
                        const struct stopped_call *stopped)
{
    struct system_call *call = &pause->task.call;
    bool failed = stopped->result == -EINTR && call_fails_when_paused(call->number);
    if (!call->active || (!failed && !call_may_be_short(call, stopped->result)))
        return;
    if (stopped->lacks_first_argument && !lost_argument_recover(target, pause->asleep, &pause->task))
        return;
    /* The kernel no longer chooses between a restart and a signal's EINTR after such a stop. */
    if (STOP_HIDES_CALL && failed) {
        if (handler_is_due(pause))
            return;
        restore_signal_mask(pause->task.tid);
    }
    pause->repeated_transfer = call_is_short_and_repeatable(target, call, stopped->result);
    if (!pause->repeated_transfer && !failed)
        return;
    user_repeat_call(user, call, pause->repeated_transfer);
    transfer_registers(PTRACE_SETREGSET, pause->task.tid, NT_PRSTATUS, &(struct iovec){user, sizeof *user});
}

static uint64_t digest_vectors(pid_t tid)
{
    unsigned char state[VECTOR_STATE_SIZE];
    for (const int *set = vector_register_sets; *set; set++) {
        struct iovec bytes = {state, sizeof state};
        if (transfer_registers(PTRACE_GETREGSET, tid, *set, &bytes))
            return hash_bytes(state, bytes.iov_len, 0);
    }
    return 0;
}

/* WNOWAIT leaves a signal that was about to be delivered with the kernel, in case we die. The cause is asked
 * for apart, since gVisor's waitid garbles it. */
static bool interrupt(pid_t tid, siginfo_t *cause)
{
    return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 &&
           waitid(P_PID, tid, cause, WSTOPPED | WEXITED | WNOWAIT | __WALL) == 0 &&
           ptrace(PTRACE_GETSIGINFO, tid, NULL, cause) == 0;
}

static bool copy_registers(struct pause *pause, const struct target *target, bool stopped_by_signal)
{
    struct user_regs_struct user;
    struct iovec bytes = {&user, sizeof user};
    if (!transfer_registers(PTRACE_GETREGSET, pause->task.tid, NT_PRSTATUS, &bytes) ||
        bytes.iov_len != sizeof user)
        return false;
    struct stopped_call stopped = task_take_registers(&pause->task, &user, target, false);
    pause->was_blocked = call_was_blocked(&pause->task.call, stopped.result);
    if (!stopped_by_signal)
        repair_call(pause, target, &user, &stopped);
    if (THREAD_POINTER_SET)
        transfer_registers(PTRACE_GETREGSET, pause->task.tid, THREAD_POINTER_SET,
                           &(struct iovec){&pause->task.thread_pointer, sizeof pause->task.thread_pointer});
    return true;
}

/* Where a stop hides the call, an EINTR that a signal caused looks like the pause's own. No handler can begin
 * in a seized thread, so that doubt is gone if it still sleeps, or has stopped for a signal. */
static bool has_woken_unseen(const struct task *asleep)
{
    if (!STOP_HIDES_CALL || !asleep || !asleep->call.active || !call_fails_when_paused(asleep->call.number))
        return false;
    char text[256];
    struct task_position now;
    return !proc_read_small(AT_FDCWD, proc_path(asleep->tid, "syscall").string, text, sizeof text) ||
           !proc_parse_syscall(text, &now) || now.running || (now.call.active && !task_is_at(asleep, &now));
}

void pause_begin(struct pause *pause, const struct target *target, unsigned char *buffer)
{
    pid_t tid = pause->task.tid;
    siginfo_t cause = {0};
    pause->outcome = PAUSE_FAILED;
    pause->seized = ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0;
    if (pause->seized && has_woken_unseen(pause->asleep)) {
        pause->outcome = PAUSE_DECLINED;
        return;
    }
    if (!pause->seized || !interrupt(tid, &cause)) {
        pause->outcome = errno == EINTR ? PAUSE_UNHEEDED : PAUSE_FAILED;
        return;
    }
    bool delivering = cause.si_code != (SEIZED_STOP << 8 | cause.si_signo);
    pause->held_signal = delivering ? cause.si_signo : 0;
    if (!copy_registers(pause, target, !delivering && cause.si_signo != SIGTRAP))
        return;
    target_copy_stack(target, &pause->task, buffer);
    if (pause->wants_vector_digest)
        pause->vector_digest = digest_vectors(tid);
    pause->outcome = PAUSE_TAKEN;
}

void pause_end(struct pause *pause)
{
    if (pause->seized && pause->outcome != PAUSE_UNHEEDED && pause->outcome != PAUSE_DECLINED)
        pause->seized =
            ptrace(PTRACE_DETACH, pause->task.tid, NULL, (void *)(uintptr_t)pause->held_signal) != 0;
}
