#include "launch/graph.h"

#include "launch/faults.h"
#include "launch/index.h"
#include "launch/instance.h"
#include "memory/capture.h"
#include "memory/table.h"
#include "memory/thread.h"

#include <stdlib.h>

typedef struct KernelNode {
    CUgraphNode node;
    ReportCounter *counter;
} KernelNode;

typedef struct Executable {
    KernelNode *nodes;
    size_t count, capacity;
    bool reads_table;
} Executable;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Index executables;

CUresult graph_began_capture(CUresult result) {
    if (result != CUDA_SUCCESS)
        capture_ended();
    return result;
}

/* A call that fails may end the capture too. */
CUresult graph_end_capture(__typeof__(cuStreamEndCapture) *real, CUstream stream, CUgraph *graph) {
    bool was_capturing = capture_holds(stream);
    CUresult result = real(stream, graph);
    if (was_capturing && !capture_holds(stream))
        capture_ended();
    return result;
}

void graph_show_original(CUfunction *function, CUkernel *kernel) {
    twin_lock_all();
    const Twin *twin = twin_by_function(*function);
    if (twin) {
        const Handle *original = twin->instance->kernel;
        *function = twin->instance->function;
        if (kernel)
            *kernel = original->context ? NULL : original->handle;
    }
    twin_unlock_all();
}

static ReportCounter *original_counter(CUfunction function, CUkernel kernel) {
    CUcontext context = context_of_stream(NULL);
    Instance *instance = kernel ? module_find_instance(kernel, context) : NULL;
    if (!instance)
        instance = instance_get(function ? (void *)function : (void *)kernel, context);
    return instance_excused(instance, EXCUSE_EXPLICIT_NODE);
}

static void add_kernel_node(Executable *executable, CUgraphNode node) {
    if (executable->count == executable->capacity) {
        size_t capacity = 2 * executable->capacity + 16;
        KernelNode *nodes = realloc(executable->nodes, capacity * sizeof *nodes);
        if (!nodes)
            return;
        executable->nodes = nodes;
        executable->capacity = capacity;
    }
    CUDA_KERNEL_NODE_PARAMS_v2 params = {0};
    DRIVER_CALL(cuGraphKernelNodeGetParams_v2, node, &params);
    twin_lock_all();
    Twin *twin = twin_by_function(params.func);
    twin_unlock_all();
    executable->reads_table |= twin && twin->code.info.reads_table;
    executable->nodes[executable->count++] = (KernelNode){
        node, twin ? instance_checked(twin) : original_counter(params.func, params.kern)};
}

static void add_graph(Executable *executable, CUgraph graph) {
    size_t count = 0;
    if (DRIVER_CALL(cuGraphGetNodes, graph, NULL, &count) != CUDA_SUCCESS || count == 0)
        return;
    CUgraphNode *nodes = calloc(count, sizeof(CUgraphNode));
    if (!nodes || DRIVER_CALL(cuGraphGetNodes, graph, nodes, &count) != CUDA_SUCCESS)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child = NULL;
        DRIVER_CALL(cuGraphNodeGetType, nodes[i], &type);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL)
            add_kernel_node(executable, nodes[i]);
        else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            report_note("launches inside a graph's conditional nodes are not counted");
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 DRIVER_CALL(cuGraphChildGraphNodeGetGraph, nodes[i], &child) == CUDA_SUCCESS)
            add_graph(executable, child);
    }
    free(nodes);
}

static void free_executable(Executable *executable) {
    if (executable)
        free(executable->nodes);
    free(executable);
}

void graph_instantiated(CUgraphExec handle, CUgraph graph, bool is_update) {
    Executable *executable = calloc(1, sizeof *executable);
    if (!executable)
        return;
    add_graph(executable, graph);
    thread_lock(&lock);
    Executable *old = index_get(&executables, (uintptr_t)handle);
    /* After an update, the program still names nodes by those of the first graph. */
    for (size_t i = 0; is_update && old && old->count == executable->count && i < old->count; i++)
        executable->nodes[i].node = old->nodes[i].node;
    bool kept = index_put(&executables, (uintptr_t)handle, executable);
    thread_unlock(&lock);
    free_executable(kept ? old : executable);
}

void graph_node_set(CUgraphExec handle, CUgraphNode node, CUfunction function, CUkernel kernel) {
    ReportCounter *counter = original_counter(function, function ? NULL : kernel);
    thread_lock(&lock);
    Executable *executable = index_get(&executables, (uintptr_t)handle);
    for (size_t i = 0; executable && i < executable->count; i++)
        if (executable->nodes[i].node == node)
            executable->nodes[i].counter = counter;
    thread_unlock(&lock);
}

void graph_destroying(CUgraphExec handle) {
    thread_lock(&lock);
    Executable *executable = index_get(&executables, (uintptr_t)handle);
    index_remove(&executables, (uintptr_t)handle, executable);
    thread_unlock(&lock);
    free_executable(executable);
}

static bool reads_table(CUgraphExec handle) {
    thread_lock(&lock);
    const Executable *executable = index_get(&executables, (uintptr_t)handle);
    bool reads = executable && executable->reads_table;
    thread_unlock(&lock);
    return reads;
}

static void count_nodes(CUgraphExec handle) {
    thread_lock(&lock);
    const Executable *executable = index_get(&executables, (uintptr_t)handle);
    for (size_t i = 0; executable && i < executable->count; i++)
        report_count(executable->nodes[i].counter);
    thread_unlock(&lock);
}

CUresult graph_launch(__typeof__(cuGraphLaunch) *real, CUgraphExec handle, CUstream stream) {
    Context *context = reads_table(handle) ? context_get(context_of_stream(stream)) : NULL;
    if (context && !capture_holds(stream))
        table_refresh(context->heap, stream);
    CUresult result = real(handle, stream);
    if (result != CUDA_SUCCESS)
        return faults_notice_refusal(NULL, result);
    faults_expect();
    count_nodes(handle);
    return result;
}
