#include "launch/plan.h"

#include "launch/annotations/permissions.h"
#include "launch/blocks/blocks.h"
#include "launch/choice.h"
#include "launch/deep/deep.h"
#include "launch/graph/gone.h"
#include "launch/graph/pins.h"
#include "launch/guards.h"
#include "launch/host/tensor_maps.h"
#include "launch/host/views.h"
#include "launch/twins/recursion.h"
#include "memory/table.h"

#include <stdlib.h>
#include <string.h>

/* From this many threads on, reading constants from their own bank repays a copy. */
enum { MIRROR_THREADS = 65536 };

static uint64_t volume(const uint32_t sides[3]) {
    return (uint64_t)sides[0] * sides[1] * sides[2];
}

/* A copy would add a node to a graph, and would part a dependent launch from the one before. */
static bool should_mirror(const Request *request, const Twin *twin) {
    return twin->code.info.has_constants && !request->in_graph && !request->dependent &&
           volume(request->shape.grid) * volume(request->shape.block) >= MIRROR_THREADS;
}

static bool copy_constants(const Twin *twin, CUstream stream) {
    for (const ConstantCopy *copy = twin->copies; copy < twin->copies + twin->copy_count; copy++)
        if (DRIVER_CALL(cuMemcpyDtoDAsync_v2, copy->to, copy->from, copy->bytes, stream))
            return false;
    return true;
}

static bool gather_arguments(const Request *request, const TwinInfo *info, void **arguments) {
    if (request->extra)
        return !request->arguments && arguments_unpack(info, request->extra, arguments);
    for (uint32_t i = 0; i < info->params.count; i++) {
        arguments[i] = request->arguments ? request->arguments[i] : NULL;
        if (!arguments[i])
            return false;
    }
    return true;
}

bool plan_excuse(Plan *plan, Excuse why) {
    plan->unchecked = instance_excused(plan->instance, why);
    return false;
}

static void mark_freed(const TwinInfo *info, Plan *plan) {
    plan->has_freed_argument = false;
    for (uint32_t i = 0; i < info->roots.count; i++) {
        TwinRange *range = &plan->block.ranges[i];
        Object object;
        if (plan->past.word_of_root[i] == HISTORY_NO_WORD || range->size)
            continue;
        plan->has_freed_argument = true;
        if (objects_find(range->base, &object) && object.kind == OBJECT_GRAPH)
            *range = gone_range(range->base);
    }
}

static Viewer viewer_of(const Request *request) {
    return (Viewer){request->in_graph, request->view, request->pins};
}

static Resolution resolve(const Request *request, Plan *plan, void *const *arguments) {
    const TwinInfo *info = &plan->twin->code.info;
    uint8_t *words = plan->past.word_of_root;
    Resolution resolution =
        arguments_resolve(viewer_of(request), info, arguments, &plan->block, words);
    plan->past.roots_on_seams = resolution.roots_on_seams;
    if (request->view)
        mark_freed(info, plan);
    plan->foreign = resolution.foreign;
    return resolution;
}

/* The parts of a replay's time are not those of its capture, and a field's bounds would pass for a
 * part's. */
static bool can_read_parts(const Request *request, const Twin *twin) {
    if (!request->in_graph && !(twin->options.fields && twin->code.info.unoptimised))
        return true;
    report_note("%s, pointers that kernels load or combine are held only to a pool's whole block",
                request->in_graph ? "in graphs" : "under --fields");
    return false;
}

/* Starts from the fast twin, whose roots tell whether another is needed. */
static bool choose_twin(const Request *request, Plan *plan, void **arguments) {
    Twin *fast = plan->twin;
    if (!gather_arguments(request, &fast->code.info, arguments))
        return plan_excuse(plan, EXCUSE_ARGUMENTS);
    Resolution resolution = resolve(request, plan, arguments);
    unsigned flavour =
        (resolution.needs_general ? TWIN_GENERAL : 0) | (plan->is_guarded ? TWIN_GUARDED : 0);
    if ((resolution.needs_parts || (fast->code.info.looks_up && parts_exist())) &&
        can_read_parts(request, fast))
        flavour |= TWIN_READS_PARTS;
    plan->block.suspect = views_find_suspect(&fast->code.info, fast->name, arguments);
    if (plan->block.suspect)
        flavour |= TWIN_GENERAL;
    const uint32_t *block = request->shape.block;
    if (fast->code.info.needs_block &&
        memcmp(block, plan->family->first_block, sizeof request->shape.block) != 0)
        flavour |= TWIN_ANY_BLOCK;
    plan->twin =
        should_mirror(request, fast)
            ? instance_twin(plan->instance, plan->family, flavour | TWIN_MIRRORS_CONSTANTS, block)
            : NULL;
    if (!plan->twin || !copy_constants(plan->twin, request->stream))
        plan->twin = instance_twin(plan->instance, plan->family, flavour, block);
    if (!plan->twin) {
        plan->unchecked = plan->family->refusals[flavour];
        return false;
    }
    if (plan->twin != fast)
        resolve(request, plan, arguments);
    if (plan->is_guarded)
        guards_apply(plan, viewer_of(request), arguments);
    if (flavour & TWIN_READS_PARTS && !parts_publish(history_latest))
        report_note("memory ran out, so some loaded pointers have only their pool's bounds");
    return volume(request->shape.block) <= plan->twin->max_threads ||
           plan_excuse(plan, EXCUSE_BLOCK_SIZE);
}

/* The driver would refuse a grid that is too large, but that refusal could spoil a capture. In
 * doubt the twin is tried. */
bool plan_fits_at_once(Twin *twin, ReportLaunch shape) {
    int resident = 0;
    twin_inherit_attributes(twin);
    if (DRIVER_ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident, twin->function,
                   (int)volume(shape.block), shape.shared_bytes) != CUDA_SUCCESS)
        return true;
    int multiprocessors = driver_device_attribute(twin->instance->context->device,
                                                  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    return volume(shape.grid) <= (uint64_t)resident * (uint64_t)multiprocessors;
}

/* Returns the twins that may serve the launch, or NULL if it needs none. */
static TwinFamily *prove(Plan *plan, Prover *prover, const Request *request) {
    const TwinInfo *info = prover_info(prover);
    void *arguments[info->params.count + 1];
    if (!gather_arguments(request, info, arguments))
        return plan->instance->families;
    Ruling ruling = prover_rule(prover, request->shape, arguments, viewer_of(request));
    plan->obstacle = ruling.obstacle;
    if (!ruling.family)
        tensor_maps_check_launch(info, plan->instance->kernel->name, arguments);
    return ruling.family;
}

static bool needs_guards(Instance *instance, const Prover *prover, const Request *request) {
    const Twin *twin =
        prover ? NULL : instance_twin(instance, instance->families, 0, request->shape.block);
    if (!prover && !twin)
        return false;
    const TwinInfo *info = prover ? prover_info(prover) : &twin->code.info;
    void *arguments[info->params.count + 1];
    return gather_arguments(request, info, arguments) &&
           guards_are_needed(instance, viewer_of(request), info, arguments);
}

static bool leave_out(Plan *plan, Excuse why) {
    deep_leave_out(plan->instance);
    return plan_excuse(plan, why);
}

uint32_t plan_begin(Plan *plan, Instance *instance, const Request *request) {
    plan->instance = instance;
    plan->obstacle = NULL;
    plan->unchecked = NULL;
    if (!instance || request->updatable)
        return leave_out(plan, EXCUSE_UPDATABLE_NODE);
    if (choice_excludes_kernel(instance))
        return leave_out(plan, EXCUSE_KERNEL_EXCLUDED);
    if (request->is_skipped)
        return leave_out(plan, EXCUSE_LAUNCH_SKIPPED);
    Prover *prover = instance_prover(instance);
    plan->is_guarded = permissions_are_in_use() && needs_guards(instance, prover, request);
    if (plan->is_guarded)
        plan->obstacle = "an argument has NVTX permissions";
    plan->family = prover && !plan->is_guarded ? prove(plan, prover, request) : instance->families;
    if (!plan->family)
        return 0;
    plan->twin = instance_twin(instance, plan->family, 0, request->shape.block);
    if (plan->twin)
        return plan->twin->code.info.params.count + 1;
    plan->unchecked = plan->family->refusals[0];
    return 0;
}

bool plan_finish(Plan *plan, const Request *request, void **arguments) {
    plan->past = (PastLaunch){.shape = request->shape};
    if (!choose_twin(request, plan, arguments))
        return false;
    const TwinInfo *info = &plan->twin->code.info;
    if (info->recurses && !recursion_make_room(plan->instance->context))
        return plan_excuse(plan, EXCUSE_STACK);
    if (info->uses_heap)
        blocks_before_twin(plan->instance);
    arguments[info->params.count] = &plan->block;
    twin_inherit_attributes(plan->twin);
    return !request->cooperative || plan_fits_at_once(plan->twin, request->shape) ||
           plan_excuse(plan, EXCUSE_COOPERATIVE);
}

void plan_wrap(Packed *packed, void *values, size_t size) {
    *packed = (Packed){{CU_LAUNCH_PARAM_BUFFER_SIZE, &packed->size, CU_LAUNCH_PARAM_BUFFER_POINTER,
                        values, CU_LAUNCH_PARAM_END},
                       size};
}

size_t plan_own_size(const TwinInfo *info) {
    return info->params.count ? VEC_LAST(info->params).offset + VEC_LAST(info->params).size : 0;
}

static Packed *pack_own(const TwinInfo *info, void *const *arguments, size_t size) {
    Packed *packed = calloc(1, sizeof *packed + size);
    if (!packed)
        return NULL;
    plan_wrap(packed, packed->values, size);
    VEC_EACH (param, info->params)
        memcpy(packed->values + param->offset, *arguments++, param->size);
    return packed;
}

Packed *plan_pack(const Twin *twin, void *const *arguments) {
    const TwinInfo *info = &twin->code.info;
    Packed *packed = pack_own(info, arguments, info->launch_offset + info->launch_size);
    if (packed)
        memcpy(packed->values + info->launch_offset, arguments[info->params.count],
               info->launch_size);
    return packed;
}

Packed *plan_pack_request(const TwinInfo *info, const Request *request) {
    void *arguments[info->params.count + 1];
    return gather_arguments(request, info, arguments)
               ? pack_own(info, arguments, plan_own_size(info))
               : NULL;
}

void plan_record(Plan *plan, StackId stack, bool in_graph) {
    plan->past.stack = stack;
    plan->block.number = history_add(&plan->past, in_graph);
}

void plan_pin(const Plan *plan, const Request *request) {
    if (!parts_exist() && !pins_are_in_use())
        return;
    const TwinInfo *info =
        plan->family ? &plan->twin->code.info : prover_info(plan->instance->prover);
    void *arguments[info->params.count + 1];
    if (!gather_arguments(request, info, arguments))
        return;
    uint64_t key = plan->family ? pins_key_of_twin(plan->block.number)
                                : pins_key_of_proof(plan->instance, request->shape, arguments);
    if (request->pins)
        pins_file(key, request->pins);
    else
        pins_file_now(key, info, arguments);
}

Pins *plan_pins_of_proof(const Instance *instance, const Request *request) {
    if (!pins_are_in_use() || !instance || !instance->prover)
        return NULL;
    const TwinInfo *info = prover_info(instance->prover);
    void *arguments[info->params.count + 1];
    return gather_arguments(request, info, arguments)
               ? pins_fetch(pins_key_of_proof(instance, request->shape, arguments))
               : NULL;
}

void plan_ready(Context *context, CUstream stream) {
    heap_collect();
    if (context)
        table_refresh(context->heap, stream);
}
