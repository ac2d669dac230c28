/* Adding, reading and changing nodes. Each call for one type of node is a form of the general one.
 */
#include "cpu/driver/work/work.h"

#include "cpu/common/stop.h"
#include "cpu/driver/code/code.h"

#include <stdlib.h>
#include <string.h>

static CUresult describe_choice(CpuChoiceWork *choice, const CUDA_CONDITIONAL_NODE_PARAMS *given) {
    unsigned most = given->type == CU_GRAPH_COND_TYPE_IF       ? 2
                    : given->type == CU_GRAPH_COND_TYPE_WHILE  ? 1
                    : given->type == CU_GRAPH_COND_TYPE_SWITCH ? UINT32_MAX
                                                               : 0;
    CPU_REQUIRE(given->size && given->size <= most, INVALID_VALUE);
    CPU_TRY(cpu_graph_memory_name(&choice->condition, given->handle));
    choice->type = given->type;
    choice->bodies = (CpuGraphs){calloc(given->size, sizeof(CUgraph)), given->size};
    if (choice->bodies.items)
        return CUDA_SUCCESS;
    cpu_graph_memory_count_node(&choice->condition, -1);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult describe(CpuWork *work, const CUgraphNodeParams *given, bool cooperative) {
    CPU_REQUIRE(given, INVALID_VALUE);
    *work = (CpuWork){.type = given->type};
    CUcontext context;
    switch (given->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: /* a later version of a structure starts with the earlier */
        return cpu_kernel_work(work, (const CUDA_KERNEL_NODE_PARAMS *)&given->kernel, cooperative);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        work->copy = given->memcpy.copyParams;
        return cpu_work_check(work);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        work->fill = *(const CUDA_MEMSET_NODE_PARAMS *)&given->memset;
        return cpu_work_check(work);
    case CU_GRAPH_NODE_TYPE_HOST:
        work->host = (CUDA_HOST_NODE_PARAMS){given->host.fn, given->host.userData};
        return cpu_work_check(work);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        if (given->graph.ownership)
            cpu_stop_lacking("moving a child graph into its parent");
        CPU_REQUIRE(cpu_object_is(work->graph = given->graph.graph, CPU_GRAPH), INVALID_VALUE);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return cpu_event_name(&work->event, given->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return cpu_event_name(&work->event, given->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        CPU_TRY(cpu_current(&context));
        CPU_REQUIRE(!given->alloc.poolProps.location.id, INVALID_VALUE);
        return cpu_graph_memory_create(&work->memory, context, given->alloc.bytesize);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return cpu_graph_memory_name(&work->memory, given->free.dptr);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return describe_choice(&work->choice, &given->conditional);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        cpu_stop_lacking("graph nodes for semaphores and memory operations");
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

/* An edge's data can only loosen the order, so keeping the full order is always right. */
CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                        const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *given) {
    (void)edges;
    CPU_HOLD_LOCK;
    CPU_REQUIRE(node && cpu_object_is(graph, CPU_GRAPH), INVALID_VALUE);
    CpuWork work;
    CPU_TRY(describe(&work, given, false));
    CPU_TRY(cpu_graph_add(node, graph, dependencies, count, &work));
    if (given->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        given->alloc.dptr = (*node)->work.memory.address;
    if (given->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        given->conditional.phGraph_out = (*node)->work.choice.bodies.items;
    return CUDA_SUCCESS;
}

static CUresult change(CUgraphNode node, const CUgraphNodeParams *given) {
    CPU_REQUIRE(given && given->type == node->work.type, INVALID_VALUE);
    CPU_REQUIRE(given->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
                    given->type != CU_GRAPH_NODE_TYPE_MEM_FREE &&
                    given->type != CU_GRAPH_NODE_TYPE_CONDITIONAL,
                NOT_SUPPORTED);
    CpuWork work;
    CPU_TRY(describe(&work, given,
                     given->type == CU_GRAPH_NODE_TYPE_KERNEL && node->work.kernel.cooperative));
    if (work.type == CU_GRAPH_NODE_TYPE_KERNEL)
        memcpy(work.kernel.cluster, node->work.kernel.cluster, sizeof work.kernel.cluster);
    if (work.type == CU_GRAPH_NODE_TYPE_GRAPH) {
        CPU_TRY(cpu_graph_clone(&work.graph, work.graph, CPU_GRAPH, node));
        cpu_object_destroy(node->work.graph);
    }
    cpu_work_free(&node->work);
    node->work = work;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *given) {
    CPU_ENTER_OBJECT(node, CPU_GRAPH_NODE);
    return change(node, given);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec graph, CUgraphNode original,
                                  CUgraphNodeParams *given) {
    CPU_HOLD_LOCK;
    CUgraphNode node;
    CPU_TRY(cpu_replay_find_node(graph, original, &node));
    if (given && given->type == CU_GRAPH_NODE_TYPE_GRAPH && node->work.type == given->type)
        return cpu_replay_update(node->work.graph, given->graph.graph, NULL);
    return change(node, given);
}

/* A library's function is shown with its kernel, whichever of them was given. */
static CUDA_KERNEL_NODE_PARAMS with_kernel(CUDA_KERNEL_NODE_PARAMS launch) {
    launch.kern = NULL;
    if (!cpu_object_is(launch.func, CPU_FUNCTION))
        return launch;
    CUmodule module = (CUmodule)launch.func->object.owner;
    CUlibrary library = module->library;
    for (uint32_t i = 0; library && library->kernels && i < library->kernel_count; i++)
        if (module->functions[library->kernels[i]->index] == launch.func)
            launch.kern = library->kernels[i];
    launch.ctx = (CUcontext)module->object.owner;
    return launch;
}

#define AS(kind, ...) (&(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_##kind, __VA_ARGS__})

#define AS_KERNEL(p)                                                                               \
    AS(KERNEL, .kernel = {(p)->func, (p)->gridDimX, (p)->gridDimY, (p)->gridDimZ, (p)->blockDimX,  \
                          (p)->blockDimY, (p)->blockDimZ, (p)->sharedMemBytes, (p)->kernelParams,  \
                          (p)->extra, (p)->kern, (p)->ctx})
#define AS_MEMCPY(p) AS(MEMCPY, .memcpy.copyParams = *(p))
#define AS_MEMSET(p)                                                                               \
    AS(MEMSET, .memset = {(p)->dst, (p)->pitch, (p)->value, (p)->elementSize, (p)->width,          \
                          (p)->height, NULL})
#define AS_HOST(p) AS(HOST, .host = {(p)->fn, (p)->userData})
#define AS_GRAPH(p) AS(GRAPH, .graph.graph = (p))
#define AS_EVENT_RECORD(p) AS(EVENT_RECORD, .eventRecord.event = (p))
#define AS_WAIT_EVENT(p) AS(WAIT_EVENT, .eventWait.event = (p))
#define AS_MEM_FREE(p) AS(MEM_FREE, .free.dptr = (p))

/* Copies and fills also name a context, which changes nothing in one address space. */
#define IN_CONTEXT , __attribute__((unused)) CUcontext context

#define ADD(name, kind, Given, ...)                                                                \
    CUresult name(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,        \
                  Given given __VA_ARGS__) {                                                       \
        return cuGraphAddNode(node, graph, after, NULL, count, given ? AS_##kind(given) : NULL);   \
    }
#define SET(name, kind, Given)                                                                     \
    CUresult name(CUgraphNode node, Given given) {                                                 \
        return cuGraphNodeSetParams(node, given ? AS_##kind(given) : NULL);                        \
    }
#define SET_EXEC(name, kind, Given, ...)                                                           \
    CUresult name(CUgraphExec graph, CUgraphNode node, Given given __VA_ARGS__) {                  \
        return cuGraphExecNodeSetParams(graph, node, given ? AS_##kind(given) : NULL);             \
    }
#define GET(name, kind, Place, ...)                                                                \
    CUresult name(CUgraphNode node, Place place) {                                                 \
        CPU_ENTER_OBJECT(node, CPU_GRAPH_NODE);                                                    \
        const CpuWork *work = &node->work;                                                         \
        CPU_REQUIRE(work->type == CU_GRAPH_NODE_TYPE_##kind, INVALID_VALUE);                       \
        return CPU_ANSWER(place, (__VA_ARGS__));                                                   \
    }

ADD(cuGraphAddKernelNode, KERNEL, const CUDA_KERNEL_NODE_PARAMS *, )
ADD(cuGraphAddMemcpyNode, MEMCPY, const CUDA_MEMCPY3D *, IN_CONTEXT)
ADD(cuGraphAddMemsetNode, MEMSET, const CUDA_MEMSET_NODE_PARAMS *, IN_CONTEXT)
ADD(cuGraphAddHostNode, HOST, const CUDA_HOST_NODE_PARAMS *, )
ADD(cuGraphAddChildGraphNode, GRAPH, CUgraph, )
ADD(cuGraphAddEventRecordNode, EVENT_RECORD, CUevent, )
ADD(cuGraphAddEventWaitNode, WAIT_EVENT, CUevent, )
ADD(cuGraphAddMemFreeNode, MEM_FREE, CUdeviceptr, )

SET(cuGraphKernelNodeSetParams, KERNEL, const CUDA_KERNEL_NODE_PARAMS *)
SET(cuGraphMemcpyNodeSetParams, MEMCPY, const CUDA_MEMCPY3D *)
SET(cuGraphMemsetNodeSetParams, MEMSET, const CUDA_MEMSET_NODE_PARAMS *)
SET(cuGraphHostNodeSetParams, HOST, const CUDA_HOST_NODE_PARAMS *)
SET(cuGraphEventRecordNodeSetEvent, EVENT_RECORD, CUevent)
SET(cuGraphEventWaitNodeSetEvent, WAIT_EVENT, CUevent)

SET_EXEC(cuGraphExecKernelNodeSetParams, KERNEL, const CUDA_KERNEL_NODE_PARAMS *, )
SET_EXEC(cuGraphExecMemcpyNodeSetParams, MEMCPY, const CUDA_MEMCPY3D *, IN_CONTEXT)
SET_EXEC(cuGraphExecMemsetNodeSetParams, MEMSET, const CUDA_MEMSET_NODE_PARAMS *, IN_CONTEXT)
SET_EXEC(cuGraphExecHostNodeSetParams, HOST, const CUDA_HOST_NODE_PARAMS *, )
SET_EXEC(cuGraphExecChildGraphNodeSetParams, GRAPH, CUgraph, )
SET_EXEC(cuGraphExecEventRecordNodeSetEvent, EVENT_RECORD, CUevent, )
SET_EXEC(cuGraphExecEventWaitNodeSetEvent, WAIT_EVENT, CUevent, )

GET(cuGraphKernelNodeGetParams, KERNEL, CUDA_KERNEL_NODE_PARAMS *, with_kernel(work->kernel.launch))
GET(cuGraphMemcpyNodeGetParams, MEMCPY, CUDA_MEMCPY3D *, work->copy)
GET(cuGraphMemsetNodeGetParams, MEMSET, CUDA_MEMSET_NODE_PARAMS *, work->fill)
GET(cuGraphHostNodeGetParams, HOST, CUDA_HOST_NODE_PARAMS *, work->host)
GET(cuGraphChildGraphNodeGetGraph, GRAPH, CUgraph *, work->graph)
GET(cuGraphEventRecordNodeGetEvent, EVENT_RECORD, CUevent *, work->event.handle)
GET(cuGraphEventWaitNodeGetEvent, WAIT_EVENT, CUevent *, work->event.handle)
GET(cuGraphMemFreeNodeGetParams, MEM_FREE, CUdeviceptr *, work->memory.address)
GET(cuGraphMemAllocNodeGetParams, MEM_ALLOC, CUDA_MEM_ALLOC_NODE_PARAMS *,
    (CUDA_MEM_ALLOC_NODE_PARAMS){.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                 .bytesize = work->memory.size,
                                 .dptr = work->memory.address})

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                             size_t count) {
    return cuGraphAddNode(node, graph, after, NULL, count, AS(EMPTY, ));
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *given) {
    CPU_REQUIRE(given, INVALID_VALUE);
    CUgraphNodeParams *general =
        AS(MEM_ALLOC, .alloc = {.poolProps = given->poolProps, .bytesize = given->bytesize});
    CPU_TRY(cuGraphAddNode(node, graph, after, NULL, count, general));
    given->dptr = general->alloc.dptr;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    CPU_ENTER_OBJECT(node, CPU_GRAPH_NODE);
    return CPU_ANSWER(type, node->work.type);
}
