/* A matcher tests conditions on the threads of one snapshot, and remembers what can be shared: the sets of
 * each frame, each pattern's result on each deep stack, and each process's facts and second threads.
 */
#pragma once

#include "rules/matching/condition.h"

/* Something that a condition saw, and that evidence may quote: a frame, or else a word or a thread. */
struct observed_item {
    const char *label; /* NULL for a frame whose step has none */
    const struct thread *thread;
    bool is_frame;
    size_t position; /* in the thread's stack */
    const char *word;
};

/* What the conditions that held have seen. Those that fail leave it as it was. */
struct observation {
    VECTOR(struct observed_item) sightings; /* on the heap */
    const struct thread *other_thread;
    bool about_thread; /* and not only about its process */
    bool guessed;      /* rests on an inferred frame or owner, or on a wait that may end by itself */
};

struct matcher {
    struct arena arena;
    const struct catalogue *catalogue;
    const struct snapshot *snapshot;
    const uint64_t **frame_sets; /* by frame index */
    struct stack_notes *stacks;  /* by matcher_stack_index */
    struct map *answers;         /* about stacks */
    struct arena process_arena;
    struct map *process_answers;
    struct pattern_marks marks;
    struct fact_query query;
    struct observation observation;
};

#define AUTO_MATCHER __attribute__((cleanup(matcher_deinit)))

/* `stated` is as in struct fact_query. */
void matcher_init(struct matcher *matcher, const struct catalogue *catalogue, const struct snapshot *snapshot,
                  struct map *stated);
void matcher_deinit(struct matcher *matcher);
/* Drops the answers about processes, which would add up in a job of many. */
void matcher_forget_processes(struct matcher *matcher);
/* Empties the observation. */
void matcher_forget(struct matcher *matcher);
bool matcher_test(struct matcher *matcher, const struct rule_condition *condition,
                  const struct thread *thread);

/* For tables by stack. They have room for the empty stack, and for those of matcher_before_report. */
size_t matcher_stack_count(const struct matcher *matcher);
size_t matcher_stack_index(const struct matcher *matcher, const struct stack *stack);
const struct classified_stack *matcher_classify(struct matcher *matcher, const struct stack *stack);
/* False if no thread with this stack can meet the condition. Given `like`, only the threads of its process
 * that are in its kind of wait count. */
bool matcher_could_hold(struct matcher *matcher, const struct rule_condition *condition,
                        const struct classified_stack *stack, const struct thread *like);

/* Whose code a frame is, by the sets of rules/code.yaml. */
enum authorship {
    BY_RUNTIME, /* plumbing, or nothing is known of it */
    BY_LIBRARY,
    BY_USER,
};

enum authorship matcher_authorship(struct matcher *matcher, const struct frame *frame);
/* The first frame at or beyond `position` that is the program's own, or else a library's; or NULL. */
const struct frame *matcher_telling_frame(struct matcher *matcher, const struct stack *stack,
                                          size_t position);
/* Whether the frame is in the named set. */
bool matcher_frame_is(struct matcher *matcher, const struct frame *frame, const char *set_name);

/* A stack is often printed by a handler for the signal that a watchdog sent. This gives a stand-in for the
 * thread as it was before that signal, or NULL if its stack is not of that kind. */
const struct thread *matcher_before_report(struct matcher *matcher, const struct thread *thread);

enum owner_relation thread_ownership(const struct thread *thread);
/* The thread that a waker of this thread's wait stands for, if it is another one and in sight. */
const struct thread *matcher_find_owner(const struct matcher *matcher, const struct thread *thread,
                                        const struct waker *waker);
/* Appends `thread 4131 "compactor"`, or as much of that as is known. */
void thread_append_title(const struct thread *thread, struct text *out);
