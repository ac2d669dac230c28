#include "launch/launch.h"

#include "launch/blocks/blocks.h"
#include "launch/choice.h"
#include "launch/deep/deep.h"
#include "launch/faults/faults.h"
#include "launch/graph/graph.h"
#include "launch/host/tensor_maps.h"
#include "launch/plan.h"
#include "launch/runtime.h"
#include "launch/unchecked/unchecked.h"
#include "memory/capture.h"

#include <stdlib.h>

static CUresult issue(const Launch *launch, CUfunction function, void **arguments, void **extra) {
    const uint32_t *grid = launch->shape.grid, *block = launch->shape.block;
    if (launch->extended)
        return launch->extended(launch->config, function, arguments, extra);
    if (launch->cooperative)
        return launch->cooperative(function, grid[0], grid[1], grid[2], block[0], block[1],
                                   block[2], launch->shape.shared_bytes, launch->stream, arguments);
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a hook sets one of the three */
    return launch->plain(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                         launch->shape.shared_bytes, launch->stream, arguments, extra);
}

/* The attributes that we ask about start with their switch. */
static bool is_switched_on(const Launch *launch, CUlaunchAttributeID id) {
    const CUlaunchConfig *config = launch->config;
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == id && config->attrs[i].value.cooperative)
            return true;
    return false;
}

static Request request_of(const Launch *launch) {
    return (Request){
        .shape = launch->shape,
        .arguments = launch->arguments,
        .extra = launch->extra,
        .stream = launch->stream,
        .in_graph = capture_holds(launch->stream),
        .cooperative =
            launch->cooperative || is_switched_on(launch, CU_LAUNCH_ATTRIBUTE_COOPERATIVE),
        .dependent = is_switched_on(launch, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION),
        .updatable = is_switched_on(launch, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE),
    };
}

/* False if the original runs. */
static bool try_twin(const Launch *launch, Request *request, Plan *plan, CUresult *result) {
    Instance *instance = instance_get(launch->function, context_of_stream(launch->stream));
    request->is_skipped = !request->in_graph && choice_skips_launch(instance);
    uint32_t count = plan_begin(plan, instance, request);
    if (!count && request->in_graph && !plan->unchecked)
        plan_pin(plan, request);
    if (!count)
        return false;
    void *arguments[count];
    if (!plan_finish(plan, request, arguments))
        return false;
    plan_record(plan, stack_capture(), request->in_graph);
    if (request->in_graph)
        plan_pin(plan, request);
    else
        plan_ready(plan->twin->code.info.reads_table ? instance->context : NULL, launch->stream);
    Packed *packed = request->in_graph && launch->extra ? plan_pack(plan->twin, arguments) : NULL;
    *result = driver_logged("a twin's launch",
                            packed ? issue(launch, plan->twin->function, NULL, packed->extra)
                                   : issue(launch, plan->twin->function, arguments, NULL));
    free(packed);
    return *result == CUDA_SUCCESS || driver_is_fatal(*result) || plan_excuse(plan, EXCUSE_REFUSED);
}

__attribute__((noinline)) static CUresult run_original(const Launch *launch, Instance *instance,
                                                       bool is_skipped, bool *is_deep) {
    UncheckedLaunch seen;
    unchecked_describe(&seen, instance, launch->arguments, launch->extra, launch->shape,
                       stack_capture());
    if (is_skipped)
        unchecked_leave_out(&seen);
    tensor_maps_excuse();
    blocks_before_original(instance);
    CUcontext context = instance ? instance->context_handle : context_of_stream(launch->stream);
    unchecked_starting(&seen, 1, context);
    DeepCall call;
    deep_starting(&call, &seen, launch->arguments, launch->extra, launch->stream);
    CUresult result = issue(launch, launch->function, launch->arguments, launch->extra);
    *is_deep = deep_started(&call);
    unchecked_started(&seen, 1, context, launch->stream, result);
    return result;
}

static CUresult capture_original(const Launch *launch) {
    CUresult result = issue(launch, launch->function, launch->arguments, launch->extra);
    if (result == CUDA_SUCCESS)
        graph_captured_original(launch->stream);
    return result;
}

CUresult launch_kernel(const Launch *launch) {
    Request request = request_of(launch);
    Plan plan;
    CUresult result = CUDA_SUCCESS;
    bool checked = try_twin(launch, &request, &plan, &result), is_deep = false;
    if (!checked && request.in_graph)
        result = capture_original(launch);
    else if (!checked && plan.unchecked)
        result = run_original(launch, plan.instance, request.is_skipped, &is_deep);
    else if (!checked)
        result = issue(launch, launch->function, launch->arguments, launch->extra);
    if (result != CUDA_SUCCESS)
        return faults_notice_refusal(plan.instance ? plan.instance->kernel->name : NULL, result);
    faults_expect();

    /* A captured launch is counted each time that its graph runs. */
    if (is_deep)
        deep_count(&plan.instance->deep);
    else if (!request.in_graph)
        report_count(checked ? instance_checked(plan.twin, plan.obstacle)
 : plan.unchecked ?: instance_proved(plan.instance));
    if (checked && plan.foreign)
        report_count(instance_unbounded(plan.instance, plan.foreign));
    return result;
}

CUresult launch_extended(__typeof__(cuLaunchKernelEx) *real, const CUlaunchConfig *config,
                         CUfunction function, void **arguments, void **extra,
                         CUstream default_stream) {
    if (!config)
        return real(config, function, arguments, extra);
    return launch_kernel(&(Launch){
        .extended = real,
        .config = config,
        .function = function,
        .shape = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                  config->sharedMemBytes},
        .stream = config->hStream ? config->hStream : default_stream,
        .arguments = arguments,
        .extra = extra,
    });
}

void launch_count_legacy(CUfunction function) {
    CUcontext context = context_of_stream(NULL);
    Instance *instance = instance_get(function, context);
    UncheckedLaunch seen;
    unchecked_describe(&seen, instance, NULL, NULL, (ReportLaunch){0}, stack_capture());
    tensor_maps_excuse();
    blocks_before_original(instance);
    unchecked_started(&seen, 1, context, NULL, CUDA_SUCCESS);
    report_count(instance_excused(instance, EXCUSE_LEGACY_CALL));
}

CUresult launch_count_forked(CUresult result) {
    if (result == CUDA_SUCCESS && runtime_is_left_out())
        report_count(report_counter(REPORT_UNCHECKED, NULL,
                                    "--target-processes or its filter leaves the process out",
                                    NULL));
    else if (result == CUDA_SUCCESS)
        report_count(report_counter(REPORT_UNCHECKED, NULL,
                                    "the process was forked from one that had used CUDA",
                                    "fork before the first CUDA call, or exec in the child"));
    return result;
}
