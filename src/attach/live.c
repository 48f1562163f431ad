#include "attach/live.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "attach/descriptors.h"
#include "attach/proc.h"
#include "attach/regular_file.h"
#include "base/file.h"
#include "base/map.h"

#define MEMFD_PREFIX "/memfd:"

static const struct live_target *live_of(const struct target *target)
{
    return (const struct live_target *)target;
}

static struct file_id file_of(const struct mapping *mapping)
{
    return mapping && mapping->inode ? (struct file_id){mapping->device, mapping->inode}
                                     : (struct file_id){0};
}

static bool is_shunned(const struct live_target *live, struct file_id file)
{
    VECTOR_EACH (shunned, &live->shunned)
        if (file.inode && shunned->device == file.device && (!shunned->inode || shunned->inode == file.inode))
            return true;
    return false;
}

/* How much of the range, from its start, can be read without a page fault. */
static size_t resident_size(const struct target *target, uint64_t address, size_t size)
{
    AUTO_CLOSE int pagemap = open(proc_path(target->reader_tid, "pagemap").string, O_RDONLY | O_CLOEXEC);
    uint64_t page_size = getpagesize(), page = address / page_size, entry;
    while (page * page_size < address + size &&
           pread(pagemap, &entry, sizeof entry, (off_t)(page * sizeof entry)) == sizeof entry && entry >> 63)
        page++;
    return page * page_size > address ? MIN(size, page * page_size - address) : 0;
}

/* Some sandboxes refuse process_vm_readv and still allow this. */
static ssize_t read_through_proc(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    AUTO_CLOSE int memory = open(proc_path(target->reader_tid, "mem").string, O_RDONLY | O_CLOEXEC);
    return pread(memory, buffer, size, (off_t)address);
}

static size_t read_memory(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    const struct live_target *live = live_of(target);
    struct file_id file = file_of(target_mapping_at(target, address));
    if (live->sealed)
        return 0;
    if (is_shunned(live, file))
        size = resident_size(target, address, size);
    struct iovec local = {buffer, size}, remote = {(void *)(uintptr_t)address, size};
    /* Several threads may read at once, but only one of them from a file. */
    if (file.inode)
        live->trail->in_use = file;
    ssize_t done = process_vm_readv(target->reader_tid, &local, 1, &remote, 1, 0);
    if (done < 0 && (errno == EPERM || errno == ENOSYS))
        done = read_through_proc(target, address, buffer, size);
    if (file.inode)
        live->trail->in_use = (struct file_id){0};
    return MAX(done, 0);
}

static int keep_if_mapped(int file, const struct mapping *mapping)
{
    struct stat status;
    if (file >= 0 && (fstat(file, &status) != 0 || status.st_ino != mapping->inode))
        descriptor_close(&file);
    return file;
}

static int open_under_root(const struct target *target, const char *path)
{
    return regular_file_open(proc_path(target->reader_tid, "root").string, path);
}

/* A memfd has no path, and map_files needs CAP_SYS_ADMIN; but the target may still hold it open. */
static int open_held_memfd(const struct target *target, const struct mapping *mapping)
{
    AUTO_WALK struct descriptor_walk walk = descriptor_walk_begin(target->reader_tid);
    int file = -1;
    while (file < 0 && descriptor_walk_next(&walk))
        if (string_starts_with(walk.link, MEMFD_PREFIX))
            file = keep_if_mapped(
                regular_file_open(NULL, proc_path(target->reader_tid, "fd/%s", walk.name).string), mapping);
    return file;
}

static int find_mapped_file(const struct target *target, const struct mapping *mapping)
{
    struct proc_path link =
        proc_path(target->reader_tid, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int file = regular_file_open(NULL, link.string);
    if (file < 0 && string_equals(mapping->path, target->executable))
        file = regular_file_open(NULL, proc_path(target->reader_tid, "exe").string);
    if (file < 0 && string_starts_with(mapping->path, MEMFD_PREFIX))
        return open_held_memfd(target, mapping);
    if (file < 0)
        file = keep_if_mapped(open_under_root(target, mapping->path), mapping);
    /* The paths of a process in a chroot are shown from our own root. */
    if (file < 0)
        file = keep_if_mapped(regular_file_open(NULL, mapping->path), mapping);
    return file < 0 ? open_under_root(target, mapping->path) : file;
}

static int open_mapping(const struct target *target, const struct mapping *mapping)
{
    const struct live_target *live = live_of(target);
    if (!string_starts_with(mapping->path, "/") || is_shunned(live, file_of(mapping)))
        return -1;
    live->trail->in_use = live->trail->last_opened = file_of(mapping);
    int file = find_mapped_file(target, mapping);
    live->trail->in_use = (struct file_id){0};
    return file;
}

/* Debug files are looked for in and under the folder of their module. */
static bool is_beside_shunned_device(const struct live_target *live, const char *path)
{
    if (live->shunned.count == 0)
        return false;
    VECTOR_EACH (mapping, &live->target.mappings)
        if (string_starts_with(mapping->path, "/") && is_shunned(live, file_of(mapping)) &&
            strncmp(path, mapping->path, path_base_name(mapping->path) - mapping->path) == 0)
            return true;
    return false;
}

static int open_file(const struct target *target, const char *path)
{
    const struct live_target *live = live_of(target);
    return live->sealed || is_beside_shunned_device(live, path) ? -1 : open_under_root(target, path);
}

void live_target_init(struct live_target *live, pid_t pid, struct file_trail *trail)
{
    static const struct target_operations operations = {read_memory, open_mapping, open_file};
    *live = (struct live_target){
        .target = {.operations = &operations, .live = true, .pid = pid, .reader_tid = pid},
        .trail = trail,
    };
    live->target.vector_length = vector_length_here();
}

static const char *read_executable(pid_t tid, struct arena *arena)
{
    const char *path = proc_read_link(proc_path(tid, "exe"), arena);
    return string_ends_with(path, " (deleted)")
               ? arena_copy_text(arena, path, strlen(path) - strlen(" (deleted)"))
               : path;
}

bool live_target_refresh(struct live_target *live)
{
    struct target *target = &live->target;
    AUTO_TEXT struct text maps = {0};
    if (!live->sealed)
        proc_read(proc_path(target->reader_tid, "maps"), &maps);
    uint64_t digest = hash_bytes(text_string(&maps), maps.length, 1);
    if (digest == live->maps_digest)
        return false;
    live_target_clear(live);
    live->maps_digest = digest;
    proc_parse_maps(text_string(&maps), &live->arena, target);
    target->executable = read_executable(target->reader_tid, &live->arena);
    return true;
}

void live_target_clear(struct live_target *live)
{
    arena_deinit(&live->arena);
    memset(&live->target.mappings, 0, sizeof live->target.mappings);
    live->target.executable = NULL;
    live->maps_digest = 0;
}

size_t target_stack_size(const struct target *target, uint64_t stack_pointer)
{
    const struct mapping *mapping = target_mapping_at(target, stack_pointer);
    return mapping ? MIN(mapping->end - stack_pointer, STACK_COPY_LIMIT) : STACK_COPY_LIMIT;
}

void target_copy_stack(const struct target *target, struct task *task, unsigned char *buffer)
{
    uint64_t top = task->registers.value[REGISTER_STACK_POINTER];
    size_t size = target_read_some(target, top, buffer, target_stack_size(target, top));
    task->stack = (struct stack_copy){.address = top, .size = size, .bytes = buffer};
}
