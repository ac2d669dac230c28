/* Tensor maps that a kernel makes itself, field by field, as Triton's do. Reading such a map back
 * before each copy would make the copy wait for memory, and no proof could know the answer. */
#ifndef WARPSAN_INSTRUMENT_TOUCHES_MADE_MAPS_H
#define WARPSAN_INSTRUMENT_TOUCHES_MADE_MAPS_H

#include "analysis/ssa.h"

/* The size of the copy's tile, if the function fills its map with constants on the way there and
 * nowhere else, whatever its arguments. Otherwise 0. */
uint32_t made_maps_tile_bytes(const Ssa *ssa, const PtxStatement *copy, const PtxOperand *map);

#endif
