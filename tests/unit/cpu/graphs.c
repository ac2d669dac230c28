/* Graph memory, event and conditional nodes, and changes to graphs. */
#include "device.h"

static CUgraph new_graph(void) {
    CUgraph graph;
    OK(cuGraphCreate(&graph, 0));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph, unsigned flags) {
    CUgraphExec replay;
    OK(cuGraphInstantiate(&replay, graph, flags));
    return replay;
}

static CUresult replay_once(CUgraphExec replay) {
    return cuGraphLaunch(replay, NULL) ?: cuCtxSynchronize();
}

static CUDA_MEMSET_NODE_PARAMS fill_of(unsigned word, unsigned value) {
    return (CUDA_MEMSET_NODE_PARAMS){(CUdeviceptr)&out[word], 0, value, 4, 1, 1};
}

static CUgraphNode add_fill(CUgraph graph, unsigned word, unsigned value) {
    CUgraphNode node;
    CUDA_MEMSET_NODE_PARAMS fill = fill_of(word, value);
    OK(cuGraphAddMemsetNode(&node, graph, NULL, 0, &fill, context));
    return node;
}

static uint64_t graph_memory(CUgraphMem_attribute attribute) {
    uint64_t bytes;
    OK(cuDeviceGetGraphMemAttribute(0, attribute, &bytes));
    return bytes;
}

static void captured_memory_lasts_as_long_as_its_graphs(void **state) {
    (void)state;
    CUstream stream;
    CUdeviceptr block, ordinary;
    CUgraph graph;
    OK(cuStreamCreate(&stream, 0));
    OK(cuMemAllocAsync(&ordinary, 4, stream));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemAllocAsync(&block, 400, stream));
    OK(cuMemsetD32Async(block, 7, 100, stream));
    OK(cuMemcpyAsync((CUdeviceptr)out, block, 400, stream));
    OK(cuMemFreeAsync(block, stream));
    assert_int_equal(cuMemFreeAsync(ordinary, stream), CUDA_ERROR_INVALID_VALUE);
    OK(cuStreamEndCapture(stream, &graph));
    size_t nodes;
    OK(cuGraphGetNodes(graph, NULL, &nodes));
    assert_int_equal(nodes, 4);

    CUgraphExec replay = instantiate(graph, 0);
    OK(cuGraphDestroy(graph));
    OK(replay_once(replay));
    OK(replay_once(replay));
    assert_int_equal(out[99], 7);
    assert_int_equal(graph_memory(CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT), 0);
    OK(cuGraphExecDestroy(replay));
    assert_int_equal(graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT), 0);
}

static void memory_must_be_freed_between_launches(void **state) {
    (void)state;
    CUgraph graph = new_graph();
    CUgraphNode node;
    CUDA_MEM_ALLOC_NODE_PARAMS wanted = {.bytesize = 64};
    OK(cuGraphAddMemAllocNode(&node, graph, NULL, 0, &wanted));
    assert_int_equal(cuMemFree(wanted.dptr), CUDA_ERROR_INVALID_VALUE);
    CUgraphExec replay = instantiate(graph, 0);
    OK(replay_once(replay));
    assert_int_equal(replay_once(replay), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemFreeAsync(wanted.dptr, NULL));
    OK(replay_once(replay));
    OK(cuGraphExecDestroy(replay));

    replay = instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    OK(replay_once(replay));
    OK(cuGraphExecDestroy(replay));
    OK(cuGraphDestroy(graph));
    OK(cuMemsetD8(wanted.dptr, 0, 64));
    OK(cuMemFree(wanted.dptr));
    assert_int_equal(graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT), 0);
}

static void external_events_time_a_replay(void **state) {
    (void)state;
    CUstream stream;
    CUevent event;
    CUgraph graph;
    float milliseconds;
    OK(cuStreamCreate(&stream, 0));
    OK(cuEventCreate(&event, 0));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
    OK(cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL));
    OK(cuStreamEndCapture(stream, &graph));
    assert_int_equal(cuEventElapsedTime(&milliseconds, event, event), CUDA_ERROR_INVALID_HANDLE);
    OK(replay_once(instantiate(graph, 0)));
    OK(cuEventElapsedTime(&milliseconds, event, event));
}

static void nodes_and_edges_can_be_changed(void **state) {
    (void)state;
    CUgraph graph = new_graph();
    CUgraphNode last = add_fill(graph, 0, 1), first = add_fill(graph, 0, 2), from[2], to[2];
    OK(cuGraphAddDependencies(graph, &first, &last, NULL, 1));
    size_t count = 2;
    OK(cuGraphGetEdges(graph, from, to, NULL, &count));
    assert_true(count == 1 && from[0] == first && to[0] == last && !from[1]);

    CUgraphExec replay = instantiate(graph, 0);
    CUDA_MEMSET_NODE_PARAMS fill = fill_of(0, 3);
    OK(cuGraphExecMemsetNodeSetParams(replay, last, &fill, context));
    OK(replay_once(replay));
    assert_int_equal(out[0], 3);
    OK(cuGraphNodeSetEnabled(replay, last, 0));
    OK(replay_once(replay));
    assert_int_equal(out[0], 2);

    OK(cuGraphDestroyNode(first));
    OK(cuGraphNodeGetDependencies(last, NULL, NULL, &count));
    assert_int_equal(count, 0);
}

static CUgraph *add_choice(CUgraph graph, CUgraphConditionalNodeType type, unsigned bodies,
                           unsigned initial, CUgraphConditionalHandle *handle) {
    CUgraphNode node;
    OK(cuGraphConditionalHandleCreate(handle, graph, context, initial,
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUgraphNodeParams given = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
                               .conditional = {*handle, type, bodies, NULL, context}};
    OK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &given));
    return given.conditional.phGraph_out;
}

static void conditions_choose_and_repeat(void **state) {
    (void)state;
    CUgraph graph = new_graph();
    CUgraphConditionalHandle handle;
    CUgraph *bodies = add_choice(graph, CU_GRAPH_COND_TYPE_IF, 2, 0, &handle);
    add_fill(bodies[0], 3, 1);
    add_fill(bodies[1], 4, 1);
    add_fill(add_choice(graph, CU_GRAPH_COND_TYPE_SWITCH, 3, 2, &handle)[2], 5, 1);

    /* The loop's kernel finds its handle in the first two words, and goes on to a multiple of 4. */
    bodies = add_choice(graph, CU_GRAPH_COND_TYPE_WHILE, 1, 1, &handle);
    memcpy(out, &handle, sizeof handle);
    CUfunction count =
        compile(".extern .func cudaGraphSetConditional(.param .b64 a, .param .b32 b);",
                "atom.add.u32 %r0, [%out+8], 1; add.u32 %r0, %r0, 1; and.b32 %r0, %r0, 3;"
                "ld.u64 %d0, [%out]; { .param .b64 a; .param .b32 b; st.param.b64 [a], %d0;"
                "st.param.b32 [b], %r0; call cudaGraphSetConditional, (a, b); }");
    CUstream stream;
    OK(cuStreamCreate(&stream, 0));
    OK(cuStreamBeginCaptureToGraph(stream, *bodies, NULL, NULL, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuLaunchKernel(count, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&out}, NULL));
    OK(cuStreamEndCapture(stream, NULL));

    CUgraphExec replay = instantiate(graph, 0);
    OK(replay_once(replay));
    OK(cuGraphExecUpdate(replay, graph, &(CUgraphExecUpdateResultInfo){0}));
    OK(cuGraphDestroy(graph));
    OK(replay_once(replay));
    assert_memory_equal(out + 2, ((uint32_t[]){8, 0, 1, 1}), 16);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(captured_memory_lasts_as_long_as_its_graphs),
        DEVICE_TEST(memory_must_be_freed_between_launches),
        DEVICE_TEST(external_events_time_a_replay),
        DEVICE_TEST(nodes_and_edges_can_be_changed),
        DEVICE_TEST(conditions_choose_and_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
