// Like runtime.cu, for the features that the CPU device lacks.
#include "harness.h"

#include <sys/wait.h>
#include <unistd.h>

__global__ void add(int *a, int amount) {
    a[threadIdx.x] += amount;
}

static cudaKernelNodeParams add_node(void **arguments) {
    cudaKernelNodeParams params{};
    params.func = (void *)add;
    params.gridDim = dim3(1);
    params.blockDim = dim3(8);
    params.kernelParams = arguments;
    return params;
}

CASE(graph_explicit_nodes) {
    int *a = zeros(8), *b = zeros(8), *target = a, amount = 1;
    void *arguments[] = {&target, &amount};
    cudaKernelNodeParams params = add_node(arguments);
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t runnable;
    check(cudaGraphCreate(&graph, 0));
    check(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
    check(cudaGraphInstantiate(&runnable, graph));
    check(cudaGraphLaunch(runnable, 0));
    target = b;
    amount = 20;
    check(cudaGraphExecKernelNodeSetParams(runnable, node, &params));
    check(cudaGraphLaunch(runnable, 0));
    EXPECT(fetch(a + 7) == 1 && fetch(b + 7) == 20);
}

static cudaGraph_t capture_add(int *a, int amount) {
    cudaStream_t stream;
    cudaGraph_t graph;
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, 8, 0, stream>>>(a, amount);
    check(cudaStreamEndCapture(stream, &graph));
    return graph;
}

// The program must find its own kernel and arguments in a captured node.
CASE(graph_edit_and_update) {
    int *a = zeros(8), *b = zeros(8), amount = 20;
    add<<<1, 8>>>(a, 300);
    cudaGraph_t graph = capture_add(a, 1);
    cudaGraphNode_t node;
    size_t count = 0;
    check(cudaGraphGetNodes(graph, nullptr, &count));
    EXPECT(count == 1);
    check(cudaGraphGetNodes(graph, &node, &count));
    cudaKernelNodeParams params;
    check(cudaGraphKernelNodeGetParams(node, &params));
    EXPECT(params.func == (void *)add && *(int **)params.kernelParams[0] == a);

    void *arguments[] = {&b, &amount};
    params.kernelParams = arguments;
    check(cudaGraphKernelNodeSetParams(node, &params));
    cudaGraphExec_t runnable;
    check(cudaGraphInstantiate(&runnable, graph));
    check(cudaGraphLaunch(runnable, 0));
    cudaGraphExecUpdateResultInfo result;
    check(cudaGraphExecUpdate(runnable, capture_add(a, 4), &result));
    check(cudaGraphLaunch(runnable, 0));
    EXPECT(fetch(a + 7) == 304 && fetch(b + 7) == 20);
}

__global__ void sample(cudaTextureObject_t texture, int *out) {
    out[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x);
}

// Several buffers, since a texture needs more alignment than one buffer may have by luck.
CASE(texture_on_linear_memory) {
    int *out = zeros(12);
    for (int first = 0; first < 8; first++) {
        cudaResourceDesc resource{};
        resource.resType = cudaResourceTypeLinear;
        resource.res.linear.devPtr = counting(10, first);
        resource.res.linear.desc = cudaCreateChannelDesc<int>();
        resource.res.linear.sizeInBytes = 10 * sizeof(int);
        cudaTextureDesc sampling{};
        cudaTextureObject_t texture;
        check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
        sample<<<1, 12>>>(texture, out);
        EXPECT(fetch(out + 9) == first + 9 && fetch(out + 11) == 0);
        check(cudaDestroyTextureObject(texture));
    }
}

// One buffer shares its page with others, and one has pages of its own.
CASE(interprocess_handles) {
    const size_t counts[] = {8, 1 << 20};
    cudaIpcMemHandle_t handles[2];
    int channel[2];
    EXPECT(pipe(channel) == 0);
    pid_t child = fork();
    if (child == 0) {
        close(channel[1]);
        EXPECT(read(channel[0], handles, sizeof handles) == sizeof handles);
        for (int i = 0; i < 2; i++) {
            int *theirs;
            check(
                cudaIpcOpenMemHandle((void **)&theirs, handles[i], cudaIpcMemLazyEnablePeerAccess));
            add<<<1, 8>>>(theirs + counts[i] - 8, 100);
            finish();
            check(cudaIpcCloseMemHandle(theirs));
        }
        exit(0);
    }
    int *buffers[2], status;
    for (int i = 0; i < 2; i++) {
        buffers[i] = counting(counts[i]);
        check(cudaIpcGetMemHandle(&handles[i], buffers[i]));
    }
    finish();
    EXPECT(write(channel[1], handles, sizeof handles) == sizeof handles);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    for (int i = 0; i < 2; i++) {
        add<<<1, 8>>>(buffers[i] + counts[i] - 8, 1);
        EXPECT(fetch(buffers[i] + counts[i] - 1) == (int)counts[i] + 100);
        check(cudaFree(buffers[i]));
    }
}

CASE(peer_access) {
    int devices, reachable = 0;
    check(cudaGetDeviceCount(&devices));
    if (devices > 1)
        check(cudaDeviceCanAccessPeer(&reachable, 1, 0));
    if (!reachable)
        skip("needs two GPUs that are peers");
    int *before = counting(8);
    finish();
    check(cudaSetDevice(1));
    check(cudaDeviceEnablePeerAccess(0, 0));
    check(cudaSetDevice(0));
    int *after = counting(1 << 20);
    finish();
    check(cudaSetDevice(1));
    add<<<1, 8>>>(before, 10);
    add<<<1, 8>>>(after, 20);
    EXPECT(fetch(before + 7) == 17 && fetch(after + 7) == 27);
}

// The size fits a size class, so the allocator fails only when the device runs out.
CASE(more_than_the_device_has) {
    size_t available, total;
    void *p;
    check(cudaMemGetInfo(&available, &total));
    EXPECT(cudaMalloc(&p, total + (1ull << 30)) == cudaErrorMemoryAllocation);
    cudaGetLastError();
    int *a = zeros(1 << 22);
    add<<<1, 8>>>(a, 1);
    EXPECT(fetch(a + 7) == 1);
}
