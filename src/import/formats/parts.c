#include "import/formats/parts.h"

/* Removes a final ":NUMBER". */
static bool take_final_number(struct span *text, struct line_record *record)
{
    const char *colon = span_find_last(*text, ":");
    if (!colon || colon == text->start || !pattern_take(":%l$", &(struct span){colon, text->end}, record))
        return false;
    text->end = colon;
    return true;
}

bool read_source_location(struct span text, struct line_record *record)
{
    if (!is_digit(span_last(text)) || !take_final_number(&text, record))
        return false;
    take_final_number(&text, record);
    record->file = text;
    return true;
}

void read_symbol(struct span text, struct line_record *record)
{
    const char *plus = span_find_last(text, "+");
    struct span distance = {plus, text.end};
    struct line_record decimal = {0};
    if (plus && pattern_take("+~%n$", &distance, &decimal))
        record->displacement = decimal.number;
    else if (!plus || !pattern_take("+~0x%e$", &distance, record))
        plus = text.end;
    record->function = span_trim((struct span){text.start, plus});
}

static void read_module_and_symbol(struct span text, struct line_record *record)
{
    struct span symbol;
    if (span_take_group(&text, &symbol))
        read_symbol(symbol, record);
    if (span_is_empty(record->function)) {
        record->offset = record->displacement;
        record->displacement = 0;
    }
    record->module = span_last_word(text);
}

bool read_glibc_frame(struct span text, struct line_record *record)
{
    const char *address = span_find(text, "[0x");
    struct span frame = span_trim((struct span){text.start, address ? address : text.end});
    struct span rest = {address, text.end};
    if (address && pattern_take("[0x%x]", &rest, NULL))
        record->rest = rest;
    else if (span_last(frame) == ')' && pattern_matches("%w(%*+0x%x)$", frame))
        record->flags |= OPEN;
    else
        return false;
    bool has_symbol = span_last(frame) == ')';
    read_module_and_symbol(frame, record);
    /* Ray adds the name that it finds for the address. */
    if (span_is_empty(record->function) && span_find(record->rest, "::") && !span_find(record->rest, "/")) {
        record->function = span_trim(record->rest);
        record->rest = (struct span){0};
    }
    if (!span_find(record->module, "/") && !(has_symbol && span_find(frame, "+0x")))
        record->flags |= DOUBTFUL;
    return has_symbol || is_one_name(frame);
}

void mark_if_unfinished(struct line_record *record)
{
    if (span_open_parentheses(record->function) > 0 || span_is_in_template(record->function))
        record->flags |= OPEN;
}

bool is_one_name(struct span text)
{
    static const char *const spaced[] = {"operator ", "non-virtual thunk ", "virtual thunk ", "void "};
    for (size_t i = 0; i < ARRAY_LENGTH(spaced); i++)
        if (span_starts_with(text, spaced[i]))
            return true;
    for (const char *at = text.start; at != text.end && *at != '(' && *at != '<'; at++)
        if (*at == ' ')
            return span_ends_with((struct span){text.start, at}, "::operator");
    return true;
}

bool is_function_name(struct span name)
{
    char first = span_first(name);
    if (!(is_word_character(first) || strchr("<~(#?", first)) || !first || is_digit(first))
        return false;
    for (const char *at = name.start; at != name.end && !strchr("(<[{", *at); at++)
        if (strchr("/=,;\"'-", *at))
            return false;
    return is_one_name(name) && !strchr(":.", span_last(name));
}

bool looks_like_code(struct span word)
{
    for (const char *at = word.start; at != word.end; at++)
        if (*at == '_' || (at != word.start && is_upper(*at) && is_lower(at[-1])))
            return true;
    return span_find(word, "::") || span_find(word, "()") || span_equals(word, "main");
}

bool starts_as_remark(struct span text)
{
    static const char *const marks[] = {"<-", "<=", "<<", "←", "// ", "/* ", "# ", "-- "};
    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
        if (span_first(text) == marks[i][0] && span_starts_with(text, marks[i]))
            return true;
    return false;
}

struct span without_remark(struct span text)
{
    for (const char *at = text.start; at != text.end; at++)
        if (*at == ' ' && starts_as_remark((struct span){at + 1, text.end}))
            return span_trim((struct span){text.start, at});
    return span_trim(text);
}

bool ignore_rest(struct span text, struct line_record *record)
{
    (void)text;
    (void)record;
    return true;
}
