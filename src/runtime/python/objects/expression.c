#include "runtime/python/objects/expression.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    WORD = sizeof(uint64_t),
    LOCAL_FIELDS = 3, /* of a threading.local, among which are its constructor's arguments */
    PART_LIMIT = 64,
    TEXT_LIMIT = 1024,
};

/* A threading.local keeps its attributes by thread. It also keeps the keywords that it was made with, which
 * in a dataclass are every thread's first values. */
static uint64_t attribute_or_keyword(const struct python_reader *reader, uint64_t object, const char *name)
{
    uint64_t value = python_attribute(reader, object, name);
    for (uint64_t i = 0; !value && i < LOCAL_FIELDS && python_is_instance(reader, object, "_thread._local");
         i++) {
        uint64_t field = python_word(reader, object + reader->layout->object.size + i * WORD);
        value = python_items_find(reader, python_dict_items(reader, field, PART_LIMIT), name);
    }
    return value;
}

uint64_t attributes_follow(const struct python_reader *reader, uint64_t object, const char *path)
{
    for (char *rest = arena_copy_string(reader->arena, path); object && rest;)
        object = attribute_or_keyword(reader, object, strsep(&rest, "."));
    return object;
}

uint64_t variable_find(const struct python_reader *reader, const struct python_frame *frame, const char *path)
{
    char *rest = arena_copy_string(reader->arena, path);
    const char *name = strsep(&rest, ".");
    uint64_t object = python_frame_local(reader, frame, name);
    if (!object)
        object = python_items_find(reader, python_namespace(reader, frame->globals), name);
    return rest ? attributes_follow(reader, object, rest) : object;
}

/* A path caches its text once it has been used. Before that it has its parts, by one name or another. */
static const char *pathlib_text(const struct python_reader *reader, uint64_t path)
{
    const char *cached = python_string(reader, python_attribute(reader, path, "_str"));
    if (cached)
        return cached;
    object_vector parts = {0};
    python_sequence(reader, python_attribute(reader, path, "_parts"), PART_LIMIT, &parts);
    python_sequence(reader, python_attribute(reader, path, "_raw_paths"), PART_LIMIT, &parts);
    const char *text = "";
    VECTOR_EACH (part, &parts)
        text = path_text_join(reader->arena, text, python_string(reader, *part));
    return text && !*text ? "." : text;
}

const char *path_text_join(struct arena *arena, const char *folder, const char *name)
{
    if (!folder || !name)
        return NULL;
    if (!*folder || *name == '/')
        return name;
    return arena_format(arena, "%s%s%s", folder, string_ends_with(folder, "/") ? "" : "/", name);
}

const char *object_text(const struct python_reader *reader, uint64_t object)
{
    uint64_t flags = python_type_of(reader, object)->flags;
    if (flags & TYPE_INT)
        return arena_format(reader->arena, "%" PRId64, python_signed(reader, object));
    if (flags & TYPE_BYTES) {
        struct python_bytes bytes = python_bytes(reader, object);
        size_t size = bytes.size < TEXT_LIMIT ? bytes.size : TEXT_LIMIT;
        return size ? arena_copy_text(reader->arena, (const char *)bytes.bytes, size) : "";
    }
    return python_is_instance(reader, object, "PurePath") ? pathlib_text(reader, object)
                                                          : python_string(reader, object);
}

const char *template_fill(const struct python_reader *reader, const struct python_frame *frame,
                          const char *template)
{
    AUTO_TEXT struct text text = {0};
    for (char *rest = arena_copy_string(reader->arena, template); rest;) {
        text_append(&text, strsep(&rest, "{"));
        const char *value = rest ? object_text(reader, variable_find(reader, frame, strsep(&rest, "}"))) : "";
        if (!value)
            return NULL;
        text_append(&text, value);
    }
    return arena_copy_string(reader->arena, text_string(&text));
}
