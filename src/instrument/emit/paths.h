/* Lets a region go on through short conditional code, and says when each of its blocks runs.
 *
 * ptxas turns such code into predicated instructions and overlaps its loads. A branch of ours
 * inside would prevent that, so its accesses are tested at the region's start, under a condition.
 */
#ifndef WARPSAN_INSTRUMENT_EMIT_PATHS_H
#define WARPSAN_INSTRUMENT_EMIT_PATHS_H

#include "instrument/emit/hoist.h"

typedef struct PathStep PathStep;

typedef struct Paths {
    Hoisting *hoisting;
    PathStep *steps; /* by block order */
    uint32_t region; /* counts the regions */
    const Block *latest;
    uint32_t open_edges;       /* that have left the region's blocks and not come back yet */
    uint32_t conditional_size; /* instructions since the last block that always runs */
} Paths;

Paths paths_new(Hoisting *hoisting);
void paths_begin(Paths *paths, const Block *first);

/* Adds the block to the region, if it can only be reached through it and is worth it. */
bool paths_extend(Paths *paths, const Block *block);

/* The latest block if it may not run, or else NULL; and the stage in which that can be known. */
const Block *paths_condition(const Paths *paths);
uint32_t paths_stage(const Paths *paths);

/* Computes, at the region's start, whether a block will run and `guard` holds. Either may be
 * absent, and the result is absent if both are. */
PtxOperand paths_predicate(Paths *paths, const Block *condition, PtxOperand guard);

#endif
