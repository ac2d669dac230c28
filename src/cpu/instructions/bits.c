/* Logic, shifts, and operations on fields of bits. */
#include "cpu/instructions/families.h"

CPU_HOT static CPU_UNIFORM(and_32, uint32_t, (a & b));
CPU_HOT static CPU_UNIFORM(and_64, uint64_t, (a & b));
CPU_HOT static CPU_UNIFORM(or_32, uint32_t, a | b);
CPU_HOT static CPU_UNIFORM(or_64, uint64_t, a | b);
CPU_HOT static CPU_UNIFORM(xor_32, uint32_t, a ^ b);
static CPU_UNIFORM(xor_64, uint64_t, a ^ b);
static CPU_UNIFORM(not_32, uint32_t, ~a);
static CPU_UNIFORM(not_64, uint64_t, ~a);
CPU_HOT static CPU_UNIFORM(left_32, uint32_t, a << (b & 31) & -(b < 32));
CPU_HOT static CPU_UNIFORM(right_u32, uint32_t, a >> (b & 31) & -(b < 32));
CPU_HOT static CPU_LANEWISE(right_s32, int32_t, int32_t, uint32_t, uint32_t,
                            a >> (b < 32 ? b : 31));
CPU_HOT static CPU_LANEWISE(left_64, uint64_t, uint64_t, uint32_t, uint32_t,
                            a << (b & 63) & -(uint64_t)(b < 64));
CPU_HOT static CPU_LANEWISE(right_u64, uint64_t, uint64_t, uint32_t, uint32_t,
                            a >> (b & 63) & -(uint64_t)(b < 64));
static CPU_LANEWISE(right_s64, int64_t, int64_t, uint32_t, uint32_t, a >> (b < 64 ? b : 63));
CPU_HOT static CPU_UNIFORM(count_32, uint32_t, __builtin_popcount(a));

static uint64_t low_bits(uint64_t count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static uint64_t at_most(uint64_t value, uint64_t limit) {
    return value < limit ? value : limit;
}

static unsigned width(const CpuOp *op) {
    return ptx_type_bits(op->types[0]);
}

static uint64_t reversed(uint64_t value, unsigned bits) {
    uint64_t result = 0;
    for (unsigned i = 0; i < bits; i++)
        result = result << 1 | (value >> i & 1);
    return result;
}

/* The place of the highest bit that is not a sign bit, or -1. */
static int highest_bit(uint64_t value, PtxType type) {
    value = cpu_extend_bits(value, type);
    if (cpu_is_signed(type) && (int64_t)value < 0)
        value = ~value;
    return value ? 63 - __builtin_clzll(value) : -1;
}

static uint64_t extracted(uint64_t value, uint8_t start, uint8_t length, const CpuOp *op) {
    uint64_t kept = low_bits(at_most(length, start < width(op) ? width(op) - start : 0));
    uint64_t field = value >> (start & 63) & kept;
    bool negative = cpu_is_signed(op->types[0]) && length &&
                    value >> at_most(start + length - 1u, width(op) - 1) & 1;
    return negative ? field | ~kept : field;
}

static uint64_t inserted(uint64_t field, uint64_t into, uint8_t start, uint8_t length) {
    if (start >= 64)
        return into;
    uint64_t mask = low_bits(length) << start;
    return (into & ~mask) | (field << start & mask);
}

static uint64_t extended(uint64_t value, uint64_t bits, PtxType type) {
    bool negative = cpu_is_signed(type) && bits && value >> (bits - 1) & 1;
    return negative ? value | ~low_bits(bits) : value & low_bits(bits);
}

static uint64_t nth_set_bit(uint64_t mask, uint64_t base, int32_t offset) {
    if (!offset)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    int step = offset > 0 ? 1 : -1;
    for (uint64_t place = base; place < 32; place += (uint64_t)step)
        if (mask >> place & 1 && !(offset -= step))
            return place;
    return UINT32_MAX;
}

static uint32_t permuted(uint32_t low, uint32_t high, uint32_t selectors) {
    uint64_t bytes = (uint64_t)high << 32 | low;
    uint32_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        uint8_t byte = (uint8_t)(bytes >> (selectors & 7) * 8);
        result |= (uint32_t)(selectors & 8 ? (byte & 0x80 ? 0xff : 0) : byte) << i * 8;
    }
    return result;
}

/* The selectors that each named mode of prmt stands for, by the low two bits of its operand. */
static const char permute_modes[] = "f4e b4e rc8 ecl ecr rc16";
static const uint16_t mode_selectors[][4] = {
    {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
    {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
    {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
};

static uint64_t looked_up(uint64_t a, uint64_t b, uint64_t c, uint32_t table) {
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static CPU_UNIFORM(left_wrapped, uint32_t, ((uint64_t)b << 32 | a) << (c & 31) >> 32);
static CPU_UNIFORM(right_wrapped, uint32_t, ((uint64_t)b << 32 | a) >> (c & 31));
static CPU_SCALAR(left_clamped, (b << 32 | a) << at_most(c, 32) >> 32);
static CPU_SCALAR(right_clamped, (b << 32 | a) >> at_most(c, 32));
static CPU_SCALAR(logical_not, !a);
static CPU_SCALAR(count_64, __builtin_popcountll(a));
static CPU_SCALAR(leading_zeros, (int)width(op) - 1 - highest_bit(a, op->types[0]));
static CPU_SCALAR(find_bit, highest_bit(a, op->types[0]));
static CPU_SCALAR(find_shift,
                  highest_bit(a, op->types[0]) < 0 ? UINT32_MAX : leading_zeros(a, b, c, op));
static CPU_SCALAR(reverse, reversed(a, width(op)));
static CPU_SCALAR(extract, extracted(a, (uint8_t)b, (uint8_t)c, op));
static CPU_SCALAR(insert, inserted(a, b, (uint8_t)c, (uint8_t)(c >> 8)));
static CPU_UNIFORM(pack_field, uint32_t, (a & 0xff) | b << 8);
static CPU_SCALAR(mask_clamped, low_bits(at_most(b, 32)) << at_most(a, 32));
static CPU_SCALAR(mask_wrapped, low_bits(b & 31) << (a & 31));
static CPU_SCALAR(extend_clamped, extended(a, at_most(b, 32), op->types[0]));
static CPU_SCALAR(extend_wrapped, extended(a, b & 31, op->types[0]));
static CPU_SCALAR(find_nth, nth_set_bit(a, b, (int32_t)c));
static CPU_SCALAR(permute, permuted(a, b, op->mode ? mode_selectors[op->mode - 1][c & 3] : c));
static CPU_SCALAR(look_up, looked_up(a, b, c, op->mode));

#define LOGIC_32 (CPU_INTEGER_32 | CPU_TYPE(PRED))

static const CpuRow rows[] = {
    {PTX_AND, {0}, LOGIC_32, "ttt", and_32, NULL},
    {PTX_AND, {0}, CPU_INTEGER_64, "ttt", and_64, NULL},
    {PTX_OR, {0}, LOGIC_32, "ttt", or_32, NULL},
    {PTX_OR, {0}, CPU_INTEGER_64, "ttt", or_64, NULL},
    {PTX_XOR, {0}, LOGIC_32, "ttt", xor_32, NULL},
    {PTX_XOR, {0}, CPU_INTEGER_64, "ttt", xor_64, NULL},
    {PTX_NOT, {0}, LOGIC_32, "tt", not_32, NULL},
    {PTX_NOT, {0}, CPU_INTEGER_64, "tt", not_64, NULL},
    {PTX_CNOT, {0}, CPU_INTEGER, "tx", NULL, logical_not},
    {PTX_SHL, {0}, CPU_INTEGER_32, "ttu", left_32, NULL},
    {PTX_SHL, {0}, CPU_INTEGER_64, "ttu", left_64, NULL},
    {PTX_SHR, {0}, CPU_UNSIGNED_32, "txu", right_u32, NULL},
    {PTX_SHR, {0}, CPU_SIGNED_32, "txu", right_s32, NULL},
    {PTX_SHR, {0}, CPU_UNSIGNED_64, "ttu", right_u64, NULL},
    {PTX_SHR, {0}, CPU_TYPE(S64), "ttu", right_s64, NULL},
    {PTX_SHF, {"l", "wrap"}, CPU_TYPE(B32), "tttu", left_wrapped, NULL},
    {PTX_SHF, {"r", "wrap"}, CPU_TYPE(B32), "tttu", right_wrapped, NULL},
    {PTX_SHF, {"l", "clamp"}, CPU_TYPE(B32), "tttu", NULL, left_clamped},
    {PTX_SHF, {"r", "clamp"}, CPU_TYPE(B32), "tttu", NULL, right_clamped},
    {PTX_POPC, {0}, CPU_TYPE(B32), "ut", count_32, NULL},
    {PTX_POPC, {0}, CPU_TYPE(B64), "ut", NULL, count_64},
    {PTX_CLZ, {0}, CPU_INTEGER, "ut", NULL, leading_zeros},
    {PTX_BFIND, {"shiftamt"}, CPU_INTEGER, "ut", NULL, find_shift},
    {PTX_BFIND, {0}, CPU_INTEGER, "ut", NULL, find_bit},
    {PTX_BREV, {0}, CPU_INTEGER, "tt", NULL, reverse},
    {PTX_BFE, {0}, CPU_INTEGER, "ttuu", NULL, extract},
    {PTX_BMSK, {"clamp"}, CPU_TYPE(B32), "tuu", NULL, mask_clamped},
    {PTX_BMSK, {"wrap"}, CPU_TYPE(B32), "tuu", NULL, mask_wrapped},
    {PTX_SZEXT, {"clamp"}, CPU_INTEGER_32, "ttu", NULL, extend_clamped},
    {PTX_SZEXT, {"wrap"}, CPU_INTEGER_32, "ttu", NULL, extend_wrapped},
    {PTX_FNS, {0}, CPU_TYPE(B32), "ttuu", NULL, find_nth},
};

static bool decode_three(CpuDecoder *decoder, CpuScalar *scalar, uint32_t mode, CpuValue third) {
    PtxType type = decoder->form->types[0];
    CpuValue a = cpu_source(decoder, 1, type), b = cpu_source(decoder, 2, type);
    cpu_result(decoder, type, cpu_scalar(decoder, scalar, mode, a.wide, a, b, third));
    return true;
}

bool cpu_decode_bits(CpuDecoder *decoder) {
    switch (decoder->form->opcode) {
    case PTX_BFI:
        return decode_three(decoder, insert, 0,
                            cpu_binary(decoder, pack_field, cpu_source(decoder, 3, PTX_U32),
                                       cpu_source(decoder, 4, PTX_U32)));
    case PTX_PRMT:
        return decode_three(decoder, permute, cpu_take_one(decoder, permute_modes),
                            cpu_source(decoder, 3, PTX_U32));
    case PTX_LOP3:
        return decode_three(decoder, look_up, (uint32_t)cpu_operand(decoder, 4)->value,
                            cpu_source(decoder, 3, PTX_U32));
    default:
        return cpu_decode_rows(decoder, rows, COUNT_OF(rows));
    }
}
