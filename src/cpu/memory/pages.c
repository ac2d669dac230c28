#include "cpu/memory/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A leaf is never freed, so a kernel may look at one while the table changes. */
uint8_t *cpu_page_leaves[CPU_LEAF_COUNT];

static uint8_t *leaf_for(uint64_t page) {
    uint8_t **place = &cpu_page_leaves[page / CPU_LEAF_PAGES];
    uint8_t *leaf = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    if (leaf)
        return leaf;
    uint8_t *fresh = calloc(CPU_LEAF_PAGES, 1);
    if (__atomic_compare_exchange_n(place, &leaf, fresh, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return fresh;
    free(fresh);
    return leaf;
}

bool cpu_pages_set(uint64_t address, uint64_t size, unsigned access) {
    uint64_t end = (address + size + CPU_PAGE_BYTES - 1) >> CPU_PAGE_SHIFT;
    if (end > (uint64_t)CPU_LEAF_COUNT * CPU_LEAF_PAGES)
        return false;
    for (uint64_t page = address >> CPU_PAGE_SHIFT; page < end; page++) {
        uint8_t *leaf = leaf_for(page);
        if (!leaf)
            return false;
        leaf[page % CPU_LEAF_PAGES] = (uint8_t)access;
    }
    return true;
}

bool cpu_pages_allow(uint64_t address, uint64_t size, unsigned access) {
    if (address + size < address)
        return false;
    for (uint64_t at = address; at < address + size; at = (at | (CPU_PAGE_BYTES - 1)) + 1)
        if ((cpu_page_access(at) & access) != access)
            return false;
    return true;
}

uint64_t cpu_pages_reserve(uint64_t wanted, uint64_t size, uint64_t alignment) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (wanted && wanted % alignment == 0) {
        void *at = mmap((void *)wanted, size, PROT_NONE, flags, -1, 0);
        if (at == (void *)wanted)
            return wanted;
        if (at != MAP_FAILED)
            munmap(at, size);
    }
    if (size + alignment < size)
        return 0;
    char *loose = mmap(NULL, size + alignment, PROT_NONE, flags, -1, 0);
    if (loose == MAP_FAILED)
        return 0;
    uint64_t start = round_up((uint64_t)loose, alignment), before = start - (uint64_t)loose;
    if (before)
        munmap(loose, before);
    munmap(loose + before + size, alignment - before);
    return start;
}
