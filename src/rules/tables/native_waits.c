/* The table `native-waits`: the functions in which threads wait, for reading text dumps. */
#include "rules/book.h"
#include "rules/tables/table.h"

enum {
    COLUMN_FUNCTION,
};

static bool read_kind(const struct table_row *row, int *kind)
{
    return node_read_named(row->node, "wait", wait_kind_names, WAIT_KIND_COUNT, kind);
}

static bool check_wait(const struct table_row *row)
{
    int kind = WAIT_UNKNOWN;
    const char *function = cell_text(row, COLUMN_FUNCTION), *wildcard = strpbrk(function, "*?");
    const char *second = wildcard ? strchr(wildcard + 1, '*') : NULL;
    if (wildcard == function || strchr(function, '?') || (second && second[1]))
        return node_complain(row->cells[COLUMN_FUNCTION],
                             "expected a function's name, or its start and a *; one more * may stand inside");
    return read_kind(row, &kind);
}

static void add_wait(struct rule_book *book, const struct table_row *row)
{
    int kind = WAIT_UNKNOWN;
    read_kind(row, &kind);
    VECTOR_PUSH(&book->arena, &book->knowledge.native_waits, {cell_text(row, COLUMN_FUNCTION), kind});
}

const struct table native_wait_table = {
    .name = "native-waits",
    .columns = {"function", "wait"},
    .required_count = 2,
    .key_count = 1,
    .check = check_wait,
    .add = add_wait,
};
