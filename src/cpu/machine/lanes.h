/* Loops over the 32 lanes of a value, written so that the compiler vectorises them. */
#ifndef WARPSAN_CPU_MACHINE_LANES_H
#define WARPSAN_CPU_MACHINE_LANES_H

#include "cpu/machine/code.h"

#include <string.h>

/* A second copy of a hot function for newer processors, chosen when the library is loaded. */
#if defined(__SANITIZE_THREAD__) || defined(__clang__)
#define CPU_HOT
#elif __GNUC__ >= 12
#define CPU_HOT __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define CPU_HOT __attribute__((target_clones("fma", "default")))
#endif

/* Defines a CpuCompute from an expression of a, b and c. Lane i of the result depends only on lane
 * i of the sources, so it may be one of them. */
#define CPU_LANEWISE(name, Result, A, B, C, expression)                                            \
    void name(void *result, const void *first, const void *second, const void *third) {            \
        Result computed[CPU_LANES];                                                                \
        for (int lane = 0; lane < CPU_LANES; lane++) {                                             \
            __attribute__((unused)) A a = ((const A *)first)[lane];                                \
            __attribute__((unused)) B b = ((const B *)second)[lane];                               \
            __attribute__((unused)) C c = ((const C *)third)[lane];                                \
            computed[lane] = (Result)(expression);                                                 \
        }                                                                                          \
        for (int lane = 0; lane < CPU_LANES; lane++)                                               \
            ((Result *)result)[lane] = computed[lane];                                             \
    }

#define CPU_UNIFORM(name, Type, expression) CPU_LANEWISE(name, Type, Type, Type, Type, expression)

/* Defines a CpuScalar from an expression of a, b, c and op. */
#define CPU_SCALAR(name, expression)                                                               \
    uint64_t name(uint64_t a, uint64_t b, uint64_t c, const CpuOp *op) {                           \
        (void)a, (void)b, (void)c, (void)op;                                                       \
        return (uint64_t)(expression);                                                             \
    }

/* 1 << lane. Without AVX2 a table is the only way to vectorise that. */
extern const uint32_t cpu_lane_bits[CPU_LANES];

/* These change only the given lanes. */
void cpu_lanes_merge(void *to, const void *from, bool wide, uint32_t lanes);
void cpu_lanes_fill(void *to, uint64_t bits, bool wide, uint32_t lanes);

static inline float cpu_float(uint64_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double cpu_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t cpu_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t cpu_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The low bits of a lane, as the integer type reads them. */
static inline uint64_t cpu_extend_bits(uint64_t bits, PtxType type) {
    unsigned spare = 64 - ptx_type_bits(type);
    if (ptx_type_info[type].class == PTX_CLASS_SIGNED)
        return (uint64_t)((int64_t)(bits << spare) >> spare);
    return bits << spare >> spare;
}

#endif
