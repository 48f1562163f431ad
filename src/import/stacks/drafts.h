/* Drafts are the threads and processes found so far. Each printed stack is filed under one, and at the end
 * they are copied to the snapshot.
 *
 * Nothing grows unless something new was seen. A thread that is printed again is updated, and so is a stack
 * without ids that was seen before. Drafts and their strings live in a private snapshot, the store, so that
 * the real one gets no stack that a later print replaced.
 */
#pragma once

#include "import/stacks/owners.h"

enum {
    COPY_LIMIT = 64,            /* of one stack in one process, that no id tells apart */
    WHOLE_THREAD_LIMIT = 65536, /* up to this many threads, all that an id tells apart are kept */
};

/* A cache: a line that repeats need not have its names interned again. */
struct recent_frame {
    uint64_t serial; /* of its record */
    const struct frame *frame;
};

struct thread_drafts {
    struct recent_frame recent_frames[2048];
    const struct knowledge *knowledge;
    struct snapshot *store;
    struct map *holder_names; /* by a lock's address */
    struct arena keys;        /* holds the next two, and is made anew when drafts are thinned out */
    struct map *processes_by_id, *threads_by_key;
    VECTOR(struct draft_process *) processes, spare_processes;
    size_t thread_count;
    bool crowded; /* WHOLE_THREAD_LIMIT was passed */
    VECTOR(struct draft_thread *) spare_threads;
    uint64_t repeats_left_out; /* in stacks */
    struct map *notes;
    size_t notes_size;
};

/* Who is writing, as far as prefixes and headings have said. Strings are interned in the store. */
struct log_writer {
    int rank;
    int last_rank; /* above `rank` where a heading speaks for several */
    pid_t pid, parent_pid;
    const char *host, *command, *command_line, *python_version;
    bool announced; /* a heading named the process since its last stack */
    bool forked;    /* a heading called the process a child */
    bool prefixed;  /* each of its lines gives the pid */

    struct draft_process *process; /* NULL: look it up, or begin one */
    struct draft_thread *previous;
};

struct heading {
    const struct format *format; /* NULL: the stack had none */
    unsigned flags;
    pid_t pid, tid;
    int number;
    uint64_t handle;
    const char *name;
};

/* What the log said before a stack: a signal, an exception, and lines worth keeping. */
struct preamble {
    int fatal_signal;
    int signalled_number; /* the debugger's number for the thread that took it */
    struct exception exception;
    string_vector notes;
};

struct printed_stack {
    const struct stack *stack;
    const struct format *format;
    struct heading heading;
    bool adjacent; /* it follows the previous stack with only a reset of the frame number */
    bool prompted; /* only a debugger's prompt came between them */
    const struct printed_locks *locks;
};

void drafts_init(struct thread_drafts *drafts, const struct knowledge *knowledge);
void drafts_deinit(struct thread_drafts *drafts);
/* Takes the preamble, and leaves it empty. */
void drafts_file(struct thread_drafts *drafts, struct log_writer *writer, const struct printed_stack *printed,
                 struct preamble *preamble);
/* For such lines where they follow their stack, or where no stack follows. */
void drafts_file_afterwards(struct thread_drafts *drafts, const struct log_writer *writer,
                            struct preamble *preamble);
/* Keeps what the writer points to through the next drafts_thin_out. */
void drafts_pin(const struct log_writer *writer);
/* Forgets processes and threads of which there are very many alike: see repeats.c. */
void drafts_thin_out(struct thread_drafts *drafts);
void drafts_publish(const struct thread_drafts *drafts, struct snapshot *into);
/* An interned copy, or NULL once the notes have used up their room: a log may hold millions that all differ.
 */
const char *drafts_keep_note(struct thread_drafts *drafts, struct span text);
/* The name of the thread that is said to hold the lock which `locks` waits for. */
void drafts_note_holder(struct thread_drafts *drafts, const struct printed_locks *locks, const char *name);
const char *drafts_find_holder(const struct thread_drafts *drafts, const struct printed_locks *locks);
/* Drops a repeated note, and keeps only the first and the last few. */
void notes_add(string_vector *notes, struct arena *arena, const char *note);

/* Shared by the files of this folder. */
struct repetition {
    uint64_t others; /* how many forgotten ones it stands for */
    bool pinned;     /* a writer points to it */
    bool forgotten;
};

struct draft_thread {
    struct draft_process *process;
    const struct stack *stack;
    const struct format *format;
    pid_t tid;
    int number;
    uint64_t handle;
    bool identified;
    char state;
    unsigned twins; /* other threads of its process that have this stack, and no ids */
    const char *name, *python_name;
    struct exception exception;
    struct printed_locks locks;
    struct thread *published;
    uint64_t dump; /* of its process, in which it was last printed */
    struct repetition repetition;
};

struct draft_process {
    int rank, last_rank;
    pid_t pid, parent_pid;
    const char *host, *command, *command_line, *python_version;
    int fatal_signal, signalled_number;
    bool forked;
    unsigned mains; /* a bit for each language in which a main thread has shown */
    struct draft_thread *signalled, *gil_holder;
    struct draft_thread *current; /* faulthandler's, whose C stack may follow */
    VECTOR(struct owner_claim) claims;
    struct draft_thread *selected; /* the debugger's current thread, which a plain "bt" prints */
    VECTOR(struct draft_thread *) threads;
    string_vector notes;
    uint64_t dump;   /* counts the times that it has been dumped */
    uint64_t moment; /* of the locks in its latest stack */
    struct repetition repetition;
};
