#ifndef WARPSAN_INSTRUMENT_PASSES_LOOP_COPY_H
#define WARPSAN_INSTRUMENT_PASSES_LOOP_COPY_H

#include "instrument/passes/induction.h"

/* Emits a second copy of the loop at the induction's builder, without the markers whose ids are
 * set in `left_out`. */
void loop_copy(Routine *routine, const Induction *induction, Check **by_id, const bool *left_out);

#endif
