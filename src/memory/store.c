#include "memory/store.h"

#include "base/number.h"
#include "memory/thread.h"

#include <stdatomic.h>
#include <string.h>

enum { BLOCK_BYTES = 256 << 10, ALIGNMENT = 256, LISTED_BLOCKS = 1024 };

/* The blocks of all stores. Past the limit, one merely passes for the program's memory. */
static struct {
    const Store *_Atomic store;
    _Atomic uint64_t start, end;
} blocks[LISTED_BLOCKS];
static _Atomic uint32_t block_count;

static void list_block(const Store *store, uint64_t start, uint64_t bytes) {
    for (uint32_t i = 0; i < LISTED_BLOCKS; i++) {
        const Store *none = NULL;
        if (!atomic_compare_exchange_strong(&blocks[i].store, &none, store))
            continue;
        blocks[i].start = start;
        blocks[i].end = start + bytes;
        for (uint32_t count = block_count; count <= i;)
            atomic_compare_exchange_weak(&block_count, &count, i + 1);
        return;
    }
}

bool store_owns(uint64_t address) {
    for (uint32_t i = 0; i < block_count; i++)
        if (address < blocks[i].end && address >= blocks[i].start)
            return true;
    return false;
}

void store_forget(const Store *store) {
    for (uint32_t i = 0; i < block_count; i++) {
        if (blocks[i].store == store) {
            blocks[i].end = 0;
            blocks[i].store = NULL;
        }
    }
}

void store_init(Store *store, CUcontext context) {
    *store = (Store){.lock = PTHREAD_MUTEX_INITIALIZER, .context = context};
}

static CUresult open_stream(Store *store) {
    if (store->stream)
        return CUDA_SUCCESS;
    return DRIVER_CALL(cuStreamCreate, &store->stream, CU_STREAM_NON_BLOCKING);
}

static uint64_t new_device_block(Store *store, size_t bytes) {
    CUdeviceptr block = 0;
    if (open_stream(store) != CUDA_SUCCESS ||
        DRIVER_CALL(cuMemAlloc_v2, &block, bytes) != CUDA_SUCCESS)
        return 0;
    if (DRIVER_CALL(cuMemsetD8Async, block, 0, bytes, store->stream) == CUDA_SUCCESS &&
        DRIVER_CALL(cuStreamSynchronize, store->stream) == CUDA_SUCCESS)
        return block;
    DRIVER_CALL(cuMemFree_v2, block);
    return 0;
}

static uint64_t new_pinned_block(Store *store, size_t bytes) {
    (void)store;
    void *block = NULL;
    if (DRIVER_CALL(cuMemHostAlloc, &block, bytes,
                    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP) != CUDA_SUCCESS)
        return 0;
    return (uintptr_t)memset(block, 0, bytes);
}

static uint64_t take(Store *store, StoreBlock *block, size_t bytes,
                     uint64_t (*new_block)(Store *, size_t)) {
    bytes = round_up(bytes, ALIGNMENT);
    thread_lock(&store->lock);
    uint64_t piece = block->next;
    if (bytes <= block->end - block->next) {
        block->next += bytes;
    } else {
        DriverScope scope = driver_enter(store->context);
        size_t block_bytes = bytes < BLOCK_BYTES ? BLOCK_BYTES : bytes;
        piece = new_block(store, block_bytes);
        driver_leave(scope);
        if (piece)
            list_block(store, piece, block_bytes);
        if (piece && bytes < BLOCK_BYTES)
            *block = (StoreBlock){piece + bytes, piece + BLOCK_BYTES};
    }
    thread_unlock(&store->lock);
    return piece;
}

CUdeviceptr store_device(Store *store, size_t bytes) {
    return take(store, &store->device, bytes, new_device_block);
}

void *store_pinned(Store *store, size_t bytes) {
    return (void *)(uintptr_t)take(store, &store->pinned, bytes, new_pinned_block);
}

static CUresult copy(Store *store, CUdeviceptr on_device, void *on_host, size_t bytes,
                     bool uploads) {
    thread_lock(&store->lock);
    DriverScope scope = driver_enter(store->context);
    CUresult result = open_stream(store);
    if (result == CUDA_SUCCESS)
        result = uploads
                     ? DRIVER_CALL(cuMemcpyHtoDAsync_v2, on_device, on_host, bytes, store->stream)
                     : DRIVER_CALL(cuMemcpyDtoHAsync_v2, on_host, on_device, bytes, store->stream);
    if (result == CUDA_SUCCESS)
        result = DRIVER_CALL(cuStreamSynchronize, store->stream);
    driver_leave(scope);
    thread_unlock(&store->lock);
    return result;
}

CUresult store_upload(Store *store, CUdeviceptr to, const void *from, size_t bytes) {
    return copy(store, to, (void *)from, bytes, true);
}

CUresult store_download(Store *store, void *to, CUdeviceptr from, size_t bytes) {
    return copy(store, from, to, bytes, false);
}

CUresult store_context_failure(Store *store) {
    thread_lock(&store->lock);
    DriverScope scope = driver_enter(store->context);
    CUresult result = open_stream(store);
    if (result == CUDA_SUCCESS)
        result = DRIVER_ASK(cuStreamQuery, store->stream);
    driver_leave(scope);
    thread_unlock(&store->lock);
    return driver_is_fatal(result) ? result : CUDA_SUCCESS;
}
