/* The heap behind a kernel's malloc and free. It locks itself. */
#ifndef WARPSAN_CPU_MEMORY_HEAP_H
#define WARPSAN_CPU_MEMORY_HEAP_H

#include "cpu/memory/extents.h"

#include <pthread.h>
#include <stdbool.h>

typedef struct CpuHeap {
    pthread_mutex_t lock;
    uint64_t size; /* may be changed while `base` is 0 */
    uint64_t base; /* set by the first allocation */
    CpuExtents free;
    uint32_t *lengths; /* in units, for each unit at which a block starts; otherwise 0 */
} CpuHeap;

void cpu_heap_init(CpuHeap *heap);
void cpu_heap_destroy(CpuHeap *heap);

/* Returns 0 when the heap is full. */
uint64_t cpu_heap_allocate(CpuHeap *heap, uint64_t size, uint64_t alignment);

/* Returns false if no live block starts there. */
bool cpu_heap_free(CpuHeap *heap, uint64_t address);

#endif
