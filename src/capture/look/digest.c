#include "capture/look/digest.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "unwind/loop_stores.h"

enum {
    SAVED_REGISTERS_SIZE = 64, /* what a library's entry pushes of its caller's registers */
    CALLER_STATE_SIZE = 2048,
};

/* Of as much of the range as was copied. Above the outermost frame lies thread-local storage, which is left
 * out.
 */
static uint64_t hash_stack(const struct task *task, const struct machine_stack *machine, uint64_t from,
                           uint64_t to, uint64_t seed)
{
    const struct stack_copy *stack = &task->stack;
    if (machine->complete && machine->frames.count)
        to = MIN(to, VECTOR_LAST(&machine->frames).stack_pointer);
    from = MAX(from, stack->address);
    to = MIN(to, stack->address + stack->size);
    return from < to ? hash_bytes(stack->bytes + (from - stack->address), to - from, seed) : seed;
}

/* What a main thread stores between its sleeps tells a slow job from a loop that only polls. */
static bool is_between_steps(const struct target *target, const struct task *task)
{
    return task->tid == target->pid && task->call.active &&
           (task->call.number == SYS_clock_nanosleep || task->call.number == SYS_nanosleep);
}

bool digest_reads_target(const struct target *target, const struct task *task)
{
    return task->state == 'R' || is_between_steps(target, task);
}

uint64_t digest_state(const struct target *target, const struct task *task,
                      const struct machine_stack *machine)
{
    struct registers registers = task->registers;
    registers.value[REGISTER_PC] = 0;
    bool running = task->state == 'R';
    uint64_t stores = digest_reads_target(target, task) ? loop_stores_digest(target, task, machine) : 0;
    uint64_t seed = running ? hash_bytes(registers.value, sizeof registers.value, stores)
                            : hash_bytes(task->call.arguments, sizeof task->call.arguments, stores);
    return hash_stack(task, machine, 0, UINT64_MAX, seed);
}

/* With a link register, a callee saves its caller's registers just above its return address. */
static uint64_t hash_saved_registers(const struct task *task, const struct machine_stack *machine,
                                     const struct machine_frame *caller)
{
    uint64_t first = caller->stack_pointer - caller->return_slot.depth + sizeof(uint64_t);
    return hash_stack(task, machine, first, first + caller->return_slot.saved_above, 0);
}

uint64_t digest_caller(const struct target *target, const struct task *task,
                       const struct machine_stack *machine)
{
    VECTOR_EACH (frame, &machine->frames) {
        const struct mapping *mapping = target_mapping_at(target, frame->pc);
        if (!mapping || !mapping->path || !string_equals(mapping->path, target->executable))
            continue;
        if (frame == machine->frames.items)
            return 0;
        if (LINK_REGISTER_BIT)
            return hash_stack(task, machine, frame->stack_pointer, frame->stack_pointer + CALLER_STATE_SIZE,
                              hash_saved_registers(task, machine, frame));
        /* The library's outermost frame pushes its caller's registers. What lies below that frame is the
         * library's. */
        uint64_t from = MAX(frame->stack_pointer - SAVED_REGISTERS_SIZE, frame[-1].stack_pointer);
        return hash_stack(task, machine, from, frame->stack_pointer + CALLER_STATE_SIZE, 0);
    }
    return 0;
}
