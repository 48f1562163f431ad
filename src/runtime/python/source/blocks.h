/* The blocks of source text around a frame's current line, told by their indentation. */
#pragma once

#include "runtime/python/scene.h"

struct source_block {
    const string_vector *lines;
    size_t header, end; /* indexes: of `while ...:` or the like, and after its last line */
};

/* At first the current line alone. False if the source cannot be had. */
bool block_at_frame(const struct python_scene *scene, const struct python_frame *frame,
                    struct source_block *block);
/* Moves to the block around it. False at the edge of the function. */
bool block_widen(struct source_block *block);
/* The innermost loop around the frame's current line, if it is short enough to be one that only polls. */
bool block_find_short_loop(const struct python_scene *scene, const struct python_frame *frame,
                           struct source_block *loop);
/* A line without its indentation. */
const char *block_statement(const struct source_block *block, size_t line);
/* The line is in its body, and in no block within that. */
bool block_has_directly(const struct source_block *block, size_t line);
/* It calls nothing but sleeps, clocks and logging. */
bool statement_only_passes_time(const char *statement);
