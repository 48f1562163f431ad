#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/shortage.h"

void memory_exhausted(void)
{
    shortage_report();
    fputs("hangdiag: out of memory\n  Raise the memory limit, or give it fewer targets at once.\n", stderr);
    _exit(2);
}

static void *checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

void *memory_allocate(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *memory_resize(void *memory, size_t size)
{
    return checked(realloc(memory, size ? size : 1));
}

void memory_prefault(void *memory, size_t size)
{
    enum {
        POPULATE_WRITE = 23 /* of madvise, since Linux 5.14; older kernels refuse it */
    };
    size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
    madvise((char *)memory - into_page, size + into_page, POPULATE_WRITE);
}

char *memory_copy_string(const char *string)
{
    return checked(strdup(string));
}

void memory_free_at_exit(void *pointer_variable)
{
    free(*(void **)pointer_variable);
}
