#include "base/arena.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 8,
#ifdef __SANITIZE_ADDRESS__
    BLOCK_SIZE = 0, /* a block for each allocation lets ASan see overruns */
#else
    BLOCK_SIZE = 32 << 10,
#endif
};

struct arena_block {
    struct arena_block *next;
    char bytes[];
};

static char *link_block(struct arena *arena, struct arena_block *block)
{
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

static char *add_block(struct arena *arena, size_t size)
{
    return link_block(arena, memory_resize(NULL, sizeof(struct arena_block) + size));
}

static void *take(struct arena *arena, size_t size)
{
    if (size >= BLOCK_SIZE / 4 + 1 || size == 0)
        return add_block(arena, size);
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > arena->free_size) {
        bool has_filled_one = arena->free_space;
        arena->free_space = add_block(arena, BLOCK_SIZE);
        arena->free_size = BLOCK_SIZE;
        if (has_filled_one)
            memory_prefault(arena->free_space, BLOCK_SIZE);
    }
    char *memory = arena->free_space;
    arena->free_space += size;
    arena->free_size -= size;
    return memory;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    /* calloc leaves fresh pages untouched, so the room at the end of a large vector costs no memory. */
    if (size > BLOCK_SIZE)
        return link_block(arena, memory_allocate(sizeof(struct arena_block) + size));
    return memset(take(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    return size ? memcpy(take(arena, size), bytes, size) : take(arena, 0);
}

char *arena_copy_string(struct arena *arena, const char *string)
{
    return string ? arena_copy(arena, string, strlen(string) + 1) : NULL;
}

char *arena_copy_text(struct arena *arena, const char *bytes, size_t length)
{
    char *copy = take(arena, length + 1);
    if (length)
        memcpy(copy, bytes, length);
    copy[length] = '\0';
    return copy;
}

char *arena_format_list(struct arena *arena, const char *format, va_list arguments)
{
    AUTO_FREE char *string = NULL;
    int length = vasprintf(&string, format, arguments);
    if (length < 0)
        memory_exhausted();
    return arena_copy_text(arena, string, length);
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_format_list(arena, format, arguments);
    va_end(arguments);
    return string;
}

void arena_deinit(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
