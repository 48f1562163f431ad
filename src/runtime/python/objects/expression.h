/* The values of simple expressions in a frame, found by reading memory: no code of the target runs. */
#pragma once

#include "runtime/python/interpreter/frames.h"

/* A local or global, and then its stored attributes: "self.config.path". */
uint64_t variable_find(const struct python_reader *reader, const struct python_frame *frame,
                       const char *path);
/* The same from an object: "config.path". */
uint64_t attributes_follow(const struct python_reader *reader, uint64_t object, const char *path);

/* A string, bytes, a whole number or a pathlib path as text; otherwise NULL. */
const char *object_text(const struct python_reader *reader, uint64_t object);

/* Replaces each "{variable}" with its text. NULL if one has none. */
const char *template_fill(const struct python_reader *reader, const struct python_frame *frame,
                          const char *template);
/* As os.path.join does. NULL if either is. */
const char *path_text_join(struct arena *arena, const char *folder, const char *name);
