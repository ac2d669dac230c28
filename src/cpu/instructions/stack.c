/* alloca. The lanes of a frame share one stack pointer, so each gets the most that any asks for. */
#include "cpu/instructions/families.h"

static bool run_allocate(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    uint64_t most = 0;
    CPU_EACH_LANE (lane, lanes) {
        uint64_t size = cpu_lane_get(frame, op->values[1], lane);
        most = size > most ? size : most;
    }
    if (!cpu_frame_extend(warp, op, frame, most, op->mode))
        return false;
    cpu_lanes_fill(cpu_slot(frame, op->values[0].slot), frame->end, op->values[0].wide, lanes);
    return true;
}

/* While other lanes are elsewhere they may still use the space, and it is kept until the return. */
static bool run_restore(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    (void)warp;
    uint64_t end = frame->base;
    CPU_EACH_LANE (lane, lanes) {
        uint64_t saved = cpu_lane_get(frame, op->values[1], lane);
        end = saved < end ? saved : end;
    }
    if (lanes == frame->lanes && end > frame->end)
        frame->end = (uint32_t)end;
    return true;
}

bool cpu_decode_stack(CpuDecoder *decoder) {
    PtxOpcode opcode = decoder->form->opcode;
    PtxType type = decoder->form->types[0];
    if (opcode == PTX_STACKRESTORE) {
        CpuValue saved = cpu_source(decoder, 0, type);
        cpu_emit_action(decoder, run_restore, NULL)->values[1] = saved;
        return true;
    }
    if (opcode != PTX_ALLOCA && opcode != PTX_STACKSAVE)
        return false;
    /* To save the stack pointer is to allocate nothing. */
    CpuValue size =
        opcode == PTX_ALLOCA ? cpu_source(decoder, 1, type) : cpu_constant(decoder, 0, false);
    int64_t alignment = decoder->statement->operand_count > 2 ? cpu_operand(decoder, 2)->value : 8;
    CpuOp *op = cpu_emit_action(decoder, run_allocate, NULL);
    op->values[0] = cpu_target(decoder, cpu_operand(decoder, 0), type);
    op->values[1] = size;
    op->mode = (uint32_t)alignment;
    return alignment > 0 && alignment <= CPU_PAGE_BYTES && !(alignment & (alignment - 1));
}
