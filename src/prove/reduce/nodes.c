#include "prove/reduce/parts.h"

#include "analysis/origin.h"

#include <string.h>

static const char *const special_names[PROOF_SPECIAL_COUNT] = {
    "%tid.x",  "%tid.y",  "%tid.z",    "%ctaid.x",  "%ctaid.y",  "%ctaid.z", "%ntid.x",
    "%ntid.y", "%ntid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid",  "%dynamic_smem_size"};

uint32_t nodes_add(Reduction *work, ProofNode node) {
    uint32_t index = work->problem->nodes.count;
    uint32_t count = proof_input_count(node.op);
    node.latest_cause = node.op == PROOF_UNKNOWN || node.op == PROOF_PHI ? index : 0;
    for (uint32_t i = 0; i < COUNT_OF(node.inputs); i++) {
        if (i >= count)
            node.inputs[i] = PROOF_NONE;
        else if (work->problem->nodes.items[node.inputs[i]].latest_cause > node.latest_cause)
            node.latest_cause = work->problem->nodes.items[node.inputs[i]].latest_cause;
    }
    masks_add(work, &node);
    VEC_PUSH(work->arena, work->problem->nodes, node);
    return index;
}

uint32_t nodes_leaf(Reduction *work, ProofOp op, uint32_t bits, int64_t number) {
    return nodes_add(work, (ProofNode){(uint8_t)op, (uint8_t)(bits && bits < 64 ? bits : 64), true,
                                       .number = number});
}

uint32_t nodes_negate(Reduction *work, uint32_t condition) {
    const Parts logic = {work, .bits = 1};
    return parts_apply(&logic, PROOF_XOR, condition, parts_number(&logic, 1));
}

uint32_t nodes_extend(Reduction *work, uint32_t input, uint32_t from_bits, bool is_signed) {
    const ProofNode *node = &work->problem->nodes.items[input];
    if (node->op == PROOF_CONSTANT)
        return nodes_leaf(work, PROOF_CONSTANT, 64, nodes_wrap(node->number, from_bits, is_signed));
    return nodes_add(work, (ProofNode){PROOF_EXTEND, 64, is_signed, {input}, .number = from_bits});
}

uint32_t nodes_convert(Reduction *work, uint32_t address, PtxSpace space, bool to_generic) {
    if (space == PTX_SPACE_GLOBAL)
        return address;
    if (space > PTX_SPACE_PARAM)
        return nodes_leaf(work, PROOF_UNKNOWN, 64, 0);
    return parts_apply(&(Parts){work, .bits = 64}, to_generic ? PROOF_ADD : PROOF_SUBTRACT, address,
                       nodes_leaf(work, PROOF_WINDOW, 64, space));
}

static uint32_t of_symbol(Reduction *work, const PtxSymbol *symbol) {
    enum { MAX_ALIGNMENT = 1 << 16, SHARED_START_ALIGNMENT = 128 };
    if (!origin_can_bound(work->ssa->flow->function, symbol))
        return nodes_leaf(work, PROOF_UNKNOWN, 64, 0);
    uint32_t count = work->problem->variables.count;
    uint32_t index =
        map_number(work->arena, &work->variables, &symbol, sizeof(const PtxSymbol *), count);
    uint32_t alignment = ptx_symbol_alignment(symbol);
    /* Triton declares less than its tiles need, and relies on this too. */
    if (symbol->space == PTX_SPACE_SHARED && !work->has_static_shared &&
        alignment < SHARED_START_ALIGNMENT)
        alignment = SHARED_START_ALIGNMENT;
    if (index == count)
        VEC_PUSH(work->arena, work->problem->variables,
                 (ProofVariable){ptx_symbol_size(symbol),
                                 alignment < MAX_ALIGNMENT ? alignment : MAX_ALIGNMENT,
                                 (uint8_t)symbol->space});
    return nodes_leaf(work, PROOF_VARIABLE, 64, index);
}

uint32_t nodes_of_operand(Reduction *work, const PtxStatement *statement, const PtxOperand *operand,
                          uint32_t bits) {
    const Parts parts = {work, statement, bits, true};
    PtxOperand plain = *operand;
    if (plain.prefix == '!') {
        plain.prefix = 0;
        return nodes_negate(work, nodes_of_operand(work, statement, &plain, 1));
    }
    const Value *value = ssa_use(work->ssa, statement, operand);
    if (value)
        return work->node_of[value->id];
    if (operand->kind == PTX_OPERAND_INTEGER)
        return parts_number(&parts, bits == 1 ? operand->value != 0 : operand->value);
    if (operand->kind == PTX_OPERAND_SYMBOL && bits >= 32) {
        uint32_t address = of_symbol(work, operand->symbol);
        return operand->value
                   ? parts_apply(&parts, PROOF_ADD, address, parts_number(&parts, operand->value))
                   : address;
    }
    for (int i = 0; operand->kind == PTX_OPERAND_SPECIAL && !operand->value && !operand->prefix &&
                    i < PROOF_SPECIAL_COUNT;
         i++)
        if (!strcmp(operand->text, special_names[i]))
            return nodes_leaf(work, PROOF_SPECIAL, 64, i);
    if (operand->kind == PTX_OPERAND_SPECIAL && !operand->value && !operand->prefix &&
        !strcmp(operand->text, "%lanemask_lt"))
        return nodes_add(work, (ProofNode){PROOF_UNKNOWN, .bits = 31});
    return nodes_leaf(work, PROOF_UNKNOWN, bits, 0);
}

static uint32_t argument(Reduction *work, const Value *value, uint32_t bits) {
    const PtxStatement *load = value->statement;
    const PtxSymbols *params = &work->ssa->flow->function->params;
    int64_t offset;
    const PtxSymbol *param = origin_param_place(work->ssa, load, &load->operands[1], &offset);
    ProofInput input = {.size = bits / 8};
    while (input.param < params->count && params->items[input.param] != param)
        input.param++;
    if (input.param == params->count || offset < 0 || offset > INT32_MAX)
        return PROOF_NONE;
    input.offset = (uint32_t)offset + value->lane * input.size;
    if (input.offset + input.size > ptx_symbol_size(param))
        return PROOF_NONE;
    uint32_t count = work->problem->inputs.count;
    uint32_t index = map_number(work->arena, &work->inputs, &input, sizeof input, count);
    if (index == count && index < PROOF_MAX_INPUTS)
        VEC_PUSH(work->arena, work->problem->inputs, input);
    return index < PROOF_MAX_INPUTS ? nodes_leaf(work, PROOF_INPUT, bits, index) : PROOF_NONE;
}

/* A lane's place among the results is its place in memory only if every lane has a register. */
static bool fills_plain_registers(const PtxStatement *load) {
    const PtxOperand *result = &load->operands[0];
    bool is_vector = result->kind == PTX_OPERAND_VECTOR,
         is_plain = is_vector == (load->form->lanes > 1);
    for (uint32_t i = 0; i < (is_vector ? result->count : 1); i++) {
        const PtxOperand *lane = is_vector ? &result->items[i] : result;
        is_plain &= lane->kind == PTX_OPERAND_REGISTER && !lane->text;
    }
    return is_plain;
}

uint32_t nodes_of_load(Reduction *work, const Value *value) {
    const PtxStatement *load = value->statement;
    PtxType type = load->form->types[0];
    uint32_t bits = ptx_type_bits(type);
    if (load->guard.kind || !ptx_type_is_integer(type) || bits > 64 || !fills_plain_registers(load))
        return PROOF_NONE;
    uint32_t node = argument(work, value, bits);
    if (node != PROOF_NONE)
        return value->bits > bits ? nodes_extend(work, node, bits, nodes_is_signed(type)) : node;
    if (bits > 16 && value->bits == bits)
        return PROOF_NONE;
    return nodes_add(work,
                     (ProofNode){PROOF_UNKNOWN, (uint8_t)bits, .is_signed = nodes_is_signed(type)});
}
