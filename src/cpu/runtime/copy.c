/* Copies and fills. */
#include "cpu/runtime/runtime.h"

static const struct {
    CUmemorytype from, to;
} directions[] = {
    [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
    [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
    [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
};

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return CPU_CALL(cuMemcpyHtoD, (CUdeviceptr)to, from, size);
    case cudaMemcpyDeviceToHost:
        return CPU_CALL(cuMemcpyDtoH, to, (CUdeviceptr)from, size);
    case cudaMemcpyDeviceToDevice:
        return CPU_CALL(cuMemcpyDtoD, (CUdeviceptr)to, (CUdeviceptr)from, size);
    default:
        CPU_EXPECT(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
        return CPU_CALL(cuMemcpy, (CUdeviceptr)to, (CUdeviceptr)from, size);
    }
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return CPU_CALL(cuMemcpyHtoDAsync, (CUdeviceptr)to, from, size, stream);
    case cudaMemcpyDeviceToHost:
        return CPU_CALL(cuMemcpyDtoHAsync, to, (CUdeviceptr)from, size, stream);
    case cudaMemcpyDeviceToDevice:
        return CPU_CALL(cuMemcpyDtoDAsync, (CUdeviceptr)to, (CUdeviceptr)from, size, stream);
    default:
        CPU_EXPECT(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
        return CPU_CALL(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, size, stream);
    }
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t size, cudaStream_t stream) {
    CPU_EXPECT(!to_device && !from_device, cudaErrorInvalidDevice);
    return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device,
                           size_t size) {
    return cudaMemcpyPeerAsync(to, to_device, from, from_device, size, cudaStreamLegacy);
}

/* It asks the driver twice, as NVIDIA's does. */
cudaError_t cpu_runtime_locate(const void *symbol, size_t offset, size_t size, void **pointer) {
    CUdeviceptr address;
    size_t whole;
    CPU_CHECK(cpu_runtime_symbol(symbol, &address, NULL));
    CPU_CHECK(cpu_runtime_symbol(symbol, NULL, &whole));
    CPU_EXPECT(offset <= whole && size <= whole - offset, cudaErrorInvalidValue);
    *pointer = (void *)(address + offset);
    return cudaSuccess;
}

/* As in NVIDIA's runtime: an empty copy looks nothing up, the driver measures one in a stream, and
 * none ends in a tail call, so that each is on the stack of its copy. */
cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream) {
    CUdeviceptr to = 0;
    if (size)
        CPU_CHECK(cpu_runtime_symbol(symbol, &to, NULL)
                      ?: cudaMemcpyAsync((void *)(to + offset), from, size, kind, stream));
    return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind) {
    void *to = NULL;
    if (size)
        CPU_CHECK(cpu_runtime_locate(symbol, offset, size, &to)
                      ?: cudaMemcpy(to, from, size, kind));
    return cudaSuccess;
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
    CUdeviceptr from = 0;
    if (size)
        CPU_CHECK(cpu_runtime_symbol(symbol, &from, NULL)
                      ?: cudaMemcpyAsync(to, (void *)(from + offset), size, kind, stream));
    return cudaSuccess;
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                 enum cudaMemcpyKind kind) {
    void *from = NULL;
    if (size)
        CPU_CHECK(cpu_runtime_locate(symbol, offset, size, &from)
                      ?: cudaMemcpy(to, from, size, kind));
    return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    CPU_EXPECT(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    CPU_EXPECT(width <= to_pitch && width <= from_pitch, cudaErrorInvalidPitchValue);
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = directions[kind].from,
        .srcHost = from,
        .srcDevice = (CUdeviceptr)from,
        .srcPitch = from_pitch,
        .dstMemoryType = directions[kind].to,
        .dstHost = to,
        .dstDevice = (CUdeviceptr)to,
        .dstPitch = to_pitch,
        .WidthInBytes = width,
        .Height = height,
    };
    return CPU_CALL(cuMemcpy2DAsync, &copy, stream);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind kind) {
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, cudaStreamLegacy);
}

cudaError_t cpu_runtime_element_size(cudaArray_const_t array, size_t *size) {
    struct cudaChannelFormatDesc element = {.x = 8};
    if (array)
        CPU_CHECK(cudaGetChannelDesc(&element, array));
    *size = (size_t)(element.x + element.y + element.z + element.w) / 8;
    return cudaSuccess;
}

cudaError_t cpu_runtime_describe_copy(const struct cudaMemcpy3DParms *given, CUDA_MEMCPY3D *copy) {
    CPU_EXPECT(given, cudaErrorInvalidValue);
    CPU_EXPECT(given->kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    size_t element = 1;
    CPU_CHECK(cpu_runtime_element_size(given->srcArray ?: given->dstArray, &element));
#define SIDE(end, direction)                                                                       \
    .end##MemoryType =                                                                             \
        given->end##Array ? CU_MEMORYTYPE_ARRAY : directions[given->kind].direction,               \
    .end##Array = (CUarray)given->end##Array, .end##Host = given->end##Ptr.ptr,                    \
    .end##Device = (CUdeviceptr)given->end##Ptr.ptr, .end##Pitch = given->end##Ptr.pitch,          \
    .end##Height = given->end##Ptr.ysize,                                                          \
    .end##XInBytes = given->end##Pos.x * (given->end##Array ? element : 1),                        \
    .end##Y = given->end##Pos.y, .end##Z = given->end##Pos.z
    *copy = (CUDA_MEMCPY3D){
        SIDE(src, from),
        SIDE(dst, to),
        .WidthInBytes = given->extent.width * element,
        .Height = given->extent.height,
        .Depth = given->extent.depth,
    };
#undef SIDE
    return cudaSuccess;
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *given, cudaStream_t stream) {
    CUDA_MEMCPY3D copy;
    return cpu_runtime_describe_copy(given, &copy) ?: CPU_CALL(cuMemcpy3DAsync, &copy, stream);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *given) {
    return cudaMemcpy3DAsync(given, cudaStreamLegacy);
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *given, cudaStream_t stream) {
    CPU_EXPECT(given, cudaErrorInvalidValue);
    CPU_EXPECT(!given->srcDevice && !given->dstDevice, cudaErrorInvalidDevice);
    return cudaMemcpy3DAsync(&(struct cudaMemcpy3DParms){given->srcArray, given->srcPos,
                                                         given->srcPtr, given->dstArray,
                                                         given->dstPos, given->dstPtr,
                                                         given->extent, cudaMemcpyDeviceToDevice},
                             stream);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *given) {
    return cudaMemcpy3DPeerAsync(given, cudaStreamLegacy);
}

/* The two APIs lay out a batch alike. */
cudaError_t cudaMemcpyBatchAsync(void *const *to, const void *const *from, const size_t *sizes,
                                 size_t count, struct cudaMemcpyAttributes *attributes,
                                 size_t *starts, size_t attribute_count, cudaStream_t stream) {
    return CPU_CALL(cuMemcpyBatchAsync, (CUdeviceptr *)to, (CUdeviceptr *)from, (size_t *)sizes,
                    count, (CUmemcpyAttributes *)attributes, starts, attribute_count, stream);
}

cudaError_t cudaMemcpy3DBatchAsync(size_t count, struct cudaMemcpy3DBatchOp *copies,
                                   unsigned long long flags, cudaStream_t stream) {
    return CPU_CALL(cuMemcpy3DBatchAsync, count, (CUDA_MEMCPY3D_BATCH_OP *)copies, flags, stream);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                     size_t pitch, size_t width, size_t height,
                                     enum cudaMemcpyKind kind, cudaStream_t stream) {
    CPU_EXPECT(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = directions[kind].from,
        .srcHost = from,
        .srcDevice = (CUdeviceptr)from,
        .srcPitch = pitch,
        .dstMemoryType = CU_MEMORYTYPE_ARRAY,
        .dstArray = (CUarray)to,
        .dstXInBytes = x,
        .dstY = y,
        .WidthInBytes = width,
        .Height = height,
    };
    return CPU_CALL(cuMemcpy2DAsync, &copy, stream);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t height,
                                       enum cudaMemcpyKind kind, cudaStream_t stream) {
    CPU_EXPECT(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = CU_MEMORYTYPE_ARRAY,
        .srcArray = (CUarray)from,
        .srcXInBytes = x,
        .srcY = y,
        .dstMemoryType = directions[kind].to,
        .dstHost = to,
        .dstDevice = (CUdeviceptr)to,
        .dstPitch = pitch,
        .WidthInBytes = width,
        .Height = height,
    };
    return CPU_CALL(cuMemcpy2DAsync, &copy, stream);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                size_t width, size_t height, enum cudaMemcpyKind kind) {
    return cudaMemcpy2DToArrayAsync(to, x, y, from, pitch, width, height, kind, cudaStreamLegacy);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, enum cudaMemcpyKind kind) {
    return cudaMemcpy2DFromArrayAsync(to, pitch, from, x, y, width, height, kind, cudaStreamLegacy);
}

/* These two run on from one row into the next. */
static cudaError_t copy_rows(cudaArray_t array, size_t x, size_t y, char *linear, size_t size,
                             enum cudaMemcpyKind kind, bool to_array) {
    struct cudaExtent extent = {0};
    size_t row = 0;
    CPU_CHECK(cudaArrayGetInfo(NULL, &extent, NULL, array)
                  ?: cpu_runtime_element_size(array, &row));
    row *= extent.width;
    CPU_EXPECT(x < row, cudaErrorInvalidValue);
    while (size) {
        size_t width = size < row - x ? size : row - x, height = width == row ? size / row : 1;
        CPU_CHECK(to_array
                      ? cudaMemcpy2DToArray(array, x, y, linear, width, width, height, kind)
                      : cudaMemcpy2DFromArray(linear, width, array, x, y, width, height, kind));
        linear += width * height;
        size -= width * height;
        x = 0;
        y += height;
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t size,
                              enum cudaMemcpyKind kind) {
    return copy_rows(to, x, y, (char *)from, size, kind, true);
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                                enum cudaMemcpyKind kind) {
    return copy_rows((cudaArray_t)from, x, y, to, size, kind, false);
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                              cudaStream_t stream) {
    for (size_t z = 0; z < extent.depth; z++)
        CPU_CHECK(cudaMemset2DAsync((char *)to.ptr + z * to.pitch * to.ysize, to.pitch, value,
                                    extent.width, extent.height, stream));
    return cudaSuccess;
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int value, struct cudaExtent extent) {
    return cudaMemset3DAsync(to, value, extent, cudaStreamLegacy);
}
