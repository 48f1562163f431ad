/* Parts of frames that several formats print alike. */
#pragma once

#include "import/grammar/format.h"

/* "FILE:LINE" or "FILE:LINE:COLUMN", and nothing else. */
bool read_source_location(struct span text, struct line_record *record);
/* A function, perhaps followed by "+0x1f" or "+ 31". */
void read_symbol(struct span text, struct line_record *record);
/* "MODULE(SYMBOL+0x1f) [0xADDRESS]", as glibc prints it. What follows becomes `rest`. */
bool read_glibc_frame(struct span text, struct line_record *record);

/* No spaces but those of a C++ name, so not a phrase. */
bool is_one_name(struct span text);
/* Nothing that only a path, a sentence or an assignment would have, outside a signature's brackets. */
bool is_function_name(struct span name);
/* Spelled as no English word is: with an underscore, "::", brackets or a capital inside. */
bool looks_like_code(struct span word);
/* Sets OPEN if the function's name stops inside brackets. */
void mark_if_unfinished(struct line_record *record);
/* For a line form whose remaining text is no further record. */
bool ignore_rest(struct span text, struct line_record *record);
/* People annotate frames: "flush_log  <- stuck here". */
bool starts_as_remark(struct span text);
struct span without_remark(struct span text);
