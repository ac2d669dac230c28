/* A hash map from byte strings to pointers, in an arena. Zero-initialise to get an empty one. */
#ifndef WARPSAN_BASE_MAP_H
#define WARPSAN_BASE_MAP_H

#include "base/arena.h"

#include <stdint.h>

typedef struct MapEntry MapEntry;

typedef struct Map {
    MapEntry *entries;
    size_t count, capacity;
} Map;

/* NULL when the key is absent. */
void *map_get(const Map *map, const void *key, size_t length);

/* Where the key's value is kept, NULL in it for a new key. The key is copied. The place is valid
 * until the next call. Use only inside arena_try. */
void **map_slot(Arena *arena, Map *map, const void *key, size_t length);

/* The same two for a map whose keys are addresses, and not the bytes there. */
static inline void *map_get_for(const Map *map, const void *thing) {
    return map_get(map, &thing, sizeof thing);
}

static inline void **map_slot_for(Arena *arena, Map *map, const void *thing) {
    return map_slot(arena, map, &thing, sizeof thing);
}

/* For a map of numbers: the key's, which is `fresh` if it had none. Use only inside arena_try. */
uint32_t map_number(Arena *arena, Map *map, const void *key, size_t length, uint32_t fresh);

#endif
