#include "base/map.h"

#include <libiberty/hashtab.h>
#include <string.h>

struct map {
    struct arena *arena;
    htab_t table;
};

struct entry {
    const void *key;
    void *value;
    uint32_t size;
    hashval_t hash;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 29);
}

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    const char *next = bytes;
    uint64_t hash = mix(seed, size), word = 0;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (unsigned char)*next++;
    return mix(mix(hash, word), 0);
}

static hashval_t entry_hash(const void *entry)
{
    return ((const struct entry *)entry)->hash;
}

static int entries_equal(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->hash != b->hash || a->size != b->size)
        return 0;
    /* Most keys are addresses, and with a constant size there is no call. */
    if (a->size == sizeof(uint64_t))
        return memcmp(a->key, b->key, sizeof(uint64_t)) == 0;
    return a->size == 0 || memcmp(a->key, b->key, a->size) == 0;
}

static void *allocate_table(void *arena, size_t count, size_t size)
{
    return arena_allocate(arena, count * size);
}

struct map *map_create(struct arena *arena)
{
    struct map *map = ARENA_NEW(arena, struct map, 1);
    map->arena = arena;
    map->table = htab_create_alloc_ex(13, entry_hash, entries_equal, NULL, arena, allocate_table, NULL);
    return map;
}

static struct entry probe_for(const void *key, size_t size)
{
    return (struct entry){.key = key, .size = size, .hash = hash_bytes(key, size, 0)};
}

void *map_find(const struct map *map, const void *key, size_t size)
{
    struct entry probe = probe_for(key, size);
    const struct entry *entry = htab_find_with_hash(map->table, &probe, probe.hash);
    return entry ? entry->value : NULL;
}

static struct entry *find_or_add(struct map *map, const void *key, size_t size)
{
    struct entry probe = probe_for(key, size);
    void **slot = htab_find_slot_with_hash(map->table, &probe, probe.hash, INSERT);
    if (!*slot) {
        probe.key = arena_copy_text(map->arena, key, size);
        *slot = arena_copy(map->arena, &probe, sizeof probe);
    }
    return *slot;
}

void **map_slot(struct map *map, const void *key, size_t size)
{
    return &find_or_add(map, key, size)->value;
}

size_t map_number(struct map *map, const void *key, size_t size)
{
    struct entry *entry = find_or_add(map, key, size);
    if (!entry->value)
        entry->value = (void *)htab_elements(map->table);
    return (size_t)entry->value - 1;
}

const char *map_intern(struct map *map, const void *key, size_t size)
{
    return find_or_add(map, key, size)->key;
}

struct copier {
    struct map *copy;
    bool (*is_wanted)(const void *value);
};

static int copy_entry(void **slot, void *context)
{
    const struct entry *entry = *slot;
    const struct copier *copier = context;
    if (entry->value && copier->is_wanted(entry->value))
        *map_slot(copier->copy, entry->key, entry->size) = entry->value;
    return 1;
}

struct map *map_copy_wanted(const struct map *map, struct arena *arena, bool (*is_wanted)(const void *value))
{
    struct copier copier = {map_create(arena), is_wanted};
    htab_traverse_noresize(map->table, copy_entry, &copier);
    return copier.copy;
}
