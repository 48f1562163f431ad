/* Folding keeps the threads of ranks small, on their way and in memory, and loses nothing. For leaving
 * whole ranks behind, see members.h.
 *
 * Whoever has diagnosed a few ranks, as a node has, says which of their threads behave alike. Such threads
 * form a class. A folded thread's looks are packed: a layout that many share, and a word of its own numbers
 * (see shape.h). In a small snapshot every thread is unpacked as it is read. In a large one, only the first
 * members of each class are, and one of those, the model, is analysed for the rest:
 *
 * - A thread whose history is folded keeps its own latest look, with its peers and tags, and its place in the
 *   wait graph. It takes only its movement from the model.
 * - A twin is folded whole. It keeps its ids and its name, and takes all else from the model. It is for side
 *   threads that have no part in any finding; analyze/ranks/folding.h sees to that.
 */
#pragma once

#include "base/text.h"
#include "snapshot/snapshot.h"

enum {
    /* Up to here a snapshot holds every thread in full. */
    THREADS_BEFORE_FOLDING = 10000,
    /* Folded threads are found by searching their process, so only its first threads may be folded. */
    MOST_FOLDED_IN_PROCESS = 1024,
    MOST_PACKED_LOOKS = 64,
    LONGEST_SHAPE = 16 << 10,
};

struct thread_class {
    uint32_t index;
    enum folding folding;
    uint64_t behaviour;
    const struct thread *model; /* never folded; NULL only while no member is */
    size_t whole_members;
    struct thread *latest_folded; /* the head of a list, on which unfolded members may remain */
    struct look *shared_look;     /* of its twins */
};

struct layout_step {
    const char *shape; /* of a look without its time and its stack, with its messages */
    const struct stack *stack;
};

/* The times are those of the process's looks. */
struct look_layout {
    struct thread_class *class;
    const char *name, *python_name, *start_routine;
    size_t pauses;
    size_t count;
    const struct layout_step *steps; /* the latest look first */
};

struct packed_looks {
    const struct look_layout *layout;
    struct thread *earlier_folded; /* of its class */
    char numbers[];
};

static inline const struct thread *thread_model(const struct thread *folded)
{
    return folded->packed->layout->class->model;
}

/* These two count the looks that are packed or left to a model too, the oldest first. The stack may be NULL.
 */
size_t thread_look_count(const struct thread *thread);
const struct stack *thread_stack_at(const struct thread *thread, size_t look);
size_t thread_pauses(const struct thread *thread);

/* One look as a shape and a word of numbers. False if it is too long for that. */
bool look_pack(const struct look *look, struct text *shape, struct text *numbers);
/* Sets all but the look's time. False if the shape is not that of a look. */
bool look_unpack(struct snapshot *snapshot, struct layout_step step, const char *numbers, struct look *look);

/* The steps may be temporary, and the class is set here. Threads with an equal `behaviour` are alike. */
const struct look_layout *snapshot_layout(struct snapshot *snapshot, struct look_layout layout,
                                          enum folding folding, uint64_t behaviour);
/* Adds a thread of a process that the snapshot did not have before, and whose looks it has now. It stays
 * folded if the snapshot is large. False if the layout's shapes are not those of looks. */
bool snapshot_add_folded(struct snapshot *snapshot, struct process *process, pid_t tid,
                         const struct look_layout *layout, const char *numbers);
/* Likewise for any process, and never folded. The times are the looks', the oldest first. */
bool snapshot_add_unfolded(struct snapshot *snapshot, struct process *process, pid_t tid,
                           const struct look_layout *layout, const char *numbers, const int64_t *times);

/* These stop at SNAPSHOT_THREAD_LIMIT, and then return false. */
bool process_unfold(struct snapshot *snapshot, struct process *process);
bool class_unfold(struct snapshot *snapshot, struct thread_class *class);
/* Unfolds a process that is about to gain looks, and finds other models for the classes that it stood for. */
void process_leave_classes(struct snapshot *snapshot, struct process *process);

/* The thread's latest look with all that a twin's lacks. What had to be unpacked lives in `scratch`. */
const struct look *thread_own_look(struct snapshot *scratch, const struct thread *thread);
