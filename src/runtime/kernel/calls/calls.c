#include "runtime/kernel/calls/calls.h"

#include <linux/futex.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "runtime/futex/futex.h"
#include "runtime/glibc/glibc.h"
#include "runtime/kernel/calls/decoders.h"

/* Older headers lack these, which have the same numbers on every processor. */
enum {
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
};

enum timeout_form {
    TIMEOUT_NONE,
    TIMEOUT_MILLISECONDS, /* negative for none */
    TIMEOUT_TIMESPEC,     /* these three are pointers, and null for none */
    TIMEOUT_TIMEVAL,
    TIMEOUT_DEADLINE, /* on the wall clock */
};

struct call_row {
    long number;
    enum wait_kind kind;
    call_decoder *decode; /* or NULL */
    enum timeout_form timeout_form;
    int timeout_argument;
};

static void describe_clock_sleep(struct inquiry *inquiry, const struct thread_view *thread,
                                 struct wait_edge *wait)
{
    const uint64_t *arguments = thread->task.call.arguments;
    /* A negative clock is some process's processor time. */
    if (arguments[1] & TIMER_ABSTIME && (clockid_t)arguments[0] < 0)
        wait->timed = true;
    else
        inquiry_read_timeout(inquiry, arguments[2],
                             arguments[1] & TIMER_ABSTIME ? (clockid_t)arguments[0] : RELATIVE_TIME, wait);
}

/* Where the kernel has no pause, the C library makes this call instead, with nothing to wait for. */
static void describe_ppoll(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    kernel_describe_ppoll(inquiry, thread, wait);
    if (wait->resource.kind == WAIT_SIGNAL)
        glibc_describe_pause(inquiry, thread, wait);
}

/* A call with no row is a plain WAIT_SYSTEM_CALL. */
static const struct call_row rows[] = {
    {SYS_futex, WAIT_FUTEX, futex_describe},
    {CALL_FUTEX_WAITV, WAIT_FUTEX, futex_describe_vector},
    {CALL_FUTEX_WAIT, WAIT_FUTEX, futex_describe_single},
    {SYS_clock_nanosleep, WAIT_SLEEP, describe_clock_sleep},
    {SYS_nanosleep, WAIT_SLEEP, NULL, TIMEOUT_TIMESPEC, 0},
    {SYS_sched_yield, WAIT_NONE},
    {SYS_rt_sigsuspend, WAIT_SIGNAL},
    {SYS_rt_sigtimedwait, WAIT_SIGNAL, NULL, TIMEOUT_TIMESPEC, 2},
    {SYS_semop, WAIT_SEMAPHORE},
    {SYS_semtimedop, WAIT_SEMAPHORE, NULL, TIMEOUT_TIMESPEC, 3},
    {SYS_msgrcv, WAIT_QUEUE},
    {SYS_msgsnd, WAIT_QUEUE},
    {SYS_mq_timedreceive, WAIT_QUEUE, NULL, TIMEOUT_DEADLINE, 4},
    {SYS_mq_timedsend, WAIT_QUEUE, NULL, TIMEOUT_DEADLINE, 4},
    {SYS_io_getevents, WAIT_POLL, NULL, TIMEOUT_TIMESPEC, 4},
    {SYS_io_pgetevents, WAIT_POLL, NULL, TIMEOUT_TIMESPEC, 4},
    {SYS_io_uring_enter, WAIT_POLL},
    {SYS_read, WAIT_SYSTEM_CALL, kernel_describe_read},
    {SYS_readv, WAIT_SYSTEM_CALL, kernel_describe_read},
    {SYS_pread64, WAIT_FILE_IO, kernel_describe_read},
    {SYS_preadv, WAIT_FILE_IO, kernel_describe_read},
    {SYS_preadv2, WAIT_FILE_IO, kernel_describe_read},
    {SYS_recvfrom, WAIT_SOCKET_READ, kernel_describe_read},
    {SYS_recvmsg, WAIT_SOCKET_READ, kernel_describe_read},
    {SYS_recvmmsg, WAIT_SOCKET_READ, kernel_describe_read},
    {SYS_write, WAIT_SYSTEM_CALL, kernel_describe_write},
    {SYS_writev, WAIT_SYSTEM_CALL, kernel_describe_write},
    {SYS_sendfile, WAIT_SYSTEM_CALL, kernel_describe_write},
    {SYS_pwrite64, WAIT_FILE_IO, kernel_describe_write},
    {SYS_pwritev, WAIT_FILE_IO, kernel_describe_write},
    {SYS_pwritev2, WAIT_FILE_IO, kernel_describe_write},
    {SYS_sendto, WAIT_SOCKET_WRITE, kernel_describe_write},
    {SYS_sendmsg, WAIT_SOCKET_WRITE, kernel_describe_write},
    {SYS_sendmmsg, WAIT_SOCKET_WRITE, kernel_describe_write},
    {SYS_accept, WAIT_ACCEPT, kernel_describe_accept},
    {SYS_accept4, WAIT_ACCEPT, kernel_describe_accept},
    {SYS_connect, WAIT_CONNECT, kernel_describe_connect},
    {SYS_ppoll, WAIT_POLL, describe_ppoll, TIMEOUT_TIMESPEC, 2},
    {SYS_pselect6, WAIT_POLL, kernel_describe_pselect, TIMEOUT_TIMESPEC, 4},
    {SYS_epoll_pwait, WAIT_POLL, kernel_describe_masked_epoll, TIMEOUT_MILLISECONDS, 3},
    {SYS_flock, WAIT_FILE_LOCK, kernel_describe_flock},
    {SYS_fcntl, WAIT_SYSTEM_CALL, kernel_describe_fcntl},
    {SYS_wait4, WAIT_CHILD, kernel_describe_wait4},
    {SYS_waitid, WAIT_CHILD, kernel_describe_waitid},
    {SYS_clone, WAIT_SYSTEM_CALL, kernel_describe_clone},
    {SYS_clone3, WAIT_SYSTEM_CALL, kernel_describe_clone},
    {SYS_ioctl, WAIT_SYSTEM_CALL, kernel_describe_descriptor},
    {SYS_close, WAIT_SYSTEM_CALL, kernel_describe_descriptor},
    {SYS_fsync, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_fdatasync, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_syncfs, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_sync_file_range, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_fallocate, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_ftruncate, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_fstat, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_fstatfs, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_getdents64, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_copy_file_range, WAIT_FILE_IO, kernel_describe_descriptor},
    {SYS_openat, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_openat2, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_newfstatat, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_statx, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_faccessat, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_readlinkat, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_mkdirat, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_unlinkat, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_renameat, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_renameat2, WAIT_FILE_IO, kernel_describe_path_at},
    {SYS_execve, WAIT_FILE_IO, kernel_describe_path},
    {SYS_statfs, WAIT_FILE_IO, kernel_describe_path},
    {SYS_chdir, WAIT_FILE_IO, kernel_describe_path},
    {SYS_truncate, WAIT_FILE_IO, kernel_describe_path},
    {SYS_getxattr, WAIT_FILE_IO, kernel_describe_path},
    {SYS_lgetxattr, WAIT_FILE_IO, kernel_describe_path},
    {SYS_umount2, WAIT_FILE_IO, kernel_describe_path},
    {SYS_sync, WAIT_FILE_IO},
    {SYS_msync, WAIT_FILE_IO},
    {SYS_epoll_pwait2, WAIT_POLL, kernel_describe_masked_epoll, TIMEOUT_TIMESPEC, 3},

#ifdef SYS_open /* the older calls, which newer processors lack */
    {SYS_pause, WAIT_SIGNAL, glibc_describe_pause},
    {SYS_poll, WAIT_POLL, kernel_describe_poll, TIMEOUT_MILLISECONDS, 2},
    {SYS_select, WAIT_POLL, kernel_describe_select, TIMEOUT_TIMEVAL, 4},
    {SYS_epoll_wait, WAIT_POLL, kernel_describe_epoll, TIMEOUT_MILLISECONDS, 3},
    {SYS_vfork, WAIT_SYSTEM_CALL, kernel_describe_clone},
    {SYS_open, WAIT_FILE_IO, kernel_describe_path},
    {SYS_creat, WAIT_FILE_IO, kernel_describe_path},
    {SYS_stat, WAIT_FILE_IO, kernel_describe_path},
    {SYS_lstat, WAIT_FILE_IO, kernel_describe_path},
    {SYS_access, WAIT_FILE_IO, kernel_describe_path},
    {SYS_readlink, WAIT_FILE_IO, kernel_describe_path},
    {SYS_mkdir, WAIT_FILE_IO, kernel_describe_path},
    {SYS_rmdir, WAIT_FILE_IO, kernel_describe_path},
    {SYS_unlink, WAIT_FILE_IO, kernel_describe_path},
    {SYS_rename, WAIT_FILE_IO, kernel_describe_path},
#endif
};

#ifdef SYS_poll
#define RESTARTED_POLL SYS_poll
#else
#define RESTARTED_POLL SYS_ppoll
#endif

/* Only sleeps, poll and timed futex waits restart in this way, and all keep their arguments. */
long call_number(const struct thread_view *thread)
{
    enum {
        SMALLEST_POINTER = 1 << 16
    };
    const struct system_call *call = &thread->task.call;
    if (call->number != SYS_restart_syscall)
        return call->number;
    const char *channel = thread->look->kernel_function;
    if (string_matches_glob(channel, "*futex*"))
        return SYS_futex;
    if (string_matches_glob(channel, "*poll*") || view_is_inside(thread, "*poll", 3))
        return RESTARTED_POLL;
    if (call->arguments[0] < SMALLEST_POINTER)
        return call->arguments[2] >= SMALLEST_POINTER ? SYS_clock_nanosleep : RESTARTED_POLL;
    if (string_matches_glob(channel, "*nanosleep*") || call->arguments[1] >= SMALLEST_POINTER)
        return SYS_nanosleep;
    int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && call->arguments[3] >= SMALLEST_POINTER)
        return SYS_futex;
    return call->arguments[1] ? RESTARTED_POLL : SYS_nanosleep;
}

static void read_timeout(const struct inquiry *inquiry, const struct thread_view *thread,
                         const struct call_row *row, struct wait_edge *wait)
{
    uint64_t argument = thread->task.call.arguments[row->timeout_argument];
    struct timeval time;
    switch (row->timeout_form) {
    case TIMEOUT_NONE:
        break;
    case TIMEOUT_MILLISECONDS:
        wait->timed = (int)argument >= 0;
        wait->timeout = MAX(0, (int)argument) * MILLISECOND;
        break;
    case TIMEOUT_TIMESPEC:
    case TIMEOUT_DEADLINE:
        inquiry_read_timeout(inquiry, argument,
                             row->timeout_form == TIMEOUT_DEADLINE ? CLOCK_REALTIME : RELATIVE_TIME, wait);
        break;
    case TIMEOUT_TIMEVAL:
        wait->timed = argument != 0;
        if (argument && target_read(inquiry->target, argument, &time, sizeof time))
            wait->timeout = timeval_duration(time);
        break;
    }
}

static const char *name_call(const struct inquiry *inquiry, long number)
{
    static const struct {
        long number;
        const char *name;
    } calls[] = {
        {CALL_FUTEX_WAITV, "futex_waitv"},
        {CALL_FUTEX_WAIT, "futex_wait"},
#define SYSTEM_CALL(name) {SYS_##name, #name},
#include "system_call_list.h"
#undef SYSTEM_CALL
    };
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
        if (calls[i].number == number)
            return snapshot_string(inquiry->snapshot, calls[i].name);
    return inquiry_format(inquiry, "system call %ld", number);
}

static const struct call_row *find_row(long number)
{
    static const struct call_row plain = {.kind = WAIT_SYSTEM_CALL};
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
        if (rows[i].number == number)
            return &rows[i];
    return &plain;
}

void call_describe(struct inquiry *inquiry, const struct thread_view *thread, struct wait_edge *wait)
{
    long number = call_number(thread);
    const struct call_row *row = find_row(number);
    *wait = (struct wait_edge){.resource.kind = row->kind};
    read_timeout(inquiry, thread, row, wait);
    if (row->decode)
        row->decode(inquiry, thread, wait);
    wait->call = name_call(inquiry, number);
}
