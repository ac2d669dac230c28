/* Adds code to a function. Use only inside arena_try on the module's arena. */
#ifndef WARPSAN_PTX_BUILD_H
#define WARPSAN_PTX_BUILD_H

#include "ptx/ir.h"

/* A cursor. New statements go before `before`, or to the end if that is NULL. */
typedef struct PtxBuilder {
    PtxModule *module; /* owns the function's memory and forms */
    PtxFunction *function;
    PtxStatement *before;
} PtxBuilder;

void ptx_insert(PtxFunction *function, PtxStatement *before, PtxStatement *statement);

/* The statement keeps its own links, so a loop over the function may remove the one it is at. */
void ptx_remove(PtxFunction *function, PtxStatement *statement);

PtxOperand ptx_new_register(const PtxBuilder *builder, PtxType type);
PtxOperand ptx_new_label(const PtxBuilder *builder);
PtxStatement *ptx_place_label(const PtxBuilder *builder, PtxOperand label);
PtxOperand ptx_group(const PtxBuilder *builder, PtxOperandKind kind, const PtxOperand *items,
                     uint32_t count);
PtxOperand ptx_address(const PtxBuilder *builder, PtxOperand base, int64_t offset);

static inline PtxOperand ptx_integer(int64_t value) {
    return (PtxOperand){.kind = PTX_OPERAND_INTEGER, .value = value};
}

static inline PtxOperand ptx_symbol(const PtxSymbol *symbol) {
    return (PtxOperand){.kind = PTX_OPERAND_SYMBOL, .symbol = symbol};
}

static inline PtxOperand ptx_special(const char *name) {
    return (PtxOperand){.kind = PTX_OPERAND_SPECIAL, .text = name};
}

static inline PtxOperand ptx_negated(PtxOperand predicate) {
    predicate.prefix = predicate.prefix ? '\0' : '!';
    return predicate;
}

/* A form from a format such as "add.s%u". */
const PtxForm *ptx_form(const PtxBuilder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

PtxStatement *ptx_emit(const PtxBuilder *builder, const PtxForm *form, const PtxOperand *operands,
                       uint32_t count);

/* Emits an instruction whose first operand is a new register of this type, and returns that. */
PtxOperand ptx_compute(const PtxBuilder *builder, PtxType type, const PtxForm *form,
                       const PtxOperand *sources, uint32_t count);

/* Copies into a scalar register of 16 bits or more, or a predicate. */
void ptx_emit_move(const PtxBuilder *builder, PtxOperand to, PtxOperand from);

/* Sets every register of a result to zero, under a guard that may be absent. */
void ptx_emit_clear(const PtxBuilder *builder, const PtxOperand *result, PtxOperand when);

/* Of two predicates. If one is absent, the result is the other. */
PtxOperand ptx_both(const PtxBuilder *builder, PtxOperand a, PtxOperand b);
PtxOperand ptx_either(const PtxBuilder *builder, PtxOperand a, PtxOperand b);

/* Inserts a copy that has its own top-level operands. */
PtxStatement *ptx_emit_copy(const PtxBuilder *builder, const PtxStatement *statement);

#define PTX_OPERANDS(...)                                                                          \
    (const PtxOperand[]){__VA_ARGS__}, COUNT_OF(((const PtxOperand[]){__VA_ARGS__}))
#define PTX_EMIT(builder, name, ...)                                                               \
    ptx_emit((builder), ptx_form((builder), "%s", (name)), PTX_OPERANDS(__VA_ARGS__))
#define PTX_COMPUTE(builder, type, name, ...)                                                      \
    ptx_compute((builder), (type), ptx_form((builder), "%s", (name)), PTX_OPERANDS(__VA_ARGS__))

#endif
