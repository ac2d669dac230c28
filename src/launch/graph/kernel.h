/* A kernel node of an executable graph, as the driver has it now. It refers to its kernel only by
 * handle and number, since the program may unload the kernel first. */
#ifndef WARPSAN_LAUNCH_GRAPH_KERNEL_H
#define WARPSAN_LAUNCH_GRAPH_KERNEL_H

#include "launch/plan.h"
#include "launch/unchecked/unchecked.h"

typedef struct KernelNode {
    void *function; /* the program's CUfunction or CUkernel */
    CUcontext context;
    ReportLaunch shape;
    StackId stack;
    bool cooperative;
    ReportCounter *counter, *unbounded; /* the second may be NULL */

    /* The arguments of a twin, or of an original that is planned again when objects change. NULL
     * for one that stays unchecked, and if memory ran out. */
    Packed *packed;
    uint64_t instance; /* its serial */
    Pins *pins;        /* may be NULL */

    /* If it holds a twin: */
    uint32_t twin; /* the number; otherwise 0 */
    bool reads_table;
    bool has_freed_argument;

    bool is_proved;
    UncheckedLaunch *unchecked; /* if it is neither */
} KernelNode;

/* The launch that a description stands for. `node` gives the attributes, and may be NULL. */
Request kernel_node_request(const CUDA_KERNEL_NODE_PARAMS_v2 *params, CUgraphNode node);
Instance *kernel_node_instance(const CUDA_KERNEL_NODE_PARAMS_v2 *params);

/* Takes what a getter shows. For a CUkernel it also shows a function, which may be new to us. */
void kernel_node_introduce(const CUDA_KERNEL_NODE_PARAMS_v2 *params);

/* The same launch of another function. */
CUDA_KERNEL_NODE_PARAMS_v2 kernel_node_params(ReportLaunch shape, CUfunction function,
                                              void **arguments);

bool kernel_node_has(CUgraphNode node, CUkernelNodeAttrID attribute);

/* NULL if the function is the program's own. */
Twin *kernel_node_twin(CUfunction function);

/* A copy of a twin's arguments, in whichever form the description has them. The caller frees it. */
Packed *kernel_node_pack(const Twin *twin, const CUDA_KERNEL_NODE_PARAMS_v2 *params);

/* The buffer that `extra` names, or NULL. */
char *kernel_node_buffer(void *const *extra);

/* Takes a description that the driver has accepted. `stack` serves if no better one is known. */
void kernel_node_read(KernelNode *kernel, const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                      CUgraphNode node, StackId stack);
void kernel_node_free(KernelNode *kernel);

typedef CUresult KernelNodeSetter(void *data, const CUDA_KERNEL_NODE_PARAMS_v2 *params);

/* Plans the launch again. Calls `set` if the driver must learn of it. */
void kernel_node_refresh(KernelNode *kernel, const ObjectView *view, KernelNodeSetter *set,
                         void *data);

#endif
