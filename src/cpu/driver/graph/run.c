/* Runs a graph, one node after another. */
#include "cpu/driver/work/work.h"

/* What a conditional handle is the address of. A kernel sets the first member. */
typedef struct Condition {
    uint32_t value, initial, flags;
} Condition;

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
                                        CUcontext context, unsigned initial, unsigned flags) {
    CPU_HOLD_LOCK;
    CPU_REQUIRE(handle && cpu_object_is(graph, CPU_GRAPH) && cpu_object_is(context, CPU_CONTEXT) &&
                    flags <= CU_GRAPH_COND_ASSIGN_DEFAULT,
                INVALID_VALUE);
    CpuWork holder = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
    CPU_TRY(cpu_graph_memory_create(&holder.memory, context, sizeof(Condition)));
    *(Condition *)holder.memory.address = (Condition){initial, initial, flags};
    *handle = holder.memory.address;
    return cpu_graph_keep(graph, &holder);
}

static CUresult prepare(CUgraph graph, bool frees_on_launch) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const CpuWork *work = &graph->nodes.items[i]->work;
        if (work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
            CPU_REQUIRE(frees_on_launch || !cpu_graph_memory_is_allocated(&work->memory),
                        INVALID_VALUE);
        if (work->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
            CPU_REQUIRE(cpu_graph_memory_exists(&work->choice.condition), INVALID_VALUE);
            Condition *condition = (Condition *)work->choice.condition.address;
            if (condition->flags & CU_GRAPH_COND_ASSIGN_DEFAULT)
                condition->value = condition->initial;
        }
        CpuGraphs inner = cpu_work_graphs(work);
        for (unsigned k = 0; k < inner.count; k++)
            CPU_TRY(prepare(inner.items[k], frees_on_launch));
    }
    return CUDA_SUCCESS;
}

static CUresult run_nodes(CpuRun *run, CUgraph graph);

static CUresult run_choice(CpuRun *run, const CpuChoiceWork *choice) {
    const Condition *condition = (const Condition *)choice->condition.address;
    if (choice->type == CU_GRAPH_COND_TYPE_WHILE) {
        while (condition->value && !run->context->failure)
            CPU_TRY(run_nodes(run, choice->bodies.items[0]));
        return CUDA_SUCCESS;
    }
    uint32_t body = choice->type == CU_GRAPH_COND_TYPE_IF ? !condition->value : condition->value;
    return body < choice->bodies.count ? run_nodes(run, choice->bodies.items[body]) : CUDA_SUCCESS;
}

static CUresult run_nodes(CpuRun *run, CUgraph graph) {
    for (size_t i = 0; i < graph->nodes.count && !run->context->failure; i++) {
        const CpuWork *work = &graph->nodes.items[i]->work;
        if (graph->nodes.items[i]->disabled)
            continue;
        if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
            CPU_TRY(run_nodes(run, work->graph));
        else if (work->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            CPU_TRY(run_choice(run, &work->choice));
        else
            CPU_TRY(cpu_work_run(run, work));
    }
    return CUDA_SUCCESS;
}

CUresult cpu_graph_run(CpuRun *run, CUgraph graph) {
    CPU_TRY(prepare(graph, graph->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    return run_nodes(run, graph);
}
