#include "import/stacks/merge.h"

#include "import/stacks/trace.h"

enum {
    FEWEST_SHARED_NAMES = 2,
    EXCERPT_LIMIT = 8,
    MATCH_REACH = 4, /* how many frames one print may skip */
};

bool stack_holds(const struct stack *stack, const struct frame *frame)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (frames_agree(stack->frames[i], frame))
            return true;
    return false;
}

bool stack_is_excerpt(const struct stack *part, const struct stack *whole)
{
    if (part->depth > EXCERPT_LIMIT || part->frames[0]->kind != FRAME_GAP)
        return false;
    for (size_t i = 0; i < part->depth; i++)
        if (part->frames[i]->kind != FRAME_GAP && !stack_holds(whole, part->frames[i]))
            return false;
    return true;
}

/* How many names they share place by place, or -1 if one differs. */
static long count_shared_names(const struct stack *a, const struct stack *b)
{
    long shared = 0;
    for (size_t i = 0; i < a->depth && i < b->depth; i++) {
        const char *left = a->frames[i]->name, *right = b->frames[i]->name;
        if (left && right && left != right)
            return -1;
        shared += left && right;
    }
    return shared;
}

bool stacks_align(const struct stack *a, const struct stack *b)
{
    return count_shared_names(a, b) >= FEWEST_SHARED_NAMES;
}

static size_t count_names(const struct stack *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->depth; i++)
        count += stack->frames[i]->name != NULL;
    return count;
}

const struct frame *frames_merge(struct snapshot *store, const struct frame *best, const struct frame *other)
{
    if (best == other || best->kind != FRAME_CALL || other->kind == FRAME_GAP)
        return best;
    struct frame merged = *best;
    if (!merged.function) {
        merged.function = other->function;
        merged.kind = other->kind;
    }
    if (!merged.module) {
        merged.module = other->module;
        merged.offset = other->offset;
    }
    if (!merged.module_path && merged.module == other->module)
        merged.module_path = other->module_path;
    if (!merged.file) {
        merged.file = other->file;
        merged.line = other->line;
    }
    return snapshot_frame(store, &merged);
}

/* Looks a little way on from `*next` for the same function, and moves past it. */
static const struct frame *take_counterpart(const struct frame *frame, const struct stack *other,
                                            size_t *next)
{
    for (size_t i = *next; frame->name && i < other->depth && i < *next + MATCH_REACH; i++)
        if (other->frames[i]->name == frame->name) {
            *next = i + 1;
            return other->frames[i];
        }
    return frame;
}

const struct stack *stacks_merge(struct snapshot *store, const struct stack *earlier,
                                 const struct stack *later)
{
    bool later_is_best = count_names(later) > count_names(earlier);
    const struct stack *best = later_is_best ? later : earlier, *other = later_is_best ? earlier : later;
    bool aligned = count_shared_names(best, other) >= 0;
    const struct stack *longest = aligned && other->depth > best->depth ? other : best;
    AUTO_FREE const struct frame **frames = memory_allocate(longest->depth * sizeof(const struct frame *));
    for (size_t i = 0, next = 0; i < longest->depth; i++) {
        const struct frame *frame = i < best->depth ? best->frames[i] : other->frames[i];
        if (!aligned)
            frames[i] = frames_merge(store, frame, take_counterpart(frame, other, &next));
        else
            frames[i] = frames_merge(store, frame, i < other->depth ? other->frames[i] : frame);
    }
    return snapshot_stack(store, frames, longest->depth, longest->complete);
}

static size_t count_python_frames(const struct stack *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->depth; i++)
        count += stack->frames[i]->language == LANGUAGE_PYTHON;
    return count;
}

/* The Python frames go where the interpreter's innermost loop is. If that does not show, they go after a
 * stack that was cut short, and else first. */
static const struct stack *insert_python(struct snapshot *store, const struct stack *python,
                                         const struct stack *native)
{
    size_t place = 0;
    while (place < native->depth && !string_starts_with(native->frames[place]->name, "_PyEval_EvalFrame"))
        place++;
    place = place < native->depth || !native->complete ? place : 0;
    size_t depth = python->depth + native->depth, size = sizeof(const struct frame *);
    AUTO_FREE const struct frame **frames = memory_allocate(depth * size);
    void *end = mempcpy(mempcpy(frames, native->frames, place * size), python->frames, python->depth * size);
    memcpy(end, native->frames + place, (native->depth - place) * size);
    return snapshot_stack(store, frames, depth, native->complete);
}

const struct stack *stack_update(struct snapshot *store, const struct stack *earlier,
                                 const struct stack *later)
{
    if (later == earlier || stack_is_excerpt(later, earlier) ||
        (later->depth == 1 &&
         (later->frames[0]->kind == FRAME_GAP || frames_agree(later->frames[0], earlier->frames[0]))))
        return earlier;
    size_t python_earlier = count_python_frames(earlier), python_later = count_python_frames(later);
    if (python_earlier == earlier->depth && python_later == 0)
        return insert_python(store, earlier, later);
    if (python_later == later->depth && python_earlier == 0)
        return insert_python(store, later, earlier);
    return later;
}
