/* Code is emitted as soon as a part of a value is understood. If the whole is not, that code is
 * dead, and ptxas removes it. */
#include "instrument/passes/induction.h"

#include "instrument/emit/tests.h"

static const PtxOperand none = {0};

static bool is_inside(const Induction *induction, const Value *value) {
    return value && value->kind != VALUE_ENTRY && value->block->loop == induction->loop;
}

static void *remembered(const Map *map, const Value *value) {
    return map_get(map, &value->id, sizeof value->id);
}

static void remember(Induction *induction, Map *map, const Value *value, const void *fact,
                     size_t size) {
    Arena *arena = induction->builder.module->arena;
    *map_slot(arena, map, &value->id, sizeof value->id) = arena_copy(arena, fact, 1, size);
}

/* The same instruction before the loop, on other sources. */
static PtxOperand repeat(const Induction *induction, const Value *value,
                         const PtxOperand *sources) {
    const PtxBuilder *builder = &induction->builder;
    return ptx_compute(builder, builder->function->registers.items[value->holder.index].type,
                       value->statement->form, sources, value->statement->operand_count - 1);
}

static PtxOperand recompute(Induction *induction, const Value *value) {
    const PtxStatement *definition = ssa_definition(value);
    PtxOperand sources[4];
    if (!definition || definition->operand_count > COUNT_OF(sources) + 1)
        return none;
    if (ptx_is(definition, PTX_LD) &&
        ptx_is_parameter(induction->builder.function,
                         ptx_addressed_symbol(&definition->operands[1])))
        return repeat(induction, value, definition->operands + 1);
    if (!ssa_is_pure(definition))
        return none;
    for (uint32_t i = 1; i < definition->operand_count; i++) {
        sources[i - 1] = induction_invariant(induction, definition, definition->operands[i]);
        if (!sources[i - 1].kind)
            return none;
    }
    return repeat(induction, value, sources);
}

PtxOperand induction_invariant(Induction *induction, const PtxStatement *statement,
                               PtxOperand operand) {
    int64_t constant;
    const PtxType *types = statement->form->types;
    /* An instruction may read an integer register as a float, but not an integer literal. */
    bool takes_floats = ptx_type_info[types[0]].class == PTX_CLASS_FLOAT ||
                        ptx_type_info[types[1]].class == PTX_CLASS_FLOAT;
    if (!takes_floats && ssa_constant(induction->ssa, statement, &operand, &constant))
        return ptx_integer(constant);
    const Value *value = ssa_use(induction->ssa, statement, &operand);
    if (!value)
        return operand.kind == PTX_OPERAND_REGISTER || ptx_operand_has_items(&operand) ? none
                                                                                       : operand;
    if (!is_inside(induction, value))
        return operand;
    const PtxOperand *known = remembered(&induction->invariants, value);
    if (known)
        return *known;
    PtxOperand result = recompute(induction, value);
    remember(induction, &induction->invariants, value, &result, sizeof result);
    return result;
}

static bool is_zero(PtxOperand operand) {
    return operand.kind == PTX_OPERAND_INTEGER && !operand.value;
}

/* `sign` is '+', '-' or '*'. Constant steps stay constants, which makes later tests cheaper. */
static PtxOperand combine(const Induction *induction, PtxOperand a, char sign, PtxOperand b,
                          uint32_t bits) {
    if (a.kind == PTX_OPERAND_INTEGER && b.kind == PTX_OPERAND_INTEGER) {
        uint64_t x = (uint64_t)a.value, y = (uint64_t)b.value;
        uint64_t result = sign == '+' ? x + y : sign == '-' ? x - y : x * y;
        return ptx_integer(bits == 32 ? (int32_t)result : (int64_t)result);
    }
    if (is_zero(b))
        return sign == '*' ? b : a;
    if (is_zero(a) && sign != '-')
        return sign == '*' ? a : b;
    const char *name = sign == '+' ? "add" : sign == '-' ? "sub" : "mul.lo";
    return ptx_compute(&induction->builder, bits == 32 ? PTX_B32 : PTX_B64,
                       ptx_form(&induction->builder, "%s.s%u", name, bits), PTX_OPERANDS(a, b));
}

PtxOperand induction_at_last(const Induction *induction, PtxOperand start, PtxOperand step) {
    return PTX_COMPUTE(&induction->builder, PTX_B64, "mad.wide.s32", induction->last, step, start);
}

/* What one trip round the loop adds to a phi to give this value. */
static PtxOperand gain(Induction *induction, const Value *phi, const Value *value) {
    PtxOperand total = ptx_integer(0);
    while (value != phi) {
        const PtxStatement *step = is_inside(induction, value) ? ssa_definition(value) : NULL;
        if (!step || !ssa_is_plain_arithmetic(step))
            return none;
        PtxOpcode opcode = step->form->opcode;
        int side = 1;
        if (opcode == PTX_ADD || opcode == PTX_SUB) {
            PtxOperand added = induction_invariant(induction, step, step->operands[2]);
            if (!added.kind && opcode == PTX_ADD) {
                added = induction_invariant(induction, step, step->operands[1]);
                side = 2;
            }
            if (!added.kind)
                return none;
            total = combine(induction, total, opcode == PTX_ADD ? '+' : '-', added, phi->bits);
        } else if (opcode != PTX_MOV) {
            return none;
        }
        value = ssa_use(induction->ssa, step, &step->operands[side]);
    }
    return total;
}

static Progression of_phi(Induction *induction, const Value *phi) {
    const Loop *loop = induction->loop;
    for (uint32_t i = 0; phi->block == loop->header && i < loop->header->predecessors.count; i++) {
        if (loop->header->predecessors.items[i] != loop->latch)
            continue;
        PtxOperand step = gain(induction, phi, phi->inputs[i]);
        return (Progression){step.kind ? phi->holder : none, step, none};
    }
    return (Progression){0};
}

static PtxOperand extend(const Induction *induction, PtxOperand number, bool is_signed) {
    if (number.kind == PTX_OPERAND_INTEGER)
        return ptx_integer(is_signed ? (int32_t)number.value : (int64_t)(uint32_t)number.value);
    return PTX_COMPUTE(&induction->builder, PTX_B64, is_signed ? "cvt.s64.s32" : "cvt.u64.u32",
                       number);
}

/* Widening keeps the shape only if the narrow value does not wrap before the loop ends. */
static Progression widen(const Induction *induction, Progression narrow, PtxType type) {
    if (!narrow.first.kind || ptx_type_bits(type) != 32)
        return (Progression){0};
    bool is_signed = type == PTX_S32;
    Progression wide = {extend(induction, narrow.first, is_signed), narrow.step, narrow.wrong};
    if (is_zero(narrow.step))
        return wide;
    if (!induction->last.kind)
        return (Progression){0};
    PtxOperand from_lowest =
        combine(induction, wide.first, '+', ptx_integer(is_signed ? 1LL << 31 : 0), 64);
    wide.step = extend(induction, narrow.step, true);
    wide.wrong =
        tests_or(&induction->builder, narrow.wrong, "gt", 64,
                 induction_at_last(induction, from_lowest, narrow.step), ptx_integer(UINT32_MAX));
    return wide;
}

static Progression apply(const Induction *induction, Progression a, char sign, Progression b,
                         uint32_t bits) {
    if (!a.first.kind || !b.first.kind || (sign == '*' && !is_zero(a.step) && !is_zero(b.step)))
        return (Progression){0};
    Progression result = {combine(induction, a.first, sign, b.first, bits), none, none};
    if (sign != '*')
        result.step = combine(induction, a.step, sign, b.step, bits);
    else if (is_zero(a.step))
        result.step = combine(induction, a.first, '*', b.step, bits);
    else
        result.step = combine(induction, a.step, '*', b.first, bits);
    result.wrong = ptx_either(&induction->builder, a.wrong, b.wrong);
    return result;
}

static Progression constant(int64_t number) {
    return (Progression){ptx_integer(number), ptx_integer(0), none};
}

static Progression converted(const Induction *induction, const PtxForm *form, Progression source) {
    uint32_t to = ptx_type_bits(form->types[0]), from = ptx_type_bits(form->types[1]);
    if (to == 64 && from == 32)
        return widen(induction, source, form->types[1]);
    if (from != 64 || to < 32 || !source.first.kind)
        return (Progression){0};
    source.first = tests_resize(&induction->builder, source.first, to);
    source.step = tests_resize(&induction->builder, source.step, to);
    return source;
}

static Progression of_result(Induction *induction, const Value *value) {
    const PtxStatement *definition = ssa_definition(value);
    if (!definition || !ssa_is_plain_arithmetic(definition))
        return (Progression){0};
    const PtxForm *form = definition->form;
    Progression in[4] = {0};
    for (uint32_t i = 1; i < definition->operand_count && i < COUNT_OF(in); i++) {
        const Value *source = ssa_use(induction->ssa, definition, &definition->operands[i]);
        /* cvt may read part of a wider register. */
        if (form->opcode == PTX_CVT && source && source->bits != ptx_type_bits(form->types[1]))
            return (Progression){0};
        in[i] = induction_progression(induction, definition, definition->operands[i]);
        if (i < 3 && ptx_form_has(form, "wide"))
            in[i] = widen(induction, in[i], form->types[0]);
    }
    uint32_t bits = value->bits;
    switch (form->opcode) {
    case PTX_MOV:
        return in[1];
    case PTX_CVTA:
        if (in[1].first.kind)
            in[1].first = repeat(induction, value, &in[1].first);
        return in[1];
    case PTX_CVT:
        return ptx_type_bits(form->types[0]) == bits ? converted(induction, form, in[1])
                                                     : (Progression){0};
    case PTX_ADD:
        return apply(induction, in[1], '+', in[2], bits);
    case PTX_SUB:
        return apply(induction, in[1], '-', in[2], bits);
    case PTX_NEG:
        return apply(induction, constant(0), '-', in[1], bits);
    case PTX_NOT:
        return apply(induction, constant(-1), '-', in[1], bits);
    case PTX_MUL:
        return apply(induction, in[1], '*', in[2], bits);
    case PTX_MAD:
        return apply(induction, apply(induction, in[1], '*', in[2], bits), '+', in[3], bits);
    case PTX_SHL:
        if (in[2].first.kind != PTX_OPERAND_INTEGER || !is_zero(in[2].step) ||
            (uint64_t)in[2].first.value >= bits - 1)
            return (Progression){0};
        return apply(induction, in[1], '*', constant(1LL << in[2].first.value), bits);
    default:
        return (Progression){0};
    }
}

Progression induction_progression(Induction *induction, const PtxStatement *statement,
                                  PtxOperand operand) {
    PtxOperand same = induction_invariant(induction, statement, operand);
    const Value *value = ssa_use(induction->ssa, statement, &operand);
    if (same.kind == PTX_OPERAND_REGISTER || same.kind == PTX_OPERAND_INTEGER)
        return (Progression){same, ptx_integer(0), none};
    if (!value || (value->bits != 32 && value->bits != 64))
        return (Progression){0};
    const Progression *known = remembered(&induction->progressions, value);
    if (known)
        return *known;
    Progression result =
        value->kind == VALUE_PHI ? of_phi(induction, value) : of_result(induction, value);
    remember(induction, &induction->progressions, value, &result, sizeof result);
    return result;
}
