/* Executable graphs: making, changing and launching them. */
#include "cpu/driver/work/work.h"

#include <stdlib.h>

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
            CpuGraphs inner = cpu_work_graphs(&node->work);
            for (unsigned k = 0; k < inner.count; k++)
                if (!sort_nodes(inner.items[k]))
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

CUresult cuGraphInstantiate(CUgraphExec *result, CUgraph graph, unsigned long long flags) {
    CPU_ENTER(context);
    CPU_REQUIRE(!(flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH), NOT_SUPPORTED);
    CPU_TRY(instantiate((CUgraph *)result, graph));
    ((CUgraph)*result)->flags = flags & ~(uint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t *flags) {
    CPU_ENTER_OBJECT(handle, CPU_GRAPH_EXEC);
    return CPU_ANSWER(flags, ((CUgraph)handle)->flags);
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
    CPU_ENTER_OBJECT(handle, CPU_GRAPH_EXEC);
    return cpu_submit(stream, &(CpuWork){CU_GRAPH_NODE_TYPE_GRAPH, .graph = (CUgraph)handle});
}

/* The graph is already where it runs. */
CUresult cuGraphUpload(CUgraphExec handle, CUstream stream) {
    CPU_ENTER_OBJECT(handle, CPU_GRAPH_EXEC);
    return cpu_stream_find(stream, &stream);
}

static CUgraphNode find_copy(CUgraph graph, uint64_t origin) {
    CUgraphNode found = NULL;
    for (size_t i = 0; i < graph->nodes.count && !found; i++) {
        CUgraphNode node = graph->nodes.items[i];
        found = node->origin == origin ? node : NULL;
        CpuGraphs inner = cpu_work_graphs(&node->work);
        for (unsigned k = 0; k < inner.count && !found; k++)
            found = find_copy(inner.items[k], origin);
    }
    return found;
}

CUresult cpu_replay_find_node(CUgraphExec handle, CUgraphNode original, CUgraphNode *node) {
    CUgraph graph;
    CPU_TRY(find_idle(handle, &graph));
    CPU_REQUIRE(cpu_object_is(original, CPU_GRAPH_NODE), INVALID_VALUE);
    return (*node = find_copy(graph, original->object.id)) ? CUDA_SUCCESS
                                                           : CUDA_ERROR_INVALID_VALUE;
}

static CUresult find_switchable(CUgraphExec handle, CUgraphNode original, CUgraphNode *node) {
    CPU_TRY(cpu_replay_find_node(handle, original, node));
    return (*node)->work.type <= CU_GRAPH_NODE_TYPE_MEMSET ? CUDA_SUCCESS
                                                           : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode node, unsigned enabled) {
    CPU_HOLD_LOCK;
    CPU_TRY(find_switchable(handle, node, &node));
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode node, unsigned *enabled) {
    CPU_HOLD_LOCK;
    CPU_TRY(find_switchable(handle, node, &node));
    return CPU_ANSWER(enabled, !node->disabled);
}

static int by_age(const void *a, const void *b) {
    uint64_t first = (*(const CUgraphNode *)a)->object.id;
    uint64_t second = (*(const CUgraphNode *)b)->object.id;
    return (first > second) - (first < second);
}

/* The nodes that nothing depends on, oldest first. Leaves each node without a partner. */
static bool list_ends(CUgraph graph, CpuNodes *ends) {
    CUgraphNode *nodes = graph->nodes.items;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        nodes[i]->copy = NULL;
        nodes[i]->placed = false;
        for (size_t k = 0; k < nodes[i]->dependencies.count; k++)
            nodes[i]->dependencies.items[k]->placed = true;
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!nodes[i]->placed && !cpu_nodes_add(ends, nodes[i]))
            return false;
    if (ends->count)
        qsort(ends->items, ends->count, sizeof(CUgraphNode), by_age);
    return true;
}

static bool pair(const CpuNodes *a, const CpuNodes *b) {
    bool paired = a->count == b->count;
    for (size_t i = 0; i < a->count && paired; i++) {
        CUgraphNode first = a->items[i], second = b->items[i];
        paired = first->copy == second || (!first->copy && !second->copy);
        first->copy = second;
        second->copy = first;
    }
    return paired;
}

/* Pairs the ends in their order, and from there the dependencies in theirs. Both graphs are sorted,
 * so going backwards each node has its partner already. */
static CUgraphExecUpdateResult compare(CUgraph a, CUgraph b) {
    CpuNodes ends[2] = {0};
    CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    if (!list_ends(a, &ends[0]) || !list_ends(b, &ends[1]))
        result = CU_GRAPH_EXEC_UPDATE_ERROR;
    else if (a->nodes.count != b->nodes.count || !pair(&ends[0], &ends[1]))
        result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    cpu_nodes_clear(&ends[0]);
    cpu_nodes_clear(&ends[1]);
    for (size_t i = a->nodes.count; i-- > 0 && !result;) {
        CUgraphNode first = a->nodes.items[i], second = first->copy;
        CpuGraphs old = cpu_work_graphs(&first->work), fresh = cpu_work_graphs(&second->work);
        if (first->work.type != second->work.type)
            result = CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        else if (!pair(&first->dependencies, &second->dependencies) || old.count != fresh.count)
            result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        for (unsigned k = 0; k < old.count && !result; k++)
            result = compare(old.items[k], fresh.items[k]);
    }
    return result;
}

/* Inner graphs belong to their nodes, so they stay and only their work moves. */
static void swap_work(CUgraph a) {
    for (size_t i = 0; i < a->nodes.count; i++) {
        CpuWork *first = &a->nodes.items[i]->work, *second = &a->nodes.items[i]->copy->work;
        CpuWork kept = *first;
        *first = *second;
        *second = kept;
        CpuGraphs fresh = cpu_work_graphs(first), old = cpu_work_graphs(second);
        for (unsigned k = 0; k < old.count; k++) {
            CUgraph own = old.items[k];
            old.items[k] = fresh.items[k];
            fresh.items[k] = own;
            swap_work(own);
        }
    }
}

CUresult cpu_replay_update(CUgraph graph, CUgraph source, CUgraphExecUpdateResultInfo *info) {
    CUgraph fresh;
    CPU_TRY(instantiate(&fresh, source));
    CUgraphExecUpdateResult result = compare(graph, fresh);
    CPU_OFFER(info, (CUgraphExecUpdateResultInfo){.result = result});
    if (!result)
        swap_work(graph);
    cpu_object_destroy(fresh);
    return result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec handle, CUgraph source, CUgraphExecUpdateResultInfo *info) {
    CPU_HOLD_LOCK;
    CUgraph graph;
    CPU_REQUIRE(info, INVALID_VALUE);
    CPU_TRY(find_idle(handle, &graph));
    return cpu_replay_update(graph, source, info);
}
