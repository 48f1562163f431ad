#include "snapshot/fold/members.h"

#include "base/text.h"
#include "snapshot/fold/fold.h"

enum {
    /* A few ranks that stand out together are each named in a report, with their pids and hosts. */
    PROCESSES_FOR_EACH_VARIANT = 4
};

struct kin *member_list_kin(struct arena *arena, struct member_list *list, uint64_t behaviour,
                            bool interchangeable)
{
    uint64_t key[] = {behaviour, interchangeable};
    list->kins = list->kins ? list->kins : map_create(arena);
    void **slot = map_slot(list->kins, key, sizeof key);
    if (!*slot)
        *slot = arena_copy(arena, &(struct kin){behaviour, interchangeable}, sizeof(struct kin));
    return *slot;
}

static size_t first_member_from(const struct member_list *list, int rank)
{
    size_t low = 0, high = list->members.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->members.items[middle].rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct kin_member *member_of_rank(const struct snapshot *snapshot, int rank)
{
    const struct member_list *list = &snapshot->listed;
    size_t at = first_member_from(list, rank);
    return at < list->members.count && list->members.items[at].rank == rank ? &list->members.items[at] : NULL;
}

const struct process *whole_process_like(const struct process *process)
{
    return process->model ? process->model->process : process;
}

size_t thread_multiplicity(const struct thread *thread)
{
    const struct process *process = thread->process;
    return 1 + (process->followers && process->speaker == thread->tid ? process->followers->count : 0);
}

/* The arrays are by position among the members. */
struct settling {
    struct snapshot *snapshot;
    struct member_list *list;
    struct arena scratch;
    struct process **processes; /* NULL while it is neither whole nor light */
    bool *singled_out;          /* it has a part of its own, and can neither follow nor stand in */
    struct map *variants;
};

static int by_rank_latest_first(const void *a, const void *b)
{
    const struct kin_member *left = a, *right = b;
    int order = COMPARE(left->rank, right->rank);
    order = order ? order : COMPARE(left->pid, right->pid);
    return order ? order : COMPARE(right->cohort->time, left->cohort->time);
}

static void warn_of_gap(struct snapshot *snapshot, const char *warning)
{
    snapshot_warn(snapshot, "%s", warning);
    snapshot->incomplete = true;
}

static void warn_of_series(struct snapshot *snapshot)
{
    warn_of_gap(snapshot,
                "some ranks changed between these snapshots, but were folded in one of them, so that "
                "their progress cannot be followed; save and read a series with --all");
}

static bool waits_alike(const struct kin_member *a, const struct kin_member *b)
{
    const struct kin *kin = a->cohort->kin;
    return kin == b->cohort->kin && (kin->interchangeable || (a->cohort->shape == b->cohort->shape &&
                                                              string_equals(a->numbers, b->numbers)));
}

static void keep_latest_of_each(struct snapshot *snapshot, struct member_list *list)
{
    size_t kept = 0;
    VECTOR_SORT(&list->members, by_rank_latest_first);
    VECTOR_EACH (member, &list->members) {
        const struct kin_member *last = kept ? &list->members.items[kept - 1] : NULL;
        if (!last || last->rank != member->rank || last->pid != member->pid ||
            last->cohort->host != member->cohort->host)
            list->members.items[kept++] = *member;
        else if (!waits_alike(last, member))
            warn_of_series(snapshot);
    }
    list->members.count = kept;
}

static void offer_model(struct snapshot *snapshot, const struct kin_member *member,
                        const struct process *process)
{
    const struct thread *thread = snapshot_find_thread(snapshot, process, member->tid);
    struct kin *kin = member->cohort->kin;
    if (!thread || thread_is_task(thread) || thread_is_twin(thread) || !thread_is_present(thread) ||
        !process->looks.count)
        return;
    int64_t time = VECTOR_LAST(&process->looks).time;
    if (time < member->cohort->time)
        warn_of_series(snapshot);
    if (!kin->model && time == member->cohort->time)
        kin->model = thread;
}

static void find_processes(struct settling *settling)
{
    VECTOR_EACH (member, &settling->list->members)
        member->cohort->kin->model = NULL;
    for (size_t i = 0; i < settling->list->members.count; i++) {
        const struct kin_member *member = &settling->list->members.items[i];
        struct process *process =
            snapshot_find_process(settling->snapshot, member->cohort->host, member->pid);
        settling->processes[i] = process;
        if (!process)
            continue;
        process->followers = NULL;
        process->members_modelled = 0;
        settling->singled_out[i] = process->rank != member->rank || process->exited ||
                                   !process->looks.count ||
                                   VECTOR_LAST(&process->looks).time != member->cohort->time;
        if (!process->model)
            offer_model(settling->snapshot, member, process);
    }
}

/* A full vector is copied before it grows, so it can be shared. */
#define SHARE(into, from) ((into) = (from), (into).capacity = (into).count)

static void take_after(struct process *process, const struct thread *model)
{
    const struct process *like = model->process;
    process->model = model;
    process->command = like->command;
    process->forked = like->forked;
    process->python_version = like->python_version;
    process->world_size = like->world_size;
    process->rank_variable = like->rank_variable;
    process->caught_signals = like->caught_signals;
    process->lists_all_groups = like->lists_all_groups;
    SHARE(process->modules, like->modules);
    SHARE(process->looks, like->looks);
    SHARE(process->groups, like->groups);
}

static void make_light(struct settling *settling, size_t position)
{
    struct snapshot *snapshot = settling->snapshot;
    const struct kin_member *member = &settling->list->members.items[position];
    const struct thread *model = member->cohort->kin->model;
    if (settling->processes[position] || !model)
        return;
    if (snapshot_find_process(snapshot, member->cohort->host, member->pid)) {
        warn_of_gap(snapshot, "some folded ranks were left out, since other ranks have their pids");
        return;
    }
    struct process *process = snapshot_process(snapshot, member->cohort->host, member->pid, 0);
    settling->processes[position] = process;
    process->rank = member->rank;
    take_after(process, model);
    struct thread *thread = snapshot_thread(snapshot, process, member->tid);
    snapshot->thread_count--; /* members have a limit of their own */
    thread->name = model->name;
    thread->python_name = model->python_name;
    struct look *look = snapshot_look(snapshot, thread, thread_look(model)->time);
    if (!look_unpack(snapshot, (struct layout_step){member->cohort->shape, thread_look(model)->stack},
                     member->numbers, look))
        warn_of_gap(snapshot, "the waits of some folded ranks are damaged, and were left out");
}

static void single_out(struct settling *settling, size_t position)
{
    settling->singled_out[position] = true;
    make_light(settling, position);
}

/* A variant is the members of a kin that wait alike. */
static void **variant_slot(struct settling *settling, const struct kin_member *member)
{
    const struct cohort *cohort = member->cohort;
    uint64_t key[] = {(uintptr_t)cohort->kin,
                      cohort->kin->interchangeable
                          ? 0
                          : hash_bytes(member->numbers, strlen(member->numbers), (uintptr_t)cohort->shape)};
    return map_slot(settling->variants, key, sizeof key);
}

/* Every wait that may name a rank is then in some process. */
static void show_each_variant(struct settling *settling)
{
    AUTO_ARENA struct arena arena = {0};
    settling->variants = map_create(&arena);
    for (size_t i = 0; i < settling->list->members.count; i++) {
        const struct kin_member *member = &settling->list->members.items[i];
        void **shown = member->cohort->kin->interchangeable ? NULL : variant_slot(settling, member);
        if (!shown || *shown)
            continue;
        make_light(settling, i);
        *shown = settling->singled_out[i] ? NULL : settling->processes[i];
    }
    settling->variants = NULL;
}

static void single_out_rank(struct settling *settling, int rank)
{
    const struct kin_member *member = member_of_rank(settling->snapshot, rank);
    if (member)
        single_out(settling, member - settling->list->members.items);
}

/* A step of a collective awaits some rank too, which matters only if that one has a send to match. */
static void single_out_peers(struct settling *settling, const struct look *look)
{
    VECTOR_EACH (range, &look->wait.ranks) {
        if (range->first == range->last && look->wait.resource.kind == WAIT_MESSAGE)
            single_out_rank(settling, range->first);
    }
    VECTOR_EACH (message, &look->messages) {
        const struct kin_member *peer = member_of_rank(settling->snapshot, message->peer);
        if (peer && (message->kind == MESSAGE_SEND || !message_is_internal(message) ||
                     !peer->cohort->kin->interchangeable))
            single_out(settling, peer - settling->list->members.items);
    }
}

/* Processes that are added on the way are visited too. */
static void single_out_the_named(struct settling *settling)
{
    const struct snapshot *snapshot = settling->snapshot;
    for (size_t i = 0; i < snapshot->processes.count; i++) {
        VECTOR_EACH (thread, &snapshot->processes.items[i]->threads)
            single_out_peers(settling, thread_look(*thread));
    }
}

/* Such ranks are of two jobs, or another source has more to say about them. */
static void single_out_shared_numbers(struct settling *settling)
{
    const struct kin_member *members = settling->list->members.items;
    for (size_t i = 0, count = settling->snapshot->processes.count; i < count; i++) {
        const struct process *process = settling->snapshot->processes.items[i];
        const struct kin_member *member = member_of_rank(settling->snapshot, process->rank);
        if (member && !settling->processes[member - members])
            single_out(settling, member - members);
    }
    for (size_t i = 1; i < settling->list->members.count; i++) {
        if (members[i].rank == members[i - 1].rank) {
            single_out(settling, i - 1);
            single_out(settling, i);
        }
    }
}

static bool knows_group(const struct process *process, const struct process_group *group)
{
    VECTOR_EACH (own, &process->groups) {
        if ((*own)->id == group->id && (*own)->backend == group->backend)
            return true;
    }
    return false;
}

/* A follower belongs to the groups that its model has used. Of any other, its stand-in may be no member. */
static void single_out_idle_in(struct settling *settling, const struct process_group *group)
{
    const struct member_list *list = settling->list;
    VECTOR_EACH (range, &group->members) {
        for (size_t i = first_member_from(list, range->first);
             i < list->members.count && list->members.items[i].rank <= range->last; i++) {
            const struct thread *model = list->members.items[i].cohort->kin->model;
            if (model && model->process->lists_all_groups && !knows_group(model->process, group))
                single_out(settling, i);
        }
    }
}

static void single_out_the_idle(struct settling *settling)
{
    AUTO_ARENA struct arena arena = {0};
    struct map *seen = map_create(&arena);
    size_t groups = 0;
    for (size_t i = 0; i < settling->snapshot->processes.count; i++) {
        const struct process *process = settling->snapshot->processes.items[i];
        for (size_t at = 0; !process->model && at < process->groups.count; at++) {
            const struct process_group *group = process->groups.items[at];
            const void *key[] = {group->id, group->backend};
            if (map_number(seen, key, sizeof key) < groups)
                continue;
            groups++;
            single_out_idle_in(settling, group);
        }
    }
}

static void follow(struct arena *arena, struct process *stand_in, const struct kin_member *member)
{
    if (!stand_in->followers)
        stand_in->followers = ARENA_NEW(arena, struct followers, 1);
    stand_in->followers->count++;
    rank_ranges_add(arena, &stand_in->followers->numbers, member->rank);
}

struct variant {
    struct process *stand_in;
    size_t processes;
};

static void assign_followers(struct settling *settling)
{
    settling->variants = map_create(&settling->scratch);
    for (size_t i = 0; i < settling->list->members.count; i++) {
        const struct kin_member *member = &settling->list->members.items[i];
        if (settling->singled_out[i])
            continue;
        void **slot = variant_slot(settling, member);
        struct variant *variant = *slot = *slot ? *slot : ARENA_NEW(&settling->scratch, struct variant, 1);
        if (variant->processes >= PROCESSES_FOR_EACH_VARIANT && !settling->processes[i] &&
            member->cohort->kin->model) {
            follow(&settling->snapshot->arena, variant->stand_in, member);
            continue;
        }
        make_light(settling, i);
        if (settling->processes[i] && variant->processes++ == 0) {
            variant->stand_in = settling->processes[i];
            variant->stand_in->speaker = member->tid;
        }
    }
}

static void add_up(struct settling *settling)
{
    struct member_list *list = settling->list;
    list->count = list->pauses = list->unarrived = 0;
    for (size_t i = 0; i < list->members.count; i++) {
        const struct kin_member *member = &list->members.items[i];
        const struct process *process = settling->processes[i];
        if (!process && !member->cohort->kin->model) {
            warn_of_gap(settling->snapshot, "some folded ranks were left out, since the whole rank that they "
                                            "behave like is missing, or was captured again later");
        } else if (!process || process->model) {
            (process ? process->model : member->cohort->kin->model)->process->members_modelled++;
            list->count++;
            list->pauses += member->pauses;
            list->unarrived += member->unarrived;
        }
    }
}

void members_settle(struct snapshot *snapshot)
{
    struct settling settling = {snapshot, &snapshot->listed};
    if (settling.list->members.count == 0)
        return;
    keep_latest_of_each(snapshot, settling.list);
    settling.processes = ARENA_NEW(&settling.scratch, struct process *, settling.list->members.count);
    settling.singled_out = ARENA_NEW(&settling.scratch, bool, settling.list->members.count);
    find_processes(&settling);
    single_out_shared_numbers(&settling);
    single_out_the_idle(&settling);
    show_each_variant(&settling);
    single_out_the_named(&settling);
    assign_followers(&settling);
    add_up(&settling);
    arena_deinit(&settling.scratch);
}
