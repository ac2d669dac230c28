/* Computes, before a loop, how its values will run: each as first + step * iteration. */
#ifndef WARPSAN_INSTRUMENT_PASSES_INDUCTION_H
#define WARPSAN_INSTRUMENT_PASSES_INDUCTION_H

#include "instrument/twin.h"

/* Both numbers have the value's width, and wrap as it does. */
typedef struct Progression {
    PtxOperand first; /* PTX_OPERAND_NONE if the value is not of this shape */
    PtxOperand step;
    PtxOperand wrong; /* a predicate, true if this does not hold after all; or none */
} Progression;

typedef struct Induction {
    const Ssa *ssa;
    const Loop *loop;
    PtxBuilder builder; /* runs once, just before the loop */
    Map invariants, progressions;
    const Block *exit_test; /* ends in the test that the count comes from */
    PtxOperand last;        /* 32 bits: no iteration with a higher number is entered */
    PtxOperand wrong;       /* true if that could not be shown after all */
} Induction;

/* Finds the last iteration from the test at the loop's end. Returns false if it cannot. */
bool induction_count(Induction *induction);

/* An operand that is the same in every iteration, or PTX_OPERAND_NONE. */
PtxOperand induction_invariant(Induction *induction, const PtxStatement *statement,
                               PtxOperand operand);
Progression induction_progression(Induction *induction, const PtxStatement *statement,
                                  PtxOperand operand);

/* start + step * last, in 64 bits, for a signed 32-bit step. It cannot overflow. */
PtxOperand induction_at_last(const Induction *induction, PtxOperand start, PtxOperand step);

#endif
