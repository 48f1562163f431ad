/* A hash map from byte strings to pointers, over libiberty's hash table.
 *
 * A map lives in an arena and ends with it; keys are copied there. A struct used as a key must have no
 * padding, or be zeroed first.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

struct map;

struct map *map_create(struct arena *arena);
/* The value, or NULL. */
void *map_find(const struct map *map, const void *key, size_t size);
/* Where the key's value is kept, for as long as the map lives. It holds NULL for a new key. */
void **map_slot(struct map *map, const void *key, size_t size);
/* Numbers the keys from 0 in the order in which they come, for a map that is used for nothing else. */
size_t map_number(struct map *map, const void *key, size_t size);
/* The map's own zero-terminated copy of the key: equal keys give equal pointers. */
const char *map_intern(struct map *map, const void *key, size_t size);
/* A new map of the entries whose values are wanted. NULL never is. */
struct map *map_copy_wanted(const struct map *map, struct arena *arena, bool (*is_wanted)(const void *value));

/* Pass an earlier result as the seed to hash several pieces. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);
