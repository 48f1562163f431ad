#include "arch/vector_length.h"

struct vector_length vector_length_here(void)
{
    return (struct vector_length){0};
}

void vector_length_from_set(unsigned set, const void *bytes, size_t size, struct vector_length *length)
{
    (void)set, (void)bytes, (void)size, (void)length;
}
