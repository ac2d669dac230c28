#include "cpu/instructions/fragment.h"

#include "cpu/instructions/formats.h"

#include <math.h>

CpuFragment cpu_fragment_decode(CpuDecoder *decoder, uint32_t operand, PtxType type, bool written) {
    PtxOperand items[CPU_MAX_ITEMS];
    CpuFragment fragment = {type,
                            .count = cpu_items(decoder, cpu_operand(decoder, operand), items)};
    PtxType held = type == PTX_F64 || type == PTX_F32 ? type : PTX_B32;
    for (uint32_t i = 0; i < fragment.count; i++)
        fragment.registers[i] =
            written ? cpu_target(decoder, &items[i], held) : cpu_read(decoder, &items[i], held);
    return fragment;
}

uint32_t cpu_fragment_length(const CpuFragment *fragment) {
    PtxType type = fragment->type;
    bool known = ptx_type_is_integer(type)
                     ? ptx_type_bits(type) >= 4 && ptx_type_bits(type) <= 32
                     : cpu_is_known_format(type) && cpu_element_type(type) == type;
    return known ? fragment->count * cpu_elements_per_register(type) : 0;
}

uint64_t cpu_fragment_bits(const CpuFrame *frame, const CpuFragment *fragment, unsigned lane,
                           uint32_t index) {
    uint32_t run = cpu_elements_per_register(fragment->type);
    return cpu_lane_get(frame, fragment->registers[index / run], lane) >>
           index % run * ptx_type_bits(fragment->type);
}

double cpu_fragment_value(const CpuFrame *frame, const CpuFragment *fragment, unsigned lane,
                          uint32_t index) {
    uint64_t bits = cpu_fragment_bits(frame, fragment, lane, index);
    if (ptx_type_is_integer(fragment->type))
        return (double)(int64_t)cpu_extend_bits(bits, fragment->type);
    return cpu_format_value(bits, fragment->type, 0);
}

void cpu_fragment_set(CpuFrame *frame, const CpuFragment *fragment, unsigned lane, uint32_t index,
                      uint64_t bits) {
    uint32_t run = cpu_elements_per_register(fragment->type), width = ptx_type_bits(fragment->type);
    CpuValue place = fragment->registers[index / run];
    uint64_t shift = (uint64_t)(index % run) * width, mask = UINT64_MAX >> (64 - width) << shift;
    cpu_lane_set(frame, place, lane,
                 (cpu_lane_get(frame, place, lane) & ~mask) | (bits << shift & mask));
}

uint64_t cpu_fragment_product(const double *row, const double *column, uint32_t depth, double sum,
                              PtxType type, bool saturates) {
    for (uint32_t k = 0; k < depth; k++)
        sum = type == PTX_F64 ? fma(row[k], column[k], sum) : sum + row[k] * column[k];
    if (!ptx_type_is_integer(type))
        return cpu_format_round(sum, type, 0);
    return (uint64_t)(int64_t)(saturates ? fmin(fmax(sum, INT32_MIN), INT32_MAX) : sum);
}

bool cpu_check_whole_warp(CpuWarp *warp, const CpuOp *op, uint32_t lanes) {
    return lanes == UINT32_MAX ||
           cpu_fault(warp, op, cpu_first_lane(lanes), CPU_ILLEGAL_INSTRUCTION,
                     "%s by part of a warp", op->statement->form->text);
}
