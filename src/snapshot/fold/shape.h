/* A shape is the text of some records with their numbers taken out: `#` stands for a decimal number and `%`
 * for a hexadecimal one. Threads that do the same have the same shapes, though their addresses, ids and
 * counts differ. The shapes and the numbers together give the text back, whatever fields the records have.
 *
 * The numbers of a series of texts are one word: a segment for each text, with `;` between segments, and `,`
 * between numbers, which are in base 64. A number is left out if the text before has it at the same distance
 * from its end. So a thread that never ran has one segment.
 */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "base/vector.h"

/* Writes or reads one word. Zeroed, it is at the start of one. */
struct shape_coder {
    VECTOR(uint64_t) previous, current;
    size_t segments_owed;
};

#define AUTO_SHAPE_CODER __attribute__((cleanup(shape_coder_deinit)))

/* Appends the shape of `records` to `shape`, and their numbers to `word`. */
void shape_split(struct shape_coder *coder, const char *records, struct text *shape, struct text *word);
/* As if the last records were split again. */
void shape_repeat(struct shape_coder *coder);
/* Appends the records to `out`, and returns the rest of the word. A damaged word gives wrong numbers. */
const char *shape_fill(struct shape_coder *coder, const char *shape, const char *word, struct text *out);
bool shape_is_one_segment(const char *word);
void shape_coder_deinit(struct shape_coder *coder);
