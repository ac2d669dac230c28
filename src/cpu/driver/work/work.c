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
        return work->host.fn || work->callback ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    default:
        return CUDA_SUCCESS;
    }
}

CpuGraphs cpu_work_graphs(const CpuWork *work) {
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return (CpuGraphs){(CUgraph *)&work->graph, 1};
    return work->type == CU_GRAPH_NODE_TYPE_CONDITIONAL ? work->choice.bodies : (CpuGraphs){0};
}

static void call_host(CpuRun *run, const CpuWork *work) {
    CUresult failure = run->context->failure;
    run->waiting = true;
    cpu_unlock(NULL);
    if (work->callback)
        work->callback(work->callback_stream, failure, work->host.userData);
    else if (!failure)
        work->host.fn(work->host.userData);
    cpu_lock();
    run->waiting = false;
}

/* The memory may have been freed since the work was made, which a GPU finds out by faulting. */
static void move_bytes(CUcontext context, const CpuWork *work) {
    if (cpu_work_check(work) != CUDA_SUCCESS) {
        context->failure = CUDA_ERROR_ILLEGAL_ADDRESS;
        return;
    }
    cpu_unlock(NULL);
    if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        cpu_copy_run(&work->copy);
    else
        cpu_fill_run(&work->fill);
    cpu_lock();
}

CUresult cpu_work_run(CpuRun *run, const CpuWork *work) {
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return cpu_kernel_run(run, &work->kernel);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return cpu_graph_run(run, work->graph);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return cpu_graph_memory_allocate(&work->memory);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return cpu_ordered_free(&work->memory);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
        move_bytes(run->context, work);
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        call_host(run, work);
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        cpu_event_complete(&work->event);
        break;
    default: /* a wait was applied when the work was queued */
        break;
    }
    return CUDA_SUCCESS;
}

static void count_memory(const CpuWork *work, int change) {
    if (work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || work->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        cpu_graph_memory_count_node(&work->memory, change);
    if (work->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        cpu_graph_memory_count_node(&work->choice.condition, change);
}

CUresult cpu_work_copy(CpuWork *to, const CpuWork *from) {
    *to = *from;
    if (from->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        size_t size = from->choice.bodies.count * sizeof(CUgraph);
        CPU_REQUIRE(to->choice.bodies.items = malloc(size), OUT_OF_MEMORY);
        memcpy(to->choice.bodies.items, from->choice.bodies.items, size);
    }
    count_memory(to, 1);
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
    if (work->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        free(work->choice.bodies.items);
    count_memory(work, -1);
    work->type = CU_GRAPH_NODE_TYPE_EMPTY;
}
