#include "rules/matching/pattern.h"

#include "rules/rules.h"

/* The separator before the next link, or NULL. A `<` needs blanks around it, as names hold that sign too. */
static char *find_link_end(char *text)
{
    for (char *at = text; (at = strpbrk(at, "<\n")); at++)
        if (*at == '\n' || ((at == text || at[-1] == ' ') && strchr(" \n", at[1])))
            return at;
    return NULL;
}

bool chain_read(const struct document_node *node, node_vector *links)
{
    struct arena *arena = node->document->arena;
    node_vector items = node_items(node);
    VECTOR_EACH (item, &items) {
        const char *chain = "";
        if (!node_read_text(*item, &chain))
            return false;
        for (char *next = arena_copy_string(arena, chain); next;) {
            char *text = next;
            if ((next = find_link_end(text)))
                *next++ = '\0';
            struct document_node link = **item;
            if (*(link.text = string_trim(text)))
                VECTOR_PUSH(arena, links, arena_copy(arena, &link, sizeof link));
        }
    }
    return links->count || node_complain(node, "expected frames here, the innermost first");
}

/* Cuts off " as NAME". Rust's `<T as Trait>::f` is no label. */
static const char *cut_label(char *text)
{
    char *name = strrchr(text, ' ');
    if (!name || name - text < 4 || !string_starts_with(name - 3, " as "))
        return NULL;
    if (name[1 + strspn(name + 1, "abcdefghijklmnopqrstuvwxyz0123456789-_")])
        return NULL;
    name[-3] = '\0';
    return name + 1;
}

static bool cut_prefix(char **text, const char *prefix)
{
    if (!string_starts_with(*text, prefix))
        return false;
    *text += strlen(prefix);
    return true;
}

static bool read_back_reference(struct pattern *pattern, const char *label, const struct document_node *where)
{
    size_t step = 0;
    while (step < pattern->steps.count && !string_equals(pattern->steps.items[step].label, label))
        step++;
    if (step == pattern->steps.count)
        return node_complain(where, "no earlier step of this stack ends in `as %.80s`", label);
    if (pattern->refers_back && pattern->referred_step != step)
        return node_complain(where, "a stack may use `same` and `like` with only one label");
    pattern->refers_back = true;
    pattern->referred_step = step;
    return true;
}

/* FRAMES, FRAMES except FRAMES, or not FRAMES. */
static bool read_frames(struct pattern_step *step, struct catalogue *catalogue, char *text,
                        const struct document_node *where)
{
    if (cut_prefix(&text, "not ") || cut_prefix(&text, "except "))
        return (step->without = catalogue_compose(catalogue, text, where));
    char *exception = strstr(text, " except ");
    if (exception) {
        *exception = '\0';
        if (!(step->without = catalogue_compose(catalogue, exception + strlen(" except "), where)))
            return false;
    }
    return (step->within = catalogue_compose(catalogue, text, where));
}

static bool read_step(struct pattern_step *step, struct pattern *pattern, struct catalogue *catalogue,
                      const struct document_node *link)
{
    char *text = arena_copy_string(catalogue->arena, link->text);
    *step = (struct pattern_step){
        .text = link->text, .label = cut_label(text), .innermost = !pattern->steps.count};
    bool free_run = strcmp(text, "...") == 0;
    if (free_run || string_starts_with(text, "... except ") || string_starts_with(text, "... of "))
        step->kind = STEP_RUN;
    else if (strcmp(text, "<end>") == 0)
        step->kind = STEP_END;
    else if (cut_prefix(&text, "same ") || (step->alike = cut_prefix(&text, "like ")))
        step->kind = STEP_SAME;

    if (step->label && (step->kind == STEP_RUN || step->kind == STEP_END))
        return node_complain(link, "only a single frame can have a label, not `%.80s`", link->text);
    if (step->kind == STEP_SAME)
        return read_back_reference(pattern, text, link);
    if (free_run || step->kind == STEP_END)
        return true;
    if (step->kind == STEP_RUN && !cut_prefix(&text, "... of "))
        text += strlen("... ");
    return read_frames(step, catalogue, text, link);
}

bool pattern_read(struct pattern *pattern, struct catalogue *catalogue, const struct document_node *node)
{
    node_vector links = {0};
    if (!chain_read(node, &links))
        return false;
    if (pattern->steps.count + links.count > PATTERN_STEP_LIMIT)
        return node_complain(node,
                             "a stack pattern has a limit of %d steps; use `...` for the frames between",
                             PATTERN_STEP_LIMIT);
    bool valid = true;
    VECTOR_EACH (link, &links) {
        struct pattern_step step;
        valid &= read_step(&step, pattern, catalogue, *link);
        VECTOR_PUSH(catalogue->arena, &pattern->steps, step);
    }
    return valid;
}

void pattern_skip(struct pattern *pattern, struct arena *arena)
{
    VECTOR_PUSH(arena, &pattern->steps, (struct pattern_step){.kind = STEP_RUN, .text = "..."});
}

void pattern_repeat_last(struct pattern *pattern, struct arena *arena)
{
    pattern->refers_back = true;
    pattern->referred_step = pattern->steps.count - 1;
    pattern_skip(pattern, arena);
    VECTOR_PUSH(arena, &pattern->steps,
                (struct pattern_step){.kind = STEP_SAME, .text = "the same function again"});
}

bool pattern_could_match(const struct pattern *pattern, const struct classified_stack *stack)
{
    VECTOR_EACH (step, &pattern->steps)
        if (step->kind == STEP_FRAME && step->within && !membership_has(stack->any_sets, step->within))
            return false;
    return true;
}

struct attempt {
    const struct pattern *pattern;
    const struct classified_stack *stack;
    struct pattern_marks *marks;
    /* A step that failed at a frame is not tried there again. Steps after the one that `same` refers to are,
     * once that one takes another frame. */
    uint64_t stamp, stamp_beyond_referred;
    uint16_t positions[PATTERN_STEP_LIMIT + 1];
    struct pattern_result *result;
};

static bool attempt_visit(struct attempt *attempt, size_t step, size_t position)
{
    bool beyond = attempt->pattern->refers_back && step > attempt->pattern->referred_step;
    uint64_t stamp = beyond ? attempt->stamp_beyond_referred : attempt->stamp;
    uint64_t *mark = &attempt->marks->stamps[step * (attempt->stack->stack->depth + 1) + position];
    bool first_time = *mark != stamp;
    *mark = stamp;
    return first_time;
}

static bool frames_share_function(const struct frame *a, const struct frame *b)
{
    if (a->name || b->name)
        return a->name == b->name && a->language == b->language;
    return a == b && a->offset;
}

/* The length of a name's class or package: up to its last "::", or else its last dot. */
static size_t scope_length(const char *name)
{
    const char *end = strrchr(name, ':');
    end = end ? end : strrchr(name, '.');
    return end ? (size_t)(end - name) : 0;
}

bool frames_share_class(const struct frame *a, const struct frame *b)
{
    if (!a->name || !b->name || a->language != LANGUAGE_NATIVE || b->language != LANGUAGE_NATIVE)
        return false;
    size_t scope = scope_length(a->name);
    /* Go's "main.run" is in a package, and "main.(*Shelf).Count" in a class. */
    bool is_class =
        scope && (a->name[scope] == ':' || a->name[scope - 1] == ')' || string_ends_with(a->file, ".java"));
    return is_class && scope == scope_length(b->name) && memcmp(a->name, b->name, scope) == 0;
}

bool frames_are_alike(const struct frame *a, const struct frame *b)
{
    if (a->kind != FRAME_CALL || b->kind != FRAME_CALL || a->language != b->language)
        return false;
    if ((a->file && a->file == b->file) || (a->module && a->module == b->module && strstr(a->module, ".so")))
        return true;
    size_t scope = a->name && b->name && a->language == LANGUAGE_NATIVE ? scope_length(a->name) : 0;
    return scope && scope == scope_length(b->name) && memcmp(a->name, b->name, scope) == 0;
}

bool step_admits(const struct pattern_step *step, const struct frame *frame, const uint64_t *sets)
{
    if (frame->kind == FRAME_GAP)
        return step->kind == STEP_RUN && (!step->within || step->innermost);
    return (!step->within || membership_has(sets, step->within)) && !membership_has(sets, step->without);
}

static bool step_takes(const struct attempt *attempt, const struct pattern_step *step, size_t position)
{
    const struct stack *stack = attempt->stack->stack;
    if (position == stack->depth)
        return false;
    const struct frame *frame = stack->frames[position];
    if (step->kind == STEP_SAME)
        return (step->alike ? frames_are_alike : frames_share_function)(
            frame, stack->frames[attempt->positions[attempt->pattern->referred_step]]);
    return step_admits(step, frame, attempt->stack->frame_sets[frame->index]);
}

static bool attempt_from(struct attempt *attempt, size_t index, size_t position)
{
    const struct pattern *pattern = attempt->pattern;
    attempt->positions[index] = position;
    if (index > attempt->result->steps_passed) {
        attempt->result->steps_passed = index;
        memcpy(attempt->result->positions, attempt->positions, (index + 1) * sizeof *attempt->positions);
    }
    if (index == pattern->steps.count)
        return true;
    const struct pattern_step *step = &pattern->steps.items[index];
    if (step->kind == STEP_END)
        return position == attempt->stack->stack->depth && attempt_from(attempt, index + 1, position);
    if (pattern->refers_back && index == pattern->referred_step)
        attempt->stamp_beyond_referred = ++attempt->marks->last_stamp;
    if (step->kind != STEP_RUN)
        return step_takes(attempt, step, position) && attempt_from(attempt, index + 1, position + 1);
    for (; attempt_visit(attempt, index, position); position++) {
        if (attempt_from(attempt, index + 1, position))
            return true;
        if (!step_takes(attempt, step, position))
            break;
    }
    return false;
}

void pattern_match(const struct pattern *pattern, const struct classified_stack *stack,
                   struct pattern_marks *marks, struct pattern_result *result)
{
    size_t needed = pattern->steps.count * (stack->stack->depth + 1);
    if (needed > marks->capacity) {
        free(marks->stamps);
        marks->capacity = 2 * needed;
        marks->stamps = memory_allocate(marks->capacity * sizeof *marks->stamps);
    }
    *result = (struct pattern_result){0};
    struct attempt attempt = {
        .pattern = pattern, .stack = stack, .marks = marks, .stamp = ++marks->last_stamp, .result = result};
    result->held = attempt_from(&attempt, 0, 0);
}
