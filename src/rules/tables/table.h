/* Tables hold the knowledge of libraries that is no set of frames. A rule file adds rows under `tables:`.
 *
 * A later file's rows come first, except that a row with the key of an earlier one takes its place. A new
 * table is a `struct table` in a file of its own, and a line in table.c.
 */
#pragma once

#include "rules/files/document.h"

struct rule_book;

enum {
    TABLE_COLUMN_LIMIT = 8,
    TABLE_ROW_LIMIT = 1000,
};

struct table_row {
    const struct document_node *node;
    const struct document_node *cells[TABLE_COLUMN_LIMIT]; /* text, by column; NULL where left out */
};

struct table {
    const char *name;
    const char *columns[TABLE_COLUMN_LIMIT]; /* a row that is plain text gives the first alone */
    size_t required_count, key_count;        /* how many of the first columns */
    bool names_frames;                       /* so it can be read only after the sets are declared */
    /* Complains of a faulty row, and returns false. */
    bool (*check)(const struct table_row *row);
    void (*add)(struct rule_book *book, const struct table_row *row);
};

extern const struct table call_name_table, launcher_table, variable_table, log_phrase_table,
    python_call_table, python_operand_table, native_lock_table, gpu_fault_table, native_wait_table,
    torch_wait_table;

/* Complains unless the node, a file's `tables`, has only known tables. */
bool tables_check_names(const struct document_node *node);
/* Reads the tables of every document that do, or else those that do not, name frames. */
void tables_read(struct rule_book *book, bool name_frames);
/* The list of the rows in force, or NULL if there is no such table. */
const struct document_node *table_rows(const struct rule_book *book, const char *name, struct arena *arena);
/* For rule_book_added_knowledge. */
void table_note_addition(struct rule_book *book, const struct table *table, const struct document_node *row);

/* For the tables of Python functions: complains of a faulty path or, if there is one, name. */
bool python_row_check(const struct table_row *row, size_t file_column, size_t function_column);

static inline const char *cell_text(const struct table_row *row, size_t column)
{
    return row->cells[column] ? row->cells[column]->text : NULL;
}
