#include "arch/abi.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

/* The kernel's rt_sigframe, with the first two records of its sigcontext. */
struct kernel_signal_frame {
    int32_t signal, error, code;
    char rest_of_siginfo[116];
    uint64_t flags, link;
    stack_t stack;
    uint64_t mask[16];
    _Alignas(16) uint64_t fault_address;
    uint64_t registers[REGISTER_COUNT], state;
    _Alignas(16) char vector_record[528];
    uint32_t record_magic, record_size;
    uint64_t syndrome;
};

_Static_assert(sizeof(struct kernel_signal_frame) == SIGNAL_FRAME_SIZE, "cpu.h gives its size");

#define AT(number) (offsetof(struct kernel_signal_frame, registers) + (number) * sizeof(uint64_t))
#define EIGHT_FROM(n)                                                                                        \
    AT(n), AT((n) + 1), AT((n) + 2), AT((n) + 3), AT((n) + 4), AT((n) + 5), AT((n) + 6), AT((n) + 7)

const struct abi abi = {
    .preserved_registers = REGISTER_BIT(30) - REGISTER_BIT(19), /* x19 to x29 */
    .system_call_registers = {0, 1, 2, 3, 4, 5},
    .first_argument = 0,
    .glibc_tid_offset = 0xd0,
    .glibc_robust_offset = 0xe0,
    .glibc_keys_offset = 0x110,
    .musl_tid_offset = 0x20,
    .glibc_mark = {0x310, 0x110}, /* the table of blocks of key values begins with that first block */
    .storage_is_above = true,
    .glibc_storage_table_offset = 0,
    .musl_storage_table_offset = -8,
    .trampoline = CODE_SIGNATURE("\x68\x11\x80\xd2\x01\x00\x00\xd4"), /* mov x8, #SYS_rt_sigreturn; svc #0 */
    .signal_context_offsets = {EIGHT_FROM(0), EIGHT_FROM(8), EIGHT_FROM(16), EIGHT_FROM(24), AT(REGISTER_PC)},
    .generic_call = CODE_SIGNATURE("\xe6\x03\x07\xaa\x01\x00\x00\xd4"), /* mov x6, x7; svc #0 */
    /* ldr w0, [x19]; cbz w0, .-20; ldr w0, [x19]; cbnz w0, .-12 */
    .spin_loop = CODE_SIGNATURE("\x60\x02\x40\xb9\x60\xff\xff\x34\x60\x02\x40\xb9\xa0\xff\xff\x35"),
    .spin_loop_span = 12,
};

enum {
    SYNDROME_MAGIC = 0x45535201,
    CLASS_SHIFT = 26,
    CLASS_INSTRUCTION_ABORT = 0x20,
    CLASS_DATA_ABORT = 0x24,
    STATUS_KIND = 0x3c, /* without the level of the page table */
    STATUS_TRANSLATION = 0x04,
    STATUS_PERMISSION = 0x0c,
    DISPLACEMENT_BELOW = 512, /* how far a load or store reaches from its register */
    DISPLACEMENT_ABOVE = 32 << 10,
};

/* The kernel repeats a thread's last fault in every later frame, so the registers must still point there. */
static bool could_fault_there(const struct kernel_signal_frame *saved)
{
    unsigned class = saved->syndrome >> CLASS_SHIFT & 0x3f;
    if (class == CLASS_INSTRUCTION_ABORT)
        return saved->fault_address == saved->registers[REGISTER_PC];
    for (int i = 0; class == CLASS_DATA_ABORT && i < REGISTER_PC; i++)
        if (saved->fault_address - saved->registers[i] + DISPLACEMENT_BELOW <
            DISPLACEMENT_BELOW + DISPLACEMENT_ABOVE)
            return true;
    return false;
}

static void parse_fault(const struct kernel_signal_frame *saved, struct signal_frame *frame)
{
    unsigned status = saved->syndrome & STATUS_KIND;
    if (saved->record_magic != SYNDROME_MAGIC || !could_fault_there(saved))
        return;
    if (status == STATUS_TRANSLATION || status == STATUS_PERMISSION)
        frame->fault = SIGSEGV;
    if (status == STATUS_TRANSLATION)
        frame->absent_page = saved->fault_address;
}

struct signal_frame signal_frame_parse(const unsigned char bytes[SIGNAL_FRAME_SIZE])
{
    struct kernel_signal_frame saved;
    memcpy(&saved, bytes, sizeof saved);
    struct signal_frame frame = {saved.mask[0], saved.signal, saved.error, saved.code};
    parse_fault(&saved, &frame);
    /* A system call leaves its number in x8, and all but its first argument as they were. */
    if (saved.registers[8] == SYS_tgkill && saved.registers[0] == 0) {
        frame.sent_to = (int64_t)saved.registers[1];
        frame.sent_signal = (int64_t)saved.registers[2];
    }
    if (saved.registers[0] == (uint64_t)-EINTR)
        frame.ended_call = (int)saved.registers[8];
    return frame;
}
