/* Special registers. The clock counts nanoseconds. */
#include "base/clock.h"
#include "cpu/instructions/families.h"

#include <stdlib.h>
#include <time.h>

typedef enum Special {
    THREAD,
    BLOCK_SIZE,
    BLOCK,
    GRID_SIZE,
    CLUSTER,
    CLUSTERS,
    PLACE_IN_CLUSTER,
    CLUSTER_SHAPE,
    RANK,
    CLUSTER_BLOCKS,
    IS_EXPLICIT_CLUSTER,
    WARP,
    MULTIPROCESSOR,
    DYNAMIC_SHARED,
    TOTAL_SHARED,
    WORKSPACE_HIGH,
    WORKSPACE_LOW,
    TIME,
    TIME_HIGH,
    /* Known when decoding */
    FIXED,
    OWN_SHARED,
    LANE,
    LANES_EQUAL,
    LANES_BELOW,
    LANES_UP_TO,
    LANES_ABOVE,
    LANES_FROM,
} Special;

static const struct {
    const char *name;
    Special special;
    bool has_axis;
    uint32_t value; /* if it is fixed */
} specials[] = {
    {"%tid", THREAD, true, 0},
    {"%ntid", BLOCK_SIZE, true, 0},
    {"%ctaid", BLOCK, true, 0},
    {"%nctaid", GRID_SIZE, true, 0},
    {"%clusterid", CLUSTER, true, 0},
    {"%nclusterid", CLUSTERS, true, 0},
    {"%cluster_ctaid", PLACE_IN_CLUSTER, true, 0},
    {"%cluster_nctaid", CLUSTER_SHAPE, true, 0},
    {"%cluster_ctarank", RANK, false, 0},
    {"%cluster_nctarank", CLUSTER_BLOCKS, false, 0},
    {"%is_explicit_cluster", IS_EXPLICIT_CLUSTER, false, 0},
    {"%laneid", LANE, false, 0},
    {"%lanemask_eq", LANES_EQUAL, false, 0},
    {"%lanemask_lt", LANES_BELOW, false, 0},
    {"%lanemask_le", LANES_UP_TO, false, 0},
    {"%lanemask_gt", LANES_ABOVE, false, 0},
    {"%lanemask_ge", LANES_FROM, false, 0},
    {"WARP_SZ", FIXED, false, CPU_LANES},
    {"%warpid", WARP, false, 0},
    {"%nwarpid", FIXED, false, 64},
    {"%smid", MULTIPROCESSOR, false, 0},
    {"%nsmid", FIXED, false, CPU_MULTIPROCESSORS},
    {"%dynamic_smem_size", DYNAMIC_SHARED, false, 0},
    {"%total_smem_size", TOTAL_SHARED, false, 0},
    {"%reserved_smem_offset_begin", OWN_SHARED, false, 0},
    {"%reserved_smem_offset_end", OWN_SHARED, false, CPU_SHARED_START},
    {"%reserved_smem_offset_cap", OWN_SHARED, false, CPU_SHARED_START},
    {"%reserved_smem_offset_0", OWN_SHARED, false, 0},
    {"%reserved_smem_offset_1", OWN_SHARED, false, 0},
    /* cooperative_groups finds the grid's barrier through these two. */
    {"%envreg1", WORKSPACE_HIGH, false, 0},
    {"%envreg2", WORKSPACE_LOW, false, 0},
    {"%clock", TIME, false, 0},
    {"%clock_hi", TIME_HIGH, false, 0},
    {"%clock64", TIME, false, 0},
    {"%globaltimer", TIME, false, 0},
    {"%globaltimer_lo", TIME, false, 0},
    {"%globaltimer_hi", TIME_HIGH, false, 0},
};

static uint64_t uniform_value(CpuWarp *warp, Special special, uint32_t axis) {
    const CpuLaunch *launch = warp->block->launch;
    switch (special) {
    case BLOCK_SIZE:
        return launch->block[axis];
    case BLOCK:
        return warp->block->position[axis];
    case GRID_SIZE:
        return launch->grid[axis];
    case CLUSTER:
        return warp->block->position[axis] / launch->cluster[axis];
    case CLUSTERS:
        return launch->grid[axis] / launch->cluster[axis];
    case PLACE_IN_CLUSTER:
        return warp->block->place_in_cluster[axis];
    case CLUSTER_SHAPE:
        return launch->cluster[axis];
    case RANK:
        return warp->block->rank;
    case CLUSTER_BLOCKS:
        return warp->block->worker->grid->cluster_blocks;
    case IS_EXPLICIT_CLUSTER:
        return launch->is_explicit_cluster ? UINT32_MAX : 0;
    case WARP:
        return warp->index;
    case MULTIPROCESSOR:
        return warp->block->number % CPU_MULTIPROCESSORS;
    case DYNAMIC_SHARED:
        return launch->dynamic_shared_bytes;
    case TOTAL_SHARED:
        return warp->block->shared_bytes - CPU_SHARED_START;
    case WORKSPACE_HIGH:
        return launch->grid_workspace >> 32;
    case WORKSPACE_LOW:
        return launch->grid_workspace;
    default:
        warp->polled = true;
        return clock_ns() >> (special == TIME_HIGH ? 32 : 0);
    }
}

static bool run_special(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    void *result = cpu_slot(frame, op->values[0].slot);
    if (op->mode == THREAD) {
        cpu_lanes_merge(result, warp->thread[op->target], false, lanes);
        return true;
    }
    cpu_lanes_fill(result, uniform_value(warp, op->mode, op->target), op->values[0].wide, lanes);
    return true;
}

static CpuValue lane_constant(CpuDecoder *decoder, Special special) {
    uint32_t *values = ARENA_ARRAY(decoder->arena, uint32_t, CPU_LANES);
    for (uint32_t lane = 0; lane < CPU_LANES; lane++) {
        uint32_t own = 1u << lane, below = own - 1;
        uint32_t by_special[] = {lane, own, below, below | own, ~(below | own), ~below};
        values[lane] = by_special[special - LANE];
    }
    return (CpuValue){(CpuSlot)values, false};
}

CpuValue cpu_decode_special(CpuDecoder *decoder, const char *name) {
    size_t length = strcspn(name, ".");
    uint32_t axis = name[length] ? (uint32_t)(name[length + 1] - 'x') : 0;
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        Special special = specials[i].special;
        if (strncmp(specials[i].name, name, length) != 0 || specials[i].name[length] ||
            specials[i].has_axis != (name[length] == '.') || axis > 2)
            continue;
        if (special == FIXED)
            return cpu_constant(decoder, specials[i].value, false);
        if (special == OWN_SHARED)
            return cpu_emit_own_shared(decoder, cpu_constant(decoder, 0, false), specials[i].value,
                                       false);
        if (special >= LANE)
            return lane_constant(decoder, special);
        CpuOp *op = cpu_emit_action(decoder, run_special, NULL);
        op->mode = special;
        op->target = axis;
        return op->values[0] = cpu_temporary(decoder, special == TIME);
    }
    return cpu_reject_for(decoder, "the special register", name);
}
