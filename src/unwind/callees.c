#include "unwind/callees.h"

enum {
    STUB_SIZE = 32
};

static uint64_t read_slot(const struct target *target, uint64_t address)
{
    uint64_t value;
    return target_read(target, address, &value, sizeof value) ? value : 0;
}

uint64_t stub_slot_at(const struct target *target, uint64_t address)
{
    unsigned char code[STUB_SIZE];
    return instructions_stub_slot(code, target_read_some(target, address, code, sizeof code), address);
}

static uint64_t follow_stub(const struct target *target, uint64_t callee)
{
    uint64_t slot = stub_slot_at(target, callee);
    return slot ? target_code_address(target, read_slot(target, slot)) : callee;
}

uint64_t callee_of(const struct target *target, const struct instruction *call, uint64_t return_address)
{
    if (call->effect != EFFECT_CALL || (!call->amount && !call->slot))
        return 0;
    uint64_t callee =
        call->slot ? read_slot(target, return_address + call->slot) : return_address + call->amount;
    const struct mapping *mapping = target_mapping_at(target, callee);
    return mapping && mapping->executable ? follow_stub(target, callee) : 0;
}

uint64_t callee_before(const struct target *target, uint64_t return_address)
{
    unsigned char code[CALL_LENGTH_LIMIT];
    uint64_t callee = 0;
    if (!target_read(target, return_address - sizeof code, code, sizeof code))
        return 0;
    for (size_t length = INSTRUCTION_ALIGNMENT; !callee && length <= sizeof code;
         length += INSTRUCTION_ALIGNMENT) {
        struct instruction call;
        if (instruction_decode(code + sizeof code - length, length, &call) && call.length == length)
            callee = callee_of(target, &call, return_address);
    }
    return callee;
}
