#include "analysis/range.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024 };

/* Bounds stay below this, so that no sum or product of two can overflow. */
#define LARGEST INT32_MAX

typedef struct Ranges {
    const Ssa *ssa;
    Range *of;
    const uint32_t *block;
    int64_t threads; /* the most that a block can have */
} Ranges;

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

static Range operand_range(const Ranges *ranges, const PtxStatement *statement, uint32_t index) {
    if (index >= statement->operand_count)
        return unknown;
    const PtxOperand *operand = &statement->operands[index];
    const Value *value = ssa_use(ranges->ssa, statement, operand);
    if (value)
        return ranges->of[value->id];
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

/* Both directives bound the product of the block's dimensions. */
static int64_t most_threads(const PtxFunction *function) {
    const PtxDirective *limit = ptx_find_directive(function, ".reqntid");
    limit = limit ? limit : ptx_find_directive(function, ".maxntid");
    if (!limit || !*limit->arguments)
        return MAX_THREADS;
    int64_t threads = 1;
    for (const char *next = limit->arguments; *next;) {
        char *end;
        long extent = strtol(next, &end, 0);
        if (extent < 1 || extent > MAX_THREADS)
            return MAX_THREADS;
        threads = smaller(threads * extent, MAX_THREADS);
        next = end + strspn(end, ", \t\r\n");
    }
    return threads;
}

const Range *range_build(Arena *arena, const Ssa *ssa, const uint32_t *block) {
    Ranges ranges = {ssa, ARENA_ARRAY(arena, Range, ssa->values.count), block,
                     most_threads(ssa->flow->function)};
    VEC_EACH (each, ssa->values) {
        const Value *value = *each;
        Range range = unknown;
        if (value->kind == VALUE_RESULT)
            range = result_range(&ranges, value);
        /* An input that has not been visited yet is still unknown. */
        for (uint32_t i = 0; value->inputs && i < value->block->predecessors.count; i++) {
            Range input = ranges.of[value->inputs[i]->id];
            range = i ? either(range, input) : input;
        }
        ranges.of[value->id] = range;
    }
    return ranges.of;
}
