#include "unwind/line_table.h"

#include <dwarf.h>
#include <sys/param.h>

#include "base/vector.h"
#include "unwind/line_skim.h"

enum {
    BYTES_PER_BOOKMARK = 1024,
    LEAST_SKIMMED_SIZE = 32 << 10, /* a shorter program does not repay the skimmer's tables */
};

struct line_file_entry {
    const char *name;
    uint64_t folder; /* of a file; it becomes NO_FOLDER once the name includes it */
};

#define NO_FOLDER UINT64_MAX

typedef VECTOR(struct line_file_entry) entries;

struct bookmark {
    struct line_state first;
    uint64_t end;
};

struct line_table {
    struct arena *arena;
    uint8_t advances[UINT8_MAX + 1]; /* of the address, for each special opcode: a division would be slow */
    struct line_encoding encoding;
    const struct line_skimmer *skimmer; /* or NULL */
    entries folders, files;
    VECTOR(struct bookmark) bookmarks;
    struct line_state furthest;
    bool in_discarded_code;
};

struct header_reader {
    struct byte_reader bytes;
    const struct line_sections *sections;
    size_t offset_size;
};

static const char *string_at(struct byte_reader section, uint64_t offset)
{
    byte_reader_skip(&section, offset);
    return byte_reader_string(&section);
}

static const char *read_name(struct header_reader *header, uint64_t form)
{
    if (form == DW_FORM_string)
        return byte_reader_string(&header->bytes);
    return string_at(form == DW_FORM_strp ? header->sections->strings : header->sections->line_strings,
                     byte_reader_fixed(&header->bytes, header->offset_size));
}

static uint64_t read_number(struct byte_reader *bytes, uint64_t form)
{
    static const uint8_t sizes[] = {[DW_FORM_data1] = 1,
                                    [DW_FORM_data2] = 2,
                                    [DW_FORM_data4] = 4,
                                    [DW_FORM_data8] = 8,
                                    [DW_FORM_data16] = 16};
    if (form < sizeof sizes && sizes[form])
        return byte_reader_fixed(bytes, sizes[form]);
    bytes->failed |= form != DW_FORM_udata;
    return byte_reader_variable(bytes, false);
}

static struct line_file_entry read_entry(struct header_reader *header, struct byte_reader formats,
                                         size_t format_count)
{
    struct line_file_entry entry = {0};
    while (format_count--) {
        uint64_t content = byte_reader_variable(&formats, false),
                 form = byte_reader_variable(&formats, false);
        if (form == DW_FORM_string || form == DW_FORM_strp || form == DW_FORM_line_strp) {
            const char *name = read_name(header, form);
            entry.name = content == DW_LNCT_path ? name : entry.name;
        } else {
            uint64_t number = read_number(&header->bytes, form);
            entry.folder = content == DW_LNCT_directory_index ? number : entry.folder;
        }
    }
    return entry;
}

/* From DWARF 5, a list starts by describing its entries. */
static void read_described_list(struct arena *arena, struct header_reader *header, entries *list)
{
    size_t format_count = byte_reader_fixed(&header->bytes, 1);
    struct byte_reader formats = header->bytes;
    for (size_t i = 0; i < 2 * format_count; i++)
        byte_reader_variable(&header->bytes, false);
    uint64_t count = byte_reader_variable(&header->bytes, false);
    while (format_count && count-- && !header->bytes.failed)
        VECTOR_PUSH(arena, list, read_entry(header, formats, format_count));
}

/* Before that, both lists count from 1 and end with an empty name. */
static void read_old_lists(struct line_table *table, struct byte_reader *bytes, const char *folder)
{
    VECTOR_PUSH(table->arena, &table->folders, (struct line_file_entry){.name = folder});
    VECTOR_PUSH(table->arena, &table->files, (struct line_file_entry){0});
    for (const char *name; (name = byte_reader_string(bytes)) && *name;)
        VECTOR_PUSH(table->arena, &table->folders, (struct line_file_entry){.name = name});
    for (const char *name; (name = byte_reader_string(bytes)) && *name;) {
        VECTOR_PUSH(table->arena, &table->files,
                    (struct line_file_entry){name, byte_reader_variable(bytes, false)});
        byte_reader_variable(bytes, false); /* time */
        byte_reader_variable(bytes, false); /* size */
    }
}

/* Leaves the unit at its program. */
static bool read_header(struct line_table *table, struct byte_reader *unit, struct header_reader *header,
                        const char *folder)
{
    uint64_t version = byte_reader_fixed(unit, 2);
    byte_reader_skip(unit, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    struct byte_reader *bytes = &header->bytes;
    *bytes = byte_reader_split(unit, byte_reader_fixed(unit, header->offset_size));
    table->encoding.instruction_size = (uint8_t)byte_reader_fixed(bytes, 1);
    byte_reader_skip(bytes,
                     version >= 4 ? 2 : 1); /* operations per instruction, and the default of is_stmt */
    table->encoding.line_base = (int8_t)byte_reader_fixed(bytes, 1);
    table->encoding.line_range = (uint8_t)byte_reader_fixed(bytes, 1);
    table->encoding.first_special = (uint8_t)byte_reader_fixed(bytes, 1);
    table->encoding.argument_counts = byte_reader_skip(bytes, table->encoding.first_special - UINT64_C(1));
    if (version >= 5) {
        read_described_list(table->arena, header, &table->folders);
        read_described_list(table->arena, header, &table->files);
    } else {
        read_old_lists(table, bytes, folder);
    }
    return !bytes->failed && version >= 2 && version <= 5 && table->encoding.line_range;
}

/* Returns whether it has made a row. */
static inline bool run_extended(struct line_state *state)
{
    uint64_t size = byte_reader_variable(&state->program, false);
    struct byte_reader operation = byte_reader_split(&state->program, size);
    uint64_t opcode = byte_reader_fixed(&operation, 1);
    if (opcode == DW_LNE_set_address)
        state->address = byte_reader_fixed(&operation, size - 1);
    return state->ends_sequence = opcode == DW_LNE_end_sequence;
}

static inline void run_standard(const struct line_table *table, struct line_state *state, unsigned opcode)
{
    struct byte_reader *program = &state->program;
    if (opcode == DW_LNS_advance_pc)
        state->address += table->encoding.instruction_size * byte_reader_variable(program, false);
    else if (opcode == DW_LNS_advance_line)
        state->line += (uint32_t)byte_reader_variable(program, true);
    else if (opcode == DW_LNS_set_file)
        state->file = byte_reader_variable(program, false);
    else if (opcode == DW_LNS_const_add_pc)
        state->address += (uint64_t)table->encoding.instruction_size *
                          table->advances[UINT8_MAX - table->encoding.first_special];
    else if (opcode == DW_LNS_fixed_advance_pc)
        state->address += byte_reader_fixed(program, 2);
    else
        for (size_t count = table->encoding.argument_counts[opcode - 1]; count; count--)
            byte_reader_variable(program, false);
}

/* It runs over megabytes, and is fast only with the state in registers. */
__attribute__((always_inline)) static inline bool next_row(const struct line_table *table,
                                                           struct line_state *state)
{
    if (state->ends_sequence)
        *state = (struct line_state){.program = state->program, .file = 1, .line = 1};
    while (state->program.next != state->program.end) {
        unsigned opcode = *state->program.next++;
        if (opcode >= table->encoding.first_special) {
            unsigned special = opcode - table->encoding.first_special, advance = table->advances[special];
            state->address += (uint64_t)table->encoding.instruction_size * advance;
            state->line +=
                (uint32_t)table->encoding.line_base + special - advance * table->encoding.line_range;
            return true;
        }
        if (opcode == DW_LNS_copy || (opcode == 0 && run_extended(state)))
            return true;
        if (opcode != 0)
            run_standard(table, state, opcode);
    }
    return false;
}

/* Runs on over some more rows of one sequence. False at the end of the program. */
static bool add_bookmark(struct line_table *table)
{
    struct line_state copy = table->furthest, *state = &copy;
    if (state->ends_sequence) {
        if (!next_row(table, state)) {
            table->furthest.program = state->program;
            return false;
        }
        table->in_discarded_code = address_is_discarded(state->address);
    }
    struct bookmark bookmark = {.first = *state};
    const unsigned char *limit =
        state->program.next + MIN(state->program.end - state->program.next, BYTES_PER_BOOKMARK);
    while (!state->ends_sequence) {
        if (table->skimmer)
            line_skim(table->skimmer, state, limit);
        if (!next_row(table, state))
            state->ends_sequence = true;
        if (state->program.next >= limit)
            break;
    }
    table->furthest = copy;
    bookmark.end = table->in_discarded_code ? 0 : state->address;
    VECTOR_PUSH(table->arena, &table->bookmarks, bookmark);
    return true;
}

struct line_table *line_table_read(struct arena *arena, const struct line_sections *sections, uint64_t offset,
                                   const char *folder)
{
    struct byte_reader section = sections->lines;
    byte_reader_skip(&section, offset);
    uint64_t size = byte_reader_fixed(&section, 4);
    struct header_reader header = {.sections = sections, .offset_size = size == DWARF3_LENGTH_64_BIT ? 8 : 4};
    struct byte_reader unit =
        byte_reader_split(&section, header.offset_size == 8 ? byte_reader_fixed(&section, 8) : size);
    struct line_table *table = ARENA_NEW(arena, struct line_table, 1);
    table->arena = arena;
    if (!read_header(table, &unit, &header, folder))
        return NULL;
    for (unsigned special = 0; special <= UINT8_MAX; special++)
        table->advances[special] = (uint8_t)(special / table->encoding.line_range);
    if (unit.end - unit.next >= LEAST_SKIMMED_SIZE)
        table->skimmer = line_skimmer_create(arena, &table->encoding);
    table->furthest = (struct line_state){.program = unit, .ends_sequence = true};
    return table;
}

bool line_table_find(struct line_table *table, uint64_t address, uint64_t *file, uint32_t *line)
{
    for (size_t i = 0; i < table->bookmarks.count || add_bookmark(table); i++) {
        const struct bookmark *bookmark = &table->bookmarks.items[i];
        if (address < bookmark->first.address || address >= bookmark->end)
            continue;
        struct line_state state = bookmark->first;
        do {
            *file = state.file;
            *line = state.line;
        } while (next_row(table, &state) && state.address <= address && !state.ends_sequence);
        return true;
    }
    return false;
}

const char *line_table_file(struct line_table *table, uint64_t file)
{
    if (file >= table->files.count || !table->files.items[file].name)
        return NULL;
    struct line_file_entry *entry = &table->files.items[file];
    const char *folder =
        entry->folder < table->folders.count ? table->folders.items[entry->folder].name : NULL;
    if (folder && entry->name[0] != '/')
        *entry =
            (struct line_file_entry){arena_format(table->arena, "%s/%s", folder, entry->name), NO_FOLDER};
    return entry->name;
}
