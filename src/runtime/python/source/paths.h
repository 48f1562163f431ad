/* The value of a path, from its source text. */
#pragma once

#include "runtime/python/interpreter/frames.h"

/* Of the expression at the cursor, which moves past it and stops before a call of a method; or NULL. It may
 * use variables, string literals, f-strings, `+`, `/`, os.path.join and Path. */
const char *path_source_evaluate(const struct python_reader *reader, const struct python_frame *frame,
                                 const char **cursor);
