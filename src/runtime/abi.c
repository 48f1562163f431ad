#include "runtime/abi.h"

#include <signal.h>
#include <string.h>

#include "unwind/callees.h"

enum {
    SIGNATURE_SPACE = 64,
    FUNCTION_SEARCH_SIZE = 512,
    OPENING_SIZE = 32,
    MOST_PATHS = 16,
    LONGEST_PATH = 160, /* in bytes */
};

/* A page of a file that is not in memory may lie past the file's end, which gives SIGBUS. */
static bool may_be_past_end_of_file(const struct target *target, uint64_t address)
{
    const struct mapping *mapping = target_mapping_at(target, address);
    return mapping && mapping->path && mapping->readable && mapping->path[0] == '/';
}

bool abi_read_signal_context(const struct process_view *view, const struct thread_view *thread,
                             uint64_t address, struct signal_context *context)
{
    unsigned char bytes[SIGNAL_FRAME_SIZE];
    if (!target_read(view->target, address, bytes, sizeof bytes))
        return false;
    struct signal_frame frame = signal_frame_parse(bytes);
    bool plausible = frame.signal > 0 && frame.signal < NSIG && frame.error == 0 &&
                     (frame.code == SI_KERNEL || (frame.code >= SI_TKILL && frame.code < 16));
    bool raised =
        frame.sent_to == thread->task.inner_tid && frame.sent_signal > 0 && frame.sent_signal < NSIG;
    *context = (struct signal_context){
        .blocked_before = frame.blocked_before,
        .raised = raised ? (int)frame.sent_signal : 0,
        .fault = may_be_past_end_of_file(view->target, frame.absent_page) ? 0 : frame.fault,
        .recorded = plausible ? frame.signal : 0,
    };
    return true;
}

/* Whether that code begins at `first`, or at most `span` bytes after it. */
static bool has_signature(const struct target *target, const struct code_signature *signature, uint64_t first,
                          size_t span)
{
    char code[SIGNATURE_SPACE];
    size_t size = span + signature->size;
    return size <= sizeof code && target_read(target, first, code, size) &&
           memmem(code, size, signature->bytes, signature->size);
}

bool abi_is_generic_call(const struct target *target, uint64_t pc)
{
    return has_signature(target, &abi.generic_call, pc - abi.generic_call.size, 0);
}

bool abi_is_in_spin_lock(const struct target *target, uint64_t pc)
{
    return has_signature(target, &abi.spin_loop, pc - abi.spin_loop_span, abi.spin_loop_span);
}

/* Bytes that are no instruction count as padding, so a sweep that begins inside one soon falls into step. */
static struct instruction decode_or_skip(const unsigned char *code, size_t size)
{
    struct instruction instruction;
    return instruction_decode(code, size, &instruction)
               ? instruction
               : (struct instruction){.length = INSTRUCTION_ALIGNMENT, .filler = true};
}

static bool may_open_function(const struct instruction *instruction, uint64_t address)
{
    return address % FUNCTION_ALIGNMENT == 0 || instruction->filler ||
           ((instruction->effect == EFFECT_PUSH || instruction->effect == EFFECT_SAVE) &&
            instruction->number == REGISTER_FRAME_POINTER);
}

uint64_t abi_guess_function_start(const struct target *target, uint64_t pc)
{
    unsigned char code[FUNCTION_SEARCH_SIZE];
    uint64_t first = pc - sizeof code, start = first;
    if (!target_read(target, first, code, sizeof code))
        return pc;
    struct instruction next = {0};
    for (size_t at = 0; at < sizeof code; at += next.length) {
        bool after_return = next.effect == EFFECT_RETURN;
        next = decode_or_skip(code + at, sizeof code - at);
        if (after_return && may_open_function(&next, first + at))
            start = first + at;
    }
    return start;
}

int64_t abi_storage_offset_used_by(const struct target *target, uint64_t function)
{
    unsigned char code[OPENING_SIZE];
    uint64_t slot =
        instructions_storage_slot(code, target_read_some(target, function, code, sizeof code), function);
    int64_t offset;
    return slot && target_read(target, slot, &offset, sizeof offset) ? offset : 0;
}

/* Keeps the addresses that assignments have put into registers, until an instruction may change them. */
static void track_addresses(struct registers *fixed, const struct instruction *instruction, uint64_t next)
{
    const struct register_move *assignment = &instruction->assignment;
    uint64_t from;
    registers_put(fixed, REGISTER_PC, next);
    bool known = assignment->present && registers_get(fixed, assignment->from, &from);
    fixed->known &= assignment->present ? ~REGISTER_BIT(assignment->to) : instruction->spared;
    if (known)
        registers_put(fixed, assignment->to, register_move_result(assignment, from));
}

code_call_vector abi_find_calls(const struct target *target, struct arena *arena, uint64_t start,
                                uint64_t end)
{
    code_call_vector calls = {0};
    struct registers fixed = {0};
    unsigned char *code = arena_allocate(arena, end - start);
    size_t size = target_read_some(target, start, code, end - start);
    for (size_t at = 0; at < size;) {
        struct instruction next = decode_or_skip(code + at, size - at);
        at += next.length;
        struct code_call call = {start + at, callee_of(target, &next, start + at)};
        registers_get(&fixed, abi.first_argument, &call.argument);
        if (call.callee)
            VECTOR_PUSH(arena, &calls, call);
        track_addresses(&fixed, &next, start + at);
    }
    return calls;
}

typedef VECTOR(uint64_t) path_starts;

static void add_path(struct arena *arena, path_starts *starts, uint64_t start)
{
    VECTOR_EACH (known, starts)
        if (*known == start)
            return;
    if (starts->count < MOST_PATHS)
        VECTOR_PUSH(arena, starts, start);
}

code_call_vector abi_find_next_calls(const struct target *target, struct arena *arena, uint64_t start,
                                     bool (*passes)(const void *context, uint64_t callee),
                                     const void *context)
{
    code_call_vector calls = {0};
    path_starts starts = {0};
    add_path(arena, &starts, start);
    for (size_t i = 0; i < starts.count; i++) {
        unsigned char code[LONGEST_PATH];
        size_t size = target_read_some(target, starts.items[i], code, sizeof code);
        struct instruction next = {0};
        for (size_t at = 0;
             next.effect < EFFECT_JUMP && at < size && instruction_decode(code + at, size - at, &next);) {
            at += next.length;
            uint64_t after = starts.items[i] + at;
            if ((next.effect == EFFECT_BRANCH || next.effect == EFFECT_JUMP) && next.amount)
                add_path(arena, &starts, after + (uint64_t)next.amount);
            if (next.effect != EFFECT_CALL)
                continue;
            VECTOR_PUSH(arena, &calls, {after, callee_of(target, &next, after)});
            if (!passes(context, VECTOR_LAST(&calls).callee))
                break;
        }
    }
    return calls;
}
