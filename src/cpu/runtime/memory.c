/* Allocation, and questions about addresses, where the runtime adds to the driver's rules. */
#include "cpu/runtime/runtime.h"

#include "base/vec.h"

#include <string.h>

static cudaError_t allocate_nothing(void **pointer) {
    CPU_CHECK(cpu_runtime_enter());
    CPU_EXPECT(pointer, cudaErrorInvalidValue);
    *pointer = NULL;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t size) {
    return size ? CPU_CALL(cuMemAlloc, (CUdeviceptr *)pointer, size) : allocate_nothing(pointer);
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
    return size ? CPU_CALL(cuMemAllocManaged, (CUdeviceptr *)pointer, size, flags)
                : allocate_nothing(pointer);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    if (width && height)
        return CPU_CALL(cuMemAllocPitch, (CUdeviceptr *)pointer, pitch, width, height, 4);
    CPU_EXPECT(pitch, cudaErrorInvalidValue);
    *pitch = 0;
    return allocate_nothing(pointer);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *result, struct cudaExtent extent) {
    size_t rows;
    CPU_EXPECT(result, cudaErrorInvalidValue);
    CPU_EXPECT(!__builtin_mul_overflow(extent.height, extent.depth, &rows),
               cudaErrorMemoryAllocation);
    result->xsize = extent.width;
    result->ysize = extent.height;
    return cudaMallocPitch(&result->ptr, &result->pitch, extent.width, rows);
}

cudaError_t cudaFree(void *pointer) {
    return pointer ? CPU_CALL(cuMemFree, (CUdeviceptr)pointer)
                   : cpu_runtime_note(cpu_runtime_enter());
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol) {
    CPU_EXPECT(pointer, cudaErrorInvalidValue);
    return cpu_runtime_symbol(symbol, (CUdeviceptr *)pointer, NULL);
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    CPU_EXPECT(size, cudaErrorInvalidValue);
    return cpu_runtime_symbol(symbol, NULL, size);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *result, const void *pointer) {
    CPU_EXPECT(result, cudaErrorInvalidValue);
    memset(result, 0, sizeof *result);
    unsigned type = 0, managed = 0;
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,
    };
    void *places[] = {&type, &managed, &result->device, &result->devicePointer,
                      &result->hostPointer};
    CPU_CHECK(
        CPU_CALL(cuPointerGetAttributes, COUNT_OF(wanted), wanted, places, (CUdeviceptr)pointer));
    result->type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    return cudaSuccess;
}

static CUmemLocation location_of(struct cudaMemLocation location) {
    return (CUmemLocation){(CUmemLocationType)location.type, location.id};
}

cudaError_t cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location) {
    return CPU_CALL(cuMemAdvise, (CUdeviceptr)pointer, size, (CUmem_advise)advice,
                    location_of(location));
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t size, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream) {
    return CPU_CALL(cuMemPrefetchAsync, (CUdeviceptr)pointer, size, location_of(location), flags,
                    stream);
}

cudaError_t cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t given, unsigned flags) {
    CUipcMemHandle handle;
    memcpy(&handle, &given, sizeof handle);
    return CPU_CALL(cuIpcOpenMemHandle, (CUdeviceptr *)pointer, handle, flags);
}
