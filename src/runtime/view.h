/* What capture hands to the runtime decoders: a process with its threads unwound, and where answers go. */
#pragma once

#include "knowledge/knowledge.h"
#include "unwind/unwind.h"

struct thread_view {
    struct task task;
    struct machine_stack machine;
    struct thread *thread;
    struct look *look; /* state, counters and the native stack are filled in; the decoders do the rest */
};

struct process_view {
    const struct target *target;
    struct address_space *space;
    const struct knowledge *knowledge;
    bool wants_locals;
    struct snapshot *snapshot;
    struct arena *scratch; /* lasts for this look */
    struct process *process;
    struct process_look *look;
    struct thread_view *threads;
    size_t thread_count;
    struct descendants *descendants; /* only for child.c; NULL until it needs them */
};

/* By the id that the target itself knows the thread by, or NULL. */
struct thread_view *view_find_inner_thread(const struct process_view *view, pid_t inner_tid);
/* The pointer stored there, or 0 if it is unreadable. */
uint64_t view_read_pointer(const struct process_view *view, uint64_t address);
/* These set an attribute of the wait's resource. Names are interned. */
void view_set_flag(const struct process_view *view, struct wait_edge *wait, enum attribute_key key,
                   bool flag);
void view_set_number(const struct process_view *view, struct wait_edge *wait, enum attribute_key key,
                     int64_t number);
void view_set_name(const struct process_view *view, struct wait_edge *wait, enum attribute_key key,
                   const char *name);
/* "ledger_lock" or "db+0x28", demangled and interned; NULL outside any symbol. */
const char *view_name_address(const struct process_view *view, uint64_t address);

struct stack_words {
    uint64_t address;
    size_t count;
    const uint64_t *words;
};

/* The part of the thread's stack that its frames use, innermost first; of a deep stack only the top. */
struct stack_words view_stack_words(const struct process_view *view, const struct thread_view *thread);
/* The function that the frame's code belongs to, and not one that was inlined into it. May be NULL. */
const char *view_name_function(const struct process_view *view, const struct machine_frame *frame);
/* Whether one of the thread's innermost frames has a normalised name that matches. */
bool view_is_inside(const struct thread_view *thread, const char *glob, size_t depth);

uint64_t signal_bit(int signal);
/* The signals with handlers that a program may be waiting for: not faults, nor the C library's own. */
uint64_t view_awaited_signals(const struct process_view *view);
/* The same without SIGINT, which every Python program catches unasked. */
uint64_t view_planned_signals(const struct process_view *view);
