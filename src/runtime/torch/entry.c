#include "runtime/torch/entry.h"

#include <sys/param.h>

enum {
    NAME_LIMIT = 256,
    SIZES_LIMIT = 1 << 16,
    CALLER_DEPTH_LIMIT = 128,
};

/* The names that PyTorch's dumps give to the values of c10::ScalarType. */
static const char *const data_types[] = {
    "Byte",
    "Char",
    "Short",
    "Int",
    "Long",
    "Half",
    "Float",
    "Double",
    "ComplexHalf",
    "ComplexFloat",
    "ComplexDouble",
    "Bool",
    "QInt8",
    "QUInt8",
    "QInt32",
    "BFloat16",
    [23] = "Float8_e5m2",
    "Float8_e4m3fn",
    "Float8_e5m2fnuz",
    "Float8_e4m3fnuz",
    "UInt16",
    "UInt32",
    "UInt64",
};

/* torch::CapturedTraceback::PyFrame */
struct captured_frame {
    uint64_t code;
    int32_t offset, padding;
};

uint64_t word_at(const unsigned char *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

struct entry_reader entry_reader_make(struct process_view *view, const struct python_scene *scene,
                                      const struct torch_layout *layout)
{
    return (struct entry_reader){view,
                                 scene,
                                 layout,
                                 {view->target, .arena = view->scratch, .pages = map_create(view->scratch)},
                                 map_create(view->scratch)};
}

/* A zero follows the copy. NULL if it is unreadable. */
static void *copy_array(const struct entry_reader *reader, uint64_t address, size_t size)
{
    char *copy = arena_allocate(reader->view->scratch, size + 1);
    return python_read(&reader->memory, address, copy, size) == size ? copy : NULL;
}

/* A std::string begins with a pointer and a length. */
static const char *read_string(const struct entry_reader *reader, const unsigned char *bytes, size_t offset)
{
    uint64_t length = word_at(bytes, offset + sizeof length);
    const char *string = length <= NAME_LIMIT ? copy_array(reader, word_at(bytes, offset), length) : NULL;
    return string && strlen(string) == length ? string : NULL;
}

struct number_array {
    const int64_t *items;
    size_t count;
};

/* A c10::SmallVector begins with a pointer and a 32-bit count. */
static struct number_array read_numbers(const struct entry_reader *reader, const unsigned char *bytes,
                                        size_t offset)
{
    uint32_t count;
    memcpy(&count, bytes + offset + sizeof(uint64_t), sizeof count);
    const int64_t *items =
        count <= SIZES_LIMIT ? copy_array(reader, word_at(bytes, offset), count * sizeof *items) : NULL;
    return (struct number_array){items, items ? count : 0};
}

/* The sizes of all tensors lie in one array. This takes those of some off its front. */
static void take_tensors(struct number_array dimensions, struct number_array *sizes, struct tensor_list *list)
{
    for (size_t i = 0; sizes->items && i < dimensions.count && (uint64_t)dimensions.items[i] <= sizes->count;
         i++) {
        tensor_list_add(list, sizes->items, dimensions.items[i]);
        sizes->items += dimensions.items[i];
        sizes->count -= dimensions.items[i];
    }
}

static const char *read_data_type(const struct entry_reader *reader, const unsigned char *bytes)
{
    const uint8_t *type = copy_array(reader, word_at(bytes, reader->layout->entry_input_types), 1);
    return type && *type < ARRAY_LENGTH(data_types) ? data_types[*type] : NULL;
}

static const struct stack *name_frames(const struct entry_reader *reader,
                                       const struct captured_frame *captured, size_t count)
{
    const struct python_reader *python = &reader->scene->reader;
    struct snapshot *snapshot = reader->view->snapshot;
    frame_vector frames = {0};
    for (size_t i = 0; i < count; i++) {
        const struct python_code *code = python_code_at(python, captured[i].code);
        if (!code)
            break;
        VECTOR_PUSH(reader->view->scratch, &frames, scene_frame(reader->scene, code, captured[i].offset));
    }
    return frames.count ? snapshot_stack(snapshot, frames.items, frames.count, count < CALLER_DEPTH_LIMIT)
                        : NULL;
}

static const struct stack *read_caller(const struct entry_reader *reader, uint64_t traceback)
{
    const uint64_t *ends = copy_array(reader, traceback + reader->layout->traceback_frames, 2 * sizeof *ends);
    size_t count = ends ? MIN((ends[1] - ends[0]) / sizeof(struct captured_frame), CALLER_DEPTH_LIMIT) : 0;
    struct captured_frame *captured = count ? copy_array(reader, ends[0], count * sizeof *captured) : NULL;
    if (!captured || !reader->scene)
        return NULL;
    for (size_t i = 0; i < count; i++)
        captured[i].padding = 0;
    const struct stack **known =
        (const struct stack **)map_slot(reader->callers, captured, count * sizeof *captured);
    return *known ? *known : (*known = name_frames(reader, captured, count));
}

static bool read_names(const struct entry_reader *reader, const unsigned char *bytes,
                       struct recorder_entry *entry)
{
    const struct torch_layout *layout = reader->layout;
    *entry = (struct recorder_entry){
        .group_name = read_string(reader, bytes, layout->entry_group_name),
        .group_description = read_string(reader, bytes, layout->entry_group_description),
        .name = read_string(reader, bytes, layout->entry_name),
        .number = (int64_t)word_at(bytes, layout->entry_number),
        .is_message = bytes[layout->entry_is_message] != 0,
        .retired = bytes[layout->entry_retired] != 0,
    };
    return entry->group_name && entry->group_description && string_matches_glob(entry->name, "?*:?*") &&
           bytes[layout->entry_is_message] <= 1 && bytes[layout->entry_retired] <= 1;
}

bool entry_is_plausible(const struct entry_reader *reader, const unsigned char *bytes)
{
    struct recorder_entry entry;
    return read_names(reader, bytes, &entry);
}

bool entry_read(const struct entry_reader *reader, const unsigned char *bytes, struct recorder_entry *entry)
{
    const struct torch_layout *layout = reader->layout;
    if (!read_names(reader, bytes, entry))
        return false;
    struct number_array sizes = read_numbers(reader, bytes, layout->entry_sizes);
    take_tensors(read_numbers(reader, bytes, layout->entry_input_dimensions), &sizes, &entry->inputs);
    take_tensors(read_numbers(reader, bytes, layout->entry_output_dimensions), &sizes, &entry->outputs);
    entry->data_type = entry->inputs.count ? read_data_type(reader, bytes) : NULL;
    entry->caller = read_caller(reader, word_at(bytes, layout->entry_traceback));
    return true;
}
