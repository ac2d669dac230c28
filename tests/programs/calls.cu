// Leaks, tensor maps, and what textures give. The GPU's own answers are the reference for the last.
#include "harness.h"

#include <cuda.h>

static void *allocate(size_t size) {
    void *p;
    check(cudaMalloc(&p, size)); // mark wrapper
    return p;
}

CASE(leaks) {
    for (volatile int i = 0; i < 3; i++)
        allocate(100); // mark three
    allocate(1000);    // mark one
    check(cudaFree(allocate(50)));
}

CASE(leaks_of_each_kind) {
    void *p;
    check(cudaMallocManaged(&p, 30));
    check(cudaMallocHost(&p, 20));
    check(cudaMallocAsync(&p, 10, 0));
    check(cudaHostRegister(aligned_alloc(4096, 4096), 8, 0));
    cudaArray_t array;
    cudaChannelFormatDesc element = cudaCreateChannelDesc<char>();
    check(cudaMallocArray(&array, &element, 3, 2));
    check(cudaMallocArray(&array, &element, 5));
    check(cudaFreeArray(array));
}

CASE(leak_at_reset) {
    allocate(70);
    cudaArray_t array;
    cudaChannelFormatDesc element = cudaCreateChannelDesc<char>();
    check(cudaMallocArray(&array, &element, 60));
    check(cudaDeviceReset());
    fputs("after the reset\n", stderr);
    check(cudaFree(allocate(1)));
}

struct Owner {
    void *p = nullptr;
    ~Owner() {
        if (p)
            cudaFree(p);
    }
};

static Owner global_owner;
static void *for_handler, *for_destructor;
__device__ int variable[4];

__attribute__((destructor)) static void free_last() {
    if (for_destructor)
        cudaFree(for_destructor);
}

CASE(freed_at_exit) {
    atexit([] { cudaFree(for_handler); });
    for_handler = allocate(1);
    global_owner.p = allocate(2);
    static Owner local_owner;
    local_owner.p = allocate(3);
    check(cudaMemcpyToSymbol(variable, &bug, 1));
}

// By then the static runtime has shut down, and drops the call with no trace.
CASE(freed_by_destructor_function) {
    for_destructor = allocate(4);
}

__constant__ int taps[10];
static char host[64];

// The runtime refuses these itself, also under --keep-going.
CASE(to_symbol) {
    for (size_t size : {16, 0, 0, 16 + bug, 16, 16})
        cudaMemcpyToSymbol(variable, host, size); // to_symbol: out-of-bounds global copy
}

CASE(from_symbol) {
    check(cudaMemcpyFromSymbol(host, taps, 40 + bug)); // from_symbol: out-of-bounds constant copy
}

template <class Function> Function *from_driver(const char *name) {
    void *function;
    check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
    return (Function *)function;
}

// Calls that the runtime does not make, each too long for its buffer.
CASE(driver_copies) {
    CUdeviceptr p = (CUdeviceptr)allocate(64);
    cudaArray_t array;
    cudaChannelFormatDesc element = cudaCreateChannelDesc<char>();
    check(cudaMallocArray(&array, &element, 128));
    from_driver<decltype(cuMemsetD16)>("cuMemsetD16")(p, 0, 33);
    from_driver<decltype(cuMemsetD32Async)>("cuMemsetD32Async")(p, 0, 17, nullptr);
    from_driver<decltype(cuMemsetD2D16Async)>("cuMemsetD2D16Async")(p, 32, 0, 3, 3, nullptr);
    from_driver<decltype(cuMemsetD2D32)>("cuMemsetD2D32")(p, 32, 0, 2, 3);
    from_driver<decltype(cuMemsetD32)>("cuMemsetD32")(p, 0, size_t(1) << 62);
    from_driver<decltype(cuMemcpyDtoA)>("cuMemcpyDtoA")((CUarray)array, 0, p, 65);
    from_driver<decltype(cuMemcpyAtoD)>("cuMemcpyAtoD")(p, (CUarray)array, 0, 67);
    CUDA_MEMCPY3D_PEER copy = {};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = (CUdeviceptr)allocate(1000);
    copy.dstDevice = p;
    copy.srcPitch = copy.dstPitch = 32;
    copy.srcHeight = copy.dstHeight = copy.Height = 1;
    copy.WidthInBytes = 5;
    copy.Depth = 3;
    from_driver<decltype(cuMemcpy3DPeer)>("cuMemcpy3DPeer")(&copy);
}

// Rows of 64 floats.
static CUtensorMap encode(void *p, cuuint64_t rows, cuuint64_t stride = 256, cuuint32_t step = 1) {
    CUtensorMap map;
    cuuint64_t sizes[] = {64, rows};
    cuuint32_t box[] = {4, 1}, steps[] = {1, step};
    auto call = from_driver<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
    auto type = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    int result = call(&map, type, 2, p, sizes, &stride, box, steps, {}, {}, {}, {}); // mark encode
    check((cudaError_t)result);
    return map;
}

static void replace(CUtensorMap *map, void *p) {
    auto call = from_driver<decltype(cuTensorMapReplaceAddress)>("cuTensorMapReplaceAddress");
    check((cudaError_t)call(map, p)); // mark replace
}

__global__ void take_map(const __grid_constant__ CUtensorMap) {}

__global__ void edit_map(const __grid_constant__ CUtensorMap, CUtensorMap *copy, void *p) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if (p)
        asm volatile("tensormap.replace.tile.global_address.b1024.b64 [%0], %1;" ::"l"(copy),
                     "l"(p));
#endif
}

CASE(map_that_fits) {
    take_map<<<1, 1>>>(encode(allocate(7 * 512 + 256), 8, 512));
    finish();
}

CASE(map_with_steps) {
    take_map<<<1, 1>>>(encode(allocate(8 * 256), 8, 256, 2));
    finish();
}

CASE(map_too_large) {
    take_map<<<1, 1>>>(encode(allocate(8 * 256), 9));
    finish();
    fputs("after the launch\n", stderr);
}

CASE(map_too_large_in_memory) {
    boxed(encode(allocate(8 * 256), 9));
}

CASE(map_of_freed_buffer) {
    void *p = allocate(256);
    check(cudaFree(p));
    encode(p, 1);
}

CASE(map_moved_to_small_buffer) {
    CUtensorMap map = encode(allocate(8 * 256), 8);
    replace(&map, allocate(256));
    take_map<<<1, 1>>>(map);
    finish();
}

CASE(map_moved_from_placeholder) {
    CUtensorMap map = encode(allocate(16), 8);
    replace(&map, allocate(8 * 256));
    take_map<<<1, 1>>>(map);
    finish();
}

CASE(map_edited_by_kernel) {
    edit_map<<<1, 1>>>(encode(allocate(16), 8), nullptr, nullptr);
    finish();
}

CASE(map_without_end) {
    take_map<<<1, 1>>>(encode(allocate(1024), 1 << 30));
    finish();
}

CASE(map_with_overlapping_rows) {
    take_map<<<1, 1>>>(encode(allocate(1024), 64, 16));
    finish();
}

CASE(map_outlives_buffer) {
    void *p = allocate(256);
    CUtensorMap map = encode(p, 1);
    check(cudaFree(p));
    take_map<<<1, 1>>>(map);
    finish();
}

// An array of 4 by 2 by `depth` that holds 0, 1, ...
template <class T> cudaResourceDesc counting_array(size_t depth = 0, unsigned flags = 0) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc element = cudaCreateChannelDesc<T>();
    check(cudaMalloc3DArray(&resource.res.array.array, &element, {4, 2, depth}, flags));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {counting<T>(64), 4 * sizeof(T), 4, 2};
    copy.dstArray = resource.res.array.array;
    copy.extent = {4, 2, depth ? depth : 1};
    copy.kind = cudaMemcpyDeviceToDevice;
    check(cudaMemcpy3D(&copy));
    return resource;
}

enum Fetch { FLAT, DEEP, LAYERED, GATHERED, INDEXED };

__global__ void sample(cudaTextureObject_t texture, Fetch how, float x, float y, float z,
                       float *out) {
    float4 four;
    switch (how) {
    case FLAT:
        *out = tex2D<float>(texture, x, y);
        break;
    case DEEP:
        *out = tex3D<float>(texture, x, y, z);
        break;
    case LAYERED:
        *out = tex2DLayered<float>(texture, x, y, int(z));
        break;
    case GATHERED:
        four = tex2Dgather<float4>(texture, x, y);
        *out = 1000 * four.x + 100 * four.y + 10 * four.z + four.w;
        break;
    default:
        *out = tex1Dfetch<float2>(texture, int(x)).y;
    }
}

static float sampled(cudaResourceDesc resource, cudaTextureDesc sampling, Fetch how, float x,
                     float y = 0, float z = 0) {
    cudaTextureObject_t texture;
    check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    static float *out = zeros<float>(1);
    sample<<<1, 1>>>(texture, how, x, y, z, out);
    float value = fetch(out);
    check(cudaDestroyTextureObject(texture));
    printf("%g\n", value);
    return value;
}

static cudaTextureDesc edges(cudaTextureAddressMode mode, bool normalised = false,
                             bool blends = false) {
    cudaTextureDesc sampling = {{mode, mode, mode},
                                blends ? cudaFilterModeLinear : cudaFilterModePoint};
    sampling.normalizedCoords = normalised;
    sampling.borderColor[0] = 100;
    return sampling;
}

// More than warpsan remembers once they are destroyed.
CASE(many_textures) {
    cudaResourceDesc flat = counting_array<float>();
    cudaTextureDesc clamped = edges(cudaAddressModeClamp);
    std::vector<cudaTextureObject_t> textures(1500);
    for (int round = 0; round < 2; round++) {
        for (auto &texture : textures)
            check(cudaCreateTextureObject(&texture, &flat, &clamped, nullptr));
        for (auto texture : textures)
            check(cudaDestroyTextureObject(texture));
    }
    EXPECT(sampled(flat, clamped, FLAT, 1, 0) == 1);
}

CASE(sampling) {
    cudaResourceDesc flat = counting_array<float>(0, cudaArrayTextureGather);
    cudaTextureDesc clamped = edges(cudaAddressModeClamp),
                    blended = edges(cudaAddressModeClamp, false, true);
    EXPECT(sampled(flat, clamped, FLAT, 2.9f, 1) == 6);
    EXPECT(sampled(flat, clamped, FLAT, 9, -3) == 3);
    EXPECT(sampled(flat, edges(cudaAddressModeBorder), FLAT, 4, 0) == 100);
    EXPECT(sampled(flat, edges(cudaAddressModeWrap), FLAT, 5, 0) == 3);
    EXPECT(sampled(flat, edges(cudaAddressModeWrap, true), FLAT, 1.3f, -0.25f) == 5);
    EXPECT(sampled(flat, edges(cudaAddressModeMirror, true), FLAT, 1.3f, -0.25f) == 2);
    EXPECT(sampled(flat, blended, FLAT, 1.75f, 1) == 3.25f);
    EXPECT(sampled(flat, blended, FLAT, 0.6f, 0) == 26 / 256.0f);
    EXPECT(sampled(flat, edges(cudaAddressModeWrap, true, true), FLAT, 0, 0.25f) == 1.5f);
    EXPECT(sampled(flat, edges(cudaAddressModeBorder, false, true), FLAT, 4, 0.5f) == 51.5f);
    EXPECT(sampled(flat, clamped, GATHERED, 2, 1) == 5621);
    EXPECT(sampled(counting_array<float>(3), blended, DEEP, 1.5f, 0.5f, 2) == 13);
    EXPECT(sampled(counting_array<float>(3, cudaArrayLayered), clamped, LAYERED, 1, 1, 7) == 21);

    cudaTextureDesc scaled = clamped;
    scaled.readMode = cudaReadModeNormalizedFloat;
    EXPECT(fabsf(sampled(counting_array<unsigned char>(), scaled, FLAT, 1, 1) - 5 / 255.0f) <
           1e-6f);

    cudaResourceDesc pairs = {cudaResourceTypeLinear};
    pairs.res.linear = {counting<float>(8), cudaCreateChannelDesc<float2>(), 32};
    EXPECT(sampled(pairs, clamped, INDEXED, 3) == 7);
    EXPECT(sampled(pairs, clamped, INDEXED, 4) == 0);
}

__global__ void use_surface(cudaSurfaceObject_t surface, int *out) {
    surf3Dwrite(99, surface, 16, 0, 0, cudaBoundaryModeZero);
    out[0] = surf3Dread<int>(surface, 4, 1, 1);
    out[1] = surf3Dread<int>(surface, 40, 0, 0, cudaBoundaryModeClamp);
    out[2] = surf3Dread<int>(surface, 4, 2, 0, cudaBoundaryModeZero);
    out[3] = surf3Dread<int>(surface, 0, 1, 0);
}

CASE(array_in_copy_node) {
    cudaMemcpy3DParms copy = {}, read;
    copy.srcArray = counting_array<int>().res.array.array;
    copy.srcPos = {1, 0, 0};
    copy.dstPtr = {zeros(3), 3 * sizeof(int), 3, 1};
    copy.extent = {3, 1, 1};
    copy.kind = cudaMemcpyDeviceToDevice;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    check(cudaGraphCreate(&graph, 0));
    check(cudaGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
    check(cudaGraphMemcpyNodeGetParams(node, &read));
    EXPECT(read.srcArray == copy.srcArray && read.srcPos.x == 1 && read.extent.width == 3);
}

CASE(surfaces) {
    cudaResourceDesc resource = counting_array<int>(2, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface;
    check(cudaCreateSurfaceObject(&surface, &resource));
    int *out = zeros(4);
    use_surface<<<1, 1>>>(surface, out);
    EXPECT(fetch(out) == 13);
    EXPECT(fetch(out + 1) == 3);
    EXPECT(fetch(out + 2) == 0);
    EXPECT(fetch(out + 3) == 4);
}
