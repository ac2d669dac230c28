/* What can be done with a piece of work, whatever its kind. */
#include "cpu/driver/work/work.h"

#include <stdlib.h>
#include <string.h>

CUresult cpu_work_check(const CpuWork *work) {
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return cpu_copy_check(&work->copy);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return cpu_fill_check(&work->fill);
    case CU_GRAPH_NODE_TYPE_HOST:
        return work->host.fn ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    default:
        return CUDA_SUCCESS;
    }
}

/* Memory that a node names may have been freed since, which a GPU finds out by faulting. */
static CUresult run_graph(CUcontext context, CUgraph graph) {
    for (size_t i = 0; i < graph->nodes.count && !context->failure; i++) {
        const CpuWork *work = &graph->nodes.items[i]->work;
        if (cpu_work_check(work) != CUDA_SUCCESS)
            context->failure = CUDA_ERROR_ILLEGAL_ADDRESS;
        else
            CPU_TRY(cpu_work_run(context, work));
    }
    return CUDA_SUCCESS;
}

CUresult cpu_work_run(CUcontext context, const CpuWork *work) {
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return cpu_kernel_run(context, &work->kernel);
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return run_graph(context, work->graph);
    cpu_begin_running();
    if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        cpu_copy_run(&work->copy);
    else if (work->type == CU_GRAPH_NODE_TYPE_MEMSET)
        cpu_fill_run(&work->fill);
    else if (work->type == CU_GRAPH_NODE_TYPE_HOST)
        work->host.fn(work->host.userData);
    cpu_end_running();
    return CUDA_SUCCESS;
}

CUresult cpu_work_copy(CpuWork *to, const CpuWork *from) {
    *to = *from;
    if (from->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return CUDA_SUCCESS;
    const CpuKernelWork *original = &from->kernel;
    char *old = (char *)original->launch.kernelParams, *block = malloc(original->block_bytes);
    CPU_REQUIRE(to->kernel.launch.kernelParams = (void **)block, OUT_OF_MEMORY);
    memcpy(block, old, original->block_bytes);
    to->kernel.values = block + ((char *)original->values - old);
    for (uint32_t i = 0; i < original->parameter_count; i++)
        to->kernel.launch.kernelParams[i] =
            block + ((char *)original->launch.kernelParams[i] - old);
    return CUDA_SUCCESS;
}

void cpu_work_free(CpuWork *work) {
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        free(work->kernel.launch.kernelParams);
    work->type = CU_GRAPH_NODE_TYPE_EMPTY;
}
