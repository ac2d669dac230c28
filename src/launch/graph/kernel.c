#include "launch/graph/kernel.h"

#include "launch/graph/pins.h"

#include <stdlib.h>
#include <string.h>

/* The attributes that we ask about start with their switch. */
bool kernel_node_has(CUgraphNode node, CUkernelNodeAttrID attribute) {
    CUkernelNodeAttrValue value = {0};
    return node &&
           DRIVER_ASK(cuGraphKernelNodeGetAttribute, node, attribute, &value) == CUDA_SUCCESS &&
           value.cooperative;
}

static ReportLaunch shape_of(const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    return (ReportLaunch){{params->gridDimX, params->gridDimY, params->gridDimZ},
                          {params->blockDimX, params->blockDimY, params->blockDimZ},
                          params->sharedMemBytes};
}

Request kernel_node_request(const CUDA_KERNEL_NODE_PARAMS_v2 *params, CUgraphNode node) {
    return (Request){
        .shape = shape_of(params),
        .arguments = params->kernelParams,
        .extra = params->extra,
        .in_graph = true,
        .cooperative = kernel_node_has(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE),
        .updatable = kernel_node_has(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE),
    };
}

/* A CUfunction belongs to a context, which need not be the current one. */
Instance *kernel_node_instance(const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    void *function = params->func ? (void *)params->func : (void *)params->kern;
    const Handle *kernel = function ? module_find_kernel(function) : NULL;
    if (!kernel)
        return NULL;
    CUcontext context = kernel->context ? kernel->context : params->func ? NULL : params->ctx;
    return instance_get(function, context ? context : context_of_stream(NULL));
}

void kernel_node_introduce(const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    CUcontext context = params->ctx ? params->ctx : context_of_stream(NULL);
    if (!params->func || !params->kern || module_find_instance(params->func, context) ||
        !module_find_instance(params->kern, context))
        return;
    DriverScope scope = driver_enter(context);
    module_add_kernel_function(params->kern, params->func);
    driver_leave(scope);
}

CUDA_KERNEL_NODE_PARAMS_v2 kernel_node_params(ReportLaunch shape, CUfunction function,
                                              void **arguments) {
    return (CUDA_KERNEL_NODE_PARAMS_v2){
        .func = function,
        .gridDimX = shape.grid[0],
        .gridDimY = shape.grid[1],
        .gridDimZ = shape.grid[2],
        .blockDimX = shape.block[0],
        .blockDimY = shape.block[1],
        .blockDimZ = shape.block[2],
        .sharedMemBytes = shape.shared_bytes,
        .kernelParams = arguments,
    };
}

Twin *kernel_node_twin(CUfunction function) {
    twin_lock_all();
    Twin *twin = function ? twin_by_function(function) : NULL;
    twin_unlock_all();
    return twin;
}

void kernel_node_free(KernelNode *kernel) {
    free(kernel->packed);
    free(kernel->unchecked);
    free(kernel->pins);
    kernel->pins = NULL;
    kernel->packed = NULL;
    kernel->unchecked = NULL;
}

char *kernel_node_buffer(void *const *extra) {
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            return extra[1];
    return NULL;
}

static void point_at_arguments(const TwinInfo *info, char *values, void **arguments) {
    VEC_EACH (param, info->params)
        *arguments++ = values + param->offset;
    *arguments = values + info->launch_offset;
}

Packed *kernel_node_pack(const Twin *twin, const CUDA_KERNEL_NODE_PARAMS_v2 *params) {
    char *buffer = kernel_node_buffer(params->extra);
    if (!buffer)
        return params->kernelParams ? plan_pack(twin, params->kernelParams) : NULL;
    void *arguments[twin->code.info.params.count + 1];
    point_at_arguments(&twin->code.info, buffer, arguments);
    return plan_pack(twin, arguments);
}

static void hold_twin(KernelNode *kernel, Twin *twin, const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                      const char *obstacle) {
    Packed *packed = kernel_node_pack(twin, params);
    free(kernel->packed);
    free(kernel->unchecked);
    kernel->packed = packed;
    kernel->unchecked = NULL;
    kernel->twin = twin->number;
    kernel->is_proved = false;
    kernel->reads_table = twin->code.info.reads_table;
    kernel->counter = instance_checked(twin, obstacle);
}

/* The arguments stay, since a twin's start with the original's. A NULL excuse is a proof. */
static void hold_original(KernelNode *kernel, Instance *instance, const Request *request,
                          ReportCounter *excuse) {
    free(kernel->unchecked);
    kernel->unchecked = excuse ? malloc(sizeof *kernel->unchecked) : NULL;
    if (kernel->unchecked)
        unchecked_describe(kernel->unchecked, instance, request->arguments, request->extra,
                           kernel->shape, kernel->stack);
    kernel->twin = 0;
    kernel->is_proved = !excuse;
    kernel->reads_table = false;
    kernel->has_freed_argument = false;
    kernel->counter = excuse ?: instance_proved(instance);
    kernel->unbounded = NULL;
}

/* A node does not say why it holds the original, but planning it again does. If a twin would do
 * now, either the driver refused that or a proof no longer holds. The first refresh finds out. */
static void read_original(KernelNode *kernel, Instance *instance, const Request *request) {
    Plan plan;
    uint32_t count = plan_begin(&plan, instance, request);
    void *arguments[count + 1];
    bool has_twin = count && plan_finish(&plan, request, arguments);
    if (instance && (has_twin || !plan.unchecked) && instance->prover)
        kernel->packed = plan_pack_request(prover_info(instance->prover), request);
    if (has_twin || (!plan.unchecked && !kernel->packed))
        plan_excuse(&plan, EXCUSE_REFUSED);
    hold_original(kernel, instance, request, plan.unchecked);
}

static void recall_launch(KernelNode *kernel, const void *block) {
    uint32_t number;
    PastLaunch past;
    memcpy(&number, block, sizeof number);
    if (history_find(number, &past))
        kernel->stack = past.stack;
    kernel->pins = pins_fetch(pins_key_of_twin(number));
}

void kernel_node_read(KernelNode *kernel, const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                      CUgraphNode node, StackId stack) {
    Request request = kernel_node_request(params, node);
    Twin *twin = kernel_node_twin(params->func);
    Instance *instance = twin ? twin->instance : kernel_node_instance(params);
    *kernel = (KernelNode){.function = instance ? instance->kernel->handle : NULL,
                           .context = instance ? instance->context_handle : NULL,
                           .instance = instance ? instance->serial : 0,
                           .shape = request.shape,
                           .stack = stack,
                           .cooperative = request.cooperative};
    if (!twin) {
        kernel->pins = plan_pins_of_proof(instance, &request);
        request.pins = kernel->pins ?: &pins_none;
        read_original(kernel, instance, &request);
        return;
    }
    hold_twin(kernel, twin, params, NULL);
    if (kernel->packed)
        recall_launch(kernel, kernel->packed->values + twin->code.info.launch_offset);
}

static bool holds_plan(const KernelNode *kernel, const Plan *plan) {
    const TwinInfo *info = &plan->twin->code.info;
    size_t start = sizeof plan->block.number;
    return kernel->twin == plan->twin->number &&
           memcmp(kernel->packed->values + info->launch_offset + start,
                  (const char *)&plan->block + start, info->launch_size - start) == 0;
}

/* NULL if the program has unloaded the kernel. */
static Instance *instance_of(const KernelNode *kernel) {
    Instance *instance = module_find_instance(kernel->function, kernel->context);
    return instance && instance->serial == kernel->instance ? instance : NULL;
}

static const TwinInfo *info_of(const KernelNode *kernel, const Instance *instance) {
    twin_lock_all();
    const Twin *twin = kernel->twin ? twin_by_number(kernel->twin) : NULL;
    twin_unlock_all();
    return twin ? &twin->code.info : instance->prover ? prover_info(instance->prover) : NULL;
}

void kernel_node_refresh(KernelNode *kernel, const ObjectView *view, KernelNodeSetter *set,
                         void *data) {
    Instance *instance = kernel->packed ? instance_of(kernel) : NULL;
    const TwinInfo *info = instance ? info_of(kernel, instance) : NULL;
    if (!info)
        return;
    void *own[info->params.count + 1], *arguments[info->params.count + 1];
    point_at_arguments(info, kernel->packed->values, own);
    Request request = {.shape = kernel->shape,
                       .arguments = own,
                       .view = view,
                       .pins = kernel->pins ?: &pins_none,
                       .in_graph = true,
                       .cooperative = kernel->cooperative};

    Plan plan;
    if (plan_begin(&plan, instance, &request) && plan_finish(&plan, &request, arguments)) {
        kernel->unbounded = plan.foreign ? instance_unbounded(instance, plan.foreign) : NULL;
        kernel->has_freed_argument = plan.has_freed_argument;
        if (holds_plan(kernel, &plan)) {
            kernel->counter = instance_checked(plan.twin, plan.obstacle);
            return;
        }
        plan_record(&plan, kernel->stack, true);
        plan_pin(&plan, &request);
        CUDA_KERNEL_NODE_PARAMS_v2 params =
            kernel_node_params(kernel->shape, plan.twin->function, arguments);
        if (set(data, &params) == CUDA_SUCCESS) {
            hold_twin(kernel, plan.twin, &params, plan.obstacle);
            return;
        }
        plan_excuse(&plan, EXCUSE_REFUSED);
    } else if (!kernel->twin) {
        hold_original(kernel, instance, &request, plan.unchecked);
        return;
    }
    CUDA_KERNEL_NODE_PARAMS_v2 params = kernel_node_params(kernel->shape, instance->function, own);
    if (set(data, &params) == CUDA_SUCCESS)
        hold_original(kernel, instance, &request, plan.unchecked);
    else if (kernel->twin || kernel->is_proved)
        kernel->unbounded =
            report_counter(REPORT_UNBOUNDED_ARGUMENT, instance->kernel->name,
                           "memory that changed after its graph node became unreachable", NULL);
}
