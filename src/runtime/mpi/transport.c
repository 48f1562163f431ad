#include "runtime/mpi/transport.h"

#include "attach/resident.h"
#include "base/text.h"
#include "runtime/kernel/sockets/socket.h"

enum {
    MOST_PAGES = 256,
    LARGEST_QUEUE = 128 << 10, /* larger segments hold the messages' data */
};

/* UCX's System V segments have no key. */
static bool is_transport_segment(const struct mapping *mapping)
{
    static const char *const names[] = {"mpich_sh*", "ucx_shm_*", "SYSV00000000*"};
    for (size_t i = 0; i < ARRAY_LENGTH(names) && mapping->shared && mapping->path; i++) {
        if (string_matches_glob(path_base_name(mapping->path), names[i]))
            return true;
    }
    return false;
}

/* Each message is written to shared memory, while a poll only reads it. The queues come first. */
static uint64_t digest_segments(const struct target *target)
{
    uint64_t digest = 0;
    size_t budget = MOST_PAGES;
    for (int large = 0; large < 2; large++) {
        VECTOR_EACH (mapping, &target->mappings) {
            if ((mapping->end - mapping->start > LARGEST_QUEUE) == large && is_transport_segment(mapping))
                digest += resident_pages_digest(target, mapping, &budget);
        }
    }
    return digest;
}

uint64_t transport_read_traffic(struct inquiry *inquiry, bool library_counts_messages)
{
    return socket_sum_backlogged_traffic(inquiry) +
           (library_counts_messages ? 0 : digest_segments(inquiry->target));
}
