/* Finds the first of many line forms that matches, without trying each.
 *
 * The first few tokens of a text rule out nearly every form. A token is a character, but a run of digits
 * counts as one "0" and a run of spaces as one space.
 */
#pragma once

#include "import/grammar/pattern.h"

enum {
    INDEX_TOKENS = 4,
    INDEX_WORDS = 6,
    INDEX_CAPACITY = INDEX_WORDS * 64,
};

/* What a line must look like, for a form whose pattern is empty and would otherwise be tried on every line.
 */
enum line_shape {
    FIRST_IS_DOLLAR = 1 << 0,
    FIRST_WORD_HAS_PLUS = 1 << 1,
    FIRST_WORD_HAS_COLON = 1 << 2,
    SECOND_WORD_IS_AT = 1 << 3,
    SECOND_WORD_FROM_ZERO = 1 << 4,
    ONE_WORD = 1 << 5,
    LAST_IS_BRACKET = 1 << 6, /* ")" */
    LAST_IS_COLON = 1 << 7,
    LAST_IS_WIDE = 1 << 8, /* not ASCII */
    FIRST_IS_TILDE = 1 << 9,
    SHAPE_COUNT = 1 << 10,
};

struct line_form {
    const char *pattern;
    enum record_kind kind;
    unsigned flags;
    /* Reads what follows the pattern, and may refuse the line. Without it, that text becomes `rest`. */
    bool (*finish)(struct span text, struct line_record *record);
    unsigned shape; /* all of these */
};

/* A bit for each form. */
typedef struct {
    uint64_t words[INDEX_WORDS];
} form_set;

/* Zeroed, it is empty. */
struct form_index {
    struct line_form forms[INDEX_CAPACITY];
    const struct format *formats[INDEX_CAPACITY];
    size_t count;
    form_set allowing[INDEX_TOKENS][256]; /* the forms that allow this token in this place */
    form_set unfit[SHAPE_COUNT];          /* the forms that ask for more than this shape */
    uint64_t pairs[256][256 / 64];        /* a bit for each two bytes that may begin a form */
};

/* A quick test, for a search at every place in a line. It misses forms that begin with a number. */
static inline bool form_index_may_match(const struct form_index *index, struct span text)
{
    if (span_length(text) < 2)
        return false;
    unsigned char first = text.start[0], second = text.start[1];
    return index->pairs[first][second / 64] >> (second % 64) & 1;
}

void form_index_add(struct form_index *index, const struct line_form *form, const struct format *format);
/* Fills a blank record from the first form that matches. Otherwise it stays blank. */
bool form_index_match(const struct form_index *index, struct span text, struct line_record *record);
