/* Decides what to keep when one thread's stack is printed more than once. All stacks belong to one snapshot.
 */
#pragma once

#include "snapshot/snapshot.h"

bool stack_holds(const struct stack *stack, const struct frame *frame);
/* Whether `part` only shows frames of `whole` again, as a debugger's "frame" and "up" do. */
bool stack_is_excerpt(const struct stack *part, const struct stack *whole);
/* Whether they name the same functions in the same places, and enough of them. */
bool stacks_align(const struct stack *a, const struct stack *b);
/* `best`, with what it lacks taken from `other`. */
const struct frame *frames_merge(struct snapshot *store, const struct frame *best, const struct frame *other);
/* The print with more names, and whatever the other adds to its frames. */
const struct stack *stacks_merge(struct snapshot *store, const struct stack *earlier,
                                 const struct stack *later);
/* The later stack, unless that is one frame of the earlier. A Python stack and a native one are both kept. */
const struct stack *stack_update(struct snapshot *store, const struct stack *earlier,
                                 const struct stack *later);
