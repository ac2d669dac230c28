/* The device's page table. A device address is the host address of the same byte, so the table
 * only says what a kernel may do there. Lookups take no lock. */
#ifndef WARPSAN_CPU_MEMORY_PAGES_H
#define WARPSAN_CPU_MEMORY_PAGES_H

#include "base/number.h"

#include <stdbool.h>
#include <stdint.h>

enum { CPU_READ = 1, CPU_WRITE = 2, CPU_READ_WRITE = CPU_READ | CPU_WRITE };

enum {
    CPU_PAGE_SHIFT = 12,
    CPU_PAGE_BYTES = 1 << CPU_PAGE_SHIFT,
    CPU_LEAF_SHIFT = 30,
    CPU_LEAF_PAGES = 1 << (CPU_LEAF_SHIFT - CPU_PAGE_SHIFT),
    CPU_LEAF_COUNT = 1 << (47 - CPU_LEAF_SHIFT),
    CPU_GRANULE_BYTES = 2 << 20, /* what a GPU maps at a time */
};

extern uint8_t *cpu_page_leaves[CPU_LEAF_COUNT];

static inline unsigned cpu_page_access(uint64_t address) {
    if (address >> CPU_LEAF_SHIFT >= CPU_LEAF_COUNT)
        return 0;
    const uint8_t *leaf = cpu_page_leaves[address >> CPU_LEAF_SHIFT];
    return leaf ? leaf[(address >> CPU_PAGE_SHIFT) % CPU_LEAF_PAGES] : 0;
}

/* These cover every page that the range touches. Setting fails only when memory runs out. */
bool cpu_pages_set(uint64_t address, uint64_t size, unsigned access);
bool cpu_pages_allow(uint64_t address, uint64_t size, unsigned access);

/* Inaccessible addresses, at `wanted` if that is free. Returns 0 on failure. */
uint64_t cpu_pages_reserve(uint64_t wanted, uint64_t size, uint64_t alignment);

#endif
