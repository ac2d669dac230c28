/* Single and double precision. Approximate instructions are computed in full precision, which is
 * within their stated error but not the GPU's last bit. */
#include "cpu/instructions/families.h"
#include "cpu/instructions/formats.h"

#include <math.h>
#include <xmmintrin.h>

/* A single-precision result that is not a number is always this one. */
static inline uint32_t single(float value) {
    return value != value ? 0x7fffffff : cpu_float_bits(value);
}

#define SINGLE(name, expression)                                                                   \
    CPU_LANEWISE(name, uint32_t, float, float, float, single(expression))

CPU_HOT static SINGLE(add_f32, a + b);
CPU_HOT static SINGLE(subtract_f32, a - b);
CPU_HOT static SINGLE(multiply_f32, (a * b));
CPU_HOT static SINGLE(fused_f32, fmaf(a, b, c));
CPU_HOT static SINGLE(divide_f32, a / b);
/* div.approx multiplies by the reciprocal, and one that would be subnormal is zero. */
static SINGLE(divide_roughly_f32, fabsf(b) > 0x1p126f ? a * copysignf(0, b) : a / b);
static SINGLE(reciprocal_f32, 1 / a);
static SINGLE(root_f32, sqrtf(a));
static SINGLE(reciprocal_root_f32, (float)(1 / sqrt((double)a)));
static SINGLE(sine_f32, sinf(a));
static SINGLE(cosine_f32, cosf(a));
static SINGLE(logarithm_f32, log2f(a));
static SINGLE(exponential_f32, exp2f(a));
static SINGLE(tanh_f32, tanhf(a));
static SINGLE(negate_f32, -a);
static SINGLE(absolute_f32, fabsf(a));
static SINGLE(minimum_f32, a < b || b != b || (a == b && signbit(a)) ? a : b);
static SINGLE(maximum_f32, a > b || b != b || (a == b && signbit(b)) ? a : b);
static CPU_UNIFORM(copy_sign_f32, float, copysignf(b, a));
static CPU_UNIFORM(saturate_f32, float, a > 1 ? 1 : a > 0 ? a : 0);

CPU_HOT static CPU_UNIFORM(add_f64, double, a + b);
CPU_HOT static CPU_UNIFORM(subtract_f64, double, a - b);
CPU_HOT static CPU_UNIFORM(multiply_f64, double, (a * b));
CPU_HOT static CPU_UNIFORM(fused_f64, double, fma(a, b, c));
static CPU_UNIFORM(divide_f64, double, a / b);
static CPU_UNIFORM(reciprocal_f64, double, 1 / a);
static CPU_UNIFORM(root_f64, double, sqrt(a));
static CPU_UNIFORM(reciprocal_root_f64, double, 1 / sqrt(a));
static CPU_UNIFORM(negate_f64, double, -a);
static CPU_UNIFORM(absolute_f64, double, fabs(a));
static CPU_UNIFORM(minimum_f64, double, cpu_format_choose(a, b, false, 0));
static CPU_UNIFORM(maximum_f64, double, cpu_format_choose(a, b, true, 0));
static CPU_UNIFORM(copy_sign_f64, double, copysign(b, a));
static CPU_UNIFORM(flush_f64, double, fabs(a) < 0x1p-1022 ? copysign(0, a) : a);

static const struct {
    uint32_t sources;
    CpuCompute *compute[2]; /* by width */
} operations[PTX_OPCODE_COUNT] = {
    [PTX_ADD] = {2, {add_f32, add_f64}},
    [PTX_SUB] = {2, {subtract_f32, subtract_f64}},
    [PTX_MUL] = {2, {multiply_f32, multiply_f64}},
    [PTX_FMA] = {3, {fused_f32, fused_f64}},
    [PTX_MAD] = {3, {fused_f32, fused_f64}},
    [PTX_DIV] = {2, {divide_f32, divide_f64}},
    [PTX_RCP] = {1, {reciprocal_f32, reciprocal_f64}},
    [PTX_SQRT] = {1, {root_f32, root_f64}},
    [PTX_RSQRT] = {1, {reciprocal_root_f32, reciprocal_root_f64}},
    [PTX_SIN] = {1, {sine_f32}},
    [PTX_COS] = {1, {cosine_f32}},
    [PTX_LG2] = {1, {logarithm_f32}},
    [PTX_EX2] = {1, {exponential_f32}},
    [PTX_TANH] = {1, {tanh_f32}},
    [PTX_NEG] = {1, {negate_f32, negate_f64}},
    [PTX_ABS] = {1, {absolute_f32, absolute_f64}},
    [PTX_MIN] = {2, {minimum_f32, minimum_f64}},
    [PTX_MAX] = {2, {maximum_f32, maximum_f64}},
    [PTX_COPYSIGN] = {2, {copy_sign_f32, copy_sign_f64}},
};

/* The x86's flush-to-zero mode has the GPU's rule: a result is flushed if it is below the least
 * normal number when rounded with no lower limit on the exponent. */
static bool run_rounded(CpuWarp *warp, const CpuOp *op, CpuFrame *frame, uint32_t lanes) {
    (void)warp;
    uint64_t all[CPU_LANES];
    unsigned control = _mm_getcsr();
    _mm_setcsr(control | (op->mode & CPU_ROUND_TO_ZERO) * _MM_ROUND_DOWN |
               (op->mode & CPU_MODE_FLUSH ? _MM_FLUSH_ZERO_ON : 0));
    op->compute(all, cpu_slot(frame, op->values[1].slot), cpu_slot(frame, op->values[2].slot),
                cpu_slot(frame, op->values[3].slot));
    _mm_setcsr(control);
    cpu_lanes_merge(cpu_slot(frame, op->values[0].slot), all, op->values[0].wide, lanes);
    return true;
}

static CPU_SCALAR(choose_f32,
                  single((float)cpu_format_choose(cpu_float(a), cpu_float(b), c, op->mode)));

static CpuValue flush(CpuDecoder *decoder, CpuValue value, uint32_t mode) {
    if (!(mode & CPU_MODE_FLUSH))
        return value;
    return cpu_unary(decoder, value.wide ? flush_f64 : cpu_flush_f32, value.wide, value);
}

/* Whether the coarser rounding of subnormals can lift a result to the least normal number, where
 * a later flush would miss it. A sum that small is exact. */
static bool rounds_tiny_results(PtxOpcode opcode) {
    return opcode == PTX_MUL || opcode == PTX_FMA || opcode == PTX_MAD || opcode == PTX_DIV ||
           opcode == PTX_RCP;
}

static void decode_arithmetic(CpuDecoder *decoder, PtxOpcode opcode, PtxType type) {
    bool wide = cpu_is_wide(type);
    uint32_t mode = cpu_take_float_mode(decoder);
    CpuCompute *compute = operations[opcode].compute[wide];
    if (cpu_take_one(decoder, "approx full") == 1 && opcode == PTX_DIV && !wide)
        compute = divide_roughly_f32;
    if (decoder->statement->operand_count != operations[opcode].sources + 1)
        cpu_reject(decoder);
    CpuValue in[3] = {0}, result;
    for (uint32_t i = 0; i < operations[opcode].sources; i++)
        in[i] = flush(decoder, cpu_source(decoder, i + 1, type), mode);
    if (mode & (CPU_MODE_NAN | CPU_MODE_XOR_SIGN))
        result = cpu_scalar(decoder, choose_f32, mode, wide, in[0], in[1],
                            cpu_constant(decoder, opcode == PTX_MAX, false));
    else
        result = cpu_compute(decoder, compute, wide, in[0], in[1], in[2]);
    uint32_t control =
        mode & (CPU_ROUND_TO_ZERO | (rounds_tiny_results(opcode) ? CPU_MODE_FLUSH : 0));
    if (control) {
        CpuOp *op = &VEC_LAST(decoder->code->ops);
        op->kind = CPU_OP_ACTION;
        op->action = op->compute ? run_rounded : op->action;
        op->mode = control;
    }
    result = flush(decoder, result, mode & ~control);
    if (mode & CPU_MODE_SATURATE)
        result = wide ? cpu_reject(decoder) : cpu_unary(decoder, saturate_f32, false, result);
    cpu_result(decoder, type, result);
}

/* The classes that each test accepts. PTX counts zero as normal. */
static const char tests[] = "finite infinite number notanumber normal subnormal";
static const uint32_t accepted_classes[] = {
    0,
    1 << FP_ZERO | 1 << FP_SUBNORMAL | 1 << FP_NORMAL,
    1 << FP_INFINITE,
    ~(1u << FP_NAN),
    1 << FP_NAN,
    1 << FP_ZERO | 1 << FP_NORMAL,
    1 << FP_SUBNORMAL,
};

static uint64_t test_class(uint64_t a, uint64_t b, uint64_t c, const CpuOp *op) {
    (void)b, (void)c;
    int class = op->types[0] == PTX_F64 ? fpclassify(cpu_double(a)) : fpclassify(cpu_float(a));
    return accepted_classes[op->mode] >> class & 1 ? UINT32_MAX : 0;
}

bool cpu_decode_floating(CpuDecoder *decoder) {
    PtxOpcode opcode = decoder->form->opcode;
    PtxType type = decoder->form->types[0];
    if (type != PTX_F32 && type != PTX_F64)
        return false;
    if (opcode == PTX_TESTP) {
        cpu_result(decoder, PTX_PRED,
                   cpu_scalar(decoder, test_class, cpu_take_one(decoder, tests), false,
                              cpu_source(decoder, 1, type), CPU_NO_VALUE, CPU_NO_VALUE));
        return true;
    }
    if (!operations[opcode].compute[cpu_is_wide(type)] || decoder->form->types[1] != PTX_NO_TYPE)
        return false;
    decode_arithmetic(decoder, opcode, type);
    return true;
}
