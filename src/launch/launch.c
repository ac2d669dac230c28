#include "launch/launch.h"

#include "launch/faults.h"
#include "launch/instance.h"
#include "launch/recursion.h"
#include "memory/capture.h"
#include "memory/table.h"

#include <string.h>

/* From this many threads on, reading constants from their own bank repays a copy. */
enum { MIRROR_THREADS = 65536 };

/* A twin's launch, or the reason why the original runs. */
typedef struct Plan {
    Instance *instance;
    bool captured;
    Twin *twin;
    ReportCounter *unchecked;
    ForeignKind foreign;
    PastLaunch past;
    TwinLaunch block;
} Plan;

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

/* Both attributes that we ask about start with their switch. */
static bool is_switched_on(const Launch *launch, CUlaunchAttributeID id) {
    const CUlaunchConfig *config = launch->config;
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == id && config->attrs[i].value.cooperative)
            return true;
    return false;
}

static uint64_t volume(const uint32_t sides[3]) {
    return (uint64_t)sides[0] * sides[1] * sides[2];
}

/* A copy would add a node to a graph, and would part a dependent launch from the one before. */
static bool should_mirror(const Launch *launch, const Plan *plan) {
    return plan->twin->code.info.has_constants && !plan->captured &&
           volume(launch->shape.grid) * volume(launch->shape.block) >= MIRROR_THREADS &&
           !is_switched_on(launch, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
}

static bool copy_constants(const Twin *twin, CUstream stream) {
    for (const ConstantCopy *copy = twin->copies; copy < twin->copies + twin->copy_count; copy++)
        if (DRIVER_CALL(cuMemcpyDtoDAsync_v2, copy->to, copy->from, copy->bytes, stream))
            return false;
    return true;
}

static bool gather_arguments(const Launch *launch, const TwinInfo *info, void **arguments) {
    if (launch->extra)
        return !launch->arguments && arguments_unpack(info, launch->extra, arguments);
    for (uint32_t i = 0; i < info->params.count; i++) {
        arguments[i] = launch->arguments ? launch->arguments[i] : NULL;
        if (!arguments[i])
            return false;
    }
    return true;
}

static bool excuse(Plan *plan, Excuse why) {
    plan->unchecked = instance_excused(plan->instance, why);
    return false;
}

static Resolution resolve(Plan *plan, void *const *arguments) {
    Resolution resolution =
        arguments_resolve(&plan->twin->code.info, arguments, &plan->block, plan->past.word_of_root);
    plan->foreign = resolution.foreign;
    return resolution;
}

/* Starts from the fast twin, whose roots tell whether another is needed. */
static bool choose_twin(const Launch *launch, Plan *plan, void **arguments) {
    Twin *fast = plan->twin;
    if (!gather_arguments(launch, &fast->code.info, arguments))
        return excuse(plan, EXCUSE_ARGUMENTS);
    unsigned flavour = resolve(plan, arguments).needs_general ? TWIN_GENERAL : 0;
    const uint32_t *block = launch->shape.block;
    if (fast->code.info.needs_block &&
        memcmp(block, plan->instance->first_block, sizeof launch->shape.block) != 0)
        flavour |= TWIN_ANY_BLOCK;
    plan->twin = should_mirror(launch, plan)
                     ? instance_twin(plan->instance, flavour | TWIN_MIRRORS_CONSTANTS, block)
                     : NULL;
    if (!plan->twin || !copy_constants(plan->twin, launch->stream))
        plan->twin = instance_twin(plan->instance, flavour, block);
    if (!plan->twin) {
        plan->unchecked = plan->instance->refusals[flavour];
        return false;
    }
    if (plan->twin != fast)
        resolve(plan, arguments);
    return volume(launch->shape.block) <= plan->twin->max_threads ||
           excuse(plan, EXCUSE_BLOCK_SIZE);
}

/* False if the original must run. */
static bool try_twin(const Launch *launch, Plan *plan, CUresult *result) {
    if (!plan->instance || is_switched_on(launch, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE))
        return excuse(plan, EXCUSE_UPDATABLE_NODE);
    plan->twin = instance_twin(plan->instance, 0, launch->shape.block);
    if (!plan->twin) {
        plan->unchecked = plan->instance->refusals[0];
        return false;
    }
    uint32_t count = plan->twin->code.info.params.count;
    void *arguments[count + 1];
    plan->past = (PastLaunch){.stack = stack_capture(), .shape = launch->shape};
    if (!choose_twin(launch, plan, arguments))
        return false;
    if (plan->twin->code.info.recurses && !recursion_make_room(plan->instance->context))
        return excuse(plan, EXCUSE_STACK);
    arguments[count] = &plan->block;
    plan->block.number = history_add(&plan->past, plan->captured);

    twin_inherit_attributes(plan->twin);
    heap_collect();
    if (plan->twin->code.info.reads_table && !plan->captured)
        table_refresh(plan->instance->context->heap, launch->stream);
    *result =
        driver_logged("a twin's launch", issue(launch, plan->twin->function, arguments, NULL));
    return *result == CUDA_SUCCESS || driver_is_fatal(*result) || excuse(plan, EXCUSE_REFUSED);
}

CUresult launch_kernel(const Launch *launch) {
    Plan plan; /* large, so only what is read is set */
    plan.instance = instance_get(launch->function, context_of_stream(launch->stream));
    plan.captured = capture_holds(launch->stream);
    CUresult result = CUDA_SUCCESS;
    bool checked = try_twin(launch, &plan, &result);
    if (!checked)
        result = issue(launch, launch->function, launch->arguments, launch->extra);
    if (result != CUDA_SUCCESS)
        return faults_notice_refusal(plan.instance ? plan.instance->kernel->name : NULL, result);
    faults_expect();

    /* A captured launch is counted each time that its graph runs. */
    if (!plan.captured)
        report_count(checked ? instance_checked(plan.twin) : plan.unchecked);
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
    Instance *instance = instance_get(function, context_of_stream(NULL));
    report_count(instance_excused(instance, EXCUSE_LEGACY_CALL));
}

CUresult launch_count_forked(CUresult result) {
    if (result == CUDA_SUCCESS)
        report_count(report_counter(REPORT_UNCHECKED, NULL,
                                    "the process was forked from one that had used CUDA",
                                    "fork before the first CUDA call, or exec in the child"));
    return result;
}
