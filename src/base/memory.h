/* Heap allocation that never returns NULL, and scope-exit clean-up.
 *
 * Running out of memory ends the process with exit status 2: no caller could do anything better.
 */
#pragma once

#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define AUTO_FREE __attribute__((cleanup(memory_free_at_exit)))

/* The memory is zeroed. */
void *memory_allocate(size_t size);
void *memory_resize(void *memory, size_t size);
/* For memory that is about to be filled: one call for all its pages costs half as much as a fault for each.
 */
void memory_prefault(void *memory, size_t size);
char *memory_copy_string(const char *string);
_Noreturn void memory_exhausted(void);
void memory_free_at_exit(void *pointer_variable);
