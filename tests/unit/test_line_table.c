/* Compares our reading of line tables with libdw's, row by row, on this program itself. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "unit.h"
#include "unwind/line_table.h"
#include "unwind/source.h"

static size_t compare_unit(struct source_index *index, Dwarf_Die *unit)
{
    Dwarf_Lines *lines;
    size_t count = 0, compared = 0;
    dwarf_getsrclines(unit, &lines, &count);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr address;
        dwarf_lineaddr(dwarf_onesrcline(lines, i), &address);
        Dwarf_Line *expected = dwarf_getsrc_die(unit, address);
        if (!expected || dwarf_haspc(unit, address) <= 0)
            continue;
        int number;
        dwarf_lineno(expected, &number);
        const source_places *places = source_index_find(index, address);
        assert_true(places->count > 0);
        assert_int_equal(places->items[0].line, number);
        assert_string_equal(places->items[0].file, dwarf_linesrc(expected, NULL, NULL));
        compared++;
    }
    return compared;
}

static void test_agrees_with_libdw(void **state)
{
    (void)state;
    elf_version(EV_CURRENT);
    AUTO_CLOSE int descriptor = open("/proc/self/exe", O_RDONLY);
    struct elf_file file;
    assert_true(elf_file_open(&file, descriptor));
    Dwarf *dwarf = dwarf_begin_elf(file.elf, DWARF_C_READ, NULL);
    if (!dwarf) {
        puts("this build has no debug information");
        elf_file_close(&file);
        skip();
    }
    AUTO_ARENA struct arena arena = {0};
    struct source_index *index = source_index_create(&arena, dwarf, &file);
    size_t compared = 0;
    Dwarf_Die unit;
    for (Dwarf_CU *next = NULL; dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;)
        compared += compare_unit(index, &unit);
    assert_true(compared > 500);
    dwarf_end(dwarf);
    elf_file_close(&file);
}

// clang-format off
/* DWARF 3: code that the linker discarded, lying over real code at 0x10 to 0x20 that is line 7 of src/a.c. */
static const unsigned char two_sequences[] = {
    76, 0, 0, 0,  3, 0,  30, 0, 0, 0,  1, 1, 0xfb, 14, 13,  0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1,
    's', 'r', 'c', 0,  0,  'a', '.', 'c', 0, 1, 0, 0,  0,
    0, 9, DW_LNE_set_address, 0, 0, 0, 0, 0, 0, 0, 0,  DW_LNS_advance_line, 50,  DW_LNS_copy,
    DW_LNS_advance_pc, 100,  0, 1, DW_LNE_end_sequence,
    0, 9, DW_LNE_set_address, 0x10, 0, 0, 0, 0, 0, 0, 0,  DW_LNS_advance_line, 6,  DW_LNS_copy,
    DW_LNS_advance_pc, 0x10,  0, 1, DW_LNE_end_sequence,  DW_LNS_negate_stmt, DW_LNS_negate_stmt,
};
// clang-format on

static struct line_table *read_bytes(struct arena *arena, const unsigned char *bytes)
{
    struct line_sections sections = {.lines = {bytes, bytes + sizeof two_sequences}};
    return line_table_read(arena, &sections, 0, "/build");
}

static void test_discarded_code_hides_nothing(void **state)
{
    (void)state;
    AUTO_ARENA struct arena arena = {0};
    struct line_table *table = read_bytes(&arena, two_sequences);
    uint64_t file;
    uint32_t line;
    assert_true(line_table_find(table, 0x1f, &file, &line));
    assert_int_equal(line, 7);
    assert_string_equal(line_table_file(table, file), "src/a.c");
    assert_false(line_table_find(table, 0x20, &file, &line));
}

static void test_any_damaged_byte_is_survived(void **state)
{
    (void)state;
    size_t refused = 0;
    for (size_t i = 0; i < 256 * sizeof two_sequences; i++) {
        AUTO_ARENA struct arena arena = {0};
        unsigned char *bytes = arena_copy(&arena, two_sequences, sizeof two_sequences);
        bytes[i / 256] = (unsigned char)i;
        struct line_table *table = read_bytes(&arena, bytes);
        uint64_t file;
        uint32_t line;
        if (table && line_table_find(table, 0x1f, &file, &line))
            line_table_file(table, file);
        refused += !table;
    }
    assert_true(refused > 0);
}

/* A program that is long enough to be skimmed, with every operation in each of its lengths. */
struct long_program {
    struct text bytes;
    struct long_row {
        uint64_t address, file;
        uint32_t line;
    } rows[20000], now;
};

static void put_variable(struct text *bytes, int64_t value)
{
    for (; value < -64 || value > 63; value >>= 7)
        text_append_char(bytes, (char)(value | 0x80));
    text_append_char(bytes, (char)(value & 0x7f));
}

static void put_operation(struct text *bytes, char opcode, int64_t operand)
{
    text_append_char(bytes, opcode);
    put_variable(bytes, operand);
}

static void put_extended(struct text *bytes, char opcode, uint64_t operand, size_t size)
{
    put_operation(bytes, 0, (int64_t)size + 1);
    text_append_char(bytes, opcode);
    text_append_bytes(bytes, (const char *)&operand, size);
}

static void put_any_operation(struct long_program *program, uint64_t chance)
{
    struct text *bytes = &program->bytes;
    struct long_row *now = &program->now;
    int64_t operand = (int64_t)(chance >> (40 + chance / 16 % 24));
    switch (chance % 10) {
    case 0:
        put_operation(bytes, DW_LNS_advance_pc, operand);
        now->address += (uint64_t)operand;
        break;
    case 1:
    case 2:
        operand = chance % 10 == 1 ? operand : -operand;
        put_operation(bytes, DW_LNS_advance_line, operand);
        now->line += (uint32_t)operand;
        break;
    case 3:
        put_operation(bytes, DW_LNS_set_file, operand);
        now->file = (uint64_t)operand;
        break;
    case 4:
        put_operation(bytes, DW_LNS_set_column, operand);
        break;
    case 5:
        text_append_char(bytes, DW_LNS_const_add_pc);
        now->address += (255 - 13) / 14;
        break;
    case 6:
        text_append_bytes(bytes, (const char[]){DW_LNS_fixed_advance_pc, 3, 1}, 3);
        now->address += 0x103;
        break;
    case 7:
        put_extended(bytes, DW_LNE_set_discriminator, (uint64_t)operand, operand > 127 ? 2 : 1);
        break;
    case 8:
        put_extended(bytes, DW_LNE_set_address, now->address += (uint64_t)operand, 8);
        break;
    default:
        text_append_char(bytes, DW_LNS_negate_stmt);
    }
}

static void write_long_program(struct long_program *program)
{
    enum {
        HEADER_SIZE = 40 /* of two_sequences, whose line base is -5, line range 14 and first special 13 */
    };
    struct text *bytes = &program->bytes;
    text_append_bytes(bytes, (const char *)two_sequences, HEADER_SIZE);
    program->now = (struct long_row){0x1000, 1, 1};
    put_extended(bytes, DW_LNE_set_address, program->now.address, 8);
    for (size_t i = 0; i < ARRAY_LENGTH(program->rows); i++) {
        uint64_t chance = hash_bytes(&i, sizeof i, 0), special = 14 + chance % (256 - 13 - 14);
        for (uint64_t extra = chance >> 62; extra > 0; extra--)
            put_any_operation(program, hash_bytes(&i, sizeof i, extra));
        text_append_char(bytes, (char)(13 + special));
        program->now.address += special / 14;
        program->now.line += (uint32_t)(special % 14) - 5;
        program->rows[i] = program->now;
    }
    put_operation(bytes, DW_LNS_advance_pc, 1);
    put_extended(bytes, DW_LNE_end_sequence, 0, 0);
    memcpy(bytes->bytes, &(uint32_t){(uint32_t)bytes->length - 4}, 4);
}

static void test_a_skimmed_program_gives_every_row(void **state)
{
    (void)state;
    AUTO_ARENA struct arena arena = {0};
    struct long_program *program = ARENA_NEW(&arena, struct long_program, 1);
    write_long_program(program);
    AUTO_TEXT struct text bytes = program->bytes;
    const unsigned char *start = (const unsigned char *)bytes.bytes;
    struct line_table *table =
        line_table_read(&arena, &(struct line_sections){.lines = {start, start + bytes.length}}, 0, NULL);
    uint64_t file;
    uint32_t line;
    for (size_t i = ARRAY_LENGTH(program->rows); i-- > 0;) {
        assert_true(line_table_find(table, program->rows[i].address, &file, &line));
        assert_int_equal(file, program->rows[i].file);
        assert_int_equal(line, program->rows[i].line);
    }
    assert_false(line_table_find(table, program->now.address + 1, &file, &line));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_agrees_with_libdw),
        cmocka_unit_test(test_discarded_code_hides_nothing),
        cmocka_unit_test(test_a_skimmed_program_gives_every_row),
        cmocka_unit_test(test_any_damaged_byte_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
