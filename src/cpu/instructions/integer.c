/* Integer arithmetic. Where a row has a product and a sum, `mul` uses it with a sum of zero. */
#include "cpu/instructions/families.h"

CPU_HOT static CPU_UNIFORM(add_32, uint32_t, a + b);
CPU_HOT static CPU_UNIFORM(add_64, uint64_t, a + b);
CPU_HOT static CPU_UNIFORM(subtract_32, uint32_t, a - b);
CPU_HOT static CPU_UNIFORM(subtract_64, uint64_t, a - b);
CPU_HOT static CPU_UNIFORM(multiply_32, uint32_t, (a * b) + c);
CPU_HOT static CPU_UNIFORM(multiply_64, uint64_t, (a * b) + c);
CPU_HOT static CPU_LANEWISE(wide_u32, uint64_t, uint32_t, uint32_t, uint64_t,
                            ((uint64_t)a * b) + c);
CPU_HOT static CPU_LANEWISE(wide_s32, uint64_t, int32_t, int32_t, uint64_t, ((int64_t)a * b) + c);
CPU_HOT static CPU_UNIFORM(high_u32, uint32_t, ((uint64_t)a * b >> 32) + c);
CPU_HOT static CPU_UNIFORM(high_s32, int32_t, ((int64_t)a * b >> 32) + c);
CPU_HOT static CPU_UNIFORM(minimum_s32, int32_t, a < b ? a : b);
CPU_HOT static CPU_UNIFORM(maximum_s32, int32_t, a > b ? a : b);
CPU_HOT static CPU_UNIFORM(minimum_u32, uint32_t, a < b ? a : b);
CPU_HOT static CPU_UNIFORM(maximum_u32, uint32_t, a > b ? a : b);
static CPU_UNIFORM(minimum_s64, int64_t, a < b ? a : b);
static CPU_UNIFORM(maximum_s64, int64_t, a > b ? a : b);
static CPU_UNIFORM(minimum_u64, uint64_t, a < b ? a : b);
static CPU_UNIFORM(maximum_u64, uint64_t, a > b ? a : b);
static CPU_UNIFORM(negate_32, uint32_t, -a);
static CPU_UNIFORM(negate_64, uint64_t, -a);
static CPU_UNIFORM(absolute_32, uint32_t, (int32_t)a < 0 ? -a : a);
static CPU_UNIFORM(absolute_64, uint64_t, (int64_t)a < 0 ? -a : a);

/* PTX leaves division by zero open; a GPU gives all ones. */
static CPU_UNIFORM(divide_u32, uint32_t, b ? a / b : UINT32_MAX);
static CPU_UNIFORM(divide_u64, uint64_t, b ? a / b : UINT64_MAX);
static CPU_UNIFORM(divide_s32, int32_t, !b ? -1 : b == -1 ? (int32_t)(0u - a) : a / b);
static CPU_UNIFORM(divide_s64, int64_t, !b ? -1 : b == -1 ? (int64_t)(0ul - a) : a / b);
static CPU_UNIFORM(remainder_u32, uint32_t, b ? a % b : UINT32_MAX);
static CPU_UNIFORM(remainder_u64, uint64_t, b ? a % b : UINT64_MAX);
static CPU_UNIFORM(remainder_s32, int32_t, !b ? -1 : b == -1 ? 0 : a % b);
static CPU_UNIFORM(remainder_s64, int64_t, !b ? -1 : b == -1 ? 0 : a % b);

static __int128 exact(uint64_t bits, PtxType type) {
    bits = cpu_extend_bits(bits, type);
    return cpu_is_signed(type) ? (__int128)(int64_t)bits : (__int128)bits;
}

static uint64_t high_half(uint64_t a, uint64_t b, PtxType type) {
    unsigned __int128 product = (unsigned __int128)exact(a, type) * exact(b, type);
    return (uint64_t)(product >> ptx_type_bits(type));
}

static int64_t saturate(int64_t value) {
    return value > INT32_MAX ? INT32_MAX : value < INT32_MIN ? INT32_MIN : value;
}

static int64_t product_24(uint64_t a, uint64_t b, PtxType type) {
    if (cpu_is_signed(type))
        return ((int64_t)(a << 40) >> 40) * ((int64_t)(b << 40) >> 40);
    return (int64_t)((a & 0xffffff) * (b & 0xffffff));
}

static uint64_t distance(uint64_t a, uint64_t b, PtxType type) {
    return exact(a, type) < exact(b, type) ? b - a : a - b;
}

/* The first `count` parts of a, each times the matching byte of b. */
static uint64_t dot(uint64_t a, uint64_t b, unsigned count, const CpuOp *op) {
    bool sign = cpu_is_signed(op->types[0]);
    PtxType part = count == 4 ? (sign ? PTX_S8 : PTX_U8) : (sign ? PTX_S16 : PTX_U16);
    PtxType byte = cpu_is_signed(op->types[1]) ? PTX_S8 : PTX_U8;
    uint64_t sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += cpu_extend_bits(a >> i * 32 / count, part) * cpu_extend_bits(b >> i * 8, byte);
    return sum;
}

static uint64_t choose_halves(uint64_t a, uint64_t b, const CpuOp *op, bool larger, bool relu) {
    PtxType type = op->types[0] == PTX_S16X2 ? PTX_S16 : PTX_U16;
    uint64_t result = 0;
    for (int shift = 0; shift < 32; shift += 16) {
        __int128 x = exact(a >> shift, type), y = exact(b >> shift, type);
        __int128 chosen = (x > y) == larger ? x : y;
        result |= (uint64_t)(uint16_t)(relu && chosen < 0 ? 0 : chosen) << shift;
    }
    return result;
}

static CPU_SCALAR(multiply_high, high_half(a, b, op->types[0]) + c);
static CPU_SCALAR(multiply_high_saturated,
                  saturate((int64_t)high_half(a, b, PTX_S32) + (int32_t)c));
static CPU_SCALAR(add_saturated, saturate((int64_t)(int32_t)a + (int32_t)b));
static CPU_SCALAR(subtract_saturated, saturate((int64_t)(int32_t)a - (int32_t)b));
static CPU_SCALAR(low_24, product_24(a, b, op->types[0]) + c);
static CPU_SCALAR(high_24, (product_24(a, b, op->types[0]) >> 16) + c);
static CPU_SCALAR(add_distance, distance(a, b, op->types[0]) + c);
static CPU_SCALAR(dot_4, dot(a, b, 4, op) + c);
static CPU_SCALAR(dot_2_low, dot(a, b, 2, op) + c);
static CPU_SCALAR(dot_2_high, dot(a, b >> 16, 2, op) + c);
static CPU_SCALAR(add_halves, ((a + b) & 0xffff) | ((a >> 16) + (b >> 16)) << 16);
static CPU_SCALAR(minimum_halves, choose_halves(a, b, op, false, false));
static CPU_SCALAR(maximum_halves, choose_halves(a, b, op, true, false));
static CPU_SCALAR(minimum_halves_relu, choose_halves(a, b, op, false, true));
static CPU_SCALAR(maximum_halves_relu, choose_halves(a, b, op, true, true));
static CPU_UNIFORM(minimum_relu, int32_t, a < 0 || b < 0 ? 0 : a < b ? a : b);
static CPU_UNIFORM(maximum_relu, int32_t, a < 0 && b < 0 ? 0 : a > b ? a : b);

#define HALVES (CPU_TYPE(U16X2) | CPU_TYPE(S16X2))
#define WORDS (CPU_TYPE(U32) | CPU_TYPE(S32))
#define SHORTS (CPU_TYPE(U16) | CPU_TYPE(S16))

static const CpuRow rows[] = {
    {PTX_ADD, {"sat"}, CPU_TYPE(S32), "ttt", NULL, add_saturated},
    {PTX_ADD, {0}, CPU_INTEGER_32, "ttt", add_32, NULL},
    {PTX_ADD, {0}, CPU_INTEGER_64, "ttt", add_64, NULL},
    {PTX_ADD, {0}, HALVES, "ttt", NULL, add_halves},
    {PTX_SUB, {"sat"}, CPU_TYPE(S32), "ttt", NULL, subtract_saturated},
    {PTX_SUB, {0}, CPU_INTEGER_32, "ttt", subtract_32, NULL},
    {PTX_SUB, {0}, CPU_INTEGER_64, "ttt", subtract_64, NULL},
    {PTX_MUL, {"lo"}, CPU_INTEGER_32, "ttt", multiply_32, NULL},
    {PTX_MUL, {"lo"}, CPU_INTEGER_64, "ttt", multiply_64, NULL},
    {PTX_MUL, {"wide"}, CPU_TYPE(U32), "wtt", wide_u32, NULL},
    {PTX_MUL, {"wide"}, CPU_TYPE(S32), "wtt", wide_s32, NULL},
    {PTX_MUL, {"wide"}, SHORTS, "wxx", multiply_32, NULL},
    {PTX_MUL, {"hi"}, CPU_TYPE(U32), "ttt", high_u32, NULL},
    {PTX_MUL, {"hi"}, CPU_TYPE(S32), "ttt", high_s32, NULL},
    {PTX_MUL, {"hi"}, CPU_INTEGER, "ttt", NULL, multiply_high},
    {PTX_MAD, {"lo"}, CPU_INTEGER_32, "tttt", multiply_32, NULL},
    {PTX_MAD, {"lo"}, CPU_INTEGER_64, "tttt", multiply_64, NULL},
    {PTX_MAD, {"wide"}, CPU_TYPE(U32), "wttw", wide_u32, NULL},
    {PTX_MAD, {"wide"}, CPU_TYPE(S32), "wttw", wide_s32, NULL},
    {PTX_MAD, {"wide"}, SHORTS, "wxxw", multiply_32, NULL},
    {PTX_MAD, {"hi", "sat"}, CPU_TYPE(S32), "tttt", NULL, multiply_high_saturated},
    {PTX_MAD, {"hi"}, CPU_INTEGER, "tttt", NULL, multiply_high},
    {PTX_MUL24, {"lo"}, WORDS, "ttt", NULL, low_24},
    {PTX_MUL24, {"hi"}, WORDS, "ttt", NULL, high_24},
    {PTX_MAD24, {"lo"}, WORDS, "tttt", NULL, low_24},
    {PTX_MAD24, {"hi"}, WORDS, "tttt", NULL, high_24},
    {PTX_DIV, {0}, CPU_UNSIGNED_32, "txx", divide_u32, NULL},
    {PTX_DIV, {0}, CPU_SIGNED_32, "txx", divide_s32, NULL},
    {PTX_DIV, {0}, CPU_TYPE(U64), "ttt", divide_u64, NULL},
    {PTX_DIV, {0}, CPU_TYPE(S64), "ttt", divide_s64, NULL},
    {PTX_REM, {0}, CPU_UNSIGNED_32, "txx", remainder_u32, NULL},
    {PTX_REM, {0}, CPU_SIGNED_32, "txx", remainder_s32, NULL},
    {PTX_REM, {0}, CPU_TYPE(U64), "ttt", remainder_u64, NULL},
    {PTX_REM, {0}, CPU_TYPE(S64), "ttt", remainder_s64, NULL},
    {PTX_MIN, {"relu"}, CPU_TYPE(S32), "ttt", minimum_relu, NULL},
    {PTX_MIN, {"relu"}, HALVES, "ttt", NULL, minimum_halves_relu},
    {PTX_MIN, {0}, CPU_UNSIGNED_32, "txx", minimum_u32, NULL},
    {PTX_MIN, {0}, CPU_SIGNED_32, "txx", minimum_s32, NULL},
    {PTX_MIN, {0}, CPU_TYPE(U64), "ttt", minimum_u64, NULL},
    {PTX_MIN, {0}, CPU_TYPE(S64), "ttt", minimum_s64, NULL},
    {PTX_MIN, {0}, HALVES, "ttt", NULL, minimum_halves},
    {PTX_MAX, {"relu"}, CPU_TYPE(S32), "ttt", maximum_relu, NULL},
    {PTX_MAX, {"relu"}, HALVES, "ttt", NULL, maximum_halves_relu},
    {PTX_MAX, {0}, CPU_UNSIGNED_32, "txx", maximum_u32, NULL},
    {PTX_MAX, {0}, CPU_SIGNED_32, "txx", maximum_s32, NULL},
    {PTX_MAX, {0}, CPU_TYPE(U64), "ttt", maximum_u64, NULL},
    {PTX_MAX, {0}, CPU_TYPE(S64), "ttt", maximum_s64, NULL},
    {PTX_MAX, {0}, HALVES, "ttt", NULL, maximum_halves},
    {PTX_NEG, {0}, CPU_SIGNED_32, "tt", negate_32, NULL},
    {PTX_NEG, {0}, CPU_TYPE(S64), "tt", negate_64, NULL},
    {PTX_ABS, {0}, CPU_SIGNED_32, "tx", absolute_32, NULL},
    {PTX_ABS, {0}, CPU_TYPE(S64), "tt", absolute_64, NULL},
    {PTX_SAD, {0}, CPU_INTEGER, "tttt", NULL, add_distance},
    {PTX_DP4A, {0}, WORDS, "tttt", NULL, dot_4},
    {PTX_DP2A, {"lo"}, WORDS, "tttt", NULL, dot_2_low},
    {PTX_DP2A, {"hi"}, WORDS, "tttt", NULL, dot_2_high},
};

static unsigned __int128 carried(uint64_t a, uint64_t b, uint64_t carry, bool subtracts) {
    return subtracts ? (unsigned __int128)a - b - carry : (unsigned __int128)a + b + carry;
}

static CPU_SCALAR(carried_sum, carried(a, b, c, op->mode));
static CPU_SCALAR(carry_out, carried(a, b, c, op->mode) >> ptx_type_bits(op->types[0]) & 1);

static void decode_with_carry(CpuDecoder *decoder, bool carry_in) {
    PtxOpcode opcode = decoder->form->opcode;
    PtxType type = decoder->form->types[0];
    bool wide = cpu_is_wide(type), subtracts = opcode == PTX_SUB || opcode == PTX_SUBC;
    if (!decoder->carry.slot)
        decoder->carry = cpu_new_register(decoder, false, 1);
    CpuValue a = cpu_source(decoder, 1, type), b = cpu_source(decoder, 2, type);
    if (opcode == PTX_MAD || opcode == PTX_MADC) {
        a = cpu_take_one(decoder, "hi lo") == 1
                ? cpu_scalar(decoder, multiply_high, 0, wide, a, b, CPU_NO_VALUE)
                : cpu_binary(decoder, wide ? multiply_64 : multiply_32, a, b);
        b = cpu_source(decoder, 3, type);
    }
    CpuValue carry = carry_in ? decoder->carry : CPU_NO_VALUE;
    CpuValue sum = cpu_scalar(decoder, carried_sum, subtracts, wide, a, b, carry);
    if (cpu_take(decoder, "cc"))
        cpu_copy(decoder, decoder->carry,
                 cpu_scalar(decoder, carry_out, subtracts, false, a, b, carry));
    cpu_result(decoder, type, sum);
}

bool cpu_decode_integer(CpuDecoder *decoder) {
    PtxOpcode opcode = decoder->form->opcode;
    bool carry_in = opcode == PTX_ADDC || opcode == PTX_SUBC || opcode == PTX_MADC;
    bool may_carry = opcode == PTX_ADD || opcode == PTX_SUB || opcode == PTX_MAD;
    if (!carry_in && !(may_carry && ptx_form_has(decoder->form, "cc")))
        return cpu_decode_rows(decoder, rows, COUNT_OF(rows));
    decode_with_carry(decoder, carry_in);
    return ptx_type_bits(decoder->form->types[0]) >= 32;
}
