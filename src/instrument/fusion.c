/* Keeps floating-point results the same to the bit.
 *
 * ptxas may fuse a product and the sum that uses it into one instruction with one rounding, but
 * only within a basic block. So a product that a check would part from its sums is made again just
 * before each of them. */
#include "instrument/twin.h"

bool fusion_may_contract(const PtxStatement *instruction) {
    const PtxForm *form = instruction->form;
    return (form->opcode == PTX_MUL || form->opcode == PTX_ADD || form->opcode == PTX_SUB) &&
           ptx_type_info[form->types[0]].class == PTX_CLASS_FLOAT && !ptx_form_has(form, "rn") &&
           !ptx_form_has(form, "rz") && !ptx_form_has(form, "rm") && !ptx_form_has(form, "rp");
}

/* `markers_before` counts, for each statement, the markers that precede it. */
static bool is_parted(const Ssa *ssa, const Value *product, const uint32_t *markers_before) {
    bool parted = false;
    VEC_EACH (each, product->users) {
        const PtxStatement *user = *each;
        if (!fusion_may_contract(user) || user->form->opcode == PTX_MUL ||
            ssa->statements[user->id].block != product->block)
            return false;
        parted |= markers_before[user->id] != markers_before[product->statement->id];
    }
    return parted;
}

static PtxOperand snapshot(const PtxBuilder *builder, PtxOperand operand) {
    if (operand.kind != PTX_OPERAND_REGISTER)
        return operand;
    PtxOperand copy =
        ptx_new_register(builder, builder->function->registers.items[operand.index].type);
    ptx_emit_move(builder, copy, operand);
    return copy;
}

static void sink(const Routine *routine, const Value *product) {
    PtxStatement *multiply = product->statement;
    PtxBuilder here = routine_builder(routine, multiply);
    PtxOperand a = snapshot(&here, multiply->operands[1]);
    PtxOperand b = snapshot(&here, multiply->operands[2]);
    PtxType type = routine->function->registers.items[product->holder.index].type;
    VEC_EACH (user, product->users) {
        PtxBuilder before = routine_builder(routine, *user);
        PtxOperand again = ptx_compute(&before, type, multiply->form, PTX_OPERANDS(a, b));
        for (uint32_t i = 1; i < (*user)->operand_count; i++) {
            PtxOperand *operand = &(*user)->operands[i];
            if (operand->kind == PTX_OPERAND_REGISTER && operand->index == product->holder.index)
                operand->index = again.index;
        }
    }
}

void fusion_protect(Routine *routine) {
    const Ssa *ssa = routine->origins->ssa;
    uint32_t *markers_before = ARENA_ARRAY(routine->twin->arena, uint32_t, ssa->flow->id_limit);
    uint32_t markers = 0;
    PTX_EACH_STATEMENT (statement, routine->function) {
        markers += check_is_marker(statement);
        markers_before[statement->id] = markers;
    }
    VEC_EACH (value, ssa->values) {
        const PtxStatement *definition = ssa_definition(*value);
        if (definition && definition->form->opcode == PTX_MUL && fusion_may_contract(definition) &&
            is_parted(ssa, *value, markers_before))
            sink(routine, *value);
    }
}
