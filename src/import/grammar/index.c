#include "import/grammar/index.h"

#include <stdlib.h>

static void set_add(form_set *set, size_t number)
{
    set->words[number / 64] |= UINT64_C(1) << (number % 64);
}

/* Keeps the forms that are in `other`, or with `flip` all ones, those that are not. False if none is left. */
static inline bool set_narrow(form_set *set, const form_set *other, uint64_t flip)
{
    uint64_t any = 0;
#pragma GCC unroll 8
    for (size_t word = 0; word < INDEX_WORDS; word++)
        any |= set->words[word] &= other->words[word] ^ flip;
    return any;
}

static void allow(struct form_index *index, size_t place, unsigned char token)
{
    set_add(&index->allowing[place][token], index->count);
}

static void add_shape(struct form_index *index, unsigned needed)
{
    if (!needed)
        return;
    for (unsigned shape = 0; shape < SHAPE_COUNT; shape++)
        if (needed & ~shape)
            set_add(&index->unfit[shape], index->count);
}

static void allow_pair(struct form_index *index, unsigned char first, unsigned char second)
{
    index->pairs[first][second / 64] |= UINT64_C(1) << (second % 64);
}

static void add_pairs(struct form_index *index, const char *pattern)
{
    char first, second;
    if (!pattern_take_token(&pattern, &first))
        memset(index->pairs, 0xff, sizeof index->pairs);
    else if (!pattern_take_token(&pattern, &second))
        memset(index->pairs[(unsigned char)first], 0xff, sizeof index->pairs[0]);
    else
        for (int digit = 0; digit < (second == '0' ? 10 : 1); digit++)
            allow_pair(index, first, second + digit);
}

void form_index_add(struct form_index *index, const struct line_form *form, const struct format *format)
{
    if (index->count == INDEX_CAPACITY)
        abort(); /* the built-in formats have outgrown INDEX_WORDS */
    const char *pattern = form->pattern;
    size_t place = 0;
    for (char token; place < INDEX_TOKENS && pattern_take_token(&pattern, &token); place++)
        allow(index, place, (unsigned char)token);
    for (; place < INDEX_TOKENS; place++)
        for (unsigned token = 0; token < 256; token++)
            allow(index, place, (unsigned char)token);
    add_pairs(index, form->pattern);
    add_shape(index, form->shape);
    index->forms[index->count] = *form;
    index->formats[index->count++] = format;
}

/* 0 at the end of the text. */
static inline unsigned char take_token(struct span *text)
{
    if (span_is_empty(*text))
        return 0;
    char token = *text->start++;
    while (token == ' ' && span_first(*text) == ' ')
        text->start++;
    if (!is_digit(token))
        return (unsigned char)token;
    while (is_digit(span_first(*text)))
        text->start++;
    return '0';
}

static inline bool try_form(const struct form_index *index, size_t number, struct span text,
                            struct line_record *record)
{
    const struct line_form *form = &index->forms[number];
    if (form->pattern[0] && !pattern_take(form->pattern, &text, record))
        return false;
    record->kind = form->kind;
    record->flags |= form->flags;
    record->format = index->formats[number];
    if (!form->finish)
        record->rest = text;
    if (!form->finish || form->finish(span_trim(text), record))
        return true;
    *record = blank_record;
    return false;
}

static unsigned shape_of(struct span text)
{
    static const unsigned char marks[256] = {['+'] = FIRST_WORD_HAS_PLUS, [':'] = FIRST_WORD_HAS_COLON};
    unsigned shape = span_first(text) == '$' ? FIRST_IS_DOLLAR : span_first(text) == '~' ? FIRST_IS_TILDE : 0;
    shape |= span_last(text) == ')' ? LAST_IS_BRACKET : span_last(text) == ':' ? LAST_IS_COLON : 0;
    shape |= span_last(text) & 0x80 ? LAST_IS_WIDE : 0;
    for (; !span_is_empty(text) && *text.start != ' '; text.start++)
        shape |= marks[(unsigned char)*text.start];
    text = span_trim(text);
    if (span_is_empty(text))
        return shape | ONE_WORD;
    return shape | (*text.start == '0'              ? SECOND_WORD_FROM_ZERO
                    : span_starts_with(text, "at ") ? SECOND_WORD_IS_AT
                                                    : 0);
}

/* Not inlined, so that the usual case, where no form is left, saves few registers. */
__attribute__((noinline)) static bool try_forms(const struct form_index *index, form_set *left,
                                                struct span text, struct line_record *record)
{
    form_set shaped = *left;
    if (set_narrow(&shaped, &index->unfit[0], 0))
        set_narrow(left, &index->unfit[shape_of(text)], UINT64_MAX);
#pragma GCC unroll 8
    for (size_t word = 0; word < INDEX_WORDS; word++)
        for (uint64_t bits = left->words[word]; bits; bits &= bits - 1)
            if (try_form(index, word * 64 + (size_t)__builtin_ctzll(bits), text, record))
                return true;
    return false;
}

bool form_index_match(const struct form_index *index, struct span text, struct line_record *record)
{
    struct span rest = text;
    form_set left = index->allowing[0][take_token(&rest)];
    bool any = true;
#pragma GCC unroll 4
    for (size_t place = 1; place < INDEX_TOKENS; place++)
        any = set_narrow(&left, &index->allowing[place][take_token(&rest)], 0);
    return any && try_forms(index, &left, text, record);
}
