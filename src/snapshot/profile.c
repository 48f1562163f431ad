#include <string.h>
#include <sys/param.h>

#include "snapshot/snapshot.h"

enum {
    /* Threads are often numbered, and sockets always, so a server would bring new labels for ever. */
    LABEL_LIMIT = 4096,
    /* Beyond this many tallies, new ones no longer tell threads apart. */
    TALLY_LIMIT_FOR_IDS = 1 << 19,
    LINK_LIMIT = 1 << 16,
};

static const char *keep_label(struct snapshot *snapshot, const char *label)
{
    struct profile *profile = &snapshot->profile;
    if (!label)
        return NULL;
    if (!map_find(profile->label_map, label, strlen(label))) {
        if (profile->label_count == LABEL_LIMIT)
            return snapshot_string(snapshot, "others");
        profile->label_count++;
        *map_slot(profile->label_map, label, strlen(label)) = profile;
    }
    return snapshot_string(snapshot, label);
}

struct tally_key {
    const void *command, *thread, *stack, *missed, *object;
    uint32_t wait, running;
    pid_t pid, tid;
};

static struct tally_key key_of(const struct profile_tally *tally)
{
    const struct profile_spot *spot = &tally->spot;
    return (struct tally_key){tally->command, tally->thread, spot->stack, spot->missed, spot->object,
                              spot->wait,     spot->running, tally->pid,  tally->tid};
}

/* It wraps rather than overflows, since a file can hold any number. */
static int64_t add_times(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

void profile_add_tally(struct snapshot *snapshot, const struct profile_tally *tally)
{
    struct profile *profile = &snapshot->profile;
    if (!profile->tally_map) {
        profile->tally_map = map_create(&snapshot->arena);
        profile->label_map = map_create(&snapshot->arena);
    }
    struct profile_tally empty = {keep_label(snapshot, tally->command), keep_label(snapshot, tally->thread),
                                  tally->spot, .pid = tally->pid, .tid = tally->tid};
    empty.spot.object = keep_label(snapshot, tally->spot.object);
    struct tally_key key = key_of(&empty);
    if (profile->tallies.count >= TALLY_LIMIT_FOR_IDS && !map_find(profile->tally_map, &key, sizeof key)) {
        key.pid = key.tid = empty.pid = empty.tid = 0;
        snapshot_warn(snapshot, "there are too many distinct stacks to keep all of them by thread, so the "
                                "figures for ranks and threads leave some out");
    }
    void **slot = map_slot(profile->tally_map, &key, sizeof key);
    if (!*slot) {
        *slot = arena_copy(&snapshot->arena, &empty, sizeof empty);
        VECTOR_PUSH(&snapshot->arena, &profile->tallies, *slot);
    }
    struct profile_tally *sum = *slot;
    sum->time = add_times(sum->time, tally->time);
    sum->cpu_time = add_times(sum->cpu_time, tally->cpu_time);
    sum->woke |= tally->woke;
    sum->last_active = MAX(sum->last_active, tally->last_active);
}

void profile_add_link(struct snapshot *snapshot, struct profile_link link)
{
    struct profile *profile = &snapshot->profile;
    if (profile->links.count >= LINK_LIMIT)
        return;
    if (!profile->link_map)
        profile->link_map = map_create(&snapshot->arena);
    link.object = snapshot_string(snapshot, link.object);
    int64_t key[] = {link.pid, link.tid, link.wait, (intptr_t)link.object, link.waker.pid, link.waker.tid};
    void **seen = map_slot(profile->link_map, key, sizeof key);
    if (!*seen)
        VECTOR_PUSH(&snapshot->arena, &profile->links, link);
    *seen = profile;
}

void profile_add_totals(struct profile *profile, const struct profile_totals *totals)
{
    struct profile_totals before = profile->totals, *sum = &profile->totals;
    *sum = *totals;
    sum->elapsed = add_times(before.elapsed, totals->elapsed);
    sum->ticks += before.ticks;
    sum->slowed_ticks += before.slowed_ticks;
    sum->perf_samples += before.perf_samples;
    sum->pauses += before.pauses;
    sum->python_reads += before.python_reads;
    sum->unwound_sleepers += before.unwound_sleepers;
    sum->lost_samples += before.lost_samples;
    sum->most_threads = MAX(sum->most_threads, before.most_threads);
    sum->most_processes = MAX(sum->most_processes, before.most_processes);
    sum->perf_error = sum->perf_error ? sum->perf_error : before.perf_error;
}

void profile_restart(struct profile *profile)
{
    profile->totals = (struct profile_totals){0};
    profile->links.count = 0;
    VECTOR_EACH (tally, &profile->tallies) {
        (*tally)->time = (*tally)->cpu_time = 0;
        (*tally)->woke = false;
    }
}

const struct stack *profile_stack(struct snapshot *snapshot, const struct stack *stack)
{
    if (!stack)
        return NULL;
    const struct frame *frames[STACK_DEPTH_LIMIT];
    for (size_t i = 0; i < stack->depth; i++) {
        struct frame frame = *stack->frames[i];
        /* A nameless caller is known by its call's address. Generated code has no lasting addresses. */
        if (frame.function || i == 0 || !frame.module)
            frame.offset = 0;
        frame.inferred = false;
        frames[i] = snapshot_frame(snapshot, &frame);
    }
    return snapshot_stack(snapshot, frames, stack->depth, stack->complete);
}
