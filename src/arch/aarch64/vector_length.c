#include "arch/vector_length.h"

#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>

enum {
    LENGTH_REGISTER = 46, /* DWARF's VG, which counts words */
    GET_LENGTH = 51,      /* PR_SVE_GET_VL; its answer has flags above the size */
    REGISTER_SET = 0x405, /* NT_ARM_SVE */
};

static struct vector_length length_of(uint16_t size)
{
    return (struct vector_length){LENGTH_REGISTER, size / sizeof(uint64_t)};
}

struct vector_length vector_length_here(void)
{
    int answer = prctl(GET_LENGTH, 0, 0, 0, 0);
    return length_of(answer < 0 ? 0 : (uint16_t)answer);
}

void vector_length_from_set(unsigned set, const void *bytes, size_t size, struct vector_length *length)
{
    struct {
        uint32_t size, largest_size;
        uint16_t vector_size;
    } header; /* the start of the kernel's user_sve_header */
    if (set != REGISTER_SET || size < sizeof header)
        return;
    memcpy(&header, bytes, sizeof header);
    *length = length_of(header.vector_size);
}
