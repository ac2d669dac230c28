// Correct programs that use graphs in ways that could draw a false report, or show the twin.
#include "graph_tools.h"

#include <cuda.h>
#include <thread>

__global__ void add(int *cells, int amount) {
    cells[thread_index()] += amount;
}

__global__ void store(int *cells, int at) {
    if (at >= 0)
        cells[at] = 7;
}

__global__ void last_before(const int *end, int *out) {
    *out += end[-1];
}

__global__ void follow(int **box, int at) {
    (*box)[at] = 7;
}

__global__ void put(int **box, int *cells) {
    *box = cells;
}

__global__ void through_shared(int *cells, int amount) {
    __shared__ int tile[64];
    tile[threadIdx.x] = amount;
    __syncthreads();
    cells[threadIdx.x] += tile[blockDim.x - 1 - threadIdx.x];
}

// Makes warpsan look at every node again.
static void free_something() {
    check(cudaFree(zeros(1)));
}

CASE(getter_shows_the_original) {
    int *cells = zeros(4);
    cudaGraph_t added = empty_graph(), parent = empty_graph(), clone, child;
    add_call(added, Call(add, cells, 5, 4));
    check(cudaGraphClone(&clone, added));
    cudaGraphNode_t node;
    check(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, added));
    check(cudaGraphChildGraphNodeGetGraph(node, &child));
    for (cudaGraph_t graph :
         {added, clone, child, capture([&](cudaStream_t s) { add<<<1, 4, 0, s>>>(cells, 5); })}) {
        cudaKernelNodeParams params;
        check(cudaGraphKernelNodeGetParams(first_node(graph), &params));
        EXPECT(params.func == (void *)add && params.blockDim.x == 4 && !params.extra);
        EXPECT(*(int **)params.kernelParams[0] == cells && *(int *)params.kernelParams[1] == 5);
        check(cudaGraphKernelNodeSetParams(first_node(graph), &params));
    }
    run(instantiate(parent));
    EXPECT(fetch(cells + 3) == 5);
}

CASE(packed_arguments) {
    struct {
        int *cells;
        int amount;
    } packed = {zeros(1), 5};
    size_t size = sizeof(int *) + sizeof(int);
    void *extra[] = {(void *)1, &packed, (void *)2, &size, nullptr};
    cudaKernelNodeParams params = {(void *)add, 1, 1, 0, nullptr, extra};
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node = add_call(graph, &params);
    check(cudaGraphKernelNodeGetParams(node, &params));
    for (void **entry = params.extra; entry && *entry; entry += 2)
        EXPECT(*entry == (void *)1 ? !memcmp(entry[1], &packed, size)
                                   : *(size_t *)entry[1] == size);
    check(cudaGraphKernelNodeSetParams(node, &params));
    run(instantiate(graph));
    EXPECT(fetch(packed.cells) == 5);
}

CASE(general_calls) {
    int *first = zeros(1), *second = zeros(2), *third = zeros(3);
    auto describe = [](Call &call) {
        static cudaGraphNodeParams params = {cudaGraphNodeTypeKernel};
        params.kernel.func = call.params.func;
        params.kernel.gridDim = call.params.gridDim;
        params.kernel.blockDim = call.params.blockDim;
        params.kernel.kernelParams = call.arguments;
        return &params;
    };
    Call calls[] = {{store, first, 0}, {store, second, 1}, {store, third, 2}};
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node;
    check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, describe(calls[0])));
    check(cudaGraphNodeSetParams(node, describe(calls[1])));
    cudaGraphExec_t executable = instantiate(graph);
    run(executable);
    check(cudaGraphExecNodeSetParams(executable, node, describe(calls[2])));
    run(executable);
    EXPECT(fetch(first) == 0 && fetch(second + 1) == 7 && fetch(third + 2) == 7);
}

CASE(other_twins) {
    int *cells = zeros(64);
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node = add_call(graph, Call(through_shared, cells, 1, 32));
    cudaGraphExec_t executable = instantiate(graph);
    run(executable);
    check(cudaGraphExecKernelNodeSetParams(executable, node, Call(through_shared, cells, 2, 64)));
    run(executable);
    check(cudaGraphExecKernelNodeSetParams(executable, node, Call(store, cells - 100, 101)));
    free_something();
    run(executable);
    EXPECT(fetch(cells) == 3 && fetch(cells + 1) == 7 && fetch(cells + 63) == 2);
}

CASE(stale_but_unused) {
    int *stale = zeros(1), *cells = zeros(1);
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t fill, off = add_call(graph, Call(store, stale, 0));
    cudaMemsetParams params = {stale, 0, 7, 4, 1, 1};
    check(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &params));
    add_call(graph, Call(store, stale, -1));
    add_call(graph, Call(add, cells, 1));
    cudaGraph_t body = add_if(graph, false);
    cudaGraphNode_t store_in_body = add_call(body, Call(store, stale, 0)), fill_in_body;
    check(cudaGraphAddMemsetNode(&fill_in_body, body, &store_in_body, 1, &params));
    cudaGraphExec_t executable = instantiate(graph);
    run(executable);
    check(cudaGraphNodeSetEnabled(executable, off, 0));
    check(cudaGraphNodeSetEnabled(executable, fill, 0));
    check(cudaFree(stale));
    run(executable);
    EXPECT(fetch(cells) == 2);
}

CASE(executables_are_apart) {
    int *first = zeros(1), *second = zeros(1);
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node = add_call(graph, Call(add, first, 1));
    cudaGraphExec_t kept = instantiate(graph), changed = instantiate(graph);
    check(cudaGraphExecKernelNodeSetParams(changed, node, Call(add, second, 10)));
    int *unused = zeros(1);
    check(cudaGraphKernelNodeSetParams(node, Call(add, unused, 100)));
    check(cudaFree(unused));
    run(kept);
    check(cudaFree(first));
    run(changed);
    EXPECT(fetch(second) == 10);
}

// The second graph makes its branches in the other order, and the driver pairs them by their edges.
// Setting the stale one again must not overwrite the other.
CASE(update_pairs_by_edges) {
    int *stale = zeros(1), *cells = zeros(1);
    cudaGraph_t graphs[] = {empty_graph(), empty_graph()};
    cudaGraphNode_t branches[2][2], join;
    for (int i : {0, 1}) {
        for (int k : {i, 1 - i})
            branches[i][k] = add_call(graphs[i], Call(k ? add : store, k ? cells : stale, k - !k));
        check(cudaGraphAddEmptyNode(&join, graphs[i], branches[i], 2));
    }
    cudaGraphExec_t executable = instantiate(graphs[0]);
    update(executable, graphs[1]);
    check(cudaFree(stale));
    run(executable);
    EXPECT(fetch(cells) == 1);
}

// Removing an edge changes the order in which a GPU pairs the ends.
CASE(update_after_an_edge_is_removed) {
    int *stale = zeros(1), *cells = zeros(1);
    cudaGraph_t graphs[] = {empty_graph(), empty_graph()};
    cudaGraphNode_t first, second;
    for (cudaGraph_t graph : graphs) {
        first = add_call(graph, Call(store, stale, -1));
        second = add_call(graph, Call(add, cells, 1));
    }
    check(cudaGraphAddDependencies(graphs[1], &first, &second, nullptr, 1));
    check(cudaGraphRemoveDependencies(graphs[1], &first, &second, nullptr, 1));
    cudaGraphExec_t executable = instantiate(graphs[0]);
    update(executable, graphs[1]);
    check(cudaFree(stale));
    run(executable);
    EXPECT(fetch(cells) == 1);
}

CASE(node_destroyed_first) {
    int *stale = zeros(1), *cells = zeros(1);
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node = add_call(graph, Call(store, stale, -1));
    add_call(graph, Call(add, cells, 1));
    cudaGraphExec_t executable = instantiate(graph);
    check(cudaGraphDestroyNode(node));
    add_call(graph, Call(add, cells, 10));
    check(cudaFree(stale));
    run(executable);
    EXPECT(fetch(cells) == 1);
}

CASE(address_given_out_again) {
    int *first, *second;
    check(cudaMallocAsync(&first, 16, own_stream()));
    cudaGraphExec_t executable =
        instantiate(capture([&](cudaStream_t s) { store<<<1, 1, 0, s>>>(first, 20); }));
    check(cudaFreeAsync(first, own_stream()));
    check(cudaMallocAsync(&second, 84, own_stream()));
    if (second != first)
        check(cudaGraphExecDestroy(executable)),
            executable =
                instantiate(capture([&](cudaStream_t s) { store<<<1, 1, 0, s>>>(second, 20); }));
    run(executable);
    EXPECT(fetch(second + 20) == 7);
}

__global__ void dawdle(int rounds) {
    for (int i = 0; i < rounds; i++)
        __nanosleep(100000);
}

// The frees are made while the graph still runs.
CASE(freed_behind_a_replay) {
    int *pooled, *placed = zeros(10), **boxes[2];
    check(cudaMallocAsync(&pooled, 40, own_stream()));
    boxes[0] = boxed(pooled), boxes[1] = boxed(placed);
    cudaGraphExec_t executable = instantiate(capture([&](cudaStream_t s) {
        dawdle<<<1, 1, 0, s>>>(100);
        for (int **box : boxes)
            follow<<<1, 1, 0, s>>>(box, 9);
        for (int *cells : {pooled, placed})
            store<<<1, 1, 0, s>>>(cells + 4, 5);
    }));
    check(cudaGraphLaunch(executable, own_stream()));
    for (int *cells : {pooled, placed})
        check(cudaFreeAsync(cells, own_stream()));
    finish();
}

// With --bug, both nodes use a freed buffer.
CASE(kernel_then_copy) {
    int *cells = zeros(1), *out = zeros(1);
    cudaGraphExec_t executable = instantiate(capture([&](cudaStream_t s) {
        add<<<1, 1, 0, s>>>(cells, 5);
        check(cudaMemcpyAsync(out, cells, sizeof(int), cudaMemcpyDefault, s));
    }));
    check(cudaFree(bug ? cells : zeros(1)));
    run(executable);
    EXPECT(fetch(out) == 5);
}

// A GPU gives later allocations the addresses of earlier ones, and packs them end to end.
CASE(scratch_memory) {
    int *out = zeros(1), **box = boxed<int *>(nullptr);
    cudaGraphExec_t executable = instantiate(capture([&](cudaStream_t s) {
        for (int count : {1024, 128, 4096, 256}) {
            int *pair[2];
            for (int *&cells : pair) {
                check(cudaMallocAsync(&cells, count * sizeof(int), s));
                check(cudaMemsetAsync(cells, 0, count * sizeof(int), s));
            }
            for (int *cells : pair) {
                put<<<1, 1, 0, s>>>(box, cells);
                follow<<<1, 1, 0, s>>>(box, count - 1);
                last_before<<<1, 1, 0, s>>>(cells + count, out);
            }
            for (int *cells : pair)
                check(cudaFreeAsync(cells, s));
        }
    }));
    for (int i = 0; i < 3; i++)
        check(cudaGraphLaunch(executable, own_stream()));
    free_something();
    run(executable);
    EXPECT(fetch(out) == 4 * 8 * 7);
}

// On a GPU, the allocation that survives lies in the middle of the first.
CASE(survivor_in_reused_memory) {
    int *first, *second, *survivor, **box = boxed<int *>(nullptr);
    cudaGraphExec_t executable = instantiate(capture([&](cudaStream_t s) {
        check(cudaMallocAsync(&first, 4000, s));
        put<<<1, 1, 0, s>>>(box, first);
        follow<<<1, 1, 0, s>>>(box, 999);
        check(cudaFreeAsync(first, s));
        check(cudaMallocAsync(&second, 1000, s));
        check(cudaMallocAsync(&survivor, 1000, s));
        check(cudaFreeAsync(second, s));
    }));
    for (int i = 0; i < 2; i++) {
        run(executable);
        store<<<1, 1>>>(survivor, 249);
        EXPECT(fetch(survivor + 249) == 7);
        check(cudaFree(survivor));
    }
}

CASE(memory_passed_between_graphs) {
    int *cells, *out = zeros(1);
    cudaGraphExec_t produce = instantiate(capture([&](cudaStream_t s) {
        check(cudaMallocAsync(&cells, 40, s));
        store<<<1, 1, 0, s>>>(cells, 9);
    }));
    cudaGraphExec_t consume = instantiate(capture([&](cudaStream_t s) {
        last_before<<<1, 1, 0, s>>>(cells + 10, out);
        check(cudaFreeAsync(cells, s));
    }));
    for (int i = 0; i < 3; i++) {
        check(cudaGraphLaunch(produce, own_stream()));
        last_before<<<1, 1, 0, own_stream()>>>(cells + 10, out);
        check(i == 1 ? cudaFreeAsync(cells, own_stream()) : cudaGraphLaunch(consume, own_stream()));
    }
    EXPECT(fetch(out) == 5 * 7);
}

CASE(freed_on_launch) {
    int *cells;
    cudaGraph_t graph = capture([&](cudaStream_t s) {
        check(cudaMallocAsync(&cells, 40, s));
        store<<<1, 1, 0, s>>>(cells, 9);
    });
    cudaGraphExec_t executable = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    check(cudaGraphDestroy(graph));
    for (int i = 0; i < 4; i++) {
        run(executable);
        EXPECT(fetch(cells + 9) == 7);
        if (i % 2)
            check(cudaFree(cells));
    }
    check(cudaGraphExecDestroy(executable));
}

CASE(threads) {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([] {
            int *cells = zeros(1);
            for (int round = 0; round < 10; round++) {
                int *stale = zeros(1);
                cudaGraph_t graph = empty_graph();
                add_call(graph, Call(add, cells, 1), add_call(graph, Call(store, stale, -1)));
                cudaGraphExec_t executable = instantiate(graph);
                check(cudaGraphDestroy(graph));
                check(cudaFree(stale));
                check(cudaGraphLaunch(executable, cudaStreamPerThread));
                check(cudaGraphExecDestroy(executable));
            }
            EXPECT(fetch(cells) == 10);
        });
    for (std::thread &thread : threads)
        thread.join();
}

// As many blocks as the original can keep resident, launched in each way.
CASE(largest_cooperative_grid) {
    int resident, multiprocessors;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, add, 256, 0));
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    int blocks = resident * multiprocessors, *cells = zeros(blocks * 256);
    Call call(add, cells, 1, 256, blocks);
    auto launch = [&](cudaStream_t s) {
        check(cudaLaunchCooperativeKernel(add, blocks, 256, call.arguments, 0, s));
    };
    launch(0);
    run(instantiate(capture(launch)));
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node = add_call(graph, call);
    cudaKernelNodeAttrValue value = {};
    value.cooperative = 1;
    check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeCooperative, &value));
    check(cudaGraphKernelNodeSetParams(node, call));
    value.cooperative = 0;
    check(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeCooperative, &value));
    run(instantiate(graph));
    EXPECT(value.cooperative && fetch(cells + blocks * 256 - 1) == 3);
}

__global__ void count_down(int *left, cudaGraphConditionalHandle again) {
    cudaGraphSetConditional(again, --*left > 0);
}

CASE(loop_captured_into_a_body) {
    int *left = counting(1, 5), *rounds = zeros(1);
    cudaGraph_t graph = empty_graph();
    cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
    check(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1,
                                           cudaGraphCondAssignDefault));
    params.conditional.type = cudaGraphCondTypeWhile;
    params.conditional.size = 1;
    cudaGraphNode_t node;
    check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params));
    cudaGraph_t body = params.conditional.phGraph_out[0];
    check(cudaStreamBeginCaptureToGraph(own_stream(), body, nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    add<<<1, 1, 0, own_stream()>>>(rounds, 1);
    count_down<<<1, 1, 0, own_stream()>>>(left, params.conditional.handle);
    check(cudaStreamEndCapture(own_stream(), &body));
    run(instantiate(graph));
    EXPECT(fetch(rounds) == 5);
}

// ---- The driver's own calls ----

// The oldest form of the description is the start of the newest.
static void add_through_driver(unsigned version, CUfunction function, CUkernel kernel) {
    void *add_node, *get_params;
    check(cudaGetDriverEntryPointByVersion("cuGraphAddKernelNode", &add_node, version, 0));
    check(cudaGetDriverEntryPointByVersion("cuGraphKernelNodeGetParams", &get_params, version, 0));
    Call call(add, zeros(1), 5);
    CUDA_KERNEL_NODE_PARAMS given = {function, 1, 1, 1, 1, 1, 1, 0, call.arguments, 0, kernel};
    CUDA_KERNEL_NODE_PARAMS shown = {};
    cudaGraph_t graph = empty_graph();
    CUgraphNode node;
    EXPECT(!((decltype(&cuGraphAddKernelNode))add_node)(&node, graph, nullptr, 0, &given));
    EXPECT(!((decltype(&cuGraphKernelNodeGetParams))get_params)(node, &shown));
    check(cudaGetKernel(&kernel, add));
    check(cudaGetFuncBySymbol(&function, (void *)add));
    EXPECT(shown.func == function && shown.kern == (version < 12000 ? nullptr : kernel));
    run(instantiate(graph));
    EXPECT(fetch(call.cells) == 5);
}

CASE(function_or_kernel_handle) {
    CUkernel kernel;
    CUfunction function;
    check(cudaGetKernel(&kernel, add));
    add_through_driver(12000, nullptr, kernel);
    check(cudaGetFuncBySymbol(&function, (void *)add));
    add_through_driver(12000, function, nullptr);
}

// The capture gives the driver a kernel, and the getter shows a function.
CASE(round_trip_through_the_driver) {
    void *get, *set;
    check(cudaGetDriverEntryPointByVersion("cuGraphKernelNodeGetParams", &get, 12000, 0));
    check(cudaGetDriverEntryPointByVersion("cuGraphKernelNodeSetParams", &set, 12000, 0));
    int *cells = zeros(2);
    cudaGraph_t graph = capture([&](cudaStream_t s) { add<<<1, 1, 0, s>>>(cells, 5); });
    CUDA_KERNEL_NODE_PARAMS params;
    EXPECT(!((decltype(&cuGraphKernelNodeGetParams))get)(first_node(graph), &params));
    params.blockDimX = 2;
    EXPECT(!((decltype(&cuGraphKernelNodeSetParams))set)(first_node(graph), &params));
    run(instantiate(graph));
    EXPECT(fetch(cells + 1) == 5);
}

CASE(gpu_oldest_description) {
    CUfunction function;
    check(cudaGetFuncBySymbol(&function, (void *)add));
    add_through_driver(11000, function, nullptr);
}

// ---- Counts ----

// Its parameters leave no room for bounds.
struct Ballast {
    char bytes[32748];
};

__global__ void oversized(int *cells, Ballast) {
    *cells += 100;
}

CASE(partly_unchecked) {
    static Ballast ballast;
    int *cells = zeros(1);
    cudaGraph_t graph = capture([&](cudaStream_t s) { oversized<<<1, 1, 0, s>>>(cells, ballast); });
    cudaGraphExec_t executable = instantiate(graph);
    run(executable);
    check(cudaGraphExecKernelNodeSetParams(executable, first_node(graph), Call(add, cells, 1)));
    run(executable);
    void *arguments[] = {&cells, &ballast};
    cudaKernelNodeParams params = {(void *)oversized, 1, 1, 0, arguments};
    check(cudaGraphExecKernelNodeSetParams(executable, first_node(graph), &params));
    run(executable);
    EXPECT(fetch(cells) == 201);
}

CASE(counted_replays) {
    int *cells = zeros(1);
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node = add_call(graph, Call(add, cells, 1));
    cudaGraphExec_t executable = instantiate(graph);
    run(executable);
    run(executable);
    check(cudaGraphNodeSetEnabled(executable, node, 0));
    run(executable);
    check(cudaGraphNodeSetEnabled(executable, node, 1));
    check(cudaGraphExecKernelNodeSetParams(executable, node, Call(store, cells, -1)));
    run(executable);
    EXPECT(fetch(cells) == 2);
}

CASE(capture_abandoned) {
    store<<<1, 1>>>(zeros(1), 0);
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    cudaStreamDestroy(stream);
}

// ---- Clusters ----

__device__ unsigned blocks_in_cluster() {
    unsigned count = 0;
#if __CUDA_ARCH__ >= 900
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(count));
#endif
    return count;
}

__global__ void cluster_size(int *cells, int at) {
    cells[at] = blocks_in_cluster();
}

__global__ void cluster_size_with(int *cells, int *unused) {
    *(blocks_in_cluster() > 100 ? unused : cells) = blocks_in_cluster();
}

CASE(clusters) {
    int supported, *cells = zeros(3), *stale = zeros(1);
    check(cudaDeviceGetAttribute(&supported, cudaDevAttrClusterLaunch, 0));
    if (!supported)
        skip("needs clusters");
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {4, 1, 1};
    cudaLaunchConfig_t config = {8, 1024, 0, own_stream(), &attribute, 1};
    check(cudaLaunchKernelEx(&config, cluster_size, cells, 0));
    cudaGraphExec_t captured = instantiate(capture([&](cudaStream_t) {
        check(cudaLaunchKernelEx(&config, cluster_size_with, cells + 1, stale));
    }));
    check(cudaFree(stale));
    run(captured);
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node = add_call(graph, Call(cluster_size, cells, 2, 32, 8));
    check(cudaGraphKernelNodeSetAttribute(node, attribute.id, &attribute.val));
    run(instantiate(graph));
    EXPECT(fetch(cells) == 4 && fetch(cells + 1) == 4 && fetch(cells + 2) == 4);
}

// ---- Only on a GPU ----

CASE(gpu_device_launchable) {
    int *cells = zeros(1), *stale = zeros(1);
    cudaGraph_t graph = empty_graph();
    add_call(graph, Call(add, cells, 1), add_call(graph, Call(store, stale, -1)));
    cudaGraphExec_t executable = instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch);
    check(cudaFree(stale));
    check(cudaGraphUpload(executable, own_stream()));
    run(executable);
    EXPECT(fetch(cells) == 1);
}

__global__ void launch_next(cudaGraphExec_t next) {
    cudaGraphLaunch(next, cudaStreamGraphTailLaunch);
}

CASE(gpu_launched_by_the_device) {
    int *cells = zeros(1);
    cudaGraph_t graph = empty_graph();
    add_call(graph, Call(add, cells, 1));
    cudaGraphExec_t next = instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch);
    check(cudaGraphUpload(next, own_stream()));
    run(instantiate(capture([&](cudaStream_t s) { launch_next<<<1, 1, 0, s>>>(next); }),
                    cudaGraphInstantiateFlagDeviceLaunch));
    EXPECT(fetch(cells) == 1);
}

CASE(gpu_updatable_node) {
    int *cells = zeros(1);
    cudaGraph_t graph = empty_graph();
    cudaGraphNode_t node = add_call(graph, Call(add, cells, 1));
    cudaKernelNodeAttrValue value = {};
    value.deviceUpdatableKernelNode.deviceUpdatable = 1;
    check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeDeviceUpdatableKernelNode,
                                          &value));
    run(instantiate(graph));
    EXPECT(fetch(cells) == 1);
}
