/* The table `log-phrases`: the words that make a line of a text dump worth keeping. */
#include <ctype.h>

#include "rules/book.h"
#include "rules/tables/table.h"

static const struct phrase_placeholder {
    const char *name, *pattern;
    enum phrase_meaning meaning;
} placeholders[] = {
    {"{number}", "%d", PHRASE_NOTE},       {"{word}", "%w", PHRASE_NOTE},
    {"{signal}", "%s", PHRASE_SIGNAL},     {"{exception}", "%N", PHRASE_EXCEPTION},
    {"{message}", "%T", PHRASE_EXCEPTION}, {"{spaces}", "~", PHRASE_NOTE},
};

static const struct phrase_placeholder *find_placeholder(const char *text)
{
    for (size_t i = 0; i < ARRAY_LENGTH(placeholders); i++)
        if (string_starts_with(text, placeholders[i].name))
            return &placeholders[i];
    return NULL;
}

static bool read_alone(const struct table_row *row, bool *alone)
{
    return !row->cells[1] || node_read_flag(row->cells[1], alone);
}

static bool check_phrase(const struct table_row *row)
{
    const struct document_node *phrase = row->cells[0];
    if (strlen(phrase->text) < 3 || strchr("{ ", *phrase->text) || isdigit((unsigned char)*phrase->text))
        return node_complain(phrase, "a phrase has at least 3 characters, and begins with a word");
    for (const char *at = phrase->text; (at = strpbrk(at, "{%~$\n")); at++) {
        if (*at != '{')
            return node_complain(phrase, "a phrase is one line without %%, ~ or $: end it before that");
        if (!find_placeholder(at))
            return node_complain(phrase, "unknown placeholder; the choices are {number}, {word}, {spaces}, "
                                         "{signal}, {exception} and {message}");
    }
    return read_alone(row, &(bool){false});
}

static struct log_phrase translate(struct arena *arena, const char *text)
{
    struct log_phrase phrase = {.pattern = text};
    AUTO_TEXT struct text pattern = {0};
    for (const char *at = text, *brace; (brace = strchr(at, '{')); text = at) {
        const struct phrase_placeholder *placeholder = find_placeholder(brace);
        text_append_format(&pattern, "%.*s%s", (int)(brace - at), at, placeholder->pattern);
        if (placeholder->meaning != PHRASE_NOTE)
            phrase.meaning = placeholder->meaning;
        at = brace + strlen(placeholder->name);
    }
    if (pattern.length)
        phrase.pattern = arena_format(arena, "%s%s", pattern.bytes, text);
    return phrase;
}

/* A user's rows come first, so the limit is kept by leaving out the last of those, and never built-in ones.
 */
static void add_phrase(struct rule_book *book, const struct table_row *row)
{
    if (!row->node->document->built_in && book->knowledge.log_phrases.count >= LOG_PHRASE_LIMIT / 2) {
        node_complain(row->node, "`log-phrases` is over the limit of %d added rows", LOG_PHRASE_LIMIT / 2);
        return;
    }
    struct log_phrase phrase = translate(&book->arena, cell_text(row, 0));
    read_alone(row, &phrase.alone);
    VECTOR_PUSH(&book->arena, &book->knowledge.log_phrases, phrase);
}

const struct table log_phrase_table = {
    .name = "log-phrases",
    .columns = {"phrase", "alone"},
    .required_count = 1,
    .key_count = 1,
    .check = check_phrase,
    .add = add_phrase,
};
