/* The shape of a graph: listing its nodes and edges, and adding and removing them. */
#include "cpu/driver/work/work.h"

#include <string.h>

static CUgraph graph_of(CUgraphNode node) {
    return (CUgraph)node->object.owner;
}

static bool remove_from(CpuNodes *nodes, CUgraphNode node) {
    size_t i = cpu_nodes_find(nodes, node);
    if (i == nodes->count)
        return false;
    memmove(nodes->items + i, nodes->items + i + 1, (--nodes->count - i) * sizeof(CUgraphNode));
    return true;
}

static bool depends_on(CUgraphNode node, CUgraphNode earlier) {
    return cpu_nodes_find(&node->dependencies, earlier) < node->dependencies.count;
}

static CUresult change_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                             size_t count, bool add) {
    CPU_ENTER_OBJECT(graph, CPU_GRAPH);
    for (size_t i = 0; i < count; i++)
        CPU_REQUIRE(from && to && cpu_graph_holds(graph, from[i]) &&
                        cpu_graph_holds(graph, to[i]) && depends_on(to[i], from[i]) != add,
                    INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        if (add)
            CPU_REQUIRE(cpu_nodes_add(&to[i]->dependencies, from[i]), OUT_OF_MEMORY);
        else
            remove_from(&to[i]->dependencies, from[i]);
    return CUDA_SUCCESS;
}

/* An edge's data can only loosen the order, so keeping the full order is always right. */
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edges, size_t count) {
    (void)edges;
    return change_edges(graph, from, to, count, true);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edges, size_t count) {
    (void)edges;
    return change_edges(graph, from, to, count, false);
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
    CPU_ENTER_OBJECT(node, CPU_GRAPH_NODE);
    CpuNodes *nodes = &graph_of(node)->nodes;
    CPU_REQUIRE(!graph_of(node)->capturing, ILLEGAL_STATE);
    remove_from(nodes, node);
    for (size_t i = 0; i < nodes->count; i++)
        remove_from(&nodes->items[i]->dependencies, node);
    cpu_object_destroy(node);
    return CUDA_SUCCESS;
}

/* The caller's arrays. With none, it only wants the count. */
typedef struct Listing {
    CUgraphNode *nodes, *ends;
    CUgraphEdgeData *edges;
    size_t *room, count;
} Listing;

static void put(Listing *listing, size_t i, CUgraphNode node, CUgraphNode end) {
    listing->nodes[i] = node;
    if (listing->ends)
        listing->ends[i] = end;
    if (listing->edges)
        listing->edges[i] = (CUgraphEdgeData){0};
}

static void list(Listing *listing, CUgraphNode node, CUgraphNode end) {
    if (!listing->nodes)
        listing->count++;
    else if (listing->room && listing->count < *listing->room)
        put(listing, listing->count++, node, end);
}

static CUresult end_listing(Listing *listing) {
    CPU_REQUIRE(listing->room, INVALID_VALUE);
    for (size_t i = listing->count; listing->nodes && i < *listing->room; i++)
        put(listing, i, NULL, NULL);
    return CPU_ANSWER(listing->room, listing->count);
}

static CUresult list_nodes(CUgraph graph, bool only_roots, Listing listing) {
    CPU_ENTER_OBJECT(graph, CPU_GRAPH);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!only_roots || !graph->nodes.items[i]->dependencies.count)
            list(&listing, graph->nodes.items[i], NULL);
    return end_listing(&listing);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return list_nodes(graph, false, (Listing){nodes, .room = count});
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    return list_nodes(graph, true, (Listing){nodes, .room = count});
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edges,
                         size_t *count) {
    CPU_ENTER_OBJECT(graph, CPU_GRAPH);
    CPU_REQUIRE(!from == !to, INVALID_VALUE);
    Listing listing = {from, to, edges, count, 0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        for (size_t k = 0; k < node->dependencies.count; k++)
            list(&listing, node->dependencies.items[k], node);
    }
    return end_listing(&listing);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                    size_t *count) {
    CPU_ENTER_OBJECT(node, CPU_GRAPH_NODE);
    Listing listing = {nodes, NULL, edges, count, 0};
    for (size_t i = 0; i < node->dependencies.count; i++)
        list(&listing, node->dependencies.items[i], NULL);
    return end_listing(&listing);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                      size_t *count) {
    CPU_ENTER_OBJECT(node, CPU_GRAPH_NODE);
    Listing listing = {nodes, NULL, edges, count, 0};
    const CpuNodes *all = &graph_of(node)->nodes;
    for (size_t i = 0; i < all->count; i++)
        if (depends_on(all->items[i], node))
            list(&listing, all->items[i], NULL);
    return end_listing(&listing);
}
