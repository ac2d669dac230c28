#include "analysis/range.h"

#include "analysis/guards.h"

#include <string.h>

enum {
    MAX_THREADS = 1024,
    MAX_STEPS = 32,        /* instructions to look at again under guards */
    MAX_COUNTER = 1 << 20, /* far more than any array that ranges are wanted for */
};

/* Bounds stay below this, so that no sum or product of two can overflow. */
#define LARGEST INT32_MAX

/* One place in the code, while a value is being worked out for it. */
struct RangePlace {
    Guards guards;
    uint32_t steps;
};

static const Range unknown = {0};

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static Range between(const PtxSymbol *symbol, int64_t low, int64_t high) {
    return low < -LARGEST || high > LARGEST ? unknown : (Range){true, symbol, low, high};
}

/* Whether it reads the same as a signed and as an unsigned number of this many bits. */
static bool is_natural(Range range, uint32_t bits) {
    return range.known && !range.symbol && range.low >= 0 &&
           (bits >= 32 || (bits && range.high < 1LL << (bits - 1)));
}

static Range sum(Range a, Range b) {
    if (!a.known || !b.known || (a.symbol && b.symbol))
        return unknown;
    return between(a.symbol ? a.symbol : b.symbol, a.low + b.low, a.high + b.high);
}

static Range product(Range a, Range b) {
    if (!a.known || !b.known || a.symbol || b.symbol)
        return unknown;
    int64_t w = a.low * b.low, x = a.low * b.high, y = a.high * b.low, z = a.high * b.high;
    return between(NULL, smaller(smaller(w, x), smaller(y, z)), larger(larger(w, x), larger(y, z)));
}

static Range either(Range a, Range b) {
    if (!a.known || !b.known || a.symbol != b.symbol)
        return unknown;
    return between(a.symbol, smaller(a.low, b.low), larger(a.high, b.high));
}

static Range special_range(const Ranges *ranges, const char *name) {
    static const char *const indices[] = {"%tid.x", "%tid.y", "%tid.z"};
    static const char *const extents[] = {"%ntid.x", "%ntid.y", "%ntid.z"};
    for (size_t axis = 0; axis < COUNT_OF(indices); axis++) {
        int64_t most = ranges->block ? ranges->block[axis] : ranges->threads;
        if (!strcmp(name, indices[axis]))
            return between(NULL, 0, most - 1);
        if (!strcmp(name, extents[axis]))
            return between(NULL, ranges->block ? most : 1, most);
    }
    return strcmp(name, "%laneid") != 0 ? unknown : between(NULL, 0, 31);
}

static Range guarded_range(const Ranges *ranges, const Value *value);

static Range operand_range(const Ranges *ranges, const PtxStatement *statement, uint32_t index) {
    if (index >= statement->operand_count)
        return unknown;
    const PtxOperand *operand = &statement->operands[index];
    const Value *value = ssa_use(ranges->ssa, statement, operand);
    if (value)
        return ranges->place ? guarded_range(ranges, value) : ranges->of[value->id];
    if (operand->kind == PTX_OPERAND_INTEGER)
        return between(NULL, operand->value, operand->value);
    if (operand->kind == PTX_OPERAND_SYMBOL)
        return between(operand->symbol, operand->value, operand->value);
    if (operand->kind != PTX_OPERAND_SPECIAL || operand->value || operand->prefix)
        return unknown;
    return special_range(ranges, operand->text);
}

static Range whole_type(PtxType type) {
    uint32_t bits = ptx_type_bits(type);
    if (!ptx_type_is_integer(type) || bits > 16)
        return unknown;
    return ptx_type_info[type].class == PTX_CLASS_SIGNED
               ? between(NULL, -(1LL << (bits - 1)), (1LL << (bits - 1)) - 1)
               : between(NULL, 0, (1LL << bits) - 1);
}

static Range widened(Range range, PtxType from) {
    Range whole = whole_type(from);
    bool is_signed = ptx_type_info[from].class == PTX_CLASS_SIGNED;
    if (whole.known)
        return range.known && !range.symbol && range.low >= whole.low && range.high <= whole.high
                   ? range
                   : whole;
    return range.low >= 0 || (is_signed && !range.symbol) ? range : unknown;
}

static Range converted(const PtxForm *form, Range range) {
    if (ptx_type_bits(form->types[0]) > ptx_type_bits(form->types[1]))
        range = widened(range, form->types[1]);
    /* The destination register may be wider than its type, and is then extended. */
    return ptx_type_bits(form->types[0]) < 32 ? widened(range, form->types[0]) : range;
}

static Range all_bits_below(int64_t high) {
    return between(NULL, 0, high ? (2LL << (63 - __builtin_clzll((uint64_t)high))) - 1 : 0);
}

static Range nonlinear(const PtxForm *form, Range a, Range b, Range c) {
    uint32_t bits = ptx_type_bits(form->types[0]);
    bool is_signed = ptx_type_info[form->types[0]].class == PTX_CLASS_SIGNED;
    bool a_natural = is_natural(a, bits), b_natural = is_natural(b, bits);
    bool both = a_natural && b_natural;
    switch (form->opcode) {
    case PTX_AND:
        if (a_natural || b_natural)
            return between(NULL, 0,
                           smaller(a_natural ? a.high : LARGEST, b_natural ? b.high : LARGEST));
        return unknown;
    case PTX_OR:
    case PTX_XOR:
        return both ? between(NULL, 0,
                              smaller(a.high + b.high, all_bits_below(a.high | b.high).high))
                    : unknown;
    case PTX_SHR:
        if (both && b.high < 32)
            return between(NULL, a.low >> b.high, a.high >> b.low);
        return b_natural && !is_signed && bits <= 32 && b.low < 32
                   ? between(NULL, 0, ((1LL << bits) - 1) >> b.low)
                   : unknown;
    case PTX_DIV:
        return both && b.low ? between(NULL, a.low / b.high, a.high / b.low) : unknown;
    case PTX_REM:
        return b_natural && b.low && (a_natural || !is_signed) ? between(NULL, 0, b.high - 1)
                                                               : unknown;
    case PTX_MIN:
        if (both)
            return between(NULL, smaller(a.low, b.low), smaller(a.high, b.high));
        return b_natural && !is_signed ? between(NULL, 0, b.high) : unknown;
    case PTX_MAX:
        return both ? either(a, b) : unknown;
    case PTX_BFE:
        return !is_signed && is_natural(c, 32) && c.high < 31
                   ? between(NULL, 0, (1LL << c.high) - 1)
                   : unknown;
    default:
        return unknown;
    }
}

static Range result_range(const Ranges *ranges, const Value *value) {
    const PtxStatement *statement = value->statement;
    const PtxForm *form = statement->form;
    if (form->opcode == PTX_LD && !statement->guard.kind)
        return whole_type(form->types[0]);
    if (!ssa_definition(value) || !ssa_is_plain_arithmetic(statement))
        return unknown;
    Range a = operand_range(ranges, statement, 1), b = operand_range(ranges, statement, 2);
    Range c = operand_range(ranges, statement, 3), minus_one = between(NULL, -1, -1);
    if (ptx_form_has(form, "wide")) {
        a = widened(a, form->types[0]);
        b = widened(b, form->types[0]);
    }
    switch (form->opcode) {
    case PTX_MOV:
    case PTX_CVTA:
        return a;
    case PTX_CVT:
        return converted(form, a);
    case PTX_ADD:
        return sum(a, b);
    case PTX_SUB:
        return sum(a, product(b, minus_one));
    case PTX_NEG:
        return product(a, minus_one);
    case PTX_MUL:
        return product(a, b);
    case PTX_MAD:
        return sum(product(a, b), c);
    case PTX_SHL:
        return is_natural(b, 32) && b.high < 31 && b.high < ptx_type_bits(form->types[0])
                   ? product(a, between(NULL, 1LL << b.low, 1LL << b.high))
                   : unknown;
    case PTX_SELP:
        return either(a, b);
    default:
        return nonlinear(form, a, b, c);
    }
}

static Range narrowed(const Ranges *ranges, const Value *value, Range range, const Guard *guard) {
    Ranges anywhere = *ranges;
    anywhere.place = NULL;
    const PtxStatement *test = guard->comparison;
    for (uint32_t side = 1; side <= 2; side++) {
        if (ssa_use(ranges->ssa, test, &test->operands[side]) != value)
            continue;
        Range other = operand_range(&anywhere, test, 3 - side);
        bool is_lesser = side == guard->lesser;
        if (!is_natural(other, 32))
            continue;
        if (!is_natural(range, 32) && is_lesser && test->form->types[0] == PTX_U32)
            range = between(NULL, 0, other.high);
        if (!is_natural(range, 32))
            continue;
        /* It stays an interval even where the guard can never hold. */
        if (is_lesser)
            range.high = larger(range.low, smaller(range.high, other.high - guard->gap));
        else
            range.low = smaller(range.high, larger(range.low, other.low + guard->gap));
    }
    return range;
}

/* This stops at a phi, whose inputs may come from an iteration that the guards say nothing of. */
static Range guarded_range(const Ranges *ranges, const Value *value) {
    RangePlace *place = ranges->place;
    Range range = ranges->of[value->id];
    if (value->kind == VALUE_RESULT && place->steps++ < MAX_STEPS)
        range = result_range(ranges, value);
    for (uint32_t i = 0; i < place->guards.count; i++)
        range = narrowed(ranges, value, range, &place->guards.items[i]);
    return range;
}

static Range range_on_edge(const Ranges *ranges, const Value *value, const Block *block,
                           const Block *next) {
    Ranges there = *ranges;
    there.place = &(RangePlace){guards_find(ranges->ssa, block, next), 0};
    return guarded_range(&there, value);
}

Range range_in_block(const Ranges *ranges, const Value *value, const Block *block) {
    return range_on_edge(ranges, value, block, NULL);
}

/* All of a phi's inputs that come back round a loop, or all the others. */
static Range inputs_range(const Ranges *ranges, const Value *phi, bool come_back, Range so_far) {
    bool is_first = !come_back;
    for (uint32_t i = 0; i < phi->block->predecessors.count; i++) {
        const Block *from = phi->block->predecessors.items[i];
        if ((from->order >= phi->block->order) != come_back)
            continue;
        Range input = come_back ? range_on_edge(ranges, phi->inputs[i], from, phi->block)
                                : ranges->of[phi->inputs[i]->id];
        so_far = is_first ? input : either(so_far, input);
        is_first = false;
    }
    return so_far;
}

/* A guess is right if it holds at the start and each iteration keeps it: first that the value
 * never grows, then that the loop's test keeps it small. */
static Range phi_range(const Ranges *ranges, const Value *phi) {
    Range start = inputs_range(ranges, phi, false, unknown);
    const int64_t guesses[] = {start.high, MAX_COUNTER};
    for (size_t i = 0; is_natural(start, phi->bits) && i < COUNT_OF(guesses); i++) {
        ranges->of[phi->id] = between(NULL, 0, guesses[i]);
        Range all = inputs_range(ranges, phi, true, start);
        if (is_natural(all, phi->bits) && all.high <= guesses[i])
            return all;
    }
    ranges->of[phi->id] = unknown;
    return start.known ? inputs_range(ranges, phi, true, start) : unknown;
}

/* Both directives bound the product of the block's dimensions. */
static int64_t most_threads(const PtxFunction *function) {
    uint32_t shape[3];
    uint64_t threads = ptx_directive_shape(function, ".reqntid", shape)
                           ?: ptx_directive_shape(function, ".maxntid", shape);
    return threads && threads < MAX_THREADS ? (int64_t)threads : MAX_THREADS;
}

Ranges range_build(Arena *arena, const Ssa *ssa, const uint32_t *block) {
    Ranges ranges = {ssa, ARENA_ARRAY(arena, Range, ssa->values.count), block,
                     most_threads(ssa->flow->function), NULL};
    VEC_EACH (each, ssa->values) {
        const Value *value = *each;
        if (value->kind != VALUE_ENTRY)
            ranges.of[value->id] =
                value->kind == VALUE_PHI ? phi_range(&ranges, value) : result_range(&ranges, value);
    }
    return ranges;
}
