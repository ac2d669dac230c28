/* Static single assignment as a view of PTX, which may assign a register many times. The code
 * itself does not change. */
#ifndef WARPSAN_ANALYSIS_SSA_H
#define WARPSAN_ANALYSIS_SSA_H

#include "analysis/flow.h"

typedef enum ValueKind {
    VALUE_ENTRY, /* what the register holds before any assignment */
    VALUE_RESULT,
    VALUE_PHI,
} ValueKind;

typedef struct Value Value;
typedef VEC(Value *) Values;

struct Value {
    uint32_t id; /* its place in Ssa.values */
    ValueKind kind;
    PtxOperand holder; /* the register */
    uint32_t bits;
    Block *block;
    PtxStatement *statement; /* of a result */
    uint32_t lane;           /* its place among that statement's results */
    Value **inputs;          /* of a phi, one for each predecessor */
    VEC(PtxStatement *) users;
    bool feeds_phi;
};

typedef struct SsaStatement {
    Block *block; /* NULL if it cannot be reached */
    Values uses;  /* under a guard, also what its results held before */
    Values results;
} SsaStatement;

typedef struct Ssa {
    Flow *flow;
    Values values;            /* each after those that it uses, apart from a phi's inputs */
    Values *phis;             /* by block order */
    SsaStatement *statements; /* by id */
} Ssa;

Ssa *ssa_build(Arena *arena, PtxFunction *function);

/* What an operand of a statement reads. NULL unless it is simply a register. */
Value *ssa_use(const Ssa *ssa, const PtxStatement *statement, const PtxOperand *operand);
Value *ssa_guard(const Ssa *ssa, const PtxStatement *statement);

/* The instruction that alone decides a value: it has no guard and no other result. Or NULL. */
const PtxStatement *ssa_definition(const Value *value);

/* Whether this is wrapping integer arithmetic: no saturation, carry, high half or packing. */
bool ssa_is_plain_arithmetic(const PtxStatement *instruction);

/* Whether the results depend on nothing but the operands, wherever in the thread it runs. */
bool ssa_is_pure(const PtxStatement *instruction);

/* An operand's value if it is an integer literal or a copy of one. */
bool ssa_constant(const Ssa *ssa, const PtxStatement *statement, const PtxOperand *operand,
                  int64_t *constant);

/* Strips copies and added constants from a value, and adds the constants to `offset`. */
Value *ssa_peel(const Ssa *ssa, Value *value, int64_t *offset);

#endif
