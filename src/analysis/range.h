/* The interval in which each integer lies, whatever the arguments. Guards are not considered, and a
 * value that a loop carries is unknown. */
#ifndef WARPSAN_ANALYSIS_RANGE_H
#define WARPSAN_ANALYSIS_RANGE_H

#include "analysis/ssa.h"

/* The value is the symbol's address, if any, plus a number from low to high, modulo its width. */
typedef struct Range {
    bool known;
    const PtxSymbol *symbol;
    int64_t low, high;
} Range;

/* One for each value, by id. `block` is the shape of the launch's blocks, or NULL for any. */
const Range *range_build(Arena *arena, const Ssa *ssa, const uint32_t *block);

#endif
