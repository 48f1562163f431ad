/* The process groups as torch.distributed keeps them in Python. Only there are gloo's members listed. */
#pragma once

#include "runtime/python/scene.h"

struct python_group {
    uint64_t object;
    const char *name; /* interned */
    rank_range_vector members;
    const char *backends; /* "cpu:gloo,cuda:nccl", or NULL */
};

typedef VECTOR(struct python_group) python_group_vector;

/* The globals of torch.distributed.distributed_c10d, or 0 if it has not been imported. */
uint64_t groups_find_module(const struct python_scene *scene);
python_group_vector groups_read(const struct python_scene *scene, uint64_t module);
/* NULL if there is none. */
const struct python_group *groups_find(const python_group_vector *groups, const char *name);
/* The process's rank in the group, or NO_RANK. */
int group_own_rank(const struct python_scene *scene, const struct python_group *group);
size_t group_size(const struct python_group *group);
bool groups_have_same_members(const struct python_group *a, const struct python_group *b);
