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

PtxStatement *ptx_emit_copy(const PtxBuilder *builder, const PtxStatement *statement) {
    return place(builder, *statement);
}
