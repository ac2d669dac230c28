/* cvt: between integers, between floats, and from one to the other. */
#include "cpu/instructions/families.h"
#include "cpu/instructions/formats.h"

#include <math.h>

#define CONVERSION(name, To, From, expression) CPU_LANEWISE(name, To, From, int, int, expression)

CPU_HOT static CONVERSION(f32_from_s32, float, int32_t, a);
static CONVERSION(f32_from_u32, float, uint32_t, a);
static CONVERSION(f64_from_s32, double, int32_t, a);
static CONVERSION(f64_from_u32, double, uint32_t, a);
static CONVERSION(f64_from_f32, double, float, a);
static CONVERSION(f32_from_f64, float, double, a);
static CONVERSION(s32_from_f32, int32_t, float,
                  a >= 0x1p31f    ? INT32_MAX
                  : a >= -0x1p31f ? (int32_t)a
                  : a < 0         ? INT32_MIN
                                  : 0);

/* A GPU does .rna on the bits. So a NaN is only cut short, which can leave an infinity, and
 * .satfinite steps down from whatever has the top exponent. */
static inline bool has_top_exponent(uint32_t bits) {
    return (bits & 0x7f800000) == 0x7f800000;
}

enum { TF32_STEP = 1 << 13 };

static inline uint32_t round_tf32(uint32_t bits, bool finite) {
    bits = (bits + (has_top_exponent(bits) ? 0 : TF32_STEP / 2)) / TF32_STEP * TF32_STEP;
    return finite && has_top_exponent(bits) ? bits - TF32_STEP : bits;
}

static CONVERSION(tf32_from_f32, uint32_t, uint32_t, round_tf32(a, false));
static CONVERSION(finite_tf32_from_f32, uint32_t, uint32_t, round_tf32(a, true));

static const struct {
    PtxType to, from;
    uint32_t mode;
    CpuCompute *compute;
} common[] = {
    {PTX_F32, PTX_S32, 0, f32_from_s32},
    {PTX_F32, PTX_U32, 0, f32_from_u32},
    {PTX_F64, PTX_S32, 0, f64_from_s32},
    {PTX_F64, PTX_U32, 0, f64_from_u32},
    {PTX_F64, PTX_F32, 0, f64_from_f32},
    {PTX_F32, PTX_F64, 0, f32_from_f64},
    {PTX_S32, PTX_F32, CPU_MODE_INTEGRAL | CPU_ROUND_TO_ZERO, s32_from_f32},
    {PTX_TF32, PTX_F32, CPU_ROUND_AWAY, tf32_from_f32},
    {PTX_TF32, PTX_F32, CPU_ROUND_AWAY | CPU_MODE_FINITE, finite_tf32_from_f32},
};

static uint64_t clamp(__int128 value, PtxType type) {
    __int128 limit = (__int128)1 << (ptx_type_bits(type) - cpu_is_signed(type));
    __int128 lowest = cpu_is_signed(type) ? -limit : 0;
    return (uint64_t)(value >= limit ? limit - 1 : value < lowest ? lowest : value);
}

/* .ftz applies only to what is .f32. */
static uint32_t mode_for(PtxType type, uint32_t mode) {
    return type == PTX_F32 ? mode : mode & ~(uint32_t)CPU_MODE_FLUSH;
}

static double float_source(uint64_t bits, const CpuOp *op) {
    static double (*const to_whole[])(double) = {nearbyint, floor, ceil, trunc};
    PtxType type = cpu_element_type(op->types[1]);
    double value = cpu_format_value(bits, type, mode_for(type, op->mode));
    return op->mode & CPU_MODE_INTEGRAL ? to_whole[op->mode & CPU_ROUND_TO_ZERO](value) : value;
}

static uint64_t from_integer(uint64_t a, uint64_t b, uint64_t c, const CpuOp *op) {
    (void)b, (void)c;
    a = cpu_extend_bits(a, op->types[1]);
    bool negative = cpu_is_signed(op->types[1]) && (int64_t)a < 0;
    if (ptx_type_is_integer(op->types[0]))
        return clamp(negative ? (__int128)(int64_t)a : (__int128)a, op->types[0]);
    return cpu_format_round_integer(negative, negative ? -a : a, op->types[0], op->mode);
}

static uint64_t integer_from_float(uint64_t a, uint64_t b, uint64_t c, const CpuOp *op) {
    (void)b, (void)c;
    double value = float_source(a, op);
    unsigned bits = ptx_type_bits(op->types[0]);
    if (isnan(value))
        return op->types[1] == PTX_F64 || bits == 64 ? UINT64_C(1) << (bits - 1) : 0;
    if (fabs(value) < 0x1p63)
        return clamp((int64_t)value, op->types[0]);
    return clamp((__int128)fmax(-0x1p65, fmin(value, 0x1p65)), op->types[0]);
}

/* A pair is made from a pair, or from two sources of which the first gives the upper half. */
static uint64_t float_from_float(uint64_t a, uint64_t b, uint64_t c, const CpuOp *op) {
    (void)c;
    PtxType to = cpu_element_type(op->types[0]), from = cpu_element_type(op->types[1]);
    uint32_t mode = mode_for(to, op->mode);
    if (to == op->types[0])
        return cpu_format_round(float_source(a, op), to, mode);
    if (from != op->types[1]) {
        b = a;
        a >>= ptx_type_bits(from);
    }
    return cpu_format_round(float_source(a, op), to, mode) << ptx_type_bits(to) |
           cpu_format_round(float_source(b, op), to, mode);
}

static bool is_convertible(PtxType type) {
    return ptx_type_is_integer(type) ? ptx_type_bits(type) >= 8 && ptx_type_bits(type) <= 64
                                     : cpu_is_known_format(type);
}

static CpuValue convert(CpuDecoder *decoder, PtxType to, PtxType from, uint32_t mode) {
    CpuValue a = cpu_source(decoder, 1, from);
    bool wide = cpu_is_wide(to);
    /* A GPU does not flush the source of a half, which shows when it rounds up or down. */
    if (to == PTX_F16)
        mode &= ~(uint32_t)CPU_MODE_FLUSH;
    if (ptx_type_is_integer(to) && ptx_type_is_integer(from) && !mode)
        return cpu_resize(decoder, a, from, wide);
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (common[i].to == to && common[i].from == from && common[i].mode == mode)
            return cpu_unary(decoder, common[i].compute, wide, a);
    CpuValue b =
        decoder->statement->operand_count > 2 ? cpu_source(decoder, 2, from) : CPU_NO_VALUE;
    CpuScalar *scalar = ptx_type_is_integer(from) ? from_integer
                        : ptx_type_is_integer(to) ? integer_from_float
                                                  : float_from_float;
    return cpu_scalar(decoder, scalar, mode, wide, a, b, CPU_NO_VALUE);
}

bool cpu_decode_convert(CpuDecoder *decoder) {
    PtxType to = decoder->form->types[0], from = decoder->form->types[1];
    if (decoder->form->opcode != PTX_CVT || !is_convertible(to) || !is_convertible(from))
        return false;
    cpu_result(decoder, to, convert(decoder, to, from, cpu_take_float_mode(decoder)));
    return true;
}
