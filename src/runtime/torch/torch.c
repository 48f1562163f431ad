/* torch.distributed, read from outside: its groups, their recent collectives, and what threads wait for. */

#include "runtime/torch/calls.h"
#include "runtime/torch/start_up.h"
#include "runtime/types.h"

/* Each holds a pointer to a recorder, which is made at its first use. gloo has the first, and NCCL another.
 */
static const struct {
    const char *backend, *module, *symbol;
} recorders[] = {
    {"gloo", "libtorch_cpu.so*", "_ZZN4c10d14FlightRecorderIN3c105EventEE3getEvE8instance"},
    {"nccl", "libtorch_cuda.so*", "_ZZN4c10d14FlightRecorderIN2at4cuda9CUDAEventEE3getEvE8instance"},
    {"nccl", "libtorch_cuda.so*", "_ZZN4c10d14FlightRecorderIN3c104cuda9CUDAEventEE3getEvE8instance"},
    {"nccl", "libtorch_hip.so*", "_ZZN4c10d14FlightRecorderIN2at4cuda9CUDAEventEE3getEvE8instance"},
    {"nccl", "libtorch_hip.so*", "_ZZN4c10d14FlightRecorderIN3c104cuda9CUDAEventEE3getEvE8instance"},
};

struct torch {
    uint64_t module; /* the globals of distributed_c10d, once found */
    bool searched;   /* for the recorders, whose symbols take long to find */
    uint64_t recorder_pointers[ARRAY_LENGTH(recorders)];
    struct gloo_classes gloo;
};

static void *torch_open(struct process_view *view)
{
    VECTOR_EACH (module, &view->process->modules) {
        if (string_starts_with(*module, "libtorch_python.so"))
            return memory_allocate(sizeof(struct torch));
    }
    return NULL;
}

static void find_recorders(struct torch *torch, const struct process_view *view)
{
    for (size_t i = 0; i < ARRAY_LENGTH(recorders) && !torch->searched; i++) {
        struct symbol symbol;
        if (address_space_find_symbol(view->space, recorders[i].module, recorders[i].symbol, &symbol))
            torch->recorder_pointers[i] = symbol.address;
    }
    torch->searched = true;
}

static bool has_recorder(const struct torch *torch, const char *backend)
{
    for (size_t i = 0; i < ARRAY_LENGTH(recorders); i++)
        if (torch->recorder_pointers[i] && string_equals(recorders[i].backend, backend))
            return true;
    return false;
}

/* A back end that the job uses and whose recorder was not found, or NULL. */
static const char *find_unrecorded(const struct torch *torch, const struct torch_scene *scene)
{
    VECTOR_EACH (group, &scene->groups) {
        for (size_t i = 0; group->backends && i < ARRAY_LENGTH(recorders); i++)
            if (strstr(group->backends, recorders[i].backend) && !has_recorder(torch, recorders[i].backend))
                return recorders[i].backend;
    }
    return NULL;
}

static void read_recorders(const struct torch *torch, struct process_view *view, struct torch_scene *scene)
{
    bool understood = true;
    for (size_t i = 0; i < ARRAY_LENGTH(recorders); i++) {
        uint64_t recorder =
            torch->recorder_pointers[i] ? view_read_pointer(view, torch->recorder_pointers[i]) : 0;
        understood &= !recorder || recorder_read(view, scene->python, recorder, &scene->recording);
    }
    const char *unrecorded = find_unrecorded(torch, scene);
    scene->lacks_recorder = unrecorded || !understood;
    view->process->lists_all_groups =
        has_recorder(torch, "gloo") && !scene->lacks_recorder && !scene->recording.wrapped;
    if (unrecorded)
        snapshot_warn(view->snapshot,
                      "PyTorch's flight recorder for %s has no symbol in this build, which is stripped or of "
                      "another release: its collectives are known only by their Python frames",
                      unrecorded);
    if (!understood)
        snapshot_warn(view->snapshot, "PyTorch's flight recorder is laid out as in no release that hangdiag "
                                      "knows: collectives are known only by their Python frames");
}

/* Ranks that torch.multiprocessing starts have their number in no variable. */
static void take_rank(const struct torch_scene *scene, struct process_view *view)
{
    const struct python_group *world = groups_find(&scene->groups, WORLD_GROUP_ID);
    int rank = world && group_size(world) > 1 ? group_own_rank(scene->python, world) : NO_RANK;
    if (rank == NO_RANK)
        return;
    if (view->process->rank == NO_RANK || (size_t)view->process->world_size == 1) {
        view->process->rank = rank;
        view->process->rank_variable = snapshot_string(view->snapshot, "torch.distributed");
    }
    if (view->process->rank == rank)
        view->process->world_size = (int)group_size(world);
}

static void take_members(const struct torch_scene *scene, const struct process *process)
{
    VECTOR_EACH (group, &process->groups) {
        const struct python_group *known = groups_find(&scene->groups, (*group)->id);
        if (known)
            (*group)->members = known->members;
    }
}

static bool read_groups(struct torch *torch, struct torch_scene *scene)
{
    torch->module = torch->module ? torch->module : groups_find_module(scene->python);
    scene->groups = groups_read(scene->python, torch->module);
    return scene->groups.count > 0;
}

static void torch_read_rank(void *state, struct inquiry *inquiry)
{
    struct torch_scene scene = {inquiry->python};
    if (scene.python && read_groups(state, &scene))
        take_rank(&scene, inquiry->view);
}

static void torch_describe(void *state, struct inquiry *inquiry)
{
    struct torch *torch = state;
    struct process_view *view = inquiry->view;
    struct torch_scene scene = {inquiry->python, &torch->gloo};
    if (!scene.python)
        return;
    for (size_t i = 0; i < view->thread_count; i++)
        thread_describe_start_up(inquiry, scene.python, &scene.python->threads[i]);
    if (!read_groups(torch, &scene))
        return;
    take_rank(&scene, view);
    find_recorders(torch, view);
    read_recorders(torch, view, &scene);
    take_members(&scene, view->process);
    for (size_t i = 0; i < view->thread_count; i++)
        thread_describe_rank_wait(&scene, &scene.python->threads[i]);
}

const struct runtime_type torch_runtime = {
    .open = torch_open, .close = free, .describe = torch_describe, .read_rank = torch_read_rank};
