/* A format is a table of the lines that one tool prints. To add one, write a file in formats/ and list it in
 * format.c.
 *
 * Lines are read one by one and without context, so that formats can mix and any line can be missing. What
 * could be prose is marked DOUBTFUL, and stream.c decides.
 */
#pragma once

#include "base/text.h"
#include "import/grammar/index.h"
#include "knowledge/knowledge.h"

struct format {
    const char *name; /* for the list of formats; NULL keeps it out */
    /* Each list may be NULL, and ends with a NULL pattern. The first match wins. */
    const struct line_form *lines;   /* matched at the start of a line */
    const struct line_form *phrases; /* matched at any word, in lines that are nothing else */
    const char *const *anchors;      /* patterns that begin a record even in the middle of a line */

    bool from_handler;           /* after a signal, its stacks begin inside the handler */
    bool handler_only_prints;    /* so after SIGTERM, the stack of interest is the one that it interrupted */
    bool reprints;               /* prints one stack in several ways */
    bool skips_nameless;         /* a missing number is a frame without a name */
    bool prints_tree;            /* indents each callee further; only the first path is kept */
    bool past_unless_introduced; /* only a heading or a signal report marks a stack of the present */
    /* Takes the next frame off a RECORD_CHAIN's text. */
    bool (*next_link)(struct span *chain, struct line_record *frame);
};

struct grammar {
    struct form_index lines, phrases, anchors;
};

void grammar_init(struct grammar *grammar, const struct knowledge *knowledge);
/* Takes trimmed text. The kind is RECORD_NONE if no format knows it. */
void grammar_read(const struct grammar *grammar, struct span text, struct line_record *record);
/* Whether a telling line says enough to be diagnosed without any stack. */
bool grammar_stands_alone(const struct grammar *grammar, struct span note);
/* Where a second record begins, or the end of the text. */
const char *grammar_find_anchor(const struct grammar *grammar, struct span text);
/* Appends the names of the formats, with commas. */
void formats_list(struct text *out);
