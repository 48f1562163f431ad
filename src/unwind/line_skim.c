#include "unwind/line_skim.h"

#include <dwarf.h>

/* What the next byte is. An operand is LEB128: seven bits a byte, and the eighth says that more follow. */
enum phase {
    OPCODE,
    IGNORED_OPERAND,
    FILE_OPERAND,
    ADDRESS_OPERAND_1,
    ADDRESS_OPERAND_2,
    LINE_OPERAND_1,
    LINE_OPERAND_2,
    LINE_OPERAND_3,
    EXTENDED_SIZE,
    EXTENDED_OPCODE,
    EXTENDED_OPERAND,
    UNUSUAL,
};

enum {
    BYTE_VALUES = 256,
    PHASE_BITS = 4,
    PHASE_MASK = 15 * PHASE_BITS,
};

struct line_skimmer {
    /* A field for each phase, which holds the shift to the next phase's field. The machine's loop therefore
     * never waits for a load. */
    uint64_t next_phases[BYTE_VALUES];
    uint64_t advances[UNUSUAL][BYTE_VALUES]; /* of the line in the upper half, and the address in the lower */
};

struct transition {
    enum phase next;
    uint32_t operations, lines;
};

static struct transition after_opcode(const struct line_encoding *encoding, unsigned opcode)
{
    if (opcode >= encoding->first_special) {
        unsigned special = opcode - encoding->first_special;
        return (struct transition){OPCODE, special / encoding->line_range,
                                   (uint32_t)encoding->line_base + special % encoding->line_range};
    }
    switch (opcode) {
    case 0:
        return (struct transition){EXTENDED_SIZE};
    case DW_LNS_copy:
        return (struct transition){OPCODE};
    case DW_LNS_advance_pc:
        return (struct transition){ADDRESS_OPERAND_1};
    case DW_LNS_advance_line:
        return (struct transition){LINE_OPERAND_1};
    case DW_LNS_set_file:
        return (struct transition){FILE_OPERAND};
    case DW_LNS_const_add_pc:
        return (struct transition){OPCODE, (UINT8_MAX - encoding->first_special) / encoding->line_range};
    case DW_LNS_fixed_advance_pc:
        return (struct transition){UNUSUAL};
    default:
        break;
    }
    unsigned operands = encoding->argument_counts[opcode - 1];
    return (struct transition){operands == 0 ? OPCODE : operands == 1 ? IGNORED_OPERAND : UNUSUAL};
}

static struct transition after_byte(const struct line_encoding *encoding, enum phase phase, unsigned byte)
{
    bool more = byte & 0x80;
    uint32_t bits = byte & 0x7f, signed_bits = more ? bits : (bits ^ 0x40) - 0x40;
    switch (phase) {
    case OPCODE:
        return after_opcode(encoding, byte);
    case IGNORED_OPERAND:
    case FILE_OPERAND:
        return (struct transition){more ? IGNORED_OPERAND : OPCODE};
    case ADDRESS_OPERAND_1:
        return (struct transition){more ? ADDRESS_OPERAND_2 : OPCODE, .operations = bits};
    case ADDRESS_OPERAND_2:
        return (struct transition){more ? UNUSUAL : OPCODE, .operations = bits << 7};
    case LINE_OPERAND_1:
        return (struct transition){more ? LINE_OPERAND_2 : OPCODE, .lines = signed_bits};
    case LINE_OPERAND_2:
        return (struct transition){more ? LINE_OPERAND_3 : OPCODE, .lines = signed_bits << 7};
    case LINE_OPERAND_3:
        return (struct transition){more ? UNUSUAL : OPCODE, .lines = signed_bits << 14};
    case EXTENDED_SIZE:
        return (struct transition){byte == 2 ? EXTENDED_OPCODE : UNUSUAL};
    case EXTENDED_OPCODE:
        return (struct transition){byte == DW_LNE_set_discriminator ? EXTENDED_OPERAND : UNUSUAL};
    default:
        return (struct transition){OPCODE};
    }
}

const struct line_skimmer *line_skimmer_create(struct arena *arena, const struct line_encoding *encoding)
{
    struct line_skimmer *skimmer = ARENA_NEW(arena, struct line_skimmer, 1);
    for (unsigned phase = 0; phase < UNUSUAL; phase++) {
        for (unsigned byte = 0; byte < BYTE_VALUES; byte++) {
            struct transition step = after_byte(encoding, phase, byte);
            skimmer->next_phases[byte] |= (uint64_t)step.next * PHASE_BITS << phase * PHASE_BITS;
            skimmer->advances[phase][byte] =
                (uint64_t)step.lines << 32 | (uint64_t)step.operations * encoding->instruction_size;
        }
    }
    return skimmer;
}

void line_skim(const struct line_skimmer *skimmer, struct line_state *state, const unsigned char *limit)
{
    /* The last byte that was met in each phase. Noting every one needs no branch. */
    struct {
        const unsigned char *byte;
        uint64_t sum_before;
    } last[UNUSUAL] = {[OPCODE] = {state->program.next}};
    uint64_t sum = 0, shift = 0;
    for (const unsigned char *next = state->program.next; next < limit && shift != UNUSUAL * PHASE_BITS;
         next++) {
        size_t phase = shift / PHASE_BITS, byte = *next;
        last[phase].byte = next;
        last[phase].sum_before = sum;
        sum += skimmer->advances[phase][byte];
        shift = skimmer->next_phases[byte] >> shift & PHASE_MASK;
    }
    /* The last operation is left to the caller. If it sets the file, that comes to the same. */
    state->program.next = last[OPCODE].byte;
    state->address += (uint32_t)last[OPCODE].sum_before;
    state->line += (uint32_t)(last[OPCODE].sum_before >> 32);
    struct byte_reader file = {last[FILE_OPERAND].byte, state->program.end};
    if (file.next)
        state->file = byte_reader_variable(&file, false);
}
