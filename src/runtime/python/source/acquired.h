/* An explicit acquire() leaves no trace in a frame, so the function's source is read for one.
 *
 * It counts where it lies on the way to the current line, and the matching release() is still to come. That
 * leaves out a lock used as a signal, which another function releases.
 */
#pragma once

#include "runtime/python/scene.h"

/* Appends the objects that the frame has acquired so. */
void source_find_acquired(const struct python_scene *scene, const struct python_frame *frame,
                          object_vector *acquired);
