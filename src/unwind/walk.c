/* Walks a stack: by call frame information while that lasts, and then by the guesses in `guesses`.
 *
 * Every frame beyond a guess rests on it, and so is inferred too.
 */
#include "arch/abi.h"
#include "arch/instruction.h"
#include "unwind/callees.h"
#include "unwind/leaf_caller.h"
#include "unwind/second_unwinder.h"
#include "unwind/site_rules.h"

enum {
    STEP_LIMIT = 1 << 22,    /* a full 64 MiB stack of the smallest frames */
    STACK_SWITCH_LIMIT = 32, /* steps that do not go up the stack: signals, coroutines, or a corrupt loop */
    FRAME_SIZE_LIMIT = 1 << 24,
    OUTER_END_WORDS = 128,
    WORD = sizeof(uint64_t),
};

struct stack_walk {
    struct address_space *space;
    struct memory_reader memory;
    struct registers registers;
    struct site *site;
    struct return_slot return_slot;
    bool inferred, complete, wants_registers;
    bool lacks_registers; /* the task came without some that calls preserve */
    size_t steps, stack_switches;
};

static uint64_t stack_pointer(const struct stack_walk *walk)
{
    return walk->registers.value[REGISTER_STACK_POINTER];
}

static bool walk_init(struct stack_walk *walk, struct address_space *space, const struct task *task)
{
    struct registers *registers = &walk->registers;
    *registers = task->registers;
    if (!registers_have(registers, REGISTER_PC) || !registers_have(registers, REGISTER_STACK_POINTER))
        return false;
    /* vfork keeps its return address in one of these. */
    for (size_t i = 0; task->call.active && i < ARRAY_LENGTH(abi.system_call_registers); i++)
        if (!registers_have(registers, abi.system_call_registers[i]))
            registers_put(registers, abi.system_call_registers[i], task->call.arguments[i]);
    walk->space = space;
    memory_reader_init(&walk->memory, space->target, &task->stack);
    walk->site = address_space_site(space, registers->value[REGISTER_PC], true);
    walk->inferred = walk->complete = walk->wants_registers = false;
    walk->lacks_registers = abi.preserved_registers & ~registers->known;
    walk->steps = walk->stack_switches = 0;
    walk->return_slot = (struct return_slot){0};
    return true;
}

static void note_missing_register(struct stack_walk *walk)
{
    walk->wants_registers |= walk->lacks_registers;
}

/* In a frame with SVE registers GCC says where the return address is saved from the stack pointer, and then
 * moves that. A frame pointer that points into the frame shows the true place. */
static enum step_outcome step_over_scalable_frame(struct stack_walk *walk, const struct step_rule *rule)
{
    uint64_t bottom = stack_pointer(walk), record = 0, outer_record, pc;
    registers_get(&walk->registers, REGISTER_FRAME_POINTER, &record);
    enum step_outcome outcome = step_rule_apply(rule, &walk->memory, &walk->registers);
    if (outcome != STEP_DONE || record < bottom || record >= stack_pointer(walk) ||
        !memory_reader_word(&walk->memory, record, &outer_record) ||
        !memory_reader_word(&walk->memory, record + WORD, &pc))
        return outcome;
    pc = target_code_address(walk->space->target, pc);
    if (address_space_can_return_to(walk->space, pc)) {
        registers_put(&walk->registers, REGISTER_FRAME_POINTER, outer_record);
        registers_put(&walk->registers, REGISTER_PC, pc);
    }
    return outcome;
}

static enum step_outcome step_exactly(struct stack_walk *walk, const struct step_rule *rule)
{
    struct address_space *space = walk->space;
    enum step_outcome outcome = rule->origin == RULE_REFUSED ? STEP_UNSUPPORTED : STEP_FAILED;
    bool scalable = LINK_REGISTER_BIT && rule->frame_address.kind == LOCATION_EXPRESSION && !rule->signal;
    if (rule->origin == RULE_EXACT)
        outcome = scalable ? step_over_scalable_frame(walk, rule)
                           : step_rule_apply(rule, &walk->memory, &walk->registers);
    walk->return_slot = rule->return_slot;
    if (outcome != STEP_UNSUPPORTED || !space->target->live)
        return outcome;
    if (!space->second_unwinder)
        space->second_unwinder = second_unwinder_create(space->target->reader_tid);
    return second_unwinder_step(space->second_unwinder, &walk->memory, walk->site->exact_pc,
                                &walk->registers);
}

static bool try_rule(struct stack_walk *walk, const struct step_rule *rule, struct registers *registers)
{
    enum step_outcome outcome = step_rule_apply(rule, &walk->memory, registers);
    if (outcome == STEP_NEEDS_REGISTER)
        note_missing_register(walk);
    walk->return_slot = rule->return_slot;
    return outcome == STEP_DONE;
}

/* The frame is based on a frame pointer that we were not given, but the prologue says where that is. */
static bool guess_from_prologue(struct stack_walk *walk, const struct step_rule *rule,
                                struct registers *registers)
{
    if (rule->origin != RULE_EXACT || registers_have(registers, REGISTER_FRAME_POINTER))
        return false;
    int64_t size = site_frame_size(walk->space, walk->site);
    if (size < 0)
        return false;
    registers_put(registers, REGISTER_FRAME_POINTER, stack_pointer(walk) + (uint64_t)size);
    return try_rule(walk, rule, registers);
}

static bool guess_from_code(struct stack_walk *walk, const struct step_rule *rule,
                            struct registers *registers)
{
    return rule->origin == RULE_FROM_CODE && try_rule(walk, rule, registers);
}

/* A call through a bad pointer has left its return address and nothing else. So has one that has got only as
 * far as a linker's stub, for which a static program has no call frame information. */
static bool guess_wild_call(struct stack_walk *walk, const struct step_rule *rule,
                            struct registers *registers)
{
    if (rule->origin != RULE_NONE || !walk->site->exact_pc ||
        (address_space_is_code(walk->space, walk->site->pc) &&
         !stub_slot_at(walk->space->target, walk->site->pc)))
        return false;
    struct step_rule entry;
    step_rule_init(&entry, RULE_FROM_CODE, REGISTER_STACK_POINTER, CALL_PUSH_SIZE);
    return try_rule(walk, &entry, registers);
}

/* With a link register the frame pointer and the return address can be saved anywhere in a frame, so they do
 * not show where it ends. The caller's rule does: it gives both its pointers from its frame address. */
static void find_stack_pointer(struct stack_walk *walk, struct registers *caller)
{
    uint64_t pc = caller->value[REGISTER_PC];
    if (!address_space_can_return_to(walk->space, pc) || !registers_have(caller, REGISTER_FRAME_POINTER))
        return;
    const struct step_rule *rule = site_rule(walk->space, address_space_site(walk->space, pc, false));
    const struct location *saved = step_rule_location(rule, REGISTER_FRAME_POINTER);
    if (saved && saved->kind == LOCATION_SLOT && rule->frame_address.kind == LOCATION_REGISTER &&
        rule->frame_address.base == REGISTER_STACK_POINTER)
        caller->value[REGISTER_STACK_POINTER] =
            caller->value[REGISTER_FRAME_POINTER] - (uint64_t)(saved->offset + rule->frame_address.offset);
}

static bool follow_frame_pointer(struct stack_walk *walk, struct registers *registers)
{
    struct step_rule chain;
    step_rule_init(&chain, RULE_FROM_CODE, REGISTER_FRAME_POINTER, 2 * (int64_t)WORD);
    step_rule_add_slot(&chain, REGISTER_FRAME_POINTER, -2 * (int64_t)WORD);
    step_rule_add_slot(&chain, REGISTER_PC, -(int64_t)WORD);
    chain.preserved = 0;
    if (!try_rule(walk, &chain, registers))
        return false;
    if (LINK_REGISTER_BIT) {
        find_stack_pointer(walk, registers);
        walk->return_slot = (struct return_slot){0};
    }
    return true;
}

static bool guess_from_frame_pointer(struct stack_walk *walk, const struct step_rule *rule,
                                     struct registers *registers)
{
    return rule->origin != RULE_EXACT && follow_frame_pointer(walk, registers);
}

/* A caller that was itself called through a pointer cannot be named. Its frame is passed over, if that begins
 * with its saved frame pointer and return address. */
static bool guess_leaf_caller(struct stack_walk *walk, const struct step_rule *rule,
                              struct registers *registers)
{
    if (!LINK_REGISTER_BIT || walk->steps > 0 || registers_have(registers, REGISTER_LINK))
        return false;
    const struct location *pc = step_rule_location(rule, REGISTER_PC);
    if (!pc || pc->kind != LOCATION_REGISTER)
        return false;
    registers_put(registers, REGISTER_LINK, 0);
    if (!try_rule(walk, rule, registers))
        return false;
    if (leaf_caller_find(walk->space, &walk->memory, walk->site->pc, registers))
        return true;
    uint64_t bottom = registers->value[REGISTER_STACK_POINTER];
    registers_put(registers, REGISTER_FRAME_POINTER, bottom);
    return follow_frame_pointer(walk, registers) &&
           registers->value[REGISTER_FRAME_POINTER] - bottom < FRAME_SIZE_LIMIT &&
           !callee_before(walk->space->target, registers->value[REGISTER_PC]);
}

static bool (*const guesses[])(struct stack_walk *, const struct step_rule *, struct registers *) = {
    guess_from_prologue, guess_from_code, guess_leaf_caller, guess_wild_call, guess_from_frame_pointer,
};

static bool is_plausible_caller(struct stack_walk *walk, const struct registers *caller)
{
    uint64_t size = caller->value[REGISTER_STACK_POINTER] - stack_pointer(walk);
    return (size > 0 || (!CALL_PUSH_SIZE && walk->site->exact_pc)) && size < FRAME_SIZE_LIMIT &&
           size % WORD == 0 && address_space_can_return_to(walk->space, caller->value[REGISTER_PC]);
}

/* Start-up code with no call frame information marks itself only by clearing the frame pointer; glibc 2.17's
 * for aarch64 then sets it to the stack pointer. Other code can do either, but has its callers above it. */
static bool seems_outermost(struct stack_walk *walk, const struct step_rule *rule)
{
    uint64_t frame = 0;
    registers_get(&walk->registers, REGISTER_FRAME_POINTER, &frame);
    bool cleared = !frame || (LINK_REGISTER_BIT && frame == stack_pointer(walk));
    if (rule->origin == RULE_EXACT || !cleared || walk->site->exact_pc || !site_module(walk->site))
        return false;
    uint64_t word;
    size_t count = 0;
    for (; count < OUTER_END_WORDS &&
           memory_reader_word(&walk->memory, stack_pointer(walk) + count * WORD, &word);
         count++)
        if (address_space_can_return_to(walk->space, word))
            return false;
    return count > 0;
}

static enum step_outcome step_by_guess(struct stack_walk *walk, const struct step_rule *rule)
{
    bool wanted_registers = walk->wants_registers;
    for (size_t i = 0; i < ARRAY_LENGTH(guesses); i++) {
        struct registers caller = walk->registers;
        if (guesses[i](walk, rule, &caller) && is_plausible_caller(walk, &caller)) {
            walk->registers = caller;
            walk->inferred = true;
            return STEP_DONE;
        }
    }
    if (!seems_outermost(walk, rule))
        return STEP_FAILED;
    walk->wants_registers = wanted_registers;
    return STEP_OUTERMOST;
}

/* Moves to the caller's frame, or returns false at the end of what can be found. */
static bool walk_step(struct stack_walk *walk)
{
    const struct step_rule *rule = site_rule(walk->space, walk->site);
    uint64_t old_stack_pointer = stack_pointer(walk);
    enum step_outcome outcome = step_exactly(walk, rule);
    if (outcome == STEP_NEEDS_REGISTER)
        note_missing_register(walk);
    if (outcome != STEP_DONE && outcome != STEP_OUTERMOST)
        outcome = step_by_guess(walk, rule);
    walk->complete = outcome == STEP_OUTERMOST;
    if (outcome != STEP_DONE || ++walk->steps == STEP_LIMIT)
        return false;
    uint64_t pc = walk->registers.value[REGISTER_PC];
    if (stack_pointer(walk) <= old_stack_pointer &&
        (pc == walk->site->pc || ++walk->stack_switches > STACK_SWITCH_LIMIT))
        return false;
    walk->site = address_space_site(walk->space, pc, rule->signal);
    /* A signal can arrive at any address: that may be why it came. */
    return walk->site->placement || rule->signal || address_space_is_code(walk->space, pc);
}

static struct machine_frame walk_frame(struct stack_walk *walk)
{
    return (struct machine_frame){
        .pc = walk->site->pc,
        .stack_pointer = stack_pointer(walk),
        .exact_pc = walk->site->exact_pc,
        .signal = site_rule(walk->space, walk->site)->signal,
        .inferred = walk->inferred,
        .return_slot = walk->return_slot,
    };
}

/* Keeps STACK_DEPTH_LIMIT frames or more of each end, so that what is dropped lies within the snapshot's gap.
 */
static void drop_middle(struct machine_stack *stack)
{
    struct machine_frame *middle = stack->frames.items + STACK_DEPTH_LIMIT;
    memmove(middle, middle + 2 * (size_t)STACK_DEPTH_LIMIT, STACK_DEPTH_LIMIT * sizeof *middle);
    stack->frames.count = 2 * (size_t)STACK_DEPTH_LIMIT;
}

bool unwind_registers_at(struct address_space *space, const struct task *task,
                         const struct machine_frame *frame, struct registers *registers)
{
    struct stack_walk walk;
    bool going = walk_init(&walk, space, task);
    while (going && (walk.site->pc != frame->pc || stack_pointer(&walk) != frame->stack_pointer))
        going = walk_step(&walk);
    *registers = walk.registers;
    return going && !walk.inferred;
}

void unwind_task(struct address_space *space, const struct task *task, struct arena *arena,
                 struct machine_stack *stack)
{
    *stack = (struct machine_stack){0};
    struct stack_walk walk;
    if (!walk_init(&walk, space, task))
        return;
    /* Collected in a buffer that is used again, so that each of thousands of stacks takes only its own size.
     */
    __auto_type frames = &space->walked.frames;
    frames->count = 0;
    do {
        if (frames->count == 4 * (size_t)STACK_DEPTH_LIMIT)
            drop_middle(&space->walked);
        VECTOR_PUSH(&space->arena, frames, walk_frame(&walk));
    } while (walk_step(&walk));
    stack->frames.items = arena_copy(arena, frames->items, frames->count * sizeof *frames->items);
    stack->frames.count = stack->frames.capacity = frames->count;
    stack->complete = walk.complete;
    stack->wants_registers = walk.wants_registers;
}
