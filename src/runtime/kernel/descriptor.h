/* The target's open descriptors, known by their links and fdinfo. They are never opened and never given to
 * stat, either of which can block for ever on a silent file system.
 */
#pragma once

#include "runtime/inquiry.h"

enum descriptor_type {
    DESCRIPTOR_UNKNOWN, /* closed since, or in a core file */
    DESCRIPTOR_PIPE,
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_DEVICE,
    DESCRIPTOR_FILE, /* or a named FIFO, which only the kernel's wait channel gives away */
    DESCRIPTOR_TIMER,
    DESCRIPTOR_SIGNALS,
    DESCRIPTOR_EVENT,
};

enum direction {
    DIRECTION_READ,
    DIRECTION_WRITE,
    DIRECTION_COUNT
};

struct descriptor {
    int number;
    enum descriptor_type type;
    const char *link; /* or NULL */
    const char *name; /* for people, interned */
    const char *info; /* the text of its fdinfo, or "" */
    uint64_t inode;   /* 0 for a file before Linux 5.14 */
    /* Kept by those who decode them. An epoll set has its untimed and its timed wait here. */
    struct wait_edge *waits[DIRECTION_COUNT];
    struct socket *socket;
};

/* Never NULL; read once in an inquiry. */
struct descriptor *descriptor_get(struct inquiry *inquiry, int number);
/* A descriptor of our own for the same pipe or socket, to be closed at once; or -1. Needs Linux 5.6. */
int descriptor_copy(const struct inquiry *inquiry, const struct descriptor *descriptor);
/* "stdout", the file's path, or "descriptor 5"; NULL for a negative number. */
const char *descriptor_name_stream(struct inquiry *inquiry, int number);
