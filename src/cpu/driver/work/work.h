/* Work for the device. A stream does it at once, in the submitting thread, unless it is being
 * captured; then it becomes a node of a graph. */
#ifndef WARPSAN_CPU_DRIVER_WORK_WORK_H
#define WARPSAN_CPU_DRIVER_WORK_WORK_H

#include "cpu/driver/driver.h"

typedef struct CpuKernelWork {
    /* `func` is always set. `kernelParams` is one heap block: the pointers, then the values. */
    CUDA_KERNEL_NODE_PARAMS launch;
    void *values;
    uint32_t parameter_count, block_bytes;
    bool cooperative;
} CpuKernelWork;

typedef struct CpuWork {
    CUgraphNodeType type;
    union {
        CpuKernelWork kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        CUgraph graph; /* in a node, owned by that node */
    };
} CpuWork;

typedef struct CpuNodes {
    CUgraphNode *items;
    size_t count;
} CpuNodes;

struct CUgraphNode_st {
    CpuObject object; /* owned by its graph */
    CpuWork work;
    CpuNodes dependencies;
    uint64_t origin;  /* the id of the node that this is a copy of */
    CUgraphNode copy; /* scratch, for cloning */
    bool placed;      /* scratch, for sorting */
};

/* An executable graph is a copy whose nodes are in an order in which they can run. */
struct CUgraph_st {
    CpuObject object;
    CpuNodes nodes;
    CUstream capturing; /* the stream that began a capture into it, until that ends */
    bool capture_failed;
};

struct CUstream_st {
    CpuObject object; /* owned by its context */
    unsigned flags;
    CUgraph capture; /* or NULL */
    CpuNodes last;   /* what the next captured node depends on */
};

/* stream.c. Resolves the default streams, and fails if a kernel has failed in the context. */
CUresult cpu_stream_find(CUstream handle, CUstream *stream);
/* Takes over what the work owns. */
CUresult cpu_submit(CUstream handle, CpuWork *work);

static inline CUcontext cpu_stream_context(CUstream stream) {
    return (CUcontext)stream->object.owner;
}

/* work.c. A kernel's failure is not the result: it sticks to the context. */
CUresult cpu_work_run(CUcontext context, const CpuWork *work);
CUresult cpu_work_check(const CpuWork *work);
/* A child graph is not copied here. */
CUresult cpu_work_copy(CpuWork *to, const CpuWork *from);
void cpu_work_free(CpuWork *work);

/* kernel.c */
CUresult cpu_kernel_work(CpuWork *work, const CUDA_KERNEL_NODE_PARAMS *launch, bool cooperative);
CUresult cpu_kernel_run(CUcontext context, const CpuKernelWork *work);

/* copy.c */
CUresult cpu_copy_check(const CUDA_MEMCPY3D *copy);
void cpu_copy_run(const CUDA_MEMCPY3D *copy);
CUresult cpu_fill_check(const CUDA_MEMSET_NODE_PARAMS *fill);
void cpu_fill_run(const CUDA_MEMSET_NODE_PARAMS *fill);

/* graph.c */
bool cpu_nodes_add(CpuNodes *nodes, CUgraphNode node);
void cpu_nodes_clear(CpuNodes *nodes);
CUresult cpu_graph_create(CUgraph *graph, CpuKind kind, void *owner);
/* Takes over what the work owns, but copies a child graph. */
CUresult cpu_graph_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                       size_t count, CpuWork *work);
CUresult cpu_graph_clone(CUgraph *clone, CUgraph graph, CpuKind kind, void *owner);

#endif
