#include "base/vec.h"

#include <string.h>

void *vec_make_room(Arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    size_t wanted = count ? 2 * (size_t)count : 4;
    /* A count that no longer fits is treated as memory running out. */
    void *larger = arena_alloc(arena, wanted > UINT32_MAX ? SIZE_MAX : wanted, size);
    if (count)
        memcpy(larger, items, count * size);
    *capacity = (uint32_t)wanted;
    return larger;
}
