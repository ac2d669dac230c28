/* The video instructions that work on two halves or four bytes at once, with no operand selectors.
 */
#include "cpu/instructions/families.h"

#include <stdlib.h>

typedef enum Operation {
    NONE,
    ADD,
    SUBTRACT,
    AVERAGE,
    DISTANCE,
    MINIMUM,
    MAXIMUM,
    COMPARE
} Operation;

/* An op's mode. The bits of `accepted` are for less, equal and greater. */
typedef union Mode {
    uint32_t bits;
    struct {
        unsigned operation : 4, part_bits : 5, accepted : 3;
        unsigned saturates : 1, accumulates : 1, result_signed : 1, a_signed : 1, b_signed : 1;
    };
} Mode;

static int part_of(uint64_t word, unsigned bits, bool sign) {
    return (int)cpu_extend_bits(word,
                                bits == 8 ? (sign ? PTX_S8 : PTX_U8) : (sign ? PTX_S16 : PTX_U16));
}

static int combine(Mode mode, int a, int b) {
    switch (mode.operation) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case AVERAGE:
        return (a + b + (a + b >= 0)) >> 1;
    case DISTANCE:
        return abs(a - b);
    case MINIMUM:
        return a < b ? a : b;
    case MAXIMUM:
        return a > b ? a : b;
    default:
        return mode.accepted >> ((a >= b) + (a > b)) & 1;
    }
}

static uint64_t compute_parts(uint64_t a, uint64_t b, uint64_t c, const CpuOp *op) {
    Mode mode = {op->mode};
    unsigned bits = mode.part_bits;
    int highest = (1 << (bits - mode.result_signed)) - 1,
        lowest = mode.result_signed ? ~highest : 0;
    uint64_t result = mode.accumulates ? c : 0;
    for (unsigned shift = 0; shift < 32; shift += bits) {
        int part = combine(mode, part_of(a >> shift, bits, mode.a_signed),
                           part_of(b >> shift, bits, mode.b_signed));
        if (mode.saturates)
            part = part > highest ? highest : part < lowest ? lowest : part;
        result += mode.accumulates ? (uint64_t)part : (uint64_t)(part & ((1 << bits) - 1)) << shift;
    }
    return result;
}

bool cpu_decode_video(CpuDecoder *decoder) {
#define BOTH_SIZES(name, operation)                                                                \
    [PTX_##name##2] = {operation, 16}, [PTX_##name##4] = { operation, 8 }
    static const struct {
        Operation operation;
        unsigned bits;
    } kinds[PTX_OPCODE_COUNT] = {
        BOTH_SIZES(VADD, ADD),          BOTH_SIZES(VSUB, SUBTRACT), BOTH_SIZES(VAVRG, AVERAGE),
        BOTH_SIZES(VABSDIFF, DISTANCE), BOTH_SIZES(VMIN, MINIMUM),  BOTH_SIZES(VMAX, MAXIMUM),
        BOTH_SIZES(VSET, COMPARE),
    };
#undef BOTH_SIZES
    const PtxForm *form = decoder->form;
    Operation operation = kinds[form->opcode].operation;
    if (!operation)
        return false;
    const PtxType *sources = form->types + (operation != COMPARE);
    Mode mode = {0};
    mode.operation = operation;
    mode.part_bits = kinds[form->opcode].bits;
    mode.accepted = cpu_take_one(decoder, "lt eq le gt ne ge");
    mode.saturates = cpu_take(decoder, "sat");
    mode.accumulates = cpu_take(decoder, "add");
    mode.result_signed = cpu_is_signed(form->types[0]);
    mode.a_signed = cpu_is_signed(sources[0]);
    mode.b_signed = cpu_is_signed(sources[1]);
    CpuValue a = cpu_source(decoder, 1, PTX_B32), b = cpu_source(decoder, 2, PTX_B32),
             c = cpu_source(decoder, 3, PTX_B32);
    cpu_result(decoder, PTX_B32, cpu_scalar(decoder, compute_parts, mode.bits, false, a, b, c));
    return true;
}
