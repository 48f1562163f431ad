/* A record is what one line of a dump says, whichever tool wrote it. Its spans point into that line. */
#pragma once

#include <stdint.h>

#include "import/span.h"
#include "snapshot/wait.h"

enum record_kind {
    RECORD_NONE,      /* prose, or other output */
    RECORD_FRAGMENT,  /* the start of a frame, worth nothing unless its end is found */
    RECORD_FRAME,     /* one frame */
    RECORD_CHAIN,     /* several frames, in `detail` */
    RECORD_LOCATION,  /* more about the frame before it */
    RECORD_FAULT,     /* the interrupted frame, printed apart from its stack */
    RECORD_GAP,       /* frames were left out here */
    RECORD_THREAD,    /* introduces a stack */
    RECORD_HISTORY,   /* introduces a stack of the past, such as where memory was freed */
    RECORD_PROCESS,   /* introduces a process */
    RECORD_PARENT,    /* of the process, in `number` */
    RECORD_VERSION,   /* of Python, in `detail` */
    RECORD_BREAK,     /* no stack goes on past this line */
    RECORD_SIGNAL,    /* reports a signal */
    RECORD_EXCEPTION, /* an uncaught exception's type in `name`, its message in `detail`, or both */
    RECORD_DETAIL,    /* part of a dump that says nothing of use, and parts no frames */
    RECORD_AWAITED,   /* the thread waits for the object at `address` */
    RECORD_HELD,      /* it holds the lock at `address` */
    RECORD_HOLDER,    /* the lock just spoken of is held by the thread with this `name` or `tid` */
    RECORD_QUERY,     /* a debugger is asked to print the expression in `detail` */
    RECORD_VALUE,     /* a line of its answer; the first has a number */
    RECORD_NOTE,      /* a telling log line */
};

enum record_flag {
    /* How sure the reading is. */
    FIRM = 1 << 0,     /* begins with a mark that the tail of a wrapped line would not have */
    DOUBTFUL = 1 << 1, /* could be prose: counts only as the next frame of a stack of its format */
    OPEN = 1 << 2,     /* its end is missing */

    HAS_NUMBER = 1 << 3,
    HAS_RANK = 1 << 4,

    /* Frames. */
    PYTHON = 1 << 5, /* on a thread: its name is Python's */
    TRAMPOLINE = 1 << 6,
    INLINED = 1 << 7,
    ADDRESSED = 1 << 8,
    HOLDS_INLINED = 1 << 9, /* the frame before it was inlined into it */
    MISNAMED = 1 << 10,     /* it may be an inlined call, under the name of its caller */

    /* Threads and stacks. The order that a heading gives overrides that of its frames. */
    OUTERMOST_FIRST = 1 << 11,
    INNERMOST_FIRST = 1 << 12,
    SELECTED = 1 << 13, /* the debugger's current thread */
    FAULTING = 1 << 14, /* the thread that took the signal reported earlier */
    LISTED = 1 << 15,   /* a row in a table of threads: the record is also the thread's innermost frame */
    RUNNING = 1 << 16,
    SLEEPING = 1 << 17,

    TRAILING = 1 << 18, /* a signal report that follows its stack */
    TELLING = 1 << 19,  /* the line is kept as a note too */

    FIRST_FRAME = 1 << 20, /* a frame without a number that begins a stack */
    BLOCKED = 1 << 21,     /* the thread is in an uninterruptible sleep */
    HOLDS_GIL = 1 << 22,
    NAMED_ONLY = 1 << 23,  /* a heading that repeats the name of a thread which may have been listed before */
    OWN_PROCESS = 1 << 24, /* a heading that names its process too */
    NATIVE_PART = 1 << 25, /* a heading for the native frames of the FAULTING thread */
    NEW_MOMENT = 1 << 26,  /* a break that begins another dump of all threads */
    PROMPT = 1 << 27,      /* a break that is a debugger's prompt */
    OWNER_FIELD = 1 << 28, /* a value whose `tid` is a mutex's owner */
    NAMES_HOLDER = 1 << 29, /* a heading with the `address` of an awaited lock, and its holder in `detail` */
    STANDS_ALONE = 1 << 30, /* a log phrase that needs no stack */
};

/* The rank of a process whose heading only says that it is another one. */
#define UNLABELLED UINT64_MAX

struct line_record {
    enum record_kind kind;
    unsigned flags;
    const struct format *format;
    uint64_t serial; /* from 1; records that share one were read from the same text */

    uint64_t number; /* of a frame, or the debugger's for a thread */
    uint64_t rank, pid, tid;
    uint64_t last_rank; /* where a heading speaks for a range of ranks */
    uint64_t address;   /* of a lock, whose `name` may be known too */
    enum wait_kind wait;
    bool forked;     /* the process is said to be a child */
    uint64_t handle; /* tells threads apart where there is no tid */
    struct span host, command, name, signal, detail;

    struct span function, module, file;
    uint64_t line;
    uint64_t offset;       /* from the module's start */
    uint64_t displacement; /* from the function's start */

    struct span rest; /* what follows it on the line, where that may be another record */
};

/* All zero. Copying it is several times faster than the string instruction that compilers clear a record
 * with. */
extern const struct line_record blank_record;
