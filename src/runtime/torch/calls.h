/* Says which collective or message a thread waits for. */
#pragma once

#include "runtime/torch/gloo.h"
#include "runtime/torch/groups.h"
#include "runtime/torch/recorder.h"

/* What one look has read of torch.distributed. */
struct torch_scene {
    const struct python_scene *python;
    struct gloo_classes *gloo; /* kept from look to look */
    python_group_vector groups;
    struct recording recording;
    bool lacks_recorder; /* of some back end that is in use */
};

void thread_describe_rank_wait(const struct torch_scene *scene, const struct python_thread *thread);
