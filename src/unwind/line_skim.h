/* Runs over a stretch of a line program and adds up its effect, without making rows.
 *
 * Decoding one operation after another mispredicts a branch for nearly each. This is a state machine over
 * bytes, with no branch that depends on them, and is about four times as fast. It knows only the usual
 * operations, and stops before any other.
 */
#pragma once

#include "base/arena.h"
#include "unwind/byte_reader.h"

/* What a table's header says of its opcodes. */
struct line_encoding {
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    const unsigned char *argument_counts; /* of the standard opcodes, from 1 */
};

/* The registers of DWARF's line machine that we use, and the rest of the program. */
struct line_state {
    struct byte_reader program;
    uint64_t address, file;
    uint32_t line;
    bool ends_sequence;
};

/* It takes 24 KiB, so it is only for long programs. */
const struct line_skimmer *line_skimmer_create(struct arena *arena, const struct line_encoding *encoding);
/* Runs whole operations up to `limit` at most, which is within 2 KiB. It never ends a sequence. */
void line_skim(const struct line_skimmer *skimmer, struct line_state *state, const unsigned char *limit);
