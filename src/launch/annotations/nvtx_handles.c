#include "launch/annotations/nvtx_handles.h"

#include "launch/index.h"
#include "memory/thread.h"

#include <stdlib.h>

typedef struct Region Region;

typedef struct Heap {
    NvtxHeapRecord record;
    Region *regions;
} Heap;

struct Region {
    uint64_t address;
    void *handle;
    Heap *heap;
    Region *earlier;      /* at the same address */
    Region *next, **from; /* in its heap */
};

/* The tables' lock guards these. */
static Index heaps, regions, region_handles, tables;
static Heap whole_process;
static uintptr_t heap_count;

/* Our own handles and pools are odd, which a pointer to a tool's or a pool's record is not. */
static void *own_handle(uintptr_t number) {
    return (void *)(2 * number + 1);
}

static Heap *heap_of(void *handle) {
    return (handle ? index_get(&heaps, (uintptr_t)handle) : NULL) ?: &whole_process;
}

void *nvtx_add_heap(void *handle, NvtxHeapRecord *record) {
    Heap *heap = calloc(1, sizeof *heap);
    thread_lock_tables();
    void *own = own_handle(++heap_count);
    handle = handle ?: own;
    if (heap && index_put(&heaps, (uintptr_t)handle, heap)) {
        record->pool = record->size ? own : NULL;
        heap->record = *record;
    } else {
        free(heap);
    }
    thread_unlock_tables();
    return handle;
}

NvtxHeapRecord nvtx_find_heap(void *handle) {
    thread_lock_tables();
    NvtxHeapRecord record = heap_of(handle)->record;
    thread_unlock_tables();
    return record;
}

static void remove_region(Region *region) {
    Region *later = index_get(&regions, region->address);
    if (later == region && region->earlier)
        index_put(&regions, region->address, region->earlier);
    else if (later == region)
        index_remove(&regions, region->address, region);
    for (; later; later = later->earlier)
        if (later->earlier == region)
            later->earlier = region->earlier;
    if (region->handle)
        index_remove(&region_handles, (uintptr_t)region->handle, region);
    *region->from = region->next;
    if (region->next)
        region->next->from = region->from;
    free(region);
}

static void remove_regions(Heap *heap) {
    for (Region *region = heap->regions, *next; region; region = next) {
        next = region->next;
        remove_region(region);
    }
}

void nvtx_remove_regions(void *heap) {
    thread_lock_tables();
    remove_regions(heap_of(heap));
    thread_unlock_tables();
}

void nvtx_remove_heap(void *handle) {
    thread_lock_tables();
    Heap *heap = heap_of(handle);
    if (heap != &whole_process) {
        remove_regions(heap);
        index_remove(&heaps, (uintptr_t)handle, heap);
        free(heap);
    }
    thread_unlock_tables();
}

void nvtx_add_region(void *heap_handle, uint64_t address, void *handle) {
    Region *region = address ? malloc(sizeof *region) : NULL;
    if (!region)
        return;
    thread_lock_tables();
    Heap *heap = heap_of(heap_handle);
    *region = (Region){address,       handle,        heap, index_get(&regions, address),
                       heap->regions, &heap->regions};
    if (region->next)
        region->next->from = &region->next;
    heap->regions = region;
    if (!index_put(&regions, address, region) ||
        (handle && !index_put(&region_handles, (uintptr_t)handle, region)))
        remove_region(region);
    thread_unlock_tables();
}

static bool find_region(uint64_t address, NvtxHeapRecord *heap, bool removes) {
    thread_lock_tables();
    Region *region = address ? index_get(&regions, address) : NULL;
    bool found = region;
    if (found)
        *heap = region->heap->record;
    if (found && removes)
        remove_region(region);
    thread_unlock_tables();
    return found;
}

bool nvtx_find_region(uint64_t address, NvtxHeapRecord *heap) {
    return find_region(address, heap, false);
}

bool nvtx_take_region(uint64_t address, NvtxHeapRecord *heap) {
    return find_region(address, heap, true);
}

/* Our own handle is the address, which still tells of a second free. */
uint64_t nvtx_region_address(void *handle) {
    thread_lock_tables();
    const Region *region = handle ? index_get(&region_handles, (uintptr_t)handle) : NULL;
    uint64_t address = region ? region->address : (uintptr_t)handle;
    thread_unlock_tables();
    return address;
}

void *nvtx_add_permissions(void *handle, PermissionsId id) {
    handle = handle ?: own_handle(id);
    thread_lock_tables();
    index_put(&tables, (uintptr_t)handle, (void *)id);
    thread_unlock_tables();
    return handle;
}

PermissionsId nvtx_find_permissions(void *handle) {
    if (!handle)
        return PERMISSIONS_OF_PROCESS;
    thread_lock_tables();
    PermissionsId id = (uintptr_t)index_get(&tables, (uintptr_t)handle);
    thread_unlock_tables();
    return id;
}

void nvtx_remove_permissions(void *handle) {
    thread_lock_tables();
    if (handle)
        index_remove(&tables, (uintptr_t)handle, index_get(&tables, (uintptr_t)handle));
    thread_unlock_tables();
}
