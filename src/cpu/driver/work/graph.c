/* Building graphs, and looking into them. */
#include "cpu/driver/work/work.h"

#include <stdlib.h>

/* The capacity is the count rounded up to a power of two. */
bool cpu_nodes_add(CpuNodes *nodes, CUgraphNode node) {
    if (!(nodes->count & (nodes->count - 1))) {
        CUgraphNode *items =
            reallocarray(nodes->items, nodes->count ? 2 * nodes->count : 1, sizeof(CUgraphNode));
        if (!items)
            return false;
        nodes->items = items;
    }
    nodes->items[nodes->count++] = node;
    return true;
}

void cpu_nodes_clear(CpuNodes *nodes) {
    free(nodes->items);
    *nodes = (CpuNodes){0};
}

static void finish_node(void *object) {
    CUgraphNode node = object;
    cpu_work_free(&node->work);
    cpu_nodes_clear(&node->dependencies);
}

static void finish_graph(void *object) {
    cpu_nodes_clear(&((CUgraph)object)->nodes);
}

static bool is_node_of(CUgraphNode node, CUgraph graph) {
    return cpu_object_is(node, CPU_GRAPH_NODE) && node->object.owner == &graph->object;
}

CUresult cpu_graph_create(CUgraph *graph, CpuKind kind, void *owner) {
    CPU_REQUIRE(graph, INVALID_VALUE);
    *graph = cpu_object_new(sizeof **graph, kind, owner, finish_graph);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult fill_node(CUgraphNode node, CUgraph graph, const CUgraphNode *dependencies,
                          size_t count) {
    for (size_t i = 0; i < count; i++) {
        CPU_REQUIRE(dependencies && is_node_of(dependencies[i], graph), INVALID_VALUE);
        CPU_REQUIRE(cpu_nodes_add(&node->dependencies, dependencies[i]), OUT_OF_MEMORY);
    }
    if (node->work.type == CU_GRAPH_NODE_TYPE_GRAPH)
        CPU_TRY(cpu_graph_clone(&node->work.graph, node->work.graph, CPU_GRAPH, node));
    return cpu_nodes_add(&graph->nodes, node) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cpu_graph_add(CUgraphNode *result, CUgraph graph, const CUgraphNode *dependencies,
                       size_t count, CpuWork *work) {
    CUgraphNode node = cpu_object_new(sizeof *node, CPU_GRAPH_NODE, graph, finish_node);
    if (!node)
        cpu_work_free(work);
    CPU_REQUIRE(node, OUT_OF_MEMORY);
    node->work = *work;
    work->type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUresult status = fill_node(node, graph, dependencies, count);
    if (status == CUDA_SUCCESS)
        *result = node;
    else
        cpu_object_destroy(node);
    return status;
}

static CUresult copy_nodes(CUgraph clone, CUgraph graph) {
    CUgraphNode *nodes = graph->nodes.items;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CpuWork work;
        CPU_TRY(cpu_work_copy(&work, &nodes[i]->work));
        CPU_TRY(cpu_graph_add(&nodes[i]->copy, clone, NULL, 0, &work));
        nodes[i]->copy->origin = nodes[i]->object.id;
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        for (size_t k = 0; k < nodes[i]->dependencies.count; k++)
            CPU_REQUIRE(
                cpu_nodes_add(&nodes[i]->copy->dependencies, nodes[i]->dependencies.items[k]->copy),
                OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

CUresult cpu_graph_clone(CUgraph *result, CUgraph graph, CpuKind kind, void *owner) {
    CPU_REQUIRE(result, INVALID_VALUE);
    CUgraph clone;
    CPU_TRY(cpu_graph_create(&clone, kind, owner));
    CUresult status = copy_nodes(clone, graph);
    if (status == CUDA_SUCCESS)
        *result = clone;
    else
        cpu_object_destroy(clone);
    return status;
}

#define ENTER_GRAPH(graph)                                                                         \
    CPU_HOLD_LOCK;                                                                                 \
    CPU_REQUIRE(cpu_object_is(graph, CPU_GRAPH), INVALID_VALUE)

#define ENTER_NODE(node, kind)                                                                     \
    CPU_HOLD_LOCK;                                                                                 \
    CPU_REQUIRE(cpu_object_is(node, CPU_GRAPH_NODE) &&                                             \
                    (node)->work.type == CU_GRAPH_NODE_TYPE_##kind,                                \
                INVALID_VALUE)

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    CPU_HOLD_LOCK;
    return flags ? CUDA_ERROR_INVALID_VALUE : cpu_graph_create(graph, CPU_GRAPH, NULL);
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER_GRAPH(graph);
    CPU_REQUIRE(!graph->object.owner && !graph->capturing, INVALID_VALUE);
    cpu_object_destroy(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph) {
    ENTER_GRAPH(graph);
    return cpu_graph_clone(clone, graph, CPU_GRAPH, NULL);
}

static CUresult add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                    CpuWork work) {
    ENTER_GRAPH(graph);
    CPU_REQUIRE(node, INVALID_VALUE);
    CPU_REQUIRE(work.type != CU_GRAPH_NODE_TYPE_GRAPH || cpu_object_is(work.graph, CPU_GRAPH),
                INVALID_VALUE);
    CPU_TRY(cpu_work_check(&work));
    return cpu_graph_add(node, graph, dependencies, count, &work);
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *launch) {
    ENTER_GRAPH(graph);
    CPU_REQUIRE(node, INVALID_VALUE);
    CpuWork work;
    CPU_TRY(cpu_kernel_work(&work, launch, false));
    return cpu_graph_add(node, graph, dependencies, count, &work);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_MEMCPY3D *copy, CUcontext context) {
    CPU_REQUIRE(copy && context, INVALID_VALUE);
    return add(node, graph, dependencies, count,
               (CpuWork){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy});
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *fill,
                              CUcontext context) {
    CPU_REQUIRE(fill && context, INVALID_VALUE);
    return add(node, graph, dependencies, count,
               (CpuWork){CU_GRAPH_NODE_TYPE_MEMSET, .fill = *fill});
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                            size_t count, const CUDA_HOST_NODE_PARAMS *host) {
    CPU_REQUIRE(host, INVALID_VALUE);
    return add(node, graph, dependencies, count, (CpuWork){CU_GRAPH_NODE_TYPE_HOST, .host = *host});
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, CUgraph child) {
    return add(node, graph, dependencies, count,
               (CpuWork){CU_GRAPH_NODE_TYPE_GRAPH, .graph = child});
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                             size_t count) {
    return add(node, graph, dependencies, count, (CpuWork){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

/* An edge's data can only loosen the order, so keeping the full order is always right. */
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edges, size_t count) {
    (void)edges;
    ENTER_GRAPH(graph);
    for (size_t i = 0; i < count; i++) {
        CPU_REQUIRE(from && to && is_node_of(from[i], graph) && is_node_of(to[i], graph),
                    INVALID_VALUE);
        CPU_REQUIRE(cpu_nodes_add(&to[i]->dependencies, from[i]), OUT_OF_MEMORY);
    }
    return CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph graph, bool only_roots, CUgraphNode *nodes, size_t *count) {
    ENTER_GRAPH(graph);
    CPU_REQUIRE(count, INVALID_VALUE);
    size_t found = 0;
    for (size_t i = 0; i < graph->nodes.count && (!nodes || found < *count); i++) {
        if (only_roots && graph->nodes.items[i]->dependencies.count)
            continue;
        if (nodes)
            nodes[found] = graph->nodes.items[i];
        found++;
    }
    for (size_t i = found; nodes && i < *count; i++)
        nodes[i] = NULL;
    return CPU_ANSWER(count, found);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return list_nodes(graph, false, nodes, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return list_nodes(graph, true, nodes, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(cpu_object_is(node, CPU_GRAPH_NODE), INVALID_VALUE);
    return CPU_ANSWER(type, node->work.type);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *launch) {
    ENTER_NODE(node, KERNEL);
    return CPU_ANSWER(launch, node->work.kernel.launch);
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *launch) {
    ENTER_NODE(node, KERNEL);
    CpuWork work;
    CPU_TRY(cpu_kernel_work(&work, launch, node->work.kernel.cooperative));
    cpu_work_free(&node->work);
    node->work = work;
    return CUDA_SUCCESS;
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *copy) {
    ENTER_NODE(node, MEMCPY);
    return CPU_ANSWER(copy, node->work.copy);
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *fill) {
    ENTER_NODE(node, MEMSET);
    return CPU_ANSWER(fill, node->work.fill);
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph) {
    ENTER_NODE(node, GRAPH);
    return CPU_ANSWER(graph, node->work.graph);
}
