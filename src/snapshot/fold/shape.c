#include "snapshot/fold/shape.h"

#include "snapshot/record.h"

#define MARKS "#%"
#define DECIMAL_DIGITS "0123456789"

static const char word_digits[] = DECIMAL_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/";

enum {
    WORD_BASE = sizeof word_digits - 1,
    DECIMAL_MARK = '#',
    HEX_MARK = '%',
    ESCAPE_LENGTH = sizeof "\\xNN" - 1,
    /* No number of so many digits overflows. */
    MOST_DECIMAL_DIGITS = 19,
    MOST_HEX_DIGITS = 16,
};

static uint64_t predicted(const struct shape_coder *coder, size_t from_end)
{
    return from_end <= coder->previous.count ? coder->previous.items[coder->previous.count - from_end] : 0;
}

static void finish_segment(struct shape_coder *coder)
{
    __auto_type spare = coder->previous;
    coder->previous = coder->current;
    coder->current = spare;
    coder->current.count = 0;
}

/* Digits that printing would not give back, such as 007, stay in the shape. Returns what follows them. */
static const char *take_number(struct shape_coder *coder, const char *start, struct text *shape)
{
    bool hex = start[0] == '0' && start[1] == 'x';
    const char *digits = hex ? start + 2 : start;
    size_t length = strspn(digits, hex ? DECIMAL_DIGITS "abcdef" : DECIMAL_DIGITS);
    if (length == 0 || length > (hex ? MOST_HEX_DIGITS : MOST_DECIMAL_DIGITS) ||
        (length > 1 && *digits == '0')) {
        text_append_bytes(shape, start, digits + length - start);
        return digits + length;
    }
    uint64_t number = 0;
    for (size_t i = 0; i < length; i++)
        number = number * (hex ? 16 : 10) + hex_digit_value(digits[i]);
    VECTOR_PUSH(NULL, &coder->current, number);
    text_append_char(shape, hex ? HEX_MARK : DECIMAL_MARK);
    return digits + length;
}

/* In records, the marks occur only inside strings, where an escape means the same. */
static void take_numbers(struct shape_coder *coder, const char *next, struct text *shape)
{
    while (*next) {
        size_t plain =
            *next == '\\' ? strnlen(next, ESCAPE_LENGTH) : strcspn(next, DECIMAL_DIGITS MARKS "\\");
        text_append_bytes(shape, next, plain);
        if (plain)
            next += plain;
        else if (strchr(MARKS, *next))
            text_append_format(shape, "\\x%02x", *next++);
        else
            next = take_number(coder, next, shape);
    }
}

static void pay(struct text *word, char separator, size_t *owed)
{
    for (; *owed; --*owed)
        text_append_char(word, separator);
}

static void append_number(struct text *word, uint64_t number)
{
    char digits[16], *end = digits + sizeof digits, *first = end;
    do {
        *--first = word_digits[number % WORD_BASE];
        number /= WORD_BASE;
    } while (number);
    text_append_bytes(word, first, end - first);
}

void shape_split(struct shape_coder *coder, const char *records, struct text *shape, struct text *word)
{
    take_numbers(coder, records, shape);
    size_t commas_owed = 0;
    for (size_t i = 0; i < coder->current.count; i++, commas_owed++) {
        if (coder->current.items[i] == predicted(coder, coder->current.count - i))
            continue;
        pay(word, ';', &coder->segments_owed);
        pay(word, ',', &commas_owed);
        append_number(word, coder->current.items[i]);
    }
    coder->segments_owed++;
    finish_segment(coder);
}

void shape_repeat(struct shape_coder *coder)
{
    coder->segments_owed++;
}

static const char *next_number(const char *word, uint64_t *number)
{
    const char *first = word;
    uint64_t read = 0;
    for (const char *digit; *word && (digit = strchr(word_digits, *word)); word++)
        read = read * WORD_BASE + (digit - word_digits);
    *number = word == first ? *number : read;
    return word + (*word == ',');
}

const char *shape_fill(struct shape_coder *coder, const char *shape, const char *word, struct text *out)
{
    size_t left = 0;
    for (const char *mark = shape; (mark = strpbrk(mark, MARKS)); mark++)
        left++;
    for (; left; left--) {
        const char *mark = strpbrk(shape, MARKS);
        uint64_t *number = VECTOR_PUSH(NULL, &coder->current, predicted(coder, left));
        word = next_number(word, number);
        text_append_bytes(out, shape, mark - shape);
        if (*mark == HEX_MARK)
            text_append(out, "0x");
        record_write_digits(out, *number, *mark == HEX_MARK);
        shape = mark + 1;
    }
    text_append(out, shape);
    finish_segment(coder);
    return word + (*word == ';');
}

bool shape_is_one_segment(const char *word)
{
    while (*word == ',' || (*word && strchr(word_digits, *word)))
        word++;
    return !*word;
}

void shape_coder_deinit(struct shape_coder *coder)
{
    free(coder->previous.items);
    free(coder->current.items);
}
