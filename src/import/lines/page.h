/* A page holds a few hundred lines, so that each can be mended with its neighbours in sight.
 *
 * unwrap.c joins lines that were cut at a fixed width. rejoin.c then parts records that share a line, and
 * joins those that were broken between words. Both relink the list that starts at the first line; the array
 * keeps the lines as they came. Before them, stairs.c and lists.c find the frames that have no mark.
 */
#pragma once

#include "base/arena.h"
#include "import/lines/prefix.h"

enum {
    PAGE_CAPACITY = 1024,
    READING_COUNT = 2048,
    READING_PLACES = 8 * READING_COUNT, /* so that few texts share one */
};

/* Text is wrapped before or after colours and links are added. */
enum measure {
    MEASURE_RAW,
    MEASURE_CLEAN,
    MEASURE_COUNT,
};

struct line {
    struct line *next;
    struct span raw, clean;
    struct span body;     /* after the prefixes */
    const char *overflow; /* where a second record begins in the body, or its end */
    size_t width[MEASURE_COUNT];
    struct line_origin origin;
    struct line_record record; /* the first on the line */
};

/* Threads and ranks print the same lines over and over, and comparing one costs less than reading it. */
struct line_reading {
    struct span body;
    const char *overflow;
    struct line_record record;
};

struct line_page {
    const struct knowledge *knowledge;
    struct grammar grammar;
    struct prefix_reader prefixes;
    struct arena arena; /* the text of the lines */
    struct line lines[PAGE_CAPACITY];
    size_t count, size;
    struct line_reading readings[READING_COUNT]; /* the latest, by their record's serial */
    uint16_t places[READING_PLACES];             /* of readings, by the hash of their text */
    struct arena kept;                           /* their text */
    size_t kept_size;
    struct line_reading unkept;
    uint64_t readings_made;
    bool has_markup;   /* some line has another width with its colours and links than without */
    size_t wrap_width; /* the last that was confirmed */

    bool (*sift_line)(void *context, const struct line *line); /* sees it first; true keeps it off the page */
    void (*take_line)(void *context, const struct line *line);
    void *context;
};

/* Takes a zeroed page, whose last three fields are set. */
void line_page_init(struct line_page *page, const struct knowledge *knowledge);
/* Mended lines reach take_line later, in order. */
void line_page_add(struct line_page *page, struct span text);
void line_page_flush(struct line_page *page);
void line_page_deinit(struct line_page *page);

/* For the menders. `raw` lives as long as the page's arena, and is followed by a zero. */
void line_read(struct line_page *page, struct line *line, struct span raw);
void line_read_body(struct line_page *page, struct line *line, struct span body);
void line_page_unwrap(struct line_page *page);
void line_page_rejoin(struct line_page *page);
void line_page_find_stairs(struct line_page *page);
void line_page_find_lists(struct line_page *page);

static inline bool line_is_record(const struct line *line)
{
    return line->record.kind != RECORD_NONE && line->record.kind != RECORD_FRAGMENT;
}

static inline bool line_is_whole(const struct line *line)
{
    return line_is_record(line) && !(line->record.flags & OPEN);
}
