/* Builds ops, with the constants and temporaries that they need. */
#include "cpu/decode/decoder.h"

#include "cpu/machine/lanes.h"
#include "cpu/machine/state.h"

CPU_HOT static CPU_UNIFORM(copy_32, uint32_t, a);
CPU_HOT static CPU_UNIFORM(copy_64, uint64_t, a);
CPU_HOT static CPU_UNIFORM(invert_32, uint32_t, ~a);
CPU_HOT static CPU_UNIFORM(offset_32, uint32_t, a + b);
CPU_HOT static CPU_UNIFORM(offset_64, uint64_t, a + b);
CPU_HOT static CPU_LANEWISE(cut_64, uint32_t, uint64_t, uint32_t, uint32_t, a);
CPU_HOT static CPU_LANEWISE(extend_u32, uint64_t, uint32_t, uint32_t, uint32_t, a);
CPU_HOT static CPU_LANEWISE(extend_s32, int64_t, int32_t, uint32_t, uint32_t, a);
static CPU_UNIFORM(extend_u8, uint32_t, (uint8_t)a);
static CPU_UNIFORM(extend_s8, uint32_t, (int8_t)a);
static CPU_UNIFORM(extend_u16, uint32_t, (uint16_t)a);
static CPU_UNIFORM(extend_s16, uint32_t, (int16_t)a);

CpuValue cpu_constant(CpuDecoder *decoder, uint64_t bits, bool wide) {
    /* Shared by all that are missing a value, which is why it is wide enough for either use. */
    static const _Alignas(64) uint64_t zeros[CPU_LANES];
    if (!bits)
        return (CpuValue){(CpuSlot)zeros, wide};
    uint64_t key[] = {wide ? bits : (uint32_t)bits, wide};
    void **place = map_slot(decoder->arena, &decoder->constants, key, sizeof key);
    if (!*place) {
        size_t size = wide ? sizeof(uint64_t) : sizeof(uint32_t);
        char *lanes = *place = arena_alloc(decoder->arena, CPU_LANES, size);
        for (int lane = 0; lane < CPU_LANES; lane++)
            memcpy(lanes + lane * size, &bits, size);
    }
    return (CpuValue){(CpuSlot)*place, wide};
}

CpuValue cpu_temporary(CpuDecoder *decoder, bool wide) {
    CpuScratch *scratch = &decoder->scratch[wide];
    if (scratch->used == scratch->slots.count)
        VEC_PUSH(decoder->arena, scratch->slots, cpu_new_register(decoder, wide, 1).slot);
    return (CpuValue){scratch->slots.items[scratch->used++], wide};
}

CpuOp *cpu_emit(CpuDecoder *decoder, CpuOpKind kind) {
    const PtxStatement *statement = decoder->statement;
    CpuValue none = cpu_constant(decoder, 0, false);
    CpuOp op = {
        .kind = kind,
        .guard = decoder->guard,
        .guard_flip = statement && statement->guard.prefix ? UINT32_MAX : 0,
        .values = {CPU_NO_VALUE, none, none, none},
        .statement = statement,
    };
    if (decoder->form)
        memcpy(op.types, decoder->form->types, sizeof op.types);
    VEC_PUSH(decoder->arena, decoder->code->ops, op);
    return &VEC_LAST(decoder->code->ops);
}

CpuOp *cpu_emit_action(CpuDecoder *decoder, CpuAction *action, const void *detail) {
    CpuOp *op = cpu_emit(decoder, CPU_OP_ACTION);
    op->action = action;
    op->detail = detail;
    return op;
}

static CpuValue connect(CpuDecoder *decoder, CpuOp *op, bool wide, const CpuValue sources[3]) {
    for (int i = 0; i < 3; i++)
        if (sources[i].slot)
            op->values[1 + i] = sources[i];
    return op->values[0] = cpu_temporary(decoder, wide);
}

CpuValue cpu_compute(CpuDecoder *decoder, CpuCompute *compute, bool wide, CpuValue a, CpuValue b,
                     CpuValue c) {
    CpuOp *op = cpu_emit(decoder, CPU_OP_COMPUTE);
    op->compute = compute;
    return connect(decoder, op, wide, (CpuValue[]){a, b, c});
}

static bool run_scalar(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    (void)warp;
    CPU_EACH_LANE (lane, lanes) {
        uint64_t a = cpu_lane_get(frame, op->values[1], lane),
                 b = cpu_lane_get(frame, op->values[2], lane),
                 c = cpu_lane_get(frame, op->values[3], lane);
        cpu_lane_set(frame, op->values[0], lane, op->scalar(a, b, c, op));
    }
    return true;
}

CpuValue cpu_scalar(CpuDecoder *decoder, CpuScalar *scalar, uint32_t mode, bool wide, CpuValue a,
                    CpuValue b, CpuValue c) {
    CpuOp *op = cpu_emit_action(decoder, run_scalar, NULL);
    op->scalar = scalar;
    op->mode = mode;
    return connect(decoder, op, wide, (CpuValue[]){a, b, c});
}

CpuValue cpu_resize(CpuDecoder *decoder, CpuValue value, PtxType type, bool wide) {
    bool sign = cpu_is_signed(type);
    if (value.wide)
        return wide ? value : cpu_unary(decoder, cut_64, false, value);
    if (ptx_type_bits(type) == 8)
        value = cpu_unary(decoder, sign ? extend_s8 : extend_u8, false, value);
    if (ptx_type_bits(type) == 16)
        value = cpu_unary(decoder, sign ? extend_s16 : extend_u16, false, value);
    return wide ? cpu_unary(decoder, sign ? extend_s32 : extend_u32, true, value) : value;
}

CpuValue cpu_add_offset(CpuDecoder *decoder, CpuValue value, int64_t offset) {
    if (!offset)
        return value;
    return cpu_binary(decoder, value.wide ? offset_64 : offset_32, value,
                      cpu_constant(decoder, (uint64_t)offset, value.wide));
}

CpuValue cpu_invert(CpuDecoder *decoder, CpuValue value) {
    return cpu_unary(decoder, invert_32, false, value);
}

static bool is_temporary(const CpuDecoder *decoder, CpuValue value) {
    const CpuScratch *scratch = &decoder->scratch[value.wide];
    for (uint32_t i = 0; i < scratch->used; i++)
        if (scratch->slots.items[i] == value.slot)
            return true;
    return false;
}

/* The op that has just computed a temporary is pointed at the real place instead. */
void cpu_copy(CpuDecoder *decoder, CpuValue to, CpuValue from) {
    if (!is_temporary(decoder, from) || !decoder->code->ops.count ||
        VEC_LAST(decoder->code->ops).values[0].slot != from.slot)
        cpu_unary(decoder, to.wide ? copy_64 : copy_32, to.wide, from);
    VEC_LAST(decoder->code->ops).values[0] = to;
}
