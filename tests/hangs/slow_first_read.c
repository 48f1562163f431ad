/* Preloaded into hangdiag, this makes a worker's first read of a target's memory take 1.2 s. */
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count, unsigned long flags)
{
    static bool has_read;
    if (!has_read)
        usleep(1200000);
    has_read = true;
    return syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
}
