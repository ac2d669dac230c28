/* Sharing an allocation with another process, which maps part of this one's pool. */
#include "cpu/driver/memory/regions.h"

#include "cpu/memory/pool.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HANDLE_MAGIC = 0x43505549 };

typedef struct Handle {
    uint32_t magic;
    int process, file;
    uint64_t inode, offset, size;
} Handle;

_Static_assert(sizeof(Handle) <= sizeof(CUipcMemHandle), "a handle must fit");

CUresult cuIpcGetMemHandle(CUipcMemHandle *result, CUdeviceptr address) {
    CPU_ENTER(context);
    const CpuRegion *region = cpu_region_at(address);
    CPU_REQUIRE(result && region && region->kind == CPU_REGION_DEVICE && !region->pool,
                INVALID_VALUE);
    struct stat status;
    int file = cpu_pool_file(CPU_POOL_DEVICE);
    CPU_REQUIRE(fstat(file, &status) == 0, OPERATING_SYSTEM);
    Handle handle = {
        HANDLE_MAGIC, getpid(), file, status.st_ino, region->start - cpu_pool_base(CPU_POOL_DEVICE),
        region->size};
    memset(result, 0, sizeof *result);
    memcpy(result, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

static void unmap(uint64_t start, uint64_t size) {
    uint64_t slack = start % CPU_PAGE_BYTES;
    cpu_pages_set(start, size, 0);
    munmap((void *)(start - slack), size + slack);
}

static void release(CpuRegion *region) {
    unmap(region->start, region->size);
}

/* Returns 0 if the exporter has gone, or the handle is not one that it made. */
static uint64_t map_exported(const Handle *handle) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", handle->process, handle->file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return 0;
    struct stat status;
    uint64_t slack = handle->offset % CPU_PAGE_BYTES;
    void *start = MAP_FAILED;
    if (fstat(file, &status) == 0 && status.st_ino == handle->inode &&
        handle->offset < (uint64_t)status.st_size &&
        handle->size <= (uint64_t)status.st_size - handle->offset)
        start = mmap(NULL, handle->size + slack, PROT_READ | PROT_WRITE, MAP_SHARED, file,
                     (off_t)(handle->offset - slack));
    close(file);
    return start == MAP_FAILED ? 0 : (uint64_t)start + slack;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle opaque, unsigned flags) {
    CPU_ENTER(context);
    Handle handle;
    memcpy(&handle, &opaque, sizeof handle);
    CPU_REQUIRE(address && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, INVALID_VALUE);
    CPU_REQUIRE(handle.magic == HANDLE_MAGIC && handle.size, INVALID_HANDLE);
    CPU_REQUIRE(handle.process != getpid(), INVALID_CONTEXT);
    uint64_t start = map_exported(&handle);
    CPU_REQUIRE(start, INVALID_HANDLE);
    CpuRegion *region = NULL;
    if (cpu_pages_set(start, handle.size, CPU_READ_WRITE))
        region = cpu_region_add(context, CPU_REGION_IMPORTED, start, handle.size);
    if (!region) {
        unmap(start, handle.size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    region->release = release;
    return CPU_ANSWER(address, start);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    CPU_ENTER(context);
    cpu_wait_until_idle();
    CpuRegion *region = cpu_region_at(address);
    CPU_REQUIRE(region && region->kind == CPU_REGION_IMPORTED && region->start == address,
                INVALID_VALUE);
    cpu_object_destroy(region);
    return CUDA_SUCCESS;
}
