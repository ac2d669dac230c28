#include "cpu/memory/heap.h"

#include "cpu/memory/pages.h"
#include "cpu/memory/pool.h"

#include <stdlib.h>

enum { UNIT = 16, DEFAULT_SIZE = 8 << 20 };

void cpu_heap_init(CpuHeap *heap) {
    *heap = (CpuHeap){.lock = PTHREAD_MUTEX_INITIALIZER, .size = DEFAULT_SIZE};
}

void cpu_heap_destroy(CpuHeap *heap) {
    if (heap->base)
        cpu_pool_give(CPU_POOL_DEVICE, heap->base, heap->size);
    free(heap->free.items);
    free(heap->lengths);
}

static bool open_heap(CpuHeap *heap) {
    if (heap->base)
        return true;
    free(heap->lengths);
    heap->lengths = calloc(heap->size / UNIT + 1, sizeof *heap->lengths);
    if (!heap->lengths || !(heap->base = cpu_pool_take(CPU_POOL_DEVICE, heap->size, UNIT)))
        return false;
    cpu_extents_give(&heap->free, heap->base, heap->size);
    return true;
}

uint64_t cpu_heap_allocate(CpuHeap *heap, uint64_t size, uint64_t alignment) {
    if (size / UNIT >= UINT32_MAX || alignment > UINT32_MAX || (alignment & (alignment - 1)))
        return 0;
    size = round_up(size ? size : 1, UNIT);
    uint64_t address = 0;
    pthread_mutex_lock(&heap->lock);
    if (open_heap(heap))
        address = cpu_extents_take(&heap->free, size, alignment > UNIT ? alignment : UNIT);
    if (address)
        heap->lengths[(address - heap->base) / UNIT] = (uint32_t)(size / UNIT);
    pthread_mutex_unlock(&heap->lock);
    return address;
}

bool cpu_heap_free(CpuHeap *heap, uint64_t address) {
    pthread_mutex_lock(&heap->lock);
    uint64_t offset = address - heap->base;
    bool live =
        heap->base && offset < heap->size && offset % UNIT == 0 && heap->lengths[offset / UNIT];
    if (live) {
        cpu_extents_give(&heap->free, address, (uint64_t)heap->lengths[offset / UNIT] * UNIT);
        heap->lengths[offset / UNIT] = 0;
    }
    pthread_mutex_unlock(&heap->lock);
    return live;
}
