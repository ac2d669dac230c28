/* What warpsan keeps for each executable graph. Its lock comes before all others. */
#ifndef WARPSAN_LAUNCH_GRAPH_EXECUTABLE_H
#define WARPSAN_LAUNCH_GRAPH_EXECUTABLE_H

#include "launch/graph/lifetimes.h"
#include "launch/graph/registry.h"

struct Executable {
    pthread_mutex_t lock;
    KeptGraph *kept;
    Outline outline;
    bool device_launches;

    /* As of the last replay, which `is_changed` puts in doubt. */
    bool is_changed;
    uint64_t epoch; /* of the objects */
    bool reads_table;
    bool has_bad_nodes;
    Lifetimes lifetimes;
    UncheckedLaunch *unchecked;
    size_t unchecked_count;
};

/* NULL for a graph that is not known. Otherwise unlock it when done. */
Executable *executable_lock(CUgraphExec handle);
void executable_unlock(Executable *executable);

/* The driver has accepted this for a node of an executable graph. */
void executable_kernel_set(CUgraphExec handle, CUgraphNode node,
                           const CUDA_KERNEL_NODE_PARAMS_v2 *params);

#endif
