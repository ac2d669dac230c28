/* Graph nodes whose descriptions differ between the two APIs. */
#include "cpu/runtime/runtime.h"

static cudaError_t describe_launch(const struct cudaKernelNodeParams *given,
                                   CUDA_KERNEL_NODE_PARAMS *launch) {
    CPU_EXPECT(given, cudaErrorInvalidValue);
    dim3 grid = given->gridDim, block = given->blockDim;
    *launch = (CUDA_KERNEL_NODE_PARAMS){
        NULL,
        grid.x,
        grid.y,
        grid.z,
        block.x,
        block.y,
        block.z,
        given->sharedMemBytes,
        given->kernelParams,
        given->extra,
        NULL,
        NULL,
    };
    /* It may be the driver's own handle, as cudaGraphKernelNodeGetParams gave it. */
    CUkernel kernel;
    CPU_CHECK(cpu_runtime_kernel(given->func, &kernel));
    if (cpu_driver.cuKernelGetFunction(&launch->func, kernel) != CUDA_SUCCESS)
        launch->func = given->func;
    return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS launch;
    CPU_CHECK(describe_launch(given, &launch));
    return CPU_CALL(cuGraphAddKernelNode, node, graph, dependencies, count, &launch);
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS launch;
    CPU_CHECK(describe_launch(given, &launch));
    return CPU_CALL(cuGraphKernelNodeSetParams, node, &launch);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *given) {
    CUDA_KERNEL_NODE_PARAMS launch;
    CPU_CHECK(describe_launch(given, &launch));
    return CPU_CALL(cuGraphExecKernelNodeSetParams, graph, node, &launch);
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                         struct cudaKernelNodeParams *result) {
    CUDA_KERNEL_NODE_PARAMS launch;
    CPU_EXPECT(result, cudaErrorInvalidValue);
    CPU_CHECK(CPU_CALL(cuGraphKernelNodeGetParams, node, &launch));
    *result = (struct cudaKernelNodeParams){
        .func = (void *)cpu_runtime_host_function(launch.func) ?: (void *)launch.func,
        .gridDim = {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
        .blockDim = {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
        .sharedMemBytes = launch.sharedMemBytes,
        .kernelParams = launch.kernelParams,
        .extra = launch.extra,
    };
    return cudaSuccess;
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaMemcpy3DParms *given) {
    CUDA_MEMCPY3D copy;
    CUcontext context;
    CPU_CHECK(cpu_runtime_describe_copy(given, &copy));
    CPU_CHECK(CPU_CALL(cuCtxGetCurrent, &context));
    return CPU_CALL(cuGraphAddMemcpyNode, node, graph, dependencies, count, &copy, context);
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *dependencies, size_t count, void *to,
                                     const void *from, size_t size, enum cudaMemcpyKind kind) {
    struct cudaMemcpy3DParms copy = {
        .srcPtr.ptr = (void *)from, .dstPtr.ptr = to, .extent = {size, 1, 1}, .kind = kind};
    return cudaGraphAddMemcpyNode(node, graph, dependencies, count, &copy);
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaMemsetParams *fill) {
    CUcontext context;
    CPU_CHECK(CPU_CALL(cuCtxGetCurrent, &context));
    return CPU_CALL(cuGraphAddMemsetNode, node, graph, dependencies, count,
                    (const CUDA_MEMSET_NODE_PARAMS *)fill, context);
}
