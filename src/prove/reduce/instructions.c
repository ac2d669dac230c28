/* What each integer instruction computes. A helper returns PROOF_NONE for a form that it does not
 * know. */
#include "prove/reduce/parts.h"

#include <string.h>

static uint32_t product(const Parts *given) {
    const PtxForm *form = given->statement->form;
    Parts parts = *given;
    uint32_t a = parts_operand(given, 1), b = parts_operand(given, 2);
    bool is_high = ptx_form_has(form, "hi");
    bool adds = form->opcode == PTX_MAD || form->opcode == PTX_MAD24;
    if (form->opcode == PTX_MUL24 || form->opcode == PTX_MAD24) {
        if (is_high)
            return PROOF_NONE;
        a = nodes_extend(parts.work, a, 24, parts.is_signed);
        b = nodes_extend(parts.work, b, 24, parts.is_signed);
    }
    if (is_high && given->bits == 64)
        return adds ? PROOF_NONE : parts_apply(given, PROOF_HIGH_PRODUCT, a, b);
    if (is_high || ptx_form_has(form, "wide")) {
        if (given->bits > 32)
            return PROOF_NONE;
        a = nodes_extend(parts.work, a, given->bits, parts.is_signed);
        b = nodes_extend(parts.work, b, given->bits, parts.is_signed);
        parts.bits *= 2;
    }
    uint32_t result = parts_apply(&parts, PROOF_MULTIPLY, a, b);
    if (is_high) {
        result = parts_apply(&parts, PROOF_SHIFT_RIGHT, result, parts_number(&parts, given->bits));
        parts.bits = given->bits;
    }
    return adds ? parts_apply(&parts, PROOF_ADD, result, parts_operand(&parts, 3)) : result;
}

static bool constant_below(const Parts *parts, uint32_t index, uint32_t limit, int64_t *value) {
    return ssa_constant(parts->work->ssa, parts->statement, &parts->statement->operands[index],
                        value) &&
           *value >= 0 && *value < limit;
}

/* As a product, which the search for a loop's step sees through. */
static uint32_t shift_left(const Parts *parts) {
    int64_t amount;
    uint32_t a = parts_operand(parts, 1);
    if (constant_below(parts, 2, parts->bits - 1, &amount))
        return parts_apply(parts, PROOF_MULTIPLY, a, parts_number(parts, INT64_C(1) << amount));
    return parts_apply(parts, PROOF_SHIFT_LEFT, a, parts_operand_of_bits(parts, 2, 32));
}

static uint32_t shift_right(const Parts *parts) {
    int64_t amount;
    uint32_t a = parts_operand(parts, 1);
    ProofNode high = parts->work->problem->nodes.items[a];
    if (high.op != PROOF_HIGH_PRODUCT || high.number || parts->bits != 64 ||
        high.is_signed != parts->is_signed ||
        !constant_below(parts, 2, PROOF_MAX_HIGH_SHIFT + 1, &amount))
        return parts_apply(parts, PROOF_SHIFT_RIGHT, a, parts_operand_of_bits(parts, 2, 32));
    high.number = amount;
    return nodes_add(parts->work, high);
}

/* The bits from `start` on. Which bits come in from above must not matter. */
static uint32_t drop_low_bits(const Parts *parts, uint32_t node, int64_t start) {
    Parts typed = *parts;
    typed.is_signed = true;
    return start ? parts_apply(&typed, PROOF_SHIFT_RIGHT, node, parts_number(parts, start)) : node;
}

/* Of the ways to pick bytes, only the one that takes a byte and fills the rest with zeros. */
static uint32_t picked_byte(const Parts *parts) {
    enum { ZEROS = 0x4440, OWN_BITS = 0xcccc };
    int64_t zero, selector;
    if (strcmp(parts->statement->form->text, "prmt.b32") != 0 ||
        !constant_below(parts, 2, 1, &zero) || !constant_below(parts, 3, UINT16_MAX, &selector) ||
        (selector & OWN_BITS) != ZEROS)
        return PROOF_NONE;
    uint32_t shifted = drop_low_bits(parts, parts_operand(parts, 1), 8 * (selector & 3));
    return nodes_extend(parts->work, shifted, 8, false);
}

static uint32_t counted(const Parts *parts) {
    const PtxForm *form = parts->statement->form;
    if (parts->is_signed)
        return PROOF_NONE;
    ProofOp op = form->opcode == PTX_POPC ? PROOF_COUNT_ONES : PROOF_LEADING_ZEROS;
    uint32_t count =
        nodes_add(parts->work, (ProofNode){(uint8_t)op, 32, .inputs = {parts_operand(parts, 1)},
                                           .number = parts->bits});
    if (form->opcode != PTX_BFIND)
        return count;
    const Parts result = {parts->work, .bits = 32};
    uint32_t last = parts_number(&result, parts->bits - 1);
    if (!ptx_form_has(form, "shiftamt"))
        return parts_apply(&result, PROOF_SUBTRACT, last, count);
    uint32_t none = parts_number(&result, -1);
    return parts_either(&result, none, count, parts_apply(&result, PROOF_LESS, last, count));
}

/* A mov may split a register into several, or join several into one. */
static uint32_t moved(const Parts *parts, const Value *value) {
    const PtxOperand *to = &parts->statement->operands[0], *from = to + 1;
    if (to->kind == PTX_OPERAND_VECTOR) {
        uint32_t place = PROOF_NONE;
        for (uint32_t i = 0; i < to->count; i++) {
            if (to->items[i].kind != PTX_OPERAND_REGISTER ||
                to->items[i].index != value->holder.index)
                continue;
            if (place != PROOF_NONE || to->items[i].text || value->bits * to->count != parts->bits)
                return PROOF_NONE;
            place = i;
        }
        return place == PROOF_NONE
                   ? PROOF_NONE
                   : drop_low_bits(parts, parts_operand(parts, 1), (int64_t)place * value->bits);
    }
    if (from->kind != PTX_OPERAND_VECTOR || from->count != 2 || parts->bits < 16)
        return parts_operand(parts, 1);
    uint32_t half = parts->bits / 2;
    uint32_t low = nodes_of_operand(parts->work, parts->statement, &from->items[0], half);
    uint32_t high = nodes_of_operand(parts->work, parts->statement, &from->items[1], half);
    low = nodes_extend(parts->work, low, half, false);
    high = parts_apply(parts, PROOF_MULTIPLY, high, parts_number(parts, INT64_C(1) << half));
    return parts_apply(parts, PROOF_ADD, low, high);
}

/* Libraries take the warp's number from lane 0, to tell the compiler that all lanes share it. Any
 * other lane may not exist, or be elsewhere in the code, and then gives any value. */
static uint32_t shuffled(const Parts *parts) {
    enum { OPERANDS = 5, LANES = 32 };
    const PtxStatement *statement = parts->statement;
    int64_t lane, limit, members;
    if (!parts->work->has_all_threads || statement->operand_count != OPERANDS ||
        !ptx_form_has(statement->form, "idx") || !constant_below(parts, 2, 1, &lane) ||
        !constant_below(parts, 3, LANES, &limit) ||
        !ssa_constant(parts->work->ssa, statement, &statement->operands[4], &members) ||
        (uint32_t)members != UINT32_MAX)
        return PROOF_NONE;
    return parts_apply(parts, PROOF_OTHER_LANE, parts_operand(parts, 1), PROOF_NONE);
}

static uint32_t bit_field(const Parts *parts) {
    uint32_t last = parts->statement->operand_count - 1;
    int64_t start, length;
    if (!constant_below(parts, last - 1, parts->bits - 1, &start) ||
        !constant_below(parts, last, parts->bits - (uint32_t)start + (start > 0), &length))
        return PROOF_NONE;
    uint64_t mask = (UINT64_C(1) << length) - 1;
    uint32_t a = parts_operand(parts, 1);
    if (parts->statement->form->opcode == PTX_BFE)
        return length ? nodes_extend(parts->work, drop_low_bits(parts, a, start), (uint32_t)length,
                                     parts->is_signed)
                      : parts_number(parts, 0);
    if (start + length < parts->bits)
        a = parts_apply(parts, PROOF_AND, a, parts_number(parts, (int64_t)mask));
    a = parts_apply(parts, PROOF_MULTIPLY, a, parts_number(parts, INT64_C(1) << start));
    uint32_t b = parts_operand(parts, 2),
             replaced =
                 parts_apply(parts, PROOF_AND, b, parts_number(parts, (int64_t)(mask << start)));
    return parts_apply(parts, PROOF_ADD, a, parts_apply(parts, PROOF_SUBTRACT, b, replaced));
}

/* A register may be wider than the instruction's type, and is then extended. */
static uint32_t conversion(const Parts *parts, const Value *value) {
    PtxType from = parts->statement->form->types[1];
    uint32_t result = parts_operand_of_bits(parts, 1, ptx_type_bits(from));
    if (parts->bits > ptx_type_bits(from))
        result = nodes_extend(parts->work, result, ptx_type_bits(from), nodes_is_signed(from));
    return value->bits > parts->bits
               ? nodes_extend(parts->work, result, parts->bits, parts->is_signed)
               : result;
}

static uint32_t extreme(const Parts *parts) {
    PtxOpcode opcode = parts->statement->form->opcode;
    uint32_t a = parts_operand(parts, 1);
    if (opcode == PTX_ABS) {
        uint32_t zero = parts_number(parts, 0),
                 negated = parts_apply(parts, PROOF_SUBTRACT, zero, a);
        return parts_either(parts, negated, a, parts_apply(parts, PROOF_LESS, a, zero));
    }
    uint32_t b = parts_operand(parts, 2), is_less = parts_apply(parts, PROOF_LESS, a, b);
    return opcode == PTX_MIN ? parts_either(parts, a, b, is_less)
                             : parts_either(parts, b, a, is_less);
}

static uint32_t computed(const Parts *parts, const Value *value) {
    static const ProofOp simple[PTX_OPCODE_COUNT] = {
        [PTX_ADD] = PROOF_ADD,       [PTX_SUB] = PROOF_SUBTRACT, [PTX_DIV] = PROOF_DIVIDE,
        [PTX_REM] = PROOF_REMAINDER, [PTX_AND] = PROOF_AND,      [PTX_OR] = PROOF_OR,
        [PTX_XOR] = PROOF_XOR};
    const PtxForm *form = parts->statement->form;
    uint32_t a, b;
    switch (form->opcode) {
    case PTX_MOV:
        return moved(parts, value);
    case PTX_SHFL:
        return shuffled(parts);
    case PTX_PRMT:
        return picked_byte(parts);
    case PTX_POPC:
    case PTX_CLZ:
    case PTX_BFIND:
        return counted(parts);
    case PTX_SHR:
        return shift_right(parts);
    case PTX_CVT:
        return conversion(parts, value);
    case PTX_CVTA:
        return parts->bits == 64 ? nodes_convert(parts->work, parts_operand(parts, 1), form->space,
                                                 !ptx_form_has(form, "to"))
                                 : PROOF_NONE;
    case PTX_NEG:
    case PTX_NOT:
        a = parts_operand(parts, 1);
        return parts->bits == 1 ? nodes_negate(parts->work, a)
                                : parts_apply(parts, PROOF_SUBTRACT,
                                              parts_number(parts, -(form->opcode == PTX_NOT)), a);
    case PTX_MUL:
    case PTX_MAD:
    case PTX_MUL24:
    case PTX_MAD24:
        return product(parts);
    case PTX_SHL:
        return shift_left(parts);
    case PTX_BFE:
    case PTX_BFI:
        return bit_field(parts);
    case PTX_ABS:
    case PTX_MIN:
    case PTX_MAX:
        return extreme(parts);
    case PTX_SETP:
        return parts_comparison(parts);
    case PTX_SELP:
        a = parts_operand(parts, 1);
        b = parts_operand(parts, 2);
        return parts_either(parts, a, b, parts_operand_of_bits(parts, 3, 1));
    default:
        if (!simple[form->opcode])
            return PROOF_NONE;
        a = parts_operand(parts, 1);
        return parts_apply(parts, simple[form->opcode], a, parts_operand(parts, 2));
    }
}

static bool is_integer_or_predicate(PtxType type) {
    return (ptx_type_is_integer(type) && ptx_type_bits(type) <= 64) || type == PTX_PRED;
}

static bool is_plain_register(const PtxOperand *operand) {
    return operand->kind == PTX_OPERAND_REGISTER && !operand->text;
}

bool nodes_follow(const Value *value) {
    const PtxStatement *statement = value->statement;
    if (!statement)
        return false;
    const PtxForm *form = statement->form;
    if (form->opcode == PTX_SHFL)
        return !statement->guard.kind && value->bits == 32;
    bool unpacks = form->opcode == PTX_MOV && statement->operands[0].kind == PTX_OPERAND_VECTOR;
    return (unpacks ? !statement->guard.kind : is_plain_register(&statement->operands[0])) &&
           form->effects == FX_NONE && form->opcode != PTX_UNKNOWN && form->lanes == 1 &&
           is_integer_or_predicate(form->types[0]) &&
           (!form->types[1] || is_integer_or_predicate(form->types[1])) &&
           !ptx_form_has(form, "sat") && !ptx_form_has(form, "pack") && !ptx_form_has(form, "relu");
}

/* Where the guard fails, the register keeps what it had. */
static uint32_t under_guard(Reduction *work, const Value *value, uint32_t node) {
    const PtxStatement *statement = value->statement;
    const Value *guard = ssa_guard(work->ssa, statement);
    if (!guard || value->bits > 64)
        return PROOF_NONE;
    uint32_t condition = work->node_of[guard->id];
    if (statement->guard.prefix == '!')
        condition = nodes_negate(work, condition);
    uint32_t kept = nodes_of_operand(work, statement, &statement->operands[0], value->bits);
    return parts_either(&(Parts){work, .bits = value->bits}, node, kept, condition);
}

/* A conversion that is not followed, as from a float, still gives a number of its type. */
static uint32_t of_narrow_type(Reduction *work, const Value *value) {
    const PtxStatement *statement = ssa_definition(value);
    PtxType type = statement ? statement->form->types[0] : PTX_NO_TYPE;
    if (!ptx_is(statement, PTX_CVT) || ptx_form_has(statement->form, "pack") ||
        !ptx_type_is_integer(type) || ptx_type_bits(type) > 16)
        return PROOF_NONE;
    return nodes_add(work, (ProofNode){PROOF_UNKNOWN, (uint8_t)ptx_type_bits(type),
                                       .is_signed = nodes_is_signed(type)});
}

uint32_t nodes_of_value(Reduction *work, const Value *value) {
    const PtxStatement *statement = value->statement;
    uint32_t node;
    if (nodes_follow(value)) {
        PtxType type = statement->form->types[0];
        node = computed(&(Parts){work, statement, type == PTX_PRED ? 1 : ptx_type_bits(type),
                                 nodes_is_signed(type)},
                        value);
        if (node != PROOF_NONE && statement->guard.kind)
            node = under_guard(work, value, node);
    } else if (ptx_is(statement, PTX_LD)) {
        node = nodes_of_load(work, value);
    } else {
        node = of_narrow_type(work, value);
    }
    return node != PROOF_NONE ? node : nodes_leaf(work, PROOF_UNKNOWN, value->bits, 0);
}
