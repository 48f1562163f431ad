/* The source text of the target's code, for what leaves no trace in its frames. */
#pragma once

#include "runtime/python/scene.h"

/* Read once in a look; none if the file cannot be had. */
const string_vector *source_lines(const struct python_scene *scene, const char *path);
/* Whether it has a global or an attribute of that name, which is quicker to tell than reading its source. */
bool code_mentions(const struct python_reader *reader, const struct python_code *code, const char *name);
