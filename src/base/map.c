#include "base/map.h"

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

struct MapEntry {
    const void *key; /* NULL in a free entry */
    size_t length;
    uint64_t hash;
    void *value;
};

static MapEntry *probe(const Map *map, const void *key, size_t length, uint64_t hash) {
    for (size_t i = hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key ||
            (entry->hash == hash && entry->length == length && !memcmp(entry->key, key, length)))
            return entry;
    }
}

static void grow(Arena *arena, Map *map) {
    Map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    larger.entries = ARENA_ARRAY(arena, MapEntry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        const MapEntry *entry = &map->entries[i];
        if (entry->key)
            *probe(&larger, entry->key, entry->length, entry->hash) = *entry;
    }
    *map = larger;
}

void *map_get(const Map *map, const void *key, size_t length) {
    return map->count ? probe(map, key, length, XXH3_64bits(key, length))->value : NULL;
}

void **map_slot(Arena *arena, Map *map, const void *key, size_t length) {
    if (2 * map->count >= map->capacity)
        grow(arena, map);
    uint64_t hash = XXH3_64bits(key, length);
    MapEntry *entry = probe(map, key, length, hash);
    if (!entry->key) {
        *entry = (MapEntry){arena_copy(arena, key, length, 1), length, hash, NULL};
        map->count++;
    }
    return &entry->value;
}

uint32_t map_number(Arena *arena, Map *map, const void *key, size_t length, uint32_t fresh) {
    void **slot = map_slot(arena, map, key, length);
    if (!*slot)
        *slot = arena_copy(arena, &fresh, 1, sizeof fresh);
    return *(const uint32_t *)*slot;
}
