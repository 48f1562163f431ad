#include "runtime/torch/groups.h"

#include "base/text.h"
#include "runtime/torch/layout.h"

enum {
    GROUP_LIMIT = 4096,
    MEMBER_LIMIT = 1 << 20,
};

/* sys.modules is long. The frame of a call into torch.distributed, or the globals of a frame that imported
 * it, lead there in a few steps. */
static uint64_t module_through(const struct python_reader *reader, const struct python_frame *frame)
{
    if (string_ends_with(frame->code->file, "/distributed_c10d.py"))
        return frame->globals;
    uint64_t torch = python_items_find(reader, python_namespace(reader, frame->globals), "torch");
    uint64_t distributed = torch ? python_attribute(reader, torch, "distributed") : 0;
    uint64_t module = distributed ? python_attribute(reader, distributed, "distributed_c10d") : 0;
    return module ? python_word(reader, module + python_type_of(reader, module)->dict_offset) : 0;
}

uint64_t groups_find_module(const struct python_scene *scene)
{
    for (size_t i = 0; i < scene->view->thread_count; i++) {
        VECTOR_EACH (frame, &scene->threads[i].stack.frames) {
            uint64_t module = module_through(&scene->reader, frame);
            if (module)
                return module;
        }
    }
    return 0;
}

/* Its keys are the job's ranks, in the group's order. */
static rank_range_vector read_members(const struct python_scene *scene, uint64_t ranks)
{
    rank_range_vector members = {0};
    item_vector items = python_dict_items(&scene->reader, ranks, MEMBER_LIMIT);
    VECTOR_EACH (item, &items)
        rank_ranges_add(&scene->view->snapshot->arena, &members,
                        (int)(python_integer(&scene->reader, item->key) % MEMBER_LIMIT));
    return members;
}

static item_vector read_by_group(const struct python_reader *reader, item_vector globals, const char *name)
{
    return python_dict_items(reader, python_items_find(reader, globals, name), GROUP_LIMIT);
}

static uint64_t value_for(const item_vector *items, uint64_t group)
{
    VECTOR_EACH (item, items) {
        if (item->key == group)
            return item->value;
    }
    return 0;
}

python_group_vector groups_read(const struct python_scene *scene, uint64_t module)
{
    const struct python_reader *reader = &scene->reader;
    item_vector globals = python_namespace(reader, module);
    item_vector names = read_by_group(reader, globals, "_pg_names"),
                ranks = read_by_group(reader, globals, "_pg_group_ranks"),
                backends = read_by_group(reader, globals, "_pg_backend_config");
    python_group_vector groups = {0};
    VECTOR_EACH (name, &names) {
        uint64_t members = value_for(&ranks, name->key);
        if (members)
            VECTOR_PUSH(
                reader->arena, &groups,
                {name->key, snapshot_string(scene->view->snapshot, python_string(reader, name->value)),
                 read_members(scene, members), python_string(reader, value_for(&backends, name->key))});
    }
    return groups;
}

const struct python_group *groups_find(const python_group_vector *groups, const char *name)
{
    VECTOR_EACH (group, groups) {
        if (string_equals(group->name, name))
            return group;
    }
    return NULL;
}

size_t group_size(const struct python_group *group)
{
    size_t size = 0;
    VECTOR_EACH (range, &group->members)
        size += (size_t)(range->last - range->first) + 1;
    return size;
}

bool groups_have_same_members(const struct python_group *a, const struct python_group *b)
{
    return a->members.count == b->members.count &&
           (!a->members.count ||
            memcmp(a->members.items, b->members.items, a->members.count * sizeof *a->members.items) == 0);
}

/* The size that lies beside the rank shows whether a layout fits. */
int group_own_rank(const struct python_scene *scene, const struct python_group *group)
{
    const struct python_reader *reader = &scene->reader;
    /* pybind11 puts the pointer to the C++ object straight after the object's header. */
    uint64_t native = python_word(reader, group->object + reader->layout->object.size);
    for (size_t i = 0; i < torch_layout_count; i++) {
        int32_t rank = python_int32(reader, native + torch_layouts[i].group_rank);
        int32_t size = python_int32(reader, native + torch_layouts[i].group_size);
        if (rank >= 0 && rank < size && (size_t)size == group_size(group))
            return rank;
    }
    return NO_RANK;
}
