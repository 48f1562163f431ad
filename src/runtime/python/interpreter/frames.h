/* A thread's Python frames, and what they hold.
 *
 * A running thread changes its frames while they are read, so only what two reads agree on is kept.
 * An activation is one call of the C evaluation loop; from 3.11 on it runs any number of Python frames.
 */
#pragma once

#include "runtime/python/interpreter/code.h"

struct python_frame {
    uint64_t address, globals;
    const struct python_code *code;
    int64_t offset;    /* of the current instruction */
    size_t activation; /* its index */
};

struct python_stack {
    VECTOR(struct python_frame) frames; /* innermost first */
    object_vector activations; /* for each, innermost first, an address in its C frame, or 0 before 3.11 */
    bool cut;                  /* too deep to be read to its end */
};

/* Appends the frames of that thread state. */
void python_stack_read(const struct python_reader *reader, uint64_t thread_state, struct python_stack *stack);
/* Its address, read once and unchecked. */
uint64_t python_current_instruction(const struct python_reader *reader, uint64_t thread_state);

/* Whether it runs that function, of a file whose path ends so. */
bool frame_runs(const struct python_frame *frame, const char *file, const char *function);
/* The same for a method of that class or a subclass. NULL stands for any function, or any class. */
bool frame_runs_method(const struct python_reader *reader, const struct python_frame *frame, const char *file,
                       const char *function, const char *self_type);

/* Its variables, in the order of the code's local names, and then that many slots of its value stack. */
object_vector python_frame_slots(const struct python_reader *reader, const struct python_frame *frame,
                                 size_t stack_depth);
/* Its variables by name, with cells unwrapped. */
item_vector python_frame_locals(const struct python_reader *reader, const struct python_frame *frame);
uint64_t python_frame_local(const struct python_reader *reader, const struct python_frame *frame,
                            const char *name);
/* Appends the context managers whose `with` blocks it is inside: not one that it is entering or leaving. */
void python_frame_contexts(const struct python_reader *reader, const struct python_frame *frame,
                           object_vector *managers);
/* Or a coroutine, or an asynchronous generator. */
bool python_is_generator(const struct python_reader *reader, uint64_t object);
bool python_generator_frame(const struct python_reader *reader, uint64_t generator,
                            struct python_frame *frame);
/* What the frame of a suspended generator or coroutine delegates to: the top of its value stack. */
uint64_t python_frame_delegate(const struct python_reader *reader, const struct python_frame *frame);
/* The frame that an entry of a traceback records, at the instruction that raised. */
bool python_traceback_frame(const struct python_reader *reader, uint64_t traceback,
                            struct python_frame *frame);
/* The suspended frame of a manager that @contextmanager or @asynccontextmanager made. False for any other
 * object. */
bool python_manager_frame(const struct python_reader *reader, uint64_t manager, struct python_frame *frame);
