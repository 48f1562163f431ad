/* The processor's conventions: of calls, of signal frames, and of the C libraries' thread descriptors. */
#pragma once

#include <sys/types.h>

#include "arch/registers.h"

enum {
    CODE_SIGNATURE_LIMIT = 16
};

/* Machine code that is known byte for byte. */
struct code_signature {
    const char *bytes;
    size_t size;
};

/* A thread's descriptor is known by a pointer into itself. Both count from its start. */
struct descriptor_mark {
    size_t offset, points_to;
};

struct abi {
    uint64_t preserved_registers; /* by a call; a bit for each */
    uint8_t system_call_registers[6];
    int first_argument;         /* its DWARF register number */
    size_t glibc_tid_offset;    /* these count from a pthread_t */
    size_t glibc_robust_offset; /* of the list head that get_robust_list returns */
    size_t glibc_keys_offset;   /* of the first block of pthread_setspecific values */
    size_t musl_tid_offset;
    struct descriptor_mark glibc_mark; /* musl's descriptor always begins with its own address */
    /* Thread-local storage lies above the thread pointer, and the descriptor, whose size varies, ends there.
     * Otherwise the storage lies below, and the descriptor begins there. */
    bool storage_is_above;
    int glibc_storage_table_offset,
        musl_storage_table_offset; /* of the pointer to the dynamic thread vector, from the thread pointer */

    struct code_signature trampoline;                /* what a signal handler returns to */
    uint16_t signal_context_offsets[REGISTER_COUNT]; /* from the trampoline's stack pointer */

    struct code_signature generic_call; /* glibc's syscall(2), up to where the kernel returns */
    struct code_signature spin_loop;    /* the start of the loop of glibc's pthread_spin_lock */
    size_t spin_loop_span;              /* from there to the loop's last instruction */
};

#define CODE_SIGNATURE(bytes)                                                                                \
    {                                                                                                        \
        bytes, sizeof(bytes) - 1                                                                             \
    }

extern const struct abi abi;

/* What the kernel saved when it entered a signal handler. */
struct signal_frame {
    uint64_t blocked_before; /* bit N-1 for signal N */
    int signal, error, code; /* the head of the siginfo, which is stale unless the handler has SA_SIGINFO */
    int fault;               /* the signal that the processor's fault stands for, or 0 */
    uint64_t absent_page;    /* the address of that fault, if its page was not in memory; or 0 */
    /* The interrupted code had just returned 0 from a system call: its arguments, were it tgkill. Or 0. */
    int64_t sent_to, sent_signal;
    long ended_call; /* the call that the signal ended with EINTR, if STOP_HIDES_CALL; or 0 */
};

/* The bytes lie at the trampoline's stack pointer. */
struct signal_frame signal_frame_parse(const unsigned char bytes[SIGNAL_FRAME_SIZE]);
