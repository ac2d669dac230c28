/* Executable graphs: making, changing and launching them. */
#include "cpu/driver/work/work.h"

static bool is_ready(CUgraphNode node) {
    for (size_t i = 0; i < node->dependencies.count; i++)
        if (!node->dependencies.items[i]->placed)
            return false;
    return true;
}

/* False if there is a cycle. Nodes are nearly always in order already, so one pass is enough. */
static bool sort_nodes(CUgraph graph) {
    CUgraphNode *nodes = graph->nodes.items;
    for (size_t placed = 0, before = 1; placed < graph->nodes.count;) {
        if (placed == before)
            return false;
        before = placed;
        for (size_t i = placed; i < graph->nodes.count; i++) {
            CUgraphNode node = nodes[i];
            if (!is_ready(node))
                continue;
            if (node->work.type == CU_GRAPH_NODE_TYPE_GRAPH && !sort_nodes(node->work.graph))
                return false;
            node->placed = true;
            nodes[i] = nodes[placed];
            nodes[placed++] = node;
        }
    }
    return true;
}

static CUresult instantiate(CUgraph *result, CUgraph graph) {
    CPU_REQUIRE(cpu_object_is(graph, CPU_GRAPH), INVALID_VALUE);
    CPU_TRY(cpu_graph_clone(result, graph, CPU_GRAPH_EXEC, NULL));
    if (sort_nodes(*result))
        return CUDA_SUCCESS;
    cpu_object_destroy(*result);
    return CUDA_ERROR_INVALID_VALUE;
}

/* The flags are about uploading, priorities and memory nodes, none of which exist here. */
CUresult cuGraphInstantiate(CUgraphExec *result, CUgraph graph, unsigned long long flags) {
    CPU_ENTER(context);
    CPU_REQUIRE(!(flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH), NOT_SUPPORTED);
    return instantiate((CUgraph *)result, graph);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *result, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *parameters) {
    CPU_REQUIRE(parameters, INVALID_VALUE);
    CUresult status = cuGraphInstantiate(result, graph, parameters->flags);
    parameters->hErrNode_out = NULL;
    parameters->result_out = status ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return status;
}

/* For the calls that change a graph, which another thread may be running. */
static CUresult find_idle(CUgraphExec handle, CUgraph *graph) {
    cpu_wait_until_idle();
    *graph = (CUgraph)handle;
    return cpu_object_is(handle, CPU_GRAPH_EXEC) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
    CPU_HOLD_LOCK;
    CUgraph graph;
    CPU_TRY(find_idle(handle, &graph));
    cpu_object_destroy(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(cpu_object_is(handle, CPU_GRAPH_EXEC), INVALID_VALUE);
    return cpu_submit(stream, &(CpuWork){CU_GRAPH_NODE_TYPE_GRAPH, .graph = (CUgraph)handle});
}

/* The graph is already where it runs. */
CUresult cuGraphUpload(CUgraphExec handle, CUstream stream) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(cpu_object_is(handle, CPU_GRAPH_EXEC), INVALID_VALUE);
    return cpu_stream_find(stream, &stream);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec handle, CUgraphNode original,
                                        const CUDA_KERNEL_NODE_PARAMS *launch) {
    CPU_HOLD_LOCK;
    CUgraph graph;
    CPU_TRY(find_idle(handle, &graph));
    CPU_REQUIRE(cpu_object_is(original, CPU_GRAPH_NODE), INVALID_VALUE);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        if (node->origin != original->object.id || node->work.type != CU_GRAPH_NODE_TYPE_KERNEL)
            continue;
        CpuWork work;
        CPU_TRY(cpu_kernel_work(&work, launch, node->work.kernel.cooperative));
        cpu_work_free(&node->work);
        node->work = work;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static CUgraphExecUpdateResult compare(CUgraph a, CUgraph b) {
    CUgraphExecUpdateResult result = a->nodes.count == b->nodes.count
                                         ? CU_GRAPH_EXEC_UPDATE_SUCCESS
                                         : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; i < a->nodes.count && !result; i++) {
        CUgraphNode first = a->nodes.items[i], second = b->nodes.items[i];
        if (first->dependencies.count != second->dependencies.count)
            result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        else if (first->work.type != second->work.type)
            result = CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        else if (first->work.type == CU_GRAPH_NODE_TYPE_GRAPH)
            result = compare(first->work.graph, second->work.graph);
    }
    return result;
}

static void swap_work(CUgraph a, CUgraph b) {
    for (size_t i = 0; i < a->nodes.count; i++) {
        CpuWork *first = &a->nodes.items[i]->work, *second = &b->nodes.items[i]->work;
        if (first->type == CU_GRAPH_NODE_TYPE_GRAPH) {
            swap_work(first->graph, second->graph);
            continue;
        }
        CpuWork kept = *first;
        *first = *second;
        *second = kept;
    }
}

CUresult cuGraphExecUpdate(CUgraphExec handle, CUgraph source, CUgraphExecUpdateResultInfo *info) {
    CPU_HOLD_LOCK;
    CUgraph graph, fresh;
    CPU_REQUIRE(info, INVALID_VALUE);
    CPU_TRY(find_idle(handle, &graph));
    CPU_TRY(instantiate(&fresh, source));
    *info = (CUgraphExecUpdateResultInfo){.result = compare(graph, fresh)};
    if (!info->result)
        swap_work(graph, fresh);
    cpu_object_destroy(fresh);
    return info->result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}
