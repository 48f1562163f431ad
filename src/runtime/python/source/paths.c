#include "runtime/python/source/paths.h"

#include "base/text.h"
#include "runtime/python/objects/expression.h"

enum {
    NESTING_LIMIT = 8
};

struct path_parser {
    const struct python_reader *reader;
    const struct python_frame *frame;
    const char *at;
    int depth;
};

static bool take(struct path_parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " ");
    bool found = string_starts_with(parser->at, token);
    parser->at += found ? strlen(token) : 0;
    return found;
}

static const char *parse_literal(struct path_parser *parser)
{
    bool formatted = take(parser, "f");
    const char *end = strchr(parser->at + 1, *parser->at);
    if (!end)
        return NULL;
    const char *text = arena_copy_text(parser->reader->arena, parser->at + 1, end - parser->at - 1);
    parser->at = end + 1;
    if (strchr(text, '\\'))
        return NULL;
    return formatted ? template_fill(parser->reader, parser->frame, text) : text;
}

static const char *parse_variable(struct path_parser *parser)
{
    size_t length = strspn(parser->at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
    char *name = arena_copy_text(parser->reader->arena, parser->at, length);
    if (parser->at[length] == '(' && strchr(name, '.'))
        *strrchr(name, '.') = '\0';
    parser->at += strlen(name);
    return object_text(parser->reader, variable_find(parser->reader, parser->frame, name));
}

static const char *parse_sum(struct path_parser *parser);

static const char *parse_term(struct path_parser *parser) // NOLINT(misc-no-recursion): NESTING_LIMIT
{
    static const char *const joiners[] = {"(",     "os.path.join(", "osp.join(", "join(", "pathlib.Path(",
                                          "Path(", "str("};
    for (size_t i = 0; i < ARRAY_LENGTH(joiners) && parser->depth < NESTING_LIMIT; i++) {
        if (!take(parser, joiners[i]))
            continue;
        parser->depth++;
        const char *path = parse_sum(parser);
        while (path && take(parser, ","))
            path = path_text_join(parser->reader->arena, path, parse_sum(parser));
        parser->depth--;
        return take(parser, ")") ? path : NULL;
    }
    char quote = parser->at[*parser->at == 'f'];
    return quote == '"' || quote == '\'' ? parse_literal(parser) : parse_variable(parser);
}

static const char *parse_sum(struct path_parser *parser) // NOLINT(misc-no-recursion): NESTING_LIMIT
{
    const char *path = parse_term(parser);
    while (path) {
        bool joins = take(parser, "/");
        if (!joins && !take(parser, "+"))
            break;
        const char *more = parse_term(parser);
        path = joins || !more ? path_text_join(parser->reader->arena, path, more)
                              : arena_format(parser->reader->arena, "%s%s", path, more);
    }
    return path;
}

const char *path_source_evaluate(const struct python_reader *reader, const struct python_frame *frame,
                                 const char **cursor)
{
    struct path_parser parser = {reader, frame, *cursor};
    const char *path = parse_sum(&parser);
    *cursor = parser.at;
    return path;
}
