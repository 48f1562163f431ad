#include "runtime/torch/calls.h"

#include "runtime/python/objects/naming.h"
#include "runtime/torch/waits.h"

#define C10D_FILE "/distributed_c10d.py"

/* gloo's worker does the waiting for the thread that asked. NCCL's calls return at once, and the thread then
 * blocks wherever it next needs the GPU. */
static bool awaits_backend(const struct torch_scene *scene, const struct python_thread *thread,
                           const char *backend)
{
    return thread_waits_for(scene->python, thread, TORCH_WAIT_WORK) ||
           (!string_equals(backend, "gloo") && thread_waits_for(scene->python, thread, TORCH_WAIT_GPU));
}

/* The innermost Python frame, if it is one of torch.distributed's own calls. */
static const struct python_frame *c10d_frame(const struct python_thread *thread)
{
    const struct python_frame *frame = thread->stack.frames.count ? thread->stack.frames.items : NULL;
    return frame && string_ends_with(frame->code->file, C10D_FILE) ? frame : NULL;
}

static const struct python_group *group_argument(const struct torch_scene *scene,
                                                 const struct python_frame *frame)
{
    const struct python_reader *reader = &scene->python->reader;
    uint64_t object = python_frame_local(reader, frame, "group");
    VECTOR_EACH (group, &scene->groups) {
        if (group->object == object)
            return group;
    }
    return python_is_instance(reader, object, "NoneType") ? groups_find(&scene->groups, WORLD_GROUP_ID)
                                                          : NULL;
}

/* A group that has no description goes by the user's variable. */
static const char *label_of(const struct torch_scene *scene, const struct python_thread *thread,
                            const struct python_group *group, const char *recorded)
{
    const char *plain = process_group_label(scene->python->view->snapshot, group->name, NULL);
    if ((recorded && recorded != plain) || string_equals(group->name, WORLD_GROUP_ID))
        return recorded ? recorded : plain;
    size_t first = 0;
    while (first < thread->stack.frames.count &&
           strstr(thread->stack.frames.items[first].code->file, "/torch/distributed/"))
        first++;
    const char *name = object_name(scene->python, thread, first, group->object);
    return name ? name : plain;
}

static int64_t integer_argument(const struct python_reader *reader, const struct python_frame *frame,
                                const char *name)
{
    uint64_t object = python_frame_local(reader, frame, name);
    return python_type_of(reader, object)->flags & TYPE_INT ? (int32_t)python_integer(reader, object)
                                                            : MATCHES_ANY;
}

/* A call names a rank by its number in the job, or else by that in the group. */
static int rank_argument(const struct python_reader *reader, const struct python_frame *frame,
                         const rank_range_vector *members, bool is_destination)
{
    int64_t rank = integer_argument(reader, frame, is_destination ? "dst" : "src");
    if (rank >= 0)
        return (int)rank;
    return rank_ranges_at(members,
                          integer_argument(reader, frame, is_destination ? "group_dst" : "group_src"));
}

/* The recorder lacks the root, but the frame of a blocking call has it. */
static void describe_root(const struct torch_scene *scene, const struct python_thread *thread,
                          const struct recorded_call *call)
{
    const struct python_reader *reader = &scene->python->reader;
    const struct python_frame *frame = c10d_frame(thread);
    if (!string_equals(frame->code->name, call->collective.operation))
        return;
    int root = rank_argument(reader, frame, &call->group->members, false);
    root = root >= 0 ? root : rank_argument(reader, frame, &call->group->members, true);
    if (root >= 0)
        view_set_number(scene->python->view, &thread->view->look->wait, ATTRIBUTE_ROOT, root);
}

/* gloo knows a group only by its size and the rank's place in it. Of several that fit, the first stands for
 * all if they have the same members. */
static const struct python_group *group_of_posts(const struct torch_scene *scene,
                                                 const struct gloo_posts *posts, bool *is_certain)
{
    const struct python_group *found = NULL;
    *is_certain = true;
    VECTOR_EACH (group, &scene->groups) {
        if (group_size(group) != (size_t)posts->size || group_own_rank(scene->python, group) != posts->rank)
            continue;
        if (found && !groups_have_same_members(found, group))
            return NULL;
        *is_certain = !found;
        found = found ? found : group;
    }
    return found;
}

/* Lists the group's posts in the thread's look, and gives the one that it waits for, or NULL. */
static const struct message *record_posts(const struct torch_scene *scene, const struct python_thread *thread)
{
    struct gloo_posts posts;
    bool is_certain;
    const struct python_group *group = gloo_read_posts(scene->gloo, scene->python, thread, &posts)
                                           ? group_of_posts(scene, &posts, &is_certain)
                                           : NULL;
    if (!group)
        return NULL;
    const struct message *awaited = NULL;
    const char *label = label_of(scene, thread, group, NULL);
    VECTOR_EACH (message, &posts.messages) {
        message->peer = rank_ranges_at(&group->members, message->peer);
        awaited = message->awaited ? message : awaited;
        if (!is_certain)
            continue;
        message->group = label;
        message->group_id = group->name;
        VECTOR_PUSH(&scene->python->view->snapshot->arena, &thread->view->look->messages, *message);
    }
    return awaited;
}

/* The handle of an isend or irecv keeps no operands. Unless it is among the posts, any rank may be the peer.
 */
static void describe_handle(const struct torch_scene *scene, const struct python_thread *thread, bool sending,
                            const struct message *post)
{
    struct process_view *view = scene->python->view;
    struct wait_edge *wait = &thread->view->look->wait;
    const struct python_group *world = groups_find(&scene->groups, WORLD_GROUP_ID);
    struct peer_call message = {snapshot_string(view->snapshot, sending ? "isend" : "irecv"),
                                post ? post->peer : OPERAND_UNKNOWN, sending};
    if (!world)
        return;
    struct process_group group = {post ? post->group_id : NULL, NULL, post ? post->group : NULL,
                                  world->members};
    wait_for_message(view->snapshot, &group, &message, wait);
    if (post)
        view_set_number(view, wait, ATTRIBUTE_TAG, post->tag);
}

/* gloo records no messages, but a blocking send or recv has its operands in its frame. */
static void describe_message(const struct torch_scene *scene, const struct python_thread *thread,
                             const struct process_group *group, bool sending)
{
    const struct python_reader *reader = &scene->python->reader;
    const struct python_frame *frame = c10d_frame(thread);
    struct process_view *view = scene->python->view;
    struct wait_edge *wait = &thread->view->look->wait;
    int peer = rank_argument(reader, frame, &group->members, sending);
    const char *operation = snapshot_string(view->snapshot, frame->code->name);
    wait_for_message(view->snapshot, group, &(struct peer_call){operation, peer, sending}, wait);
    view_set_number(view, wait, ATTRIBUTE_TAG, integer_argument(reader, frame, "tag"));
}

static bool was_begun_by(const struct torch_scene *scene, const struct pending_call *pending,
                         const struct python_thread *thread)
{
    return scene_thread_of(scene->python, pending->thread) == thread;
}

/* Collectives end in the order in which they began, so the oldest holds up the rest. In one of
 * torch.distributed's own calls, only those of that call's group can. */
static const struct pending_call *find_awaited(const struct torch_scene *scene,
                                               const struct python_thread *thread,
                                               const struct python_group *group)
{
    const struct pending_call *other = NULL;
    VECTOR_EACH (pending, &scene->recording.pending) {
        bool in_order = !string_equals(pending->call.group->backend, "gloo");
        if ((group && !in_order && pending->call.group->id != group->name) ||
            !awaits_backend(scene, thread, pending->call.group->backend))
            continue;
        if (was_begun_by(scene, pending, thread))
            return pending;
        other = other ? other : pending;
    }
    return other;
}

static void describe_recorded(const struct torch_scene *scene, const struct python_thread *thread,
                              const struct recorded_call *call, const struct python_group *argument)
{
    const struct python_group *group = groups_find(&scene->groups, call->group->id);
    struct wait_edge *wait = &thread->view->look->wait;
    if (group)
        call->group->label = label_of(scene, thread, group, call->group->label);
    bool is_only_one = scene->recording.pending.count == 1 && string_equals(call->group->backend, "gloo");
    if (!wait_for_recorded_call(scene->python->view->snapshot, call, wait))
        return;
    wait->inferred = !is_only_one && (!argument || argument != group);
    if (is_only_one && argument && argument == group)
        describe_root(scene, thread, call);
}

/* Without the recorder, the frame still tells the operation and the group. */
static void describe_frame(const struct torch_scene *scene, const struct python_thread *thread,
                           const struct python_group *argument)
{
    struct process_view *view = scene->python->view;
    const char *function = snapshot_string(view->snapshot, c10d_frame(thread)->code->name);
    struct process_group group = {argument->name, NULL, label_of(scene, thread, argument, NULL),
                                  argument->members};
    struct wait_edge *wait = &thread->view->look->wait;
    if (string_equals(function, "send") || string_equals(function, "recv")) {
        describe_message(scene, thread, &group, string_equals(function, "send"));
    } else if (scene->recording.begun == 0 || scene->lacks_recorder) {
        wait_for_collective(view->snapshot, &group, &(struct collective){.operation = function}, wait);
        wait->inferred = true;
    }
}

void thread_describe_rank_wait(const struct torch_scene *scene, const struct python_thread *thread)
{
    const struct python_frame *frame = c10d_frame(thread);
    if (!thread->stack.frames.count || wait_kind_has(thread->view->look->wait.resource.kind, TRAIT_LOCK))
        return;
    const struct python_group *argument = frame ? group_argument(scene, frame) : NULL;
    bool in_message = frame && (frame_runs(frame, C10D_FILE, "send") || frame_runs(frame, C10D_FILE, "recv"));
    bool sending = thread_waits_for(scene->python, thread, TORCH_WAIT_SEND);
    bool in_gloo_message = sending || thread_waits_for(scene->python, thread, TORCH_WAIT_RECEIVE);
    const struct pending_call *awaited =
        in_message || in_gloo_message ? NULL : find_awaited(scene, thread, argument);
    const struct message *post = in_gloo_message ? record_posts(scene, thread) : NULL;
    if (awaited)
        describe_recorded(scene, thread, &awaited->call, argument);
    else if (argument && awaits_backend(scene, thread, NULL))
        describe_frame(scene, thread, argument);
    else if (in_gloo_message && !frame)
        describe_handle(scene, thread, sending, post);
    else
        return;
    /* Each of these has a timeout, which ends it only with an error. */
    struct wait_edge *wait = &thread->view->look->wait;
    wait->timed |= wait_is_for_ranks(wait);
}
