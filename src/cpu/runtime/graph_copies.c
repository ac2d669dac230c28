/* Graph nodes that copy. Each short form is a three-dimensional copy of one row. */
#include "cpu/runtime/runtime.h"

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemcpy3DParms *given) {
    CUDA_MEMCPY3D copy;
    CPU_CHECK(cpu_runtime_describe_copy(given, &copy));
    return CPU_CALL(cuGraphAddMemcpyNode, node, graph, after, count, &copy, cpu_runtime_context());
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaMemcpy3DParms *given) {
    CUDA_MEMCPY3D copy;
    CPU_CHECK(cpu_runtime_describe_copy(given, &copy));
    return CPU_CALL(cuGraphMemcpyNodeSetParams, node, &copy);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *given) {
    CUDA_MEMCPY3D copy;
    CPU_CHECK(cpu_runtime_describe_copy(given, &copy));
    return CPU_CALL(cuGraphExecMemcpyNodeSetParams, graph, node, &copy, cpu_runtime_context());
}

static enum cudaMemcpyKind kind_of(CUmemorytype from, CUmemorytype to) {
    if (from == CU_MEMORYTYPE_UNIFIED || to == CU_MEMORYTYPE_UNIFIED)
        return cudaMemcpyDefault;
    if (from == CU_MEMORYTYPE_HOST)
        return to == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
    return to == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *result) {
    CUDA_MEMCPY3D copy;
    CPU_EXPECT(result, cudaErrorInvalidValue);
    CPU_CHECK(CPU_CALL(cuGraphMemcpyNodeGetParams, node, &copy));
#define ARRAY(end)                                                                                 \
    (copy.end##MemoryType == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)copy.end##Array : NULL)
    size_t element = 1;
    CPU_CHECK(cpu_runtime_element_size(ARRAY(src) ?: ARRAY(dst), &element));
#define SIDE(end)                                                                                  \
    .end##Array = ARRAY(end),                                                                      \
    .end##Pos = {copy.end##XInBytes / (ARRAY(end) ? element : 1), copy.end##Y, copy.end##Z},       \
    .end##Ptr = {copy.end##MemoryType == CU_MEMORYTYPE_HOST ? (void *)copy.end##Host               \
                                                            : (void *)copy.end##Device,            \
                 copy.end##Pitch, copy.WidthInBytes, copy.end##Height}
    *result = (struct cudaMemcpy3DParms){
        SIDE(src),
        SIDE(dst),
        .extent = {copy.WidthInBytes / element, copy.Height, copy.Depth},
        .kind = kind_of(copy.srcMemoryType, copy.dstMemoryType),
    };
#undef SIDE
#undef ARRAY
    return cudaSuccess;
}

#define UNWRAP(...) __VA_ARGS__

/* The three short forms of a call, given the parameters that come before the copy's own. */
#define SHORT_FORMS(name, parameters, arguments)                                                   \
    cudaError_t name##1D(UNWRAP parameters, void *to, const void *from, size_t size,               \
                         enum cudaMemcpyKind kind) {                                               \
        struct cudaMemcpy3DParms copy = {                                                          \
            .srcPtr.ptr = (void *)from, .dstPtr.ptr = to, .extent = {size, 1, 1}, .kind = kind};   \
        return name(UNWRAP arguments, &copy);                                                      \
    }                                                                                              \
    cudaError_t name##ToSymbol(UNWRAP parameters, const void *symbol, const void *from,            \
                               size_t size, size_t offset, enum cudaMemcpyKind kind) {             \
        void *to = NULL;                                                                           \
        CPU_CHECK(cpu_runtime_locate(symbol, offset, size, &to));                                  \
        return name##1D(UNWRAP arguments, to, from, size, kind);                                   \
    }                                                                                              \
    cudaError_t name##FromSymbol(UNWRAP parameters, void *to, const void *symbol, size_t size,     \
                                 size_t offset, enum cudaMemcpyKind kind) {                        \
        void *from = NULL;                                                                         \
        CPU_CHECK(cpu_runtime_locate(symbol, offset, size, &from));                                \
        return name##1D(UNWRAP arguments, to, from, size, kind);                                   \
    }

SHORT_FORMS(cudaGraphAddMemcpyNode,
            (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count),
            (node, graph, after, count))
SHORT_FORMS(cudaGraphMemcpyNodeSetParams, (cudaGraphNode_t node), (node))
SHORT_FORMS(cudaGraphExecMemcpyNodeSetParams, (cudaGraphExec_t graph, cudaGraphNode_t node),
            (graph, node))
