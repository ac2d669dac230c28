/* Comparisons and selections. */
#include "cpu/instructions/families.h"
#include "cpu/instructions/formats.h"

#include <math.h>

/* Every comparison is one of these, perhaps with its sources swapped and its result inverted. */
typedef enum Relation { EQUAL, LESS, AT_MOST, DIFFERENT, ORDERED, RELATION_COUNT } Relation;

#define RELATION(name, Type, expression)                                                           \
    CPU_LANEWISE(name, uint32_t, Type, Type, uint32_t, (expression) ? ~c : c)

CPU_HOT static RELATION(equal_32, uint32_t, a == b);
CPU_HOT static RELATION(equal_64, uint64_t, a == b);
CPU_HOT static RELATION(less_s32, int32_t, a < b);
CPU_HOT static RELATION(less_u32, uint32_t, a < b);
CPU_HOT static RELATION(less_s64, int64_t, a < b);
CPU_HOT static RELATION(less_u64, uint64_t, a < b);
static RELATION(equal_f32, float, a == b);
static RELATION(less_f32, float, a < b);
static RELATION(at_most_f32, float, a <= b);
static RELATION(different_f32, float, islessgreater(a, b));
static RELATION(ordered_f32, float, !isunordered(a, b));
static RELATION(equal_f64, double, a == b);
static RELATION(less_f64, double, a < b);
static RELATION(at_most_f64, double, a <= b);
static RELATION(different_f64, double, islessgreater(a, b));
static RELATION(ordered_f64, double, !isunordered(a, b));

CPU_HOT static CPU_UNIFORM(select_32, uint32_t, (a & c) | (b & ~c));
CPU_HOT static CPU_LANEWISE(select_64, uint64_t, uint64_t, uint64_t, int32_t,
                            b ^ ((a ^ b) & (uint64_t)(int64_t)c));
static CPU_UNIFORM(both, uint32_t, (a & b));
static CPU_UNIFORM(either, uint32_t, a | b);
static CPU_UNIFORM(just_one, uint32_t, a ^ b);

typedef struct Test {
    Relation relation;
    bool swapped, inverted;
} Test;

static const struct {
    const char *names;
    Test integer, floating;
} comparisons[] = {
    {"eq", {EQUAL, false, false}, {EQUAL, false, false}},
    {"ne", {EQUAL, false, true}, {DIFFERENT, false, false}},
    {"lt lo", {LESS, false, false}, {LESS, false, false}},
    {"le ls", {LESS, true, true}, {AT_MOST, false, false}},
    {"gt hi", {LESS, true, false}, {LESS, true, false}},
    {"ge hs", {LESS, false, true}, {AT_MOST, true, false}},
    {"equ", .floating = {DIFFERENT, false, true}},
    {"neu", .floating = {EQUAL, false, true}},
    {"ltu", .floating = {AT_MOST, true, true}},
    {"leu", .floating = {LESS, true, true}},
    {"gtu", .floating = {AT_MOST, false, true}},
    {"geu", .floating = {LESS, false, true}},
    {"num", .floating = {ORDERED, false, false}},
    {"nan", .floating = {ORDERED, false, true}},
};

/* By width. */
static CpuCompute *const signed_relations[2][RELATION_COUNT] = {{equal_32, less_s32},
                                                                {equal_64, less_s64}};
static CpuCompute *const unsigned_relations[2][RELATION_COUNT] = {{equal_32, less_u32},
                                                                  {equal_64, less_u64}};
static CpuCompute *const float_relations[2][RELATION_COUNT] = {
    {equal_f32, less_f32, at_most_f32, different_f32, ordered_f32},
    {equal_f64, less_f64, at_most_f64, different_f64, ordered_f64},
};

/* b is the half's type and c its place. */
static CPU_SCALAR(widen_half,
                  cpu_float_bits((float)cpu_format_value(a >> c, (PtxType)b, op->mode)));

typedef struct Comparison {
    PtxType type;
    Test test;
    bool flush;
    CpuCompute *combine; /* with the last operand, or NULL */
} Comparison;

static Comparison take_comparison(CpuDecoder *decoder, PtxType type) {
    static CpuCompute *const combiners[] = {NULL, both, either, just_one};
    Comparison comparison = {.type = type, .flush = cpu_take(decoder, "ftz")};
    comparison.combine = combiners[cpu_take_one(decoder, "and or xor")];
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        if (cpu_take_one(decoder, comparisons[i].names)) {
            bool integer = ptx_type_is_integer(type);
            comparison.test = integer ? comparisons[i].integer : comparisons[i].floating;
            return comparison;
        }
    }
    cpu_reject(decoder);
    return comparison;
}

static CpuValue comparable(CpuDecoder *decoder, const Comparison *how, uint32_t index, int half) {
    CpuValue value = cpu_source(decoder, index, how->type);
    if (ptx_type_is_integer(how->type))
        return cpu_resize(decoder, value, how->type, value.wide);
    if (how->type == PTX_F32 || how->type == PTX_F64)
        return how->flush && !value.wide ? cpu_unary(decoder, cpu_flush_f32, false, value) : value;
    if (!cpu_is_known_format(how->type))
        return cpu_reject(decoder);
    return cpu_scalar(decoder, widen_half, how->flush ? CPU_MODE_FLUSH : 0, false, value,
                      cpu_constant(decoder, cpu_element_type(how->type), false),
                      cpu_constant(decoder, 16 * (uint64_t)half, false));
}

static CpuValue relate(CpuDecoder *decoder, PtxType type, Test test, CpuValue a, CpuValue b) {
    CpuCompute *const(*relations)[RELATION_COUNT] = !ptx_type_is_integer(type) ? float_relations
                                                    : cpu_is_signed(type)      ? signed_relations
                                                                               : unsigned_relations;
    return cpu_compute(decoder, relations[a.wide][test.relation], false, test.swapped ? b : a,
                       test.swapped ? a : b,
                       cpu_constant(decoder, test.inverted ? UINT32_MAX : 0, false));
}

static CpuValue compare(CpuDecoder *decoder, const Comparison *how, int half) {
    CpuValue a = comparable(decoder, how, 1, half), b = comparable(decoder, how, 2, half);
    CpuValue truth = relate(decoder, how->type, how->test, a, b);
    if (!how->combine)
        return truth;
    return cpu_binary(decoder, how->combine, truth, cpu_source(decoder, 3, PTX_PRED));
}

/* A second result is the upper half's, or else the opposite comparison's. */
static void decode_setp(CpuDecoder *decoder) {
    Comparison how = take_comparison(decoder, decoder->form->types[0]);
    const PtxOperand *result = cpu_operand(decoder, 0);
    CpuValue first = compare(decoder, &how, 0);
    if (result->kind == PTX_OPERAND_PAIR) {
        bool halves = cpu_element_type(how.type) != how.type;
        how.test.inverted ^= !halves;
        cpu_write(decoder, &result->items[1], PTX_PRED, compare(decoder, &how, halves));
        result = &result->items[0];
    }
    cpu_write(decoder, result, PTX_PRED, first);
}

static void decode_set(CpuDecoder *decoder) {
    PtxType type = decoder->form->types[0], element = cpu_element_type(type);
    Comparison how = take_comparison(decoder, decoder->form->types[1]);
    CpuValue truth = compare(decoder, &how, 0);
    if (cpu_element_type(how.type) != how.type)
        truth = cpu_compute(decoder, select_32, false, truth, compare(decoder, &how, 1),
                            cpu_constant(decoder, 0xffff, false));
    if (cpu_is_known_format(type)) {
        uint64_t one = cpu_format_round(1, element, 0);
        truth = cpu_binary(decoder, both, truth,
                           cpu_constant(decoder, element == type ? one : one << 16 | one, false));
    }
    cpu_result(decoder, type, truth);
}

static void decode_selection(CpuDecoder *decoder, CpuValue condition) {
    PtxType type = decoder->form->types[0];
    CpuValue a = cpu_source(decoder, 1, type), b = cpu_source(decoder, 2, type);
    cpu_result(decoder, type,
               cpu_compute(decoder, a.wide ? select_64 : select_32, a.wide, a, b, condition));
}

static CpuValue is_not_negative(CpuDecoder *decoder) {
    Comparison how = {.type = decoder->form->types[1], .flush = cpu_take(decoder, "ftz")};
    Test test = how.type == PTX_F32 ? (Test){AT_MOST, true, false} : (Test){LESS, false, true};
    return relate(decoder, how.type, test, comparable(decoder, &how, 3, 0),
                  cpu_constant(decoder, 0, false));
}

bool cpu_decode_compare(CpuDecoder *decoder) {
    switch (decoder->form->opcode) {
    case PTX_SETP:
        decode_setp(decoder);
        return true;
    case PTX_SET:
        decode_set(decoder);
        return true;
    case PTX_SELP:
        decode_selection(decoder, cpu_source(decoder, 3, PTX_PRED));
        return true;
    case PTX_SLCT:
        decode_selection(decoder, is_not_negative(decoder));
        return true;
    default:
        return false;
    }
}
