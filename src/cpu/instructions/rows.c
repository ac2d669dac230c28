/* Decodes an instruction from the first row of a table that fits it. */
#include "cpu/instructions/families.h"

static PtxType operand_type(char letter, PtxType type) {
    switch (letter) {
    case 'w':
        return ptx_type_bits(type) == 16 ? PTX_B32 : PTX_B64;
    case 'u':
        return PTX_U32;
    default:
        return type;
    }
}

static bool fits(const CpuRow *row, const PtxForm *form) {
    if (row->opcode != form->opcode || !(row->types >> form->types[0] & 1))
        return false;
    for (size_t i = 0; i < COUNT_OF(row->modifiers) && row->modifiers[i]; i++)
        if (!ptx_form_has(form, row->modifiers[i]))
            return false;
    return true;
}

static void decode_row(CpuDecoder *decoder, const CpuRow *row) {
    PtxType type = decoder->form->types[0], result_type = operand_type(row->operands[0], type);
    for (size_t i = 0; i < COUNT_OF(row->modifiers) && row->modifiers[i]; i++)
        cpu_take(decoder, row->modifiers[i]);
    if (strlen(row->operands) != decoder->statement->operand_count)
        cpu_reject(decoder);
    CpuValue in[3] = {0};
    for (uint32_t i = 0; row->operands[i + 1]; i++) {
        in[i] = cpu_source(decoder, i + 1, operand_type(row->operands[i + 1], type));
        if (row->operands[i + 1] == 'x')
            in[i] = cpu_resize(decoder, in[i], type, in[i].wide);
    }
    bool wide = cpu_is_wide(result_type);
    cpu_result(decoder, result_type,
               row->compute ? cpu_compute(decoder, row->compute, wide, in[0], in[1], in[2])
                            : cpu_scalar(decoder, row->scalar, 0, wide, in[0], in[1], in[2]));
}

bool cpu_decode_rows(CpuDecoder *decoder, const CpuRow *rows, size_t count) {
    for (const CpuRow *row = rows; row < rows + count; row++) {
        if (fits(row, decoder->form)) {
            decode_row(decoder, row);
            return true;
        }
    }
    return false;
}
