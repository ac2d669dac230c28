/* The branches at the start of a region. */
#ifndef WARPSAN_INSTRUMENT_EMIT_STAGES_H
#define WARPSAN_INSTRUMENT_EMIT_STAGES_H

#include "instrument/emit/paths.h"
#include "instrument/passes/neighbour.h"

/* Emits the tests of the groups in one stage. If the program keeps going, `redo` is where every
 * failure leads; otherwise it is absent. */
void stage_emit(Routine *routine, Paths *paths, const Groups *groups, uint32_t stage,
                PtxOperand redo);

#endif
