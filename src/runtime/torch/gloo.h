/* The sends and receives that gloo's TCP transport has posted, and not yet matched.
 *
 * PyTorch ships no headers of gloo's, so its objects are known by their virtual tables, and their members by
 * what they hold. A thread that waits for a message sleeps on a condition variable inside its buffer. The
 * buffer points to its group's context, that to a pair for each peer, and a pair has the posted buffers by
 * tag.
 */
#pragma once

#include "runtime/python/scene.h"

struct gloo_classes {
    bool searched;
    uint64_t buffer, context; /* what their objects begin with, or 0 */
};

struct gloo_posts {
    int rank, size;          /* in the group */
    message_vector messages; /* with peers numbered in the group, and no group set */
};

/* Those of the group in which the thread waits for a message. False if they cannot be read. */
bool gloo_read_posts(struct gloo_classes *classes, const struct python_scene *scene,
                     const struct python_thread *thread, struct gloo_posts *posts);
