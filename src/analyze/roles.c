#include "analyze/roles.h"

static const struct {
    const char *set;
    role_mask role;
} role_sets[] = {
    {"plumbing", ROLE_PLUMBING},
    {"interpreter", ROLE_INTERPRETER},
    {"library", ROLE_LIBRARY},
    {"glue", ROLE_GLUE},
    {"child-start", ROLE_CHILD_START},
    {"helper", ROLE_HELPER},
    {"gpu-helper", ROLE_HELPER},
    {"bystander", ROLE_BYSTANDER},
    {"thread-pool", ROLE_POOL},
    {"service", ROLE_SERVICE},
    {"messaging", ROLE_MESSAGING},
    {"task-runner", ROLE_TASK_RUNNER},
    {"main-line", ROLE_MAIN_LINE},
    {"parked", ROLE_PARKED},
    {"emulator", ROLE_EMULATOR},
    {"unread-runtime", ROLE_UNREAD_RUNTIME},
    {"collective", ROLE_COLLECTIVE},
    {"rooted", ROLE_ROOTED},
    {"peer-wait", ROLE_PEER_WAIT},
    {"transport", ROLE_TRANSPORT},
    {"probe", ROLE_PROBE},
    {"clock", ROLE_CLOCK},
    {"polling", ROLE_POLLING},
    {"gpu-wait", ROLE_GPU_WAIT},
    {"result-wait", ROLE_RESULT_WAIT},
    {"spin", ROLE_YIELD},
    {"spin-lock", ROLE_SPIN_LOCK},
    {"any-lock", ROLE_LOCK_CALL},
    {"try-lock", ROLE_TRY_LOCK},
    {"crash", ROLE_CRASH},
    {"throw", ROLE_THROW},
    {"start-up", ROLE_START_UP},
    {"program-entry", ROLE_PROGRAM_ENTRY},
};

enum {
    ROLE_SET_COUNT = ARRAY_LENGTH(role_sets),
    OWN_SET = ROLE_SET_COUNT, /* takes roles away */
    /* With fewer named frames than this on a stack, a library shows only its interface. */
    FRAMES_OF_A_PROGRAMS_BODY = 3,
};

static role_mask roles_of_frame(const struct frame_set *const *sets, const struct frame *frame)
{
    bool contained[ROLE_SET_COUNT + 1] = {false};
    role_mask roles = frame->kind == FRAME_CALL ? 0 : ROLE_PLUMBING;
    if (!roles)
        frame_sets_contain(sets, ROLE_SET_COUNT + 1, frame, contained);
    for (size_t i = 0; i < ROLE_SET_COUNT; i++)
        roles |= contained[i] ? role_sets[i].role : 0;
    if (contained[OWN_SET])
        roles &= ~ROLE_NOT_USERS;
    if ((roles & ROLE_PLUMBING) && frame->language == LANGUAGE_NATIVE)
        roles |= ROLE_NATIVE_PLUMBING;
    return roles;
}

/* A forked worker's outer frames are its parent's, and say nothing about the worker. */
static size_t own_depth(const struct diagnosis *diagnosis, const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if (frame_has_role(diagnosis, stack->frames[i], ROLE_CHILD_START))
            return i + 1;
    }
    return stack->depth;
}

/* The first function of the library that a stripped main has called, or NULL. */
static const struct frame *called_by_stripped_main(const struct diagnosis *diagnosis,
                                                   const struct stack *stack)
{
    size_t own = stack_next_without(diagnosis, stack, 0, ROLE_NOT_USERS);
    if (own == NO_FRAME || own == 0 || stack->frames[own]->name)
        return NULL;
    for (size_t i = own + 1; i < stack->depth && frame_has_role(diagnosis, stack->frames[i], ROLE_PLUMBING);
         i++) {
        if (frame_has_role(diagnosis, stack->frames[i], ROLE_START_UP))
            return stack->frames[own - 1];
    }
    return NULL;
}

static size_t count_named_in(const struct stack *stack, const char *module)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->depth; i++)
        count += stack->frames[i]->module == module && stack->frames[i]->name;
    return count;
}

/* A packaged program such as LAMMPS or GROMACS is a stripped main, with all else in a library of its own. If
 * that counted as other people's code, every thread would be at the same nameless place. */
static void claim_bodies_of_programs(struct diagnosis *diagnosis)
{
    const struct frame_set *known = rule_book_set(diagnosis->rules, "library-by-name");
    VECTOR_EACH (stack, &diagnosis->snapshot->stacks) {
        const struct frame *entry = called_by_stripped_main(diagnosis, *stack);
        if (!entry || !entry->name || !entry->module || frame_has_role(diagnosis, entry, ROLE_PLUMBING) ||
            frame_set_contains(known, entry) ||
            count_named_in(*stack, entry->module) < FRAMES_OF_A_PROGRAMS_BODY)
            continue;
        VECTOR_EACH (frame, &diagnosis->snapshot->frames) {
            if ((*frame)->module == entry->module && (*frame)->name && !frame_set_contains(known, *frame))
                diagnosis->frame_roles[(*frame)->index] &= ~ROLE_LIBRARY;
        }
    }
}

void roles_assign(struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->snapshot;
    const struct frame_set *sets[ROLE_SET_COUNT + 1] = {[OWN_SET] = rule_book_set(diagnosis->rules, "own")};
    for (size_t i = 0; i < ROLE_SET_COUNT; i++)
        sets[i] = rule_book_set(diagnosis->rules, role_sets[i].set);
    diagnosis->frame_roles = ARENA_NEW(&diagnosis->arena, role_mask, snapshot->frames.count);
    VECTOR_EACH (frame, &snapshot->frames)
        diagnosis->frame_roles[(*frame)->index] = roles_of_frame(sets, *frame);
    claim_bodies_of_programs(diagnosis);
    diagnosis->stack_roles = ARENA_NEW(&diagnosis->arena, role_mask, snapshot->stacks.count);
    VECTOR_EACH (stack, &snapshot->stacks) {
        for (size_t i = own_depth(diagnosis, *stack); i-- > 0;)
            diagnosis->stack_roles[(*stack)->index] |= diagnosis->frame_roles[(*stack)->frames[i]->index];
    }
}

bool word_is_in_set(const struct diagnosis *diagnosis, const char *set, const char *word)
{
    return word && frame_set_contains(rule_book_set(diagnosis->rules, set),
                                      &(struct frame){.function = word, .name = word});
}

bool frame_has_role(const struct diagnosis *diagnosis, const struct frame *frame, role_mask roles)
{
    return diagnosis->frame_roles[frame->index] & roles;
}

bool stack_has_role(const struct diagnosis *diagnosis, const struct stack *stack, role_mask roles)
{
    return stack && stack->depth && (diagnosis->stack_roles[stack->index] & roles);
}

size_t stack_outermost_with(const struct diagnosis *diagnosis, const struct stack *stack, role_mask roles)
{
    for (size_t i = stack_has_role(diagnosis, stack, roles) ? own_depth(diagnosis, stack) : 0; i-- > 0;) {
        if (frame_has_role(diagnosis, stack->frames[i], roles))
            return i;
    }
    return NO_FRAME;
}

bool frame_is_noise(const struct diagnosis *diagnosis, const struct stack *stack, size_t at, role_mask roles)
{
    const struct frame *frame = stack->frames[at];
    if (frame->name || frame->kind != FRAME_CALL)
        return frame_has_role(diagnosis, frame, roles);
    /* In a stripped program, the nameless frame that calls the C library's start-up code is _start. */
    bool is_entry = roles && at > 0 && frame_has_role(diagnosis, stack->frames[at - 1], ROLE_START_UP);
    return !frame->module || is_entry || frame_has_role(diagnosis, frame, roles);
}

size_t stack_next_without(const struct diagnosis *diagnosis, const struct stack *stack, size_t start,
                          role_mask roles)
{
    for (size_t i = start; stack && i < stack->depth; i++) {
        if (stack->frames[i]->kind != FRAME_GAP && !frame_is_noise(diagnosis, stack, i, roles))
            return i;
        if (frame_has_role(diagnosis, stack->frames[i], ROLE_CHILD_START))
            break;
    }
    return NO_FRAME;
}

role_mask stack_noise_roles(const struct diagnosis *diagnosis, const struct stack *stack, size_t start)
{
    static const role_mask choices[] = {ROLE_NOT_USERS, ROLE_PLUMBING, ROLE_NATIVE_PLUMBING};
    for (size_t i = 0; i < ARRAY_LENGTH(choices); i++) {
        if (stack_next_without(diagnosis, stack, start, choices[i]) != NO_FRAME)
            return choices[i];
    }
    return 0;
}

size_t stack_place(const struct diagnosis *diagnosis, const struct stack *stack, size_t start)
{
    return stack_next_without(diagnosis, stack, start, stack_noise_roles(diagnosis, stack, start));
}

/* Wrappers and the interpreter stand between a caller and the function that it meant. */
static bool is_go_between(const struct diagnosis *diagnosis, const struct frame *frame)
{
    return frame_has_role(diagnosis, frame, ROLE_GLUE) ||
           (frame->language == LANGUAGE_NATIVE && frame_has_role(diagnosis, frame, ROLE_INTERPRETER));
}

size_t stack_entry_call(const struct diagnosis *diagnosis, const struct stack *stack)
{
    size_t place = stack_place(diagnosis, stack, 0), entry = NO_FRAME;
    for (size_t i = 0; place != NO_FRAME && i < place; i++) {
        const struct frame *frame = stack->frames[i];
        /* What lies outside a signal frame was interrupted, and has called nothing. */
        if (frame->kind != FRAME_CALL)
            break;
        bool keeps_known_wait = entry != NO_FRAME && !frame_has_role(diagnosis, frame, ROLE_RANK_WAIT) &&
                                frame_has_role(diagnosis, stack->frames[entry], ROLE_RANK_WAIT);
        if (frame->name && !is_go_between(diagnosis, frame) && !keeps_known_wait)
            entry = i;
    }
    return entry;
}
