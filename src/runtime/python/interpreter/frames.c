#include "runtime/python/interpreter/frames.h"

#include "base/text.h"

enum {
    CHAIN_LIMIT = 1 << 15,
    READ_LIMIT = 512, /* most torn reads end after a frame or two */
    COMPARISON_LIMIT = 4,
    STEADY_READS = 24,
    BLOCK_LIMIT = 20,  /* CO_MAXBLOCKS */
    REFERENCE_TAG = 3, /* from 3.14 on, the low bits of a slot; all set for a small integer */
};

/* A frame as it lies in memory, before its code is looked at. */
struct link {
    uint64_t address, code, globals;
    uint64_t instruction; /* its address, or before 3.11 its offset */
    int32_t bytecode_copy;
    bool marker; /* no frame, only the sign of an entry into the loop */
    bool entry;  /* the outermost of its activation */
    bool freed;  /* before 3.11, where frames are objects and their free list looks like a chain */
    uint64_t anchor;
};

typedef VECTOR(struct link) link_vector;

static uint64_t reference_object(uint64_t reference)
{
    return (reference & REFERENCE_TAG) == REFERENCE_TAG ? 0 : reference & ~(uint64_t)REFERENCE_TAG;
}

static struct link link_decode(const struct python_layout *layout, uint64_t address,
                               const struct python_record *record)
{
    struct link link = {
        .address = address,
        .code = reference_object(record_word(record, layout->frame.code)),
        .globals = record_word(record, layout->frame.globals),
        .instruction = record_word(record, layout->frame.instruction),
        .bytecode_copy = layout->frame.bytecode_copy ? record_int32(record, layout->frame.bytecode_copy) : 0,
    };
    if (layout->minor < 11) {
        link.instruction =
            (uint64_t)record_int32(record, layout->frame.instruction) * (layout->minor == 10 ? 2 : 1);
        link.entry = true;
        link.freed = record_word(record, 0) == 0;
    } else if (layout->minor == 11) {
        link.entry = record_byte(record, layout->frame.is_entry);
    } else if (record_byte(record, layout->frame.owner) >= layout->frame.first_entry_owner) {
        link = (struct link){.address = address, .marker = true, .entry = true, .anchor = address};
    }
    return link;
}

static uint64_t innermost_frame(const struct python_reader *reader, uint64_t thread_state, uint64_t *cframe)
{
    const struct python_layout *layout = reader->layout;
    uint64_t first = python_word(reader, thread_state + layout->thread.frame);
    *cframe = layout->cframe.previous ? first : 0;
    return *cframe ? python_word(reader, *cframe + layout->cframe.frame) : first;
}

/* False if the chain was torn. */
static bool chain_read_from(const struct python_reader *reader, uint64_t address, uint64_t cframe,
                            link_vector *chain)
{
    const struct python_layout *layout = reader->layout;
    for (chain->count = 0; address && chain->count < CHAIN_LIMIT;) {
        struct python_record record;
        if (!record_read(reader, address, &record))
            return false;
        struct link link = link_decode(layout, address, &record);
        if (layout->minor == 11 && link.entry) {
            link.anchor = cframe;
            cframe = python_word(reader, cframe + layout->cframe.previous);
        }
        address = record_word(&record, layout->frame.previous);
        /* From 3.15 on, every chain ends in a marker in the thread state, which stands for no call. */
        if (address || !link.marker || layout->minor < 15)
            VECTOR_PUSH(reader->arena, chain, link);
    }
    if (address)
        VECTOR_LAST(chain).entry = true;
    return chain->count == 0 || (VECTOR_LAST(chain).entry && !VECTOR_LAST(chain).freed);
}

static bool chain_read(const struct python_reader *reader, uint64_t thread_state, link_vector *chain)
{
    uint64_t cframe, address = innermost_frame(reader, thread_state, &cframe);
    return chain_read_from(reader, address, cframe, chain);
}

/* The frame that entered the activation of this C frame, or 0. Moves on to that one's C frame. */
static uint64_t frame_outside(const struct python_reader *reader, uint64_t *cframe)
{
    *cframe = *cframe ? python_word(reader, *cframe + reader->layout->cframe.previous) : 0;
    return *cframe ? python_word(reader, *cframe + reader->layout->cframe.frame) : 0;
}

/* 3.11 and 3.12 publish a new C frame before they fill it in. A thread that is off the processor in between
 * shows, however often it is read, what an earlier call left there. Its callers are then right. */
static bool chain_mend_steady(const struct python_reader *reader, uint64_t thread_state, bool whole,
                              link_vector *chain)
{
    uint64_t cframe = whole && reader->layout->minor == 11 ? VECTOR_LAST(chain).anchor : 0;
    if (whole && !frame_outside(reader, &cframe))
        return true;
    innermost_frame(reader, thread_state, &cframe);
    uint64_t caller = frame_outside(reader, &cframe);
    return caller && chain_read_from(reader, caller, cframe, chain);
}

/* How many of the outermost links both have. Only the innermost of those may have moved on. */
static size_t chains_agreement(const link_vector *a, const link_vector *b)
{
    size_t count = 0;
    while (count < a->count && count < b->count) {
        const struct link *first = &a->items[a->count - 1 - count], *second = &b->items[b->count - 1 - count];
        if (first->address != second->address || first->code != second->code)
            break;
        count++;
        if (first->instruction != second->instruction)
            break;
    }
    return count;
}

/* A generator that yields forgets its caller, which makes a torn chain look whole. */
static bool chain_ends_in_generator(const struct python_reader *reader, const link_vector *chain)
{
    const struct python_code *code = chain->count ? python_code_at(reader, VECTOR_LAST(chain).code) : NULL;
    return code && code->resumable;
}

static bool chains_equal(const link_vector *a, const link_vector *b)
{
    return a->count == b->count && chains_agreement(a, b) == a->count;
}

/* A chain that does end in a generator, because C code drives that, is known by never changing. */
static bool chain_read_whole(const struct python_reader *reader, uint64_t thread_state, link_vector *chain)
{
    link_vector doubtful = {0};
    for (int read = 0, repeats = 0; read < READ_LIMIT && chain->count < CHAIN_LIMIT; read++) {
        bool whole = chain_read(reader, thread_state, chain);
        if (whole && !chain_ends_in_generator(reader, chain))
            return true;
        if (read == 0)
            doubtful = (link_vector){
                arena_copy(reader->arena, chain->items, chain->count * sizeof *chain->items), chain->count};
        repeats += chains_equal(chain, &doubtful);
        if (repeats == STEADY_READS && read + 1 == repeats)
            return chain_mend_steady(reader, thread_state, whole, chain);
    }
    return false;
}

static link_vector chain_read_steady(const struct python_reader *reader, uint64_t thread_state)
{
    link_vector best = {0}, earlier = {0};
    if (!chain_read_whole(reader, thread_state, &earlier))
        return best;
    for (int i = 0; i < COMPARISON_LIMIT; i++) {
        link_vector later = {0};
        if (!chain_read_whole(reader, thread_state, &later))
            break;
        if (chains_equal(&earlier, &later))
            return later;
        size_t agreed = chains_agreement(&earlier, &later);
        if (agreed > best.count)
            best = (link_vector){later.items + later.count - agreed, agreed};
        earlier = later;
    }
    return best;
}

static int64_t link_offset(const struct python_reader *reader, const struct link *link,
                           const struct python_code *code)
{
    if (reader->layout->minor < 11)
        return (int64_t)link->instruction;
    uint64_t bytecode = code->bytecode;
    if (link->bytecode_copy > 0) /* the array begins with its size */
        bytecode = python_word(reader, code->copies + (1 + (uint64_t)link->bytecode_copy) * sizeof(uint64_t));
    return (int64_t)(link->instruction - bytecode);
}

/* False if the link is no frame after all. */
static bool stack_add_frame(const struct python_reader *reader, const struct link *link,
                            struct python_stack *stack)
{
    const struct python_code *code = python_code_at(reader, link->code);
    int64_t offset = code ? link_offset(reader, link, code) : 0;
    if (!code || offset < -2 || offset >= code->size)
        return false;
    if (reader->layout->minor < 11 || code->resumable || offset >= code->first_visible)
        VECTOR_PUSH(
            reader->arena, &stack->frames,
            (struct python_frame){link->address, link->globals, code, offset, stack->activations.count});
    return true;
}

void python_stack_read(const struct python_reader *reader, uint64_t thread_state, struct python_stack *stack)
{
    size_t frames_before = stack->frames.count;
    link_vector chain = chain_read_steady(reader, thread_state);
    stack->cut |= chain.count == CHAIN_LIMIT;
    VECTOR_EACH (link, &chain) {
        if (!link->marker && !stack_add_frame(reader, link, stack))
            stack->frames.count = frames_before; /* what led to a bad frame is no better */
        if (link->entry)
            VECTOR_PUSH(reader->arena, &stack->activations, link->anchor);
    }
}

uint64_t python_current_instruction(const struct python_reader *reader, uint64_t thread_state)
{
    const struct python_layout *layout = reader->layout;
    struct python_record record;
    uint64_t cframe, frame = innermost_frame(reader, thread_state, &cframe);
    if (!record_read(reader, frame, &record))
        return 0;
    struct link link = link_decode(layout, frame, &record);
    if (layout->minor >= 11)
        return link.instruction;
    return python_word(reader, link.code + layout->code.bytecode) + layout->content.bytes + link.instruction;
}

bool frame_runs(const struct python_frame *frame, const char *file, const char *function)
{
    return string_equals(frame->code->name, function) && string_ends_with(frame->code->file, file);
}

object_vector python_frame_slots(const struct python_reader *reader, const struct python_frame *frame,
                                 size_t stack_depth)
{
    const struct python_code *code = frame->code;
    size_t count =
        code->local_names.count + (stack_depth < code->stack_size ? stack_depth : code->stack_size);
    object_vector slots = {0};
    python_words(reader, frame->address + reader->layout->frame.slots, count, &slots);
    VECTOR_EACH (slot, &slots)
        *slot = reference_object(*slot);
    return slots;
}

item_vector python_frame_locals(const struct python_reader *reader, const struct python_frame *frame)
{
    object_vector slots = python_frame_slots(reader, frame, 0);
    item_vector locals = {0};
    for (size_t i = 0; i < slots.count; i++) {
        uint64_t value = python_unwrap_cell(reader, slots.items[i]);
        if (value)
            VECTOR_PUSH(reader->arena, &locals,
                        (struct python_item){frame->code->local_names.items[i], value});
    }
    return locals;
}

uint64_t python_frame_local(const struct python_reader *reader, const struct python_frame *frame,
                            const char *name)
{
    return python_items_find(reader, python_frame_locals(reader, frame), name);
}

/* Slots above the stack's top keep stale objects, and the top itself is not recorded while a frame runs. But
 * a `with` block is a `try` block, and the slots that its handler would keep are certainly live. */
static size_t frame_protected_depth(const struct python_reader *reader, const struct python_frame *frame)
{
    const struct python_layout *layout = reader->layout;
    if (layout->minor >= 11)
        return python_handler_depth(python_bytes(reader, frame->code->handlers), frame->offset);
    int32_t count = python_int32(reader, frame->address + layout->frame.block_count);
    if (count <= 0 || count > BLOCK_LIMIT)
        return 0;
    uint64_t innermost = frame->address + layout->frame.blocks + (uint64_t)(count - 1) * layout->block.size;
    return (uint32_t)python_int32(reader, innermost + layout->block.level);
}

bool python_is_generator(const struct python_reader *reader, uint64_t object)
{
    const char *type = python_type_of(reader, object)->name;
    return string_equals(type, "generator") || string_equals(type, "coroutine") ||
           string_equals(type, "async_generator");
}

bool python_generator_frame(const struct python_reader *reader, uint64_t generator,
                            struct python_frame *frame)
{
    uint64_t address = generator + reader->layout->content.generator;
    if (reader->layout->minor < 11)
        address = python_word(reader, address);
    struct python_record record;
    struct python_stack stack = {0};
    if (!python_is_generator(reader, generator) || !record_read(reader, address, &record))
        return false;
    struct link link = link_decode(reader->layout, address, &record);
    if (!stack_add_frame(reader, &link, &stack) || stack.frames.count == 0)
        return false;
    *frame = stack.frames.items[0];
    return true;
}

uint64_t python_frame_delegate(const struct python_reader *reader, const struct python_frame *frame)
{
    const struct python_layout *layout = reader->layout;
    uint64_t slots = frame->address + layout->frame.slots, field = frame->address + layout->frame.stack_top;
    int64_t locals = (int64_t)frame->code->local_names.count, top = python_int32(reader, field);
    if (layout->minor == 10)
        top += locals;
    else if (layout->minor < 10 || layout->minor >= 14)
        top = (int64_t)(python_word(reader, field) - slots) / (int64_t)sizeof(uint64_t);
    if (top > locals + (int64_t)frame->code->stack_size)
        return 0;
    /* From 3.15 on, an index or a null lies on top of the iterator. */
    uint64_t object = 0;
    for (int64_t at = top - 1; !object && at >= locals && at >= top - 2; at--)
        object = reference_object(python_word(reader, slots + at * sizeof(uint64_t)));
    return object;
}

bool python_traceback_frame(const struct python_reader *reader, uint64_t traceback,
                            struct python_frame *frame)
{
    const struct python_layout *layout = reader->layout;
    uint64_t address = python_word(reader, traceback + layout->traceback.frame);
    if (layout->traceback.frame_data)
        address = python_word(reader, address + layout->traceback.frame_data);
    *frame = (struct python_frame){
        address, python_word(reader, address + layout->frame.globals),
        python_code_at(reader, reference_object(python_word(reader, address + layout->frame.code))),
        python_int32(reader, traceback + layout->traceback.instruction)};
    return frame->code && python_is_instance(reader, traceback, "traceback");
}

bool python_manager_frame(const struct python_reader *reader, uint64_t manager, struct python_frame *frame)
{
    bool has_generator = python_is_instance(reader, manager, "_GeneratorContextManager") ||
                         python_is_instance(reader, manager, "_AsyncGeneratorContextManager");
    return has_generator && python_generator_frame(reader, python_attribute(reader, manager, "gen"), frame);
}

/* A `with` block keeps its manager's bound __exit__, or from 3.14 on the function and the manager apart. */
void python_frame_contexts(const struct python_reader *reader, const struct python_frame *frame,
                           object_vector *managers)
{
    size_t depth = frame_protected_depth(reader, frame);
    object_vector slots = depth ? python_frame_slots(reader, frame, depth) : (object_vector){0};
    for (size_t i = frame->code->local_names.count; i < slots.count; i++) {
        uint64_t manager = python_unwrap_method(reader, slots.items[i]);
        const char *type = python_type_of(reader, slots.items[i])->name;
        if (manager != slots.items[i])
            VECTOR_PUSH(reader->arena, managers, manager);
        else if (i + 1 < slots.count &&
                 (string_equals(type, "method_descriptor") || string_equals(type, "function")))
            VECTOR_PUSH(reader->arena, managers, slots.items[++i]);
    }
}

bool frame_runs_method(const struct python_reader *reader, const struct python_frame *frame, const char *file,
                       const char *function, const char *self_type)
{
    return frame_runs(frame, file, function ? function : frame->code->name) &&
           (!self_type || python_is_instance(reader, python_frame_local(reader, frame, "self"), self_type));
}
