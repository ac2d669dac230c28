#ifndef WARPSAN_INSTRUMENT_CALLS_HEAP_CALLS_H
#define WARPSAN_INSTRUMENT_CALLS_HEAP_CALLS_H

#include "instrument/twin.h"

/* Whether the function of this name allocates from the device heap, or frees. */
bool heap_calls_include(const char *name);

/* The search for a block costs registers, so only a twin that may be given one has it. */
bool heap_calls_may_meet_blocks(const Twin *twin);

void heap_calls_wrap(Routine *routine);

#endif
