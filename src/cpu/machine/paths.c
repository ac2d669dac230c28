/* Divergence. The path that is furthest behind runs first, which brings lanes together again where
 * their branches join. A path that loops for long is put aside, so every lane makes progress. */
#include "cpu/machine/state.h"

void cpu_path_add(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes,
                  CpuPathState state) {
    if (!lanes)
        return;
    for (CpuPath *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->op == op && path->frame == frame &&
            (path->state == CPU_PATH_WAITING) == (state == CPU_PATH_WAITING)) {
            path->lanes |= lanes;
            path->state = state;
            return;
        }
    }
    warp->paths[warp->path_count++] = (CpuPath){op, frame, lanes, state};
}

static bool is_behind(const CpuPath *a, const CpuPath *b) {
    if (a->frame->depth != b->frame->depth)
        return a->frame->depth > b->frame->depth;
    return (uintptr_t)a->op < (uintptr_t)b->op;
}

bool cpu_path_take(CpuWarp *warp, CpuPath *path, const CpuOp **meeting) {
    CpuPath *chosen = NULL;
    for (CpuPath *other = warp->paths; other < warp->paths + warp->path_count; other++)
        if (other->state == CPU_PATH_READY && (!chosen || is_behind(other, chosen)))
            chosen = other;
    if (!chosen)
        return false;
    *path = *chosen;
    *chosen = warp->paths[--warp->path_count];

    *meeting = path->frame->code->ops.items + path->frame->code->ops.count;
    for (CpuPath *other = warp->paths; other < warp->paths + warp->path_count; other++)
        if (other->frame == path->frame && other->state != CPU_PATH_WAITING &&
            other->op > path->op && other->op < *meeting)
            *meeting = other->op;
    return true;
}

bool cpu_path_end_turn(CpuWarp *warp) {
    bool any = false;
    for (CpuPath *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state == CPU_PATH_DEFERRED) {
            path->state = CPU_PATH_READY;
            any = true;
        }
    }
    return any;
}

static bool complete(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    cpu_path_add(warp, op + 1, frame, lanes, CPU_PATH_READY);
    return op->action(warp, op, frame, lanes);
}

bool cpu_path_gather(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    const uint32_t *members = cpu_slot(frame, op->values[3].slot);
    uint32_t wanted = 0;
    CPU_EACH_LANE (lane, lanes) {
        wanted |= warp->members[lane] = members[lane];
        warp->brought[lane] = cpu_lane_get(frame, op->values[1], lane);
    }
    if (!(wanted & warp->live & ~lanes)) {
        warp->gathered = lanes;
        return complete(warp, op, frame, lanes);
    }
    cpu_path_add(warp, op, frame, lanes, CPU_PATH_WAITING);
    return cpu_path_release(warp);
}

/* Lanes meet if they wait at the same kind of op with the same mask, wherever those ops are. */
static uint32_t lanes_waiting_for(const CpuWarp *warp, CpuAction *action, uint32_t members) {
    uint32_t found = 0;
    for (const CpuPath *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state != CPU_PATH_WAITING || path->op->action != action)
            continue;
        CPU_EACH_LANE (lane, path->lanes)
            found |= (uint32_t)(warp->members[lane] == members) << lane;
    }
    return found;
}

static uint32_t find_complete_group(const CpuWarp *warp) {
    for (const CpuPath *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        uint32_t rest = path->state == CPU_PATH_WAITING ? path->lanes : 0;
        while (rest) {
            uint32_t members = warp->members[cpu_first_lane(rest)];
            uint32_t group = lanes_waiting_for(warp, path->op->action, members);
            if (!(members & warp->live & ~group))
                return group;
            rest &= ~group;
        }
    }
    return 0;
}

bool cpu_path_release(CpuWarp *warp) {
    while ((warp->gathered = find_complete_group(warp))) {
        for (uint32_t i = warp->path_count; i-- > 0;) {
            CpuPath path = warp->paths[i];
            uint32_t lanes = path.lanes & warp->gathered;
            if (path.state != CPU_PATH_WAITING || !lanes)
                continue;
            if (!(warp->paths[i].lanes &= ~lanes))
                warp->paths[i] = warp->paths[--warp->path_count];
            if (!complete(warp, path.op, path.frame, lanes))
                return false;
        }
    }
    return true;
}
