/* A lane's share of a matrix: a few registers, each with as many elements as fit. */
#ifndef WARPSAN_CPU_INSTRUCTIONS_FRAGMENT_H
#define WARPSAN_CPU_INSTRUCTIONS_FRAGMENT_H

#include "cpu/instructions/families.h"

typedef struct CpuFragment {
    PtxType type;
    uint32_t count;
    CpuValue registers[CPU_MAX_ITEMS];
} CpuFragment;

CpuFragment cpu_fragment_decode(CpuDecoder *decoder, uint32_t operand, PtxType type, bool written);

/* How many elements a lane holds; 0 if their type is not one that the device knows. */
uint32_t cpu_fragment_length(const CpuFragment *fragment);

uint64_t cpu_fragment_bits(const CpuFrame *frame, const CpuFragment *fragment, unsigned lane,
                           uint32_t index);
double cpu_fragment_value(const CpuFrame *frame, const CpuFragment *fragment, unsigned lane,
                          uint32_t index);
void cpu_fragment_set(CpuFrame *frame, const CpuFragment *fragment, unsigned lane, uint32_t index,
                      uint64_t bits);

/* One element of a product, as bits of the type. PTX leaves the order of the sum open; here it is
 * in double, and is rounded once. */
uint64_t cpu_fragment_product(const double *row, const double *column, uint32_t depth, double sum,
                              PtxType type, bool saturates);

/* Records a fault unless all 32 lanes have come. */
bool cpu_check_whole_warp(CpuWarp *warp, const CpuOp *op, uint32_t lanes);

static inline uint32_t cpu_elements_per_register(PtxType type) {
    return ptx_type_bits(type) < 32 ? 32 / ptx_type_bits(type) : 1;
}

#endif
