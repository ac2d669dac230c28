/* Contexts, and the birth and death of objects. */
#include "memory/parts/parts.h"
#include "memory/state.h"

#include <stdlib.h>

Heap heap = {.lock = PTHREAD_MUTEX_INITIALIZER};

void heap_freeze(void) {
    thread_lock(&heap.lock);
}

void heap_thaw(void) {
    thread_unlock(&heap.lock);
}

void heap_seed(uint64_t seed) {
    thread_lock(&heap.lock);
    heap.random = seed;
    thread_unlock(&heap.lock);
}

HeapContext *heap_add_context(CUcontext handle, CUdevice device) {
    HeapContext *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->handle = handle;
    context->device = device;
    store_init(&context->store, handle);
    for (unsigned size_class = 0; size_class < HEAP_PAGE_SHIFT; size_class++)
        context->pools[size_class] = (Pool){.first = NO_INDEX, .last = NO_INDEX};

    thread_lock(&heap.lock);
    DriverScope scope = driver_enter(handle);
    context->obstacle = pages_prepare(context);
    driver_leave(scope);
    context->next = heap.contexts;
    heap.contexts = context;
    thread_unlock(&heap.lock);
    return context;
}

const char *heap_obstacle(const HeapContext *context) {
    return context->obstacle;
}

Store *heap_store(HeapContext *context) {
    return &context->store;
}

void heap_create_object(uint64_t address, uint64_t size, StackId stack) {
    *classes_slot(address) =
        (Slot){.state = SLOT_LIVE, .serial = ++heap.serial, .allocated_at = stack};
    parts_forget(address, size);
    classes_set_entry(address, size, false);
    heap.generation++;
}

void heap_destroy_object(uint64_t address) {
    HeapRange range;
    heap_slot_range(address, &range);
    parts_forget(range.base, range.size);
    classes_set_entry(range.base, range.size, true);
    classes_slot(address)->state = SLOT_FREED;
    heap.epoch++;
    if (class_of(address) < HEAP_PAGE_SHIFT)
        dense_release(range.base);
    else if (classes_unit(address)->shared)
        sparse_release(range.base);
    else
        pages_unmap(slot_address(class_of(address), slot_index(address)));
}

static void trim(HeapContext *context) {
    dense_trim(context);
    sparse_trim(context);
}

static void destroy_objects(const HeapContext *context, unsigned size_class, StackId stack) {
    for (uint32_t index = 0; index < heap.classes[size_class].slot_count; index++) {
        uint64_t address = slot_address(size_class, index);
        Slot *slot = classes_slot(address);
        if (slot->state == SLOT_FRESH || slot->state == SLOT_FREED ||
            classes_unit(address)->owner != context)
            continue;
        if (slot->state == SLOT_LIVE)
            slot->freed_at = stack;
        heap_destroy_object(address);
    }
}

void heap_drop_context(HeapContext *context, bool objects_survive, StackId stack) {
    table_destroy(context->table);
    context->table = NULL;
    store_forget(&context->store);
    CUcontext destroyed = context->handle;
    context->handle = NULL;
    heap_forget_frees(destroyed);
    quarantine_drop_context(context);
    foreign_drop_context(context, objects_survive, stack);
    for (unsigned size_class = HEAP_FIRST_CLASS; !objects_survive && size_class <= HEAP_LAST_CLASS;
         size_class++)
        destroy_objects(context, size_class, stack);
    trim(context);
    if (objects_survive)
        return;
    HeapContext **link = &heap.contexts;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
    free(context);
}

static CUresult share_class(const HeapContext *context, unsigned size_class, uint64_t devices) {
    CUresult result = CUDA_SUCCESS;
    for (uint32_t i = 0; i < heap.classes[size_class].unit_count && result == CUDA_SUCCESS; i++)
        if (heap.classes[size_class].units[i].owner == context)
            result = pages_allow(classes_unit_address(size_class, i), devices);
    return result;
}

CUresult heap_share(HeapContext *context, CUdevice device) {
    if (context->obstacle)
        return CUDA_SUCCESS;
    if (device >= MAX_DEVICES)
        return CUDA_ERROR_TOO_MANY_PEERS;
    CUresult result = CUDA_SUCCESS;
    thread_lock(&heap.lock);
    uint64_t devices = context->devices | UINT64_C(1) << device;
    DriverScope scope = driver_enter(context->handle);
    for (unsigned size_class = HEAP_FIRST_CLASS; size_class <= HEAP_LAST_CLASS && !result;
         size_class++)
        result = share_class(context, size_class, devices);
    driver_leave(scope);
    if (result == CUDA_SUCCESS)
        context->devices = devices;
    thread_unlock(&heap.lock);
    return result;
}

static CUresult place(HeapContext *context, uint64_t size, uint64_t *address) {
    if (size <= HEAP_PAGE / 2 && context->sparse_objects < HEAP_SPARSE_OBJECTS)
        return sparse_allocate(context, size, address);
    unsigned size_class = classes_fitting(size);
    while (size_class < HEAP_PAGE_SHIFT && !heap.directory[size_class])
        size_class++;
    if (size_class < HEAP_PAGE_SHIFT)
        return dense_allocate(context, size_class, address);
    *address = classes_take_large(size);
    if (!*address)
        return CUDA_ERROR_OUT_OF_MEMORY;
    return pages_create_at(context, *address, round_up(size, HEAP_PAGE));
}

CUresult heap_allocate(HeapContext *context, uint64_t size, StackId stack, CUdeviceptr *address) {
    if (context->obstacle || size == 0)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (size >= UINT64_C(1) << HEAP_LAST_CLASS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    heap_collect();
    thread_lock(&heap.lock);
    uint64_t placed = 0;
    CUresult result = place(context, size, &placed);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        for (HeapContext *each = heap.contexts; each; each = each->next)
            if (each->device == context->device)
                trim(each);
        result = place(context, size, &placed);
    }
    if (result == CUDA_SUCCESS) {
        heap_create_object(placed, size, stack);
        *address = placed;
    }
    thread_unlock(&heap.lock);
    return result;
}
