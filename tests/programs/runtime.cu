// Features of the CUDA runtime that must keep working, whether or not their launches are checked.
#include "harness.h"

#include <cooperative_groups.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

__global__ void add(int *a, int amount) {
    a[threadIdx.x] += amount;
}

__global__ void add_loaded(int *const *box, int amount) {
    (*box)[threadIdx.x] += amount;
}

// Works on 32 zeros, first as an argument and then through a loaded pointer.
static void exercise(int *a) {
    add<<<1, 32>>>(a, 1);
    add_loaded<<<1, 32>>>(boxed(a), 2);
    EXPECT(fetch(a) == 3 && fetch(a + 31) == 3);
}

__managed__ int managed_cells[32];

CASE(managed_memory) {
    int *a;
    check(cudaMallocManaged(&a, 32 * sizeof(int)));
    memset(a, 0, 32 * sizeof(int));
    exercise(a);
    exercise(managed_cells);
    EXPECT(a[31] == 3 && managed_cells[31] == 3);
    check(cudaFree(a));
}

CASE(pinned_and_registered_memory) {
    int *pinned, *mapped, *plain = (int *)aligned_alloc(4096, 4096);
    check(cudaMallocHost(&pinned, 32 * sizeof(int)));
    memset(pinned, 0, 32 * sizeof(int));
    exercise(pinned);
    memset(plain, 0, 4096);
    check(cudaHostRegister(plain, 4096, cudaHostRegisterMapped));
    check(cudaHostGetDevicePointer(&mapped, plain, 0));
    exercise(mapped + 1024 - 32);
    EXPECT(pinned[31] == 3 && plain[1023] == 3);
    check(cudaHostUnregister(plain));
    check(cudaFreeHost(pinned));
}

CASE(stream_ordered_pool) {
    cudaStream_t stream;
    check(cudaStreamCreate(&stream));
    int *a, *out = zeros(32);
    for (int round = 1; round <= 3; round++) {
        check(cudaMallocAsync(&a, 32 * sizeof(int), stream));
        check(cudaMemcpyAsync(a, out, 32 * sizeof(int), cudaMemcpyDeviceToDevice, stream));
        add<<<1, 32, 0, stream>>>(a, round);
        check(cudaMemcpyAsync(out, a, 32 * sizeof(int), cudaMemcpyDeviceToDevice, stream));
        check(cudaFreeAsync(a, stream));
    }
    EXPECT(fetch(out + 31) == 6);
    // Each allocator's memory may be freed by the other's call.
    check(cudaMallocAsync(&a, 4, stream));
    finish();
    check(cudaFree(a));
    check(cudaFreeAsync(out, stream));
    finish();
}

// The kernels' first launches fall inside the capture, where loading a twin must not break it.
CASE(graph_capture) {
    int *a = zeros(32), **box = boxed(a);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, 32, 0, stream>>>(a, 1);
    add_loaded<<<1, 32, 0, stream>>>(box, 10);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&runnable, graph));
    for (int i = 0; i < 3; i++)
        check(cudaGraphLaunch(runnable, stream));
    add<<<1, 32, 0, stream>>>(a, 100);
    EXPECT(fetch(a + 31) == 133);
}

CASE(pointer_attributes) {
    for (size_t size : {100, 3 << 20}) {
        char *a = zeros<char>(size);
        cudaPointerAttributes attributes;
        check(cudaPointerGetAttributes(&attributes, a + size - 1));
        EXPECT(attributes.type == cudaMemoryTypeDevice && attributes.device == 0);
        EXPECT(attributes.devicePointer == a + size - 1 && !attributes.hostPointer);
        check(cudaPointerGetAttributes(&attributes, &size));
        EXPECT(attributes.type == cudaMemoryTypeUnregistered);
    }
}

__device__ int generation = 7;

__global__ void next_generation(int *out) {
    *out = ++generation;
}

CASE(device_reset) {
    for (int round = 0; round < 2; round++) {
        int *a = zeros(32);
        exercise(a);
        next_generation<<<1, 1>>>(a);
        EXPECT(fetch(a) == 8);
        check(cudaDeviceReset());
    }
}

CASE(many_host_threads) {
    std::vector<std::thread> threads;
    for (int t = 0; t < 8; t++)
        threads.emplace_back([] {
            for (int round = 0; round < 10; round++) {
                int *a = zeros(32 + round);
                exercise(a);
                check(cudaFree(a));
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

static bool succeeded(pid_t child) {
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

// A child may use CUDA only if it was forked before the parent did.
CASE(forked_children) {
    pid_t early = fork();
    int *a = zeros(32);
    exercise(a);
    if (early == 0)
        exit(0);
    pid_t late = fork();
    if (late == 0)
        _exit(0);
    EXPECT(succeeded(early) && succeeded(late) && system("true") == 0);
    exercise(zeros(32));
    check(cudaFree(a));
}

__global__ void rotate(int *a) {
    int i = thread_index(), next = a[(i + 1) % (gridDim.x * blockDim.x)];
    cooperative_groups::this_grid().sync();
    a[i] = next;
}

CASE(cooperative_grid) {
    int *a = counting(96);
    void *arguments[] = {&a};
    check(cudaLaunchCooperativeKernel((void *)rotate, 3, 32, arguments));
    EXPECT(fetch(a + 31) == 32 && fetch(a + 95) == 0);
}

__global__ void pass_on(volatile int *gates, int awaited) {
    while (!gates[awaited]) {
    }
    gates[awaited + 1] = 1;
}

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
static const cudaStream_t own_stream = nullptr;
#else
static const cudaStream_t own_stream = cudaStreamPerThread;
#endif

CASE(kernels_that_wait) {
    volatile int *gates;
    check(cudaMallocHost((void **)&gates, 5 * sizeof(int)));
    for (int i = 0; i < 5; i++)
        gates[i] = i == 0;
    // Loading a kernel can wait for a GPU to be idle, so the first launch does not wait.
    pass_on<<<1, 1, 0, own_stream>>>(gates, 0);
    finish();
    pass_on<<<1, 1, 0, own_stream>>>(gates, 3);
    std::thread other([&] {
        pass_on<<<1, 1, 0, own_stream>>>(gates, 2);
        gates[2] = 1;
        check(cudaStreamSynchronize(own_stream));
    });
    other.join();
    finish();
    EXPECT(gates[4] == 1);
}

__device__ int plain_cells[32];

CASE(graph_memory_and_symbol_nodes) {
    cudaGraph_t graph;
    cudaGraphNode_t nodes[4];
    check(cudaGraphCreate(&graph, 0));
    cudaGraphNodeParams allocation = {cudaGraphNodeTypeMemAlloc};
    allocation.alloc.poolProps.allocType = cudaMemAllocationTypePinned;
    allocation.alloc.poolProps.location.type = cudaMemLocationTypeDevice;
    allocation.alloc.bytesize = sizeof plain_cells;
    check(cudaGraphAddNode(&nodes[0], graph, nullptr, nullptr, 0, &allocation));
    void *block = allocation.alloc.dptr;
    check(cudaGraphAddMemcpyNode1D(&nodes[1], graph, &nodes[0], 1, block, counting(32),
                                   sizeof plain_cells, cudaMemcpyDeviceToDevice));
    check(cudaGraphAddMemcpyNodeToSymbol(&nodes[2], graph, &nodes[1], 1, plain_cells, block, 64, 64,
                                         cudaMemcpyDeviceToDevice));
    check(cudaGraphAddMemFreeNode(&nodes[3], graph, &nodes[2], 1, block));
    cudaGraphExec_t replay;
    check(cudaGraphInstantiate(&replay, graph));
    check(cudaGraphLaunch(replay, own_stream));
    int *cells;
    check(cudaGetSymbolAddress((void **)&cells, plain_cells));
    EXPECT(fetch(cells + 31) == 15);
    exercise(zeros(32));
}

// NVRTC looks for a driver while it compiles. It is loaded by name, since not every toolkit has it.
CASE(compiling_at_run_time) {
    exercise(zeros(32));
    void *library = dlopen("libnvrtc.so.13", RTLD_NOW), *program;
    if (!library)
        skip("needs NVRTC");
    using Create = int(void **, const char *, const char *, int, void *, void *);
    auto create = (Create *)dlsym(library, "nvrtcCreateProgram");
    auto compile = (int (*)(void *, int, void *))dlsym(library, "nvrtcCompileProgram");
    EXPECT(create(&program, "__global__ void k() {}", "k.cu", 0, nullptr, nullptr) == 0);
    EXPECT(compile(program, 0, nullptr) == 0);
}

CASE(out_of_memory) {
    void *p;
    for (size_t size : {1ull << 42, 1ull << 62}) {
        EXPECT(cudaMalloc(&p, size) == cudaErrorMemoryAllocation);
        cudaGetLastError();
    }
    exercise(zeros(32));
}

CASE(refused_launch) {
    int *a = zeros(32);
    add<<<1, 32, 1 << 20>>>(a, 1);
    EXPECT(cudaGetLastError() != cudaSuccess);
    exercise(a);
}
