#include "attach/lost_argument.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "arch/abi.h"
#include "arch/evaluation.h"
#include "attach/proc.h"

enum {
    SETUP_SIZE = 16 * INSTRUCTION_ALIGNMENT,
};

static bool slept_in_same_call(const struct task *asleep, const struct task *task)
{
    const uint64_t *before = asleep->registers.value, *now = task->registers.value;
    return asleep->call.active && asleep->call.number == task->call.number &&
           before[REGISTER_PC] == now[REGISTER_PC] &&
           before[REGISTER_STACK_POINTER] == now[REGISTER_STACK_POINTER] &&
           memcmp(asleep->call.arguments + 1, task->call.arguments + 1, 5 * sizeof(uint64_t)) == 0;
}

static bool read_target(const void *target, uint64_t address, void *buffer, size_t size)
{
    return target_read(target, address, buffer, size);
}

/* Runs again the instruction that set the argument, if what that read is still there. All instructions have
 * one length on such a processor, so they can be read backwards. */
static bool evaluate_again(const struct target *target, const struct task *task, uint64_t *argument)
{
    unsigned char code[SETUP_SIZE];
    unsigned number = abi.system_call_registers[0];
    uint64_t start = task->registers.value[REGISTER_PC] - SYSTEM_CALL_LENGTH - sizeof code;
    struct registers unchanged = task->registers, after = {0};
    if (!target_read(target, start, code, sizeof code))
        return false;
    for (size_t end = sizeof code; end > 0; end -= INSTRUCTION_ALIGNMENT) {
        struct block_step step = {.code = code + end - INSTRUCTION_ALIGNMENT, .next = start + end};
        if (!instruction_decode(step.code, INSTRUCTION_ALIGNMENT, &step.instruction) ||
            step.instruction.effect == EFFECT_CALL || step.instruction.effect >= EFFECT_JUMP)
            return false;
        uint64_t written = block_step_writes(&step);
        unchanged.known &= ~written;
        if (written & REGISTER_BIT(number)) {
            registers_put(&unchanged, REGISTER_PC, step.next);
            block_step_evaluate(&step, &(struct call_site){.read = read_target, .context = target},
                                &unchanged, &after);
            return registers_get(&after, number, argument);
        }
    }
    return false;
}

/* A return from a signal's handler restores the registers with which the call ended, and that EINTR is the
 * program's own. The frame that it restored them from is still below the stack pointer. So may an older one
 * be, which looks the same: the pause policy spares a running thread that has one. */
static bool may_follow_handler(const struct target *target, const struct task *task)
{
    uint64_t top = task->registers.value[REGISTER_STACK_POINTER];
    const struct mapping *stack = target_mapping_at(target, top);
    unsigned char below[SIGNAL_FRAME_REACH];
    size_t size = stack ? MIN(sizeof below, top - stack->start) : sizeof below;
    return target_read(target, top - size, below, size) &&
           memmem(below, size, task->registers.value, sizeof task->registers.value);
}

/* A branch could have joined the code after the instruction that was evaluated. */
static bool suits_call(const struct target *target, long number, uint64_t argument)
{
    if (number == SYS_rt_sigtimedwait || number == SYS_io_getevents || number == SYS_getrandom)
        return target_read(target, argument, &(char){0}, 1);
    if (number == SYS_semop || number == SYS_semtimedop)
        return argument <= INT32_MAX;
    AUTO_ARENA struct arena arena = {0};
    const char *object = proc_read_link(proc_path(target->reader_tid, "fd/%d", (int)argument), &arena);
    if (number == SYS_epoll_pwait || number == SYS_epoll_pwait2)
        return string_equals(object, "anon_inode:[eventpoll]");
    if (number == SYS_io_uring_enter)
        return string_equals(object, "anon_inode:[io_uring]");
    return string_starts_with(object, "socket:") || string_equals(object, "/dev/zero") ||
           string_equals(object, "/dev/urandom");
}

bool lost_argument_recover(const struct target *target, const struct task *asleep, struct task *task)
{
    uint64_t argument;
    bool in_code = evaluate_again(target, task, &argument) && suits_call(target, task->call.number, argument);
    if (asleep && slept_in_same_call(asleep, task)) {
        /* A loop may have gone on to its next socket since. An EINTR is better than another peer's data. */
        if (in_code && (uint32_t)argument != (uint32_t)asleep->call.arguments[0])
            return false;
        task->call.arguments[0] = asleep->call.arguments[0];
        return true;
    }
    if (!in_code)
        return false;
    task->call.arguments[0] = argument;
    return !may_follow_handler(target, task);
}

bool lost_argument_is_in_code(const struct target *target, const struct task *asleep)
{
    struct task paused = *asleep;
    uint64_t argument;
    paused.registers.known = ALL_REGISTERS;
    return evaluate_again(target, &paused, &argument);
}
