#pragma once

#include "runtime/inquiry.h"

/* The type of the file system that holds an absolute path, interned; or NULL. It goes by the path's text
 * alone, since asking the file system could block. */
const char *mounts_find_type(const struct inquiry *inquiry, const char *path);
