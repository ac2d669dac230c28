/* Simple questions about values and the instructions that make them. */
#include "analysis/ssa.h"

#include <string.h>

enum { MAX_CHAIN = 256 }; /* keeps a long chain from making its users quadratic */

/* Special registers that keep their value for the life of a thread. */
static const char *const steady_specials[] = {
    "%tid",      "%ntid",     "%ctaid",
    "%nctaid",   "%laneid",   "%cluster",
    "%ncluster", "%lanemask", "%dynamic_smem_size",
};

static Value *held_by(const Ssa *ssa, const PtxStatement *statement, uint32_t reg) {
    VEC_EACH (value, ssa->statements[statement->id].uses)
        if ((*value)->holder.index == reg)
            return *value;
    return NULL;
}

Value *ssa_use(const Ssa *ssa, const PtxStatement *statement, const PtxOperand *operand) {
    if (operand->kind != PTX_OPERAND_REGISTER || operand->prefix || operand->text || operand->value)
        return NULL;
    return held_by(ssa, statement, operand->index);
}

Value *ssa_guard(const Ssa *ssa, const PtxStatement *statement) {
    return statement->guard.kind ? held_by(ssa, statement, statement->guard.index) : NULL;
}

const PtxStatement *ssa_definition(const Value *value) {
    const PtxStatement *statement = value ? value->statement : NULL;
    if (!statement || statement->guard.kind ||
        statement->operands[0].kind != PTX_OPERAND_REGISTER || statement->operands[0].text)
        return NULL;
    return statement;
}

bool ssa_is_plain_arithmetic(const PtxStatement *instruction) {
    const PtxForm *form = instruction->form;
    return form->effects == FX_NONE && ptx_type_is_integer(form->types[0]) &&
           (!form->types[1] || ptx_type_is_integer(form->types[1])) && !ptx_form_has(form, "sat") &&
           !ptx_form_has(form, "hi") && !ptx_form_has(form, "pack") && !ptx_form_has(form, "relu");
}

static bool is_steady(const PtxOperand *operand) {
    for (uint32_t i = 0; ptx_operand_has_items(operand) && i < operand->count; i++)
        if (!is_steady(&operand->items[i]))
            return false;
    if (operand->kind != PTX_OPERAND_SPECIAL)
        return true;
    for (size_t i = 0; i < COUNT_OF(steady_specials); i++)
        if (!strncmp(operand->text, steady_specials[i], strlen(steady_specials[i])))
            return true;
    return false;
}

bool ssa_is_pure(const PtxStatement *instruction) {
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        if (!is_steady(&instruction->operands[i]))
            return false;
    return instruction->form->effects == FX_NONE;
}

static const PtxStatement *arithmetic(const Value *value, PtxOpcode opcode) {
    const PtxStatement *statement = ssa_definition(value);
    return ptx_is(statement, opcode) && ssa_is_plain_arithmetic(statement) ? statement : NULL;
}

bool ssa_constant(const Ssa *ssa, const PtxStatement *statement, const PtxOperand *operand,
                  int64_t *constant) {
    /* mad.wide adds a number of twice its type, and ignores the upper half of its factors. */
    bool is_wide = statement->form->opcode == PTX_MAD && ptx_form_has(statement->form, "wide");
    uint32_t bits = ptx_type_bits(statement->form->types[0]) << is_wide;
    for (int step = 0; operand->kind != PTX_OPERAND_INTEGER; step++) {
        statement = arithmetic(ssa_use(ssa, statement, operand), PTX_MOV);
        if (!statement || step == MAX_CHAIN)
            return false;
        operand = &statement->operands[1];
        bits = ptx_type_bits(statement->form->types[0]);
    }
    *constant = bits == 32 ? (int32_t)operand->value : operand->value;
    return true;
}

Value *ssa_peel(const Ssa *ssa, Value *value, int64_t *offset) {
    for (int step = 0; step < MAX_CHAIN; step++) {
        const PtxStatement *copy = arithmetic(value, PTX_MOV), *sum = arithmetic(value, PTX_ADD);
        Value *inner = copy ? ssa_use(ssa, copy, &copy->operands[1]) : NULL;
        int64_t added = 0;
        for (int side = 1; sum && !inner && side <= 2; side++)
            if (ssa_constant(ssa, sum, &sum->operands[3 - side], &added))
                inner = ssa_use(ssa, sum, &sum->operands[side]);
        if (!inner)
            break;
        *offset = (int64_t)((uint64_t)*offset + (uint64_t)added);
        value = inner;
    }
    return value;
}
