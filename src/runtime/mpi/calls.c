#include "runtime/mpi/calls.h"

#include <strings.h>
#include <sys/param.h>

#include "arch/abi.h"
#include "base/text.h"
#include "runtime/mpi/agent_reader.h"

enum {
    CODE_AROUND_CALL = 4096, /* to each side, within which jumps into its block are looked for */
    DEEPEST_CALL = 64,
};

#define CALL_ROW(name, kind, polls, arguments) {"MPI_" #name, kind, polls, arguments},
const struct mpi_call_type mpi_call_types[MPI_CALL_COUNT] = {MPI_CALLS(CALL_ROW)};
static const struct mpi_call_type finalize = {"MPI_Finalize", CALL_FINALIZE, false, ""};

static const char *skip_prefix(const char *function)
{
    static const char *const prefixes[] = {"MPI_",  "PMPI_", "PMPIR_",   "ompi_mpi_",
                                           "ompi_", "MPII_", "internal_"};
    for (size_t i = 0; function && i < ARRAY_LENGTH(prefixes); i++) {
        if (strncasecmp(function, prefixes[i], strlen(prefixes[i])) == 0)
            return function + strlen(prefixes[i]);
    }
    return NULL;
}

/* C has one capital, as in PMPI_Recv, and "_c" for large counts. Fortran has mpi_recv_, PMPI_RECV,
 * ompi_recv_f, MPI_Recv_f08 and more. */
static bool is_spelling_of(const struct mpi_call_type *type, const char *word, bool *fortran)
{
    static const char *const suffixes[] = {"", "_c", "_", "__", "_f", "_f08", "_f08_", "_f08ts_"};
    const char *name = type->name + strlen("MPI_");
    size_t length = strlen(name);
    *fortran = strncmp(word, name, length) != 0 || (word[length] && !string_equals(word + length, "_c"));
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes) && strncasecmp(word, name, length) == 0; i++) {
        if (string_equals(word + length, suffixes[i]))
            return type->kind <= CALL_FINALIZE;
    }
    return false;
}

struct call_entry mpi_entry_named(const char *function)
{
    const char *word = skip_prefix(function);
    bool fortran;
    for (size_t i = 0; word && i <= MPI_CALL_COUNT; i++) {
        const struct mpi_call_type *type = i < MPI_CALL_COUNT ? &mpi_call_types[i] : &finalize;
        if (is_spelling_of(type, word, &fortran))
            return (struct call_entry){type, fortran};
    }
    return (struct call_entry){0};
}

static bool read_target(const void *target, uint64_t address, void *buffer, size_t size)
{
    return target_read(target, address, buffer, size);
}

static void read_code(const struct process_view *view, uint64_t pc, struct call_site *site)
{
    const struct mapping *mapping = target_mapping_at(view->target, pc - 1);
    struct symbol function = {.address = mapping ? mapping->start : pc, .size = UINT32_MAX};
    struct symbol named;
    if (address_space_symbol_at(view->space, pc - 1, &named))
        function = named;
    site->address = MAX(function.address, pc - CODE_AROUND_CALL);
    size_t size = MIN(function.address + function.size, pc + CODE_AROUND_CALL) - site->address;
    unsigned char *code = ARENA_NEW(view->scratch, unsigned char, size);
    site->code = code;
    site->size = target_read_some(view->target, site->address, code, size);
}

/* A function that ends by jumping to MPI leaves no frame, and its own arguments say nothing of the call. */
struct call_arguments mpi_recover_arguments(const struct process_view *view, const struct thread_view *thread,
                                            const struct machine_frame *caller, uint64_t return_address)
{
    struct call_site site = {.read = read_target, .context = view->target};
    struct symbol callee;
    if (caller->exact_pc || !unwind_registers_at(view->space, &thread->task, caller, &site.registers))
        return (struct call_arguments){0};
    registers_put(&site.registers, REGISTER_PC, return_address);
    read_code(view, return_address, &site);
    struct call_arguments arguments = arguments_recover(&site);
    bool elsewhere = arguments.callee && address_space_symbol_at(view->space, arguments.callee, &callee) &&
                     !mpi_entry_named(callee.name).type;
    return elsewhere ? (struct call_arguments){0} : arguments;
}

/* An entry that still needs the communicator keeps it in a preserved register: its handle, or for MPICH the
 * address of the object that begins with the handle. What the caller left in such a register says nothing. */
static struct communicator *communicator_in_registers(struct mpi_reading *reading,
                                                      const struct thread_view *thread,
                                                      const struct machine_frame *entry)
{
    const struct process_view *view = reading->view;
    struct registers own, callers;
    struct communicator *found = NULL;
    if (!unwind_registers_at(view->space, &thread->task, entry, &own) ||
        !unwind_registers_at(view->space, &thread->task, entry + 1, &callers))
        return NULL;
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        if (!((own.known & callers.known & abi.preserved_registers) >> i & 1) ||
            own.value[i] == callers.value[i])
            continue;
        struct communicator *held = reading->library->find_communicator(reading, own.value[i], false);
        if (!held &&
            (held = reading->library->find_communicator(
                 reading, (uint32_t)view_read_pointer(view, own.value[i]), false)) &&
            held->address != own.value[i])
            held = NULL;
        if (held && found && held->id != found->id)
            return NULL;
        found = held ? held : found;
    }
    return found;
}

struct mpi_call mpi_call_blank(const struct mpi_call_type *type)
{
    const struct mpi_operands unknown = {OPERAND_UNKNOWN, OPERAND_UNKNOWN, OPERAND_UNKNOWN, OPERAND_UNKNOWN};
    return (struct mpi_call){type, .operands = unknown, .sending_half = unknown, .root = OPERAND_UNKNOWN};
}

/* The outermost entry names the call, since the library makes calls of its own. Bindings call one another, so
 * each entry of that name is a chance to find the arguments. */
bool mpi_call_find(struct mpi_reading *reading, const struct thread_view *thread, struct mpi_call *call)
{
    const struct process_view *view = reading->view;
    const struct machine_frame *frames = thread->machine.frames.items;
    size_t depth = MIN(thread->machine.frames.count, DEEPEST_CALL);
    *call = mpi_call_blank(NULL);
    for (size_t i = depth; i-- > 1;) {
        struct call_entry entry = mpi_entry_named(view_name_function(view, &frames[i - 1]));
        if (!entry.type || (call->type && entry.type != call->type))
            continue;
        if (!call->type) {
            call->type = entry.type;
            call->caller = &frames[i];
            agent_read_call(reading, thread, call);
        }
        if (call->recorded)
            break;
        struct call_arguments arguments = mpi_recover_arguments(view, thread, &frames[i], frames[i].pc);
        mpi_call_take_arguments(reading, &arguments, entry.fortran, call);
        if (!call->communicator && !entry.fortran && strchr(call->type->arguments, 'c'))
            call->communicator = communicator_in_registers(reading, thread, &frames[i - 1]);
    }
    return call->type;
}
