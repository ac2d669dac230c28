/* The dispatch loop. */
#include "cpu/machine/lanes.h"
#include "cpu/machine/state.h"

#include <emmintrin.h>

/* A path's turn is counted in backward branches. One that polls memory is probably waiting for
 * another thread, so its turn is shorter. */
enum { TURN = 8192, POLLING_COST = 128 };

static inline uint32_t sixteen_predicates(const __m128i *lanes) {
    __m128i low = _mm_packs_epi32(lanes[0], lanes[1]), high = _mm_packs_epi32(lanes[2], lanes[3]);
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(low, high));
}

static inline uint32_t guarded_lanes(const CpuOp *op, const CpuFrame *frame) {
    const __m128i *lanes = cpu_slot(frame, op->guard);
    return (sixteen_predicates(lanes) | sixteen_predicates(lanes + 4) << 16) ^ op->guard_flip;
}

static inline void compute(const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    void *result = cpu_slot(frame, op->values[0].slot);
    const void *a = cpu_slot(frame, op->values[1].slot), *b = cpu_slot(frame, op->values[2].slot),
               *c = cpu_slot(frame, op->values[3].slot);
    /* Lanes outside the frame have nothing in it to lose. */
    if (lanes == frame->lanes) {
        op->compute(result, a, b, c);
        return;
    }
    _Alignas(64) uint64_t all[CPU_LANES];
    op->compute(all, a, b, c);
    cpu_lanes_merge(result, all, op->values[0].wide, lanes);
}

static bool turn_is_over(CpuWarp *warp, int *turn) {
    warp->block->polled |= warp->polled;
    *turn -= warp->polled ? POLLING_COST : 1;
    warp->polled = false;
    if (*turn > 0)
        return false;
    *turn = TURN;
    return true;
}

/* Ops after which the lanes that ran them are no longer simply at the next one. */
static bool leave_path(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    switch (op->kind) {
    case CPU_OP_COLLECTIVE:
        return cpu_path_gather(warp, op, frame, lanes);
    case CPU_OP_CALL:
        return cpu_frame_call(warp, op, frame, lanes);
    case CPU_OP_RETURN:
        cpu_frame_return(warp, frame, lanes);
        return true;
    default:
        cpu_frame_exit(warp, frame, lanes);
        return cpu_path_release(warp);
    }
}

/* Returns false on a fault. Otherwise its lanes have exited or are in the warp's paths again. */
static bool run_path(CpuWarp *warp, CpuPath path, const CpuOp *meeting, int *turn) {
    CpuFrame *frame = path.frame;
    const CpuOp *op = path.op;
    while (op < meeting) {
        uint32_t lanes = op->guard ? path.lanes & guarded_lanes(op, frame) : path.lanes;
        if (!lanes) {
            op++;
        } else if (op->kind == CPU_OP_COMPUTE) {
            compute(op++, frame, lanes);
        } else if (op->kind == CPU_OP_ACTION) {
            if (!op->action(warp, op, frame, lanes))
                return false;
            op++;
        } else if (op->kind == CPU_OP_BRANCH) {
            const CpuOp *target = &frame->code->ops.items[op->target];
            bool over = target <= op && turn_is_over(warp, turn);
            if (over || lanes != path.lanes) {
                cpu_path_add(warp, op + 1, frame, path.lanes & ~lanes, CPU_PATH_READY);
                cpu_path_add(warp, target, frame, lanes, over ? CPU_PATH_DEFERRED : CPU_PATH_READY);
                return true;
            }
            op = target;
        } else {
            cpu_path_add(warp, op + 1, frame, path.lanes & ~lanes, CPU_PATH_READY);
            return leave_path(warp, op, frame, lanes);
        }
    }
    cpu_path_add(warp, op, frame, path.lanes, CPU_PATH_READY);
    return true;
}

bool cpu_warp_run(CpuWarp *warp) {
    int turn = TURN;
    CpuPath path;
    const CpuOp *meeting;
    while (!warp->blocked && cpu_path_take(warp, &path, &meeting))
        if (!run_path(warp, path, meeting, &turn))
            return false;
    return cpu_path_end_turn(warp);
}
