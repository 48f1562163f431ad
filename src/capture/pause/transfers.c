#include "capture/pause/transfers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "attach/lost_argument.h"
#include "attach/pause_effect.h"
#include "runtime/abi.h"
#include "unwind/callees.h"

enum {
    SEARCH_SIZE = 512 << 10,
    CALLER_CODE_SIZE = 1024,
    CALLER_LIMIT = 64,
};

enum transfer_kind {
    TRANSFER_NONE,
    TRANSFER_COUNTED,
    TRANSFER_ON_SOCKET, /* one that does not block returns a short count anyway */
    TRANSFER_ANYWHERE,
    TRANSFER_KIND_COUNT,
};

/* sendfile and copy_file_range are counted, but only when they return, and one call can copy a whole file. */
static const struct {
    const char *glob;
    enum transfer_kind kind;
} transfer_functions[] = {
    {"splice", TRANSFER_ANYWHERE},    {"vmsplice", TRANSFER_ANYWHERE},
    {"tee", TRANSFER_ANYWHERE},       {"getrandom", TRANSFER_ANYWHERE},
    {"sendfile*", TRANSFER_ANYWHERE}, {"copy_file_range", TRANSFER_ANYWHERE},
    {"send", TRANSFER_ON_SOCKET},     {"sendto", TRANSFER_ON_SOCKET},
    {"sendm*sg", TRANSFER_ON_SOCKET}, {"recv", TRANSFER_ON_SOCKET},
    {"recv_chk", TRANSFER_ON_SOCKET}, {"recvfrom*", TRANSFER_ON_SOCKET},
    {"recvm*sg", TRANSFER_ON_SOCKET}, {"read", TRANSFER_COUNTED},
    {"readv", TRANSFER_COUNTED},      {"read_*", TRANSFER_COUNTED},
    {"pread*", TRANSFER_COUNTED},     {"write", TRANSFER_COUNTED},
    {"writev", TRANSFER_COUNTED},     {"write_*", TRANSFER_COUNTED},
    {"pwrite*", TRANSFER_COUNTED},
};

/* A static program has its own. Other modules are not opened, since that can take long. */
static bool may_hold_c_library(const struct target *target, const struct mapping *mapping)
{
    const char *name = mapping && mapping->path ? path_base_name(mapping->path) : NULL;
    return name && (string_matches_glob(name, "libc.*") || string_matches_glob(name, "libc-*") ||
                    string_starts_with(name, "libpthread") || string_starts_with(name, "ld-musl") ||
                    string_equals(mapping->path, target->executable));
}

static enum transfer_kind transfer_at(const struct target *target, struct address_space *space,
                                      uint64_t callee)
{
    struct symbol symbol;
    if (!may_hold_c_library(target, target_mapping_at(target, callee)) ||
        !address_space_symbol_at(space, callee, &symbol))
        return TRANSFER_NONE;
    for (size_t i = 0; i < ARRAY_LENGTH(transfer_functions); i++)
        if (string_matches_glob(symbol.name + strspn(symbol.name, "_"), transfer_functions[i].glob))
            return transfer_functions[i].kind;
    return TRANSFER_NONE;
}

static uint64_t callee_returning_to(const struct target *target, uint64_t word)
{
    uint64_t address = target_code_address(target, word);
    const struct mapping *code = word ? target_mapping_at(target, address) : NULL;
    return code && code->executable ? callee_before(target, address) : 0;
}

/* sendfile is no cancellation point, so it needs no frame, and its return address can stay in the link
 * register. Only its caller then shows on the stack. */
static bool any_may_call_sendfile(const struct target *target, struct address_space *space,
                                  const uint64_t *words, size_t count, struct arena *arena)
{
    struct symbol sendfile;
    if (!address_space_find_symbol(space, "libc[.-]*", "sendfile", &sendfile))
        return false;
    for (size_t i = count, callers = 0; i-- > 0 && callers < CALLER_LIMIT;) {
        uint64_t function = callee_returning_to(target, words[i]);
        if (!function)
            continue;
        callers++;
        code_call_vector calls = abi_find_calls(target, arena, function, function + CALLER_CODE_SIZE);
        VECTOR_EACH (call, &calls)
            if (call->callee == sendfile.address)
                return true;
    }
    return false;
}

static bool has_blocking_socket(const struct target *target, struct arena *arena)
{
    id_vector descriptors = {0};
    proc_list_ids(AT_FDCWD, proc_path(target->reader_tid, "fd").string, arena, &descriptors);
    VECTOR_EACH (each, &descriptors) {
        char details[256];
        if (string_starts_with(proc_read_link(proc_path(target->reader_tid, "fd/%d", *each), arena),
                               "socket:") &&
            proc_read_small(AT_FDCWD, proc_path(target->reader_tid, "fdinfo/%d", *each).string, details,
                            sizeof details) &&
            !(proc_number(details, "flags", 8) & O_NONBLOCK))
            return true;
    }
    return false;
}

/* glibc keeps a thread's descriptor, which holds its robust list, at the top of the thread's stack. */
static uint64_t find_stack_top(const struct target *target, const struct probe *probe)
{
    struct proc_stat stat;
    if (probe->tid != target->pid)
        return proc_robust_list(probe->tid);
    return probe_stat(probe, &stat) ? stat.stack_address : 0;
}

/* Into a buffer of SEARCH_SIZE bytes. The copy is empty if the stack is not found. */
static struct stack_copy copy_top_of_stack(const struct target *target, const struct probe *probe,
                                           void *buffer)
{
    uint64_t top = find_stack_top(target, probe);
    const struct mapping *stack = target_mapping_at(target, top);
    size_t size = stack ? MIN(top - stack->start, SEARCH_SIZE) & -sizeof top : 0;
    return (struct stack_copy){top - size, target_read(target, top - size, buffer, size) ? size : 0, buffer};
}

bool stack_has_interrupted_call(const struct target *target, const struct probe *probe)
{
    AUTO_FREE void *buffer = memory_resize(NULL, SEARCH_SIZE);
    struct stack_copy stack = copy_top_of_stack(target, probe, buffer);
    for (size_t at = 0; at + SIGNAL_FRAME_SIZE <= stack.size; at += sizeof(uint64_t)) {
        const unsigned char *frame = stack.bytes + at;
        uint64_t result, stack_pointer;
        memcpy(&result, frame + abi.signal_context_offsets[abi.first_argument], sizeof result);
        memcpy(&stack_pointer, frame + abi.signal_context_offsets[REGISTER_STACK_POINTER],
               sizeof stack_pointer);
        if (result == (uint64_t)-EINTR && stack_pointer - (stack.address + at) <= SIGNAL_FRAME_REACH &&
            call_fails_when_paused(signal_frame_parse(frame).ended_call))
            return true;
    }
    return false;
}

struct stack_transfers stack_transfers_find(const struct target *target, struct address_space *space,
                                            const struct probe *probe)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE uint64_t *words = memory_resize(NULL, SEARCH_SIZE);
    size_t count = copy_top_of_stack(target, probe, words).size / sizeof *words;
    if (!count)
        return (struct stack_transfers){0};
    bool found[TRANSFER_KIND_COUNT] = {0};
    for (size_t i = 0; i < count && !found[TRANSFER_ANYWHERE]; i++)
        if (words[i])
            found[transfer_at(target, space, callee_returning_to(target, words[i]))] = true;
    if (LINK_REGISTER_BIT && !found[TRANSFER_ANYWHERE])
        found[TRANSFER_ANYWHERE] = any_may_call_sendfile(target, space, words, count, &arena);
    return (struct stack_transfers){
        .stack_found = true,
        .counted = found[TRANSFER_COUNTED],
        .uncounted =
            found[TRANSFER_ANYWHERE] || (found[TRANSFER_ON_SOCKET] && has_blocking_socket(target, &arena)),
    };
}
