#include "unwind/expression.h"

#include <dwarf.h>

enum {
    STACK_LIMIT = 16
};

struct machine {
    const struct expression_context *context;
    uint64_t stack[STACK_LIMIT];
    size_t depth;
};

static enum step_outcome push(struct machine *machine, uint64_t value)
{
    if (machine->depth == STACK_LIMIT)
        return STEP_UNSUPPORTED;
    machine->stack[machine->depth++] = value;
    return STEP_DONE;
}

static enum step_outcome push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    const struct registers *registers = machine->context->registers;
    struct vector_length length = machine->context->memory->target->vector_length;
    if (length.value && number == length.number)
        return push(machine, length.value + offset);
    return registers_have(registers, number) ? push(machine, registers->value[number] + offset)
                                             : STEP_NEEDS_REGISTER;
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
    switch (operation) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static enum step_outcome operate_on_top(struct machine *machine, const Dwarf_Op *operation)
{
    if (machine->depth == 0)
        return STEP_FAILED;
    uint64_t *top = &machine->stack[machine->depth - 1];
    switch (operation->atom) {
    case DW_OP_deref:
        return memory_reader_word(machine->context->memory, *top, top) ? STEP_DONE : STEP_FAILED;
    case DW_OP_plus_uconst:
        *top += operation->number;
        return STEP_DONE;
    case DW_OP_drop:
        machine->depth--;
        return STEP_DONE;
    default:
        return --machine->depth && combine(operation->atom, top - 1, *top) ? STEP_DONE : STEP_UNSUPPORTED;
    }
}

static enum step_outcome operate(struct machine *machine, const Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, operation->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, operation->atom - DW_OP_breg0, operation->number);
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_call_frame_cfa:
        return push(machine, machine->context->frame_address);
    default:
        return operate_on_top(machine, operation);
    }
}

enum step_outcome expression_evaluate(const Dwarf_Op *operations, size_t count,
                                      const struct expression_context *context, uint64_t *value)
{
    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    struct machine machine = {.context = context};
    for (size_t i = 0; i < count - is_value; i++) {
        enum step_outcome outcome = operate(&machine, &operations[i]);
        if (outcome != STEP_DONE)
            return outcome;
    }
    if (machine.depth == 0)
        return STEP_FAILED;
    *value = machine.stack[machine.depth - 1];
    bool found = is_value || !context->yields_address || memory_reader_word(context->memory, *value, value);
    return found ? STEP_DONE : STEP_FAILED;
}
