#include "cpu/instructions/formats.h"

#include "cpu/machine/lanes.h"

#include <math.h>

typedef struct Format {
    int exponent_bits, fraction_bits;
    int padding;      /* unused bits below the fraction */
    bool no_infinity; /* the top exponent has numbers, apart from one NaN */
} Format;

static const Format formats[PTX_TYPE_COUNT] = {
    [PTX_F16] = {5, 10, 0, false}, [PTX_BF16] = {8, 7, 0, false},  [PTX_TF32] = {8, 10, 13, false},
    [PTX_F32] = {8, 23, 0, false}, [PTX_F64] = {11, 52, 0, false}, [PTX_E4M3] = {4, 3, 0, true},
    [PTX_E5M2] = {5, 2, 0, false},
};

CPU_UNIFORM(cpu_flush_f32, uint32_t, (a & 0x7f800000) ? a : a & 0x80000000);

uint32_t cpu_take_float_mode(CpuDecoder *decoder) {
    static const struct {
        const char *name;
        uint32_t mode;
    } flags[] = {
        {"ftz", CPU_MODE_FLUSH},        {"sat", CPU_MODE_SATURATE}, {"relu", CPU_MODE_RELU},
        {"satfinite", CPU_MODE_FINITE}, {"NaN", CPU_MODE_NAN},      {"xorsign", CPU_MODE_XOR_SIGN},
        {"abs", CPU_MODE_XOR_SIGN},
    };
    unsigned rounding = cpu_take_one(decoder, "rn rm rp rz rna");
    unsigned integral = cpu_take_one(decoder, "rni rmi rpi rzi");
    uint32_t mode = integral ? CPU_MODE_INTEGRAL | (integral - 1) : rounding ? rounding - 1 : 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (cpu_take(decoder, flags[i].name))
            mode |= flags[i].mode;
    return mode;
}

PtxType cpu_element_type(PtxType type) {
    switch (type) {
    case PTX_F16X2:
        return PTX_F16;
    case PTX_BF16X2:
        return PTX_BF16;
    case PTX_E4M3X2:
        return PTX_E4M3;
    case PTX_E5M2X2:
        return PTX_E5M2;
    default:
        return type;
    }
}

bool cpu_is_known_format(PtxType type) {
    return formats[cpu_element_type(type)].exponent_bits;
}

static uint64_t sign_bit(const Format *format) {
    return UINT64_C(1) << (format->exponent_bits + format->fraction_bits);
}

static uint64_t largest_finite(const Format *format) {
    return sign_bit(format) - 1 - (format->no_infinity ? 1 : UINT64_C(1) << format->fraction_bits);
}

static int lowest_exponent(const Format *format) {
    return 2 - (1 << (format->exponent_bits - 1));
}

double cpu_format_value(uint64_t bits, PtxType type, uint32_t mode) {
    if (type == PTX_F64)
        return cpu_double(bits);
    const Format *format = &formats[type];
    bits >>= format->padding;
    uint64_t magnitude = bits & (sign_bit(format) - 1), one = UINT64_C(1) << format->fraction_bits;
    int field = (int)(magnitude >> format->fraction_bits);
    double value;
    if (magnitude > largest_finite(format)) {
        value = magnitude % one ? NAN : INFINITY;
    } else if (!field && mode & CPU_MODE_FLUSH) {
        value = 0;
    } else {
        int exponent = lowest_exponent(format) + (field ? field - 1 : 0) - format->fraction_bits;
        value = (double)((magnitude & (one - 1)) + (field ? one : 0)) *
                cpu_double((uint64_t)(exponent + 1023) << 52);
    }
    return bits & sign_bit(format) ? -value : value;
}

/* `rest` is what was cut off, as a fraction of 2^64. */
static bool rounds_away(CpuRounding rounding, bool negative, bool odd, uint64_t rest) {
    const uint64_t half = UINT64_C(1) << 63;
    switch (rounding) {
    case CPU_ROUND_NEAREST:
        return rest > half || (rest == half && odd);
    case CPU_ROUND_AWAY:
        return rest >= half;
    case CPU_ROUND_TO_ZERO:
        return false;
    default:
        return rest && negative == (rounding == CPU_ROUND_DOWN);
    }
}

/* Rounds significand * 2^scale. The leading bit of the rounded significand adds one to the
 * exponent's field, which is right for subnormals and for a carry too. Under .ftz a GPU rounds as
 * if the exponent had no lower limit, and flushes what is then below the least normal number. */
static uint64_t round_magnitude(const Format *format, bool negative, uint64_t significand,
                                int scale, uint32_t mode) {
    if (!significand)
        return 0;
    int exponent = 63 - __builtin_clzll(significand) + scale;
    if (exponent < lowest_exponent(format) && !(mode & CPU_MODE_FLUSH))
        exponent = lowest_exponent(format);
    int cut = exponent - format->fraction_bits - scale;
    uint64_t kept = cut <= 0 ? significand << -cut : cut < 64 ? significand >> cut : 0;
    uint64_t rest = cut <= 0 ? 0 : cut <= 64 ? significand << (64 - cut) : 1;
    CpuRounding rounding = mode & CPU_MODE_ROUNDING;
    kept += rounds_away(rounding, negative, kept & 1, rest);
    uint64_t one = UINT64_C(1) << format->fraction_bits;
    if (exponent < lowest_exponent(format)) {
        bool carried = kept == 2 * one;
        return exponent + carried == lowest_exponent(format) ? one : 0;
    }
    uint64_t bits = (uint64_t)(exponent - lowest_exponent(format)) * one + kept;
    if (bits > largest_finite(format))
        return largest_finite(format) +
               (!(mode & CPU_MODE_FINITE) && rounds_away(rounding, negative, true, UINT64_MAX));
    return bits;
}

uint64_t cpu_format_round(double value, PtxType type, uint32_t mode) {
    const Format *format = &formats[type];
    if (mode & CPU_MODE_SATURATE)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (type == PTX_F64)
        return cpu_double_bits(value);
    if (isnan(value))
        return (sign_bit(format) - 1) << format->padding;
    bool negative = signbit(value);
    if (negative && mode & CPU_MODE_RELU)
        return 0;
    uint64_t bits = cpu_double_bits(fabs(value)), one = UINT64_C(1) << 52;
    int field = (int)(bits >> 52);
    uint64_t magnitude = isinf(value)
                             ? largest_finite(format) + !(mode & CPU_MODE_FINITE)
                             : round_magnitude(format, negative, bits % one + (field ? one : 0),
                                               (field ? field : 1) - 1075, mode);
    return (magnitude | (negative ? sign_bit(format) : 0)) << format->padding;
}

uint64_t cpu_format_round_integer(bool negative, uint64_t magnitude, PtxType type, uint32_t mode) {
    const Format *format = &formats[type];
    if (mode & CPU_MODE_SATURATE)
        return cpu_format_round(!negative && magnitude, type, mode);
    return round_magnitude(format, negative, magnitude, 0, mode) |
           (negative ? sign_bit(format) : 0);
}

double cpu_format_choose(double a, double b, bool larger, uint32_t mode) {
    if (mode & CPU_MODE_XOR_SIGN) {
        double chosen = cpu_format_choose(fabs(a), fabs(b), larger, mode & CPU_MODE_NAN);
        return !signbit(a) != !signbit(b) ? -chosen : chosen;
    }
    if (isnan(a) || isnan(b))
        return mode & CPU_MODE_NAN ? NAN : isnan(a) ? b : a;
    bool a_is_larger = a == b ? !signbit(a) : a > b;
    return a_is_larger == larger ? a : b;
}
