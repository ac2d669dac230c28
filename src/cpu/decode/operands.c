/* From PTX operands to values and addresses. */
#include "cpu/decode/decoder.h"

#include "cpu/instructions/families.h"
#include "cpu/memory/pages.h"

#include <string.h>

static const char *const selectors[] = {".x", ".y", ".z", ".w"};

const PtxOperand *cpu_operand(CpuDecoder *decoder, uint32_t index) {
    static const PtxOperand missing;
    if (index < decoder->statement->operand_count)
        return &decoder->statement->operands[index];
    cpu_reject(decoder);
    return &missing;
}

static const PtxRegister *declaration(const CpuDecoder *decoder, const PtxOperand *operand) {
    return &decoder->code->function->registers.items[operand->index];
}

static uint32_t part_count(const PtxRegister *declared) {
    return declared->type == PTX_B128 ? 2 : declared->lanes ? declared->lanes : 1;
}

static CpuValue register_value(CpuDecoder *decoder, const PtxOperand *operand) {
    const PtxRegister *declared = declaration(decoder, operand);
    CpuValue value = {decoder->registers[operand->index], cpu_is_wide(declared->type)};
    if (!value.slot) {
        value = cpu_new_register(decoder, value.wide, part_count(declared));
        decoder->registers[operand->index] = value.slot;
    }
    if (!operand->text)
        return value;
    static const char letters[] = "xyzwrgba";
    const char *letter = strlen(operand->text) == 2 ? strchr(letters, operand->text[1]) : NULL;
    if (!letter || (letter - letters) % 4 >= part_count(declared)) {
        cpu_reject(decoder);
        return value;
    }
    value.slot += (letter - letters) % 4 * CPU_LANES * (value.wide ? 8 : 4);
    return value;
}

uint32_t cpu_items(CpuDecoder *decoder, const PtxOperand *operand,
                   PtxOperand items[CPU_MAX_ITEMS]) {
    if (operand->kind == PTX_OPERAND_VECTOR && operand->count && operand->count <= CPU_MAX_ITEMS) {
        memcpy(items, operand->items, operand->count * sizeof *items);
        return operand->count;
    }
    items[0] = *operand;
    if (operand->kind != PTX_OPERAND_REGISTER || operand->text)
        return 1;
    uint32_t count = part_count(declaration(decoder, operand));
    if (count == 1 || count > COUNT_OF(selectors))
        return 1;
    for (uint32_t i = 0; i < count; i++) {
        items[i] = *operand;
        items[i].text = selectors[i];
    }
    return count;
}

/* Variables get their place when they are first used. The map holds the place plus one. */
static uint32_t place_variable(CpuDecoder *decoder, const PtxSymbol *symbol) {
    uintptr_t known = (uintptr_t)map_get_for(&decoder->offsets, symbol);
    if (known)
        return (uint32_t)known - 1;
    uint64_t size = ptx_symbol_size(symbol), offset;
    if (symbol->space == PTX_SPACE_SHARED) {
        offset = round_up(decoder->shared_end, ptx_symbol_alignment(symbol));
        decoder->shared_end = offset + size < INT32_MAX ? (uint32_t)(offset + size) : INT32_MAX;
    } else {
        offset = cpu_decode_local(decoder, size, ptx_symbol_alignment(symbol)).offset;
    }
    *map_slot_for(decoder->arena, &decoder->offsets, symbol) = (void *)(offset + 1);
    return (uint32_t)offset;
}

static CpuAddress fixed_address(CpuDecoder *decoder, uint64_t address, PtxSpace space) {
    return (CpuAddress){cpu_constant(decoder, 0, true), (int64_t)address, space};
}

CpuAddress cpu_symbol_address(CpuDecoder *decoder, const PtxSymbol *symbol) {
    const PtxFunction *function = decoder->code->function;
    if (symbol->space == PTX_SPACE_PARAM && function->is_kernel)
        for (uint32_t i = 0; i < function->params.count; i++)
            if (function->params.items[i] == symbol)
                return fixed_address(decoder, decoder->code->parameters.items[i].offset,
                                     PTX_SPACE_PARAM);
    if (!symbol->function && symbol->space != PTX_SPACE_GLOBAL &&
        symbol->space != PTX_SPACE_CONST && symbol->space != PTX_SPACE_SHARED)
        return (CpuAddress){
            {CPU_SLOT_FRAME, true}, place_variable(decoder, symbol), PTX_SPACE_LOCAL};

    const CpuDefinition *definition = cpu_program_resolve(decoder->program, symbol);
    if (symbol->space == PTX_SPACE_SHARED && !symbol->function) {
        if (definition || symbol->linkage != PTX_LINK_EXTERN)
            return fixed_address(decoder,
                                 place_variable(decoder, definition ? definition->symbol : symbol),
                                 PTX_SPACE_SHARED);
        if (decoder->dynamic_alignment < ptx_symbol_alignment(symbol))
            decoder->dynamic_alignment = ptx_symbol_alignment(symbol);
        return (CpuAddress){{(CpuSlot)decoder->dynamic_start, true}, 0, PTX_SPACE_SHARED};
    }
    if (!definition || !definition->address)
        return (CpuAddress){.base = cpu_reject_for(decoder, "the address of", symbol->name)};
    return fixed_address(decoder, cpu_definition_value(definition), symbol->space);
}

static CpuValue symbol_value(CpuDecoder *decoder, const PtxOperand *operand, bool wide) {
    CpuAddress address = cpu_symbol_address(decoder, operand->symbol);
    uint64_t offset = (uint64_t)address.offset + (uint64_t)operand->value;
    if (address.space == PTX_SPACE_SHARED)
        return cpu_emit_own_shared(decoder, address.base, (uint32_t)offset, wide);
    if (address.base.slot == cpu_constant(decoder, 0, true).slot)
        return cpu_constant(decoder, offset, wide);
    return cpu_resize(decoder, cpu_add_offset(decoder, address.base, (int64_t)offset), PTX_U64,
                      wide);
}

static CpuValue fit(CpuDecoder *decoder, CpuValue value, bool wide) {
    return value.wide == wide ? value : cpu_resize(decoder, value, PTX_U32, wide);
}

CpuValue cpu_read(CpuDecoder *decoder, const PtxOperand *operand, PtxType type) {
    bool wide = cpu_is_wide(type);
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER: {
        CpuValue value = fit(decoder, register_value(decoder, operand), wide);
        if (operand->prefix == '-')
            break;
        return operand->prefix ? cpu_invert(decoder, value)
                               : cpu_add_offset(decoder, value, operand->value);
    }
    case PTX_OPERAND_INTEGER:
    case PTX_OPERAND_FLOAT32:
    case PTX_OPERAND_FLOAT64:
        return cpu_constant(decoder, cpu_literal_bits(operand, type), wide);
    case PTX_OPERAND_SYMBOL:
        return symbol_value(decoder, operand, wide);
    case PTX_OPERAND_SPECIAL:
        return fit(decoder, cpu_decode_special(decoder, operand->text), wide);
    case PTX_OPERAND_VECTOR:
        if (operand->count == 1)
            return cpu_read(decoder, &operand->items[0], type);
        break;
    default:
        break;
    }
    return (CpuValue){cpu_reject(decoder).slot, wide};
}

void cpu_write(CpuDecoder *decoder, const PtxOperand *operand, PtxType type, CpuValue value) {
    if (operand->kind == PTX_OPERAND_VECTOR && operand->count == 1)
        operand = &operand->items[0];
    if (operand->kind == PTX_OPERAND_SINK)
        return;
    if (operand->kind != PTX_OPERAND_REGISTER) {
        cpu_reject(decoder);
        return;
    }
    CpuValue target = register_value(decoder, operand);
    if (target.wide != value.wide ||
        ptx_type_bits(declaration(decoder, operand)->type) > ptx_type_bits(type))
        value = cpu_resize(decoder, value, type, target.wide);
    cpu_copy(decoder, target, value);
}

CpuValue cpu_target(CpuDecoder *decoder, const PtxOperand *operand, PtxType type) {
    if (operand->kind == PTX_OPERAND_REGISTER) {
        CpuValue target = register_value(decoder, operand);
        if (target.wide == cpu_is_wide(type))
            return target;
    }
    CpuValue temporary = cpu_temporary(decoder, cpu_is_wide(type));
    VEC_PUSH(decoder->arena, decoder->pending, (CpuPendingWrite){*operand, type, temporary});
    return temporary;
}

CpuAddress cpu_address(CpuDecoder *decoder, const PtxOperand *operand, PtxSpace space) {
    if (operand->kind != PTX_OPERAND_ADDRESS || operand->count != 1)
        return (CpuAddress){.base = cpu_reject(decoder)};
    const PtxOperand *base = &operand->items[0];
    CpuAddress address = {.space = space};
    if (base->kind == PTX_OPERAND_SYMBOL)
        address = cpu_symbol_address(decoder, base->symbol);
    else if (base->kind == PTX_OPERAND_REGISTER)
        address.base = register_value(decoder, base);
    else
        address.base = base->kind == PTX_OPERAND_INTEGER ? cpu_constant(decoder, 0, true)
                                                         : cpu_reject(decoder);
    /* The address of a device function's parameter is a local one. */
    if (address.space == PTX_SPACE_PARAM && !decoder->code->function->is_kernel)
        address.space = PTX_SPACE_LOCAL;
    address.offset =
        (int64_t)((uint64_t)address.offset + (uint64_t)base->value + (uint64_t)operand->value);
    return address;
}
