/* Floating-point formats of every size, and exact rounding into them. */
#ifndef WARPSAN_CPU_INSTRUCTIONS_FORMATS_H
#define WARPSAN_CPU_INSTRUCTIONS_FORMATS_H

#include "cpu/decode/decoder.h"

/* The first four are in the order of the x86's control register. */
typedef enum CpuRounding {
    CPU_ROUND_NEAREST,
    CPU_ROUND_DOWN,
    CPU_ROUND_UP,
    CPU_ROUND_TO_ZERO,
    CPU_ROUND_AWAY, /* to nearest, ties away from zero */
} CpuRounding;

/* An op's mode is a rounding and any of these. */
enum {
    CPU_MODE_ROUNDING = 7,
    CPU_MODE_FLUSH = 1 << 3,    /* .ftz */
    CPU_MODE_SATURATE = 1 << 4, /* .sat */
    CPU_MODE_RELU = 1 << 5,
    CPU_MODE_FINITE = 1 << 6,   /* .satfinite */
    CPU_MODE_NAN = 1 << 7,      /* .NaN */
    CPU_MODE_XOR_SIGN = 1 << 8, /* .xorsign.abs */
    CPU_MODE_INTEGRAL = 1 << 9, /* the rounding is to a whole number */
};

uint32_t cpu_take_float_mode(CpuDecoder *decoder);

/* The type of one half of a pair such as .f16x2; any other type itself. */
PtxType cpu_element_type(PtxType type);
bool cpu_is_known_format(PtxType type);

/* These take an element type. A double holds every value of every format. */
double cpu_format_value(uint64_t bits, PtxType type, uint32_t mode);
uint64_t cpu_format_round(double value, PtxType type, uint32_t mode);
uint64_t cpu_format_round_integer(bool negative, uint64_t magnitude, PtxType type, uint32_t mode);

/* min or max, with PTX's rules for NaN and for the signs of zero. */
double cpu_format_choose(double a, double b, bool larger, uint32_t mode);

/* Subnormal .f32 values to zero. */
CpuCompute cpu_flush_f32;

#endif
