#include "cpu/memory/extents.h"

#include "cpu/memory/pages.h"

#include <stdlib.h>
#include <string.h>

/* When the list cannot grow the range is lost, which wastes only addresses. */
static void insert(CpuExtents *extents, size_t index, CpuExtent extent) {
    if (extents->count == extents->capacity) {
        size_t capacity = 2 * extents->capacity + 16;
        CpuExtent *items = realloc(extents->items, capacity * sizeof *items);
        if (!items)
            return;
        extents->items = items;
        extents->capacity = capacity;
    }
    CpuExtent *at = &extents->items[index];
    memmove(at + 1, at, (extents->count++ - index) * sizeof *at);
    *at = extent;
}

static void erase(CpuExtents *extents, size_t index) {
    CpuExtent *at = &extents->items[index];
    memmove(at, at + 1, (--extents->count - index) * sizeof *at);
}

uint64_t cpu_extents_take(CpuExtents *extents, uint64_t size, uint64_t alignment) {
    for (size_t i = 0; i < extents->count; i++) {
        CpuExtent found = extents->items[i];
        uint64_t start = round_up(found.start, alignment);
        if (start > found.end || size > found.end - start)
            continue;
        if (start + size < found.end)
            extents->items[i].start = start + size;
        else
            erase(extents, i);
        if (found.start < start)
            insert(extents, i, (CpuExtent){found.start, start});
        return start;
    }
    return 0;
}

CpuExtent cpu_extents_give(CpuExtents *extents, uint64_t start, uint64_t size) {
    size_t low = 0, high = extents->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (extents->items[middle].start < start)
            low = middle + 1;
        else
            high = middle;
    }
    CpuExtent merged = {start, start + size};
    if (low < extents->count && extents->items[low].start == merged.end) {
        merged.end = extents->items[low].end;
        erase(extents, low);
    }
    if (low > 0 && extents->items[low - 1].end == start) {
        extents->items[low - 1].end = merged.end;
        return extents->items[low - 1];
    }
    insert(extents, low, merged);
    return merged;
}
