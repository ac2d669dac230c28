/* Half and bfloat arithmetic, alone and in pairs. It is done in double and rounded once. */
#include "cpu/instructions/families.h"
#include "cpu/instructions/formats.h"

#include <math.h>

/* An inexact sum is made odd, which keeps the second rounding from going the wrong way. */
static double sum_to_odd(double a, double b) {
    double sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
    if (!isfinite(sum) || error == 0 || cpu_double_bits(sum) & 1)
        return sum;
    return nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}

static double evaluate(PtxOpcode opcode, double a, double b, double c, uint32_t mode) {
    switch (opcode) {
    case PTX_ADD:
        return sum_to_odd(a, b);
    case PTX_SUB:
        return sum_to_odd(a, -b);
    case PTX_MUL:
        return a * b;
    case PTX_FMA:
        return sum_to_odd(a * b, c);
    case PTX_NEG:
        return -a;
    case PTX_ABS:
        return fabs(a);
    case PTX_TANH:
        return tanh(a);
    case PTX_EX2:
        return exp2(a);
    default:
        return cpu_format_choose(a, b, opcode == PTX_MAX, mode);
    }
}

static uint64_t compute_halves(uint64_t a, uint64_t b, uint64_t c, const CpuOp *op) {
    PtxType type = cpu_element_type(op->types[0]);
    uint64_t result = 0;
    for (unsigned shift = 0; shift < ptx_type_bits(op->types[0]); shift += 16) {
        double value =
            evaluate(op->statement->form->opcode, cpu_format_value(a >> shift, type, op->mode),
                     cpu_format_value(b >> shift, type, op->mode),
                     cpu_format_value(c >> shift, type, op->mode), op->mode);
        result |= cpu_format_round(value, type, op->mode) << shift;
    }
    return result;
}

bool cpu_decode_half(CpuDecoder *decoder) {
    static const uint8_t source_counts[PTX_OPCODE_COUNT] = {
        [PTX_ADD] = 2, [PTX_SUB] = 2, [PTX_MUL] = 2,  [PTX_FMA] = 3, [PTX_NEG] = 1,
        [PTX_ABS] = 1, [PTX_EX2] = 1, [PTX_TANH] = 1, [PTX_MIN] = 2, [PTX_MAX] = 2,
    };
    PtxType type = decoder->form->types[0], element = cpu_element_type(type);
    uint32_t count = source_counts[decoder->form->opcode];
    if (!count || (element != PTX_F16 && element != PTX_BF16))
        return false;
    uint32_t mode = cpu_take_float_mode(decoder);
    cpu_take(decoder, "approx");
    CpuValue in[3] = {0};
    for (uint32_t i = 0; i < count; i++)
        in[i] = cpu_source(decoder, i + 1, type);
    cpu_result(decoder, type,
               cpu_scalar(decoder, compute_halves, mode, false, in[0], in[1], in[2]));
    return true;
}
