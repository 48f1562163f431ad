#include "diagnose/files.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "import/collectives/collectives.h"
#include "import/import.h"
#include "snapshot/format.h"

enum {
    BLOCK_SIZE = 64 << 10,
    FOLDER_DEPTH_LIMIT = 4,
};

struct input {
    const char *name;
    int descriptor;
    size_t total;
    size_t size; /* of the current block; 0 at the end */
    char *block; /* of BLOCK_SIZE */
};

static struct error *too_large(const char *name)
{
    return error_advise(error_create("%s is larger than the limit of 1 GiB for a dump or snapshot", name),
                        "Cut it down to the part with the stacks, for example with tail -c 500M.");
}

static struct error *read_block(struct input *input)
{
    for (input->size = 0; input->size < BLOCK_SIZE;) {
        ssize_t size = read(input->descriptor, input->block + input->size, BLOCK_SIZE - input->size);
        if (size < 0)
            return error_create("cannot read %s: %s", input->name, strerror(errno));
        if (size == 0)
            break;
        input->size += size;
    }
    input->total += input->size;
    return input->total > INPUT_SIZE_LIMIT ? too_large(input->name) : NULL;
}

static bool starts_with(const struct input *input, size_t offset, const char *magic)
{
    return input->size >= offset + strlen(magic) && memcmp(input->block + offset, magic, strlen(magic)) == 0;
}

static struct error *read_snapshot(struct input *input, size_t skipped, struct snapshot *snapshot)
{
    struct snapshot_reader *reader = snapshot_reader_create(snapshot, input->name);
    struct error *error = NULL;
    for (; !error && input->size; skipped = 0) {
        error = snapshot_reader_feed(reader, input->block + skipped, input->size - skipped);
        error = error ? error : read_block(input);
    }
    snapshot_reader_destroy(reader);
    return error;
}

static struct error *add_snapshot(struct input *input, size_t skipped, struct snapshot *into)
{
    struct error *error = read_snapshot(input, skipped, into);
    if (!error && into->processes.count == 0 && !into->is_batch)
        return error_advise(
            error_create("%s is a snapshot, but it ends before its first process", input->name),
            "Copy it again, or save a new one.");
    return error;
}

static struct error *read_dump(struct input *input, const struct knowledge *knowledge,
                               struct snapshot *snapshot)
{
    struct importer *importer = importer_create(snapshot, input->name, knowledge);
    struct error *error = NULL;
    while (!error && input->size) {
        error = importer_feed(importer, input->block, input->size);
        error = error ? error : read_block(input);
    }
    error = error ? error : importer_finish(importer);
    importer_destroy(importer);
    return error;
}

static struct error *read_collectives(struct input *input, struct snapshot *snapshot)
{
    AUTO_TEXT struct text whole = {0};
    struct error *error = NULL;
    while (!error && input->size) {
        text_append_bytes(&whole, input->block, input->size);
        error = read_block(input);
    }
    return error ? error : collectives_import(snapshot, input->name, span_of_text(&whole));
}

static struct error *refuse_compressed(const struct input *input)
{
    static const struct {
        const char *magic, *tool;
    } kinds[] = {{"\x1f\x8b", "gzip"},
                 {"\x28\xb5\x2f\xfd", "zstd"},
                 {"\xfd"
                  "7zXZ",
                  "xz"},
                 {"\x04\x22\x4d\x18", "lz4"}};
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        if (starts_with(input, 0, kinds[i].magic))
            return error_advise(error_create("%s is compressed", input->name), "Unpack it first with %s -d.",
                                kinds[i].tool);
    }
    return NULL;
}

static struct error *read_stream(struct input *input, const char *path, const struct capture_options *options,
                                 struct batch *batch)
{
    struct snapshot *snapshot;
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct stat status;
    struct error *error = read_block(input);
    if (error || (error = refuse_compressed(input)))
        return error;
    size_t skipped = starts_with(input, 0, byte_order_mark) ? strlen(byte_order_mark) : 0;
    if ((error = batch_destination(batch, input->block + skipped, input->size - skipped, &snapshot)))
        return error;
    bool regular = fstat(input->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    if (starts_with(input, 0, ELFMAG) && (!regular || input->descriptor == STDIN_FILENO))
        return error_advise(error_create("a core file cannot be read from %s", input->name),
                            "Save it to a file and name that file.");
    if (starts_with(input, 0, ELFMAG))
        return capture_core(path, options, snapshot);
    if (regular && status.st_size > INPUT_SIZE_LIMIT)
        return too_large(input->name);
    if (starts_with(input, skipped, SNAPSHOT_MAGIC " "))
        return add_snapshot(input, skipped, snapshot);
    if (collectives_recognise((struct span){input->block, input->block + input->size}))
        return read_collectives(input, snapshot);
    return read_dump(input, options->knowledge, snapshot);
}

static struct error *read_file(const char *path, const struct capture_options *options, struct batch *batch)
{
    bool standard = string_equals(path, "-");
    AUTO_CLOSE int file = standard ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (!standard && file < 0) {
        struct error *error = error_create("cannot open %s: %s", path, strerror(errno));
        if (errno == ENOENT)
            return error_advise(error,
                                "Give a pid, a snapshot, a core file, a text dump, or a folder of those.");
        return error_advise(error,
                            "Check its permissions: snapshots are readable only by the user who saved them.");
    }
    /* Clearing the block would cost more than reading a small file into it. */
    char block[BLOCK_SIZE];
    struct input input = {standard ? "standard input" : path, standard ? STDIN_FILENO : file, .block = block};
    return read_stream(&input, path, options, batch);
}

void files_note_failure(struct snapshot *snapshot, struct error *error)
{
    snapshot_warn(snapshot, "%s", error->message);
    snapshot->incomplete = true;
    error_destroy(error);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct error *read_folder(const char *path, int depth, const struct capture_options *options,
                                 struct batch *batch)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return error_create("cannot list %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_TEXT struct text inner = {0};
        struct stat status;
        struct error *error = NULL;
        text_append_format(&inner, "%s%s%s", path, string_ends_with(path, "/") ? "" : "/", entry->d_name);
        if (entry->d_type == DT_REG || stat(inner.bytes, &status) != 0 || S_ISREG(status.st_mode))
            error = read_file(inner.bytes, options, batch);
        else if (S_ISDIR(status.st_mode) && depth < FOLDER_DEPTH_LIMIT)
            error = read_folder(inner.bytes, depth + 1, options, batch);
        if (error)
            files_note_failure(batch->job, error);
    }
    return NULL;
}

struct error *files_add(const char *path, const struct capture_options *options, struct batch *batch)
{
    const struct snapshot *snapshot = batch->job;
    struct stat status;
    if (string_equals(path, "-") || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return read_file(path, options, batch);
    struct error *error = read_folder(path, 0, options, batch);
    if (error || snapshot->processes.count > 0)
        return error;
    error = error_create("%s holds no snapshot, core file or dump that can be read", path);
    return snapshot->warnings.count ? error_advise(error, "For example: %s", snapshot->warnings.items[0])
                                    : error;
}

struct error *files_read(const char *path, const struct capture_options *options, struct snapshot *snapshot)
{
    return files_add(path, options, &(struct batch){snapshot});
}
