/* Making, copying and destroying graphs. */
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

size_t cpu_nodes_find(const CpuNodes *nodes, CUgraphNode node) {
    size_t i = 0;
    while (i < nodes->count && nodes->items[i] != node)
        i++;
    return i;
}

CUresult cpu_nodes_merge(CpuNodes *nodes, const CUgraphNode *more, size_t count) {
    for (size_t i = 0; i < count; i++)
        CPU_REQUIRE(cpu_nodes_find(nodes, more[i]) < nodes->count || cpu_nodes_add(nodes, more[i]),
                    OUT_OF_MEMORY);
    return CUDA_SUCCESS;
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

bool cpu_graph_holds(CUgraph graph, CUgraphNode node) {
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
        CPU_REQUIRE(dependencies && cpu_graph_holds(graph, dependencies[i]), INVALID_VALUE);
        CPU_REQUIRE(cpu_nodes_add(&node->dependencies, dependencies[i]), OUT_OF_MEMORY);
    }
    /* The bodies of a new conditional node do not exist yet. */
    CpuGraphs inner = cpu_work_graphs(&node->work);
    for (CUgraph *body = inner.items; inner.count--; body++)
        CPU_TRY(*body ? cpu_graph_clone(body, *body, CPU_GRAPH, node)
                      : cpu_graph_create(body, CPU_GRAPH, node));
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

CUresult cpu_graph_keep(CUgraph graph, CpuWork *work) {
    CUgraphNode holder = cpu_object_new(sizeof *holder, CPU_GRAPH_KEEPSAKE, graph, finish_node);
    if (!holder)
        cpu_work_free(work);
    CPU_REQUIRE(holder, OUT_OF_MEMORY);
    holder->work = *work;
    return CUDA_SUCCESS;
}

static CUresult copy_nodes(CUgraph clone, CUgraph graph) {
    CUgraphNode *nodes = graph->nodes.items;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CpuWork work;
        CPU_TRY(cpu_work_copy(&work, &nodes[i]->work));
        CPU_TRY(cpu_graph_add(&nodes[i]->copy, clone, NULL, 0, &work));
        nodes[i]->copy->origin = nodes[i]->object.id;
        nodes[i]->copy->disabled = nodes[i]->disabled;
        nodes[i]->copy->priority = nodes[i]->priority;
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

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    CPU_HOLD_LOCK;
    return flags ? CUDA_ERROR_INVALID_VALUE : cpu_graph_create(graph, CPU_GRAPH, NULL);
}

CUresult cuGraphDestroy(CUgraph graph) {
    CPU_ENTER_OBJECT(graph, CPU_GRAPH);
    CPU_REQUIRE(!graph->object.owner && !graph->capturing, INVALID_VALUE);
    cpu_object_destroy(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph) {
    CPU_ENTER_OBJECT(graph, CPU_GRAPH);
    return cpu_graph_clone(clone, graph, CPU_GRAPH, NULL);
}

CUresult cuGraphNodeFindInClone(CUgraphNode *node, CUgraphNode original, CUgraph clone) {
    CPU_ENTER_OBJECT(clone, CPU_GRAPH);
    CPU_REQUIRE(cpu_object_is(original, CPU_GRAPH_NODE), INVALID_VALUE);
    for (size_t i = 0; i < clone->nodes.count; i++)
        if (clone->nodes.items[i]->origin == original->object.id)
            return CPU_ANSWER(node, clone->nodes.items[i]);
    return CUDA_ERROR_INVALID_VALUE;
}
