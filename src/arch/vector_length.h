/* SVE's vectors have no fixed length. The call frame information of a function that saves one reads the
 * length from a register that no thread has, so its value comes from here. */
#pragma once

#include <stddef.h>

/* That register. The value is 0 if the processor has no such vectors. */
struct vector_length {
    unsigned number, value;
};

/* This machine's default, which few programs change. */
struct vector_length vector_length_here(void);
/* Leaves `length` alone unless that register set of a core file holds it. */
void vector_length_from_set(unsigned set, const void *bytes, size_t size, struct vector_length *length);
