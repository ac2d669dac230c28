#include "ptx/build.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ptx_insert(PtxFunction *function, PtxStatement *before, PtxStatement *statement) {
    statement->next = before;
    statement->previous = before ? before->previous : function->last;
    *(statement->previous ? &statement->previous->next : &function->first) = statement;
    *(before ? &before->previous : &function->last) = statement;
}

void ptx_remove(PtxFunction *function, PtxStatement *statement) {
    *(statement->previous ? &statement->previous->next : &function->first) = statement->next;
    *(statement->next ? &statement->next->previous : &function->last) = statement->previous;
}

PtxOperand ptx_new_register(const PtxBuilder *builder, PtxType type) {
    Arena *arena = builder->module->arena;
    uint32_t index = builder->function->registers.count;
    PtxRegister added = {arena_format(arena, "%%ws$%u", index), type, 1};
    VEC_PUSH(arena, builder->function->registers, added);
    return (PtxOperand){.kind = PTX_OPERAND_REGISTER, .index = index};
}

PtxOperand ptx_new_label(const PtxBuilder *builder) {
    Arena *arena = builder->module->arena;
    uint32_t index = builder->function->labels.count;
    VEC_PUSH(arena, builder->function->labels, arena_format(arena, "$L__ws$%u", index));
    return (PtxOperand){.kind = PTX_OPERAND_LABEL, .index = index};
}

static PtxStatement *place(const PtxBuilder *builder, PtxStatement model) {
    Arena *arena = builder->module->arena;
    PtxStatement *statement = arena_copy(arena, &model, 1, sizeof model);
    statement->operands =
        arena_copy(arena, model.operands, model.operand_count, sizeof(PtxOperand));
    ptx_insert(builder->function, builder->before, statement);
    return statement;
}

PtxStatement *ptx_place_label(const PtxBuilder *builder, PtxOperand label) {
    return place(builder, (PtxStatement){.kind = PTX_LABEL, .label = label.index});
}

PtxOperand ptx_group(const PtxBuilder *builder, PtxOperandKind kind, const PtxOperand *items,
                     uint32_t count) {
    return (PtxOperand){.kind = kind,
                        .count = count,
                        .items = arena_copy(builder->module->arena, items, count, sizeof *items)};
}

PtxOperand ptx_address(const PtxBuilder *builder, PtxOperand base, int64_t offset) {
    PtxOperand address = ptx_group(builder, PTX_OPERAND_ADDRESS, &base, 1);
    address.value = offset;
    return address;
}

const PtxForm *ptx_form(const PtxBuilder *builder, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return ptx_form_intern(builder->module->arena, &builder->module->forms, text, strlen(text));
}

PtxStatement *ptx_emit(const PtxBuilder *builder, const PtxForm *form, const PtxOperand *operands,
                       uint32_t count) {
    return place(builder, (PtxStatement){.kind = PTX_INSTRUCTION,
                                         .form = form,
                                         .operands = (PtxOperand *)operands,
                                         .operand_count = count});
}

PtxOperand ptx_compute(const PtxBuilder *builder, PtxType type, const PtxForm *form,
                       const PtxOperand *sources, uint32_t count) {
    PtxStatement *statement = ptx_emit(builder, form, NULL, 0);
    statement->operand_count = count + 1;
    statement->operands = ARENA_ARRAY(builder->module->arena, PtxOperand, count + 1);
    statement->operands[0] = ptx_new_register(builder, type);
    memcpy(statement->operands + 1, sources, count * sizeof *sources);
    return statement->operands[0];
}

void ptx_emit_move(const PtxBuilder *builder, PtxOperand to, PtxOperand from) {
    PtxType type = builder->function->registers.items[to.index].type;
    const PtxForm *form = type == PTX_PRED ? ptx_form(builder, "mov.pred")
                                           : ptx_form(builder, "mov.b%u", ptx_type_bits(type));
    ptx_emit(builder, form, PTX_OPERANDS(to, from));
}

void ptx_emit_clear(const PtxBuilder *builder, const PtxOperand *result, PtxOperand when) {
    for (uint32_t i = 0; ptx_operand_has_items(result) && i < result->count; i++)
        ptx_emit_clear(builder, &result->items[i], when);
    if (result->kind != PTX_OPERAND_REGISTER)
        return;
    PtxRegister declared = builder->function->registers.items[result->index];
    uint32_t bits = ptx_type_bits(declared.type), lanes = result->text ? 1 : declared.lanes;
    PtxOperand zero = ptx_integer(0);
    if (bits <= 8) {
        PTX_EMIT(builder, bits == 8 ? "cvt.u8.u32" : "mov.pred", *result, zero)->guard = when;
        return;
    }
    const PtxOperand zeros[8] = {zero, zero, zero, zero, zero, zero, zero, zero};
    if (bits == 128 || lanes > 1)
        zero = ptx_group(builder, PTX_OPERAND_VECTOR, zeros, lanes > 1 ? lanes : 2);
    const PtxForm *form = lanes > 1 ? ptx_form(builder, "mov.v%u.b%u", lanes, bits)
                                    : ptx_form(builder, "mov.b%u", bits);
    ptx_emit(builder, form, PTX_OPERANDS(*result, zero))->guard = when;
}

static PtxOperand join(const PtxBuilder *builder, const char *name, PtxOperand a, PtxOperand b) {
    if (!a.kind || !b.kind)
        return a.kind ? a : b;
    return PTX_COMPUTE(builder, PTX_PRED, name, a, b);
}

PtxOperand ptx_both(const PtxBuilder *builder, PtxOperand a, PtxOperand b) {
    return join(builder, "and.pred", a, b);
}

PtxOperand ptx_either(const PtxBuilder *builder, PtxOperand a, PtxOperand b) {
    return join(builder, "or.pred", a, b);
}

PtxStatement *ptx_emit_copy(const PtxBuilder *builder, const PtxStatement *statement) {
    return place(builder, *statement);
}
