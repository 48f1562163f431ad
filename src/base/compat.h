/* What the headers of glibc 2.17 and Linux 3.10 lack. The build includes this before every source file, and
 * newer headers repeat its macros with the same values.
 *
 * A binary built on an old system may run on a new kernel, so no feature is left out at compile time. Code
 * that makes a newer call must cope with ENOSYS. compat/ holds whole headers, used where the system has none.
 */
#pragma once

#include <features.h>

#include "system_call_numbers.h"

#define EM_CUDA 190
#define EM_AMDGPU 224
#define EM_RISCV 243
#define NT_PRFPREG 2
#define NT_SIGINFO 0x53494749
#define NT_FILE 0x46494c45
#define F_OFD_SETLKW 38

#if defined(__aarch64__) && !__GLIBC_PREREQ(2, 20)
#define user_regs_struct user_pt_regs /* <sys/user.h> has only the kernel's name for it */
#endif

#if !__GLIBC_PREREQ(2, 30)
long syscall(long number, ...) __THROW;

static inline int gettid(void)
{
    return (int)syscall(SYS_gettid);
}
#endif

#if !__GLIBC_PREREQ(2, 27)
#define F_ADD_SEALS 1033
#define F_SEAL_SHRINK 2
#define MFD_CLOEXEC 1U
#define MFD_ALLOW_SEALING 2U

static inline int memfd_create(const char *name, unsigned flags)
{
    return (int)syscall(SYS_memfd_create, name, flags);
}
#endif
