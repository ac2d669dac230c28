/* Follows sources through the code. The first pass assumes that loops change nothing, and later
 * ones take that back; a merge only ever learns more, so the passes end. */
#include "analysis/origin.h"

#include "analysis/origin_sources.h"

#include <string.h>

/* A mask that has these bits only aligns a pointer or strips its tag. */
#define ADDRESS_BITS_64 0x00007fffffff0000ULL
#define ADDRESS_BITS_32 0x00fff000ULL

enum { MAX_RESTARTS = 16 };

typedef struct Propagation {
    Arena *arena;
    Origins *origins;
    bool changed;
    bool has_new_merge; /* made in this pass */
    bool is_fresh;      /* no value is left from an earlier pass */
    uint32_t restarts;
} Propagation;

static uint32_t low_zeros(int64_t number) {
    return number ? (uint32_t)__builtin_ctzll((uint64_t)number) : 64;
}

Origin origin_of_operand(const Origins *origins, const PtxStatement *statement,
                         const PtxOperand *operand) {
    const Value *value = ssa_use(origins->ssa, statement, operand);
    if (value)
        return origins->of[value->id];
    if (operand->kind == PTX_OPERAND_INTEGER)
        return origin_of_number(low_zeros(operand->value));
    if (operand->kind == PTX_OPERAND_ADDRESS)
        return origin_add(origin_of_operand(origins, statement, &operand->items[0]),
                          origin_of_number(low_zeros(operand->value)), 1);
    const OriginPlace place = {operand->symbol, ORIGIN_WHOLE_SYMBOL};
    Source *source = operand->kind == PTX_OPERAND_SYMBOL
                         ? map_get(&origins->by_place, &place, sizeof place)
                         : NULL;
    return source ? origin_add(origin_of_source(source),
                               origin_of_number(low_zeros(operand->value)), 1)
                  : origin_of_number(0);
}

static Origin with_zeros(Origin origin, uint32_t zeros) {
    origin.zeros = (uint8_t)(zeros < 64 ? zeros : 64);
    return origin;
}

/* The result of an operation that no pointer survives. */
static Origin opaque(Origin a, Origin b) {
    return origin_add(origin_dissolve(a), origin_dissolve(b), 1);
}

static Origin product(Origin a, Origin b) {
    return with_zeros(opaque(a, b), origin_dissolve(a).zeros + origin_dissolve(b).zeros);
}

static Origin masked(const Origins *origins, const PtxStatement *statement, Origin a, Origin b) {
    uint32_t zeros_a = origin_dissolve(a).zeros, zeros_b = origin_dissolve(b).zeros;
    uint32_t zeros = zeros_a > zeros_b ? zeros_a : zeros_b;
    uint64_t needed =
        ptx_type_bits(statement->form->types[0]) == 64 ? ADDRESS_BITS_64 : ADDRESS_BITS_32;
    for (int side = 1; side <= 2; side++) {
        int64_t mask;
        if (!ssa_constant(origins->ssa, statement, &statement->operands[side], &mask))
            continue;
        Origin other = side == 1 ? b : a;
        if (((uint64_t)mask & needed) == needed)
            return other.count ? other : with_zeros(other, zeros);
        if (!((uint64_t)mask & ADDRESS_BITS_64)) /* too small to reach another object */
            return origin_of_number(zeros);
    }
    return with_zeros(opaque(a, b), zeros);
}

static Origin computed(const Origins *origins, const PtxStatement *statement) {
    Origin in[4];
    for (uint32_t i = 1; i < COUNT_OF(in); i++)
        in[i] = i < statement->operand_count
                    ? origin_of_operand(origins, statement, &statement->operands[i])
                    : origin_of_number(64);
    const PtxForm *form = statement->form;
    int64_t constant;
    switch (ssa_is_plain_arithmetic(statement) ? form->opcode : PTX_UNKNOWN) {
    case PTX_CVTA:
        in[1].flags |= form->space != PTX_SPACE_GLOBAL ? ORIGIN_IN_WINDOW : 0;
        return in[1];
    case PTX_MOV:
        return in[1];
    case PTX_CVT:
        if (ptx_type_bits(form->types[0]) == 64 && ptx_type_bits(form->types[1]) == 64)
            return in[1];
        return in[1].flags & ORIGIN_IN_WINDOW && ptx_type_bits(form->types[0]) >= 32
                   ? in[1]
                   : origin_dissolve(in[1]);
    case PTX_OR:
        return in[1].count && in[2].count ? opaque(in[1], in[2]) : origin_add(in[1], in[2], 1);
    case PTX_ADD:
        return origin_add(in[1], in[2], 1);
    case PTX_SUB:
        return origin_add(in[1], in[2], -1);
    case PTX_NEG:
    case PTX_NOT:
        return origin_add(origin_of_number(form->opcode == PTX_NEG ? 64 : 0), in[1], -1);
    case PTX_MUL:
        return product(in[1], in[2]);
    case PTX_MAD:
        return origin_add(product(in[1], in[2]), in[3], 1);
    case PTX_SHL:
        if (!ssa_constant(origins->ssa, statement, &statement->operands[2], &constant))
            constant = 0;
        return product(in[1], origin_of_number(constant & 63));
    case PTX_AND:
        return masked(origins, statement, in[1], in[2]);
    case PTX_XOR:
        return opaque(in[1], in[2]);
    case PTX_REM:
        return origin_of_number(0);
    default:
        return form->effects & FX_READ ? origin_of_number(0)
                                       : with_zeros(opaque(opaque(in[1], in[2]), in[3]), 0);
    }
}

static void learn(Propagation *work, bool *fact, bool holds) {
    work->changed |= holds && !*fact;
    *fact |= holds;
}

static void feed_merge(Propagation *work, Source *merge, Origin *origin, const Origin *input) {
    Root root = origin_root(*input);
    Origin rest = origin_dissolve(*input);
    rest.flags |= input->flags & ORIGIN_IN_WINDOW;
    work->changed |= origin_absorb(origin, &rest) || rest.suspects & ~merge->words;
    merge->words |= rest.suspects;
    learn(work, &merge->is_loose, root.is_weak || (root.count > 1 && !root.words));
    for (uint32_t i = 0; i < input->count; i++) {
        learn(work, &merge->is_foreign, input->terms[i].source->is_foreign);
        learn(work, &merge->is_loose, input->terms[i].source->is_loose);
    }
}

static bool outlives_iterations(const Origin *origin) {
    for (uint32_t i = 0; i < origin->count; i++) {
        SourceKind kind = origin->terms[i].source->kind;
        if (kind != SOURCE_ARGUMENT && kind != SOURCE_SYMBOL && kind != SOURCE_PARAMETER)
            return false;
    }
    return true;
}

static uint32_t input_count(const Value *value) {
    return value->kind == VALUE_PHI ? value->block->predecessors.count : 2;
}

static Origin input_origin(const Origins *origins, const Value *value, uint32_t index) {
    if (value->kind == VALUE_PHI)
        return origins->of[value->inputs[index]->id];
    return origin_of_operand(origins, value->statement, &value->statement->operands[1 + index]);
}

/* A parameter may be a register, which holds a value from the start. */
static bool is_unassigned(const Origins *origins, const Value *value, uint32_t index) {
    if (value->kind != VALUE_PHI || value->inputs[index]->kind != VALUE_ENTRY)
        return false;
    VEC_EACH (param, origins->ssa->flow->function->params)
        if ((*param)->space == PTX_SPACE_REG && (*param)->register_index == value->holder.index)
            return false;
    return true;
}

/* A register that was never assigned adds nothing. But a source that does not dominate the phi may
 * have been loaded again since, so its bounds have to travel with the value. */
static bool inputs_differ(const Origins *origins, const Value *value, Origin *first) {
    bool differ = false, lacks_input = false;
    for (uint32_t i = 0; i < input_count(value); i++) {
        Origin input = input_origin(origins, value, i);
        if (is_unassigned(origins, value, i)) {
            lacks_input = true;
        } else if (input.flags & ORIGIN_KNOWN) {
            differ |= first->flags & ORIGIN_KNOWN && !origin_same_terms(first, &input);
            if (!first->count)
                *first = input;
        }
    }
    return differ || (lacks_input && !outlives_iterations(first));
}

/* A new merge outdates what back edges carry. Starting again keeps the loops below it from seeing
 * two sources where there is one, which would be right but slow. */
static bool must_restart(const Propagation *work) {
    return work->has_new_merge && !work->is_fresh && work->restarts < MAX_RESTARTS;
}

static void merge(Propagation *work, const Value *value) {
    Origins *origins = work->origins;
    Origin *origin = &origins->of[value->id], first = {0};
    Source **source = &origins->by_value[value->id];
    if (!*source) {
        bool differ = inputs_differ(origins, value, &first);
        if (!(first.flags & ORIGIN_KNOWN) || must_restart(work))
            return;
        if (differ || (origin->flags & ORIGIN_KNOWN && !origin_same_terms(origin, &first))) {
            bool is_pointer = first.count == 1 && first.terms[0].source->is_pointer;
            *source = origin_new_source(
                work->arena, origins,
                (Source){.kind = SOURCE_MERGE, .value = value, .is_pointer = is_pointer});
            *origin = (Origin){0};
            work->has_new_merge = true;
        }
    }
    if (!(origin->flags & ORIGIN_KNOWN)) {
        *origin = *source ? origin_of_source(*source) : first;
        work->changed = true;
    }
    for (uint32_t i = 0; i < input_count(value); i++) {
        Origin input = input_origin(origins, value, i);
        if (is_unassigned(origins, value, i))
            continue;
        if (input.flags & ORIGIN_KNOWN && *source)
            feed_merge(work, *source, origin, &input);
        else if (input.flags & ORIGIN_KNOWN)
            work->changed |= origin_absorb(origin, &input);
    }
}

static void visit(Propagation *work, const Value *value) {
    Origins *origins = work->origins;
    const PtxStatement *definition = ssa_definition(value);
    Source *source = origins->by_value[value->id];
    bool can_hold_address = value->bits == 32 || value->bits == 64;
    if (can_hold_address && (value->kind == VALUE_PHI || ptx_is(definition, PTX_SELP)))
        merge(work, value);
    else if (source)
        origins->of[value->id] = origin_of_source(source);
    else if (definition && can_hold_address)
        origins->of[value->id] = computed(origins, definition);
    else
        origins->of[value->id] = origin_of_number(0);
}

Origins *origins_build(Arena *arena, const Ssa *ssa) {
    Origins *origins = ARENA_NEW(arena, Origins);
    origins->ssa = ssa;
    origins->of = ARENA_ARRAY(arena, Origin, ssa->values.count);
    origins->by_value = ARENA_ARRAY(arena, Source *, ssa->values.count);
    origin_find_sources(arena, origins);
    for (Propagation work = {arena, origins, .changed = true, .is_fresh = true}; work.changed;) {
        work.changed = work.has_new_merge = false;
        VEC_EACH (value, ssa->values)
            visit(&work, *value);
        work.is_fresh = must_restart(&work);
        if (work.is_fresh) {
            memset(origins->of, 0, ssa->values.count * sizeof *origins->of);
            work.restarts++;
        }
    }
    return origins;
}
