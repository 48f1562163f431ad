/* The table `python-calls`: the blocking calls of Python libraries, and what each one waits for. */
#include "rules/book.h"
#include "rules/tables/table.h"

enum {
    COLUMN_FILE,
    COLUMN_FUNCTION,
    COLUMN_CLASS,
    COLUMN_WAIT,
    COLUMN_NAME,
    COLUMN_RETRIES,
    COLUMN_REMOTE,
    COLUMN_TEXT_ONLY,
};

static bool read_kind(const struct table_row *row, int *kind)
{
    return node_read_named(row->node, "wait", wait_kind_names, WAIT_KIND_COUNT, kind);
}

static bool read_flag(const struct table_row *row, size_t column, bool *flag)
{
    return !row->cells[column] || node_read_flag(row->cells[column], flag);
}

bool python_row_check(const struct table_row *row, size_t file_column, size_t function_column)
{
    const char *file = cell_text(row, file_column);
    if (*file == '/' || strpbrk(file, "*?") || !string_ends_with(file, ".py"))
        return node_complain(row->cells[file_column],
                             "expected the end of a path, without wildcards, such as asyncio/locks.py");
    if (row->cells[function_column] && strpbrk(cell_text(row, function_column), "*?.("))
        return node_complain(row->cells[function_column],
                             "expected a function's bare name; a method's class goes under `class`");
    return true;
}

static bool check_call(const struct table_row *row)
{
    int kind = WAIT_UNKNOWN;
    bool flag;
    return python_row_check(row, COLUMN_FILE, COLUMN_FUNCTION) && read_kind(row, &kind) &&
           read_flag(row, COLUMN_RETRIES, &flag) && read_flag(row, COLUMN_REMOTE, &flag) &&
           read_flag(row, COLUMN_TEXT_ONLY, &flag);
}

static void add_call(struct rule_book *book, const struct table_row *row)
{
    int kind = WAIT_UNKNOWN;
    read_kind(row, &kind);
    bool retries = false, remote = false, text_only = false;
    read_flag(row, COLUMN_RETRIES, &retries);
    read_flag(row, COLUMN_REMOTE, &remote);
    read_flag(row, COLUMN_TEXT_ONLY, &text_only);
    size_t length = strlen(cell_text(row, COLUMN_FILE));
    char *file = ARENA_NEW(&book->arena, char, length + 2);
    *file = '/';
    memcpy(file + 1, cell_text(row, COLUMN_FILE), length + 1);
    VECTOR_PUSH(&book->arena, &book->knowledge.python_calls,
                {file, cell_text(row, COLUMN_FUNCTION), cell_text(row, COLUMN_CLASS), kind,
                 cell_text(row, COLUMN_NAME), retries, remote, text_only});
}

const struct table python_call_table = {
    .name = "python-calls",
    .columns = {"file", "function", "class", "wait", "name", "retries", "remote", "text-only"},
    .required_count = 2,
    .key_count = 3,
    .check = check_call,
    .add = add_call,
};
