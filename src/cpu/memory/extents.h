/* First-fit allocation of addresses. It keeps nothing in the memory that it hands out, so a stray
 * write from a kernel cannot damage it. The owner locks. */
#ifndef WARPSAN_CPU_MEMORY_EXTENTS_H
#define WARPSAN_CPU_MEMORY_EXTENTS_H

#include <stddef.h>
#include <stdint.h>

typedef struct CpuExtent {
    uint64_t start, end;
} CpuExtent;

/* The free ranges, in order. Zero-initialise, then give it the whole range. */
typedef struct CpuExtents {
    CpuExtent *items;
    size_t count, capacity;
} CpuExtents;

/* Returns 0 if there is no room. */
uint64_t cpu_extents_take(CpuExtents *extents, uint64_t size, uint64_t alignment);

/* Returns the free range that the given one is now part of. */
CpuExtent cpu_extents_give(CpuExtents *extents, uint64_t start, uint64_t size);

#endif
